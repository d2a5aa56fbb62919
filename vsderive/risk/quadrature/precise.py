"""One-dimensional integrals to any number of digits, on the pieces that the float quadrature found."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import mpmath as mp
import numpy as np
import sympy as sp

from vsderive.risk.quadrature.adaptive import TOLERANCE, Job
from vsderive.risk.quadrature.estimate import NoIntegral
from vsderive.risk.quadrature.features import Peaks
from vsderive.risk.quadrature.program import Names
from vsderive.risk.quadrature.region import Region


def integrate_precisely(integrand: sp.Expr, region: Region, peaks: Peaks, names: Names, digits: int) -> sp.Float:
    """The integral, once two working precisions agree to `digits` digits. `names` stand for numbers."""
    job = Job([integrand], region, peaks, names)
    boxes = job.refine(TOLERANCE[1] ** 0.5)
    size = float(boxes.size.sum()) or 1.0
    # The finest boxes only close in on an end, which the tanh-sinh rule does better.
    edges = np.unique(boxes.low[0, (boxes.high[0] - boxes.low[0] > 1e-12 * region.unit) & (boxes.low[0] > region.low)])
    [(x, ends)] = region.limits.items()
    function, *switches = (
        sp.lambdify(x, each.xreplace(names), "mpmath", dummify=True) for each in (integrand, *job.switches.formulas)
    )
    previous = None
    for precision in (digits + 10, 2 * digits + 20, 4 * digits + 40):
        with mp.workdps(precision):
            low, high = (mp.mpf(end.evalf(precision)) if end.is_finite else mp.inf * int(sp.sign(end)) for end in ends)
            marks = [low, *(mark for mark in map(mp.mpf, region.to_x(edges[None])[:, 0]) if low < mark < high), high]
            zeros = {zero for switch in switches for zero in _zeros(switch, marks)}
            total = size * mp.quad(lambda t: _finite(function, t) / size, sorted({*marks, *zeros}))
            if previous is not None and abs(total - previous) <= abs(total) * mp.mpf(10) ** -digits:
                return sp.Float(total.real, digits + 5)
            previous = total
    raise NoIntegral(f"the integral does not settle to {digits} digits")


def _finite(function: Callable[[Any], Any], x: Any) -> Any:
    try:
        return function(x)
    except ZeroDivisionError:  # a node has rounded to a singular end, where its weight is nil
        return mp.mpf(0)


def _zeros(switch: Callable[[Any], Any], marks: list[Any]) -> list[Any]:
    """Each change of sign, by halving, since a switch may jump."""
    spans = [(mp.asinh(max(a, -1e45)), mp.asinh(min(b, 1e45))) for a, b in pairwise(marks)]
    scan = [mp.sinh(t) for a, b in spans for t in mp.linspace(a, b, 64)][1:-1]
    signs = [mp.re(_finite(switch, x)) > 0 for x in scan]
    zeros = []
    for (a, b), (first, last) in zip(pairwise(scan), pairwise(signs), strict=True):
        if first != last:
            for _ in range(mp.mp.prec + 20):
                middle = (a + b) / 2
                a, b = (middle, b) if (mp.re(_finite(switch, middle)) > 0) == first else (a, middle)
            zeros.append(a)
    return zeros
