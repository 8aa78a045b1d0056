"""Cuts baskets down to their frequent items, ranks those, and lists each one's holders.

With few frequent items a basket becomes a row of bits. With many, it becomes a list of ranks.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, kernel, step
from basketwatch.mining.rows import Rows, code_limit, compact
from basketwatch.mining.threads import in_threads, thread_count

_WORDS_WORTH_A_LIST = 6  # transposing this many words of a basket costs what walking its list does
_MAX_ROW_WORDS = 24 << 20
_WORTH_THREADS, _WORTH_THREADS_A_PART = 300_000, 10_000  # items
_SPARE_HOLDERS = 32  # for what is not frequent: one for each thread, a cache line apart
_ITEMS_AT_ONCE = 4096
_CELLS_AT_ONCE = 1 << 17
_SPARSE_FROM = 20_000  # codes: a small block of a huge catalogue is numbered afresh


class Ranked(NamedTuple):
    """Baskets cut down to their frequent items, which are numbered from the most frequent.

    One of `rows` and `cells` is empty.
    """

    codes: Codes  # by rank
    rows: Words  # [basket, rank // 64], with a bit for each rank
    cells: Codes  # each basket's ranks in ascending order, then one past the last rank
    holder_starts: Ints  # by rank, into `holders`
    holders: Codes  # the baskets that hold a rank: their numbers, or their starts in `cells`


def rank_items(parts: Sequence[Rows], min_count: int, with_rarer: bool) -> Ranked:
    """Rank several parts as one. `with_rarer` tells that a root's rarer partners will be needed."""
    baskets = items = limit = 0
    for part in parts:
        baskets, items = baskets + part.size, items + part.items.size
        limit = max(limit, code_limit(part.items))
    if limit > _SPARSE_FROM + 16 * items:
        starts, joined = Rows.join(parts)
        codes, places = compact(joined)
        ranked = rank_items([Rows(starts, places)], min_count, with_rarer)
        return ranked._replace(codes=codes[ranked.codes])
    counts = np.zeros(limit, np.uint32)
    for part in parts:
        _count_items(part.items, counts)
    keys = _frequent_keys(counts, min_count)
    keys.sort()
    codes, ranks, holder_starts, words = _number(keys, counts)

    width, held = codes.size // 64 + 1, int(holder_starts[-1])
    holders, filled, used = np.empty(held + _SPARE_HOLDERS, np.uint32), holder_starts.copy(), 0
    words = width * held // 2 if with_rarer else words
    if words <= _WORDS_WORTH_A_LIST * held and width * baskets <= _MAX_ROW_WORDS:
        rows = np.zeros((baskets, width), np.uint64)
        ranked = Ranked(codes, rows, holders[:0], holder_starts, holders)
        if items > _WORTH_THREADS + _WORTH_THREADS_A_PART * len(parts) and thread_count(True) > 1:
            in_threads(partial(_set_half, parts, ranks, ranked), 2)
            return ranked
        for part in parts:
            used = _set_rows(part, ranks, ranked, used, filled, 1)
        return ranked
    cells = np.empty(holders.size + baskets, np.uint32)
    ranked = Ranked(codes, np.zeros((0, 0), np.uint64), cells, holder_starts, holders)
    dealt = filled.copy()
    for part in parts:
        used = _reserve_cells(part, ranks, ranked, used, filled, dealt)
    _sort_cells(ranked, dealt, filled)
    return ranked


def _set_half(parts: Sequence[Rows], ranks: Codes, ranked: Ranked, half: int) -> None:
    """The second half fills each rank's holders from the end, so it need not know the first's."""
    starts, first = ranked.holder_starts, 0
    filled = np.append(starts[1:], ranked.holders.size) - 1 if half else starts.copy()
    for part in parts:
        begin, end = part.size * half // 2, part.size * (half + 1) // 2
        _set_rows(part.part(begin, end), ranks, ranked, first + begin, filled, -1 if half else 1)
        first += part.size


