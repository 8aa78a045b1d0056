"""Runs a kernel on several cores. Kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def thread_count(worth_it: bool) -> int:
    return min(os.process_cpu_count() or 1, 4) if worth_it else 1


def in_threads[Value](run: Callable[[int], Value], threads: int) -> list[Value]:
    """`run(0)` up to `run(threads - 1)`, all at once."""
    if threads == 1:
        return [run(0)]
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(run, range(1, threads))
        pool.shutdown(wait=False)  # so that a thread ends with its work, and need not be woken
        return [run(0), *others]
