"""Lengths of time as settings spell them: "30s", "15m", "1d", "1w", "1mo"."""

import re
import time

from basketwatch.errors import InputError, shown

SECOND_US = 1_000_000
HOUR_US = 3600 * SECOND_US
DAY_US = 24 * HOUR_US
WEEK_US = 7 * DAY_US

_UNITS_US = {
    "ms": 1000,
    "s": SECOND_US,
    "m": 60 * SECOND_US,
    "h": HOUR_US,
    "d": DAY_US,
    "w": WEEK_US,
}


def months(text: str) -> int | None:
    """The number of months in a length such as "3mo", or None if it is in another unit."""
    found = re.fullmatch(r"([0-9]{1,4})mo", text)
    return int(found[1]) if found else None


def duration_us(text: str) -> int:
    """A length in microseconds, with days of 24 hours."""
    found = re.fullmatch(r"([0-9]{1,6})(ms|[smhdw])", text)
    if not found:
        raise InputError(f'{shown(text)} is not a length of time such as "30s", "15m" or "28d"')
    return int(found[1]) * _UNITS_US[found[2]]


def longest_us(text: str) -> int:
    """As `duration_us`, and with months of 31 days."""
    return 31 * DAY_US * (months(text) or 0) or duration_us(text)


def intervals_in(length: str, interval: str) -> int:
    """How many intervals make up `length`."""
    if months(interval):
        whole, rest = months(length) or 0, 0
    elif months(length):
        whole, rest = 0, 0
    else:
        whole, rest = divmod(duration_us(length), duration_us(interval))
    if rest or not whole:
        raise InputError(f"{shown(length)} is not a whole number of {interval} intervals")
    return whole


def wall_clock_us() -> int:
    return time.time_ns() // 1000
