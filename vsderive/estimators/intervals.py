"""Intervals and bands that allow for the bias.

A local model is fitted again at a higher degree, which removes the leading bias, and whose own standard error counts
the variance that this adds (Calonico, Cattaneo and Farrell, 2018). Any other definition takes a narrower bandwidth.
"""

import math
from copy import copy
from dataclasses import replace

import numpy as np

from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.data.categories import log_weights
from vsderive.estimators.fit import Fit
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.noise import Noise
from vsderive.estimators.solvers.basis import monomials
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.solvers.programs.solver import Program
from vsderive.estimators.solvers.protocol import Derivative
from vsderive.estimators.solvers.quantile import Quantile
from vsderive.records import LocalModel
from vsderive.special import normal_cdf, student_point, student_points

_DRAWS = 4000
_MOST_POINTS = 900
_SNOOPING = 1.25
_MOST_ROWS = 10_000
_BLOCK = 1000
_UNDERSMOOTHING = 0.5  # in one column this cuts a bias of order h² to a sixth, against its standard error
_FEWEST_POINTS = 60  # in a narrowed window, whose scatter must give a standard error
_MOST_COLUMNS_FOR_NEWTON = 5
_MOST_COLUMNS_MIXED, _NARROWEST_MIXED = 10, 5


def interval(
    fit: Fit, points: np.ndarray, level: float, derivative: Derivative | None = None, simultaneous: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    corrected, h = _corrected(fit, points)
    noise, solver, tail = fit.noise, corrected.solver, (1 - level) / 2
    if simultaneous:
        # A bandwidth chosen from the data suits their noise, so the band is made to hold at its neighbours too.
        factors = (1.0,) if fit.selection.rule is None else (1 / _SNOOPING, 1.0, _SNOOPING)
        rows = sampled_rows(len(points), _MOST_POINTS // len(factors))
        widths = np.vstack([factor * np.broadcast_to(h, points.shape)[rows] for factor in factors])
        polynomial = LeastSquares(corrected.data, corrected.kernel, corrected.degree)
        correlation = _correlation(polynomial, noise, np.tile(points[rows], (len(factors), 1)), widths, derivative)
        tail = min(tail, normal_cdf(-_largest_quantile(correlation, level)))
    multiple: np.ndarray | float
    if isinstance(solver, Newton):
        freedom = min(noise.dispersion(solver.model).freedom, np.inf if noise.inflation is None else noise.freedom)
        multiple = student_point(tail, freedom)
    else:
        multiple = noise.multiple(points, tail) if fit.models_noise else student_point(tail)
    if isinstance(solver, Newton) and not derivative:
        t, error = solver.on_link_scale(points, h, noise)
        low, high = solver.model.value(np.clip([t - multiple * error, t + multiple * error], -300, 300))
        return low, high
    if isinstance(solver, Program):
        value, error, freedoms = solver.with_freedom(points, h, noise)
        multiple = np.maximum(multiple, student_points(tail, freedoms))
    else:
        value, error, _ = solver.estimate(points, h, derivative, noise)
    error *= multiple
    low, high = value - error, value + error
    if isinstance(solver, Quantile) and not derivative:
        low, high = solver.limits(points, h, value, error, noise)
        return low.clip(*fit.limits), high.clip(*fit.limits)
    if not derivative and (fit.cautious or fit.data.two_values is not None) and np.isfinite(fit.limits[0]):
        # An estimate past a limit is moved back to it, with the whole of its margin.
        value = value.clip(*fit.limits)
        low, high = np.maximum(value - error, fit.limits[0]), np.minimum(value + error, fit.limits[1])
    return low, high


def _corrected(fit: Fit, points: np.ndarray) -> tuple[Fit, np.ndarray]:
    compiled, kernel, h = fit.compiled, fit.kernel, np.asarray(fit.selection.for_sums(points))
    h = fit.data.axes.borrowing_less(h)
    if fit.selection.stabilized is not None:
        # These rules oversmooth on purpose where data are scarce, by more than a correction can undo.
        widest = gaussian_units(kernel) * fit.noise.width if isinstance(compiled, LocalModel) else fit.selection.fixed
        h = np.minimum(h, 1.5 * np.asarray(widest))
    if not isinstance(compiled, LocalModel) or (compiled.equations and fit.data.free > _MOST_COLUMNS_FOR_NEWTON):
        least = np.minimum(h, fit.data.holding(_FEWEST_POINTS, kernel))
        return fit, np.maximum(h * _UNDERSMOOTHING ** (1 / math.sqrt(fit.data.free)), least)
    if kernel.order > 2:
        # With no second moment, a local quadratic is singular.
        h, kernel = h / gaussian_units(kernel), GAUSSIAN
    higher = replace(compiled, degree=max(fit.degree + 1, 2))
    return fit.changed(compiled=higher, data=_with_few_products(fit), kernel=kernel, cautious=True), h


def _with_few_products(fit: Fit) -> Data:
    """The leading bias is in each column's own power. Of many columns, only the most local get products too."""
    data = fit.data
    if data.free <= _MOST_COLUMNS_MIXED:
        return data
    widths = np.where(np.array(data.axes.highest_powers) > 0, fit.typical_bandwidth / data.scales.spread, np.inf)
    data = copy(data)
    data.axes = replace(data.axes, apart=tuple(sorted(widths.argsort(kind="stable")[_NARROWEST_MIXED:].tolist())))
    return data


def _correlation(
    polynomial: LeastSquares, noise: Noise, points: np.ndarray, h: np.ndarray, derivative: Derivative | None
) -> np.ndarray:
    """Between the estimates at these points. It hardly depends on n, so a sample of the rows serves for many."""
    data, kernel = polynomial.data, polynomial.kernel
    window = polynomial.window(data.sums([data.X[:, 0]], kernel).at(points, h, polynomial.terms()), derivative, True)
    h = h * window.growth[:, None]
    rows = data.rows_of(None, _MOST_ROWS)
    covariance = np.zeros((len(points), len(points)))
    for block in np.array_split(rows, len(rows) // _BLOCK + 1):
        U = (data.X[block, None, :] - points) / h
        values = np.einsum("km,knm->nm", window.weights, monomials(np.moveaxis(U, 2, 0), polynomial.basis.powers))
        deviations = np.sqrt(data.weights_of(block) * (1.0 if data.y is None else noise(data.X[block])))
        weights = kernel(U[..., data.axes.numeric]).prod(axis=2) * values * deviations[:, None]
        if data.axes.categories:
            weights *= np.exp(log_weights(data.axes.categories, points, h / gaussian_units(kernel), data.X[block])).T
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
