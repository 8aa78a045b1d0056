"""Voids and edits with a time of their own, ids that are unique, and lines with ids."""

import json
import random
from collections import Counter
from datetime import datetime

import pytest

import basketwatch as bw
from basketwatch.pipeline import advancing, linking
from basketwatch.settings import resolve_settings
from basketwatch.sources.files import FileOptions
from basketwatch.sources.files.as_baskets import read_whole
from basketwatch.sources.python_objects import batches_of
from basketwatch.storage import slabs
from basketwatch.storage.families import Families
from basketwatch.writer import Intake
from tests import oracle
from tests.amendments import DAY, START, amended_feed, outcome
from tests.processes import write_feed
from tests.samples import messages

EVERYTHING = {"kind": "itemsets", "min_count": 1}
BY_STORE = {"context": ["store"]}


def blocks_of(store):
    rows = store.query(kind="blocks").rows()
    starts = (datetime.fromisoformat(row["from"]).timestamp() for row in rows)
    return {(r["context"]["store"], at): r["baskets"] for r, at in zip(rows, starts, strict=True)}


def check(store, feed, with_links=True, **rules):
    baskets, links, _ = outcome(feed, **rules)
    calendar = store.relation.calendar
    starts = (calendar.start_us(calendar.interval_at(t * 10**6)) / 10**6 for _, t, _ in baskets)
    assert blocks_of(store) == Counter(zip((b[0] for b in baskets), starts, strict=True))
    assert oracle.keyed(store.query(EVERYTHING)) == oracle.answer(
        [b[2] for b in baskets], EVERYTHING
    )
    assert not with_links or store.query(kind="blocks").links == links


def reported(store):
    values = (json.loads(each["value"]) for each in store.emitted("rejected"))
    return {(each["store"], each["id"], each["time"]) for each in values}


@pytest.mark.parametrize("seed", range(12))
def test_any_order_and_split_of_a_feed_agrees_with_brute_force(
    seed, new_store, monkeypatch, tmp_path
):
    rng = random.Random(seed)
    lines, unique_ids = seed % 2 == 1, seed % 3 == 2
    within = rng.choice([30, 30, 2] if unique_ids else [30, 30, 30, 2, 0])
    given = {"unique_ids": unique_ids, "amend_within": f"{within}d" if within else False}
    config = {
        "blocks": {**BY_STORE, "interval": rng.choice(["1d", "1d", "6h", "1w"])},
        "input": given | ({"line": "line"} if lines else {}),
    }
    feed, rules = amended_feed(rng, lines=lines), {"unique_ids": unique_ids, "within": within * DAY}
    if seed % 4 == 0:
        monkeypatch.setattr(slabs, "MAX_ROWS", 3)
        monkeypatch.setattr(advancing, "MAX_LOOSE", 2)
        monkeypatch.setattr(linking, "_PERIODS_AT_ONCE", 1)
    baskets, links, unmatched = outcome(feed, **rules)
    assert links > 5 or not within

    store, arriving, sent = new_store(**config), feed + rng.choices(feed, k=30), 0
    rng.shuffle(arriving)
    while sent < len(arriving):
        size = rng.choice([1, 5, 40])
        store.add(arriving[sent : (sent := sent + size)])
        if rng.random() < 0.2:
            check(store, arriving[:sent], **rules)
    store.load([])
    check(store, feed, **rules)
    assert reported(store) >= unmatched
    with bw.open(store.relation.table.folder, read_only=True) as reader:
        check(reader, feed, **rules)

    (loaded := new_store(**config)).load(batches_of(iter(arriving)))
    check(loaded, feed, **rules)
    assert reported(loaded) == unmatched

    file = write_feed(tmp_path / "feed.jsonl", arriving)
    mined, _ = read_whole(file, resolve_settings(config), FileOptions(), 2**60)
    expected = oracle.answer([each[2] for each in baskets], EVERYTHING)
    assert oracle.keyed(bw.mine(mined, **EVERYTHING)) == expected


