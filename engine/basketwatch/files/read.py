"""The two ways to read a file: as messages for the pipeline, or as baskets to mine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from basketwatch.blocks.batch import Batch
from basketwatch.errors import InputError
from basketwatch.files.content import origin_of, suffix
from basketwatch.files.grouping import group_rows
from basketwatch.files.jsonlines import is_json_lines, json_batches
from basketwatch.files.options import FileOptions
from basketwatch.files.output import coded_items, message_batches, skipped_rows
from basketwatch.files.plan import Plan, plan_reading
from basketwatch.files.rows import load_rows
from basketwatch.files.sql import Scratch, open_scratch
from basketwatch.files.tables import open_table
from basketwatch.files.vocabulary import Vocabulary
from basketwatch.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class FileBaskets:
    """A file's baskets, in its order. Basket `n` is `items[starts[n]:starts[n + 1]]`."""

    starts: "NDArray[np.int64]"
    items: "NDArray[np.uint32]"  # a basket may hold a code more than once
    labels: list[str]  # the text of each code
    skipped: list[tuple[int, str]]  # the line of each row that could not be used, and why


def read_messages(path: Path, settings: Settings, options: FileOptions) -> Iterator[Batch]:
    """A file as messages. A table gives its faulty rows, then its baskets in time order."""
    with _naming(path):
        if is_json_lines(path):
            yield from json_batches(path, options.encoding)
            return
        with open_scratch() as scratch:
            plan = _build_baskets(scratch, path, settings, options, needs_times=True)
            yield from message_batches(scratch, plan, settings, origin_of(path, options.sheet))


def read_baskets(path: Path, settings: Settings, options: FileOptions) -> FileBaskets:
    """A table's baskets, with or without times, less the items of `input.exclude`."""
    with _naming(path), open_scratch() as scratch:
        _build_baskets(scratch, path, settings, options, needs_times=False)
        return FileBaskets(*coded_items(scratch, settings.input.exclude), skipped_rows(scratch))


def _build_baskets(
    scratch: Scratch, path: Path, settings: Settings, options: FileOptions, *, needs_times: bool
) -> Plan:
    vocabulary = Vocabulary.of(settings, options)
    table = open_table(scratch, path, options, vocabulary)
    if suffix(path) == ".dat" and vocabulary.header_in(table.head) is None:
        options = replace(options, layout=options.layout or "baskets")
    plan = plan_reading(table, vocabulary, options)
    if needs_times and not plan.time:
        raise InputError(
            "it has no times, so its baskets cannot be put in blocks; mine it as a whole with "
            "`basketwatch mine`, or name the column with --time-column"
        )
    load_rows(scratch, table, plan, options.date_format, settings.blocks.timezone)
    group_rows(scratch, plan)
    return plan


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
