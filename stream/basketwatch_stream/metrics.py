"""What one process has done and holds, for Prometheus and for the page."""

import asyncio
import time
from collections.abc import Iterator
from functools import partial
from typing import TypedDict

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from basketwatch.baskets.times import iso
from basketwatch.storage.relation import Relation
from basketwatch.storage.snapshot import Census

_NAMESPACE = "basketwatch"
_COUNTING_SECONDS, _REST_PER_WORK = 2, 4
_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Health(TypedDict):
    blocks: int | None  # None until they have been counted
    baskets: int
    unmerged: int  # handed in since `baskets` were counted
    watermark: str | None
    through: str | None
    lag: int | None  # input messages that no worker has handed in yet; None if unknown


class Metrics:
    def __init__(self, relation: Relation) -> None:
        self._relation, self._registry = relation, CollectorRegistry()
        self.lag: int | None = None
        counter = partial(Counter, namespace=_NAMESPACE, registry=self._registry)
        timer = partial(Histogram, namespace=_NAMESPACE, registry=self._registry, buckets=_SECONDS)
        self.accepted = counter("baskets", "Input messages that this worker read and accepted")
        self.late = counter("late", "Those of them whose block had closed")
        self.rejected = counter("rejected", "Input messages that this worker rejected")
        self.tombstones = counter("tombstones", "Null input values that this worker skipped")
        self.lost = counter("lost", "Input offsets that Kafka deleted before they were read")
        self.unmatched_voids = counter("unmatched_voids", "Voids reported to match no sale")
        self.query_seconds = timer("query_seconds", "A request, from taking it to its result")
        self.slide_seconds = timer("slide_seconds", "One slide or revision of a monitor")
        self.mining_seconds = timer("mining_seconds", "One step of a fold: merging and mining")

        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._census: Census | None = None
        self._counting: asyncio.Task[None] | None = None
        self._counted_revision, self._counted_rows, self._rested_at = -1, 0, 0.0

    def collect(self) -> Iterator[Metric]:
        """What is read at each scrape. A gauge whose value is not known is left out."""
        snapshot = self._relation.snapshot
        meaning = "Messages merged into another of their identity"
        yield CounterMetricFamily(f"{_NAMESPACE}_duplicates", meaning, snapshot.duplicates)
        watermark_s = None if snapshot.watermark_us is None else snapshot.watermark_us / 1e6
        for name, meaning, value in (
            ("lag", "Input messages that no worker has handed in yet", self.lag),
            ("watermark_seconds", "The feed's watermark, as a Unix time", watermark_s),
            ("stored_baskets", "Baskets in stored blocks", self._census and self._census.baskets),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"{_NAMESPACE}_{name}", meaning, value)

    async def refresh(self) -> None:
        """Count what has been handed in, so that every worker has the same totals.

        Under a backlog or a long merge they stay behind, and the caller is not kept waiting.
        """
        due = self._counted_revision != self._relation.snapshot.revision
        if due and not self._counting and time.monotonic() >= self._rested_at:
            self._counting = asyncio.create_task(self._count())
        if self._counting:
            await asyncio.wait([self._counting], timeout=_COUNTING_SECONDS)

    async def _count(self) -> None:
        began, snapshot = time.monotonic(), self._relation.snapshot
        try:
            self._census = await asyncio.to_thread(snapshot.census)
            self._counted_revision, self._counted_rows = snapshot.revision, snapshot.handed_in
        finally:
            taken_s = min(time.monotonic() - began, _COUNTING_SECONDS)
            self._counting, self._rested_at = None, time.monotonic() + _REST_PER_WORK * taken_s

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def health(self) -> Health:
        snapshot, census = self._relation.snapshot, self._census
        watermark_us, zone = snapshot.watermark_us, snapshot.calendar.zone
        return {
            "blocks": census.blocks if census else None,
            "baskets": census.baskets if census else 0,
            "unmerged": snapshot.handed_in - self._counted_rows,
            "watermark": None if watermark_us is None else iso(watermark_us, zone),
            "through": snapshot.through,
            "lag": self.lag,
        }
