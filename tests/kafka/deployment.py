"""Workers and stock Kafka clients around one topic prefix."""

import asyncio
import json
import time
import uuid
from urllib.error import HTTPError
from urllib.request import urlopen

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from prometheus_client.parser import text_string_to_metric_families

from basketwatch_stream.kafka.blocks_topic import SegmentName, opened_chunk
from tests.processes import Service, eventually, json_lines, run


def toml(settings):
    lines = []
    for name, section in settings.items():
        for table in section if isinstance(section, list) else [section]:
            lines.append(f"[[{name}]]" if isinstance(section, list) else f"[{name}]")
            lines += [f"{key} = {_toml_value(value)}" for key, value in table.items()]
    return "\n".join(lines)


def _toml_value(value):
    return json.dumps(value, separators=(", ", " = "))


class Deployment:
    def __init__(self, broker, folder, settings):
        self.broker, self.folder, self.workers = broker, folder, []
        self.prefix = settings.get("kafka", {}).get("prefix", f"test-{uuid.uuid4().hex[:8]}")
        self.config = folder / f"{self.prefix}.toml"
        self.configure(settings)

    def configure(self, settings):
        blocks = {"idle": "1s", **settings.get("blocks", {})}
        kafka = {"prefix": self.prefix, "partitions": 3, **settings.get("kafka", {})}
        self.topics = {"baskets": kafka["baskets_topic"]} if "baskets_topic" in kafka else {}
        self.config.write_text(toml({**settings, "blocks": blocks, "kafka": kafka}))

    def worker_arguments(self, name="worker", web_port=0):
        data = self.folder / f"{self.prefix}-{name}"
        return ["worker", "--data", data, "--web-port", web_port, *self.options()]

    def start_worker(self, name="worker", web_port=0, **options):
        log = self.folder / f"{self.prefix}-{name}-{len(self.workers)}.log"
        worker = Service(
            log, *self.worker_arguments(name, web_port), **{"ready": "ready: ", **options}
        )
        self.workers.append(worker)
        return worker

    def stop(self):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
            print(worker.log.name, worker.output()[-3000:], sep="\n")

    def options(self):
        return ["--broker", self.broker, "--config", self.config]

    def run(self, *arguments, status=0):
        return run(*arguments, *self.options(), status=status)

    def watch(self, topic):
        return json_lines(self.run("watch", topic, "--format", "json").stdout)

    def produce(self, role, values, partition=None, **options):
        pairs = [(b"k" if value is None else None, encoded(value)) for value in values]
        self.produce_keyed(role, pairs, partition, **options)

    def produce_keyed(self, role, pairs, partition=None, time_ms=None, **options):
        async def produce():
            async with AIOKafkaProducer(bootstrap_servers=self.broker, **options) as producer:
                topic = self.topics.get(role, f"{self.prefix}.{role}")
                sent = [
                    await producer.send(topic, value, key, partition, time_ms)
                    for key, value in pairs
                ]
                await asyncio.gather(*sent)

        asyncio.run(produce())

    def admin(self, call):
        async def run():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.broker)
            await admin.start()
            try:
                return await call(admin)
            finally:
                await admin.close()

        return asyncio.run(run())

    def create(self, role, partitions=1, **config):
        topic = NewTopic(f"{self.prefix}.{role}", partitions, 1, topic_configs=config)
        self.admin(lambda admin: admin.create_topics([topic]))
        eventually(lambda: topic.name in self.admin(lambda admin: admin.list_topics()))

    def delete(self, role):
        """A client that still uses the topic has the broker make it anew."""
        self.admin(lambda admin: admin.delete_topics([f"{self.prefix}.{role}"]))
        time.sleep(0.5)  # for the broker to hear of it from the controller

    def alter(self, role, **config):
        resource = ConfigResource(ConfigResourceType.TOPIC, f"{self.prefix}.{role}", config)
        self.admin(lambda admin: admin.alter_configs([resource]))

    def records(self, role):
        """Every record of a topic with one partition."""

        async def read():
            at, records = TopicPartition(f"{self.prefix}.{role}", 0), []
            async with AIOKafkaConsumer(bootstrap_servers=self.broker) as consumer:
                consumer.assign([at])
                await consumer.seek_to_beginning()
                end = (await consumer.end_offsets([at]))[at]
                while await consumer.position(at) < end:
                    records += (await consumer.getmany(timeout_ms=500)).get(at, [])
            return records

        return asyncio.run(read())

    def segments(self):
        """By name, the whole ones that would remain once Kafka has compacted the blocks topic."""
        latest = {record.key.decode(): record.value for record in self.records("blocks")}
        names = {key.rpartition("/")[0] for key in latest if "/segment/" in key}
        return {
            name.text: name.decode(b"".join(opened_chunk(k.encode(), latest[k]) for k in name.keys))
            for name in map(SegmentName.parse, names)
            if all(map(latest.get, name.keys))
        }

    def compact(self, done, **config):
        """Have Kafka compact the blocks topic, until `done` accepts its records."""

        def compacted():
            # The file that Kafka appends to is never cleaned.
            self.produce_keyed("blocks", [(b"1/part/0/roll", None)])
            return done(self.records("blocks"))

        kept = {"cleanup.policy": "compact", **config}
        self.alter("blocks", **kept, **{"segment.ms": "300", "min.cleanable.dirty.ratio": "0"})
        eventually(compacted, pause=0.5)
        self.alter("blocks", **kept)

    def messages(self, role):
        return [json.loads(record.value) for record in self.records(role)]

    def ask(self, request):
        """The answer to a request, with its parts joined."""

        async def ask():
            at, id_, parts = TopicPartition(f"{self.prefix}.answers", 0), uuid.uuid4().hex, {}
            async with (
                asyncio.timeout(90),
                AIOKafkaConsumer(bootstrap_servers=self.broker, fetch_max_wait_ms=20) as consumer,
                AIOKafkaProducer(bootstrap_servers=self.broker) as producer,
            ):
                consumer.assign([at])
                consumer.seek(at, (await consumer.end_offsets([at]))[at])
                await producer.send_and_wait(
                    f"{self.prefix}.queries", encoded({**request, "id": id_})
                )
                async for record in consumer:
                    if record.key == id_.encode():
                        part = json.loads(record.value)
                        parts[part.get("part", 1)] = part
                        if len(parts) == part.get("parts", 1):
                            break
            rows = [row for number in sorted(parts) for row in parts[number].get("rows", [])]
            return {**parts[1], "rows": rows}

        return asyncio.run(ask())

    def wait_for(self, **expected):
        """Wait until an answer about all blocks has these fields."""

        def reached():
            assert any(worker.process.poll() is None for worker in self.workers)
            return expected.items() <= self.ask({"kind": "blocks", "top": 1}).items()

        eventually(reached)


def ask_over_http(port, **request):
    url = f"http://127.0.0.1:{port}/api/query"
    return json.load(urlopen(url, json.dumps(request).encode(), timeout=300))


def health(port):
    try:
        response = urlopen(f"http://127.0.0.1:{port}/healthz")
    except HTTPError as error:
        response = error
    return response.status, json.load(response)


def metrics(port):
    text = urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return {sample.name.removeprefix("basketwatch_"): sample.value for sample in samples}


def encoded(value):
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()
