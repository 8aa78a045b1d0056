"""Finds itemsets by their items. Every row given here has its items in ascending order."""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, kernel, step
from basketwatch.mining.rows import Rows

MISSING = -1


class Index(NamedTuple):
    """A hash table over some rows."""

    rows: Rows
    slots: Codes  # a row's number plus 1, or 0
    firsts: Ints  # for each row, the first one that equals it

    def find(self, wanted: Rows) -> Ints:
        """The number of each wanted row, or MISSING."""
        return _find_all(self, wanted)

    def groups(self) -> tuple[Ints, Ints]:
        """The distinct rows' numbers, and for each row its place among those."""
        is_first = self.firsts == np.arange(self.firsts.size)
        return np.flatnonzero(is_first), (is_first.cumsum() - 1)[self.firsts]


def index_rows(rows: Rows) -> Index:
    slots = np.zeros(2 << rows.size.bit_length(), np.uint32)
    index = Index(rows, slots, np.empty(rows.size, np.int64))
    _insert_all(index)
    return index


@step
def _slot_of(index: Index, items: Codes, first: int, end: int) -> int:
    """The slot that holds `items[first:end]`, or the empty one where it would go."""
    mixed = np.uint64(0)
    for place in range(first, end):
        mixed = (mixed + np.uint64(items[place]) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    mask = index.slots.size - 1
    slot = np.int64(mixed >> np.uint64(1)) & mask
    starts, known = index.rows
    while index.slots[slot]:
        after = index.slots[slot]
        if starts[after] - starts[after - 1] == end - first:
            place, shift = first, starts[after - 1] - first
            while place < end and known[place + shift] == items[place]:
                place += 1
            if place == end:
                break
        slot = (slot + 1) & mask
    return int(slot)


@step
def find_row(index: Index, items: Codes, first: int, end: int) -> int:
    """The number of the row that equals `items[first:end]`, or MISSING."""
    return int(np.int64(index.slots[_slot_of(index, items, first, end)]) - 1)


@kernel
def _insert_all(index: Index) -> None:
    starts, items = index.rows
    for row in range(starts.size - 1):
        slot = _slot_of(index, items, starts[row], starts[row + 1])
        if not index.slots[slot]:
            index.slots[slot] = row + 1
        index.firsts[row] = index.slots[slot] - 1


@kernel
def _find_all(index: Index, wanted: Rows) -> Ints:
    found = np.empty(wanted.starts.size - 1, np.int64)
    for row in range(found.size):
        found[row] = find_row(index, wanted.items, wanted.starts[row], wanted.starts[row + 1])
    return found
