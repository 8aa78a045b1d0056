"""The segments that are stored but not yet merged, by interval."""

from collections.abc import KeysView

from basketwatch.baskets.segment import Segment

_MAX_BYTES = 64 << 20
_MAX_PARTS = 256  # for one interval
_PART_OVERHEAD_BYTES = 1000


class Pending:
    def __init__(self) -> None:
        self._parts: dict[int, dict[int, Segment]] = {}  # by interval, then by segment number
        self._unmerged: dict[int, int] = {}  # each segment's number of intervals still to merge
        self._bytes = self.records = 0
        self._crowded: set[int] = set()

    def next_numbers(self, count: int) -> range:
        first = max(self._unmerged, default=-1) + 1
        return range(first, first + count)

    def add(self, segment: Segment, number: int) -> list[int]:
        """Returns the intervals that the segment touches."""
        intervals = []
        for interval, part in segment.by_interval():
            parts = self._parts.setdefault(interval, {})
            parts[number] = part
            self._bytes += _size(part)
            self.records += part.records.size
            if len(parts) >= _MAX_PARTS:
                self._crowded.add(interval)
            intervals.append(interval)
        if intervals:
            self._unmerged[number] = len(intervals)
        return intervals

    def intervals(self) -> KeysView[int]:
        return self._parts.keys()

    def of(self, interval: int) -> list[Segment]:
        return list(self._parts.get(interval, {}).values())

    def with_voids(self) -> list[int]:
        return [each for each in self._parts if any(part.voids for part in self.of(each))]

    def overdue(self) -> list[int]:
        """The intervals to merge now, to keep memory and the cost of closing them bounded."""
        return sorted(self._parts if self._bytes > _MAX_BYTES else self._crowded)

    def finished_by(self, interval: int) -> list[int]:
        """The segments that wait for this interval alone."""
        return [number for number in self._parts.get(interval, ()) if self._unmerged[number] == 1]

    def remove(self, interval: int) -> None:
        self._crowded.discard(interval)
        for number, part in self._parts.pop(interval, {}).items():
            self._bytes -= _size(part)
            self.records -= part.records.size
            self._unmerged[number] -= 1
            if not self._unmerged[number]:
                del self._unmerged[number]


def _size(segment: Segment) -> int:
    return (
        segment.records.nbytes + sum(void.nbytes for void in segment.voids) + _PART_OVERHEAD_BYTES
    )
