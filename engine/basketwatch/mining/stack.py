"""The memory of a depth-first search.

Each level is a run of entries: an item's rank, its count together with the items chosen above, and
where the bitmap of those baskets starts.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, kernel, step
from basketwatch.mining.projection import Partners

RANK, COUNT, BITMAP = range(3)  # an entry
# A level: its entries are FIRST up to END, and those from CURSOR up to STOP are still to extend.
# HEIGHT is the length of the path above it, and FREE the first word past its bitmaps.
FIRST, CURSOR, STOP, END, HEIGHT, FREE = range(6)
# Where a search stands: its level, how much of the path the last note shares, how much of the
# trail is written, and the length of a bitmap.
DEPTH, SHARED, USED, WORDS = range(4)


class Stack(NamedTuple):
    entries: Ints
    levels: Ints
    path: Ints  # the ranks of the itemset at hand
    state: Ints
    bits: Words  # the first bitmap is scratch
    trail: Codes


@kernel
def new_stack(ranks: int) -> Stack:
    return Stack(
        np.empty((1024, 3), np.int64),
        np.empty((ranks + 2, 6), np.int64),
        np.empty(ranks, np.int64),
        np.zeros(4, np.int64),
        np.empty(4096, np.uint64),
        np.empty(4096, np.uint32),
    )


@step
def insert_entry(entries: Ints, first: int, end: int, rank: int, count: int, bitmap: int) -> None:
    """Keep a level in order of count: rare items first make the smallest tree."""
    while end > first and entries[end - 1, COUNT] > count:
        for column in range(3):
            entries[end, column] = entries[end - 1, column]
        end -= 1
    entries[end, RANK], entries[end, COUNT], entries[end, BITMAP] = rank, count, bitmap


@step
def start_root(
    stack: Stack, root: int, base: int, partners: Partners, found: int, free: int
) -> None:
    """Lay out a root's first level: the rarer partners, the root, then the commoner partners."""
    rarer = 0
    for rank in partners.ranks[:found]:
        rarer += rank > root
    before, after = 0, rarer + 1
    for rank in partners.ranks[:found]:
        entry = before if rank > root else after if rank < root else rarer
        before, after = before + (rank > root), after + (rank < root)
        count, bitmap = partners.tallies[rank] - base, int(partners.offsets[rank])
        insert_entry(stack.entries, entry, entry, rank, count, bitmap)
        partners.offsets[rank] = 0
    top = stack.levels[0]
    top[FIRST], top[CURSOR], top[STOP], top[END] = 0, rarer, rarer + 1, after
    top[HEIGHT], top[FREE] = 0, free
    stack.state[DEPTH] = 0


@kernel
def with_room(stack: Stack, entries: int, words: int, notes: int) -> Stack:
    more_entries, more_bits, more_trail = stack.entries, stack.bits, stack.trail
    if entries > len(more_entries):
        more_entries = np.empty((2 * entries, 3), np.int64)
        for entry in range(len(stack.entries)):
            for column in range(3):
                more_entries[entry, column] = stack.entries[entry, column]
    if words > more_bits.size:
        more_bits = np.empty(words + words // 2, np.uint64)
        for word in range(stack.bits.size):
            more_bits[word] = stack.bits[word]
    if notes > more_trail.size:
        more_trail = np.empty(2 * notes, np.uint32)
        for at in range(stack.state[USED]):
            more_trail[at] = stack.trail[at]
    return Stack(more_entries, stack.levels, stack.path, stack.state, more_bits, more_trail)
