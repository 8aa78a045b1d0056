"""Splits itemsets into the two sides of rules. A side is a mask over its whole's items."""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.index import KEY_MASK, Index, item_key, row_with_key
from basketwatch.mining.jit import Codes, Ints, kernel, popcount, step

LEFT, RIGHT = 1, 2
_MAX_LENGTH = 64


class Filter(NamedTuple):
    """Which splits are rules."""

    numerator: int  # of the least confidence
    denominator: int
    max_consequent: int
    prune: bool
    sides: Codes  # by item: where it must be, or 0
    max_splits: int


class _Whole(NamedTuple):
    """The itemset that is being split."""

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
def _shorter_rule_as_confident(
    index: Index, counts: Ints, whole: _Whole, left: int, right_key: int
) -> tuple[bool, int]:
    """Also returns how many shorter left sides were tried."""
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
def split_itemsets(
    index: Index, counts: Ints, first: int, end: int, kept: Filter, found: Codes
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
                dropped = False
                if kept.prune:
                    dropped, tried = _shorter_rule_as_confident(
                        index, counts, whole, left, right_key
                    )
                    splits += tried
                if not dropped:
                    if rules == found.shape[1]:
                        return rules + 1, splits
                    found[0, rules], found[1, rules] = row, antecedent
                    found[2, rules] = row_with_key(index, right_key)
                    rules += 1
            if size < kept.max_consequent:
                height = _push_longer(whole, right, left, waiting, height)
    return rules, splits
