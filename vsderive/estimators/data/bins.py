"""A large sample as the means of narrow bins, on which a search for a bandwidth costs little."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vsderive.estimators.data.sample import Sample
from vsderive.estimators.data.scales import quantiles, sampled_rows
from vsderive.estimators.data.training import Data

_MOST_BINS = 600
_MOST_PLACES = 1_000_000
_MOST_CELLS, _MOST_GRID_COLUMNS = 1500, 6
_FAINT = 0.06  # the share of the variance of y that X explains
_SLICES, _MOST_BLURRED = 5, 0.25  # slices across a cell, and the share of what they explain that cells may lose
_ROWS_WITH_NEIGHBOURS = 20_000


def means_by(bins: np.ndarray, weights: np.ndarray | None, *columns: np.ndarray) -> list[np.ndarray]:
    """The total weight in each bin, and then each column's means there, which are 0 in an empty bin."""
    mass = np.bincount(bins, weights).astype(float)
    divisor = np.where(mass > 0, mass, 1.0)
    return [mass, *(np.bincount(bins, each if weights is None else weights * each) / divisor for each in columns)]


def bin_count(data: Data) -> float:
    """Along the length of the data. A row with one of two values says so little that no narrow window can pay."""
    return _MOST_BINS if data.two_values is None else min(8 * len(data.X) ** 0.4, _MOST_BINS * 2 / 3)


def line_bins(data: Data) -> np.ndarray:
    """Each row's bin, along the only column."""
    x, count = data.X[:, 0], bin_count(data)
    places = (x - data.bounds[0, 0]) * (count / min(data.scales.length[0], data.extent[0]))
    bins = places.astype(np.intp) if places.max() < _MOST_PLACES else np.unique(places // 1, return_inverse=True)[1]
    return _split(bins, count)


def grid_steps(data: Data) -> int:
    return int(_MOST_CELLS ** (1 / data.free))


def faint_signal_bins(data: Data) -> np.ndarray | None:
    """Each row's cell of a grid over several columns; None unless the curve is faint and smooth.

    A part of the rows cannot show so faint a curve. Cells keep what all rows say, and the wide windows that a faint
    curve needs do not mind their blur.
    """
    if data.axes.categories or not 1 < data.free <= _MOST_GRID_COLUMNS:
        return None
    steps, cells = grid_steps(data), np.zeros(len(data.X), dtype=np.intp)
    y = data.y - data.y.mean()
    for x in data.X.T[data.axes.varying]:
        edges = quantiles(x[sampled_rows(len(x), 5000)], np.arange(1, steps * _SLICES) / (steps * _SLICES))
        slices = edges.searchsorted(x)
        fine, coarse = _explained(y, slices), _explained(y, slices // _SLICES)
        # Three standard errors are allowed for chance.
        if fine > _FAINT or fine - coarse > _MOST_BLURRED * fine + 3 * (2 * steps * _SLICES) ** 0.5 / len(x):
            return None
        cells = cells * steps + slices // _SLICES
    return None if _shared_with_neighbours(data, y) > _FAINT else _split(cells, _MOST_CELLS)


def binned(data: Data, bins: np.ndarray) -> tuple[Data, Callable[..., float]]:
    """Data whose rows are bins, each of which is left out whole; and the mean of a loss about the bins' means.

    The loss of a bin's rows is that of their mean plus this part, which no bandwidth changes.
    """
    mass, *centres, means = means_by(bins, data.weights, *data.X.T, data.y + data.centre)
    filled = mass > 0
    sample = Sample(np.column_stack(centres)[filled], means[filled], mass[filled], errors="independent")
    other = Data(sample, replace(data.axes, root=None), centred=False, merged=True)
    other.scales, other.unit = data.scales, data.unit
    if data.scored is not None:
        mass = mass * (np.bincount(bins, data.scored) > 0)
    other.scored = None if data.scored is None else mass[filled] > 0
    return other, partial(_loss_within, data, bins, means, mass)


def _split(bins: np.ndarray, count: float) -> np.ndarray:
    """Where X has few values, leaving a bin out must not take all the rows at one of them."""
    parts = round(count / np.count_nonzero(np.bincount(bins)))
    return bins * parts + np.random.default_rng(0).integers(parts, size=len(bins)) if parts > 1 else bins


def _shared_with_neighbours(data: Data, y: np.ndarray) -> float:
    """The correlation of a centred y with that of the nearest row, which is the share that X explains at any scale."""
    from scipy.spatial import KDTree

    U, rows = data.X / data.scales.spread, data.rows_of(None, _ROWS_WITH_NEIGHBOURS)
    nearest = KDTree(U, balanced_tree=False).query(U[rows], 2)[1]
    others = np.where(nearest[:, 0] == rows, nearest[:, 1], nearest[:, 0])
    return float(np.mean(y[rows] * y[others]) / max(y.var(), 1e-300))


def _explained(y: np.ndarray, bins: np.ndarray) -> float:
    """The share of the variance of a centred y that lies between the bins, less what chance puts there."""
    counts, means = means_by(bins, None, y)
    return float(1 - (1 - counts @ means**2 / max(y @ y, 1e-300)) * len(y) / max(len(y) - np.count_nonzero(counts), 1))


def _loss_within(data: Data, bins: np.ndarray, means: np.ndarray, mass: np.ndarray, loss: Callable[..., Any]) -> float:
    if data.two_values is not None:
        # A bin's mean tells how many of its rows have each value.
        ends = data.two_values[:, None] + data.centre
        weights = mass * np.abs(means - ends[::-1])
        return np.average(loss(means, ends)[weights > 0], weights=weights[weights > 0])
    rows = slice(None) if data.scored is None else data.scored
    return np.average(loss(means[bins[rows]], data.y[rows] + data.centre), weights=data.weights_of(rows))
