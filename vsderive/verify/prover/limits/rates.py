"""Limits of sums and integrals with no closed form: Riemann sums, and the rules of l'Hopital and Stolz."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.prover.algebra.continuity import is_continuous, is_defined, is_locally_bounded, is_smooth
from vsderive.verify.prover.algebra.normal_form import tidy
from vsderive.verify.prover.core import Context, NoProof, outer_operators, outermost
from vsderive.verify.prover.core.expressions import slope_in
from vsderive.verify.prover.limits.leading_terms import is_big_o, is_integrable_near, is_little_o, limit


def riemann_integral(body: sp.Expr, n: sp.Symbol, context: Context) -> sp.Integral:
    """The limit of the sum of g(k/n)/n, for a g that is continuous but for jumps."""
    factor, total = body.as_independent(sp.Sum, as_Add=False)
    if not isinstance(total, sp.Sum):
        raise NoProof
    term, k, low, high = outermost(total)
    if low not in (0, 1) or high not in (n, n - 1):
        raise NoProof
    u, inner = context.closed_variable(sp.S.Zero, sp.S.One)
    size = sp.Dummy(positive=True)
    function = tidy((n * factor * term).subs(k, u * n).subs(n, size), inner)
    is_integrable = is_continuous if function.has(AppliedUndef) else is_locally_bounded
    if function.has(size) or not is_integrable(function, u, inner):
        raise NoProof
    return sp.Integral(function, (u, 0, 1))


class Rates:
    """An expression as (T + offset)/divisor, where T is a sum or integral of which only one end moves to infinity.

    The facts are those for large x.
    """

    def __init__(self, e: sp.Expr, x: sp.Symbol, context: Context) -> None:
        if x.is_integer and not any(each.has(x) for each in e.atoms(sp.Sum)):
            # L'Hopital's rule needs the rates between the whole numbers too, where sin(pi*x) is not 0.
            real = sp.Dummy(x.name, positive=True)
            e, context, x = e.xreplace({x: real}), context.substituted({x: real}), real
        self._x, self._context, mark = x, context, sp.Dummy()
        moving = {each for each in outer_operators(e) if x in each.free_symbols}
        if len(moving) != 1 or not isinstance(total := moving.pop(), sp.Sum | sp.Integral):
            raise NoProof
        linear = e.xreplace({total: mark})
        if not (slope := slope_in(linear, mark)):
            raise NoProof
        self._discrete = isinstance(total, sp.Sum)
        self._divisor, self._offset = 1 / slope, tidy(linear.subs(mark, 0) / slope, context)
        self._is_tail, own_rate = self._rate_of_operator(total)
        self._rate = own_rate + self._rate_of(self._offset)

    def limit(self) -> sp.Expr:
        return self._limit(self._ratio())

    def vanishes(self) -> bool:
        return is_little_o(self._ratio(), sp.S.One, self._x, sp.oo, -1, self._context)

    def _ratio(self) -> sp.Expr:
        """The ratio of the two rates. If it has a limit, or is bounded, then so has or is the expression."""
        size, rate = self._limit(self._divisor), self._rate_of(self._divisor)
        vanishing = self._is_tail and size == 0 and self._limit(self._offset) == 0
        if not (size.is_infinite or vanishing) or self._limit(sp.sign(rate)) == 0:
            raise NoProof
        return self._rate / rate

    def is_bounded(self) -> bool:
        where = (self._x, sp.oo, -1, self._context)
        if is_big_o(1 / self._divisor, sp.S.One, *where) and is_integrable_near(self._rate, *where):
            return True
        return is_big_o(self._ratio(), sp.S.One, *where)

    def _limit(self, e: sp.Expr) -> sp.Expr:
        return limit(e, self._x, sp.oo, -1, self._context)

    def _rate_of(self, e: sp.Expr) -> sp.Expr:
        if self._discrete:
            return e.subs(self._x, self._x + 1) - e
        if not is_smooth(e, self._x, self._context):
            raise NoProof
        return e.diff(self._x)

    def _rate_of_operator(self, total: sp.Expr) -> tuple[bool, sp.Expr]:
        """Whether it is the tail of a convergent sum or integral, and its step or derivative."""
        (body, symbol, low, high), x = outermost(total), self._x
        is_tail = high == sp.oo
        end, fixed = (low, high) if is_tail else (high, low)
        if body.has(x) or fixed.has(x) or low.is_infinite or self._limit(end) != sp.oo:
            raise NoProof
        if self._discrete and not (x.is_integer and (end - x).is_Integer):
            raise NoProof
        t, inner = (
            self._context.variable(low, high, True) if self._discrete else self._context.closed_variable(low, high)
        )
        term = body.subs(symbol, t)
        if not (is_defined(term, inner) if self._discrete else is_continuous(term, t, inner)):
            raise NoProof
        if is_tail and not is_integrable_near(term, t, sp.oo, -1, self._context):
            raise NoProof
        edge = body.subs(symbol, end + int(self._discrete and not is_tail)) * self._rate_of(end)
        return is_tail, -edge if is_tail else edge
