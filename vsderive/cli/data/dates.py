"""Dates as days since 1970, which is also how matplotlib counts them."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from vsderive.cli.data.cells import cell_error, is_missing, is_number
from vsderive.errors import InputError

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{4}}[-/]\d\d?(?:$|[-/]\d)|\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|(?:\w+,? )?(?:\d\d?\.?[- ])?{_MONTH}\.?[- ]\d",
    re.IGNORECASE,
)
_SHORT_YEARS = ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%d %b %y", "%d-%m-%y", "%m-%d-%y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p")
_MICROSECONDS = 86_400 * 10**6


@dataclass(frozen=True)
class Calendar:
    """How a column of dates is written back: as whole days or with times, and whether in UTC."""

    whole_days: bool
    utc: bool

    def write(self, days: np.ndarray) -> list[str]:
        moments = np.rint(days * 86_400_000).astype("datetime64[ms]")
        units = [unit for unit in ("D", "s") if (moments == moments.astype(f"datetime64[{unit}]")).all()]
        unit = next((unit for unit in units if unit == "s" or self.whole_days), "ms")
        return [f"{text}Z" if self.utc else text for text in np.datetime_as_string(moments, unit).tolist()]  # type: ignore[call-overload]


def is_date(cell: str) -> bool:
    return bool(_DATE.match(cell.strip())) and not is_number(cell)


def holds_dates(column: pd.Series, date_format: str | None) -> bool:
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    if pd.api.types.is_numeric_dtype(column):
        return False
    sample = pd.Series([cell.strip() for cell in column.iloc[:1000] if not is_missing(cell)], dtype=object)
    matches = _parsed(sample, date_format).notna().sum() if date_format else 0
    return bool(2 * max(matches, sum(map(is_date, sample))) > len(sample))


def read_dates(column: pd.Series, date_format: str | None) -> tuple[np.ndarray, Calendar]:
    if pd.api.types.is_datetime64_any_dtype(column):
        moments, utc = pd.to_datetime(column, utc=True), column.dt.tz is not None
    else:
        cells = column[[not is_missing(cell) for cell in column]].map(str.strip)
        moments = _unambiguous(cells, [date_format] if date_format else _formats(cells)).reindex(column.index)
        utc = bool(re.search(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$", "".join(cells.iloc[:1])))
    ticks = moments.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    days = np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / _MICROSECONDS)
    return days, Calendar(not utc and not (days % 1 > 0).any(), utc)


def _formats(cells: pd.Series) -> list[str]:
    example = next(filter(is_date, cells), "")
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    # Nobody writes year-day-month, or month.day.year with dots. May is both a full and a short name.
    formats = [guess for guess in guesses if guess and not re.match(r"%Y.%d|%m\.%d", guess)]
    formats += [guess.replace("%B", "%b") for guess in formats if "%B" in guess]
    if re.match(r"\d{4}-\d\d", example):
        return ["ISO8601"]
    others = (day + time for day in _SHORT_YEARS for time in _TIMES)  # pandas guesses none of these
    return (
        list(dict.fromkeys(formats))
        or [f for f in others if _parsed(pd.Series([example]), f).notna().all()]
        or ["ISO8601"]
    )


def _parsed(cells: pd.Series, date_format: str) -> pd.Series:
    try:
        return pd.to_datetime(cells, format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format {date_format!r} is not a format such as %d/%m/%Y") from error


def _unambiguous(cells: pd.Series, formats: list[str]) -> pd.Series:
    readings = [_parsed(cells, date_format) for date_format in formats]
    best, *others = sorted(readings, key=lambda reading: reading.isna().sum())
    if best.isna().any():
        raise cell_error(cells, best.isna().idxmax(), "is not a date like the others; --date-format sets their form")
    if "%y" in "".join(formats) and (best.dt.year >= 2050).any():
        raise cell_error(cells, (best.dt.year >= 2050).idxmax(), "could be in either century; write the year in full")
    for other in others:
        if other.notna().all() and (other != best).any():
            choices = " or ".join(repr(f) for f, read in zip(formats, readings, strict=True) if read.notna().all())
            raise cell_error(
                cells, (other != best).idxmax(), f"could start with the day or the month; give --date-format {choices}"
            )
    return best
