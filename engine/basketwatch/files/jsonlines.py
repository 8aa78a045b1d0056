"""JSON Lines: one message a line, passed on unparsed."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from basketwatch.blocks.batch import Batch
from basketwatch.errors import InputError
from basketwatch.files.content import BATCH_MESSAGES, open_text, origin_of, suffix


def is_json_lines(path: Path) -> bool:
    """Whether the file's name says that it holds one JSON message a line."""
    return suffix(path) in (".jsonl", ".ndjson")


def json_batches(path: Path, encoding: str | None) -> Iterator[Batch]:
    origin = origin_of(path)
    # A stray byte passes through unchanged, so that it costs one message and not the file.
    with open_text(path, encoding, "surrogateescape") as text:
        head = text.read(4096)
        if "\0" in head and not head.startswith('{"'):
            raise InputError("it is not UTF-8 text; if it is UTF-16, say --encoding utf-16")
        text.seek(0)
        filled = ((number, line) for number, line in enumerate(text, 1) if not line.isspace())
        if not (lines := list(islice(filled, BATCH_MESSAGES))):
            raise InputError("it is empty")
        while lines:
            values = [line.rstrip("\n").encode("utf-8", "surrogateescape") for _, line in lines]
            yield Batch(origin, values, [number for number, _ in lines])
            lines = list(islice(filled, BATCH_MESSAGES))
