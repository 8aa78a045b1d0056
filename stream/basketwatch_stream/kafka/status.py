"""Where a deployment stands, as far as Kafka can tell with no worker's help."""

from typing import Any

from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.consumers import whole_topic


async def standing(cluster: Cluster) -> dict[str, Any]:
    inputs = await cluster.partitions("baskets")
    firsts = await cluster.offsets(inputs, at_end=False)
    ends = await cluster.offsets(inputs, at_end=True)
    committed = await cluster.committed()
    return {
        "lag": sum(ends[at] - max(firsts[at], committed.get(at, 0)) for at in inputs),
        "rejected": await _count_rejected(cluster),
        "workers": await cluster.workers(),
    }


async def _count_rejected(cluster: Cluster) -> int:
    """Input that is read again is rejected again, under the same key."""
    keys: set[int] = set()
    async with cluster.consumer(None) as consumer:
        async for records in whole_topic(cluster, consumer, "rejected"):
            keys.update(hash(record.key) for record in records)
    return len(keys)
