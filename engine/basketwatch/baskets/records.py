"""Baskets with their identities, and the merge that counts each identity once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.mining.jit import Codes, Ints, kernel
from basketwatch.mining.rows import Rows

# KEY is a hash of the id, context and scope. With CONTEXT and TIME it is the identity.
INTERVAL, CONTEXT, TIME, KEY, VERSION, FLAGS, OFFSET = range(7)
FACTS = 7
VOID = 1  # the winning message is a void
SOLD = 2  # some message of this identity was a sale


class Records(NamedTuple):
    """One row for each message or, once merged, for each identity. A void has no items."""

    facts: Ints
    items: Rows

    @classmethod
    def join(cls, parts: Sequence[Records]) -> Records:
        if len(parts) == 1:
            return parts[0]
        facts = np.concatenate([np.zeros((0, FACTS), np.int64), *(part.facts for part in parts)])
        return cls(facts, Rows.join([part.items for part in parts]))

    @property
    def size(self) -> int:
        return len(self.facts)

    @property
    def nbytes(self) -> int:
        return self.facts.nbytes + self.items.nbytes

    def part(self, first: int, end: int) -> Records:
        return Records(self.facts[first:end], self.items.part(first, end))

    def take(self, chosen: Ints) -> Records:
        return Records(self.facts.take(chosen, axis=0), self.items.take(chosen))

    def merged(self) -> Records:
        """One row for each identity: the purchases block by block, then the rows with no items.

        The highest version wins, equal versions unite their items, and a void beats an equal
        version. So neither the order of the messages nor their repetition matters.
        """
        facts, starts, items = _merge(self.facts, self.items)
        rows = Rows(starts, items)
        if len(facts) < self.size:
            rows = rows.distinct_items()
        order = np.lexsort((facts[:, CONTEXT], facts[:, INTERVAL], rows.lengths == 0))
        return Records(facts, rows).take(order)

    def blocks(self) -> Ints:
        """The first row of each block, and the end of the last, in records that are merged."""
        purchases = np.count_nonzero(self.items.lengths)
        return run_starts(self.facts[:purchases, INTERVAL : CONTEXT + 1])


def run_starts(rows: Ints) -> Ints:
    """Where each run of equal rows of a matrix starts, and where the last one ends."""
    changes = np.ones(len(rows) + 1, np.bool_)
    changes[1:-1] = False
    for column in rows.T:  # numpy is slow along a short axis
        changes[1:-1] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)


@kernel
def _merge(facts: Ints, rows: Rows) -> tuple[Ints, Ints, Codes]:
    size = 2
    while size < 2 * len(facts):
        size *= 2
    slots = np.zeros(size, np.int64)  # an identity's number plus 1
    merged, owners = np.empty((len(facts), FACTS), np.int64), np.empty(len(facts), np.int64)
    identities = 0
    for row in range(len(facts)):
        message = facts[row]
        slot = (message[KEY] ^ message[TIME] ^ (message[TIME] >> 17)) & (size - 1)
        while slots[slot]:
            known = merged[slots[slot] - 1]
            same_sale = known[KEY] == message[KEY] and known[TIME] == message[TIME]
            if same_sale and known[CONTEXT] == message[CONTEXT]:
                break
            slot = (slot + 1) & (size - 1)
        if not slots[slot]:
            for fact in range(FACTS):
                merged[identities, fact] = message[fact]
            identities += 1
            slots[slot] = identities
        owners[row] = slots[slot] - 1
        known = merged[owners[row]]
        if message[VERSION] > known[VERSION]:
            known[VERSION], known[FLAGS] = message[VERSION], known[FLAGS] & SOLD
        known[FLAGS] |= message[FLAGS] & (SOLD | VOID * (message[VERSION] == known[VERSION]))
        known[OFFSET] = max(known[OFFSET], message[OFFSET])

    # starts[owner + 1] is where an identity's next item goes, and so ends as its end.
    starts = np.zeros(identities + 2, np.int64)
    for row in range(len(facts)):
        known = merged[owners[row]]
        if facts[row, VERSION] < known[VERSION] or known[FLAGS] & VOID:
            owners[row] = -1
        else:
            starts[owners[row] + 2] += rows.starts[row + 1] - rows.starts[row]
    for owner in range(identities):
        starts[owner + 2] += starts[owner + 1]
    items = np.empty(starts[-1], np.uint32)
    for row in range(len(facts)):
        owner = owners[row]
        if owner >= 0:
            for place in range(rows.starts[row], rows.starts[row + 1]):
                items[starts[owner + 1]] = rows.items[place]
                starts[owner + 1] += 1
    return merged[:identities], starts[:-1], items
