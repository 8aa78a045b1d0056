"""Parts the rows that share an id, a context and a scope into baskets, by their times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from basketwatch.baskets.basket_table import NO_EDIT
from basketwatch.durations import HOUR_US
from basketwatch.settings import InputSettings


class Instant(NamedTuple):
    """The rows of one id that have the same time."""

    number: int
    time_us: int
    day: int
    lowest: int | None  # of its versions, but for voids; None if it has only voids
    highest: int | None
    has_void: bool  # of the whole basket
    only_returns: bool


class Move(NamedTuple):
    """The instant `number` goes out with the rest of `basket`, `later_us` after `target`."""

    number: int
    basket: int
    target: int
    later_us: int
    voids_sale: bool  # whether it has only voids, and a sale of the basket came before


@dataclass(slots=True)
class _Part:
    """Instants that go out together."""

    first: Instant
    instants: list[Instant]
    lowest: int | None
    highest: int | None
    has_void: bool

    @classmethod
    def of(cls, instant: Instant) -> _Part:
        return cls(instant, [instant], instant.lowest, instant.highest, instant.has_void)

    def add(self, later: _Part) -> None:
        self.instants += later.instants
        self.has_void |= later.has_void
        if self.lowest is None or self.highest is None:
            self.lowest, self.highest = later.lowest, later.highest
        elif later.lowest is not None and later.highest is not None:
            self.lowest = min(self.lowest, later.lowest)
            self.highest = max(self.highest, later.highest)

    def takes(self, later: _Part, span_us: int | None, given: InputSettings) -> bool:
        """Whether rows that begin after this part's first hour still belong to it."""
        just_after = later.first.time_us - self.instants[-1].time_us <= HOUR_US
        if later.lowest is None and self.has_void and just_after:
            return True  # more rows of the same void
        if span_us is not None or self.lowest is None or self.highest is None:
            return False
        if given.unique_ids and later.first.time_us - self.first.time_us <= given.amend_within_us:
            return True
        near = just_after or later.first.day == self.first.day
        if later.lowest is None:
            return just_after if later.has_void else near
        if later.lowest > self.highest:
            return just_after
        return near and not self.has_void and later.lowest >= self.lowest


def moves_of(
    instants: Iterable[Instant], span_us: int | None, given: InputSettings
) -> Iterator[Move]:
    """A receipt's rows take its first time. A void or an edit that comes much later keeps its own.

    `instants` ascend. Where numbers come round within a day, a receipt lasts `span_us` at most.
    """
    parts: list[_Part] = []
    for hour in _hours(instants, span_us or HOUR_US):
        if parts and parts[-1].takes(hour, span_us, given):
            parts[-1].add(hour)
        else:
            parts.append(hour)
    target, later_us, highest = parts[0].first, 0, None
    for before, part in zip([None, *parts], parts, strict=False):
        if given.amend_within_us and before and _amends_overnight(part, before, target, highest):
            # An amendment is linked within its own business day, so it follows the rows there.
            # The microsecond between is for their voids with no version.
            later_us, highest = later_us + 2, highest if part.highest is None else part.highest
        else:
            target = next((each for each in part.instants if not each.only_returns), part.first)
            later_us, highest = 0, part.highest
        is_sold = False
        for each in part.instants:
            voids_sale = is_sold and each.lowest is None
            yield Move(each.number, part.first.number, target.number, later_us, voids_sale)
            is_sold |= each.lowest is not None


def _hours(instants: Iterable[Instant], span_us: int) -> Iterator[_Part]:
    """Rows within an hour of the earliest are never parted, unless numbers come round sooner."""
    part = None
    for instant in instants:
        joins = part is not None and instant.time_us - part.first.time_us <= span_us
        if part and span_us < HOUR_US and instant.lowest is not None:
            # The number's next use may follow a late void or edit closely.
            joins &= part.lowest is not None and part.lowest <= instant.lowest
        if part and joins:
            part.add(_Part.of(instant))
            continue
        if part:
            yield part
        part = _Part.of(instant)
    if part:
        yield part


def _amends_overnight(part: _Part, before: _Part, sale: Instant, highest: int | None) -> bool:
    """Whether a void or an edit goes with the rows before it, whose sale is dated a day earlier."""
    if highest is None or part.first.day == sale.day:
        return False
    last = before.instants[-1]
    near = part.first.day == last.day or part.first.time_us - last.time_us <= HOUR_US
    return near and (part.lowest is None or highest < part.lowest < NO_EDIT)
