import os
import random
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import basketwatch as bw
from basketwatch.mining import layouts, miner, rules
from basketwatch.mining.miner import Search, find_itemsets
from basketwatch.mining.rows import Rows, starts_of
from basketwatch.mining.thresholds import small_ratio
from tests import oracle
from tests.samples import random_baskets, random_request


@pytest.fixture(params=["bitmaps", "rows", "lists"])
def any_layout(request, monkeypatch):
    """Bitmaps serve only up to 63 frequent items, and rows stand in past that."""
    monkeypatch.setattr(layouts, "_FEW_WORDS", 10**6 if request.param == "bitmaps" else -1)
    monkeypatch.setattr(layouts, "_WORDS_WORTH_A_HOLDER", 10**6)
    monkeypatch.setattr(layouts, "_WORDS_WORTH_A_LIST", -1 if request.param == "lists" else 10**6)


@pytest.mark.parametrize("seed", range(8))
def test_every_request_equals_the_oracle(seed, any_layout):
    rng = random.Random(seed)
    for _ in range(12):
        baskets = random_baskets(rng, rng.choice([0, 1, 5, 25, 64, 65, 200]), empty_allowed=True)
        encoded = bw.Baskets(baskets)
        for _ in range(8):
            request = random_request(rng)
            result = bw.mine(encoded, **request)
            assert oracle.keyed(result) == oracle.answer(baskets, request), request
            assert result.baskets == len(baskets)


@pytest.mark.parametrize("kind", ["itemsets", "closed", "maximal"])
def test_input_large_enough_for_threads_equals_the_oracle(kind, any_layout):
    rng = random.Random(1)
    baskets = [
        rng.sample(range(rng.choice([8, 40, 150])), rng.choice([0, 4, 4, 5])) for _ in range(12_000)
    ]
    request = {"kind": kind, "min_count": 25}
    assert oracle.keyed(bw.mine(baskets, **request)) == oracle.answer(baskets, request)


@pytest.mark.parametrize("items", [63, 64, 65, 128, 300])
@pytest.mark.parametrize("threads", [1, 2])
def test_parts_of_many_stretches_give_every_pair_count(items, threads, any_layout, monkeypatch):
    monkeypatch.setattr(layouts, "_WORTH_THREADS", 0)
    monkeypatch.setattr(layouts, "thread_count", lambda worth_it: threads)
    held = np.random.default_rng(items).random((60_000, items)) < 5 / items
    held[:, 7] &= np.arange(60_000) < 30  # an item that is not frequent
    rows = Rows(starts_of(held.sum(axis=1)), held.nonzero()[1].astype(np.uint32))
    found = find_itemsets(
        [rows.part(0, 25_001), rows.part(25_001, 60_000)], Search("itemsets", 9, 2)
    )
    together = np.triu(held.T.astype(np.float32) @ held)
    expected = {tuple(sorted({*pair})): together[*pair] for pair in np.argwhere(together >= 9)}
    itemsets = map(tuple, found.rows.sorted_items().to_lists())
    assert dict(zip(itemsets, found.counts, strict=True)) == expected


@pytest.mark.parametrize("kind", ["closed", "maximal"])
@pytest.mark.parametrize("trial_share", [1, 10**12], ids=["without rarer", "with rarer"])
def test_closed_and_maximal_among_many_items_equal_the_oracle(
    kind, trial_share, any_layout, monkeypatch
):
    monkeypatch.setattr(miner, "_TRIAL_SHARE", trial_share)
    rng = random.Random(2)
    patterns = [rng.sample(range(rng.choice([12, 200])), rng.randint(1, 4)) for _ in range(90)]
    baskets = [rng.choice(patterns) + rng.choice(patterns) for _ in range(250)]
    assert len(bw.mine(baskets, kind="itemsets", min_count=2, max_length=1)) > 64
    for request in (
        {"kind": kind, "min_count": 2},
        {"kind": kind, "min_count": 3, "max_length": 2},
    ):
        assert oracle.keyed(bw.mine(baskets, **request)) == oracle.answer(baskets, request)


