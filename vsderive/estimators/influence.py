"""Standard errors from the influence of each row, for the estimates that have no model of their noise."""

import numpy as np

from vsderive.estimators.data import Data
from vsderive.estimators.data.categories import log_weights
from vsderive.estimators.dependence import dependence_of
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


def satterthwaite(shares: np.ndarray, copies: np.ndarray | float = 1.0) -> np.ndarray:
    """The degrees of freedom of a variance with these parts along the last axis, each made of so many equal ones."""
    return np.maximum(shares.sum(axis=-1) ** 2 / np.maximum((shares**2 / copies).sum(axis=-1), 1e-300), 2.0)


class Sandwich:
    """An influence, (..., rows), is how far one unit of each row's weight moves an estimate."""

    def __init__(self, data: Data, rows: np.ndarray | slice = slice(None)) -> None:
        self._weights, dependence = data.weights_of(rows), dependence_of(data)
        self._own = self._weights if data.sampling else np.sqrt(self._weights)  # a frequency counts independent copies
        self._order = dependence.sets[rows].argsort(kind="stable") if dependence else None
        self._starts = np.flatnonzero(np.diff(dependence.sets[rows][self._order], prepend=-1)) if dependence else None

    def if_independent(self, influence: np.ndarray) -> np.ndarray:
        return influence**2 @ self._own**2

    def variance(self, influence: np.ndarray) -> np.ndarray:
        return (self.parts(influence) ** 2).sum(axis=-1)

    def covariance(self, influence: np.ndarray) -> np.ndarray:
        """Between the estimates along the last axis but one."""
        parts = self.parts(influence)
        return parts @ parts.swapaxes(-1, -2)

    def freedom(self, pull: np.ndarray) -> np.ndarray:
        """From the influence that each row has for a residual of 1."""
        return satterthwaite(
            self.parts(np.abs(pull)) ** 2, (self._weights / self._own) ** 2 if self._starts is None else 1.0
        )

    def parts(self, influence: np.ndarray) -> np.ndarray:
        """Those that are independent of each other."""
        if self._starts is None:
            return influence * self._own
        totals = np.add.reduceat((influence * self._weights)[..., self._order], self._starts, axis=-1)
        return totals * np.sqrt(len(self._starts) / max(len(self._starts) - 1, 1))
