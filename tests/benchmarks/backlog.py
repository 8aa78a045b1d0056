"""Large feeds, written straight to a topic, and a worker's figures."""

import asyncio
import json
import random
from datetime import UTC, datetime
from pathlib import Path

from aiokafka import AIOKafkaProducer

from basketwatch.mining.quest import Quest, QuestGenerator
from tests.kafka.deployment import metrics
from tests.processes import eventually

PARTITIONS = 8
START = int(datetime(2024, 1, 1, tzinfo=UTC).timestamp())
_POOL = 200_000


def sales(count, days, stores, more_fields=False):
    """Quest T10I4 baskets as (store, message), in time order.

    With `more_fields`, `march` is a time within one month and `skus` has a million distinct items.
    """
    rng, baskets = random.Random(1), QuestGenerator(Quest(seed=4)).baskets(_POOL).to_lists()
    pool = [json.dumps(list(map(str, basket)), separators=(",", ":")) for basket in baskets]
    for number in range(count):
        items, store = pool[rng.randrange(_POOL)], rng.randrange(stores)
        fields = f'"id":"r{number}","time":{START + number * days * 86_400 // count}'
        if more_fields:
            fields += f',"march":{START + 60 * 86_400 + number * 30 * 86_400 // count}'
            fields += f',"skus":{items[:-1]},"4006381{number * 7919 % 1_000_000:06}"]'
        yield store, f'{{{fields},"store":"{store}","items":{items}}}'.encode()


def fill(kafka, feed):
    """Returns how many bytes of JSON went to the deployment's baskets topic."""

    async def send():
        topic, sent = f"{kafka.prefix}.baskets", 0
        options = {"bootstrap_servers": kafka.broker, "max_batch_size": 900_000}
        async with AIOKafkaProducer(**options) as producer:

            async def flush(partition):
                await (await producer.send_batch(batches[partition], topic, partition=partition))
                batches[partition] = producer.create_batch()

            batches = [producer.create_batch() for _ in range(PARTITIONS)]
            for store, value in feed:
                partition, sent = store % PARTITIONS, sent + len(value)
                while not batches[partition].append(key=None, value=value, timestamp=None):
                    await flush(partition)
            for partition in range(PARTITIONS):
                if batches[partition].record_count():
                    await flush(partition)
        return sent

    kafka.create("baskets", PARTITIONS)
    return asyncio.run(send())


def wait_until_read(ports, count):
    def done():
        found = list(map(metrics, ports))
        read = sum(each["baskets_total"] + each["rejected_total"] for each in found)
        return read >= count and not any(each["lag"] for each in found)

    eventually(done, 3600, 0.2)


def peak_mb(worker):
    lines = Path(f"/proc/{worker.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def folder_bytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
