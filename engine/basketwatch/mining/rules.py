"""Derives association rules from counted itemsets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from basketwatch.errors import TooCostlyError, TooManyRowsError
from basketwatch.mining.index import KEY_MASK, Index, index_rows, item_key, row_with_key
from basketwatch.mining.jit import Codes, Ints, kernel, popcount, step
from basketwatch.mining.miner import MAX_ROWS, Search
from basketwatch.mining.rows import Itemsets, Rows, code_limit, starts_of
from basketwatch.mining.threads import in_threads, thread_count
from basketwatch.mining.thresholds import small_ratio

LEFT, RIGHT = 1, 2
_MAX_LENGTH = 64  # items in one itemset
_WORTH_THREADS = 10_000  # itemsets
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
    max_answer: int | None = None  # the most rows that may be sent; more is no reason to try again


class Rules(NamedTuple):
    """Each rule as three row numbers in one table of itemsets."""

    itemsets: Itemsets
    whole: Ints
    antecedent: Ints
    consequent: Ints

    @property
    def size(self) -> int:
        return self.whole.size

    def take(self, chosen: Ints) -> Rules:
        return Rules(self.itemsets, *(column[chosen] for column in self[1:]))


def derive_rules(itemsets: Itemsets, wanted: RuleSearch, wholes: int | None = None) -> Rules:
    """Split the first `wholes` itemsets (or all). Their subsets must be among the itemsets."""
    itemsets = itemsets.sorted_items()
    named = (*wanted.antecedent, *wanted.consequent)
    sides = np.zeros(max(code_limit(itemsets.rows.items), max(named, default=0) + 1), np.uint32)
    sides[list(wanted.antecedent)] |= LEFT
    sides[list(wanted.consequent)] |= RIGHT
    ratio, max_splits = small_ratio(wanted.confidence), _MAX_SPLITS * wanted.max_rows
    kept = _Filter(*ratio, wanted.max_consequent, wanted.prune, sides, max_splits)
    index, wholes = index_rows(itemsets.rows), itemsets.size if wholes is None else wholes
    threads = thread_count(wholes >= _WORTH_THREADS)

    def run(thread: int) -> tuple[Codes, int]:
        first, end = wholes * thread // threads, wholes * (thread + 1) // threads
        # There is a rule for each item at most, unless right sides may be longer than one.
        room = int(itemsets.rows.starts[end] - itemsets.rows.starts[first])
        while True:
            found = np.empty((3, min(room, wanted.max_answer or room, wanted.max_rows)), np.uint32)
            rules, splits = _split_itemsets(index, itemsets.counts, first, end, kept, found)
            _check_limits(wanted, rules, splits)
            if rules <= room:
                return found[:, :rules], splits
            room *= 8

    parts, splits = zip(*in_threads(run, threads), strict=True)
    _check_limits(wanted, sum(part.shape[1] for part in parts), sum(splits))
    return Rules(itemsets, *np.concatenate(parts, axis=1, dtype=np.int64))


def _check_limits(wanted: RuleSearch, rules: int, splits: int) -> None:
    if wanted.max_answer and rules > wanted.max_answer:
        raise TooManyRowsError(wanted.max_answer)
    if rules > wanted.max_rows or splits > _MAX_SPLITS * wanted.max_rows:
        raise TooCostlyError(
            f"the rules pass the limit of {wanted.max_rows:,} rows, or the work allowed for them; "
            "raise the support or confidence, or lower max_length or max_consequent"
        )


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


class _Filter(NamedTuple):
    """A `RuleSearch` in the form that the kernel takes."""

    numerator: int  # of the least confidence
    denominator: int
    max_consequent: int
    prune: bool
    sides: Codes  # by item: where it must be, or 0
    max_splits: int


class _Whole(NamedTuple):
    """The itemset that is being split. A side of a rule is a bit mask over its items."""

    row: int
    item_keys: Ints
    fixed_left: int
    fixed_right: int


@step
def _read_whole(index: Index, row: int, sides: Codes, item_keys: Ints) -> tuple[int, int, int]:
    """Fill `item_keys`. Returns all the row's items, and those fixed to the left and right."""
    first, end = index.rows.starts[row], index.rows.starts[row + 1]
    fixed_left = fixed_right = 0
    for place in range(end - first):
        item = index.rows.items[first + place]
        item_keys[place] = item_key(index, item)
        fixed_left |= (int(sides[item]) & LEFT) << place
        fixed_right |= (int(sides[item]) >> 1) << place
    return (1 << (end - first)) - 1, fixed_left, fixed_right


@step
def _side_key(whole: _Whole, side: int) -> int:
    key = 0
    while side:
        lowest = side & -side
        key = (key + whole.item_keys[popcount(np.uint64(lowest - 1))]) & KEY_MASK
        side -= lowest
    return key


@step
def _is_redundant(
    index: Index, counts: Ints, whole: _Whole, left: int, right_key: int
) -> tuple[bool, int]:
    """Whether a shorter left side is as confident, and how many were tried."""
    left_count = counts[row_with_key(index, _side_key(whole, left))]
    shorter, tried = (left - 1) & left, 0
    while shorter:
        tried += 1
        key = _side_key(whole, shorter)
        together = counts[row_with_key(index, (key + right_key) & KEY_MASK)]
        if together * left_count >= counts[whole.row] * counts[row_with_key(index, key)]:
            return True, tried
        shorter = (shorter - 1) & left
    return False, tried


@step
def _push_longer(whole: _Whole, right: int, left: int, waiting: Ints, height: int) -> int:
    """Stack the right sides with one more item, which comes after those already moved there."""
    movable = left & ~whole.fixed_left
    while movable:
        bit = movable & -movable
        waiting[height] = right | bit
        height += bit > right - whole.fixed_right
        movable -= bit
    return height


@kernel
def _split_itemsets(
    index: Index, counts: Ints, first: int, end: int, kept: _Filter, found: Codes
) -> tuple[int, int]:
    """Write the rules of some rows into `found`: their wholes, antecedents and consequents.

    Returns how many rules and splits there were. It stops at one more than there is room for.
    """
    item_keys, waiting = np.empty(_MAX_LENGTH, np.int64), np.empty(_MAX_LENGTH**2, np.int64)
    rules = splits = 0
    for row in range(first, end):
        everything, fixed_left, fixed_right = _read_whole(index, row, kept.sides, item_keys)
        whole = _Whole(row, item_keys, fixed_left, fixed_right)
        # Right sides grow an item at a time. Confidence only falls as they do.
        waiting[0], height = fixed_right, 0 if fixed_left & fixed_right else 1
        while height and splits <= kept.max_splits:
            height -= 1
            right = waiting[height]
            left, size = everything - right, popcount(np.uint64(right))
            if not left or size > kept.max_consequent:
                continue
            if right:
                splits += 1
                right_key = _side_key(whole, right)
                antecedent = row_with_key(index, (index.keys[row] - right_key) & KEY_MASK)
                if counts[row] * kept.denominator < counts[antecedent] * kept.numerator:
                    continue
                pruned = False
                if kept.prune:
                    pruned, tried = _is_redundant(index, counts, whole, left, right_key)
                    splits += tried
                if not pruned:
                    if rules == found.shape[1]:
                        return rules + 1, splits
                    found[0, rules], found[1, rules] = row, antecedent
                    found[2, rules] = row_with_key(index, right_key)
                    rules += 1
            if size < kept.max_consequent:
                height = _push_longer(whole, right, left, waiting, height)
    return rules, splits
