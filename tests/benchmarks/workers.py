"""One worker against two, and how long the service takes to respond and to recover."""

import signal
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from basketwatch_stream.broker import free_port
from tests.benchmarks import backlog
from tests.benchmarks.measure import heading, ms, row
from tests.kafka.deployment import Deployment, ask_over_http, metrics
from tests.processes import eventually, real_broker

BASKETS, DAYS, STORES = 2_000_000, 30, 2000
REST_S = 10
CHAIN = {
    "blocks": {"context": ["store"]},
    "kafka": {"partitions": backlog.PARTITIONS},
    "monitor": [{"name": "chain", "window": "7d"}],
}


def run(_folder):
    with tempfile.TemporaryDirectory() as scratch, real_broker(Path(scratch)) as broker:
        columns = "Backlog read in", "CPU a basket, each", "Rebuild"
        columns += "Store, at once", f"Store, {REST_S} s later", "Blocks topic, compacted"
        heading(f"A backlog of {STORES:,} stores", "Baskets", "Workers", *columns)
        for baskets, count in [(BASKETS // 10, 1), (BASKETS, 1), (BASKETS, 2)]:
            kafka = Deployment(broker, Path(scratch), CHAIN)
            row(f"{baskets:,}", count, *_backlog(kafka, baskets, count))
        heading("Waits", "From", "Median", "Longest", "Times")
        for name, seconds in _recoveries(Deployment(broker, Path(scratch), {})).items():
            row(name, ms(statistics.median(seconds)), ms(max(seconds)), len(seconds))


def _backlog(kafka, baskets, count):
    json_bytes = backlog.fill(kafka, backlog.sales(baskets, DAYS, STORES))
    ports = [free_port() for _ in range(count)]
    with ThreadPoolExecutor() as pool:
        workers = list(pool.map(lambda port: kafka.start_worker(str(port), port), ports))
    started, cpu_s = time.perf_counter(), _cpu_s(ports)
    backlog.wait_until_read(ports, baskets)
    if {ask_over_http(port, kind="blocks", top=1)["baskets"] for port in ports} != {baskets}:
        raise SystemExit("a worker did not count every basket once")
    read_s, cpu_s = time.perf_counter() - started, _cpu_s(ports) - cpu_s
    folder = kafka.worker_arguments(str(ports[0]))[2]
    untidy = backlog.folder_bytes(folder)
    time.sleep(REST_S)
    stored = backlog.folder_bytes(folder)
    for worker in workers:
        worker.stop()

    started = time.perf_counter()
    kafka.start_worker("rebuilt", ports[0])
    ask_over_http(ports[0], kind="blocks", top=1)
    rebuild_s = time.perf_counter() - started
    kafka.workers[-1].stop()
    compacted = {record.key: record.value or b"" for record in kafka.records("blocks")}
    topic = sum(map(len, compacted.values()))
    sizes = (f"{size / baskets:.0f} B, {size / json_bytes:.0%}" for size in (untidy, stored, topic))
    return (
        f"{read_s:.1f} s",
        f"{cpu_s / count / baskets * 1e6:.1f} µs",
        f"{rebuild_s:.1f} s",
        *sizes,
    )


def _cpu_s(ports):
    return sum(metrics(port)["process_cpu_seconds_total"] for port in ports)


def _recoveries(kafka):
    """Until a request in each partition has been answered."""
    waits = {"SIGTERM to the other worker's answers": [], "kill -9 to the same": []}
    kafka.start_worker("stays")
    for seconds, how in [*zip(waits.values(), (signal.SIGTERM, signal.SIGKILL), strict=True)] * 5:
        leaving, answered = kafka.start_worker("leaves"), len(kafka.records("answers"))
        time.sleep(1)
        started = time.perf_counter()
        leaving.stop(how)
        for partition in range(3):
            kafka.produce("queries", [{}], partition)
        eventually(lambda least=answered + 3: len(kafka.records("answers")) >= least, pause=0.02)
        seconds.append(time.perf_counter() - started)
    kafka.workers[0].stop()
    return waits
