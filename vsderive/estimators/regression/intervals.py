"""Intervals and bands for m(x), by the robust bias correction of Calonico, Cattaneo and Farrell (2018).

A fit of higher degree at the same bandwidth removes the leading bias, and its own standard error counts the
variance that this adds.
"""

import math

import numpy as np
from scipy.special import ndtr, stdtrit

from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.regression.axes import sampled_rows
from vsderive.estimators.regression.design import gaussian_units
from vsderive.estimators.regression.model import STABILIZING, Model
from vsderive.estimators.regression.smoother import Derivative, Smoother
from vsderive.sums import KernelSums

_DRAWS = 4000
_MOST_POINTS = 900
_SNOOPING = 1.25
_MOST_ROWS = 10_000
_BLOCK = 1000


def interval(
    model: Model, points: np.ndarray, level: float, derivative: Derivative | None, simultaneous: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the interval, about the design's centre."""
    corrected, h, noise = _corrected(model, points)
    estimate = corrected.estimate(points, h, derivative, noise)
    tail = (1 - level) / 2
    if simultaneous:
        # A bandwidth chosen from the data suits their noise, so the band is made to hold at its neighbours too.
        factors = (1.0,) if model.rule is None else (1 / _SNOOPING, 1.0, _SNOOPING)
        rows = sampled_rows(len(points), _MOST_POINTS // len(factors))
        widths = np.vstack([factor * np.broadcast_to(h, points.shape)[rows] for factor in factors])
        correlation = _correlation(model, corrected, np.tile(points[rows], (len(factors), 1)), widths, derivative)
        tail = min(tail, ndtr(-_largest_quantile(correlation, level)))
    half = -stdtrit(model.noise.freedom, tail) * estimate.error
    return estimate.value - half, estimate.value + half


def _corrected(model: Model, points: np.ndarray) -> tuple[Smoother, np.ndarray, KernelSums]:
    kernel, degree = model.smoother.kernel, model.smoother.degree
    h, noise = np.asarray(model.selection.for_sums(points)), model.noise_sums
    if model.rule in STABILIZING:
        # These rules oversmooth on purpose where data are scarce, by more than a correction can undo.
        h = np.minimum(h, 1.5 * gaussian_units(kernel) * model.linear_bandwidth)
    if kernel.order > 2:
        # With no second moment, a local quadratic is singular.
        h, kernel, noise = h / gaussian_units(kernel), GAUSSIAN, noise.with_shape(GAUSSIAN.shape)
    return Smoother(model.design, kernel, max(degree + 1, 2)), h, noise


def _correlation(
    model: Model, smoother: Smoother, points: np.ndarray, h: np.ndarray, derivative: Derivative | None
) -> np.ndarray:
    """Between the estimates at these points. It hardly depends on n, so a sample of the rows serves for many."""
    design = smoother.design
    window = smoother.window(design.engine(smoother.kernel).at(points, h, smoother.terms()), derivative, True)
    h = h * window.growth[:, None]
    rows = np.arange(len(design.X))[sampled_rows(len(design.X), _MOST_ROWS)]
    covariance = np.zeros((len(points), len(points)))
    for block in np.array_split(rows, len(rows) // _BLOCK + 1):
        U = (design.X[block, None, :] - points) / h
        polynomial = np.zeros(U.shape[:2])
        for a, power in zip(window.weights, smoother.basis.powers, strict=True):
            polynomial += math.prod((U[..., axis] for axis in np.repeat(range(design.dim), power)), start=a)
        deviations = np.sqrt(design.weights_of(block) * model.noise(design.X[block]))
        weights = smoother.kernel(U).prod(axis=2) * polynomial * deviations[:, None]
        covariance += weights.T @ weights
    sizes = np.sqrt(np.diag(covariance))
    # A point whose window holds none of these rows counts as independent of the rest.
    sizes[sizes == 0] = 1
    correlation = covariance / sizes / sizes[:, None]
    np.fill_diagonal(correlation, 1)
    return correlation


def _largest_quantile(correlation: np.ndarray, level: float) -> float:
    """The quantile of max |Z| over a normal vector, from a seeded simulation."""
    values, vectors = np.linalg.eigh(correlation)
    kept = values > 1e-6
    draws = np.random.default_rng(0).standard_normal((int(np.clip(100 / (1 - level), _DRAWS, 20_000)), kept.sum()))
    return float(np.quantile(np.abs(draws @ (vectors[:, kept] * np.sqrt(values[kept])).T).max(axis=1), level))
