"""A recent period later becomes the baseline, so its rules are kept until then."""

from operator import is_

from basketwatch.mining.rows import Rows
from basketwatch.mining.rules import Rules
from basketwatch.swmax.swmax import SWMax


class ComingBaselines:
    def __init__(self) -> None:
        self._by_end: dict[int, tuple[list[Rows], Rules]] = {}

    def keep(self, end: int, period: SWMax, rules: Rules, room_bytes: int) -> None:
        arrays = (*rules.itemsets.rows, rules.itemsets.counts, *rules[1:])
        if sum(array.nbytes for array in arrays) + 8 * len(period.panes) <= room_bytes:
            self._by_end[end] = _panes_of(period), rules

    def take(self, end: int, period: SWMax) -> Rules | None:
        """The rules of the period that ends here, unless one of its panes has changed since."""
        panes, rules = self._by_end.get(end, ([], None))
        self._by_end = {at: kept for at, kept in self._by_end.items() if at > end}
        now = _panes_of(period)
        return rules if len(panes) == len(now) and all(map(is_, panes, now)) else None


def _panes_of(period: SWMax) -> list[Rows]:
    return [pane.baskets for pane in period.panes.values()]
