"""The closing agent: it closes blocks on interval boundaries, mines them and emits their tuples.

The engine says what is due. The owner of the queries topic's first partition carries it out.
"""

import asyncio
import logging
from collections.abc import Mapping

from basketwatch.durations import SECOND_US, duration_us, wall_clock_us
from basketwatch.log.entries import Linked, Progress
from basketwatch.pipeline.advancing import advance, closing
from basketwatch.pipeline.folding import Step
from basketwatch.pipeline.linking import link
from basketwatch.pipeline.watermark import feed_watermark_us, is_credible
from basketwatch.storage.forgetting import EXPIRY
from basketwatch_stream.kafka.blocks_topic import state_record
from basketwatch_stream.kafka.forgetting import order_forget
from basketwatch_stream.worker.folding import carry_out, delete_leftovers, publish
from basketwatch_stream.worker.state import Worker

log = logging.getLogger(__name__)
# A producer's batches reach the partitions moments apart, so one that seems quiet gets this long.
_STRAGGLER_SECONDS = 0.25
_TICK_SECONDS = 0.1
_FOLD_TICK_SECONDS = 0.5
_REST_US = 2 * SECOND_US  # so that a backlog's intervals are folded once, and many at a time


async def close_intervals(worker: Worker) -> None:
    """This runs apart from folding, so that a long fold delays no window."""
    while True:
        if 0 in worker.duties:
            watermark_us = await _watermark_to_close(worker)
            await _link(worker)  # first, so that a window has the voids and edits of its time
            if watermark_us is not None:
                await worker.follower.append([state_record("watermark", watermark_us)])
        await worker.follower.news(_TICK_SECONDS)


async def fold_and_expire(worker: Worker) -> None:
    while True:
        if 0 in worker.duties:
            await delete_leftovers(worker)
            due = await worker.in_thread(advance, worker.relation, wall_clock_us(), _REST_US)
            if due.expire and worker.follower.whole:
                await worker.follower.reach(await order_forget(worker.cluster, due.expire, EXPIRY))
                log.info("deleted the blocks before %s", due.expire.to)
            elif due.fold:
                await carry_out(worker, due.fold)
                continue
        await asyncio.sleep(_FOLD_TICK_SECONDS)


async def _link(worker: Worker) -> None:
    relation = worker.relation
    entries = link(relation.snapshot, relation.settings, wall_clock_us())
    while entry := await worker.in_thread(next, entries, None):
        if isinstance(entry, Linked):
            await worker.follower.append([state_record("linked", entry)])
        elif not await publish(worker, Step(added=[entry])):
            return


async def _watermark_to_close(worker: Worker) -> int | None:
    """The feed's watermark, if it closes an interval."""
    marks, now_us = worker.follower.progress(), wall_clock_us()
    ends = {number: mark.offset for number, mark in marks.items()}
    if await worker.in_thread(_closing, worker, marks, ends, now_us) is None:
        return None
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
    return await worker.in_thread(_closing, worker, marks, ends, now_us)


def _closing(
    worker: Worker, marks: Mapping[int, Progress], ends: Mapping[int, int], now_us: int
) -> int | None:
    grace_us = duration_us(worker.relation.settings.blocks.grace)
    snapshot = worker.relation.snapshot
    latest = (mark.latest_us for mark in marks.values() if mark.latest_us is not None)
    if not all(is_credible(snapshot, time_us) for time_us in latest):
        return None  # that partition spoke before it knew the rest of the feed, and will again
    close = closing(snapshot, feed_watermark_us(marks, ends, grace_us, now_us))
    return close.watermark_us if close else None
