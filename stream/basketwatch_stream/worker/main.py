"""Starts a worker, and ends it when it is told to or when any part of it fails."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from basketwatch.monitor.monitor import check_monitors
from basketwatch.relation import provenance
from basketwatch.relation.relation import Relation
from basketwatch.relation.table import Table
from basketwatch.settings import Settings, check_layout, resolve_settings
from basketwatch.toarm.queries import Queries
from basketwatch.warm_up import warm_up
from basketwatch_stream.kafka.cluster import Cluster, connect
from basketwatch_stream.kafka.shared_settings import read_settings, write_settings
from basketwatch_stream.kafka.topics import CATALOGUE
from basketwatch_stream.lanes import Lanes
from basketwatch_stream.metrics import Metrics
from basketwatch_stream.web.options import WebOptions
from basketwatch_stream.worker.answering import Answering
from basketwatch_stream.worker.app import create_app, run_app
from basketwatch_stream.worker.context import Context
from basketwatch_stream.worker.follower import Follower
from basketwatch_stream.worker.ingest import Ingest
from basketwatch_stream.worker.monitoring import run_monitors, settle_blocks
from basketwatch_stream.worker.purging import purge
from basketwatch_stream.worker.timekeeper import keep_time
from basketwatch_stream.worker.web import serving

log = logging.getLogger(__name__)
Config = Mapping[str, Any] | None


async def run_worker(broker: str, folder: Path, config: Config, web: WebOptions) -> None:
    worker = asyncio.ensure_future(_work(broker, folder, config, web))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, worker.cancel)
    with suppress(asyncio.CancelledError):
        await worker
    log.info("stopped")


async def _work(broker: str, folder: Path, config: Config, web: WebOptions) -> None:
    async with AsyncExitStack() as opened:
        table = opened.enter_context(closing(Table(folder)))
        local = provenance.settings_for(table, config, None)
        cluster = await opened.enter_async_context(connect(broker, local.kafka))
        settings = await _agree_settings(cluster, config, local)
        cluster_id = (await cluster.admin.describe_cluster())["cluster_id"]
        writer = f"{cluster.topic('baskets')} and {cluster.topic('blocks')} of cluster {cluster_id}"
        provenance.stored_settings(table, writer)
        await cluster.create_topics([topic.role for topic in CATALOGUE])
        relation = Relation(table, settings)

        threads = opened.enter_context(ThreadPoolExecutor(6, "pipeline"))
        metrics = Metrics(relation)
        lanes = opened.enter_context(closing(Lanes(Queries(relation), metrics)))
        follower, ready = Follower(cluster, relation, threads), asyncio.Event()
        context = Context(
            create_app(cluster, folder), cluster, relation, follower, threads, metrics
        )
        if web.web_port:
            await opened.enter_async_context(serving(context, lanes, web, ready))

        async with _until_one_fails() as tasks:
            table.write(provenance.about_changes(settings, writer))
            tasks.create_task(follower.run())
            await context.in_thread(warm_up)
            await follower.catch_up()
            await write_settings(cluster, settings)
            handlers = {
                "baskets": Ingest(context).take,
                "queries": Answering(context, lanes, tasks).take,
            }
            tasks.create_task(run_app(context, handlers, ready))
            await ready.wait()
            for duty in (keep_time, settle_blocks, run_monitors, purge):
                tasks.create_task(duty(context))
            gc.freeze()
            log.info("ready: reading %s at %s", cluster.topic("baskets"), broker)


@asynccontextmanager
async def _until_one_fails() -> AsyncIterator[asyncio.TaskGroup]:
    try:
        async with asyncio.TaskGroup() as tasks:
            yield tasks
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _agree_settings(cluster: Cluster, config: Config, local: Settings) -> Settings:
    """Complete the settings from the cluster's.

    A conflict with stored baskets shows when their segments are read.
    """
    shared = await read_settings(cluster)
    settings = resolve_settings(config, shared) if shared else local
    check_monitors(settings)
    cluster.settings = settings.kafka
    if await cluster.has_workers() and shared:
        check_layout(settings.layout(), shared.layout())
    return settings
