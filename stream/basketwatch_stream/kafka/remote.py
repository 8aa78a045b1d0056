"""Asks a running worker, and reads what it has emitted."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, NamedTuple, TypeVar

import orjson
from aiokafka import AIOKafkaConsumer

from basketwatch.errors import InputError
from basketwatch.messages import LISTS_BY_TOPIC
from basketwatch.settings import resolve_settings
from basketwatch_stream.kafka.cluster import Cluster, ClusterError, connect, in_time
from basketwatch_stream.kafka.parts import Assembler

Value = TypeVar("Value")
_STARTUP_SECONDS = 10


class Place(NamedTuple):
    """Where a subscription starts and ends."""

    from_start: bool = False  # of the topic; otherwise from its present end
    follow: bool = True  # otherwise it stops at the topic's present end
    group: str | None = None  # the consumer group that keeps its place, which then comes first


def connection(
    broker: str, config: Mapping[str, Any] | None
) -> AbstractAsyncContextManager[Cluster]:
    settings = resolve_settings(config)
    return connect(broker, settings.kafka, settings.security)


def run(
    broker: str, config: Mapping[str, Any] | None, task: Callable[[Cluster], Awaitable[Value]]
) -> Value:
    """Connect, do one task, and disconnect."""

    async def connected() -> Value:
        async with connection(broker, config) as cluster:
            return await task(cluster)

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # failures are raised, and told once
    return asyncio.run(connected())


async def ask(cluster: Cluster, request: Mapping[str, Any], timeout_s: float) -> dict[str, Any]:
    """The whole answer. The request gets a fresh id, so that no other answer is taken for it."""
    id_, assembler, answer = uuid.uuid4().hex, Assembler(["rows"]), None
    async with _reading(cluster, await _answering_role(cluster, request)) as consumer:
        await _skip_to_end(cluster, consumer)
        await cluster.send("queries", [(id_, orjson.dumps({**request, "id": id_}))])
        try:
            async with asyncio.timeout(timeout_s) as deadline:
                while answer is None:
                    record = await consumer.getone()
                    if record.key == id_.encode():
                        deadline.reschedule(asyncio.get_running_loop().time() + timeout_s)
                        answer = assembler.add(orjson.loads(record.value))
        except TimeoutError:
            raise ClusterError(
                f"no worker answered within {timeout_s:g} s; start one, or give a longer timeout"
            ) from None
    if answer["status"] == "error":
        raise InputError(answer["error"])
    return {**answer, "id": request.get("id")}


async def _answering_role(cluster: Cluster, request: Mapping[str, Any]) -> str:
    """A worker refuses any other `reply_to`, and says why on the answers topic."""
    topic = request.get("reply_to") or ""
    if topic.startswith(f"{cluster.topic('answers')}.") and topic in await cluster.topics():
        return str(topic.removeprefix(f"{cluster.settings.prefix}."))
    return "answers"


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
    async with _reading(cluster, role, place.group) as consumer:
        partitions = list(consumer.assignment())
        kept = [await consumer.committed(each) for each in partitions] if place.group else [None]
        if not place.from_start and None in kept:
            await _skip_to_end(cluster, consumer)
            if place.group:
                await _keep_place(consumer, {p: await consumer.position(p) for p in partitions})
        ends = await cluster.offsets(partitions, at_end=True)
        yield _messages(consumer, Assembler(LISTS_BY_TOPIC.get(role, ())), ends, place)


async def _messages(
    consumer: Any, assembler: Assembler, ends: Mapping[Any, int], place: Place
) -> AsyncIterator[dict[str, Any]]:
    while place.follow or any([await consumer.position(at) < end for at, end in ends.items()]):
        for partition, records in (await consumer.getmany(timeout_ms=500)).items():
            for record in records:
                if message := assembler.add(orjson.loads(record.value)):
                    yield message
                    if place.group:  # the reader has come back for more, so it is done with this
                        await _keep_place(consumer, {partition: record.offset + 1})


async def _keep_place(consumer: Any, offsets: Mapping[Any, int]) -> None:
    await in_time(consumer.commit(offsets), "keep a subscriber's place")


async def _skip_to_end(cluster: Cluster, consumer: Any) -> None:
    for partition, end in (await cluster.offsets(list(consumer.assignment()), at_end=True)).items():
        consumer.seek(partition, end)


@asynccontextmanager
async def _reading(cluster: Cluster, role: str, group: str | None = None) -> AsyncIterator[Any]:
    """A consumer that ends with its task, since a client's connection outlives many of those."""
    await _wait_for_topic(cluster, role)
    consumer = AIOKafkaConsumer(
        **cluster.consumer_options(), group_id=group, max_partition_fetch_bytes=8 << 20
    )
    try:
        await in_time(consumer.start(), "take a consumer")
        consumer.assign(await cluster.partitions(role))
        yield consumer
    finally:
        await consumer.stop()


async def _wait_for_topic(cluster: Cluster, role: str) -> None:
    for _ in range(_STARTUP_SECONDS * 5):
        if await cluster.has_topic(role):
            return
        await asyncio.sleep(0.2)  # a worker may be creating it
    raise InputError(
        f"there is no topic {cluster.topic(role)}; start a worker, or check [kafka] prefix"
    )
