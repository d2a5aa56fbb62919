"""The sums by their definition, over every pair of a query and an observation.

They serve small samples with no compiler, and every fast method is tested against them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vsderive.shape import Shape
from vsderive.sums.observations import Observations
from vsderive.sums.terms import Bandwidth, Criterion, Request, Sums, Term, bandwidths_at, varies_by_row

_PAIRS_AT_ONCE = 15_000  # so that the temporary arrays stay in the cache
_DISTANT = 1e3  # beyond this squared distance, its rounding error would show in the weights
_LARGEST_U = 1e30  # so that 0 * U is never NaN
_FARTHEST = 600.0  # beyond this squared distance a weight is 0, which keeps slow subnormal numbers out of products

Places = tuple[np.ndarray, np.ndarray]
"""Some pairs: the index of the query, and that of the observation."""


def seconds_for(rows: int, columns: int, queries: int, terms: Sequence[Term]) -> float:
    """About how long the plain sums take."""
    return 1e-4 + 1e-9 * rows * queries * (6 + 4 * columns + len(terms))


@dataclass(frozen=True)
class PlainRoute:
    """`KernelSums` describes each method."""

    observations: Observations
    shape: Shape

    def at(self, points: np.ndarray, h: Bandwidth, terms: tuple[Term, ...]) -> Sums:
        return self._sums(points, h, terms, None, leave_out=False)

    def at_rows(self, rows: np.ndarray, h: Bandwidth, terms: tuple[Term, ...], leave_out: bool) -> Sums:
        return self._sums(self.observations.positions.X[rows], h, terms, rows, leave_out)

    def map(
        self, function: Callable[..., np.ndarray], points: np.ndarray, requests: list[Request], *_: object
    ) -> np.ndarray:
        return np.array(function(*(self.at(points, h, terms) for h, terms in requests)), dtype=float)

    def totals(self, criterion: Criterion, choices: list[Bandwidth]) -> np.ndarray:
        weights = self.observations.table[0] * (1 if criterion.where is None else criterion.where)
        rows, columns = np.flatnonzero(weights), self.observations.positions.X.shape[1]

        def total(h: Bandwidth) -> np.ndarray:
            h = np.asarray(h)[rows] if varies_by_row(h, columns) else h
            sums = self.at_rows(rows, h, criterion.terms, criterion.leave_out)
            return (np.asarray(criterion.function(sums), dtype=float) * weights[rows]).sum(axis=-1)

        return np.array([total(choice) if len(rows) else 0.0 for choice in choices])

    def neighbour_distance(self, points: np.ndarray, k: int, units: np.ndarray) -> np.ndarray:
        X = self.observations.positions.X[self.observations.table[0] > 0]
        place = min(k, len(X)) - 1
        found = [np.empty(0)]
        for block in self._blocks(len(points)):
            distances = (np.abs(X - points[block, None]) / units).max(axis=2)
            found.append(np.partition(distances, place, axis=1)[:, place])
        return np.concatenate(found)

    def nodes(self, width: float) -> np.ndarray:
        x, table = self.observations.positions.X[:, 0], self.observations.table
        rows = np.flatnonzero(table[0])
        return np.vstack([x, table])[:, rows[x[rows].argsort(kind="stable")]]

    def _sums(
        self, points: np.ndarray, h: Bandwidth, terms: tuple[Term, ...], rows: np.ndarray | None, leave_out: bool
    ) -> Sums:
        widths = np.broadcast_to(bandwidths_at(h, points), points.shape).copy()
        values, log_scale = np.empty((len(terms), len(points))), np.zeros(len(points))
        left_out = rows if leave_out else None
        with np.errstate(over="ignore", under="ignore", invalid="ignore"):
            for block in self._blocks(len(points) if terms else 0):
                own_places, shares = self._left_out(None if left_out is None else left_out[block])
                absent = own_places[0][shares == 0], own_places[1][shares == 0]
                U, kernel, log_scale[block] = self._kernel(points[block], widths[block], absent)
                bases = {False: kernel} | ({True: kernel * kernel} if any(term.squared for term in terms) else {})
                for base in bases.values():
                    base[own_places] *= shares
                values[:, block] = self._terms(U, bases, terms)

        def again(index: np.ndarray, h: Bandwidth) -> Sums:
            return self._sums(points[index], h, terms, None if rows is None else rows[index], leave_out)

        own = np.empty((0, len(points))) if rows is None else self.observations.channels[:, rows]
        return Sums(values, log_scale, points, widths, terms, own, again)

    def _blocks(self, count: int) -> list[slice]:
        size = _PAIRS_AT_ONCE // len(self.observations.positions.X) or 1
        return [slice(start, start + size) for start in range(0, count, size)]

    def _left_out(self, rows: np.ndarray | None) -> tuple[Places, np.ndarray]:
        """Each query's own observation, and the share of its weight that still counts."""
        rows = np.empty(0, dtype=int) if rows is None else rows
        weights, removed = self.observations.table[0, rows], self.observations.positions.removed
        kept = weights - (removed if isinstance(removed, float) else removed[rows])
        return (np.arange(len(rows)), rows), kept / np.where(weights > 0, weights, np.inf)

    def _kernel(self, points: np.ndarray, h: np.ndarray, absent: Places) -> tuple[np.ndarray, np.ndarray, Any]:
        """U, (columns, queries, n); the kernel over its scale; and the logarithm of that scale."""
        X = self.observations.positions.by_column[:, None]
        U = X - points.T[..., None]
        U /= h.T[..., None]
        U.clip(-_LARGEST_U, _LARGEST_U, out=U)
        if self.shape.compact:
            return U, self.shape.polynomial(U).prod(axis=0), 0.0
        excess = np.einsum("aqi,aqi->qi", U, U)
        excess[:, self.observations.positions.weightless] = excess[absent] = np.inf
        nearest = excess.min(axis=1)
        nearest[nearest == np.inf] = 0.0
        excess -= nearest[:, None]
        if len(far := np.flatnonzero(nearest > _DISTANT)):
            U[:, far], excess[far], nearest[far] = _from_the_nearest(X, points[far], h[far], excess[far] < np.inf)
        in_reach = excess < _FARTHEST
        excess *= -0.5
        kernel = np.exp(excess.clip(-0.5 * _FARTHEST, 0.0, out=excess), out=excess)
        kernel *= in_reach
        if len(factor := self.shape.coefficients[0]) == 1:
            kernel *= factor[0] ** len(U)
        else:
            kernel *= self.shape.polynomial(U * in_reach).prod(axis=0)
        return U, kernel, -0.5 * nearest

    def _terms(self, U: np.ndarray, bases: dict[bool, np.ndarray], terms: tuple[Term, ...]) -> np.ndarray:
        """`bases` has the kernel, and under True its square. Each product with a power of U comes from a lower one."""
        products = {(squared, (0,) * len(U)): base for squared, base in bases.items()}
        values = np.empty((len(terms), U.shape[1]))
        for value, term in zip(values, terms, strict=True):
            power, product = [0] * len(U), bases[term.squared]
            for axis, exponent in enumerate(term.exponents(len(U))):
                for _ in range(exponent):
                    power[axis] += 1
                    if (key := (term.squared, tuple(power))) not in products:
                        products[key] = product * U[axis]
                    product = products[key]
            value[:] = product @ self.observations.table[term.row]
        return values


