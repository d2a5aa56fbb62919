"""The rows of a text file, a workbook or a Parquet file. The content tells which it is, not the name."""

import csv
import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError

from vsderive.cli.data.cells import is_number
from vsderive.errors import InputError, suggestion
from vsderive.text_files import decode

Row = tuple[str, ...]

MOST_MEGABYTES = 1000
SAMPLE = 1000  # the rows from which the layout is told
_SEPARATORS = ["\t", ";", "|", ",", " "]
_NOT_DATA = re.compile(r"^(?:sep=.|```\w*)$", re.MULTILINE)  # Excel's hint, and the fence of a pasted table
_SPACED_DECIMAL_COMMAS = re.compile(r"\s*(?:[-+]?\d+(?:,\d+)? +)+[-+]?\d+(?:,\d+)?\s*")


@dataclass(frozen=True)
class Dialect:
    """What the user has said about a file. Whatever is None is told from the file."""

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    sheet: str | None = None
    date_format: str | None = None


def read_bytes(path: Path) -> bytes:
    limit = MOST_MEGABYTES * 10**6
    try:
        with open(sys.stdin.fileno() if str(path) == "-" else path, "rb", closefd=str(path) != "-") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if len(content) > limit:
        raise InputError(f"the file is over the limit of {MOST_MEGABYTES} MB")
    return content


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1")


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_parquet(content: bytes) -> pd.DataFrame:
    import duckdb

    # A copy under a plain name, since DuckDB would take * or [ in a path for a pattern.
    with TemporaryDirectory() as folder, duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        copy = Path(folder, "data.parquet")
        copy.write_bytes(content)
        try:
            return database.read_parquet(str(copy)).df()
        except (duckdb.Error, UnicodeError) as error:
            raise InputError("this Parquet file is damaged or cut short") from error


def read_sheets(content: bytes, sheet: str | None) -> Iterator[tuple[str, list[Row]]]:
    """The name and rows of the sheet asked for, or of each sheet in turn."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in book.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        if sheet is not None and not names:
            raise InputError(f"there is no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
            yield name, [tuple(map(_as_text, row)) for row in rows]
    except CalamineError as error:
        raise InputError(f"this is not a workbook that can be read ({error})") from error


def _as_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def text_rows(content: bytes, dialect: Dialect) -> tuple[list[Row], str]:
    """The rows, empty ones included so that they keep their numbers, and the separator."""
    text = decode(content, "neither Excel nor Parquet")
    if "sep=" in text[:10] or "```" in text[:10]:
        text = _NOT_DATA.sub("", text)
    separator = _named_separator(dialect.separator) if dialect.separator else _sniffed_separator(text, dialect)
    if separator == " ":
        text = "\n".join(line.strip() for line in text.replace("\t", " ").split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    try:
        rows.extend(map(tuple, reader))
    except csv.Error as error:
        raise InputError(f"row {len(rows) + 1} cannot be read ({error}); is a quotation mark out of place?") from error
    return rows, separator


def _named_separator(name: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(name, name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, tab or space; got {name!r}")
    return separator


def _sniffed_separator(text: str, dialect: Dialect) -> str:
    unquoted = re.sub(r'"[^"]*"|\'', "x", text[: SAMPLE * 1000])
    lines = [line.strip(" ") for line in unquoted.split("\n")[:SAMPLE] if re.search(r"\w", line) and line[0] != "#"]
    middle = lines[len(lines) // 2 - (len(lines) > 5) * len(lines) // 4 :][: max(len(lines) // 2, 2)][:50]
    if all(map(_SPACED_DECIMAL_COMMAS.fullmatch, middle)):
        return " "
    marks = [mark for mark in _SEPARATORS if mark != dialect.decimal]
    # A mark that sets no number apart is part of the text, as in the tags of a;b,1.5.
    telling = [mark for mark in marks if any(is_number(cell) for line in middle for cell in line.split(mark))]
    sniffer = csv.Sniffer()
    sniffer.preferred = telling if "," in telling else marks
    try:
        return str(sniffer.sniff("\n".join(middle), "".join(sniffer.preferred).strip(" ")).delimiter)
    except csv.Error:  # no mark occurs equally often in every row
        return next((mark for mark in sniffer.preferred if 2 * sum(mark in line for line in middle) > len(middle)), " ")
