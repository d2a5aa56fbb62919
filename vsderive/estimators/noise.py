"""What the standard errors know of the noise: its variance at each x, and what weights and dependence add to that."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Data
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.dispersion import Dispersion, estimate_dispersion
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.solvers.least_squares import LeastSquares
from vsderive.estimators.variance_model import VarianceModel, fit_variance
from vsderive.records import CompiledKernel, LocalModel
from vsderive.special import student_point, student_points
from vsderive.sums import KernelSums, Sums, Term

ROWS_TO_STABILIZE, _ROWS_FOR_ERRORS = 50_000, 16_000
_ROWS_FOR_MANY_COLUMNS, _MOST_ISOLATED = 10_000, 200
_AMPLE_POINTS = 100


class Noise:
    """σ²(x), the variance of the data's y given x. Nothing is computed until it is asked for.

    Args:
        width: the Gaussian bandwidth that is typical of the fit, or a function that finds it.
        pilot: that of the local linear fit whose residuals are used, if it is another. Bias would inflate them.
        most: how many rows the model of σ² is fitted to.
    """

    def __init__(
        self,
        data: Data,
        width: np.ndarray | Callable[[], np.ndarray],
        pilot: np.ndarray | None = None,
        most: int = _ROWS_FOR_ERRORS,
    ) -> None:
        self.data, self._width, self._pilot = data, width, pilot
        self._most = most if data.dim <= 2 else _ROWS_FOR_MANY_COLUMNS
        self._dispersions: dict[str, Dispersion] = {}
        self._sums: dict[CompiledKernel, KernelSums] = {}

    def __call__(self, points: np.ndarray) -> np.ndarray:
        if self.data.two_values is not None:
            return self._binary_variance(points)
        variance = self._model(points)
        if self.data.connected is not None:
            beyond = ((points < self.data.core[0]) | (points > self.data.core[1])).any(axis=1)
            variance[beyond] = np.maximum(variance[beyond], self._isolated_variance(points[beyond]))
        return variance

    @cached_property
    def width(self) -> np.ndarray:
        return self._width() if callable(self._width) else self._width

    @cached_property
    def inflation(self) -> np.ndarray | None:
        """The factor on each row's part in the variance of a fit; None if all are 1."""
        data, dependence = self.data, dependence_of(self.data)
        own = data.weights if data.sampling else None
        if not dependence:
            return own
        if data.y is None:
            # Rows of a group that share a window add to a density together.
            return dependence.excess(data, np.ones(len(data.X)), self.width) + (1.0 if own is None else own)
        residuals = self._held_out_residuals
        if dependence.reach:
            # Held-out predictions jump from one fold to the next, which would hide the correlation.
            residuals = LeastSquares(data, GAUSSIAN, 1).residuals(slice(None), 1.5 * self.width)[0]
        excess = dependence.excess(data, residuals / np.sqrt(self(data.X)), self.width)
        return excess + (1.0 if own is None else own)

    def at_rows(self) -> np.ndarray:
        """σ² at each row, inflated: the variance of a linear fit is the sum of this times weight × lᵢ²."""
        return self(self.data.X) if self.inflation is None else self(self.data.X) * self.inflation

    @cached_property
    def freedom(self) -> float:
        """The degrees of freedom of σ̂² at a typical point, for Student's quantiles."""
        freedom = np.inf if self.data.two_values is not None else self._model.freedom
        if self.inflation is None:
            return freedom
        independent = self.data.count / np.average(self.inflation, weights=self.data.weights)
        if dependence := dependence_of(self.data):
            # The correlation is estimated too, and only from as many sets of rows as are independent.
            independent = min(independent, dependence.sets.max() + 1)
        return max(min(freedom, independent - 1), 2.0)

    def dispersion(self, model: LocalModel) -> Dispersion:
        """For a local likelihood, whose family already says how the variance follows the mean."""
        if model.definition not in self._dispersions:
            h = self.width if self._pilot is None else self._pilot
            self._dispersions[model.definition] = estimate_dispersion(model, self.data, h)
        return self._dispersions[model.definition]

    def multiple(self, points: np.ndarray, tail: float) -> np.ndarray | float:
        """Student's quantile. Far out in a long tail, σ̂² rests on the few rows that lie further still."""
        data, usual = self.data, student_point(tail, self.freedom)
        if data.two_values is not None or not data.long_tailed.any():
            return usual
        further = np.full(len(points), np.inf)
        for x, column, (low, high) in zip(
            points.T, data.X[data.rows_of(None, self._most)].T, data.scales.quartiles, strict=True
        ):
            out, ends = (x < 2 * low - high) | (x > 2 * high - low), np.sort(column)
            below = ends.searchsorted(x[out])
            further[out] = np.minimum(further[out], np.minimum(below, len(ends) - below))
        return np.where(further > 30, usual, np.maximum(student_points(tail, further + 3), usual))

    def sums(self, kernel: CompiledKernel) -> KernelSums:
        """Those whose channels are y and the inflated σ²."""
        if kernel not in self._sums:
            self._sums[kernel] = self.data.sums([self.data.y, self.at_rows()], kernel)
        return self._sums[kernel]

    @cached_property
    def _model(self) -> VarianceModel:
        return fit_variance(self.data, *self._squares())

    def _squares(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and squared residuals whose expectation there is σ²."""
        data, rows = self.data, self.data.rows_of(self.data.connected, self._most)
        if len(rows) < 2:
            raise InputError("the noise cannot be estimated from 1 sample")
        if dependence_of(data):
            return rows, self._held_out_residuals[rows] ** 2
        h = np.maximum(self.width if self._pilot is None else self._pilot, data.scales.finest)
        # Where these rows fill the windows by themselves, that saves a pass over all the data.
        ample = len(data.X) > 4 * len(rows) and (h > data.holding(_AMPLE_POINTS * len(data.X) / len(rows))).all()
        residual, own, total = self._fit(data.part(rows) if ample else data).residuals(
            slice(None) if ample else rows, h
        )
        share = 1 - 2 * own + total
        if (usable := share > 1e-4).sum() < 2:
            return rows, 2 * (data.y[rows] - data.y[rows].mean()) ** 2
        return rows[usable], residual[usable] ** 2 / share[usable]

    def _fit(self, data: Data) -> LeastSquares:
        return LeastSquares(data, GAUSSIAN, int(data.observations > 2 * (data.free + 1)))

    @cached_property
    def _held_out_residuals(self) -> np.ndarray:
        """A fit follows the errors that a row shares with its neighbours, so those are left out with it."""
        data, rows = self.data, np.arange(len(self.data.X))
        estimates = dependence_of(data).held_out(data, rows, lambda part: self._fit(part).estimate)
        return data.y + data.centre - estimates(self.width[None])

    def _binary_variance(self, points: np.ndarray) -> np.ndarray:
        """It follows from the mean. Half a row of each value keeps it above 0 where only one was seen."""
        assert self.data.two_values is not None
        low, high = self.data.two_values

        def variance(sums: Sums) -> np.ndarray:
            mass, total, squares = sums.values
            trials = mass**2 / (squares * self.data.unit)
            share = (trials * (total / mass - low) / (high - low) + 0.5) / (trials + 1)
            return share * (1 - share) * (high - low) ** 2

        h = np.maximum(np.minimum(self.width, self.data.reference), self.data.scales.finest)
        return self.data.engine(GAUSSIAN).map(variance, points, h, [Term(), Term(0), Term(squared=True)])

    def _isolated_variance(self, points: np.ndarray) -> np.ndarray:
        """The model ends with the dense data. Past them, all that shows is how far off the nearby isolated rows lie."""
        places, squares = self._isolated
        sums = KernelSums(places, [squares], GAUSSIAN.shape).at(self._compressed(points), 0.7, [Term(), Term(0)])
        mass, total = sums.unscaled() / GAUSSIAN(0.0) ** self.data.dim
        return total / (mass + 0.1)

    @cached_property
    def _isolated(self) -> tuple[np.ndarray, np.ndarray]:
        assert self.data.connected is not None
        data, rows = self.data, self.data.rows_of(~self.data.connected, _MOST_ISOLATED)
        misses = data.y[rows] + data.centre - self._fit(data).left_out(rows, np.maximum(self.width, data.scales.finest))
        return self._compressed(data.X[rows]), misses**2

    def _compressed(self, points: np.ndarray) -> np.ndarray:
        return np.arcsinh((points - self.data.scales.quartiles.mean(axis=1)) / self.data.scales.spread)
