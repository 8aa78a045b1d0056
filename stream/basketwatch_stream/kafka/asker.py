"""Sends requests to the workers, and picks their answers out of the topic."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import orjson

from basketwatch.errors import InputError
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.consumers import reading, skip_to_end
from basketwatch_stream.kafka.errors import ClusterError
from basketwatch_stream.kafka.parts import Assembler

_MAX_IDLE = 4  # consumers of one topic


class Asker:
    """Opening a consumer takes longer than most queries do, so a few are kept between requests.

    One that is idle fetches once and then waits, so it does not download others' answers.
    """

    def __init__(self, cluster: Cluster, timeout_s: float) -> None:
        self._cluster, self._timeout_s = cluster, timeout_s
        self._idle: dict[str, list[tuple[Any, AsyncExitStack]]] = {}  # by role
        self._closed = False

    async def ask(self, request: Mapping[str, Any]) -> dict[str, Any]:
        """The whole answer. The request gets a fresh id, so that no other is taken for it."""
        id_ = uuid.uuid4().hex
        async with self._consumer(await self._answering_role(request)) as consumer:
            await skip_to_end(self._cluster, consumer)
            await self._cluster.send("queries", [(id_, orjson.dumps({**request, "id": id_}))])
            answer = await self._answer(consumer, id_.encode())
        if answer["status"] == "error":
            raise (ClusterError if answer.get("retry") else InputError)(answer["error"])
        return {**answer, "id": request.get("id")}

    async def aclose(self) -> None:
        self._closed = True
        for idle in list(self._idle.values()):
            while idle:
                await idle.pop()[1].aclose()

    async def _answer(self, consumer: Any, key: bytes) -> dict[str, Any]:
        assembler, answer = Assembler(["rows"]), None
        try:
            async with asyncio.timeout(self._timeout_s) as deadline:
                while answer is None:
                    record = await consumer.getone()
                    if record.key == key:
                        deadline.reschedule(asyncio.get_running_loop().time() + self._timeout_s)
                        answer = assembler.add(orjson.loads(record.value))
        except TimeoutError:
            raise ClusterError(
                f"no worker answered within {self._timeout_s:g} s; start one, or give a longer "
                "timeout"
            ) from None
        return answer

    @asynccontextmanager
    async def _consumer(self, role: str) -> AsyncIterator[Any]:
        """One for this request alone. After a failure it is not used again."""
        idle = self._idle.setdefault(role, [])
        consumer, opened = idle.pop() if idle else (None, AsyncExitStack())
        async with opened:
            consumer = consumer or await opened.enter_async_context(reading(self._cluster, role))
            yield consumer
            if len(idle) < _MAX_IDLE and not self._closed:
                idle.append((consumer, opened.pop_all()))

    async def _answering_role(self, request: Mapping[str, Any]) -> str:
        """A worker refuses any other `reply_to`, and says why on the answers topic."""
        cluster, topic = self._cluster, request.get("reply_to") or ""
        if topic.startswith(f"{cluster.topic('answers')}.") and topic in await cluster.topics():
            return str(topic.removeprefix(f"{cluster.settings.prefix}."))
        return "answers"
