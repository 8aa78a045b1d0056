"""The blocks that a request matches, and the choice of how to mine them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from basketwatch.answers.request import Strategy
from basketwatch.blocks.fields import text
from basketwatch.blocks.patterns import mine_block
from basketwatch.errors import InputError
from basketwatch.messages import Plan
from basketwatch.mining.bitmaps import Probe
from basketwatch.mining.jit import Ints
from basketwatch.mining.miner import Search, find_itemsets
from basketwatch.mining.rows import Itemsets, Rows
from basketwatch.mining.rules import pick_from_frequent
from basketwatch.mining.vocabulary import Vocabulary
from basketwatch.relation.blocks import Blocks, Piece, Tuples
from basketwatch.toarm import phases

# Costs in nanoseconds, as measured. Only their ratios matter.
_SCAN_AN_ITEM = 20
_GATHER_A_PATTERN = 40
_RESCAN_A_BLOCK = 30
_RESCAN_A_BASKET = 0.02
_MAX_GATHERED = 5_000_000
_MAX_RESCANS = 100_000_000


class _ScanInstead(Exception):
    """Its argument is the reason."""


@dataclass(frozen=True)
class Matched:
    pieces: Sequence[Piece]
    items: Vocabulary[str]
    strategy: Strategy = "auto"

    @cached_property
    def baskets(self) -> int:
        return sum(piece.size for piece in self.pieces)

    @property
    def labels(self) -> Sequence[str]:
        return self.items.labels

    def code_of(self, item: Any) -> int | None:
        try:
            return self.items.get(text(item))
        except InputError as error:
            raise InputError(f"an item {error}") from None

    def count(self, itemsets: Rows) -> Ints:
        probe, counts = Probe.of(itemsets), np.zeros(itemsets.size, np.int64)
        for piece in self.pieces:
            counts += piece.bitmaps().count(probe)
        return counts

    def find(self, wanted: Search) -> tuple[Itemsets, Plan]:
        try:
            frequent, plan = self._toarm(wanted.min_count)
        except _ScanInstead as reason:
            tuples = sum(piece.pick(piece.blocks.contexts).size for piece in self.pieces)
            found = find_itemsets([piece.baskets() for piece in self.pieces], wanted)
            return found, {"strategy": "scan", "reason": str(reason), "tuples": tuples}
        return pick_from_frequent(frequent, wanted), plan

    def _toarm(self, min_count: int) -> tuple[Itemsets, Plan]:
        if self.strategy == "scan" or not self.pieces:
            raise _ScanInstead("as requested" if self.pieces else "no block matches")
        pieces = self._with_thin_blocks_mined(min_count) if self.strategy == "auto" else self.pieces
        patterns = sum(
            int(piece.pick(piece.blocks.tuples.pattern_counts).sum()) for piece in pieces
        )
        self._check_cost(patterns * _GATHER_A_PATTERN, patterns > _MAX_GATHERED)
        tuples = Tuples.join([piece.tuples() for piece in pieces])
        if phases.hidden_count(tuples) >= min_count:
            raise _ScanInstead("the tuples' minimum counts are too high to hold every answer")

        candidates = phases.generate_candidates(tuples, min_count)
        reduced = phases.reduce_candidates(candidates, min_count)
        accepted, remaining = (int(np.count_nonzero(flags)) for flags in reduced)
        self._check_cost(0, remaining * tuples.baskets.size > _MAX_RESCANS)
        missing = phases.missing_from(tuples, candidates, reduced.remaining)
        rescans = missing.sum(axis=1)
        self._check_cost(rescans @ (_RESCAN_A_BLOCK + _RESCAN_A_BASKET * tuples.baskets), False)
        found = phases.rescan_candidates(pieces, candidates, reduced, missing, min_count)
        return found, {
            "strategy": "toarm",
            "tuples": tuples.baskets.size,
            "candidates": candidates.itemsets.size,
            "pruned": candidates.itemsets.size - accepted - remaining,
            "accepted": accepted,
            "rescanned": remaining,
            "rescanned_tuples": int(np.count_nonzero(rescans)),
        }

    def _with_thin_blocks_mined(self, min_count: int) -> Sequence[Piece]:
        """If a few pieces hide too much for the tuples to be complete, mine those now, as one."""
        hidden = [int(each.pick(each.blocks.tuples.min_counts - 1).sum()) for each in self.pieces]
        if sum(hidden) < min_count:
            return self.pieces
        good, thin, room = [], [], min_count
        for piece, count in zip(self.pieces, hidden, strict=True):
            if count * self.baskets < min_count * piece.size:
                good.append(piece)
                room -= count
            else:
                thin.append(piece)
        if 2 * sum(piece.size for piece in thin) > self.baskets:
            raise _ScanInstead("most blocks are too thin, or were mined at a higher support")
        baskets = Rows.join([piece.baskets() for piece in thin])
        return [*good, Piece(Blocks.single(baskets, mine_block(baskets, room)))]

    def _check_cost(self, cost_ns: float, too_large: bool) -> None:
        if too_large:
            raise _ScanInstead("the tuples' patterns would need too much memory")
        if self.strategy == "auto" and cost_ns > _SCAN_AN_ITEM * self._items:
            raise _ScanInstead("searching the baskets costs less than using their patterns")

    @cached_property
    def _items(self) -> float:
        """About how many items the baskets hold."""
        wholes = (piece.blocks.baskets for piece in self.pieces)
        sizes = (piece.size for piece in self.pieces)
        return sum(n * rows.items.size / rows.size for n, rows in zip(sizes, wholes, strict=True))
