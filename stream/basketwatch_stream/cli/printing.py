"""Standard output: answers and emitted messages, for people and for programs."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import orjson
from rich.cells import cell_len

from basketwatch.messages import ROW_TYPES, Row, Side
from basketwatch_stream.answer_json import json_chunks
from basketwatch_stream.cli.terminal import note, printable

_ROWS_AT_ONCE = 5000
_SIDES = ("current", "baseline")
_PERCENTAGES = ("support", "confidence")
_NOT_IN_TABLES = (
    "antecedent_count",
    "consequent_count",
    "leverage",
    "conviction",
    "interest",
    "p_value",
    "significant",
)
_WIDEST_PADDING = 70


def print_answer(
    request: Mapping[str, Any], header: Mapping[str, Any], rows: Iterable[Row], format_: str
) -> None:
    if format_ == "json":
        sys.stdout.buffer.writelines(json_chunks(header, rows))
        return
    if format_ == "csv":
        _print_csv(iter(rows), list(ROW_TYPES[request.get("kind", "rules")].__annotations__))
    else:
        shown = print_table(iter(rows), [request.get("sort", "")])
        of_all = f" of {header['total']:,}" if shown < header["total"] else ""
        through = f"; blocks closed through {header['through']}" if header["through"] else ""
        print(
            f"{shown:,}{of_all} rows from {header['baskets']:,} baskets, "
            f"minimum count {header['min_count']:,}{through}"
        )
    if "plan" in header:
        note("plan: " + ", ".join(f"{name} {value}" for name, value in header["plan"].items()))
    if "hint" in header:
        note(header["hint"])


def print_table(rows: Iterator[Row], wanted: Sequence[str] = ()) -> int:
    """Print aligned columns, as wide as the first few thousand rows need. Returns the row count."""
    first = list(islice(rows, _ROWS_AT_ONCE))
    if not first:
        return 0
    names = [name for name in first[0] if name in wanted or name not in _NOT_IN_TABLES]
    numeric = [not isinstance(first[0][name], list | dict | str) for name in names]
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
    if name == "interval":
        return "{:.0%}–{:.0%}".format(*value)
    if name in _SIDES:
        share = _cell("confidence", value["confidence"])
        return f"{value['count']:,} of {value['antecedent_count']:,} ({share})"
    if isinstance(value, list):
        return printable(" + ".join(value))
    if isinstance(value, dict):
        return printable(" ".join(f"{field}={each}" for field, each in value.items()))
    if isinstance(value, float):
        return f"{value:.2%}" if name in _PERCENTAGES else f"{value:#.3g}".rstrip(".")
    if value is None:
        return "inf" if name == "conviction" else "-"
    return f"{value:,}" if isinstance(value, int) else printable(value)


def _print_csv(rows: Iterator[Row], names: Sequence[str]) -> None:
    """Items and contexts are JSON, so any name can be read back and none starts a formula."""
    fields = [
        (name, part)
        for name in names
        for part in (Side.__annotations__ if name in _SIDES else [""])
    ]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(f"{name}_{part}".rstrip("_") for name, part in fields)
    for row in rows:
        values = [row[name][part] if part else row[name] for name, part in fields]
        writer.writerow(
            [printable(orjson.dumps(v).decode()) if type(v) in (list, dict) else v for v in values]
        )
