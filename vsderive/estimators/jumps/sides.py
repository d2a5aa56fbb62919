"""The rows on one side of a cutoff, and the local polynomial at the cutoff as weights on those rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vsderive.estimators.data import Data, Sample, sampled_rows
from vsderive.estimators.data.scales import slices
from vsderive.estimators.dependence import Dependence, dependence_of
from vsderive.estimators.solvers.basis import basis_for
from vsderive.records import CompiledKernel

_GAUSSIAN_REACH = 8.5  # bandwidths, past which the kernel is below the rounding of its peak
_MOST_PLACES = 12
_NEAREST_ROWS = 3000
_ROWS_AT_ONCE = 10_000  # so that their powers stay in the processor's cache


@dataclass(frozen=True)
class Polynomial:
    """One coefficient of a local polynomial in the distance from the cutoff over the bandwidth."""

    rows: np.ndarray
    influence: np.ndarray
    """The weight of each of those rows' y in the coefficient."""
    residuals: np.ndarray
    """One row for each response, enlarged to undo the pull of each observation on its own fitted value."""
    value: np.ndarray
    """For each response."""
    bias: float
    """What the first power that the polynomial lacks adds to the coefficient, for each unit of its own."""


class Side:
    """`responses` has y as its first row, and the treatment of a fuzzy design as its second."""

    def __init__(self, sample: Sample, responses: np.ndarray, cutoff: float, kernel: CompiledKernel) -> None:
        self.sample, self.kernel, self.responses, self.cutoff = sample, kernel, responses, cutoff
        self.x, self.is_above = sample.X[:, 0], bool(sample.X[0, 0] >= cutoff)
        self.extent = float(self.x.max() - cutoff if self.is_above else cutoff - self.x.min())

    @cached_property
    def nearest_places(self) -> np.ndarray:
        """The least distinct distances from the cutoff, in order."""
        if len(self.x) > _NEAREST_ROWS:
            bound = np.sort(np.abs(self.x[:: len(self.x) // _NEAREST_ROWS] - self.cutoff))[_MOST_PLACES]
            if len(places := np.unique(np.abs(self.x[self._within(bound)] - self.cutoff))) >= _MOST_PLACES:
                return places[:_MOST_PLACES]
        return np.unique(np.abs(self.x - self.cutoff))[:_MOST_PLACES]

    @cached_property
    def dependence(self) -> Dependence:
        """Each side is examined alone, since the jump itself would pass for errors that persist."""
        return dependence_of(Data(self.sample))

    def rows_within(self, h: float) -> np.ndarray:
        return np.flatnonzero(self._within(h * min(self.kernel.shape.radius, _GAUSSIAN_REACH)))

    def polynomial(self, h: float, degree: int, wanted: int = 0) -> Polynomial:
        rows = self.rows_within(h)
        inverse, coefficients = self._solved(rows, h, degree)
        influence, residuals, bias = np.empty(len(rows)), self.responses[:, rows], 0.0
        for block in slices(len(rows), _ROWS_AT_ONCE):
            powers, weighted = self._powers(rows[block], h, degree)
            pulls = inverse @ weighted
            leverage = np.einsum("kn,kn->n", pulls, powers)
            if self.sample.weights is not None and not self.sample.sampling:
                leverage /= np.maximum(self.sample.weights[rows[block]], 1)
            residuals[:, block] -= coefficients @ powers
            residuals[:, block] /= np.sqrt(np.maximum(1 - leverage, 1e-3))
            influence[block] = pulls[wanted]
            bias += pulls[wanted] @ (powers[-1] * powers[1])
        return Polynomial(rows, influence, residuals, coefficients[:, wanted], float(bias))

    def corrected(self, line: Polynomial, h: float, pilot: float) -> Polynomial:
        """The level of a line less its leading bias, which a quadratic estimates at the wider bandwidth `pilot`."""
        quadratic, factor = self.polynomial(pilot, 2, wanted=2), -line.bias * (h / pilot) ** 2
        influence = np.multiply(quadratic.influence, factor, out=quadratic.influence)
        influence[self._within(h * min(self.kernel.shape.radius, _GAUSSIAN_REACH))[quadratic.rows]] += line.influence
        return replace(quadratic, influence=influence, value=line.value + factor * quadratic.value)

    def coefficients(self, h: float, degree: int, most: int | None = None) -> np.ndarray:
        """A row of them for each response, from at most about `most` of the rows."""
        rows = self.rows_within(h)
        return self._solved(rows[sampled_rows(len(rows), most or len(rows))], h, degree)[1]

    def _within(self, distance: float) -> np.ndarray:
        return self.x <= self.cutoff + distance if self.is_above else self.x >= self.cutoff - distance

    def _solved(self, rows: np.ndarray, h: float, degree: int) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of the moments, and the coefficients."""
        moments, totals = np.zeros((degree + 1, degree + 1)), np.zeros((len(self.responses), degree + 1))
        for block in slices(len(rows), _ROWS_AT_ONCE):
            powers, weighted = self._powers(rows[block], h, degree)
            moments += weighted @ powers.T
            totals += self.responses.take(rows[block], axis=1) @ weighted.T
        return (inverse := _inverse(moments)), totals @ inverse

    def _powers(self, rows: np.ndarray, h: float, degree: int) -> tuple[np.ndarray, np.ndarray]:
        powers = np.ones((degree + 1, len(rows)))
        np.divide(self.x[rows] - self.cutoff, h if self.is_above else -h, out=powers[1])
        for power in range(2, degree + 1):
            np.multiply(powers[power - 1], powers[1], out=powers[power])
        weights = self.kernel(powers[1])
        return powers, powers * (weights if self.sample.weights is None else weights * self.sample.weights[rows])


def _inverse(moments: np.ndarray) -> np.ndarray:
    """By the generated solver that every local polynomial uses."""
    degree = len(moments) - 1
    basis, sums = basis_for(degree, (degree,), True), np.r_[moments[0], moments[1:, -1]][:, None]
    return np.array([basis.weights(sums, degree, target)[0][:, 0] for target in range(degree + 1)])
