import json
from types import SimpleNamespace

import pytest

import basketwatch as bw
from basketwatch.blocks.batch import Batch, Origin
from basketwatch.blocks.decoder import Decoder
from basketwatch.blocks.watermark import Progress
from basketwatch.blocks.windowing import Windowing
from basketwatch.relation.forgetting import Forget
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
        SimpleNamespace(key=k.encode(), value=v, offset=n, topic="t")
        for n, (k, v) in enumerate(messages)
    ]
    blocks_topic.apply_records(store.relation, records, next_offset=1)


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
    data = b"".join(value for _, value in chunks)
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


def test_damage_and_newer_formats_are_refused(store, chunks):
    with pytest.raises(bw.StoreError, match="checksum"):
        apply(store, [(chunks[0][0], b"damaged"), *chunks[1:]])
    with pytest.raises(bw.StoreError, match="format 2"):
        apply(store, [("2/watermark", b"1")])