def sale(day, items=(), hour=10, **fields):
    time = START + day * DAY + hour * 3600
    return {"id": 1, "store": "1", "time": time, "items": list(items), **fields}


def sold(store):
    rows = store.query(EVERYTHING, max_length=1)
    return {item: count for (item,), count in oracle.keyed(rows).items()}


def test_a_late_sale_undoes_a_link_and_the_void_is_then_reported(new_store):
    store = new_store(blocks=BY_STORE)
    store.add([sale(0, "a"), sale(5, void=True), sale(9, "z", id=2)])
    assert (sold(store), reported(store)) == ({"z": 1}, set())
    store.add([sale(2, "b")])
    assert (sold(store), len(reported(store))) == ({"a": 1, "b": 1, "z": 1}, 1)


def test_other_rules_are_applied_to_what_is_stored(tmp_path):
    feed = amended_feed(random.Random(1))
    for given, rules in [
        ({}, {}),
        ({"unique_ids": True}, {"unique_ids": True}),
        ({"amend_within": "1d"}, {"within": DAY}),
        ({"amend_within": False}, {"within": 0}),
    ]:
        with bw.open(tmp_path, {"blocks": BY_STORE, "input": given}) as store:
            store.add([] if given else feed)
            check(store, feed, **rules)


def test_forget_brings_back_neither_a_voided_sale_nor_the_edit_of_a_forgotten_one(new_store):
    store = new_store(blocks=BY_STORE, input={"unique_ids": True})
    store.add([sale(0, "a"), sale(3, void=True), sale(4, "b", id=2), sale(6, "c", id=2, version=1)])
    assert sold(store) == {"c": 1}
    assert store.forget({"from": "2024-01-04", "to": "2024-01-06"}) == 1
    assert sold(store) == {}


@pytest.mark.parametrize("forgotten_day", [0, 3])
@pytest.mark.parametrize("amendment", [sale(3, "a", void=True), sale(3, "b", version=1)])
def test_forget_undoes_no_link_even_when_its_family_is_linked_again(
    new_store, forgotten_day, amendment
):
    store, feed = new_store(blocks=BY_STORE, input={"unique_ids": True}), [sale(0, "a"), amendment]
    store.add(feed)
    expected = sold(store) if forgotten_day else {}
    store.forget({"from": f"2024-01-0{forgotten_day + 1}", "to": f"2024-01-0{forgotten_day + 2}"})
    store.add([feed[not forgotten_day]])  # a replay of the message that is left
    load(store, [sale(5, "z", id=2)], replace=True)
    assert (sold(store), reported(store)) == ({**expected, "z": 1}, set())


@pytest.mark.parametrize(
    ("lines", "is_voided"),
    [({"a": 1, "b": 1}, True), ({"a": -1, "b": -2}, True), ({"a": 1}, False), ({"c": -1}, False)],
)
def test_a_void_that_lists_items_must_list_its_sales(new_store, lines, is_voided):
    store = new_store(input={"items": "lines[].sku"})
    listed = [{"sku": sku, "quantity": n} for sku, n in lines.items()]
    store.add([sale(0, lines=[{"sku": "a"}, {"sku": "b"}]), sale(1, lines=listed, void=True)])
    assert store.query().baskets == (not is_voided)


def test_links_that_a_stale_worker_sends_are_checked_again(new_store):
    store = new_store(blocks=BY_STORE)
    relation = store.relation

    def derived():
        return list(linking.link(relation.snapshot, store.settings, now_us=0))

    store._writer._take(batches_of(iter([sale(0, "a"), sale(5, void=True)])), Intake())
    stale, _ = derived()
    store._writer._take(batches_of(iter([sale(2, "b")])), Intake())
    (done,) = derived()  # the void is ambiguous now, and that takes no row
    store._writer._append([stale])
    store._writer._append([done])
    store.add([])
    assert sold(store) == {"a": 1, "b": 1}


def test_a_reopened_store_waits_for_the_same_links_as_one_that_stayed_open(new_store):
    store = new_store(blocks=BY_STORE)
    load(store, [sale(0, "a"), sale(0, void=True), sale(0, "b", id=2)])
    with bw.open(store.relation.table.folder, read_only=True) as reader:
        assert reader.relation.snapshot.traits == store.relation.snapshot.traits == {0: 1}


