"""One whole answer as JSON or CSV, a little at a time, so that a large one needs little memory."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from operator import itemgetter
from typing import Any

import orjson

from basketwatch.answers.display import SIDES
from basketwatch.messages import ROW_TYPES, Row, Side
from basketwatch_stream.printable import printable

_ROWS_AT_ONCE = 5000


def batches(rows: Iterable[Row]) -> Iterator[Sequence[Row]]:
    """A column of some thousand rows is formatted much faster than its cells one by one."""
    return batched(rows, _ROWS_AT_ONCE, strict=False)


def json_chunks(header: Mapping[str, Any], rows: Iterable[Row]) -> Iterator[bytes]:
    fields = {name: header[name] for name in header if name != "rows"}
    yield orjson.dumps(fields)[:-1] + b',"rows":['
    comma = b""
    for some in batches(rows):
        yield comma + orjson.dumps(some)[1:-1]
        comma = b","
    yield b"]}\n"


def csv_chunks(kind: str, rows: Iterable[Row]) -> Iterator[str]:
    fields = [
        (name, part)
        for name in ROW_TYPES[kind].__annotations__
        for part in (Side.__annotations__ if name in SIDES else [""])
    ]
    yield ",".join(f"{name}_{part}".rstrip("_") for name, part in fields) + "\n"
    for some in batches(rows):
        text = io.StringIO()
        columns = (_csv_column(some, *field) for field in fields)
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        yield text.getvalue()


def _csv_column(rows: Sequence[Row], name: str, part: str) -> Iterable[Any]:
    values = map(itemgetter(name), rows)
    if part:
        return map(itemgetter(part), values)
    return map(_as_json, values) if isinstance(rows[0][name], list | dict) else values


def _as_json(value: list[Any] | dict[str, Any]) -> str:
    """So any name can be read back, and none starts a formula."""
    # Where the list separator is a semicolon, a spreadsheet starts a new cell at each one.
    return printable(orjson.dumps(value).decode()).replace(";", "\\u003b")
