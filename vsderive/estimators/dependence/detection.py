"""Whether the errors of different rows depend on each other: as the user says, or else as the data show."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from vsderive.estimators.data import Data, Sample
from vsderive.estimators.data.bins import means_by
from vsderive.estimators.data.ties import merge_copies
from vsderive.estimators.dependence.allowance import HIDDEN, Dependence
from vsderive.estimators.dependence.serial import Autocorrelation, autocorrelation, is_regular, seasons
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.solvers.least_squares import LeastSquares

_FEWEST_ROWS, _FEWEST_GROUPS, _ROWS_TESTED = 30, 20, 1500
_SIGNIFICANT = 3.0  # standard errors
_MEDIAN_SQUARE = 0.455  # of a standard normal
_HEAP = 10  # times the usual size of a cluster
_LEFT_OVER = 0.2, 0.07  # the correlation of a held-out row with the nearest fitted one: in a short series, and a long
_SHARE_OF_SEASON = 0.1
_PERSISTENT, _FEWEST_SPACED_ROWS = 0.9, 100

_Series = tuple[np.ndarray, Autocorrelation, list[float]]
"""Each row's place in it, its correlation, and the lengths of its seasons."""


def dependence_of(data: Data) -> Dependence:
    if data.dependence is None:
        data.dependence = _find(data)
    return data.dependence


def _find(data: Data) -> Dependence:
    if data.groups is not None:
        # Numbered along x, the groups of a fold are spread over the data.
        _, groups = np.unique(data.groups, return_inverse=True)
        order = means_by(groups, None, data.X[:, 0])[1].argsort(kind="stable")
        return Dependence(f"dependent within the {len(order)} given groups", order.argsort()[groups])
    if data.errors == "independent" or data.y is None:
        return Dependence("taken as independent")
    declared = data.errors == "serial"
    if len(data.X) < _FEWEST_ROWS and not declared:
        return Dependence("taken as independent (too few rows to tell)")
    rows = data.neighbouring_rows
    X = data.X[rows]
    fresh = np.concatenate([[True], (X[1:] != X[:-1]).any(axis=1)])
    tied = np.count_nonzero(fresh) < 0.9 * len(rows)
    counted = data.weights is not None and data.removed is None
    in_order, along_x = bool((np.diff(rows) > 0).all()), None
    in_rows = cache(partial(_in_rows, data, declared))
    if data.is_line and not tied:
        # Rows that come in the order of x, or at even steps of it, are likely to be a series in time.
        along_x = _along_x(data, rows, declared or in_order or is_regular(X[:, 0]), declared and in_order)
    elif data.is_line and not (_drifts(data) and in_rows()):
        along_x = _along_tied_x(data, declared)
    if along_x:
        places, correlation, periods = along_x
        series = _serial(places, correlation, f"along {data.columns[0]}", declared)
        # A season is part of the curve, and a held-out gap of half its period would make a flat fit look best.
        gaps = [int(period * _SHARE_OF_SEASON) for period in periods]
        # One that is too short for any gap gives way to the others.
        reach = min(series.reach, min(filter(None, gaps), default=1)) if gaps else series.reach
        return replace(series, reach=reach, along_x=True, has_season=bool(gaps))
    if (tied or counted) and not (declared or data.axes.categories) and _are_clusters(data, rows, fresh):
        return _clusters(data)
    found = in_rows() if (tied or data.dim > 1 or not in_order) and (declared or _drifts(data)) else None
    if found or declared:
        return _serial(np.arange(len(data.X)), found or HIDDEN, "in the order of the rows", declared)
    return Dependence("taken as independent (no dependence was found)")


def _along_x(data: Data, rows: np.ndarray, expected: bool, certain: bool = False) -> _Series | None:
    """The series that these neighbouring rows show. One that is `certain` keeps its seasons even if they hide it."""

    def measure(rows: np.ndarray, expected: bool = True) -> Autocorrelation | None:
        return autocorrelation(data.X[rows, 0], data.y[rows] + data.centre, expected)

    if (found := measure(rows, expected) or (HIDDEN if certain else None)) is None:
        return None
    order = data.X[:, 0].argsort(kind="stable")
    return order.argsort(), _at_long_lags(found, order, measure), seasons(data.X[order, 0], data.y[order])


def _along_tied_x(data: Data, declared: bool) -> _Series | None:
    """Rows that share an x, as the readings of one day do, share a place. The series is that of their means."""
    values, places = np.unique(data.X[:, 0], return_inverse=True)
    if len(values) < _FEWEST_ROWS:
        return None
    weights = data.weights_of(slice(None))
    totals, means = means_by(places, weights, data.y)
    # With independent rows, the scatter within places foretells how the means jitter. If it does, there is no series.
    within = weights @ (data.y - means[places]) ** 2 / (len(places) - len(values))
    roughness = np.median(np.diff(means, 2) ** 2 / np.convolve(1 / totals, [1, 4, 1], "valid")) / _MEDIAN_SQUARE
    chance = math.exp(_SIGNIFICANT * 2.6 / math.sqrt(len(values)))  # 2.6/√n is the relative error of such a median
    if not declared and within / chance <= roughness <= within * chance:
        return None
    table = Data(Sample(values[:, None], means))
    series = _along_x(table, table.neighbouring_rows, declared)
    return series and (places, *series[1:])


