import random

import pytest

from tests import oracle
from tests.samples import known_feeds, random_feed

FEEDS = known_feeds()


@pytest.mark.parametrize("name", FEEDS)
@pytest.mark.parametrize("arrival", ["together", "one by one", "reversed", "twice"])
def test_a_known_feed_gives_its_answer(name, arrival, new_store):
    case = FEEDS[name]
    store, feed = new_store(blocks=case["blocks"]), case["messages"]
    calls = {
        "together": [feed],
        "one by one": [[message] for message in feed],
        "reversed": [feed[::-1]],
        "twice": [feed, feed],
    }[arrival]
    for call in calls:
        store.add(call)
    result = store.query(case["request"])
    assert oracle.keyed(result) == oracle.keyed(case["expect"]["rows"])
    assert result.baskets == case["expect"]["baskets"]
    rejected = list(store.emitted("rejected"))
    assert len(rejected) == case["expect"]["rejected"] * (2 if arrival == "twice" else 1)


@pytest.mark.parametrize("seed", range(6))
def test_neither_order_nor_batching_nor_repeats_change_the_baskets(seed, new_store):
    rng = random.Random(seed)
    feed = random_feed(rng, days=3)
    request = {"kind": "itemsets", "min_count": 1}
    expected = oracle.answer([items for *_, items in oracle.purchases(feed)], request)
    store, arriving = new_store(blocks={"context": ["store"]}), feed + rng.choices(feed, k=50)
    rng.shuffle(arriving)
    while arriving:
        size = rng.choice([1, 7, 200])
        store.add(arriving[:size])
        arriving = arriving[size:]
        if rng.random() < 0.3:
            store.query(kind="blocks")  # forces a merge
    assert oracle.keyed(store.query(request)) == expected


def sale(**fields):
    return {"id": 1, "time": "2024-03-04T10:00:00Z", "items": ["tea"], **fields}


def test_one_instant_is_one_identity_however_it_is_spelled(new_store):
    store = new_store(blocks={"timezone": "Europe/Berlin"})
    spellings = ["2024-03-04T11:00", "2024-03-04 05:00:00-05:00", 1709546400, 1709546400000]
    store.add([sale(), sale(id="1"), *(sale(time=t) for t in [*spellings, "1709546400000"])])
    assert store.query().baskets == 1
    store.add([sale(time=1709546400.001), sale(id="01"), sale(till=2)])
    assert store.query().baskets == 4


def test_baskets_without_an_id_are_new_each_time(new_store):
    store = new_store()
    for _ in range(2):
        store.add([sale(id=None), sale(id="")])
    assert store.query().baskets == 4


def test_a_void_is_reported_only_if_unmatched_when_its_block_closes(new_store):
    store = new_store()
    store.add([sale(id=1, void=True, card="4111"), sale(id=2, void=True), sale(id=2)])
    assert list(store.emitted("rejected")) == []
    store.add([sale(id=3, time="2024-03-06")])
    store.add([sale(id=4, time="2024-03-07")])
    (report,) = store.emitted("rejected")
    assert "matched no sale" in report["reason"]
    assert '"id":1' in report["value"]
    assert "4111" not in report["value"]

    store.add([sale(id=1)])
    assert store.query(to="2024-03-05").baskets == 0
    store.add([sale(id=1, version=1)])
    assert store.query(to="2024-03-05").baskets == 1


def test_nested_messages_are_read_by_path(new_store):
    paths = {"id": "order.id", "time": ["day", "hour"], "items": "order.lines[].sku"}
    given = {**paths, "context": {"store": "place.id"}, "exclude": ["BAG"]}
    store = new_store(blocks={"context": ["store"]}, input=given)
    lines = [{"sku": "tea", "Quantity": "2"}, {"sku": "jam", "Quantity": -1}, {"sku": "BAG"}]
    message = {"day": "2024-03-04", "hour": "10:00", "place": {"id": 7}}
    store.add([{**message, "order": {"id": n, "lines": lines[n:]}} for n in (0, 1)])
    result = store.query(kind="itemsets", where={"store": 7})
    assert (result.baskets, oracle.keyed(result)) == (1, {("tea",): 1})
