"""A local polynomial quantile: one small linear programme at each point, started from the solution at the last."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vsderive.estimators.data import Data, quantiles, sampled_rows
from vsderive.estimators.solvers import simplex
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.protocol import Derivative, Estimate
from vsderive.generated import combiners
from vsderive.records import CompiledKernel, LocalQuantile
from vsderive.sums import Bandwidth, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

POINTS_BEYOND = 2.5
"""How many rows a window must hold on the rarer side of the curve, unless the bandwidth was given."""
_FEWEST_POINTS = 25  # with fewer, the curve visibly steps from one row to the next
_GAUSSIAN_REACH = 7.0  # bandwidths beyond the nearest row; the weight there is 2e-11
_JITTER = 1e-10  # of the spread of y


class Quantile:
    """Thin windows are widened, or have their degree lowered, as those of least squares are."""

    def __init__(self, model: LocalQuantile, data: Data, kernel: CompiledKernel, cautious: bool) -> None:
        self.level, self.data, self.kernel = model.level, data, kernel
        self._cautious = cautious
        self._windows = self._least_squares(data, model.degree)
        self.degree = self._windows.degree

    def estimate(
        self, points: np.ndarray, h: Bandwidth, derivative: Derivative | None = None, noise: "Noise | None" = None
    ) -> Estimate:
        """To first order the estimate is least squares on `noise.data`, which gives its standard error."""
        value, degree = self._solved(points, h, derivative)
        if noise is None:
            return Estimate(value, np.empty(0), degree)
        linear = self._least_squares(noise.data, self.degree)
        return Estimate(value, linear.estimate(points, h, derivative, noise).error, degree)

    def limits(
        self, points: np.ndarray, h: Bandwidth, value: np.ndarray, margin: np.ndarray, noise: "Noise"
    ) -> list[np.ndarray]:
        """An interval halfway between value ± margin and the quantiles at the levels that lie as far to each side.

        The first rests on an estimate of the density of y. The second needs none and follows the skew (Zhou and
        Portnoy, 1996), but runs out of rows near the level 0 or 1, so there it may only widen the first.
        """
        step, ends = margin * np.sqrt(self.level * (1 - self.level) / np.maximum(noise(points), 1e-300)), []
        for side, room in ((-1, self.level), (1, 1 - self.level)):
            levels = self.level + side * np.minimum(step, 0.99 * room)
            reach = side * (self._solved(points, h, None, levels=levels)[0] - value)
            ends.append(value + side * np.maximum((margin + reach.clip(0)) / 2, margin * (step > room / 2)))
        return ends

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        return self._windows.growth(points, h)

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        return self._solved(self.data.X[rows], h, None, self._order.argsort()[rows])[0]

    def _least_squares(self, data: Data, degree: int) -> LeastSquares:
        """A quantile rests on the rows beyond it, so a window must hold more of them than a mean's does."""
        solver = LeastSquares(data, self.kernel, degree, self._cautious)
        points = min(max(POINTS_BEYOND / min(self.level, 1 - self.level), _FEWEST_POINTS), data.observations / 3)
        solver.least_points = max(solver.least_points, points * data.unit)
        return solver

    @cached_property
    def _order(self) -> np.ndarray:
        return self.data.X[:, 0].argsort(kind="stable")

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X by columns, y, and y with a trace of noise, which keeps tied values from stalling the simplex method."""
        y = self.data.y[self._order]
        spread = np.median(np.abs(y[sampled_rows(len(y), 1000)])) or np.abs(y).max() or 1.0
        jitter = _JITTER * spread * np.random.default_rng(0).uniform(-1, 1, len(y))
        return np.ascontiguousarray(self.data.X[self._order].T), y, y + jitter

    def _solved(
        self,
        points: np.ndarray,
        h: Bandwidth,
        derivative: Derivative | None,
        omitted: np.ndarray | None = None,
        levels: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        basis, (_, y, jittered) = self._windows.basis, self._sorted
        degrees = np.rint(self._windows.estimate(points, h).degree).astype(int)
        h = np.broadcast_to(bandwidths_at(h, points) * self.growth(points, h), points.shape)
        found = np.zeros((len(points), len(basis.powers)))
        through, last = np.empty(0, dtype=int), None
        for index in np.lexsort(points.T[::-1]):
            point, size = points[index], basis.sizes[degrees[index]]
            if omitted is None and last is not None and (points[last] == point).all():
                found[index] = found[last]
                continue
            rows, U, weights = self._window(point, h[index], None if omitted is None else omitted[index])
            terms, level = _monomials(U, basis.powers[:size]), self.level if levels is None else levels[index]
            start = self._start(through, point, h[index], size)
            if start is None:
                start = np.r_[quantiles(y[rows], level, weights), np.zeros(size - 1)]
            vertex = simplex.solve(terms, jittered[rows], weights, level, start)
            through, last = np.arange(len(y))[rows][vertex.rows[vertex.rows >= 0]], index
            vertex.values[vertex.rows >= 0] = y[through]
            found[index, :size] = vertex.coefficients
        if not derivative:
            return found[:, 0] + self.data.centre, degrees
        value = np.zeros(len(points))
        for power, factor in derivative.items():
            part = factor * found[:, basis.powers.index(power)] if power in basis.powers else 0.0
            for axis, order in enumerate(power):
                part = combiners.derivative_from_coefficient(part, order, h[:, axis])
            value += part
        return value, degrees

    def _window(
        self, point: np.ndarray, h: np.ndarray, omitted: int | None
    ) -> tuple[np.ndarray | slice, np.ndarray, np.ndarray]:
        """The sorted rows in reach of a point, their offsets in bandwidths, and their weights."""
        X, data, reach = self._sorted[0], self.data, self.kernel.shape.radius
        if self.kernel.shape.gaussian:
            beside = X[0, np.clip(X[0].searchsorted(point[0]) + np.arange(-2, 2), 0, X.shape[1] - 1)]
            reach = _GAUSSIAN_REACH + np.abs(beside - point[0]).max() / h[0] if data.dim == 1 else np.inf
        first, last = X[0].searchsorted(point[0] - reach * h[0]), X[0].searchsorted(point[0] + reach * h[0], "right")
        U = (X[:, first:last] - point[:, None]) / h[:, None]
        if self.kernel.shape.gaussian:
            squares = np.einsum("pn,pn->n", U, U)
            weights = np.exp((squares.min() - squares) / 2)  # far from the data, the kernel itself would underflow
        else:
            weights = self.kernel(U).prod(axis=0)
        counts = None if data.weights is None else data.weights[self._order[first:last]]
        if omitted is not None:
            counts = np.ones(last - first) if counts is None else counts
            counts[omitted - first] -= 1.0 if data.removed is None else data.removed[self._order[omitted]]
        weights = weights if counts is None else weights * counts
        if data.dim == 1:
            return slice(first, last), U, weights
        kept = np.flatnonzero(weights >= 1e-11 * weights.max())
        return first + kept, U[:, kept], weights[kept]

    def _start(self, through: np.ndarray, point: np.ndarray, h: np.ndarray, size: int) -> np.ndarray | None:
        """The polynomial that passes through the rows of the last solution, in this point's own terms."""
        if len(through) != size or self.data.dim > 1:
            return None
        X, y, _ = self._sorted
        U = (X[:, through] - point[:, None]) / h[:, None]
        if np.abs(U).min() > 2 * _GAUSSIAN_REACH:
            return None
        return np.linalg.lstsq(_monomials(U, self._windows.basis.powers[:size]).T, y[through])[0]


def _monomials(U: np.ndarray, powers: list[tuple[int, ...]]) -> np.ndarray:
    terms = np.ones((len(powers), U.shape[1]))
    for term, power in zip(terms, powers, strict=True):
        for axis in np.repeat(range(len(U)), power):
            term *= U[axis]
    return terms
