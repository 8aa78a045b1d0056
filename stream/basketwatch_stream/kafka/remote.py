"""A deployment as its users reach it: connecting, asking and subscribing."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from typing import Any, NamedTuple

import orjson

from basketwatch.messages import LISTS_BY_TOPIC
from basketwatch.settings import resolve_settings
from basketwatch_stream.kafka.asker import Asker
from basketwatch_stream.kafka.cluster import Cluster, connect
from basketwatch_stream.kafka.consumers import reading, skip_to_end
from basketwatch_stream.kafka.parts import Assembler


class Place(NamedTuple):
    """Where a subscription starts and ends."""

    from_start: bool = False  # of the topic; otherwise from its present end
    follow: bool = True  # otherwise it stops at the topic's present end
    group: str | None = None  # a consumer group; the place that it has kept overrides from_start


def connection(
    broker: str, config: Mapping[str, Any] | None
) -> AbstractAsyncContextManager[Cluster]:
    settings = resolve_settings(config)
    return connect(broker, settings.kafka, settings.security)


def run[Value](
    broker: str, config: Mapping[str, Any] | None, task: Callable[[Cluster], Awaitable[Value]]
) -> Value:
    """Connect, do one task, and disconnect."""

    async def connected() -> Value:
        async with connection(broker, config) as cluster:
            return await task(cluster)

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # failures are raised, and told once
    return asyncio.run(connected())


async def ask(cluster: Cluster, request: Mapping[str, Any], timeout_s: float) -> dict[str, Any]:
    """The whole answer, for a caller that has only one request."""
    async with aclosing(Asker(cluster, timeout_s)) as asker:
        return await asker.ask(request)


async def watch(
    cluster: Cluster, role: str, follow: bool, show: Callable[[dict[str, Any]], None]
) -> None:
    """Show a topic's messages from its start."""
    async with subscription(cluster, role, Place(from_start=True, follow=follow)) as messages:
        async for message in messages:
            show(message)


@asynccontextmanager
async def subscription(
    cluster: Cluster, role: str, place: Place
) -> AsyncIterator[AsyncIterator[dict[str, Any]]]:
    """A topic's messages, whole and without repeats. Where they start is settled on entry."""

    async def keep(offsets: Mapping[Any, int]) -> None:
        await cluster.waiting.in_time(consumer.commit(offsets), "keep a subscriber's place")

    async def messages(ends: Mapping[Any, int]) -> AsyncIterator[dict[str, Any]]:
        assembler = Assembler(LISTS_BY_TOPIC.get(role, ()))
        while place.follow or any([await consumer.position(at) < end for at, end in ends.items()]):
            for partition, records in (await consumer.getmany(timeout_ms=500)).items():
                for record in records:
                    if message := assembler.add(orjson.loads(record.value)):
                        yield message
                        if place.group:  # the reader asks for more, so it is done with this one
                            await keep({partition: record.offset + 1})

    async with reading(cluster, role, place.group) as consumer:
        partitions = list(consumer.assignment())
        kept = [await consumer.committed(each) for each in partitions] if place.group else [None]
        if not place.from_start and None in kept:
            await skip_to_end(cluster, consumer)
            if place.group:
                await keep({p: await consumer.position(p) for p in partitions})
        yield messages(await cluster.offsets(partitions, at_end=True))
