"""Sums of squares and quadratic forms, by completing the square in one variable at a time."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import is_opaque
from vsderive.verify.prover.core.goal import Goal, by_subgoals
from vsderive.verify.prover.core.search import Search


def by_squares(goal: Goal, ask: Search) -> Proof | None:
    """a*u**2 + b*u + c is not negative if a, c and 4*a*c - b**2 are not. Here u is a variable or a power of one."""
    if ask.depth <= 0 or is_opaque(goal.gap):
        return None
    for symbol in goal.symbols:
        if not goal.gap.is_polynomial(symbol):
            continue
        polynomial = sp.Poly(goal.gap, symbol)
        degree = polynomial.degree()
        if degree <= 0 or degree % 2 or any(power not in (0, degree // 2, degree) for (power,) in polynomial.monoms()):
            continue
        a, b, c = (polynomial.nth(power) for power in (degree, degree // 2, 0))
        discriminant = goal.about(sp.expand(4 * a * c - b**2))
        step = ("sum of squares", f"Complete the square in {symbol.name}.")
        if a.is_positive:
            # With a positive leading coefficient this is elimination, which only ever makes the goal simpler.
            proof = by_subgoals(ask.restated, [discriminant], *step)
        else:
            proof = ask.by(*step, discriminant, goal.about(a, False), goal.about(c, False))
        if proof:
            return proof
    return None
