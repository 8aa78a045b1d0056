"""Format 1 kept a basket's numbers in one matrix, and sent a segment with a plainer header."""

import numpy as np

from basketwatch.baskets.basket_table import UNKNOWN, BasketTable
from basketwatch.baskets.segment import Names, Segment, Void
from basketwatch.log import packing
from basketwatch.log.entries import Add, Header
from basketwatch.mining.jit import Ints

_COLUMNS = ("interval", "context", "time_us", "key", "version", "flags", "offset")


def columns_from_array(array: Ints) -> dict[str, Ints]:
    columns = packing.columns_from_arrays(_COLUMNS, np.split(array, len(_COLUMNS)))
    flags = columns.pop("flags")
    return columns | {"void": flags & 1, "sold": flags >> 1, "lowest": np.full_like(flags, UNKNOWN)}


def decode_segment(packed: bytes) -> Add:
    header, (matrix, lengths, items, *mined) = packing.unpack(packed)
    baskets = BasketTable(columns_from_array(matrix), packing.rows_from_arrays(lengths, items))
    voids, partition = [Void(*void) for void in header["voids"]], header["partition"]
    return Add(
        Segment(baskets, packing.mined_from_arrays(mined), voids),
        Names(header["items"], list(map(tuple, header["contexts"]))),
        Header(
            layout=header["layout"],
            made_us=0,
            duplicates=header["duplicates"],
            since={} if partition is None else {partition: header["since"]},
            partition=partition,
        ),
    )
