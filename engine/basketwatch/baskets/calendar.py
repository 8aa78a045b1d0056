"""Numbers the intervals of a business calendar. Consecutive intervals have consecutive numbers."""

import math
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import lru_cache, partial
from zoneinfo import ZoneInfo

import numpy as np

from basketwatch.baskets.times import EPOCH, iso, moment_at
from basketwatch.durations import DAY_US, HOUR_US, WEEK_US, duration_us, months
from basketwatch.mining.jit import Ints
from basketwatch.settings import BlockSettings

_MONDAY = datetime(1969, 12, 29)
_MICROSECOND = timedelta(microseconds=1)


class Calendar:
    def __init__(self, settings: BlockSettings) -> None:
        self.zone = ZoneInfo(settings.timezone)
        hours, minutes = map(int, settings.day_starts.split(":"))
        self._day_starts = timedelta(hours=hours, minutes=minutes)
        self._length_us = None if months(settings.interval) else duration_us(settings.interval)
        # Short intervals run through a change of clocks, so that a repeated hour has blocks of
        # its own. Longer ones follow the wall clock.
        winter, summer = (self._wall_us(datetime(2024, month, 1)) for month in (1, 7))
        shift_us = (summer - winter) % DAY_US
        self._grid_us = math.gcd(shift_us, HOUR_US, self._day_starts // _MICROSECOND)
        steady = self._length_us and self._grid_us % self._length_us == 0
        offset = datetime(2024, 1, 1, tzinfo=self.zone).utcoffset() or timedelta()
        origin = _MONDAY.replace(tzinfo=EPOCH.tzinfo) + self._day_starts - offset
        self._steady_origin_us = (origin - EPOCH) // _MICROSECOND if steady else None
        self.start_us = lru_cache(maxsize=1 << 16)(self._start_us)
        self.day_of = lru_cache(maxsize=1 << 16)(self._day_of)
        self.month_of = lru_cache(maxsize=1 << 16)(self._month_of)

    def interval_at(self, time_us: int) -> int:
        if self._steady_origin_us is not None and self._length_us:
            return (time_us - self._steady_origin_us) // self._length_us
        if self._length_us:
            return _run_holding(self._wall_runs(time_us, self._length_us), time_us, self.start_us)
        local = moment_at(time_us, self.zone)
        return _run_holding(12 * local.year + local.month - 1, time_us, self.start_us)

    def run_start(self, interval: int, count: int, later: int = 0) -> int:
        """Cut time into runs of `count` intervals, in step with local days and weeks.

        Returns the first interval of the run that holds `interval`, or of a later run.
        """
        length_us = count * (self._length_us or 0)
        if self._steady_origin_us is None or self._grid_us % length_us == 0:
            return (interval // count + later) * count
        start_us, time_us = partial(self._wall_start_us, length_us), self.start_us(interval)
        run = _run_holding(self._wall_runs(time_us, length_us), time_us, start_us)
        return self.interval_at(start_us(run + later))

    def intervals_at(self, times_us: Ints) -> Ints:
        ascending = np.sort(times_us)
        intervals, ends, placed = [], [], 0
        while placed < ascending.size:
            intervals.append(self.interval_at(int(ascending[placed])))
            ends.append(self.start_us(intervals[-1] + 1))
            placed = int(ascending.searchsorted(ends[-1]))
        return np.array(intervals, np.int64)[np.searchsorted(ends, times_us, side="right")]

    def day_start_us(self, day: date) -> int:
        return self._wall_us(datetime(day.year, day.month, day.day) + self._day_starts)

    def label(self, interval: int) -> str:
        """The interval's start, for output."""
        return iso(self.start_us(interval), self.zone)

    def _month_of(self, interval: int) -> date:
        return self.day_of(interval).replace(day=1)

    def within(self, period: str) -> bool:
        """Whether each interval lies within one "day", "week" or "month"."""
        if self._length_us is None:
            return period == "month"
        return self._length_us < WEEK_US or period == "week"

    def _day_of(self, interval: int) -> date:
        """The business day on which an interval starts."""
        start_us = self.start_us(interval)
        day = moment_at(start_us, self.zone).date()
        return day if self.day_start_us(day) <= start_us else day - timedelta(days=1)

    def _start_us(self, interval: int) -> int:
        if self._length_us is None:
            return self.day_start_us(date(interval // 12, interval % 12 + 1, 1))
        if self._steady_origin_us is not None:
            return self._steady_origin_us + interval * self._length_us
        return self._wall_start_us(self._length_us, interval)

    def _wall_runs(self, time_us: int, length_us: int) -> int:
        wall = moment_at(time_us, self.zone).replace(tzinfo=None)
        return (wall - self._day_starts - _MONDAY) // _MICROSECOND // length_us

    def _wall_start_us(self, length_us: int, run: int) -> int:
        return self._wall_us(_MONDAY + self._day_starts + run * length_us * _MICROSECOND)

    def _wall_us(self, wall: datetime) -> int:
        """The first instant at which the local clock shows `wall` or later."""
        while True:
            time_us = (wall.replace(tzinfo=self.zone) - EPOCH) // _MICROSECOND
            if moment_at(time_us, self.zone).replace(tzinfo=None) == wall:
                return time_us
            wall = wall.replace(second=0) + timedelta(minutes=1)  # the clock skipped it


def _run_holding(guess: int, time_us: int, start_us: Callable[[int], int]) -> int:
    """The run that holds a time. A guess from the wall clock can be off when clocks change."""
    while start_us(guess + 1) <= time_us:
        guess += 1
    while start_us(guess) > time_us:
        guess -= 1
    return guess
