"""Keeps a worker's own store ready for queries, and small."""

import asyncio

from basketwatch_stream.worker.state import Worker

_TICK_SECONDS = 0.1
_QUIET_SECONDS = 2


async def settle_blocks(worker: Worker) -> None:
    """Merge and mine each interval as it closes, so that no query has to."""
    settled = None
    while True:
        if settled != worker.relation.open_interval:
            settled = worker.relation.open_interval
            await worker.in_thread(worker.relation.settle_closed)
        await worker.follower.news(_TICK_SECONDS)


async def tidy_disk(worker: Worker) -> None:
    """Only when no segment has come for a moment, so that it does not slow a backlog."""
    while True:
        revision = worker.relation.revision
        await asyncio.sleep(_QUIET_SECONDS)
        if revision == worker.relation.revision:
            await worker.in_thread(worker.relation.table.tidy)
