"""Cells as numbers or labels. A column's index holds the row numbers of the file."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from vsderive.errors import InputError

MISSING_LABELS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
MISSING = MISSING_LABELS | {"none", "nat", ".", "?"}
_PLAIN = str.maketrans("−\u00a0\u202f\u2009’", "-   '")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def tidy(text: str) -> str:
    """One spelling for texts that look the same: single plain spaces, composed accents, no invisible characters."""
    visible = re.sub("[\0\u00ad\u200b\u200e\u200f\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip().translate(_PLAIN)) for pattern in _NUMBER.values())


def cell_error(column: pd.Series, row: int, problem: str) -> InputError:
    return InputError(f"row {row}, column {column.name!r}: {str(column[row]).strip()[:60]!r} {problem}")


def evident_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark of most of the cells that can be read in only one way. 1,234 is not among them."""
    votes = dict.fromkeys(_NUMBER, 0)
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell.strip().translate(_PLAIN))]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def read_numbers(column: pd.Series, decimal: str | None, usual: str | None, notes: list[str]) -> np.ndarray:
    """NaN where a cell is missing. `usual` is the decimal mark for a column that does not show its own."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = _from_text(column, decimal, usual, notes)
    if np.isinf(values).any():
        raise cell_error(column, column.index[np.isinf(values).argmax()], "is not a finite number")
    return values


def _from_text(column: pd.Series, decimal: str | None, usual: str | None, notes: list[str]) -> np.ndarray:
    cells = column.to_numpy(dtype=object)
    joined = "".join(cells.tolist())
    has_commas = "." not in joined and (decimal or evident_decimal(cells[:1000])) == ","
    if "_" not in joined and ((decimal or usual) != "," or "." not in joined):
        with suppress(ValueError):  # the common cases, at the speed of C
            plain = np.array([cell.replace(",", ".") for cell in cells], object) if has_commas else cells
            return np.where(plain == "", "nan", plain).astype(float)
    cells = [cell.strip().translate(_PLAIN) for cell in cells]
    mark = decimal or evident_decimal(cell for cell in cells[:100_000] if "," in cell or "." in cell)
    if mark is None:
        mark = _assumed_mark(column, cells, usual, notes)
    pattern, unmarked = _NUMBER[mark], str.maketrans(mark, ".", " '" + ".,".replace(mark, ""))
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        if pattern.fullmatch(cell):
            values[index] = float(cell.translate(unmarked))
        elif not is_missing(cell):
            problem = f"does not have the decimal mark {mark!r}" if is_number(cell) else "is not a number"
            raise cell_error(column, column.index[index], problem)
    return values


def _assumed_mark(column: pd.Series, cells: list[str], usual: str | None, notes: list[str]) -> str:
    doubtful = "[.,]" if usual == "," else ","
    index = next((index for index, cell in enumerate(cells) if re.search(doubtful, cell) and is_number(cell)), None)
    if index is not None and usual is None:
        problem = "could have a decimal comma or a thousands separator; give --decimal , or --decimal ."
        raise cell_error(column, column.index[index], problem)
    if index is not None:
        role = "the decimal mark" if str(usual) in cells[index] else "a thousands separator"
        notes.append(f"column {column.name!r}: the mark in {cells[index]} is read as {role}; --decimal changes that")
    return usual or "."


def read_labels(column: pd.Series) -> np.ndarray:
    """None where a cell is missing. Labels that are all numbers are numbers, so that 1 and 1.0 are one class."""
    codes, distinct = pd.factorize(column)
    texts = [tidy(str(label)) for label in distinct]
    labels: list[object] = [None if text.lower() in MISSING_LABELS else text for text in texts]
    if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?", str(label)) for label in labels if label is not None):
        labels = [None if label is None else int(re.split("[.,]", str(label))[0]) for label in labels]
    return np.array([*labels, None], dtype=object)[codes]  # the code of a null is -1
