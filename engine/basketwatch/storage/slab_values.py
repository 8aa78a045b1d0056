"""How one slab's merged blocks lie in the table.

They are four values, so that a query does not read what only a merge needs.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import orjson

from basketwatch.baskets.records import CONTEXT, FACTS, OFFSET, Records
from basketwatch.baskets.segment import Segment, Void
from basketwatch.log import packing
from basketwatch.log.packing import mined_from_arrays, mined_to_arrays
from basketwatch.mining.bitmaps import Packed
from basketwatch.mining.jit import Ints
from basketwatch.mining.rows import Rows
from basketwatch.storage.blocks import Blocks
from basketwatch.storage.slabs import Slab
from basketwatch.storage.table import Changes, Table, number_in, numbered

_PARTS = ("size", "tuples", "baskets", "identities")
_STAYS_PACKED_FROM = 30_000  # baskets


class Size(NamedTuple):
    tuples: int
    baskets: int
    items: int
    voids: int  # that await a report


class Draft:
    """Slabs that go and come in one write."""

    def __init__(self, table: Table, also: Changes | None = None) -> None:
        self._read_only = table.read_only
        self.changes = dict(also or {})
        self.sizes: dict[Slab, Size | None] = {}
        self.blocks: dict[Slab, Blocks] = {}  # those worth keeping, and all of a reader's

    def remove(self, slab: Slab) -> None:
        self.changes |= {_key(part, slab): None for part in _PARTS}
        self.sizes[slab] = None

    def add(self, interval: int, merged: Segment) -> None:
        if not merged.records.size:
            return
        slab, blocks = Slab.holding(interval, merged.records), _blocks_of(interval, merged)
        baskets = blocks.bitmaps
        size = Size(blocks.contexts.size, baskets.size, baskets.item_count, len(merged.voids))
        self.sizes[slab] = size
        if self._read_only or size.baskets < _STAYS_PACKED_FROM:
            self.blocks[slab] = blocks
        if not self._read_only:
            values = [orjson.dumps(list(size)), *_packed(merged, blocks)]
            self.changes |= zip((_key(part, slab) for part in _PARTS), values, strict=True)


def free_disk(table: Table, first: int, last: int) -> None:
    """Drop the files that still hold what was deleted from these intervals."""
    for part in _PARTS:
        table.compact(f"{part}/{numbered(first)}", f"{part}/{numbered(last + 1)}")
    for prefix in ("pending", "emitted"):
        table.compact(f"{prefix}/", f"{prefix}0")


def read_sizes(table: Table) -> dict[int, dict[Slab, Size]]:
    """By interval."""
    sizes: dict[int, dict[Slab, Size]] = {}
    for key, value in table.scan("size/"):
        interval, start = key.split("/")
        slab = Slab(number_in(interval), int(start))
        sizes.setdefault(slab.interval, {})[slab] = Size(*orjson.loads(value))
    return sizes


def read_blocks(table: Table, slab: Slab, lean: bool) -> Blocks:
    """A large slab's baskets stay packed: most queries need only its tuples and bitmaps.

    Lean ones stay packed whatever their size, and keep no bitmaps.
    """
    item_count, (contexts, sizes, *mined) = packing.unpack(table.need(_key("tuples", slab)))
    data = table.need(_key("baskets", slab))
    packed = Packed(int(sizes.sum()), item_count, len(data), partial(_unpack_baskets, data), lean)
    baskets = packed if lean or packed.size >= _STAYS_PACKED_FROM else packed.unpack()
    return Blocks.of(slab.interval, contexts, sizes, baskets, mined_from_arrays(mined))


def read_contexts(table: Table, slab: Slab) -> Ints:
    return packing.unpack(table.need(_key("tuples", slab)))[1][0]


def read_segment(table: Table, slab: Slab) -> Segment:
    _, _, *mined = packing.unpack(table.need(_key("tuples", slab)))[1]
    voids, (array,) = packing.unpack(table.need(_key("identities", slab)))
    facts, (starts, items) = (
        packing.facts_from_array(array, FACTS),
        _unpack_baskets(table.need(_key("baskets", slab))),
    )
    itemless = np.full(len(facts) + 1 - starts.size, items.size)
    records = Records(facts, Rows(np.concatenate([starts, itemless]), items))
    return Segment(records, mined_from_arrays(mined), [Void(*void) for void in voids])


def _packed(segment: Segment, blocks: Blocks) -> list[bytes]:
    facts = segment.records.facts.copy()
    facts[:, OFFSET] = 0  # they mean nothing once partitions are merged
    tuples = [blocks.contexts, blocks.tuples.baskets, *mined_to_arrays(segment.mined)]
    return [
        packing.pack(blocks.bitmaps.item_count, tuples),
        packing.pack(None, packing.rows_to_arrays(blocks.baskets)),
        packing.pack(list(map(list, segment.voids)), [packing.facts_to_array(facts)]),
    ]


def _blocks_of(interval: int, segment: Segment) -> Blocks:
    starts = segment.records.blocks()
    contexts = segment.records.facts[starts[:-1], CONTEXT]
    baskets = segment.records.items.part(0, starts[-1])
    return Blocks.of(interval, contexts, np.diff(starts), baskets, segment.mined)


def _key(part: str, slab: Slab) -> str:
    return f"{part}/{numbered(slab.interval)}/{slab.start}"


def _unpack_baskets(data: bytes) -> Rows:
    return packing.rows_from_arrays(*packing.unpack(data)[1])
