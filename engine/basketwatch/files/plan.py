"""Decides from a table's first rows which column holds what, and how baskets are laid out."""

import re
from collections import Counter
from dataclasses import dataclass, field

from basketwatch.errors import shown
from basketwatch.files import fields
from basketwatch.files.columns import Columns, choose_columns
from basketwatch.files.item_cells import item_cells, split
from basketwatch.files.onehot import flag_columns, flagged_items, one_hot_header
from basketwatch.files.options import FileOptions
from basketwatch.files.tables import Table
from basketwatch.files.text import Warn
from basketwatch.files.titles import title_lines
from basketwatch.files.vocabulary import Vocabulary, mostly_dated, plain

_NUMBERED = re.compile(r"\D{0,4}\d[\d\W]*$")
_OR_BASKETS = ", or say --layout baskets if each row is a basket"
_OR_ONE_HOT = ", or --layout onehot if each column is an item"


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
    numbered: bool = False  # whether the ids are numbers, with a short prefix at most
    opening: tuple[int, ...] = ()  # the columns that are filled on a sale's first line alone
    guesses: tuple[str, ...] = ()  # each column that was taken for a name other than its own

    @property
    def revisable(self) -> bool:
        """Whether a row may edit or void a basket, so that counting needs the merge."""
        return self.version is not None or self.void is not None


def plan_reading(table: Table, vocabulary: Vocabulary, options: FileOptions, warn: Warn) -> Plan:
    at = one_hot = one_hot_header(table.head, vocabulary, options)
    if at is None:
        at = 0 if table.names_apart else vocabulary.header_in(table.head)
    if at is None:
        title = title_lines(table.head, options.item_separator, warn)
        _check_bare_baskets([row for row in table.head[title:] if any(row)], vocabulary, options)
        return Plan(split("cells", options.item_separator), listed=True, title_lines=title)
    header, rows = table.head[at], fields.rows_below(table.head, at)
    flags = [] if one_hot is None else flag_columns(header, vocabulary)
    every = fields.column_fields(["" if n in flags else c for n, c in enumerate(header)], rows)
    chosen = choose_columns(every, vocabulary, bold=False)
    if not (item_columns := flags or chosen.items):
        raise vocabulary.item.missing(header, _OR_ONE_HOT)
    version, void = vocabulary.version.column(header), vocabulary.void.column(header)
    found = {key: wanted.column(header) for key, wanted in vocabulary.fields.items()}
    places = {key: column for key, column in found.items() if column is not None}
    named = {chosen.id, chosen.quantity, version, void, *chosen.time, *places.values()} - {None}

    first, runs_on = item_columns[0], False
    if flags:
        items = flagged_items(header, flags, counts=options.layout == "onehot")
    elif len(item_columns) > 1:
        items = f"[{', '.join(f'c{column}' for column in item_columns)}]"
    else:
        # An edit or a void repeats its basket's id, and that is no sign of one item a line.
        marks = [column for column in (chosen.id, version, void) if column is not None]
        ids = [] if chosen.id is None else [tuple(row[at] for at in marks) for row in rows]
        items, runs_on = item_cells(header, rows, first, ids, options, vocabulary.item_key)
    listed = items != f"c{first}"
    unread = [name for column, name in enumerate(header) if name and column not in {*named, first}]
    if chosen.id is None and not listed and unread and options.layout != "baskets":
        raise vocabulary.id.missing(header, _OR_BASKETS)
    id_ = None if chosen.id is None else every[chosen.id]
    return Plan(
        items,
        listed,
        tuple(header),
        0 if table.names_apart else at + 1,
        chosen.id,
        chosen.time,
        chosen.quantity,
        version,
        void,
        places,
        first,
        min_width=1 + max((column or 0 for column in named), default=0),
        max_width=None if runs_on else len(header),
        numbered=bool(id_ and id_.mostly(_NUMBERED)),
        opening=tuple(
            column
            for column in (*chosen.time, *places.values())
            if id_ and fields.opens_sales(every[column], id_)
        ),
        guesses=_guesses(header, vocabulary, chosen, places),
    )


def _guesses(
    header: list[str], vocabulary: Vocabulary, chosen: Columns, places: dict[str, int]
) -> tuple[str, ...]:
    roles = [
        ("id", vocabulary.id, [chosen.id]),
        ("time", vocabulary.time[0], chosen.time),
        ("item", vocabulary.item, chosen.items if len(chosen.items) == 1 else ()),
        ("quantity", vocabulary.quantity, [chosen.quantity]),
        *((key, None, [column]) for key, column in places.items()),
    ]
    guesses = []
    for role, wanted, columns in roles:
        names = [header[column] for column in columns if column is not None]
        own = all(plain(name) in (plain(role), f"{role}s") for name in names)
        if not (own or (wanted and wanted.required)):
            guesses.append(f"{' and '.join(map(shown, names))} as the {role}")
    return tuple(guesses)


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
        raise vocabulary.item.missing(header, _OR_BASKETS + " and there is no header" + _OR_ONE_HOT)
