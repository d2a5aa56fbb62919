"""What ordinary algebra must never see: an infinite side, and a sum that may run backwards."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.prover.algebra.cases import in_cases
from vsderive.verify.prover.algebra.continuity import support
from vsderive.verify.prover.calculus.existence import by_divergence
from vsderive.verify.prover.core import Ask, Context, Goal, Proof, outer_operators, outermost
from vsderive.verify.prover.core.expressions import has_infinity, written


def by_infinite_side(goal: Goal, ask: Ask) -> Proof | None:
    """Infinity is compared, and never subtracted."""
    side, infinity = (goal.lhs, goal.rhs) if goal.rhs in (sp.oo, -sp.oo) else (goal.rhs, goal.lhs)
    if infinity not in (sp.oo, -sp.oo) or has_infinity(side):
        return None
    if sp.Rel(*(each if each == infinity else 0 for each in (goal.lhs, goal.rhs)), goal.relation) is sp.true:
        # To take it for granted that the side exists would be to assume the claim.
        # Nor is a density taken to be bounded at a finite end of its support.
        ends = [end for call in side.atoms(AppliedUndef) for end in support(call.func, goal.context) or ()]
        proof = ask(Goal.exists(side, goal.context)) if all(end.is_infinite for end in ends) else None
        if proof and not any(step.method == "assumption" for step in proof.walk()):
            return Proof("existence", "The other side is finite.", (proof,))
    return None if goal.strict else in_cases(by_divergence, Goal(side, "==", infinity, goal.context), ask)


def doubtful_range(e: sp.Basic, context: Context) -> sp.Expr | None:
    """An outermost sum or product whose number of terms may be negative."""
    totals = (each for each in outer_operators(e) if isinstance(each, sp.Sum | sp.Product))
    return next((each for each in totals if not context.at_most(each.limits[-1][1], each.limits[-1][2] + 1)), None)


def by_either_order(goal: Goal, ask: Ask) -> Proof | None:
    """A reversed range is empty to some authors, and to others it counts the terms in between backwards."""
    if (total := doubtful_range(sp.Tuple(goal.lhs, goal.rhs), goal.context)) is None:
        return None
    body, k, low, high = outermost(total)
    forward, backward = (goal.context.assuming(test(high - low + 1, 0, evaluate=False)) for test in (sp.Ge, sp.Lt))
    if not forward.at_most(low, high + 1) or not backward.at_most(high + 1, low):
        return None
    if not (ordinary := ask(goal.within(forward))):
        return None
    between = total.func(body, (k, high + 1, low - 1))
    readings = {"empty": sp.S.Zero, "minus the sum of the terms between its ends": -between}
    if isinstance(total, sp.Product):
        readings = {"empty": sp.S.One, "1 over the product of the factors between its ends": 1 / between}
    for reading, value in readings.items():
        lhs, rhs = (side.xreplace({total: value}) for side in (goal.lhs, goal.rhs))
        if reversed_case := ask(Goal(lhs, goal.relation, rhs, backward)):
            sentence = f"Where {written(high)} < {written(low - 1)}, {written(total)} is {reading}."
            return Proof("case split", "", (ordinary, reversed_case), assumes=(sentence,))
    return None
