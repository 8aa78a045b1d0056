"""Runs the server on an embedded store, until it is told to stop."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing
from typing import Any

from basketwatch.messages import OutputTopic
from basketwatch.query.queries import Queries
from basketwatch.storage.relation import Relation
from basketwatch.warm_up import warm_up
from basketwatch_stream.lanes import Lanes
from basketwatch_stream.metrics import Metrics
from basketwatch_stream.tasks import until_one_fails
from basketwatch_stream.web.options import WebOptions
from basketwatch_stream.web.recent_output import TOPICS, RecentOutput
from basketwatch_stream.web.server import address_of, listening
from basketwatch_stream.web.site import Site


class OutboxReader:
    """Keeps the recent output filled from what the store has emitted."""

    def __init__(self, relation: Relation) -> None:
        self.recent, self._outbox = RecentOutput(relation.settings.monitor), relation.outbox
        last = self._outbox.next_number - 1
        self._read_to = dict.fromkeys(TOPICS, last)
        for topic in TOPICS:
            for depth in self.recent.depths(topic):
                self._read(topic, max(-1, last - depth))
                if depth > last:
                    break

    def read_on(self) -> None:
        for topic in TOPICS:
            self._read(topic, self._read_to[topic])

    def _read(self, topic: OutputTopic, after: int) -> None:
        for number, message in self._outbox.read(topic, after):
            self.recent.take(topic, number, message)
            self._read_to[topic] = max(number, self._read_to[topic])


def embedded_site(
    source: str, relation: Relation, recent: RecentOutput, catch_up: Callable[[], Awaitable[None]]
) -> Site:
    lanes = Lanes(Queries(relation), Metrics(relation))
    return Site(source, relation, lanes, recent, asyncio.Event(), catch_up)


def serve_site(
    site: Site,
    options: WebOptions,
    keep_current: Callable[[], Coroutine[Any, Any, None]],
    prepare: Callable[[], None] = lambda: None,
) -> None:
    """What `prepare` adds is there when the page is ready, and does not count as throughput."""

    async def serve() -> None:
        stopping = asyncio.Event()
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
        async with listening(site, options), until_one_fails() as start:
            start(fill())
            await stopping.wait()

    async def fill() -> None:
        await asyncio.to_thread(warm_up)
        await asyncio.to_thread(prepare)
        site.ready.set()
        print(f"The page is ready at http://{address_of(options)}/", flush=True)
        await keep_current()

    logging.basicConfig(level=logging.ERROR, format="%(asctime)s %(levelname)s %(message)s")
    with closing(site.lanes):
        asyncio.run(serve())
