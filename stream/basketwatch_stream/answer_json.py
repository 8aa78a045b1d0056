"""One whole answer as JSON, a little at a time, so that a large one needs little memory."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import orjson

from basketwatch.messages import Row

_ROWS_AT_ONCE = 5000


def json_chunks(header: Mapping[str, Any], rows: Iterable[Row]) -> Iterator[bytes]:
    fields, remaining = {name: header[name] for name in header if name != "rows"}, iter(rows)
    yield orjson.dumps(fields)[:-1] + b',"rows":['
    comma = b""
    while some := list(islice(remaining, _ROWS_AT_ONCE)):
        yield comma + orjson.dumps(some)[1:-1]
        comma = b","
    yield b"]}\n"
