"""The columns that a command asks for, read from a data file."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsderive.cli.data import cells, dates, sources
from vsderive.cli.data.dates import Calendar
from vsderive.cli.data.header import as_frame, name_key
from vsderive.cli.data.sources import Dialect
from vsderive.errors import InputError, nearest


@dataclass(frozen=True)
class Data:
    """The complete rows, indexed by their numbers in the file. A column with a calendar holds days since 1970."""

    X: pd.DataFrame
    y: Any  # a Series, or None for a density
    weights: np.ndarray | None
    calendars: dict[str, Calendar]
    dropped: int


def read_data(
    path: Path,
    dialect: Dialect,
    x: Sequence[str],
    y: str | None = None,
    weights: str | None = None,
    labels: bool = False,
) -> Data:
    """Columns go by name, in any letter case, or by position from 1. With `labels`, y is any text."""
    wanted = [*x, *(name for name in (y, weights) if name is not None)]
    with _reading(path) as notes:
        table = Table(path, dialect, wanted, notes)
        positions = list(map(table.position, wanted))
        if len(set(positions)) < len(positions):
            twice = next(position for position in positions if positions.count(position) > 1)
            raise InputError(f"the column {table.column(twice).name!r} is asked for twice")
        found = [table.column(position) for position in positions]
        columns = [table.values(column) for column in found[: len(x)]]
        if y is not None:
            target = found[len(x)]
            columns.append(_series(cells.read_labels(target), target) if labels else table.numbers(target))
        if weights is not None:
            columns.append(table.numbers(found[-1]))
            if (columns[-1] < 0).any():
                raise cells.cell_error(found[-1], (columns[-1] < 0).idxmax(), "is a negative weight")
        frame = _complete(columns, notes)
    X, target = frame.iloc[:, : len(x)], None if y is None else frame.iloc[:, len(x)].infer_objects()
    counts = None if weights is None else frame.iloc[:, -1].to_numpy()
    return Data(X, target, counts, table.calendars, len(table.frame) - len(frame))


def read_points(path: Path, dialect: Dialect, x: Sequence[str], like: Data) -> pd.DataFrame:
    """The x columns of another file: by their names; else all of a file with no header; else as they were asked for."""
    with _reading(path) as notes:
        names = list(like.X.columns)
        table = Table(path, dialect, names, notes)
        if not set(map(name_key, names)) <= set(map(name_key, table.names)):
            is_bare = table.names == [""] * len(names)
            names = [str(position + 1) for position in range(len(names))] if is_bare else list(x)
        columns = [table.values(table.column(table.position(name))) for name in names]
        for column, name in zip(columns, like.X.columns, strict=True):
            if (column.name in table.calendars) != (name in like.calendars):
                raise InputError(f"the column {name!r} holds dates in one file and numbers in the other")
        return _complete(columns, notes).set_axis(like.X.columns, axis=1)


@contextmanager
def _reading(path: Path) -> Iterator[list[str]]:
    """Name the file in an error, and say aloud what was noted."""
    source, notes = "standard input" if str(path) == "-" else path, list[str]()
    try:
        yield notes
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    finally:
        for note in notes:
            print(f"{source}: {note}", file=sys.stderr)


class Table:
    def __init__(self, path: Path, dialect: Dialect, wanted: Sequence[str], notes: list[str]) -> None:
        self.dialect, self.notes, self.separator = dialect, notes, ""
        self.calendars: dict[str, Calendar] = {}
        if dialect.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {dialect.decimal!r}")
        content = sources.read_bytes(path)
        if sources.is_parquet(content):
            self.frame = sources.read_parquet(content)
            self.frame.index += 1
        elif sources.is_workbook(content):
            self.frame = as_frame(self._sheet(content, wanted), "", wanted, dialect.header, notes)
        else:
            rows, self.separator = sources.text_rows(content, dialect)
            self.frame = as_frame(rows, self.separator, wanted, dialect.header, notes)
        self.names = list(self.frame.columns)

    def _sheet(self, content: bytes, wanted: Sequence[str]) -> list[sources.Row]:
        """The first sheet that has the most of the names asked for, and a number."""

        def score(name: str) -> tuple[int, bool]:
            top = {cell for row in sheets[name][: sources.SAMPLE] for cell in row}
            return len(keys & set(map(name_key, top))), any(map(cells.is_number, top))

        sheets = dict(sources.read_sheets(content, self.dialect.sheet))
        keys = {name_key(name) for name in wanted if not name.isdecimal()}
        best = max(sheets, key=score, default="")
        if len(sheets) > 1:
            self.notes.append(f"read the sheet {best!r}; --sheet chooses among {', '.join(sheets)}")
        return sheets.get(best, [])

    def position(self, wanted: str) -> int:
        exact = [index for index, name in enumerate(self.names) if name == wanted]
        matches = exact or [index for index, name in enumerate(self.names) if name_key(name) == name_key(wanted)]
        if len(matches) == 1 and wanted:
            return matches[0]
        if len(matches) > 1 and wanted:
            positions = " and ".join(str(index + 1) for index in matches)
            raise InputError(f"the columns {positions} are all called {wanted!r}; choose one by its position")
        if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        if not any(self.names):
            raise InputError(f"there is no column {wanted!r}. With no header, the columns are 1 to {len(self.names)}.")
        listing = ", ".join(f"{index + 1} {name[:60]!r}" for index, name in enumerate(self.names[:200]) if name)
        guess = f" Did you mean {likely!r}?" if (likely := nearest(wanted, self.names)) else ""
        raise InputError(f"there is no column {wanted!r}.{guess} The columns are: {listing}.")

    def column(self, position: int) -> pd.Series:
        """Typed numbers or dates, or else text; under a name that no other column has."""
        column, name = self.frame.iloc[:, position], self.names[position]
        if not name or self.names.count(name) > 1:
            name = f"{name or 'column'} {position + 1}"
        is_typed = pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column)
        if not is_typed and not self.separator:
            column = column.astype(object).where(column.notna(), "").map(str)
        return column.rename(name)

    def values(self, column: pd.Series) -> pd.Series:
        """Numbers, or dates as days."""
        if not dates.holds_dates(column, self.dialect.date_format):
            return self.numbers(column)
        days, self.calendars[str(column.name)] = dates.read_dates(column, self.dialect.date_format)
        self.notes.append(f"column {column.name!r} holds dates, so its bandwidth is in days")
        return _series(days, column)

    def numbers(self, column: pd.Series) -> pd.Series:
        if pd.api.types.is_datetime64_any_dtype(column):
            raise InputError(f"column {column.name!r} holds dates, which only --x can take")
        return _series(cells.read_numbers(column, self.dialect.decimal, self._usual_decimal(), self.notes), column)

    def _usual_decimal(self) -> str | None:
        """The mark that the file's other cells show, or else the one that goes with its separator."""
        sample = (cell for cell in self.frame.iloc[:200, :50].to_numpy(dtype=object).flat if isinstance(cell, str))
        marked = [cell for cell in sample if "," in cell or "." in cell]
        by_separator = {",": ".", ";": "," if any("," in cell and cells.is_number(cell) for cell in marked) else "."}
        is_split = len(self.names) > 1
        return cells.evident_decimal(marked) or (by_separator.get(self.separator) if is_split else None)


def _series(values: np.ndarray, like: pd.Series) -> pd.Series:
    return pd.Series(values, like.index, values.dtype, like.name)


def _complete(columns: list[pd.Series], notes: list[str]) -> pd.DataFrame:
    frame = pd.concat(columns, axis=1)
    if frame.empty:
        raise InputError("there are no rows of data")
    missing = frame.isna()
    if missing.all().any():
        raise InputError(f"the column {missing.all().idxmax()!r} has no values")
    if len(rows := frame.index[missing.any(axis=1)]):
        shown = ", ".join(map(str, rows[:5])) + ", ..." * (len(rows) > 5)
        notes.append(
            f"dropped {len(rows)} of {len(frame)} rows with missing values (row{'s' * (len(rows) > 1)} {shown})"
        )
    if len(rows) == len(frame):
        raise InputError("every row has a missing value")
    return frame.dropna()
