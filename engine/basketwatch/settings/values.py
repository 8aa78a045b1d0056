"""The kinds of value that several sections take."""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta

from basketwatch.answers.request import CALENDAR_FILTERS
from basketwatch.errors import InputError

Positive = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Name = Annotated[str, Meta(min_length=1)]
# Not tuple[Name, Name]: in a union with Name, msgspec 0.23 crashes the garbage collector.
TwoNames = Annotated[tuple[Name, ...], Meta(min_length=2, max_length=2)]
Items = Annotated[tuple[str | int, ...], Meta(min_length=1, max_length=32)]
ColumnMap = tuple[Name, ...] | dict[str, Name]  # names, or each name's column


def check_context(fields: Collection[str], section: str) -> None:
    if len(set(fields)) < len(fields):
        raise InputError("context names a field twice")
    for field in set(fields) & {*CALENDAR_FILTERS, "day", "week"}:
        raise InputError(
            f"context cannot be called {field!r}, which requests use for the calendar; "
            f"give it another name and map that under {section} context"
        )
