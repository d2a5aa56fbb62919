"""A local model with squared error: one linear system in the kernel sums, which widens or lowers its degree if thin."""

from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.kernels import gaussian_units, is_nonnegative
from vsderive.estimators.solvers.basis import Power, basis_for
from vsderive.estimators.solvers.protocol import Derivative, Estimate
from vsderive.estimators.solvers.widening import widen
from vsderive.generated import combiners, estimators
from vsderive.records import CompiledKernel, LocalModel
from vsderive.sums import Bandwidth, KernelSums, Sums, Term, Total

if TYPE_CHECKING:
    from vsderive.estimators.noise import Noise

EFFECTIVE_POINTS = 3.0
"""The least 1/Σlᵢ² in a window, lᵢ being the weights of the degree 0 fit."""
THIN_PENALTY = 6.0
"""Chance often puts the least leave-one-out error at a fit through single points. 1 + this (Σlᵢ²)² offsets that."""
_MOST_POINTS = 40  # that a weak signal makes a window hold
_INFLATION_ALLOWED = 2.0
_NEARLY_THIN = 1.25


class Window(NamedTuple):
    """The sums at some points once they are widened, and the fit's weights on the response sums."""

    values: np.ndarray
    log_scale: np.ndarray
    growth: np.ndarray
    weights: np.ndarray
    degree: np.ndarray
    nearly_thin: np.ndarray

    def marked_degree(self) -> np.ndarray:
        """The degree, made ragged near thin windows, where a kink between its nodes could escape an interpolation."""
        return self.degree + self.nearly_thin * (0.1 + 0.2 * (np.arange(len(self.degree)) % 2))


