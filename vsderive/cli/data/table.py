"""The columns that a command asks for, read from a data file."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vsderive.cli.data import cells, dates
from vsderive.cli.data.columns import Columns, opened
from vsderive.cli.data.dates import Calendar
from vsderive.cli.data.dialect import Dialect
from vsderive.cli.data.header import name_key
from vsderive.cli.data.numbers import evident_marks, is_number, read_numbers
from vsderive.cli.data.summaries import summary_rows
from vsderive.errors import InputError
from vsderive.estimators.data.categories import Categories, categories_of

_TEXT_ROLES = ("label", "group", "category")


@dataclass(frozen=True)
class Table:
    """The complete rows, indexed by their numbers in the file. A column with a calendar holds days since 1970.

    One with categories holds their numbers.
    """

    X: pd.DataFrame
    y: Any  # a Series, or None for a density
    weights: np.ndarray | None
    groups: np.ndarray | None
    treatment: np.ndarray | None
    calendars: dict[str, Calendar]
    dropped: int
    decimal_marks: Collection[str]
    categories: dict[str, Categories]


def read_table(
    path: Path,
    dialect: Dialect,
    x: Sequence[str],
    y: str | None = None,
    weights: str | None = None,
    labels: bool = False,
    groups: str | None = None,
    treatment: str | None = None,
    categories: bool = False,
) -> Table:
    """Columns go by name, in any letter case, or by position from 1. With `labels`, y is any text.

    With `categories`, so is an x in which most cells are words.
    """
    roles = [(name, "x or category" if categories else "x") for name in x] + [
        (y, "label" if labels else "number"),
        (weights, "weight"),
    ]
    roles += [(groups, "group"), (treatment, "treatment")]
    wanted = [(name, role) for name, role in roles if name is not None]
    with _reading(path) as notes, opened(path, dialect, [name for name, _ in wanted], notes) as file:
        reader = _Reader(file, dialect, notes)
        every_row = reader.read(wanted)
        frame = _complete(every_row, notes)
        found = {name: categories_of(frame.iloc[:, axis], name) for axis, name in reader.categorical.items()}
    X, target = frame.iloc[:, : len(x)], None if y is None else frame.iloc[:, len(x)].infer_objects()
    further = {role: frame.iloc[:, index].to_numpy() for index, (_, role) in enumerate(wanted) if index >= len(x)}
    counts, members, received = (further.get(role) for role in ("weight", "group", "treatment"))
    dropped = len(every_row) - len(frame)
    return Table(_coded(X, found), target, counts, members, received, reader.calendars, dropped, reader.marks, found)


def read_points(path: Path, dialect: Dialect, x: Sequence[str], like: Table) -> pd.DataFrame:
    """The x columns of another file: by their names; else all of a file with no header; else as they were asked for."""
    names = list(like.X.columns)
    with _reading(path) as notes, opened(path, dialect, names, notes) as file:
        if not set(map(name_key, names)) <= set(map(name_key, file.names)):
            is_bare = file.names == [""] * len(names)
            names = [str(position + 1) for position in range(len(names))] if is_bare else list(x)
        reader = _Reader(file, dialect, notes, like.decimal_marks)
        frame = reader.read(
            [(name, "category" if own in like.categories else "x") for name, own in zip(names, like.X, strict=True)]
        )
        for own, name in zip(frame, like.X.columns, strict=True):
            if (own in reader.calendars) != (name in like.calendars):
                raise InputError(f"the column {name!r} holds dates in one file and numbers in the other")
        return _coded(_complete(frame, notes).set_axis(like.X.columns, axis=1), like.categories)


def _coded(X: pd.DataFrame, categories: dict[str, Categories]) -> pd.DataFrame:
    X = X.copy(deep=False)
    for name, each in categories.items():
        X[name] = each.codes(X[name], name)
    return X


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


class _Reader:
    """Turns cells into values. `companion_marks` are the decimal marks of the data that a file of points goes with."""

    def __init__(
        self, file: Columns, dialect: Dialect, notes: list[str], companion_marks: Collection[str] = ()
    ) -> None:
        self.file, self.dialect, self.notes = file, dialect, notes
        self.calendars: dict[str, Calendar] = {}
        self.categorical: dict[int, str] = {}
        self.marks = set(file.decimal_marks)
        # Points for data with decimal commas may be typed in either way, so a bare 1.000 stays in doubt.
        self.companion_marks = {".", *companion_marks} if companion_marks else set()

    def read(self, wanted: Sequence[tuple[str, str]]) -> pd.DataFrame:
        """One column for each name and role, with NaN or None where a value is missing, and without summary rows."""
        positions = [self.file.position(name) for name, _ in wanted]
        body = self.file.read(positions)
        # The groups may be a column that is also an x, such as the year.
        distinct = [column.name for column, (_, role) in zip(body.columns, wanted, strict=True) if role != "group"]
        if twice := [name for name in distinct if distinct.count(name) > 1]:
            raise InputError(f"the column {twice[0]!r} is asked for twice")
        columns = [cells.without_codes(column, self.dialect.missing) for column in body.columns]
        roles = [self._settled(column, role) for column, (_, role) in zip(columns, wanted, strict=True)]
        self.categorical = {axis: str(columns[axis].name) for axis, role in enumerate(roles) if role == "category"}
        self.marks |= {mark for column in columns for mark in evident_marks(column.iloc[:200])}
        # A caption that stands where a number should shows by itself that its row is no data.
        numeric = [column for column, role in zip(columns, roles, strict=True) if role not in _TEXT_ROLES]
        captioned = [row for row, text in body.captions.items() if any(each.get(row) == text for each in numeric)]
        if 2 * len(captioned) > len(columns[0]):
            captioned = []
        values = [self._values(column.drop(captioned), role) for column, role in zip(columns, roles, strict=True)]
        frame = pd.concat(values, axis=1)
        if self.file.may_hold_summaries:
            numbers = frame.drop(columns=list(self.calendars)).select_dtypes(float)
            captioned += summary_rows(numbers, body.captions)
        if captioned:
            self.notes.append(f"skipped the totals or other summaries in {_listed(sorted(captioned))}")
        return frame.drop(captioned, errors="ignore")

    def _settled(self, column: pd.Series, role: str) -> str:
        """A column that is mostly numbers stays one, so that a bad cell in it is an error."""
        if role != "x or category":
            return role
        if not pd.api.types.is_bool_dtype(column):
            if pd.api.types.is_numeric_dtype(column) or dates.holds_dates(column, self.dialect.date_format):
                return "x"
            glimpse = column.dropna().iloc[:: len(column) // 500 + 1]
            texts = [text for text in map(cells.tidy, glimpse) if not cells.is_missing(text)]
            if 2 * sum(map(is_number, texts)) >= len(texts):
                return "x"
        self.notes.append(f"column {column.name!r} holds categories")
        return "category"

    def _values(self, column: pd.Series, role: str) -> pd.Series:
        if role == "category":
            values = np.array([label if label is None else str(label) for label in cells.read_labels(column)], object)
        elif role in _TEXT_ROLES:
            values = cells.read_labels(column)
        elif role == "x" and dates.holds_dates(column, self.dialect.date_format):
            values, self.calendars[str(column.name)] = dates.read_dates(column, self.dialect.date_format)
            self.notes.append(f"column {column.name!r} holds dates, so its bandwidth is in days")
        elif pd.api.types.is_datetime64_any_dtype(column):
            raise InputError(f"column {column.name!r} holds dates, which only --x can take")
        else:
            values = read_numbers(column, self.dialect.decimal, self.marks or self.companion_marks, self.notes)
        if role == "weight" and (values < 0).any():
            raise cells.cell_error(column, column.index[(values < 0).argmax()], "is a negative weight")
        return pd.Series(values, column.index, values.dtype, column.name)


def _complete(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if frame.empty:
        raise InputError("there are no rows of data")
    missing = frame.isna()
    if missing.all().any():
        raise InputError(f"the column {missing.all().idxmax()!r} has no values")
    if len(rows := frame.index[missing.any(axis=1)]):
        notes.append(f"dropped {len(rows)} of {len(frame)} rows with missing values ({_listed(rows)})")
    if len(rows) == len(frame):
        raise InputError("every row has a missing value")
    return frame.dropna()


def _listed(rows: Sequence[int]) -> str:
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:5]))}{', ...' * (len(rows) > 5)}"
