"""How one segment lies in the table: as five values, so that a query reads only what it needs."""

from collections.abc import Callable, Iterable
from functools import partial

import msgspec
import numpy as np
from msgspec import Struct

from basketwatch.baskets.basket_table import AMENDED, NO_EDIT, BasketTable, run_starts
from basketwatch.baskets.segment import Segment, Void
from basketwatch.log import packing
from basketwatch.mining.bitmaps import Packed
from basketwatch.mining.jit import Ints
from basketwatch.mining.rows import Rows
from basketwatch.storage.blocks import Blocks
from basketwatch.storage.migrations import format_1_bytes
from basketwatch.storage.table import Changes, numbered

VALUES = ("summary", "tuples", "baskets", "identities", "keys")
_LEFT_OUT = ("offset", "key")  # of the identities; the keys are a value of their own
STAYS_PACKED_FROM = 30_000  # baskets

Read = Callable[[str], bytes]  # gives the value of a key


class Summary(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that is kept in memory of a stored segment."""

    name: str
    rows: dict[int, int]  # by interval
    item_count: int
    nbytes: int = 0  # in memory, once it is read
    voids: tuple[int, ...] = ()  # the intervals in which it has a void to report
    places: tuple[int, int] | None = None  # a slab's first and last; see slabs.py
    as_of: int = 0  # it has been checked against the orders before this position in the log
    has_forgotten: bool = False  # in the table or in the log, so that it is to be folded
    made_us: int = 0
    since: dict[int, int] = {}
    is_format_1: bool = False
    entered_at: int | None = None  # its position in the log, if it may bring links to derive
    is_links: bool = False
    marks: bytes = b""  # the keys of its stray voids and AMENDED rows
    versions: tuple[int, ...] = ()  # those of its sales that an edit could have or beat
    links: int = 0  # its voids and edits that amend a sale at another time

    @property
    def traits(self) -> list[int | str]:
        """What could link with another segment's rows."""
        return [*self.versions, *["marks"] * bool(self.marks)]

    @property
    def cache_key(self) -> tuple[str, int]:
        return self.name, self.as_of

    def key(self, value: str) -> str:
        """Slabs lie in the order of their intervals, and apart from the short-lived segments."""
        return f"{value}/{numbered(min(self.rows)) if self.places else 'loose'}/{self.name}"


def since_of(summaries: Iterable[Summary]) -> dict[int, int]:
    """By partition, the offset from which the input gives all that some segments hold."""
    starts = (start for each in summaries for start in each.since.items())
    return dict(sorted(starts, reverse=True))  # each partition's least comes last


def summary_of(name: str, segment: Segment, as_of: int) -> Summary:
    baskets = segment.baskets
    ascending = np.sort(baskets["interval"])
    starts = run_starts(ascending)
    intervals, rows = ascending[starts[:-1]], np.diff(starts)
    marked = ((baskets["sold"] == 0) & (baskets["is_part"] == 0)) | (baskets["line"] == AMENDED)
    versions = np.bincount(baskets["lowest"].clip(0))[:NO_EDIT]
    return Summary(
        name=name,
        rows=dict(zip(intervals.tolist(), rows.tolist(), strict=True)),
        item_count=int(baskets.items.lengths[baskets.counted].sum()),
        nbytes=segment.nbytes,
        voids=tuple({void.interval for void in segment.unmatched()}),
        as_of=as_of,
        marks=np.unique(baskets["key"][marked]).tobytes(),
        versions=tuple(np.flatnonzero(versions).tolist()),
        links=baskets.link_count,
    )


def write_segment(summary: Summary, segment: Segment) -> Changes:
    baskets, none = segment.baskets, np.zeros(0, np.int64)
    blocks = segment.blocks() if summary.places else (none, none)
    rows = baskets.purchases().items if summary.places else baskets.items
    others = packing.rows_to_arrays(baskets.items.part(rows.size, baskets.size))
    columns = {name: each for name, each in baskets.columns.items() if name not in _LEFT_OUT}
    about = {"columns": list(columns), "voids": list(map(list, segment.voids))}
    pack = partial(packing.pack, short_lived=not summary.places)
    values = [
        msgspec.json.encode(summary),
        packing.pack(rows.items.size, [*blocks, *packing.mined_to_arrays(segment.mined)]),
        pack(None, packing.rows_to_arrays(rows)),
        pack(about, [*others, *packing.columns_to_arrays(columns)]),
        baskets["key"].astype("<i8").tobytes(),
    ]
    return dict(zip(map(summary.key, VALUES), values, strict=True))


def read_segment(read: Read, summary: Summary) -> Segment:
    _, _, *mined = packing.unpack(read(summary.key("tuples")))[1]
    about, arrays = packing.unpack(read(summary.key("identities")))
    rows = _unpack_baskets(read(summary.key("baskets")))
    if summary.is_format_1:
        voids, columns = about, format_1_bytes.columns_from_array(*arrays)
        others = Rows.of([[]] * (columns.pop("offset").size - rows.size))
    else:
        voids, others = about["voids"], packing.rows_from_arrays(*arrays[:2])
        columns = packing.columns_from_arrays(about["columns"], arrays[2:])
        columns["key"] = read_keys(read, summary).copy()
    baskets = BasketTable(columns, Rows.join([rows, others]) if others.size else rows)
    return Segment(baskets, packing.mined_from_arrays(mined), [Void(*void) for void in voids])


def read_keys(read: Read, summary: Summary) -> Ints:
    """Each row's key, for a fraction of what reading the rows costs."""
    if summary.is_format_1:
        return read_segment(read, summary).baskets["key"]
    return np.frombuffer(read(summary.key("keys")), "<i8")


def read_contexts(read: Read, slab: Summary) -> tuple[Ints, Ints]:
    """Each block's context and number of baskets."""
    contexts, sizes, *_ = packing.unpack(read(slab.key("tuples")))[1]
    return contexts, sizes


def read_blocks(read: Read, slab: Summary, lean: bool) -> Blocks:
    """A large slab's baskets stay packed: most queries need only its tuples and bitmaps.

    With lean=True they stay packed whatever their number, and keep no bitmaps.
    """
    item_count, (contexts, sizes, *mined) = packing.unpack(read(slab.key("tuples")))
    packed = _packed(read(slab.key("baskets")), int(sizes.sum()), item_count, lean)
    baskets = packed if lean or packed.size >= STAYS_PACKED_FROM else packed.unpack()
    return Blocks.of(min(slab.rows), contexts, sizes, baskets, packing.mined_from_arrays(mined))


def blocks_of(interval: int, merged: Segment, lean: bool = False) -> Blocks:
    """As `read_blocks`, of a slab that is in memory."""
    baskets: Rows | Packed = (rows := merged.baskets.purchases().items)
    if lean:
        data = packing.pack(None, packing.rows_to_arrays(rows))
        baskets = _packed(data, rows.size, rows.items.size, lean)
    return Blocks.of(interval, *merged.blocks(), baskets, merged.mined)


def _packed(data: bytes, size: int, item_count: int, lean: bool) -> Packed:
    return Packed(size, item_count, len(data), partial(_unpack_baskets, data), lean)


def _unpack_baskets(data: bytes) -> Rows:
    return packing.rows_from_arrays(*packing.unpack(data)[1])
