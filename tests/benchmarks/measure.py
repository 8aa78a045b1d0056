"""Timing, and tables of the results."""

import gc
import time
from statistics import geometric_mean

import fim

WARM_S = 0.05  # a quick call is repeated for about this long: its first few runs are not warm yet


def timed(call, *arguments, **keywords):
    gc.disable()  # it would fall mostly on pyfim, which builds many tuples
    try:
        started = time.perf_counter()
        result = call(*arguments, **keywords)
        return time.perf_counter() - started, result
    finally:
        gc.enable()


def best(call, *arguments, runs=3, **keywords):
    gc.collect()  # once, since it walks the whole heap and so leaves the processor's caches cold
    fastest = timed(call, *arguments, **keywords)
    for _ in range(max(runs, round(WARM_S / fastest[0])) - 1):
        fastest = min(fastest, timed(call, *arguments, **keywords), key=lambda run: run[0])
    return fastest


def pyfim(baskets, min_count, target="s", runs=2, algorithms=(fim.eclat, fim.fpgrowth), **options):
    """The time and result of the fastest algorithm."""
    padded = [*baskets, []]  # or it leaves out the items that are in every basket
    timings = [
        best(algorithm, padded, runs=runs, target=target, supp=-min_count, **options)
        for algorithm in algorithms
    ]
    return min(timings, key=lambda timing: timing[0])


def check_same(result, peer_rows):
    """Itemsets and counts must be equal. Items are compared as text."""
    columns = result.columns()
    ours = dict(zip(map(_as_set, columns["items"]), columns["count"], strict=True))
    if ours != {_as_set(items): count for items, count in peer_rows}:
        raise SystemExit("basketwatch and its peer disagree")


def _as_set(items):
    return frozenset(map(str, items))


def heading(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def ms(seconds):
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 0}f} ms"


def times(ratio):
    return f"{ratio:,.{1 if ratio < 100 else 0}f}×"


def summary(ratios):
    return f"{times(geometric_mean(ratios))} (least {times(min(ratios))})"
