"""Dates as days since 1970, which is also how matplotlib counts them.

A column is read in every order of day, month and year that people use. It is accepted if the orders that fit agree.
"""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from vsderive.cli.data.cells import Cell, cell_error, is_missing
from vsderive.cli.data.numbers import is_number
from vsderive.errors import InputError

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{4}}[-/]\d\d?(?:$|[-/]\d)|\d\d?/\d{{4}}$|\d{{1,4}}([-/.]) ?\d\d?\1 ?\d{{1,4}}"
    rf"|(?:\w+,? )?(?:\d{{1,4}}\.?[-/ ]?)?{_MONTH}[.,]?[-/ ]?\d",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_TIME = re.compile(
    r"\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half>\s*[ap]m)?(?P<zone>\s?(?:Z|UTC|GMT|[-+]\d\d(:?\d\d)?))?$",
    re.IGNORECASE,
)
_ORDERS = ("dmy", "mdy", "ymd")
_MOST_SPELLINGS = 8  # in one column, as with "3 May" beside "3 June", or with midnight left out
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


def is_date(cell: Cell) -> bool:
    return bool(_DATE.match(cell.strip())) and not is_number(cell) if isinstance(cell, str) else isinstance(cell, date)


def holds_dates(column: pd.Series, date_format: str | None) -> bool:
    if column.dtype != object:
        return pd.api.types.is_datetime64_any_dtype(column)
    sample = [cell for cell in column.iloc[:1000] if not is_missing(cell)]
    matches = _parsed(_texts(column.iloc[:1000]), date_format).notna().sum() if date_format else 0
    return bool(2 * max(matches, sum(map(is_date, sample))) > len(sample))


def read_dates(column: pd.Series, date_format: str | None) -> tuple[np.ndarray, Calendar]:
    if pd.api.types.is_datetime64_any_dtype(column):
        ticks, utc = _ticks(pd.to_datetime(column, utc=True)), column.dt.tz is not None
    else:
        is_typed = np.array([isinstance(cell, date) for cell in column], bool)
        texts = _texts(column[~is_typed])
        moments = _in_format(texts, date_format) if date_format else _in_the_one_order_that_fits(texts)
        ticks = _ticks(moments.reindex(column.index))
        ticks[is_typed] = _ticks(pd.to_datetime(column[is_typed], utc=True))
        utc = any(time["zone"] for time in map(_TIME.search, texts.iloc[:1]) if time)
    days = np.where(np.isnat(ticks), np.nan, ticks.astype(np.int64) / _MICROSECONDS)
    return days, Calendar(not utc and not (days % 1 > 0).any(), utc)


def _texts(column: pd.Series) -> pd.Series:
    present = column[np.array([not is_missing(cell) for cell in column], bool)]
    return pd.Series([str(cell).strip() for cell in present], present.index, object, column.name)


def _ticks(moments: pd.Series) -> np.ndarray:
    return moments.dt.tz_localize(None).to_numpy().astype("datetime64[us]")


