"""The state of a deployment, for the status command."""

from collections.abc import Callable, Mapping
from typing import Any

from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.consumers import whole_topic
from basketwatch_stream.kafka.errors import ClusterError
from basketwatch_stream.kafka.remote import ask
from basketwatch_stream.kafka.shared_settings import adopt_settings


async def read_status(
    cluster: Cluster, request: Mapping[str, Any], timeout_s: float, say: Callable[[str], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A worker's answer to the request, empty if none comes, and what Kafka itself can tell."""
    await adopt_settings(cluster)
    inputs = await cluster.partitions("baskets")
    firsts = await cluster.offsets(inputs, at_end=False)
    ends = await cluster.offsets(inputs, at_end=True)
    committed = await cluster.committed()
    rejected = whole_topic(cluster, await cluster.reader(), "rejected")
    found = {
        "lag": sum(ends[at] - max(firsts[at], committed.get(at, 0)) for at in inputs),
        # Input that is read again is rejected again, under the same key.
        "rejected": len({hash(record.key) async for records in rejected for record in records}),
        "workers": await cluster.workers(),
    }
    try:
        if found["workers"]:
            return await ask(cluster, request, timeout_s), found
        say("No worker is running, and only a worker can count the blocks.")
    except ClusterError as error:
        say(str(error))
    return {}, found
