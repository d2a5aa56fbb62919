"""Finding where a formula jumps."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from vsderive.risk.positivity import scattered
from vsderive.risk.quadrature import Peaks, Program, Region, Switches, split

_MOST_BOXES = 256
_NARROWEST = 1e-12  # a box, against its axis
_STEP = 1e-10  # from a break to where each side is read, against the axis
_LEAST_JUMP = 1e-8  # against the function's size
_DIRECTION = np.array([1.0, 0.62, -0.37, 0.83])  # off every simple surface


def possible_breaks(formulas: Sequence[sp.Expr], region: Region, peaks: Peaks) -> np.ndarray:
    """Working coordinates, (p, count), of inner points at which a condition switches or a denominator vanishes."""
    switches = dict.fromkeys([*Switches(formulas, region, {}).formulas, *peaks.bases])
    points = np.hstack([np.empty((region.dim, 0)), *(_zeros(Program([each], region)) for each in switches)])
    margin = 100 * _STEP * region.unit
    return points[:, ((region.low + margin < points.T) & (region.high - margin > points.T)).all(axis=1)]


def _zeros(switch: Program) -> np.ndarray:
    """Points all over the surface on which a formula vanishes, by halving the boxes in which it may."""
    region, generator = switch.region, np.random.default_rng(0)
    low, high = region.low[:, None], region.high[:, None]
    while True:
        lower, upper = switch.enclose(low, high)
        kept = np.flatnonzero((lower[0] <= 0) & (upper[0] >= 0))
        if len(kept) > _MOST_BOXES:
            # Far along an infinite axis the functions underflow, so the nearer boxes are preferred.
            distance = np.abs(low[region.stretched][:, kept]).sum(axis=0)
            kept = kept[np.argsort((1 + distance) * generator.random(len(kept)))[:_MOST_BOXES]]
        low, high = low[:, kept], high[:, kept]
        widths = (high - low) / region.unit[:, None]
        if not len(kept) or widths.max() < _NARROWEST:
            return (low + high) / 2
        low, high = split(low, high, widths.argmax(axis=0), (0, 0.25, 0.5, 0.75, 1))


def first_jump(function_and_weight: Program, breaks: np.ndarray) -> np.ndarray | None:
    """The first of these points at which the function jumps, unless the weight is 0 on both sides of it."""
    region = function_and_weight.region
    step = (_STEP * region.unit * _DIRECTION[: region.dim])[:, None]
    values, weights = np.swapaxes([function_and_weight(breaks + k * step) for k in (-10, -1, 1, 10)], 0, 1)
    around = np.nan_to_num(function_and_weight(scattered(region, 200))[0], posinf=0, neginf=0)
    with np.errstate(invalid="ignore"):
        before, across, after = np.abs(np.diff(values, axis=0))
        # At a pole or a cusp the function changes as fast on either side as it does across.
        jumps = (before + after < 0.01 * across) & (weights > 0).any(axis=0)
        jumps &= across > _LEAST_JUMP * np.maximum(np.abs(values).max(axis=0), np.median(np.abs(around)))
    return breaks[:, jumps.argmax()] if jumps.any() else None
