"""Hands a table's baskets on as messages."""

from collections.abc import Iterator
from typing import NamedTuple

from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch, Origin
from basketwatch.sources.files.dates import ISO_TEXT
from basketwatch.sources.files.file_bytes import BATCH_MESSAGES
from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sql import Scratch, literal


class _Parts(NamedTuple):
    """SQL for the parts of a message: as written in a faulty row, and as read in a sound one."""

    time: str
    before_clock: str
    items: str
    version: str
    void: str


_SOUND = _Parts(ISO_TEXT, "T", "list_sort(items)", "version", "is_void")


def basket_batches(
    scratch: Scratch, plan: TablePlan, settings: Settings, origin: Origin
) -> Iterator[Batch]:
    """The sound baskets, in time order."""
    message = sound_message(plan, settings)
    query = f"select encode({message}), line, null from baskets order by moment, line"
    return _batches(scratch, query, origin)


def fault_batches(
    scratch: Scratch, plan: TablePlan, settings: Settings, origin: Origin
) -> Iterator[Batch]:
    cells = "items" if plan.listed else "[items]"
    message = _message(plan, settings, _Parts("stamp", " ", cells, "version_text", "void_text"))
    # Of a row that has slipped, a reject may tell only the size.
    value = f"if(slipped_bytes is null, {message}, repeat(' ', slipped_bytes))"
    query = f"select encode({value}), line, reason from faults order by line"
    return _batches(scratch, query, origin)


def sound_message(plan: TablePlan, settings: Settings) -> str:
    """SQL for a row of `baskets` as JSON."""
    return _message(plan, settings, _SOUND)


def bare_fields(scratch: Scratch, plan: TablePlan, settings: Settings) -> dict[str, str]:
    """SQL for each field of a basket but its items, by the field's path in a message.

    Times go as epoch milliseconds where that loses nothing, since numbers are quicker to decode.
    """
    time = ISO_TEXT
    if settings.blocks.timezone == "UTC" and isinstance(settings.input.time, str):
        # Below 10^11 a number would be read as seconds.
        inexact = "epoch_us(moment) % 1000 <> 0 or epoch_ms(moment) not between 1e11 and 1e13"
        if not scratch.run(f"select 1 from baskets where {inexact} limit 1"):
            time = "epoch_ms(moment)"
    return _fields(plan, settings, _SOUND._replace(time=time))


def _batches(scratch: Scratch, query: str, origin: Origin) -> Iterator[Batch]:
    result = scratch.database.execute(query)
    while rows := result.fetchmany(BATCH_MESSAGES):
        values, positions, reasons = zip(*rows, strict=True)
        yield Batch(origin, values, positions, {at: why for at, why in enumerate(reasons) if why})


def _fields(plan: TablePlan, settings: Settings, parts: _Parts) -> dict[str, str]:
    names, time = settings.input, parts.time
    values = {} if plan.id is None else {names.id: "id"}
    if plan.time and isinstance(names.time, str):
        values[names.time] = time
    elif plan.time:
        date = f"split_part({time}, '{parts.before_clock}', 1)"
        values |= {names.time[0]: date, names.time[1]: f"{time}[len({date}) + 2:]"}
    values |= {key: f"k{at}" for at, key in enumerate(plan.fields)}
    if plan.version is not None:
        values[str(names.version)] = parts.version
    if plan.void is not None:
        values[str(names.void)] = parts.void
    return values


def _message(plan: TablePlan, settings: Settings, parts: _Parts) -> str:
    """SQL for a row as JSON in the shape that `settings.input` describes."""
    values, items = _fields(plan, settings, parts), parts.items
    lines_key, *steps = settings.input.items.removesuffix("[]").split("[]")
    if steps:
        line = "item"
        for step in reversed(steps):
            line = f"[json_object({literal(step.removeprefix('.'))}, {line})]"
        items = f"[{line[1:-1]} for item in {items}]"
    values[lines_key] = items
    pairs = ", ".join(f"{literal(key)}, {value}" for key, value in values.items())
    return f"json_object({pairs})::varchar"
