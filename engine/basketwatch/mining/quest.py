"""Synthetic baskets in the manner of IBM's Quest generator (Agrawal and Srikant, 1994)."""

from dataclasses import dataclass

import numpy as np

from basketwatch.errors import InputError
from basketwatch.mining.jit import Flags, Ints, kernel
from basketwatch.mining.rows import Rows


@dataclass(frozen=True)
class Quest:
    """The papers' parameters. The same ones and the same seed give the same baskets."""

    size: float = 10  # T, the mean number of items in a basket
    pattern_size: float = 4  # I, the mean number in a pattern
    patterns: int = 2000  # L
    items: int = 1000  # N
    correlation: float = 0.5  # the mean share of a pattern that comes from the one before
    max_size: int | None = None  # MT
    max_pattern_size: int | None = None  # MI
    seed: int = 0

    def __post_init__(self) -> None:
        limits = {"size": 1000, "pattern_size": 1000, "patterns": 10**6, "items": 10**8}
        for name, most in (limits | {"max_size": 10_000, "max_pattern_size": 10_000}).items():
            if getattr(self, name) is not None and not 1 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 1 to {most:,}")
        if not 0 <= self.correlation <= 1 or self.seed < 0:
            raise InputError("correlation must be from 0 to 1, and the seed 0 or more")


class QuestGenerator:
    """Baskets are filled from a fixed set of weighted patterns, each of which loses some items."""

    def __init__(self, quest: Quest) -> None:
        self._quest = quest
        # With a stream for each purpose, more patterns under one seed extend the same first ones.
        sizes, random, weights, corruption = np.random.default_rng(quest.seed).spawn(4)
        self._random = np.random.default_rng([quest.seed, quest.patterns, quest.items])
        patterns: list[list[int]] = []
        for size in self._sizes(sizes, quest.pattern_size, quest.max_pattern_size, quest.patterns):
            before = patterns[-1] if patterns else []
            shared = round(size * min(1, random.exponential(quest.correlation)))
            fresh = random.choice(quest.items, size, replace=False)
            chosen = [*random.permutation(before)[:shared].tolist(), *fresh.tolist()]
            patterns.append(list(dict.fromkeys(chosen))[:size])
        self._patterns = Rows.of(patterns)
        self.weights = weights.exponential(size=quest.patterns)
        self._corruption = corruption.normal(0.5, 0.1, quest.patterns).clip(0, 0.9)

    def baskets(self, count: int) -> Rows:
        quest, random = self._quest, self._random
        wanted, made = self._sizes(random, quest.size, quest.max_size, count), [Rows.of([])]
        while wanted.size:
            draws = self._corrupted_patterns(int(wanted.sum() / quest.pattern_size * 1.5) + 100)
            starts = _fill(draws.starts, wanted, random.random(wanted.size) < 0.5)
            made.append(Rows(starts, draws.items[: starts[-1]]).distinct_items())
            wanted = wanted[made[-1].size :]
        rows = Rows.join(made)
        places = np.arange(rows.items.size) - rows.starts[:-1].repeat(rows.lengths)
        return rows.keep_items(places < quest.max_size) if quest.max_size else rows

    def _sizes(
        self, random: np.random.Generator, mean: float, most: int | None, count: int
    ) -> Ints:
        sizes = 1 + random.poisson(mean - 1, count)
        return sizes.clip(max=min(most or self._quest.items, self._quest.items))

    def _corrupted_patterns(self, count: int) -> Rows:
        """Each loses random items for as long as a coin, weighted by its corruption, says so."""
        chosen = self._random.choice(self.weights.size, count, p=self.weights / self.weights.sum())
        rows = self._patterns.take(chosen)
        lost = self._random.geometric(1 - self._corruption[chosen]) - 1
        row_of = np.arange(count).repeat(rows.lengths)
        shuffled = Rows(
            rows.starts, rows.items[np.argsort(row_of + self._random.random(row_of.size))]
        )
        return shuffled.keep_items(np.arange(row_of.size) - rows.starts[row_of] >= lost[row_of])


@kernel
def _fill(draw_starts: Ints, wanted: Ints, overfills: Flags) -> Ints:
    """Cut the drawn patterns into baskets. One that does not fit goes in anyway, or waits."""
    starts, draw = np.zeros(wanted.size + 1, np.int64), 0
    for basket in range(wanted.size):
        full = starts[basket] + wanted[basket]
        while draw_starts[draw] < full:
            if draw == draw_starts.size - 1:
                return starts[: basket + 1]
            empty = draw_starts[draw] == starts[basket]
            if draw_starts[draw + 1] > full and not (overfills[basket] or empty):
                break
            draw += 1
        starts[basket + 1] = draw_starts[draw]
    return starts
