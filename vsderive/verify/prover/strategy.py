"""Which methods are tried on which goal, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.language.doubtful import hides_a_sign
from vsderive.language.expectation import Law
from vsderive.verify.prover.algebra.cases import in_cases
from vsderive.verify.prover.algebra.continuity import nonzero_divisors
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.calculus.edge_cases import by_either_order, by_infinite_side, doubtful_range
from vsderive.verify.prover.calculus.existence import by_each_operator
from vsderive.verify.prover.core import Ask, Goal, Method, Proof, Search, by_subgoals
from vsderive.verify.prover.core.expressions import MATRICES, has_infinity
from vsderive.verify.prover.core.goal import INEQUALITIES
from vsderive.verify.prover.core.search import SearchMethod, attempt
from vsderive.verify.prover.core.signs.coefficients import by_ordering, by_shifting
from vsderive.verify.prover.core.signs.factors import by_factors, evident
from vsderive.verify.prover.core.signs.naming import by_naming
from vsderive.verify.prover.core.signs.squares import by_squares
from vsderive.verify.prover.core.signs.sturm import by_sturm
from vsderive.verify.prover.equalities.derivatives import by_derivative, by_order
from vsderive.verify.prover.equalities.direct import by_integer_part, directly
from vsderive.verify.prover.equalities.induction import by_induction
from vsderive.verify.prover.inequalities.convexity import by_convexity
from vsderive.verify.prover.inequalities.eigenvalues import by_eigenvalues
from vsderive.verify.prover.inequalities.holder import by_holder
from vsderive.verify.prover.inequalities.induction import by_inequality_induction
from vsderive.verify.prover.inequalities.inner_products import by_inner_products
from vsderive.verify.prover.inequalities.integral_test import by_integral_test
from vsderive.verify.prover.inequalities.jensen import by_jensen
from vsderive.verify.prover.inequalities.means import by_means
from vsderive.verify.prover.inequalities.monotonicity import by_monotonicity, by_splitting
from vsderive.verify.prover.inequalities.multipliers import by_multipliers
from vsderive.verify.prover.inequalities.powers import (
    by_logarithms,
    by_logarithms_of_products,
    by_raising,
    by_splitting_logarithms,
)
from vsderive.verify.prover.inequalities.restatements import by_cases, by_equations, by_terms
from vsderive.verify.prover.inequalities.series import by_power_series
from vsderive.verify.prover.inequalities.stirling import by_gamma_recurrence, by_stirling
from vsderive.verify.prover.inequalities.subdivision import by_enclosure, by_subdivision
from vsderive.verify.prover.inequalities.termwise import by_completing, by_integrands, by_linearity, by_tangents
from vsderive.verify.prover.matrices.blocks import by_blocks
from vsderive.verify.prover.matrices.contraction import by_contraction
from vsderive.verify.prover.matrices.entries import by_entries
from vsderive.verify.prover.matrices.words import by_words
from vsderive.verify.prover.orders.central_limit import by_limit_of_a_chance, by_square, by_transforms
from vsderive.verify.prover.orders.derivative_order import by_derivative_order, high_derivatives
from vsderive.verify.prover.orders.remainders import by_orders, is_about_orders
from vsderive.verify.prover.probability import routing as probability

Attempt = Callable[[], Proof | None]
EFFORT = 500  # subgoals of one inequality

_ALGEBRAIC: list[SearchMethod] = [evident, by_sturm, by_factors, by_squares, by_means, by_ordering]
INEQUALITY_METHODS: list[SearchMethod] = [
    *(by_enclosure, evident, by_equations, by_naming, by_sturm, by_means, by_factors, by_squares, by_ordering),
    *(by_shifting, by_cases, by_splitting_logarithms, by_raising),
    *(by_integrands, by_tangents, by_holder, by_jensen, by_inner_products, by_eigenvalues, by_linearity),
    *(by_multipliers, by_gamma_recurrence, by_stirling, by_subdivision, by_logarithms_of_products),
    *(by_monotonicity, by_power_series, by_convexity, by_logarithms, by_terms),
    *(by_inequality_induction, by_completing, by_integral_test, by_splitting),
]
EQUALITY_METHODS: list[Method] = [directly, by_induction, by_derivative, by_order, by_integer_part]


def attempts(goal: Goal) -> Iterator[Attempt]:
    """The ways to try, cheapest first, so that the caller can give each a share of its time."""
    if not (is_about_orders(goal) or probability.is_about_chance(goal)):
        goal = goal.within(goal.context.assuming(*nonzero_divisors(sp.Tuple(goal.lhs, goal.rhs))))
    for method in _methods_for(goal):
        yield partial(_with_existence, method, goal)


def prove(goal: Goal) -> Proof | None:
    if goal.relation == "exists":
        return _exists(goal)
    return next(filter(None, (each() for each in attempts(goal))), None)


def _methods_for(goal: Goal) -> Iterator[Method]:
    sides, relation = sp.Tuple(goal.lhs, goal.rhs), goal.relation
    if relation != "exists" and sides.has(sp.Derivative) and high_derivatives(sides):
        yield by_derivative_order
    if is_about_orders(goal):
        yield from [] if hides_a_sign(sides) else [by_orders]
        yield from [by_square, by_transforms] if relation == "->d" and isinstance(goal.rhs, Law) else []
        return
    if probability.is_about_chance(goal):
        yield from probability.methods_for(goal)
        yield from [by_limit_of_a_chance] if isinstance(goal.lhs, sp.Limit) else []
        return
    if hides_a_sign(sides):
        return
    if relation == "exists":
        yield by_each_operator
    elif has_infinity(sides):
        yield by_infinite_side
    elif doubtful_range(sides, goal.context):
        yield by_either_order
    else:
        if relation in INEQUALITIES:
            yield _by_search
            yield _by_search_on_closed_forms
        if relation in ("==", "<=", ">="):
            yield from (by_contraction, by_blocks) if sides.has(*MATRICES) else ()
            methods = [by_words, by_entries] if sides.has(*MATRICES) else EQUALITY_METHODS
            yield from (partial(_as_equality, method) for method in methods)


def _with_existence(method: Method, goal: Goal) -> Proof | None:
    """A method reasons about operators as numbers, so its proof counts only if they are."""
    proof, sides = attempt(method, goal, prove), sp.Tuple(goal.lhs, goal.rhs)
    if not proof or goal.relation == "exists" or has_infinity(sides) or not sides.has(*OPERATORS):
        return proof
    if method is by_either_order:
        return proof
    goals = [Goal.exists(part, goal.context) for part in sides if part.has(*OPERATORS)]
    found = by_subgoals(prove, goals, "")
    return found and replace(proof, steps=(*proof.steps, *found.steps))


@lru_cache(maxsize=1024)
def _exists(goal: Goal) -> Proof | None:
    return next(filter(None, (attempt(method, goal, prove) for method in _methods_for(goal))), None)


def _as_equality(method: Method, goal: Goal, ask: Ask) -> Proof | None:
    if method in EQUALITY_METHODS:
        return in_cases(method, Goal.zero(goal.lhs - goal.rhs, goal.context), _ask_directly)
    return method(replace(goal, relation="=="), _ask_directly)


def _ask_directly(goal: Goal) -> Proof | None:
    """The subgoals of an equality go to the first method alone, so that no induction starts another."""
    return attempt(partial(in_cases, directly), goal, prove)


def _by_search(goal: Goal, ask: Ask) -> Proof | None:
    # Calculus only wastes time on a polynomial that algebra can settle.
    if goal.gap.is_rational_function() and (proof := Search.deepening(goal, _ALGEBRAIC, (3,), 30, ask)):
        return proof
    return Search.deepening(goal, INEQUALITY_METHODS, (0, 1, 2, 3, 4, 6, 9), EFFORT, ask)


def _by_search_on_closed_forms(goal: Goal, ask: Ask) -> Proof | None:
    gap = closed_form(goal.gap, goal.context)
    return _by_search(goal.about(gap), ask) if gap != goal.gap and not has_infinity(gap) else None
