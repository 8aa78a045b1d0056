"""Baskets held in memory, with their items turned into codes."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from basketwatch.errors import InputError
from basketwatch.mining.frames import frame_rows
from basketwatch.mining.rows import Rows, starts_of
from basketwatch.mining.vocabulary import Vocabulary


class Baskets:
    """Baskets encoded once, to be mined any number of times.

    Items keep their Python type. An item repeated in a basket counts once, and an empty basket
    counts as a basket.
    """

    rows: Rows
    labels: Sequence[Any]

    def __init__(self, baskets: Iterable[Iterable[Hashable]]) -> None:
        if hasattr(baskets, "columns"):  # iterating over a frame gives its columns
            raise InputError("for a data frame, use Baskets.from_frame(frame, id=…, item=…)")
        vocabulary: Vocabulary[Hashable] = Vocabulary()
        try:
            sized = _sized(list(baskets))
            starts = starts_of(np.fromiter(map(len, sized), np.int64, len(sized)))
            items = vocabulary.encode(chain.from_iterable(sized))
        except TypeError as error:
            raise InputError(f"baskets must be lists of hashable items: {error}") from None
        self.rows = Rows(starts, items).distinct_items()
        self.labels = vocabulary.labels

    @classmethod
    def from_codes(cls, rows: Rows, labels: Sequence[Any]) -> "Baskets":
        """Baskets whose items are places in `labels`."""
        baskets = cls.__new__(cls)
        baskets.rows, baskets.labels = rows.distinct_items(), labels
        return baskets

    @classmethod
    def from_frame(
        cls, frame: Any, id: Hashable | list[Any] = "id", item: Hashable = "item"
    ) -> "Baskets":
        """Baskets from a pandas, polars or Arrow table that has one item a row.

        Rows with the same `id`, which is a column or a list of columns, are one basket.
        """
        return cls.from_codes(*frame_rows(frame, id if isinstance(id, list) else [id], item))

    def __len__(self) -> int:
        return self.rows.size

    def __repr__(self) -> str:
        return f"<Baskets: {len(self):,} baskets, {len(self.labels):,} items>"


def _sized(baskets: list[Any]) -> list[Collection[Hashable]]:
    kinds = set(map(type, baskets))
    if any(issubclass(kind, str | bytes | dict) for kind in kinds):
        raise InputError('each basket is a list of items, as in [["milk", "bread"], ["milk"]]')
    if kinds <= {list, tuple, set, frozenset}:
        return baskets
    return [each.tolist() if hasattr(each, "tolist") else list(each) for each in baskets]
