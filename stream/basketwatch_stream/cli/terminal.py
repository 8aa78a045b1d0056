"""Standard error: notes and progress."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, cast

from basketwatch_stream.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def prepare_output() -> None:
    """What goes to a file is UTF-8, and a terminal that lacks a character is given its number."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


@cache  # so that a second call adds no second note
def announce_compiling() -> None:
    from basketwatch.mining.jit import on_first_compile

    on_first_compile(
        lambda: note("Compiling mining kernels; they are kept, if a folder can be written.")
    )


class _NoBars:
    """Takes any call and shows nothing, with no need to import rich."""

    def __getattr__(self, _name: str) -> Callable[..., None]:
        return lambda *_arguments, **_keywords: None


@contextmanager
def progress_bars(transient: bool = True) -> Iterator[Progress]:
    if transient and not sys.stderr.isatty():
        yield cast("Progress", _NoBars())
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=transient, redirect_stdout=False
    ) as bars:
        yield bars
