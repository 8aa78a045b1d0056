"""The ways to see a file as rows of text: one for each sheet, or for each likely separator."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from basketwatch.errors import InputError, shown
from basketwatch.validation import unknown

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


class Grid(NamedTuple):
    """Rows, each with the line that it starts on."""

    rows: Iterator[tuple[int, list[str]]]
    sheet: str | None = None


def grids_in(content: bytes, sheet: str | None, encoding: str | None) -> list[Grid]:
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (EOFError, OSError, zlib.error):
            raise InputError("it is not whole gzip data; copy the file again") from None
    if content.startswith(b"PAR1"):
        return [Grid(enumerate(_parquet_rows(content)))]
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _sheets(content, sheet)
    text = _decoded(content, encoding)
    return [Grid(_separated(text, separator)) for separator in ",;\t|"]


def _decoded(content: bytes, encoding: str | None) -> str:
    try:
        return content.decode(encoding or _likely_encoding(content)).lstrip("\ufeff")
    except LookupError:
        raise InputError(f'encoding {shown(encoding)} is unknown; try "windows-1252"') from None
    except UnicodeError:
        raise InputError(
            f"it is not {encoding or 'UTF-8'} text; save it as UTF-8, or set its encoding, such as "
            'encoding = "windows-1250"'
        ) from None


def _likely_encoding(content: bytes) -> str:
    import chardet

    found = chardet.detect(
        content,
        max_bytes=len(content) + 1,
        compat_names=False,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        empty_input_encoding="utf-8",
    )
    return found["encoding"] or "utf-8"


def _separated(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text, newline=None).readlines()
    options: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    reader = csv.reader(lines, strict=True, **options)
    while (start := reader.line_num) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            # A cell such as "Big" Cola can be read. One that runs over lines may hide other rows.
            if reader.line_num > start + 1 or "expected after" not in str(error):
                raise InputError(f"line {start + 1} has an unmatched quote; remove it") from None
            cells = next(csv.reader([lines[start].rstrip("\n")], **options))
        yield start + 1, cells


def _sheets(content: bytes, wanted: str | None) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted and wanted not in book.sheet_names:
            raise unknown("sheet", wanted, book.sheet_names)
        return [
            Grid(enumerate(_sheet_rows(book, name), 1), name)
            for name in ([wanted] if wanted else book.sheet_names)
        ]
    except CalamineError:
        raise InputError("it is not a workbook that can be read; save it again") from None


def _sheet_rows(book: Any, name: str) -> list[list[str]]:
    """A category that is merged down its items' rows belongs to each of them."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _parquet_rows(content: bytes) -> list[list[str]]:
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect() as database:
        (copy := Path(folder, "lookup.parquet")).write_bytes(content)
        try:
            table = database.read_parquet(str(copy))
            cells = (
                f"#{at}" if str(kind) in ("FLOAT", "DOUBLE") else f"#{at}::varchar"
                for at, kind in enumerate(table.types, 1)
            )
            rows = table.select(", ".join(cells)).fetchall()
            return [table.columns, *(list(map(_cell_text, row)) for row in rows)]
        except duckdb.Error:
            raise InputError("it is not Parquet that can be read; write it again") from None


def _cell_text(cell: object) -> str:
    """Sheets and data frames keep the item 1001 as 1001.0, and a gap as NaN."""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)
