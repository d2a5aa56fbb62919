"""What the user has said about a data file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vsderive.errors import InputError


@dataclass(frozen=True)
class Dialect:
    """Whatever is None is told from the file. Where the file can be read in two ways, the error names the field."""

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None
    sheet: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    missing: Sequence[str] = ()
    rows: str | None = None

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
