"""The values of options that hold numbers, or else a word or dates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vsderive.cli.data import dates
from vsderive.cli.data.table import Table
from vsderive.errors import InputError


def rule_or_numbers(text: str) -> str | float | list[float]:
    """A word such as "cv", or numbers such as "0.5,2". The estimator says what is wrong with any other word."""
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return text.strip().lower()
    return numbers[0] if len(numbers) == 1 else numbers


def intervals(option: str, texts: Sequence[str] | None, data: Table) -> np.ndarray | None:
    """One LOW,HIGH for each x column, as an array of shape (p, 2). An empty end is open."""
    if not texts:
        return None
    if len(texts) != data.X.shape[1] or any(text.count(",") != 1 for text in texts):
        raise InputError(f"give {option} LOW,HIGH once for each --x")
    try:
        pairs = [
            [position(end.strip(), name in data.calendars) for end in text.split(",")]
            for text, name in zip(texts, data.X, strict=True)
        ]
    except ValueError as error:
        raise InputError(f"{option} takes numbers, or dates such as 2024-01-31 for a column of dates") from error
    return np.where(np.isnan(pairs), [-np.inf, np.inf], pairs)


def position(text: str, is_date: bool) -> float:
    """A place along a column: a number, or an ISO date as days."""
    return float(dates.read_dates(pd.Series([text]), "ISO8601")[0][0]) if is_date and text else float(text or "nan")