class LeastSquares:
    """If `cautious`, it widens every thin window, and does not extrapolate far. Otherwise only empty ones widen."""

    penalty = 0.0
    """Weights a leave-one-out error by 1 + penalty (Σlᵢ²)², against a fit that follows single points."""

    def __init__(
        self, data: Data, kernel: CompiledKernel, degree: int, cautious: bool = True, model: LocalModel | None = None
    ) -> None:
        self.data, self.kernel, self.cautious = data, kernel, cautious
        self.model = model or estimators.LEAST_SQUARES[0]
        self.basis = basis_for(degree, data.axes.highest_powers, not kernel.shape.gaussian, apart=data.axes.apart)
        self.degree = self.basis.degree
        self.least_points = min(EFFECTIVE_POINTS, 0.75 * max(data.observations - 1, 1)) * data.unit
        # Nearly collinear columns cost a few digits, which under a rule is better than losing every slope.
        self.slack = 1e3 if cautious and data.dim > 1 and self.degree == 1 else 1.0
        self.tolerance = 1e-4 if data.dim == 1 else 2e-3

    def for_weak_signal(self, weakness: float) -> "LeastSquares":
        """With windows that hold enough rows for their noise not to swamp the curve."""
        other = copy(self)
        points = min(2 * weakness, self.data.observations / 20, _MOST_POINTS)
        other.least_points = max(self.least_points, points * self.data.unit)
        return other

    def estimate(
        self, points: np.ndarray, h: Bandwidth, derivative: Derivative | None = None, noise: "Noise | None" = None
    ) -> Estimate:
        basis = self.basis
        terms = self.terms(basis.moment_terms(1, squared=True) if noise else [])

        def rows(sums: Sums) -> np.ndarray:
            window = self.window(sums, derivative, extrapolating=True)
            outputs = [self._combined(window), window.marked_degree()]
            if noise:
                deviation = np.sqrt(basis.quadratic_form(window.weights, window.values[len(basis.terms) :]))
                if not (self.cautious or self.degree) and (empty := window.growth > 1).any():
                    # However many distant rows stand in for an empty window, they say no more of it than one would.
                    deviation[empty] = np.maximum(deviation[empty], np.sqrt(noise(sums.points[empty])))
                outputs.append(deviation * self.model.slope(outputs[0]))
            return np.array(outputs)

        scale = np.array([0.0 if derivative else self.data.y_scale, 1, *([0.0] if noise else [])])
        engine = noise.sums(self.kernel) if noise else self._engine
        value, degree, *error = engine.map(rows, points, h, terms, scale=scale)
        if error and derivative:
            # A polynomial of too low a degree says nothing of this derivative.
            error[0][degree < max(map(sum, derivative)) - 0.5] = np.inf
        value += 0.0 if derivative else self.data.centre
        return Estimate(self.model.value(value), error[0] if error else np.empty(0), degree)

    def growth(self, points: np.ndarray, h: Bandwidth) -> np.ndarray:
        """The factor, (m, 1), by which `estimate` widens h at each point."""

        def rows(sums: Sums) -> np.ndarray:
            window = self.window(sums, extrapolating=True)
            return np.array([window.growth - 1, window.marked_degree()])

        return 1 + self._engine.map(rows, points, h, self.terms(), scale=1.0)[0, :, None]

    def left_out(self, rows: np.ndarray, h: Bandwidth) -> np.ndarray:
        return self._combined(self.window(self._engine.at_data(h, self._loss_terms, rows))) + self.data.centre

    def terms(self, more: Sequence[Term] = ()) -> list[Term]:
        """The sums that `window` needs. `more` follow the basis's own, and a cautious fit's ΣK² comes last."""
        return [*self.basis.terms, *more, *([self.basis.squared_mass] if self.cautious else [])]

    def residuals(self, rows: np.ndarray | slice, h: Bandwidth) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """At these rows: the residual, the weight lᵢᵢ of the observation itself, and Σⱼlᵢⱼ²."""
        data, scale = self.data, np.array([self.data.y_scale, 1, 1])
        fitted, own, total = self._engine.map(
            self._influence, data.X[rows], h, self._influence_terms, scale=scale, tolerance=1e-6
        )
        if data.removed is not None:
            own, total = own * data.removed[rows], total * data.unit
        return data.y[rows] - fitted, own, total

    def residual_variance(self, h: Bandwidth) -> np.float64:
        """The residual sum of squares over its degrees of freedom, Σᵢ(1 - 2lᵢᵢ + Σⱼlᵢⱼ²)."""

        def parts(sums: Sums) -> np.ndarray:
            fitted, own, total = self._influence(sums)
            return np.array([(sums.own[0] - fitted) ** 2, 1 + (total - 2 * own) * self.data.unit])

        scale = np.array([self.data.y_scale**2, 1])
        total = self._engine.total(parts, self._influence_terms, quadratic=True, leave_out=False, scale=scale)
        squares, freedom = total(h, exact=False)
        return np.float64(squares) / freedom

    def total_loss(self, where: np.ndarray | None) -> Total:
        """The sum of the leave-one-out losses over the rows `where`, in a time that hardly depends on their number."""
        scale, solver = self.data.y_scale**2, self
        if self.data.axes.categories:
            # Rare categories always leave some windows thin, and widening those finely would take most of a search.
            solver = copy(self)
            solver.tolerance = 0.4
        return self._engine.total(solver._loss, self._loss_terms, quadratic=True, where=where, scale=scale)

    def window(self, sums: Sums, derivative: Derivative | None = None, extrapolating: bool = False) -> Window:
        values, log_scale, growth = sums.values, sums.log_scale, np.ones(sums.values.shape[1])
        a, conditioning = self.basis.weights(values, self.degree)
        support = self._support(values, a[0], conditioning) if self.cautious else np.where(values[0] > 0, 2.0, 0.0)
        nearly_thin = support < _NEARLY_THIN
        if (
            not derivative
            and support.min(initial=1) >= 1
            and self.basis.is_sound(values, a, conditioning, self.slack).all()
        ):
            return Window(values, log_scale, growth, a, np.full(len(growth), self.degree), nearly_thin)
        thin = support < 1
        far = thin & self._far(sums.points) if extrapolating and self.degree and thin.any() else thin & False
        if thin.any():
            values, log_scale = values.copy(), log_scale.copy()
            for group, degree in ((thin & ~far, self.degree), (far, 0)):
                if len(index := np.flatnonzero(group)):
                    values[:, index], log_scale[index], growth[index] = self._widened(sums, index, degree)
        contrast = self.contrast(derivative, sums.h * growth[:, None])
        a, degrees = self.basis.stable_weights(values, contrast, self.degree, self.slack)
        if far.any():
            a[:, far], degrees[far] = self.basis.stable_weights(values[:, far], {} if derivative else contrast, 0)
        return Window(values, log_scale, growth, a, degrees, nearly_thin)

    def support(self, values: np.ndarray, degree: int) -> np.ndarray:
        """At least 1 where a window holds enough points, well placed for this degree. The last row must be ΣK²."""
        a, conditioning = self.basis.weights(values, degree)
        return self._support(values, a[0], conditioning)

    def contrast(self, derivative: Derivative | None, h: np.ndarray) -> dict[Power, float | np.ndarray]:
        """The factor on each coefficient of the polynomial in U that gives this derivative."""
        if not derivative:
            return {self.basis.powers[0]: 1.0}
        contrast: dict[Power, float | np.ndarray] = {}
        for power, factor in derivative.items():
            for axis, order in enumerate(power):
                factor = combiners.derivative_from_coefficient(factor, order, h[:, axis])
            contrast[power] = factor
        return contrast

    def unwidened(self, points: np.ndarray, h: Bandwidth, noise: "Noise | None") -> tuple[np.ndarray, np.ndarray]:
        """The support of each window as it is, and the variance of the fit in it. With no `noise`, σ² is 1."""
        basis, engine = self.basis, noise.sums(self.kernel) if noise else self._engine
        terms = [*basis.moment_terms(), *basis.moment_terms(1 if noise else None, squared=True), basis.squared_mass]
        values = engine.at(points, h, terms).values
        weights, _ = basis.stable_weights(values, {basis.powers[0]: 1.0}, self.degree)
        with np.errstate(all="ignore"):
            return self.support(values, self.degree), basis.quadratic_form(weights, values[len(basis.moments) :])

    @property
    def _engine(self) -> KernelSums:
        return self.data.engine(self.kernel)

    @property
    def _loss_terms(self) -> list[Term]:
        """A window that is empty once its own point is left out has to be widened on these same sums."""
        return [*self.basis.terms, self.basis.squared_mass]

    @property
    def _influence_terms(self) -> list[Term]:
        return self.terms(self.basis.moment_terms(squared=True))

    def _influence(self, sums: Sums) -> np.ndarray:
        """At data points: the fit, the weight lᵢᵢ of one observation at the point itself, and Σⱼlᵢⱼ²."""
        basis, window = self.basis, self.window(sums)
        squares = window.values[len(basis.terms) :]
        own = window.weights[0] * float(self.kernel(0.0)) ** self.data.dim * np.exp(-window.log_scale)
        return np.array([self._combined(window), own, basis.quadratic_form(window.weights, squares)])

    def _loss(self, sums: Sums) -> np.ndarray:
        window = self.window(sums)
        loss = self.model.loss(self._combined(window), sums.own[0])
        if self.penalty:
            concentration = self.data.unit * window.values[-1] / window.values[0] ** 2
            loss *= 1 + self.penalty * concentration**2
        return loss

    def _combined(self, window: Window) -> np.ndarray:
        return np.einsum("km,km->m", window.weights, window.values[self.basis.response_rows])

    def _support(self, values: np.ndarray, first_weight: np.ndarray, conditioning: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            points = values[0] ** 2 / (values[-1] * self.least_points)
            # A lopsided window inflates the variance of a polynomial, and a full one can afford more of that.
            allowed = _INFLATION_ALLOWED * self.basis.corner_inflation * np.sqrt(points)
            steadiness = allowed / (values[0] * first_weight)
            return np.where((values[0] > 0) & (conditioning > 0), np.fmax(np.fmin(points, steadiness), 0), 0)

    def _widened(self, sums: Sums, index: np.ndarray, degree: int) -> tuple[np.ndarray, ...]:
        is_plain_mean = not (self.cautious or self.degree or self.data.axes.categories)
        if is_plain_mean and not len(sums.own) and is_nonnegative(self.kernel):
            return _again(sums, index, self._past_the_nearest(sums.points[index], sums.h[index]))
        # Once a window covers all the data several times over, a wider one changes nothing.
        reach = np.abs(sums.points[index, None, :] - self.data.bounds).max(axis=1)
        most = (3 * gaussian_units(self.kernel) * reach / sums.h[index]).max(axis=1)
        if sums.terms[-1] == self.basis.squared_mass:
            return widen(sums, index, lambda values: self.support(values, degree), most, self.tolerance)
        # ΣK² is needed only here, and would slow every other window of a given bandwidth.
        growth = LeastSquares(self.data, self.kernel, self.degree).growth(sums.points[index], sums.h[index])
        return _again(sums, index, growth[:, 0])

    def _past_the_nearest(self, points: np.ndarray, h: np.ndarray) -> np.ndarray:
        """The factor at which an empty window reaches twice as far as the nearest row. A local mean needs no more."""
        shapes, which = np.unique((h / h[:, :1]).astype(np.float32), axis=0, return_inverse=True)
        distances = np.empty(len(points))
        for k, shape in enumerate(shapes):
            distances[which == k] = self._engine.neighbour_distance(points[which == k], 1, shape)
        return np.maximum(2 * np.minimum(distances, 1e280) / (self.kernel.shape.radius * h[:, 0]), 1.0)

    def _far(self, points: np.ndarray) -> np.ndarray:
        """Where a local slope is no guide. That of data which lie on a plane holds much further out."""
        low, high = self.data.bounds
        beyond = (np.maximum(low - points, points - high) / np.where(high > low, high - low, 1.0)).max(axis=1)
        return beyond > (10.0 if (beyond > 0.5).any() and self.degree == 1 and self.data.is_planar else 0.5)


def _again(sums: Sums, index: np.ndarray, growth: np.ndarray) -> tuple[np.ndarray, ...]:
    wider = sums.again(index, sums.h[index] * growth[:, None])
    return wider.values, wider.log_scale, growth
