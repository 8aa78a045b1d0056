"""How one interval's merged blocks lie in the table.

They are four values, so that a query does not read what only a merge needs.
"""

from functools import partial

import numpy as np
import orjson

from basketwatch.blocks import packing
from basketwatch.blocks.patterns import mined_from_arrays, mined_to_arrays
from basketwatch.blocks.records import CONTEXT, FACTS, OFFSET, Records
from basketwatch.blocks.segment import Segment, Void
from basketwatch.mining.bitmaps import Packed
from basketwatch.mining.rows import Rows
from basketwatch.relation.blocks import Blocks
from basketwatch.relation.table import Changes, Table, number_in, numbered

_PARTS = ("size", "tuples", "baskets", "identities")
STAYS_PACKED_FROM = 30_000  # baskets

Size = tuple[int, int, int]  # blocks, baskets, and voids that await a report


def interval_changes(interval: int, segment: Segment, blocks: Blocks) -> Changes:
    keys = [f"{part}/{numbered(interval)}" for part in _PARTS]
    if not segment.records.size:
        return dict.fromkeys(keys)
    facts = segment.records.facts.copy()
    facts[:, OFFSET] = 0  # they mean nothing once partitions are merged
    values = [
        orjson.dumps(size_of(segment, blocks)),
        packing.pack(
            blocks.bitmaps.item_count,
            [blocks.contexts, blocks.tuples.baskets, *mined_to_arrays(segment.mined)],
        ),
        packing.pack(None, packing.rows_to_arrays(blocks.baskets)),
        packing.pack(list(map(list, segment.voids)), [packing.facts_to_array(facts)]),
    ]
    return dict(zip(keys, values, strict=True))


def size_of(segment: Segment, blocks: Blocks) -> Size | None:
    size = blocks.contexts.size, blocks.baskets.size, len(segment.voids)
    return size if segment.records.size else None


def free_disk(table: Table, first: int, last: int) -> None:
    """Drop the files that still hold what was deleted from these intervals."""
    for part in _PARTS:
        table.compact(f"{part}/{numbered(first)}", f"{part}/{numbered(last + 1)}")
    for prefix in ("pending", "emitted"):
        table.compact(f"{prefix}/", f"{prefix}0")


def read_sizes(table: Table) -> dict[int, Size]:
    return {number_in(key): tuple(orjson.loads(value)) for key, value in table.scan("size/")}


def read_blocks(table: Table, interval: int) -> Blocks:
    """A large interval's baskets stay packed: most queries need only its tuples and bitmaps."""
    item_count, (contexts, sizes, *mined) = packing.unpack(
        table.need(f"tuples/{numbered(interval)}")
    )
    data = table.need(f"baskets/{numbered(interval)}")
    packed = Packed(int(sizes.sum()), item_count, len(data), partial(_unpack_baskets, data))
    baskets = packed if packed.size >= STAYS_PACKED_FROM else packed.unpack()
    return Blocks.of(interval, contexts, sizes, baskets, mined_from_arrays(mined))


def read_segment(table: Table, interval: int) -> Segment:
    _, _, *mined = packing.unpack(table.need(f"tuples/{numbered(interval)}"))[1]
    voids, (array,) = packing.unpack(table.need(f"identities/{numbered(interval)}"))
    facts, (starts, items) = (
        packing.facts_from_array(array, FACTS),
        _unpack_baskets(table.need(f"baskets/{numbered(interval)}")),
    )
    itemless = np.full(len(facts) + 1 - starts.size, items.size)
    records = Records(facts, Rows(np.concatenate([starts, itemless]), items))
    return Segment(records, mined_from_arrays(mined), [Void(*void) for void in voids])


def blocks_of(interval: int, segment: Segment) -> Blocks:
    starts = segment.records.blocks()
    contexts = segment.records.facts[starts[:-1], CONTEXT]
    baskets = segment.records.items.part(0, starts[-1])
    return Blocks.of(interval, contexts, np.diff(starts), baskets, segment.mined)


def _unpack_baskets(data: bytes) -> Rows:
    return packing.rows_from_arrays(*packing.unpack(data)[1])
