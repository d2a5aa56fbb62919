"""Cells as numbers. A cell such as 2.470 has two readings, and one is taken only where the file rules the other out."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from vsderive.cli.data.cells import Cell, cell_error, is_missing

_PLAIN = str.maketrans("−\u00a0\u202f\u2009’", "-   '")
_UNIT = re.compile(r"(?P<sign>[-+]?)(?P<before>[$€£¥₹]) ?(?P<late>.*)|(?P<early>.*?) ?(?P<after>[$€£¥₹%])")
_TRUTHS = {"true": 1.0, "false": 0.0}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


# For each decimal mark: the numbers written with it, and the translation that lets `float` read them.
_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_FOR_FLOAT = {".": str.maketrans("", "", " ',"), ",": str.maketrans(",", ".", " '.")}


def _digits_and_unit(cell: str) -> tuple[str, str]:
    text = cell.strip() if cell.isascii() else cell.strip().translate(_PLAIN)
    if (text[:1].isdigit() and text[-1].isdigit()) or not (match := _UNIT.fullmatch(text)):
        return text, ""
    return (match["sign"] + match["late"], match["before"]) if match["before"] else (match["early"], match["after"])


def _possible_marks(cell: str) -> list[str]:
    digits = _digits_and_unit(cell)[0]
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(digits)]


def is_number(cell: Cell) -> bool:
    return bool(_possible_marks(cell)) if isinstance(cell, str) else not isinstance(cell, date)


def evident_marks(cells: Iterable[Cell]) -> list[str]:
    """The decimal marks of the cells that can be read in only one way, the commoner first. 1,234 is no such cell."""
    marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    votes = [marks[0] for marks in map(_possible_marks, marked) if len(marks) == 1]
    return sorted(dict.fromkeys(votes), key=votes.count, reverse=True)


def read_numbers(column: pd.Series, decimal: str | None, file_marks: Collection[str], notes: list[str]) -> np.ndarray:
    """NaN where a cell is missing. `file_marks` are the decimal marks that the rest of the file shows."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        cells = column.to_numpy(dtype=object)
        mark = decimal or _decimal_mark(column, file_marks)
        plain = _plain_numbers(cells, mark)
        values = _cell_by_cell(column, mark, notes) if plain is None else plain
    if np.isinf(values).any():
        raise cell_error(column, column.index[np.isinf(values).argmax()], "is not a finite number")
    return values


def _decimal_mark(column: pd.Series, file_marks: Collection[str]) -> str:
    cells = column.to_numpy(dtype=object)
    if marks := evident_marks(cells[:1000]) or evident_marks(dict.fromkeys(cells)):
        return marks[0]
    if len(file_marks) == 1 and "." in file_marks:
        return "."
    doubtful = (row for row, cell in column.items() if isinstance(cell, str) and re.search(r"\d[.,]\d", cell))
    row = next((row for row in doubtful if is_number(column[row])), None)
    if row is None or len(file_marks) == 1:
        return "," if row is not None else "."
    problem = "could have a decimal mark or a thousands separator; give --decimal . or --decimal ,"
    raise cell_error(column, row, problem)


def _plain_numbers(cells: np.ndarray, mark: str) -> np.ndarray | None:
    """The common case, at the speed of C: text that `float` reads as we would."""
    with suppress(TypeError, ValueError):
        joined = "".join(cells.tolist())
        if "_" not in joined and (mark == "." or "." not in joined):
            plain = cells if mark == "." else np.array([cell.replace(",", ".") for cell in cells], object)
            return np.where(plain == "", "nan", plain).astype(float)
    return None


def _cell_by_cell(column: pd.Series, mark: str, notes: list[str]) -> np.ndarray:
    values = np.full(len(column), np.nan)
    first_row_of_unit: dict[str, int] = {}
    for index, (row, cell) in enumerate(column.items()):
        if isinstance(cell, date):
            raise cell_error(column, row, "is a date, and not a number")
        digits, unit = _digits_and_unit(cell) if isinstance(cell, str) else ("", "")
        if not isinstance(cell, str):
            values[index] = cell
        elif _NUMBER[mark].fullmatch(digits):
            values[index] = float(digits.translate(_FOR_FLOAT[mark]))
        elif cell.strip().lower() in _TRUTHS:
            values[index] = _TRUTHS[cell.strip().lower()]
        elif is_missing(digits):
            continue
        elif is_number(cell):
            raise cell_error(column, row, f"does not have the decimal mark {mark!r}")
        else:
            raise cell_error(column, row, "is not a number; if it stands for a missing value, name it with --missing")
        if values[index]:  # zero is zero in any unit
            first_row_of_unit.setdefault(unit, row)
    _check_units(column, first_row_of_unit, notes)
    return values


def _check_units(column: pd.Series, first_row_of_unit: dict[str, int], notes: list[str]) -> None:
    """A bare 20 among dollars is 20 dollars, but a bare 0.2 among percentages may well be 20%."""
    units = [unit for unit in first_row_of_unit if unit or "%" in first_row_of_unit]
    if len(units) > 1:
        first, second = (first_row_of_unit[unit] for unit in units[:2])
        raise cell_error(column, second, f"is not in the same unit as {str(column[first]).strip()!r} in row {first}")
    if units == ["%"]:
        notes.append(f"column {column.name!r} is in percent, so 50% is read as 50")
