"""Cuts a message that is too large for Kafka by its rows, and puts the parts together again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import Any

import cramjam
import orjson
from cachetools import FIFOCache

from basketwatch.errors import TooCostlyError
from basketwatch.messages import Row

MAX_ROW_BYTES = 900_000  # of one part; Kafka's default limit is 1 MB for the whole record
_ROWS_AT_ONCE = 2000
_REMEMBERED = 200_000  # messages: a repeat comes soon after the first delivery


def cut(header: Mapping[str, Any], lists: Mapping[str, Iterable[Row]]) -> Iterator[bytes]:
    """The message as parts 1 to n. Each has every field of `header`, and a share of the lists."""
    full: list[bytes] = []  # compressed, since none can go before their number is known
    runs: dict[str, list[bytes]] = {name: [] for name in lists}
    size = 0
    for name, rows in lists.items():
        for run in _encoded_runs(rows):
            if size + len(run) > MAX_ROW_BYTES:
                full.append(bytes(cramjam.zstd.compress(_body(runs), level=1)))
                runs, size = {name: [] for name in lists}, 0
            runs[name].append(run)
            size += len(run) + 1

    fields = {name: value for name, value in header.items() if name not in lists}

    def part(number: int, body: bytes) -> bytes:
        return orjson.dumps({**fields, "part": number, "parts": len(full) + 1})[:-1] + body + b"}"

    def parts() -> Iterator[bytes]:
        for number, body in enumerate(full, 1):
            yield part(number, bytes(cramjam.zstd.decompress(body)))
        yield part(len(full) + 1, _body(runs))

    return parts()


class Assembler:
    """Gives each message once, whole, from parts that may come more than once.

    A revision is left out if a higher one has been given, so the last that is given holds.
    """

    def __init__(self, lists: Sequence[str]) -> None:
        self._lists = lists
        self._partial: dict[tuple[Any, int], dict[int, dict[str, Any]]] = {}
        self._given = FIFOCache[Any, int](_REMEMBERED)  # by id, the highest revision

    def add(self, part: dict[str, Any]) -> dict[str, Any] | None:
        key = part["id"], part.get("revision", 0)
        if self._given.get(key[0], -1) >= key[1]:
            return None
        if part.get("part", 1) == 1:  # a new delivery starts over
            self._partial[key] = {}
        parts = self._partial.setdefault(key, {})
        parts[part.get("part", 1)] = part
        if len(parts) < part.get("parts", 1) or 1 not in parts:
            return None
        self._given[key[0]] = key[1]
        del self._partial[key]
        if len(parts) == 1:
            return part
        rows = {
            name: [row for n in sorted(parts) for row in parts[n][name]] for name in self._lists
        }
        return {**parts[1], **rows, "parts": 1}


def _encoded_runs(rows: Iterable[Row]) -> Iterator[bytes]:
    """Rows as JSON with commas between, in runs that each fit a part."""
    for some in batched(rows, _ROWS_AT_ONCE, strict=False):
        run = orjson.dumps(some)[1:-1]
        if len(run) <= MAX_ROW_BYTES:
            yield run
            continue
        for row in map(orjson.dumps, some):
            if len(row) > MAX_ROW_BYTES:
                raise TooCostlyError("one row is larger than a Kafka message; raise the support")
            yield row


def _body(runs: Mapping[str, list[bytes]]) -> bytes:
    return b"".join(b',"%s":[%s]' % (name.encode(), b",".join(runs[name])) for name in runs)
