"""Runs the monitors. Each belongs to the owner of one partition of the queries topic."""

import time
from collections.abc import Hashable, Iterator

from xxhash import xxh3_64_intdigest

from basketwatch.messages import Emitted
from basketwatch.monitor.monitor import Monitor
from basketwatch_stream.kafka.blocks_topic import checkpoint_records
from basketwatch_stream.kafka.output import records_of
from basketwatch_stream.kafka.sending import KafkaRecord
from basketwatch_stream.metrics import Metrics
from basketwatch_stream.worker.forgotten import heeding
from basketwatch_stream.worker.state import Worker

_TICK_SECONDS = 0.1
_CHECKPOINT_SECONDS = 0.2


async def run_monitors(worker: Worker) -> None:
    while True:
        relation, partitions = worker.relation, len(await worker.cluster.partitions("queries"))
        term = _term(worker)
        await worker.follower.until_whole()  # also for the checkpoints of the last owner
        monitors = [
            Monitor(settings, relation)
            for settings in relation.settings.monitor
            if xxh3_64_intdigest(settings.name.encode()) % partitions in worker.duties
        ]
        while _term(worker) == term:
            worker.monitor_rounds += 1
            if not any([await _advance(worker, monitor, term) for monitor in monitors]):
                await worker.follower.news(_TICK_SECONDS)


def _term(worker: Worker) -> Hashable:
    """When this changes, the monitors start again from their checkpoints."""
    follower, orders = worker.follower, worker.relation.snapshot.asked_orders
    return worker.generation, follower.whole, follower.complete_at, len(orders)


async def _advance(worker: Worker, monitor: Monitor, term: Hashable) -> bool:
    """Claim some messages, send them, then checkpoint. Returns whether anything moved."""
    before, position, send = monitor.checkpoint(), monitor.position, worker.cluster.send
    records = await worker.in_thread(_some_records, monitor.catch_up(), worker.metrics)
    if records:
        await worker.follower.catch_up()  # for an order to forget what they were made from
    if _term(worker) != term:
        return True
    if records:
        await send("blocks", checkpoint_records(monitor.settings.name, monitor.claim(before)))
        for topic, some in records.items():
            await send(topic, some, heeding(monitor.forgotten_to))
    if not records and monitor.position == position:
        return False
    await send("blocks", checkpoint_records(monitor.settings.name, monitor.checkpoint()))
    return True


def _some_records(steps: Iterator[list[Emitted]], metrics: Metrics) -> dict[str, list[KafkaRecord]]:
    records: dict[str, list[KafkaRecord]] = {}
    began = last = time.monotonic()
    for step in steps:
        for emitted in step:
            records.setdefault(emitted.topic, []).extend(records_of(emitted))
        before, last = last, time.monotonic()
        metrics.slide_seconds.observe(last - before)
        if last - began > _CHECKPOINT_SECONDS:
            break
    return records
