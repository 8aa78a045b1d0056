"""JSON Lines: one message a line, passed on unparsed."""

import re
from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path

from basketwatch.errors import InputError
from basketwatch.sources.batch import Batch
from basketwatch.sources.files.file_bytes import BATCH_MESSAGES, origin_of, suffix
from basketwatch.sources.files.text import UNICODE, encoding_of, open_text

_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_NOT_UNICODE = "the line is not UTF-8; name the file's encoding, such as --encoding windows-1252"


def is_json_lines(path: Path) -> bool:
    """Whether the file's name says that it holds one JSON message a line."""
    return suffix(path) in (".jsonl", ".ndjson")


def json_batches(path: Path, encoding: str | None) -> Iterator[Batch]:
    """JSON is Unicode. So a stray byte costs one message, and says nothing about the others."""
    origin = origin_of(path)
    encoding = encoding or encoding_of(path, UNICODE)
    with open_text(path, encoding, "surrogateescape") as text:
        head = text.read(4096)
        if "\0" in head and not head.startswith('{"'):
            raise InputError("it holds NUL bytes; if it is text, name its --encoding")
        text.seek(0)
        filled = ((number, line) for number, line in enumerate(text, 1) if not line.isspace())
        if not (first := next(filled, None)):
            raise InputError("it is empty")
        for lines in batched(chain([first], filled), BATCH_MESSAGES, strict=False):
            numbers, texts = map(list, zip(*lines, strict=True))
            values = [line.rstrip("\n").encode("utf-8", "surrogateescape") for line in texts]
            stray = [at for at, t in enumerate(texts) if not t.isascii() and _STRAY_BYTE.search(t)]
            yield Batch(origin, values, numbers, dict.fromkeys(stray, _NOT_UNICODE))
