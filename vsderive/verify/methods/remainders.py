"""Claims with a remainder O(...) or o(...), and claims that something is infinite."""

from __future__ import annotations

import sympy as sp

from vsderive.language import BigO
from vsderive.verify.methods.evaluation import evaluate, near
from vsderive.verify.methods.facts import Facts, NoProof, outermost
from vsderive.verify.methods.limits import is_big_o, is_little_o
from vsderive.verify.methods.rates import Rates
from vsderive.verify.methods.regularity import is_continuous, is_defined


def is_within_remainder(gap: sp.Expr, remainder: sp.Expr, facts: Facts) -> bool:
    bound, symbol, point = remainder.args[:3]
    if not symbol.is_Symbol:  # a case split has put something in its place
        return False
    if point.is_infinite:
        sides = [-int(sp.sign(point))]
    else:
        sides = [side for side in (1, -1) if not facts.nonnegative(side * (point - symbol))]
    test = is_big_o if isinstance(remainder, BigO) else is_little_o
    for side in sides:
        x, close = near(symbol, point, [side], facts)
        value = evaluate(gap.subs(symbol, x), close)
        gauge = bound.subs(symbol, x)
        if not test(value, gauge, x, point, side, facts):
            if point != sp.oo:
                return False
            rates = Rates(value / gauge, x, close)
            return (
                rates.is_bounded() if test is is_big_o else is_little_o(rates.ratio(), sp.S.One, x, point, side, facts)
            )
    return bool(sides)


def is_infinity(e: sp.Expr, facts: Facts) -> bool:
    """A limit that is +oo, or a sum or integral of positive terms that is no smaller than a divergent one."""
    factor, operator = e.as_independent(sp.Limit, sp.Integral, sp.Sum, as_Add=False)
    if isinstance(operator, sp.Limit):
        value = evaluate(operator, facts)
        return bool(value.is_infinite) and value * facts.sign(factor) == sp.oo
    if not isinstance(operator, sp.Integral | sp.Sum):
        return e == sp.oo
    body, symbol, low, high = outermost(operator)
    discrete = isinstance(operator, sp.Sum)
    if not (low.is_infinite or high.is_infinite or facts.positive(high - low)):
        raise NoProof
    t, inner = facts.variable(low, high, discrete)
    term = factor * body.subs(symbol, t)
    if not inner.nonnegative(term) or not (is_defined(term, inner) if discrete else is_continuous(term, t, inner)):
        return False
    for end, side in ((low, 1), (high, -1)):
        distance = sp.Abs(t) if end.is_infinite else side * (t - end)
        if (end.is_infinite or not discrete) and is_big_o(1 / (distance * sp.log(distance)), term, t, end, side, facts):
            return True
    return False
