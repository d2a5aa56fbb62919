"""Convergence in law, by the central limit theorem, Slutsky's theorem and the delta method, or by transforms."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from itertools import combinations_with_replacement, product

import sympy as sp

from vsderive.language.expectation import Branches, Expectation, covariance, expectation
from vsderive.verify.prover.core import Ask, Context, Goal, NoProof, Proof, by_subgoals, noting, outermost
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.core.notes import notes
from vsderive.verify.prover.orders.in_probability import RandomEstimates
from vsderive.verify.prover.orders.paths import regimes
from vsderive.verify.prover.orders.regime import Regime
from vsderive.verify.prover.probability.assumed import model_of
from vsderive.verify.prover.probability.indicators import (
    Indicator,
    Nonnegative,
    Positive,
    with_indicators,
    without_indicators,
)
from vsderive.verify.prover.probability.integration import integral
from vsderive.verify.prover.probability.laws import transforms
from vsderive.verify.prover.probability.moments import in_moments, setting_of
from vsderive.verify.prover.probability.sources import Model
from vsderive.verify.prover.probability.statistics import named_law


def by_central_limit(regime: Regime, goal: Goal, ask: Ask) -> Proof | None:
    if goal.relation != "->d" or goal.rhs.family != "Normal":
        return None

    def is_the_claimed_law(estimates: RandomEstimates, mean: sp.Expr, spread: sp.Expr) -> bool:
        claimed = list(map(estimates.of, goal.rhs.parameters))
        gaps = (own - other for own, other in zip((mean, spread), claimed, strict=True))
        return not any(map(estimates.varies, claimed)) and all(map(estimates.tends_to_zero, gaps))

    return _by_normal_limit(regime, goal, ask, goal.lhs, is_the_claimed_law)


def by_limit_law(regime: Regime, goal: Goal, ask: Ask) -> Proof | None:
    """The probability of an event about one statistic tends to that under its limit, if its edge has none there."""
    is_a_chance = isinstance(goal.lhs, Expectation) and isinstance(goal.lhs.body, Branches) and not goal.lhs.given
    if goal.relation not in ("->", "exists") or not is_a_chance or goal.rhs.has(*regime.bases):
        return None
    model, event, place = model_of(goal.context), with_indicators(goal.lhs.body), sp.Dummy("w", real=True)
    forms = {step: _about_a_statistic(step, model, regime) for step in event.atoms(Indicator)}
    statistic = next((own for own, _ in forms.values()), sp.S.One)
    ratios = {step: sp.cancel(own / statistic) for step, (own, _) in forms.items()}
    event = event.xreplace({step: step.func(gap(ratios[step] * place)) for step, (_, gap) in forms.items()})
    is_plain = all(ratio.is_Number and ratio != 0 for ratio in ratios.values()) and not event.has(*regime.bases)
    if not is_plain or model.sources(event) or event.has(Expectation):
        return None

    def gives_the_claimed_value(estimates: RandomEstimates, mean: sp.Expr, spread: sp.Expr) -> bool:
        mean, spread, context = estimates.level(mean), estimates.level(spread), regime.context
        if spread == 0 and all(context.is_nonzero(s.args[0].xreplace({place: mean})) for s in event.atoms(Indicator)):
            value = event.xreplace({place: mean})
        elif context.is_positive(spread):
            body, algebra = event.xreplace({place: mean + sp.sqrt(spread) * place}), setting_of(goal, ask).algebra
            value = integral(algebra, body, place, named_law("Normal(0, 1)"))
        else:
            return False
        return goal.relation == "exists" or bool(ask(Goal(without_indicators(value), "==", goal.rhs, goal.context)))

    return _by_normal_limit(regime, goal, ask, statistic, gives_the_claimed_value)


def by_limit_of_a_chance(goal: Goal, ask: Ask) -> Proof | None:
    """The same, written as Limit(P(...), n, oo) with n the size of a sample."""
    limit, scope = goal.lhs, goal.context.scope
    if not isinstance(limit, sp.Limit) or limit.args[2] != sp.oo or goal.relation not in ("==", "exists") or not scope:
        return None
    if scope.limits or not any(total.limits[-1][2] == limit.args[1] for total in limit.atoms(sp.Sum)):
        return None
    scope, size = copy(scope), sp.Dummy("n", positive=True, integer=True)
    scope.limits = ((size, sp.oo),)
    relation, context = "->" if goal.relation == "==" else "exists", replace(goal.context, scope=scope)
    ((moved, regime),) = regimes(Goal(limit.args[0].xreplace({limit.args[1]: size}), relation, goal.rhs, context))
    return by_limit_law(regime, moved, ask)


def _about_a_statistic(step: Indicator, model: Model, regime: Regime) -> tuple[sp.Expr, Callable[[sp.Expr], sp.Expr]]:
    """W and g, where the step is that of g(W) = level + W, or level + |W| or level - |W|, with a fixed level."""
    random, fixed = sp.sift(sp.Add.make_args(step.args[0]), lambda term: bool(model.sources(term)), binary=True)
    quantity, level, sign = sp.Add(*random), sp.Add(*fixed), 0
    scale, inner = quantity.as_independent(*filter(model.sources, quantity.atoms(sp.Abs)), as_Add=False)
    if isinstance(inner, sp.Abs) and not model.sources(scale):
        quantity, sign = scale * inner.args[0], regime.context.sign(scale)
    if level.has(*regime.bases) and sign:
        quantity, level = quantity / level, sp.S(regime.context.sign(level))
    elif level.has(*regime.bases):
        raise NoProof
    if not isinstance(step, Positive | Nonnegative):
        raise NoProof
    return quantity, lambda value: level + (sign * sp.Abs(value) if sign else value)


def _by_normal_limit(
    regime: Regime, goal: Goal, ask: Ask, statistic: sp.Expr, accepts: Callable[..., bool]
) -> Proof | None:
    for order, splits in product((3, 5), (False, True)):
        estimates = RandomEstimates(regime, goal.context, ask, order, splits)
        with suppress(NoProof), noting(shares_questions=True) as noted:
            estimates.learn_divisors(statistic, *getattr(goal.rhs, "parameters", ()))
            if accepts(estimates, *_normal_limit(estimates, statistic)):
                break
    else:
        return None
    notes().extend(replace(noted, questions=[]))
    return Proof("the central limit theorem", "The rest tends to 0 in probability, so Slutsky's theorem applies.")


def _normal_limit(estimates: RandomEstimates, statistic: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """But for o_p(1), it is a constant plus a combination of standardised sums. This gives its mean and variance."""
    value = estimates.of(statistic)
    deviations = {name: pair for name, pair in estimates.deviations.items() if value.has(name)}
    zeros = dict.fromkeys(deviations, sp.S.Zero)
    slopes = {name: estimates.level(value.diff(name).xreplace(zeros)) for name in deviations}
    mean = estimates.level(value - sp.Add(*(slope * name for name, slope in slopes.items())))
    sums = [(slopes[name], *pair) for name, pair in deviations.items() if slopes[name] != 0]
    if len({total.limits[0][1:] if isinstance(total, sp.Sum) else None for _, total, _ in sums}) > 1:
        raise NoProof
    for _, total, scale in sums:
        require_small_terms(estimates, total, scale)
    pairs = combinations_with_replacement(sums, 2)
    shares = (a * b * (1 + (s != t)) * estimates.of(covariance(s, t)) / (c * d) for (a, s, c), (b, t, d) in pairs)
    return mean, sp.Add(*shares)


def require_small_terms(estimates: RandomEstimates, total: sp.Expr, scale: sp.Expr) -> None:
    """The terms are independent and alike, and either do not move or meet Lyapunov's condition."""
    if not isinstance(total, sp.Sum) or len(total.limits) != 1:
        raise NoProof
    model, (body, index, low, high) = estimates.model, outermost(total)
    rows = model.sources(body)
    if model.sources_of([low, high]):  # with a random number of terms, the limit is a mixture of normal laws
        raise NoProof
    if not all(model.is_row(row) and row.args == (index,) and model.record(row).rows == "iid" for row in rows):
        raise NoProof
    if body.xreplace(dict.fromkeys(rows, sp.Dummy())).has(index) or estimates.level(1 / (high - low + 1)) != 0:
        raise NoProof
    if estimates.varies(body) or estimates.laws_move:
        fourth_moments = estimates.of_moment(expectation(sp.Sum(body**4, (index, low, high))))
        if not estimates.tends_to_zero(fourth_moments / scale**4):
            raise NoProof
        notes().lemmas.append(Proof("fourth moments", statement=f"{written(total)} meets Lyapunov's condition"))


