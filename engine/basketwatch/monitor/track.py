"""An SWMax window that is moved along the intervals of one group."""

from collections.abc import Mapping

from basketwatch.mining.rows import Rows
from basketwatch.settings import MonitorSettings
from basketwatch.swmax.swmax import SWMax

Panes = Mapping[int, Rows]  # by interval, without the empty ones
_NO_BASKETS = Rows.of([])
_TRACKED_FROM = 200  # baskets: searching fewer costs less than the two passes do


class Track:
    def __init__(self, settings: MonitorSettings, length: int) -> None:
        self._settings, self._length = settings, length
        self._swmax: SWMax | None = None
        self._end = 0

    def at(self, end: int, panes: Panes) -> SWMax:
        """The window that ends at `end`. It slides there, or is rebuilt if its panes changed."""
        start = end - self._length
        if self._swmax is None or not self._leads_to(self._swmax, range(start, end), panes):
            support, max_length = self._settings.support, self._settings.max_length
            self._swmax = SWMax(self._length, support, max_length, _TRACKED_FROM)
            self._end = min((each for each in panes if start <= each < end), default=end)
        for interval in range(self._end, end):
            self._swmax.slide(panes.get(interval, _NO_BASKETS))
        self._end = end
        return self._swmax

    def _leads_to(self, swmax: SWMax, window: range, panes: Panes) -> bool:
        if not window.start < self._end <= window.stop:
            return False
        shift = self._end - 1 - swmax.last_pid
        own = {pid + shift: id(pane.baskets) for pid, pane in swmax.panes.items()}
        given = {each: id(rows) for each, rows in panes.items() if window.start <= each < self._end}
        return given == {each: rows for each, rows in own.items() if each >= window.start}
