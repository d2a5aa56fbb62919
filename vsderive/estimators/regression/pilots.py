"""Pilot estimates of the unknowns in the bandwidth formulas: the design density, σ², and the bias."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.density_bandwidths import select_bandwidth
from vsderive.estimators.inputs import GAUSSIAN, HUGE_SAMPLE
from vsderive.estimators.regression.design import Design
from vsderive.estimators.regression.smoother import Smoother
from vsderive.generated import combiners, plugin, pointwise
from vsderive.records import CompiledKernel
from vsderive.sums import KernelSums, Sums, Term

_DENSITY_FLOOR = 0.05
_BIAS_FLOOR = 0.1
_ANCHORS = 1000


def reference_bandwidth(design: Design) -> np.ndarray:
    """The Gaussian bandwidth that would suit the density if it were normal."""
    p = design.free
    h = plugin.normal_reference_bandwidth(
        design.core_spread, design.observations, p, GAUSSIAN.mu_2, GAUSSIAN.roughness**p
    )
    return np.maximum(h, design.scales.finest)


@dataclass(frozen=True)
class DesignDensity:
    """f̂, normalised on the region, over the columns that vary."""

    design: Design
    kernel: CompiledKernel
    h: np.ndarray
    floor: float = np.finfo(float).tiny

    def __call__(self, points: np.ndarray) -> np.ndarray:
        design, varying = self.design, self.design.axes.varying
        volume = self.h[varying].prod() * float(self.kernel(0.0)) ** np.count_nonzero(~varying)
        divisor = design.total_weight(design.inside) * volume

        def density(sums: Sums) -> np.ndarray:
            return combiners.density(sums.unscaled()[0] / divisor)

        return np.maximum(
            design.engine(self.kernel).map(density, points, self.h, [Term()], scale=self.floor), self.floor
        )

    def floored(self) -> "DesignDensity":
        return replace(self, floor=_DENSITY_FLOOR * float(self.design.median(self)[0]))


def design_density(design: Design, kernel: CompiledKernel = GAUSSIAN, rule: str = "lscv") -> DesignDensity:
    rows = design.pilot_rows if design.connected is None else design.connected_rows(HUGE_SAMPLE // 2)
    weights = None if design.weights is None else design.weights[rows] / design.unit
    return DesignDensity(design, kernel, select_bandwidth(rule, design.X[rows], kernel, weights).h)


@dataclass(frozen=True)
class SmoothedSquares:
    """σ̂², a local mean of squared residuals: equation (3.15) of Nishida and Kanazawa."""

    smoother: Smoother
    h: np.ndarray
    floor: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.maximum(self.smoother.estimate(points, self.h).value, self.floor)


class MeanSquares:
    """Local means of the squares of some values at anchor points, plus a tenth of their overall means.

    A bias coefficient passes through zero, where a bandwidth formula would be infinite. This never does.
    """

    def __init__(self, design: Design, rows: np.ndarray, values: np.ndarray, h: np.ndarray) -> None:
        weights, squares = design.weights_of(rows), values**2
        self._floors = np.maximum(
            _BIAS_FLOOR * np.average(squares, axis=1, weights=weights), np.finfo(float).tiny ** 0.25
        )
        self._sums = KernelSums(design.X[rows], list(squares), GAUSSIAN.shape, weights)
        self._h = h

    def __call__(self, points: np.ndarray) -> np.ndarray:
        terms = [Term(), *(Term(channel) for channel in range(len(self._floors)))]
        means = self._sums.map(
            lambda sums: combiners.nadaraya_watson(sums.values[0], sums.values[1:]),
            points,
            self._h,
            terms,
            scale=self._floors,
        )
        return np.maximum(means.T, 0) + self._floors


def anchor_rows(design: Design) -> np.ndarray:
    return design.scored_rows(_ANCHORS)


def pure_derivatives(design: Design, degree: int, order: int, points: np.ndarray, h: np.ndarray) -> np.ndarray:
    """∂ᵢ^order m along each axis, (p, m), from a Gaussian local polynomial; 0 where the data cannot tell."""
    smoother = Smoother(design, GAUSSIAN, degree)
    orders = order * np.eye(design.dim, dtype=int)
    return np.array([smoother.estimate(points, h, {tuple(power): 1.0}).value for power in orders.tolist()])


def bias_coefficients(design: Design, degree: int, points: np.ndarray, h: np.ndarray) -> np.ndarray:
    """The bᵢ, (p, m), in the bias Σ bᵢ hᵢ^r of a fit whose Gaussian bandwidth is about h; up to a constant factor."""
    order = bias_order(degree)
    wider = np.minimum(2 * h, design.extent)
    curvature = pure_derivatives(design, order, order, points, wider)
    if degree:
        return pointwise.local_linear_bias(curvature, GAUSSIAN.mu_2)
    slope = pure_derivatives(design, order, 1, points, wider)
    # Only f'/f enters the bias, and for the Gaussian kernel that is the local mean of U, over h.
    width = np.maximum(np.minimum(h, design.extent), reference_bandwidth(design))
    terms = [Term(), *(Term(None, tuple(power)) for power in np.eye(design.dim, dtype=int).tolist())]
    sums = design.engine(GAUSSIAN).at(points, width, terms).values
    return pointwise.nadaraya_watson_bias(sums[0], sums[1:] / width[:, None], slope, curvature, GAUSSIAN.mu_2)


def bias_order(degree: int) -> int:
    """The power of h in the bias, away from the boundary."""
    return 2 if degree < 2 else 4
