"""Poles at a point, such as that of 1/(x**2 + y**2), which no line through a grid meets."""

from functools import lru_cache
from itertools import product

import numpy as np
import sympy as sp
from flint import arb

from vsderive.functions.balls import precision
from vsderive.risk.quadrature.adaptive import split
from vsderive.risk.quadrature.estimate import SLOWEST_DECAY
from vsderive.risk.quadrature.program import BallProgram, Program
from vsderive.risk.quadrature.region import Region

_CUTS = tuple(np.linspace(0, 1, 6))
_ROUNDS = 9  # down to 5e-7 of each axis
_BEAM = 200
_MOST_ZEROS = 4
_NEAR, _FAR, _PINNED = 60, 120, 150  # distances from a zero, as powers of 1/2


@lru_cache(maxsize=64)
def isolated_zeros(base: sp.Expr, region: Region) -> list[tuple[np.ndarray, list[arb]]]:
    """Where a base in several variables may touch 0: the working coordinates, and x to many digits."""
    axes = [axis for axis, x in enumerate(region.variables) if base.has(x)]
    if len(axes) < 2 or base.is_positive:
        return []
    program, low, high = Program([base], region), region.inner.copy(), region.inner.copy()
    low[axes, 0], high[axes, 0] = region.low[axes], region.high[axes]
    for axis in axes * _ROUNDS:
        low, high = split(low, high, np.full(low.shape[1], axis), _CUTS)
        lower, upper = program.enclose(low, high)
        kept = np.flatnonzero((lower[0] <= 0) & (upper[0] >= 0))
        values = program((low + high)[:, kept] / 2)[0]
        if not len(kept) or values.min() < -1e-9 < 1e-9 < values.max():  # a change of sign shows along a line
            return []
        kept = kept[np.argsort(abs(values), kind="stable")[:_BEAM]]
        low, high = low[:, kept], high[:, kept]
    centres: list[np.ndarray] = []
    for u in (low + high).T / 2:
        if all((abs(u - other) > 1e-3 * region.unit).any() for other in centres):
            centres.append(u)
    zeros = (_pinned(BallProgram([base], region), axes, u) for u in centres[:_MOST_ZEROS])
    return [(region.to_u(np.array(list(map(float, x)))), x) for x in zeros]


def _pinned(program: BallProgram, axes: list[int], u: np.ndarray) -> list[arb]:
    """Where |base| is least nearby, by a search that needs no slope, and so finds a kinked or a flat zero too."""
    moves = [move for move in product((0, -1, 1), repeat=len(axes)) if sum(map(abs, move)) <= 2]
    with precision(8 * _PINNED):
        x, depth = program.point(u), 18
        for _ in range(12 * _PINNED):
            trials = [_moved(x, axes, move, depth, program.region) for move in moves]
            best = min(trials, key=lambda trial: abs(program.balls(trial)[0]).mid())
            x, depth = best, depth + (best is trials[0])
            if depth > _PINNED:
                break
    return x


def _moved(x: list[arb], axes: list[int], move: tuple[float, ...], depth: int, region: Region) -> list[arb]:
    steps = dict(zip(axes, move, strict=True))
    return [(each + arb(2) ** -depth * (steps.get(axis, 0) * region.unit[axis])).mid() for axis, each in enumerate(x)]


def diverges_around(program: BallProgram, axes: list[int], u: np.ndarray, zero: list[arb]) -> np.ndarray:
    """For each integrand, whether its mass in a ring keeps its size as the ring closes in, from some side."""
    region, slow = program.region, []
    for signs in product((-1, 1), repeat=len(axes)):
        move = tuple(sign * (1 + 0.37 * k) for k, sign in enumerate(signs))
        inside = u[axes] + 1e-5 * np.array(move) * region.unit[axes]
        if ((region.low[axes] < inside) & (inside < region.high[axes])).all():
            with precision(16 * _FAR):
                near, far = (program.balls(_moved(zero, axes, move, depth, region)) for depth in (_NEAR, _FAR))
                shrinkage = arb(2) ** (len(axes) * (_NEAR - _FAR))
                slow.append([abs(b) * shrinkage > SLOWEST_DECAY * abs(a) for a, b in zip(near, far, strict=True)])
    return np.any(slow, axis=0) if slow else np.zeros(len(program.balls(zero)), bool)
