"""How much more y varies than the family of a local likelihood says, as overdispersed counts do."""

from dataclasses import dataclass, replace

import numpy as np

from vsderive.errors import InputError
from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.dependence import dependence_of
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.solvers.newton import Newton
from vsderive.estimators.variance_model import fit_variance
from vsderive.records import LocalModel

_MOST_ROWS = 2000
_FEW_EVENTS = 0.3


@dataclass(frozen=True)
class Dispersion:
    """The variance of y given x, over the one that the family gives to its mean there."""

    at_rows: np.ndarray | float = 1.0
    typical: float = 1.0
    freedom: float = np.inf


def estimate_dispersion(model: LocalModel, data: Data, h: np.ndarray) -> Dispersion:
    """From Pearson's residuals about a local linear fit with this Gaussian bandwidth. It may vary with x."""
    if data.two_values is not None and (data.two_values + data.centre == (0, 1)).all():
        return Dispersion()
    if len(data.X) < 2:
        raise InputError("the noise cannot be estimated from 1 sample")
    rows = data.rows_of(data.connected, _MOST_ROWS)
    y, weights, linear = data.y[rows] + data.centre, data.weights_of(rows), replace(model, degree=1)
    h = np.maximum(h, data.scales.finest)
    if dependence := dependence_of(data):
        estimates = dependence.held_out(data, rows, lambda part: Newton(linear, part, GAUSSIAN, cautious=True).estimate)
        fitted = left_out = estimates(np.maximum(h, data.reference / 2)[None])
    else:
        fitted, left_out = _with_and_without(linear, data, rows, h)
    # A row draws the fit towards itself, and its absence pushes the fit away by as much.
    squares = np.abs((y - fitted) * (y - left_out))
    t = model.link((fitted + left_out) / 2)
    variance = np.maximum(model.slope(t) / model.gain(t), 1e-300)
    whole = not (y % 1).any()
    pooled = (weights @ squares) / (weights @ variance)
    # Where events are rare the residuals say little, so they are drawn towards what all the rows show.
    guess = _FEW_EVENTS * y[y > 0].min(initial=1.0) if y.min() == 0 else 0.0
    squares = (squares + guess * pooled) / (variance + guess)
    smooth = fit_variance(data, rows, squares)
    at_rows = smooth(data.X)
    if whole and y.min() == 0:
        # Whole numbers with a mean m under 1 have a variance of at least m(1 - m).
        at_rows = np.maximum(at_rows, 1 - np.average(y, weights=weights))
    glimpse = sampled_rows(len(at_rows), _MOST_ROWS)
    return Dispersion(at_rows, float(np.average(at_rows[glimpse], weights=data.weights_of(glimpse))), smooth.freedom)


def _with_and_without(model: LocalModel, data: Data, rows: np.ndarray, h: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fit at these rows, and the same without each row's own observation."""
    if not data.is_line and len(data.X) > _MOST_ROWS:
        h = h * (len(data.X) / len(rows)) ** (1 / (data.free + 4))
        data, rows = data.part(rows), np.arange(len(rows))
    solver = Newton(model, data, GAUSSIAN, cautious=True)
    return solver.estimate(data.X[rows], h).value, solver.left_out(rows, h)
