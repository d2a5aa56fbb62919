"""The rule "var": the bandwidth that minimises the mean squared error at each x, regularised."""

from dataclasses import dataclass

import numpy as np

from vsderive.estimators.regression import pilots
from vsderive.estimators.regression.cross_validation import cross_validate
from vsderive.estimators.regression.design import gaussian_units
from vsderive.estimators.regression.noise import Noise
from vsderive.estimators.regression.selection import Selection
from vsderive.estimators.regression.smoother import Smoother
from vsderive.generated import pointwise


@dataclass(frozen=True)
class _Balance:
    """H_var, but for its constant factor."""

    squared_bias: pilots.MeanSquares
    noise: Noise
    density: pilots.DesignDensity
    order: int

    def __call__(self, points: np.ndarray) -> np.ndarray:
        design = self.density.design
        variance = pointwise.variance_ratio(self.noise(points), self.density(points))
        bias = self.squared_bias(points)[:, 0]
        h = pointwise.optimal_bandwidth(bias, variance, design.count, self.order, design.free)
        return np.broadcast_to(h[:, None], points.shape)


def local_bandwidth(smoother: Smoother, fixed: np.ndarray, noise: Noise) -> Selection:
    """`fixed` is the cross-validated constant bandwidth. It sets the pilots' scale and the ratios between columns."""
    design, order = smoother.design, pilots.bias_order(smoother.degree)
    h = np.minimum(fixed / gaussian_units(smoother.kernel), design.extent)
    rows = pilots.anchor_rows(design)
    bias = h**order @ pilots.bias_coefficients(design, smoother.degree, design.X[rows], h)
    width = pilots.reference_bandwidth(design)
    squared_bias = pilots.MeanSquares(design, rows, bias[None] / (np.abs(bias).max() or 1.0), np.maximum(h, width / 2))
    density = pilots.DesignDensity(design, pilots.GAUSSIAN, width).floored()
    return cross_validate(smoother, _Balance(squared_bias, noise, density, order), ratios=fixed)
