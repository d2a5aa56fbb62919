"""The least and greatest value of an expression, by branch and bound, so that a narrow dip is found too."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import sympy as sp

from vsderive.risk.quadrature.adaptive import split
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


def maximum(expression: sp.Expr, region: Region, names: Names | None = None) -> Extreme:
    least = minimum(-expression, region, names)
    return Extreme(-least.value, least.u)
