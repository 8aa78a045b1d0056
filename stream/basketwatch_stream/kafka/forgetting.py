"""Orders every worker to delete blocks. It takes the right to write to the blocks topic."""

import uuid

from msgspec.structs import replace

from basketwatch.relation.forgetting import Forget
from basketwatch_stream.kafka.blocks_topic import state_record
from basketwatch_stream.kafka.cluster import Cluster


async def order_forget(cluster: Cluster, order: Forget, name: str | None = None) -> int:
    """Returns the offset on the blocks topic from which the order holds."""
    await cluster.producer()  # now, so that the order follows its offsets closely
    ends = await cluster.offsets(await cluster.partitions("baskets"), at_end=True)
    order = replace(order, ends={at.partition: end for at, end in ends.items()})
    record = state_record(name or f"forget/{uuid.uuid4().hex}", order)
    return (await cluster.send("blocks", [record]) or 0) + 1
