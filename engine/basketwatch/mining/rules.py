"""Derives association rules from counted itemsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketwatch.errors import TooCostlyError
from basketwatch.mining.index import Index, find_row, index_rows
from basketwatch.mining.jit import Codes, Ints, kernel, popcount, step
from basketwatch.mining.miner import MAX_ROWS, Search
from basketwatch.mining.rows import Itemsets, Rows, code_limit, starts_of
from basketwatch.mining.thresholds import small_ratio

_LEFT, _RIGHT = 1, 2
_MAX_SPLITS = 20  # tried for each rule that an answer may hold


@dataclass(frozen=True)
class RuleSearch:
    """Which rules to keep."""

    confidence: float
    max_consequent: int = 1
    antecedent: tuple[int, ...] = ()  # items that must be on the left
    consequent: tuple[int, ...] = ()  # and on the right
    prune: bool = False
    max_rows: int = MAX_ROWS


class Rules(NamedTuple):
    """Each rule as three row numbers in one table of itemsets."""

    itemsets: Itemsets
    whole: Ints
    antecedent: Ints
    consequent: Ints

    @property
    def size(self) -> int:
        return self.whole.size

    def take(self, chosen: Ints) -> "Rules":
        return Rules(self.itemsets, *(column[chosen] for column in self[1:]))

    def keys(self) -> Rows:
        """Each rule as one ascending row: an item on the left is even, one on the right odd."""
        whole = self.itemsets.rows.take(self.whole)
        right = self.itemsets.rows.take(self.consequent)
        return Rows(whole.starts, _mark_right(whole, right))


class _Filter(NamedTuple):
    numerator: int
    denominator: int
    max_consequent: int
    prune: bool
    sides: Codes  # by item: where it must be, or 0


def derive_rules(itemsets: Itemsets, wanted: RuleSearch, wholes: int | None = None) -> Rules:
    """Split the first `wholes` itemsets (or all). Their subsets must be among the itemsets."""
    itemsets = itemsets.sorted_items()
    named = (*wanted.antecedent, *wanted.consequent)
    sides = np.zeros(max(code_limit(itemsets.rows.items), max(named, default=0) + 1), np.uint32)
    sides[list(wanted.antecedent)] |= _LEFT
    sides[list(wanted.consequent)] |= _RIGHT
    kept = _Filter(*small_ratio(wanted.confidence), wanted.max_consequent, wanted.prune, sides)
    wholes = itemsets.size if wholes is None else wholes
    found, complete = _derive(
        index_rows(itemsets.rows), itemsets.counts, wholes, kept, wanted.max_rows
    )
    if not complete:
        raise TooCostlyError(
            f"the rules pass the limit of {wanted.max_rows:,} rows, or the work allowed for them; "
            "raise the support or confidence, or lower max_length or max_consequent"
        )
    return Rules(itemsets, *np.ascontiguousarray(found.reshape(-1, 3).T, np.int64))


def union_of(found: Sequence[Rules], with_single_items: bool = False) -> tuple[Rows, Ints]:
    """The distinct rules of several sets: their itemsets, and three rows of numbers in those.

    The rows are the wholes, the antecedents and the consequents.
    """
    rows = Rows.join([rules.itemsets.rows for rules in found])
    shifts = starts_of(np.array([rules.itemsets.size for rules in found]))
    parts = np.hstack([np.stack(rules[1:]) + at for rules, at in zip(found, shifts, strict=False)])
    firsts = index_rows(rows).firsts
    parts = firsts[parts]
    parts = parts[:, np.unique(parts[0] * rows.size + parts[2], return_index=True)[1]]
    used = np.zeros(rows.size, np.bool_)
    used[parts] = True
    if with_single_items:
        used[firsts[rows.lengths == 1]] = True
    return rows.take(np.flatnonzero(used)), (used.cumsum() - 1)[parts]


def pick_from_frequent(frequent: Itemsets, wanted: Search) -> Itemsets:
    """What a search would find, read off all the frequent itemsets."""
    kept = frequent.rows.holding(wanted.required) if wanted.required else frequent.counts > 0
    if wanted.family != "itemsets":
        # One that implies another item is not closed. One that has any rule is not maximal.
        confidence = 1.0 if wanted.family == "closed" else 0.0
        search = RuleSearch(confidence, max_rows=frequent.rows.items.size)
        kept[derive_rules(frequent, search).antecedent] = False
    return wanted.within_length(frequent.where(kept))


@step
def _subset(index: Index, whole: int, mask: int, scratch: Codes) -> int:
    """The row of the subset that `mask` picks from a row's items."""
    first, length = index.rows.starts[whole], 0
    for place in range(index.rows.starts[whole + 1] - first):
        scratch[length] = index.rows.items[first + place]
        length += (mask >> place) & 1
    return find_row(index, scratch, 0, length)


