"""The query agent: from requests to answers."""

import asyncio
from collections.abc import Iterable
from typing import Any

import orjson
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from basketwatch.answers.request import parse_request
from basketwatch.errors import InputError, shown
from basketwatch_stream.kafka.cluster import ClusterError, send_all
from basketwatch_stream.kafka.parts import cut
from basketwatch_stream.lanes import Lanes
from basketwatch_stream.refusals import parse_json, refusal, usable_id
from basketwatch_stream.worker.cursors import Cursor
from basketwatch_stream.worker.shared import Worker
from basketwatch_stream.worker.transport import Fetch

_MAX_UNDER_WAY = 64


class Answering:
    """Requests are answered side by side, so that a costly one holds up no other."""

    def __init__(self, worker: Worker, lanes: Lanes, tasks: asyncio.TaskGroup) -> None:
        self._worker, self._lanes, self._tasks = worker, lanes, tasks
        self._cursors: dict[TopicPartition, tuple[int, Cursor]] = {}
        self._last_commit: dict[TopicPartition, asyncio.Task[None]] = {}
        self._room = asyncio.Semaphore(_MAX_UNDER_WAY)

    async def take(self, delivered: Fetch) -> None:
        at = delivered.partition
        cursor = await self._cursor(at)
        fetch = await cursor.accept(delivered)
        if fetch is None or not fetch.values:
            return
        waiting = [self._last_commit[at]] if at in self._last_commit else []
        for offset, value in zip(fetch.offsets, fetch.values, strict=True):
            if value is not None:
                await self._room.acquire()
                place = f"{at.topic}:{at.partition}:{offset}"
                waiting.append(self._tasks.create_task(self._answer(value, place)))
        self._last_commit[at] = self._tasks.create_task(_commit_after(waiting, cursor, fetch.end))

    async def _answer(self, value: bytes, place: str) -> None:
        cluster = self._worker.cluster
        await self._worker.follower.catch_up()
        id_, topic, parts = await self._parts(value, place)
        if topic != cluster.topic("answers"):
            parts = await self._reply(id_, topic, parts)
        await cluster.send("answers", ((str(id_), part) for part in parts))
        self._worker.answered += 1
        self._room.release()

    async def _reply(self, id_: str | int, topic: str, parts: Iterable[bytes]) -> list[bytes]:
        """Returns a refusal for the answers topic, if the request's own does not take them."""
        producer = await self._worker.cluster.producer(own_topics=False)
        try:
            await send_all(producer, topic, ((str(id_), part) for part in parts))
        except (KafkaError, ClusterError) as error:
            return [orjson.dumps(refusal(id_, InputError(f"reply_to {topic} failed: {error}")))]
        return []

    async def _parts(self, value: bytes, place: str) -> tuple[str | int, str, Iterable[bytes]]:
        id_: Any = place  # for a request that has no usable one
        topic = self._worker.cluster.topic("answers")
        try:
            fields = parse_json(value)
            named = fields if isinstance(fields, dict) else {}
            id_ = place if (given := usable_id(fields)) is None else given
            topic = await self._allowed(named.get("reply_to"), topic)
            parts = await self._lanes.ask(
                parse_request(fields),
                lambda found: cut({**found.header(), "id": id_}, {"rows": found}),
            )
        except Exception as error:
            if self._worker.relation.table.fault or isinstance(error, ClusterError):
                raise  # no fault of the request's, which the next owner answers
            return id_, topic, [orjson.dumps(refusal(id_, error))]
        return id_, topic, parts

    async def _allowed(self, reply_to: object, answers: str) -> str:
        """Otherwise anyone who may ask could have a worker write to any topic."""
        if reply_to is None or reply_to == answers:
            return answers
        if not (isinstance(reply_to, str) and reply_to.startswith(f"{answers}.")):
            raise InputError(f"reply_to must begin with {answers}. and {shown(reply_to)} does not")
        if reply_to not in await self._worker.cluster.topics():
            raise InputError(f"reply_to {shown(reply_to)} does not exist; create that topic first")
        return reply_to

    async def _cursor(self, partition: TopicPartition) -> Cursor:
        worker, generation = self._worker, self._worker.generation
        if self._cursors.get(partition, (None,))[0] != generation:
            cursor = Cursor(worker, partition)
            await cursor.start()
            self._cursors[partition] = generation, cursor
        return self._cursors[partition][1]


async def _commit_after(waiting: list[asyncio.Task[None]], cursor: Cursor, offset: int) -> None:
    await asyncio.gather(*waiting)
    await cursor.commit(offset)