def _parsed(texts: pd.Series, date_format: str) -> pd.Series:
    """NaT where a text does not fit. In the format, 19%y and 20%y stand for a two-digit year of that century."""
    try:
        moments = pd.to_datetime(texts, format=re.sub("(19|20)%y", "%y", date_format), errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--date-format {date_format!r} is not a format such as %d/%m/%Y") from error
    if century := re.search("(19|20)%y", date_format):
        shifted = moments + pd.DateOffset(years=100 if century[1] == "20" else -100)
        moments = moments.where(moments.dt.year // 100 == int(century[1]), shifted)
    return moments.dt.as_unit("us")


def _in_format(texts: pd.Series, date_format: str) -> pd.Series:
    moments = _parsed(texts, date_format)
    if moments.isna().any():
        raise cell_error(texts, moments.isna().idxmax(), f"is not a date of the form {date_format}")
    _check_century(texts, moments, date_format, last_year=2049)
    return moments


def _in_the_one_order_that_fits(texts: pd.Series) -> pd.Series:
    readings = sorted((_in_order(texts, order) for order in _ORDERS), key=lambda reading: reading[0].isna().sum())
    best, best_format = readings[0]
    if best.isna().any():
        raise cell_error(texts, best.isna().idxmax(), "is not a date like the others; --date-format sets their form")
    for other, other_format in readings[1:]:
        if other.notna().all() and (other != best).any():
            problem = f"can be read in two ways; give --date-format {best_format!r} or {other_format!r}"
            raise cell_error(texts, (other != best).idxmax(), problem)
    _check_century(texts, best, best_format, last_year=date.today().year)
    return best


def _check_century(texts: pd.Series, moments: pd.Series, date_format: str, last_year: int) -> None:
    if re.search("(?<!19)(?<!20)%y", date_format) and (is_late := moments.dt.year > last_year).any():
        choices = " or ".join(repr(date_format.replace("%y", f"{century}%y")) for century in (19, 20))
        raise cell_error(texts, is_late.idxmax(), f"could be in either century; give --date-format {choices}")


def _in_order(texts: pd.Series, order: str) -> tuple[pd.Series, str]:
    """The dates, with NaT for those that do not fit this order, and the format of the first."""
    moments = pd.Series(pd.NaT, texts.index, "datetime64[us, UTC]")
    formats: list[str] = []
    for _ in range(_MOST_SPELLINGS):
        unread = texts[moments.isna()]
        spellings = (_format(text, order) for text in unread.iloc[:100])
        if (new := next((each for each in spellings if each and each not in formats), None)) is None:
            break
        formats.append(new)
        moments = moments.fillna(_parsed(unread, new))
    # One two-digit year among full ones is more likely a slip than a date.
    if len({"%y" in each for each in formats}) > 1:
        moments = _parsed(texts, formats[0])
    return moments, "".join(formats[:1])


def _format(text: str, order: str) -> str | None:
    """The format of a text whose parts come in this order, such as "dmy"; None if they cannot."""
    time = _TIME.search(text)
    if re.match(r"\d{4}-\d\d", text) and not (
        time and (time["half"] or (time["zone"] or "").strip() in ("UTC", "GMT"))
    ):
        return "ISO8601" if order == "ymd" else None
    pieces = re.split(r"(\d+|(?!T$)[^\W\d]+)", text[: time.start()] if time else text)
    places = list(range(1, len(pieces), 2))
    if places and _WEEKDAY.fullmatch(weekday := pieces[places[0]]):
        pieces[places.pop(0)] = "%a" if len(weekday) == 3 else "%A"
    roles = order.replace("d", "") if len(places) == 2 else order
    if len(places) != len(roles):
        return None
    has_month_name = any(pieces[place].isalpha() for place in places)
    # "Jan 21" could be a day, and nobody writes 2024 as the 24 in "24 Jan 03".
    needs_full_year = len(roles) == 2 or (has_month_name and order == "ymd")
    for place, role in zip(places, roles, strict=True):
        if (directive := _directive(pieces[place], role)) is None or (directive == "%y" and needs_full_year):
            return None
        pieces[place] = directive
    return "".join(pieces) + (_time_format(time) if time else "")


def _directive(part: str, role: str) -> str | None:
    if part.isalpha():
        return None if role != "m" else "%b" if len(part) == 3 else "%B"
    if role == "y":
        return {2: "%y", 4: "%Y"}.get(len(part))
    return f"%{role}" if len(part) <= 2 else None


def _time_format(time: re.Match[str]) -> str:
    clock = ("%I:%M" if time["half"] else "%H:%M") + ":%S" * bool(time["seconds"]) + ".%f" * bool(time["fraction"])
    half = re.sub(r"\S+", "%p", time["half"] or "")
    return clock + half + re.sub(r"[-+Z]\S*", "%z", time["zone"] or "")
