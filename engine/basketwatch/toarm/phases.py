"""The three phases of TOARM (Wang, Tseng and Hong, 2006), in whole counts.

docs/algorithms.md says where they differ from the paper, and why.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.mining.bitmaps import Probe, Ranges
from basketwatch.mining.index import index_rows
from basketwatch.mining.jit import Flags, Ints
from basketwatch.mining.rows import Itemsets, Rows
from basketwatch.relation.blocks import Piece, Tuples


class Candidates(NamedTuple):
    itemsets: Rows
    appearing: Ints  # the count in the tuples that hold it
    upper_bounds: Ints  # with the most that the other tuples can add
    # Every place where a candidate is stored, as two columns.
    in_tuple: Ints
    candidate: Ints


class Reduced(NamedTuple):
    """The candidates' fates. Those that are in neither are pruned."""

    accepted: Flags
    remaining: Flags


def hidden_count(tuples: Tuples) -> int:
    """The most that an itemset can occur without being stored in any tuple."""
    return int((tuples.min_counts - 1).sum())


def generate_candidates(tuples: Tuples, min_count: int) -> Candidates:
    """Phase 1. The candidates hold every answer if `min_count` exceeds the `hidden_count`."""
    rows, counts = tuples.patterns
    in_tuple = np.arange(tuples.baskets.size).repeat(tuples.pattern_counts)
    firsts, itemset = index_rows(rows).groups()

    # Lemma 2 holds only if every tuple stores all that reaches its share of the minimum count.
    shares = -(-min_count * tuples.baskets // tuples.baskets.sum())
    gathered = np.full(firsts.size, (tuples.min_counts > shares).any())
    gathered[itemset[counts >= shares[in_tuple]]] = True

    places = np.flatnonzero(gathered[itemset])
    in_tuple, candidate = in_tuple[places], (gathered.cumsum() - 1)[itemset[places]]
    appearing = _sums(candidate, counts[places])
    cannot_hide = _sums(candidate, (tuples.min_counts - 1)[in_tuple])
    upper_bounds = appearing + hidden_count(tuples) - cannot_hide
    return Candidates(rows.take(firsts[gathered]), appearing, upper_bounds, in_tuple, candidate)


def reduce_candidates(candidates: Candidates, min_count: int) -> Reduced:
    """Phase 2. A superset's bound is never higher (Lemma 5), so supersets go with their subsets."""
    possible = candidates.upper_bounds >= min_count
    known = candidates.upper_bounds == candidates.appearing
    return Reduced(accepted=possible & known, remaining=possible & ~known)


def missing_from(tuples: Tuples, candidates: Candidates, remaining: Flags) -> Flags:
    """For each tuple and each remaining candidate, whether its count there is unknown."""
    missing = np.ones((tuples.baskets.size, np.count_nonzero(remaining)), np.bool_)
    missing[tuples.min_counts == 1] = False
    places = np.flatnonzero(remaining[candidates.candidate])
    columns = (remaining.cumsum() - 1)[candidates.candidate[places]]
    missing[candidates.in_tuple[places], columns] = False
    return missing


def rescan_candidates(
    pieces: Sequence[Piece],
    candidates: Candidates,
    reduced: Reduced,
    missing: Flags,
    min_count: int,
) -> Itemsets:
    """Phase 3: count each remaining candidate in just the blocks where it is missing."""
    remaining = np.flatnonzero(reduced.remaining)
    probe = Probe.of(candidates.itemsets.take(remaining))
    rescanned, first = np.zeros((1, remaining.size), np.int64), 0
    for piece in pieces if remaining.size else ():
        bounds = piece.pick(piece.blocks.ranges)
        wanted, first = missing[first : first + len(bounds)], first + len(bounds)
        if wanted.any():
            ranges = Ranges(bounds, np.zeros(len(bounds), np.int64), wanted)
            piece.blocks.bitmaps.count_within(probe, ranges, rescanned)
    counts = candidates.appearing.copy()
    counts[remaining] += rescanned[0]
    return Itemsets(candidates.itemsets, counts).where(counts >= min_count)


def _sums(groups: Ints, values: Ints) -> Ints:
    return np.bincount(groups, values).astype(np.int64)  # doubles are exact below 2^53
