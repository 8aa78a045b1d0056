"""The merge that counts each identity once, whatever the order or repetition of its messages."""

from collections.abc import Sequence

import numpy as np

from basketwatch.baskets.basket_table import BasketTable
from basketwatch.baskets.segment import Segment
from basketwatch.mining.jit import Ints, kernel
from basketwatch.mining.rows import Rows, starts_of

# Every other column takes its value from the messages of the highest version alone.
_OF_ANY_VERSION = ("version", "sold", "offset")


def merge_baskets(baskets: BasketTable) -> BasketTable:
    """One row for each identity, in the order of `by_block`.

    The highest version wins, equal versions unite their items, and a void beats an equal version.
    """
    owners, identities = _number_identities(baskets["context"], baskets["time_us"], baskets["key"])
    if identities < baskets.size:
        baskets = _united(baskets, owners, identities)
    return baskets.by_block()


def merge_segments(segments: Sequence[Segment]) -> Segment:
    """It keeps the tuples of the blocks that one segment alone has, and the unmatched voids."""
    baskets = merge_baskets(BasketTable.join([segment.baskets for segment in segments]))
    mined = {block: each for segment in segments for block, each in segment.mined.items()}
    if mined:
        contexts = [np.unique(segment.baskets["context"]) for segment in segments]
        holders = np.bincount(np.concatenate(contexts))
        mined = {block: each for block, each in mined.items() if holders[block[1]] == 1}
    voids = {(void.time_us, void.key): void for segment in segments for void in segment.voids}
    unmatched = baskets.where(baskets["sold"] == 0).tuples("time_us", "key") if voids else []
    return Segment(baskets, mined, [voids[key] for key in unmatched if key in voids])


def _united(baskets: BasketTable, owners: Ints, identities: int) -> BasketTable:
    """Where an identity's messages differ in a column, the greatest value holds."""

    def greatest(name: str, rows: Ints | slice) -> Ints:
        found = np.full(identities, np.iinfo(np.int64).min)
        np.maximum.at(found, owners[rows], baskets[name][rows])
        return found

    every = slice(None)
    winners = np.flatnonzero(baskets["version"] == greatest("version", every)[owners])
    columns = {
        name: greatest(name, every if name in _OF_ANY_VERSION else winners)
        for name in baskets.columns
    }
    standing = winners[greatest("void", winners)[owners[winners]] == 0]
    starts, items = baskets.items.take(standing[np.argsort(owners[standing], kind="stable")])
    firsts = starts_of(np.bincount(owners[standing], minlength=identities))
    return BasketTable(columns, Rows(starts[firsts], items).distinct_items())


@kernel
def _number_identities(contexts: Ints, times_us: Ints, keys: Ints) -> tuple[Ints, int]:
    """The number of each row's identity, in the order of first sight, and how many there are."""
    size = 2
    while size < 2 * keys.size:
        size *= 2
    slots = np.zeros(size, np.int64)  # an identity's first row, plus 1
    owners, identities = np.empty(keys.size, np.int64), 0
    for row in range(keys.size):
        slot = (keys[row] ^ times_us[row] ^ (times_us[row] >> 17)) & (size - 1)
        while slots[slot]:
            first = slots[slot] - 1
            same_sale = keys[first] == keys[row] and times_us[first] == times_us[row]
            if same_sale and contexts[first] == contexts[row]:
                break
            slot = (slot + 1) & (size - 1)
        if slots[slot]:
            owners[row] = owners[slots[slot] - 1]
        else:
            slots[slot], owners[row] = row + 1, identities
            identities += 1
    return owners, identities
