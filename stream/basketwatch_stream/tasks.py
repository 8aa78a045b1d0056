"""Tasks that cannot end unnoticed."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

from basketwatch.errors import BasketwatchError

Job = Coroutine[Any, Any, None]
Start = Callable[[Job], asyncio.Task[None]]


class BrokenOffError(BasketwatchError):
    """A library cancelled a call, or its connection broke."""

    worth_retrying = True


@contextmanager
def failing_loudly() -> Iterator[None]:
    """asyncio takes a cancellation, and the command line a broken pipe, for a normal end."""
    try:
        yield
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise BrokenOffError("a call was cancelled, and nobody asked for that") from error
    except BrokenPipeError as error:
        raise BrokenOffError(f"a connection broke: {error}") from error


@asynccontextmanager
async def until_one_fails() -> AsyncIterator[Start]:
    """Gives a function that starts tasks. A failure is raised; leaving cancels what still runs."""
    running: set[asyncio.Task[None]] = set()

    async def watched(job: Job) -> None:
        with failing_loudly():
            await job

    def start(job: Job) -> asyncio.Task[None]:
        running.add(task := group.create_task(watched(job)))
        task.add_done_callback(running.discard)
        task.add_done_callback(lambda _: job.close())  # if it was cancelled before it began
        return task

    try:
        async with asyncio.TaskGroup() as group:
            with failing_loudly():
                yield start
            for task in running:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
