"""A local model with any other loss than squared error, solved by Newton's method at many points at once.

A weak normal prior keeps the solution finite where a window's classes are separated. It draws the level towards the
overall mean and the slopes towards 0, so a thin window needs no widening.
"""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.data.categories import log_weights, shift_terms
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.solvers.basis import basis_for
from vsderive.estimators.solvers.protocol import Derivative, Estimate
from vsderive.estimators.solvers.requests import GAUSSIAN_REACH
from vsderive.records import CompiledKernel, LocalModel
from vsderive.sums import Bandwidth, KernelSums, Sums, Term, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

_LEVEL_PRECISION, _SLOPE_PRECISION, _SLOPE_SPAN = 0.02, 0.25, 3.0
_NEGLIGIBLE_PRIOR = 1e-12
_LARGEST = 300.0  # of the polynomial, whose exponential is squared
_LONGEST_STEP = 2.0  # the root mean square change of the polynomial over a window
_MOST_STEPS = 60
_OVERSHOOT = 1e4  # a curvature this many times the rows' weights and responses together
_PAIRS_PER_BLOCK = 60_000
_WIDEST_BLOCK = 100.0  # bandwidths; the queries of a block share an origin, and lose digits far from it
_MANY_QUERIES, _STRIDE = 1500, 10
_EXACT_REACH = 12.0  # bandwidths, past which a row's weight is nothing even beside a negligible prior