@step
def _shorter_rule_as_confident(
    index: Index, counts: Ints, whole: int, left: int, right: int, scratch: Codes
) -> tuple[bool, int]:
    """Also returns how many shorter left sides were tried."""
    left_count = counts[_subset(index, whole, left, scratch)]
    shorter, tried = (left - 1) & left, 0
    while shorter:
        tried += 1
        together = counts[_subset(index, whole, shorter | right, scratch)]
        if together * left_count >= counts[whole] * counts[_subset(index, whole, shorter, scratch)]:
            return True, tried
        shorter = (shorter - 1) & left
    return False, tried


@kernel
def _derive(
    index: Index, counts: Ints, wholes: int, kept: _Filter, max_rows: int
) -> tuple[Codes, bool]:
    starts, items = index.rows
    found, used, splits = np.empty(3 * 1024, np.uint32), 0, 0
    scratch, waiting = np.empty(64, np.uint32), np.empty(64 * 64, np.int64)
    for whole in range(wholes):
        everything = (1 << (starts[whole + 1] - starts[whole])) - 1
        fixed_left = fixed_right = 0
        for place in range(starts[whole + 1] - starts[whole]):
            side = int(kept.sides[items[starts[whole] + place]])
            fixed_left |= (side & _LEFT) << place
            fixed_right |= (side >> 1) << place

        # Right sides grow an item at a time. Confidence only falls as they do.
        waiting[0], height = fixed_right, 0 if fixed_left & fixed_right else 1
        while height:
            height -= 1
            right = waiting[height]
            left, size = everything - right, popcount(np.uint64(right))
            if not left or size > kept.max_consequent:
                continue
            if right:
                splits += 1
                antecedent = _subset(index, whole, left, scratch)
                if counts[whole] * kept.denominator < counts[antecedent] * kept.numerator:
                    continue
                dropped = False
                if kept.prune:
                    dropped, tried = _shorter_rule_as_confident(
                        index, counts, whole, left, right, scratch
                    )
                    splits += tried
                if not dropped:
                    if used == found.size:
                        found = _doubled(found)
                    found[used], found[used + 1] = whole, antecedent
                    found[used + 2] = _subset(index, whole, right, scratch)
                    used += 3
                if used > 3 * max_rows or splits > _MAX_SPLITS * max_rows:
                    return found, False
            bit = 1
            while bit <= everything and size < kept.max_consequent:
                if bit > right - fixed_right and bit & left & ~fixed_left:
                    waiting[height] = right | bit
                    height += 1
                bit <<= 1
    return found[:used], True


@kernel
def _doubled(array: Codes) -> Codes:
    longer = np.empty(2 * array.size, np.uint32)
    for at in range(array.size):
        longer[at] = array[at]
    return longer


@kernel
def _mark_right(whole: Rows, right: Rows) -> Codes:
    marked = np.empty(whole.items.size, np.uint32)
    for rule in range(whole.starts.size - 1):
        at = right.starts[rule]
        for place in range(whole.starts[rule], whole.starts[rule + 1]):
            on_right = at < right.starts[rule + 1] and right.items[at] == whole.items[place]
            marked[place] = 2 * whole.items[place] + on_right
            at += on_right
    return marked
