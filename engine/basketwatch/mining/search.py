"""The depth-first search of bitmaps for frequent, closed or maximal itemsets.

Each level is a run of entries: an item's rank, its count together with the items chosen above, and
where the bitmap of those baskets starts. The entries are extended in turn, by the ones after them.
The ones before are *passed over*: every itemset that holds one is found elsewhere, so closed and
maximal itemsets are recognised by looking at them, with no table of earlier results.
"""

from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, Words, kernel, popcount, step
from basketwatch.mining.layouts import Ranked
from basketwatch.mining.projection import (
    Partners,
    draw_lists,
    mask_bitmaps,
    tally_lists,
    transpose_rows,
)
from basketwatch.mining.trail import NOTE_HEADER, OPTIONAL, unfolded_size, write_note

FREQUENT, CLOSED, MAXIMAL = range(3)
ROWS, CELLS, WORK = range(3)  # what a search spends
DONE, NEEDS_ROOM, OVER_LIMIT = range(3)

RANK, COUNT, BITMAP = range(3)  # an entry
# A level: its entries are FIRST up to END, and those from CURSOR up to STOP are still to extend.
# HEIGHT is the length of the path above it, and FREE the first word past its bitmaps.
FIRST, CURSOR, STOP, END, HEIGHT, FREE = range(6)
# Where a search stands: its level, how much of the path the last note shares, how much of the
# trail is written, and the length of a bitmap.
DEPTH, SHARED, USED, WORDS = range(4)

_STEP_WORK = 16  # what handling one bitmap costs, in words


class Goal(NamedTuple):
    family: int
    with_rarer: bool  # whether a root's rarer partners are drawn, to be passed over
    min_count: int
    max_length: int
    limits: Ints  # ROWS, CELLS and WORK
    spent: Ints  # the same for each thread, a cache line apart
    thread: int


class Stack(NamedTuple):
    """The memory of one thread's search."""

    entries: Ints
    levels: Ints
    path: Ints  # the ranks of the itemset at hand
    state: Ints
    bits: Words  # the first bitmap is scratch
    trail: Codes


@kernel
def new_stack(ranks: int) -> Stack:
    return Stack(
        np.empty((1024, 3), np.int64),
        np.empty((ranks + 2, 6), np.int64),
        np.empty(ranks, np.int64),
        np.zeros(4, np.int64),
        np.empty(4096, np.uint64),
        np.empty(4096, np.uint32),
    )


@step
def insert_entry(entries: Ints, first: int, end: int, rank: int, count: int, bitmap: int) -> None:
    """Keep a level in order of count: rare items first make the smallest tree."""
    while end > first and entries[end - 1, COUNT] > count:
        for column in range(3):
            entries[end, column] = entries[end - 1, column]
        end -= 1
    entries[end, RANK], entries[end, COUNT], entries[end, BITMAP] = rank, count, bitmap


@step
def start_root(
    stack: Stack, root: int, base: int, partners: Partners, found: int, free: int
) -> None:
    """Lay out a root's first level: the rarer partners, the root, then the commoner partners."""
    rarer = 0
    for rank in partners.ranks[:found]:
        rarer += rank > root
    before, after = 0, rarer + 1
    for rank in partners.ranks[:found]:
        entry = before if rank > root else after if rank < root else rarer
        before, after = before + (rank > root), after + (rank < root)
        count, bitmap = partners.tallies[rank] - base, int(partners.offsets[rank])
        insert_entry(stack.entries, entry, entry, rank, count, bitmap)
        partners.offsets[rank] = 0
    top = stack.levels[0]
    top[FIRST], top[CURSOR], top[STOP], top[END] = 0, rarer, rarer + 1, after
    top[HEIGHT], top[FREE] = 0, free
    stack.state[DEPTH] = 0


