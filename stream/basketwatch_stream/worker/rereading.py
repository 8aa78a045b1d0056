"""Finds input that was handed in once, and that the blocks topic no longer holds."""

import logging
from collections.abc import Iterable

from aiokafka import TopicPartition

from basketwatch.errors import StoreError
from basketwatch.log.entries import Progress
from basketwatch_stream.worker.identity import replaced
from basketwatch_stream.worker.state import Worker

log = logging.getLogger(__name__)


async def check_input(worker: Worker) -> None:
    """Before the first answer: refuse another input topic, and mark what must be read again."""
    cluster, follower = worker.cluster, worker.follower
    partitions = await cluster.partitions("baskets")
    # In this order, since an offset is committed only after its progress is on the blocks topic.
    committed = await cluster.committed()
    await follower.catch_up()
    marks, input_id = follower.progress(), follower.identities.ids["baskets"]
    if any(mark.offset and mark.input_id not in ("", input_id) for mark in marks.values()):
        raise replaced(cluster, "baskets")
    unmarked = [at for at in partitions if at.partition not in marks]
    if any(committed.get(at) for at in unmarked):
        await mark_for_rereading(worker, unmarked)
        await follower.catch_up()


async def mark_for_rereading(worker: Worker, partitions: Iterable[TopicPartition]) -> None:
    """No worker answers until these have been read from their start to their present end."""
    cluster, partitions = worker.cluster, list(partitions)
    for at, first in (await cluster.offsets(partitions, at_end=False)).items():
        if first:
            raise StoreError(
                f"{cluster.topic('blocks')} lacks what was read from partition {at.partition} of "
                f"{at.topic}, whose offsets below {first} Kafka has deleted; to go on without "
                f"those baskets, delete the consumer group {cluster.settings.prefix}"
            )
    log.warning("the blocks topic lacks input that was read before, so that is read again")
    for at, end in (await cluster.offsets(partitions, at_end=True)).items():
        await worker.follower.announce(at.partition, Progress(reread_to=end))
