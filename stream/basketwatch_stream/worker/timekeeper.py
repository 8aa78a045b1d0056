"""Moves the feed's watermark. The owner of the queries topic's first partition does this."""

import asyncio
from collections.abc import Mapping

from basketwatch.durations import duration_us, wall_clock_us
from basketwatch.log.progress import Progress
from basketwatch.pipeline.watermark import feed_watermark_us
from basketwatch_stream.kafka.blocks_topic import state_record
from basketwatch_stream.kafka.output import send_rejected
from basketwatch_stream.worker.state import Worker

# A producer's batches reach the partitions moments apart, so one that seems quiet gets this long.
_STRAGGLER_SECONDS = 0.25
_TICK_SECONDS = 0.1


async def keep_time(worker: Worker) -> None:
    while True:
        if 0 in worker.duties:
            await _close_blocks(worker)
            await _report_voids(worker)
        await worker.follower.news(_TICK_SECONDS)


async def _close_blocks(worker: Worker) -> None:
    marks, now_us = worker.follower.progress(), wall_clock_us()
    if _closing(worker, marks, {p: mark.offset for p, mark in marks.items()}, now_us) is None:
        return
    partitions = await worker.cluster.partitions("baskets")
    active = [mark for mark in marks.values() if mark.offset and not mark.quiet_since_us]
    if len(active) < len(partitions):
        await asyncio.sleep(_STRAGGLER_SECONDS)
    # Only Kafka knows whether a partition that has said nothing, or is idle, has a backlog.
    offsets = await worker.cluster.offsets(partitions, at_end=True)
    ends = {at.partition: end for at, end in offsets.items()}
    stirred = [
        p for p, mark in marks.items() if mark.quiet_since_us and mark.offset < ends.get(p, 0)
    ]
    if stirred:  # if that was only by messages that do not count, their next word says so
        await asyncio.sleep(_STRAGGLER_SECONDS)
        marks |= {p: mark for p, mark in worker.follower.progress().items() if p in stirred}
    watermark_us = _closing(worker, marks, ends, now_us)
    if watermark_us is not None:
        offset = await worker.cluster.send("blocks", [state_record("watermark", watermark_us)])
        await worker.follower.reach((offset or 0) + 1)


def _closing(
    worker: Worker, marks: Mapping[int, Progress], ends: Mapping[int, int], now_us: int
) -> int | None:
    """The feed's watermark, if it closes an interval."""
    relation = worker.relation
    grace_us = duration_us(relation.settings.blocks.grace)
    watermark_us = feed_watermark_us(marks, ends, grace_us, now_us)
    if watermark_us is None or relation.open_interval is None:
        return watermark_us
    closes = watermark_us >= relation.calendar.start_us(relation.open_interval + 1)
    return watermark_us if closes else None


async def _report_voids(worker: Worker) -> None:
    if voids := await worker.in_thread(worker.relation.unmatched_voids):
        await send_rejected(worker.cluster, [void.report for void in voids])
        await worker.in_thread(worker.relation.mark_reported, voids)
        worker.metrics.unmatched_voids.inc(len(voids))