class Newton:
    least_precision = 0.0

    def __init__(self, model: LocalModel, data: Data, kernel: CompiledKernel, cautious: bool) -> None:
        self.model, self.data, self.kernel, self.cautious = model, data, kernel, cautious
        shifts = shift_terms(data.axes.categories, data.X[:1]).shape[1]
        self.basis = basis_for(model.degree, data.axes.highest_powers, False, shifts)
        self.degree, self.y = self.basis.degree, data.y + data.centre if data.centre else data.y
        self.powers, self.moments = np.array(self.basis.powers), np.array(self.basis.moments)
        self.binomials = np.vectorize(math.comb)(self.powers[:, None], self.powers).prod(axis=2)
        self.mean = float(np.average(self.y, weights=data.weights))
        self.level = float(model.inverse(self.mean))
        if not np.isfinite(self.level):
            self.level = 30.0 if self.mean else -30.0
        self._earlier: tuple[np.ndarray, np.ndarray] | None = None
        self._engines: dict[Noise | None, KernelSums] = {}

    def for_weak_signal(self, weakness: float) -> "Newton":
        """With a prior that is as narrow as the curve is flat."""
        assert self.model.equations is not None
        if self.data.two_values is None:
            # A curve that explains half the variance may span orders of magnitude, which such a prior would flatten.
            weakness = max(weakness - 1, 0.0)
        other, rows = copy(self), min(weakness / 2, self.data.observations / 4)
        other.least_precision = float(self.model.equations(self.level, rows, rows * self.model.value(self.level))[1])
        return other

    @cached_property
    def grain(self) -> float:
        """What one event adds to the score. That is 1 for counts; for rates it is less, and so must the prior be."""
        assert self.model.equations is not None
        if not self.mean:
            return 1.0
        y = self.y[sampled_rows(len(self.y), 20_000)]
        least = max(np.min(y, where=y > 0, initial=self.y.max()), 0.01 * self.mean)
        return min(float(self.model.equations(self.level, 0.0, least)[0]), 1.0)

    def estimate(
        self, points: np.ndarray, h: Bandwidth, derivative: Derivative | None = None, noise: "Noise | None" = None
    ) -> Estimate:
        if derivative:
            return self._slope(points, h, derivative, noise)
        t, error = self.on_link_scale(points, h, noise)
        error = np.empty(0) if noise is None else error * np.abs(self.model.slope(t))
        return Estimate(self.model.value(t), error, np.broadcast_to(self.degree, len(points)))

    def on_link_scale(self, points: np.ndarray, h: Bandwidth, noise: "Noise | None" = None) -> np.ndarray:
        """The polynomial at each point, and its standard error, which counts the prior's variance too."""

        def rows(sums: Sums) -> np.ndarray:
            return self._solve(sums.points, sums.h, noise=noise)[:, [0, -1]].T

        if self.data.is_line and len(points) > _MANY_QUERIES:
            return self.data.engine(self.kernel).map(rows, points, h, [Term()], scale=1.0, tolerance=1e-10)
        return self._solve(points, bandwidths_at(h, points), noise=noise)[:, [0, -1]].T

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        return np.ones((len(points), 1))

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        """Only to the accuracy that a search needs, and from where its last call ended."""
        points = self.data.X[rows]
        start = self._earlier[1] if self._earlier and np.array_equal(self._earlier[0], rows) else None
        self._earlier = rows, self._solve(points, bandwidths_at(h, points), own=rows, start=start)[:, :-1]
        return self.model.value(self._earlier[1][:, 0])

    def leverage(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        """How far the fit at each of these rows moves with that observation's own y."""
        data, points = self.data, self.data.X[rows]
        found = self._solve(points, bandwidths_at(h, points), last=_Windows.response_to_score)
        assert self.model.equations is not None
        weight = (1.0 if data.removed is None else data.removed[rows]) / data.unit
        return found[:, -1] * self.model.slope(found[:, 0]) * self.model.equations(found[:, 0], 0.0, weight)[0]

    def _slope(self, points: np.ndarray, h: Bandwidth, derivative: Derivative, noise: "Noise | None") -> Estimate:
        """Of the mean, by the chain rule, with the error of the delta method."""
        if max(map(sum, derivative)) > 1:
            raise InputError("a local likelihood has first derivatives only")
        along = np.array([derivative.get(power, 0.0) for power in self.basis.powers])
        along /= (self.data.scales.spread**self.powers).prod(axis=1)

        def gradient(coefficients: np.ndarray) -> np.ndarray:
            t, slope = coefficients[:, :1].clip(-_LARGEST, _LARGEST), self.model.slope
            whole = slope(t) * along
            whole[:, 0] = (slope(t + 1e-4) - slope(t - 1e-4))[:, 0] / 2e-4 * (coefficients @ along)
            return whole

        found = self._solve(points, bandwidths_at(h, points), noise=noise, gradient=gradient)
        value = self.model.slope(found[:, 0]) * (found[:, :-1] @ along)
        return Estimate(value, found[:, -1] if noise else np.empty(0), np.broadcast_to(self.degree, len(points)))

    def _inflation(self, noise: "Noise") -> np.ndarray | None:
        dispersion = noise.dispersion(self.model).at_rows
        if not isinstance(dispersion, np.ndarray):
            return noise.inflation
        return dispersion if noise.inflation is None else dispersion * noise.inflation

    def _rows(self, h: np.ndarray, noise: "Noise | None") -> list[np.ndarray]:
        """X, the weights and the weighted responses; with `noise`, those two again, inflated.

        The equations are linear in y and smooth in x, so along one column a few nodes stand in for a crowded stretch.
        """
        data, inflation = self.data, None if noise is None else self._inflation(noise)
        channels = [self.y] if inflation is None else [self.y, inflation, inflation * self.y]
        if data.is_line and self.kernel.shape.gaussian:
            key = None if inflation is None else noise
            if key not in self._engines:
                self._engines[key] = data.sums(channels) if key or data.centre else data.engine(self.kernel)
            x, weights, weighted = self._engines[key].nodes(float(h.min()))
            X, masses = x[:, None], [weights, *weighted]
        else:
            X, weights = data.X, data.weights_of(slice(None))
            masses = [weights, *(weights * channel for channel in channels)]
        return [X, *masses, *masses[: 2 * (noise is not None and inflation is None)]]

    def _solve(
        self,
        points: np.ndarray,
        h: np.ndarray,
        own: np.ndarray | None = None,
        start: np.ndarray | None = None,
        noise: "Noise | None" = None,
        gradient: Callable[[np.ndarray], np.ndarray] | None = None,
        last: Callable[["_Windows", np.ndarray], np.ndarray] | None = None,
    ) -> np.ndarray:
        """For each point, the coefficients of the polynomial in (X − x)/spread, and then an error.

        That is of the first coefficient, or of the function of them that has this `gradient`. Without `noise`,
        `last` may put something else in its place.
        """
        data, h = self.data, np.broadcast_to(h, points.shape)
        X, *masses = self._rows(h, noise) if len(points) else [data.X]
        found = np.zeros((len(points), len(self.powers) + 1))
        found[:, 0] = self.level
        if start is None and own is None and data.is_line and len(points) > 20 * _STRIDE:
            # A neighbour's solution is so close that two steps finish it.
            few = np.append((order := points[:, 0].argsort())[::_STRIDE], order[-1])
            coarse = self._solve(points[few], h[few])[:, :-1]
            start = np.column_stack([np.interp(points[:, 0], points[few, 0], column) for column in coarse.T])
        if start is not None:
            found[:, :-1] = start
        reach = min(self.kernel.shape.radius, GAUSSIAN_REACH if self.cautious else _EXACT_REACH)
        for block, rows in _blocks(points, h, X, np.where(data.axes.numeric, reach, np.inf)):
            window = _Windows(self, points[block], h[block], X[rows], [mass[rows] for mass in masses])
            removed = None
            if own is not None:
                weight = np.ones(len(block)) if data.removed is None else data.removed[own[block]]
                removed = np.array([weight, weight * self.y[own[block]]]) / data.unit
            found[block, :-1] = window.solve(found[block, :-1], removed)
            if noise is not None:
                found[block, -1] = window.errors(found[block, :-1], noise.dispersion(self.model).typical, gradient)
            elif last is not None:
                found[block, -1] = last(window, found[block, :-1])
        found[:, 0] = found[:, 0].clip(-_LARGEST, _LARGEST)
        return found


class _Windows:
    """Those of some neighbouring queries. Sums are taken about one origin, and then moved to each query."""

    def __init__(self, solver: Newton, points: np.ndarray, h: np.ndarray, X: np.ndarray, masses: list[np.ndarray]):
        spread, powers = solver.data.scales.spread, solver.powers
        assert solver.model.equations is not None
        self.equations, self.matrix, self.level = solver.model.equations, solver.basis.matrix, solver.level
        self.kernel = window_weights(solver.data, solver.kernel, points, h, X)
        Z, places = (
            np.hstack([(each - points[0]) / spread, shift_terms(solver.data.axes.categories, each)])
            for each in (X, points)
        )
        spans = np.ones(places.shape)
        spans[:, : len(spread)] = np.minimum(_SLOPE_SPAN * h / spread, 1.0)
        self.masses = [mass / solver.data.unit for mass in masses]
        self.monomials = monomials(Z, solver.moments)
        self.terms = self.monomials[:, self.matrix[0]]
        lowered = np.maximum(powers[:, None] - powers, 0).reshape(-1, powers.shape[1])
        self.shifts = solver.binomials * monomials(-places, lowered).reshape(-1, *self.matrix.shape)
        # A slope is expected to move the polynomial by about 1 over a few bandwidths, or over the data if that is less.
        level, slope = (
            max(each * solver.grain, solver.least_precision) for each in (_LEVEL_PRECISION, _SLOPE_PRECISION)
        )
        self.prior = slope * monomials(spans, 2 * powers)
        self.prior[:, 0] = level
        self.prior *= 1.0 if solver.cautious else _NEGLIGIBLE_PRIOR

    def solve(self, coefficients: np.ndarray, removed: np.ndarray | None) -> np.ndarray:
        """`removed` is the weight, and the weighted response, of an observation to leave out at each query."""
        active, sums = np.arange(len(coefficients)), [self.kernel * mass for mass in self.masses[:2]]
        sizes = self._matrices(sums[0], active)
        sizes /= np.maximum(sizes[:, :1, :1], 1e-300)
        sizes[:, 0, 0] = 1.0
        sound, ceiling = np.zeros(coefficients.shape), _OVERSHOOT * (1 + np.abs(self.masses[:2]).sum())
        sound[:, 0] = self.level
        for count in range(_MOST_STEPS):
            gradient, curvature = self._derivatives(coefficients[active], active, *sums)
            # A step that is short within a window can be vast at its rim, and is then taken back by halves.
            for _ in range(_MOST_STEPS):
                if not len(wild := active[curvature[:, 0, 0] > ceiling]):
                    break
                coefficients[wild] = (coefficients[wild] + sound[wild]) / 2
                gradient, curvature = self._derivatives(coefficients[active], active, *sums)
            sound[active] = coefficients[active]
            if removed is not None:
                score, slope = self.equations(coefficients[active, 0].clip(-_LARGEST, _LARGEST), *removed[:, active])
                gradient[:, 0] -= score
                curvature[:, 0, 0] -= slope
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            length = np.sqrt(np.abs(np.einsum("mi,mij,mj->m", step, sizes[active], step))) + np.abs(step[:, 0])
            # Full steps can cycle where the curvature changes fast, so the longest one allowed shrinks.
            longest = _LONGEST_STEP * (1 + count if count < 6 else 7 * 0.85 ** (count - 6))
            coefficients[active] += step / np.maximum(length / longest, 1)[:, None]
            going = length > (1e-6 if removed is None else 0.05)
            if not going.any():
                break
            if not going.all():
                active, sums = active[going], [each[going] for each in sums]
        return coefficients

    def errors(
        self, coefficients: np.ndarray, dispersion: float, gradient: Callable[[np.ndarray], np.ndarray] | None
    ) -> np.ndarray:
        """The sandwich, with the variance of the score that the model implies."""
        every = np.arange(len(coefficients))
        _, curvature = self._derivatives(coefficients, every, *(self.kernel * mass for mass in self.masses[:2]))
        _, variance = self._derivatives(coefficients, every, *(self.kernel**2 * mass for mass in self.masses[2:]))
        variance += (dispersion - 1) * self.prior[..., None] * np.eye(len(self.matrix))
        inverse = np.linalg.inv(curvature)
        weights = inverse[:, 0] if gradient is None else np.einsum("mij,mj->mi", inverse, gradient(coefficients))
        return np.sqrt(np.abs(np.einsum("mi,mij,mj->m", weights, variance, weights)))

    def response_to_score(self, coefficients: np.ndarray) -> np.ndarray:
        """Of the polynomial at each query, to a unit of score at that same place."""
        sums = (self.kernel * mass for mass in self.masses[:2])
        return np.linalg.inv(self._derivatives(coefficients, np.arange(len(coefficients)), *sums)[1])[:, 0, 0]

    def _derivatives(self, local: np.ndarray, queries: np.ndarray, *sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the log posterior: the gradient, and minus the second derivatives."""
        shifts, prior = self.shifts[queries], self.prior[queries]
        t = (local[:, None] @ shifts)[:, 0] @ self.terms.T
        score, slope = self.equations(t.clip(-_LARGEST, _LARGEST, out=t), *sums)
        gradient = (shifts @ (score @ self.terms)[..., None])[..., 0] - prior * local
        gradient[:, 0] += prior[:, 0] * self.level
        return gradient, self._matrices(slope, queries) + prior[..., None] * np.eye(len(self.matrix))

    def _matrices(self, weights: np.ndarray, queries: np.ndarray) -> np.ndarray:
        shifts = self.shifts[queries]
        return shifts @ (weights @ self.monomials)[:, self.matrix] @ shifts.swapaxes(1, 2)


def monomials(Z: np.ndarray, powers: np.ndarray) -> np.ndarray:
    values = np.ones((len(powers), len(Z)))
    for column, own in zip(Z.T, powers.T, strict=True):
        for power in range(own.max()):
            values[own > power] *= column
    return values.T


def window_weights(data: Data, kernel: CompiledKernel, points: np.ndarray, h: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(queries, rows), scaled to 1 at the centre, so that a prior is weighed against whole observations."""
    numeric, spread = data.axes.numeric, data.scales.spread
    weights = _kernel_weights(kernel, *((each / spread)[:, numeric] for each in (X - points[0], points - points[0], h)))
    if data.axes.categories:
        weights *= np.exp(log_weights(data.axes.categories, points, h / gaussian_units(kernel), X))
    return weights


def _kernel_weights(kernel: CompiledKernel, Z: np.ndarray, places: np.ndarray, h: np.ndarray) -> np.ndarray:
    if kernel.shape.coefficients == ((kernel(0.0),),) and kernel.shape.gaussian:
        precision = h**-2.0
        squares = precision @ (Z**2).T - 2 * (precision * places) @ Z.T + (precision * places**2).sum(axis=1)[:, None]
        # Far rows get exactly 0, or the exponential of a polynomial could outgrow their weight.
        return np.exp(-0.5 * np.minimum(squares, 400.0)) * (squares < 400.0)
    weights = np.ones((len(places), len(Z)))
    for axis in range(Z.shape[1]):
        weights *= kernel((Z[:, axis] - places[:, axis, None]) / h[:, axis, None]) / kernel(0.0)
    return weights


def _blocks(
    points: np.ndarray, h: np.ndarray, X: np.ndarray, reach: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Queries that lie together, each set with the rows in its reach."""
    pending = [(np.arange(len(points)), np.arange(len(X)))] * bool(len(points))
    while pending:
        block, rows = pending.pop()
        places, widths = points[block], h[block]
        low, high, near = (places - reach * widths).min(axis=0), (places + reach * widths).max(axis=0), X[rows]
        rows, sides = rows[((near >= low) & (near <= high)).all(axis=1)], np.ptp(places, axis=0) / widths.min(axis=0)
        if len(block) == 1 or (len(block) * len(rows) <= _PAIRS_PER_BLOCK and sides.max() <= _WIDEST_BLOCK):
            yield block, rows
        else:
            pending += [(half, rows) for half in np.array_split(block[places[:, sides.argmax()].argsort()], 2)]
