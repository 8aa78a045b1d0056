"""Ends a worker that has work and does none, so that it is restarted and the others take over."""

import asyncio
import faulthandler
import time
from collections.abc import Hashable

from basketwatch_stream.kafka.cluster import ClusterError
from basketwatch_stream.worker.context import Context

_STALL_SECONDS = 120
_LONGEST_APPLY_SECONDS = 3600  # a forget rewrites all the blocks of its period
_TICK_SECONDS = 1


def exit_unless_renewed(seconds: float) -> None:
    """Print every thread's stack and exit with status 1. It works while Python is stuck, too."""
    faulthandler.dump_traceback_later(seconds, exit=True)


async def watch_progress(context: Context) -> None:
    stalled: dict[str, tuple[Hashable, float]] = {}
    while True:
        exit_unless_renewed(4 * _STALL_SECONDS)
        if context.relation.table.fault:  # a request may have met it, and been refused
            raise context.relation.table.fault
        duties, now = await _undone(context), time.monotonic()
        for duty, place in duties.items():
            if duty not in stalled or stalled[duty][0] != place:
                stalled[duty] = place, now
            elif now - stalled[duty][1] > _STALL_SECONDS:
                raise ClusterError(f"no progress in {duty} for {_STALL_SECONDS} s")
        stalled = {duty: stalled[duty] for duty in duties}
        await asyncio.sleep(_TICK_SECONDS)


async def _undone(context: Context) -> dict[str, Hashable]:
    """What there is to do, each with a value that changes as it is done. It also notes the lag."""
    cluster, follower, assigned = context.cluster, context.follower, context.assigned
    inputs = await cluster.partitions("baskets")
    ends = await cluster.offsets(
        list({*inputs, *(assigned or ()), follower.partition}), at_end=True
    )
    marks = {number: mark.resume_at for number, mark in follower.progress().items()}
    context.metrics.lag = sum(max(0, ends[at] - marks.get(at.partition, 0)) for at in inputs)

    applying_s = time.monotonic() - (follower.applying_since or time.monotonic())
    if 2 * _TICK_SECONDS < applying_s < _LONGEST_APPLY_SECONDS:
        return {}  # everything else may be waiting for that
    positions = {at: context.positions.get(at, 0) for at in assigned or ()}
    positions[follower.partition] = follower.next_offset
    duties: dict[str, Hashable] = {
        f"reading partition {at.partition} of {at.topic}": (
            position,
            context.answered if at.topic == cluster.topic("queries") else None,
        )
        for at, position in positions.items()
        if position != ends[at]
    }
    return duties | ({"joining the consumer group": None} if assigned is None else {})
