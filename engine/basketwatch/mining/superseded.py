"""Finishes a search for closed or maximal itemsets that left each root's rarer items out.

Such a search also finds itemsets that a rarer item would extend. Add the commonest such item to one
of them, and the result was found too, with that item as its root. So it is enough to look up each
itemset without its root.
"""

import numpy as np

from basketwatch.mining.index import KEY_MASK, MISSING, Index, index_rows, item_key, row_with_key
from basketwatch.mining.jit import Flags, Ints, kernel, step
from basketwatch.mining.rows import Itemsets, Rows, code_limit


def drop_superseded(found: Itemsets, closed: bool) -> Itemsets:
    """Each itemset has its root first. A closed one gives way only to an equal count."""
    kept, marks = np.ones(found.size, np.bool_), np.zeros(code_limit(found.rows.items), np.int64)
    _strike(index_rows(found.rows), found.counts, closed, marks, kept)
    return found if kept.all() else found.where(kept)


@step
def _lacks_just_root(rows: Rows, shorter: int, longer: int, marks: Ints) -> bool:
    starts, items = rows
    for place in range(starts[longer] + 1, starts[longer + 1]):
        marks[items[place]] = longer + 1
    for place in range(starts[shorter], starts[shorter + 1]):
        if marks[items[place]] != longer + 1:
            return False
    return bool(starts[shorter + 1] - starts[shorter] == starts[longer + 1] - starts[longer] - 1)


@kernel
def _strike(index: Index, counts: Ints, closed: bool, marks: Ints, kept: Flags) -> None:
    for longer in range(counts.size):
        root = index.rows.items[index.rows.starts[longer]]
        shorter = row_with_key(index, (index.keys[longer] - item_key(index, root)) & KEY_MASK)
        if shorter == MISSING or (closed and counts[shorter] != counts[longer]):
            continue
        if _lacks_just_root(index.rows, shorter, longer, marks):
            kept[shorter] = False
