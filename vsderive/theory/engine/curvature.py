"""How fast an estimator's second derivatives in the averages can grow as the bandwidths shrink.

They set the size of what the delta method leaves out. Only powers of h are tracked, so the result is a bound.
"""

from functools import cache
from math import inf

import sympy as sp
from sympy import Expr

from vsderive.theory.engine.expansion import Expansion
from vsderive.theory.nodes import At, Estimate, Sample, Slope, Smoothed


def _roughness(expr: Expr) -> float:
    """The power of its bandwidth by which a kernel in the response scales an average's standard deviation."""
    return min([0, *(-each.args[0] - sp.S.Half for each in expr.atoms(Smoothed))])


def curvature_power(expansion: Expansion) -> float:
    """A k for which every second derivative is O(h**k). It is inf for a linear estimator."""
    averages = expansion.averages
    reach = max(expansion.bias_power, 2)

    def size(expr: Expr) -> int:
        power = expansion.series(expr).first_power(highest=reach)
        return reach if power is None else power

    @cache
    def powers(expr: Expr) -> tuple[float, float]:
        """Those of the first derivatives and of the second."""
        if not expr.has(Sample, *averages):
            return inf, inf
        if expr in averages:
            return _roughness(averages[expr].response), inf
        if isinstance(expr, Slope):
            first, second = powers(expr.args[0])
            return first - 1, second - 1
        if isinstance(expr, Estimate):
            inner = [powers(each.args[0]) for each in expr.atoms(At)]
            first = min([_roughness(expr), *(each[0] for each in inner)])
            if isinstance(expr, Sample) and not any(each.has(Sample, *averages) for each in expr.args):
                return first, inf
            # A root's Jacobian, or the slope at an estimated place, takes one more derivative of a kernel.
            steeper = expr.has(Smoothed) or any(not each.is_at_observation for each in expr.atoms(At))
            return first, min([2 * first - steeper, *(each[1] for each in inner)])
        if expr.is_Mul:
            left, right = expr.as_two_terms()
            (left_1, left_2), (right_1, right_2) = powers(left), powers(right)
            first = min(left_1 + size(right), size(left) + right_1)
            return first, min(left_2 + size(right), left_1 + right_1, size(left) + right_2)
        first, second = map(min, zip(*map(powers, expr.args), strict=True))
        if expr.is_Add:
            return first, second
        if expr.is_Pow and expr.exp.is_Integer:
            k = int(expr.exp)
            base = size(expr.base) if k > 0 else -size(1 / expr.base)
            return (k - 1) * base + first, min((k - 1) * base + second, (k - 2) * base + 2 * first)
        return first, min(second, 2 * first)

    return powers(expansion.function)[1]
