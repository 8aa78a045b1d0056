"""Output messages as Kafka records."""

from collections.abc import Iterable

import orjson

from basketwatch.errors import TooCostlyError
from basketwatch.messages import LISTS_BY_TOPIC, Emitted, Rejected
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.parts import cut
from basketwatch_stream.kafka.sending import KafkaRecord


async def send_rejected(cluster: Cluster, messages: Iterable[Rejected]) -> None:
    await cluster.send("rejected", ((each["id"], orjson.dumps(each)) for each in messages))


def records_of(emitted: Emitted) -> list[KafkaRecord]:
    message, lists = emitted.message, LISTS_BY_TOPIC.get(emitted.topic)
    try:
        parts = cut(message, {n: message[n] for n in lists}) if lists else [orjson.dumps(message)]
    except TooCostlyError as error:
        parts = cut({**message, "error": str(error)}, dict.fromkeys(lists or (), ()))
    return [(message["id"], part) for part in parts]
