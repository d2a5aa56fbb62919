"""Which goals are about chance, and the methods for those, cheapest first."""

from functools import partial

import sympy as sp

from vsderive.language import Remainder
from vsderive.language.expectation import EXPECTATIONS, Law
from vsderive.verify.prover.core import Goal, Method
from vsderive.verify.prover.core.expressions import has_infinity
from vsderive.verify.prover.core.goal import INEQUALITIES
from vsderive.verify.prover.probability.assumed import moment_facts
from vsderive.verify.prover.probability.events import by_cells
from vsderive.verify.prover.probability.laws import by_density, by_normal_forms, by_transform
from vsderive.verify.prover.probability.moments import by_moments
from vsderive.verify.prover.probability.outcomes import by_outcomes
from vsderive.verify.prover.probability.pivots import by_normal_sample, by_projection
from vsderive.verify.prover.probability.products import by_cauchy_schwarz, by_holder
from vsderive.verify.prover.probability.tails import by_tail_bound


def is_about_chance(goal: Goal) -> bool:
    if goal.context.scope is None:
        return False
    has_facts = bool(goal.context.scope.random and moment_facts(goal.context))
    return has_facts or sp.Tuple(goal.lhs, goal.rhs).has(Law, *EXPECTATIONS)


def methods_for(goal: Goal) -> list[Method]:
    if isinstance(goal.rhs, Law):
        methods: list[Method] = [
            by_normal_forms,
            by_projection,
            by_normal_sample,
            partial(by_density, count=1),
            by_transform,
            partial(by_density, count=2),
        ]
        return methods if goal.relation == "~" else []
    is_infinite = has_infinity(sp.Tuple(goal.lhs, goal.rhs))
    if isinstance(goal.lhs, sp.MatrixExpr) or is_infinite or sp.Tuple(goal.lhs, goal.rhs).has(Remainder):
        return [by_moments]
    if goal.relation in INEQUALITIES:
        return [by_moments, by_tail_bound, by_cells, by_cauchy_schwarz, by_holder, by_outcomes]
    return [by_moments, by_cells, by_outcomes] if goal.relation == "==" else [by_moments]
