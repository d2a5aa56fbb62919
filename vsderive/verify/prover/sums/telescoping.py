"""Sums that telescope. Gosper's algorithm proposes an antidifference, which is then checked on the range."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.concrete.gosper import gosper_normal

from vsderive.verify.prover.algebra.breakpoints import has_unknown
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.algebra.factor_shapes import partial_fractions
from vsderive.verify.prover.algebra.normal_form import is_zero, tidy
from vsderive.verify.prover.core import NONNEGATIVE, POSITIVE, Context, NoProof, outermost
from vsderive.verify.prover.limits.leading_terms import finite_limit
from vsderive.verify.prover.sums.hypergeometric import linear_factors, polynomial_and_rest, term_ratio


def gosper_multiplier(
    polynomial: sp.Expr, ratio: sp.Expr, k: sp.Symbol, unknowns: Sequence[sp.Symbol] = ()
) -> sp.Tuple:
    """A rational R with R(k + 1) ratio(k) - R(k) = polynomial(k), then the values of the polynomial's unknowns."""
    try:
        a, b, c = gosper_normal(*sp.fraction(sp.together(ratio)), k)
    except (sp.PolynomialError, NotImplementedError) as error:
        raise NoProof from error
    b, target = b.shift(-1), sp.Poly(c.as_expr() * polynomial, k)
    size = max(a.degree(), b.degree())
    degree = target.degree() - size + 1
    if a.degree() == b.degree() > 0 and (gap := sp.cancel((b.nth(size - 1) - a.nth(size - 1)) / a.LC())).is_Integer:
        degree = max(degree, min(int(gap), 20))
    numbers = [sp.Dummy() for _ in range(max(degree, -1) + 1)]
    guess = sp.Add(*(number * k**power for power, number in enumerate(numbers)))
    equations = sp.Poly(a.as_expr() * guess.subs(k, k + 1) - b.as_expr() * guess - target.as_expr(), k).coeffs()
    for solution in sp.linsolve(equations, [*numbers, *unknowns]) if numbers or unknowns else ():
        values = dict(zip([*numbers, *unknowns], solution.subs(dict.fromkeys([*numbers, *unknowns], 0)), strict=True))
        return sp.Tuple(sp.factor(b.as_expr() * guess.subs(values) / c.as_expr()), *(values[each] for each in unknowns))
    raise NoProof


def by_telescoping(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> sp.Expr:
    polynomial, rest = polynomial_and_rest(term, k)
    (multiplier,) = gosper_multiplier(polynomial, term_ratio(rest, k, inner), k)
    return telescoped(multiplier * rest, term, k, low, high, context)


def next_sum(total: sp.Sum, n: sp.Symbol, context: Context) -> sp.Expr:
    """The sum at n + 1 in terms of the sum at n, by Zeilberger's creative telescoping."""
    body, symbol, low, high = outermost(total)
    growth = sp.expand(high.subs(n, n + 1) - high)
    if not body.has(n) or low.has(n) or not (growth.is_Integer and growth >= 0) or has_unknown(body, symbol):
        raise NoProof
    context.require(high - low + 1, NONNEGATIVE)
    (k, inner), c = context.variable(low, high, integer=True), sp.Dummy("c")
    term = body.subs(symbol, k)
    later = term.subs(n, n + 1)
    top, bottom = sp.fraction(tidy(later / term, inner))
    if not (top.is_polynomial(k) and bottom.is_polynomial(k)):
        raise NoProof
    polynomial, rest = polynomial_and_rest(term, k)
    multiplier, factor = gosper_multiplier((top - c * bottom) * polynomial, term_ratio(rest / bottom, k, inner), k, [c])
    if not is_defined(factor := sp.factor(factor), context):
        raise NoProof
    change = telescoped(sp.factor(multiplier / bottom) * rest, later - factor * term, k, low, high, context)
    return factor * total + change + sp.Add(*(later.subs(k, high + 1 + step) for step in range(growth)))


def by_cancellation(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> sp.Expr:
    """A term written as g(k + 1) - g(k), or with a longer step."""
    for first in term.args if term.is_Add and len(term.args) == 2 else ():
        for step in (1, 2):
            if is_zero(first - first.subs(k, k + step) - term, inner):
                return telescoped(-sum(first.subs(k, k + shift) for shift in range(step)), term, k, low, high, context)
    raise NoProof


def telescoped(
    antidifference: sp.Expr, term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context
) -> sp.Expr:
    """The sum of the terms, once the antidifference is shown to be right and defined all along the range."""

    def holds_up_to(end: sp.Expr, function: sp.Expr) -> bool:
        j, inner = context.variable(low, end, integer=True)
        return is_defined(function.subs(k, j), inner)

    j, inner = context.variable(low, high, integer=True)
    if not is_zero((antidifference.subs(k, k + 1) - antidifference - term).subs(k, j), inner):
        raise NoProof
    for function in (antidifference, tidy(antidifference, context)):
        if holds_up_to(high + 1, function):
            end = finite_limit(function, k, high, -1, context) if high == sp.oo else function.subs(k, high + 1)
            return end - function.subs(k, low)
        if high != sp.oo and context.has(high - low + 1, POSITIVE) and holds_up_to(high, function):
            return (function + term).subs(k, high) - function.subs(k, low)
    raise NoProof


def by_partial_fractions(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> sp.Expr:
    """A rational term, with polygamma functions as antidifferences. An alternating one is first summed in pairs."""
    if not term.is_rational_function(k):
        size = tidy(term * (-1) ** k, inner)
        if high != sp.oo or not size.is_rational_function(k) or finite_limit(size, k, high, -1, context) != 0:
            raise NoProof
        j, paired = context.variable(sp.S.Zero, high, integer=True)
        pair = tidy(size.subs(k, low + 2 * j) - size.subs(k, low + 2 * j + 1), paired)
        return (-1) ** low * by_partial_fractions(pair, j, sp.S.Zero, high, context, paired)
    antidifference = sp.S.Zero
    for part in partial_fractions(term, k):
        if part.is_polynomial(k):
            antidifference += polynomial_antidifference(part, k)
            continue
        scale, above, below = linear_factors(sp.factor(part), k, context)
        order, side = len(below) - 1, inner.sign(k + below[0])
        if above:
            raise NoProof
        argument = k + below[0] if side > 0 else 1 - k - below[0]
        antidifference += scale * (-side) ** order * sp.polygamma(order, argument) / sp.factorial(order)
    return telescoped(antidifference, term, k, low, high, context)


def polynomial_antidifference(polynomial: sp.Expr, k: sp.Symbol) -> sp.Expr:
    terms = sp.Poly(polynomial, k).terms()
    return sp.Add(*(number * sp.bernoulli(power + 1, k) / (power + 1) for (power,), number in terms))
