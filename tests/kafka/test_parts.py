import json
from types import SimpleNamespace

import pytest
from basketwatch_stream.kafka.applying import apply_records

import basketwatch as bw
from basketwatch.log.entries import Progress
from basketwatch.pipeline.windowing import Windowing
from basketwatch.sources.batch import Batch, Origin
from basketwatch.sources.decoder import Decoder
from basketwatch.storage.forgetting import Forget
from basketwatch_stream.kafka import blocks_topic
from basketwatch_stream.kafka.parts import Assembler, cut
from basketwatch_stream.worker import purging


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
    decoder = Decoder(store.settings)
    windowing = Windowing(store.settings, decoder, Progress(), partition=0)
    batch = Batch(Origin("p", {}), [b'{"time": 1, "items": ["tea"]}'], [0])
    windowing.add(decoder.decode(batch, now_us=1), 1, now_us=1)
    return blocks_topic.segment_records(windowing.due(1, True, everything=True).segment)


def apply(store, messages):
    records = [
        SimpleNamespace(timestamp=0, key=k.encode(), value=v, offset=n, topic="t")
        for n, (k, v) in enumerate(messages)
    ]
    apply_records(store.relation, records, next_offset=1)


def test_a_segment_counts_only_when_all_its_chunks_are_there(store, chunks):
    apply(store, chunks[1:])
    assert store.query().baskets == 0
    apply(store, chunks[:1])
    assert store.query().baskets == 1
    assert list(store.relation.table.scan("segment/")) == []


def test_a_segment_that_lands_after_its_forget_is_hidden_and_marked_for_purging(store, chunks):
    apply(store, [blocks_topic.state_record("forget/x", Forget(ends={0: 1})), *chunks])
    assert store.query().baskets == 0
    assert len(list(store.relation.table.scan("unpurged/"))) == 1


def test_purging_drops_what_an_order_deleted_even_if_it_was_read_past_the_orders_ends(
    store, chunks
):
    apply(store, [*chunks, blocks_topic.state_record("forget/x", Forget(ends={0: 0}))])
    data = b"".join(blocks_topic.opened_chunk(key.encode(), value) for key, value in chunks)
    assert store.query().baskets == 0
    assert purging._remains(store.relation, data, offset=len(chunks) - 1) == []
    assert purging._remains(store.relation, data, offset=len(chunks) + 1) is None


def test_a_large_checkpoint_counts_only_when_all_its_parts_agree(store, chunks):
    first, second = (
        blocks_topic.checkpoint_records("monitor/m", {"words": [word] * 99}) for word in "ab"
    )
    assert len(first) > 2
    apply(store, first)
    apply(store, [*second[:1], *first[1:]])
    assert store.relation.table.get_json("monitor/m") == {"words": ["a"] * 99}
    apply(store, second)
    assert store.relation.table.get_json("monitor/m") == {"words": ["b"] * 99}


def test_a_former_owners_checkpoint_does_not_replace_a_later_one(store):
    for serial in (1, 7, 3):
        apply(store, blocks_topic.checkpoint_records("monitor/m", {"serial": serial}))
    assert store.relation.table.get_json("monitor/m") == {"serial": 7}


def test_a_damaged_chunk_is_marked_for_repair_and_foreign_records_are_passed_by(store, chunks):
    junk = ["junk", "367", "367/2", "1/segment/junk", "1/progress/0", "1/watermark", "1/monitor/m"]
    apply(store, [(key, b"junk") for key in [chunks[0][0], *junk]] + chunks[1:])
    assert (store.query().baskets, store.relation.table.get("progress/0")) == (0, None)
    assert len(list(store.relation.table.scan("damaged/"))) == 1
    apply(store, [(key, None) for key, _ in chunks] + chunks)
    assert (store.query().baskets, list(store.relation.table.scan("damaged/"))) == (1, [])


@pytest.mark.parametrize(("key", "cause"), [("2/watermark", "format 2"), ("1/forget/x", "damaged")])
def test_a_record_that_cannot_be_passed_by_is_refused(store, key, cause):
    with pytest.raises(bw.StoreError, match=cause):
        apply(store, [(key, b"1")])
