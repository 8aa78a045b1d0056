"""All the sections, and the checks that span several."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from basketwatch.answers.request import CALENDAR_FILTERS, check_level
from basketwatch.durations import (
    duration_us,
    intervals_in,
    longest_us,
)
from basketwatch.errors import InputError, blaming, shown
from basketwatch.settings.baskets import BlockSettings, InputSettings
from basketwatch.settings.kafka import KafkaSettings, SecuritySettings
from basketwatch.settings.lookups import CatalogueSettings, StoresSettings
from basketwatch.settings.monitors import MAX_PANES, MonitorSettings
from basketwatch.validation import unknown

# These decide a basket's block and identity, so stored data depends on them.
FIXED = (
    ("blocks", "interval"),
    ("blocks", "context"),
    ("blocks", "timezone"),
    ("blocks", "day_starts"),
    ("input", "scope"),
)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A whole settings file."""

    blocks: BlockSettings = BlockSettings()
    input: InputSettings = InputSettings()
    kafka: KafkaSettings = KafkaSettings()
    monitor: tuple[MonitorSettings, ...] = ()
    security: SecuritySettings = SecuritySettings()
    catalogue: CatalogueSettings | None = None
    stores: StoresSettings | None = None

    def __post_init__(self) -> None:
        for field in set(self.input.context) - {*self.blocks.context, *self.input.scope}:
            raise unknown("field in [input] context:", field, self.blocks.context)
        if len({monitor.name for monitor in self.monitor}) < len(self.monitor):
            raise InputError("two monitors have the same name")
        for monitor in self.monitor:
            with blaming(monitor.title):
                self._check_lengths(monitor)
        if self.stores:
            self._check_stores(self.stores)

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(self.catalogue.levels) if self.catalogue else ()

    @property
    def context_fields(self) -> tuple[str, ...]:
        """Those of the messages, then those that are looked up."""
        return (*self.blocks.context, *(self.stores.context if self.stores else ()))

    def monitor_named(self, name: str) -> MonitorSettings:
        known = {each.name: each for each in self.monitor}
        if name not in known:
            raise unknown("monitor", name, known)
        return known[name]

    def check_names(self, monitor: MonitorSettings) -> None:
        """Refuse a monitor whose level or context fields these settings lack."""
        with blaming(monitor.title):
            check_level(monitor.level, self.levels)
            for field in {*monitor.by, *(set(monitor.where) - set(CALENDAR_FILTERS))}:
                if field not in self.context_fields:
                    raise unknown("context field", field, self.context_fields)

    def _check_stores(self, stores: StoresSettings) -> None:
        if stores.key not in self.blocks.context:
            raise InputError(
                f"[stores] looks up by {shown(stores.key)}, which is not in blocks.context; add it "
                "there, or set key to a field that is"
            )
        for field in set(stores.context) & set(self.blocks.context):
            raise InputError(
                f"{shown(field)} is in both [stores] context and blocks.context, which is for "
                "what messages carry; take it out of one"
            )

    def _check_lengths(self, monitor: MonitorSettings) -> None:
        for length in filter(
            None, (monitor.window, monitor.slide, monitor.recent, monitor.baseline)
        ):
            if intervals_in(length, self.blocks.interval) > MAX_PANES:
                raise InputError(f"{shown(length)} is more than {MAX_PANES:,} intervals")
        keep = self.blocks.keep
        if keep != "forever" and longest_us(monitor.window) > duration_us(keep):
            raise InputError(f"its window, {monitor.window}, is longer than blocks.keep, {keep}")

    def layout(self) -> dict[str, Any]:
        """The settings that cannot change once there is data, by their dotted names."""
        values = {f"{part}.{key}": getattr(getattr(self, part), key) for part, key in FIXED}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in values.items()}


def check_layout(layout: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    """Refuse settings that would cut or identify baskets otherwise than the stored ones."""
    for name, value in layout.items():
        if value != stored[name]:
            was, given = (msgspec.json.encode(each).decode() for each in (stored[name], value))
            raise InputError(
                f"{name} is {given}, but the data was stored with {was}; set it back, or start "
                "anew with another data folder (and, on Kafka, another prefix)"
            )
