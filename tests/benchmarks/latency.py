"""From the basket that closes a block to its window message, while baskets pour in."""

import asyncio
import json
import tempfile
import time
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from tests.benchmarks import backlog
from tests.benchmarks.measure import heading, ms, row
from tests.kafka.deployment import Deployment
from tests.processes import real_broker

A_SECOND, A_DAY, DAYS, STORES = 10_000, 5000, 200, 50
SETTINGS = {
    "blocks": {"context": ["store"], "grace": "0s", "idle": "30s"},
    "kafka": {"partitions": backlog.PARTITIONS},
    "monitor": [{"name": "chain"}],
}
_AT_ONCE = 200


def run(_folder):
    heading("Window latency", "Load", "Windows", "Median", "99th percentile", "Longest")
    with tempfile.TemporaryDirectory() as scratch, real_broker(Path(scratch)) as broker:
        kafka = Deployment(broker, Path(scratch), SETTINGS)
        worker = kafka.start_worker()
        try:
            waits = asyncio.run(_waits(kafka, list(backlog.sales(A_DAY * DAYS, DAYS, STORES))))
        finally:
            worker.stop()
    load = f"{A_SECOND:,} baskets a second, {A_DAY:,} a block, a 28-day monitor"
    row(load, len(waits), *map(ms, np.percentile(waits, [50, 99, 100])))


async def _waits(kafka, feed):
    """A day closes when the last partition gets a basket of the next."""
    closed_at, seen_at = {}, {}

    async def send(producer):
        started, remaining = time.perf_counter(), iter(feed)
        for first in range(0, len(feed), _AT_ONCE):
            await asyncio.sleep(started + first / A_SECOND - time.perf_counter())
            for number, (store, value) in enumerate(islice(remaining, _AT_ONCE), first):
                partition = store % backlog.PARTITIONS
                closed_at.setdefault(number // A_DAY, {}).setdefault(partition, time.perf_counter())
                await producer.send(f"{kafka.prefix}.baskets", value, partition=partition)

    async def listen(consumer):
        while len(seen_at) < DAYS - 1:
            window = json.loads((await consumer.getone()).value)
            day = int(datetime.fromisoformat(window["to"]).timestamp() - backlog.START) // 86_400
            seen_at.setdefault(day, time.perf_counter())
            if window["baskets"] != A_DAY * min(day, 28):
                raise SystemExit("a window lacks baskets")

    options = {"bootstrap_servers": kafka.broker}
    async with (
        asyncio.timeout(600),
        AIOKafkaProducer(**options, max_batch_size=500_000) as producer,
        AIOKafkaConsumer(
            f"{kafka.prefix}.windows", auto_offset_reset="earliest", **options
        ) as consumer,
    ):
        await asyncio.gather(send(producer), listen(consumer))
    return [seen - max(closed_at[day].values()) for day, seen in seen_at.items()]
