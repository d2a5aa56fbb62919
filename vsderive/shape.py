"""A kernel on one axis, as numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyder, polydiv, polymulx, polysub, polyval
from numpy.typing import ArrayLike, NDArray

_NEGLIGIBLE = 1e-14


class Factored(NamedTuple):
    """A piece as (u - low)**rising * (high - u)**falling times a polynomial in u - middle.

    Expanded, it would have no correct digits near a multiple root, where a far query finds all its observations.
    """

    rising: int
    falling: int
    rest: np.ndarray

    def at(self, u: np.ndarray, low: float, high: float, middle: float) -> np.ndarray:
        value = polyval(u - middle, self.rest) if len(self.rest) > 1 else np.full(np.shape(u), self.rest[0])
        if self.rising:
            value *= (u - low) ** self.rising
        if self.falling:
            value *= (high - u) ** self.falling
        return value


@dataclass(frozen=True)
class Shape:
    """A function of one variable in a form that can be summed fast. Several columns use the product over the axes.

    With no breaks it is one polynomial in u, times exp(-u**2/2). Otherwise it is zero outside the outer breaks, and
    between breaks[k] and breaks[k + 1] it is the polynomial coefficients[k] in u - middles[k]. A piece includes its
    left end, and the last one its right end too. Coefficients are in rising powers.
    """

    breaks: tuple[float, ...]
    coefficients: tuple[tuple[float, ...], ...]

    @property
    def gaussian(self) -> bool:
        return not self.breaks

    @property
    def compact(self) -> bool:
        return bool(self.breaks)

    @property
    def radius(self) -> float:
        return max(map(abs, self.breaks), default=np.inf)

    @property
    def middles(self) -> tuple[float, ...]:
        return tuple((low + high) / 2 for low, high in pairwise(self.breaks))

    def polynomial(self, u: np.ndarray) -> np.ndarray:
        """The function without its Gaussian factor, if it has one."""
        if self.gaussian:
            return polyval(u, self.coefficients[0])
        values, least, most = np.zeros(np.shape(u)), np.min(u, initial=np.inf), np.max(u, initial=-np.inf)
        for (low, high), middle, piece in zip(pairwise(self.breaks), self.middles, self.factored, strict=True):
            if low <= least and (most < high or most == high == self.breaks[-1]):
                return piece.at(u, low, high, middle)
            if not (high < least or most < low):
                inside = (low <= u) & (u <= high)
                values[inside] = piece.at(u[inside], low, high, middle)
        return values

    def __call__(self, u: ArrayLike) -> NDArray[np.float64]:
        u = np.asarray(u, dtype=float)
        if self.compact:
            return self.polynomial(u)
        u = np.clip(u, -40, 40)  # The exponential is zero from here on, and the polynomial must not overflow.
        return self.polynomial(u) * np.exp(-(u**2) / 2)

    def derivative(self, order: int = 1) -> Shape:
        """The derivative within each piece."""
        pieces = self.coefficients
        for _ in range(order):
            slopes = [polyder(piece) for piece in pieces]
            if self.gaussian:
                slopes = [polysub(slopes[0], polymulx(pieces[0]))]
            pieces = tuple(tuple(slope.tolist()) for slope in slopes)
        return Shape(self.breaks, pieces)

    @cached_property
    def factored(self) -> tuple[Factored, ...]:
        """The pieces of a compact kernel, with the roots at their ends taken out."""
        pieces = []
        for (low, high), middle, row in zip(pairwise(self.breaks), self.middles, self.coefficients, strict=False):
            rising, rest = _without_root(np.array(row, dtype=float), low - middle)
            falling, rest = _without_root(rest, high - middle)
            pieces.append(Factored(rising, falling, rest * (-1) ** falling))
        return tuple(pieces)

    @property
    def edge_order(self) -> int:
        """The power of the distance with which a compact kernel falls to 0 at the ends of its support."""
        return min(self.factored[0].rising, self.factored[-1].falling)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """About the least and the greatest value of a compact kernel."""
        values = self(np.linspace(self.breaks[0], self.breaks[-1], 1001))
        return float(values.min()), float(values.max())

    @property
    def nonnegative(self) -> bool:
        """Of a compact kernel."""
        return self.extremes[0] >= -1e-12 * self.extremes[1]


BELL = Shape((), ((1.0,),))
"""exp(-u**2/2), with no normalising constant."""


def _without_root(coefficients: np.ndarray, root: float) -> tuple[int, np.ndarray]:
    """The multiplicity of a root, to rounding error, and the quotient."""
    multiplicity, sizes = 0, np.abs(coefficients)
    while coefficients[1:].any() and abs(polyval(root, coefficients)) <= _NEGLIGIBLE * polyval(abs(root), sizes):
        coefficients, sizes = polydiv(coefficients, [-root, 1.0])[0], polydiv(sizes, [-abs(root), 1.0])[0]
        multiplicity += 1
    return multiplicity, coefficients
