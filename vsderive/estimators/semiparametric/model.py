"""y = a(x) + Σ bⱼ(x) zⱼ + Σ βₖ wₖ + noise, by profile least squares (Robinson, 1988; Fan and Huang, 2005).

Smoothing is linear in the response. So y and each w are smoothed alike, and β is the regression of what is left of y on
what is left of w.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators import inputs
from vsderive.estimators.criteria import Criterion
from vsderive.estimators.data import Sample
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import fit_sample
from vsderive.estimators.influence import Sandwich, blocks
from vsderive.estimators.kernels import require_nonnegative
from vsderive.estimators.regression import regression_degree
from vsderive.estimators.report import assumptions
from vsderive.estimators.rules.multiples import best_multiple
from vsderive.estimators.selection import Selection
from vsderive.estimators.semiparametric.solver import Varying
from vsderive.estimators.semiparametric.terms import Terms
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.summary import Summary
from vsderive.generated import estimators
from vsderive.special import student_points
from vsderive.sums import Bandwidth, bandwidths_at

_ROWS_SCORED, _ANCHORS, _MOST_CURVES = 10_000, 150, 30


class Semiparametric:
    """The arguments are those of `SemiparametricRegressor`, unchecked. `fit` holds the data and the bandwidth.

    Points are in its coordinates. A `contrast`, (points or 1, results, terms), combines the coefficients of the design.
    """

    def __init__(self, sample: Sample, linear: Any, varying: Any, bandwidth: Any, kernel: Any, degree: Any) -> None:
        self.terms, kernel, self._rule = Terms(sample, varying, linear), inputs.check_kernel(kernel), bandwidth
        require_nonnegative(kernel, "a fit with linear terms")
        if (count := self.terms.varying) > _MOST_CURVES:
            raise InputError(f"{count} coefficients would vary, and the limit is {_MOST_CURVES}")
        model = estimators.LEAST_SQUARES[regression_degree("cv", kernel, degree)]
        rule = self if isinstance(bandwidth, str) else None
        fit = self.fit = fit_sample(model, self.terms.split(sample), bandwidth, kernel, rule=rule, make=self._made)
        rows = np.arange(len(fit.data.X))
        self._left = self.solver.residuals(rows, fit.bandwidths(fit.data.X), False)
        self.terms.require_distinct(self._left[:, 1:], self._left[:, :0])
        self._mixing = _profiled(self._left, fit.data.weights_of(rows))

    def choose(self, fit: Fit) -> Selection:
        """As the rule of `fit`. Any but "cv" works on y less its terms, and keeps only its shape if some vary."""
        chosen, data = best_multiple(fit, criterion=lambda most: self._criterion(fit, most)), fit.data
        if self._rule == "cv":
            return chosen
        rows, h = np.arange(len(data.X)), _widened(fit, data.X, chosen.factor)
        mixing = _profiled(left := self.solver.residuals(rows, h, False), data.weights_of(rows))
        adjusted = self.solver.at(data.X, h)[:, 0] @ mixing + left @ mixing
        sample = replace(data.as_sample(), y=adjusted, categories=data.axes.categories, groups=data.groups)
        own = fit_sample(fit.compiled, replace(sample, errors=data.errors), self._rule, fit.kernel).selection
        if self.terms.varying == 1:
            return replace(own, weakness=0.0, notes=())
        return best_multiple(fit, own.profile, lambda most: self._criterion(fit, most), ratios=own.factor)

    def points(self, X: np.ndarray) -> np.ndarray:
        return self.fit.data.axes.coordinates(X[:, self.terms.smooth])

    def estimate(self, points: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        """(points, results)."""
        local = self.solver.at(points, self.fit.bandwidths(points))
        return (contrast @ self._coefficients(local)[..., None])[..., 0]

    def errors(self, points: np.ndarray, contrast: np.ndarray) -> np.ndarray:
        return _deviations(contrast, self._uncertainty(points, False)[1])

    def interval(self, points: np.ndarray, contrast: np.ndarray, level: float) -> np.ndarray:
        """(2, points, results), from a fit of a higher degree, which has less bias."""
        coefficients, covariance, freedom = self._uncertainty(points, True)
        # Each result has the degrees of freedom of the least certain coefficient in it.
        freedom = np.where(contrast != 0, freedom[:, None], np.inf).min(axis=2)
        margin = student_points((1 - level) / 2, freedom) * _deviations(contrast, covariance)
        return (contrast @ coefficients[..., None])[..., 0] + [-margin, margin]

    def constants(self, level: float) -> dict[str, Any]:
        """A table of the coefficients that do not vary."""
        count, pull = self.terms.varying, self._pull
        units = self.terms.to_own_units.diagonal()[count:]
        value, error = -self._mixing[1:] * units, np.sqrt(self._sandwich.variance(pull * self._residuals)) * units
        margin = student_points((1 - level) / 2, self._sandwich.freedom(pull)) * error
        table = {"term": self.terms.names[count:], "coefficient": value, "se": error}
        return table | {"low": value - margin, "high": value + margin}

    def summary(self, level: float) -> Summary:
        fit, data, count = self.fit, self.fit.data, self.terms.varying
        facts = assumptions(data) | {"kernel": fit.kernel.name, "degree": fit.degree}
        facts["rule"], heading = fit.selection.rule or "given", "median " * bool(fit.selection.profile) + "bandwidth"
        facts[heading] = data.axes.widths(fit.typical_bandwidth[None])[0]
        facts["mean squared error on held-out rows"] = self._criterion(fit, None)(fit.selection.for_sums())
        tables = {"Constant coefficients": self.constants(level)} if count < len(self.terms.names) else {}
        if count > 1:
            curves = self.estimate(data.X[data.rows_of(None, 1000)], self.terms.to_own_units[1:count])
            marks = zip(("10%", "median", "90%"), np.quantile(curves, [0.1, 0.5, 0.9], axis=0), strict=True)
            tables["Varying coefficients, over the data"] = {"term": self.terms.names[1:count], **dict(marks)}
        title = f"{self.name} regression of {data.target}, smooth in {', '.join(data.columns)}"
        return Summary(title, facts, tables, fit.selection.notes)

    @property
    def name(self) -> str:
        return "Varying-coefficient" if self.terms.varying > 1 else "Partially linear"

    def _made(self, *arguments: Any) -> Fit:
        fit = Fit(*arguments)
        assert isinstance(fit.solver, LeastSquares)
        fit.solver.least_points = min(fit.solver.least_points * self.terms.varying, 0.75 * fit.data.count)
        self.solver = Varying(fit.data, fit.kernel, fit.degree, self.terms.varying, fit.cautious)
        return fit

    def _criterion(self, fit: Fit, most: int | None) -> Criterion:
        data, whole, rows = fit.data, self.solver, fit.data.scored_rows(most or _ROWS_SCORED)
        part = partial(Varying, kernel=fit.kernel, degree=fit.degree, count=self.terms.varying, cautious=True)
        local = found.held_out(data, rows, lambda kept: part(kept).at) if (found := dependence_of(data)) else None

        def value(bandwidth: Bandwidth) -> float:
            h, weights = _widened(fit, data.X[rows], bandwidth), data.weights_of(rows)
            left = whole.left_by(local(h), rows) if local else whole.residuals(rows, h, True)
            return np.average((left @ _profiled(left, weights)) ** 2, weights=weights)

        return Criterion(value)

    def _coefficients(self, local: np.ndarray) -> np.ndarray:
        found = np.column_stack([local @ self._mixing, np.tile(-self._mixing[1:], (len(local), 1))])
        found[:, 0] += self.fit.data.centre
        return found

    @cached_property
    def _sandwich(self) -> Sandwich:
        return Sandwich(self.fit.data)

    @cached_property
    def _pull(self) -> np.ndarray:
        """(constants, rows): how far a unit of each row's residual moves β."""
        left = self._left[:, 1:]
        return np.linalg.solve((left.T * self.fit.data.weights_of(slice(None))) @ left, left.T)

    @cached_property
    def _residuals(self) -> np.ndarray:
        """A row's own residual is too small, and the one without it too large by as much."""
        data, rows = self.fit.data, np.arange(len(self._left))
        h = self.fit.bandwidths(data.X)
        own, without = self._left @ self._mixing, self.solver.residuals(rows, h, True) @ self._mixing
        leverage = (self._pull.T * self._left[:, 1:]).sum(axis=1) * (1.0 if data.removed is None else data.removed)
        return np.sign(own) * np.sqrt(np.abs(own * without) / np.maximum(1 - leverage, 0.01))

    def _uncertainty(self, points: np.ndarray, corrected: bool) -> list[np.ndarray]:
        """The coefficients, their covariances and their degrees of freedom. Each point takes a pass over the rows."""
        fit, data, count = self.fit, self.fit.data, self.terms.varying
        places, back = np.unique(points, axis=0, return_inverse=True)
        if interpolated := data.is_line and len(places) > 4 * _ANCHORS:
            x = places[:, 0]
            places = np.unique(np.r_[np.quantile(x, np.linspace(0, 1, _ANCHORS)), np.linspace(x[0], x[-1], _ANCHORS)])
            places = places[:, None]
        solver, h = self.solver, fit.bandwidths(places)
        if corrected:
            h = data.axes.borrowing_less(h)
            solver = Varying(data, fit.kernel, max(fit.degree + 1, 2), count, True)
        parts, noise = [], np.average(self._residuals**2, weights=data.weights)
        for block in blocks(places, data):
            local, pull, doubt = solver.directly(places[block], h[block])
            constant = np.broadcast_to(self._pull, (len(block), *self._pull.shape))
            pull = np.concatenate([pull - local[..., 1:] @ self._pull, constant], axis=1)
            covariance = self._sandwich.covariance(pull * self._residuals)
            covariance[:, :count, :count] += noise * doubt
            parts.append((self._coefficients(local), covariance, self._sandwich.freedom(pull)))
        found = [np.concatenate(each) for each in zip(*parts, strict=True)]
        if interpolated:
            return [np.apply_along_axis(lambda y: np.interp(points[:, 0], places[:, 0], y), 0, each) for each in found]
        return [each[back.ravel()] for each in found]


def _widened(fit: Fit, points: np.ndarray, h: Bandwidth) -> np.ndarray:
    h = bandwidths_at(h, points)
    return h * fit.solver.growth(points, h)


def _profiled(left: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(1, −β), which turns the responses' residuals into the model's."""
    rooted = left * np.sqrt(weights)[:, None]
    return np.r_[1.0, -np.linalg.lstsq(rooted[:, 1:], rooted[:, 0])[0]]


def _deviations(contrast: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(((contrast @ covariance) * contrast).sum(axis=-1)))
