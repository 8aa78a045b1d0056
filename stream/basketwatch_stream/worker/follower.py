"""Keeps this worker's relation a copy of the blocks topic."""

import asyncio
import logging
import time
import uuid
from concurrent.futures import Executor
from typing import Any

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import CorruptRecordException
from msgspec.structs import replace

from basketwatch.errors import StoreError
from basketwatch.log.packing import FORMAT
from basketwatch.log.progress import Progress
from basketwatch.storage.relation import Relation
from basketwatch_stream.kafka.applying import NEXT_OFFSET, apply_records
from basketwatch_stream.kafka.blocks_topic import state_record
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.consumers import reading
from basketwatch_stream.worker.identity import Identities

log = logging.getLogger(__name__)
_REPORT_SECONDS = 2


class Follower:
    def __init__(
        self, cluster: Cluster, identities: Identities, relation: Relation, threads: Executor
    ) -> None:
        self._cluster, self._relation, self._threads = cluster, relation, threads
        self.partition = TopicPartition(cluster.topic("blocks"), 0)
        self.next_offset: int = relation.table.get_json(NEXT_OFFSET) or 0
        self._applied = asyncio.Event()
        self.identities, self.applying, self.rebuilt = identities, False, False
        self.whole = self._is_whole()  # false while lost input is being read again

    async def check_topic(self) -> None:
        """Refuse a topic that has only the name of the one that the store is a copy of."""
        end = await self._end()
        if self.next_offset > end or not await self._holds_anchor(end):
            raise StoreError(
                f"{self.partition.topic} lacks what {self._relation.table.folder} was filled "
                "from; if the topic was made anew, give another data folder"
            )

    async def run(self) -> None:
        consumer = await self._cluster.reader("blocks")
        consumer.seek(self.partition, self.next_offset)
        while True:
            try:
                fetched = await consumer.getmany(timeout_ms=1000)
            except CorruptRecordException:
                raise StoreError(
                    f"Kafka's copy of {self.partition.topic} is corrupt after offset "
                    f"{self.next_offset}; have another replica lead it, or else delete that topic "
                    "and the workers' folders, so that the input is read again"
                ) from None
            position = await consumer.position(self.partition)
            if position != self.next_offset:
                await self.identities.check()
                await self._apply(fetched.get(self.partition, []), position)

    async def catch_up(self) -> None:
        """Return once everything that is on the topic now has been applied."""
        end = await self._end()
        await self.identities.check()
        await self.reach(end)

    async def until_whole(self) -> None:
        """As `catch_up`, and also wait while lost input is being read again."""
        await self.catch_up()
        while not self.whole:
            await self._applied.wait()

    async def reach(self, offset: int) -> None:
        while self.next_offset < offset:
            await self._applied.wait()

    async def rebuild(self) -> None:
        """As `catch_up`, for a worker that starts: it tells how far it has come."""
        first, end, due = self.next_offset, await self._end(), time.monotonic()
        while self.next_offset < end:
            if time.monotonic() >= due:
                due, done = time.monotonic() + _REPORT_SECONDS, self.next_offset - first
                share = 100 * done // (end - first)
                log.info("catching up: %d%%, %d of %d block records", share, done, end - first)
            await self.news(_REPORT_SECONDS)
        log.info("caught up from offset %d of %s", first, self.partition.topic)
        if self._anchor() is None:
            await self._cluster.send("blocks", [state_record(f"anchor/{uuid.uuid4().hex}", True)])
            await self.catch_up()
        self.rebuilt = True

    async def news(self, timeout_s: float) -> None:
        """Return when more has been applied, or after a while."""
        try:
            async with asyncio.timeout(timeout_s):
                await self._applied.wait()
        except TimeoutError:
            return

    def progress(self) -> dict[int, Progress]:
        """What each input partition has last said. What was meant for an earlier topic is void."""
        marks = {
            int(number): msgspec.json.decode(mark, type=Progress)
            for number, mark in self._relation.table.scan("progress/")
        }
        sound = "", self.identities.ids["blocks"]
        return {number: mark for number, mark in marks.items() if mark.blocks_id in sound}

    async def announce(self, partition: int, progress: Progress) -> None:
        ids = self.identities.ids
        stamped = replace(progress, input_id=ids["baskets"], blocks_id=ids["blocks"])
        await self._cluster.send("blocks", [state_record(f"progress/{partition}", stamped)])

    def _is_whole(self) -> bool:
        damaged = any(self._relation.table.scan("damaged/"))
        return not (damaged or any(mark.reread_to for mark in self.progress().values()))

    def _anchor(self) -> tuple[str, bytes] | None:
        """A random key that compaction never drops, and its offset."""
        return next(iter(self._relation.table.scan("anchor/")), None)

    async def _holds_anchor(self, end: int) -> bool:
        if (anchor := self._anchor()) is None:
            return True
        if int(anchor[1]) >= end:
            return False
        async with reading(self._cluster, "blocks") as consumer:
            consumer.seek(self.partition, int(anchor[1]))
            record = await self._cluster.waiting.in_time(
                consumer.getone(), f"give a record of {self.partition.topic}"
            )
        return bool(record.key == f"{FORMAT}/anchor/{anchor[0]}".encode())

    async def _apply(self, records: list[Any], position: int) -> None:
        loop, self.applying = asyncio.get_running_loop(), True
        await loop.run_in_executor(self._threads, apply_records, self._relation, records, position)
        self.next_offset, self.applying, self.whole = position, False, self._is_whole()
        applied, self._applied = self._applied, asyncio.Event()
        applied.set()

    async def _end(self) -> int:
        return (await self._cluster.offsets([self.partition], at_end=True))[self.partition]
