"""A local polynomial quantile: one small linear programme at each point, started from the solution at the last."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.solvers import simplex
from vsderive.estimators.solvers.basis import monomials
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.solvers.protocol import Derivative, Estimate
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
        return self.data.X[:, 0].argsort(kind="stable").astype(np.min_scalar_type(-len(self.data.X)))

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """X by columns, and y with a trace of noise, which keeps tied values from stalling the simplex method."""
        y = self.data.y[self._order]
        spread = np.median(np.abs(y[sampled_rows(len(y), 1000)])) or np.abs(y).max() or 1.0
        y += np.random.default_rng(0).uniform(-_JITTER * spread, _JITTER * spread, len(y))
        return np.ascontiguousarray(self.data.X[self._order].T), y

    def _solved(
        self,
        points: np.ndarray,
        h: Bandwidth,
        derivative: Derivative | None,
        omitted: np.ndarray | None = None,
        levels: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        basis = self._windows.basis
        degrees = np.rint(self._windows.estimate(points, h).degree).astype(int)
        h = np.broadcast_to(bandwidths_at(h, points) * self.growth(points, h), points.shape)
        found = np.zeros((len(points), len(basis.powers)))
        through, last = np.empty(0, dtype=int), None
        for index in np.lexsort(points.T[::-1]):
            point, size = points[index], basis.sizes[degrees[index]]
            if omitted is None and last is not None and (points[last] == point).all():
                found[index] = found[last]
                continue
            rows, problem = self._window(point, h[index], size, None if omitted is None else omitted[index])
            start, level = self._start(through, point, h[index], size), self.level if levels is None else levels[index]
            vertex = simplex.solve(problem, level, simplex.rough_start(problem, level) if start is None else start)
            through, last = np.array([rows[k] for k in vertex.rows if k >= 0], dtype=int), index
            vertex.values[vertex.rows >= 0] = self.data.y[self._order[through]]
            found[index, :size] = vertex.coefficients
        if not derivative:
            return found[:, 0] + self.data.centre, degrees
        contrast = self._windows.contrast(derivative, h)
        return np.sum([contrast.get(power, 0.0) * found[:, k] for k, power in enumerate(basis.powers)], axis=0), degrees

    def _window(
        self, point: np.ndarray, h: np.ndarray, size: int, omitted: int | None
    ) -> tuple[range | np.ndarray, simplex.Problem]:
        """The sorted rows in reach of a point, and their problem."""
        (X, y), data, reach, nearest = self._sorted, self.data, self.kernel.shape.radius, 0.0
        if self.kernel.shape.gaussian and data.dim == 1:
            beside = np.abs(X[0, np.clip(X[0].searchsorted(point[0]) + np.arange(-2, 2), 0, len(y) - 1)] - point) / h
            reach, nearest = _GAUSSIAN_REACH + beside.max(), beside.min() ** 2
        first, last = X[0].searchsorted(point[0] - reach * h[0]), X[0].searchsorted(point[0] + reach * h[0], "right")
        kept: slice | np.ndarray = slice(first, last)
        if self.kernel.shape.gaussian and data.dim > 1:
            squares = (((X - point[:, None]) / h[:, None]) ** 2).sum(axis=0)
            kept = np.flatnonzero(squares <= np.partition(squares, min(1, len(y) - 1))[:2].max() + _GAUSSIAN_REACH**2)
            nearest = squares.min()
        X, order, own = X[:, kept], self._order[kept], None if omitted is None else self._order[omitted]

        def offsets(rows: simplex.Rows) -> np.ndarray:
            return (X[:, rows] - point[:, None]) * (1 / h[:, None])

        def weights(rows: simplex.Rows) -> np.ndarray:
            U, counts = offsets(rows), 1.0 if data.weights is None else data.weights[order[rows]]
            if own is not None:
                counts = counts - (order[rows] == own) * (1.0 if data.removed is None else data.removed[own])
            if self.kernel.shape.gaussian:
                # Far from the data, the kernel itself would underflow.
                return counts * np.exp((nearest - np.einsum("pn,pn->n", U, U)) / 2)
            return counts * self.kernel(U).prod(axis=0)

        powers = self._windows.basis.powers[:size]
        problem = simplex.Problem(len(order), lambda rows: monomials(offsets(rows), powers), y[kept], weights)
        return range(first, last) if isinstance(kept, slice) else kept, problem

    def _start(self, through: np.ndarray, point: np.ndarray, h: np.ndarray, size: int) -> np.ndarray | None:
        """The polynomial that passes through the rows of the last solution, in this point's own terms."""
        if len(through) != size or self.data.dim > 1:
            return None
        X, y = self._sorted[0], self.data.y[self._order[through]]
        U = (X[:, through] - point[:, None]) / h[:, None]
        if np.abs(U).min() > 2 * _GAUSSIAN_REACH:
            return None
        return np.linalg.lstsq(monomials(U, self._windows.basis.powers[:size]).T, y)[0]
