"""The rows of one sheet of an Excel or OpenDocument workbook, with each cell's type kept."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from vsderive.cli.data.cells import Cell, Row
from vsderive.cli.data.header import SAMPLE, name_key
from vsderive.cli.data.numbers import is_number
from vsderive.errors import InputError, suggestion


def sheet_rows(path: Path, sheet: str | None, wanted: Sequence[str], notes: list[str]) -> list[Row]:
    """The sheet asked for, or else the first visible one that has the most of the wanted names, and a number."""
    keys = {name_key(name) for name in wanted if not name.isdecimal()}

    def score(name: str) -> tuple[int, bool]:
        top = {cell for row in sheets[name][:SAMPLE] for cell in row}
        return len(keys & set(map(name_key, top))), any(map(is_number, top))

    sheets = _read_sheets(path, sheet)
    best = max(sheets, key=score, default="")
    if len(sheets) > 1:
        notes.append(f"read the sheet {best!r}; --sheet chooses among {', '.join(sheets)}")
    return sheets.get(best, [])


def _read_sheets(path: Path, sheet: str | None) -> dict[str, list[Row]]:
    try:
        with path.open("rb") as file:  # given a path, the library would trust its ending
            book = CalamineWorkbook.from_filelike(file)
        if sheet is None:
            names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        elif not (names := [name for name in book.sheet_names if name.casefold() == sheet.casefold()]):
            raise InputError(f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        sheets: dict[str, list[Row]] = {}
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            sheets[name] = [
                tuple(map(_cell, row)) for row in cells.to_python(skip_empty_area=False, preserve_errors=True)
            ]
        return sheets
    except CalamineError as error:
        raise InputError(f"this is not a workbook that can be read ({error})") from error


def _cell(cell: object) -> Cell:
    if isinstance(cell, CellError):
        return cell.value
    return cell if isinstance(cell, int | float | date) else str(cell)
