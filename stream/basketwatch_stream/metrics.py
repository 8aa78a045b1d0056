"""What one process has done and holds, for Prometheus and for the page."""

from functools import partial
from typing import TypedDict

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from basketwatch.blocks.times import iso
from basketwatch.relation.relation import Relation

CONTENT_TYPE = CONTENT_TYPE_LATEST
_NAMESPACE = "basketwatch"
_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Health(TypedDict):
    blocks: int
    baskets: int
    unmerged: int  # handed in, and counted in `baskets` once their interval closes or is asked for
    watermark: str | None
    through: str | None
    lag: int | None  # input messages that no worker has handed in yet; None without Kafka


class Metrics:
    def __init__(self, relation: Relation) -> None:
        self._relation, self._registry = relation, CollectorRegistry()
        self.lag: int | None = None
        counter = partial(Counter, namespace=_NAMESPACE, registry=self._registry)
        gauge = partial(Gauge, namespace=_NAMESPACE, registry=self._registry)
        timer = partial(Histogram, namespace=_NAMESPACE, registry=self._registry, buckets=_SECONDS)
        self.accepted = counter("baskets", "Input messages that this worker read and accepted")
        self.late = counter("late", "Those of them whose block had closed")
        self.rejected = counter("rejected", "Input messages that this worker rejected")
        self.tombstones = counter("tombstones", "Null input values that this worker skipped")
        self.lost = counter("lost", "Input offsets that Kafka deleted before they were read")
        self.unmatched_voids = counter("unmatched_voids", "Voids reported to match no sale")
        self._duplicates = counter("duplicates", "Messages merged into another of their identity")
        self._duplicates_told = 0
        self.query_seconds = timer("query_seconds", "A request, from taking it to its result")
        self.slide_seconds = timer("slide_seconds", "One slide or revision of a monitor")
        self.mining_seconds = timer("mining_seconds", "Merging and mining one segment or slab")
        relation.timing = self.mining_seconds.time

        lag = gauge("lag", "Input messages that no worker has handed in yet")
        lag.set_function(lambda: self.lag or 0)
        watermark = gauge("watermark_seconds", "The feed's watermark, as a Unix time")
        watermark.set_function(lambda: (relation.watermark_us or 0) / 1e6)
        stored = gauge("stored_baskets", "Baskets in merged blocks")
        stored.set_function(lambda: relation.totals()[1])
        ProcessCollector(registry=self._registry)

    def render(self) -> bytes:
        told, self._duplicates_told = self._duplicates_told, self._relation.duplicates
        self._duplicates.inc(self._duplicates_told - told)
        return generate_latest(self._registry)

    def health(self) -> Health:
        relation, watermark_us = self._relation, self._relation.watermark_us
        blocks, baskets, unmerged = relation.totals()
        zone = relation.calendar.zone
        return {
            "blocks": blocks,
            "baskets": baskets,
            "unmerged": unmerged,
            "watermark": None if watermark_us is None else iso(watermark_us, zone),
            "through": relation.through,
            "lag": self.lag,
        }
