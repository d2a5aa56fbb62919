"""Where the table starts among a file's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vsderive.cli.data.cells import Cell, Row, is_blank, is_missing, tidy
from vsderive.cli.data.dates import is_date
from vsderive.cli.data.numbers import evident_marks, is_number
from vsderive.errors import InputError

SAMPLE = 1000  # the rows from which the layout is told
_UNIT = re.compile(r"\s*([(\[].*[)\]]|-)?\s*")


def name_key(name: Cell) -> str:
    """What two spellings of one column name share."""
    return tidy(name).casefold().removeprefix("#").lstrip()


def is_value(cell: Cell) -> bool:
    return is_number(cell) or is_date(cell)


def filled(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row)


def _has_comment_sign(row: Row) -> bool:
    return bool(row) and isinstance(row[0], str) and (row[0] == "#" or row[0].startswith("# "))


@dataclass(frozen=True)
class Pattern:
    """What a row of data looks like: how many cells it has, and which of them are numbers or dates."""

    width: int
    numeric: list[int]

    @classmethod
    def of(cls, body: list[Row]) -> "Pattern":
        width = Counter(map(len, body)).most_common(1)[0][0]
        columns = [[row[index] for row in body[:50] if index < len(row)] for index in range(width)]
        present = [[cell for cell in cells if not is_missing(cell)] for cells in columns]
        return cls(width, [at for at, cells in enumerate(present) if 2 * sum(map(is_value, cells)) >= len(cells) > 0])

    def is_data(self, row: Row) -> bool:
        cells = [row[index] for index in self.numeric if index < len(row) and not is_missing(row[index])]
        fits = len(row) == self.width if _has_comment_sign(row) else 2 * len(row) > self.width
        return fits and bool(cells) and all(map(is_value, cells))

    def is_comment(self, row: Row) -> bool:
        """A full row of data is none, although its first cell is a name such as "# 12"."""
        return _has_comment_sign(row) and not self.is_data(row)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """A column with no name has the name ""."""
    start: int
    """The count of rows before the data."""
    pattern: Pattern


def find_layout(
    rows: list[Row],
    separator: str,
    quotes_first_cells: bool,
    wanted: Sequence[str],
    header: int | None,
    notes: list[str],
) -> Layout:
    """The layout, from a file's first rows. `separator` is "" for a workbook; `header` is the user's, if given."""
    if not any(map(filled, rows)):
        raise InputError("the file is empty")
    occupied = [row for row in rows if filled(row)]
    plain = [row for row in occupied if not _has_comment_sign(row)]
    body = plain if len(plain) > 1 else occupied
    body = body[len(body) // 2 :] if len(body) < 8 else body[len(body) // 4 : -len(body) // 4]
    pattern = Pattern.of(body)
    top = [row[1:] if separator == " " and list(row[:1]) == ["#"] else row for row in rows]
    if header is None:
        header, start = _find_header(top, rows, pattern, wanted, separator)
    elif header > len(top):
        raise InputError(f"--header {header} is past the end of the file, or past row {SAMPLE}")
    else:
        start = header
    if titles := sum(map(bool, map(filled, rows[: header - 1 if header else start]))):
        notes.append(f"skipped {titles} row{'s' * (titles > 1)} above the table")
    if not header:
        return Layout([""] * pattern.width, start, pattern)
    below = next((index for index in range(start, len(rows)) if filled(rows[index])), None)
    if below is not None and all(map(_is_unit, rows[below])):
        notes.append(f"skipped the units in row {below + 1}")
        start = below + 1
    return Layout(_names(top[header - 1], body, pattern.width, separator, quotes_first_cells), start, pattern)


def is_one_column(rows: list[Row], separator: str) -> bool:
    """Whether the separator is only part of the values (1,5 or a date with its time) or of the one column's name."""
    rows = [row for row in rows if filled(row)]
    body = rows[len(rows) // 2 :]
    if separator not in (",", " ") or all(len(row) == 1 for row in body):
        return separator == " "
    is_whole = all(is_value(joined(row, separator)[0]) or (len(row) == 1 and is_missing(row[0])) for row in body)
    above = next((row for row in reversed(rows[: len(rows) // 2]) if not any(map(is_value, row))), ())
    return is_whole and len(above) == 1 and (separator == "," or all(":" in str(row[1:2]) for row in body))


def joined(row: Row, separator: str) -> Row:
    return [separator.join(map(str, row))]


def _is_unit(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_UNIT.fullmatch(cell)) and not is_number(cell.strip("() "))


def _find_header(
    top: list[Row], rows: list[Row], pattern: Pattern, wanted: Sequence[str], separator: str
) -> tuple[int, int]:
    """The header's row number, or 0, and the count of rows before the data."""
    width = pattern.width

    def is_heading(row: Row) -> bool:
        cells = [row[index] if index < len(row) else "" for index in pattern.numeric]
        fits = separator != " " or width - 1 <= len(row) <= width
        words = [cell for cell in cells if not is_missing(cell) and not _is_unit(cell)]
        return fits and bool(words) and filled(row) >= min(2, width) and not any(map(is_value, cells))

    first = next((index for index, row in enumerate(rows) if pattern.is_data(row)), len(rows))
    headings = [index for index, row in enumerate(top[:first]) if is_heading(row)]
    # The names asked for show the header best. A small number is a position, and any number could be a value.
    keys = {name_key(name) for name in wanted if not (name.isdecimal() and len(name) < 9 and 1 <= int(name) <= width)}
    searched = top if not any(map(is_number, keys)) else top[: first + 1]
    scores: list[int] = []
    for index, row in enumerate(searched):
        scores.append(len(keys & set(map(name_key, row))) if 2 * filled(row) >= min(width, 4) - 1 else 0)
        if index >= first and max(scores) == len(keys):
            break
    if any(scores):
        best = [index for index, score in enumerate(scores) if score == max(scores)]
        headings = [index for index in best if index in headings] or best[:1]
    if not pattern.numeric and not any(scores):
        headings = [index for index, row in enumerate(top) if filled(row)][:1]
    if headings:
        return headings[-1] + 1, headings[-1] + 1
    partial = (index for index, row in enumerate(rows[:first]) if any(map(is_value, row)) and len(row) == width)
    start = next(partial, first)
    if start < len(rows) and _could_be_numbered_names(rows[start], rows[start + 1 :], pattern):
        raise InputError(
            f"row {start + 1} could be data or the names of the columns; give --header {start + 1} or --header 0"
        )
    return 0, start


def _could_be_numbered_names(row: Row, below: list[Row], pattern: Pattern) -> bool:
    """Whether a row counts the columns, as pandas does with 0, 1, 2 and a table of years with 2019, 2020."""
    texts = [tidy(row[index]) for index in pattern.numeric if index < len(row)]
    if not texts or not all(text.isdecimal() and len(text) < 5 for text in texts):
        return False
    first = int(texts[0])
    if list(map(int, texts)) != list(range(first, first + len(texts))):
        return False
    if len(texts) > 1 and (first == 0 or first > 1800):
        return True
    columns = ([tidy(each[index]) for each in below if index < len(each)] for index in pattern.numeric)
    return first <= 1 and any(len(cells) > 5 and not any(map(str.isdecimal, cells)) for cells in columns)


def _names(heading: Row, body: list[Row], width: int, separator: str, quotes_first_cells: bool) -> list[str]:
    names = [tidy(cell).removeprefix("# ") for cell in heading]
    if len(names) == width - 1 and any(not is_blank(row[-1]) for row in body):  # R gives its row names no heading
        firsts = [str(row[0]) for row in body]
        # In 1,2470,45 the extra cell could also come from a decimal comma.
        has_dots = evident_marks(cell for row in body for cell in row) == ["."]
        are_counts = all(map(str.isdecimal, firsts)) and (separator != "," or quotes_first_cells or has_dots)
        if len(set(firsts)) == len(firsts) and (are_counts or not any(map(is_value, firsts))):
            return ["", *names]
    if separator == " " and len(names) != width:
        message = f"the header has {len(names)} words, but the rows have {width} cells"
        raise InputError(f"{message}; put quotes around a name or a cell with a space in it, or give --separator")
    return names
