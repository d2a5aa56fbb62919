"""Quantiles and lengths of a column that neither outliers nor ties upset."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from vsderive.special import normal_quantile

_NORMAL_IQR = 2 * normal_quantile(0.75)
_FAR = 10.0  # interquartile ranges beyond a quartile


def sampled_rows(count: int, most: int) -> np.ndarray | slice:
    """All rows, or `most` of them in steps of the golden ratio, which no period in the data can match."""
    if count <= most:
        return slice(None)
    return (_golden_shares(most) * count).astype(np.intp)


def slices(count: int, size: int) -> list[slice]:
    """All of `count` rows, `size` at a time."""
    return [slice(start, start + size) for start in range(0, count, size)]


@lru_cache(maxsize=16)
def _golden_shares(count: int) -> np.ndarray:
    steps = np.arange(count) * 0.6180339887498949
    return np.sort(steps - np.floor(steps))


def quantiles(x: np.ndarray, levels: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
    """Quantiles of one column: the least values below which these shares of the observations lie."""
    levels = np.asarray(levels, dtype=float) * (1 - 1e-12)
    if weights is None:
        return np.sort(x)[(levels * len(x)).astype(int)]
    order = np.argsort(x)
    reached = np.cumsum(weights[order])
    return x[order[np.searchsorted(reached, levels * reached[-1], side="right")]]


def unbroken_rows(column: np.ndarray, glimpse: np.ndarray, start: float, share: float) -> np.ndarray:
    """Every row in a short stretch of the column, placed by the quantiles of a glimpse of it."""
    low, high = quantiles(glimpse, [start, start + share])
    return np.flatnonzero((column >= low) & (column <= high))


def spread(values: np.ndarray, weights: np.ndarray | None, size: float) -> float:
    """The lesser of the standard deviation and the normal estimate from the quartiles, as R's selectors take it.

    Far outliers are left out of the standard deviation. `values` are in order, not all equal, and stand for `size`
    observations.
    """
    low, high = _quartiles(values, weights, size)
    width = high - low
    if not width > 0:
        low, high = _quartiles(values, None, len(values))
    start, stop = values.searchsorted([low - _FAR * (high - low), high + _FAR * (high - low)])
    # In units of the quartiles, so that squares neither overflow nor underflow.
    z = values[start:stop] - low
    z /= high - low
    shares = None if weights is None else weights[start:stop] / weights[start:stop].sum()
    mean, square = (
        (z.sum() / len(z), np.einsum("i,i", z, z) / len(z)) if shares is None else (shares @ z, shares @ z**2)
    )
    deviation = (high - low) * math.sqrt(max(square - mean**2, 0) * size / max(size - 1, 1))
    return float(min((each for each in (deviation, width / _NORMAL_IQR) if each > 0), default=high - low))


def _quartiles(values: np.ndarray, weights: np.ndarray | None, size: float) -> tuple[float, float]:
    """Interpolated between the order statistics of `size` observations, as R and numpy do."""
    reached = None if weights is None else np.cumsum(weights)

    def at(rank: float) -> float:
        row = int(rank) if reached is None else reached.searchsorted(rank * reached[-1] / size)
        return values[min(row, len(values) - 1)]

    def quantile(level: float) -> float:
        rank, share = divmod(level * (size - 1), 1)
        below = at(rank + 0.5)
        return below + share * (at(rank + 1.5) - below)

    return quantile(0.25), quantile(0.75)