def test_the_prefixes_of_a_long_itemset_do_not_count_against_the_limit():
    found = find_itemsets([Rows.of([range(300)] * 2)], Search("closed", 2, max_rows=30))
    assert (found.sorted_items().rows.to_lists(), found.counts) == ([list(range(300))], [2])


def test_rules_split_in_threads_equal_the_oracle_and_share_one_limit(monkeypatch):
    monkeypatch.setattr(rules, "thread_count", lambda worth_it: 3)
    baskets = [[item for item in range(8) if item != lacking] for lacking in range(8)]
    request = {"min_count": 1, "confidence": 0.1, "max_consequent": 7}
    result = bw.mine(baskets, **request)
    assert oracle.keyed(result) == oracle.answer(baskets, request)

    frequent = find_itemsets([Rows.of(baskets)], Search("itemsets", 1))
    wanted = rules.RuleSearch(0.1, 7, max_rows=len(result))
    assert rules.derive_rules(frequent, wanted).size == len(result)
    with pytest.raises(bw.TooCostlyError, match="the rules pass the limit"):
        rules.derive_rules(frequent, replace(wanted, max_rows=len(result) - 1))


def test_kernels_stay_in_bounds_with_the_compiler_off():
    tests = [
        f"{__file__}::test_every_request_equals_the_oracle[bitmaps-0]",
        f"{__file__}::test_every_request_equals_the_oracle[rows-0]",
        f"{__file__}::test_every_request_equals_the_oracle[lists-0]",
        f"{__file__}::test_a_search_outgrows_its_first_buffers[lists]",
        f"{__file__}::test_closed_and_maximal_among_many_items_equal_the_oracle"
        "[lists-without rarer-maximal]",
        "tests/mining/test_encoding.py",
        "tests/answers/test_measures.py::test_fishers_test_equals_scipys",
        "tests/swmax/test_swmax.py::test_every_slide_equals_the_oracle[0]",
        "tests/query/test_queries.py::test_every_strategy_equals_the_oracle[0]",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-W", "ignore::RuntimeWarning", *tests],
        env={**os.environ, "NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout


def test_a_search_outgrows_its_first_buffers(any_layout):
    baskets = [[item for item in range(11) if item != lacking] for lacking in range(11)]
    baskets += [[11, item] for item in range(12, 1100)]
    request = {"kind": "itemsets", "min_count": 1}
    assert oracle.keyed(bw.mine(baskets, **request)) == oracle.answer(baskets, request)
    assert len(bw.mine(baskets, kind="closed", min_count=1)) == 2**11 - 2 + 1088 + 1


def test_thresholds_are_exact_decimals():
    baskets = [["a", "b"]] * 7 + [["a"]] * 18 + [["c"]] * 75
    result = bw.mine(baskets, support=0.07, confidence=0.28)
    assert result.min_count == 7
    assert set(oracle.keyed(result)) == {(("a",), ("b",)), (("b",), ("a",))}


@pytest.mark.parametrize("share", [1 / 3, 2 / 3, 0.1 + 0.2, 1e-12, 0.9999999999999999, 0.7])
def test_a_small_ratio_decides_as_the_decimal_does(share):
    numerator, denominator = small_ratio(share)
    assert denominator <= 2**31
    for total in [3, 10, 300, 2**31]:
        for count in range(int(share * total) - 1, int(share * total) + 2):
            passes = Fraction(count, total) >= Fraction(str(share))
            assert (count * denominator >= total * numerator) == passes


def test_measures_follow_their_formulas():
    baskets = [["a", "b"]] * 3 + [["a"]] * 2 + [["c"]] * 5
    first, second = bw.mine(baskets, support=0.3).rows()
    assert first == {
        "antecedent": ["a"],
        "consequent": ["b"],
        "count": 3,
        "antecedent_count": 5,
        "consequent_count": 3,
        "support": 0.3,
        "confidence": 0.6,
        "lift": 2.0,
        "leverage": 0.15,
        "conviction": 1.75,
        "adjusted_lift": 1.0,  # every basket of two items holds both
        "interest": 0.0,
        "p_value": pytest.approx(10 / 120),
    }
    assert second["conviction"] is None


@pytest.mark.parametrize("sort", ["count", "confidence", "lift", "leverage", "conviction"])
def test_rows_are_sorted_by_measure_then_items_and_top_keeps_the_first(sort):
    baskets = random_baskets(random.Random(5), 40)
    request = {"support": 0.05, "confidence": 0.1, "max_consequent": 2, "sort": sort}
    rows = bw.mine(baskets, **request).rows()
    assert len(rows) > 50

    def key(row):
        return -(np.inf if row[sort] is None else row[sort]), row["antecedent"], row["consequent"]

    assert rows == sorted(rows, key=key)
    first = bw.mine(baskets, top=17, **request)
    assert (first.rows(), len(first), first.total) == (rows[:17], 17, len(rows))


def test_items_keep_their_type():
    rows = bw.mine([[7, "7", (1, 2), 7]] * 2, kind="maximal", support=1).rows()
    assert rows == [{"items": [7, "7", (1, 2)], "count": 2, "support": 1.0}]


def test_generators_and_arrays_are_baskets_too():
    result = bw.mine(np.array([[1, 2], [2, 3]]), kind="itemsets", support=np.float64(1))
    assert oracle.keyed(result) == {(2,): 2}
    assert len(bw.Baskets(iter(basket) for basket in [[1], [2, 3]])) == 2


def test_to_pandas_has_a_column_for_each_field():
    frame = bw.mine([["a", "b"], ["a"]], kind="itemsets", support=1).to_pandas()
    assert frame.to_dict("list") == {"items": [["a"]], "count": [2], "support": [1.0]}


def test_a_long_pattern_is_one_maximal_itemset():
    rng = random.Random(0)
    baskets = [list(range(60))] * 50 + [rng.sample(range(60), 55) for _ in range(200)]
    assert oracle.keyed(bw.mine(baskets, kind="maximal", support=0.2)) == {tuple(range(60)): 50}


def test_an_answer_past_the_limit_is_refused_with_the_remedy():
    with pytest.raises(bw.TooCostlyError, match=r"more than 10,000,000 itemsets.*max_length"):
        bw.mine([range(200)], kind="itemsets", support=1)
    assert len(bw.mine([range(200)], kind="itemsets", support=1, max_length=2)) == 200 + 19_900


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"support": 5}, "for 5% write 0.05"),
        ({"support": 0}, "above 0"),
        ({"support": float("nan")}, "support is a share"),
        ({"confidence": 60}, "for 60% write 0.6"),
        ({"suport": 0.1}, "did you mean 'support'"),
        ({"kind": "rule"}, "did you mean 'rules'"),
        ({"kind": "itemsets", "sort": "lift"}, "use one of: count, support"),
        ({"support": 0.1, "min_count": 2}, "not both"),
        ({"top": 0}, "top: expected int >= 1"),
        ({"where": {"store": "1"}}, "need stored baskets"),
    ],
)
def test_a_bad_request_names_the_fix(request_, message):
    with pytest.raises(bw.InputError, match=message):
        bw.mine([["a"]], **request_)


@pytest.mark.parametrize("baskets", [["milk", "bread"], [[["nested"]]], [1, 2], None])
def test_what_is_not_baskets_is_refused(baskets):
    with pytest.raises(bw.InputError, match="list"):
        bw.mine(baskets)


def test_a_few_baskets_of_a_huge_catalogue():
    parts = [Rows.of([[900_000, 7], [7, 50_000]]), Rows.of([[900_000, 7, 3]])]
    rows, counts = find_itemsets(parts, Search("itemsets", 2)).sorted_items()
    found = dict(zip(map(tuple, rows.to_lists()), counts, strict=True))
    assert found == {(7,): 3, (900_000,): 2, (7, 900_000): 2}
