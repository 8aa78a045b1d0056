"""Cuts a large interval by time into slabs, so that no merge has to hold all of it.

A record's place comes from its identity, so all messages of one basket meet in one slab.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from basketwatch.baskets.records import KEY, TIME, Records
from basketwatch.baskets.segment import Segment
from basketwatch.durations import SECOND_US
from basketwatch.mining.jit import Ints

MAX_RECORDS = 250_000
_KEY_BITS = 24  # they part the baskets of one second, as in a feed that has only dates


class Slab(NamedTuple):
    """It holds the interval's records from `start` up to the start of the next slab."""

    interval: int
    start: int

    @classmethod
    def holding(cls, interval: int, records: Records) -> Slab:
        return cls(interval, int(_places(records).min()))


def deal(segments: Sequence[Segment], slabs: Sequence[Slab]) -> Iterator[tuple[int, list[Segment]]]:
    """Each slab that gets anything, by its number among some in order, with its share."""
    return _cut(segments, np.array([slab.start for slab in slabs[1:]], np.int64))


def split(segments: Sequence[Segment]) -> Iterator[list[Segment]]:
    """Even shares that each merge into a slab."""
    cuts = np.zeros(0, np.int64)
    if sum(segment.records.size for segment in segments) > MAX_RECORDS:
        places = np.sort(np.concatenate([_places(segment.records) for segment in segments]))
        places = places[np.diff(places, prepend=places[0] - 1) > 0]  # a replay splits nothing
        shares = -(-places.size // MAX_RECORDS)
        cuts = places[np.arange(1, shares) * places.size // shares]
    return (share for _, share in _cut(segments, cuts))


def _cut(segments: Sequence[Segment], cuts: Ints) -> Iterator[tuple[int, list[Segment]]]:
    if not cuts.size:
        yield 0, list(segments)
        return
    numbers = [cuts.searchsorted(_places(segment.records), "right") for segment in segments]
    for number in np.flatnonzero(np.bincount(np.concatenate(numbers))).tolist():
        others = zip(segments, (each != number for each in numbers), strict=True)
        yield number, [segment.without(flags) for segment, flags in others if not flags.all()]


def _places(records: Records) -> Ints:
    facts = records.facts
    return (facts[:, TIME] // SECOND_US << _KEY_BITS) | (facts[:, KEY] & ((1 << _KEY_BITS) - 1))
