"""What a store remembers about itself: its format, its settings and who may write to it."""

from collections.abc import Mapping
from typing import Any

import msgspec

from basketwatch.errors import StoreError
from basketwatch.log.packing import FORMAT, check_format
from basketwatch.settings import Settings, check_layout, only_connects, resolve_settings
from basketwatch.storage.lookups import current_copies
from basketwatch.storage.table import Changes, Table

EMBEDDED = "files and Python"


def stored_settings(table: Table, writer: str | None) -> Settings | None:
    """The settings last used. Refuses a newer format, and a writer other than the first."""
    about = table.get_json("about")
    if about is None:
        return None
    check_format(about["format"], f"the store in {table.folder}")
    if writer not in (None, about["writer"]):
        raise StoreError(
            f"the store in {table.folder} is written from {about['writer']}, and cannot also be "
            f"written from {writer}; give another data folder"
        )
    return resolve_settings(about["settings"])


def settings_for(table: Table, config: Mapping[str, Any] | None, writer: str | None) -> Settings:
    """The settings to open a store with. Refuses those that conflict with its data."""
    stored = stored_settings(table, writer)
    holds_data = any(True for _ in table.scan("labels/"))
    if stored is None or not (holds_data or only_connects(config)):
        settings = resolve_settings(config)
    else:
        settings = resolve_settings(config, stored)
        check_layout(settings.layout(), stored.layout())
    if writer and config is not None:
        current_copies(table, settings)  # or settings with a bad file would be remembered
    return settings


def about_changes(settings: Settings, writer: str) -> Changes:
    return {
        "about": msgspec.json.encode({"format": FORMAT, "writer": writer, "settings": settings})
    }
