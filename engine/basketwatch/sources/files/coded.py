"""A table's baskets with their items as codes, since most of decoding goes into item names."""

from collections.abc import Iterator
from functools import partial

from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch, Columns, Origin
from basketwatch.sources.files.item_codes import hashing_items
from basketwatch.sources.files.output import bare_fields, sound_message
from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sql import Scratch

BASKETS_AT_ONCE = 250_000


def can_code(plan: TablePlan, settings: Settings) -> bool:
    return not plan.revisable and "[]" not in settings.input.items


def coded_batches(
    scratch: Scratch, plan: TablePlan, settings: Settings, origin: Origin
) -> Iterator[Batch]:
    """The sound baskets. Batches are in time order, but the baskets within one need not be."""
    fields, message = bare_fields(scratch, plan, settings), sound_message(plan, settings)
    selected = ", ".join(f"{sql} as f{at}" for at, sql in enumerate(fields.values()))

    def messages(chosen: str) -> Batch:
        values, lines = scratch.arrays(f"select {message}, line {chosen} order by moment, line")
        return Batch(origin, list(map(str.encode, values)), lines.tolist())

    for chosen in _portions(scratch, plan):
        with hashing_items(scratch, chosen, settings.input.exclude) as items:
            arrays = scratch.arrays(f"select line, {selected} {chosen}")
            lines, *columns = (array.tolist() for array in arrays)
            bare = dict(zip(fields, columns, strict=True))
            parsed = Columns(bare, items.coded, partial(messages, chosen))
            yield Batch(origin, [b"{}"] * len(lines), lines, columns=parsed)


def _portions(scratch: Scratch, plan: TablePlan) -> list[str]:
    """A `from` clause for each batch. It gives the same rows in the same order each time."""
    [(baskets,)] = scratch.run("select count(*) from baskets")
    # Baskets with no id are still a join, whose order may differ from one query to the next.
    if 0 < baskets <= BASKETS_AT_ONCE and plan.id is not None:
        return ["from baskets"]
    scratch.run("create table ordered as from baskets order by moment, line")
    return [
        f"from ordered where rowid >= {first} and rowid < {first + BASKETS_AT_ONCE}"
        for first in range(0, baskets, BASKETS_AT_ONCE)
    ]
