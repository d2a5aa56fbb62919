"""Poles inside the domain, whose coefficient may be too small for any grid to show.

1/(x - 20) under a normal density is one. The zeros of the formulas' denominators are found by interval arithmetic,
pinned down in Arb, and the integrands are then followed towards each.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import arb

from vsderive.functions.balls import precision
from vsderive.risk.quadrature.adaptive import split
from vsderive.risk.quadrature.estimate import SLOWEST_DECAY, diverges
from vsderive.risk.quadrature.point_poles import diverges_around, isolated_zeros
from vsderive.risk.quadrature.program import BallProgram, Names, Program, exactly
from vsderive.risk.quadrature.region import Region

_CUTS = tuple(np.linspace(0, 1, 17))
_ROUNDS = 10  # down to 1e-12 of the axis
_BEAM = 256
_MARGIN = 1e-7  # of the axis: floats place a double zero only to the root of their rounding error
_MOST_ZEROS = 8  # of one denominator along one axis
_NEAR, _FAR, _PINNED = 600, 1200, 1250  # distances from a zero, as powers of 1/2


def require_no_inner_pole(integrands: dict[str, sp.Expr], bases: list[sp.Expr], region: Region, names: Names) -> None:
    """Raise NoIntegral if an integrand diverges at a zero of one of the `bases`."""
    for base in bases:
        for axis, u, x in _zeros(base, region):
            for label, slow in zip(integrands, _decays_slowly(integrands, region, names, axis, x), strict=True):
                if slow:
                    raise diverges(label, region.place(u))
        for u, x in isolated_zeros(base, region):
            axes = [axis for axis, each in enumerate(region.variables) if base.has(each)]
            program = BallProgram(list(integrands.values()), region, names)
            for label, slow in zip(integrands, diverges_around(program, axes, u, x), strict=True):
                if slow:
                    raise diverges(label, region.place(u))


@lru_cache(maxsize=64)
def _zeros(base: sp.Expr, region: Region) -> list[tuple[int, np.ndarray, list[sp.Rational]]]:
    """Where `base` may vanish on a line along each axis: the axis, the working coordinates, and x to many digits."""
    if base.is_positive:
        return []
    program = Program([base], region)
    axes = [axis for axis, x in enumerate(region.variables) if base.has(x)]
    brackets = [(axis, low, high) for axis in axes for low, high in _brackets(program, region, axis)]
    return [(axis, (low + high) / 2, _pinned(base, region, axis, low, high)) for axis, low, high in brackets]


def _brackets(program: Program, region: Region, axis: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    low = region.approaches(axis, upper=False)[0, :, :1]
    high, span = low.copy(), region.high[axis] - region.low[axis]
    low[axis], high[axis] = region.low[axis] + 2 * _MARGIN * span, region.high[axis] - 2 * _MARGIN * span
    for _ in range(_ROUNDS):
        low, high = split(low, high, np.full(low.shape[1], axis), _CUTS)
        lower, upper = program.enclose(low, high)
        kept = np.flatnonzero((lower[0] <= 0) & (upper[0] >= 0))
        if not len(kept):
            return
        kept = np.sort(kept[np.argsort(abs(program((low + high)[:, kept] / 2)[0]), kind="stable")[:_BEAM]])
        low, high = low[:, kept], high[:, kept]
    gaps = np.flatnonzero(low[axis, 1:] - high[axis, :-1] > _MARGIN * span)
    for run in np.split(np.arange(low.shape[1]), gaps + 1)[:_MOST_ZEROS]:
        margin = _MARGIN * span * np.eye(region.dim)[axis]
        yield low[:, run[0]] - margin, high[:, run[-1]] + margin


def _pinned(base: sp.Expr, region: Region, axis: int, low: np.ndarray, high: np.ndarray) -> list[sp.Rational]:
    """Where |base| is least between the two points, by bisection on its slope, which finds a double zero too."""
    program = BallProgram([base], region)
    with precision(4 * _PINNED):
        x = program.point(low)
        width = program.point(high)[axis] - x[axis]

        def size(share: float) -> arb:
            return abs(program.balls([*x[:axis], x[axis] + share * width, *x[axis + 1 :]])[0])

        for _ in range(_PINNED):
            if size(0.5 + 2**-30) < size(0.5 - 2**-30):
                x[axis] = (x[axis] + (0.5 - 2**-30) * width).mid()
            width = (width * (0.5 + 2**-30)).mid()
        return [int(mantissa) * sp.S(2) ** int(exponent) for mantissa, exponent in (each.mid().man_exp() for each in x)]


def _decays_slowly(
    integrands: dict[str, sp.Expr], region: Region, names: Names, axis: int, zero: list[sp.Rational]
) -> np.ndarray:
    program = BallProgram(list(integrands.values()), region, names)

    def per_unit_of_depth(depth: int, side: int) -> list[arb]:
        x, offset = list(map(exactly, zero)), arb(2) ** -depth * region.unit[axis]
        x[axis] += side * offset
        return [abs(value) * offset for value in program.balls(x)]

    with precision(8 * _FAR):
        sides = [zip(per_unit_of_depth(_NEAR, side), per_unit_of_depth(_FAR, side), strict=True) for side in (-1, 1)]
        return np.any([[far > SLOWEST_DECAY * near for near, far in pairs] for pairs in sides], axis=0)
