"""What keeps memory bounded on large data, here with tiny limits."""

import random

import pytest

import basketwatch as bw
from basketwatch.query.toarm import scanning
from basketwatch.storage import rollups, slabs
from tests import oracle
from tests.samples import random_feed, random_request

SETTINGS = {
    "blocks": {"context": ["store"], "interval": "1mo"},
    "monitor": [{"name": "m", "window": "2mo", "by": ["store"], "support": 0.1}],
}
LOCATE = {"kind": "locate", "antecedent": ["a"], "consequent": ["b"], "by": ["store", "month"]}


def filled(store, feed, rng):
    for first in range(0, len(feed), 150):
        store.add(feed[first : first + 150])
        if rng.random() < 0.5:
            store.query(kind="blocks")
    store.load([])
    return store


def blocks(store):
    return [(row["context"], row["from"], row["baskets"]) for row in store.query(kind="blocks")]


def last_windows(store):
    return {
        each["id"]: each["maximal"]
        for each in store.backtest("m")
        for each in [each.message]
        if "maximal" in each
    }


@pytest.mark.parametrize("seed", range(12))
def test_slabs_and_stretches_change_no_result(seed, new_store, monkeypatch):
    rng = random.Random(seed)
    feed = random_feed(rng, sizes=(0, 10, 150))
    if seed % 3 == 0:
        feed = [{**message, "time": message["time"][:10]} for message in feed]
    whole = filled(new_store(**SETTINGS), feed, rng)
    expected = blocks(whole), whole.query(LOCATE).rows(), last_windows(whole)

    monkeypatch.setattr(slabs, "MAX_ROWS", rng.choice([30, 200]))
    monkeypatch.setattr(rollups, "LEAN_FROM", 100)
    monkeypatch.setattr(scanning, "_STRETCH_ITEMS", 300)
    store = filled(new_store(**SETTINGS), feed + feed[:200], rng)
    snapshot = store.relation.snapshot
    assert any(len(snapshot.blocks(each)) > 1 for each in snapshot.intervals())
    assert snapshot.census().blocks == len(expected[0])
    assert (blocks(store), store.query(LOCATE).rows(), last_windows(store)) == expected
    assert {each["reason"] for each in store.emitted("rejected")} <= {
        each["reason"] for each in whole.emitted("rejected")
    }

    gone = {"where": {"store": "2"}, "from": "2024-02"}
    assert store.forget(gone) == whole.forget(gone)
    store.add(feed)
    baskets = [items for *_, items in oracle.purchases(feed)]
    with bw.open(store.relation.table.folder, read_only=True) as reader:
        for _ in range(6):
            request = {**random_request(rng), "strategy": rng.choice(["auto", "toarm", "scan"])}
            answers = (oracle.keyed(each.query(request)) for each in (reader, store))
            assert list(answers) == [oracle.answer(baskets, request)] * 2
