"""Produces a feed to the input topic, as fast as it can or in scaled time."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import batched
from typing import Any

from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.errors import DeniedError, needing
from basketwatch_stream.kafka.output import send_rejected
from basketwatch_stream.kafka.provisioning import create_topics, refuse_compacted_input
from basketwatch_stream.kafka.sorted_feed import Outgoing, SortedFeed

_ROUND = 20_000  # messages that are acknowledged before the next go, which keeps partitions in step
_TICK_SECONDS = 0.02


async def produce(
    cluster: Cluster, feed: SortedFeed, speed: float | None, on_sent: Callable[[int], None]
) -> None:
    """With `speed`, that many seconds of sales go out in each second."""
    await create_topics(cluster, ["baskets", "rejected"])
    with suppress(DeniedError):  # a producer need not have that right; the workers check too
        await refuse_compacted_input(cluster)
    for rejected in batched(feed.unsent(), _ROUND, strict=False):
        await send_rejected(cluster, rejected)
    partitions = len(await cluster.partitions("baskets"))
    for due in rounds(feed.messages(), speed or math.inf, time.monotonic):
        with needing("Write", cluster.topic("baskets")):
            await _send_round(cluster, due, partitions)
        on_sent(len(due))
        if len(due) < _ROUND:
            await asyncio.sleep(_TICK_SECONDS)


def rounds(
    messages: Iterable[Outgoing], speed: float, clock_s: Callable[[], float]
) -> Iterator[list[Outgoing]]:
    """Each round holds messages that are due when it is asked for, which may be none."""
    due: list[Outgoing] = []
    first_us, started_s, elapsed_s = None, 0.0, 0.0
    for message in messages:
        if first_us is None:
            first_us, started_s = message.time_us, clock_s()
        due_s = ((message.time_us or 0) - (first_us or 0)) / 1e6 / speed
        while due_s > elapsed_s or len(due) == _ROUND:
            yield due
            due, elapsed_s = [], clock_s() - started_s
        due.append(message)
    yield due


async def _send_round(cluster: Cluster, messages: list[Outgoing], partitions: int) -> None:
    producer, topic = await cluster.sender.producer(), cluster.topic("baskets")
    batches: dict[int, Any] = {}

    async def flush() -> None:
        sent = [await producer.send_batch(batches[p], topic, partition=p) for p in batches]
        await asyncio.gather(*sent)
        batches.clear()

    for _, hash_, key, value in messages:
        partition = hash_ % partitions
        while True:
            if partition not in batches:
                batches[partition] = producer.create_batch()
            # Kafka deletes by a record's timestamp, so that is now and not the time of sale.
            if batches[partition].append(key=key, value=value, timestamp=None):
                break
            await cluster.waiting.in_time(flush(), f"take messages for {topic}")
    await cluster.waiting.in_time(flush(), f"take messages for {topic}")