def _from_the_nearest(X: np.ndarray, points: np.ndarray, h: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Far from the data: U, each squared distance less the least, and that least.

    The difference is taken as (a - b)(a + b) about the nearest observation, which keeps its digits.
    """
    offsets, widest = X - points.T[..., None], h.max(axis=1)
    ratios = (h.T / widest)[..., None]
    # Where U would overflow, only the nearest observations count, and they alone count under a wider h too.
    gap = np.where(counted, np.abs(offsets / ratios).max(axis=0), np.inf).min(axis=1)
    widened = np.maximum(widest, gap * 1e-20)
    width, each = ratios * widened[:, None], np.arange(len(points))
    U = (offsets / width).clip(-_LARGEST_U, _LARGEST_U)
    excess = np.where(counted, (U * U).sum(axis=0), np.inf)
    for _ in range(3):  # rounding can hide which observation is the nearest, until it is measured from a near one
        anchor = excess.argmin(axis=1)
        steps = ((X - X[:, 0, anchor, None]) / width).clip(-_LARGEST_U, _LARGEST_U)
        excess = np.where(counted, (steps * (steps + 2 * U[:, each, anchor, None])).sum(axis=0), np.inf)
    least = (U[:, each, anchor] ** 2).sum(axis=0) * (widened / widest) ** 2
    return U, excess.clip(min=0), np.minimum(least, 1e300)
