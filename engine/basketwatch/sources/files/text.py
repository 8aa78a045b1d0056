"""Turns a file's bytes into text."""

import io
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from basketwatch.errors import shown
from basketwatch.sources.files.file_bytes import open_bytes
from basketwatch.sources.files.options import OptionError

Warn = Callable[[str], None]

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
WESTERN = "cp1252"
_SAMPLE_BYTES = 1 << 23


def encoding_of(path: Path, candidates: Sequence[str]) -> str | None:
    """None if the sample does not tell, as when it is ASCII."""
    import chardet

    with open_bytes(path) as file:
        found = chardet.detect(
            file.read(_SAMPLE_BYTES + 1),
            max_bytes=_SAMPLE_BYTES,
            compat_names=False,
            include_encodings=("ascii", *candidates),
            no_match_encoding=None,
        )
    return None if found["encoding"] == "ascii" else found["encoding"]


def composed(text: str) -> str:
    """With accents joined to their letters, and no-break spaces as plain ones."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


@contextmanager
def open_text(path: Path, encoding: str | None, errors: str = "strict") -> Iterator[TextIO]:
    """The file as text, with every kind of line end as a newline."""
    remedy = "name its --encoding, such as windows-1252"
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding or "utf-8-sig", errors)
        except LookupError:
            raise OptionError(f"{shown(encoding)} is not an encoding", "encoding", remedy) from None
        try:
            with text:
                yield text
        except UnicodeError:
            cause = f"it is not {encoding or 'UTF-8'} text throughout"
            raise OptionError(cause, "encoding", remedy) from None
