"""The settings file: its sections, defaults and checks."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import msgspec
from msgspec import Meta, Struct

from basketwatch.answers.request import CALENDAR_FILTERS, TopicName, Where
from basketwatch.durations import (
    DAY_US,
    SECOND_US,
    WEEK_US,
    duration_us,
    intervals_in,
    longest_us,
    months,
)
from basketwatch.errors import InputError, shown
from basketwatch.validation import check_share, convert, unknown

MAX_PANES = 100_000

Positive = Annotated[int, Meta(ge=1, le=1_000_000_000)]
Name = Annotated[str, Meta(min_length=1)]
# Not tuple[Name, Name]: in a union with Name, msgspec 0.23 crashes the garbage collector.
TwoNames = Annotated[tuple[Name, ...], Meta(min_length=2, max_length=2)]
Items = Annotated[tuple[str | int, ...], Meta(min_length=1, max_length=32)]

# These decide a basket's block and identity, so stored data depends on them.
_FIXED = (
    ("blocks", "interval"),
    ("blocks", "context"),
    ("blocks", "timezone"),
    ("blocks", "day_starts"),
    ("input", "scope"),
)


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
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f'timezone {shown(self.timezone)} is not a zone name such as "Europe/Berlin"'
            ) from None
        if not re.fullmatch(r"([01][0-9]|2[0-3]):[0-5][0-9]", self.day_starts):
            raise InputError(f'day_starts {shown(self.day_starts)} is not a time such as "04:00"')
        if len(set(self.context)) < len(self.context):
            raise InputError("context names a field twice")
        for field in set(self.context) & {*CALENDAR_FILTERS, "day", "week"}:
            raise InputError(
                f"context cannot be called {field!r}, which requests use for the calendar; "
                "give it another name and map that under [input] context"
            )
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
    version: Name = "version"
    void: Name = "void"
    scope: tuple[Name, ...] = ("store", "till")
    context: dict[str, Name] = {}
    exclude: tuple[str | int, ...] = ()
    void_when: str | tuple[str | int, ...] | None = None
    skip_missing_items: bool = False

    def __post_init__(self) -> None:
        if self.void_when == () or (isinstance(self.void_when, str) and self.void_when != "set"):
            raise InputError(
                'void_when is a list of the void field\'s values, such as ["CANCELED"], or "set" '
                "for any value"
            )
        times = (self.time,) if isinstance(self.time, str) else self.time
        for path in (self.id, *times, self.version, self.void, *self.context.values()):
            if "[]" in path:
                raise InputError(f"{shown(path)} has [], which only items and quantity may have")


class KafkaSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The names and sizes of the topics."""

    prefix: TopicName = "basketwatch"
    partitions: Positive = 8
    baskets_topic: TopicName | None = None


class SecuritySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """How this process connects to Kafka. It holds no secret, only where to find one."""

    tls: bool | None = None  # by default, on if anything else here is given
    ca_file: Name | None = None
    cert_file: Name | None = None
    key_file: Name | None = None
    sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    username: Name | None = None
    password_file: Name | None = None
    allow_cleartext_password: bool = False


class WatchedRule(Struct, frozen=True, forbid_unknown_fields=True):
    """A rule to alert on whenever it crosses plain thresholds."""

    name: Name
    antecedent: Items
    consequent: Items
    confidence: float = 0.5
    support: float | None = None

    def __post_init__(self) -> None:
        check_share("confidence", self.confidence, zero_allowed=True)
        if self.support is not None:
            check_share("support", self.support)


class MonitorSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """One sliding window, or one for each value of `by`."""

    name: Name
    window: Name = "28d"
    support: float = 0.01
    confidence: float = 0.3
    max_length: Positive = 3
    top: Positive | Literal["all"] = 100
    slide: Name | None = None
    where: Where = {}
    by: tuple[str, ...] = ()
    alerts: bool = True
    digest: bool = True
    recent: Name | None = None
    baseline: Name | None = None
    fdr: float = 0.01
    watch: tuple[WatchedRule, ...] = ()

    def __post_init__(self) -> None:
        check_share("fdr", self.fdr)
        if len({rule.name for rule in self.watch}) < len(self.watch):
            raise InputError("two watched rules have the same name")
        check_share("support", self.support)
        check_share("confidence", self.confidence, zero_allowed=True)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A whole settings file."""

    blocks: BlockSettings = BlockSettings()
    input: InputSettings = InputSettings()
    kafka: KafkaSettings = KafkaSettings()
    monitor: tuple[MonitorSettings, ...] = ()
    security: SecuritySettings = SecuritySettings()

    def __post_init__(self) -> None:
        for field in set(self.input.context) - {*self.blocks.context, *self.input.scope}:
            raise unknown("field in [input] context:", field, self.blocks.context)
        if len({monitor.name for monitor in self.monitor}) < len(self.monitor):
            raise InputError("two monitors have the same name")
        for monitor in self.monitor:
            try:
                self._check_monitor(monitor)
            except InputError as error:
                raise InputError(f"monitor {shown(monitor.name)}: {error}") from None

    def _check_monitor(self, monitor: MonitorSettings) -> None:
        for length in filter(
            None, (monitor.window, monitor.slide, monitor.recent, monitor.baseline)
        ):
            if intervals_in(length, self.blocks.interval) > MAX_PANES:
                raise InputError(f"{shown(length)} is more than {MAX_PANES:,} intervals")
        keep = self.blocks.keep
        if keep != "forever" and longest_us(monitor.window) > duration_us(keep):
            raise InputError(f"its window, {monitor.window}, is longer than blocks.keep, {keep}")
        for field in {*monitor.by, *(set(monitor.where) - set(CALENDAR_FILTERS))}:
            if field not in self.blocks.context:
                raise unknown("context field", field, self.blocks.context)

    def layout(self) -> dict[str, Any]:
        """The settings that cannot change once there is data, by their dotted names."""
        values = {f"{part}.{key}": getattr(getattr(self, part), key) for part, key in _FIXED}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


def read_config(path: str | Path) -> dict[str, Any]:
    """The contents of a settings file, not yet checked."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8, which TOML requires; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def resolve_settings(config: Mapping[str, Any] | None, stored: Settings | None = None) -> Settings:
    """A file's settings, or with no file the stored ones. Fixed ones that it omits are kept too."""
    if stored is None:
        return convert(config or {}, Settings, "setting")
    if config is None:
        return stored
    completed = dict(config)
    for part, key in (*_FIXED, ("kafka", "baskets_topic")):
        if isinstance(given := completed.get(part, {}), Mapping):
            completed[part] = {key: getattr(getattr(stored, part), key), **given}
    return convert(completed, Settings, "setting")


def check_layout(layout: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    """Refuse settings that would cut or identify baskets otherwise than the stored ones."""
    for name, value in layout.items():
        if value != stored[name]:
            was, given = (msgspec.json.encode(each).decode() for each in (stored[name], value))
            raise InputError(
                f"{name} is {given}, but the data was stored with {was}; set it back, or start "
                "anew with another data folder (and, on Kafka, another prefix)"
            )
