"""Baskets to answer from: in memory, or matched in the relation."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from basketwatch.errors import TooCostlyError
from basketwatch.messages import Plan
from basketwatch.mining.bitmaps import BAND_STARTS, Bitmaps, Probe
from basketwatch.mining.jit import Ints
from basketwatch.mining.miner import MAX_WORK, Search
from basketwatch.mining.rows import Itemsets, Rows


class BasketSource(ABC):
    baskets: int
    labels: Sequence[Any]  # by item code

    @abstractmethod
    def code_of(self, item: Any) -> int | None: ...

    @abstractmethod
    def find(self, wanted: Search) -> tuple[Itemsets, Plan]: ...

    @abstractmethod
    def bitmaps(self) -> Iterable[Bitmaps]:
        """All the baskets, in some parts."""

    def codes_of(self, items: Iterable[Any]) -> tuple[int, ...]:
        """The distinct codes of those items that have one."""
        return tuple({code for code in map(self.code_of, items) if code is not None})

    def unsold(self, items: Iterable[Any]) -> list[Any]:
        return [item for item in items if self.code_of(item) is None]

    def can_count(self, passes: int) -> bool:
        """Whether one request may read a bitmap of all the baskets this many times."""
        return passes * (self.baskets // 64 + 1) <= MAX_WORK

    def count(self, itemsets: Rows) -> Ints:
        if not self.can_count(itemsets.items.size):
            raise TooCostlyError(
                f"counting {itemsets.size:,} itemsets in {self.baskets:,} baskets needs more work "
                "than one request may take; raise the support or set max_length"
            )
        probe, nothing = Probe.of(itemsets), np.zeros(itemsets.size, np.int64)
        return sum((part.count(probe) for part in self.bitmaps()), nothing)

    def count_by_size(self, itemsets: Rows) -> Ints:
        """Counts for each band of basket sizes, then each itemset."""
        probe, counts = Probe.of(itemsets), np.zeros((len(BAND_STARTS), itemsets.size), np.int64)
        for part in self.bitmaps():
            counts += part.count_by_size(probe)
        return counts
