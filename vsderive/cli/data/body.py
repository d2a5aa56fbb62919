"""The wanted columns of the rows below a header. The other cells are passed over as the rows stream by."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

import numpy as np
import pandas as pd

from vsderive.cli.data.cells import Cell, Row, is_blank, is_missing
from vsderive.cli.data.header import Layout, filled, is_value
from vsderive.cli.data.summaries import SUMMARY_WORD
from vsderive.errors import InputError

_CELLS_AT_ONCE = 20_000
_CAPTION_COLUMNS = 3  # a row of totals says so in one of its first cells
_EMPTY_OR_COMMENT = re.compile(r"\n[\s#]")


@dataclass(frozen=True)
class Body:
    columns: list[pd.Series]
    """The cells, indexed by row number."""
    captions: dict[int, str]
    """By row number, each cell such as "North total" that may mark its row as a summary of others."""


def read_body(
    rows: Iterator[Row], layout: Layout, positions: Sequence[int], separator: str, chosen: list[range], notes: list[str]
) -> Body:
    """`rows` starts at the top of the file. `chosen` holds the row numbers that the user named, if any."""
    width, first = len(layout.names), layout.start + 1
    rows = islice(rows, layout.start, None)
    numbers: list[np.ndarray] = [np.empty(0, int)]
    columns: list[list[Cell]] = [[] for _ in positions]
    captions: dict[int, str] = {}
    caption_columns = [at for at in range(min(width, _CAPTION_COLUMNS)) if at == 0 or at not in layout.pattern.numeric]
    footnotes: list[int] = []  # the rows of mere text since the last row of data
    while batch := list(islice(rows, _CELLS_AT_ONCE // width + 1)):
        places = np.arange(first, first + len(batch))
        first += len(batch)
        if chosen or not _is_plain(batch, width):
            kept = _cleaned(batch, places.tolist(), layout, separator, chosen, footnotes)
            places, batch = np.fromiter(kept, int, len(kept)), list(kept.values())
        else:
            footnotes.clear()
        for position in () if chosen else caption_columns:
            captions |= _captions(places, list(map(itemgetter(position), batch)))
        numbers.append(places)
        for column, position in zip(columns, positions, strict=True):
            column.extend(map(itemgetter(position), batch))
    index = np.concatenate(numbers)
    count = len(index) - len(footnotes)
    if footnotes:
        notes.append(f"skipped the text below the table, from row {footnotes[0]}")
    return Body([pd.Series(np.fromiter(column, object, count), index[:count], object) for column in columns], captions)


def _is_plain(batch: list[Row], width: int) -> bool:
    """A quick way to see that there is nothing to clean: no row is short, empty or a comment, and the last is data."""
    if set(map(len, batch)) != {width} or filled(batch[-1]) < width:
        return False
    return not _EMPTY_OR_COMMENT.search("\n".join(chain([""], map(str, map(itemgetter(0), batch)), [""])))


def _cleaned(
    batch: list[Row], places: list[int], layout: Layout, separator: str, chosen: list[range], footnotes: list[int]
) -> dict[int, Row]:
    """The rows that are neither empty nor comments, by number, each as wide as the table."""
    width, kept = len(layout.names), {}
    for place, row in zip(places, batch, strict=True):
        if chosen and not any(place in each for each in chosen):
            continue
        if all(map(is_blank, row)) or layout.pattern.is_comment(row):
            continue
        if width > 1 and not chosen and all(map(is_blank, row[1:])) and not (is_value(row[0]) or is_missing(row[0])):
            footnotes.append(place)
        else:
            footnotes.clear()
        if len(row) != width:
            if filled(row[width:]) or (separator == " " and len(row) < width):
                advice = "write NA for a missing value" if len(row) < width else "is there a separator inside a value?"
                raise InputError(f"row {place} has {len(row)} cells, but the table has {width} columns; {advice}")
            row = [*row, *[""] * width][:width]
        kept[place] = row
    return kept


def _captions(places: np.ndarray, cells: list[Cell]) -> dict[int, str]:
    # Without their digits, numbers and codes have only a few distinct forms to search.
    forms = set("\n".join(map(str, cells)).encode().translate(None, b"0123456789").split(b"\n"))
    if not any(SUMMARY_WORD.search(form.decode()) for form in forms):
        return {}
    found = {cell for cell in set(cells) if isinstance(cell, str) and SUMMARY_WORD.search(cell)}
    return {int(place): str(cell) for place, cell in zip(places, cells, strict=True) if cell in found} if found else {}
