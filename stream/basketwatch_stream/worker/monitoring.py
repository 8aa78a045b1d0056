"""Runs the monitors. Each belongs to the owner of one partition of the queries topic."""

import time
from collections.abc import Iterator

from xxhash import xxh3_64_intdigest

from basketwatch.messages import Emitted
from basketwatch.monitor.monitor import Monitor
from basketwatch_stream.kafka.blocks_topic import checkpoint_records
from basketwatch_stream.kafka.cluster import KafkaRecord
from basketwatch_stream.kafka.output import records_of
from basketwatch_stream.metrics import Metrics
from basketwatch_stream.worker.shared import Worker

_TICK_SECONDS = 0.1
_CHECKPOINT_SECONDS = 0.2


async def run_monitors(worker: Worker) -> None:
    while True:
        generation, relation = worker.generation, worker.relation
        partitions = len(await worker.cluster.partitions("queries"))
        await worker.follower.catch_up()  # for the checkpoints of the last owner
        monitors = [
            Monitor(settings, relation)
            for settings in relation.settings.monitor
            if xxh3_64_intdigest(settings.name.encode()) % partitions in worker.duties
        ]
        while worker.generation == generation:
            worker.monitor_rounds += 1
            if not any([await _advance(worker, monitor, generation) for monitor in monitors]):
                await worker.follower.news(_TICK_SECONDS)


async def _advance(worker: Worker, monitor: Monitor, generation: int) -> bool:
    """Claim some messages, send them, then checkpoint. Returns whether anything moved."""
    before, position, send = monitor.checkpoint(), monitor.position, worker.cluster.send
    records = await worker.in_thread(_some_records, monitor.catch_up(), worker.metrics)
    if worker.generation != generation:  # it may be another worker's by now
        return True
    if records:
        await send("blocks", checkpoint_records(monitor.key, monitor.claim(before)))
        for topic, some in records.items():
            await send(topic, some)
    if not records and monitor.position == position:
        return False
    await send("blocks", checkpoint_records(monitor.key, monitor.checkpoint()))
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
