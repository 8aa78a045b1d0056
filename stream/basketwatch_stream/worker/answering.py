"""The query agent: from requests to answers."""

import asyncio
from collections.abc import Iterator
from typing import Any

import orjson
from aiokafka import TopicPartition

from basketwatch.answers.request import MAX_ID_LENGTH, parse_request
from basketwatch_stream.kafka.parts import cut
from basketwatch_stream.lanes import Lanes, parse_json, refusal
from basketwatch_stream.worker.context import Context
from basketwatch_stream.worker.cursors import Cursor
from basketwatch_stream.worker.transport import Fetch

_MAX_UNDER_WAY = 64


class Answering:
    """Requests are answered side by side, so that a costly one holds up no other."""

    def __init__(self, context: Context, lanes: Lanes, tasks: asyncio.TaskGroup) -> None:
        self._context, self._lanes, self._tasks = context, lanes, tasks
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
        await self._context.follower.catch_up()
        id_, parts = await self._parts(value, place)
        await self._context.cluster.send("answers", ((str(id_), part) for part in parts))
        self._room.release()

    async def _parts(self, value: bytes, place: str) -> tuple[str | int, Iterator[bytes]]:
        id_: Any = place  # for a request that has no usable one
        try:
            fields = parse_json(value)
            given = fields.get("id") if isinstance(fields, dict) else None
            if type(given) in (str, int) and len(str(given)) <= MAX_ID_LENGTH:
                id_ = given
            return id_, await self._lanes.ask(
                parse_request(fields),
                lambda found: cut({**found.header(), "id": id_}, {"rows": found}),
            )
        except Exception as error:
            return id_, iter([orjson.dumps(refusal(id_, error))])

    async def _cursor(self, partition: TopicPartition) -> Cursor:
        context, generation = self._context, self._context.generation
        if self._cursors.get(partition, (None,))[0] != generation:
            cursor = Cursor(context.app, context.cluster, partition)
            await cursor.start()
            self._cursors[partition] = generation, cursor
        return self._cursors[partition][1]


async def _commit_after(waiting: list["asyncio.Task[None]"], cursor: Cursor, offset: int) -> None:
    await asyncio.gather(*waiting)
    await cursor.commit(offset)
