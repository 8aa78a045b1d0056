"""The commands that run until they are stopped: worker and broker."""

import signal
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from basketwatch_stream.cli.options import DEFAULT_DATA, ConfigFile, Data, read_settings_file
from basketwatch_stream.cli.terminal import announce_compiling, note
from basketwatch_stream.web.options import Web, WebOptions


def worker(
    *,
    broker: Annotated[str, Parameter(help="Kafka's HOST:PORT.")],
    data: Data = DEFAULT_DATA,
    config: ConfigFile = None,
    web: Web = None,
) -> None:
    """Read baskets from Kafka, answer requests and run the monitors. Creates missing topics."""
    import asyncio

    from basketwatch_stream.worker.allocator import share_one_heap
    from basketwatch_stream.worker.logs import start_logging
    from basketwatch_stream.worker.main import run_worker

    share_one_heap()
    start_logging()
    announce_compiling()
    asyncio.run(run_worker(broker, data, read_settings_file(config), web or WebOptions()))


def broker(
    *,
    port: Annotated[int, Parameter(help="The port on 127.0.0.1.")] = 9092,
    data: Annotated[Path, Parameter(help="Kafka's files go in kafka/ here.")] = DEFAULT_DATA,
) -> None:
    """Run a single-node Apache Kafka for trying and testing. Needs Java 25 and Maven 3.10."""
    from basketwatch_stream.broker import HOST, KAFKA_VERSION, free_port, running_broker
    from basketwatch_stream.kafka.errors import ClusterError

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    folder, port = data / "kafka", free_port(port)
    try:
        with running_broker(folder, port, note) as process:
            print(f"Apache Kafka {KAFKA_VERSION} is ready at {HOST}:{port}", flush=True)
            process.wait()
            raise ClusterError(f"Kafka stopped; {folder / 'server.log'} says why")
    except KeyboardInterrupt:
        note("Kafka has stopped.")


COMMANDS = (worker, broker)
