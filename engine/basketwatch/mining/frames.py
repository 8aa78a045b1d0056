"""Reads a data frame of lines as baskets. No frame library is imported."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from basketwatch.errors import InputError, shown
from basketwatch.mining.encoding import encode_items
from basketwatch.mining.jit import Codes
from basketwatch.mining.rows import Rows, starts_of
from basketwatch.mining.vocabulary import Vocabulary


def frame_rows(frame: Any, ids: Sequence[Hashable], item: Hashable) -> tuple[Rows, list[Any]]:
    """A row for each id, in the order that they first appear, and the labels of the items."""
    if not ids:
        raise InputError("id is empty; name the column that tells which basket a line belongs to")
    keys = [_encoded(frame, name)[0] for name in ids]
    owners, *others = keys
    if others:
        owners = Vocabulary[Hashable]().encode(zip(*(key.tolist() for key in keys), strict=True))
    items, labels = _encoded(frame, item)
    return Rows(starts_of(np.bincount(owners)), items[np.argsort(owners, kind="stable")]), labels


def _encoded(frame: Any, name: Hashable) -> tuple[Codes, list[Any]]:
    values = _values(frame, name)
    try:
        codes, labels = encode_items(values)
    except TypeError:
        raise InputError(
            f"the column {shown(name)} holds lists or the like; if each is a basket, pass them to "
            "Baskets(), or else explode the column"
        ) from None
    if missing := [code for code, label in enumerate(labels) if _is_missing(label)]:
        rows = np.flatnonzero(np.isin(codes, missing))
        raise InputError(
            f"the column {shown(name)} has no value in {rows.size:,} of its rows, first at "
            f"position {rows[0]}; drop or fill those"
        )
    return codes, labels


def _values(frame: Any, name: Hashable) -> list[Any]:
    # Arrow's columns are its data, and a lazy frame has no length.
    names = "column_names" if hasattr(type(frame), "column_names") else "columns"
    if not (hasattr(frame, "__len__") and hasattr(frame, names)):
        raise InputError(
            f"from_frame takes a pandas, polars or Arrow table, not a {type(frame).__name__}; "
            "collect a lazy one first"
        )
    known = list(getattr(frame, names))
    if known.count(name) != 1:
        raise InputError(
            f"the frame has {known.count(name) or 'no'} columns called {shown(name)}; name one "
            f"that occurs once in {', '.join(map(shown, known[:20]))}"
        )
    column = frame[name]
    values: list[Any] = column.to_list() if names == "columns" else column.to_pylist()
    return values


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA is neither true nor false
        return True
