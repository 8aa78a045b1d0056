"""Expires old blocks, and removes forgotten baskets from the blocks topic.

The owner of the queries topic's first partition does this.
"""

import asyncio
import logging
from itertools import islice
from typing import Any

from aiokafka import TopicPartition

from basketwatch.baskets.segment import Labels
from basketwatch.log.segments import decode_segment, encode_segment
from basketwatch.monitor.checkpoints import expiry_due
from basketwatch.storage.forgetting import EXPIRY, Forgotten
from basketwatch.storage.relation import Relation
from basketwatch_stream.kafka.blocks_topic import SegmentName, opened_chunk, segment_records
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.forgetting import order_forget
from basketwatch_stream.kafka.sending import KafkaRecord
from basketwatch_stream.worker.state import Worker

log = logging.getLogger(__name__)
_TICK_SECONDS = 1
_SEGMENTS_AT_ONCE = 100


async def purge(worker: Worker) -> None:
    consumer = await worker.cluster.reader("blocks")
    while True:
        if 0 in worker.duties and worker.follower.whole:
            if order := await worker.in_thread(expiry_due, worker.relation):
                await worker.follower.reach(await order_forget(worker.cluster, order, EXPIRY))
                log.info("deleted the blocks before %s", order.to)
            if await _purge_some(worker, consumer):
                continue
        await asyncio.sleep(_TICK_SECONDS)


async def _purge_some(worker: Worker, consumer: Any) -> bool:
    """What remains of a segment is acknowledged before its tombstone goes."""
    relation = worker.relation
    marks = dict(islice(relation.table.scan("unpurged/"), _SEGMENTS_AT_ONCE))
    places = {name: relation.table.get_json(f"placed/{name}") for name in marks}
    stored = await _read(
        worker.cluster, consumer, {SegmentName.parse(n): at for n, at in places.items() if at}
    )
    for name, data in stored.items():
        remains = await worker.in_thread(_remains, relation, data, places[str(name)][1])
        if remains is not None:
            await worker.cluster.send("blocks", remains)
            await worker.cluster.send("blocks", [(key, None) for key in name.record_keys()])
    await worker.in_thread(_unmark, relation, marks)
    return bool(marks)


async def _read(
    cluster: Cluster, consumer: Any, places: dict[SegmentName, list[int]]
) -> dict[SegmentName, bytes]:
    """Fetch segments again. One that another worker has purged meanwhile is left out."""
    partition: TopicPartition = next(iter(consumer.assignment()))
    fetched: dict[bytes, bytes | None] = {}
    found, reach = {}, range(0)
    for name, (first, last) in sorted(places.items(), key=lambda place: place[1]):
        if first not in reach:
            consumer.seek(partition, first)
            fetched, reach = {}, range(first, first)
        while last not in reach:
            records = (
                await cluster.waiting.in_time(consumer.getmany(timeout_ms=1000), "serve blocks")
            ).get(partition, ())
            chunks_read = (each for each in records if each.key and each.value)
            fetched |= {each.key: opened_chunk(each.key, each.value) for each in chunks_read}
            reach = range(reach.start, await consumer.position(partition))
        chunks = [fetched.pop(key.encode(), None) for key in name.record_keys()]
        if all(chunks):
            found[name] = b"".join(filter(None, chunks))
    return found


def _remains(relation: Relation, data: bytes, offset: int) -> list[KafkaRecord] | None:
    """The records that take a segment's place, or None if nothing in it is forgotten."""
    labels = Labels()
    segment, header = decode_segment(data, labels)
    forgotten = Forgotten(relation.orders, relation.settings.blocks, labels)
    left = segment.without(forgotten.among(segment.records, header["partition"], offset))
    if left is segment:
        return None
    return segment_records(encode_segment(left, labels, header)) if left.records.size else []


def _unmark(relation: Relation, marks: dict[str, bytes]) -> None:
    with relation.lock:  # a later order may have marked some again
        keys = (
            f"unpurged/{name}"
            for name in marks
            if relation.table.get(f"unpurged/{name}") == marks[name]
        )
        relation.table.write(dict.fromkeys(keys))
