"""Convergence to a normal law, by the central limit theorem, Slutsky's theorem and the delta method."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import combinations_with_replacement, product

import sympy as sp

from vsderive.language.expectation import covariance, expectation
from vsderive.verify.prover.core import Ask, Goal, NoProof, Proof, noting, outermost
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.core.notes import notes
from vsderive.verify.prover.orders.in_probability import RandomEstimates
from vsderive.verify.prover.orders.regime import Regime


def by_central_limit(regime: Regime, goal: Goal, ask: Ask) -> Proof | None:
    """But for o_p(1), the left side is a constant plus a combination of standardised sums over the sample."""
    if goal.relation != "->d" or goal.rhs.family != "Normal":
        return None
    for order, splits in product((3, 5), (False, True)):
        estimates = RandomEstimates(regime, goal.context, ask, order, splits)
        with suppress(NoProof), noting(shares_questions=True) as noted:
            _require_normal_limit(estimates, goal)
            break
    else:
        return None
    notes().extend(replace(noted, questions=[]))
    return Proof("the central limit theorem", "The rest tends to 0 in probability, so Slutsky's theorem applies.")


def _require_normal_limit(estimates: RandomEstimates, goal: Goal) -> None:
    estimates.learn_divisors(goal.lhs, *goal.rhs.parameters)
    value, (mean, spread) = estimates.of(goal.lhs), map(estimates.of, goal.rhs.parameters)
    deviations = {name: pair for name, pair in estimates.deviations.items() if value.has(name)}
    zeros = dict.fromkeys(deviations, sp.S.Zero)
    slopes = {name: estimates.level(value.diff(name).xreplace(zeros)) for name in deviations}
    if estimates.varies(mean + sp.Dummy() * spread):
        raise NoProof
    if not estimates.tends_to_zero(value - mean - sp.Add(*(slope * name for name, slope in slopes.items()))):
        raise NoProof
    sums = [(slopes[name], *pair) for name, pair in deviations.items() if slopes[name] != 0]
    if len({total.limits[0][1:] if isinstance(total, sp.Sum) else None for _, total, _ in sums}) != 1:
        raise NoProof
    for _, total, scale in sums:
        _require_small_terms(estimates, total, scale)
    pairs = combinations_with_replacement(sums, 2)
    shares = (a * b * (1 + (s != t)) * estimates.of(covariance(s, t)) / (c * d) for (a, s, c), (b, t, d) in pairs)
    if not estimates.tends_to_zero(sp.Add(*shares) - spread):
        raise NoProof


def _require_small_terms(estimates: RandomEstimates, total: sp.Expr, scale: sp.Expr) -> None:
    """The terms are independent and alike, and either do not move or meet Lyapunov's condition."""
    if not isinstance(total, sp.Sum) or len(total.limits) != 1:
        raise NoProof
    model, (body, index, low, high) = estimates.model, outermost(total)
    rows = model.sources(body)
    if not all(model.is_row(row) and row.args == (index,) and model.record(row).rows == "iid" for row in rows):
        raise NoProof
    if body.xreplace(dict.fromkeys(rows, sp.Dummy())).has(index) or estimates.level(1 / (high - low + 1)) != 0:
        raise NoProof
    if estimates.varies(body) or estimates.laws_move:
        if not estimates.tends_to_zero(estimates.of(expectation(sp.Sum(body**4, (index, low, high)))) / scale**4):
            raise NoProof
        notes().lemmas.append(Proof("fourth moments", statement=f"{written(total)} meets Lyapunov's condition"))
