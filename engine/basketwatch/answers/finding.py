"""Finds the itemsets or rules that a request describes, at one minimum count."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from basketwatch.answers.request import Request
from basketwatch.answers.source import BasketSource
from basketwatch.errors import TooCostlyError
from basketwatch.messages import Plan
from basketwatch.mining.miner import MAX_ROWS, Family, Search
from basketwatch.mining.rows import Itemsets, Rows
from basketwatch.mining.rules import Rules, RuleSearch, derive_rules


def unsold_items(request: Request, source: BasketSource) -> list[Any]:
    return [item for item in request.named_items if source.code_of(item) is None]


def find_itemsets_of(
    request: Request, source: BasketSource, min_count: int, max_rows: int = MAX_ROWS
) -> tuple[Itemsets, Plan]:
    family: Family = request.kind if request.kind in ("closed", "maximal") else "itemsets"
    unreachable = source.baskets + 1
    needed = unreachable if unsold_items(request, source) else min(min_count, unreachable)
    required = item_codes(source, request.named_items)
    return source.find(Search(family, needed, request.max_length, required, max_rows))


def find_rules_of(
    request: Request,
    source: BasketSource,
    min_count: int,
    max_rows: int = MAX_ROWS,
    max_answer: int | None = None,
) -> tuple[Rules, Plan]:
    found, plan = find_itemsets_of(request, source, min_count, max_rows)
    wanted = RuleSearch(
        request.confidence,
        min(request.max_consequent, 64),
        item_codes(source, request.antecedent),
        item_codes(source, request.consequent),
        request.prune,
        max_rows,
        max_answer,
    )
    if not (request.named_items and found.size):
        return derive_rules(found, wanted), plan
    sides = _sides_lacking(item_codes(source, request.named_items), found.rows, wanted)
    itemsets = Itemsets.join([found, Itemsets(sides, source.count(sides))])
    return derive_rules(itemsets, wanted, wholes=found.size), plan


def item_codes(source: BasketSource, items: Sequence[Any]) -> tuple[int, ...]:
    return tuple({code for code in map(source.code_of, items) if code is not None})


def _sides_lacking(required: tuple[int, ...], wholes: Rows, wanted: RuleSearch) -> Rows:
    """The subsets that rules need but a constrained search skips: those lacking a named item."""
    others = wholes.keep_items(~np.isin(wholes.items, required))
    sides: list[Rows] = []
    items = 0
    for size in range(len(required)):
        if wanted.prune or min(size, len(required) - size) <= wanted.max_consequent:
            for some in combinations(required, size):
                sides.append(others.with_items(some))
                items += sides[-1].items.size + 1000
                if items > 4 * MAX_ROWS:
                    raise TooCostlyError(
                        "these rules have too many sides to count; raise the support, set "
                        "max_length, or name fewer items"
                    )
    return Rows.join(sides)
