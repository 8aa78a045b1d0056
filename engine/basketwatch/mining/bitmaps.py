"""Counts given itemsets in baskets, with one bitmap for each item."""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.index import index_rows
from basketwatch.mining.jit import Codes, Flags, Ints, Words, kernel, popcount
from basketwatch.mining.rows import Itemsets, Rows, code_limit, compact


class Probe(NamedTuple):
    """Itemsets made ready for counting, in any number of places."""

    codes: Codes  # the items that occur, ascending
    rows: Rows  # the itemsets, as places in `codes`

    @classmethod
    def of(cls, itemsets: Rows) -> "Probe":
        codes, places = compact(itemsets.items)
        return cls(codes, Rows(itemsets.starts, places))


class _Drawn(NamedTuple):
    codes: Codes  # ascending
    bits: Words  # one row for each


class Bitmaps:
    """Some baskets, and the bitmaps of the items that have been asked for so far."""

    def __init__(self, baskets: Rows) -> None:
        self.baskets = baskets
        # Replaced whole, never changed, so that several threads can count at once.
        self._drawn = _Drawn(
            np.zeros(0, np.uint32), np.zeros((0, (baskets.size + 63) // 64), np.uint64)
        )

    def count(self, probe: Probe) -> Ints:
        """How many of the baskets hold each itemset."""
        everywhere = np.ones((1, probe.rows.size), np.bool_)
        return self.count_within(probe, np.array([[0, self.baskets.size]]), everywhere)

    def count_within(self, probe: Probe, ranges: Ints, wanted: Flags) -> Ints:
        """Each itemset's count in those ranges of baskets where `wanted[range, itemset]`."""
        drawn = self._drawn
        rows = _rows_of(drawn.codes, probe.codes)
        if rows.size < probe.codes.size:
            self._drawn = drawn = self._draw(drawn, probe.codes)
            rows = _rows_of(drawn.codes, probe.codes)
        return _count(drawn.bits, rows, probe.rows, ranges, wanted)

    def _draw(self, drawn: _Drawn, codes: Codes) -> _Drawn:
        codes = compact(np.concatenate([drawn.codes, codes]))[0]
        # The spare last row takes the items that nobody has asked for.
        bits = np.zeros((codes.size + 1, drawn.bits.shape[1]), np.uint64)
        limit = max(code_limit(codes), code_limit(self.baskets.items))
        row_of_item = np.full(limit, codes.size, np.uint32)
        row_of_item[codes] = np.arange(codes.size)
        _set_bits(self.baskets, row_of_item, bits)
        return _Drawn(codes, bits)


def maximal_among(rows: Rows) -> Itemsets:
    """The distinct rows that no other row contains, each with how often it is there."""
    rows = rows.sorted_items()
    distinct, places = index_rows(rows).groups()
    return uncontained(Itemsets(rows.take(distinct), np.bincount(places)))


def uncontained(distinct: Itemsets) -> Itemsets:
    """Those of some distinct itemsets that are neither empty nor a subset of another."""
    containers = Bitmaps(distinct.rows).count(Probe.of(distinct.rows))
    return distinct.where((containers == 1) & (distinct.rows.lengths > 0))


def count_in_bitmaps(bits: Words, baskets: int, probe: Probe) -> Ints:
    """Each itemset's count, given one bitmap for each of the probe's codes."""
    everywhere = np.ones((1, probe.rows.size), np.bool_)
    return _count(
        bits, np.arange(probe.codes.size), probe.rows, np.array([[0, baskets]]), everywhere
    )


@kernel
def _rows_of(drawn: Codes, wanted: Codes) -> Ints:
    """Each wanted code's place among the drawn ones, up to the first that is not there."""
    rows = np.empty(wanted.size, np.int64)
    found = 0
    for row, code in enumerate(drawn):
        if found < wanted.size and wanted[found] == code:
            rows[found] = row
            found += 1
    return rows[:found]


@kernel
def _set_bits(baskets: Rows, row_of_item: Codes, bits: Words) -> None:
    for basket in range(baskets.starts.size - 1):
        bit = np.uint64(1) << np.uint64(basket & 63)
        for place in range(baskets.starts[basket], baskets.starts[basket + 1]):
            bits[row_of_item[baskets.items[place]], basket >> 6] |= bit


@kernel
def _count(bits: Words, rows: Ints, itemsets: Rows, ranges: Ints, wanted: Flags) -> Ints:
    starts, items = itemsets
    counts = np.zeros(starts.size - 1, np.int64)
    flat, width = bits.reshape(-1), bits.shape[1]
    shared = np.empty(width, np.uint64)
    ones = ~np.uint64(0)
    for at in range(len(ranges)):
        first, end = ranges[at, 0], ranges[at, 1]
        if first == end:
            continue
        skipped, words = first >> 6, ((end - 1) >> 6) - (first >> 6) + 1
        for itemset in range(counts.size):
            if not wanted[at, itemset]:
                continue
            for word in range(words):
                shared[word] = ones
            shared[0] = ones << np.uint64(first & 63)
            shared[words - 1] &= ones >> np.uint64(-end & 63)
            for place in range(starts[itemset], starts[itemset + 1]):
                offset = np.uint64(rows[items[place]] * width + skipped)
                for word in range(words):
                    shared[word] &= flat[offset + np.uint64(word)]
            count = 0
            for word in range(words):
                count += popcount(shared[word])
            counts[itemset] += count
    return counts
