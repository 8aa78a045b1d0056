"""The settings topic, which lets a command or a new worker run with no settings file."""

import msgspec
import orjson

from basketwatch.blocks.packing import FORMAT, check_format
from basketwatch.settings import Settings, resolve_settings
from basketwatch_stream.kafka.cluster import Cluster, in_time


async def read_settings(cluster: Cluster) -> Settings | None:
    """The settings that a worker last started with."""
    if not await cluster.has_topic("settings"):
        return None
    consumer = await cluster.reader("settings")
    (partition,) = consumer.assignment()
    end = (await cluster.offsets([partition], at_end=True))[partition]
    if not end:
        return None
    consumer.seek(partition, end - 1)
    record = await in_time(consumer.getone(), f"serve {partition.topic}")
    consumer.unsubscribe()
    about = orjson.loads(record.value)
    check_format(about["format"], f"the topic {partition.topic}")
    return resolve_settings(about["settings"])


async def write_settings(cluster: Cluster, settings: Settings) -> None:
    value = msgspec.json.encode({"format": FORMAT, "settings": settings})
    await cluster.send("settings", [("settings", value)])
