"""Reads a spreadsheet's rows as text."""

from collections.abc import Iterator
from pathlib import Path

from basketwatch.errors import InputError, shown
from basketwatch.files.content import open_bytes
from basketwatch.files.delimited import HEAD_ROWS, row_line
from basketwatch.files.sql import first_line
from basketwatch.files.vocabulary import Vocabulary
from basketwatch.validation import unknown


def sheet_lines(path: Path, name: str | None, vocabulary: Vocabulary) -> Iterator[str]:
    """The rewritten rows of the named sheet, or of the only one that holds sales."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with open_bytes(path) as file, CalamineWorkbook.from_filelike(file) as book:
            if name is not None and name not in book.sheet_names:
                raise unknown("sheet", name, book.sheet_names)
            sheets = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for title in ([name] if name else book.sheet_names)
            }
    except CalamineError as error:
        raise InputError(
            f"it is damaged, or is an archive to unpack and no workbook ({first_line(error)})"
        ) from None
    heads = {
        title: [[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
        for title, rows in sheets.items()
    }
    filled = [title for title, head in heads.items() if any(map(any, head))]
    titles = [each for each in filled if vocabulary.header_in(heads[each]) is not None] or filled
    if len(titles) > 1:
        raise InputError(f"choose one of the sheets {', '.join(map(shown, titles))} with --sheet")
    for row in sheets[titles[0]] if titles else ():
        yield row_line([_text(cell) for cell in row])


def _text(cell: object) -> str:
    # A spreadsheet keeps every number as a float, also the item 1001.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
