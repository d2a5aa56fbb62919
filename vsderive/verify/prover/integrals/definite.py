"""Closed forms of definite integrals: cut at kinks, split into terms, and try the rules on each."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache, partial

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.branches import resolve_kinks
from vsderive.verify.prover.algebra.breakpoints import find_cut, has_kink, has_unknown
from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.algebra.normal_form import separated, tidy
from vsderive.verify.prover.core import Context, NoProof, doubt
from vsderive.verify.prover.core.expressions import Evaluate
from vsderive.verify.prover.core.notes import Question, by_first_rule, notes
from vsderive.verify.prover.integrals.antiderivatives import (
    Interval,
    by_antiderivative,
    by_checked_antiderivative,
    by_partial_fractions,
    by_square_root,
)
from vsderive.verify.prover.integrals.substitutions import TRANSFORMATIONS
from vsderive.verify.prover.integrals.tables import gaussian_moment, incomplete_gamma, mellin_transform
from vsderive.verify.prover.limits.leading_terms import finite_limit, is_integrable_near

_TABLES = (gaussian_moment, mellin_transform, by_antiderivative, by_square_root, incomplete_gamma)
_MOST_NESTED_CUTS, _LONGEST_CHAIN, _MOST_STEPS = 24, 3, 48
_ANY_VARIABLE = sp.Dummy("t", real=True)


def integrate(
    body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, evaluate: Evaluate, cuts: int = 0
) -> sp.Expr:
    """An equal expression, in which the terms that no rule covers stay under an integral sign."""
    if low == high:
        return sp.S.Zero
    if not context.at_most(low, high):
        if context.at_most(high, low):
            return -integrate(body, symbol, high, low, context, evaluate, cuts)
        if body.is_polynomial(symbol) and not body.has(*OPERATORS):
            antiderivative = sp.Poly(body, symbol).integrate().as_expr()
            return antiderivative.subs(symbol, high) - antiderivative.subs(symbol, low)
        doubt(high - low, weak=True)
        raise NoProof
    interval, asked = Interval(low, high, context), len(notes().questions)
    t = interval.t
    inside = resolve_kinks(evaluate(body.subs(symbol, t), interval.inner), interval.inner)
    constant, inside = inside.as_independent(t, as_Add=False)
    kinked = has_kink(inside, t) or has_unknown(inside, t)
    if not kinked:
        with suppress(NoProof):
            return constant * _Search().solve(inside, interval)
    with suppress(NoProof):
        return constant * _by_periods(inside, interval, evaluate)
    known = body.free_symbols.union(low.free_symbols, high.free_symbols)
    cut = find_cut(notes().questions[asked:], t, interval.ends, known, context) if cuts < _MOST_NESTED_CUTS else None
    if cut is not None and (kinked or has_kink(tidy(inside, interval.inner), t)):
        pieces = ((low, cut), (cut, high))
        return sp.Add(*(integrate(body, symbol, *piece, context, evaluate, cuts + 1) for piece in pieces))
    return constant * _without_plain_terms(inside, interval)


def _by_periods(inside: sp.Expr, interval: Interval, evaluate: Evaluate) -> sp.Expr:
    """An integrand with floor(c t) or Abs(sin(c t)) in it, as a sum over the periods of that kink."""
    t, context = interval.t, interval.outer
    rates = [each.args[0] / t for each in inside.atoms(sp.floor)]
    kinked = sp.Tuple(*inside.atoms(sp.Abs, sp.sign, sp.Max, sp.Min))
    if not (interval.is_finite and inside.free_symbols == {t} and all(end.is_number for end in interval.ends)):
        rates += [each.args[0] / (sp.pi * t) for each in kinked.atoms(sp.sin, sp.cos)]
    rates = [each * context.sign(each) for each in sp.ordered(rates) if not each.has(t) and context.is_nonzero(each)]
    if len(set(rates)) != 1 or not (interval.is_finite or interval.inner.side(inside)):
        raise NoProof
    rate = rates[0]
    first, end = rate * interval.low, rate * interval.high if interval.high != sp.oo else sp.oo
    if not first.is_integer or context.at_most(end, first + 1):
        raise NoProof
    k, u, last = sp.Dummy("k", integer=True), sp.Dummy("u", real=True), sp.floor(end)
    step = inside.subs(t, (k + u) / rate).replace(_is_periodic, lambda e: e.func(sp.expand(e.args[0]))) / rate
    steps = sp.Sum(sp.Integral(step, (u, 0, 1)), (k, first, last - 1))
    if last != end:
        steps += sp.Integral(step.subs(k, last), (u, 0, end - last))
    value = evaluate(steps, context)
    if value.has(*OPERATORS):
        raise NoProof
    return value


def _is_periodic(e: sp.Basic) -> bool:
    return isinstance(e, sp.floor | sp.sin | sp.cos)


def _without_plain_terms(inside: sp.Expr, interval: Interval) -> sp.Expr:
    """Integrate the terms that the tables cover, such as the 1 in 1 - F(t)."""
    closed, rest = sp.S.Zero, sp.S.Zero
    for term in sp.Add.make_args(inside):
        try:
            closed += _Search().terms(term, interval, depth=0)
        except NoProof:
            rest += term
    return closed + (sp.Integral(rest, (interval.t, *interval.ends)) if rest != 0 else 0)


class _Search:
    """A search for the shortest chain of rules. It counts steps, not seconds, so that every run agrees."""

    def __init__(self) -> None:
        self._steps = 0
        self._failed: set[tuple] = set()

    def solve(self, integrand: sp.Expr, interval: Interval) -> sp.Expr:
        questions = notes().questions
        asked = len(questions)
        with suppress(NoProof):
            return self.terms(integrand, interval, depth=0)
        # A rule that lacks only the sign of a parameter is better served by a case split than by a longer chain.
        if any(_is_about_parameters(question) for question in questions[asked:]):
            raise NoProof
        body = tidy(integrand, interval.inner).as_independent(interval.t, as_Add=False)[1]
        failures = _failures(body.xreplace({interval.t: _ANY_VARIABLE}), interval.ends, interval.outer)
        if not failures:
            with suppress(NoProof):
                return self._by_chains(integrand, interval)
            failures.append(questions[asked:])
        questions.extend(failures[0])
        raise NoProof

    def _by_chains(self, integrand: sp.Expr, interval: Interval) -> sp.Expr:
        for depth in range(1, _LONGEST_CHAIN + 1):
            with suppress(NoProof):
                return self.terms(integrand, interval, depth)
        return _first_answer([by_checked_antiderivative], integrand, interval)

    def terms(self, integrand: sp.Expr, interval: Interval, depth: int) -> sp.Expr:
        self._steps += 1
        if self._steps > _MOST_STEPS or has_unknown(integrand, interval.t):
            raise NoProof
        constant, integrand = integrand.as_independent(interval.t, as_Add=False)
        if integrand.is_polynomial(interval.t):
            return constant * by_antiderivative(integrand, interval) if constant != 0 else constant
        closed, rest = sp.S.Zero, []
        for part, coefficient in separated(integrand, interval.t, interval.inner).items():
            try:
                closed += coefficient * self._look_up(_TABLES, part, interval)
            except NoProof:
                rest.append((coefficient, part))
        return constant * (closed + self._transformed(rest, interval, depth))

    def _transformed(self, terms: list[tuple[sp.Expr, sp.Expr]], interval: Interval, depth: int) -> sp.Expr:
        """The terms together, as they may diverge one by one; failing that, each alone."""
        rules = [partial(rule, solve=partial(self.terms, depth=depth - 1)) for rule in TRANSFORMATIONS if depth]
        if len(terms) > 1:
            together = tidy(sp.Add(*(coefficient * part for coefficient, part in terms)), interval.inner)
            with suppress(NoProof):
                return self._by_any(rules, (by_partial_fractions, _by_continuation), together, interval)
        return sp.Add(
            *(number * self._by_any(rules, (by_partial_fractions,), part, interval) for number, part in terms)
        )

    def _by_any(self, rules: list, direct: tuple, term: sp.Expr, interval: Interval) -> sp.Expr:
        constant, term = term.as_independent(interval.t, as_Add=False)
        with suppress(NoProof):
            return constant * self._look_up(direct, term, interval)
        return constant * _first_answer(rules if self._steps < _MOST_STEPS else (), term, interval)

    def _look_up(self, rules: tuple, term: sp.Expr, interval: Interval) -> sp.Expr:
        key = (rules, term.xreplace({interval.t: _ANY_VARIABLE}), interval.ends)
        if key in self._failed:
            raise NoProof
        self._failed.add(key)
        value = _first_answer(rules, term, interval)
        self._failed.remove(key)
        return value


@lru_cache(maxsize=256)
def _failures(body: sp.Expr, ends: tuple, context: Context) -> list[list[Question]]:
    """The questions left by a search that failed, kept because each method would search again. Empty at first."""
    return []


def _is_about_parameters(question: Question) -> bool:
    symbols = question.quantity.free_symbols
    return bool(symbols) and not question.weak and not any(symbol.is_Dummy for symbol in symbols)


def _by_continuation(term: sp.Expr, interval: Interval) -> sp.Expr:
    """Terms that diverge only one by one, as in Frullani's integral: damp the end at 0, and continue the result back.

    With the factor t**e, a convergent integral is analytic for e > 0, and continuous at e = 0.
    """
    t, e, context = interval.t, sp.Dummy("e", positive=True), interval.outer
    if interval.low != 0 or interval.high not in (1, sp.oo) or not is_integrable_near(term, t, sp.S.Zero, 1, context):
        raise NoProof
    damped = Interval(*interval.ends, context.assuming(e > 8))
    parts = separated((term * t**e).subs(t, damped.t), damped.t, damped.inner).items()
    value = sp.Add(*(coefficient * _first_answer([mellin_transform], part, damped) for part, coefficient in parts))
    if value.has(sp.Abs, sp.sign):
        raise NoProof
    return finite_limit(value, e, sp.S.Zero, 1, context)


def _first_answer(rules: tuple | list, term: sp.Expr, interval: Interval) -> sp.Expr:
    whole = partial(sp.Integral, term, (interval.t, *interval.ends))
    return by_first_rule(rules, (term, interval), whole, partial(is_defined, context=interval.outer))
