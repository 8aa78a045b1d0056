"""Reads a file as messages for the pipeline, and takes a table through the steps to baskets."""

import warnings
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from pathlib import Path

from basketwatch.errors import InputError, blaming, shown
from basketwatch.settings import Settings
from basketwatch.sources.batch import Batch
from basketwatch.sources.files.coded import can_code, coded_batches
from basketwatch.sources.files.column_names import ColumnNames
from basketwatch.sources.files.file_bytes import origin_of, suffix
from basketwatch.sources.files.grouping import group_rows
from basketwatch.sources.files.json_flags import flagged_batches
from basketwatch.sources.files.jsonlines import is_json_lines
from basketwatch.sources.files.options import FileOptions
from basketwatch.sources.files.plan import TablePlan, plan_reading
from basketwatch.sources.files.rows import load_rows, odd_id
from basketwatch.sources.files.sql import Scratch, open_scratch
from basketwatch.sources.files.table_messages import basket_batches, fault_batches
from basketwatch.sources.files.tables import FileTable, open_table
from basketwatch.sources.files.text import Warn

_NO_TIMES = (
    "it has no times, so its baskets cannot be put in blocks; mine it as a whole with "
    "`basketwatch mine`, or name the column with --time-column"
)


def read_messages(
    path: Path,
    settings: Settings,
    options: FileOptions,
    warn: Warn = warnings.warn,
    *,
    coded: bool = False,
    needs_times: bool = True,
    meanwhile: Callable[[], object] = lambda: None,
) -> Generator[Batch]:
    """A file as messages. A table gives its faulty rows, then its baskets in time order.

    `warn` hears of guesses that may be wrong. `coded` batches are quicker, and only for a decoder.
    `meanwhile` is called when duckdb takes over a table, which leaves Python free for a thread.
    """

    def warn_of_file(text: str) -> None:
        warn(f"{path}: {text}")

    with blaming(path):
        if is_json_lines(path):
            yield from flagged_batches(path, settings, options, warn_of_file)
            return
        with open_scratch() as scratch:
            naming = ColumnNames.of(settings, options)
            table = open_table(scratch, path, options, naming.fit, warn_of_file)
            options = options_for(path, table, naming, options)
            plan = plan_reading(table, naming, options, warn_of_file)
            if needs_times and not plan.time:
                raise InputError(_NO_TIMES)
            meanwhile()
            load_rows(scratch, table, plan, options.date_format, settings)
            for remark in _remarks(scratch, plan):
                warn_of_file(remark)
            group_rows(scratch, plan)
            origin = origin_of(path, table.sheet)
            yield from fault_batches(scratch, plan, settings, origin)
            batches = coded_batches if coded and can_code(plan, settings) else basket_batches
            yield from batches(scratch, plan, settings, origin)


def _remarks(scratch: Scratch, plan: TablePlan) -> Iterator[str]:
    if plan.guesses:
        yield f"took {', '.join(plan.guesses)}"
    [(returns, last)] = scratch.run(
        "select count_if(fault is null and not bought), max(line) from rows"
    )
    if returns:
        yield f"left out {returns:,} line{'s' * (returns > 1)} with a quantity of 0 or less"
    footer = f"select id from sales where line = {last or 0} and {odd_id(plan)}"
    for (id_,) in scratch.run(footer):
        yield f"line {last}, with the id {shown(id_)}, is counted; if it is a footer, delete it"


def options_for(
    path: Path, table: FileTable, naming: ColumnNames, options: FileOptions
) -> FileOptions:
    """A FIMI file holds baskets, however even its rows are."""
    if suffix(path) == ".dat" and naming.header_in(table.head) is None:
        return replace(options, layout=options.layout or "baskets")
    return options
