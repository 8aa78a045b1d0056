"""Hands a table's baskets on, as JSON messages or as arrays of item codes."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from basketwatch.blocks.batch import Batch, Origin
from basketwatch.files.content import BATCH_MESSAGES
from basketwatch.files.plan import Plan
from basketwatch.files.sql import Scratch, literal, text_list
from basketwatch.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class _Parts(NamedTuple):
    """SQL for the parts of a message: as written in a faulty row, and as read in a sound one."""

    time: str
    before_clock: str
    items: str
    version: str
    void: str


def message_batches(
    scratch: Scratch, plan: Plan, settings: Settings, origin: Origin
) -> Iterator[Batch]:
    cells = "items" if plan.listed else "[items]"
    faulty = _message(plan, settings, _Parts("stamp", " ", cells, "version_text", "void_text"))
    sound = _message(plan, settings, _Parts("iso", "T", "list_sort(items)", "version", "is_void"))
    for query in (
        f"select {faulty}, line, reason from faults order by line",
        f"select {sound}, line, null from baskets order by moment, line",
    ):
        result = scratch.database.execute(query)
        while rows := result.fetchmany(BATCH_MESSAGES):
            values, positions, reasons = zip(*rows, strict=True)
            yield Batch(
                origin, values, positions, {at: why for at, why in enumerate(reasons) if why}
            )


def _message(plan: Plan, settings: Settings, parts: _Parts) -> str:
    """SQL for a row as JSON in the shape that `settings.input` describes."""
    names, time, items = settings.input, parts.time, parts.items
    values = {} if plan.id is None else {names.id: "id"}
    if plan.time and isinstance(names.time, str):
        values[names.time] = time
    elif plan.time:
        date = f"split_part({time}, '{parts.before_clock}', 1)"
        values |= {names.time[0]: date, names.time[1]: f"{time}[len({date}) + 2:]"}
    values |= {key: f"k{at}" for at, key in enumerate(plan.fields)}
    if plan.version is not None:
        values[names.version] = parts.version
    if plan.void is not None:
        values[names.void] = parts.void
    lines_key, _, item_key = names.items.partition("[]")
    if item_key:
        items = f"[json_object({literal(item_key[1:])}, item) for item in {items}]"
    values[lines_key] = items
    pairs = ", ".join(f"{literal(key)}, {value}" for key, value in values.items())
    return f"encode(json_object({pairs})::varchar)"


def coded_items(
    scratch: Scratch, exclude: Iterable[str | int]
) -> "tuple[NDArray[np.int64], NDArray[np.uint32], list[str]]":
    """The starts, item codes and labels of all baskets that keep an item."""
    import numpy as np

    scratch.run(f"""
        create table members as select line, unnest(items) as item from baskets;
        create table labels as select item, row_number() over (order by item) - 1 as code
        from (select distinct item from members)
        where not list_contains({text_list(map(str, exclude))}, item)""")
    labels = [item for (item,) in scratch.run("select item from labels order by code")]
    columns = scratch.database.execute(
        "select (line << 32) + code as pair from members join labels using (item)"
    ).fetchnumpy()
    pairs = np.sort(np.asarray(columns["pair"], np.int64))
    firsts = np.flatnonzero(np.diff(pairs >> 32, prepend=0))
    return np.append(firsts, len(pairs)).astype(np.int64), pairs.astype(np.uint32), labels


def skipped_rows(scratch: Scratch) -> list[tuple[int, str]]:
    return scratch.run("select line, reason from faults order by line")
