"""The blocks that a request matches, and the choice of how to mine them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from basketwatch.answers.request import Strategy
from basketwatch.answers.source import BasketSource
from basketwatch.baskets.fields import text
from basketwatch.baskets.patterns import mine_block
from basketwatch.errors import InputError
from basketwatch.messages import Plan
from basketwatch.mining.bitmaps import Bitmaps
from basketwatch.mining.jit import Ints
from basketwatch.mining.miner import Search
from basketwatch.mining.rows import Itemsets, Rows
from basketwatch.mining.rules import pick_from_frequent
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.query.toarm import phases
from basketwatch.query.toarm.numbering import Numbering
from basketwatch.query.toarm.scanning import scan, stretches
from basketwatch.storage import rollups
from basketwatch.storage.blocks import Blocks, Piece

# Costs in nanoseconds, as measured. Only their ratios matter.
_SCAN_AN_ITEM = 10
_GATHER_A_PATTERN = 10
_RESCAN_A_BLOCK = 30
_RESCAN_A_BASKET = 0.02
_OWN_BITMAPS_FROM = 2000  # baskets
_MAX_GATHERED = 5_000_000
_MAX_RESCANS = 100_000_000


class _ScanInstead(Exception):
    """Its argument is the reason."""


def _check_memory(needed: int, limit: int) -> None:
    if needed > limit:
        raise _ScanInstead("the tuples' patterns would need too much memory")


def item_text(item: Any) -> str:
    try:
        return text(item)
    except InputError as error:
        raise InputError(f"an item {error}") from None


class Matched(BasketSource):
    def __init__(
        self,
        pieces: Sequence[Piece],
        items: Vocabulary[str],
        strategy: Strategy,
        numbering: Numbering,
    ) -> None:
        self._numbering = numbering
        self.pieces, self._vocabulary, self._strategy = pieces, items, strategy
        self.baskets, self.labels = sum(piece.size for piece in pieces), items.labels

    @property
    def tuples(self) -> int:
        return self.by_block("contexts").size

    def by_block(self, name: str) -> Ints:
        """A column of `Blocks` or of its `Tuples`, for all the matched blocks."""
        return np.concatenate(
            [np.zeros(0, np.int64), *(piece.column(name) for piece in self.pieces)]
        )

    def code_of(self, item: Any) -> int | None:
        return self._vocabulary.get(item_text(item))

    def bitmaps(self) -> Iterable[Bitmaps]:
        if self._items > rollups.LEAN_FROM:
            return (Bitmaps(Rows.join(parts)) for parts in stretches(self.pieces))
        return self._bitmaps

    @cached_property
    def _bitmaps(self) -> list[Bitmaps]:
        """Large, whole pieces have bitmaps that outlive a request. The others are joined."""
        kept, others = [], []
        for piece in self.pieces:
            if piece.chosen is None and piece.size >= _OWN_BITMAPS_FROM:
                kept.append(piece.blocks.bitmaps)
            else:
                others.append(piece.baskets())
        return [*kept, Bitmaps(Rows.join(others))]

    def find(self, wanted: Search) -> tuple[Itemsets, Plan]:
        try:
            frequent, plan = self._toarm(wanted.min_count)
        except _ScanInstead as reason:
            found = scan(self.pieces, wanted, self.count)
            return found, {"strategy": "scan", "reason": str(reason), "tuples": self.tuples}
        return pick_from_frequent(frequent, wanted), plan

    def _toarm(self, min_count: int) -> tuple[Itemsets, Plan]:
        if self._strategy == "scan" or not self.pieces:
            raise _ScanInstead("as requested" if self.pieces else "no block matches")
        pieces = (
            self._with_thin_blocks_mined(min_count) if self._strategy == "auto" else self.pieces
        )
        patterns = int(np.concatenate([piece.column("pattern_counts") for piece in pieces]).sum())
        _check_memory(patterns, _MAX_GATHERED)
        self._check_time(patterns * _GATHER_A_PATTERN)
        tuples = self._numbering.stored(pieces)
        if phases.hidden_count(tuples) >= min_count:
            raise _ScanInstead("the tuples' minimum counts are too high to hold every answer")

        candidates = phases.generate_candidates(tuples, min_count)
        reduced = phases.reduce_candidates(candidates, min_count)
        accepted, remaining = (int(np.count_nonzero(flags)) for flags in reduced)
        _check_memory(remaining * tuples.baskets.size, _MAX_RESCANS)
        missing = phases.missing_from(tuples, candidates, reduced.remaining)
        rescans = missing.sum(axis=1)
        self._check_time(float(rescans @ (_RESCAN_A_BLOCK + _RESCAN_A_BASKET * tuples.baskets)))
        counts, unsettled = candidates.appearing.copy(), candidates.patterns[reduced.remaining]
        if remaining:
            itemsets = tuples.itemsets.take(unsettled)
            counts[reduced.remaining] += phases.rescan_candidates(pieces, itemsets, missing)
        frequent = counts >= min_count
        found = Itemsets(tuples.itemsets.take(candidates.patterns[frequent]), counts[frequent])
        plan: Plan = {
            "strategy": "toarm",
            "tuples": tuples.baskets.size,
            "candidates": candidates.patterns.size,
            "pruned": candidates.patterns.size - accepted - remaining,
            "accepted": accepted,
            "rescanned": remaining,
            "rescanned_tuples": int(np.count_nonzero(rescans)),
        }
        if pieces is not self.pieces:
            plan["mined_baskets"] = pieces[-1].size
        return found, plan

    def _with_thin_blocks_mined(self, min_count: int) -> Sequence[Piece]:
        """If a few pieces hide too much for the tuples to be complete, mine those now, as one."""
        if (self.by_block("min_counts") - 1).sum() < min_count:
            return self.pieces
        good, thin, room = [], [], min_count
        for piece in self.pieces:
            count = int((piece.column("min_counts") - 1).sum())
            if count * self.baskets < min_count * piece.size:
                good.append(piece)
                room -= count
            else:
                thin.append(piece)
        too_many = sum(piece.item_count for piece in thin) > rollups.LEAN_FROM
        if too_many or 2 * sum(piece.size for piece in thin) > self.baskets:
            raise _ScanInstead("most blocks are too thin, or were mined at a higher support")
        baskets = Rows.join([piece.baskets() for piece in thin])
        return [*good, Piece(Blocks.single(baskets, mine_block(baskets, room)))]

    def _check_time(self, cost_ns: float) -> None:
        if self._strategy == "auto" and cost_ns > _SCAN_AN_ITEM * self._items:
            raise _ScanInstead("searching the baskets costs less than using their patterns")

    @cached_property
    def _items(self) -> float:
        return sum(piece.item_count for piece in self.pieces)
