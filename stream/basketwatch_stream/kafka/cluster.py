"""One Kafka cluster, as basketwatch uses it. Every client is opened here, with safe settings."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    TopicAlreadyExistsError,
    for_code,
)

from basketwatch.errors import BasketwatchError, InputError, shown
from basketwatch.settings import KafkaSettings, SecuritySettings
from basketwatch_stream.kafka.security import security_options, why_unreachable
from basketwatch_stream.kafka.topics import TOPICS, Topic, topic_name

log = logging.getLogger(__name__)
KafkaRecord = tuple[str, bytes | None]  # a key and a value

_PATIENCE_SECONDS = 60


class ClusterError(BasketwatchError):
    """Kafka failed or did not answer. Nothing is lost by trying again."""

    worth_retrying = True


class Cluster:
    def __init__(
        self, broker: str, settings: KafkaSettings, security: dict[str, Any], opened: AsyncExitStack
    ) -> None:
        self.broker, self.settings = broker, settings
        self._security, self._opened = security, opened
        self.admin = AIOKafkaAdminClient(**self.connection())
        self._producers: dict[bool, Any] = {}
        self._probe: Any = None

    def connection(self) -> dict[str, Any]:
        return {"bootstrap_servers": self.broker, "client_id": "basketwatch", **self._security}

    def consumer_options(self) -> dict[str, Any]:
        return {
            **self.connection(),
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
        }

    def topic(self, role: str) -> str:
        return topic_name(self.settings, role)

    @asynccontextmanager
    async def consumer(self, role: str | None, group: str | None = None) -> AsyncIterator[Any]:
        """One that is given every partition of a topic. Its group only keeps its place."""
        consumer = AIOKafkaConsumer(
            **self.consumer_options(), group_id=group, max_partition_fetch_bytes=8 << 20
        )
        try:
            await in_time(consumer.start(), "take a consumer")
            if role:
                consumer.assign(await self.partitions(role))
            yield consumer
        finally:
            await consumer.stop()

    async def reader(self, role: str | None = None) -> Any:
        """A consumer that lasts as long as the connection."""
        return await self._opened.enter_async_context(self.consumer(role))

    async def producer(self, own_topics: bool = True) -> Any:
        """What goes to others' topics has its own, so that a refusal there cannot spoil ours."""
        if own_topics not in self._producers:
            producer = AIOKafkaProducer(
                **self.connection(),
                acks="all",
                enable_idempotence=own_topics,
                max_batch_size=900_000,
            )
            self._opened.push_async_callback(_stop_producer, producer)
            await producer.start()
            self._producers.setdefault(own_topics, producer)
        return self._producers[own_topics]

    async def send(self, role: str, messages: Iterable[KafkaRecord]) -> int | None:
        """Return when Kafka has acknowledged them all, with the last one's offset."""
        return await send_all(await self.producer(), self.topic(role), messages)

    async def describe(self) -> dict[str, Any]:
        """Its `cluster_id` and `brokers`."""
        return dict(await persist(self.admin.describe_cluster, "describe itself"))

    async def layout(self, role: str) -> list[dict[str, Any]]:
        """A topic's partitions, each with its `partition` and `replicas`."""

        async def ask() -> list[dict[str, Any]]:
            (topic,) = await self.admin.describe_topics([self.topic(role)])
            if topic["error_code"]:
                raise for_code(topic["error_code"])(self.topic(role))
            return list(topic["partitions"])

        return await persist(ask, f"list the partitions of {self.topic(role)}")

    async def partitions(self, role: str) -> list[Any]:
        numbers = sorted(each["partition"] for each in await self.layout(role))
        return [TopicPartition(self.topic(role), number) for number in numbers]

    async def offsets(self, partitions: list[Any], *, at_end: bool) -> Mapping[Any, int]:
        """Asked on a connection of its own, since one with a fetch under way answers late."""
        self._probe = self._probe or await self.reader()
        ask = self._probe.end_offsets if at_end else self._probe.beginning_offsets
        return dict(await persist(partial(ask, partitions), "tell its offsets"))

    async def topics(self) -> list[str]:
        return list(await persist(self.admin.list_topics, "list topics"))

    async def has_topic(self, role: str) -> bool:
        return self.topic(role) in await self.topics()

    async def workers(self) -> int:
        """How many are in the consumer group."""
        ask = partial(self.admin.describe_consumer_groups, [self.settings.prefix])
        (response,) = await persist(ask, "describe the consumer group")
        return len(response.to_object()["groups"][0]["members"])

    async def committed(self) -> dict[Any, int]:
        """The consumer group's offsets, where it has any."""
        ask = partial(self.admin.list_consumer_group_offsets, self.settings.prefix)
        found = await persist(ask, "tell the committed offsets")
        return {at: each.offset for at, each in found.items()}

    async def create_topics(self, roles: Iterable[str]) -> None:
        """Create the missing ones, and refuse an internal one that would lose or reorder data."""
        replicas = min(3, len((await self.describe())["brokers"]))
        for topic in (each for each in TOPICS if each.role in roles):
            if not await self.has_topic(topic.role):
                await self._create(topic, replicas)
            elif topic.direction == "internal":
                await self._verify(topic, replicas)

    async def _create(self, topic: Topic, replicas: int) -> None:
        partitions = self.settings.partitions if topic.spread else 1
        safe = {
            "min.insync.replicas": str(min(2, replicas)),
            "unclean.leader.election.enable": "false",
        }
        config = {**topic.config, **topic.tuning, **safe}
        new = NewTopic(self.topic(topic.role), partitions, replicas, topic_configs=config)
        response = await persist(partial(self.admin.create_topics, [new]), f"create {new.name}")
        ((_, code, reason),) = response.topic_errors
        if code not in (0, TopicAlreadyExistsError.errno):
            raise ClusterError(f"cannot create {new.name}: {reason or for_code(code).__name__}")
        await in_time(self._until_listed(topic.role), f"list {new.name}")

    async def _until_listed(self, role: str) -> None:
        while not await self.has_topic(role):
            await asyncio.sleep(0.02)

    async def _verify(self, topic: Topic, replicas: int) -> None:
        name = self.topic(topic.role)
        resource = ConfigResource(ConfigResourceType.TOPIC, name, dict.fromkeys(topic.config))

        async def ask() -> dict[str, str]:
            (response,) = await self.admin.describe_configs([resource])
            code, *_, entries = response.resources[0]
            if code:
                raise for_code(code)(name)
            return {entry[0]: entry[1] for entry in entries}

        found = await persist(ask, f"describe {name}")
        for key, value in topic.config.items():
            if found.get(key) != value:
                raise InputError(
                    f"{name} has {key}={found.get(key)}, which would lose data; set it to {value}"
                )
        first, *others = await self.layout(topic.role)
        if others:
            raise InputError(f"{name} must have one partition, so that every worker sees one order")
        if (copies := len(first["replicas"])) < replicas:
            log.warning(
                "%s has %d replicas; give it %d, to outlast a broker", name, copies, replicas
            )