@kernel
def with_room(stack: Stack, entries: int, words: int, notes: int) -> Stack:
    more_entries, more_bits, more_trail = stack.entries, stack.bits, stack.trail
    if entries > len(more_entries):
        more_entries = np.empty((2 * entries, 3), np.int64)
        for entry in range(len(stack.entries)):
            for column in range(3):
                more_entries[entry, column] = stack.entries[entry, column]
    if words > more_bits.size:
        more_bits = np.empty(words + words // 2, np.uint64)
        for word in range(stack.bits.size):
            more_bits[word] = stack.bits[word]
    if notes > more_trail.size:
        more_trail = np.empty(2 * notes, np.uint32)
        for at in range(stack.state[USED]):
            more_trail[at] = stack.trail[at]
    return Stack(more_entries, stack.levels, stack.path, stack.state, more_bits, more_trail)


@step
def _intersect(bits: Words, words: int, one: int, other: int, target: int) -> int:
    left, right, out = bits[one:], bits[other:], bits[target:]
    count = 0
    for word in range(words):
        both = left[word] & right[word]
        out[word] = both
        count += popcount(both)
    return count


@step
def _keeps(bits: Words, words: int, bitmap: int, other: int, spare: int) -> bool:
    """Whether `other` holds all of the bitmap's baskets but `spare` at most."""
    left, right = bits[bitmap:], bits[other:]
    for word in range(words):
        spare -= popcount(left[word] & ~right[word])
        if spare < 0:
            return False
    return True


@step
def _passed_over_keeps(stack: Stack, depth: int, bitmap: int, count: int, needed: int) -> bool:
    """Whether an item that was passed over is in `needed` of the bitmap's baskets."""
    entries, levels, words = stack.entries, stack.levels, stack.state[WORDS]
    for level in range(depth, -1, -1):
        for entry in range(levels[level, CURSOR] - 1, levels[level, FIRST] - 1, -1):
            if entries[entry, COUNT] >= needed and _keeps(
                stack.bits, words, bitmap, entries[entry, BITMAP], count - needed
            ):
                return True
    return False


@step
def _extend(stack: Stack, goal: Goal, depth: int) -> None:
    """Put the entry at the cursor on the path, and lay out the level below it."""
    entries, levels, words = stack.entries, stack.levels, stack.state[WORDS]
    entry, first = levels[depth, CURSOR], levels[depth, END]
    height, free, end = levels[depth, HEIGHT], levels[depth, FREE], first
    stack.path[height] = entries[entry, RANK]
    height += 1
    for other in range(entry + 1, first if depth + 1 < goal.max_length else 0):
        count, bitmap = entries[other, COUNT], entries[other, BITMAP]
        if depth:  # the root is in every basket of its part, so the first level is counted already
            count = _intersect(stack.bits, words, entries[entry, BITMAP], bitmap, free)
            bitmap = free
        if count == entries[entry, COUNT]:
            stack.path[height] = entries[other, RANK] + OPTIONAL * (goal.family == FREQUENT)
            height += 1
        elif count >= goal.min_count:
            insert_entry(entries, first, end, entries[other, RANK], count, bitmap)
            end += 1
            free += words if depth else 0
    below = levels[depth + 1]
    below[FIRST], below[CURSOR], below[STOP], below[END] = first, first, end, end
    below[HEIGHT], below[FREE] = height, free


@step
def _look_ahead(stack: Stack, goal: Goal, depth: int) -> tuple[int, int]:
    """Take as many of the last entries below as are frequent all together.

    No subset of those can be maximal, so they are not searched. Returns the height and count of
    the itemset that they make if it is maximal, and a count of 0 otherwise.
    """
    entries, below, words = stack.entries, stack.levels[depth + 1], stack.state[WORDS]
    entry = stack.levels[depth, CURSOR]
    count, bitmap = entries[entry, COUNT], entries[entry, BITMAP]
    height, stop = below[HEIGHT], below[END]
    while stop > below[FIRST]:
        other = entries[stop - 1, BITMAP]
        target = below[FREE] if bitmap == 0 else 0
        together = _intersect(stack.bits, words, bitmap, other, target)
        if together < goal.min_count:
            break
        stack.path[height] = entries[stop - 1, RANK]
        count, bitmap, height, stop = together, target, height + 1, stop - 1
    below[STOP] = below[CURSOR] = stop
    grows = _passed_over_keeps(stack, depth + 1, bitmap, count, goal.min_count)
    below[CURSOR] = below[FIRST]
    return height, 0 if grows else count


@step
def _over_limit(goal: Goal) -> bool:
    for what in range(3):
        spent = 0
        for thread in range(len(goal.spent)):
            spent += goal.spent[thread, what]
        if spent > goal.limits[what]:
            return True
    return False


@step
def _descend(stack: Stack, goal: Goal) -> int:
    """Search one root's part, or go on with it after the stack was given more room."""
    entries, levels, state = stack.entries, stack.levels, stack.state
    spent = goal.spent[goal.thread]
    depth, words, visits = state[DEPTH], state[WORDS], 0
    while depth >= 0:
        level = levels[depth]
        if level[CURSOR] == level[STOP]:
            depth -= 1
            levels[max(depth, 0), CURSOR] += 1
            continue
        state[DEPTH] = depth
        others = level[END] - level[CURSOR]
        if (
            level[END] + others > len(entries)
            or level[FREE] + others * words > stack.bits.size
            or state[USED] + NOTE_HEADER + level[HEIGHT] + others > stack.trail.size
        ):
            return NEEDS_ROOM
        visits += 1
        if visits % 256 == 0 and _over_limit(goal):
            return OVER_LIMIT

        count, bitmap = entries[level[CURSOR], COUNT], entries[level[CURSOR], BITMAP]
        if goal.family != FREQUENT:
            spent[WORK] += level[CURSOR] * _STEP_WORK // 4
            if _passed_over_keeps(stack, depth, bitmap, count, count):
                level[CURSOR] += 1
                continue
        _extend(stack, goal, depth)
        spent[WORK] += others * (words + _STEP_WORK)
        state[SHARED] = min(state[SHARED], level[HEIGHT])
        height = levels[depth + 1, HEIGHT]
        if goal.family == MAXIMAL:
            height, count = _look_ahead(stack, goal, depth)
        if count:
            used = write_note(stack.trail, state[USED], count, stack.path, state[SHARED], height)
            state[USED], state[SHARED] = used, height
            fixed = depth + 1 if goal.family == FREQUENT else height
            rows, cells = unfolded_size(fixed, height - fixed, goal.max_length)
            spent[ROWS] += rows
            spent[CELLS] += cells
        depth += 1
    return OVER_LIMIT if _over_limit(goal) else DONE


@kernel
def search(ranked: Ranked, goal: Goal, max_words: int) -> tuple[int, Codes]:
    """Search one thread's share of the roots. Returns DONE and the trail, or why it gave up."""
    ranks = ranked.codes.size
    stack = new_stack(ranks)
    partners = Partners(
        np.empty(ranks, np.int64), np.zeros(ranks, np.int64), np.zeros(ranks, np.uint32)
    )
    for root in range(goal.thread, ranks, len(goal.spent)):
        bound = ranks if goal.with_rarer else root + 1
        base = ranked.holder_starts[root]
        words, found = (ranked.holder_starts[root + 1] - base + 63) >> 6, (bound + 63) & -64
        if ranked.bitmaps.size:
            words, found = ranked.bitmaps.shape[1], bound
        stack.state[WORDS] = words
        if ranked.cells.size:
            found = tally_lists(ranked, root, bound, goal.min_count, partners)
        free = (found + 1) * words
        if free > max_words:
            return NEEDS_ROOM, stack.trail
        stack = with_room(stack, found, free, found)
        if ranked.bitmaps.size:
            found = mask_bitmaps(ranked, root, bound, goal.min_count, partners, stack.bits)
        elif not ranked.cells.size:
            found = transpose_rows(ranked, root, bound, goal.min_count, partners, stack.bits)
        elif found > (2 if goal.family == FREQUENT else 1) and goal.max_length > 2:
            # A root's pairs are counted already, so bitmaps serve only what is longer.
            draw_lists(ranked, root, bound, partners.offsets, stack.bits[:free])
        start_root(stack, root, base, partners, found, free)
        outcome = _descend(stack, goal)
        while outcome == NEEDS_ROOM:
            level = stack.levels[stack.state[DEPTH]]
            others = level[END] - level[CURSOR]
            if level[FREE] + others * words > max_words:
                return NEEDS_ROOM, stack.trail
            notes = stack.state[USED] + NOTE_HEADER + level[HEIGHT] + others
            stack = with_room(stack, level[END] + others, level[FREE] + others * words, notes)
            outcome = _descend(stack, goal)
        if outcome == OVER_LIMIT:
            return OVER_LIMIT, stack.trail
    return DONE, stack.trail[: stack.state[USED]]
