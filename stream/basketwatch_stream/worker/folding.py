"""Carries out a fold over the blocks topic, and takes from there what no worker can use."""

import time

from basketwatch.durations import DAY_US, wall_clock_us
from basketwatch.log.entries import Add
from basketwatch.pipeline.folding import Fold, Step, fold
from basketwatch_stream.kafka.blocks_topic import SegmentName, segment_records
from basketwatch_stream.kafka.log_entries import leftover_chunks
from basketwatch_stream.kafka.output import send_rejected
from basketwatch_stream.kafka.sending import KafkaRecord
from basketwatch_stream.worker.state import Worker

# A crash can leave some chunks of a segment behind, and those are deleted after a day.
# So a sender may count on a segment only if it sent all of it in far less.
LONGEST_SEND_US = DAY_US // 24


async def carry_out(worker: Worker, due: Fold) -> None:
    """It stops where it is if this worker loses the duty. Whoever has it then folds anew."""
    relation, generation = worker.relation, worker.generation
    steps = fold(relation.snapshot, due, relation.settings, wall_clock_us())
    while generation == worker.generation:
        began = time.perf_counter()
        if (step := await worker.in_thread(next, steps, None)) is None:
            return
        worker.metrics.mining_seconds.observe(time.perf_counter() - began)
        if not await publish(worker, step):
            return


async def publish(worker: Worker, step: Step) -> bool:
    """The order of a fold. False if what was added did not come back whole."""
    await send_rejected(worker.cluster, step.unmatched_voids)
    worker.metrics.unmatched_voids.inc(len(step.unmatched_voids))
    began_us, added = wall_clock_us(), await worker.in_thread(_records, step.added)
    await worker.follower.append(record for records in added.values() for record in records)
    if not all(map(worker.relation.summary, added)) or wall_clock_us() - began_us > LONGEST_SEND_US:
        return False
    names = (SegmentName.parse(each.name) for each in step.removed)
    await worker.follower.append(record for name in names for record in name.tombstones())
    return True


async def delete_leftovers(worker: Worker) -> None:
    """Chunks that were left behind, and damaged segments whose input is being read again."""
    follower = worker.follower
    await follower.catch_up()
    keys = leftover_chunks(worker.relation, (wall_clock_us() - DAY_US) // 1000)
    marks = follower.progress()
    for name, offset in follower.damaged():
        if all(number in marks and marks[number].mended_to > offset for number in name.since):
            keys += name.keys
    await follower.append((key, None) for key in keys)


def _records(added: list[Add]) -> dict[str, list[KafkaRecord]]:
    return dict(map(segment_records, added))
