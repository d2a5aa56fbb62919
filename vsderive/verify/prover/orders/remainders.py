"""Claims with remainders, and claims that something converges or is equal to leading order.

A remainder on the left stands for anything of its size, and one on the right for whatever makes the claim true.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import sympy as sp

from vsderive.functions import breaks
from vsderive.language import BigO, LittleO, Remainder
from vsderive.language.expectation import EXPECTATIONS, Law
from vsderive.language.remainders import BigOp, LittleOp
from vsderive.verify.prover.algebra.cases import in_cases
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.moving_operators import expansions
from vsderive.verify.prover.core import (
    UNDEFINED,
    Ask,
    Goal,
    NoProof,
    Proof,
    assume,
    doubt,
    is_opaque,
    noting,
    outer_operators,
)
from vsderive.verify.prover.core.expressions import has_infinity, written
from vsderive.verify.prover.core.notes import notes
from vsderive.verify.prover.core.search import attempt
from vsderive.verify.prover.limits.expansions import Bounded
from vsderive.verify.prover.limits.leading_terms import is_big_o, is_little_o, near
from vsderive.verify.prover.limits.rates import Rates
from vsderive.verify.prover.orders.central_limit import by_central_limit, by_limit_law, require_small_terms
from vsderive.verify.prover.orders.estimates import kind_of
from vsderive.verify.prover.orders.in_probability import RandomEstimates
from vsderive.verify.prover.orders.paths import regimes
from vsderive.verify.prover.orders.regime import Regime
from vsderive.verify.prover.orders.sizes import Unknown
from vsderive.verify.prover.probability.moments import is_random

_CONVERGENCES = ("->", "->p", "->d", "~=", "~")
_ORDERS = (3, 5, 9)
_INFINITIES = (sp.oo, -sp.oo)


class Allowance(NamedTuple):
    """The gap may be of this kind, in units of `gauge`. That may hold `share`, the unknown that the kind describes."""

    gauge: sp.Expr
    kind: Unknown
    share: sp.Symbol | None = None


def is_about_orders(goal: Goal) -> bool:
    if goal.relation == "exists" or (goal.relation == "~" and isinstance(goal.rhs, Law)):
        return False
    return goal.relation in _CONVERGENCES or sp.Tuple(goal.lhs, goal.rhs).has(Remainder)


def by_orders(goal: Goal, ask: Ask) -> Proof | None:
    if goal.strict or goal.lhs.is_Matrix:
        return None
    return in_cases(_in_each_regime, goal, ask, only_signs=True)


def by_settled_sign(goal: Goal, ask: Ask) -> Proof | None:
    """Near the limit, the left side is "!=" or ">" 0; if it is random, with a probability that tends to 1."""
    cases = regimes(goal)
    for moved, regime in cases:
        estimates = RandomEstimates(regime, moved.context, ask)
        value = estimates.of(moved.lhs)
        if not estimates.summands(1 / value)[1] or (goal.relation == ">" and estimates.sign(value) <= 0):
            return None
    return Proof("its leading terms") if cases else None


def _in_each_regime(goal: Goal, ask: Ask) -> Proof | None:
    proofs, cases = [], regimes(goal)
    for moved, regime in cases:
        methods = [by_central_limit] if isinstance(goal.rhs, Law) else [by_limit_law, _by_series, _by_estimates]
        with noting() as noted:
            proof = next(filter(None, (attempt(partial(method, regime), moved, ask) for method in methods)), None)
        if proof is None:
            for quantity, weak in noted.questions:
                if not quantity.has(*regime.bases, *EXPECTATIONS) and not is_random(quantity, goal.context):
                    doubt(quantity, weak)
            return None
        proofs.append(proof)
    if len(proofs) > 1:
        return Proof(proofs[0].method, "It holds from each side of the limit.", tuple(proofs))
    return next(iter(proofs), None)


def _demand(goal: Goal) -> tuple[sp.Expr, list[Allowance]]:
    """The gap, and the room that the right side leaves for it."""
    if goal.rhs in _INFINITIES:
        return 1 / goal.lhs, [Allowance(sp.S.One, Unknown(True, goal.relation != "->"))]
    rhs = goal.rhs.replace(lambda e: e.is_Mul and sum(isinstance(f, Remainder) for f in e.args) > 1, _as_one_remainder)
    shares = {each: sp.Dummy("r", real=True) for each in sp.ordered(rhs.atoms(Remainder))}
    rhs = rhs.xreplace({each: share * _absolute(each.args[0]) for each, share in shares.items()})
    if rhs.has(Remainder) or any(each.at.has(*shares.values()) and each.kind != "edge" for each in breaks(rhs)):
        raise NoProof
    # With the other remainders at 0, the right side moves with this one at a rate that the estimates must find.
    zeros, allowances = dict.fromkeys(shares.values(), sp.S.Zero), []
    for each, share in shares.items():
        allowances.append(Allowance(rhs.xreplace(zeros | {share: share}).diff(share), kind_of(each), share))
    if goal.relation in ("->", "->p", "->d"):
        allowances.append(Allowance(sp.S.One, Unknown(True, goal.relation != "->")))
    if (gap := goal.lhs - rhs.xreplace(zeros)).has(*UNDEFINED) or has_infinity(gap):
        raise NoProof
    return gap, allowances


def _as_one_remainder(term: sp.Expr) -> sp.Expr:
    remainders, others = sp.sift(term.args, lambda factor: isinstance(factor, Remainder), binary=True)
    little, random, _ = map(any, zip(*map(kind_of, remainders), strict=True))
    kind = [[BigO, LittleO], [BigOp, LittleOp]][random][little]
    return sp.Mul(*others) * kind(sp.Mul(*(each.args[0] for each in remainders)), *remainders[0].args[1:])


def _absolute(bound: sp.Expr) -> sp.Expr:
    """Under an integral, the parts of a bound must not cancel."""
    return sp.Mul(*(each if each.is_nonnegative else sp.Abs(each, evaluate=False) for each in sp.Mul.make_args(bound)))


def _by_series(regime: Regime, goal: Goal, ask: Ask) -> Proof | None:
    """In one variable, asymptotic series reach exponentials, gamma functions and sums of any length."""
    (gap, allowances), context, sides = _demand(goal), regime.context, sp.Tuple(goal.lhs, goal.rhs)
    if goal.relation == "~" and not allowances:
        allowances.append(Allowance(goal.rhs, Unknown(little=True)))
    if len(regime.bases) != 1 or len(regime.steps) != 1 or sides.has(*EXPECTATIONS) or is_random(sides, goal.context):
        return None
    given = gap.atoms(Remainder)
    if (
        goal.rhs in _INFINITIES
        or any(kind_of(each).random for each in given)
        or sp.Tuple(*outer_operators(gap)).has(*given)
    ):
        return None
    (variable,), (step,) = regime.bases, regime.steps
    point, side = (sp.S.Zero, 1) if step == variable else (sp.oo, -1)
    x, close = near(variable, point, [side], context)
    gap = gap.xreplace({each: each.args[0] * Bounded(sp.Dummy(), variable) for each in given})
    value, where = closed_form(gap.subs(variable, x), close), (x, point, side, context)
    for gauge, kind, share in allowances:
        test, gauge = is_little_o if kind.little else is_big_o, closed_form(gauge.subs(variable, x), close)
        if gauge == 0 or (share and gauge.has(share)) or gauge.has(Remainder) or not is_big_o(gauge, gauge, *where):
            continue
        with suppress(NoProof):
            forms = expansions(value, step.subs(variable, x), context, closed_form)
            if any(test(form, gauge, *where) for form in forms):
                return Proof("series", "The asymptotic series of the difference starts no sooner than is allowed.")
        with suppress(NoProof):
            rates = Rates(value / gauge, x, close) if point.is_infinite else None
            if rates and (rates.vanishes() if kind.little else rates.is_bounded()):
                return Proof("rates of growth", "The steps of the difference are small enough.")
    return None


def _by_estimates(regime: Regime, goal: Goal, ask: Ask) -> Proof | None:
    (gap, allowances), ways = _demand(goal), {False, True}
    for order, splits in product(_ORDERS, (False, True)):
        if splits not in ways:
            continue
        estimates = RandomEstimates(regime, goal.context, ask, order, splits)
        with noting(shares_questions=True) as noted:
            is_covered, may_improve = _judged(estimates, goal, gap, allowances)
        if is_covered:
            notes().extend(replace(noted, questions=[]))
            return Proof("orders", "Each term of the difference is small enough, on every path to the limit.")
        if not may_improve or (estimates.has_random_sums and order > _ORDERS[0]):
            ways.remove(splits)
        if not estimates.has_random_sums:
            ways.discard(True)
    return None


def _judged(estimates: RandomEstimates, goal: Goal, gap: sp.Expr, allowances: list[Allowance]) -> tuple[bool, bool]:
    """Whether the allowances cover the gap, and if not, whether a finer expansion might show that they do."""
    estimates.learn_divisors(goal.lhs, goal.rhs)
    value, allowed, gauges = estimates.of(gap), dict[Unknown, list[sp.Expr]](), []
    if goal.rhs in _INFINITIES and estimates.sign(value) != sp.sign(goal.rhs):
        return False, False
    for gauge, kind, share in allowances:
        if share and gauge.has(share):
            gauge = gauge.xreplace({share: estimates.unknown(share, kind)})
        else:
            gauges.append((gauge, kind))
        with suppress(NoProof):
            allowed.setdefault(kind, []).extend(_floors(estimates, gauge))
    if goal.relation in ("~=", "~"):
        allowed.setdefault(Unknown(True, estimates.is_random(value)), []).extend(_last_orders(estimates, goal))
    try:
        excess = estimates.excess(value, allowed)
    except NoProof:
        return False, False
    for gauge, kind in gauges if excess else ():
        # A factor that may be 0, or is random, can still divide the gap.
        with suppress(NoProof), noting():
            unit = sp.Mul(*(each.args[0] if isinstance(each, sp.Abs) else each for each in sp.Mul.make_args(gauge)))
            top, bottom = sp.fraction(simplified(gap / unit, estimates.regime.context))
            if not estimates.excess(estimates.of(top) / estimates.of(bottom), {kind: [sp.S.One]}):
                return True, False
    vague = [each.monomial for each in excess if each.unknown and not each.unknown.wild]
    return not excess, all(estimates.regime.is_within(each.monomial, vague) for each in excess)


def _floors(estimates: RandomEstimates, gauge: sp.Expr) -> list[sp.Expr]:
    """Monomials that are each O of the gauge."""
    context = estimates.regime.context
    if isinstance(gauge, sp.Abs):
        return _floors(estimates, gauge.args[0])
    if gauge.is_Mul:
        return [sp.Mul(*each) for each in product(*(_floors(estimates, factor) for factor in gauge.args))]
    if gauge.is_Pow and not (estimates.varies(gauge.exp) or is_opaque(gauge.exp)) and context.is_positive(gauge.exp):
        return [monomial**gauge.exp for monomial in _floors(estimates, gauge.base)]
    if gauge.is_Add and not gauge.has(*EXPECTATIONS) and all(map(context.is_nonnegative, gauge.args)):
        found = []
        for term in gauge.args:
            with suppress(NoProof):
                found += _floors(estimates, term)
        return found
    return estimates.floors(estimates.of(gauge))


def _last_orders(estimates: RandomEstimates, goal: Goal) -> list[sp.Expr]:
    """What the error must be negligible beside. After ~=, that is even the smallest terms that the right side shows."""
    whole, regime = estimates.of(goal.rhs), estimates.regime
    if estimates.is_random(whole):
        _require_its_order(estimates, goal.rhs)
    shown, terms = _leading_orders(estimates, whole), _written_terms(goal.rhs, estimates)
    if goal.relation == "~=":
        for term in terms:
            shown = _leading_orders(estimates, estimates.of(term)) | shown
        top, (bottom, *_) = estimates.summands(whole)
        if not any(each.unknown for each in top):
            shown |= {each.monomial / bottom.monomial: each.coefficient for each in top}
        elif len(terms) > 1:  # sympy writes 1 + 3*(mean - 1) as 3*mean - 2
            noise = sp.Add(*(each.monomial / bottom.monomial for each in top if each.unknown == Unknown(random=True)))
            sums, mean = list(filter(estimates.model.sources, outer_operators(goal.rhs))), sp.Dummy()
            polynomial = goal.rhs.xreplace(dict.fromkeys(sums, mean)).as_poly(mean) if sums else None
            power = max(polynomial.degree(), 1) if polynomial else 1
            shown |= {monomial: sp.S.One for monomial, _ in estimates.ceilings(noise**power)}
    monomials = [m for m in shown if not any(regime.is_within(other, [m], strictly=True) for other in shown)]
    for coefficient in (shown[monomial] for monomial in monomials):
        if not regime.context.is_nonzero(coefficient):
            # Where a known coefficient vanishes, a later term leads, and the claim is about that one.
            if goal.relation == "~" and not is_opaque(coefficient) and len(estimates.summands(whole)[0]) > 1:
                raise NoProof
            assume(f"{written(coefficient)} is not 0, so that the right side has the order that it shows.")
    return monomials


def _written_terms(e: sp.Expr, estimates: RandomEstimates) -> set[sp.Expr]:
    """The expression, and its terms with any of its brackets multiplied out."""
    if not (estimates.varies(e) or estimates.model.sources(e)):
        return {e}
    if e.is_Add:
        return {e}.union(*(_written_terms(term, estimates) for term in e.args))
    if e.is_Pow and e.exp.is_Integer and e.exp > 0:
        return {term**e.exp for term in _written_terms(e.base, estimates)}
    factors = (_written_terms(factor, estimates) for factor in e.args)
    return {sp.Mul(*each) for each in product(*factors)} if e.is_Mul else {e}


def _leading_orders(estimates: RandomEstimates, value: sp.Expr) -> dict[sp.Expr, sp.Expr]:
    """Its largest monomials, with their coefficients. None of them may be a mere bound."""
    top, (bottom, *others) = estimates.summands(value)
    real = {
        each.monomial / bottom.monomial: each.coefficient
        for each in top
        if each.unknown in (None, Unknown(random=True))
    }
    largest = [monomial for monomial, _ in estimates.ceilings(value) if monomial in real]
    if others or (top and not largest):
        raise NoProof
    return {monomial: real[monomial] for monomial in largest}


def _require_its_order(estimates: RandomEstimates, side: sp.Expr) -> None:
    """An order in probability is only an upper bound, unless the central limit theorem keeps a sum away from 0."""
    outside = side.xreplace({each: sp.Dummy() for each in outer_operators(side)})
    deviations = [pair for name, pair in estimates.deviations.items() if estimates.of(side).has(name)]
    if estimates.model.sources(outside) or not deviations:
        raise NoProof
    for total, scale in deviations:
        require_small_terms(estimates, total, scale)
    assume("The random sums on the right are as large as their standard deviations, and do not cancel.")
