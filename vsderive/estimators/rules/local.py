"""The rule "var": the bandwidth that minimises the mean squared error at each x, regularised."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.estimators.fit import Fit
from vsderive.estimators.kernels import gaussian_units
from vsderive.estimators.rules.pilots import ANCHORS, MeanSquares, Pilots
from vsderive.estimators.rules.tuner import Tuner
from vsderive.estimators.selection import Selection
from vsderive.generated import pointwise

_VARIANCE_FLOOR = 1e-3  # of its median; an estimate of a difference of moments can be negative


class LocallyOptimal:
    """The best constant bandwidth sets the pilots' scale and the ratios between the columns."""

    def choose(self, fit: Fit) -> Selection:
        tuner, data = Tuner(fit), fit.data
        pilots, fixed, rows = tuner.pilots, tuner.fixed.factor, data.scored_rows(ANCHORS)
        h = np.minimum(fixed / gaussian_units(fit.kernel), data.extent)
        powers, coefficients = pilots.bias(data.X[rows])
        bias = (h**powers).prod(axis=1) @ coefficients
        squared_bias = MeanSquares(data, rows, bias[None], np.maximum(h, data.reference / 2))
        floor = _VARIANCE_FLOOR * data.median(lambda points: np.abs(pilots.variance_factor(points)))[0]
        chosen = tuner.best(_Balance(squared_bias, pilots, max(floor, 1e-300)), ratios=fixed)
        return replace(chosen, fixed=fixed, noise=pilots.noise if fit.noisy_data is data else None)


@dataclass(frozen=True)
class _Balance:
    """H_var, but for its constant factor."""

    squared_bias: MeanSquares
    pilots: Pilots
    floor: float

    def __call__(self, points: np.ndarray) -> np.ndarray:
        pilots, bias = self.pilots, self.squared_bias(points)[:, 0]
        variance = np.maximum(pilots.variance_factor(points), self.floor)
        h = pointwise.optimal_bandwidth(bias, variance, 1.0, pilots.bias_order, pilots.variance_order)
        return np.broadcast_to(h[:, None], points.shape)
