"""Run by `./run peers`, apart from the other tests, because pyfim has to be compiled.

It also compares data frames with mlxtend's.
"""

import json

import fim
import pandas
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from mlxtend.preprocessing import TransactionEncoder

import basketwatch as bw
from basketwatch.mining.quest import Quest, QuestGenerator
from basketwatch_stream.demo.journey import SETTINGS, journey_messages
from tests import oracle

TARGETS = {"itemsets": "s", "closed": "c", "maximal": "m"}


@pytest.fixture(scope="module", params=[("product_category", 0.005), ("product_id", 0.0002)])
def journey(request, tmp_path_factory):
    level, support = request.param
    messages = journey_messages(level)
    blocks = {**SETTINGS["blocks"], "support": support}
    with bw.open(tmp_path_factory.mktemp("store"), {"blocks": blocks}) as store:
        store.add(messages)
        yield store, [json.loads(message)["items"] for message in messages]


@pytest.mark.parametrize("kind", TARGETS)
def test_the_complete_journey_has_the_same_itemsets_as_in_pyfim(journey, kind):
    store, baskets = journey
    result = store.query(kind=kind)
    found = fim.fpgrowth([*baskets, []], target=TARGETS[kind], supp=-result.min_count)
    expected = {tuple(sorted(items)): count for items, count in found}
    assert len(expected) > 1000
    assert oracle.keyed(result) == expected
    assert oracle.keyed(store.query(kind=kind)) == expected  # from roll-ups, this time
    assert oracle.keyed(bw.mine(baskets, kind=kind, min_count=result.min_count)) == expected


def in_order(frame):
    sets = [name for name in frame if frame[name].dtype == object]
    keys = [[sorted(each) for each in row] for row in frame[sets].to_numpy()]
    return frame.iloc[sorted(range(len(frame)), key=keys.__getitem__)].reset_index(drop=True)


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")  # mlxtend divides by zero
def test_frames_are_those_of_mlxtend_and_it_takes_ours():
    codes = QuestGenerator(Quest(5, 3, 20, 30, seed=1)).baskets(503).to_lists()
    baskets = [["in all", *(f"item {code}" for code in basket)] for basket in codes]
    encoder = TransactionEncoder().fit(baskets)
    flags = pandas.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
    itemsets = apriori(flags, min_support=0.05, use_colnames=True)
    rules = association_rules(itemsets, min_threshold=0.3001)
    assert len(rules) > 100

    our_itemsets = bw.mine(baskets, kind="itemsets", support=0.05).to_mlxtend()
    our_rules = bw.mine(baskets, support=0.05, confidence=0.3001, max_consequent=30).to_mlxtend()
    for ours, theirs in [
        (our_itemsets, itemsets),
        (our_rules, rules),
        (association_rules(our_itemsets, min_threshold=0.3001), rules),
    ]:
        pandas.testing.assert_frame_equal(in_order(ours), in_order(theirs), rtol=1e-9, atol=1e-12)
