"""What a caller asks for, and what comes back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vsderive.errors import InputError

Bandwidth = float | Sequence[float] | np.ndarray | Callable[[np.ndarray], np.ndarray]
"""A number; one for each column; an (m, p) or (m, 1) array, a row for each query; or a function of (m, p) points."""

EXACT = 1e-11
"""The relative error of an interpolation that counts as exact."""


class Term(NamedTuple):
    """The sum over i of weight_i * K(U_i) * U_i**power * channel_i, where U_i = (X_i - x) / h.

    `channel=None` stands for 1. With several columns, `power` is 0 or has one exponent for each. `squared` puts
    K**2 in place of K. There is no factor 1 / h or 1 / n.
    """

    channel: int | None = None
    power: int | tuple[int, ...] = 0
    squared: bool = False

    @property
    def row(self) -> int:
        """In a table whose row 0 has the weights, and whose row c + 1 has the weights times channel c."""
        return 0 if self.channel is None else self.channel + 1

    def exponents(self, columns: int) -> tuple[int, ...]:
        if isinstance(self.power, tuple):
            return self.power
        if self.power and columns > 1:
            raise ValueError(f"{self} needs one exponent for each of the {columns} columns")
        return (self.power,) * columns


Request = tuple[Bandwidth, tuple[Term, ...]]


@dataclass(frozen=True)
class Criterion:
    """The arguments of `KernelSums.total`."""

    function: Callable[..., np.ndarray]
    terms: tuple[Term, ...]
    quadratic: bool
    leave_out: bool
    where: np.ndarray | None
    scale: np.ndarray | float


@dataclass(frozen=True)
class Sums:
    """The sums for some terms at m points.

    Attributes:
        values: (terms, m). The sums divided by exp(log_scale), or by its square for a squared term, so that a query
            far from the data does not underflow. Ratios such as a local polynomial fit can use them as they are.
        log_scale: (m,). Always 0 for a compact kernel, where an empty window gives sums of exactly 0.
        points: (m, p). Where the sums were taken.
        h: (m, p). The bandwidths there.
        own: (channels, m). In a total or a leave-one-out sum, the channels of the observation at each point.
        again: again(index, h) gives the same sums, with the same observation left out, at points[index] with other
            bandwidths. It serves to widen a few windows.
    """

    values: np.ndarray
    log_scale: np.ndarray
    points: np.ndarray
    h: np.ndarray
    terms: tuple[Term, ...]
    own: np.ndarray
    again: Callable[[np.ndarray, Bandwidth], Sums] = field(repr=False, compare=False)

    def __getitem__(self, term: Term) -> np.ndarray:
        return self.values[self.terms.index(term)]

    def unscaled(self) -> np.ndarray:
        """The sums themselves, (terms, m). They underflow to 0 far from the data."""
        orders = np.array([[1.0 + term.squared] for term in self.terms])
        return self.values * np.exp(orders * self.log_scale)


def bandwidths_at(h: Bandwidth, points: np.ndarray) -> np.ndarray:
    """Any form of bandwidth as an array of shape (1, p), if it is constant, or (m, p)."""
    count, columns = points.shape
    if callable(h):
        h = np.reshape(h(points), (count, -1)) if count else np.empty((0, columns))
    values = np.asarray(h, dtype=float)
    if values.ndim < 2:
        values = values.reshape(-1, 1) if columns == 1 else values.reshape(1, -1)
    if len(values) not in (1, count) or values.shape[1] not in (1, columns):
        raise InputError(f"bandwidths of shape {np.shape(h)} do not fit {count} points with {columns} columns")
    if values.size and not 1e-300 <= values.min() <= values.max() <= 1e300:
        raise InputError("bandwidths must be positive and finite, between 1e-300 and 1e300")
    return np.ascontiguousarray(values if values.shape[1] == columns else values.repeat(columns, axis=1))


def varies_by_row(h: Bandwidth, columns: int) -> bool:
    return not callable(h) and np.ndim(h) > (columns > 1) and len(h) > 1  # type: ignore[arg-type]


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only, contiguous view of doubles: one type for a caller's arrays, so that nothing is compiled twice."""
    view = np.ascontiguousarray(array, dtype=float)
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def rows_of(h: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Some queries' bandwidths. A single row stands for all."""
    return h if len(h) == 1 else frozen(h[index])
