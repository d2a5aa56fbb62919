"""A local model with any other loss than squared error, solved by Newton's method at many points at once.

A weak normal prior keeps the solution finite where a window's classes are separated. It draws the level towards the
overall mean and the slopes towards 0, so a thin window needs no widening.
"""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.data.categories import log_weights, shift_terms
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.selection import Field
from vsderive.estimators.solvers.basis import basis_for, monomials
from vsderive.estimators.solvers.protocol import Derivative, Estimate
from vsderive.estimators.solvers.requests import GAUSSIAN_REACH
from vsderive.records import CompiledKernel, LocalModel
from vsderive.sums import Bandwidth, KernelSums, bandwidths_at

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

_LEVEL_PRECISION, _SLOPE_PRECISION, _SLOPE_SPAN = 0.02, 0.25, 3.0
_NEGLIGIBLE_PRIOR, _RIDGE = 1e-12, 1e-14
_LARGEST = 300.0  # of the polynomial, whose exponential is squared
_LONGEST_STEP = 2.0  # the root mean square change of the polynomial over a window
_MOST_STEPS = 60
_OVERSHOOT = 1e4  # a curvature this many times the rows' weights and responses together
_PAIRS_PER_BLOCK = 120_000
_WIDEST_BLOCK = 100.0  # bandwidths; the queries of a block share an origin, and lose digits far from it
_STARTS_KEPT = 15
_WIDEST_BOX, _WIDEST_BOX_IN_A_SEARCH, _NARROWEST_BOX = 2.0, 6.0, 1 / 100  # bandwidths
_STEEPEST, _STEEPEST_IN_A_SEARCH = 5.0, 16.0  # changes of the polynomial across a box: errors of 1e-11 and 1e-4
_LAST_STEP, _LAST_STEP_IN_A_SEARCH = 1e-6, 0.05  # each leaves an error of about its square
_LAST_GAIN = 0.005  # a squared step, in standard errors, that is too small for a search to notice
_REACH_IN_A_SEARCH = 6.0  # bandwidths, where a weight is 1e-8
_EXACT_REACH = 12.0  # bandwidths, past which a row's weight is nothing even beside a negligible prior


