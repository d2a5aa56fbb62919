"""Sums of squares and quadratic forms, by completing the square in one variable at a time."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque


def by_squares(goal: Goal, search: Search) -> Proof | None:
    """a*u**2 + b*u + c is not negative if a, c and 4*a*c - b**2 are not. Here u is a variable or a power of one."""
    if search.depth <= 0 or is_opaque(goal.expression):
        return None
    for symbol in goal.symbols:
        if not goal.expression.is_polynomial(symbol):
            continue
        polynomial = sp.Poly(goal.expression, symbol)
        degree = polynomial.degree()
        if degree <= 0 or degree % 2 or any(power not in (0, degree // 2, degree) for (power,) in polynomial.monoms()):
            continue
        a, b, c = (polynomial.nth(power) for power in (degree, degree // 2, 0))
        discriminant = goal.about(sp.expand(4 * a * c - b**2))
        if a.is_positive:
            # With a positive leading coefficient this is elimination, which only ever makes the goal simpler.
            is_shown = search.restated(discriminant) is not None
        else:
            is_shown = search.shows_all(discriminant, goal.about(a, False), goal.about(c, False))
        if is_shown:
            return Proof("sum of squares", "Completing the square leaves only nonnegative terms.")
    return None
