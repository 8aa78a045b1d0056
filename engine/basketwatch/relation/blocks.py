"""Tuples of the relation as queries read them: many in one set of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from basketwatch.blocks.patterns import Mined, PatternSet
from basketwatch.mining.bitmaps import Bitmaps
from basketwatch.mining.jit import Ints
from basketwatch.mining.rows import Itemsets, Rows, spans, starts_of


class Tuples(NamedTuple):
    """Each tuple's basket count and minimum count, and all their pattern sets end to end."""

    baskets: Ints
    min_counts: Ints
    pattern_counts: Ints
    patterns: Itemsets

    @classmethod
    def join(cls, parts: Sequence["Tuples"]) -> "Tuples":
        *columns, patterns = zip(*parts, strict=True)
        baskets, min_counts, pattern_counts = map(np.concatenate, columns)
        return cls(baskets, min_counts, pattern_counts, Itemsets.join(patterns))

    def raised_to(self, floors: Ints) -> "Tuples":
        """The tuples as if none had been mined at a minimum count below its floor."""
        if (floors <= self.min_counts).all():
            return self
        min_counts = np.maximum(self.min_counts, floors)
        kept = np.flatnonzero(self.patterns.counts >= min_counts.repeat(self.pattern_counts))
        pattern_counts = np.diff(kept.searchsorted(starts_of(self.pattern_counts)))
        return Tuples(self.baskets, min_counts, pattern_counts, self.patterns.take(kept))

    def take(self, chosen: Ints) -> "Tuples":
        counts = self.pattern_counts[chosen]
        patterns = self.patterns.take(spans(starts_of(self.pattern_counts)[chosen], counts))
        return Tuples(self.baskets[chosen], self.min_counts[chosen], counts, patterns)


@dataclass(frozen=True)
class Blocks:
    """The blocks of one interval or of a roll-up. It never changes."""

    intervals: Ints
    contexts: Ints
    tuples: Tuples
    bitmaps: Bitmaps

    @classmethod
    def of(
        cls, interval: int, contexts: Ints, sizes: Ints, baskets: Rows, mined: Mined
    ) -> "Blocks":
        """`contexts` ascend. A block that is not in `mined` holds no patterns."""
        min_counts, pattern_counts = sizes + 1, np.zeros_like(sizes)
        blocks = sorted(mined)
        places = contexts.searchsorted([context for _, context in blocks])
        min_counts[places] = [mined[block].min_count for block in blocks]
        pattern_counts[places] = [mined[block].patterns.size for block in blocks]
        patterns = Itemsets.join([mined[block].patterns for block in blocks])
        tuples = Tuples(sizes, min_counts, pattern_counts, patterns)
        return cls(np.full(sizes.size, interval), contexts, tuples, Bitmaps(baskets))

    @classmethod
    def single(cls, baskets: Rows, pattern_set: PatternSet) -> "Blocks":
        """One tuple for many blocks. Its interval and context mean nothing."""
        size = np.array([baskets.size])
        return cls.of(0, np.zeros(1, np.int64), size, baskets, {(0, 0): pattern_set})

    @classmethod
    def join(cls, parts: Sequence["Blocks"]) -> "Blocks":
        return cls(
            np.concatenate([part.intervals for part in parts]),
            np.concatenate([part.contexts for part in parts]),
            Tuples.join([part.tuples for part in parts]),
            Bitmaps(Rows.join([part.baskets for part in parts])),
        )

    @cached_property
    def ranges(self) -> Ints:
        """Each block's first basket, and the one after its last."""
        starts = starts_of(self.tuples.baskets)
        return np.column_stack([starts[:-1], starts[1:]])

    @property
    def baskets(self) -> Rows:
        return self.bitmaps.baskets

    @property
    def nbytes(self) -> int:
        """With room for the bitmaps that queries will draw."""
        return 3 * self.baskets.nbytes + 2 * self.tuples.patterns.rows.nbytes + 2000


class Piece(NamedTuple):
    """Some of the blocks in one `Blocks`. None chooses all."""

    blocks: Blocks
    chosen: Ints | None = None

    def pick(self, by_block: Ints) -> Ints:
        return by_block if self.chosen is None else by_block[self.chosen]

    def column(self, name: str) -> Ints:
        return self.pick(
            getattr(self.blocks.tuples if name in Tuples._fields else self.blocks, name)
        )

    @property
    def size(self) -> int:
        if self.chosen is None:
            return self.blocks.baskets.size
        return int(self.blocks.tuples.baskets[self.chosen].sum())

    def tuples(self) -> Tuples:
        return self.blocks.tuples if self.chosen is None else self.blocks.tuples.take(self.chosen)

    def baskets(self) -> Rows:
        if self.chosen is None:
            return self.blocks.baskets
        firsts, ends = self.blocks.ranges[self.chosen].T
        return self.blocks.baskets.take(spans(firsts, ends - firsts))
