"""Standard output: answers and emitted messages, for people and for programs."""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import Any

import orjson
from rich.cells import cell_len

from basketwatch.answers.display import SIDES, cell_text, summary, table_columns
from basketwatch.messages import ROW_TYPES, Row, Side
from basketwatch_stream.answer_json import json_chunks
from basketwatch_stream.cli.terminal import note, prepare_output, printable

_ROWS_AT_ONCE = 5000
_WIDEST_PADDING = 70


def print_answer(
    request: Mapping[str, Any], header: Mapping[str, Any], rows: Iterable[Row], format_: str
) -> None:
    prepare_output()
    if format_ == "json":
        print_json(json_chunks(header, rows))
        return
    if format_ == "csv":
        _print_csv(iter(rows), list(ROW_TYPES[request.get("kind", "rules")].__annotations__))
    else:
        print(summary(print_table(iter(rows), [request.get("sort", "")]), header))
    if "plan" in header:
        note("plan: " + ", ".join(f"{name} {value}" for name, value in header["plan"].items()))
    if "hint" in header:
        note(header["hint"])


def print_table(rows: Iterator[Row], wanted: Sequence[str] = ()) -> int:
    """Print aligned columns, as wide as the first few thousand rows need. Returns the row count."""
    batches = _batches(rows)
    first = next(batches, None)
    if not first:
        return 0
    numeric, count = table_columns(first[0], wanted), 0
    heading = [[name, *_cells(name, first)] for name in numeric]
    widths = [min(max(map(cell_len, column)), _WIDEST_PADDING) for column in heading]
    for columns in chain([heading], ([_cells(name, some) for name in numeric] for some in batches)):
        padded = map(_padded, columns, widths, numeric.values())
        print("\n".join("  ".join(cells).rstrip() for cells in zip(*padded, strict=True)))
        count += len(columns[0])
    return count - 1


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """A column of some thousand rows is formatted much faster than its cells one by one."""
    return iter(lambda: list(islice(rows, _ROWS_AT_ONCE)), [])


def _cells(name: str, rows: Sequence[Row]) -> list[str]:
    texts = [cell_text(name, row[name]) for row in rows]
    together = "".join(texts)
    return texts if printable(together) == together else list(map(printable, texts))


def _padded(cells: Sequence[str], width: int, on_the_right: bool) -> Iterator[str]:
    """`width` is in a terminal's columns, of which a character may take none or two."""
    lengths: Iterable[int] = repeat(width)
    if not "".join(cells).isascii():
        lengths = (width + len(cell) - cell_len(cell) for cell in cells)
    return map(str.rjust if on_the_right else str.ljust, cells, lengths)


def _print_csv(rows: Iterator[Row], names: Sequence[str]) -> None:
    fields = [
        (name, part) for name in names for part in (Side.__annotations__ if name in SIDES else [""])
    ]
    print(",".join(f"{name}_{part}".rstrip("_") for name, part in fields))
    for some in _batches(rows):
        text = io.StringIO()
        columns = (_csv_column(some, *field) for field in fields)
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        sys.stdout.write(text.getvalue())


def _csv_column(rows: Sequence[Row], name: str, part: str) -> Iterable[Any]:
    values = map(itemgetter(name), rows)
    if part:
        return map(itemgetter(part), values)
    return map(csv_cell, values) if isinstance(rows[0][name], list | dict) else values


def csv_cell(value: Any) -> Any:
    """Lists and contexts become JSON, so any name can be read back and none starts a formula."""
    if type(value) not in (list, dict):
        return value
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return printable(orjson.dumps(value).decode()).replace(";", "\\u003b")


def print_json(chunks: Iterable[bytes]) -> None:
    """One line. orjson leaves some control characters as they are, so those are escaped here."""
    for chunk in chunks:
        line = chunk.removesuffix(b"\n")
        escaped = line.isascii() and b"\x7f" not in line
        sys.stdout.buffer.write(line if escaped else printable(line.decode()).encode())
    sys.stdout.buffer.write(b"\n")
