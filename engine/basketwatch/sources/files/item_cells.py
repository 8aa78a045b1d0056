"""Tells whether an item cell holds one item or a list, and how that list is written."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import orjson

from basketwatch.errors import InputError, shown
from basketwatch.sources.files import roles
from basketwatch.sources.files.column_names import ColumnNames, folded_name
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.sql import literal

_BRACKETED = r"(?s)\[.*\]|\{.*\}|\(['\"].*\)"
_NESTED = r"""\[\s*[\[{]|\[\(['"].*?['"],|\{\s*(\{|"?\(|["']\w+["']\s*[:=])"""
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*" """.strip()
# Postgres quotes only where it must, and numpy prints no commas.
_ENTRY = rf"""({_QUOTED})|[^,\s][^,]*"""
_SPACED_NUMBERS = r"[\d.\s]*"


class ItemCells(NamedTuple):
    items: str  # SQL for a row's one item, or for its list
    runs_on: bool = False  # whether items run on to the right
    entries: str = ""  # for a list of objects, SQL for each one's item, quantity and line_id
    has_line: bool = False  # whether those have ids


def item_cells(
    header: list[str],
    rows: list[list[str]],
    column: int,
    ids: list[tuple[str, ...]],
    options: FileOptions,
    naming: ColumnNames,
) -> ItemCells:
    cell = f"c{column}"
    if options.layout == "lines":
        return ItemCells(cell)
    signs = [folded_name(header[column]).endswith("s"), len(set(ids)) == len(ids)]
    runs_on = not any(header[column + 1 :]) and any(any(row[column + 1 :]) for row in rows)
    if runs_on and (options.layout or all(signs)):
        return ItemCells(split(f"cells[{column + 1}:]", options.item_separator), runs_on=True)
    if options.item_separator:
        return ItemCells(split(f"[{cell}]", options.item_separator))
    texts = [row[column] for row in rows if row[column]]
    lists = [text for text in texts if re.fullmatch(_BRACKETED, text)]
    if 2 * len(lists) > len(texts):
        nested = any(re.match(_NESTED, text) for text in lists)
        if nested:
            return _in_objects(cell, header[column], lists, naming)
        return ItemCells(_in_list(cell))
    marks = " " if "".join(texts).replace(" ", "").isdigit() else "|;,"
    holding = {mark: [text for text in texts if mark in text] for mark in marks}
    mark = max(marks, key=lambda mark: len(holding[mark]))
    # A plural name, ids that never repeat and a mark in most cells all speak for lists.
    signs.append(len(holding[mark]) >= len(texts) / 2)
    if not holding[mark] or (sum(signs) < 2 and not options.layout):
        return ItemCells(cell)
    if not (all(signs) or options.layout):
        raise InputError(
            f"{shown(holding[mark][0])} may be one item or several; "
            f"say --layout lines or --item-separator '{mark}'"
        )
    _check_one_mark(texts, mark)
    return ItemCells(split(f"[{cell}]", mark))


def split(cells: str, separator: str | None) -> str:
    if not separator:
        return cells
    return f"flatten([string_split(cell, {literal(separator)}) for cell in {cells}])"


def _check_one_mark(texts: Sequence[str], mark: str) -> None:
    """Names have commas, so a comma is a second mark only between items that are known."""
    items = {item.strip(): None for text in texts for item in text.split(mark)}
    for item in items:
        listed = "," in item and any(part.strip() in items for part in item.split(","))
        if listed or "|" in item or ";" in item:
            raise InputError(
                f"items are set apart by '{mark}', but {shown(item)} may be several too; use one "
                f"mark throughout, or say --item-separator '{mark}' if it is one item"
            )


def _in_list(cell: str) -> str:
    """SQL for a list as JSON, Python, numpy, duckdb or Postgres writes it. Null if it is none."""
    inner = f"trim({cell})[2:-2]"
    entries = f"""if(regexp_full_match({inner}, '{_SPACED_NUMBERS}'),
        [rtrim(each, '.') for each in regexp_extract_all({inner}, '\\S+')],
        regexp_extract_all({inner}, {literal(_ENTRY)}))"""
    unquoted = f"""if(regexp_full_match(each, {literal(_QUOTED)}),
        regexp_replace(each[2:-2], '\\\\(.)', '\\1', 'g'), each)"""
    written = f"[{unquoted} for each in {entries} if each <> 'None']"
    return f"""if(regexp_full_match(trim({cell}), {literal(_BRACKETED)}),
        coalesce(try_cast(try_cast({cell} as json) as varchar[]), {written}), null)"""


def _in_objects(cell: str, name: str, lists: Sequence[str], naming: ColumnNames) -> ItemCells:
    """For a JSON list of lines."""
    lines: list[dict[str, Any]] = []
    for text in lists:
        with suppress(orjson.JSONDecodeError):
            lines += [line for line in orjson.loads(text) if type(line) is dict]
    keys = list(dict.fromkeys(each for line in lines for each in line))
    values = [["" if line.get(k) is None else str(line[k]) for k in keys] for line in lines]
    inner, key = roles.column_fields(keys, values), naming.item_key
    if not key and (named := roles.named_item(inner)):
        key = named.path
    if key not in keys:
        raise InputError(
            f"the items in {shown(lists[0])} cannot be told from the rest; save each cell as a "
            f"JSON list of objects, and name the item's field, as in --item-column '{name}[].sku'"
        )
    quantity, line_id, has_line = "null", "null", naming.line_key in keys
    if naming.quantity.names and (field := roles.quantity_field(inner)):
        written = f"(entry ->> {literal(field.path)})"
        quantity = f"case {written} when 'true' then '1' when 'false' then '0' else {written} end"
    if has_line:
        line_id = f"(entry ->> {literal(naming.line_key)})"
    item, objects = f"(entry ->> {literal(key)})", f"try_cast(try_cast({cell} as json) as json[])"
    entry = f"{{item: {item}, quantity: ({quantity})::varchar, line_id: {line_id}::varchar}}"
    items, entries = (f"[{each} for entry in {objects}]" for each in (item, entry))
    return ItemCells(items, entries=entries, has_line=has_line)
