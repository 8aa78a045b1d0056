"""What a search writes down, and how that unfolds into itemsets.

An item that is in every basket of an itemset (a perfect extension) doubles the answer without
changing a count. The search therefore notes it once, as optional, and knows the size of the answer
before any of it is built. Each note is: the count, how many items it shares with the note before,
how many are new, and the new ones.
"""

import numpy as np

from basketwatch.mining.jit import Codes, Ints, kernel, step
from basketwatch.mining.rows import Itemsets

OPTIONAL = 1 << 31
NOTE_HEADER = 3
_BEYOND_ANY_LIMIT = 1 << 40


@step
def write_note(trail: Codes, used: int, count: int, path: Ints, shared: int, height: int) -> int:
    trail[used], trail[used + 1], trail[used + 2] = count, shared, height - shared
    used += NOTE_HEADER
    for at in range(shared, height):
        trail[used] = path[at]
        used += 1
    return used


@step
def unfolded_size(fixed: int, optional: int, max_length: int) -> tuple[int, int]:
    """The itemsets that one note stands for, and the items in them."""
    rows, cells, ways = 1, fixed, 1
    for chosen in range(1, min(optional, max_length - fixed) + 1):
        ways = ways * (optional - chosen + 1) // chosen
        rows += ways
        cells += ways * (fixed + chosen)
        if rows > _BEYOND_ANY_LIMIT:
            break
    return rows, cells


@kernel
def unfold(
    trail: Codes, codes: Codes, max_length: int, found: Itemsets, row: int, cell: int
) -> None:
    """Write a trail's itemsets into `found`, from a row and a place in its items on."""
    starts, items = found.rows
    path = np.empty(codes.size, np.int64)
    itemset, optional = np.empty(codes.size, np.uint32), np.empty(codes.size, np.uint32)
    chosen = np.empty(codes.size + 1, np.int64)
    at = 0
    while at < trail.size:
        count, shared, new = trail[at], int(trail[at + 1]), int(trail[at + 2])
        for place in range(new):
            path[shared + place] = trail[at + NOTE_HEADER + place]
        at += NOTE_HEADER + new

        fixed = choices = 0
        for place in range(shared + new):
            if path[place] & OPTIONAL:
                optional[choices] = codes[path[place] - OPTIONAL]
                choices += 1
            else:
                itemset[fixed] = codes[path[place]]
                fixed += 1

        # Every subset of the optional items, depth first.
        length, following = fixed, 0
        while True:
            for place in range(length):
                items[np.uint64(cell + place)] = itemset[place]
            cell += length
            found.counts[row], starts[row + 1] = count, cell
            row += 1
            while length > fixed and (following == choices or length == max_length):
                length -= 1
                following = chosen[length] + 1
            if following == choices or length == max_length:
                break
            itemset[length], chosen[length] = optional[following], following
            length, following = length + 1, following + 1
