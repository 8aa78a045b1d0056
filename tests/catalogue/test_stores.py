import random

import pytest

import basketwatch as bw
from tests import oracle
from tests.samples import random_feed, random_request

REGIONS = {"West": ["1", "2"], "": ["3"]}


def config(table_file, *rows, **more):
    file = table_file(["Store No,Sales Region", *rows], "stores.csv")
    stores = {"file": file, "column": "store_no", "context": {"region": "sales region"}}
    return {"blocks": {"context": ["store"]}, "stores": stores, **more}


def test_requests_and_monitors_go_by_context_that_is_looked_up(new_store, table_file):
    rng = random.Random(1)
    monitor = {"name": "m", "window": "2d", "by": ["region"], "support": 0.3}
    store = new_store(**config(table_file, "1,West", "2,West", "9,East", monitor=[monitor]))
    feed = random_feed(rng, days=5, sizes=(3, 20))
    store.add(feed)
    sold = oracle.purchases(feed)

    def baskets(region, **period):
        return oracle.select(sold, {"where": {"store": REGIONS[region]}, **period})

    for region in [*REGIONS] * 5:
        request = random_request(rng)
        result = store.query(request, where={"region": region})
        assert oracle.keyed(result) == oracle.answer(baskets(region), request)
    located = store.query(kind="locate", antecedent=["a"], consequent=["b"], by=["region"])
    sizes = {row["group"]["region"]: row["baskets"] for row in located}
    assert sizes == {region: len(baskets(region)) for region in REGIONS}
    block = store.query(kind="blocks", where={"store": 2}).rows()[0]
    assert block["context"] == {"store": "2", "region": "West"}

    windows = list(store.emitted("windows"))
    assert len(windows) == 8
    for window in windows:
        period = {side: window[side][:10] for side in ("from", "to")}
        assert window["baskets"] == len(baskets(window["group"]["region"], **period))
    tested = store.backtest({"window": "2d", "support": 0.3, "where": {"region": "West"}})
    assert [each["baskets"] for topic, each in tested if topic == "windows"] == [
        each["baskets"] for each in windows if each["group"] == {"region": "West"}
    ]


def test_a_replay_after_a_store_has_moved_counts_nothing_twice(tmp_path, table_file):
    sale = {"id": 1, "time": "2024-03-04", "store": 1, "region": "ignored", "items": ["tea"]}
    for region in ("West", "East"):
        with bw.open(tmp_path / "data", config(table_file, f"1,{region}")) as store:
            store.add([sale])
    (tmp_path / "stores.csv").unlink()
    with bw.open(tmp_path / "data") as store:
        wheres = ({}, {"region": "East"}, {"region": "West"})
        assert [store.query(where=where).baskets for where in wheres] == [1, 1, 0]
        with pytest.raises(bw.InputError, match="use one of: store"):
            store.forget({"where": {"region": "East"}})


@pytest.mark.parametrize(
    ("context", "reason"),
    [([], "not in blocks.context"), (["store", "region"], "take it out of one")],
)
def test_the_key_comes_from_messages_and_the_rest_does_not(new_store, table_file, context, reason):
    with pytest.raises(bw.InputError, match=reason):
        new_store(**{**config(table_file, "1,West"), "blocks": {"context": context}})


def test_a_padded_store_finds_its_region(new_store, table_file):
    store = new_store(**config(table_file, "1,West"))
    store.add([{"time": "2024-03-04", "store": "1  ", "items": ["tea"]}])
    assert store.query(where={"region": "West"}).baskets == 1
