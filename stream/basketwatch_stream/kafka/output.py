"""Output messages as Kafka records."""

from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from basketwatch.errors import TooCostlyError
from basketwatch.messages import WINDOW_LISTS, Rejected
from basketwatch_stream.kafka.cluster import Cluster, Message
from basketwatch_stream.kafka.parts import cut


async def send_rejected(cluster: Cluster, messages: Iterable[Rejected]) -> None:
    await cluster.send("rejected", ((each["id"], orjson.dumps(each)) for each in messages))


def window_records(window: Mapping[str, Any]) -> list[Message]:
    try:
        parts = cut(window, {name: window[name] for name in WINDOW_LISTS})
    except TooCostlyError as error:
        parts = cut({**window, "error": str(error)}, dict.fromkeys(WINDOW_LISTS, ()))
    return [(window["id"], part) for part in parts]
