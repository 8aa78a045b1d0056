"""Fixed costs: starting a command, compiling, and a round trip over Kafka."""

import asyncio
import os
import subprocess
import tempfile
import time
import uuid
from statistics import median

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

import basketwatch as bw
from tests.benchmarks.datasets import daily_messages
from tests.benchmarks.features_asking import RULES, query_command
from tests.benchmarks.measure import best, timed
from tests.processes import COMMAND, run

_TRIPS = 40


def waits(chain):
    """Each one's name, its seconds, and the target."""
    yield "`--help`", best(run, "--help")[0], 0.3
    yield "A warm `query`, whole process", best(query_command, chain, RULES)[0], 1.5
    for command, seconds in _compiling(chain):
        yield f"The first {command}, with nothing compiled", seconds, 30
    with bw.open(chain.data, read_only=True) as store:
        query_s = median(timed(lambda: store.query(RULES).rows())[0] for _ in range(_TRIPS))
    trips = {
        "a stock client": asyncio.run(_stock_trips(chain.kafka)),
        "`Client`": [timed(chain.client.ask, RULES)[0] for _ in range(1 + _TRIPS)],
    }
    for client, seconds in trips.items():
        for name, pick in (("median", median), (f"worst of {_TRIPS}", max)):
            yield f"Kafka less the query, {client}, {name}", pick(seconds[1:]) - query_s, 0.05


def _compiling(chain):
    """A load with a monitor compiles nearly every kernel, and a query after it the rest."""
    folder = chain.data.parent
    baskets = [[item % 7, item % 11, item % 13] for item in range(300)]
    (folder / "few.jsonl").write_bytes(b"\n".join(daily_messages([baskets] * 5)))
    (folder / "few.toml").write_text('[[monitor]]\nname = "chain"\nwindow = "2d"\n')
    commands = {
        "`load` with a monitor": ["load", "few.jsonl", "--config", "few.toml"],
        "`query` after that": ["query"],
    }
    with tempfile.TemporaryDirectory() as cache:
        options = {"env": {**os.environ, "NUMBA_CACHE_DIR": cache}, "cwd": folder, "check": True}
        for name, arguments in commands.items():
            command = [*COMMAND, *arguments, "--data", "few"]
            yield name, timed(subprocess.run, command, capture_output=True, **options)[0]


async def _stock_trips(kafka):
    """aiokafka with its default settings, connected throughout."""
    answers, seconds = TopicPartition(f"{kafka.prefix}.answers", 0), []
    async with (
        asyncio.timeout(120),
        AIOKafkaConsumer(bootstrap_servers=kafka.broker) as consumer,
        AIOKafkaProducer(bootstrap_servers=kafka.broker) as producer,
    ):
        consumer.assign([answers])
        await consumer.seek_to_end()
        for _ in range(1 + _TRIPS):  # the first one also connects
            id_, started = uuid.uuid4().hex, time.perf_counter()
            await producer.send(f"{kafka.prefix}.queries", orjson.dumps({**RULES, "id": id_}))
            while orjson.loads((await consumer.getone()).value)["id"] != id_:
                pass
            seconds.append(time.perf_counter() - started)
    return seconds
