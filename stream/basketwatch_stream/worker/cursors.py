"""Makes sure that an agent sees every record of a partition, in order.

Faust drops what it has fetched in a rebalance, so each fetch is checked against the one before.
"""

import logging
from bisect import bisect_left
from dataclasses import replace
from operator import attrgetter

from aiokafka import TopicPartition

from basketwatch.errors import StoreError
from basketwatch.log.entries import Progress
from basketwatch.sources.batch import Origin
from basketwatch.sources.rejection import rejected
from basketwatch_stream.kafka.output import send_rejected
from basketwatch_stream.worker.state import Worker
from basketwatch_stream.worker.transport import Fetch

log = logging.getLogger(__name__)


class Cursor:
    """One partition, for as long as this worker owns it."""

    def __init__(self, worker: Worker, partition: TopicPartition) -> None:
        self._worker, self._partition = worker, partition
        self._app, self._cluster = worker.app, worker.cluster
        self._expected = self._committed = 0

    async def committed(self) -> int | None:
        asked = self._app.committed(self._partition)
        return await self._cluster.waiting.in_time(asked, "tell the committed offset")

    async def start(self, mark: Progress | None = None) -> int:
        """Returns the offset to resume at. If the group's has expired, that is the mark's."""
        committed = await self.committed()
        if max(committed or 0, mark.offset if mark else 0) > await self._offset(at_end=True):
            raise StoreError(
                f"partition {self._partition.partition} of {self._partition.topic} is shorter than "
                "what has been read from it; a topic that was made anew needs another "
                "[kafka] prefix"
            )
        if mark and mark.reread_to and (committed or 0) > mark.resume_at:
            await self.set_back(committed := mark.resume_at)
        self._committed = -1 if committed is None else committed
        if committed is None:
            committed = mark.resume_at if mark else await self._offset(at_end=False)
        self._expected = committed
        return committed

    async def accept(self, fetch: Fetch) -> Fetch | None:
        """The part of a fetch that comes next. If there is none, Kafka is told where to go on."""
        if fetch.start > self._expected:
            await self._report_deleted(await self._offset(at_end=False))
        if not fetch.start <= self._expected <= fetch.end:
            self._app.rewinds[self._partition] = self._expected
            return None
        self._app.rewinds.pop(self._partition, None)
        seen = bisect_left(fetch.records, self._expected, key=attrgetter("offset"))
        start, self._expected = self._expected, fetch.end
        self._worker.positions[self._partition] = fetch.end
        return replace(fetch, start=start, records=fetch.records[seen:])

    async def commit(self, offset: int) -> None:
        if offset > self._committed:
            await self.set_back(offset)

    async def set_back(self, offset: int) -> bool:
        """Commit any offset. False if the partition is no longer ours."""
        self._committed = offset
        return await self._cluster.waiting.in_time(
            self._app.commit_offset(self._partition, offset), "take a commit"
        )

    async def _offset(self, *, at_end: bool) -> int:
        return (await self._cluster.offsets([self._partition], at_end=at_end))[self._partition]

    async def _report_deleted(self, first_kept: int) -> None:
        if first_kept <= self._expected:
            return
        topic, partition = self._partition
        reason = (
            f"Kafka deleted offsets {self._expected} to {first_kept - 1} before they were read; "
            "send them again, and raise the topic's retention"
        )
        id_ = f"{topic}:{partition}:{self._expected}-{first_kept - 1}"
        source = Origin.of_partition(topic, partition).source_at(self._expected)
        report = rejected(id_, reason, source, size=0)
        log.error("%s partition %d: %s", topic, partition, reason)
        await send_rejected(self._cluster, [report])
        self._worker.metrics.lost.inc(first_kept - self._expected)
        self._expected = first_kept