@asynccontextmanager
async def connect(
    broker: str, settings: KafkaSettings, security: SecuritySettings | None = None
) -> AsyncIterator[Cluster]:
    addresses = [re.fullmatch(r"([^\s/@]+):([0-9]{1,5})", each) for each in broker.split(",")]
    if not all(found and 0 < int(found[2]) < 65536 for found in addresses):
        given = (
            "; a user and password go under [security]"
            if "@" in broker
            else f", not {shown(broker)}"
        )
        raise InputError(f"--broker is HOST:PORT, such as 127.0.0.1:9092{given}")
    options = security_options(security or SecuritySettings())
    async with AsyncExitStack() as opened:
        cluster = Cluster(broker, settings, options, opened)
        opened.push_async_callback(cluster.admin.close)
        try:
            await cluster.admin.start()
        except KafkaConnectionError:
            raise InputError(await why_unreachable(broker, options)) from None
        try:
            yield cluster
        except KafkaError as error:
            raise ClusterError(f"Kafka failed: {error}") from error


async def send_all(producer: Any, topic: str, messages: Iterable[KafkaRecord]) -> int | None:
    sent = [
        await in_time(producer.send(topic, value, key.encode()), f"take a message for {topic}")
        for key, value in messages
    ]
    acknowledged = await in_time(asyncio.gather(*sent), f"take a message for {topic}")
    return int(acknowledged[-1].offset) if acknowledged else None


async def persist[Value](call: Callable[[], Awaitable[Value]], what: str) -> Value:
    """Ask again while a broker is down or a leader is being elected."""

    async def until_answered() -> Value:
        while True:
            try:
                return await call()
            except KafkaError as error:
                if not (error.retriable or isinstance(error, KafkaTimeoutError)):
                    raise
            await asyncio.sleep(0.1)

    return await in_time(until_answered(), what)


async def in_time[Value](call: Awaitable[Value], what: str) -> Value:
    """aiokafka retries for ever while Kafka is down; this ends the wait."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            return await call
    except TimeoutError:
        raise ClusterError(f"Kafka did not {what} within {_PATIENCE_SECONDS} s") from None


async def _stop_producer(producer: Any) -> None:
    # What matters was acknowledged before, so a producer that cannot flush is left behind.
    await asyncio.wait([asyncio.ensure_future(producer.stop())], timeout=5)
