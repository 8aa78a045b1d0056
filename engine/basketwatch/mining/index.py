"""Finds itemsets by their items. Equal sets must list their items in the same order.

A row's key is the sum of its items' keys, so a subset's key is a subtraction away. No two distinct
rows of an index share a key, so a row that is known to be there is found by its key alone.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, kernel, step
from basketwatch.mining.rows import Rows

MISSING = -1
KEY_MASK = (1 << 62) - 1  # the sum of two keys cannot overflow
_SALTS = 8  # each fails about once in 100,000 tables of the largest size


class Index(NamedTuple):
    """A hash table over some rows."""

    rows: Rows
    slots: Codes  # a row's number plus 1, or 0
    keys: Ints  # by row
    firsts: Ints  # for each row, the first one that equals it
    salt: int

    def find(self, wanted: Rows) -> Ints:
        """The number of each wanted row, or MISSING."""
        return _find_all(self, wanted)

    def groups(self) -> tuple[Ints, Ints]:
        """The distinct rows' numbers, and for each row its place among those."""
        is_first = self.firsts == np.arange(self.firsts.size)
        return np.flatnonzero(is_first), (is_first.cumsum() - 1)[self.firsts]


def index_rows(rows: Rows) -> Index:
    keys, firsts = np.empty(rows.size, np.int64), np.empty(rows.size, np.int64)
    for salt in range(1, _SALTS + 1):
        index = Index(rows, np.zeros(2 << rows.size.bit_length(), np.uint32), keys, firsts, salt)
        if _insert_all(index):
            return index
    raise ValueError("two rows hold the same items in different orders; sort them first")


@step
def item_key(index: Index, item: int) -> int:
    mixed = (np.uint64(item) + np.uint64(index.salt << 32)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return int(np.int64((mixed ^ (mixed >> np.uint64(32))) & np.uint64(KEY_MASK)))


@step
def row_with_key(index: Index, key: int) -> int:
    """The number of the first row that has a key, or MISSING."""
    return int(np.int64(index.slots[_slot_of(index, key)]) - 1)


@step
def _slot_of(index: Index, key: int) -> int:
    """The slot that holds a key, or the empty one where it would go."""
    mask = index.slots.size - 1
    slot = key & mask
    while index.slots[slot] and index.keys[index.slots[slot] - 1] != key:
        slot = (slot + 1) & mask
    return slot


@step
def _row_key(index: Index, rows: Rows, row: int) -> int:
    key = 0
    for place in range(rows.starts[row], rows.starts[row + 1]):
        key = (key + item_key(index, rows.items[place])) & KEY_MASK
    return key


@step
def _same_row(rows: Rows, row: int, others: Rows, other: int) -> bool:
    first, shift = rows.starts[row], others.starts[other] - rows.starts[row]
    if rows.starts[row + 1] + shift != others.starts[other + 1]:
        return False
    differing = 0
    for place in range(first, rows.starts[row + 1]):
        differing |= rows.items[place] ^ others.items[place + shift]
    return differing == 0


@kernel
def _insert_all(index: Index) -> bool:
    """Whether the salt gave distinct rows distinct keys."""
    for row in range(index.keys.size):
        index.keys[row] = _row_key(index, index.rows, row)
    for row in range(index.keys.size):
        slot = _slot_of(index, index.keys[row])
        if not index.slots[slot]:
            index.slots[slot] = row + 1
        elif not _same_row(index.rows, row, index.rows, int(np.int64(index.slots[slot]) - 1)):
            return False
        index.firsts[row] = index.slots[slot] - 1
    return True


@kernel
def _find_all(index: Index, wanted: Rows) -> Ints:
    found = np.empty(wanted.starts.size - 1, np.int64)
    for row in range(found.size):
        known = row_with_key(index, _row_key(index, wanted, row))
        same = known != MISSING and _same_row(wanted, row, index.rows, known)
        found[row] = known if same else MISSING
    return found
