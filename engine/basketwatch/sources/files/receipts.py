"""Parts the rows that share an id, a context and a scope into baskets, by their times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from basketwatch.baskets.basket_table import NO_EDIT
from basketwatch.durations import HOUR_US


class Instant(NamedTuple):
    """The rows of one id that have the same time."""

    number: int
    time_us: int
    day: int
    lowest: int | None  # of its versions, but for voids; None if it has only voids
    highest: int | None
    by_line: bool  # whether each row names a line
    only_returns: bool


@dataclass(slots=True)
class Part:
    """Instants that go out together, `later_us` after the time of the instant `at`."""

    instants: list[Instant]
    highest: int | None
    at: Instant
    later_us: int = 0

    def takes(self, instant: Instant, span_us: int | None) -> bool:
        first = self.instants[0]
        if first.lowest is None or self.highest is None:
            return False
        if span_us is None:
            near = instant.day == first.day or self._just_before(instant)
        else:
            near = instant.time_us - first.time_us <= span_us
        if instant.lowest is None:
            return near and instant.by_line
        if instant.lowest >= NO_EDIT and self._just_before(instant):
            return near  # no link would find this edit's sale
        return near and first.lowest <= instant.lowest <= self.highest

    def is_amended_overnight(self, instant: Instant) -> bool:
        """Whether a void or an edit goes with these rows, though they are dated the day before."""
        if self.highest is None or instant.day == self.at.day:
            return False
        near = instant.day == self.instants[-1].day or self._just_before(instant)
        return near and (instant.lowest is None or self.highest < instant.lowest < NO_EDIT)

    def _just_before(self, instant: Instant) -> bool:
        return instant.time_us - self.instants[-1].time_us <= HOUR_US


def parts_of(instants: Iterable[Instant], span_us: int | None, *, amends: bool) -> Iterator[Part]:
    """A receipt's lines join, and take its first time. A void or another version keeps its own.

    `instants` ascend. Where numbers come round within a day, a receipt lasts `span_us` at most.
    """
    part = None
    for instant in instants:
        if part and part.takes(instant, span_us):
            part.instants.append(instant)
            if instant.highest is not None and part.highest is not None:
                part.highest = max(part.highest, instant.highest)
            if part.at.only_returns:
                part.at = instant
            continue
        before, part = part, Part([instant], instant.highest, instant)
        if before:
            yield before
            if amends and before.is_amended_overnight(instant):
                # An amendment is linked within its own business day, so it follows the rows there.
                part.at, part.later_us = before.at, before.later_us + 1
                part.highest = before.highest if instant.highest is None else instant.highest
    if part:
        yield part
