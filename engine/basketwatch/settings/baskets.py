"""[blocks] and [input]: how messages become baskets, and those become blocks."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec import Struct

from basketwatch.durations import (
    DAY_US,
    SECOND_US,
    WEEK_US,
    duration_us,
    months,
)
from basketwatch.errors import InputError, shown
from basketwatch.settings.values import Name, TwoNames, check_context
from basketwatch.validation import check_share


def _is_interval(text: str) -> bool:
    if months(text) is not None:
        return months(text) == 1
    length_us = duration_us(text)
    whole_seconds = length_us > 0 and length_us % SECOND_US == 0
    return whole_seconds and (length_us == WEEK_US or DAY_US % length_us == 0)


class BlockSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How baskets are cut into blocks, and how those are mined."""

    interval: str = "1d"
    context: tuple[Name, ...] = ()
    support: float = 0.01
    timezone: str = "UTC"
    day_starts: str = "00:00"
    grace: str = "1m"
    idle: str = "30s"
    keep: str = "forever"

    def __post_init__(self) -> None:
        check_share("support", self.support)
        if not _is_interval(self.interval):
            raise InputError(
                f"interval {shown(self.interval)} must be seconds, minutes or hours that divide "
                'a day (such as "15m"), or "1d", "1w" or "1mo"'
            )
        try:
            ZoneInfo(self.timezone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise InputError(
                f'timezone {shown(self.timezone)} is not a zone name such as "Europe/Berlin"'
            ) from None
        if not re.fullmatch(r"([01][0-9]|2[0-3]):[0-5][0-9]", self.day_starts):
            raise InputError(f'day_starts {shown(self.day_starts)} is not a time such as "04:00"')
        check_context(self.context, "[input]")
        for length in (self.grace, self.idle):
            duration_us(length)
        if self.keep != "forever" and not duration_us(self.keep):
            raise InputError('keep must be "forever" or a length above zero, such as "400d"')


class InputSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Where a message or a table keeps each field."""

    id: Name = "id"
    time: Name | TwoNames = "time"
    items: Name = "items"
    quantity: Name | bool = True
    version: Name | bool = "version"
    void: Name | bool = "void"
    scope: tuple[Name, ...] = ("store", "till")
    context: dict[str, Name] = {}
    exclude: tuple[str | int, ...] = ()
    void_when: str | tuple[str | int, ...] | None = None
    skip_missing_items: bool = False
    fine_epochs: bool = False

    def __post_init__(self) -> None:
        if self.void_when == () or (isinstance(self.void_when, str) and self.void_when != "set"):
            raise InputError(
                'void_when is a list of the void field\'s values, such as ["CANCELED"], or "set" '
                "for any value"
            )
        if self.version is True or self.void is True:
            raise InputError("version and void each take a field's name, or false for none")
        for path in (*self.sale_paths, *self.context.values()):
            if "[]" in path:
                raise InputError(f"{shown(path)} has [], which only items and quantity may have")

    @property
    def sale_paths(self) -> list[str]:
        """Those of the id, the time and, where there are any, the version and the void."""
        times = (self.time,) if isinstance(self.time, str) else self.time
        marks = (path for path in (self.version, self.void) if isinstance(path, str))
        return [self.id, *times, *marks]
