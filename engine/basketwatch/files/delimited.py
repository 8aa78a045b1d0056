"""Splits delimited text into cells, keeping every row on the line where an editor shows it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from basketwatch.errors import InputError
from basketwatch.files.content import suffix
from basketwatch.files.options import FileOptions
from basketwatch.files.text import Warn, open_text, table_encoding
from basketwatch.files.vocabulary import Vocabulary

# Every text table is rewritten as one row a line, with ASCII's separators in place of quoting.
RUN_START, ROW_BREAK, LINE_BREAK, CELL_BREAK = _BREAKS = ("\x1c", "\x1d", "\x1e", "\x1f")

HEAD_ROWS = 200
_CHUNK_CHARACTERS = 1 << 19


def row_line(cells: list[str]) -> str:
    return CELL_BREAK.join(cells).replace("\r", "").replace("\n", LINE_BREAK) + "\n"


def delimited_lines(
    path: Path, options: FileOptions, vocabulary: Vocabulary, warn: Warn
) -> Iterator[str]:
    """The file as rewritten rows, many at a time."""
    with open_text(path, options.encoding or table_encoding(path, warn)) as text:
        head = [line.removeprefix("\ufeff") for line in islice(text, HEAD_ROWS)]
        if head and "\0" in head[0].rstrip("\0\n"):
            raise InputError("it holds NUL bytes; if it is text, name its --encoding")
        if re.match(r'\s*(\{\s*"|\[\s*\{|<[?!a-z])', "".join(head)):
            raise InputError("it is JSON or markup, not a table; name JSON Lines files .jsonl")
        separator = {"tab": "\t", "space": " "}.get(options.separator or "", options.separator)
        if head and (declared := re.fullmatch(r"sep=(.)\n", head[0])):
            separator, head[0] = separator or declared[1], "\n"
        separator = separator or _separator(head, suffix(path), vocabulary)
        chunk, lines_before = "".join(head), 0
        while chunk:
            if any(mark in chunk for mark in _BREAKS):
                raise InputError("it holds control characters (0x1C to 0x1F); remove them")
            if '"' in chunk:
                rows = "".join(_unquoted(chunk, text, separator, lines_before))
            else:
                rows = _split(chunk, separator)
            yield rows
            lines_before += rows.count("\n")
            chunk = text.read(_CHUNK_CHARACTERS) + text.readline()


def _separator(head: list[str], extension: str, vocabulary: Vocabulary) -> str:
    """The one that uncovers a header, or else the one that splits the most rows."""

    def merit(separator: str) -> tuple[bool, int]:
        rows = [_lenient_cells(line, separator) for line in head]
        split = [row for row in rows if len(row) > 1]
        return any(map(vocabulary.item_columns, split)), len(split)

    best = max(";|," if extension == ".dat" else "\t;|,", key=merit)
    # Counted in rows, so that a title or a comment cannot choose the separator of those below.
    numeric = [line for line in head if "".join(line.split()).isdigit()]
    spaced = sum(" " in line.strip() for line in numeric)
    has_header, split_rows = merit(best)
    if has_header or split_rows > spaced:
        return best
    mostly_numbers = 2 * len(numeric) >= sum(not line.isspace() for line in head)
    if extension == ".dat" or (spaced and mostly_numbers):
        return " "
    return best if split_rows else ","


def _lenient_cells(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n")[: csv.field_size_limit()]
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _unquoted(chunk: str, rest: TextIO, separator: str, lines_before: int) -> Iterator[str]:
    """The rows that start in `chunk`. The last may run on into `rest`."""
    lines = io.StringIO(chunk).readlines()
    source = chain(lines, rest)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    at = 0
    while at < len(lines):
        if '"' not in lines[at]:
            yield _split(next(source), separator)
            at += 1
            continue
        start = reader.line_num
        try:
            cells = next(reader)
        except csv.Error as error:
            # Text after a closing quote is harmless. An open quote would swallow other rows.
            if reader.line_num > start + 1 or "expected after" not in str(error):
                raise InputError(
                    f"the quote that opens on line {lines_before + at + 1} is not closed; "
                    "close or remove it"
                ) from None
            cells = _lenient_cells(lines[at], separator)
        yield row_line(cells) + "\n" * (reader.line_num - start - 1)
        at += reader.line_num - start


def _split(text: str, separator: str) -> str:
    return (text.replace("\t", " ") if separator == " " else text).replace(separator, CELL_BREAK)
