"""Makes sure that an agent sees every record of a partition, in order.

Faust drops what it has fetched in a rebalance, so each fetch is checked against the one before.
"""

import logging
from bisect import bisect_left
from dataclasses import replace

from aiokafka import TopicPartition

from basketwatch.blocks.watermark import Progress
from basketwatch.errors import StoreError
from basketwatch.messages import Rejected
from basketwatch_stream.kafka.cluster import in_time
from basketwatch_stream.kafka.output import send_rejected
from basketwatch_stream.worker.shared import Worker
from basketwatch_stream.worker.transport import Fetch

log = logging.getLogger(__name__)


class Cursor:
    """One partition, for as long as this worker owns it."""

    def __init__(self, worker: Worker, partition: TopicPartition) -> None:
        self._worker, self._partition = worker, partition
        self._app, self._cluster = worker.app, worker.cluster
        self._expected = self._committed = 0

    async def start(self, mark: Progress | None = None, needs_mark: bool = False) -> int:
        """Returns the offset to resume at. If the group's has expired, that is the mark's."""
        partition = self._partition
        committed = await in_time(self._app.committed(partition), "tell the committed offset")
        if max(committed or 0, mark.offset if mark else 0) > await self._offset(at_end=True):
            raise StoreError(
                f"partition {partition.partition} of {partition.topic} is shorter than what has "
                "been read from it; a topic that was made anew needs another [kafka] prefix"
            )
        if needs_mark and committed and mark is None:
            log.warning(
                "the blocks topic holds nothing of partition %d, so all of it is read again",
                partition.partition,
            )
            await self.set_back(0)
            committed = 0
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
        seen = bisect_left(fetch.offsets, self._expected)
        start, self._expected = self._expected, fetch.end
        self._worker.positions[self._partition] = fetch.end
        return replace(fetch, start=start, offsets=fetch.offsets[seen:], values=fetch.values[seen:])

    async def commit(self, offset: int) -> None:
        if offset > self._committed:
            await self.set_back(offset)

    async def set_back(self, offset: int) -> bool:
        """Commit any offset. False if the partition is no longer ours."""
        self._committed = offset
        return await in_time(self._app.commit_offset(self._partition, offset), "take a commit")

    async def _offset(self, *, at_end: bool) -> int:
        return (await self._cluster.offsets([self._partition], at_end=at_end))[self._partition]

    async def _report_deleted(self, first_kept: int) -> None:
        if first_kept <= self._expected:
            return
        topic, partition = self._partition
        report: Rejected = {
            "id": f"{topic}:{partition}:{self._expected}-{first_kept - 1}",
            "reason": f"Kafka deleted offsets {self._expected} to {first_kept - 1} before they "
            "were read; send them again, and raise the topic's retention",
            "source": {"topic": topic, "partition": partition, "offset": self._expected},
            "value": "",
            "encoding": "utf-8",
            "truncated": False,
        }
        log.error("%s partition %d: %s", topic, partition, report["reason"])
        await send_rejected(self._cluster, [report])
        self._worker.metrics.lost.inc(first_kept - self._expected)
        self._expected = first_kept
