"""Decides from a table's first rows which column holds what, and how baskets are laid out."""

import re
from collections import Counter
from dataclasses import dataclass, field

from basketwatch.errors import InputError, shown
from basketwatch.files.options import FileOptions
from basketwatch.files.sql import literal
from basketwatch.files.tables import Table
from basketwatch.files.text import Warn
from basketwatch.files.titles import title_lines
from basketwatch.files.vocabulary import Vocabulary, mostly_dated, plain

_CLOCK = r"\d\d?:\d\d"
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
    version: int | None = None
    void: int | None = None
    fields: dict[str, int] = field(default_factory=dict)  # by their keys in a message
    first_item: int = 0
    min_width: int = 0
    max_width: int | None = None  # a row with more cells has slipped
    title_lines: int = 0  # where there is no header

    @property
    def revisable(self) -> bool:
        """Whether a row may edit or void a basket, so that counting needs the merge."""
        return self.version is not None or self.void is not None


def plan_reading(table: Table, vocabulary: Vocabulary, options: FileOptions, warn: Warn) -> Plan:
    at = 0 if table.names_apart else vocabulary.header_in(table.head)
    if at is None:
        title = title_lines(table.head, options.item_separator, warn)
        _check_bare_baskets([row for row in table.head[title:] if any(row)], vocabulary, options)
        return Plan(_split("cells", options.item_separator), listed=True, title_lines=title)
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
    version, void = vocabulary.version.column(header), vocabulary.void.column(header)
    found = {key: wanted.column(header) for key, wanted in vocabulary.fields.items()}
    fields = {key: column for key, column in found.items() if column is not None}
    named = {id_column, quantity, version, void, *time, *fields.values()} - {None}

    first = item_columns[0]
    if len(item_columns) > 1:
        items, runs_on = f"[{', '.join(f'c{column}' for column in item_columns)}]", False
    else:
        # An edit or a void repeats its basket's id, and that is no sign of one item a line.
        marks = [column for column in (id_column, version, void) if column is not None]
        ids = [] if id_column is None else [tuple(row[at] for at in marks) for row in rows]
        items, runs_on = _item_cells(header, rows, first, ids, options)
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
        version,
        void,
        fields,
        first,
        min_width=1 + max((column or 0 for column in named), default=0),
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
    even = usual_rows > max(1, 0.7 * len(rows)) and usual_width > 1
    tabular = (
        mostly_dated(rows) or (even and not options.item_separator) or likely_header is rows[0]
    )
    if options.layout == "lines" or (tabular and options.layout is None):
        raise vocabulary.item.missing(header, _OR_BASKETS + " and there is no header")


def _time_columns(
    header: list[str], rows: list[list[str]], vocabulary: Vocabulary
) -> tuple[int, ...]:
    found = [wanted.column(header) for wanted in vocabulary.time]
    if not vocabulary.time[0].required and (time := found[-1]) is not None:
        # A column called "time" holds either the whole time or only the time of day.
        cells = [row[time] for row in rows if row[time]]
        if sum(bool(re.match(_CLOCK, cell)) for cell in cells) <= len(cells) / 2:
            return (time,)
        if found[0] is None:
            return ()
    return tuple(column for column in found if column is not None)


def _item_cells(
    header: list[str],
    rows: list[list[str]],
    column: int,
    ids: list[tuple[str, ...]],
    options: FileOptions,
) -> tuple[str, bool]:
    """SQL for the item column's one item or its list, and whether items run on to the right."""
    cell = f"c{column}"
    if options.layout == "lines":
        return cell, False
    signs = [plain(header[column]).endswith("s"), len(set(ids)) == len(ids)]
    runs_on = not any(header[column + 1 :]) and any(any(row[column + 1 :]) for row in rows)
    if runs_on and (options.layout or all(signs)):
        return _split(f"cells[{column + 1}:]", options.item_separator), True
    if options.item_separator:
        return _split(f"[{cell}]", options.item_separator), False
    texts = [row[column] for row in rows if row[column]]
    if texts and all(text[0] + text[-1] == "[]" for text in texts):
        return f"try_cast({cell} as varchar[])", False
    marks = " " if "".join(texts).replace(" ", "").isdigit() else "|;,"
    holding = {mark: [text for text in texts if mark in text] for mark in marks}
    mark = max(marks, key=lambda mark: len(holding[mark]))
    # A plural name, ids that never repeat and a mark in most cells all speak for lists.
    signs.append(len(holding[mark]) >= len(texts) / 2)
    if not holding[mark] or (sum(signs) < 2 and not options.layout):
        return cell, False
    if not (all(signs) or options.layout):
        raise InputError(
            f"{shown(holding[mark][0])} may be one item or several; "
            f"say --layout lines or --item-separator '{mark}'"
        )
    return _split(f"[{cell}]", mark), False


def _split(cells: str, separator: str | None) -> str:
    if not separator:
        return cells
    return f"flatten([string_split(cell, {literal(separator)}) for cell in {cells}])"
