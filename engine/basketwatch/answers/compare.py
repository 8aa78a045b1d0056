"""Compares the rules of two sets of baskets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketwatch.answers.answer import min_count_of, why_empty
from basketwatch.answers.differences import Differences, Rate, judge
from basketwatch.answers.finding import find_rules_of
from basketwatch.answers.request import Request
from basketwatch.answers.result import Result
from basketwatch.answers.source import BasketSource
from basketwatch.answers.tables import Columns, PatternTable
from basketwatch.errors import TooCostlyError
from basketwatch.mining.jit import Flags, Ints
from basketwatch.mining.rows import Rows
from basketwatch.mining.rules import union_of
from basketwatch.mining.thresholds import small_ratio

MAX_COMPARED = 1_000_000  # rules on each side


@dataclass(frozen=True)
class ComparisonTable(PatternTable):
    sides: Rows
    antecedents: Ints  # rows of `sides`
    consequents: Ints
    current: Rate
    baseline: Rate
    statuses: Ints  # 1 if it passes now, plus 2 if it passes in the baseline
    differences: Differences

    @property
    def size(self) -> int:
        return self.antecedents.size

    def item_lists(self, chosen: Ints) -> dict[str, tuple[Rows, Ints]]:
        return {
            "antecedent": (self.sides, self.antecedents[chosen]),
            "consequent": (self.sides, self.consequents[chosen]),
        }

    def measure_names(self) -> Sequence[str]:
        return ("q_value",)

    def measure(self, name: str, chosen: Ints) -> NDArray[Any]:
        if name == "q_value":
            return self.differences.q_values[chosen]
        if name == "confidence":
            return np.nan_to_num(self.current.values()[chosen], nan=-1)
        return (self.current.tries if name == "antecedent_count" else self.current.hits)[chosen]

    def columns(self, chosen: Ints) -> Columns:
        columns = super().columns(chosen)
        q_values = columns.pop("q_value")
        return {
            **columns,
            "current": self.current.take(chosen).sides(),
            "baseline": self.baseline.take(chosen).sides(),
            "status": [
                ("", "new", "gone", "kept")[each] for each in self.statuses[chosen].tolist()
            ],
            "q_value": q_values,
            "significant": self.differences.significant[chosen].tolist(),
            "verdict": [self.differences.verdicts[row] for row in chosen.tolist()],
        }


def compare(
    request: Request,
    current: BasketSource,
    baseline: BasketSource,
    overlap: BasketSource,
    default_support: float,
    limits: tuple[int, int | None],
) -> Result:
    """`overlap` is the baskets on both sides, which the test leaves out of the baseline.

    `limits` are the most rows of a search, and of the answer.
    """
    sources = current, baseline
    min_counts = [min_count_of(request, source.baskets, default_support) for source in sources]
    found = [
        find_rules_of(request, source, count, *limits)
        for source, count in zip(sources, min_counts, strict=True)
    ]
    if max(rules.size for rules, _ in found) > MAX_COMPARED:
        raise TooCostlyError(
            f"there are more than {MAX_COMPARED:,} rules to compare; raise the support or "
            "confidence, or set max_length"
        )
    sides, places = union_of([rules for rules, _ in found])
    now, before, shared = (Rate(*source.count(sides)[places[:2]]) for source in (*sources, overlap))
    statuses = _passes(now, min_counts[0], request) + 2 * _passes(before, min_counts[1], request)
    differences = judge(now, before.less(shared), request.fdr)
    columns = sides, places[1], places[2], now, before, statuses, differences

    table = ComparisonTable(current.labels, current.baskets, *columns)
    result = Result(table, current.baskets, min_counts[0], request.sort, request.top)
    result.baseline = {"baskets": baseline.baskets, "min_count": min_counts[1]}
    if request.explain:
        result.plan, result.baseline["plan"] = (plan for _, plan in found)
    if baseline.baskets == overlap.baskets:
        result.hint = "the baseline has no baskets of its own, so no difference can be tested"
    elif not table.size:
        result.hint = why_empty(request, current)
    elif differences.all_too_little:
        result.hint = "there is too little data to tell any difference; compare more baskets"
    return result


def _passes(rate: Rate, min_count: int, request: Request) -> Flags:
    numerator, denominator = small_ratio(request.confidence)
    return (rate.hits >= min_count) & (rate.hits * denominator >= rate.tries * numerator)
