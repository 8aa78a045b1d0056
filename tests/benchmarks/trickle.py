"""The same baskets as a live feed and as a backlog: what each leaves on the blocks topic."""

import asyncio
import tempfile
import time
from itertools import batched
from pathlib import Path

from aiokafka import AIOKafkaProducer

from basketwatch_stream.broker import free_port
from tests.benchmarks import backlog
from tests.benchmarks.measure import heading, row
from tests.brokers import Brokers
from tests.kafka.deployment import Deployment, ask_over_http

BASKETS, DAYS, STORES, SENDS = 60_000, 10, 20, 400
PAUSE_S, REST_S, REBUILDS = 0.3, 60, 5
SETTINGS = {
    "blocks": {"context": ["store"], "idle": "1s"},
    "kafka": {"partitions": backlog.PARTITIONS},
}


def run(_folder):
    columns = "Segments written", "Segments left", "Compacted topic", "Rebuild"
    heading(f"{BASKETS:,} baskets, a minute after their days close", "Sent as", *columns)
    feed = list(backlog.sales(BASKETS, DAYS, STORES))
    with tempfile.TemporaryDirectory() as scratch, Brokers(Path(scratch), 1) as brokers:
        for name, size in [("A backlog", BASKETS), (f"{SENDS} small sends", BASKETS // SENDS)]:
            kafka = Deployment(brokers.address, Path(scratch), SETTINGS)
            try:
                row(name, *_figures(kafka, feed, size))
            finally:
                for worker in kafka.workers:
                    worker.stop()


def _figures(kafka, feed, size):
    worker, port = kafka.start_worker(), free_port()
    later = b'{"time": %d, "store": "0", "items": ["next"]}' % (backlog.START + (DAYS + 1) * 86_400)
    asyncio.run(_send(kafka, [*batched(feed, size, strict=True), [(0, later)]]))
    time.sleep(REST_S)
    worker.stop()
    written = {r.key.rpartition(b"/")[0] for r in kafka.records("blocks") if b"/segment/" in r.key}
    kafka.compact(lambda records: len({r.key for r in records}) + 2 >= len(records))
    size = sum(len(r.key) + len(r.value or b"") for r in kafka.records("blocks"))

    seconds = []
    for number in range(REBUILDS):
        started = time.perf_counter()
        worker = kafka.start_worker(f"rebuilt-{number}", port)
        if ask_over_http(port, kind="blocks", top=1)["baskets"] != BASKETS + 1:
            raise SystemExit("a rebuilt worker did not count every basket once")
        seconds.append(time.perf_counter() - started)
        worker.stop()
    left = len(kafka.segments())
    return len(written), left, f"{size / BASKETS:.1f} B a basket", f"{min(seconds):.2f} s"


async def _send(kafka, sends):
    async with AIOKafkaProducer(bootstrap_servers=kafka.broker) as producer:
        for some in sends:
            for store, value in some:
                partition = store % backlog.PARTITIONS
                await producer.send(f"{kafka.prefix}.baskets", value, partition=partition)
            await producer.flush()
            await asyncio.sleep(PAUSE_S)
