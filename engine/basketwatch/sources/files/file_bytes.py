"""A file's bytes, gzipped or not, and the errors of getting at them."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import xxhash

from basketwatch.errors import InputError
from basketwatch.sources.batch import Origin

BATCH_MESSAGES = 20_000
CHUNK_BYTES = 1 << 20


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
    except EOFError, zlib.error, gzip.BadGzipFile:
        raise InputError("the gzip data is cut short or damaged; copy the file again") from None
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def origin_of(path: Path, sheet: str = "") -> Origin:
    """Hashes the unpacked bytes, so that a file is the same one renamed or gzipped."""
    digest = xxhash.xxh3_64(sheet.encode())
    with open_bytes(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return Origin(digest.hexdigest(), {"file": str(path)})
