"""Where a deployment stands, as far as Kafka can tell with no worker's help."""

from typing import Any

from basketwatch_stream.kafka.cluster import Cluster


async def standing(cluster: Cluster) -> dict[str, Any]:
    inputs, rejected = await cluster.partitions("baskets"), await cluster.partitions("rejected")
    firsts = await cluster.offsets(inputs + rejected, at_end=False)
    ends = await cluster.offsets(inputs + rejected, at_end=True)
    committed = await cluster.committed()
    return {
        "lag": sum(ends[at] - max(firsts[at], committed.get(at, 0)) for at in inputs),
        "rejected": sum(ends[at] - firsts[at] for at in rejected),
        "workers": await cluster.workers(),
    }
