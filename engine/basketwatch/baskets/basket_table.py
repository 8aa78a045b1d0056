"""Baskets as named columns of whole numbers, beside their items.

The decoder makes these columns. Nothing here depends on which there are.

    interval, context   the basket's block
    time_us, key        with the context, its identity; the key is a hash of its id and scope
    version, void       of the message that wins
    sold                whether any message of the identity was a sale
    offset              the message's place in its partition or file
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from basketwatch.mining.jit import Flags, Ints
from basketwatch.mining.rows import Rows


@dataclass(frozen=True, slots=True)
class BasketTable:
    """One row for each message or, once merged, for each identity. A void has no items."""

    columns: Mapping[str, Ints]
    items: Rows

    @classmethod
    def join(cls, tables: Sequence[BasketTable]) -> BasketTable:
        """Tables end to end. A table that lacks a column has zeros in it."""
        if len(tables) == 1:
            return tables[0]
        names = dict.fromkeys(chain.from_iterable(table.columns for table in tables))
        columns = {name: np.concatenate([table[name] for table in tables]) for name in names}
        return cls(columns, Rows.join([table.items for table in tables]))

    def __getitem__(self, name: str) -> Ints:
        return self.columns[name] if name in self.columns else np.zeros(self.size, np.int64)

    @property
    def size(self) -> int:
        return self.items.size

    @property
    def nbytes(self) -> int:
        return 8 * self.size * len(self.columns) + self.items.nbytes

    def part(self, first: int, end: int) -> BasketTable:
        columns = {name: column[first:end] for name, column in self.columns.items()}
        return BasketTable(columns, self.items.part(first, end))

    def take(self, chosen: Ints) -> BasketTable:
        columns = {name: column.take(chosen) for name, column in self.columns.items()}
        return BasketTable(columns, self.items.take(chosen))

    def where(self, kept: Flags) -> BasketTable:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def tuples(self, *names: str) -> list[tuple[int, ...]]:
        """Each row's values in some columns."""
        return list(zip(*(self[name].tolist() for name in names), strict=True))

    def by_block(self) -> BasketTable:
        """The purchases block by block, and then the rows with no items."""
        order = np.lexsort((self["context"], self["interval"], self.items.lengths == 0))
        return self.take(order) if (order[1:] < order[:-1]).any() else self

    def purchases(self) -> BasketTable:
        """The rows with items, of a table that is in the order of `by_block`."""
        return self.part(0, int(np.count_nonzero(self.items.lengths)))


def run_starts(*columns: Ints) -> Ints:
    """Where each run of rows that are equal in some columns starts, and where the last ends."""
    changes = np.ones(columns[0].size + 1, np.bool_)
    changes[1:-1] = False
    for column in columns:
        changes[1:-1] |= column[1:] != column[:-1]
    return np.flatnonzero(changes)