def _at_long_lags(
    found: Autocorrelation, order: np.ndarray, measure: Callable[[np.ndarray], Autocorrelation | None]
) -> Autocorrelation:
    """Consecutive rows cannot tell a decay of 0.9 from one of 0.999. Rows that are spaced further apart can."""
    spacing, seen = 1, found
    while seen.decay >= _PERSISTENT and (wider := min(8 * spacing, len(order) // _FEWEST_SPACED_ROWS)) > spacing:
        spacing = wider
        if (measured := measure(order[::spacing][:_ROWS_TESTED])) is None:
            break
        seen, decay = measured, max(measured.decay ** (1 / spacing), found.decay)
        found = Autocorrelation(found.first / found.decay * decay, decay)
    return found


def _serial(places: np.ndarray, correlation: Autocorrelation, name: str, declared: bool) -> Dependence:
    least, safe = (math.ceil(1 + math.log(left / correlation.first, correlation.decay)) for left in _LEFT_OVER)
    # What is left over draws cross-validation towards narrow windows. A long series can afford to leave less.
    count = int(places.max()) + 1
    lags = max(least, min(safe, count // 200))
    description = f"serially correlated {name} ({'as given' if declared else 'found in the data'})"
    return Dependence(description, places, max(min(lags, count // 15), 1), correlation)


def _drifts(data: Data) -> bool:
    """Whether consecutive rows lie close in X. If they do not, their correlation hardly affects a local fit."""
    X = data.X[:200]
    steps, half = np.abs(X[1:] - X[:-1]), len(X) // 2
    drifts = (steps.sum(axis=0) < np.abs(X[half : 2 * half] - X[:half]).sum(axis=0)).any()
    # Rows that mostly repeat their neighbour's X are a table that was sorted, perhaps by y as well.
    return bool(drifts and steps.any(axis=1).mean() > 0.5)


def _in_rows(data: Data, declared: bool) -> Autocorrelation | None:
    def measure(rows: np.ndarray) -> Autocorrelation | None:
        part = Data(Sample(data.X[rows], data.y[rows]))
        if len(part.X) < 10 * part.free:
            return None
        residuals, _, _ = _best_residuals(part, [part.reference * factor for factor in (0.5, 1.5, 5)])
        return autocorrelation(np.arange(len(residuals), dtype=float), residuals, declared)

    order = np.arange(len(data.X))
    found = measure(order[:1000])
    return found and _at_long_lags(found, order, measure)


def _are_clusters(data: Data, rows: np.ndarray, fresh: np.ndarray) -> bool:
    """Whether the means at tied x stray from every smooth curve by more than their own rows' spread explains."""
    X, y, weights, groups = data.X[rows], data.y[rows], data.weights_of(rows), np.cumsum(fresh) - 1
    sizes = np.bincount(groups) if data.sampling else np.bincount(groups, weights)
    shared = sizes > 1
    if data.removed is not None and not data.sampling:
        return False
    if shared.sum() < max(_FEWEST_GROUPS, 4 * data.free):
        return False
    if (merged := merge_copies(replace(data.as_sample().take(rows), errors=None))) is not None:
        return merged.sampling
    _, means = means_by(groups, weights, y)
    within = np.bincount(groups, (y - means[groups]) ** 2 * (1.0 if data.sampling else weights))
    centres = Data(Sample(X[fresh], means))
    residuals, shares, best = _best_residuals(centres, [centres.holding(2 * 2.5**k) for k in range(6)])
    strays = (sizes * residuals**2 / np.maximum(shares, 1e-3))[shared]
    between = np.minimum(strays, 8 * np.median(strays)).mean()  # so that a jump in the curve counts for little
    noise = np.mean(within[shared] / (sizes[shared] - 1))
    least = max(_SIGNIFICANT * math.sqrt(2 / shared.sum() + 2 / (sizes[shared] - 1).sum()), math.log(1.5))
    # If the narrowest window predicts best, the means follow a curve that is too sharp for the others.
    return bool(best > 0 and between > noise * math.exp(least))


def _best_residuals(data: Data, bandwidths: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, int]:
    """At the bandwidth that predicts best: the residuals, their variances over σ², and which bandwidth it is."""
    pilot = LeastSquares(data, GAUSSIAN, 1)
    fits = [pilot.residuals(slice(None), h) for h in bandwidths]
    best = int(np.argmin([np.abs(residual / np.maximum(1 - own, 1e-3)).mean() for residual, own, _ in fits]))
    residual, own, total = fits[best]
    return residual, 1 - 2 * own + total, best


def _clusters(data: Data) -> Dependence:
    """Rows with one x are a cluster, but a heap of far more than usual, as at 0, is only a common value."""
    order = np.lexsort(data.X.T)
    fresh = np.r_[True, np.diff(data.X[order], axis=0).any(axis=1)]
    sizes = np.diff(np.flatnonzero(np.r_[fresh, True]))
    units = np.cumsum(fresh | (sizes > _HEAP * np.median(sizes[sizes >= min(sizes.max(), 2)])).repeat(sizes)) - 1
    return Dependence("dependent among rows that share an x (found in the data)", units[order.argsort()])