def test_a_tidy_feed_looks_for_no_links(new_store, monkeypatch):
    monkeypatch.setattr(Families, "__init__", None)
    store = new_store()
    for day in range(1, 4):
        store.add(messages(["ab"] * 9, f"2024-03-0{day}T12:00", version=1))
    assert store.query().baskets == 27


def test_the_lines_of_one_message_have_their_own_ids(new_store):
    store = new_store(input={"items": "lines[].sku", "line": "lines[].no"})

    def order(*lines, **fields):
        written = [{"no": no, "sku": sku, "quantity": n} for no, sku, n in lines]
        return {"id": 1, "time": START, "lines": written, **fields}

    first = order((1, "tea", 1), (2, "jam", 1), (3, "bun", 1), (4, "fig", 1), (5, "fig", -1))
    assert store.add([first, order((1, "coffee", 1), version=1)]).accepted == 2
    assert sold(store) == {"coffee": 1, "jam": 1, "bun": 1}
    store.add([{**order(void=True), "lines": [{"no": 2}]}, order((3, "bun", 0), version=2)])
    assert sold(store) == {"coffee": 1}
    store.add([order(void=True)])
    assert sold(store) == {}


@pytest.mark.parametrize(
    ("quantities", "is_bought"),
    [([1, -1], False), ([2, -1], True), ([0.1, 0.2, -0.3], False), (["-1", None, "0.5"], True)],
)
def test_an_items_quantities_are_added_within_a_message(new_store, quantities, is_bought):
    store = new_store(input={"items": "lines[].sku"})
    skus = [7, "7", 7.0]
    lines = [{"sku": sku, "quantity": n} for sku, n in zip(skus, quantities, strict=False)]
    store.add([{"time": START, "lines": [*lines, {"sku": "tea"}]}])
    assert sold(store) == {"tea": 1} | ({"7": 1} if is_bought else {})


def load(store, feed, **options):
    return store.load(batches_of(iter(feed)), **options)


def test_a_load_says_how_many_stored_baskets_it_changed(new_store):
    store, feed = new_store(blocks=BY_STORE), [sale(0, "ab", id=n) for n in range(5)]
    assert load(store, feed).changed == load(store, feed).changed == 0
    later = [sale(0, "c", id=0), sale(3, id=1, void=True), sale(0, "a", id=2), sale(0, "d", id=9)]
    assert load(store, later).changed == 2


@pytest.mark.parametrize("seed", range(4))
def test_replace_makes_the_files_the_whole_truth_for_their_blocks(seed, new_store):
    rng, store = random.Random(seed), new_store(blocks=BY_STORE)
    old, new = amended_feed(rng), amended_feed(rng, size=45)
    load(store, old)
    load(store, new, replace=True)
    touched = {(each["store"], each["time"] // DAY) for each in new if not each.get("void")}
    check(
        store,
        [m for m in old if (m["store"], m["time"] // DAY) not in touched] + new,
        with_links=False,
    )


@pytest.mark.parametrize(("replace", "left"), [(True, "a"), (False, "b")])
def test_a_load_that_fails_leaves_a_state_that_some_feed_would(new_store, replace, left):
    def batches():
        yield from batches_of(iter([sale(0, "b", hour=11, version=1)]))
        assert "b" in sold(store)
        raise bw.InputError("bad")

    (store := new_store()).add([sale(0, "a")])
    with pytest.raises(bw.InputError, match="bad"):
        store.load(batches(), replace=replace)
    assert sold(store) == {left: 1}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"amend_within": True}, "a length"),
        ({"amend_within": "soon"}, "not a length of time"),
        ({"amend_within": False, "unique_ids": True}, "without unique_ids"),
        ({"line": "lines[].no"}, "of the lines in items"),
    ],
)
def test_a_bad_setting_names_the_cause(new_store, given, cause):
    with pytest.raises(bw.InputError, match=cause):
        new_store(input=given)
