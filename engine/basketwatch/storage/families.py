"""Finds the stored rows that share a key, a period at a time.

A period is a business day, or an interval if that is longer. So it has all that an edit can amend.
"""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from basketwatch.baskets.basket_table import BasketTable, run_starts
from basketwatch.baskets.calendar import Calendar
from basketwatch.baskets.merging import merge_baskets
from basketwatch.mining.jit import Flags, Ints
from basketwatch.storage.segment_values import Summary, read_keys
from basketwatch.storage.snapshot import Snapshot

NO_KEYS = np.zeros(0, np.int64)


class Families:
    def __init__(self, snapshot: Snapshot, days: Calendar) -> None:
        self._snapshot, self._intervals = snapshot, snapshot.intervals()
        self.periods = days if snapshot.calendar.within("day") else snapshot.calendar

    def period_of(self, interval: int) -> int:
        return self.periods.interval_at(self._snapshot.calendar.start_us(interval))

    def near(self, period: int, before_us: int, after_us: int) -> list[int]:
        """The other periods within some time of one, the latest first."""
        first = self.periods.interval_at(self.periods.start_us(period) - before_us)
        last = self.periods.interval_at(self.periods.start_us(period + 1) + after_us - 1)
        return [each for each in range(last, first - 1, -1) if each != period]

    def segments(self, period: int) -> Iterator[tuple[Summary, int]]:
        """Each with an interval of the period in which it has rows."""
        first, end = (
            bisect_left(
                self._intervals, self._snapshot.calendar.interval_at(self.periods.start_us(at))
            )
            for at in (period, period + 1)
        )
        for interval in self._intervals[first:end]:
            yield from ((each, interval) for each in self._snapshot.summaries[interval])

    def keys_of(self, summary: Summary, interval: int) -> Ints:
        if summary.places:
            return read_keys(self._snapshot.read, summary)
        rows = self._snapshot.rows_of(summary, interval)
        return rows.baskets["key"] if rows else NO_KEYS

    def keys(self, period: int) -> Ints:
        """Of each stored row."""
        return np.concatenate([NO_KEYS, *(self.keys_of(*each) for each in self.segments(period))])

    def marks(self, period: int) -> Ints:
        """The keys of stray voids and AMENDED rows, and perhaps some more."""
        marks = {each.name: each.marks for each, _ in self.segments(period)}
        return np.frombuffer(b"".join(marks.values()), np.int64)

    def rows(self, period: int, keys: Ints) -> BasketTable:
        """Merged. Only the segments that have one of the keys are read."""
        found = []
        for summary, interval in self.segments(period):
            if among(self.keys_of(summary, interval), keys).any():
                segment = self._snapshot.rows_of(summary, interval)
                found += [
                    each.baskets.where(among(each.baskets["key"], keys))
                    for each in [segment]
                    if each
                ]
        return merge_baskets(BasketTable.join(found))


def united(*keys: Ints) -> Ints:
    """Each key once. Sorting hashes is many times faster than `np.unique`."""
    ascending = np.sort(np.concatenate(keys))
    return ascending[run_starts(ascending)[:-1]]


def among(keys: Ints, wanted: Ints) -> Flags:
    """As `np.isin`, and many times faster for hashes: their low bits rule most of them out."""
    seen = np.zeros(1 << min(24, 5 + wanted.size.bit_length()), np.bool_)
    seen[wanted & (seen.size - 1)] = True
    found: Flags = seen[keys & (seen.size - 1)]
    ascending, likely = np.sort(wanted), keys[found]
    found[found] = ascending.take(ascending.searchsorted(likely), mode="clip") == likely
    return found
