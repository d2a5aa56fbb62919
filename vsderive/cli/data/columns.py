"""An open data file of any kind: the names of its columns, and the cells of those that are asked for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

from vsderive.cli.data import sources, typed_files
from vsderive.cli.data.body import Body, read_body
from vsderive.cli.data.cells import Row
from vsderive.cli.data.delimited import Delimited
from vsderive.cli.data.dialect import Dialect
from vsderive.cli.data.header import SAMPLE, find_layout, is_one_column, joined, name_key
from vsderive.cli.data.numbers import evident_marks
from vsderive.errors import InputError, nearest
from vsderive.text_files import opened_text


@dataclass(frozen=True)
class Columns:
    names: list[str]
    cells_at: Callable[[Sequence[int]], Body]
    decimal_marks: Collection[str] = ()
    """Those that the file's first rows, or else its separator, show."""
    may_hold_summaries: bool = False

    def read(self, positions: Sequence[int]) -> Body:
        """These columns, each under a name that no other column of the file has. A file can be read once."""
        distinct = list(dict.fromkeys(positions))
        body = self.cells_at(distinct)
        columns = [body.columns[distinct.index(each)].rename(self._distinct_name(each)) for each in positions]
        return replace(body, columns=columns)

    def position(self, wanted: str) -> int:
        exact = [index for index, name in enumerate(self.names) if name == wanted]
        matches = exact or [index for index, name in enumerate(self.names) if name_key(name) == name_key(wanted)]
        if len(matches) == 1 and wanted:
            return matches[0]
        if len(matches) > 1 and wanted:
            positions = " and ".join(str(index + 1) for index in matches)
            raise InputError(f"the columns {positions} are all called {wanted!r}; choose one by its position")
        if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        if not any(self.names):
            raise InputError(f"there is no column {wanted!r}. With no header, the columns are 1 to {len(self.names)}.")
        listing = ", ".join(f"{index + 1} {name[:60]!r}" for index, name in enumerate(self.names[:200]) if name)
        guess = f" Did you mean {likely!r}?" if (likely := nearest(wanted, self.names)) else ""
        raise InputError(f"there is no column {wanted!r}.{guess} The columns are: {listing}.")

    def _distinct_name(self, position: int) -> str:
        name = self.names[position]
        return name if name and self.names.count(name) == 1 else f"{name or 'column'} {position + 1}"


@contextmanager
def opened(path: Path, dialect: Dialect, wanted: Sequence[str], notes: list[str]) -> Iterator[Columns]:
    """`wanted` are the names that will be asked for, which help to find the sheet and the header."""
    with sources.on_disk(path) as file:
        kind = sources.kind_of(file)
        if kind in typed_files.READERS:
            yield _from_typed_file(typed_files.READERS[kind](file, dialect.encoding), dialect)
        elif kind == "workbook":
            from vsderive.cli.data.workbooks import sheet_rows  # its library is slow to load

            yield _from_rows(iter(sheet_rows(file, dialect.sheet, wanted, notes)), "", False, dialect, wanted, notes)
        else:
            with opened_text(file, dialect.encoding) as lines:
                text = Delimited(lines, dialect)
                yield _from_rows(iter(text), text.separator, text.quotes_first_cells, dialect, wanted, notes)


def _from_typed_file(file: typed_files.TypedFile, dialect: Dialect) -> Columns:
    def cells_at(positions: Sequence[int]) -> Body:
        frame = file.read(positions).reset_index(drop=True)
        frame.index += 1
        if chosen := dialect.row_ranges():
            frame = frame[[any(row in each for each in chosen) for row in frame.index]]
        return Body([typed_files.as_cells(column) for _, column in frame.items()], {})

    return Columns(file.names, cells_at)


def _from_rows(
    rows: Iterator[Row], separator: str, quotes_first: bool, dialect: Dialect, wanted: Sequence[str], notes: list[str]
) -> Columns:
    top, chosen = list(islice(rows, SAMPLE)), dialect.row_ranges()
    if is_one_column(top, separator):
        top, rows = [joined(row, separator) for row in top], (joined(row, separator) for row in rows)
    layout = find_layout(top, separator, quotes_first, wanted, dialect.header, notes)
    sample = [row[:50] for row in top[layout.start :][:200]]
    marks = evident_marks(row[index] for row in sample for index in layout.pattern.numeric if index < len(row))
    # Where a dot groups thousands, cells are not separated by commas or spaces. A comma could still be either.
    has_commas = any(
        "," in str(cell) for row in sample for index, cell in enumerate(row) if index in layout.pattern.numeric
    )
    if not marks and separator in (",", " ") and len(layout.names) > 1 and not has_commas:
        marks = ["."]

    def cells_at(positions: Sequence[int]) -> Body:
        return read_body(chain(top, rows), layout, positions, separator, chosen, notes)

    return Columns(layout.names, cells_at, marks, may_hold_summaries=not chosen)
