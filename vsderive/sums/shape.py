"""A kernel on one axis, as numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polydiv, polyval

_NEGLIGIBLE = 1e-14


class Factored(NamedTuple):
    """A piece as (u - low)**rising * (high - u)**falling times a polynomial in u - origin.

    Expanded, it would have no correct digits near a multiple root, where a far query finds all its observations.
    """

    rising: int
    falling: int
    rest: np.ndarray


@dataclass(frozen=True)
class Shape:
    """A polynomial times exp(-u**2 / 2), or a piecewise polynomial. Several columns use the product over the axes.

    Piece k covers breaks[k] <= u < breaks[k + 1], and the last piece includes its right end. It equals
    sum(coefficients[k][j] * (u - origins[k])**j).
    """

    coefficients: tuple[tuple[float, ...], ...]
    breaks: tuple[float, ...] = ()
    origins: tuple[float, ...] = ()

    @classmethod
    def gaussian(cls, coefficients: Iterable[float] = (1 / math.sqrt(2 * math.pi),)) -> Shape:
        """sum(coefficients[j] * u**j) * exp(-u**2 / 2). The default is the standard normal density."""
        return cls((tuple(map(float, coefficients)),))

    @classmethod
    def piecewise(
        cls, breaks: Iterable[float], coefficients: Iterable[Iterable[float]], origins: Iterable[float] | None = None
    ) -> Shape:
        """One row of coefficients for each piece, in rising powers of u - origin. The origins default to 0."""
        rows = [tuple(map(float, row)) for row in coefficients]
        width = max(map(len, rows))
        padded = tuple(row + (0.0,) * (width - len(row)) for row in rows)
        centres = (0.0,) * len(rows) if origins is None else tuple(map(float, origins))
        return cls(padded, tuple(map(float, breaks)), centres)

    @property
    def compact(self) -> bool:
        return bool(self.breaks)

    @property
    def radius(self) -> float:
        """Of a compact kernel."""
        return max(map(abs, self.breaks))

    def polynomial(self, u: np.ndarray) -> np.ndarray:
        """The kernel without its Gaussian factor, if it has one."""
        if not self.compact:
            return polyval(u, self.coefficients[0])
        values = np.zeros(np.shape(u))
        for low, high, origin, piece in zip(self.breaks, self.breaks[1:], self.origins, self.factored, strict=False):
            inside = (u >= low) & (u <= self.breaks[-1])
            v = u[inside]
            values[inside] = (v - low) ** piece.rising * (high - v) ** piece.falling * polyval(v - origin, piece.rest)
        return values

    def __call__(self, u: np.ndarray | float) -> np.ndarray:
        u = np.asarray(u, dtype=float)
        return self.polynomial(u) if self.compact else self.polynomial(u) * np.exp(-0.5 * u * u)

    @cached_property
    def factored(self) -> tuple[Factored, ...]:
        """The pieces of a compact kernel, with the roots at their ends taken out."""
        pieces = []
        for low, high, origin, row in zip(self.breaks, self.breaks[1:], self.origins, self.coefficients, strict=False):
            rising, rest = _without_root(np.array(row), low - origin)
            falling, rest = _without_root(rest, high - origin)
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
        return self.extremes[0] >= -1e-12 * self.extremes[1]


def _without_root(coefficients: np.ndarray, root: float) -> tuple[int, np.ndarray]:
    """The multiplicity of a root, to rounding error, and the quotient."""
    multiplicity, sizes = 0, np.abs(coefficients)
    while coefficients[1:].any() and abs(polyval(root, coefficients)) <= _NEGLIGIBLE * polyval(abs(root), sizes):
        coefficients, sizes = polydiv(coefficients, [-root, 1.0])[0], polydiv(sizes, [-abs(root), 1.0])[0]
        multiplicity += 1
    return multiplicity, coefficients
