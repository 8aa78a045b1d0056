"""Reads a table's quantities, versions and voids with the functions that read a message's.

A column has few distinct cells, so Python judges each once, and SQL joins the verdicts to the rows.
All that is decided here is how a table may spell a value.
"""

import re
from collections.abc import Callable
from datetime import tzinfo

import orjson

from basketwatch.baskets.fields import FALSE, TRUE, VoidWhen, is_void, quantity_of
from basketwatch.baskets.times import version_number
from basketwatch.errors import InputError
from basketwatch.sources.files.sql import PADDING, Scratch, literal

_CELLS_AT_ONCE = 100_000
_SPACES = " \xa0\u2000-\u200a\u202f\u3000"
# Such as "(2)", "2-", "1 000" or "1,5 kg".
_AMOUNT = re.compile(rf"[-+−(]?[\d.,'{_SPACES}]*\d[.,]* ?[-−)]? ?[^\W\d_]*\.?")
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,19})([.,]00?)?")  # three zeros could be a thousand
_TRUTHS = dict.fromkeys(TRUE, True) | dict.fromkeys(("", *FALSE), False)


def quantity_verdict(cell: str) -> bool:
    cell = cell.strip(PADDING)
    if _AMOUNT.fullmatch(cell):
        # Only the sign matters, so it makes no difference whether "1.234" is one or a thousand.
        cell = ("-" if re.search("[-−(]", cell) else "") + re.sub(r"\D", "", cell)
    return quantity_of(cell) > 0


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

    def unnested(values: object, kind: str) -> str:
        return f"unnest({literal(orjson.dumps(values).decode())}::json::{kind}[])"

    table = f"{column}_verdicts"
    scratch.run(f"create table {table} ({column} varchar, verdict bigint)")
    with scratch.database.cursor() as writer:
        distinct = scratch.database.execute(f"select distinct {column} from {rows}")
        while cells := [cell for (cell,) in distinct.fetchmany(_CELLS_AT_ONCE)]:
            verdicts = unnested(list(map(verdict, cells)), "bigint")
            writer.execute(f"insert into {table} select {unnested(cells, 'varchar')}, {verdicts}")
    return table
