"""How far event time has come."""

from collections.abc import Mapping, Sequence

import numpy as np

from basketwatch.log.entries import Progress
from basketwatch.mining.jit import Ints
from basketwatch.storage.leaps import LEAP_US, is_leap
from basketwatch.storage.snapshot import Snapshot


def reached_us(latest_us: int, now_us: int, grace_us: int) -> int:
    """The watermark of a source with this latest sale. It never passes the clock."""
    return min(latest_us, now_us) - grace_us


def extend_runs(runs_us: Sequence[int], times_us: Ints) -> tuple[int, ...]:
    """A source's latest sale before each leap in time and its very latest, after some more."""
    known = np.array(runs_us, np.int64)
    every = np.concatenate([known, times_us])
    if np.ptp(every) <= LEAP_US:
        return (int(every.max()),)
    every.sort()
    return tuple(every[np.append(np.diff(every) > LEAP_US, True)].tolist())


def is_credible(snapshot: Snapshot, time_us: int) -> bool:
    """Whether a sale at this time may move a watermark."""
    calendar, last = snapshot.calendar, snapshot.frontier
    return last is None or not is_leap(calendar, last, calendar.interval_at(time_us))


def latest_credible_us(snapshot: Snapshot, runs_us: Sequence[int]) -> int | None:
    return max((time_us for time_us in runs_us if is_credible(snapshot, time_us)), default=None)


def is_astray(snapshot: Snapshot, latest_us: int | None) -> bool:
    """Whether a source is a leap away from the feed, as a till is whose clock says 1970."""
    calendar, last = snapshot.calendar, snapshot.frontier
    if latest_us is None or last is None:
        return latest_us is None
    return is_leap(calendar, calendar.interval_at(latest_us), last)


def feed_watermark_us(
    progress: Mapping[int, Progress], ends: Mapping[int, int], grace_us: int, now_us: int
) -> int | None:
    """The least watermark of the active partitions or, if all are idle, the greatest idle time.

    `ends` holds each partition's end offset. None means that time cannot move yet.
    """
    active: list[int | None] = []
    idle: list[int] = []
    for partition, end in ends.items():
        mark = progress.get(partition, Progress())
        if not end:
            continue
        if mark.quiet_since_us is None or mark.offset < end:
            active.append(mark.watermark_us)
        elif mark.latest_us is not None:
            idle.append(reached_us(mark.latest_us + now_us - mark.quiet_since_us, now_us, grace_us))
    if active:
        return None if None in active else min(mark for mark in active if mark is not None)
    return max(idle, default=None)
