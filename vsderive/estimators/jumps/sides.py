"""The rows on one side of a cutoff, and the local polynomial at the cutoff as weights on those rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vsderive.estimators.data import Data, Sample, sampled_rows
from vsderive.estimators.dependence import Dependence, dependence_of
from vsderive.estimators.solvers.basis import basis_for
from vsderive.records import CompiledKernel

_GAUSSIAN_REACH = 8.5  # bandwidths, past which the kernel is below the rounding of its peak
_MOST_PLACES = 12
_NEAREST_ROWS = 3000
_ROWS_AT_ONCE = 30_000  # so that their powers stay in the processor's cache


@dataclass(frozen=True)
class Polynomial:
    """A local polynomial in the distance from the cutoff over the bandwidth."""

    rows: np.ndarray
    distances: np.ndarray
    """Of those rows, in bandwidths."""
    influence: np.ndarray
    """Row k holds the weight of each y in coefficient k."""
    residuals: np.ndarray
    """One row for each response, enlarged to undo the pull of each observation on its own fitted value."""
    coefficients: np.ndarray
    """One row for each response."""

    def bias(self, coefficient: int) -> float:
        """What the first power that the polynomial lacks adds to a coefficient, for each unit of its own."""
        return float(self.influence[coefficient] @ self.distances ** len(self.influence))


class Side:
    """`responses` has y as its first row, and the treatment of a fuzzy design as its second."""

    def __init__(self, sample: Sample, responses: np.ndarray, cutoff: float, kernel: CompiledKernel) -> None:
        self.sample, self.kernel = sample, kernel
        self.distances = np.abs(sample.X[:, 0] - cutoff)
        self.responses = responses
        self.extent = float(self.distances.max())

    @cached_property
    def nearest_places(self) -> np.ndarray:
        """The least distinct distances from the cutoff, in order."""
        if len(self.distances) > _NEAREST_ROWS:
            bound = np.partition(self.distances[:: len(self.distances) // _NEAREST_ROWS], _MOST_PLACES)[_MOST_PLACES]
            if len(places := np.unique(self.distances[self.distances <= bound])) >= _MOST_PLACES:
                return places[:_MOST_PLACES]
        return np.unique(self.distances)[:_MOST_PLACES]

    @cached_property
    def dependence(self) -> Dependence:
        """Each side is examined alone, since the jump itself would pass for errors that persist."""
        return dependence_of(Data(self.sample))

    def rows_within(self, h: float) -> np.ndarray:
        return np.flatnonzero(self.distances <= h * min(self.kernel.shape.radius, _GAUSSIAN_REACH))

    def polynomial(self, h: float, degree: int) -> Polynomial:
        rows = self.rows_within(h)
        powers, weighted = self._powers(rows, h, degree)
        influence = _inverse(weighted @ powers.T) @ weighted
        responses = self.responses[:, rows]
        coefficients = responses @ influence.T
        leverage = np.einsum("kn,kn->n", influence, powers)
        if self.sample.weights is not None and not self.sample.sampling:
            leverage /= np.maximum(self.sample.weights[rows], 1)
        residuals = (responses - coefficients @ powers) / np.sqrt(np.maximum(1 - leverage, 1e-3))
        return Polynomial(rows, powers[1], influence, residuals, coefficients)

    def corrected(self, line: Polynomial, h: float, pilot: float) -> Polynomial:
        """The level of a line less its leading bias, which a quadratic estimates at the wider bandwidth `pilot`."""
        quadratic = self.polynomial(pilot, 2)
        influence = -line.bias(0) * (h / pilot) ** 2 * quadratic.influence[2:]
        influence[0, np.searchsorted(quadratic.rows, line.rows)] += line.influence[0]
        return replace(quadratic, influence=influence, coefficients=self.responses[:, quadratic.rows] @ influence.T)

    def coefficients(self, h: float, degree: int, most: int | None = None) -> np.ndarray:
        """Those of `polynomial`, without its work on each row, and from at most about `most` of the rows."""
        rows = self.rows_within(h)
        rows = rows[sampled_rows(len(rows), most or len(rows))]
        moments, totals = np.zeros((degree + 1, degree + 1)), np.zeros((len(self.responses), degree + 1))
        for block in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            powers, weighted = self._powers(block, h, degree)
            moments += weighted @ powers.T
            totals += self.responses[:, block] @ weighted.T
        return totals @ _inverse(moments)

    def _powers(self, rows: np.ndarray, h: float, degree: int) -> tuple[np.ndarray, np.ndarray]:
        powers = np.ones((degree + 1, len(rows)))
        np.divide(self.distances[rows], h, out=powers[1])
        for power in range(2, degree + 1):
            np.multiply(powers[power - 1], powers[1], out=powers[power])
        weights = self.kernel(powers[1])
        return powers, powers * (weights if self.sample.weights is None else weights * self.sample.weights[rows])


def _inverse(moments: np.ndarray) -> np.ndarray:
    """By the generated solver that every local polynomial uses."""
    degree = len(moments) - 1
    basis, sums = basis_for(degree, (degree,), True), np.r_[moments[0], moments[1:, -1]][:, None]
    return np.array([basis.weights(sums, degree, target)[0][:, 0] for target in range(degree + 1)])
