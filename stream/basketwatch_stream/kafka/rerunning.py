"""Orders a monitor to run again. It takes the right to write to the blocks topic."""

import uuid

from basketwatch.monitor.reruns import rerun_order
from basketwatch_stream.kafka.blocks_topic import state_record
from basketwatch_stream.kafka.cluster import Cluster
from basketwatch_stream.kafka.shared_settings import adopt_settings


async def order_rerun(cluster: Cluster, monitor: str, from_: str | None) -> None:
    """The monitor's owner carries it out, now or when there is one."""
    order = rerun_order(await adopt_settings(cluster), monitor, from_)
    await cluster.send("blocks", [state_record(f"rerun/{uuid.uuid4().hex}", order)])
