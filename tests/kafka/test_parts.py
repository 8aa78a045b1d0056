import json
from types import SimpleNamespace

import pytest

import basketwatch as bw
from basketwatch.log.entries import Add, Forget, Header
from basketwatch.log.packing import FORMAT
from basketwatch.pipeline import applying
from basketwatch.pipeline.advancing import advance
from basketwatch.pipeline.folding import fold
from basketwatch.sources.batch import Batch, Origin
from basketwatch.sources.decoder import Decoder
from basketwatch_stream.kafka import blocks_topic
from basketwatch_stream.kafka.log_entries import EntryReader, leftover_chunks
from basketwatch_stream.kafka.parts import Assembler, cut


def test_a_large_message_is_cut_by_rows_and_comes_together_once():
    lists = {name: [{"items": [name * 200, n]} for n in range(6000)] for name in "ab"}
    parts = list(cut({"id": "w", "baskets": 3}, lists))
    assert len(parts) > 2
    assert max(map(len, parts)) < 1_000_000
    assembler = Assembler(["a", "b"])
    whole = [m for part in [*parts[:2], *parts, *parts] if (m := assembler.add(json.loads(part)))]
    assert whole == [{"id": "w", "baskets": 3, "part": 1, "parts": 1, **lists}]


def test_a_row_that_no_message_can_hold_is_refused():
    with pytest.raises(bw.TooCostlyError, match="one row"):
        cut({}, {"rows": [{"items": ["x" * 1000] * 1000}]})


@pytest.fixture
def store(new_store):
    return new_store()


@pytest.fixture
def chunks(store, monkeypatch):
    monkeypatch.setattr(blocks_topic, "CHUNK_BYTES", 100)
    return chunks_for(store)


def chunks_for(store):
    batch = Batch(Origin("p", {}), [b'{"time": "1970-01-01", "store": 1, "items": ["tea"]}'], [0])
    decoded = Decoder(store.settings).decode(batch, now_us=1)
    header = Header(layout=store.settings.layout(), made_us=1, since={0: 0}, partition=0)
    return blocks_topic.segment_records(Add(decoded.segment, decoded.names, header))[1]


def apply(store, messages):
    first = store.relation.snapshot.position
    records = [
        SimpleNamespace(timestamp=0, key=k.encode(), value=v, offset=n, topic="t")
        for n, (k, v) in enumerate(messages, first)
    ]
    entries = EntryReader(store.relation).entries(records)
    applying.apply(store.relation, entries, first + len(records))


def test_a_segment_counts_only_when_all_its_chunks_are_there(store, chunks):
    apply(store, chunks[1:])
    assert store.query().baskets == 0
    apply(store, chunks[:1])
    assert store.query().baskets == 1
    assert store.relation.notes("chunk") == {}


@pytest.mark.parametrize(
    ("end", "order_first", "left"),
    [(1, True, 0), (0, False, 0), (0, True, 1)],
    ids=["read before the order", "stored before the order", "sent again"],
)
def test_what_an_order_takes_is_hidden_and_then_folded_away(store, chunks, end, order_first, left):
    order = [blocks_topic.state_record("forget/x", Forget(ends={0: end}))]
    apply(store, order + chunks if order_first else chunks + order)
    assert store.query().baskets == left
    due = advance(store.relation, now_us=1).fold
    steps = fold(store.relation.snapshot, due, store.settings, now_us=1) if due else []
    assert [(step.added, len(step.removed)) for step in steps] == [([], 1)] * (1 - left)


@pytest.mark.parametrize("split", range(3))
def test_chunks_that_come_again_are_not_left_over(store, chunks, split):
    apply(store, chunks + chunks[:split])
    apply(store, chunks[split:])
    assert (store.query().baskets, leftover_chunks(store.relation, 1)) == (1, [])


def test_the_rest_of_a_half_deleted_segment_is_left_over(store, chunks):
    first, *rest = (key for key, _ in chunks)
    apply(store, [*chunks, (first, None)])
    assert leftover_chunks(store.relation, 0) == rest != []
    apply(store, [(key, None) for key in rest])
    assert leftover_chunks(store.relation, 0) == []


def test_a_segment_that_an_order_has_emptied_meets_another_in_the_same_write(new_store):
    store = new_store(blocks={"context": ["store"]})
    first, second = Forget(ends={0: 1}), Forget(where={"store": "1"})
    orders = [blocks_topic.state_record(f"forget/{n}", o) for n, o in enumerate([first, second])]
    apply(store, [orders[0], *chunks_for(store), orders[1]])
    assert store.query().baskets == 0


def test_a_large_checkpoint_counts_only_when_all_its_parts_agree(store, chunks):
    first, second = (blocks_topic.checkpoint_records("m", {"words": [word] * 99}) for word in "ab")
    assert len(first) > 2
    apply(store, first)
    apply(store, [*second[:1], *first[1:]])
    assert store.relation.table.get_json("monitor/m") == {"words": ["a"] * 99}
    apply(store, second)
    assert store.relation.table.get_json("monitor/m") == {"words": ["b"] * 99}


def test_a_former_owners_checkpoint_does_not_replace_a_later_one(store):
    for serial in (1, 7, 3):
        apply(store, blocks_topic.checkpoint_records("m", {"serial": serial}))
    assert store.relation.table.get_json("monitor/m") == {"serial": 7}


def test_a_damaged_chunk_is_marked_for_repair_and_foreign_records_are_passed_by(store, chunks):
    junk = ["junk", "367", "367/2", "1/segment/junk", "1/progress/0", "1/watermark", "1/monitor/m"]
    apply(store, [(key, b"junk") for key in [chunks[0][0], *junk]] + chunks[1:])
    assert (store.query().baskets, store.relation.table.get("progress/0")) == (0, None)
    assert len(list(store.relation.table.scan("damaged/"))) == 1
    apply(store, [(key, None) for key, _ in chunks] + chunks)
    assert (store.query().baskets, list(store.relation.table.scan("damaged/"))) == (1, [])


@pytest.mark.parametrize(
    ("key", "cause"), [(f"{FORMAT + 1}/watermark", "upgrade"), ("1/forget/x", "damaged")]
)
def test_a_record_that_cannot_be_passed_by_is_refused(store, key, cause):
    with pytest.raises(bw.StoreError, match=cause):
        apply(store, [(key, b"1")])
