"""Run by `./run peers`, apart from the other tests, because pyfim has to be compiled."""

import json

import fim
import pytest

import basketwatch as bw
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
