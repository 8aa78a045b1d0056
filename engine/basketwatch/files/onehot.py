"""One-hot tables, which have a column for each item and a row for each basket."""

from collections.abc import Sequence

from basketwatch.files.options import FileOptions
from basketwatch.files.sql import PADDING, text_list, trimmed
from basketwatch.files.vocabulary import Vocabulary, plain

# A spreadsheet saves a truth value in the language of its menus.
TRUE = "true t yes y 1 1.0 wahr vrai verdadero verdadeiro vero waar sant sann sand tosi prawda"
FALSE = "false f no n 0 0.0 falsch faux falso onwaar falskt usann falsk epätosi fałsz"
_ABSENT = ("", "?", "nan", *FALSE.split())
_TRUTHS = frozenset((*_ABSENT, *TRUE.split()))
_ROW_NUMBERS = ("", "index", "unnamed0", "indexlevel0")  # as data frames save them


def one_hot_header(
    head: Sequence[list[str]], vocabulary: Vocabulary, options: FileOptions
) -> int | None:
    """Which row names the items, if all that is below their names says yes or no."""
    if options.layout not in (None, "onehot") or (vocabulary.item.required and not options.layout):
        return None
    widths = [sum(map(bool, row)) for row in head]
    least = max(2, max(widths) - 1)  # a column of row numbers has no name
    at = next((at for at, width in enumerate(widths) if width >= least), 0)
    if options.layout:
        return at
    header, rows = head[at], [row for row in head[at + 1 :] if any(row)]
    columns = flag_columns(header, vocabulary)
    if len(columns) < 2 or vocabulary.item.find(header) or {*map(len, rows)} != {len(header)}:
        return None
    # The last row may hold totals.
    cells = {row[column].lower() for row in rows[: max(2, len(rows) - 1)] for column in columns}
    all_numbers = "".join([*cells, *header]).isdigit()
    return at if cells <= _TRUTHS and any(cells) and not all_numbers else None


def flag_columns(header: Sequence[str], vocabulary: Vocabulary) -> list[int]:
    others = (vocabulary.id, vocabulary.version, vocabulary.void, *vocabulary.fields.values())
    taken = {at for wanted in others for at in wanted.find(header)}
    times = {plain(name) for wanted in vocabulary.time for name in wanted.names}
    passed_over = {*times, *_ROW_NUMBERS}
    return [
        at for at, name in enumerate(header) if at not in taken and plain(name) not in passed_over
    ]


def flagged_items(header: Sequence[str], columns: Sequence[int], *, counts: bool) -> str:
    """SQL for a row's list of items. Without `counts`, a row with other numbers has none."""
    places = [column + 1 for column in columns]
    cell = f"lower({trimmed('cells[place]', PADDING)})"
    items = f"""[({text_list(header)})[place] for place in {places}
        if {cell} not in {text_list(_ABSENT)}
            and coalesce(try_cast(replace({cell}, ',', '.') as double), 1) > 0]"""
    others = f"[place for place in {places} if {cell} not in {text_list(sorted(_TRUTHS))}]"
    return items if counts else f"if(len({others}) = 0, {items}, [])"
