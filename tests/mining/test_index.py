import random

import pytest

from basketwatch.mining import index
from basketwatch.mining.index import MISSING, index_rows
from basketwatch.mining.rows import Rows


def test_rows_are_found_at_their_first_place_and_others_are_missing():
    rng = random.Random(0)
    rows = [sorted(rng.sample(range(9), rng.randrange(5))) for _ in range(300)]
    known, wanted = rows[:150], rows[150:]
    found = index_rows(Rows.of(known)).find(Rows.of(wanted))
    assert found.tolist() == [known.index(row) if row in known else MISSING for row in wanted]


def test_rows_that_share_a_key_are_still_told_apart(monkeypatch):
    for name, value in list(vars(index).items()):
        if hasattr(value, "py_func"):  # compiled code would not see the weak key
            monkeypatch.setattr(index, name, value.py_func)
    monkeypatch.setattr(index, "item_key", lambda table, item: int(item) ** table.salt)
    table = index_rows(Rows.of([[1, 4], [2, 3], [1, 4], [3, 4]]))
    assert (table.salt, table.firsts.tolist()) == (2, [0, 1, 0, 3])
    assert table.find(Rows.of([[5], [3, 4]])).tolist() == [MISSING, 3]  # 5² = 3² + 4²


def test_one_set_in_two_orders_is_refused():
    with pytest.raises(ValueError, match="sort them"):
        index_rows(Rows.of([[1, 2], [2, 1]]))
