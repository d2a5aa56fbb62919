"""Integrals and sums that move with a limit, as Taylor polynomials with bounded remainders."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.continuity import is_smooth
from vsderive.verify.prover.algebra.normal_form import tidy
from vsderive.verify.prover.calculus.linearity import in_assumed_terms
from vsderive.verify.prover.core import Context, NoProof, outer_operators, outermost
from vsderive.verify.prover.core.expressions import Evaluate
from vsderive.verify.prover.limits.expansions import Bounded

_ORDERS = (2, 4, 6, 9)


def expansions(e: sp.Expr, step: sp.Expr, context: Context, evaluate: Evaluate) -> Iterator[sp.Expr]:
    """Ever finer forms of `e` in which no operator moves, as `step` falls to 0. It is a variable, or 1 over one."""
    (x,) = step.free_symbols
    moving = [each for each in outer_operators(e) if x in each.free_symbols]
    for order in _ORDERS if moving else _ORDERS[:1]:
        rules = {sp.Integral: _integral, sp.Sum: _riemann_sum}
        if not all(each.func in rules for each in moving):
            raise NoProof
        expanded = e.xreplace({each: rules[each.func](each, step, order, context) for each in moving})
        constants = {each: evaluate(each, context) for each in outer_operators(expanded)}
        yield expanded.xreplace({each: in_assumed_terms(c, context, evaluate) for each, c in constants.items()})


def _integral(e: sp.Expr, step: sp.Expr, order: int, context: Context) -> sp.Expr:
    """Taylor's theorem under the sign, where the integrand is smooth in the step on a compact range."""
    (body, symbol, low, high), (x,) = outermost(e), step.free_symbols
    moving = low.has(x) or high.has(x)
    if low.is_infinite or high.is_infinite or not (moving or context.is_nonnegative(high - low)):
        raise NoProof
    ends = (-sp.S.One, sp.S.One) if moving else (low, high)
    u, inner = context.closed_variable(*ends)
    if moving:
        body = body.subs(symbol, (low + high) / 2 + (high - low) / 2 * u) * (high - low) / 2
    factor, body, h = _smooth_part(body.subs(symbol, u), u, step, inner)
    terms = (sp.Integral(body.diff(h, j).subs(h, 0), (u, *ends)) * step**j / sp.factorial(j) for j in range(order))
    return factor * (sp.Add(*terms) + Bounded(sp.Dummy(), x) * step**order)


def _riemann_sum(e: sp.Expr, step: sp.Expr, order: int, context: Context) -> sp.Expr:
    """The Euler-Maclaurin formula, for terms that are smooth in k/n and 1/n."""
    (body, k, low, high), n = outermost(e), 1 / step
    first, last = sp.expand(low).coeff(n), sp.expand(high).coeff(n)
    if not (n.is_integer and first.is_Integer and last.is_Integer and first < last) or order > 6:
        raise NoProof
    if low - first * n not in (0, 1) or high - last * n not in (0, -1):
        raise NoProof
    u, inner = context.closed_variable(first, last)
    factor, g, h = _smooth_part(body.subs(k, u * n), u, step, inner)
    if not is_smooth(g, u, inner.with_variable(h, 0, 0)):
        raise NoProof
    g = g.subs(h, step)
    total = n * _integral(sp.Integral(g, (u, first, last)), step, order + 1, context)
    for end, side, included in ((first, -1, low == first * n), (last, 1, high == last * n)):
        total += g.subs(u, end) * (sp.S.Half if included else -sp.S.Half)
        for j in range(2, order + 1, 2):
            total += side * sp.bernoulli(j) / sp.factorial(j) * g.diff(u, j - 1).subs(u, end) / n ** (j - 1)
    return factor * (total + Bounded(sp.Dummy(), n) * step**order)


def _smooth_part(body: sp.Expr, u: sp.Symbol, step: sp.Expr, inner: Context) -> tuple[sp.Expr, sp.Expr, sp.Symbol]:
    """A factor without u; the rest, which must be smooth at step 0; and the variable that is the step in the rest."""
    (x,), positive = step.free_symbols, sp.Dummy("h", positive=True)
    body = body.subs(x, positive if step == x else 1 / positive)
    factor, body = (body if body.has(*OPERATORS) else tidy(body, inner)).as_independent(u, as_Add=False)
    h, at_zero = inner.closed_variable(0, 0)
    if not is_smooth(body := body.subs(positive, h), h, at_zero):
        raise NoProof
    return factor.subs(positive, step), body, h
