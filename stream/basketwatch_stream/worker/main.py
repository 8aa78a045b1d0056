"""Starts a worker, and ends it when it is told to or when any part of it fails."""

import asyncio
import gc
import logging
import shutil
import signal
from collections.abc import AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from basketwatch.errors import DamagedError
from basketwatch.monitor.monitor import check_monitors
from basketwatch.relation import provenance
from basketwatch.relation.relation import Relation
from basketwatch.relation.table import FILES, Table
from basketwatch.settings import Settings, resolve_settings
from basketwatch.toarm.queries import Queries
from basketwatch.warm_up import warm_up
from basketwatch_stream.kafka.cluster import Cluster, ClusterError, connect
from basketwatch_stream.kafka.shared_settings import check_agreement, read_settings, write_settings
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
from basketwatch_stream.worker.watchdog import exit_unless_renewed, watch_progress
from basketwatch_stream.worker.web import serving

log = logging.getLogger(__name__)
Config = Mapping[str, Any] | None
_COPY_MARK = "copy-of-blocks-topic"  # a file that tells a worker's folder from an embedded store
_STOP_SECONDS = 45


async def run_worker(broker: str, folder: Path, config: Config, web: WebOptions) -> None:
    worker = asyncio.ensure_future(_work_on_sound_store(broker, folder, config, web))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, worker.cancel)
    with suppress(asyncio.CancelledError):
        await worker
    log.info("stopped")


async def _work_on_sound_store(broker: str, folder: Path, config: Config, web: WebOptions) -> None:
    """A worker's store is a copy of the blocks topic, so a damaged one is thrown away."""
    ready = asyncio.Event()
    for last_try in (False, True):
        try:
            await _work(broker, folder, config, web, ready)
        except DamagedError as error:
            if not (folder / _COPY_MARK).exists():
                raise
            shutil.rmtree(folder / FILES)
            # With no file, the prefix to rebuild from went with the store.
            if last_try or ready.is_set() or config is None:
                raise ClusterError(
                    f"{error}; it is deleted, for the next start to rebuild"
                ) from None
            log.error("%s; rebuilding it from the blocks topic", error)


async def _work(
    broker: str, folder: Path, config: Config, web: WebOptions, ready: asyncio.Event
) -> None:
    async with AsyncExitStack() as opened:
        table = opened.enter_context(closing(Table(folder)))
        local = provenance.settings_for(table, config, None)
        cluster = await opened.enter_async_context(connect(broker, local.kafka, local.security))
        settings = await _complete_settings(cluster, config, local)
        cluster_id = (await cluster.describe())["cluster_id"]
        writer = f"{cluster.topic('baskets')} and {cluster.topic('blocks')} of cluster {cluster_id}"
        provenance.stored_settings(table, writer)
        await cluster.create_topics([topic.role for topic in CATALOGUE])
        relation = Relation(table, settings)

        threads = opened.enter_context(ThreadPoolExecutor(6, "pipeline"))
        follower, metrics = Follower(cluster, relation, threads), Metrics(relation)
        lanes = opened.enter_context(closing(Lanes(Queries(relation), metrics)))
        app = create_app(cluster, folder)
        context = Context(app, cluster, relation, follower, threads, metrics)
        if web.web_port:
            await opened.enter_async_context(serving(context, lanes, web, ready))
        opened.callback(exit_unless_renewed, _STOP_SECONDS)

        async with _until_one_fails() as tasks:
            table.write(provenance.about_changes(settings, writer))
            (folder / _COPY_MARK).touch()
            tasks.create_task(follower.run())
            tasks.create_task(watch_progress(context))
            await follower.rebuild()
            await context.in_thread(warm_up)
            await _publish_settings(context)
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


async def _complete_settings(cluster: Cluster, config: Config, local: Settings) -> Settings:
    """What the file leaves out comes from the cluster's settings."""
    shared = await read_settings(cluster)
    settings = resolve_settings(config, shared) if shared else local
    check_monitors(settings)
    cluster.settings = settings.kafka
    if shared and await cluster.workers():
        check_agreement(settings, shared)
    return replace(settings, security=local.security)


async def _publish_settings(context: Context) -> None:
    """They may differ from the last only while no worker runs and nothing has been read."""
    cluster, settings = context.cluster, context.relation.settings
    shared = await read_settings(cluster)
    if shared and await cluster.workers():
        check_agreement(settings, shared)
    elif shared and any(mark.offset for mark in context.follower.progress().values()):
        # Only the topic: stored segments check the layout, and rejected messages fix none.
        check_agreement(settings, replace(settings, kafka=shared.kafka))
    await write_settings(cluster, settings)
