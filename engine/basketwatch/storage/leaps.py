"""Tells a feed that has moved on from a few baskets with the wrong year."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate
from statistics import median

from basketwatch.baskets.calendar import Calendar
from basketwatch.durations import DAY_US

LEAP_US = 30 * DAY_US
_CONFIRMING_SHARE, _CONFIRMING_BASKETS = 0.01, 2
_USUAL_DAYS = 28

Size = Callable[[int], int]  # gives an interval's number of baskets


def is_leap(calendar: Calendar, earlier: int, later: int, leap_us: int = LEAP_US) -> bool:
    """Between two intervals. The next one is never a leap, though a month may have 31 days."""
    return later > earlier + 1 and calendar.start_us(later) - calendar.start_us(earlier) > leap_us


def frontier(
    calendar: Calendar,
    intervals: Collection[int],
    first: int | None,
    size: Size,
    leap_us: int = LEAP_US,
) -> int | None:
    """From `first` on, the end of the last run with enough baskets to confirm the leap to it."""
    last = min(intervals, default=None) if first is None else first
    if last is None:
        return None
    for run in _runs(calendar, sorted(at for at in intervals if at > last), leap_us):
        if is_leap(calendar, last, run[0], leap_us):
            if not _has(run, size, _CONFIRMING_BASKETS):
                continue
            usual = _usual_day(calendar, [at for at in intervals if at <= last], size)
            if not _has(run, size, _CONFIRMING_SHARE * usual):
                continue
        last = run[-1]
    return last


def _runs(calendar: Calendar, intervals: Sequence[int], leap_us: int) -> Iterator[Sequence[int]]:
    first = 0
    for end in range(1, len(intervals) + 1):
        if end == len(intervals) or is_leap(calendar, intervals[end - 1], intervals[end], leap_us):
            yield intervals[first:end]
            first = end


def _has(run: Sequence[int], size: Size, baskets: float) -> bool:
    return any(total >= baskets for total in accumulate(map(size, run)))


def _usual_day(calendar: Calendar, intervals: Collection[int], size: Size) -> float:
    """The median of the latest days that had sales."""
    days: dict[object, float] = defaultdict(float)
    for at in sorted(intervals, reverse=True):
        if len(days) == _USUAL_DAYS and calendar.day_of(at) not in days:
            break
        length_us = calendar.start_us(at + 1) - calendar.start_us(at)
        days[calendar.day_of(at)] += size(at) / max(1, round(length_us / DAY_US))
    return median(days.values()) if days else 0
