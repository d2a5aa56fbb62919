"""The rows of a text file, one at a time, so that a large file is never held whole."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from vsderive.cli.data.cells import Row
from vsderive.cli.data.dialect import Dialect
from vsderive.cli.data.header import SAMPLE
from vsderive.cli.data.numbers import is_number
from vsderive.errors import InputError

_SEPARATORS = ["\t", ";", "|", ",", " "]
_NOT_DATA = re.compile(r"sep=.|```\w*")  # Excel's hint, and the fence of a pasted table
_SPACED_DECIMAL_COMMAS = re.compile(r"\s*(?:[-+]?\d+(?:,\d+)? +)+[-+]?\d+(?:,\d+)?\s*")


class Delimited:
    """Iterate for the rows. Empty ones are among them, so that each row keeps its number."""

    def __init__(self, lines: Iterator[str], dialect: Dialect) -> None:
        top = list(islice(lines, SAMPLE))
        self._lines: Iterable[str] = chain(top, lines)
        if top and _NOT_DATA.match(top[0].lstrip("\ufeff")):
            top, self._lines = list(map(_without_markup, top)), map(_without_markup, self._lines)
        self.separator = _named_separator(dialect.separator) if dialect.separator else _sniffed_separator(top, dialect)
        self.quotes_first_cells = all(line.startswith('"') for line in top[len(top) // 2 :] if line.strip())

    def __iter__(self) -> Iterator[Row]:
        lines = (line.replace("\t", " ").strip() for line in self._lines) if self.separator == " " else self._lines
        count = 0
        try:
            for row in csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True):
                count += 1
                yield row
        except csv.Error as error:
            raise InputError(f"row {count + 1} cannot be read ({error}); is a quotation mark out of place?") from error


def _without_markup(line: str) -> str:
    return "" if _NOT_DATA.fullmatch(line.strip("\ufeff\n")) else line


def _named_separator(name: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(name, name)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--separator takes one character, tab or space; got {name!r}")
    return separator


def _sniffed_separator(top: list[str], dialect: Dialect) -> str:
    unquoted = re.sub(r'"[^"]*"|\'', "x", "".join(top)[: SAMPLE * 1000])
    lines = [line.strip(" ") for line in unquoted.split("\n") if re.search(r"\w", line)]
    uncommented = [line for line in lines if line[0] != "#"]
    lines = uncommented if len(uncommented) > 1 else lines
    # Titles stand at the start and notes at the end, so the middle lines are the likeliest to be data.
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
