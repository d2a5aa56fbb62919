"""Standard errors from the influence of each row, for the estimates that have no model of their noise."""

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.data.categories import log_weights
from vsderive.estimators.effects.scores import independent_sets, score_weights
from vsderive.estimators.kernels import gaussian_units
from vsderive.records import CompiledKernel

_PAIRS_AT_ONCE = 100_000


def blocks(points: np.ndarray, data: Data) -> list[np.ndarray]:
    """Few enough points at a time to pair each with every row."""
    count = min(len(points) * len(data.X) // _PAIRS_AT_ONCE + 1, len(points))
    return np.array_split(np.arange(len(points)), count)


def kernel_weights(data: Data, kernel: CompiledKernel, points: np.ndarray, h: np.ndarray) -> np.ndarray:
    """(points, rows), each point's scaled so that they cannot underflow, and then to add up to 1 over the data."""
    logs, factor = log_weights(data.axes.categories, points, h / gaussian_units(kernel), data.X), 1.0
    for axis in np.flatnonzero(data.axes.numeric):
        U = (data.X[:, axis] - points[:, axis, None]) / h[:, axis, None]
        factor = factor * kernel.shape.polynomial(U)
        logs = logs - U**2 / 2 if kernel.shape.gaussian else np.where(factor > 0, logs, -np.inf)
    weights = factor * np.exp(logs - logs.max(axis=1, keepdims=True))
    return weights / (weights @ data.weights_of(slice(None)))[:, None]


class Sandwich:
    """An influence, (..., rows), is how far one unit of each row's weight moves an estimate."""

    def __init__(self, data: Data) -> None:
        rows = np.arange(len(data.X))
        self._weights, self._own = data.weights_of(rows), score_weights(data, rows)
        sets = independent_sets(data, rows)
        self._order = None if sets is None else sets.argsort(kind="stable")
        self._starts = None if sets is None else np.flatnonzero(np.diff(np.sort(sets), prepend=-1))

    def if_independent(self, influence: np.ndarray) -> np.ndarray:
        return influence**2 @ self._own**2

    def variance(self, influence: np.ndarray) -> np.ndarray:
        return (self._parts(influence) ** 2).sum(axis=-1)

    def covariance(self, influence: np.ndarray) -> np.ndarray:
        """Between the estimates along the last axis but one."""
        parts = self._parts(influence)
        return parts @ parts.swapaxes(-1, -2)

    def freedom(self, pull: np.ndarray) -> np.ndarray:
        """Satterthwaite's degrees of freedom, from the influence that each row has for a residual of 1."""
        shares = self._parts(np.abs(pull)) ** 2
        copies = 1.0 if self._starts is not None else self._weights**2 / self._own**2
        return np.maximum(shares.sum(axis=-1) ** 2 / np.maximum((shares**2 / copies).sum(axis=-1), 1e-300), 2.0)

    def _parts(self, influence: np.ndarray) -> np.ndarray:
        """Those that are independent of each other."""
        if self._starts is None:
            return influence * self._own
        totals = np.add.reduceat((influence * self._weights)[..., self._order], self._starts, axis=-1)
        return totals * np.sqrt(len(self._starts) / max(len(self._starts) - 1, 1))
