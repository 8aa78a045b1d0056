"""Takes the wanted columns out of a file, wherever its header is and however it is spelled."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from basketwatch.answers.levels import Catalogue
from basketwatch.blocks.fields import MAX_LABEL_LENGTH
from basketwatch.errors import InputError, shown
from basketwatch.lookups.grids import Grid, grids_in
from basketwatch.settings import CatalogueSettings, LookupSettings, titled

_HEAD_ROWS = 200
_ROUNDED = re.compile(r"[0-9][.,][0-9]+E\+[0-9]+")

Entries = dict[str, list[str]]  # a key → its other cells


class _Header(NamedTuple):
    grid: Grid  # read up to here
    cells: list[str]
    missing: list[str]


def read_catalogue(settings: CatalogueSettings) -> Catalogue:
    return catalogue_of(settings, entries_in(content_of(settings), settings))


def catalogue_of(settings: CatalogueSettings, entries: Entries) -> Catalogue:
    def column(at: int) -> dict[str, str]:
        return {item: cells[at] for item, cells in entries.items() if cells[at]}

    levels = {level: column(at) for at, level in enumerate(settings.levels)}
    return Catalogue(column(-1) if settings.name else {}, levels)


def content_of(settings: LookupSettings) -> bytes:
    with titled(settings):
        path = Path(settings.file)
        if not path.is_file():
            raise InputError("there is no such file; put it there, or correct the setting")
        try:
            return path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read it: {error.strerror}") from None


def entries_in(content: bytes, settings: LookupSettings) -> Entries:
    """The cells of `settings.columns`, by those of the first. A row with no key matches nothing."""
    with titled(settings):
        grids = grids_in(content, settings.sheet, settings.encoding)
        grid, header, _ = _chosen([_header(grid, settings.columns) for grid in grids])
        places = [_place(header, column) for column in settings.columns]
        entries: Entries = {}
        for line, row in grid.rows:
            if not grid.sheet and any(map(str.strip, row[len(header) :])):
                raise InputError(
                    f"line {line} has more cells than the header; quote the one with a separator"
                )
            key, *cells = (_tidy(row[at]) if at < len(row) else "" for at in places)
            if key:
                _check_entry(line, key, cells, entries.setdefault(key, cells))
        if not entries:
            raise InputError("it has no rows below its header; export it again")
        return entries


def _header(grid: Grid, columns: Sequence[str]) -> _Header:
    """The first row that names every column, or else the one that comes nearest."""
    seen = [_Header(grid, [], list(columns))]
    with suppress(InputError):  # quotes need not pair up under the wrong separator
        for _, row in islice(grid.rows, _HEAD_ROWS):
            names = set(map(_folded, row))
            seen.append(_Header(grid, row, [c for c in columns if _folded(c) not in names]))
            if not seen[-1].missing:
                break
    return min(seen, key=_distance)


def _distance(header: _Header) -> tuple[int, int]:
    return len(header.missing), -sum(map(bool, header.cells))


def _chosen(headers: Sequence[_Header]) -> _Header:
    sheets = [each.grid.sheet for each in headers if each.grid.sheet and not each.missing]
    if len(sheets) > 1:
        raise InputError(f"the sheets {', '.join(map(shown, sheets))} all fit; set sheet to one")
    best = min(headers, key=_distance)
    if not any(best.cells):
        raise InputError("it is empty; export it again")
    if best.missing:
        raise InputError(
            f"it has no column {shown(best.missing[0])}; in the settings, name one of "
            + ", ".join(shown(cell.strip()) for cell in best.cells[:20] if cell)
        )
    return best


def _place(header: list[str], column: str) -> int:
    alike = [at for at, cell in enumerate(header) if _folded(cell) == _folded(column)]
    places = [at for at in alike if header[at].strip() == column] or alike
    if len(places) > 1:
        raise InputError(f"the header has {shown(column)} twice; rename one")
    return places[0]


def _check_entry(line: int, key: str, cells: list[str], earlier: list[str]) -> None:
    if cells != earlier:
        now, before = next(pair for pair in zip(cells, earlier, strict=True) if pair[0] != pair[1])
        raise InputError(
            f"line {line} gives {shown(key)} {shown(now)}, and an earlier line {shown(before)}; "
            "keep one"
        )
    if _ROUNDED.fullmatch(key):
        raise InputError(
            f"line {line} has {shown(key)}, a code that a spreadsheet has rounded; export that "
            "column as text"
        )
    if max(map(len, cells)) > MAX_LABEL_LENGTH:
        raise InputError(f"line {line} has a cell of over {MAX_LABEL_LENGTH:,} characters; cut it")


def _tidy(cell: str) -> str:
    """Fixed-width exports pad with spaces or NULs."""
    return _composed(cell).replace("\xa0", " ").strip(" \t\r\n\0")


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(name: str) -> str:
    return "".join(filter(str.isalnum, _composed(name).casefold())) or name
