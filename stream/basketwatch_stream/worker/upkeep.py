"""Keeps a worker's own store small, and free of forgotten baskets."""

import asyncio

from basketwatch_stream.worker.state import Worker

_QUIET_SECONDS = 2


async def tidy_disk(worker: Worker) -> None:
    """It compacts only when no segment has come for a moment, so as not to slow a backlog."""
    relation = worker.relation
    while True:
        revision = relation.snapshot.revision
        await asyncio.sleep(_QUIET_SECONDS)
        await worker.in_thread(relation.scrub)
        if revision == relation.snapshot.revision:
            await worker.in_thread(relation.table.tidy)
