"""The settings file: its sections, defaults and checks."""

from basketwatch.settings.baskets import BlockSettings, InputSettings
from basketwatch.settings.kafka import KafkaSettings, SecuritySettings
from basketwatch.settings.lookups import CatalogueSettings, LookupSettings, StoresSettings
from basketwatch.settings.monitors import MAX_PANES, MonitorSettings, WatchedRule
from basketwatch.settings.resolving import (
    Config,
    contents_of,
    only_connects,
    read_config,
    resolve_settings,
)
from basketwatch.settings.sections import Settings, check_layout

__all__ = [
    "MAX_PANES",
    "BlockSettings",
    "CatalogueSettings",
    "Config",
    "InputSettings",
    "KafkaSettings",
    "LookupSettings",
    "MonitorSettings",
    "SecuritySettings",
    "Settings",
    "StoresSettings",
    "WatchedRule",
    "check_layout",
    "contents_of",
    "only_connects",
    "read_config",
    "resolve_settings",
]
