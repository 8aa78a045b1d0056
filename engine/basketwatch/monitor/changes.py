"""Tests which rules changed between a recent period and the baseline before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from basketwatch.answers.differences import Rate
from basketwatch.mining.jit import Floats, Ints
from basketwatch.mining.rows import Rows
from basketwatch.mining.rules import Rules, union_of
from basketwatch.mining.significance import fisher, q_values
from basketwatch.swmax.swmax import SWMax

# In a thin window every subset of every basket is frequent. Testing those would drown the rest.
LEAST_TESTED_COUNT = 5
# The most that the errors of Stirling's formula add up to in one table, and room for rounding.
_LOG_MARGIN = 0.5


class Shift(NamedTuple):
    """A significant difference in one test."""

    test: int
    rose: bool
    q_value: float


@dataclass(frozen=True)
class PeriodChanges:
    """The rules that meet the thresholds in either period, with their counts in both."""

    itemsets: Rows
    rules: Ints  # three rows of numbers in `itemsets`: wholes, antecedents and consequents
    counts: Ints  # [period, itemset], with the recent period first and the baseline second
    baskets: tuple[int, int]
    fdr: float

    @classmethod
    def between(
        cls, recent: SWMax, baseline: SWMax, found: Sequence[Rules], fdr: float
    ) -> PeriodChanges:
        """`found` has the rules of each period."""
        itemsets, rules = union_of(found, with_single_items=True)
        counts = np.stack([recent.count(itemsets), baseline.count(itemsets)])
        return cls(itemsets, rules, counts, (recent.baskets, baseline.baskets), fdr)

    def confidences(self) -> list[Rate]:
        return [Rate(counts[self.rules[0]], counts[self.rules[1]]) for counts in self.counts]

    def confidence_shifts(self) -> list[Shift]:
        return _shifts(self.fdr, *self.confidences())

    def volume_shifts(self) -> list[Shift]:
        """Changes in the share of baskets that hold each single item and each whole rule."""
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
    p_values, chosen = np.ones(tests.size), contenders(now, before, fdr)
    p_values[chosen] = fisher(*now.take(chosen), *before.take(chosen), two_sided=True)
    found = q_values(p_values)
    rose = now.hits * before.tries > before.hits * now.tries
    significant = found <= fdr
    columns = (column[significant].tolist() for column in (tests, rose, found))
    return list(map(Shift, *columns, strict=True))


def contenders(one: Rate, other: Rate, fdr: float) -> Ints:
    """The tests whose p-values matter. Taking the others' as 1 changes no q-value up to `fdr`.

    A p-value is at least the chance of the table itself. If only k of m tests can be significant,
    Benjamini–Hochberg passes none above fdr × k / m, which may in turn leave fewer.
    """
    least = np.exp(_log_chances(one, other) - _LOG_MARGIN)
    chosen, before = np.arange(least.size), least.size + 1
    while 0 < chosen.size < before:
        before = chosen.size
        chosen = chosen[least[chosen] <= fdr * before / least.size]
    return chosen


def _log_chances(one: Rate, other: Rate) -> Floats:
    hits, tries = one.hits + other.hits, one.tries + other.tries
    margins = (hits, tries - hits, one.tries, other.tries)
    cells = (one.hits, one.tries - one.hits, other.hits, other.tries - other.hits)
    return np.asarray(sum(map(_log_factorial, margins)) - sum(map(_log_factorial, (tries, *cells))))


def _log_factorial(counts: Ints) -> Floats:
    """By Stirling's formula, which is too low by less than 1/12."""
    following = counts + 1.0
    logs: Floats = (following - 0.5) * np.log(following) - following + math.log(math.tau) / 2
    return logs
