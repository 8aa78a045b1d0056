"""Reads rows with quotes, and sees to it that a stray one swallows no other row."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, TextIO

from basketwatch.errors import InputError
from basketwatch.sources.files.options import OptionError


class Dialect(NamedTuple):
    separator: str
    width: int | None  # a line with so many cells may be a row; None if no line within quotes is


def lenient_cells(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n")[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def quoted_rows(
    chunk: str, rest: TextIO, dialect: Dialect, lines_before: int
) -> Iterator[str | list[str]]:
    """The rows that start in `chunk`: as cells, or as a line if it has no quote.

    The last may run on into `rest`. A row of several lines is followed by empty ones.
    """
    lines = io.StringIO(chunk).readlines()
    source = chain(lines, rest)
    reader = csv.reader(source, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    at = 0
    while at < len(lines):
        if '"' not in lines[at]:
            yield next(source)
            at += 1
            continue
        start, line = reader.line_num, lines_before + at + 1
        try:
            cells = next(reader)
        except csv.Error as error:
            # Text after a closing quote is harmless. An open quote would swallow other rows.
            if reader.line_num > start + 1 or "expected after" not in str(error):
                too_long = "field limit" in str(error)
                within = f" within {csv.field_size_limit():,} characters" if too_long else ""
                raise InputError(
                    f"the quote that opens on line {line} is not closed{within}; close or remove it"
                ) from None
            cells = lenient_cells(lines[at], dialect.separator)
        yield cells
        if more_lines := reader.line_num - start - 1:
            if _swallows_a_row(cells, dialect):
                raise OptionError(
                    f"the quote that opens on line {line} takes in what look like other rows, "
                    f"up to line {line + more_lines}",
                    "multiline",
                    "close or remove it, or say --multiline if they are one cell",
                )
            yield "\n" * more_lines
        at += 1 + more_lines


def _swallows_a_row(cells: list[str], dialect: Dialect) -> bool:
    """A line looks like a row if it is as wide, and starts with digits where this row does."""
    if dialect.width is None:
        return False
    broken = next(at for at, cell in enumerate(cells) if "\n" in cell)
    _, *below = (line.split(dialect.separator) for line in cells[broken].split("\n"))
    below[-1] += cells[broken + 1 :]
    start = _digits_in(cells[:broken])
    return any(len(row) >= dialect.width and _digits_in(row[:broken]) == start for row in below)


def _digits_in(cells: list[str]) -> list[bool]:
    return [any(map(str.isdigit, cell)) for cell in cells]
