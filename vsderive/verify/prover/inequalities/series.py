"""Sums of powers times exponentials, by comparing their power series term by term."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp

from vsderive.verify.prover.core import Context, Goal, Proof, Search, is_opaque, stand_in


class _Term(NamedTuple):
    """scale * x**shift * exp(rate * x**power)"""

    scale: sp.Expr
    shift: int
    rate: sp.Expr
    power: int

    def coefficient(self, order: sp.Expr) -> sp.Expr:
        """That of x**order. A symbolic order is even multiples of a whole number, plus a number past the shift."""
        index = sp.expand((order - self.shift) / sp.S(self.power))
        constant = index.as_coeff_Add()[0]
        if not constant.is_Integer or constant < 0 or (self.rate == 0 and index != 0):
            return sp.S.Zero
        return self.scale * sp.sign(self.rate) ** constant * abs(self.rate) ** index / sp.factorial(index)


def by_power_series(goal: Goal, ask: Search) -> Proof | None:
    if ask.depth <= 1 or len(goal.symbols) != 1 or goal.strict or is_opaque(goal.gap):
        return None
    (x,) = goal.symbols
    rewritten = goal.gap.replace(lambda node: isinstance(node, sp.sinh | sp.cosh), lambda node: node.rewrite(sp.exp))
    if not rewritten.has(sp.exp):
        return None
    goals, size = [], stand_in(x, "size", "nonnegative")  # x itself may be known to be negative
    for side in [side for side in (1, -1) if not goal.context.is_nonpositive(side * x)] or [1]:
        terms = [_read(term, size) for term in sp.Add.make_args(sp.expand(rewritten.xreplace({x: side * size})))]
        if None in terms:
            return None
        goals += _coefficients([term for term in terms if term], x)
    return ask.by("series comparison", "No coefficient of the gap's power series is negative.", *goals)


def _read(term: sp.Expr, x: sp.Symbol) -> _Term | None:
    exponent = sp.Add(
        *(factor.exp for factor in sp.Mul.make_args(term) if isinstance(factor, sp.exp) and factor.has(x))
    )
    plain = sp.Mul(*(f for f in sp.Mul.make_args(term) if not (isinstance(f, sp.exp) and f.has(x))))
    (scale, shift), (rate, power) = plain.as_coeff_exponent(x), exponent.as_coeff_exponent(x)
    if scale.has(x) or not rate.is_Rational or not (shift.is_Integer and 0 <= shift <= 12 and power in (0, 1, 2, 3, 4)):
        return None
    return _Term(scale, int(shift), rate, int(power) or 1)


def _coefficients(terms: list[_Term], x: sp.Symbol) -> list[Goal]:
    period, start = 2 * sp.ilcm(1, *(term.power for term in terms)), max(term.shift for term in terms) + 1
    k = stand_in(x, "order", "nonnegative", integer=True)
    orders = [*map(sp.S, range(start)), *(period * k + start + offset for offset in range(period))]
    return [Goal.sign(sp.Add(*(t.coefficient(order) for t in terms)), False, Context()) for order in orders]
