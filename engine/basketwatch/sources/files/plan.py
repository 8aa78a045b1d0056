"""Decides from a table's first rows which column holds what, and how baskets are laid out."""

import re
from collections import Counter
from dataclasses import dataclass, field

from basketwatch.errors import shown
from basketwatch.sources.files import roles
from basketwatch.sources.files.column_names import ColumnNames, folded_name, mostly_dated
from basketwatch.sources.files.columns import ChosenColumns, choose_columns
from basketwatch.sources.files.item_cells import ItemCells, item_cells, split
from basketwatch.sources.files.onehot import flag_columns, flagged_items, one_hot_header
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.tables import FileTable
from basketwatch.sources.files.text import Warn
from basketwatch.sources.files.titles import title_lines

_NUMBERED = re.compile(r"\D{0,4}\d[\d\W]*$")
_OR_BASKETS = ", or say --layout baskets if each row is a basket"
_OR_ONE_HOT = ", or --layout onehot if each column is an item"


@dataclass(frozen=True)
class TablePlan:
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
    keys: dict[str, str] = field(default_factory=dict)  # the name in SQL of each that it may have
    line: int | None = None
    has_line: bool = False  # in that column, or in the objects of the item column
    entries: str = ""  # as in ItemCells
    first_item: int = 0
    min_width: int = 0
    max_width: int | None = None  # a row with more cells has slipped
    title_lines: int = 0  # where there is no header
    numbered: bool = False  # whether the ids are numbers, with a short prefix at most
    opening: tuple[int, ...] = ()  # the columns that are filled on a sale's first line alone
    guesses: tuple[str, ...] = ()  # each column that was taken for a name other than its own
    odd_flag: str = ""  # in a one-hot table, SQL for a cell that cannot be read

    @property
    def revisable(self) -> bool:
        """Whether a row may edit or void a basket, so that counting needs the merge."""
        return self.version is not None or self.void is not None or self.has_line


def plan_reading(
    table: FileTable, naming: ColumnNames, options: FileOptions, warn: Warn
) -> TablePlan:
    keys = {key: f"k{at}" for at, key in enumerate(naming.fields)}
    at = one_hot = one_hot_header(table.head, naming, options)
    if at is None:
        at = 0 if table.names_apart else naming.header_in(table.head)
    if at is None:
        title = title_lines(table.head, options.item_separator, warn)
        _check_bare_baskets([row for row in table.head[title:] if any(row)], naming, options)
        every_cell = split("cells", options.item_separator)
        return TablePlan(every_cell, listed=True, keys=keys, title_lines=title)
    header, rows = table.head[at], roles.rows_below(table.head, at)
    flags = [] if one_hot is None else flag_columns(header, rows, naming)
    every = roles.column_fields(["" if n in flags else c for n, c in enumerate(header)], rows)
    chosen = choose_columns(every, naming, bold=False)
    if not (item_columns := flags or chosen.items):
        raise naming.item.missing(header, _OR_ONE_HOT)
    version, void, line = (
        each.column(header) for each in (naming.version, naming.void, naming.line)
    )
    found = {key: wanted.column(header) for key, wanted in naming.fields.items()}
    places = {key: column for key, column in found.items() if column is not None}
    named = {chosen.id, chosen.quantity, version, void, line, *chosen.time, *places.values()}
    named.discard(None)

    first, odd_flag = item_columns[0], ""
    if flags:
        items, odd_flag = flagged_items(header, flags, counts=options.layout == "onehot")
        cells = ItemCells(items)
    elif len(item_columns) > 1:
        cells = ItemCells(f"[{', '.join(f'c{column}' for column in item_columns)}]")
    else:
        # An edit or a void repeats its basket's id, and that is no sign of one item a line.
        marks = [column for column in (chosen.id, version, void) if column is not None]
        ids = [] if chosen.id is None else [tuple(row[at] for at in marks) for row in rows]
        cells = item_cells(header, rows, first, ids, options, naming)
    listed, has_line = cells.items != f"c{first}", cells.has_line or line is not None
    if naming.line_key and not has_line:
        raise naming.line.missing(header)
    unread = [name for column, name in enumerate(header) if name and column not in {*named, first}]
    if chosen.id is None and not listed and unread and options.layout != "baskets":
        raise naming.id.missing(header, _OR_BASKETS)
    id_ = None if chosen.id is None else every[chosen.id]
    return TablePlan(
        cells.items,
        listed,
        tuple(header),
        0 if table.names_apart else at + 1,
        chosen.id,
        chosen.time,
        chosen.quantity,
        version,
        void,
        places,
        keys,
        line,
        has_line,
        cells.entries,
        first,
        min_width=1 + max((column or 0 for column in named), default=0),
        max_width=None if cells.runs_on else len(header),
        numbered=bool(id_ and id_.mostly(_NUMBERED)),
        opening=_opening(every, chosen, list(places.values())),
        odd_flag=odd_flag,
        guesses=_guesses(header, naming, chosen, places),
    )


def _opening(every: list[roles.Field], chosen: ChosenColumns, places: list[int]) -> tuple[int, ...]:
    if chosen.id is None:
        return ()
    keys = [chosen.id, *(column for column in places if all(every[column].values))]
    sales = list(zip(*(every[column].values for column in keys), strict=True))
    return tuple(at for at in (*chosen.time, *places) if roles.opens_sales(every[at], sales))


def _guesses(
    header: list[str], naming: ColumnNames, chosen: ChosenColumns, places: dict[str, int]
) -> tuple[str, ...]:
    roles = [
        ("id", naming.id, [chosen.id]),
        ("time", naming.time[0], chosen.time),
        ("item", naming.item, chosen.items if len(chosen.items) == 1 else ()),
        ("quantity", naming.quantity, [chosen.quantity]),
        *((key, None, [column]) for key, column in places.items()),
    ]
    guesses = []
    for role, wanted, columns in roles:
        names = [header[column] for column in columns if column is not None]
        own = all(folded_name(name) in (folded_name(role), f"{role}s") for name in names)
        if not (own or (wanted and wanted.required)):
            guesses.append(f"{' and '.join(map(shown, names))} as the {role}")
    return tuple(guesses)


def _check_bare_baskets(rows: list[list[str]], naming: ColumnNames, options: FileOptions) -> None:
    """With no header every cell is an item, so refuse what may be a table with other names."""
    widths = Counter(max(at for at, cell in enumerate(row, 1) if cell) for row in rows)
    usual_width, usual_rows = widths.most_common(1)[0]
    likely_header = next((row for row in rows if naming.names_a_sale(row)), None)
    header = likely_header or next(row for row in rows if len(row) >= usual_width)
    if naming.item.required:
        raise naming.item.missing(header)
    for wanted in (naming.id, *naming.time, naming.quantity):
        if wanted.required:
            raise (naming.item if wanted.find(header) else wanted).missing(header)
    even = usual_rows > max(1, 0.7 * len(rows)) and usual_width > 1
    tabular = (
        mostly_dated(rows) or (even and not options.item_separator) or likely_header is rows[0]
    )
    if options.layout == "lines" or (tabular and options.layout is None):
        raise naming.item.missing(header, _OR_BASKETS + " and there is no header" + _OR_ONE_HOT)