def by_square(goal: Goal, ask: Ask) -> Proof | None:
    """The square of what tends to a standard normal variable tends to a chi-squared one."""
    if goal.rhs.family != "ChiSquared" or goal.rhs.parameters[0] != 1:
        return None
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(goal.lhs)]
    if not all(power.is_even or goal.context.is_nonnegative(base) for base, power in factors):
        return None
    root = Goal(
        sp.Mul(*(base ** (power / 2) for base, power in factors)), "->d", named_law("Normal(0, 1)"), goal.context
    )
    return by_subgoals(ask, [root], "continuous mapping", "It is the square of a statistic with a normal limit.")


def by_transforms(goal: Goal, ask: Ask) -> Proof | None:
    """Laws converge if their moment generating functions do so on an interval."""
    if any(moved.rhs.has(*regime.bases, Expectation) for moved, regime in regimes(goal)):
        return None  # a limit is one fixed law
    own, wanted = transforms(goal, ask)
    own, assumptions = in_moments(own, goal.context, ask)
    if sp.Tuple(own, wanted).has(Expectation) or assumptions:
        return None
    limit = Goal(own, "->", without_indicators(wanted), goal.context)
    return by_subgoals(ask, [limit], "moment generating function", "It tends to that of the law.")


def normal_limit(statistic: sp.Expr, context: Context, ask: Ask) -> tuple[sp.Expr, sp.Expr] | None:
    """The mean and the variance of the normal law that it is shown to tend to."""
    if len(cases := regimes(Goal(statistic, "->d", sp.S.Zero, context))) != 1:
        return None
    ((moved, regime),), found = cases, []

    def note(estimates: RandomEstimates, mean: sp.Expr, spread: sp.Expr) -> bool:
        found.append((mean, estimates.level(spread)))
        return sp.Tuple(*found[-1]).free_symbols <= {symbol for symbol, _ in context.ranges}

    return found[-1] if _by_normal_limit(regime, moved, ask, moved.lhs, note) else None
