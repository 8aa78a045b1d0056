"""Asks Kafka for topics' ids, which tell a topic from an earlier one of the same name.

aiokafka knows the Metadata request up to version 5. Ids came with version 10, in Kafka 2.8.
"""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from aiokafka import AIOKafkaClient
from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

NO_ID = ""  # from a broker that has no ids
_ANSWER_SECONDS = 2  # then another broker is asked
_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)
_BROKER = ("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS
_PARTITION = (
    *(("error", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32)),
    *(("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS),
)
_TOPIC = (
    *(("error", Int16), ("name", _TEXT), *_ID, ("internal", Boolean)),
    *(("partitions", CompactArray(*_PARTITION)), ("rights", Int32), _TAGS),
)


class _Answer(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(*_BROKER)),
        ("cluster_id", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(*_TOPIC)),
        ("rights", Int32),
        _TAGS,
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("create_missing", Boolean),
        ("with_cluster_rights", Boolean),
        ("with_topic_rights", Boolean),
        _TAGS,
    )


class _Metadata(Request[_Question]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = topics

    def build(self, question: Any) -> Any:
        return question([(0, 0, name, {}) for name in self._topics], False, False, False, {})


class TopicIds:
    def __init__(self, connection: Mapping[str, Any]) -> None:
        self._client = AIOKafkaClient(**connection)
        self._node: int | None = None  # the broker that answered last

    async def start(self) -> None:
        await self._client.bootstrap()

    async def stop(self) -> None:
        await self._client.close()

    async def of(self, topics: Sequence[str]) -> dict[str, str]:
        """By name. A topic that does not exist is left out, and is not created by asking."""
        node, self._node = self._node or self._client.get_random_node(), None
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                answer = await self._client.send(node, _Metadata(topics))
        except NotImplementedError:
            return dict.fromkeys(topics, NO_ID)
        self._node, ids = node, {}
        for error, name, high, low, *_ in answer.topics:
            if not error:
                ids[name] = f"{high % 2**64:016x}{low % 2**64:016x}"
            elif error != UnknownTopicOrPartitionError.errno:
                raise for_code(error)(name)
        return ids
