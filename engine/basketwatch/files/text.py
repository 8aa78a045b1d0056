"""Turns a file's bytes into text."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from basketwatch.errors import InputError, shown
from basketwatch.files.content import CHUNK_BYTES, open_bytes

Warn = Callable[[str], None]

UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
WESTERN = "cp1252"


def telling_lines(path: Path, *, search: bool) -> bytes:
    """The first line and, with `search`, the first that is not ASCII. Nothing if all is ASCII."""
    with open_bytes(path) as file:
        first = file.readline(CHUNK_BYTES)
        if b"\0" in first or not first.isascii():
            return first
        while search and (chunk := file.read(CHUNK_BYTES) + file.readline(CHUNK_BYTES)):
            if not chunk.isascii():
                return first + next(line for line in io.BytesIO(chunk) if not line.isascii())
    return b""


def encoding_of(sample: bytes, candidates: Sequence[str]) -> str | None:
    import chardet

    return chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        compat_names=False,
        include_encodings=candidates,
        no_match_encoding=None,
    )["encoding"]


def table_encoding(path: Path, warn: Warn) -> str | None:
    """Any one-byte encoding passes for Windows-1252, so the user is shown what it gave."""
    sample = telling_lines(path, search=True)
    encoding = encoding_of(sample, (*UNICODE, WESTERN)) if sample else None
    if encoding == WESTERN:
        words = re.findall(r"[^\x00-\x40|]+", sample.decode(encoding))
        example = next((word for word in words if not word.isascii()), "")
        warn(f"read as Windows-1252, giving {shown(example)}; if that is wrong, name an --encoding")
    return encoding


@contextmanager
def open_text(path: Path, encoding: str | None, errors: str = "strict") -> Iterator[TextIO]:
    """The file as text, with every kind of line end as a newline."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding or "utf-8-sig", errors)
        except LookupError:
            raise InputError(f"--encoding {shown(encoding)} is not an encoding") from None
        try:
            with text:
                yield text
        except UnicodeError:
            raise InputError(
                f"it is not {encoding or 'UTF-8'} text throughout; save it as UTF-8, or name its "
                "encoding, such as --encoding windows-1250"
            ) from None
