"""Guesses which column of a table holds what."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from basketwatch.errors import InputError
from basketwatch.files.guessing import fields
from basketwatch.files.guessing.fields import Field
from basketwatch.files.guessing.parts import Parts
from basketwatch.files.options import FileOptions
from basketwatch.files.plan import plan_reading
from basketwatch.files.tables import Table
from basketwatch.files.vocabulary import Vocabulary, Wanted
from basketwatch.settings import Settings


def guess_columns(table: Table, options: FileOptions) -> Parts:
    """A flag wins, then a telling name, then what the cells look like."""
    vocabulary = Vocabulary.of(Settings(), options)
    at = 0 if table.names_apart else vocabulary.header_in(table.head)
    if at is None and _is_bare_baskets(table, vocabulary, options):
        return Parts()
    at = _foreign_header(table.head) if at is None else at
    header, rows = table.head[at], [row for row in table.head[at + 1 :] if any(row)]
    cells = [row + [""] * (len(header) - len(row)) for row in rows]
    every = [fields.column_field(name, [row[n] for row in cells]) for n, name in enumerate(header)]

    def flagged(*wanted: Wanted) -> list[Field]:
        found = (each.column(header) for each in wanted if each.required)
        return [every[column] for column in found if column is not None]

    taken = flagged(vocabulary.id, *vocabulary.time, vocabulary.item, vocabulary.quantity)
    item_run = [every[column] for column in vocabulary.item_columns(header)]
    taken += item_run if len(item_run) > 1 else []

    def free() -> list[Field]:
        return [field for field in every if field.path and field not in taken]

    def take(*found: Field | None) -> Field | None:
        taken.extend(filter(None, found[:1]))
        return found[0]

    times = flagged(*vocabulary.time) or fields.time_fields(free())
    places = fields.place_fields(free())
    taken += [*times, *places.values()]
    quantity = take(*flagged(vocabulary.quantity), fields.quantity_field(free()))
    item = None if len(item_run) > 1 else take(*flagged(vocabulary.item), fields.named_item(free()))
    one_a_row = len(item_run) < 2 and not (item and item.spellings[0] in ("items", "products"))
    id_ = take(*flagged(vocabulary.id), fields.id_field(free(), times, one_a_row))
    if item is None and len(item_run) < 2:
        item = fields.item_by_content(free(), id_)
    return Parts(
        id_.path if id_ else None,
        [time.path for time in times],
        item.path if item else None,
        quantity.path if quantity else None,
        {name: field.path for name, field in places.items()},
    )


def without_columns(options: FileOptions) -> FileOptions:
    """The options that settings cannot hold."""
    return replace(
        options, id_column=None, time_column=None, item_column=None, quantity_column=None
    )


def _is_bare_baskets(table: Table, vocabulary: Vocabulary, options: FileOptions) -> bool:
    try:
        plan_reading(table, vocabulary, options, lambda _: None)
    except InputError:
        return False
    return True


def _foreign_header(head: Sequence[Sequence[str]]) -> int:
    """With no familiar name in it, the header is the first row that is as full as most."""
    widths = [sum(map(bool, row)) for row in head]
    usual_width, _ = Counter(filter(None, widths)).most_common(1)[0]
    at = next(at for at, width in enumerate(widths) if width >= usual_width)
    if any(fields.is_date(cell) or cell.isdigit() for cell in head[at]):
        raise InputError(
            f"line {at + 1} holds values and not the names of columns; add a header such as "
            "id,time,item, or say --layout baskets if each row is a basket"
        )
    return at
