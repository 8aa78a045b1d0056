"""Where a deployment stands, as far as Kafka can tell with no worker's help."""

from functools import partial
from typing import Any

from basketwatch_stream.kafka.cluster import Cluster, persist


async def standing(cluster: Cluster) -> dict[str, Any]:
    inputs, rejected = await cluster.partitions("baskets"), await cluster.partitions("rejected")
    firsts = await cluster.offsets(inputs + rejected, at_end=False)
    ends = await cluster.offsets(inputs + rejected, at_end=True)
    ask = partial(cluster.admin.list_consumer_group_offsets, cluster.settings.prefix)
    committed = {at: each.offset for at, each in (await persist(ask, "tell the offsets")).items()}
    return {
        "lag": sum(ends[at] - max(firsts[at], committed.get(at, 0)) for at in inputs),
        "rejected": sum(ends[at] - firsts[at] for at in rejected),
        "workers": await cluster.workers(),
    }
