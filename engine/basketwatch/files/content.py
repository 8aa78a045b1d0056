"""A file's bytes and text, gzipped or not, and the errors of getting at them."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import xxhash

from basketwatch.blocks.batch import Origin
from basketwatch.errors import InputError, shown

BATCH_MESSAGES = 20_000


def suffix(path: Path) -> str:
    """The extension that tells the format: ".csv" for Sales.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.is_dir():
            raise InputError("it is a folder; name the files in it")
        if path.exists() and not path.is_file():
            raise InputError("it is a pipe or a device, which cannot be read twice; save it first")
        with path.open("rb") as file:
            packed = file.peek(2)[:2] == b"\x1f\x8b"
            yield cast(BinaryIO, gzip.GzipFile(fileobj=file)) if packed else file
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("the gzip data is cut short or damaged; copy the file again") from None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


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
                f"it is not {encoding or 'UTF-8'} text; name its encoding, such as "
                "--encoding windows-1252 or --encoding utf-16"
            ) from None


def origin_of(path: Path, sheet: str | None = None) -> Origin:
    """Hashes the unpacked bytes, so that a file is the same one renamed or gzipped."""
    digest = xxhash.xxh3_64((sheet or "").encode())
    with open_bytes(path) as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return Origin(digest.hexdigest(), {"file": str(path)})
