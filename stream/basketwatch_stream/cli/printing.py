"""Standard output: answers and emitted messages, for people and for programs."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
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
    first = list(islice(rows, _ROWS_AT_ONCE))
    if not first:
        return 0
    columns = table_columns(first[0], wanted)
    names, numeric = list(columns), list(columns.values())
    lines = [names, *([_cell(name, row[name]) for name in names] for row in first)]
    widths = [
        min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)
    ]
    count = -1
    for cells in chain(lines, ([_cell(name, row[name]) for name in names] for row in rows)):
        padding = [
            " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)
        ]
        padded = zip(cells, padding, numeric, strict=True)
        print(
            "  ".join(pad + cell if right else cell + pad for cell, pad, right in padded).rstrip()
        )
        count += 1
    return count


def _cell(name: str, value: Any) -> str:
    return printable(cell_text(name, value))


def _print_csv(rows: Iterator[Row], names: Sequence[str]) -> None:
    fields = [
        (name, part) for name in names for part in (Side.__annotations__ if name in SIDES else [""])
    ]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(f"{name}_{part}".rstrip("_") for name, part in fields)
    for row in rows:
        values = [row[name][part] if part else row[name] for name, part in fields]
        writer.writerow(map(csv_cell, values))


def csv_cell(value: Any) -> Any:
    """Lists and contexts become JSON, so any name can be read back and none starts a formula."""
    if type(value) not in (list, dict):
        return value
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return printable(orjson.dumps(value).decode()).replace(";", "\\u003b")


def print_json(chunks: Iterable[bytes]) -> None:
    """One line. orjson leaves some control characters as they are, so those are escaped here."""
    for chunk in chunks:
        sys.stdout.buffer.write(printable(chunk.decode().removesuffix("\n")).encode())
    sys.stdout.buffer.write(b"\n")
