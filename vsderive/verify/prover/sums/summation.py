"""Closed forms of sums and products."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.branches import resolve_kinks
from vsderive.verify.prover.algebra.breakpoints import find_cut, has_kink, has_unknown
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.algebra.normal_form import tidy
from vsderive.verify.prover.core import NONNEGATIVE, NONZERO, POSITIVE, Context, NoProof
from vsderive.verify.prover.core.expressions import Evaluate, slope_in
from vsderive.verify.prover.core.notes import by_first_rule, notes
from vsderive.verify.prover.limits.leading_terms import finite_limit
from vsderive.verify.prover.sums.hypergeometric import by_hypergeometric_series, linear_factors, rising
from vsderive.verify.prover.sums.standard_series import by_polylogarithm, by_waves
from vsderive.verify.prover.sums.telescoping import (
    by_cancellation,
    by_partial_fractions,
    by_telescoping,
    polynomial_antidifference,
)

_RULES = (by_hypergeometric_series, by_cancellation, by_partial_fractions, by_polylogarithm, by_waves, by_telescoping)
_MOST_WRITTEN_OUT, _MOST_NUMBERS_WRITTEN_OUT, _MOST_NESTED_CUTS = 40, 2000, 6


def written_out(body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr) -> list[sp.Expr] | None:
    """The terms or factors, if they are few."""
    count = sp.expand(high - low + 1)
    numeric = body.free_symbols <= {symbol} and not body.has(AppliedUndef, *OPERATORS) and not body.is_polynomial()
    if count.is_Integer and 0 <= count <= (_MOST_NUMBERS_WRITTEN_OUT if numeric else _MOST_WRITTEN_OUT):
        return [body.subs(symbol, low + step) for step in range(count)]
    return None


def summation(
    body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, evaluate: Evaluate, cuts: int = 0
) -> sp.Expr:
    """An equal expression, in which the terms that no rule covers stay under a summation sign."""
    if (terms := written_out(body, symbol, low, high)) is not None:
        return evaluate(sp.Add(*terms), context)
    if low == -sp.oo:
        cut = sp.S.Zero if high == sp.oo else high + 1
        mirrored = summation(body.subs(symbol, -symbol), symbol, 1 - cut, sp.oo, context, evaluate)
        return mirrored + summation(body, symbol, cut, high, context, evaluate)
    _require_range(low, high, context)
    (k, inner), asked = context.variable(low, high, integer=True), len(notes().questions)
    inside = resolve_kinks(evaluate(_zero_powers_by_cases(body.subs(symbol, k), inner), inner), inner)
    if (has_kink(inside, k) or inside.has(*OPERATORS)) and cuts < _MOST_NESTED_CUTS:
        known = body.free_symbols.union(low.free_symbols, high.free_symbols)
        if (cut := find_cut(notes().questions[asked:], k, (low, high), known, context)) is not None:
            pieces = ((low, cut - 1), (cut, cut), (cut + 1, high))
            return sp.Add(*(summation(body, symbol, *piece, context, evaluate, cuts + 1) for piece in pieces))
    constant, inside = inside.as_independent(k, as_Add=False)
    if has_unknown(inside, k):
        return constant * sp.Sum(inside, (k, low, high))
    with suppress(NoProof):
        return constant * _solve_or_trade(inside, k, low, high, context, inner, evaluate)
    if (ends := _support(inside, k, low, high, context, inner)) is not None:
        return constant * summation(inside, k, *ends, context, evaluate, cuts)
    closed, rest = sp.S.Zero, sp.S.Zero
    terms = _distributed(inside, k)
    for term in terms if len(terms) > 1 else ():
        try:
            closed += _solve_or_trade(term, k, low, high, context, inner, evaluate)
        except NoProof:
            rest += term
    rest = inside if closed == 0 else rest
    if high == sp.oo and rest.is_Add:
        with suppress(NoProof):
            return constant * (closed + _limit_of(summation, rest, k, low, context, evaluate))
    return constant * (closed + (sp.Sum(rest, (k, low, high)) if rest != 0 else 0))


def _support(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> tuple[sp.Expr, sp.Expr] | None:
    """A shorter range, outside which a binomial coefficient or a falling factorial makes the term vanish."""
    for factor in sp.Mul.make_args(term):
        if not isinstance(factor, sp.binomial | sp.ff) or not all(each.is_integer for each in factor.args):
            continue
        top, bottom = factor.args
        if not (inner.is_nonnegative(top) and is_defined(term / factor, inner)):
            continue
        for gap in (top - bottom, bottom)[: 1 + isinstance(factor, sp.binomial)]:
            slope = slope_in(gap, k)
            if slope not in (1, -1) or inner.is_nonnegative(gap):
                continue
            edge = sp.expand(k - slope * gap)
            nearest = high if slope > 0 else low
            if nearest != sp.oo and context.is_positive(slope * (edge - nearest)):
                return low, low - 1
            start, end = (edge, high) if slope > 0 else (low, edge)
            needs = [
                start - low,
                *([] if high == sp.oo else [high - end]),
                *([] if end == sp.oo else [end - start + 1]),
            ]
            if (start, end) != (low, high) and all(context.has(need, NONNEGATIVE) for need in needs):
                return start, end
    return None


def _solve_or_trade(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context, evaluate: Evaluate
) -> sp.Expr:
    """If no rule applies: a sum of logarithms is a product, and harmonic numbers go by parts."""
    with suppress(NoProof):
        return _solve(term, k, low, high, context, inner)
    constant, term = term.as_independent(k, as_Add=False)
    if isinstance(term, sp.log) and term.args[0].is_rational_function(k) and inner.is_positive(term.args[0]):
        value = product(term.args[0], k, low, high, context, evaluate)
        context.require(value, POSITIVE)
        return constant * sp.log(value)
    slow, rest = term.as_independent(sp.harmonic, sp.polygamma, as_Add=False)[::-1]
    if high != sp.oo or not isinstance(slow, sp.harmonic | sp.polygamma) or not is_defined(slow, inner):
        raise NoProof
    j, later = inner.variable(k, high, integer=True)
    tail = _solve(rest.subs(k, j), j, k, high, inner, later)
    step = tidy(slow.subs(k, k + 1) - slow, inner)
    if not step.is_rational_function(k) or finite_limit(slow * tail, k, high, -1, context) != 0:
        raise NoProof
    others = _solve(tidy(step * tail.subs(k, k + 1), inner), k, low, high, context, inner)
    return constant * ((slow * tail).subs(k, low) + others)


def _limit_of(
    rule: Callable, body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, context: Context, evaluate: Evaluate
) -> sp.Expr:
    """An infinite sum or product, as the limit of the finite ones."""
    n, far = context.variable(low, sp.oo, integer=True)
    finite = rule(body, symbol, low, n, far, evaluate)
    if finite.has(*OPERATORS):
        raise NoProof
    return finite_limit(finite, n, sp.oo, -1, context)


def _require_range(low: sp.Expr, high: sp.Expr, context: Context) -> None:
    if not all(end.is_integer or end == sp.oo for end in (low, high)):
        raise NoProof
    if high != sp.oo:
        context.require(high - low + 1, NONNEGATIVE)


def _zero_powers_by_cases(term: sp.Expr, context: Context) -> sp.Expr:
    return term.replace(
        lambda e: e.is_Pow and e.base == 0 and context.is_nonnegative(e.exp), lambda e: sp.KroneckerDelta(e.exp, 0)
    )


def _distributed(term: sp.Expr, k: sp.Symbol) -> list[sp.Expr]:
    """Multiplied out, except for rational functions of k, which the rules prefer whole."""
    if term.is_rational_function(k):
        return [term]
    if term.is_Add:
        return [part for each in term.args for part in _distributed(each, k)]
    if term.is_Pow and term.base.is_Add and term.exp.is_Integer and term.exp > 1:
        return _distributed(sp.expand_multinomial(term, deep=False), k)
    products = [sp.S.One]
    for factor in term.args if term.is_Mul else ():
        products = [product * part for product in products for part in _distributed(factor, k)]
    return products if term.is_Mul else [term]


def _solve(term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context) -> sp.Expr:
    if term == 0:
        return term
    if term.is_polynomial(k) and high != sp.oo:
        antidifference = polynomial_antidifference(term, k)
        return antidifference.subs(k, high + 1) - antidifference.subs(k, low)
    constant, term = term.as_independent(k, as_Add=False)
    if has_unknown(term, k) or not is_defined(term, inner):
        raise NoProof
    whole, accepts = partial(sp.Sum, term, (k, low, high)), partial(is_defined, context=context)
    return constant * by_first_rule(_RULES, (term, k, low, high, context, inner), whole, accepts)


def product(
    body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, evaluate: Evaluate
) -> sp.Expr:
    if (factors := written_out(body, symbol, low, high)) is not None:
        return evaluate(sp.Mul(*factors), context)
    _require_range(low, high, context)
    if high == sp.oo:
        return _limit_of(product, body, symbol, low, context, evaluate)
    k, inner = context.variable(low, high, integer=True)
    inside = evaluate(body.subs(symbol, k), inner)
    if has_unknown(inside, k) or not is_defined(inside, inner):
        raise NoProof
    count = high - low + 1
    value = sp.S.One
    for factor in sp.Mul.make_args(tidy(inside, inner)):
        base, power = factor.as_base_exp()
        if not factor.has(k):
            value *= factor**count
        elif not base.has(k) and (power.is_integer or context.has(base, POSITIVE)):
            context.require(base, NONZERO)
            value *= base ** summation(power, k, low, high, context, evaluate)
        elif base.is_polynomial(k) and not power.has(k) and (power.is_integer or inner.is_positive(base)):
            slope, (offset,), _ = linear_factors(base, k, context)
            value *= (slope**count * rising(low + offset, count, context)) ** power
        else:
            raise NoProof
    if not is_defined(value, context):
        raise NoProof
    return value
