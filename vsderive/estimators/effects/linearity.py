"""A test of the linear model, or of the generalised linear model of the fit's family, against any smooth curve.

Kernel sums of the model's residuals are taken about some of the rows, squared and added up (Härdle and Mammen, 1993).
The largest over several bandwidths is the statistic (Horowitz and Spokoiny, 2001). The fit's own bandwidth is not
among them: it was chosen to suit the noise, which would make the test reject too often.
"""

import numpy as np

from vsderive.estimators.data import Data, sampled_rows
from vsderive.estimators.influence import Sandwich
from vsderive.estimators.inputs import GAUSSIAN
from vsderive.estimators.solvers.newton import window_weights
from vsderive.records import LocalModel

_MOST_ROWS, _MOST_SETS = 20_000, 1000
_ANCHORS, _DRAWS = 80, 1999
_MULTIPLES = (0.5, 1.5, 4.0)  # of the bandwidth that suits the density of X
_MOST_STEPS = 50


def linearity_p_value(model: LocalModel, data: Data) -> float:
    """From random changes of the residuals' signs, so the noise may be uneven. NaN if nothing is left to test."""
    rows, random = data.rows_of(data.connected, _MOST_ROWS), np.random.default_rng(0)
    X, y, weights = data.X[rows], data.y[rows] + data.centre, data.weights_of(rows)
    design = _design(data, X)
    t = _fitted(model, design, y, weights)
    gain, residuals = model.gain(t), y - model.value(t)
    if not np.abs(residuals).max() > 1e-9 * np.ptp(y) > 0:
        return np.nan
    anchors, root = X[sampled_rows(len(X), _ANCHORS)], np.sqrt(weights * gain * model.slope(t))[:, None]
    sandwich = Sandwich(data, rows)
    sets = random.permutation(len(sandwich.parts(residuals))) % _MOST_SETS
    signs, statistics = random.choice([-1.0, 1.0], (_DRAWS, sets.max() + 1)), []
    for multiple in _MULTIPLES:
        kernel = window_weights(data, GAUSSIAN, anchors, multiple * data.reference[None], X).T
        # Fitting the model has taken this part out of the residuals, and would take it out of each draw.
        kernel -= design @ np.linalg.lstsq(root * design, root * kernel, rcond=None)[0]
        if not (kernel := kernel[:, np.abs(kernel).max(axis=0) > 1e-6]).size:
            continue
        parts = np.column_stack([np.bincount(sets, each) for each in sandwich.parts(gain * residuals * kernel.T)])
        sums = np.vstack([(weights * gain * residuals) @ kernel, signs @ parts])
        squares = (sums**2 / np.maximum((parts**2).sum(axis=0), 1e-300)).sum(axis=1)
        statistics.append((squares - squares[1:].mean()) / (squares[1:].std() or 1.0))
    if not statistics:
        return np.nan
    largest = np.max(statistics, axis=0)
    return float(np.mean(largest >= largest[0] - 1e-9))


def _design(data: Data, X: np.ndarray) -> np.ndarray:
    """A constant, the columns of numbers, and an indicator of each category but the first."""
    numbers = ((X - X.mean(axis=0)) / data.scales.spread)[:, data.axes.numeric]
    indicators = [X[:, [axis]] == np.unique(X[:, axis])[1:] for axis in data.axes.categories]
    return np.column_stack([np.ones(len(X)), numbers, *indicators])


def _fitted(model: LocalModel, design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The linear predictor, by Fisher's scoring."""
    t = np.full(len(y), np.nan_to_num(model.inverse(np.average(y, weights=weights)), posinf=0.0, neginf=0.0))
    start = t[0]
    for _ in range(_MOST_STEPS):
        root = np.sqrt(weights * model.gain(t) * model.slope(t))
        working = root * (y - model.value(t)) / model.slope(t)
        step = design @ np.linalg.lstsq(root[:, None] * design, working)[0]
        if model.equations is None:
            return t + step
        # Separated classes would send it to infinity.
        t = np.clip(t + step / max(np.abs(step).max() / 4, 1), start - 30, start + 30)
        if np.abs(step).max() < 1e-9:
            break
    return t
