"""Threads for requests. Costly ones wait for each other, and for nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from basketwatch.answers.request import Request
from basketwatch.answers.result import Result
from basketwatch.errors import TooCostlyError
from basketwatch.mining.miner import MAX_ROWS
from basketwatch.toarm.queries import Queries

Value = TypeVar("Value")
_QUICK_THREADS = 4
_QUICK_ROWS = MAX_ROWS // 20


class Lanes:
    """A request is first tried within small limits. Past those it starts again, one at a time."""

    def __init__(self, queries: Queries) -> None:
        self._queries = queries
        self.quick = ThreadPoolExecutor(_QUICK_THREADS, "query")
        self._slow = ThreadPoolExecutor(1, "costly-query")

    async def ask(self, request: Request, then: Callable[[Result], Value]) -> Value:
        """`then` runs in the same lane, since writing a large answer out is costly too."""

        def run(max_rows: int) -> Value:
            return then(self._queries.ask(request, max_rows))

        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self.quick, run, _QUICK_ROWS)
        except TooCostlyError:
            pass  # leaving the handler frees the first try's memory
        return await loop.run_in_executor(self._slow, run, MAX_ROWS)

    def close(self) -> None:
        for lane in (self.quick, self._slow):
            lane.shutdown(cancel_futures=True)
