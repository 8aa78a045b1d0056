"""The settings topic, which lets a command or a new worker run with no settings file."""

import msgspec
import orjson
from msgspec.structs import replace

from basketwatch.errors import InputError
from basketwatch.log.packing import FORMAT, check_format
from basketwatch.settings import SecuritySettings, Settings, check_layout, resolve_settings
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.topics import topic_name

_LINKING = ("unique_ids", "amend_within")
_NAMING = ("id", "time", "context", "line")


async def read_settings(cluster: Cluster) -> Settings | None:
    """The settings that a worker last started with."""
    if not await cluster.has_topic("settings"):
        return None
    (partition,) = await cluster.partitions("settings")
    end = (await cluster.offsets([partition], at_end=True))[partition]
    if not end:
        return None
    async with cluster.consumer("settings") as consumer:
        consumer.seek(partition, end - 1)
        record = await cluster.waiting.in_time(consumer.getone(), f"serve {partition.topic}")
    about = orjson.loads(record.value)
    check_format(about["format"], f"the topic {partition.topic}")
    return resolve_settings(about["settings"])


async def adopt_settings(cluster: Cluster) -> Settings:
    """For a command that acts on what the workers have done."""
    settings = await read_settings(cluster)
    if settings is None:
        raise InputError(f"no worker has run with the prefix {cluster.settings.prefix}")
    cluster.settings = settings.kafka
    return settings


async def write_settings(cluster: Cluster, settings: Settings) -> None:
    """How to connect is each process's own affair, and is left out."""
    shared = replace(settings, security=SecuritySettings())
    value = msgspec.json.encode({"format": FORMAT, "settings": shared})
    await cluster.send("settings", [("settings", value)])


def check_agreement(settings: Settings, shared: Settings) -> None:
    """Refuse to read another topic, or to cut it otherwise, than the other workers."""
    check_layout(settings.layout(), shared.layout())
    if any(getattr(settings.input, name) != getattr(shared.input, name) for name in _LINKING):
        raise InputError("input.unique_ids and amend_within change only while no worker runs")
    own, theirs = (topic_name(each.kafka, "baskets") for each in (settings, shared))
    if own != theirs:
        raise InputError(
            f"the baskets topic is {own}, but the prefix {shared.kafka.prefix} holds the blocks of "
            f"{theirs}; set kafka.baskets_topic back, or start anew with another prefix"
        )


def changed_identity_setting(settings: Settings, shared: Settings) -> str | None:
    """A changed setting by which a message that is read again would be another basket."""
    changed = (n for n in _NAMING if getattr(settings.input, n) != getattr(shared.input, n))
    return next((f"input.{name}" for name in changed), None)
