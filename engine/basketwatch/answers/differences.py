"""Judges whether a rule's confidence differs between two sets of baskets."""

from typing import Any, NamedTuple

import numpy as np

from basketwatch.answers.tables import json_numbers
from basketwatch.mining.jit import Flags, Floats, Ints
from basketwatch.mining.significance import fisher, q_values, wilson_interval

TOO_LITTLE = "too little data"
_WIDEST_USEFUL_INTERVAL = 0.3


class Rate(NamedTuple):
    """Confidences, as counts."""

    hits: Ints
    tries: Ints

    def less(self, other: Rate) -> Rate:
        return Rate(self.hits - other.hits, self.tries - other.tries)

    def take(self, chosen: Ints) -> Rate:
        return Rate(self.hits[chosen], self.tries[chosen])

    def sides(self) -> list[dict[str, Any]]:
        """Each as one side of a comparison."""
        return [
            {"count": count, "antecedent_count": tries, "confidence": confidence}
            for count, tries, confidence in zip(
                *map(json_numbers, (*self, self.values())), strict=True
            )
        ]

    def values(self) -> Floats:
        """NaN where the antecedent was never bought."""
        values: Floats = np.divide(
            self.hits, self.tries, np.full(self.hits.size, np.nan), where=self.tries > 0
        )
        return values


class Differences(NamedTuple):
    q_values: Floats
    significant: Flags
    verdicts: list[str]

    @property
    def all_too_little(self) -> bool:
        return set(self.verdicts) == {TOO_LITTLE}


def judge(one: Rate, other: Rate, fdr: float) -> Differences:
    """Two-sided Fisher tests, corrected together. A row with an empty side is no test."""
    testable = (one.tries > 0) & (other.tries > 0)
    found = np.ones(testable.size)
    found[testable] = q_values(fisher(*one, *other, two_sided=True)[testable])
    significant = testable & (found <= fdr)
    widths = [high - low for low, high in (wilson_interval(*rate) for rate in (one, other))]
    verdicts = np.select(
        [
            significant & (one.hits * other.tries > other.hits * one.tries),
            significant,
            np.maximum(*widths) > _WIDEST_USEFUL_INTERVAL,
        ],
        [0, 1, 2],
        3,
    )
    names = ("stronger", "weaker", TOO_LITTLE, "usual")
    return Differences(found, significant, [names[verdict] for verdict in verdicts.tolist()])
