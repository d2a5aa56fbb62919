"""The least and greatest value of an expression, by branch and bound, so that a narrow dip is found too."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import sympy as sp

from vsderive.risk.quadrature.adaptive import split
from vsderive.risk.quadrature.estimate import Estimate
from vsderive.risk.quadrature.program import Names, Program
from vsderive.risk.quadrature.region import Region

_BEAM = 150  # boxes kept for their low bounds, and as many again for their low values
_CUTS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Extreme:
    """A value, and the working coordinates at which it is taken. The value is NaN where the expression is not real."""

    value: float
    u: np.ndarray


def minimum(expression: sp.Expr, region: Region, names: Names | None = None, enough: float = np.inf) -> Extreme:
    """The least value over the region. Parts where the expression is sure to exceed `enough` are not searched."""
    program = Program([expression], region, names)
    low, high = region.low[:, None], region.high[:, None]
    # The corners are pulled in by a hair, since an expression may be 0/0 on a face.
    shares = np.array([(0.5,) * region.dim, *product([1e-9, 1 - 1e-9], repeat=region.dim)]).T
    used = np.array([expression.xreplace(names or {}).has(x) for x in region.variables])
    best = Extreme(np.inf, (low + high)[:, 0] / 2)
    for _ in range(28 * max(1, used.sum())):
        points = low[:, :, None] + (high - low)[:, :, None] * shares[:, None, :]
        values = program(points.reshape(region.dim, -1)).reshape(points.shape[1:])
        undefined = np.isnan(values)
        if undefined.all(axis=1).any() and (high - low > 1e-6 * region.unit[:, None]).all():
            return Extreme(np.nan, points[:, undefined.all(axis=1).argmax(), 0])
        values[undefined] = np.inf
        box, point = np.unravel_index(values.argmin(), values.shape)
        if values[box, point] < best.value:
            best = Extreme(float(values[box, point]), points[:, box, point])
        lower = program.enclose(low, high)[0][0]
        target = best.value - 1e-10 * abs(best.value) if np.isfinite(best.value) else best.value
        hopeful = np.flatnonzero((lower < target) & (lower <= enough))
        if not len(hopeful):
            break
        ranks = (np.argsort(key[hopeful], kind="stable")[:_BEAM] for key in (lower, values.min(axis=1)))
        kept = hopeful[np.union1d(*ranks)]
        widths = (high - low)[:, kept] / (region.high - region.low)[:, None] * used[:, None]
        low, high = split(low[:, kept], high[:, kept], widths.argmax(axis=0), _CUTS)
    return best


def extreme_value(expression: sp.Expr, region: Region, names: Names, upper: bool) -> Estimate:
    """The supremum or infimum of a nonnegative expression, which may be the limit 0 or ∞ at a point or an end."""
    u = minimum(-expression if upper else expression, region, names).u[:, None]
    program, low, high = Program([expression], region, names), region.low[:, None], region.high[:, None]
    value, limit = float(program(u)[0, 0]), np.inf if upper else 0.0
    if not 1e-280 < value < 1e280:
        return Estimate(limit if (value > 1) == upper else value)
    far = (np.abs(u) > 50) & region.stretched[:, None]
    hair = 1e-13 * np.maximum(np.abs(u), region.unit[:, None])
    around = np.maximum(u - hair, low), np.minimum(u + hair, high)
    bound = float(program.enclose(*around)[upper][0, 0])
    steps = np.diag(np.where(far[:, 0], 10, 1e-6 * region.unit))
    change = np.abs(program(np.clip(u + np.hstack([steps, -steps]), low, high))[0] / value - 1)
    outward, singular = np.tile(far[:, 0], 2), not 0 < bound < np.inf
    if (change[outward | singular] > 0.01).any():
        return Estimate(limit)
    # A limit at infinity may be approached as slowly as 1/log x.
    error = value * (1e-8 + 30 * np.nansum(change[outward]))
    if (change[~outward] > 1e-4).any() and not singular and not far.any():  # a cusp, such as that of 1 + x**0.1
        value = float((np.nanmax if upper else np.nanmin)([value, *program(np.hstack(around))[0]]))
        error += abs(bound - value)
    return Estimate(value, float(error))
