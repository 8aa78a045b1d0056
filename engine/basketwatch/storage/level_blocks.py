"""Blocks whose items are rolled up to a level. They are derived data, and live in the cache."""

from collections.abc import Hashable
from weakref import ref

import numpy as np
from cachetools import LRUCache

from basketwatch.answers.levels import Level
from basketwatch.baskets.patterns import THIN_BLOCK, Mined, mine_block
from basketwatch.mining.bitmaps import Packed
from basketwatch.mining.rows import Rows
from basketwatch.mining.thresholds import min_count_for
from basketwatch.storage.blocks import Blocks
from basketwatch.storage.relation import Relation


class LevelBlocks:
    """The stored patterns say nothing of a level, so blocks are mined again where that pays."""

    def __init__(self, relation: Relation) -> None:
        self._relation = relation
        self._wanted: LRUCache[Hashable, bool] = LRUCache(100_000)

    def wanted_before(self, slab: Blocks, level: Level) -> bool:
        key = level.name, int(slab.intervals[0]), slab.bitmaps.size
        with self._relation.lock:
            before, self._wanted[key] = key in self._wanted, True
        return before

    def of(self, slab: Blocks, level: Level, with_patterns: bool) -> Blocks:
        """A slab that changes is another object, so what is cached for it cannot be stale."""
        relation, source = self._relation, ref(slab)
        blocks = relation.cached((level.name, source, True))
        blocks = blocks or relation.cached((level.name, source, with_patterns))
        if blocks is None:
            blocks = self._rolled_up(slab, level, with_patterns)
            relation.cache((level.name, source, with_patterns), blocks)
        return blocks

    def _rolled_up(self, slab: Blocks, level: Level, with_patterns: bool) -> Blocks:
        def unpack() -> Rows:
            return level.rolled_up(slab.baskets)

        whole = slab.bitmaps
        lean = Packed(whole.size, whole.item_count, slab.nbytes, unpack, lean=True)
        baskets = lean if whole.lean else unpack()
        mined: Mined = {}
        if with_patterns:
            mined = self._mined(slab, baskets if isinstance(baskets, Rows) else unpack())
        return Blocks.of(int(slab.intervals[0]), slab.contexts, slab.tuples.baskets, baskets, mined)

    def _mined(self, slab: Blocks, baskets: Rows) -> Mined:
        support, mined = self._relation.settings.blocks.support, {}
        for at in np.flatnonzero(slab.tuples.baskets >= THIN_BLOCK).tolist():
            own = baskets.part(*slab.ranges[at])
            block = int(slab.intervals[at]), int(slab.contexts[at])
            mined[block] = mine_block(own, min_count_for(support, own.size))
        return mined
