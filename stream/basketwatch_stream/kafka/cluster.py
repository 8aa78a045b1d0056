"""One Kafka cluster, as basketwatch uses it. Every client is opened here, with safe settings."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    GroupCoordinatorNotAvailableError,
    KafkaConnectionError,
    KafkaError,
    TopicAlreadyExistsError,
    for_code,
)

from basketwatch.errors import BasketwatchError, InputError, shown
from basketwatch.settings import KafkaSettings
from basketwatch_stream.kafka.topics import CATALOGUE, Topic, topic_name

Value = TypeVar("Value")
Message = tuple[str, bytes | None]  # a key and a value

_PATIENCE_SECONDS = 60


class ClusterError(BasketwatchError):
    """Kafka failed or did not answer. Nothing is lost by trying again."""

    worth_retrying = True


class Cluster:
    def __init__(self, broker: str, settings: KafkaSettings, opened: AsyncExitStack) -> None:
        self.broker, self.settings, self._opened = broker, settings, opened
        self.admin = AIOKafkaAdminClient(**self.connection())
        self._producer: Any = None
        self._probe: Any = None

    def connection(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.broker, "client_id": "basketwatch"}

    def consumer_options(self) -> dict[str, Any]:
        return {
            **self.connection(),
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
        }

    def topic(self, role: str) -> str:
        return topic_name(self.settings, role)

    async def reader(self, role: str | None = None) -> Any:
        """A consumer in no group, given every partition of a topic."""
        consumer = AIOKafkaConsumer(**self.consumer_options(), max_partition_fetch_bytes=8 << 20)
        self._opened.push_async_callback(consumer.stop)
        await consumer.start()
        if role:
            consumer.assign(await self.partitions(role))
        return consumer

    async def producer(self) -> Any:
        if self._producer is None:
            producer = AIOKafkaProducer(
                **self.connection(), acks="all", enable_idempotence=True, max_batch_size=900_000
            )
            await producer.start()
            self._opened.push_async_callback(_stop_producer, producer)
            self._producer = producer
        return self._producer

    async def send(self, role: str, messages: Iterable[Message]) -> int | None:
        """Return when Kafka has acknowledged them all, with the last one's offset."""
        producer, topic = await self.producer(), self.topic(role)
        sent = [
            await in_time(producer.send(topic, value, key.encode()), f"take a message for {topic}")
            for key, value in messages
        ]
        acknowledged = await in_time(asyncio.gather(*sent), f"take a message for {topic}")
        return int(acknowledged[-1].offset) if acknowledged else None

    async def partitions(self, role: str) -> list[Any]:
        (topic,) = await in_time(self.admin.describe_topics([self.topic(role)]), "list partitions")
        numbers = sorted(each["partition"] for each in topic["partitions"])
        return [TopicPartition(self.topic(role), number) for number in numbers]

    async def offsets(self, partitions: list[Any], *, at_end: bool) -> Mapping[Any, int]:
        """Asked on a connection of its own, since one with a fetch under way answers late."""
        self._probe = self._probe or await self.reader()
        ask = self._probe.end_offsets if at_end else self._probe.beginning_offsets
        return dict(await in_time(ask(partitions), "tell its offsets"))

    async def has_topic(self, role: str) -> bool:
        return self.topic(role) in await in_time(self.admin.list_topics(), "list topics")

    async def has_workers(self) -> bool:
        response = await in_time(self._describe_group(), "describe the consumer group")
        return bool(response.to_object()["groups"][0]["members"])

    async def _describe_group(self) -> Any:
        while True:
            try:
                return (await self.admin.describe_consumer_groups([self.settings.prefix]))[0]
            except GroupCoordinatorNotAvailableError:  # a new cluster is still creating it
                await asyncio.sleep(0.1)

    async def create_topics(self, roles: Iterable[str]) -> None:
        """Create the missing ones, and refuse an internal one that would lose or reorder data."""
        replicas = min(3, len((await self.admin.describe_cluster())["brokers"]))
        for topic in (each for each in CATALOGUE if each.role in roles):
            if not await self.has_topic(topic.role):
                await self._create(topic, replicas)
            elif topic.direction == "internal":
                await self._verify(topic)

    async def _create(self, topic: Topic, replicas: int) -> None:
        partitions = self.settings.partitions if topic.spread else 1
        config = {**topic.config, **topic.tuning, "min.insync.replicas": str(min(2, replicas))}
        new = NewTopic(self.topic(topic.role), partitions, replicas, topic_configs=config)
        ((_, code, reason),) = (await self.admin.create_topics([new])).topic_errors
        if code not in (0, TopicAlreadyExistsError.errno):
            raise ClusterError(f"cannot create {new.name}: {reason or for_code(code).__name__}")
        await in_time(self._until_listed(topic.role), f"list {new.name}")

    async def _until_listed(self, role: str) -> None:
        while not await self.has_topic(role):
            await asyncio.sleep(0.02)

    async def _verify(self, topic: Topic) -> None:
        name = self.topic(topic.role)
        resource = ConfigResource(ConfigResourceType.TOPIC, name, dict.fromkeys(topic.config))
        (response,) = await self.admin.describe_configs([resource])
        found = {entry[0]: entry[1] for entry in response.resources[0][4]}
        for key, value in topic.config.items():
            if found.get(key) != value:
                raise InputError(
                    f"{name} has {key}={found.get(key)}, which would lose data; set it to {value}"
                )
        if len(await self.partitions(topic.role)) != 1:
            raise InputError(f"{name} must have one partition, so that every worker sees one order")


@asynccontextmanager
async def connect(broker: str, settings: KafkaSettings) -> AsyncIterator[Cluster]:
    addresses = (re.fullmatch(r"[^\s/]+:([0-9]{1,5})", each) for each in broker.split(","))
    if not all(found and 0 < int(found[1]) < 65536 for found in addresses):
        raise InputError(f"--broker is HOST:PORT, such as 127.0.0.1:9092, not {shown(broker)}")
    async with AsyncExitStack() as opened:
        cluster = Cluster(broker, settings, opened)
        opened.push_async_callback(cluster.admin.close)
        try:
            await cluster.admin.start()
        except KafkaConnectionError:
            raise InputError(
                f"no Kafka answers at {broker}; check the address, or start `basketwatch broker`"
            ) from None
        try:
            yield cluster
        except KafkaError as error:
            raise ClusterError(f"Kafka failed: {error}") from error


async def in_time(call: Awaitable[Value], what: str) -> Value:
    """aiokafka retries for ever while Kafka is down; this ends the wait."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return await call
    except TimeoutError:
        raise ClusterError(f"Kafka did not {what} within {_PATIENCE_SECONDS} s") from None


async def _stop_producer(producer: Any) -> None:
    # What matters was acknowledged before, so a producer that cannot flush is left behind.
    await asyncio.wait([asyncio.ensure_future(producer.stop())], timeout=5)
