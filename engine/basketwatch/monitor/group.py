"""One window of a monitor: its panes, and the contents of its messages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from basketwatch.answers.result import Result
from basketwatch.answers.tables import ItemsetTable, RuleTable, Table
from basketwatch.errors import TooCostlyError
from basketwatch.mining.index import MISSING, index_rows
from basketwatch.mining.rows import Rows
from basketwatch.mining.rules import RuleSearch, derive_rules
from basketwatch.settings import MonitorSettings
from basketwatch.swmax.swmax import SWMax

NO_BASKETS = Rows.of([])


class Group:
    """The window that ends at interval `end`, for one value of a monitor's `by`."""

    def __init__(
        self,
        settings: MonitorSettings,
        labels: Sequence[str],
        window: range,
        panes: Mapping[int, Rows],
    ) -> None:
        self._settings, self._labels = settings, labels
        self._swmax = SWMax(len(window), settings.support, settings.max_length)
        self._end = min(panes, default=window.stop)
        self._rules: RuleTable | TooCostlyError | None = None
        self.extend(window.stop, panes)

    @property
    def baskets(self) -> int:
        return self._swmax.baskets

    def extend(self, end: int, panes: Mapping[int, Rows]) -> None:
        """Slide until the window ends at `end`. An interval that is not in `panes` is empty."""
        for interval in range(self._end, end):
            self._swmax.slide(panes.get(interval, NO_BASKETS))
        self._end, self._rules = end, None

    def holds(self, panes: Mapping[int, Rows]) -> bool:
        """Whether the window is made of exactly these panes."""
        shift = self._end - 1 - self._swmax.last_pid
        own = {pid + shift: pane.baskets for pid, pane in self._swmax.panes.items()}
        return own.keys() == panes.keys() and all(
            own[interval].equals(panes[interval]) for interval in own
        )

    def rules(self) -> RuleTable | TooCostlyError:
        if self._rules is None:
            try:
                found = derive_rules(self._swmax.frequent(), RuleSearch(self._settings.confidence))
                self._rules = RuleTable(self._labels, self.baskets, found)
            except TooCostlyError as error:
                self._rules = error
        return self._rules

    def contents(self, previous: RuleTable | TooCostlyError) -> dict[str, Any]:
        """A window message's counts and lists. One that is too costly is empty, with no total."""
        tables: dict[str, Table | TooCostlyError] = {}
        try:
            tables["maximal"] = ItemsetTable(self._labels, self.baskets, self._swmax.maximal())
        except TooCostlyError as error:
            tables["maximal"] = error
        tables["rules"] = rules = self.rules()
        if isinstance(rules, RuleTable) and isinstance(previous, RuleTable):
            tables["entered"], tables["left"] = _crossings(rules, previous)
        else:
            failed = previous if isinstance(rules, RuleTable) else rules
            tables["entered"] = tables["left"] = failed

        contents: dict[str, Any] = {"baskets": self.baskets, "min_count": self._swmax.min_count}
        for name, table in tables.items():
            if isinstance(table, TooCostlyError):
                contents |= {name: [], f"{name}_total": None}
                contents.setdefault("error", f"{name} could not be listed: {table}")
            else:
                rows = Result(table, 0, 0, top=self._settings.top).rows() if table.size else []
                contents |= {name: rows, f"{name}_total": table.size}
        return contents


def _crossings(current: RuleTable, previous: RuleTable) -> tuple[RuleTable, RuleTable]:
    """The rules that entered, and those that left, with the counts that they last had."""
    places = index_rows(previous.rules.keys()).find(current.rules.keys())
    entered = np.flatnonzero(places == MISSING)
    left = np.delete(np.arange(previous.size), places[places != MISSING])
    return current.take(entered), previous.take(left)
