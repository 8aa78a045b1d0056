"""Instants as users write them, and as basketwatch keeps them: microseconds since 1970."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import repeat
from operator import contains, sub
from typing import TYPE_CHECKING, Any

from basketwatch.baskets.fields import ABSENT, optional_text
from basketwatch.durations import SECOND_US
from basketwatch.errors import InputError, shown

if TYPE_CHECKING:
    from basketwatch.mining.jit import Ints

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECONDS_FROM = 10**8  # 1973. Less is a date, or a count of something else.
_MILLISECONDS_FROM, _MICROSECONDS_FROM, _NANOSECONDS_FROM = 10**11, 10**14, 10**17
_EARLIEST_US = -2_208_988_800 * SECOND_US  # 1900
_LATEST_US = 221_845_392_000 * SECOND_US  # 9000
NO_VERSIONS = "; if it is no version of the sale, set input.version to false"
_TOO_FINE = "is too large for epoch milliseconds; for micro- or nanoseconds, set input.fine_epochs"
_TOO_SMALL = (
    "is too small for epoch seconds, and is no date such as 20240304; if it counts days since "
    "1970, as Debezium sends a date, set the connector's time.precision.mode to isostring"
)
_DAYS_AND_CLOCK = re.compile(r"\d{5} ")


def sale_time_us(
    zone: tzinfo, day_start_us: Callable[[date], int], fine_epochs: bool, value: Any
) -> int:
    """A message's time. A date with no time of day is the start of that business day."""
    has_clock = type(value) is str and ":" in value and "-" in value
    if not has_clock and (day := _date_alone(value)):
        return _in_range(day_start_us(day), value)
    return instant_us(zone, value, fine_epochs)


def _date_alone(value: Any) -> date | None:
    """The date that a value spells. A number that is too small for a time must spell one."""
    if type(value) not in (int, float, str):
        return None
    try:
        number = float(value)
    except ValueError:
        if _DAYS_AND_CLOCK.match(value):
            raise InputError(f"{shown(value)} {_TOO_SMALL}") from None
        return _parsed_date(value.removesuffix("Z"))
    if not number < _SECONDS_FROM:
        return None
    if number.is_integer() and (day := _parsed_date(str(int(number)))):
        return day
    raise InputError(f"{shown(value)} {_TOO_SMALL}")


def _parsed_date(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text)
    return None


def instant_us(zone: tzinfo, value: Any, fine_epochs: bool = False) -> int:
    """Read ISO 8601 or an epoch number. A time without a zone is in `zone`."""
    kind = type(value)
    try:
        # Long digit strings are epoch numbers, some of which would also pass as ISO dates.
        if kind is str and ("-" in value or len(value) <= 8 or "T" in value or ":" in value):
            moment = datetime.fromisoformat(value)
            if moment.tzinfo is None:
                moment = datetime.combine(moment, moment.time(), zone)
            time_us = round(moment.timestamp() * 1e6)
        elif kind in (int, float, str):
            number = float(value)
            if number < _MICROSECONDS_FROM:
                time_us = round(number * (1e3 if number >= _MILLISECONDS_FROM else 1e6))
            elif fine_epochs:  # too many digits for a float
                time_us = int(value) // (1000 if number >= _NANOSECONDS_FROM else 1)
            else:
                raise InputError(f"{shown(value)} {_TOO_FINE}")
        else:
            raise ValueError
    except InputError:
        raise
    except ValueError, OverflowError:
        if value is ABSENT or value is None:
            raise InputError("is missing") from None
        raise InputError(
            f"{shown(value)} is neither ISO 8601 (2024-03-04T10:00:00Z) nor an epoch number"
        ) from None
    return _in_range(time_us, value)


def _in_range(time_us: int, value: Any) -> int:
    if not _EARLIEST_US <= time_us < _LATEST_US:
        raise InputError(f"{shown(value)} is not between the years 1900 and 9000")
    return time_us


def regular_times_us(values: Sequence[Any]) -> Ints | None:
    """As `sale_time_us` of each, if all are epoch seconds or milliseconds, or all have a zone."""
    import numpy as np

    kinds = set(map(type, values))
    if kinds == {int} and _SECONDS_FROM <= min(values) <= max(values) < _MICROSECONDS_FROM:
        numbers = np.array(values, np.int64)
        return numbers * np.where(numbers >= _MILLISECONDS_FROM, 1000, SECOND_US)
    if kinds == {str} and all(map(contains, values, repeat("-"))):
        with suppress(ValueError, TypeError):  # a time with no zone raises TypeError
            since = map(sub, map(datetime.fromisoformat, values), repeat(EPOCH))
            seconds = np.fromiter(map(timedelta.total_seconds, since), np.float64)
            times_us: Ints = np.rint(seconds * 1e6).astype(np.int64)
            if _EARLIEST_US <= times_us.min() <= times_us.max() < _LATEST_US:
                return times_us
    return None


def version_number(zone: tzinfo, value: object) -> int:
    """A whole number, or the microseconds of a time such as an order's `updated_at`."""
    written = optional_text(value) or "0"
    if written.isascii() and written.removeprefix("-").isdigit():
        if abs(int(written)) < 2**63:
            return int(written)
    elif "-" in written:  # Only a date has a dash. Without this, "1.5" would be epoch seconds.
        with suppress(InputError):
            return instant_us(zone, written)
    raise InputError(f"must be a whole number or an ISO 8601 time, not {shown(value)}{NO_VERSIONS}")


def moment_at(time_us: int, zone: tzinfo) -> datetime:
    return (EPOCH + timedelta(microseconds=time_us)).astimezone(zone)


def iso(time_us: int, zone: tzinfo) -> str:
    """ISO 8601 in `zone`, with its offset."""
    return moment_at(time_us, zone).isoformat().replace("+00:00", "Z")
