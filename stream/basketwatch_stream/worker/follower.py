"""Keeps this worker's relation a copy of the blocks topic."""

import asyncio
import logging
import time
from concurrent.futures import Executor
from typing import Any

import msgspec
from aiokafka import TopicPartition

from basketwatch.blocks.watermark import Progress
from basketwatch.errors import StoreError
from basketwatch.relation.relation import Relation
from basketwatch_stream.kafka.blocks_topic import NEXT_OFFSET, apply_records
from basketwatch_stream.kafka.cluster import Cluster

log = logging.getLogger(__name__)
_REPORT_SECONDS = 2


class Follower:
    def __init__(self, cluster: Cluster, relation: Relation, threads: Executor) -> None:
        self._cluster, self._relation, self._threads = cluster, relation, threads
        self._partition = TopicPartition(cluster.topic("blocks"), 0)
        self._next_offset: int = relation.table.get_json(NEXT_OFFSET) or 0
        self._applied = asyncio.Event()

    async def run(self) -> None:
        if self._next_offset > await self._end():
            raise StoreError(
                f"{self._partition.topic} is shorter than when {self._relation.table.folder} was "
                "filled from it; if the topic was made anew, give another data folder"
            )
        consumer = await self._cluster.reader("blocks")
        consumer.seek(self._partition, self._next_offset)
        while True:
            fetched = await consumer.getmany(timeout_ms=1000)
            position = await consumer.position(self._partition)
            if position != self._next_offset:
                await self._apply(fetched.get(self._partition, []), position)

    async def catch_up(self) -> None:
        """Return once everything that is on the topic now has been applied."""
        await self.reach(await self._end())

    async def reach(self, offset: int) -> None:
        reported = time.monotonic()
        while self._next_offset < offset:
            await self._applied.wait()
            if time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                log.info("catching up: %d of %d block records", self._next_offset, offset)

    async def news(self, timeout_s: float) -> None:
        """Return when more has been applied, or after a while."""
        try:
            async with asyncio.timeout(timeout_s):
                await self._applied.wait()
        except TimeoutError:
            return

    def progress(self) -> dict[int, Progress]:
        """What each input partition has last said."""
        marks = self._relation.table.scan("progress/")
        return {int(number): msgspec.json.decode(mark, type=Progress) for number, mark in marks}

    async def _apply(self, records: list[Any], position: int) -> None:
        loop = asyncio.get_running_loop()
        await loop.run_in_executor(self._threads, apply_records, self._relation, records, position)
        self._next_offset = position
        applied, self._applied = self._applied, asyncio.Event()
        applied.set()

    async def _end(self) -> int:
        return (await self._cluster.offsets([self._partition], at_end=True))[self._partition]
