"""Cuts a search into a part for each frequent item: bitmaps over just the baskets that hold it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, kernel, step
from basketwatch.mining.rows import Rows, code_limit, starts_of


class Ranked(NamedTuple):
    """Baskets cut down to their frequent items, which are numbered from the most frequent."""

    codes: Codes  # by rank
    cells: Codes  # each basket's ranks in ascending order, then one past the last rank
    holder_starts: Ints  # by rank, into `holders`
    holders: Codes  # for each basket that holds a rank, where it starts in `cells`


def rank_items(parts: Sequence[Rows], min_count: int) -> Ranked:
    """Rank the baskets of several parts as one, without first copying them together."""
    counts = np.zeros(max((code_limit(part.items) for part in parts), default=0), np.int64)
    for part in parts:
        _count_items(part.items, counts)
    frequent = np.flatnonzero(counts >= min_count)
    codes = frequent[np.argsort(-counts[frequent], kind="stable")].astype(np.uint32)
    ranks = np.full(counts.size, codes.size, np.uint32)
    ranks[codes] = np.arange(codes.size)

    holder_starts = starts_of(counts[codes])
    holders = np.empty(holder_starts[-1], np.uint32)
    cells = np.empty(holders.size + sum(part.size for part in parts) + 1, np.uint32)
    filled, used = holder_starts.copy(), 0
    for part in parts:
        used = _rank_baskets(part, ranks, cells, used, holders, filled)
    ranked = Ranked(codes, cells, holder_starts, holders)
    _sort_cells(ranked)
    return ranked


@kernel
def _count_items(items: Codes, counts: Ints) -> None:
    for item in items:
        counts[item] += 1


@kernel
def _rank_baskets(
    baskets: Rows, ranks: Codes, cells: Codes, used: int, holders: Codes, filled: Ints
) -> int:
    """List each rank's holders, and reserve each basket's cells."""
    past_last = filled.size - 1
    for basket in range(baskets.starts.size - 1):
        first = used
        for place in range(baskets.starts[basket], baskets.starts[basket + 1]):
            cells[used] = ranks[baskets.items[place]]
            used += cells[used] != past_last
        for cell in range(first, used):
            holders[filled[cells[cell]]] = first
            filled[cells[cell]] += 1
        cells[used] = past_last
        cells[first] = used - first
        used += used > first
    return used


@kernel
def _sort_cells(ranked: Ranked) -> None:
    """Deal the ranks back to their baskets, last first, which sorts without comparing.

    Until a basket is full, its first cell says how many cells are still empty.
    """
    cells = ranked.cells
    for rank in range(ranked.codes.size - 1, -1, -1):
        for at in range(ranked.holder_starts[rank], ranked.holder_starts[rank + 1]):
            first = ranked.holders[at]
            empty = cells[first] - 1
            cells[first] = empty
            cells[first + empty] = rank


@step
def find_partners(
    ranked: Ranked, root: int, bound: int, min_count: int, tallies: Ints, partners: Ints
) -> int:
    """List the ranks below `bound` that are frequent together with `root`, itself included.

    Tallies count up from the root's place in `holders`. That is above every tally of an earlier
    root, so they never need clearing.
    """
    base = ranked.holder_starts[root]
    found = 0
    for at in range(base, ranked.holder_starts[root + 1]):
        cell = np.uint64(ranked.holders[at])
        while ranked.cells[cell] < bound:
            rank = ranked.cells[cell]
            tally = max(tallies[rank], base) + 1
            tallies[rank] = tally
            if tally == base + min_count:
                partners[found] = rank
                found += 1
            cell += np.uint64(1)
    return found


@step
def fill_bitmaps(ranked: Ranked, root: int, bound: int, offsets: Codes, bits: Words) -> None:
    """Set a bit for each of the root's baskets in the bitmap that starts at each rank's offset."""
    base = ranked.holder_starts[root]
    for basket in range(ranked.holder_starts[root + 1] - base):
        word, bit = np.uint64(basket >> 6), np.uint64(1) << np.uint64(basket & 63)
        cell = np.uint64(ranked.holders[base + basket])
        while ranked.cells[cell] < bound:
            bits[offsets[ranked.cells[cell]] + word] |= bit
            cell += np.uint64(1)
