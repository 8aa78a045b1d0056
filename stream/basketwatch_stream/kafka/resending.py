"""Sends rejected messages again, as they stand on the baskets topic.

The rejected topic keeps only the fields that were read, which after a fix may be other ones.
"""

from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from typing import Any

import orjson
from aiokafka import TopicPartition

from basketwatch.blocks.batch import Batch, Origin
from basketwatch.blocks.decoder import UNMATCHED, Decoder
from basketwatch.store import wall_clock_us
from basketwatch_stream.kafka.cluster import Cluster, in_time
from basketwatch_stream.kafka.feed import with_id
from basketwatch_stream.kafka.shared_settings import adopt_settings

_GONE = "Kafka no longer has the original; mend its value from `watch rejected`, and `send` that"
_FROM_FILE = "it was never on Kafka; mend the file, and `send` it again"


async def resend_rejected(cluster: Cluster, dry_run: bool) -> tuple[int, Counter[str]]:
    """Returns how many went, and the reasons why the others did not. Twice counts once."""
    settings, consumer = await adopt_settings(cluster), await cluster.reader()
    decoder, sent, left = Decoder(settings), 0, Counter[str]()
    for at, offsets in (await _rejected_offsets(cluster, consumer, left)).items():
        origin = Origin.of_partition(*at)
        async for records in _records(cluster, consumer, at, min(offsets), max(offsets) + 1):
            values = {each.offset: each.value for each in records if each.offset in offsets}
            offsets -= values.keys()
            batch = Batch(origin, list(values.values()), list(values))
            for still in decoder.decode(batch, wall_clock_us()).rejected if values else ():
                left[still["reason"]] += 1
                del values[still["source"]["offset"]]
            places = {origin.place(offset): value for offset, value in values.items() if value}
            sent += len(places)
            if not dry_run:
                named = ((p, with_id(value, settings.input.id, p)) for p, value in places.items())
                await cluster.send("baskets", named)
        left[_GONE] += len(offsets)
    return sent, +left


async def _rejected_offsets(
    cluster: Cluster, consumer: Any, left: Counter[str]
) -> dict[TopicPartition, set[int]]:
    offsets, from_files = defaultdict(set), set()
    for at, end in (
        await cluster.offsets(await cluster.partitions("rejected"), at_end=True)
    ).items():
        async for records in _records(cluster, consumer, at, 0, end):
            for rejected in (orjson.loads(each.value) for each in records):
                source = rejected["source"]
                if "file" in source:
                    from_files.add(rejected["id"])
                elif (
                    source["topic"] == cluster.topic("baskets") and rejected["reason"] != UNMATCHED
                ):
                    offsets[TopicPartition(source["topic"], source["partition"])].add(
                        source["offset"]
                    )
    left[_FROM_FILE] += len(from_files)
    return offsets


async def _records(
    cluster: Cluster, consumer: Any, at: TopicPartition, first: int, end: int
) -> AsyncIterator[list[Any]]:
    consumer.assign([at])
    consumer.seek(at, max(first, (await cluster.offsets([at], at_end=False))[at]))
    while await consumer.position(at) < end:
        yield (await in_time(consumer.getmany(timeout_ms=500), f"serve {at.topic}")).get(at, [])
