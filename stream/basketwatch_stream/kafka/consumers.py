"""A client's consumers of the topics that workers write to."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import TopicPartition

from basketwatch.errors import InputError
from basketwatch_stream.kafka.cluster import Cluster

_STARTUP_SECONDS = 10


@asynccontextmanager
async def reading(cluster: Cluster, role: str, group: str | None = None) -> AsyncIterator[Any]:
    """A consumer of a topic that may not be there yet."""
    deadline = time.monotonic() + _STARTUP_SECONDS
    while not await cluster.has_topic(role):
        if time.monotonic() > deadline:
            raise InputError(
                f"there is no topic {cluster.topic(role)}; start a worker, or check [kafka] prefix"
            )
        await asyncio.sleep(0.2)  # a worker may be creating it
    async with cluster.consumer(role, group) as consumer:
        yield consumer


async def skip_to_end(cluster: Cluster, consumer: Any) -> None:
    for partition, end in (await cluster.offsets(list(consumer.assignment()), at_end=True)).items():
        consumer.seek(partition, end)


async def whole_topic(cluster: Cluster, consumer: Any, role: str) -> AsyncIterator[list[Any]]:
    for at, end in (await cluster.offsets(await cluster.partitions(role), at_end=True)).items():
        async for records in records_between(cluster, consumer, at, 0, end):
            yield records


async def records_between(
    cluster: Cluster, consumer: Any, at: TopicPartition, first: int, end: int
) -> AsyncIterator[list[Any]]:
    consumer.assign([at])
    consumer.seek(at, max(first, (await cluster.offsets([at], at_end=False))[at]))
    while await consumer.position(at) < end:
        fetching = consumer.getmany(timeout_ms=500)
        yield (await cluster.waiting.in_time(fetching, f"serve {at.topic}")).get(at, [])
