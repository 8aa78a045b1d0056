"""Cuts baskets down to their frequent items, ranks those, and lists each one's holders.

With few frequent items a basket becomes a row of bits. With many, it becomes a list of ranks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, kernel, step
from basketwatch.mining.rows import Rows, code_limit, compact, starts_of

_WORDS_WORTH_A_LIST = 6  # transposing this many words of a basket costs what walking its list does
_MAX_ROW_WORDS = 24 << 20
_ITEMS_AT_ONCE = 4096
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


@step
def _mark_starts(starts: Ints, basket: int, first: int, steps: Codes) -> int:
    """Count the baskets that start at each place from `first` on. Returns the next basket.

    A running sum then gives each item's basket. A loop for each basket would mispredict its end.
    """
    for place in range(steps.size):
        steps[place] = 0
    while starts[basket] < first + steps.size:
        steps[np.uint64(starts[basket] - first)] += 1
        basket += 1
    return basket


@kernel
def _set_rows(baskets: Rows, ranks: Codes, ranked: Ranked, first: int, filled: Ints) -> int:
    """An item that is not frequent sets a bit past the last rank, and a holder past the last."""
    past_last, columns, holders = np.uint64(ranked.codes.size), ranked.columns, ranked.holders
    steps, basket = np.empty(_ITEMS_AT_ONCE, np.uint32), 1
    number = np.uint64(first)
    for start in range(0, baskets.items.size, _ITEMS_AT_ONCE):
        items = baskets.items[start : start + _ITEMS_AT_ONCE]
        basket = _mark_starts(baskets.starts, basket, start, steps[: items.size])
        for place in range(items.size):
            number += steps[place]
            rank = np.uint64(ranks[items[place]])
            columns[rank >> np.uint64(6), number] |= np.uint64(1) << (rank & np.uint64(63))
            hole = filled[rank]
            holders[np.uint64(hole)] = number
            filled[rank] = hole + (rank != past_last)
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
