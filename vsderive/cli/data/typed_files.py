"""Parquet, Stata and SPSS files, whose columns have names and types, and can be read one at a time."""

import glob
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from vsderive.errors import InputError, optional_module


@dataclass(frozen=True)
class TypedFile:
    names: list[str]
    read: Callable[[Sequence[int]], pd.DataFrame]
    """The columns at these positions, in their order."""


def parquet(path: Path, encoding: str | None) -> TypedFile:
    duckdb = optional_module("duckdb", "parquet", "a Parquet file")

    def query(sql: str) -> pd.DataFrame:
        with (
            _undamaged("Parquet", duckdb.Error),
            duckdb.connect(config={"autoinstall_known_extensions": False}) as database,
        ):
            # DuckDB would take * or [ in a path for a pattern, and a leading ~ or s3: for another place.
            return database.execute(sql, [glob.escape(str(path.resolve()))]).df()

    def read(positions: Sequence[int]) -> pd.DataFrame:
        columns = ", ".join(f"#{position + 1}" for position in positions)
        return query(f"SELECT {columns} FROM read_parquet(?, hive_partitioning = false)")

    # DuckDB renames a T that follows a t, so the names come from the schema. That lists nested parts too.
    names, nested = [], 0
    for name, children in query("SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)").to_numpy()[1:]:
        names += [] if nested else [name]
        nested += children - bool(nested)
    return TypedFile(names, read)


def stata(path: Path, encoding: str | None) -> TypedFile:
    with _undamaged("Stata"), pd.read_stata(path, iterator=True, compression=None) as reader:
        names = list(reader.variable_labels())

    def read(positions: Sequence[int]) -> pd.DataFrame:
        wanted = [names[position] for position in positions]
        with (
            _undamaged("Stata"),
            pd.read_stata(
                path, columns=wanted, convert_categoricals=False, chunksize=50_000, compression=None
            ) as parts,
        ):
            return pd.concat([*parts] or [pd.DataFrame(columns=wanted)])

    return TypedFile(names, read)


def spss(path: Path, encoding: str | None) -> TypedFile:
    pyreadstat = optional_module("pyreadstat", "spss", "an SPSS file")
    errors = pyreadstat.ReadstatError, pyreadstat.PyreadstatError
    with _undamaged("SPSS", *errors):
        names = pyreadstat.read_sav(str(path), metadataonly=True, encoding=encoding)[1].column_names

    def read(positions: Sequence[int]) -> pd.DataFrame:
        wanted = [names[position] for position in positions]
        with _undamaged("SPSS", *errors):
            return pyreadstat.read_sav(str(path), usecols=wanted, encoding=encoding)[0][wanted]

    return TypedFile(names, read)


READERS = {"parquet": parquet, "stata": stata, "spss": spss}


def as_cells(column: pd.Series) -> pd.Series:
    """A column of numbers or of dates as it is, and any other as the cells of a workbook would be."""
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    cells = column.astype(object).where(column.notna(), "")
    return cells.map(lambda cell: cell if isinstance(cell, int | float | date) else str(cell)).astype(object)


@contextmanager
def _undamaged(kind: str, *errors: type[Exception]) -> Iterator[None]:
    signs_of_damage: tuple[type[Exception], ...] = (ValueError, struct.error, *errors)
    try:
        yield
    except signs_of_damage as error:
        raise InputError(f"this {kind} file is damaged or cut short") from error
