"""Tests which rules changed between a recent period and the baseline before it."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from basketwatch.answers.differences import Rate
from basketwatch.mining.jit import Floats, Ints
from basketwatch.mining.rows import Rows
from basketwatch.mining.rules import RuleSearch, derive_rules, union_of
from basketwatch.mining.significance import fisher, q_values
from basketwatch.settings import MonitorSettings
from basketwatch.swmax.swmax import SWMax

# In a thin window every subset of every basket is frequent. Testing those would drown the rest.
LEAST_TESTED_COUNT = 5


class Shift(NamedTuple):
    """A significant difference in one test."""

    test: int
    rose: bool
    q_value: float


@dataclass(frozen=True)
class Changes:
    """The rules that meet the thresholds in either period, with their counts in both."""

    itemsets: Rows
    rules: Ints  # three rows of numbers in `itemsets`: wholes, antecedents and consequents
    counts: tuple[Ints, Ints]  # of each itemset: recent, and in the baseline
    baskets: tuple[int, int]
    fdr: float

    @classmethod
    def between(cls, recent: SWMax, baseline: SWMax, settings: MonitorSettings) -> "Changes":
        wanted = RuleSearch(settings.confidence)
        found = [
            derive_rules(each.frequent(LEAST_TESTED_COUNT), wanted) for each in (recent, baseline)
        ]
        itemsets, rules = union_of(found, with_single_items=True)
        counts = recent.count(itemsets), baseline.count(itemsets)
        return cls(itemsets, rules, counts, (recent.baskets, baseline.baskets), settings.fdr)

    def confidences(self) -> list[Rate]:
        return [Rate(counts[self.rules[0]], counts[self.rules[1]]) for counts in self.counts]

    def confidence_shifts(self) -> list[Shift]:
        return _shifts(self.fdr, *self.confidences())

    def volume_shifts(self) -> list[Shift]:
        """Of the share of baskets that hold each single item and each whole rule."""
        tested = self.itemsets.lengths == 1
        tested[self.rules[0]] = True
        rates = (Rate(n, tested * size) for n, size in zip(self.counts, self.baskets, strict=True))
        return _shifts(self.fdr, *rates)

    def detectable(self) -> float | None:
        """About the least change of confidence that any one rule could be alerted for."""
        now, before = (rate.tries for rate in self.confidences())
        testable = (now > 0) & (before > 0)
        if not testable.any():
            return None
        deviations = -NormalDist().inv_cdf(self.fdr / 2 / int(testable.sum()))
        spreads: Floats = np.sqrt(1 / now[testable] + 1 / before[testable]) / 2
        return min(1.0, round(deviations * float(spreads.min()), 3))


def _shifts(fdr: float, now: Rate, before: Rate) -> list[Shift]:
    tests = np.flatnonzero((now.tries > 0) & (before.tries > 0))
    now, before = now.take(tests), before.take(tests)
    found = q_values(fisher(*now, *before, two_sided=True, exact_below=fdr))
    rose = now.hits * before.tries > before.hits * now.tries
    return [
        Shift(int(tests[at]), bool(rose[at]), float(found[at]))
        for at in np.flatnonzero(found <= fdr)
    ]
