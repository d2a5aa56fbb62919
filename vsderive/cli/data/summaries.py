"""Rows that summarise other rows, such as totals and means, and so must not be fitted.

There are two kinds of evidence: a caption such as "North total", and numbers that are what the rows above add up to.
A row with both is left out. A row with strong evidence of only one kind is an error, and --rows settles it.
"""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from vsderive.errors import InputError

_STATISTICS: dict[str, list[Callable[[np.ndarray], float]]] = {
    r"(?:sub-?)?totals?|sum": [np.sum],
    r"mean|average|avg|overall": [np.mean],
    r"median": [np.median],
    r"s\.?d|st(?:an)?d\w*\.?(?: ?dev\w*)?|stdev": [np.std, lambda values: np.std(values, ddof=1)],
    r"var(?:iance)?": [np.var, lambda values: np.var(values, ddof=1)],
    r"min(?:imum)?": [np.min],
    r"max(?:imum)?": [np.max],
    r"count|^n$": [len],
}
SUMMARY_WORD = re.compile(rf"\b(?:{'|'.join(_STATISTICS)})\b", re.IGNORECASE)
_ONLY_A_TOTAL = re.compile(r"\s*(grand |sub-?)?totals?:?\s*", re.IGNORECASE)
_CLOSING = re.compile(r"\s*(grand )?(totals?|sum|mean|average):?\s*", re.IGNORECASE)
_MOST_CAPTIONS = 1000
_FEWEST_FOR_A_BARE_TOTAL = 5


def summary_rows(numbers: pd.DataFrame, captions: dict[int, str]) -> list[int]:
    """The numbers of the rows to leave out. `numbers` holds the numeric columns in use, indexed by row number."""
    values, rows = numbers.to_numpy(dtype=float), numbers.index
    marked = {int(position): captions[rows[position]] for position in np.flatnonzero(rows.isin(list(captions)))}
    counts = Counter(marked.values())
    if 2 * len(marked) > len(rows) or len(marked) > _MOST_CAPTIONS:
        # A word that most rows have, as in "mean temperature", marks none of them.
        marked = {position: text for position, text in marked.items() if counts[text] == 1 and _CLOSING.fullmatch(text)}
    is_data = _rows_of_data(values, marked)
    # If MIN is the mining sector in other rows, then one row in which it is also the least is a coincidence.
    categories = {text for position, text in marked.items() if is_data[position] and counts[text] > 1}
    marked = {position: text for position, text in marked.items() if text not in categories or _is_total(text)}
    is_data = _rows_of_data(values, marked)
    for position, caption in marked.items():
        # Beside a row that is known to be a summary, another with such a caption is likely to be one too.
        has_company = not is_data[max(position - 1, 0) : position + 2].all()
        is_subtotal = _is_total(caption) and not is_data.all()
        if is_data[position] and (has_company or is_subtotal or _ONLY_A_TOTAL.fullmatch(caption)):
            raise _doubt(rows[position], f"is marked {caption.strip()[:60]!r}, but does not summarise the rows above")
    complete = np.flatnonzero(is_data & ~np.isnan(values).any(axis=1))
    if len(complete) and _is_bare_total(values[complete[-1]], values[: complete[-1]][is_data[: complete[-1]]]):
        raise _doubt(rows[complete[-1]], "holds the totals of the rows above")
    return rows[~is_data].tolist()


def _is_total(caption: str) -> bool:
    return "total" in caption.casefold()


def _rows_of_data(values: np.ndarray, marked: dict[int, str]) -> np.ndarray:
    """False for each marked row that summarises all the data above it, or those since the last summary."""
    is_data, counts = np.ones(len(values), bool), Counter(marked.values())
    last = max(np.flatnonzero(~np.isnan(values).all(axis=1))[-1:], default=0)
    start = 0
    for position, caption in marked.items():
        runs = (values[first:position][is_data[first:position]] for first in dict.fromkeys((start, 0)))
        # A last row called just "Total" needs no arithmetic: some of its parts may not be in the file.
        is_closing = position >= max(last, 2) and counts[caption] == 1 and _CLOSING.fullmatch(caption)
        if is_closing or any(_summarises(values[position], run, caption) for run in runs):
            is_data[position], start = False, position + 1
    return is_data


def _summarises(row: np.ndarray, run: np.ndarray, caption: str) -> bool:
    """Whether each number of the row is the caption's statistic of the run. A year or a code may just be repeated."""
    named = [each for words, each in _STATISTICS.items() if re.search(rf"\b(?:{words})\b", caption, re.IGNORECASE)]
    found = False
    for value, column in zip(row, run.T, strict=True):
        column = column[~np.isnan(column)]
        if np.isnan(value) or (len(column) and (column == value).all()):
            continue
        if len(column) < 2 or not any(_rounds_to(each(column), value) for group in named for each in group):
            return False
        found = True
    return found


def _rounds_to(exact: float, printed: float) -> bool:
    decimals = len(np.format_float_positional(printed, trim="-").partition(".")[2])
    # Sums of rounded parts are a little off, but a rounded whole number must still be close in proportion.
    return bool(abs(exact - printed) <= min(10.0**-decimals, 0.02 * abs(exact)) + 1e-4 * abs(exact))


def _is_bare_total(row: np.ndarray, above: np.ndarray) -> bool:
    has_enough = ((above != 0) & ~np.isnan(above)).sum(axis=0) >= _FEWEST_FOR_A_BARE_TOTAL
    with np.errstate(all="ignore"):
        is_sum = np.isclose(np.nansum(above, axis=0), row, rtol=1e-9, atol=0) & (row != 0)
        stands_out = np.abs(row) > 2 * np.nanmax(np.abs(above), axis=0) if has_enough.all() else False
    return bool(len(row) and (has_enough & is_sum).all() and np.any(stands_out))


def _doubt(row: int, finding: str) -> InputError:
    return InputError(f"row {row} {finding}; name the rows of data with --rows, as in --rows 1-{row - 1} or --rows 1-")
