"""Draws one root's part of a search: its partners' bitmaps, over just the baskets that hold it.

Baskets that are rows of bits are transposed. Those that are lists of ranks are walked twice.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, popcount, step
from basketwatch.mining.ranking import Ranked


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
    words, found = (holders.size + 63) >> 6, 0
    for first in range(0, bound, 64):
        square, column = bits[(first + 1) * words :], ranked.columns[first >> 6]
        for at in range(holders.size):
            square[at] = column[holders[at]]
        for at in range(holders.size, 64 * words):
            square[at] = 0
        _transpose(square, words)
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
def _transpose(square: Words, words: int) -> None:
    """Of 64 runs of `words` words, swap bit j of run i with bit i of run j, in every word."""
    half, mask = 32, np.uint64(0xFFFFFFFF)
    while half:
        shift = np.uint64(half)
        for run in range(0, 64, 2 * half):
            upper, lower = square[run * words :], square[(run + half) * words :]
            for word in range(half * words):
                swapped = ((upper[word] >> shift) ^ lower[word]) & mask
                upper[word] ^= swapped << shift
                lower[word] ^= swapped
        half >>= 1
        mask ^= mask << np.uint64(half)


@step
def tally_lists(ranked: Ranked, root: int, bound: int, min_count: int, partners: Partners) -> int:
    """Find the partners below `bound`, and return their number.

    Tallies start above every tally of an earlier root, so they never need clearing.
    """
    base, tallies = ranked.holder_starts[root], partners.tallies
    words, found = (ranked.holder_starts[root + 1] - base + 63) >> 6, 0
    for at in range(base, ranked.holder_starts[root + 1]):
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
        cell = np.uint64(ranked.holders[base + basket])
        while ranked.cells[cell] < bound:
            bits[offsets[ranked.cells[cell]] + word] |= bit
            cell += np.uint64(1)
