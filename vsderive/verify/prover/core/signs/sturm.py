"""A polynomial in one variable, by counting its roots with a Sturm sequence."""

from __future__ import annotations

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.goal import Goal
from vsderive.verify.prover.core.search import Search
from vsderive.verify.prover.core.signs.lines import Line

_HIGHEST_DEGREE = 60


def by_sturm(goal: Goal, ask: Search) -> Proof | None:
    if len(goal.symbols) != 1 or not goal.gap.is_polynomial(*goal.symbols):
        return None
    line = Line.through(goal, goal.symbols[0])
    polynomial = sp.Poly(line.goal.gap, line.variable)
    if not (polynomial.domain.is_QQ or polynomial.domain.is_ZZ) or not 0 < polynomial.degree() <= _HIGHEST_DEGREE:
        return None
    (low, low_open), (high, high_open) = (
        _rational_end(end, side, line.is_open(side)) for end, side in ((line.bounds.low, -1), (line.bounds.high, 1))
    )
    if not low < high:
        return None
    if goal.symbols[0].is_integer:
        first = low if low.is_infinite else sp.floor(low) + 1 if low_open else sp.ceiling(low)
        last = high if high.is_infinite else sp.ceiling(high) - 1 if high_open else sp.floor(high)
        return _on_integers(polynomial, first, last, goal.strict)
    # Only a factor of odd multiplicity can change the sign.
    factors = [factor for factor, power in polynomial.sqf_list()[1] if goal.strict or power % 2]
    for factor in factors:
        allowed = [end for end, is_open in ((low, low_open), (high, high_open)) if is_open or not goal.strict]
        at_ends = sum(not end.is_infinite and factor.eval(end) == 0 for end in allowed)
        if factor.count_roots(*(None if end.is_infinite else end for end in (low, high))) > at_ends:
            return None
    start = low if low.is_finite else high - 1 if high.is_finite else sp.S.Zero
    width = high - start if high.is_finite else sp.S.One
    values = (polynomial.eval(start + width / k) for k in range(2, polynomial.degree() + 4))
    if next(value for value in values if value != 0) > 0:
        return Proof("Sturm sequence", "The polynomial has no root at which it could break the inequality.")
    return None


def _on_integers(polynomial: sp.Poly, first: sp.Expr, last: sp.Expr, strict: bool) -> Proof | None:
    """The sign is constant between roots, so the integers next to the roots and at the ends stand for all."""
    isolating = (ends for ends, _ in polynomial.intervals(eps=sp.S.Half))
    near = {sp.floor(low) + step for low, _ in isolating for step in range(-1, 4)}
    values = (polynomial.eval(k) for k in {*near, first, last, sp.S.Zero} if k.is_finite and first <= k <= last)
    if all(value > 0 or (value == 0 and not strict) for value in values):
        return Proof("Sturm sequence", "It holds at the integers next to each root of the polynomial.")
    return None


def _rational_end(end: sp.Expr, side: int, is_open: bool) -> tuple[sp.Expr, bool]:
    """The end itself if it is rational; else one a little outside it."""
    if end.is_Rational or end.is_infinite:
        return end, is_open
    if not end.is_number or not abs(end) < 10**9:
        return side * sp.oo, True
    return sp.Rational(end.evalf(30)) + sp.Rational(side, 10**12), True
