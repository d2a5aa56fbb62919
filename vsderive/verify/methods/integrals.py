"""Closed forms of definite integrals: cut at kinks, split into terms, and try the rules on each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.methods.antiderivatives import Interval, by_searched_antiderivative, by_standard_antiderivative
from vsderive.verify.methods.cuts import find_cut, has_kink
from vsderive.verify.methods.facts import OPERATORS, UNDEFINED, Facts, NoProof
from vsderive.verify.methods.kinks import resolve_kinks
from vsderive.verify.methods.moments import gaussian_moment, incomplete_gamma, mellin_transform
from vsderive.verify.methods.normal_form import separated, tidy
from vsderive.verify.methods.regularity import at_most, is_defined
from vsderive.verify.methods.substitutions import TRANSFORMATIONS, by_continuation

Evaluate = Callable[[sp.Expr, Facts], sp.Expr]
_TABLES = (gaussian_moment, mellin_transform, by_standard_antiderivative, incomplete_gamma)
_MOST_NESTED_CUTS = 24


def integrate(
    body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, facts: Facts, evaluate: Evaluate, cuts: int = 0
) -> sp.Expr:
    """An equal expression, in which the terms that no rule covers stay under an integral sign."""
    if low == high:
        return sp.S.Zero
    if not at_most(low, high, facts):
        if at_most(high, low, facts):
            return -integrate(body, symbol, high, low, facts, evaluate, cuts)
        if body.is_polynomial(symbol) and not body.has(*OPERATORS):
            antiderivative = sp.Poly(body, symbol).integrate().as_expr()
            return antiderivative.subs(symbol, high) - antiderivative.subs(symbol, low)
        facts.ask(high - low, weak=True)
        raise NoProof
    interval, asked = Interval(low, high, facts), len(facts.questions)
    t = interval.t
    inside = resolve_kinks(evaluate(body.subs(symbol, t), interval.inner), interval.inner)
    constant, inside = inside.as_independent(t, as_Add=False)
    if inside.has(AppliedUndef) and not has_kink(inside, t):
        return constant * _without_plain_terms(inside, interval)
    kinked = has_kink(inside, t) or inside.has(*OPERATORS)
    if not kinked:
        with suppress(NoProof):
            return constant * solve(inside, interval)
    known = body.free_symbols.union(low.free_symbols, high.free_symbols)
    cut = find_cut(facts.questions[asked:], t, interval.ends, known, facts) if cuts < _MOST_NESTED_CUTS else None
    if cut is not None and (kinked or has_kink(tidy(inside, interval.inner), t)):
        pieces = ((low, cut), (cut, high))
        return sp.Add(*(integrate(body, symbol, *piece, facts, evaluate, cuts + 1) for piece in pieces))
    return constant * _without_plain_terms(inside, interval)


def _without_plain_terms(inside: sp.Expr, interval: Interval) -> sp.Expr:
    """Integrate the terms that the tables cover, such as the 1 in 1 - F(t)."""
    closed, rest = sp.S.Zero, sp.S.Zero
    for term in sp.Add.make_args(inside):
        try:
            closed += _solve_terms(term, interval, depth=0)
        except NoProof:
            rest += term
    return closed + (sp.Integral(rest, (interval.t, *interval.ends)) if rest != 0 else 0)


def solve(integrand: sp.Expr, interval: Interval) -> sp.Expr:
    """The value, by the shortest chain of rules."""
    for depth, search in ((0, False), (1, False), (2, False), (0, True), (3, False), (1, True)):
        with suppress(NoProof):
            return _solve_terms(integrand, interval, depth, search)
    raise NoProof


def _solve_terms(integrand: sp.Expr, interval: Interval, depth: int, search: bool = False) -> sp.Expr:
    if integrand.has(AppliedUndef, *OPERATORS) and interval.t in integrand.free_symbols:
        raise NoProof
    constant, integrand = integrand.as_independent(interval.t, as_Add=False)
    if integrand.is_polynomial(interval.t):
        return constant * by_standard_antiderivative(integrand, interval) if constant != 0 else constant
    closed, rest = sp.S.Zero, []
    for part, coefficient in separated(integrand, interval.t, interval.inner).items():
        try:
            closed += coefficient * _first_answer(_TABLES, part, interval)
        except NoProof:
            rest.append((coefficient, part))
    if rest:
        closed += _solve_rest(rest, interval, depth, search)
    return constant * closed


def _solve_rest(terms: list[tuple[sp.Expr, sp.Expr]], interval: Interval, depth: int, search: bool) -> sp.Expr:
    """The terms together, as they may diverge one by one; failing that, each alone."""
    deeper = partial(_solve_terms, depth=depth - 1, search=search)
    rules = [partial(rule, solve=deeper) for rule in TRANSFORMATIONS] if depth else []
    rules += [by_searched_antiderivative] if search else []
    if not rules:
        raise NoProof
    if len(terms) > 1:
        together = tidy(sp.Add(*(coefficient * part for coefficient, part in terms)), interval.inner)
        constant, together = together.as_independent(interval.t, as_Add=False)
        continued = partial(by_continuation, solve=partial(_solve_terms, depth=0))
        with suppress(NoProof):
            return constant * _first_answer([continued, *rules], together, interval)
    return sp.Add(*(coefficient * _first_answer(rules, part, interval) for coefficient, part in terms))


def _first_answer(rules: tuple | list, term: sp.Expr, interval: Interval) -> sp.Expr:
    for rule in rules:
        with suppress(NoProof):
            value = rule(term, interval)
            if not value.has(sp.oo, -sp.oo, *UNDEFINED) and is_defined(value, interval.outer):
                return value
    raise NoProof
