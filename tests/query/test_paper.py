"""The worked examples of the TOARM paper, and the cases where the paper is wrong."""

import numpy as np
import pytest

from basketwatch.answers.request import Slice
from basketwatch.mining.rows import Rows
from basketwatch.query.toarm import phases
from basketwatch.query.toarm.numbering import Numbering
from basketwatch.storage.selection import Selection
from tests import oracle
from tests.samples import messages

# Table 1. Each block is given as the percentages of baskets that hold exactly these items, chosen
# to give the table's pattern sets. B is rarer than 5% in tuples 3 and 5, as the table implies.
TABLE_1 = [
    ("CA", "San Francisco", 10, 10_000, {"ABC": 6, "AB": 2, "AC": 1, "A": 1, "B": 3, "C": 2}),
    ("CA", "San Francisco", 11, 15_000, {"A": 5, "B": 7, "C": 5}),
    ("CA", "San Francisco", 12, 12_000, {"A": 5, "B": 4, "C": 9}),
    ("CA", "Los Angeles", 10, 20_000, {"AC": 6, "A": 2, "B": 6, "C": 1}),
    ("CA", "Los Angeles", 11, 25_000, {"A": 5, "B": 3, "C": 6}),
    ("CA", "Los Angeles", 12, 30_000, {"AB": 6, "C": 9}),
    ("NY", "New York", 10, 18_000, {"BC": 6, "B": 2, "C": 1}),
    ("NY", "New York", 11, 18_500, {"B": 8, "C": 6}),
    ("NY", "New York", 12, 19_000, {"BC": 6, "A": 5, "B": 3, "C": 2, "D": 6}),
]
REQUEST = {"where": {"region": "CA"}, "from": "2003-11", "to": "2004-01", "support": 0.055}


@pytest.fixture
def table_1(new_store):
    store = new_store(blocks={"interval": "1mo", "context": ["region", "branch"], "support": 0.05})
    for region, branch, month, size, shares in TABLE_1:
        baskets = [items for items, share in shares.items() for _ in range(size * share // 100)]
        baskets += [[f"other {number % 100}"] for number in range(size - len(baskets))]
        store.add(messages(baskets, f"2003-{month}-15", region=region, branch=branch))
    return store


def test_table_1_is_stored_and_examples_2_to_4_come_out_as_printed(table_1):
    rows = table_1.query(kind="blocks").rows()
    assert sorted((row["baskets"], row["patterns"]) for row in rows) == [
        (10_000, 7), (12_000, 2), (15_000, 3), (18_000, 3), (18_500, 2),
        (19_000, 5), (20_000, 4), (25_000, 2), (30_000, 4),
    ]  # fmt: skip

    answer = table_1.query(REQUEST, kind="itemsets", strategy="toarm", explain=True).to_dict()
    assert (answer["baskets"], answer["min_count"]) == (82_000, 4510)
    assert oracle.keyed(answer["rows"]) == {("C",): 6030}
    assert answer["plan"] == {
        "strategy": "toarm",
        "tuples": 4,
        "candidates": 4,
        "pruned": 2,
        "accepted": 1,
        "rescanned": 1,
        "rescanned_tuples": 2,
    }

    relation = table_1.relation
    selection = Selection(
        relation.calendar, ["region"], Slice({"region": "CA"}, "2003-11", "2004-01")
    )
    snapshot = relation.snapshot
    slabs = [slab for each in snapshot.intervals(selection) for slab in snapshot.blocks(each)]
    pieces = selection.pieces(slabs, relation.labels.contexts.labels)
    tuples = Numbering().stored(pieces)
    candidates = phases.generate_candidates(tuples, 4510)
    labels = relation.labels.items.labels
    itemsets = tuples.itemsets.take(candidates.patterns).to_lists()
    names = np.array(["".join(sorted(labels[item] for item in row)) for row in itemsets])
    bounds = dict(zip(names, np.round(candidates.upper_bounds / 82_000, 4), strict=True))
    assert bounds == {"A": 0.0537, "B": 0.0573, "C": 0.0735, "AB": 0.0536}
    reduced = phases.reduce_candidates(candidates, 4510)
    assert (list(names[reduced.accepted]), list(names[reduced.remaining])) == (["C"], ["B"])
    missing = phases.missing_from(tuples, candidates, reduced.remaining)
    assert sorted(tuples.baskets[missing[:, 0]]) == [12_000, 25_000]  # tuples 3 and 5


def test_the_bound_is_the_minimum_count_less_one(new_store):
    store = new_store(blocks={"support": 0.05})
    for day, count in (("2024-03-04", 8), ("2024-03-05", 7)):
        store.add(messages(["x"] * count + ["y"] * (150 - count), day))
    result = store.query(kind="itemsets", strategy="toarm", explain=True)
    assert oracle.keyed(result) == {("x",): 15, ("y",): 285}
    assert (result.plan["strategy"], result.plan["rescanned"]) == ("toarm", 1)


def test_everything_is_gathered_when_a_tuples_minimum_is_above_its_share():
    # Seen 19 times where 20 are needed and once where 1 is: 20 of 200, so frequent at 10%.
    columns = [100, 100], [20, 1], [0, 0, 1], [0], [1]
    tuples = phases.MatchedTuples(*map(np.array, columns), Rows.of([[7]]))
    assert phases.hidden_count(tuples) < 20
    candidates = phases.generate_candidates(tuples, 20)
    assert candidates.patterns.tolist() == [0]
    assert phases.reduce_candidates(candidates, 20).remaining.tolist() == [True]


@pytest.mark.parametrize(("size", "min_count"), [(3, 4), (100, 2)])
def test_a_long_basket_raises_its_tuples_minimum_count(new_store, size, min_count):
    store = new_store()
    store.add(messages([range(62)] + [[1, 2]] * (size - 1), "2024-03-04"))
    (row,) = store.query(kind="blocks")
    assert row["min_count"] == min_count
    assert row["patterns"] <= 3
    found = oracle.keyed(store.query(kind="itemsets", min_count=2, strategy="toarm"))
    assert found == {("1",): size, ("2",): size, ("1", "2"): size}
    assert [len(row["items"]) for row in store.query(kind="maximal")] == [62]


def test_support_below_the_initial_one_is_answered_by_a_scan(new_store):
    store = new_store(blocks={"support": 0.5})
    store.add(messages(["ab"] * 10 + ["c"] * 190, "2024-03-04"))
    result = store.query(kind="maximal", support=0.05, strategy="toarm", explain=True)
    assert oracle.keyed(result) == {("a", "b"): 10, ("c",): 190}
    assert result.plan["strategy"] == "scan"
