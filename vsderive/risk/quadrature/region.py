"""A box that may be infinite, and the finite working coordinates in which it is searched and integrated."""

from copy import copy

import numpy as np
from sympy import Expr, Mul, S, Symbol, sqrt

# An infinite axis is followed this far. What lies in its last stretch tells whether an integral converges.
FARTHEST = 1e45


class Region:
    """Working coordinates u, with x = origin + u on a finite axis and x = origin + sinh(u) on an infinite one."""

    last_stretch = 10.0

    def __init__(self, limits: dict[Symbol, tuple[Expr, Expr]]) -> None:
        self.limits = limits
        self.variables = tuple(limits)
        self.dim = len(limits)
        self.origins = origins = [_origin(*ends) for ends in limits.values()]
        # Moving the origin in the formulas themselves keeps every digit of x on a domain such as (1e9, 1e9 + 1).
        self.shift = {x: x + origin for x, origin in zip(limits, origins, strict=True) if origin != 0}
        self.origin = np.array(origins, dtype=float)
        ends = np.array([[end - o for end in pair] for pair, o in zip(limits.values(), origins, strict=True)], float)
        self.unbounded = np.isinf(ends)
        self.stretched = self.unbounded.any(axis=1)
        self.low, self.high = np.where(self.stretched, np.arcsinh(ends.T.clip(-FARTHEST, FARTHEST)), ends.T)
        self.unit = np.where(self.stretched, 1.0, self.high - self.low)
        self.jacobian = Mul(
            *(sqrt(1 + (x - o) ** 2) for x, o, wide in zip(limits, origins, self.stretched, strict=True) if wide)
        )

    @property
    def inner(self) -> np.ndarray:
        """The working coordinates, of shape (p, 1), of a point well inside."""
        return np.clip(0, self.low + 0.3 * self.unit, self.high - 0.3 * self.unit)[:, None]

    def cut(self, low: np.ndarray, high: np.ndarray) -> "Region":
        """This region, with its infinite axes followed only as far as these working coordinates."""
        region = copy(self)
        region.low, region.high, region.last_stretch = low, high, 3.0
        return region

    def ends(self, unbounded: bool) -> list[tuple[int, bool]]:
        """The infinite ends, or the finite ones: the axis of each, and whether it is the upper."""
        return [(int(axis), bool(upper)) for axis, upper in np.argwhere(self.unbounded == unbounded)]

    def short_of(self, upper: bool, u: np.ndarray) -> "Region":
        """This region, with one corner moved in to these working coordinates."""
        region = copy(self)
        region.low, region.high = (self.low, u) if upper else (u, self.high)
        return region

    def approaches(self, axis: int, upper: bool) -> np.ndarray:
        """Both ends, in shape (2, p, lines), of a few short lines that run into a face, or the last point of a tail."""
        offsets = np.outer(np.sqrt([2, 3, 5, 7][: self.dim]), np.arange(1, 2 if self.dim == 1 else 6)) % 1 - 0.5
        middle = np.where(self.stretched, np.clip(0, self.low + 1, self.high - 1), (self.low + self.high) / 2)
        ends = np.repeat([middle[:, None] + offsets * self.unit[:, None]], 2, axis=0)
        face = (self.high if upper else self.low)[axis]
        gap = 0 if self.unbounded[axis, int(upper)] else max(1e-7 * abs(face), 1e-12 * self.unit[axis])
        outward = 1 if upper else -1
        # As a float, an end such as pi/2 may fall just short of its pole.
        ends[0, axis], ends[1, axis] = face - outward * gap, face + outward * 1e-8 * gap * (face != 0)
        return ends

    def end(self, axis: int, upper: bool) -> str:
        """An end of an axis in words."""
        x = self.variables[axis]
        limit = self.limits[x][upper]
        return f"{x} = {float(limit):.15g}" if limit.is_finite else f"{x} → {'' if upper else '-'}∞"

    def columns(self, u: np.ndarray) -> list[np.ndarray]:
        """x less the origin, one array an axis, at working coordinates of shape (p, ...)."""
        return [np.sinh(row) if wide else row for row, wide in zip(u, self.stretched, strict=True)]

    def to_x(self, u: np.ndarray) -> np.ndarray:
        """Points of shape (..., p) from working coordinates of shape (p, ...)."""
        return np.stack(self.columns(u), axis=-1) + self.origin

    def to_u(self, points: np.ndarray) -> np.ndarray:
        shifted = points - self.origin
        return np.where(self.stretched, np.arcsinh(shifted), shifted).T

    def place(self, u: np.ndarray) -> str:
        """A point in words, such as 'x = 0.5, y → ∞'."""
        words = []
        for name, x, unit, origin in zip(self.variables, self.to_x(u), self.unit, self.origin, strict=True):
            if abs(x) > 1e20 * unit:
                words.append(f"{name} → {'-' if x < 0 else ''}∞")
            else:
                words.append(f"{name} = {0 if abs(x) < 1e-9 * unit else x:.{15 if origin else 6}g}")
        return ", ".join(words)


def _origin(low: Expr, high: Expr) -> Expr:
    finite = [end for end in (low, high) if end.is_finite]
    if finite and abs(finite[0]) > 100 * (high - low if len(finite) == 2 else 1):
        return finite[0]
    return S.Zero
