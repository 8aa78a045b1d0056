"""The Faust app: its two agents, and what it tells the worker of rebalances."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any

from aiokafka.errors import KafkaError

from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.errors import ClusterError
from basketwatch_stream.worker.state import Worker
from basketwatch_stream.worker.transport import BatchingApp, Fetch, PassThrough

log = logging.getLogger(__name__)
Handler = Callable[[Fetch], Awaitable[None]]
_WAITING_FETCHES = 2


def create_app(cluster: Cluster, folder: Path) -> BatchingApp:
    app = BatchingApp(
        cluster.settings.prefix,
        broker=[f"kafka://{address}" for address in cluster.broker.split(",")],
        datadir=folder.absolute() / "faust",
        loop=asyncio.get_running_loop(),
        env={},  # or APP_VERSION, WEB_PORT and the like would be taken for Faust's settings
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_wait_empty=False,
    )
    app.boot_strategy.enable_kafka_producer = False  # the cluster's producer waits for each ack
    app.consumer_options, app.rewinds = cluster.consumer_options(), {}
    return app


async def run_app(worker: Worker, handlers: Mapping[str, Handler], ready: asyncio.Event) -> None:
    """Run an agent for each topic role, until cancelled or until one fails."""
    app, failure = worker.app, asyncio.get_running_loop().create_future()
    streams: dict[str, Any] = {}

    def fail(error: Exception) -> None:
        """Faust would restart the agent, and go on past the fetch that failed."""
        if not failure.done():
            failure.set_exception(error)

    def add_agent(role: str, handle: Handler) -> None:
        topic = worker.cluster.topic(role)

        async def agent(stream: Any) -> None:
            streams[topic] = stream
            try:
                await _feed(stream, handle)
            except asyncio.CancelledError:
                fail(ClusterError(f"the agent of {topic} was cancelled"))
                raise
            except Exception as error:
                fail(error)
                await asyncio.Future()

        app.agent(app.topic(topic, schema=PassThrough(), acks=False), name=role)(agent)

    async def on_revoked(*_: Any, **__: Any) -> None:
        worker.generation += 1
        worker.duties, worker.assigned = frozenset(), None

    async def on_assigned(*arguments: Any, **_: Any) -> None:
        worker.generation += 1
        (_app, assigned), queries = arguments, worker.cluster.topic("queries")
        worker.duties = frozenset(at.partition for at in assigned if at.topic == queries)
        worker.assigned, worker.positions = frozenset(assigned), {}
        inputs = sorted(at.partition for at in assigned if at.topic != queries)
        log.info("assigned baskets partitions %s, queries %s", inputs, sorted(worker.duties))

    for role, handle in handlers.items():
        add_agent(role, handle)
    app.has_room = lambda topic: topic in streams and _waiting(streams[topic]) < _WAITING_FETCHES
    app.on_partitions_revoked.connect(on_revoked)
    app.on_partitions_assigned.connect(on_assigned)
    worker.assigned = None
    try:
        await app.start()
        ready.set()
        while not app.should_stop:
            await asyncio.wait([failure], timeout=0.5)
            if failure.done():
                failure.result()
        if isinstance(app.crash_reason, KafkaError):
            raise app.crash_reason
        raise ClusterError(f"the Kafka consumer stopped: {app.crash_reason!r}")
    finally:
        failure.cancel()
        await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=10)


async def _feed(fetches: AsyncIterable[Fetch], handle: Handler) -> None:
    async for fetch in fetches:
        await handle(fetch)


def _waiting(stream: Any) -> int:
    return int(stream.channel.queue.qsize())
