"""Column flags for JSON Lines: moves the fields that they name to where the settings look."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec
import orjson

from basketwatch.baskets.fields import ABSENT, is_void, joined, value_at
from basketwatch.errors import InputError, shown
from basketwatch.settings import InputSettings, Settings
from basketwatch.sources import near_json
from basketwatch.sources.batch import Batch
from basketwatch.sources.files.jsonlines import json_batches
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.text import Warn
from basketwatch.sources.item_lines import Lines
from basketwatch.sources.unseen_paths import SAMPLE_MESSAGES, is_unseen, json_objects, unseen_paths


def flagged_batches(
    path: Path, settings: Settings, options: FileOptions, warn: Warn
) -> Iterator[Batch]:
    refuse_table_flags(options)
    times = options.time_column or ()
    flags = {
        "id": options.id_column,
        "time": times[0] if len(times) == 1 else times,
        "items": options.item_column,
        "quantity": options.quantity_column,
        "line": options.line_column,
    }
    named = {k: path for k, path in flags.items() if path and path != getattr(settings.input, k)}
    nested = settings.input.has_nested_lines or "[]" in (options.line_column or "")
    if nested and named.keys() - {"id", "time"}:
        raise InputError("lines with ids of their own take no flags; name their paths in [input]")
    flagged = msgspec.structs.replace(settings.input, **named)
    for number, batch in enumerate(json_batches(path, options.encoding)):
        if number == 0:
            _check_seen(batch, options)
            as_flagged = msgspec.structs.replace(settings, input=flagged)
            for warning in unseen_paths(as_flagged, batch.values[:SAMPLE_MESSAGES]):
                warn(warning)
        yield batch if flagged == settings.input else _renamed(batch, flagged, settings)


def refuse_table_flags(options: FileOptions) -> None:
    for name, value in asdict(options).items():
        if value and name != "encoding" and not name.endswith("_column"):
            raise InputError(f"--{name.replace('_', '-')} is for tables, not JSON Lines; drop it")


def _check_seen(batch: Batch, options: FileOptions) -> None:
    """A message may lack its id, quantity or line, so a misspelt path would go unnoticed."""
    for name in ("id", "quantity", "line"):
        path = getattr(options, f"{name}_column")
        if path and is_unseen(list(json_objects(batch.values[:SAMPLE_MESSAGES])), name, path):
            raise InputError(f"none of its first messages has {shown(path)}; check --{name}-column")


def _renamed(batch: Batch, flagged: InputSettings, settings: Settings) -> Batch:
    values, faults, lines = list(batch.values), dict(batch.faults), Lines(flagged)
    for at, value in enumerate(values):
        with suppress(orjson.JSONDecodeError):  # the decoder will report it
            if type(message := near_json.parse(value or b"")) is not dict:
                continue
            try:
                values[at] = orjson.dumps(message | _moved(message, flagged, settings, lines))
            except InputError as error:
                faults.setdefault(at, f"{flagged.items} {error}")
            except orjson.JSONEncodeError:
                faults.setdefault(at, "the message is nested too deeply for flags; use [input]")
    return replace(batch, values=values, faults=faults)


def _moved(
    message: dict[str, Any], flagged: InputSettings, settings: Settings, lines: Lines
) -> dict[str, Any]:
    """A field that has a whole path for its name is found before what lies at that path."""
    wanted = settings.input
    moved = {wanted.id: value_at(message, flagged.id)}
    if flagged.line != wanted.line:
        moved[str(wanted.line)] = value_at(message, str(flagged.line))
    if flagged.time != wanted.time:
        paths = [flagged.time] if isinstance(flagged.time, str) else flagged.time
        parts = tuple(value_at(message, path) for path in paths)
        time = joined(parts) if len(parts) > 1 else parts[0]
        if isinstance(wanted.time, str):
            moved[wanted.time] = time
        else:
            date, _, clock = str(time).replace("T", " ", 1).partition(" ")
            moved |= {wanted.time[0]: date, wanted.time[1]: clock or settings.blocks.day_starts}
    changed = (flagged.items, flagged.quantity) != (wanted.items, wanted.quantity)
    void = value_at(message, wanted.void) if isinstance(wanted.void, str) else None
    if changed and not is_void(wanted.void_when, void):
        items = value_at(message, flagged.items)
        items = items if type(items) is list else lines.items(message)
        key, *steps = wanted.items.removesuffix("[]").split("[]")
        for depth, step in enumerate(reversed(steps)):
            items = [{step.removeprefix("."): each} for each in ([items] if depth else items)]
        moved[key] = items
    return {key: None if value is ABSENT else value for key, value in moved.items()}
