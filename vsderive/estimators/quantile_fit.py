"""Quantile curves, with the bandwidth rules and the standard errors of least squares.

To first order a local quantile is the least-squares fit of q(x) + (level − 1{y ≤ q(x)}) / f(q(x) | x), where f is the
density of y given x. Pilot estimates of q and f give that response, on which any rule can work. The curve itself is
then solved exactly, at the bandwidth that the rule chose.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vsderive.errors import InputError
from vsderive.estimators.criteria import Criterion
from vsderive.estimators.data import Data, Sample, quantiles
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import fit_sample
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.kernels import gaussian_units, require_nonnegative
from vsderive.estimators.rules.multiples import best_multiple
from vsderive.estimators.rules.tuner import linear_bandwidth
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.quantile import POINTS_BEYOND, Quantile
from vsderive.generated import estimators
from vsderive.records import CompiledKernel, LocalModel, LocalQuantile
from vsderive.special import normal_quantile

_ANCHORS, _ANCHORS_FOR_MANY_COLUMNS = 40, 200
_POINTS_FOR_DENSITY = 15
_ROWS_LEFT_OUT = 500


class QuantileFit(Fit):
    compiled: LocalQuantile

    @cached_property
    def noisy_data(self) -> Data:
        return linearised(self.data, self.compiled.level, self.typical_bandwidth / gaussian_units(self.kernel))

    def criterion(self, most: int | None = None) -> Criterion:
        return Fit(estimators.LEAST_SQUARES[self.degree], self.noisy_data, self.kernel, self.cautious).criterion(most)

    @cached_property
    def cv_error(self) -> float:
        """The mean check loss of rows that were left out."""
        data = self.data
        rows = data.scored_rows(_ROWS_LEFT_OUT if len(data.X) < 20_000 else _ROWS_LEFT_OUT // 5)
        if len(data.X) < 3:
            return np.nan
        misses = data.y[rows] + data.centre - self.solver.left_out(rows, self.selection.for_sums())
        return float(np.average(misses * (self.compiled.level - (misses < 0)), weights=data.weights_of(rows)))


def fit_quantile(
    model: LocalModel, level: Any, sample: Sample, bandwidth: Any, kernel: CompiledKernel, **options: Any
) -> QuantileFit:
    """`model` is least squares of the degree that is wanted. The options are those of `fit_sample`."""
    if not isinstance(level, float | np.floating) or not 0 < level < 1:
        raise InputError(f"quantile must lie between 0 and 1, such as 0.9; got {level!r}")
    share = float(level)
    require_nonnegative(kernel, "a quantile")
    original: list[Data] = []

    def for_the_rule(compiled: LocalModel, data: Data, *settings: Any) -> Fit:
        original.append(data)
        return Fit(compiled, linearised(data, share) if isinstance(bandwidth, str) else data, *settings)

    linear = fit_sample(model, sample, bandwidth, kernel, make=for_the_rule, **options)
    fit = QuantileFit(_quantile(share, linear.degree), original[0], kernel, linear.cautious).at(linear.selection)
    if isinstance(bandwidth, str):
        fit.noisy_data = linear.data
    return fit


def linearised(data: Data, level: float, h: np.ndarray | None = None) -> Data:
    """The data with the response whose local mean is, to first order, the local quantile. `h` is for the pilots."""
    dependence_of(data)  # which y itself shows better than the two values of an indicator do
    if h is None:
        # A quantile ignores how far out an outlier lies, so its pilot's bandwidth should too.
        h = linear_bandwidth(data.with_response(data.y.clip(*quantiles(data.y, [0.02, 0.98], data.weights))))
    rarer = min(level, 1 - level)
    h = np.maximum(h, data.holding(POINTS_BEYOND / rarer))
    curve = _pilot(data, level, 1, h)
    residuals = data.with_response(data.y + data.centre - curve, centred=False)
    # 1/f is the slope of the quantile in its level, taken across the step that Hall and Sheather (1988) advise.
    h = np.maximum(1.5 * h, data.holding(_POINTS_FOR_DENSITY / rarer))
    z = normal_quantile(level)
    points = data.observations * np.minimum(h / data.scales.length / GAUSSIAN.roughness, 1).prod()
    step = min(float(1.96**2 * 1.5 * GAUSSIAN(z) ** 2 / (2 * z**2 + 1) / max(points, 1)) ** (1 / 3), 0.8 * rarer)
    slope = np.maximum(_pilot(residuals, level + step, 0, h) - _pilot(residuals, level - step, 0, h), 0) / (2 * step)
    # Where many values are tied at the quantile, the step finds no slope; the usual one then stands in.
    slope = np.maximum(slope, 0.05 * slope.mean() or np.abs(residuals.y).mean())
    is_below = np.where(np.abs(residuals.y) <= 1e-9 * slope, level, residuals.y < 0)
    return data.with_response(curve + (level - is_below) * slope)


def _cross_validated(data: Data, level: float) -> Fit:
    selection = best_multiple(Fit(estimators.LEAST_SQUARES[1], linearised(data, level)))
    return Fit(_quantile(level, 1), data).at(selection)


def _quantile(level: float, degree: int) -> LocalQuantile:
    fields: dict[str, Any] = vars(estimators.LEAST_SQUARES[degree]) | {
        "definition": f"argmin(avg(check({level:g}, Y - t)))"
    }
    return LocalQuantile(**fields, level=float(level))


def _pilot(data: Data, level: float, degree: int, h: np.ndarray) -> np.ndarray:
    """A local quantile at every row: solved at some of them, and interpolated."""
    solver = Quantile(_quantile(level, degree), data, GAUSSIAN, cautious=True)
    if data.dim == 1:
        x, even = data.X[:, 0], np.linspace(0, 1, _ANCHORS // 2)
        count = int(np.clip(np.ptp(data.core) / h[0], _ANCHORS // 2, 4 * _ANCHORS))
        anchors = np.unique(np.r_[np.quantile(x, even), np.linspace(data.core[0, 0], data.core[1, 0], count)])
        return np.interp(x, anchors, solver.estimate(anchors[:, None], h).value)
    anchors = data.X[data.rows_of(None, _ANCHORS_FOR_MANY_COLUMNS)]
    values = solver.estimate(anchors, h).value
    if len(anchors) == len(data.X):
        return values
    between = Data(Sample(anchors, values, errors="independent"))
    return LeastSquares(between, GAUSSIAN, degree).estimate(data.X, h / 2).value


def uncrossed(curves: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """Curves of shape (levels, m) as columns, exchanged wherever they cross.

    That never takes them further from the true ones (Chernozhukov, Fernández-Val and Galichon, 2010).
    """
    return np.sort(curves, axis=0)[np.argsort(levels).argsort()].T


def prediction_limits(fit: Fit, points: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Two quantile curves of a fit's data, moved apart until that share of left-out rows lies between them.

    This is the conformal step of Romano, Patterson and Candès (2019). A curve is drawn towards the rows that it was
    fitted to, so without it the limits would be too close.
    """
    data, rows = fit.data, fit.data.rows_of(None, _ROWS_LEFT_OUT)
    if data.observations < (fewest := math.ceil(round(1 / (1 - level), 9)) - 1):
        raise InputError(f"a {100 * level:g}% prediction interval needs at least {fewest} observations")
    low, high = (_cross_validated(data, share) for share in ((1 - level) / 2, (1 + level) / 2))
    ends = np.sort([each.solver.left_out(rows, each.selection.for_sums()) for each in (low, high)], axis=0)
    y, least = data.y[rows] + data.centre, 0.25 * np.mean(ends[1] - ends[0]) or 1.0
    misses = np.maximum(ends[0] - y, y - ends[1]) / np.maximum(ends[1] - ends[0], least)
    margin = quantiles(misses, min(level * (1 + 1 / len(rows)), 1.0), data.weights_of(rows))
    bottom, top = np.sort([each.estimate(points).value for each in (low, high)], axis=0)
    spread = np.maximum(margin * np.maximum(top - bottom, least), (bottom - top) / 2)
    return np.maximum(bottom - spread, low.limits[0]), np.minimum(top + spread, low.limits[1])
