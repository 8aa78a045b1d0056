"""The query agent: from requests to answers."""

import asyncio
from collections.abc import Iterable
from contextlib import AsyncExitStack

import orjson
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from basketwatch.answers.request import parse_request
from basketwatch.durations import duration_us, wall_clock_us
from basketwatch.errors import BasketwatchError, InputError, shown
from basketwatch_stream.kafka.errors import ClusterError
from basketwatch_stream.kafka.parts import cut
from basketwatch_stream.kafka.waiting import Waiting
from basketwatch_stream.lanes import Lanes
from basketwatch_stream.refusals import parse_json, refusal, usable_id
from basketwatch_stream.tasks import Start
from basketwatch_stream.worker.cursors import Cursor
from basketwatch_stream.worker.state import Worker
from basketwatch_stream.worker.transport import Fetch

_MAX_UNDER_WAY = 64


class Answering:
    """Requests are answered side by side, so that a costly one holds up no other."""

    def __init__(self, worker: Worker, lanes: Lanes, start: Start) -> None:
        self._worker, self._lanes, self._start = worker, lanes, start
        # Others' topics have a sender of their own, which gives up and spoils none of ours.
        self._replies = worker.cluster.new_sender(Waiting())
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
        for record in fetch.records:
            if record.value is not None:
                await self._room.acquire()
                waiting.append(self._start(self._answer(record)))
        self._last_commit[at] = self._start(_commit_after(waiting, cursor, fetch.end))

    async def _answer(self, record: ConsumerRecord) -> None:
        cluster = self._worker.cluster
        await self._worker.follower.until_whole()
        async with AsyncExitStack() as room:
            id_, topic, parts = await self._parts(record, room)
            if topic != cluster.topic("answers"):
                parts = await self._reply(id_, topic, parts)
            await cluster.send("answers", ((str(id_), part) for part in parts))
        self._worker.answered += 1
        self._room.release()

    async def _reply(self, id_: str | int, topic: str, parts: Iterable[bytes]) -> list[bytes]:
        """Returns a refusal for the answers topic, if the request's own does not take them."""
        try:
            await self._replies.send(topic, ((str(id_), part) for part in parts))
        except (KafkaError, BasketwatchError) as error:
            return [orjson.dumps(refusal(id_, InputError(f"reply_to {topic} failed: {error}")))]
        return []

    async def _parts(
        self, record: ConsumerRecord, room: AsyncExitStack
    ) -> tuple[str | int, str, Iterable[bytes]]:
        id_: str | int = f"{record.topic}:{record.partition}:{record.offset}"
        topic = self._worker.cluster.topic("answers")
        try:
            fields = parse_json(record.value)
            named = fields if isinstance(fields, dict) else {}
            id_ = id_ if (given := usable_id(fields)) is None else given
            topic = await self._allowed(named.get("reply_to"), topic)
            self._check_age(record)
            header, rows = await room.enter_async_context(self._lanes.answer(parse_request(fields)))
            parts = await asyncio.to_thread(cut, {**header, "id": id_}, {"rows": rows})
        except Exception as error:
            if self._worker.relation.table.fault or isinstance(error, ClusterError):
                raise  # no fault of the request's, which the next owner answers
            return id_, topic, [orjson.dumps(refusal(id_, error))]
        return id_, topic, parts

    def _check_age(self, record: ConsumerRecord) -> None:
        expiry = self._worker.relation.settings.kafka.request_expiry
        if 0 <= record.timestamp * 1000 < wall_clock_us() - duration_us(expiry):  # -1 is no time
            raise InputError(
                f"the request has expired: its record is older than kafka.request_expiry "
                f"({expiry}); send it again"
            )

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
