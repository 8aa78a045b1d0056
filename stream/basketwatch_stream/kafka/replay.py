"""Produces the baskets of files to the input topic, in time order."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
from aiokafka.partitioner import murmur2

from basketwatch.blocks.batch import Batch
from basketwatch.blocks.decoder import Decoder
from basketwatch.blocks.fields import ABSENT, value_at
from basketwatch.blocks.records import CONTEXT, KEY, OFFSET, TIME
from basketwatch.blocks.rejection import paths_read, reject
from basketwatch.messages import Rejected
from basketwatch.mining.jit import Ints
from basketwatch.settings import Settings
from basketwatch_stream.kafka.cluster import Cluster, in_time
from basketwatch_stream.kafka.output import send_rejected

_ROUND = 20_000  # messages that are acknowledged before the next go, which keeps partitions in step
_MAX_VALUE_BYTES = 1_030_000
_TICK_SECONDS = 0.02
_FACTS = [OFFSET, TIME, CONTEXT, KEY]
_NO_TIME = -(2**62)


@dataclass(frozen=True)
class Feed:
    """Messages in the order to send them."""

    values: list[bytes]
    keys: list[bytes | None]
    times_us: Ints
    hashes: Ints  # choose the partition
    unsent: list[Rejected]  # what a worker could not be handed as it is


def prepare(batches: Iterable[Batch], settings: Settings, now_us: int) -> Feed:
    """Sort by time. Bad messages go first, for a worker to reject and keep."""
    decoder, values, facts, unsent = Decoder(settings), [], [], []
    paths = paths_read(settings)
    for batch in batches:
        decoded = decoder.decode(batch, now_us)
        by_line = {row[0]: row[1:] for row in decoded.records.facts[:, _FACTS].tolist()}
        for index, (value, line) in enumerate(zip(batch.values, batch.positions, strict=True)):
            if value is None or len(value) > _MAX_VALUE_BYTES or index in batch.faults:
                reason = batch.faults.get(index, "the message is larger than Kafka takes")
                unsent.append(reject(batch, index, reason, paths))
            else:
                place = batch.origin.place(line)
                values.append(
                    _with_id(value, settings.input.id, place) if line in by_line else value
                )
                facts.append(by_line.get(line, (_NO_TIME, -1, line)))
    table = np.array(facts, np.int64).reshape(-1, 3)
    order = np.argsort(table[:, 0], kind="stable")
    times_us, contexts, hashes = table[order].T
    # The bad messages take the time of the first good one.
    times_us = np.maximum(times_us, times_us[times_us > _NO_TIME].min(initial=2**62))

    keys: list[bytes | None] = [None] * order.size
    if settings.blocks.context:
        # A block that stays in one partition is mined once, where it is read.
        names = ["/".join(context).encode() for context in decoder.labels.contexts.labels] + [b""]
        keys = [names[context] for context in contexts.tolist()]
        hashes = np.array([murmur2(name) & 0x7FFFFFFF for name in names])[contexts]
    return Feed([values[at] for at in order.tolist()], keys, times_us, hashes, unsent)


async def produce(
    cluster: Cluster, feed: Feed, speed: float | None, on_sent: Callable[[int], None]
) -> None:
    """With `speed`, that many seconds of sales go out in each second."""
    await cluster.create_topics(["baskets", "rejected"])
    await send_rejected(cluster, feed.unsent)
    partitions = feed.hashes % len(await cluster.partitions("baskets"))
    due_s = (feed.times_us - feed.times_us[:1]) / 1e6 / (speed or np.inf)
    started, sent = time.monotonic(), 0
    while sent < len(feed.values):
        end = min(sent + _ROUND, int(due_s.searchsorted(time.monotonic() - started, "right")))
        await _send_round(cluster, feed, partitions, range(sent, end))
        on_sent(end - sent)
        if end < sent + _ROUND:
            await asyncio.sleep(_TICK_SECONDS)
        sent = end


async def _send_round(cluster: Cluster, feed: Feed, partitions: Ints, chosen: range) -> None:
    producer, topic = await cluster.producer(), cluster.topic("baskets")
    batches: dict[int, Any] = {}

    async def flush() -> None:
        sent = [await producer.send_batch(batches[p], topic, partition=p) for p in batches]
        await asyncio.gather(*sent)
        batches.clear()

    for at, partition in zip(chosen, partitions[chosen.start : chosen.stop].tolist(), strict=True):
        while True:
            if partition not in batches:
                batches[partition] = producer.create_batch()
            # Kafka deletes by a record's timestamp, so that is now and not the time of sale.
            if batches[partition].append(key=feed.keys[at], value=feed.values[at], timestamp=None):
                break
            await in_time(flush(), f"take messages for {topic}")
    await in_time(flush(), f"take messages for {topic}")


def _with_id(value: bytes, path: str, place: str) -> bytes:
    """A basket without an id gets its place in the file, so that a second send changes nothing."""
    if value_at(orjson.loads(value), path) not in (ABSENT, None, ""):
        return value
    return value.rstrip()[:-1] + b"," + orjson.dumps({path: place})[1:]
