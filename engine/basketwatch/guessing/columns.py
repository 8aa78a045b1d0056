"""Guesses which column of a table holds what."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from basketwatch.errors import InputError
from basketwatch.guessing.parts import Parts
from basketwatch.guessing.paths import revisions
from basketwatch.settings import Settings
from basketwatch.sources.files import roles
from basketwatch.sources.files.column_names import ColumnNames
from basketwatch.sources.files.columns import choose_columns
from basketwatch.sources.files.onehot import one_hot_header
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.plan import plan_reading
from basketwatch.sources.files.read import options_for
from basketwatch.sources.files.sql import open_scratch
from basketwatch.sources.files.tables import FileTable, open_table


def guess_columns(path: Path, options: FileOptions) -> Parts:
    """A flag wins, then a telling name, then what the cells look like."""
    naming = ColumnNames.of(Settings(), options)
    with open_scratch() as scratch:
        table = open_table(scratch, path, options, naming.fit, lambda _: None)
    options = options_for(path, table, naming, options)
    if one_hot_header(table.head, naming, options) is not None:
        return Parts(options.id_column, options.time_column or ())
    at = 0 if table.names_apart else naming.header_in(table.head)
    if at is None and _is_bare_baskets(table, naming, options):
        return Parts()
    at = _foreign_header(table.head) if at is None else at
    header = table.head[at]
    every = roles.column_fields(header, roles.rows_below(table.head, at))
    chosen = choose_columns(every, naming, bold=True)
    item = header[chosen.items[0]] if len(chosen.items) == 1 else None
    cancelled = [field for field in every if field.spellings[0].endswith("edat")]
    return Parts(
        None if chosen.id is None else header[chosen.id],
        [header[column] for column in chosen.time],
        options.item_column if naming.item_key else item,
        None if chosen.quantity is None else header[chosen.quantity],
        {name: header[column] for name, column in chosen.places.items()},
        # A line's own time of update would replace its sale's other lines.
        {key: value for key, value in revisions(cancelled).items() if key != "version"},
    )


def without_columns(options: FileOptions) -> FileOptions:
    """The options that settings cannot hold."""
    return replace(
        options,
        id_column=None,
        time_column=None,
        item_column=None,
        quantity_column=None,
        line_column=None,
    )


def _is_bare_baskets(table: FileTable, naming: ColumnNames, options: FileOptions) -> bool:
    try:
        plan_reading(table, naming, options, lambda _: None)
    except InputError:
        return False
    return True


def _foreign_header(head: Sequence[Sequence[str]]) -> int:
    """With no familiar name in it, the header is the first row that is as full as most."""
    widths = [sum(map(bool, row)) for row in head]
    usual_width, _ = Counter(filter(None, widths)).most_common(1)[0]
    at = next(at for at, width in enumerate(widths) if width >= usual_width)
    if any(roles.DATE.match(cell) or cell.isdigit() for cell in head[at]):
        raise InputError(
            f"line {at + 1} holds values and not the names of columns; add a header such as "
            "id,time,item, or say --layout baskets if each row is a basket"
        )
    return at
