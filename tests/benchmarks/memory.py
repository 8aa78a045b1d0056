"""A worker's peak memory on a backlog of ten million baskets, and after a query of them all."""

import tempfile
import time
from pathlib import Path

from basketwatch_stream.broker import free_port
from tests.benchmarks import backlog
from tests.benchmarks.measure import heading, row
from tests.kafka.deployment import Deployment, ask_over_http, metrics
from tests.processes import real_broker

BY_STORE = {"context": ["store"]}
CASES = {
    "Default settings": {},
    "500 stores by day, a 28-day monitor": {"blocks": BY_STORE, "monitor": [{"name": "m"}]},
    "All in one month-long interval": {"blocks": {"interval": "1mo"}, "input": {"time": "march"}},
    "A million distinct items": {"blocks": BY_STORE, "input": {"items": "skus"}},
    "A context that is unique to each basket": {"blocks": {"context": ["id"]}},
}


def run(_folder):
    columns = "Baskets", "Counted", "Read in", "Peak", "Query", "Peak after it"
    heading("A worker's memory", "Case", *columns)
    with tempfile.TemporaryDirectory() as scratch, real_broker(Path(scratch)) as broker:
        for count, names in [(1_000_000, list(CASES)[:1]), (10_000_000, CASES)]:
            source = Deployment(broker, Path(scratch), {})
            backlog.fill(source, backlog.sales(count, 365, 500, more_fields=True))
            for name in names:
                row(name, f"{count:,}", *measure(source, CASES[name], count))


def measure(source, settings, count):
    topic, port = {"baskets_topic": f"{source.prefix}.baskets"}, free_port()
    kafka = Deployment(source.broker, source.folder, {**settings, "kafka": topic})
    worker = kafka.start_worker(web_port=port)
    try:
        started = time.perf_counter()
        backlog.wait_until_read([port], count)
        read_at, peak = time.perf_counter(), backlog.peak_mb(worker)
        answer = ask_over_http(port, confidence=0.1, top=100)
        if answer["baskets"] + metrics(port)["rejected_total"] != count:
            raise SystemExit("a basket was neither counted nor rejected")
        timings = read_at - started, time.perf_counter() - read_at
        return (
            f"{answer['baskets']:,}",
            f"{timings[0]:.0f} s",
            f"{peak:.0f} MB",
            f"{timings[1]:.1f} s",
            f"{backlog.peak_mb(worker):.0f} MB",
        )
    finally:
        worker.stop()
