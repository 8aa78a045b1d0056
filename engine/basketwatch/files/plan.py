"""Decides from a table's first rows which column holds what, and how baskets are laid out."""

import re
from collections import Counter
from dataclasses import dataclass, field

from basketwatch.errors import InputError, shown
from basketwatch.files.options import FileOptions
from basketwatch.files.sql import literal
from basketwatch.files.tables import Table
from basketwatch.files.vocabulary import Vocabulary, plain

_CLOCK = r"\d\d?:\d\d|0?[.,]\d+$"
_DATE = r"\d{1,4}([-/.])\d\d?\1\d{2,4}\b"
_OR_BASKETS = ", or say --layout baskets if each row is a basket"


@dataclass(frozen=True)
class Plan:
    """How to read a table. Columns are counted from 0."""

    items: str  # SQL for a row's item, or for its list of items
    listed: bool  # whether `items` is a list
    header: tuple[str, ...] = ()
    header_line: int = 0
    id: int | None = None
    time: tuple[int, ...] = ()
    quantity: int | None = None
    fields: dict[str, int] = field(default_factory=dict)  # by their keys in a message
    min_width: int = 0
    max_width: int | None = None  # a row with more cells has slipped


def plan_reading(table: Table, vocabulary: Vocabulary, options: FileOptions) -> Plan:
    at = 0 if table.names_apart else vocabulary.header_in(table.head)
    if at is None:
        _check_bare_baskets([row for row in table.head if any(row)], vocabulary, options)
        return Plan(_split("cells", options.item_separator), listed=True)
    header = table.head[at]
    rows = [row + [""] * (len(header) - len(row)) for row in table.head[at + 1 :] if any(row)]
    item_columns = vocabulary.item_columns(header)
    if not item_columns:
        raise vocabulary.item.missing(header)
    if item_columns == vocabulary.item.find(header):
        vocabulary.item.column(header)
    id_column = vocabulary.id.column(header)
    time = _time_columns(header, rows, vocabulary)
    quantity = vocabulary.quantity.column(header)
    found = {key: wanted.column(header) for key, wanted in vocabulary.fields.items()}
    fields = {key: column for key, column in found.items() if column is not None}
    named = {id_column, quantity, *time, *fields.values()} - {None}

    first = item_columns[0]
    one_a_row = _one_basket_a_row(header[first], id_column, rows, options)
    runs_on = one_a_row and first > max(column for column, name in enumerate(header) if name) - 1
    runs_on = runs_on and any(any(row[first + 1 :]) for row in rows)
    if len(item_columns) > 1:
        items = f"[{', '.join(f'c{column}' for column in item_columns)}]"
    elif runs_on:
        items = _split(f"cells[{first + 1}:]", options.item_separator)
    else:
        items = _cell_items(first, [row[first] for row in rows if row[first]], one_a_row, options)
    listed = items != f"c{first}"
    unread = [name for column, name in enumerate(header) if name and column not in {*named, first}]
    if id_column is None and not listed and unread and options.layout != "baskets":
        raise vocabulary.id.missing(header, _OR_BASKETS)
    return Plan(
        items,
        listed,
        tuple(header),
        0 if table.names_apart else at + 1,
        id_column,
        time,
        quantity,
        fields,
        min_width=1 + max(column or 0 for column in (*named, first)),
        max_width=None if runs_on else len(header),
    )


def _check_bare_baskets(
    rows: list[list[str]], vocabulary: Vocabulary, options: FileOptions
) -> None:
    """With no header every cell is an item, so refuse what may be a table with other names."""
    widths = Counter(max(at for at, cell in enumerate(row, 1) if cell) for row in rows)
    usual_width, usual_rows = widths.most_common(1)[0]
    likely_header = next((row for row in rows if vocabulary.names_a_sale(row)), None)
    header = likely_header or next(row for row in rows if len(row) >= usual_width)
    if vocabulary.item.required:
        raise vocabulary.item.missing(header)
    for wanted in (vocabulary.id, *vocabulary.time, vocabulary.quantity):
        if wanted.required:
            raise (vocabulary.item if wanted.find(header) else wanted).missing(header)
    dated = sum(any(re.match(_DATE, cell) for cell in row) for row in rows) > len(rows) / 2
    even = usual_rows > max(1, 0.7 * len(rows)) and usual_width > 1
    tabular = dated or (even and not options.item_separator) or likely_header is rows[0]
    if options.layout == "lines" or (tabular and options.layout is None):
        raise vocabulary.item.missing(header, _OR_BASKETS + " and there is no header")


def _time_columns(
    header: list[str], rows: list[list[str]], vocabulary: Vocabulary
) -> tuple[int, ...]:
    found = [wanted.column(header) for wanted in vocabulary.time]
    if not vocabulary.time[0].required and (time := found[-1]) is not None:
        # A column called "time" holds either the whole time or only the time of day.
        cells = [row[time] for row in rows if row[time]]
        if sum(bool(re.match(_CLOCK, cell)) for cell in cells) < len(cells) / 2:
            return (time,)
        if found[0] is None:
            return ()
    return tuple(column for column in found if column is not None)


def _one_basket_a_row(
    name: str, id_column: int | None, rows: list[list[str]], options: FileOptions
) -> bool:
    if options.layout:
        return options.layout == "baskets"
    ids = [] if id_column is None else [row[id_column] for row in rows]
    return plain(name).endswith("s") and len(set(ids)) == len(ids)


def _cell_items(column: int, cells: list[str], one_a_row: bool, options: FileOptions) -> str:
    """SQL for what the item column holds: one item, or a list."""
    cell = f"c{column}"
    if options.item_separator:
        return _split(f"[{cell}]", options.item_separator)
    if options.layout != "lines" and cells and all(each[0] + each[-1] == "[]" for each in cells):
        return f"try_cast({cell} as varchar[])"
    holding = {mark: [each for each in cells if mark in each] for mark in "|;,"}
    mark = max(holding, key=lambda mark: len(holding[mark]))
    if not one_a_row or not holding[mark]:
        return cell
    if options.layout is None and len(holding[mark]) < len(cells) / 2:
        raise InputError(
            f"{shown(holding[mark][0])} may be one item or several; "
            f"say --layout lines or --item-separator '{mark}'"
        )
    return _split(f"[{cell}]", mark)


def _split(cells: str, separator: str | None) -> str:
    if not separator:
        return cells
    return f"flatten([string_split(cell, {literal(separator)}) for cell in {cells}])"
