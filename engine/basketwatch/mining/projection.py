"""Draws one root's part of a search: its partners' bitmaps, of just the baskets that hold it.

Baskets that are rows of bits are transposed. Those that are lists of ranks are walked twice.
Bitmaps of all the baskets are masked, and keep their length.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, popcount, prefetch, step
from basketwatch.mining.layouts import Ranked

_AHEAD = 24  # holders: a root's baskets lie far apart, and each would be a wait for memory


class Partners(NamedTuple):
    """The ranks that are frequent together with a root, itself included."""

    ranks: Ints
    tallies: Ints  # by rank: its count with the root, plus the root's place in `holders`
    offsets: Codes  # by rank: where its bitmap starts, or 0, which is scratch


@step
def transpose_rows(
    ranked: Ranked, root: int, bound: int, min_count: int, partners: Partners, bits: Words
) -> int:
    """Draw the bitmap of every rank below `bound`. Returns how many of them are partners."""
    base = ranked.holder_starts[root]
    holders = ranked.holders[base : ranked.holder_starts[root + 1]]
    words, width, found = (holders.size + 63) >> 6, (bound + 63) >> 6, 0
    if bound == 1:  # the commonest item has the most holders, and needs no bitmap
        partners.ranks[0], partners.tallies[0] = 0, holders.size
        return 1
    _gather(ranked.rows, holders, width, bits[words:])
    for first in range(0, bound, 64):
        square = bits[(first + 1) * words :]
        for at in range(holders.size, 64 * words):
            square[at] = 0
        _transpose(square, words, min(64, bound - first))
        for rank in range(first, min(first + 64, bound)):
            bitmap, count = square[(rank - first) * words :], 0
            for word in range(words):
                count += popcount(bitmap[word])
            if count >= min_count:
                partners.ranks[found], partners.tallies[rank] = rank, base + count
                partners.offsets[rank] = (rank + 1) * words
                found += 1
    return found


@step
def _gather(rows: Words, holders: Codes, width: int, squares: Words) -> None:
    """Copy each of the first `width` words of the holders' rows into a square of its own."""
    square_size = np.uint64((holders.size + 63) & -64)
    if width == 1:
        for at in range(holders.size):
            squares[at] = rows[holders[at], 0]
        return
    for at in range(holders.size):
        ahead = holders[min(at + _AHEAD, holders.size - 1)] * rows.shape[1]
        prefetch(rows, ahead)
        prefetch(rows, ahead + width - 1)
        row, place = rows[holders[at]], np.uint64(at)
        for word in range(width):
            squares[place] = row[word]
            place += square_size


@step
def _transpose(square: Words, words: int, wanted: int) -> None:
    """Of 64 runs of `words` words, swap bit j of run i with bit i of run j, in every word.

    Only the first `wanted` runs are finished.
    """
    half, mask = 32, np.uint64(0xFFFFFFFF)
    while half:
        shift = np.uint64(half)
        for run in range(0, wanted, 2 * half):
            upper, lower = square[run * words :], square[(run + half) * words :]
            for word in range(half * words):
                swapped = ((upper[word] >> shift) ^ lower[word]) & mask
                upper[word] ^= swapped << shift
                lower[word] ^= swapped
        half >>= 1
        mask ^= mask << np.uint64(half)


@step
def mask_bitmaps(
    ranked: Ranked, root: int, bound: int, min_count: int, partners: Partners, bits: Words
) -> int:
    """Keep of each bitmap below `bound` the root's baskets. Returns how many are partners."""
    own, found = ranked.bitmaps[root], 0
    for rank in range(bound):
        offset, other, count = (found + 1) * own.size, ranked.bitmaps[rank], 0
        both = bits[offset:]
        for word in range(own.size):
            both[word] = own[word] & other[word]
            count += popcount(own[word] & other[word])
        if count >= min_count:
            partners.ranks[found], partners.offsets[rank] = rank, offset
            partners.tallies[rank] = ranked.holder_starts[root] + count
            found += 1
    return found


@step
def tally_lists(ranked: Ranked, root: int, bound: int, min_count: int, partners: Partners) -> int:
    """Find the partners below `bound`, and return their number.

    Tallies start above every tally of an earlier root, so they never need clearing.
    """
    base, tallies = ranked.holder_starts[root], partners.tallies
    words, found = (ranked.holder_starts[root + 1] - base + 63) >> 6, 0
    for at in range(base, ranked.holder_starts[root + 1]):
        prefetch(ranked.cells, ranked.holders[min(at + _AHEAD, ranked.holders.size - 1)])
        cell = np.uint64(ranked.holders[at])
        while ranked.cells[cell] < bound:
            rank = ranked.cells[cell]
            tally = max(tallies[rank], base) + 1
            tallies[rank] = tally
            if tally == base + min_count:
                partners.ranks[found] = rank
                found += 1
                partners.offsets[rank] = found * words & 0xFFFFFFFF
            cell += np.uint64(1)
    return found


@step
def draw_lists(ranked: Ranked, root: int, bound: int, offsets: Codes, bits: Words) -> None:
    """Draw the partners' bitmaps, which are all of `bits`."""
    for at in range(bits.size):
        bits[at] = 0
    base = ranked.holder_starts[root]
    for basket in range(ranked.holder_starts[root + 1] - base):
        word, bit = np.uint64(basket >> 6), np.uint64(1) << np.uint64(basket & 63)
        prefetch(ranked.cells, ranked.holders[min(base + basket + _AHEAD, ranked.holders.size - 1)])
        cell = np.uint64(ranked.holders[base + basket])
        while ranked.cells[cell] < bound:
            bits[offsets[ranked.cells[cell]] + word] |= bit
            cell += np.uint64(1)
