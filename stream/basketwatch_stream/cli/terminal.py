"""Standard error: notes and progress. Users' text is shown as text, never obeyed."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

# Control characters, line separators, and those that change the direction of writing.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def prepare_output() -> None:
    """What goes to a file is UTF-8, and a terminal that lacks a character is given its number."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def announce_compiling() -> None:
    from basketwatch.mining.jit import on_first_compile

    on_first_compile(lambda: note("Compiling the mining kernels; this happens only once."))


@contextmanager
def progress_bars(transient: bool = True) -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    hidden = transient and not console.is_terminal
    with progress.Progress(
        *columns, console=console, transient=transient, disable=hidden, redirect_stdout=False
    ) as bars:
        yield bars
