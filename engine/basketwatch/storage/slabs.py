"""Cuts an interval by time into slabs, so that no merge has to hold all of it.

A row's place comes from its identity, so all messages of one basket meet in one slab.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from basketwatch.baskets.basket_table import BasketTable
from basketwatch.baskets.segment import Segment
from basketwatch.durations import SECOND_US
from basketwatch.mining.jit import Ints
from basketwatch.storage.segment_values import Summary

MAX_ROWS = 250_000
_KEY_BITS = 24  # they part the baskets of one second, as in a feed that has only dates


def places_of(baskets: BasketTable) -> Ints:
    return (baskets["time_us"] // SECOND_US << _KEY_BITS) | (baskets["key"] & (1 << _KEY_BITS) - 1)


def stacks(summaries: Iterable[Summary]) -> dict[int, list[Summary]]:
    """An interval's slabs by their first places. Those that overlap are stacked together.

    Slabs overlap while a fold is under way, and after one that was cut short.
    """
    found: dict[int, list[Summary]] = {}
    start = end = 0
    slabs = sorted((each.places, each.name, each) for each in summaries if each.places)
    for (first, last), _, slab in slabs:
        start, end = (start, max(end, last)) if found and first <= end else (first, last)
        found.setdefault(start, []).append(slab)
    return found


def deal(segments: Sequence[Segment], cuts: Sequence[int] | Ints) -> Iterator[list[Segment]]:
    """The segments' rows before the first cut, then those before the next, and so on."""
    if not len(cuts):
        yield list(segments)
        return
    numbers = [np.searchsorted(cuts, places_of(each.baskets), "right") for each in segments]
    for number in range(len(cuts) + 1):
        others = zip(segments, (each != number for each in numbers), strict=True)
        yield [segment.without(flags) for segment, flags in others if not flags.all()]


def split(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    """Even shares that each merge into a slab."""
    cuts = np.zeros(0, np.int64)
    if sum(segment.baskets.size for segment in segments) > MAX_ROWS:
        places = np.sort(np.concatenate([places_of(segment.baskets) for segment in segments]))
        places = places[np.diff(places, prepend=places[0] - 1) > 0]  # a replay splits nothing
        shares = -(-places.size // MAX_ROWS)
        cuts = places[np.arange(1, shares) * places.size // shares]
    return filter(None, deal(segments, cuts))
