"""Telling serial correlation from a curve, by two tests with different blind spots."""

import math

import numpy as np

_LAGS = np.array([[1], [2], [4]])
_STRETCHES, _ROUGH_STRETCHES = 12, 2
_CORRELATIONS = (0.0, 0.1, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_CLEARLY = 5.4  # a gain in deviance that chance gives once in 100 times


def autocorrelation(x: np.ndarray, y: np.ndarray) -> float | None:
    """That of y about a smooth curve in x, which rises; None unless there clearly is some.

    Take the squared distance of y from the line through its neighbours at lag k. With independent errors it does not
    grow with k, and the curvature of the mean adds a multiple of k⁴. Serial correlation gives a factor of up to 2 from
    lag 1 to 2, and no more from 2 to 4. The roughest stretches may hold a jump or a peak, and are left out.
    """
    size = (len(y) - 8) // _STRETCHES
    if size < 2:
        return None
    middle = np.arange(4, 4 + size * _STRETCHES)
    before, after = middle - _LAGS, middle + _LAGS
    with np.errstate(all="ignore"):
        share = np.fmin((x[after] - x[middle]) / (x[after] - x[before]), 1.0)
        squares = (y[middle] - y[after] - share * (y[before] - y[after])) ** 2 / (1 + share * (share - 1))
        sums = squares.reshape(len(_LAGS), _STRETCHES, size).sum(axis=2)
        levels = sums.sum(axis=0)
        order = levels.argsort()
        first, second = np.diff(np.log((sums / levels)[:, order[:-_ROUGH_STRETCHES]].sum(axis=1))).tolist()
    noise = 1.7 / math.sqrt(len(middle))
    if not (
        first + min(first, second) > max(1.5 * noise, 0.15)
        and max(first - 1, second - first - 0.1) < min(3 * noise, 0.4)
    ):
        return None
    # Only what stands out from the other stretches is more than chance.
    rough = order[-_ROUGH_STRETCHES:]
    rough = rough[levels[rough] > (1 + 4 / math.sqrt(size)) * np.median(levels)]
    return _likeliest(x, y, [slice(max(k * size, 1), 8 + (k + 1) * size) for k in rough])


def _likeliest(x: np.ndarray, y: np.ndarray, skipped: list[slice]) -> float | None:
    """By restricted likelihood, for AR(1) errors about a smoothing spline that may jump in each skipped stretch."""
    u, waves, rows = (x - x[0]) / (x[-1] - x[0]), np.arange(1, min(len(y) // 3, 60)), np.arange(len(y))
    free = [np.ones(len(y)), u, *(rows >= stretch.start for stretch in skipped)]
    table = np.column_stack([*free, np.cos(np.pi * np.outer(u, waves)) / waves**2, (y - y.mean()) / y.std()])
    kept, count = np.delete(rows, [0, *(row for stretch in skipped for row in rows[stretch])]), len(free)
    penalties, deviances = np.geomspace(1e-7, 1e3, 50)[:, None], []
    for rho in _CORRELATIONS:
        white = np.vstack([math.sqrt(1 - rho**2) * table[0], table[kept] - rho * table[kept - 1]])
        gram = white.T @ white
        known = gram[:count, :count] + 1e-9 * (1 - rho) ** 2 * np.eye(count)
        rest = gram[count:, count:] - gram[count:, :count] @ np.linalg.solve(known, gram[:count, count:])
        sizes, directions = np.linalg.eigh(rest[:-1, :-1])
        left = rest[-1, -1] - ((rest[-1, :-1] @ directions) ** 2 / (sizes + penalties)).sum(axis=1)
        fits = (len(white) - count) * np.log(np.maximum(left, 1e-12)) + np.log1p(np.abs(sizes) / penalties).sum(axis=1)
        deviances.append(fits.min() + np.linalg.slogdet(known)[1] - math.log(1 - rho**2))
    return _CORRELATIONS[int(np.argmin(deviances))] if deviances[0] - min(deviances) > _CLEARLY else None
