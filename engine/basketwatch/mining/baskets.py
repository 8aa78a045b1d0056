"""Baskets held in memory, with their items turned into codes."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from basketwatch.errors import InputError
from basketwatch.mining.encoding import encode_baskets
from basketwatch.mining.frames import frame_rows
from basketwatch.mining.rows import Rows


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
        try:
            rows, self.labels = encode_baskets(baskets if type(baskets) is list else list(baskets))
        except TypeError as error:
            raise InputError(f"baskets must be lists of hashable items: {error}") from None
        self.rows = rows.distinct_items()

    @classmethod
    def from_codes(cls, rows: Rows, labels: Sequence[Any]) -> Baskets:
        """Baskets whose items are places in `labels`."""
        baskets = cls.__new__(cls)
        baskets.rows, baskets.labels = rows.distinct_items(), labels
        return baskets

    @classmethod
    def from_frame(
        cls, frame: Any, id: Hashable | list[Any] = "id", item: Hashable = "item"
    ) -> Baskets:
        """Baskets from a pandas, polars or Arrow table that has one item a row.

        Rows with the same `id`, which is a column or a list of columns, are one basket.
        """
        return cls.from_codes(*frame_rows(frame, id if isinstance(id, list) else [id], item))

    def __len__(self) -> int:
        return self.rows.size

    def __repr__(self) -> str:
        return f"<Baskets: {len(self):,} baskets, {len(self.labels):,} items>"
