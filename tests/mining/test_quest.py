import numpy as np
import pytest

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from tests.processes import json_lines, run


def test_baskets_have_the_asked_sizes_and_hold_the_patterns():
    quest = Quest(size=10, pattern_size=6, patterns=20, items=500, max_size=15, seed=1)
    rows = QuestGenerator(quest).baskets(5000)
    assert rows.equals(QuestGenerator(quest).baskets(5000))
    assert (rows.size, rows.lengths.max(), rows.items.max() < 500) == (5000, 15, True)
    assert rows.lengths.min() >= 1
    assert rows.lengths.mean() == pytest.approx(10, abs=1.5)
    longest = max(
        map(len, bw.mine(rows.to_lists(), kind="maximal", support=0.02).columns()["items"])
    )
    assert longest >= 6


def test_the_command_spreads_baskets_over_days_and_stores():
    flags = ["generate", "-D", 8, "-T", 3, "--seed", 4]
    sales = json_lines(run(*flags, "--days", 2, "--stores", 4).stdout)
    assert len({(sale["time"][:10], sale["store"]) for sale in sales}) == 8
    lines = run(*flags, "--format", "dat").stdout.splitlines()
    assert [line.split() for line in lines] == [sale["items"] for sale in sales]
    assert not np.array_equal(lines, run(*flags[:-1], 5, "--format", "dat").stdout.splitlines())
