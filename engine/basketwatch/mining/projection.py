"""Cuts a search into a part for each frequent item: bitmaps over just the baskets that hold it.

With few frequent items a basket is a row of bits, and a part is drawn by transposing its rows.
With many, a basket is a list of ranks, and a part is drawn by walking its lists.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, kernel, popcount, step
from basketwatch.mining.rows import Rows, code_limit, compact, starts_of

_WORDS_WORTH_A_LIST = 6  # transposing this many words of a basket costs what walking its list does
_MAX_ROW_WORDS = 24 << 20
_SPARSE_FROM = 20_000  # codes: a small block of a huge catalogue is numbered afresh


class Ranked(NamedTuple):
    """Baskets cut down to their frequent items, which are numbered from the most frequent.

    One of `columns` and `cells` is empty.
    """

    codes: Codes  # by rank
    columns: Words  # [rank // 64, basket], with a bit for each rank
    cells: Codes  # each basket's ranks in ascending order, then one past the last rank
    holder_starts: Ints  # by rank, into `holders`
    holders: Codes  # the baskets that hold a rank: their numbers, or their starts in `cells`


def rank_items(parts: Sequence[Rows], min_count: int, with_rarer: bool) -> Ranked:
    """Rank several parts as one. `with_rarer` tells that a root's rarer partners will be needed."""
    limit = max((code_limit(part.items) for part in parts), default=0)
    if limit > _SPARSE_FROM + 16 * sum(part.items.size for part in parts):
        starts, items = Rows.join(parts)
        codes, places = compact(items)
        ranked = rank_items([Rows(starts, places)], min_count, with_rarer)
        return ranked._replace(codes=codes[ranked.codes])
    counts = np.zeros(limit, np.int64)
    for part in parts:
        _count_items(part.items, counts)
    frequent = np.flatnonzero(counts >= min_count)
    codes = frequent[np.argsort(-counts[frequent], kind="stable")].astype(np.uint32)
    ranks = np.full(counts.size, codes.size, np.uint32)
    ranks[codes] = np.arange(codes.size)

    counts, baskets = counts[codes], sum(part.size for part in parts)
    holder_starts, width = starts_of(counts), (codes.size + 63) // 64
    holders, filled, used = np.empty(holder_starts[-1] + 1, np.uint32), holder_starts.copy(), 0
    words = width * holders.size // 2 if with_rarer else counts @ (np.arange(codes.size) // 64 + 1)
    if words <= _WORDS_WORTH_A_LIST * holders.size and width * baskets <= _MAX_ROW_WORDS:
        columns = np.zeros((width + 1, baskets), np.uint64)
        ranked = Ranked(codes, columns, np.zeros(0, np.uint32), holder_starts, holders)
        for part in parts:
            used = _set_rows(part, ranks, ranked, used, filled)
        return ranked
    cells = np.empty(holders.size + baskets, np.uint32)
    ranked = Ranked(codes, np.zeros((0, 0), np.uint64), cells, holder_starts, holders)
    for part in parts:
        used = _reserve_cells(part, ranks, ranked, used, filled)
    _sort_cells(ranked)
    return ranked


@kernel
def _count_items(items: Codes, counts: Ints) -> None:
    for item in items:
        counts[item] += 1


@kernel
def _set_rows(baskets: Rows, ranks: Codes, ranked: Ranked, first: int, filled: Ints) -> int:
    """An item that is not frequent sets a bit past the last rank, and a holder past the last."""
    past_last, columns, holders = ranked.codes.size, ranked.columns, ranked.holders
    for basket in range(baskets.starts.size - 1):
        number = np.uint64(first + basket)
        for item in baskets.items[baskets.starts[basket] : baskets.starts[basket + 1]]:
            rank = np.uint64(ranks[item])
            columns[rank >> np.uint64(6), number] |= np.uint64(1) << (rank & np.uint64(63))
            holders[np.uint64(filled[rank])] = number
            filled[rank] += ranks[item] != past_last
    return first + baskets.starts.size - 1


@kernel
def _reserve_cells(baskets: Rows, ranks: Codes, ranked: Ranked, used: int, filled: Ints) -> int:
    past_last, cells = ranked.codes.size, ranked.cells
    for basket in range(baskets.starts.size - 1):
        first = used
        for place in range(baskets.starts[basket], baskets.starts[basket + 1]):
            cells[used] = ranks[baskets.items[place]]
            used += cells[used] != past_last
        for cell in range(first, used):
            ranked.holders[filled[cells[cell]]] = first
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
