"""Answers a request for itemsets or rules from any source of counts."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Protocol, cast

import numpy as np

from basketwatch.answers.request import Request
from basketwatch.answers.result import Result
from basketwatch.answers.tables import ItemsetTable, RuleTable, Table
from basketwatch.errors import TooCostlyError, shown
from basketwatch.messages import Plan
from basketwatch.mining.jit import Ints
from basketwatch.mining.miner import MAX_ROWS, MAX_WORK, Family, Search
from basketwatch.mining.rows import Itemsets, Rows
from basketwatch.mining.rules import Rules, RuleSearch, derive_rules
from basketwatch.mining.thresholds import min_count_for


class Source(Protocol):
    """Some baskets, in memory or in the relation."""

    @property
    def baskets(self) -> int: ...

    @property
    def labels(self) -> Sequence[Any]: ...

    def code_of(self, item: Any) -> int | None: ...

    def find(self, wanted: Search) -> tuple[Itemsets, Plan]: ...

    def count(self, itemsets: Rows) -> Ints: ...


def answer(request: Request, source: Source, default_support: float) -> Result:
    min_count = request.min_count or min_count_for(
        request.support or default_support, source.baskets
    )
    named = [*request.contains, *request.antecedent, *request.consequent]
    missing = [item for item in named if source.code_of(item) is None]
    required = _codes(source, named)
    family = cast(Family, "itemsets" if request.kind == "rules" else request.kind)
    # Nothing can hold an item that was never sold.
    needed = source.baskets + 1 if missing else min(min_count, source.baskets + 1)
    found, plan = source.find(Search(family, needed, request.max_length, required))

    table: Table
    if request.kind == "rules":
        table = RuleTable(source.labels, source.baskets, _rules(request, source, found, required))
    else:
        table = ItemsetTable(source.labels, source.baskets, found)
    result = Result(table, source.baskets, min_count, request.sort, request.top)
    result.plan = plan if request.explain else None
    if missing:
        result.hint = f"no basket holds the item {shown(missing[0])}"
    elif not table.size and source.baskets:
        thresholds = "support or confidence" if request.kind == "rules" else "support"
        result.hint = f"nothing reaches the thresholds; try a lower {thresholds}"
    return result


def _codes(source: Source, items: Sequence[Any]) -> tuple[int, ...]:
    return tuple({code for code in map(source.code_of, items) if code is not None})


def _rules(request: Request, source: Source, found: Itemsets, required: tuple[int, ...]) -> Rules:
    wanted = RuleSearch(
        request.confidence,
        min(request.max_consequent, 64),
        _codes(source, request.antecedent),
        _codes(source, request.consequent),
        request.prune,
    )
    if not (required and found.size):
        return derive_rules(found, wanted)
    sides = _sides_lacking(required, found.rows, wanted, source.baskets)
    itemsets = Itemsets.join([found, Itemsets(sides, source.count(sides))])
    return derive_rules(itemsets, wanted, wholes=found.size)


def _sides_lacking(
    required: tuple[int, ...], wholes: Rows, wanted: RuleSearch, baskets: int
) -> Rows:
    """The subsets that rules need but a constrained search skips: those lacking a named item."""
    others = wholes.keep_items(~np.isin(wholes.items, required))
    sides: list[Rows] = []
    items = 0
    for size in range(len(required)):
        if wanted.prune or min(size, len(required) - size) <= wanted.max_consequent:
            for some in combinations(required, size):
                sides.append(others.with_items(some))
                items += sides[-1].items.size + 1000
                if items > 4 * MAX_ROWS or items * (baskets // 64) > MAX_WORK:
                    raise TooCostlyError(
                        "counting both sides of these rules needs more work than one request may "
                        "take; raise the support, set max_length, or name fewer items"
                    )
    return Rows.join(sides)
