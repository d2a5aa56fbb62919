"""Average marginal effects: the mean slope along a column of numbers, or the mean change from one category to another.

Each is a mean of differences between fitted values, so its error follows from the influence of each row on those.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.data.categories import APART
from vsderive.estimators.fit import Fit
from vsderive.estimators.influence import Sandwich
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.selection import Selection
from vsderive.estimators.solvers.basis import basis_for, monomials
from vsderive.estimators.solvers.newton import window_weights
from vsderive.records import LocalModel

_ROWS_AVERAGED, _ROWS_FOR_ERRORS = 5000, 1200
_STEP = 0.05  # bandwidths, to either side, for a slope
_NARROWING = 0.7  # an average has far less noise than the curve, so it must have less bias too
_QUERIES_AT_ONCE = 200


class Effect(NamedTuple):
    name: str
    value: float
    error: float


@dataclass(frozen=True)
class _Contrast:
    """The fit with one column at `scale` times its own value plus each of `ends`: their difference, over `length`."""

    name: str
    axis: int
    scale: float
    ends: tuple[float, float]
    length: float

    def points(self, X: np.ndarray) -> np.ndarray:
        """(2 m, p): all the rows at the first end, and then at the second."""
        moved = np.tile(X, (2, 1))
        moved[:, self.axis] = self.scale * moved[:, self.axis] + np.repeat(self.ends, len(X))
        return moved

    def effects(self, fit: Fit, X: np.ndarray) -> np.ndarray:
        before, after = fit.estimate(self.points(X)).value.reshape(2, -1)
        return (after - before) / self.length


def marginal_effects(fit: Fit) -> list[Effect]:
    """For the population that the rows were drawn from. A varying bandwidth gives way to a constant one."""
    data, selection = fit.data, fit.selection
    assert isinstance(fit.compiled, LocalModel)
    h = _NARROWING * (fit.typical_bandwidth if selection.fixed is None else selection.fixed)
    # A local constant flattens slopes, most of all at the edges.
    model = replace(fit.compiled, degree=max(fit.degree, int(fit.kernel.order == 2)))
    whole, rows = fit.changed(compiled=model, cautious=True), data.scored_rows(_ROWS_AVERAGED)
    errors, found = _Errors(whole, h), []
    for contrast in _contrasts(data, h / gaussian_units(fit.kernel)):
        own = h.copy()
        if contrast.axis in data.axes.categories:
            # Borrowing from other categories would shrink their differences, and the errors with them.
            own[contrast.axis] = APART
        effects = contrast.effects(whole.at(Selection(own)), data.X[rows])
        value = float(np.average(effects, weights=data.weights_of(rows)))
        unseen = np.var(effects) * (1 / len(rows) - 1 / len(data.X))
        found.append(Effect(contrast.name, value, float(np.sqrt(errors.variance(contrast, own) + unseen))))
    return found


def _contrasts(data: Data, h: np.ndarray) -> Iterator[_Contrast]:
    for axis in np.flatnonzero(data.axes.varying & ~data.axes.dependent).tolist():
        name = data.columns[axis]
        if axis in data.axes.categories:
            labels, (first, *others) = data.axes.categories[axis].labels, np.unique(data.X[:, axis]).astype(int)
            yield from (_Contrast(f"{name}: {labels[k]} − {labels[first]}", axis, 0, (first, k), 1) for k in others)
        elif data.axes.levels[axis] == 2:
            low, high = data.bounds[:, axis]
            yield _Contrast(name, axis, 0, (low, high), high - low)
        else:
            step = _STEP * min(h[axis], data.scales.spread[axis])
            yield _Contrast(name, axis, 1, (-step, step), 2 * step)


class _Errors:
    """The variance of an average hardly depends on the bandwidth, so some of the rows stand for a large sample."""

    def __init__(self, fit: Fit, h: np.ndarray) -> None:
        assert isinstance(fit.compiled, LocalModel)
        rows, self.model = fit.data.scored_rows(_ROWS_FOR_ERRORS), fit.compiled
        self.sandwich, self.share = Sandwich(fit.data, rows), 1.0
        self.fit = fit.changed(data=fit.data.part(rows))
        if len(rows) == _ROWS_FOR_ERRORS:
            self.share = self.fit.data.count / fit.data.total_weight(fit.data.scored)
        data, self.widening = self.fit.data, self.share ** (-1 / (fit.data.free + 4))
        left_out = self.fit.solver.left_out(np.arange(len(rows)), self.widening * h).clip(*fit.limits)
        fitted = self.fit.estimate_with(self.widening * h, data.X).value
        y, gain = data.y + data.centre, self.model.gain(t := self.model.link(fitted))
        self.information = gain * self.model.slope(t)
        # A row's own residual is too small, and the one without it too large by as much.
        self.scores = gain * np.sign(y - left_out) * np.sqrt(np.abs((y - left_out) * (y - fitted)))
        self.powers = basis_for(fit.degree, data.axes.highest_powers, False).powers

    def variance(self, contrast: _Contrast, h: np.ndarray) -> float:
        fit, data = self.fit.at(Selection(self.widening * h)), self.fit.data
        weights, points = data.weights_of(slice(None)), contrast.points(data.X)
        values, widths = fit.estimate(points).value, fit.bandwidths(points)
        effects = np.diff(values.reshape(2, -1), axis=0)[0] / contrast.length
        factors = np.r_[-weights, weights] * self.model.slope(self.model.link(values)) / contrast.length
        blocks = np.array_split(np.arange(len(points)), len(points) // _QUERIES_AT_ONCE + 1)
        pull = sum(factors[block] @ self._influence(points[block], widths[block]) for block in blocks)
        influence = (pull * self.scores + effects - np.average(effects, weights=weights)) / data.count
        alone, together = self.sandwich.if_independent(influence), self.sandwich.variance(influence)
        # What the rows of a set share does not shrink as more of them are taken.
        return float(together if self.share == 1 else alone * self.share + max(together - alone, 0.0))

    def _influence(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        """(points, rows): how far a unit of each row's score moves the polynomial at each point."""
        data, spread = self.fit.data, self.fit.data.scales.spread
        kernel = window_weights(data, self.fit.kernel, points, np.broadcast_to(h, points.shape), data.X)
        middle = data.X.mean(axis=0)
        terms, at_points = (monomials(((each - middle) / spread).T, self.powers).T for each in (data.X, points))
        products = (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)
        curvature = (kernel * (data.weights_of(slice(None)) * self.information)) @ products
        inverse = np.linalg.pinv(curvature.reshape(len(points), *2 * [len(self.powers)]), 1e-12, hermitian=True)
        return kernel * (np.einsum("mij,mj->mi", inverse, at_points) @ terms.T)
