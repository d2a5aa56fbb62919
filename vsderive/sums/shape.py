"""A kernel on one axis, as numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import polyval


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
        for low, row, origin in zip(self.breaks, self.coefficients, self.origins, strict=False):
            inside = (u >= low) & (u <= self.breaks[-1])
            values[inside] = polyval(u[inside] - origin, row)
        return values

    def __call__(self, u: np.ndarray | float) -> np.ndarray:
        u = np.asarray(u, dtype=float)
        return self.polynomial(u) if self.compact else self.polynomial(u) * np.exp(-0.5 * u * u)

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """About the least and the greatest value of a compact kernel."""
        values = self(np.linspace(self.breaks[0], self.breaks[-1], 1001))
        return float(values.min()), float(values.max())

    @cached_property
    def jumps(self) -> bool:
        """Whether a compact kernel drops to 0 at the edge of its support, as the uniform kernel does."""
        return bool(abs(self(np.array(self.breaks[-1:]))[0]) > 1e-6 * self.extremes[1])

    @property
    def nonnegative(self) -> bool:
        return self.extremes[0] >= -1e-12 * self.extremes[1]
