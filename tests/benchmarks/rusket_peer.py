"""Times rusket at its best: the fastest algorithm, on arrays that are already encoded.

Its compiled functions are called directly, so no data frame is built on the way in or out. Its
`lcm` is left out, since that finds only the closed itemsets.
"""

import multiprocessing
import signal
from functools import partial
from itertools import pairwise

import numpy as np
from rusket import _rusket

from tests.benchmarks.measure import best

ALGORITHMS = ("fpgrowth", "eclat", "fin")
_MAX_DENSE_CELLS = 200_000_000
_PATIENCE = 1.5  # a first run may take this many times the best so far
_RUNS = 2  # after the first


def rusket(baskets, min_count):
    """The time, name and rows of the fastest way."""
    rows, fastest = baskets.rows.sorted_items(), None
    forms = {"csr": _sparse(rows, len(baskets.labels))}
    if len(baskets) * len(baskets.labels) <= _MAX_DENSE_CELLS:
        forms["dense"] = _dense(rows, len(baskets.labels))
    for algorithm in ALGORITHMS:
        for form, arrays in forms.items():
            call = partial(getattr(_rusket, f"{algorithm}_from_{form}"), *arrays, min_count)
            trial = _in_child(call, deadline_s=_PATIENCE * fastest[0] + 0.02 if fastest else 0)
            if trial and (not fastest or trial[0] < fastest[0]):
                fastest = (*trial, f"{algorithm}, {form}")
    seconds, (counts, starts, codes), way = fastest
    items = [baskets.labels[code] for code in codes.tolist()]
    itemsets = (items[first:end] for first, end in pairwise(starts.tolist()))
    return seconds, way, zip(itemsets, counts.tolist(), strict=True)


def _sparse(rows, items):
    return rows.starts.astype(np.int32), rows.items.astype(np.int32), items


def _dense(rows, items):
    matrix = np.zeros((rows.size, items), np.uint8)
    matrix[np.arange(rows.size).repeat(rows.lengths), rows.items] = 1
    return (matrix,)


def _in_child(call, deadline_s):
    """The best time and the result, or None past the deadline. Some ways would take minutes."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_report, args=(call, deadline_s, sender))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode != -signal.SIGALRM:
            raise SystemExit(f"rusket failed with exit code {child.exitcode}") from None
        return None
    finally:
        child.join()


def _report(call, deadline_s, sender):
    signal.setitimer(signal.ITIMER_REAL, deadline_s)  # its signal ends the process
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    sender.send(best(call, runs=_RUNS))
