"""Builds the message that reports a basket which was not counted."""

import base64
from collections.abc import Collection
from contextlib import suppress
from itertools import chain
from typing import Any

import orjson

from basketwatch.blocks.batch import Batch
from basketwatch.blocks.lines import Lines, spellings
from basketwatch.messages import Rejected
from basketwatch.settings import Settings

MAX_VALUE_BYTES = 64 * 1024


def paths_read(settings: Settings) -> frozenset[str]:
    """The fields that basketwatch reads. No other is copied out of a message."""
    given = settings.input
    places = [given.context.get(name, name) for name in (*settings.blocks.context, *given.scope)]
    paths = [*given.sale_paths, *places]
    return frozenset(chain(*map(spellings, paths), Lines(given).paths()))


def reject(batch: Batch, index: int, reason: str, paths: frozenset[str]) -> Rejected:
    value = batch.values[index] or b""
    with suppress(orjson.JSONDecodeError):
        parsed = orjson.loads(value)
        try:
            value = orjson.dumps(_only(parsed, paths))
        except orjson.JSONEncodeError, RecursionError:  # nested too deeply to be cut down
            value = b""
    position = int(batch.positions[index])
    rejected: Rejected = {
        "id": batch.origin.place(position),
        "reason": reason,
        "source": batch.origin.source_at(position),
        "value": value[:MAX_VALUE_BYTES].decode(errors="ignore"),
        "encoding": "utf-8",
        "truncated": len(value) > MAX_VALUE_BYTES,
    }
    try:
        value.decode()
    except UnicodeDecodeError:
        rejected["value"] = base64.b64encode(value[:MAX_VALUE_BYTES]).decode()
        rejected["encoding"] = "base64"
    return rejected


def _only(value: Any, paths: Collection[str]) -> Any:
    """A parsed value with no object's fields but those at the given paths."""
    if type(value) is list:
        return [_only(each, paths) for each in value]
    if type(value) is str and value.lstrip().startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):  # JSON that was encoded twice
            return orjson.dumps(_only(orjson.loads(value), paths)).decode()
    if type(value) is not dict:
        return value
    kept = {}
    for name, inner in value.items():
        below = [path[len(name) + 1 :] for path in paths if path.startswith(f"{name}.")]
        if below or name in paths:
            kept[name] = _only(inner, below)
    return kept
