"""Asks a running worker, and reads what it has emitted."""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import orjson

from basketwatch.errors import InputError
from basketwatch.messages import LISTS_BY_TOPIC
from basketwatch.settings import resolve_settings
from basketwatch_stream.kafka.cluster import Cluster, ClusterError, connect
from basketwatch_stream.kafka.parts import Assembler

Value = TypeVar("Value")
_STARTUP_SECONDS = 10


def run(
    broker: str, config: Mapping[str, Any] | None, task: Callable[[Cluster], Awaitable[Value]]
) -> Value:
    """Connect, do one task, and disconnect."""

    async def connected() -> Value:
        async with connect(broker, resolve_settings(config).kafka) as cluster:
            return await task(cluster)

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)  # failures are raised, and told once
    return asyncio.run(connected())


async def ask(cluster: Cluster, request: Mapping[str, Any], timeout_s: float) -> dict[str, Any]:
    """The whole answer. The request gets a fresh id, so that no other answer is taken for it."""
    consumer, id_ = await _reader(cluster, "answers"), uuid.uuid4().hex
    for partition, end in (await cluster.offsets(list(consumer.assignment()), at_end=True)).items():
        consumer.seek(partition, end)
    await cluster.send("queries", [(id_, orjson.dumps({**request, "id": id_}))])
    assembler, answer = Assembler(["rows"]), None
    try:
        async with asyncio.timeout(timeout_s) as deadline:
            while answer is None:
                record = await consumer.getone()
                if record.key == id_.encode():
                    deadline.reschedule(asyncio.get_running_loop().time() + timeout_s)
                    answer = assembler.add(orjson.loads(record.value))
    except TimeoutError:
        raise ClusterError(
            f"no worker answered within {timeout_s:g} s; start one, or give a longer --timeout"
        ) from None
    if answer["status"] == "error":
        raise InputError(answer["error"])
    return {**answer, "id": request.get("id")}


async def watch(
    cluster: Cluster, role: str, follow: bool, show: Callable[[dict[str, Any]], None]
) -> None:
    """Show a topic's messages from its start, whole and without repeats."""
    consumer, assembler = await _reader(cluster, role), Assembler(LISTS_BY_TOPIC.get(role, ()))
    ends = await cluster.offsets(list(consumer.assignment()), at_end=True)
    while follow or any([await consumer.position(each) < end for each, end in ends.items()]):
        for records in (await consumer.getmany(timeout_ms=500)).values():
            for record in records:
                if message := assembler.add(orjson.loads(record.value)):
                    show(message)


async def _reader(cluster: Cluster, role: str) -> Any:
    for _ in range(_STARTUP_SECONDS * 5):
        if await cluster.has_topic(role):
            return await cluster.reader(role)
        await asyncio.sleep(0.2)  # a worker may be creating it
    raise InputError(
        f"there is no topic {cluster.topic(role)}; start a worker, or check [kafka] prefix"
    )
