"""Output messages as Kafka records."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
import orjson

from basketwatch.errors import TooCostlyError
from basketwatch.messages import LISTS_BY_TOPIC, Alert, Digest, Emitted, OutputTopic, Rejected
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.consumers import reading, whole_topic
from basketwatch_stream.kafka.errors import needing
from basketwatch_stream.kafka.parts import Assembler, cut
from basketwatch_stream.kafka.sending import KafkaRecord

_NEWS: dict[OutputTopic, type] = {"alerts": Alert, "digests": Digest}


async def read_news(cluster: Cluster) -> list[Emitted]:
    """The alerts and digests that Kafka still has. Other records on their topics are passed by."""
    found = []
    for topic, shape in _NEWS.items():
        assembler = Assembler(LISTS_BY_TOPIC.get(topic, ()))
        with needing("Read", cluster.topic(topic)):
            async with reading(cluster, topic) as consumer:
                async for records in whole_topic(cluster, consumer, topic):
                    for record in records:
                        with suppress(ValueError, TypeError):
                            part = {"revision": 0} | orjson.loads(record.value)
                            msgspec.convert(part, shape)
                            if message := assembler.add(part):
                                found.append(Emitted(topic, message))
    return found


async def send_rejected(cluster: Cluster, messages: Iterable[Rejected]) -> None:
    await cluster.send("rejected", ((each["id"], orjson.dumps(each)) for each in messages))


def records_of(emitted: Emitted) -> list[KafkaRecord]:
    message, lists = emitted.message, LISTS_BY_TOPIC.get(emitted.topic)
    try:
        parts = cut(message, {n: message[n] for n in lists}) if lists else [orjson.dumps(message)]
    except TooCostlyError as error:
        parts = cut({**message, "error": str(error)}, dict.fromkeys(lists or (), ()))
    return [(message["id"], part) for part in parts]
