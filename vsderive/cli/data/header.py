"""Where the table is among a file's rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress

import numpy as np
import pandas as pd

from vsderive.cli.data.cells import is_missing, is_number, tidy
from vsderive.cli.data.dates import is_date
from vsderive.cli.data.sources import SAMPLE, Row
from vsderive.errors import InputError

_UNIT = re.compile(r"\s*([(\[].*[)\]]|-)?\s*")
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|mean|average):?\s*", re.IGNORECASE)


def name_key(name: str) -> str:
    """What two spellings of one column name share."""
    return tidy(name).casefold().removeprefix("#").lstrip()


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_comment(row: Row) -> bool:
    return bool(row) and (row[0] == "#" or row[0].startswith("# "))


def _holds_cells(row: Row) -> bool:
    return bool("".join(row).strip()) and not _is_comment(row)


def as_frame(
    rows: list[Row], separator: str, wanted: Sequence[str], header: int | None, notes: list[str]
) -> pd.DataFrame:
    """The cells as text, indexed by row number. A column with no name has the name ""."""
    if not any(map(_filled, rows[:SAMPLE])):
        raise InputError("the file is empty")
    if separator in (",", " ") and _is_one_column(rows[:SAMPLE], separator):
        rows = [(separator.join(row),) for row in rows]
    body = [row for row in rows[:SAMPLE] if _holds_cells(row)] or rows[:SAMPLE]
    body = body[len(body) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    top = [row[1:] if separator == " " and row[:1] == ("#",) else row for row in rows[:SAMPLE]]
    if header is None:
        header, start = _find_header(top, rows[:SAMPLE], body, width, wanted, separator)
    elif header > len(top):
        raise InputError(f"--header {header} is past the end of the file, or past row {SAMPLE}")
    else:
        start = header
    if titles := sum(map(bool, map(_filled, rows[: header - 1 if header else start]))):
        notes.append(f"skipped {titles} row{'s' * (titles > 1)} above the table")
    names = _names(top[header - 1], body, width, separator) if header else [""] * width
    return _without_summaries(_cells(rows, start, names, separator), bool(header), notes)


def _is_one_column(rows: list[Row], separator: str) -> bool:
    """Whether the separator is only part of the values (1,5 or a date with its time) or of the one column's name."""
    rows = [row for row in rows if _filled(row)]
    body = rows[len(rows) // 2 :]
    if all(len(row) == 1 for row in body):
        return separator == " "
    is_whole = all(_is_value(separator.join(row)) or (len(row) == 1 and is_missing(row[0])) for row in body)
    above = next((row for row in reversed(rows[: len(rows) // 2]) if not any(map(_is_value, row))), ())
    return is_whole and len(above) == 1 and (separator == "," or all(":" in "".join(row[1:2]) for row in body))


def _find_header(
    top: list[Row], rows: list[Row], body: list[Row], width: int, wanted: Sequence[str], separator: str
) -> tuple[int, int]:
    """The header's row number, or 0, and the count of rows before the data."""
    numeric = [index for index in range(width) if _is_numeric([row[index] for row in body if index < len(row)])]

    def is_data(row: Row) -> bool:
        cells = [row[index] for index in numeric if index < len(row) and not is_missing(row[index])]
        return bool(cells) and all(map(_is_value, cells)) and not _is_comment(row) and 2 * len(row) > width

    def is_heading(row: Row) -> bool:
        cells = [row[index] if index < len(row) else "" for index in numeric]
        fits = separator != " " or width - 1 <= len(row) <= width
        words = [cell for cell in cells if not is_missing(cell) and not _UNIT.fullmatch(cell)]
        return fits and bool(words) and _filled(row) >= min(2, width) and not any(map(_is_value, cells))

    first = next((index for index, row in enumerate(rows) if is_data(row)), len(rows))
    headings = [index for index, row in enumerate(top[:first]) if is_heading(row)]
    # The names asked for show the header best. A small number is a position, and any number could be a value.
    keys = {name_key(name) for name in wanted if not (name.isdecimal() and len(name) < 9 and 1 <= int(name) <= width)}
    searched = top if not any(map(is_number, keys)) else top[: first + 1]
    scores = [len(keys & set(map(name_key, row))) if 2 * _filled(row) >= min(width, 4) - 1 else 0 for row in searched]
    if any(scores):
        best = [index for index, score in enumerate(scores) if score == max(scores)]
        headings = [index for index in best if index in headings] or best[:1]
    if not numeric and not any(scores):
        headings = [index for index, row in enumerate(top) if _filled(row)][:1]
    if headings:
        return headings[-1] + 1, headings[-1] + 1
    partial = (index for index, row in enumerate(rows[:first]) if any(map(_is_value, row)) and len(row) == width)
    return 0, next(partial, first)


def _is_numeric(cells: list[str]) -> bool:
    cells = [cell for cell in cells[:50] if not is_missing(cell)]
    return 2 * sum(map(_is_value, cells)) >= len(cells) > 0


def _names(heading: Row, body: list[Row], width: int, separator: str) -> list[str]:
    names = [tidy(cell).removeprefix("# ") for cell in heading]
    if len(names) == width - 1 and any(row[-1].strip() for row in body):  # R leaves its row names without a heading
        firsts = [row[0] for row in body]
        are_counts = separator != "," and all(map(str.isdecimal, firsts))  # after a comma, decimals could follow
        if len(set(firsts)) == len(firsts) and (are_counts or not any(map(_is_value, firsts))):
            return ["", *names]
    if separator == " " and len(names) != width:
        message = f"the header has {len(names)} words, but the rows have {width} cells"
        raise InputError(f"{message}; put quotes around a name or a cell with a space in it, or give --separator")
    return names


def _cells(rows: list[Row], start: int, names: list[str], separator: str) -> pd.DataFrame:
    rows, width = rows[start:], len(names)
    # Most rows start with a plain character, which is quick to see.
    kept = np.array([bool(row) and (row[0][:1].isalnum() or _holds_cells(row)) for row in rows], bool)
    for index in np.flatnonzero(kept & (np.fromiter(map(len, rows), int, len(rows)) != width)):
        row = rows[index]
        if _filled(row[width:]) or (separator == " " and len(row) < width):
            advice = "write NA for a missing value" if len(row) < width else "is there a separator inside a value?"
            raise InputError(
                f"row {start + index + 1} has {len(row)} cells, but the table has {width} columns; {advice}"
            )
        rows[index] = (row + ("",) * width)[:width]
    cells = np.fromiter(chain.from_iterable(compress(rows, kept.tolist())), object).reshape(-1, width)
    return pd.DataFrame(cells, index=start + 1 + np.flatnonzero(kept), columns=names, dtype=object, copy=False)


def _without_summaries(frame: pd.DataFrame, has_header: bool, notes: list[str]) -> pd.DataFrame:
    """Leave out a row of units in brackets under the header, and a row of totals at the end."""
    if (
        has_header
        and len(frame)
        and all(_UNIT.fullmatch(cell) and not is_number(cell.strip("() ")) for cell in frame.iloc[0])
    ):
        notes.append(f"skipped the units in row {frame.index[0]}")
        frame = frame.iloc[1:]
    if len(frame) > 2 and any(
        _TOTAL.fullmatch(cell) and (frame.iloc[:, index] == cell).sum() == 1
        for index, cell in enumerate(frame.iloc[-1])
    ):
        notes.append(f"skipped the totals in row {frame.index[-1]}")
        frame = frame.iloc[:-1]
    return frame
