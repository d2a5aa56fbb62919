"""The interface to the sums."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from vsderive.sums.definition import direct_sums
from vsderive.sums.shape import Shape
from vsderive.sums.terms import Bandwidth, Sums, Term, bandwidths_at
from vsderive.sums.total import Form, Total


class KernelSums:
    """Data, and whatever can be reused from one bandwidth to the next."""

    def __init__(self, X, channels, shape: Shape, weights=None, removed=None) -> None:
        self.X = np.ascontiguousarray(X, dtype=float).reshape(len(X), -1)
        self.channels = tuple(np.ascontiguousarray(channel, dtype=float) for channel in channels)
        self.shape = shape
        self.weights = np.ones(len(X)) if weights is None else np.asarray(weights, dtype=float)
        self.removed = np.minimum(self.weights, 1.0) if removed is None else np.asarray(removed, dtype=float)

    def at(self, queries, h: Bandwidth, terms: Sequence[Term]) -> Sums:
        return self._sums(np.asarray(queries, dtype=float).reshape(-1, self.X.shape[1]), h, tuple(terms), None, False)

    def at_data(self, h: Bandwidth, terms: Sequence[Term], rows=None, *, leave_out: bool = True) -> Sums:
        rows = np.arange(len(self.X)) if rows is None else np.asarray(rows)
        return self._sums(self.X[rows], h, tuple(terms), rows, leave_out)

    def _sums(self, points, h, terms, rows, leave_out) -> Sums:
        widths = bandwidths_at(h, points)
        left = (rows, self.removed[rows]) if leave_out else ()
        values, log_scale = direct_sums(self.X, self.channels, self.weights, self.shape, points, widths, terms, *left)
        own = np.empty((0, len(points))) if rows is None else np.array([c[rows] for c in self.channels])

        def again(index, h):
            return self._sums(points[index], h, terms, None if rows is None else rows[index], leave_out)

        return Sums(values, log_scale, points, np.broadcast_to(widths, points.shape), terms, own, again)

    def map(self, function: Callable[..., np.ndarray], queries, h, terms, *, scale=0.0, also=()) -> np.ndarray:
        return np.asarray(function(*(self.at(queries, *request) for request in [(h, terms), *also])), dtype=float)

    def total(
        self, function, terms, *, form: Form = "general", leave_out=True, where=None, scale=0.0, also=()
    ) -> Total:
        return Total(self, function, [terms, *also], leave_out, where)

    def neighbour_distance(self, queries, k: int, units=1.0) -> np.ndarray:
        from scipy.spatial import KDTree

        X = self.X[self.weights > 0]
        queries = np.reshape(queries, (-1, X.shape[1]))
        return KDTree(X / units).query(queries / units, [min(k, len(X))], p=np.inf)[0][:, 0]

    def with_shape(self, shape: Shape) -> KernelSums:
        return KernelSums(self.X, self.channels, shape, self.weights, self.removed)