@kernel
def _count_items(items: Codes, counts: Codes) -> None:
    for item in items:
        counts[item] += 1


@kernel
def _frequent_keys(counts: Codes, min_count: int) -> Ints:
    """A number for each frequent item, with its code in the low half. The commonest sort first."""
    frequent = 0
    for code in range(counts.size):
        frequent += counts[code] >= min_count
    keys = np.empty(frequent, np.int64)
    for code in range(counts.size):
        if counts[code] >= min_count:
            frequent -= 1
            keys[frequent] = code - (int(counts[code]) << 32)
    return keys


@kernel
def _number(keys: Ints, counts: Codes) -> tuple[Codes, Codes, Ints, int]:
    """Each rank's code, each code's rank, the holders' starts, and the row words to transpose."""
    codes, ranks = np.empty(keys.size, np.uint32), np.full(counts.size, keys.size, np.uint32)
    starts, words = np.zeros(keys.size + 1, np.int64), 0
    for rank in range(keys.size):
        code = keys[rank] & 0xFFFFFFFF
        codes[rank], ranks[code] = code, rank
        starts[rank + 1] = starts[rank] + counts[code]
        words += int(counts[code]) * (rank // 64 + 1)
    return codes, ranks, starts, words


@step
def _mark_starts(starts: Ints, basket: int, first: int, steps: Codes) -> int:
    """Count the baskets that start at each place from `first` on. Returns the next basket.

    A running sum then gives each item's basket. A loop for each basket would mispredict its end.
    """
    for place in range(steps.size):
        steps[place] = 0
    later = starts[basket:]
    for passed in range(later.size):
        if later[passed] >= first + steps.size:
            break
        steps[np.uint64(later[passed] - first)] += 1
    return basket + passed


@kernel
def _set_rows(
    baskets: Rows, ranks: Codes, ranked: Ranked, first: int, filled: Ints, onward: int
) -> int:
    """An item that is not frequent sets a bit past the last rank, and a holder past the last."""
    past_last, rows, holders = np.uint64(ranked.codes.size), ranked.rows, ranked.holders
    steps, basket = np.empty(_ITEMS_AT_ONCE, np.uint32), 1
    number, word = np.uint64(first), np.uint64(0)
    for start in range(0, baskets.items.size, _ITEMS_AT_ONCE):
        items = baskets.items[start : start + _ITEMS_AT_ONCE]
        basket = _mark_starts(baskets.starts, basket, start, steps[: items.size])
        for place in range(items.size):
            number += steps[place]
            rank = np.uint64(ranks[items[place]])
            bit = np.uint64(1) << (rank & np.uint64(63))
            if past_last < 64:  # a row of one word need not wait for its last write
                rows[number, 0] = word = (np.uint64(0) if steps[place] else word) | bit
            else:
                rows[number, rank >> np.uint64(6)] |= bit
            hole = filled[rank]
            holders[np.uint64(hole)] = number
            filled[rank] = hole + (onward if rank != past_last else 0)
    return first + baskets.starts.size - 1


@kernel
def _reserve_cells(
    baskets: Rows, ranks: Codes, ranked: Ranked, used: int, filled: Ints, dealt: Ints
) -> int:
    """Cells are sorted a stretch at a time, while the processor's cache still holds them."""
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
        if used // _CELLS_AT_ONCE != first // _CELLS_AT_ONCE:
            _sort_cells(ranked, dealt, filled)
    return used


@kernel
def _sort_cells(ranked: Ranked, dealt: Ints, filled: Ints) -> None:
    """Deal the ranks back to their baskets, last first, which sorts without comparing.

    Until a basket is full, its first cell says how many cells are still empty.
    """
    cells = ranked.cells
    for rank in range(ranked.codes.size - 1, -1, -1):
        for at in range(dealt[rank], filled[rank]):
            first = ranked.holders[at]
            empty = cells[first] - 1
            cells[first] = empty
            cells[first + empty] = rank
        dealt[rank] = filled[rank]
