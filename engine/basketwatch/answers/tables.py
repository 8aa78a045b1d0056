"""Itemsets and rules as columns of measures, put in order and named only when asked."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from basketwatch.answers.request import ASCENDING_MEASURES, ITEMSET_MEASURES, RULE_MEASURES
from basketwatch.mining.jit import Ints
from basketwatch.mining.rows import Itemsets, Rows, compact
from basketwatch.mining.rules import Rules

Columns = dict[str, list[Any]]


def plain(values: NDArray[Any]) -> list[Any]:
    """Python's numbers, with None for what JSON cannot hold."""
    numbers: list[Any] = values.tolist()
    for at in np.flatnonzero(~np.isfinite(values)).tolist():
        numbers[at] = None
    return numbers


class Table(ABC):
    """The rows of an answer, in no particular order."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def columns(self, chosen: Ints) -> Columns:
        """The chosen rows, as plain Python values."""

    @abstractmethod
    def order(self, sort: str, top: int | None) -> Ints:
        """The numbers of the first `top` rows by a measure, the best first."""


@dataclass(frozen=True)
class PlainTable(Table):
    """Columns that are built already. Their order stands unless a numeric one is sorted by."""

    values: Columns

    @property
    def size(self) -> int:
        return len(next(iter(self.values.values())))

    def columns(self, chosen: Ints) -> Columns:
        rows = chosen.tolist()
        return {name: [column[row] for row in rows] for name, column in self.values.items()}

    def order(self, sort: str, top: int | None) -> Ints:
        if sort not in self.values or sort == "group":
            return np.arange(self.size)[:top]
        values = np.array(self.values[sort], np.float64)
        return np.argsort(values if sort in ASCENDING_MEASURES else -values, kind="stable")[:top]


@dataclass(frozen=True)
class PatternTable(Table):
    """Rows made of lists of items and of measures."""

    labels: Sequence[Any]
    baskets: int

    @abstractmethod
    def item_lists(self, chosen: Ints) -> dict[str, tuple[Rows, Ints]]:
        """For each column of items: some rows, and which of them each chosen row shows."""

    @abstractmethod
    def measure(self, name: str, chosen: Ints) -> NDArray[Any]: ...

    @abstractmethod
    def measure_names(self) -> Sequence[str]: ...

    def columns(self, chosen: Ints) -> Columns:
        lists = self.item_lists(chosen).items()
        columns = {name: self._named(rows.take(shown)) for name, (rows, shown) in lists}
        return columns | {name: plain(self.measure(name, chosen)) for name in self.measure_names()}

    def order(self, sort: str, top: int | None) -> Ints:
        """Each key narrows the rows down before the next, which is dearer, is worked out."""
        chosen, keys = np.arange(self.size), []
        tied, wanted = np.ones(self.size, np.bool_), top or self.size
        for name in (None, *self.item_lists(chosen[:0])):
            if name is None:
                keys.append(self.measure(sort, chosen) * (1 if sort in ASCENDING_MEASURES else -1))
            else:
                keys.append(self._ranks(*self.item_lists(chosen)[name]))
            if wanted < np.count_nonzero(tied):
                last = np.partition(keys[-1][tied], wanted - 1)[wanted - 1]
                wanted -= int(np.count_nonzero(tied & (keys[-1] < last)))
                kept = ~tied | (keys[-1] <= last)
                tied = (tied & (keys[-1] == last))[kept]
                chosen, keys = chosen[kept], [key[kept] for key in keys]
        return chosen[np.lexsort(keys[::-1])[:top]]

    def _ranks(self, rows: Rows, shown: Ints) -> Ints:
        """The place of each shown row in the order of their labels."""
        distinct, places = compact(shown.astype(np.uint32))
        ranks = np.empty(distinct.size, np.int64)
        in_order = self._in_label_order(rows.take(distinct.astype(np.int64)))[0].order()
        ranks[in_order] = np.arange(distinct.size)
        return ranks[places]

    def _in_label_order(self, rows: Rows) -> tuple[Rows, list[Any]]:
        """The rows with their items sorted, as places in a sorted list of labels."""
        codes, places = compact(rows.items)
        labels = [self.labels[code] for code in codes.tolist()]
        try:
            order = sorted(range(len(labels)), key=labels.__getitem__)
        except TypeError:  # Python objects of types that do not compare
            order = sorted(range(len(labels)), key=lambda at: _mixed_key(labels[at]))
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = np.arange(len(order))
        return Rows(rows.starts, ranks[places]).sorted_items(), [labels[at] for at in order]

    def _named(self, rows: Rows) -> list[Any]:
        rows, labels = self._in_label_order(rows)
        items = list(map(labels.__getitem__, rows.items.tolist()))
        return [items[first:end] for first, end in pairwise(rows.starts.tolist())]


@dataclass(frozen=True)
class ItemsetTable(PatternTable):
    itemsets: Itemsets

    @property
    def size(self) -> int:
        return self.itemsets.size

    def take(self, chosen: Ints) -> "ItemsetTable":
        return replace(self, itemsets=self.itemsets.take(chosen))

    def item_lists(self, chosen: Ints) -> dict[str, tuple[Rows, Ints]]:
        return {"items": (self.itemsets.rows, chosen)}

    def measure_names(self) -> Sequence[str]:
        return ITEMSET_MEASURES

    def measure(self, name: str, chosen: Ints) -> NDArray[Any]:
        counts = self.itemsets.counts[chosen]
        return counts / self.baskets if name == "support" else counts


@dataclass(frozen=True)
class RuleTable(PatternTable):
    rules: Rules

    @property
    def size(self) -> int:
        return self.rules.size

    def take(self, chosen: Ints) -> "RuleTable":
        return replace(self, rules=self.rules.take(chosen))

    def counts(self, chosen: Ints) -> list[Ints]:
        """Of the whole rules, their antecedents and their consequents."""
        return [self.rules.itemsets.counts[rows[chosen]] for rows in self.rules[1:]]

    def item_lists(self, chosen: Ints) -> dict[str, tuple[Rows, Ints]]:
        rows = self.rules.itemsets.rows
        return {
            "antecedent": (rows, self.rules.antecedent[chosen]),
            "consequent": (rows, self.rules.consequent[chosen]),
        }

    def measure_names(self) -> Sequence[str]:
        return RULE_MEASURES

    def measure(self, name: str, chosen: Ints) -> NDArray[Any]:
        """Each measure is one division of whole numbers, so equal ratios tie exactly."""
        both, left, right = self.counts(chosen)
        baskets = self.baskets
        match name:
            case "count":
                return both
            case "antecedent_count":
                return left
            case "consequent_count":
                return right
            case "support":
                return both / baskets
            case "confidence":
                return both / left
            case "lift":
                return both * baskets / (left * right)
            case "leverage":
                return (both * baskets - left * right) / (baskets * baskets)
            case _:
                failures = baskets * (left - both)
                conviction = np.full(chosen.size, np.inf)
                np.divide((baskets - right) * left, failures, out=conviction, where=failures > 0)
                return conviction


def _mixed_key(label: Any) -> tuple[str, Any]:
    return type(label).__name__, label if isinstance(label, int | float | str) else repr(label)
