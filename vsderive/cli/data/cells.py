"""What one cell holds. In a text file it is text; in a workbook it may also be a number, a truth value or a date."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from vsderive.errors import InputError

Cell = str | float | date
Row = Sequence[Cell]

# "None", "?" and "-" can be the names of classes, so they are missing only among numbers and dates.
_MISSING_ANYWHERE = frozenset({"", ".", "na", "n/a", "#n/a", "<na>", "nan", "null"})
_MISSING = _MISSING_ANYWHERE | {"none", "nat", "?", "..", "-", "--", "–", "—"}


def tidy(cell: object) -> str:
    """One spelling for texts that look the same: single plain spaces, composed accents, no invisible characters."""
    text = repr(float(cell)).removesuffix(".0") if isinstance(cell, float) else str(cell)
    visible = re.sub("[\0\u00ad\u200b\u200e\u200f\ufeff]", "", text)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in _MISSING


def cell_error(column: pd.Series, row: int, problem: str) -> InputError:
    """A column's index holds the row numbers of the file."""
    return InputError(f"row {row}, column {column.name!r}: {str(column[row]).strip()[:60]!r} {problem}")


def without_codes(column: pd.Series, codes: Sequence[str] | None) -> pd.Series:
    """The column with the user's codes for a missing value made empty. The code -99 also covers -99.0 and -99,00."""
    if not codes or pd.api.types.is_datetime64_any_dtype(column):
        return column
    keys = set(map(_code_key, codes))
    is_coded = column.isin([cell for cell in column.unique() if _code_key(cell) in keys])
    return column.where(~is_coded, "" if column.dtype == object else np.nan)


def _code_key(cell: object) -> str | float:
    text = str(cell).strip().casefold().replace("−", "-")
    with suppress(ValueError):
        # Three digits after a comma may be thousands, so such a cell matches only as it is written.
        return float(re.sub(r",(?!\d{3}$)", ".", text))
    return text


def read_labels(column: pd.Series) -> np.ndarray:
    """None where a cell is missing. Labels that are all whole numbers are numbers, so that 1 and 1.0 are one class."""
    codes, distinct = pd.factorize(column)
    texts = list(map(tidy, distinct))
    present = [text for text in texts if not is_missing(text)]
    labels: list[object]
    if len(present) > 1 and all(re.fullmatch(r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?", text) for text in present):
        labels = [None if is_missing(text) else int(re.split("[.,]", text)[0]) for text in texts]
    else:
        labels = [None if text.lower() in _MISSING_ANYWHERE else text for text in texts]
    return np.array([*labels, None], dtype=object)[codes]  # the code of a null is -1
