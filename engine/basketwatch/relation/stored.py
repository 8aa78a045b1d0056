"""How one interval's merged blocks lie in the table.

They are four values, so that a query does not read what only a merge needs.
"""

import numpy as np
import orjson

from basketwatch.blocks import packing
from basketwatch.blocks.patterns import mined_from_arrays, mined_to_arrays
from basketwatch.blocks.records import CONTEXT, FACTS, OFFSET, Records
from basketwatch.blocks.segment import Segment, Void
from basketwatch.mining.rows import Rows
from basketwatch.relation.blocks import Blocks
from basketwatch.relation.table import Changes, Table, number_in, numbered

_PARTS = ("size", "tuples", "baskets", "identities")


def interval_changes(interval: int, segment: Segment, blocks: Blocks) -> Changes:
    keys = [f"{part}/{numbered(interval)}" for part in _PARTS]
    if not segment.records.size:
        return dict.fromkeys(keys)
    facts = segment.records.facts.copy()
    facts[:, OFFSET] = 0  # they mean nothing once partitions are merged
    values = [
        orjson.dumps([blocks.contexts.size, blocks.baskets.size, len(segment.voids)]),
        packing.pack(
            None, [blocks.contexts, blocks.tuples.baskets, *mined_to_arrays(segment.mined)]
        ),
        packing.pack(None, packing.rows_to_arrays(blocks.baskets)),
        packing.pack(list(map(list, segment.voids)), [packing.facts_to_array(facts)]),
    ]
    return dict(zip(keys, values, strict=True))


def read_sizes(table: Table) -> dict[int, tuple[int, int, int]]:
    """For each stored interval: its blocks, its baskets, and its voids that await a report."""
    return {number_in(key): tuple(orjson.loads(value)) for key, value in table.scan("size/")}


def read_blocks(table: Table, interval: int) -> Blocks:
    contexts, sizes, *mined = packing.unpack(table.need(f"tuples/{numbered(interval)}"))[1]
    return Blocks.of(contexts, sizes, _read_baskets(table, interval), mined_from_arrays(mined))


def read_segment(table: Table, interval: int) -> Segment:
    _, _, *mined = packing.unpack(table.need(f"tuples/{numbered(interval)}"))[1]
    voids, (array,) = packing.unpack(table.need(f"identities/{numbered(interval)}"))
    facts, (starts, items) = packing.facts_from_array(array, FACTS), _read_baskets(table, interval)
    itemless = np.full(len(facts) + 1 - starts.size, items.size)
    records = Records(facts, Rows(np.concatenate([starts, itemless]), items))
    return Segment(records, mined_from_arrays(mined), [Void(*void) for void in voids])


def blocks_of(segment: Segment) -> Blocks:
    starts = segment.records.blocks()
    contexts = segment.records.facts[starts[:-1], CONTEXT]
    baskets = segment.records.items.part(0, starts[-1])
    return Blocks.of(contexts, np.diff(starts), baskets, segment.mined)


def _read_baskets(table: Table, interval: int) -> Rows:
    return packing.rows_from_arrays(*packing.unpack(table.need(f"baskets/{numbered(interval)}"))[1])
