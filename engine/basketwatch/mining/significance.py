"""Fisher's exact test, the correction for many tests, and an interval for a confidence."""

import math

import numpy as np

from basketwatch.mining.jit import Floats, Ints, kernel, step

_Z_95 = 1.959963984540054
_TIE = 1e-7  # tables whose probabilities differ by less are equally extreme


def fisher(hits: Ints, tries: Ints, other_hits: Ints, other_tries: Ints, two_sided: bool) -> Floats:
    """The chance of hits as uneven as these if both groups had one rate.

    One-sided, it is the chance of this many hits in the first group, or more.
    """
    tables = np.column_stack([hits, tries, hits + other_hits, tries + other_tries])
    return _fisher(tables, two_sided)


def q_values(p_values: Floats) -> Floats:
    """Benjamini–Hochberg: the least false-discovery rate at which each test is significant."""
    order = np.argsort(-p_values)
    scaled = p_values[order] * p_values.size / np.arange(p_values.size, 0, -1)
    found = np.empty(p_values.size)
    found[order] = np.minimum.accumulate(scaled)
    return found


def wilson_interval(hits: Ints, tries: Ints) -> tuple[Floats, Floats]:
    """The 95% interval for a rate. With no tries it runs from 0 to 1."""
    spread = _Z_95 * np.sqrt(hits * (tries - hits) / np.maximum(tries, 1) + _Z_95**2 / 4)
    middle, scale = hits + _Z_95**2 / 2, tries + _Z_95**2
    return ((middle - spread) / scale).clip(0, 1), ((middle + spread) / scale).clip(0, 1)


@step
def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


@step
def _log_chance(hits: int, tries: int, all_hits: int, all_tries: int) -> float:
    ways = _log_choose(all_hits, hits) + _log_choose(all_tries - all_hits, tries - hits)
    return ways - _log_choose(all_tries, tries)


@step
def _upper_tail(hits: int, tries: int, all_hits: int, all_tries: int) -> float:
    """The chance of `hits` or more, where `hits` is not below the likeliest number."""
    if hits > min(tries, all_hits):
        return 0.0
    total = term = 1.0
    for some in range(hits, min(tries, all_hits)):
        term *= (all_hits - some) / (some + 1)
        term *= (tries - some) / (all_tries - all_hits - tries + some + 1)
        total += term
        if term < total * 1e-17:
            break
    return total * math.exp(_log_chance(hits, tries, all_hits, all_tries))


@step
def _opposite_tail(hits: int, tries: int, all_hits: int, all_tries: int) -> float:
    """The chance of so few hits that they are no likelier than `hits`."""
    seen, all_misses = _log_chance(hits, tries, all_hits, all_tries), all_tries - all_hits
    low = max(tries - hits + 1, (tries + 1) * (all_misses + 1) // (all_tries + 2))
    high = min(tries, all_misses) + 1
    while low < high:  # the fewest misses that are as unlikely
        middle = (low + high) // 2
        if _log_chance(middle, tries, all_misses, all_tries) <= seen + _TIE:
            high = middle
        else:
            low = middle + 1
    return _upper_tail(low, tries, all_misses, all_tries)


@step
def _p_value(hits: int, tries: int, all_hits: int, all_tries: int, two_sided: bool) -> float:
    # Few hits are many misses, so only upper tails are needed.
    if hits < (tries + 1) * (all_hits + 1) // (all_tries + 2):
        hits, all_hits = tries - hits, all_tries - all_hits
        if not two_sided:
            return 1 - _upper_tail(hits + 1, tries, all_hits, all_tries)
    chance = _upper_tail(hits, tries, all_hits, all_tries)
    if two_sided:
        chance += _opposite_tail(hits, tries, all_hits, all_tries)
    return min(chance, 1.0)


@kernel
def _fisher(tables: Ints, two_sided: bool) -> Floats:
    p_values = np.empty(len(tables))
    for at in range(len(tables)):
        table = tables[at, 0], tables[at, 1], tables[at, 2], tables[at, 3]
        p_values[at] = _p_value(*table, two_sided)
    return p_values
