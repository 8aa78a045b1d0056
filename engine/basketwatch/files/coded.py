"""A table's baskets with their items as codes, since most of decoding goes into item names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from basketwatch.blocks.batch import Batch, Origin
from basketwatch.blocks.fields import MAX_LABEL_LENGTH
from basketwatch.files.output import bare_fields, sound_message
from basketwatch.files.plan import TablePlan
from basketwatch.files.sql import Fetching, Scratch, text_list
from basketwatch.settings import Settings

if TYPE_CHECKING:
    from basketwatch.blocks.decoder import Decoded
    from basketwatch.mining.jit import Codes, Words
    from basketwatch.mining.rows import Rows

BASKETS_AT_ONCE = 250_000


class _Items(NamedTuple):
    """Queries that run while the other fields are decoded. Hashes come far quicker than text."""

    names: Fetching  # the distinct ones after their hashes, by hash
    hashes: Fetching
    lengths: Fetching

    def coded(self) -> "tuple[Rows, list[str]] | None":
        """The baskets and the label of each code. None if two labels have the same hash."""
        from basketwatch.mining.rows import Rows, starts_of

        (known, labels), (hashes,), (lengths,) = (each.result() for each in self)
        if (known[1:] == known[:-1]).any():
            return None
        return Rows(starts_of(lengths), _places(known, hashes)), labels.tolist()


@dataclass(frozen=True, kw_only=True)
class CodedBatch(Batch):
    """Fields, with empty lists of items. It is of use until the next batch is read."""

    items: _Items
    whole: Callable[[], Batch]

    def decoded(self, decode: Callable[[Batch], "Decoded"]) -> "Decoded":
        """What `decode` gives for the whole messages, but with item codes of its own."""
        from basketwatch.blocks.decoder import MAX_BASKET_ITEMS

        decoded = decode(self)
        if not decoded.rejected and (coded := self.items.coded()):
            rows, labels = coded
            longest_label = max(map(len, labels), default=0)
            if rows.lengths.max() <= MAX_BASKET_ITEMS and longest_label <= MAX_LABEL_LENGTH:
                records = decoded.records._replace(items=rows.distinct_items())
                return replace(decoded, records=records, item_labels=labels)
        return decode(self.whole())  # which says why, and keeps the rejected messages


def can_code(plan: TablePlan, settings: Settings) -> bool:
    """Baskets with no id stay a join, whose order may differ from one query to the next."""
    return plan.id is not None and not plan.revisable and "[]" not in settings.input.items


def coded_batches(
    scratch: Scratch, plan: TablePlan, settings: Settings, origin: Origin
) -> Iterator[Batch]:
    """The sound baskets. Batches are in time order, but the baskets within one need not be."""

    fields, message = bare_fields(scratch, plan, settings), sound_message(plan, settings)
    selected = ", ".join(f"{sql} as f{at}" for at, sql in enumerate(fields.values()))

    def messages(chosen: str) -> Batch:
        values, lines = scratch.arrays(f"select {message}, line {chosen} order by moment, line")
        return Batch(origin, list(map(str.encode, values)), lines.tolist())

    for chosen in _portions(scratch):
        with scratch.fetching(_item_queries(chosen, settings)) as items:
            arrays = scratch.arrays(f"select line, {selected} {chosen}")
            lines, *columns = (array.tolist() for array in arrays)
            bare = dict(zip(fields, columns, strict=True))
            bare[settings.input.items] = [[]] * len(lines)
            stand_ins, whole = [b"{}"] * len(lines), partial(messages, chosen)
            yield CodedBatch(
                origin, stand_ins, lines, fields=bare, items=_Items(*items), whole=whole
            )


def _portions(scratch: Scratch) -> list[str]:
    """A `from` clause for each batch. It gives the same rows in the same order each time."""
    [(baskets,)] = scratch.run("select count(*) from baskets")
    if 0 < baskets <= BASKETS_AT_ONCE:
        return ["from baskets"]
    scratch.run("create table ordered as from baskets order by moment, line")
    return [
        f"from ordered where rowid >= {first} and rowid < {first + BASKETS_AT_ONCE}"
        for first in range(0, baskets, BASKETS_AT_ONCE)
    ]


def _item_queries(chosen: str, settings: Settings) -> list[str]:
    kept = "items"
    if excluded := settings.input.exclude:
        kept = f"[item for item in items if item not in {text_list(map(str, excluded))}]"
    names = f"select distinct unnest({kept}) as name {chosen}"
    return [
        f"select hash(name) as hashed, name from ({names}) order by hashed",
        f"select hash(unnest({kept})) {chosen}",
        f"select len({kept}) {chosen}",
    ]


def _places(known: "Words", hashes: "Words") -> "Codes":
    """Where each hash is among the sorted ones. Its top bits tell that for most, with no search."""
    import numpy as np

    by_top_bits = np.zeros(1 << 20, np.uint32)
    by_top_bits[(known >> 44).view(np.int64)] = np.arange(known.size)
    places = by_top_bits[(hashes >> 44).view(np.int64)]
    missed = np.flatnonzero(known[places] != hashes)
    places[missed] = known.searchsorted(hashes[missed])
    return places
