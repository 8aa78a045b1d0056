"""Reads a table's versions and voids with the functions that read a message's.

A column has few distinct cells, so Python judges each once, and SQL joins the verdicts to the rows.
All that is decided here is how a table may spell a value.
"""

import re
from collections.abc import Callable
from datetime import tzinfo
from itertools import batched

from basketwatch.baskets.fields import FALSE, TRUE, VoidWhen, is_void
from basketwatch.baskets.times import version_number
from basketwatch.errors import InputError
from basketwatch.sources.files.sql import Scratch

_CELLS_AT_ONCE = 100_000
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,19})([.,]00?)?")  # three zeros could be a thousand
_TRUTHS = dict.fromkeys(TRUE, True) | dict.fromkeys(("", *FALSE), False)


def version_verdict(zone: tzinfo, cell: str) -> int:
    number = _WHOLE_NUMBER.fullmatch(cell)
    return version_number(zone, int(number[1]) if number else cell)


def void_verdict(void_when: VoidWhen, cell: str) -> bool:
    """Where `void_when` says which values are voids, a word such as "yes" is one value of many."""
    truths = _TRUTHS if void_when is None else {"true": True}
    return is_void(void_when, truths.get(cell.lower(), cell))


def judged(scratch: Scratch, rows: str, column: str, judge: Callable[[str], int]) -> str:
    """Make a table of each distinct cell of a column and its `verdict`, and return its name.

    `rows` is what follows `from` in a query. A verdict is a number, with 1 for true.
    It is null if the cell cannot be read.
    """

    def verdict(cell: str) -> int | None:
        try:
            return int(judge(cell))
        except InputError:
            return None

    table = f"{column}_verdicts"
    scratch.run(f"create or replace table {table} ({column} varchar, verdict bigint)")
    distinct = (cell for (cell,) in scratch.stream(f"select distinct {column} from {rows}"))
    for cells in batched(distinct, _CELLS_AT_ONCE, strict=False):
        scratch.insert(table, cells, list(map(verdict, cells)))
    return table
