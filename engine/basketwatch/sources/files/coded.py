"""A table's baskets with their items as codes, since most of decoding goes into item names."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch, Columns, Origin
from basketwatch.sources.files.sale_lines import LINE_BITS, LINE_IN_TABLE, Shape
from basketwatch.sources.files.sql import Fetching, Scratch, text_list
from basketwatch.sources.files.table_messages import IN_ORDER, bare_fields, sound_message

if TYPE_CHECKING:
    from basketwatch.mining.jit import Codes, Words
    from basketwatch.mining.rows import Rows

BASKETS_AT_ONCE = 250_000


def can_code(shape: Shape, settings: Settings) -> bool:
    return not shape.revisable and "[]" not in settings.input.items


def coded_batches(
    scratch: Scratch, shape: Shape, settings: Settings, origins: Sequence[Origin]
) -> Iterator[Batch]:
    """The sound baskets. A table's batches are in time order, but their baskets need not be."""
    fields, message = bare_fields(scratch, shape, settings), sound_message(shape, settings)
    selected = ", ".join(f"{sql} as f{at}" for at, sql in enumerate(fields.values()))

    def messages(origin: Origin, chosen: str) -> Batch:
        values, lines = scratch.arrays(f"select {message}, {LINE_IN_TABLE} {chosen} {IN_ORDER}")
        return Batch(origin, list(map(str.encode, values)), lines.tolist())

    for origin, chosen in _portions(scratch, shape, origins):
        with scratch.fetching(_item_queries(chosen, settings)) as fetched:
            arrays = scratch.arrays(f"select {LINE_IN_TABLE}, {selected} {chosen}")
            lines, *columns = (array.tolist() for array in arrays)
            bare = dict(zip(fields, columns, strict=True))
            as_messages = partial(messages, origin, chosen)
            parsed = Columns(bare, partial(_coded_items, fetched), as_messages)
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


def _portions(
    scratch: Scratch, shape: Shape, origins: Sequence[Origin]
) -> Iterator[tuple[Origin, str]]:
    """A `from` clause for each batch. It gives the same rows in the same order each time."""
    sizes = scratch.run(f"select line >> {LINE_BITS}, count(*) from baskets group by 1 order by 1")
    # Baskets with no id are still a join, whose order may differ from one query to the next.
    if len(sizes) == 1 and sizes[0][1] <= BASKETS_AT_ONCE and shape.has_id:
        yield origins[sizes[0][0]], "from baskets"
        return
    scratch.run(f"create table ordered as from baskets {IN_ORDER}")
    end = 0
    for table, size in sizes:
        start, end = end, end + size
        for first in range(start, end, BASKETS_AT_ONCE):
            beyond = min(first + BASKETS_AT_ONCE, end)
            yield origins[table], f"from ordered where rowid >= {first} and rowid < {beyond}"
