"""Keeps a worker's own store ready for queries, and small."""

import asyncio

from basketwatch_stream.worker.context import Context

_TICK_SECONDS = 0.1
_QUIET_SECONDS = 2


async def settle_blocks(context: Context) -> None:
    """Merge and mine each interval as it closes, so that no query has to."""
    settled = None
    while True:
        if settled != context.relation.open_interval:
            settled = context.relation.open_interval
            await context.in_thread(context.relation.settle_closed)
        await context.follower.news(_TICK_SECONDS)


async def tidy_disk(context: Context) -> None:
    """Only when no segment has come for a moment, so that it does not slow a backlog."""
    while True:
        revision = context.relation.revision
        await asyncio.sleep(_QUIET_SECONDS)
        if revision == context.relation.revision:
            await context.in_thread(context.relation.table.tidy)
