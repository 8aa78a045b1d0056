"""Rows of item codes as people see them: named, and in the order of their labels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from basketwatch.mining.jit import Ints, kernel
from basketwatch.mining.rows import Rows, compact

_KEY_BITS = 63
_FEW_ROWS = 10  # so few are sorted faster by comparing them than by packing them into numbers


class Labelled(NamedTuple):
    """Rows whose items are places in a sorted list of labels, and ascend."""

    rows: Rows
    labels: list[Any]

    @classmethod
    def of(cls, rows: Rows, labels_by_code: Sequence[Any]) -> Labelled:
        codes, places = compact(rows.items)
        labels = list(map(labels_by_code.__getitem__, codes.tolist()))
        try:
            order = sorted(range(len(labels)), key=labels.__getitem__)
        except TypeError:  # Python objects of types that do not compare
            order = sorted(range(len(labels)), key=lambda at: _mixed_key(labels[at]))
        ranks = np.empty(len(order), np.uint32)
        ranks[order] = np.arange(len(order))
        in_order = Rows(rows.starts, ranks.take(places)).sorted_items()
        return cls(in_order, list(map(labels.__getitem__, order)))

    def lists(self) -> list[list[Any]]:
        items = np.fromiter(self.labels, object, len(self.labels)).take(self.rows.items).tolist()
        return [items[first:end] for first, end in pairwise(self.rows.starts.tolist())]

    def sort_keys(self) -> Ints:
        """Numbers that are in the order of the rows, which are distinct."""
        bits, width = len(self.labels).bit_length(), int(self.rows.lengths.max(initial=0))
        if bits * width <= _KEY_BITS and self.rows.size > _FEW_ROWS:
            return _as_digits(self.rows, bits, width)
        keys = np.empty(self.rows.size, np.int64)
        keys[self.rows.order()] = np.arange(self.rows.size)
        return keys


@kernel
def _as_digits(rows: Rows, bits: int, width: int) -> Ints:
    """Each row as one number. A shorter row is filled up with zeros, so it comes first."""
    keys = np.empty(rows.starts.size - 1, np.int64)
    for row in range(keys.size):
        key, shift = 0, bits * width
        for place in range(rows.starts[row], rows.starts[row + 1]):
            shift -= bits
            key |= (int(rows.items[place]) + 1) << shift
        keys[row] = key
    return keys


def _mixed_key(label: Any) -> tuple[str, Any]:
    return type(label).__name__, label if isinstance(label, int | float | str) else repr(label)
