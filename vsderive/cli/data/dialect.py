"""What the user has said about a data file."""

import re
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from vsderive.errors import InputError


@dataclass(frozen=True)
class Dialect:
    """Whatever is None is told from the file. Where the file can be read in two ways, the error names the option."""

    separator: Annotated[str | None, Option(metavar="CHAR", help="A character, tab or space.")] = None
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")] = None
    header: Annotated[int | None, Option(min=0, metavar="ROW", help="The header's row, or 0 for none.")] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    date_format: Annotated[str | None, Option(metavar="FORMAT", help="Such as %d/%m/%Y.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as cp1252 or shift_jis.")] = None
    missing: Annotated[
        list[str] | None, Option(metavar="CODE", help="A code for a missing value, such as -99. Repeat for more.")
    ] = None
    rows: Annotated[str | None, Option(metavar="2-21,25-", help="The rows of data, by their numbers in the file.")] = (
        None
    )

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes . or , and not {self.decimal!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise InputError(f"--encoding takes a name such as cp1252 or shift_jis, not {self.encoding!r}") from error

    def row_ranges(self) -> list[range]:
        """The rows of data, from text such as "2-11,13,15-". The list is empty if none were named."""
        if self.rows is None:
            return []
        matches = [re.fullmatch(r" *(\d{1,12})( *- *(\d{0,12}))? *", part) for part in self.rows.split(",")]
        if not all(matches):
            raise InputError(f"--rows takes row numbers and ranges, such as 2-11,13,15-; got {self.rows!r}")
        ends = [(match[1], (match[3] or 10**12) if match[2] else match[1]) for match in matches if match]
        return [range(int(first), int(last) + 1) for first, last in ends]
