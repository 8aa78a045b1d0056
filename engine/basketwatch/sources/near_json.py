"""JSON as programs really write it: .NET adds a byte-order mark, and Python writes NaN."""

import json
from contextlib import suppress
from typing import Any

import orjson


def parse(value: bytes) -> Any:
    """NaN and Infinity are null. It raises what orjson does."""
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:
        with suppress(ValueError, RecursionError):
            lenient = json.loads(value.decode("utf-8-sig"), parse_constant=lambda _: None)
            return orjson.loads(json.dumps(lenient))  # so that orjson's limits hold here too
        raise
