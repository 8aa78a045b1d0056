"""A table's baskets with their items as codes, since most of decoding goes into item names."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch, Columns, Origin
from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sql import Fetching, Scratch, text_list
from basketwatch.sources.files.table_messages import bare_fields, sound_message

if TYPE_CHECKING:
    from basketwatch.mining.jit import Codes, Words
    from basketwatch.mining.rows import Rows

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
        with scratch.fetching(_item_queries(chosen, settings)) as fetched:
            arrays = scratch.arrays(f"select line, {selected} {chosen}")
            lines, *columns = (array.tolist() for array in arrays)
            bare = dict(zip(fields, columns, strict=True))
            parsed = Columns(bare, partial(_coded_items, fetched), partial(messages, chosen))
            yield Batch(origin, [b"{}"] * len(lines), lines, columns=parsed)


def _item_queries(chosen: str, settings: Settings) -> list[str]:
    """For the distinct items by hash, the hash of every item, and the length of every basket.

    duckdb hands over hashes far quicker than text.
    """
    kept = "items"
    if excluded := list(map(str, settings.input.exclude)):
        kept = f"[item for item in items if item not in {text_list(excluded)}]"
    names = f"select distinct unnest({kept}) as name {chosen}"
    return [
        f"select hash(name) as hashed, name from ({names}) order by hashed",
        f"select hash(unnest({kept})) {chosen}",
        f"select len({kept}) {chosen}",
    ]


def _coded_items(fetched: list[Fetching]) -> tuple[Rows, list[str]] | None:
    """The baskets and the label of each code. None if two labels have the same hash."""
    from basketwatch.mining.rows import Rows, starts_of

    (known, labels), (hashes,), (lengths,) = (each.result() for each in fetched)
    if (known[1:] == known[:-1]).any():
        return None
    return Rows(starts_of(lengths), _places(known, hashes)), labels.tolist()


def _places(known: Words, hashes: Words) -> Codes:
    """Where each hash is among the sorted ones. Its top bits tell that for most, with no search."""
    import numpy as np

    by_top_bits = np.zeros(1 << 20, np.uint32)
    by_top_bits[(known >> 44).view(np.int64)] = np.arange(known.size)
    places = by_top_bits[(hashes >> 44).view(np.int64)]
    missed = np.flatnonzero(known[places] != hashes)
    places[missed] = known.searchsorted(hashes[missed])
    return places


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
