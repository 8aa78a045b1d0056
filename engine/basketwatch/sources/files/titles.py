"""Tells a title from a basket, in a file with no header to mark where the baskets start."""

import re
from collections import Counter
from itertools import takewhile

from basketwatch.errors import shown
from basketwatch.sources.files.text import Warn

REMARK = r"^(```|#( |$)|@(CONVERTED|ITEM))"
_LONGEST_TITLE_ROWS = 6

Cells = list[str]


def title_lines(head: list[Cells], item_separator: str | None, warn: Warn) -> int:
    """How many lines at the top are a title. One that only may be is counted, with a warning.

    A title shares no cell with the baskets. It also stands above the only gap between rows, or
    has words where they have numbers.
    """
    rows = [_items(row, item_separator) for row in head]
    first = next((at for at, row in enumerate(rows) if row), 0)
    for belongs in (bool, _has_words):
        end = first + len(list(takewhile(belongs, rows[first:])))
        below = _without_margins(rows[end:])
        unlike = all(below) if belongs is bool else not any(map(_has_words, below))
        if 0 < end - first <= _LONGEST_TITLE_ROWS and unlike and _is_foreign(rows[:end], below):
            return end
    lone = len(rows[first]) == 1 and not re.match(REMARK, rows[first][0])
    if lone and _is_foreign([rows[first]], rows[first + 1 :]):
        warn(
            f"line {first + 1}, {shown(rows[first][0])}, is counted as a basket; if it is a title, "
            "put an empty row below it"
        )
    return 0


def _items(row: Cells, separator: str | None) -> Cells:
    parts = (part for cell in row for part in (cell.split(separator) if separator else [cell]))
    return list(filter(None, map(str.strip, parts)))


def _has_words(row: Cells) -> bool:
    return not all(map(str.isdigit, row))


def _without_margins(rows: list[Cells]) -> list[Cells]:
    filled = [at for at, row in enumerate(rows) if row]
    return rows[filled[0] : filled[-1] + 1] if filled else []


def _is_foreign(above: list[Cells], baskets: list[Cells]) -> bool:
    """That a cell is in no basket says something only if most baskets share an item."""
    counts = Counter(item for basket in baskets for item in set(basket))
    sharing = [any(counts[item] > 1 for item in basket) for basket in baskets if basket]
    return 2 * sum(sharing) > len(sharing) and not any(counts[c] for row in above for c in row)
