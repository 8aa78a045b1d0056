"""Hands a table's baskets on as messages."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from operator import itemgetter
from typing import NamedTuple

from basketwatch.settings import InputSettings, Settings
from basketwatch.sources.batch import Batch, Origin
from basketwatch.sources.files.dates import ISO_TEXT
from basketwatch.sources.files.file_bytes import BATCH_MESSAGES
from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sale_lines import LINE_BITS, LINE_IN_TABLE, Shape
from basketwatch.sources.files.sql import Scratch, literal

IN_ORDER = f"order by line >> {LINE_BITS}, moment, line"


class _Parts(NamedTuple):
    """SQL for the parts of a message: as written in a faulty row, and as read in a sound one."""

    time: str
    before_clock: str
    items: str
    version: str
    void: str


_SOUND = _Parts(ISO_TEXT, "T", "list_sort(items)", "version", "is_void")


def basket_batches(
    scratch: Scratch, shape: Shape, settings: Settings, origins: Sequence[Origin]
) -> Iterator[Batch]:
    """The sound baskets. Each goes with the table of its first line, and there in time order."""
    message = sound_message(shape, settings)
    columns = f"line >> {LINE_BITS}, encode({message}), {LINE_IN_TABLE}, null"
    return _batches(scratch, f"select {columns} from baskets {IN_ORDER}", origins)


def fault_batches(
    scratch: Scratch, plan: TablePlan, settings: Settings, origin: Origin
) -> Iterator[Batch]:
    cells = "items" if plan.listed else "[items]"
    parts = _Parts("stamp", " ", cells, "version_text", "void_text")
    # Of a row that has slipped, a reject may tell only the size.
    message = _message(Shape.of(plan), settings, parts)
    value = f"if(slipped_bytes is null, {message}, repeat(' ', slipped_bytes))"
    query = f"select 0, encode({value}), line, reason from faults order by line"
    return _batches(scratch, query, [origin])


def sound_message(shape: Shape, settings: Settings) -> str:
    """SQL for a row of `baskets` as JSON."""
    message = _message(shape, settings, _SOUND)
    if not shape.revisable:
        return message
    without_nulls = f"json_merge_patch('{{}}', {message})::varchar"
    return f"if(is_void, {without_nulls}, {message})"


def bare_fields(scratch: Scratch, shape: Shape, settings: Settings) -> dict[str, str]:
    """SQL for each field of a basket but its items, by the field's path in a message.

    Times go as epoch milliseconds where that loses nothing, since numbers are quicker to decode.
    """
    time = ISO_TEXT
    if settings.blocks.timezone == "UTC" and isinstance(settings.input.time, str):
        # Below 10^11 a number would be read as seconds.
        inexact = "epoch_us(moment) % 1000 <> 0 or epoch_ms(moment) not between 1e11 and 1e13"
        if not scratch.run(f"select 1 from baskets where {inexact} limit 1"):
            time = "epoch_ms(moment)"
    return _fields(shape, settings.input, _SOUND._replace(time=time))


def _batches(scratch: Scratch, query: str, origins: Sequence[Origin]) -> Iterator[Batch]:
    for table, rows in groupby(scratch.stream(query), itemgetter(0)):
        for some in batched(rows, BATCH_MESSAGES, strict=False):
            _, values, positions, reasons = zip(*some, strict=True)
            faults = {at: why for at, why in enumerate(reasons) if why}
            yield Batch(origins[table], values, positions, faults)


def _fields(shape: Shape, names: InputSettings, parts: _Parts) -> dict[str, str]:
    time, values = parts.time, {names.id: "id"} if shape.has_id else {}
    if shape.has_time and isinstance(names.time, str):
        values[names.time] = time
    elif shape.has_time:
        date = f"split_part({time}, '{parts.before_clock}', 1)"
        values |= {names.time[0]: date, names.time[1]: f"{time}[len({date}) + 2:]"}
    values |= shape.fields
    if shape.has_version:
        values[str(names.version)] = parts.version
    if shape.has_void:
        values[str(names.void)] = parts.void
    if shape.has_line and not names.has_nested_lines:
        values[str(names.line)] = "line_id"
    return values


def _message(shape: Shape, settings: Settings, parts: _Parts) -> str:
    """SQL for a row as JSON in the shape that `settings.input` describes."""
    names = settings.input
    values, items = _fields(shape, names, parts), parts.items
    lines_key, *steps = names.items.removesuffix("[]").split("[]")
    if steps:
        line, more = "item", {}
        if shape.has_line and names.has_nested_lines:
            # A line that is no purchase must still be there, to replace its lower versions.
            items = f"if(len({items}) = 0 and line_id is not null, [null], {items})"
            quantity = names.quantity if isinstance(names.quantity, str) else "quantity"
            paths = {str(names.line): "line_id", quantity: "(item is not null)::int"}
            more = {path.rpartition("[].")[2]: sql for path, sql in paths.items()}
        for step in reversed(steps):
            line, more = f"[{_object({step.removeprefix('.'): line} | more)}]", {}
        items = f"[{line[1:-1]} for item in {items}]"
    return f"{_object(values | {lines_key: items})}::varchar"


def _object(values: dict[str, str]) -> str:
    return f"json_object({', '.join(f'{literal(key)}, {sql}' for key, sql in values.items())})"
