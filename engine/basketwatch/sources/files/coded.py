"""A table's baskets with their items as codes, since most of decoding goes into item names."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from basketwatch.baskets.fields import MAX_LABEL_LENGTH
from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch, Origin
from basketwatch.sources.files.item_codes import HashedItems, hashing_items
from basketwatch.sources.files.output import bare_fields, sound_message
from basketwatch.sources.files.plan import TablePlan
from basketwatch.sources.files.sql import Scratch

if TYPE_CHECKING:
    from basketwatch.sources.decoder import Decoded

BASKETS_AT_ONCE = 250_000


@dataclass(frozen=True, kw_only=True)
class CodedBatch(Batch):
    """Fields, with empty lists of items. It is of use until the next batch is read."""

    items: HashedItems
    whole: Callable[[], Batch]

    def decoded(self, decode: Callable[[Batch], Decoded]) -> Decoded:
        """What `decode` gives for the whole messages, but with item codes of its own."""
        from basketwatch.sources.decoder import MAX_BASKET_ITEMS

        decoded = decode(self)
        if not decoded.rejected and (coded := self.items.coded()):
            rows, labels = coded
            longest_label = max(map(len, labels), default=0)
            if rows.lengths.max() <= MAX_BASKET_ITEMS and longest_label <= MAX_LABEL_LENGTH:
                records = decoded.records._replace(items=rows.distinct_items())
                return replace(decoded, records=records, item_labels=labels)
        return decode(self.whole())  # which says why, and keeps the rejected messages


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
            bare[settings.input.items] = [[]] * len(lines)
            stand_ins, whole = [b"{}"] * len(lines), partial(messages, chosen)
            yield CodedBatch(origin, stand_ins, lines, fields=bare, items=items, whole=whole)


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
