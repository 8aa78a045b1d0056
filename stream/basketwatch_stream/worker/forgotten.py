"""Keeps forgotten baskets off the page and out of new rejects, while Kafka still has them."""

from collections.abc import Mapping
from typing import Any

from aiokafka import ConsumerRecord

from basketwatch.monitor.traces import Traces
from basketwatch.storage.relation import Relation
from basketwatch_stream.kafka.sending import Headers

_HEEDED = "basketwatch-forgotten-to"


def heeding(order_offset: int) -> Headers:
    """For a monitor's messages: the last order that it had applied when it made them."""
    return [(_HEEDED, str(order_offset).encode())] if order_offset else []


class Hidden:
    """By the orders that the relation has now."""

    def __init__(self, relation: Relation) -> None:
        orders = relation.snapshot.asked_orders
        self._orders = [(order, Traces(relation, order)) for order in orders]

    def output(self, record: ConsumerRecord, message: Mapping[str, Any]) -> bool:
        heeded = int(dict(record.headers).get(_HEEDED, 0))
        return any(
            heeded < order.offset and traces.in_output(message) for order, traces in self._orders
        )

    def rejected(self, report: Mapping[str, Any], sent_ms: int = 0) -> bool:
        """What was sent again after an order is not forgotten. A file's line has no offset."""
        source = report["source"]
        for order, traces in self._orders:
            if "offset" in source:
                earlier = source["offset"] < order.ends.get(source["partition"], 0)
            else:
                earlier = sent_ms <= order.placed_ms
            if earlier and traces.in_rejected(report):
                return True
        return False