class Newton:
    least_precision = 0.0

    def __init__(self, model: LocalModel, data: Data, kernel: CompiledKernel, cautious: bool) -> None:
        assert model.equations is not None
        self.model, self.data, self.kernel, self.cautious = model, data, kernel, cautious
        self.equations = model.equations
        shifts = shift_terms(data.axes.categories, data.X[:1]).shape[1]
        self.basis = basis_for(model.degree, data.axes.highest_powers, False, shifts)
        self.degree, self.y = self.basis.degree, data.y + data.centre if data.centre else data.y
        self.powers, self.mean = np.array(self.basis.powers), float(np.average(self.y, weights=data.weights))
        self.level = float(model.link(self.mean))
        self.flat = self.level * np.eye(len(self.powers))[0]
        """The coefficients of the overall mean, towards which the prior draws."""
        self._earlier: dict[bytes, list[tuple[list[float], np.ndarray, np.ndarray]]] = {}
        self._engines: dict[Noise | None, KernelSums] = {}

    def for_weak_signal(self, weakness: float) -> "Newton":
        """With a prior that is as narrow as the curve is flat."""
        if self.data.two_values is None:
            # A curve that explains half the variance may span orders of magnitude, which such a prior would flatten.
            weakness = max(weakness - 1, 0.0)
        other, rows = copy(self), min(weakness / 2, self.data.observations / 4)
        other._earlier = {}
        other.least_precision = float(self.equations(self.level, rows, rows * self.model.value(self.level))[1])
        return other

    @cached_property
    def grain(self) -> float:
        """What one event adds to the score. That is 1 for counts; for rates it is less, and so must the prior be."""
        if not self.mean:
            return 1.0
        y = self.y[sampled_rows(len(self.y), 20_000)]
        least = max(np.min(y, where=y > 0, initial=self.y.max()), 0.01 * self.mean)
        return min(float(least * self.model.gain(self.level)), 1.0)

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

        def solved(points: np.ndarray, h: np.ndarray) -> np.ndarray:
            return self._with_errors(points, h, noise)[:, [0, -1]].T

        if not self.data.is_line:
            return solved(points, bandwidths_at(h, points))
        engine = self.data.engine(self.kernel)
        return engine.map(lambda at: solved(at.points, at.h), points, h, [], scale=1.0, tolerance=1e-10)

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        return np.ones((len(points), 1))

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        """Only to the accuracy that a search needs, and from the solution at the nearest bandwidth that it tried."""
        points, earlier = self.data.X[rows], self._earlier.setdefault(rows.tobytes(), [])
        h = bandwidths_at(h, points)
        size = np.log(h).mean(axis=0).tolist()
        flat = size, np.empty(0), self.flat
        _, nearest, found = min(earlier, key=lambda each: math.dist(each[0], size), default=flat)
        if not np.array_equal(nearest, h):
            found = self._solve(points, h, own=rows, start=found, box=_WIDEST_BOX_IN_A_SEARCH)[:, :-1]
            earlier[:] = *earlier[-_STARTS_KEPT:], (size, h, found)
        return self.model.value(found[:, 0])

    def leverage(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        """How far the fit at each of these rows moves with that observation's own y."""
        data, points = self.data, self.data.X[rows]
        found = self._solve(points, bandwidths_at(h, points), last=lambda w, at: w.inverse_curvature(at)[:, 0, 0])
        information = self.model.slope(found[:, 0]) * self.model.gain(found[:, 0])
        return found[:, -1] * information * data.removed_of(rows) / data.unit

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

        found = self._with_errors(points, bandwidths_at(h, points), noise, gradient)
        value = self.model.slope(found[:, 0]) * (found[:, :-1] @ along)
        return Estimate(value, found[:, -1] if noise else np.empty(0), np.broadcast_to(self.degree, len(points)))

    def _with_errors(
        self, points: np.ndarray, h: np.ndarray, noise: "Noise | None", gradient: Field | None = None
    ) -> np.ndarray:
        if noise is None:
            return self._solve(points, h)
        errors = partial(_Windows.errors, dispersion=noise.dispersion(self.model).typical, gradient=gradient)
        return self._solve(points, h, noise=noise, last=errors)

    def _inflation(self, noise: "Noise") -> np.ndarray | None:
        dispersion = noise.dispersion(self.model).at_rows
        if not isinstance(dispersion, np.ndarray):
            return noise.inflation
        return dispersion if noise.inflation is None else dispersion * noise.inflation

    def _table(self, width: float, noise: "Noise | None") -> np.ndarray:
        """As its rows: the columns of X, the weights and the weighted y; with `noise`, those two again, inflated.

        The equations are linear in y and smooth in x, so along one column a few nodes stand in for the rows of each
        crowded box, which is at most `width` across.
        """
        data, inflation = self.data, None if noise is None else self._inflation(noise)
        channels = [self.y] if inflation is None else [self.y, inflation, inflation * self.y]
        if data.is_line and self.kernel.shape.gaussian:
            key = None if inflation is None else noise
            if key not in self._engines:
                self._engines[key] = data.sums(channels) if key or data.centre else data.engine(self.kernel)
            x, weights, weighted = self._engines[key].nodes(width)
            X, masses = x[:, None], [weights, *weighted]
        else:
            X, weights = data.X, data.weights_of(slice(None))
            masses = [weights, *(weights * channel for channel in channels)]
        masses += masses[: 2 * (noise is not None and inflation is None)]
        return np.array([*X.T, *(each / data.unit for each in masses)])

    def _solve(
        self,
        points: np.ndarray,
        h: np.ndarray,
        own: np.ndarray | None = None,
        start: np.ndarray | None = None,
        noise: "Noise | None" = None,
        last: Callable[["_Windows", np.ndarray], np.ndarray] | None = None,
        box: float = _WIDEST_BOX,
    ) -> np.ndarray:
        """For each point, the coefficients of the polynomial in (X − x)/spread, and then what `last` makes of them.

        `own` has a row to leave out at each point, and `box` is the width in bandwidths that nodes may stand for.
        """
        data, h = self.data, np.broadcast_to(h, points.shape)
        found = np.zeros((len(points), len(self.powers) + 1))
        if not len(points):
            return found
        width = box * float(h.min())
        table = self._table(width, noise)
        found[:, :-1] = self.flat if start is None else start
        reach = _EXACT_REACH if not self.cautious else GAUSSIAN_REACH if own is None else _REACH_IN_A_SEARCH
        reaches = np.where(data.axes.numeric, min(self.kernel.shape.radius, reach), np.inf)
        widest = _WIDEST_BLOCK * (20 if own is not None and self.degree < 2 else 1)
        span = np.ptp(table[0]) if table.shape[1] < len(data.X) and box > _NARROWEST_BOX else 0.0

        def too_steep() -> np.ndarray:
            """Nodes cannot follow a polynomial that is steep across their box, as where classes barely overlap."""
            if not span:
                return np.zeros(len(points), dtype=bool)
            spread, orders = data.scales.spread[0], self.powers[1:, 0]
            slopes = np.abs(found[:, 1:-1]) * orders * (np.minimum(3 * h, span) / spread) ** (orders - 1) / spread
            return slopes.sum(axis=1) * min(width, span) > (_STEEPEST if own is None else _STEEPEST_IN_A_SEARCH)

        # Few pairs cost less than a second pass would, so then all wait for the finer nodes that some of them need.
        later = too_steep()
        later |= later.any() and len(points) * len(data.X) <= _PAIRS_PER_BLOCK
        for block, part in _blocks(~later, points, h, table, reaches, widest):
            window, removed = _Windows(self, points[block], h[block], part[: data.dim].T, part[data.dim :]), None
            if own is not None:
                weight = data.removed_of(own[block]) / data.unit
                removed = np.array([weight, weight * self.y[own[block]]])
            found[block, :-1] = window.solve(found[block, :-1], removed)
            if last is not None:
                found[block, -1] = last(window, found[block, :-1])
        if (steep := later | too_steep()).any():
            own, start = None if own is None else own[steep], found[steep, :-1]
            found[steep] = self._solve(points[steep], h[steep], own, start, noise, last, box / 4)
        found[:, 0] = found[:, 0].clip(-_LARGEST, _LARGEST)
        return found


class _Windows:
    """Those of some neighbouring queries. Sums are taken about one origin, and then moved to each query."""

    def __init__(self, solver: Newton, points: np.ndarray, h: np.ndarray, X: np.ndarray, masses: np.ndarray) -> None:
        data, basis, spread = solver.data, solver.basis, solver.data.scales.spread
        self.equations, self.matrix, self.flat, self.masses = solver.equations, basis.matrix, solver.flat, masses
        self.kernel, self.grain = window_weights(data, solver.kernel, points, h, X), solver.grain
        self.queries = np.arange(len(points))
        Z, places, spans = (X - points[0]) / spread, (points - points[0]) / spread, _SLOPE_SPAN * h / spread
        if data.axes.categories:
            Z = np.hstack([Z, shift_terms(data.axes.categories, X)])
            places = np.hstack([places, shift_terms(data.axes.categories, points)])
            spans = np.hstack([spans, np.ones(places[:, data.dim :].shape)])
        self.monomials = monomials(Z.T, basis.moments).T
        self.terms = np.ascontiguousarray(self.monomials[:, self.matrix[0]].T)
        binomials, lowered = basis.recentring
        self.shifts = binomials * monomials(-places.T, basis.powers).T[:, lowered]
        # A slope is expected to move the polynomial by about 1 over a few bandwidths, or over the data if that is less.
        level, slope = (
            max(each * solver.grain, solver.least_precision) for each in (_LEVEL_PRECISION, _SLOPE_PRECISION)
        )
        prior = slope * monomials(np.minimum(spans.T, 1.0) ** 2, basis.powers).T
        prior[:, 0] = level
        self.prior = prior * (1.0 if solver.cautious else _NEGLIGIBLE_PRIOR)

    def solve(self, coefficients: np.ndarray, removed: np.ndarray | None) -> np.ndarray:
        """`removed` is the weight, and the weighted response, of an observation to leave out at each query."""
        active, sums = self.queries, self.kernel * self.masses[:2, None]
        sizes = self._matrices(sums[0], self.shifts)
        sizes /= np.maximum(sizes[:, :1, :1], 1e-300)
        sizes[:, 0, 0] = 1.0
        sound, ceiling = np.zeros(coefficients.shape) + self.flat, _OVERSHOOT * (1 + np.abs(self.masses[:2]).sum())
        for count in range(_MOST_STEPS):
            # A step that is short within a window can be vast at its rim, and is then taken back by halves.
            for _ in range(_MOST_STEPS):
                gradient, curvature = self._derivatives(local := coefficients[active], active, sums)
                if not len(wild := active[curvature[:, 0, 0] > ceiling]):
                    break
                coefficients[wild] = (coefficients[wild] + sound[wild]) / 2
            sound[active] = local
            if removed is not None:
                score, slope = self.equations(local[:, 0].clip(-_LARGEST, _LARGEST), *removed[:, active])
                gradient[:, 0] -= score
                curvature[:, 0, 0] -= slope
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            length = np.sqrt(np.abs(np.einsum("mi,mij,mj->m", step, sizes[active], step))) + np.abs(step[:, 0])
            # Full steps can cycle where the curvature changes fast, so the longest one allowed shrinks.
            longest = _LONGEST_STEP * (1 + count if count < 6 else 7 * 0.85 ** (count - 6))
            coefficients[active] = local + step / np.maximum(length / longest, 1)[:, None]
            going = length > _LAST_STEP
            if removed is not None:
                gain = np.einsum("mi,mi->m", step, gradient) / self.grain
                going = (length > _LAST_STEP_IN_A_SEARCH) & (gain > _LAST_GAIN)
            if not going.any():
                break
            if not going.all():
                active, sums = active[going], sums.compress(going, axis=1)
        return coefficients

    def errors(self, coefficients: np.ndarray, dispersion: float, gradient: Field | None) -> np.ndarray:
        """Of the first coefficient, or of the function of them that has this `gradient`.

        It is the sandwich, with the variance of the score that the model implies.
        """
        _, variance = self._derivatives(coefficients, self.queries, self.kernel**2 * self.masses[2:, None])
        np.einsum("mii->mi", variance)[:] += (dispersion - 1) * self.prior
        inverse = self.inverse_curvature(coefficients)
        weights = inverse[:, 0] if gradient is None else np.einsum("mij,mj->mi", inverse, gradient(coefficients))
        return np.sqrt(np.abs(np.einsum("mi,mij,mj->m", weights, variance, weights)))

    def inverse_curvature(self, coefficients: np.ndarray) -> np.ndarray:
        return np.linalg.inv(self._derivatives(coefficients, self.queries, self.kernel * self.masses[:2, None])[1])

    def _derivatives(self, local: np.ndarray, queries: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the log posterior: the gradient, and minus the second derivatives."""
        shifts, prior = self.shifts.take(queries, axis=0), self.prior.take(queries, axis=0)
        t = np.einsum("mi,mij->mj", local, shifts) @ self.terms
        score, slope = self.equations(t.clip(-_LARGEST, _LARGEST, out=t), *sums)
        gradient = np.einsum("mij,mj->mi", shifts, score @ self.terms.T)
        # A negligible prior is lost in rounding, and a window with a single row would then be exactly singular.
        diagonal = np.einsum("mii->mi", curvature := self._matrices(slope, shifts))
        diagonal[:] = diagonal * (1 + _RIDGE) + prior
        return gradient - prior * (local - self.flat), curvature

    def _matrices(self, weights: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        return shifts @ (weights @ self.monomials)[:, self.matrix] @ shifts.swapaxes(1, 2)


def window_weights(data: Data, kernel: CompiledKernel, points: np.ndarray, h: np.ndarray, X: np.ndarray) -> np.ndarray:
    """(queries, rows), scaled to 1 at the centre, so that a prior is weighed against whole observations."""
    numeric, spread = data.axes.numeric if data.axes.categories else slice(None), data.scales.spread
    weights = _kernel_weights(kernel, *((each / spread)[:, numeric] for each in (X - points[0], points - points[0], h)))
    if data.axes.categories:
        weights *= np.exp(log_weights(data.axes.categories, points, h / gaussian_units(kernel), X))
    return weights


def _kernel_weights(kernel: CompiledKernel, Z: np.ndarray, places: np.ndarray, h: np.ndarray) -> np.ndarray:
    if kernel.shape.gaussian and len(kernel.shape.coefficients[0]) == 1:
        # Multiplied out, −(Z − place)²/2h² is one product of matrices.
        factor = np.broadcast_to(-0.5 / h**2, places.shape)
        of_queries = np.column_stack([factor, -2 * factor * places, (factor * places**2).sum(axis=1)])
        logs = of_queries @ np.vstack([Z.T**2, Z.T, np.ones(len(Z))])
        # Far rows get exactly 0, or the exponential of a polynomial could outgrow their weight.
        near = logs > -200.0
        return np.multiply(np.exp(logs.clip(-200.0, out=logs), out=logs), near, out=logs)
    weights = np.ones((len(places), len(Z)))
    for axis in range(Z.shape[1]):
        weights *= kernel((Z[:, axis] - places[:, axis, None]) / h[:, axis, None]) / kernel(0.0)
    return weights


def _blocks(
    wanted: np.ndarray, points: np.ndarray, h: np.ndarray, table: np.ndarray, reach: np.ndarray, widest: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Queries that lie together, each set with the part of the table that is in its reach."""
    pending = [(np.flatnonzero(wanted), table)] if wanted.any() else []
    while pending:
        block, part = pending.pop()
        places, widths = points[block], h[block]
        low, high, X = (
            (places - reach * widths).min(axis=0),
            (places + reach * widths).max(axis=0),
            part[: len(reach)].T,
        )
        near, sides = ((low <= X) & (high >= X)).all(axis=1), np.ptp(places, axis=0) / widths.min(axis=0)
        count = np.count_nonzero(near)
        if len(block) == 1 or (len(block) * count <= _PAIRS_PER_BLOCK and sides.max() <= widest):
            yield block, part if count == len(near) else part.compress(near, axis=1)
        else:
            part = part if 2 * count > len(near) else part.compress(near, axis=1)  # or the copies would fill memory
            pending += [(half, part) for half in np.array_split(block[places[:, sides.argmax()].argsort()], 2)]
