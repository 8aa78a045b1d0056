"""Threads for requests. Costly ones wait for each other, and for nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from basketwatch.answers.request import Request
from basketwatch.answers.result import Result
from basketwatch.errors import InputError, TooCostlyError
from basketwatch.mining.miner import MAX_ROWS
from basketwatch.toarm.queries import Queries
from basketwatch_stream.metrics import Metrics

MAX_WAITING, MAX_COSTLY = 256, 16
_QUICK_THREADS = 4
_QUICK_ROWS = MAX_ROWS // 20


class BusyError(InputError):
    """Too many requests wait."""

    worth_retrying = True


class Lanes:
    """A request is first tried within small limits. Past those it starts again, one at a time."""

    def __init__(self, queries: Queries, metrics: Metrics) -> None:
        self.queries, self.metrics = queries, metrics
        self.quick = ThreadPoolExecutor(_QUICK_THREADS, "query")
        self._slow = ThreadPoolExecutor(1, "costly-query")
        self._waiting = self._costly = 0

    async def ask[Value](self, request: Request, then: Callable[[Result], Value]) -> Value:
        """`then` runs in the same lane, since writing a large answer out is costly too."""

        def run(max_rows: int) -> Value:
            return then(self.queries.ask(request, max_rows))

        loop = asyncio.get_running_loop()
        if self._waiting >= MAX_WAITING:
            raise BusyError(f"{MAX_WAITING} requests are waiting already; ask again in a moment")
        self._waiting += 1
        try:
            with self.metrics.query_seconds.time():
                with suppress(TooCostlyError):  # leaving this frees the first try's memory
                    return await loop.run_in_executor(self.quick, run, _QUICK_ROWS)
                return await self._in_slow_lane(run)
        finally:
            self._waiting -= 1

    async def _in_slow_lane[Value](self, run: Callable[[int], Value]) -> Value:
        if self._costly >= MAX_COSTLY:
            raise BusyError(
                f"{MAX_COSTLY} costly requests are waiting already; raise the support, or ask later"
            )
        self._costly += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._slow, run, MAX_ROWS)
        finally:
            self._costly -= 1

    def close(self) -> None:
        for lane in (self.quick, self._slow):
            lane.shutdown(cancel_futures=True)
