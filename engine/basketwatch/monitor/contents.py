"""What a window message says."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from basketwatch.answers.result import Result
from basketwatch.answers.tables import ItemsetTable, RuleTable, Table
from basketwatch.errors import TooCostlyError
from basketwatch.mining.index import MISSING, index_rows
from basketwatch.mining.rules import RuleSearch, derive_rules
from basketwatch.settings import MonitorSettings
from basketwatch.swmax.swmax import SWMax

MAX_LISTED = 100_000  # rows in one list

WindowRules = RuleTable | TooCostlyError


def window_rules(window: SWMax, settings: MonitorSettings, labels: Sequence[str]) -> WindowRules:
    try:
        found = derive_rules(window.frequent(), RuleSearch(settings.confidence))
    except TooCostlyError as error:
        return error
    return RuleTable(labels, window.baskets, found)


def window_contents(
    window: SWMax, labels: Sequence[str], rules: WindowRules, previous: WindowRules, top: int | str
) -> dict[str, Any]:
    """The counts and lists. A list that is too costly is empty, and has no total."""
    tables: dict[str, Table | TooCostlyError] = {}
    try:
        tables["maximal"] = ItemsetTable(labels, window.baskets, window.maximal())
    except TooCostlyError as error:
        tables["maximal"] = error
    tables["rules"] = rules
    if isinstance(rules, RuleTable) and isinstance(previous, RuleTable):
        tables["entered"], tables["left"] = _crossings(rules, previous)
    else:
        tables["entered"] = tables["left"] = previous if isinstance(rules, RuleTable) else rules

    contents: dict[str, Any] = {"baskets": window.baskets, "min_count": window.min_count}
    for name, table in tables.items():
        if (
            isinstance(table, Table)
            and min(table.size, top if isinstance(top, int) else table.size) > MAX_LISTED
        ):
            table = TooCostlyError(
                f"there are more than {MAX_LISTED:,}; lower top or raise the support"
            )
        if isinstance(table, TooCostlyError):
            contents |= {name: [], f"{name}_total": None}
            contents.setdefault("error", f"{name} could not be listed: {table}")
        else:
            rows = Result(table, 0, 0, top=top).rows() if table.size else []
            contents |= {name: rows, f"{name}_total": table.size}
    return contents


def _crossings(current: RuleTable, previous: RuleTable) -> tuple[RuleTable, RuleTable]:
    """The rules that entered, and those that left, with the counts that they last had."""
    places = index_rows(previous.rules.keys()).find(current.rules.keys())
    entered = np.flatnonzero(places == MISSING)
    left = np.delete(np.arange(previous.size), places[places != MISSING])
    return current.take(entered), previous.take(left)
