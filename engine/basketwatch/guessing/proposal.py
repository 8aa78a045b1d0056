"""Proposes settings for an export, as the text of a commented settings file."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from basketwatch.errors import blaming
from basketwatch.guessing.columns import guess_columns, without_columns
from basketwatch.guessing.parts import Parts
from basketwatch.guessing.paths import guess_paths
from basketwatch.guessing.sample import Sample, sample_of
from basketwatch.settings import Settings, resolve_settings
from basketwatch.sources.files.json_flags import refuse_table_flags
from basketwatch.sources.files.jsonlines import is_json_lines, json_batches
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.read import read_messages
from basketwatch.sources.files.text import Warn

_GUESSED_FROM = 2000  # messages
_WINDOWS = {"1h": "24h", "1d": "28d", "1w": "8w", "1mo": "6mo"}
_MEANINGS = {
    "id": "Tells which basket a line or a message belongs to.",
    "time": "The time of sale, or its date and time of day.",
    "items": "What was bought. A code, a name or a category will do.",
    "quantity": "An item whose quantities in a basket add up to zero or less is left out.",
    "line": "A line's own id. A version or a void holds for that line alone.",
    "context": "Where each context field is. Receipts of different stores and tills never fuse.",
    "version": "Of two messages for one basket, the one with the higher version wins.",
    "void": "Marks a cancelled sale.",
    "void_when": 'The values that do so; "set" is any value.',
    "fine_epochs": "The time counts micro- or nanoseconds.",
    "skip_missing_items": "Some lines have no item. They are left out, and the rest is counted.",
}


@dataclass(frozen=True)
class Proposal:
    text: str
    settings: Settings
    sample: Sample
    has_times: bool


def propose(path: Path, options: FileOptions, now_us: int, warn: Warn) -> Proposal:
    """The sample is read with the guessed settings, so they are known to work."""
    with blaming(path):
        config = _guess(path, options).config()
        if options.line_column:
            config["input"]["line"] = options.line_column
        settings = resolve_settings(config)
    batches = read_messages(path, settings, without_columns(options), warn, needs_times=False)
    with closing(batches):
        sample = sample_of(path, batches, settings, now_us)
    has_times = bool(sample.times_us.any())
    document = tomlkit.document()
    document.add(tomlkit.comment("Guessed by `basketwatch init`. Check it before the first load."))
    blocks = _blocks(config["blocks"]["context"], sample, has_times)
    document.update(blocks=blocks, input=_input(config["input"]))
    text = document.as_string() + (_monitor(blocks["interval"]) if has_times else "")
    return Proposal(text, resolve_settings(document.unwrap()), sample, has_times)


def _guess(path: Path, options: FileOptions) -> Parts:
    if is_json_lines(path):
        refuse_table_flags(options)
        first = next(json_batches(path, options.encoding))
        return guess_paths(first.values[:_GUESSED_FROM], options)
    return guess_columns(path, options)


def _blocks(context: list[str], sample: Sample, has_times: bool) -> Table:
    table, support = tomlkit.table(), sample.support()
    _add(table, "support", support.value, f"The least share of baskets. {support.reason}")
    if has_times:
        interval = sample.interval()
        table.add(tomlkit.nl()).add(tomlkit.comment("These three are fixed once there is data."))
        _add(table, "interval", interval.value, f"The finest period to ask for. {interval.reason}")
        _add(table, "timezone", "UTC", 'Of days, and of times with no zone: "Europe/Berlin".')
    if has_times or context:
        _add(table, "context", context, "The fields to ask by, as in --where store=367.")
    return table


def _input(given: dict[str, Any]) -> Table:
    table = tomlkit.table()
    for key, value in given.items():
        _add(table, key, value, _MEANINGS[key])
    table.add(tomlkit.comment("Items that are no product, such as bags and postage."))
    return table.add(tomlkit.comment('exclude = ["BAG"]'))


def _add(table: Table, key: str, value: Any, comment: str) -> None:
    if isinstance(value, dict):
        value, pairs = tomlkit.inline_table(), value
        value.update(pairs)
    table.add(tomlkit.comment(comment)).add(key, value)


def _monitor(interval: Any) -> str:
    lines = ["For sliding windows and alerts.", "[[monitor]]", 'name = "chain"']
    return "\n" + "".join(f"# {line}\n" for line in [*lines, f'window = "{_WINDOWS[interval]}"'])
