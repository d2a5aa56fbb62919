"""How fast an estimator's second derivatives in the averages can grow as the bandwidths shrink.

They set the size of what the delta method leaves out. Only powers of h are tracked, so the result is a bound.
"""

from functools import cache
from math import inf

from sympy import Expr

from vsderive.theory.expansion import Expansion


def curvature_power(expansion: Expansion) -> float:
    """A k for which every second derivative is O(h**k). It is inf for a linear estimator."""
    averages = {symbol for symbol, _ in expansion.definition.averages}
    reach = max(expansion.bias_order, 2)

    def size(expr: Expr) -> int:
        power = expansion.series(expr).first_power(highest=reach)
        return reach if power is None else power

    @cache
    def powers(expr: Expr) -> tuple[float, float]:
        """Those of the first derivatives and of the second."""
        if averages.isdisjoint(expr.free_symbols):
            return inf, inf
        if expr in averages:
            return 0, inf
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

    return powers(expansion.definition.function)[1]
