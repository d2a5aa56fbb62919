"""Claims with a remainder O(...) or o(...)."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from vsderive.language import BigO, Remainder
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.moving_operators import expansions
from vsderive.verify.prover.core import Ask, Context, Goal, NoProof, Proof
from vsderive.verify.prover.limits.leading_terms import eventual_sign, is_big_o, is_little_o, near
from vsderive.verify.prover.limits.rates import Rates


def by_remainder(goal: Goal, ask: Ask) -> Proof | None:
    (remainder,) = goal.rhs.atoms(Remainder)
    (bound, symbol, point), context = remainder.args[:3], goal.context
    if not symbol.is_Symbol:  # a case split has put something in its place
        return None
    gap, test = goal.gap.xreplace({remainder: 0}), is_big_o if isinstance(remainder, BigO) else is_little_o
    sides = _sides(symbol, point, context)
    for side in sides:
        x, close = near(symbol, sp.oo, [], context) if point.is_infinite else near(symbol, sp.S.Zero, [1], context)
        path, step = (-side * x, 1 / x) if point.is_infinite else (point + side * x, x)
        where = (x, sp.oo, -1, context) if point.is_infinite else (x, sp.S.Zero, 1, context)
        value, gauge = closed_form(gap.subs(symbol, path), close), bound.subs(symbol, path)
        with suppress(NoProof):
            if any(test(form, gauge, *where) for form in expansions(value, step, context, closed_form)):
                continue
        rates = Rates(value / gauge, x, close) if point.is_infinite else None
        if not rates or not (rates.is_bounded() if test is is_big_o else test(rates.ratio(), sp.S.One, *where)):
            return None
    detail = "The asymptotic series of the difference starts no sooner than the remainder allows."
    return Proof("series", detail) if sides else None


def _sides(symbol: sp.Symbol, point: sp.Expr, context: Context) -> list[int]:
    """Those from which the variable can reach the point. Nothing may tie it to another variable."""
    conditions = [*context.facts, *(c for other, _ in context.ranges for c in context.conditions_on(other))]
    conditions = [each for each in conditions if each.has(symbol) and not isinstance(each, sp.Ne)]
    if not all(each.is_Relational and each.free_symbols == {symbol} for each in conditions):
        raise NoProof
    return [
        side
        for side in ([-int(sp.sign(point))] if point.is_infinite else [1, -1])
        if all(c.func(eventual_sign(c.lhs - c.rhs, symbol, point, side, context), 0) for c in conditions)
        and (point.is_infinite or not context.is_nonnegative(side * (point - symbol)))
    ]
