"""What one process has done and holds, for Prometheus and for the page."""

from typing import TypedDict

from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    generate_latest,
)

from basketwatch.blocks.times import iso
from basketwatch.relation.relation import Relation

CONTENT_TYPE = CONTENT_TYPE_LATEST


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
        self.query_seconds = Histogram("basketwatch_query_seconds", "", registry=self._registry)

    def render(self) -> bytes:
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
