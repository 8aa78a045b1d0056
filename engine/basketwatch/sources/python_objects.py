"""Python objects as batches of JSON messages."""

import uuid
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Any

import orjson

from basketwatch.sources.batch import Batch, Origin

_BATCH_SIZE = 20_000


def batches_of(messages: Iterator[Any]) -> Iterator[Batch]:
    origin, first = Origin(uuid.uuid4().hex, {"file": "<add>"}), 1
    while chunk := list(islice(messages, _BATCH_SIZE)):
        values, faults = [], {}
        for index, message in enumerate(chunk):
            try:
                values.append(_as_json(message))
            except TypeError as error:
                values.append(b"")
                faults[index] = f"the message cannot be written as JSON: {error}"
        yield Batch(origin, values, range(first, first + len(chunk)), faults)
        first += len(chunk)


def _as_json(message: Any) -> bytes | None:
    if message is None or isinstance(message, bytes):
        return message
    if isinstance(message, str):
        return message.encode(errors="surrogatepass")
    return orjson.dumps(message, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def _plain(value: Any) -> Any:
    """What orjson does not know: sets, pandas' times and the like."""
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
