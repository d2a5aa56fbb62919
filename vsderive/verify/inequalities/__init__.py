"""Proofs that an expression is positive, or not negative. Each method has its own file.

A method takes a `Goal` and a `Search`, and returns a `Proof` or None. It hands its subgoals back to the search.
"""

from functools import lru_cache

import sympy as sp

from vsderive.verify.context import Context, Proof
from vsderive.verify.inequalities.coefficients import by_ordering, by_shifting
from vsderive.verify.inequalities.convexity import by_convexity
from vsderive.verify.inequalities.eigenvalues import by_eigenvalues
from vsderive.verify.inequalities.goal import Goal, Method, Search, is_opaque
from vsderive.verify.inequalities.holder import by_holder
from vsderive.verify.inequalities.induction import by_induction
from vsderive.verify.inequalities.inner_products import by_inner_products
from vsderive.verify.inequalities.integral_test import by_integral_test
from vsderive.verify.inequalities.jensen import by_jensen
from vsderive.verify.inequalities.known_bounds import by_known_bounds
from vsderive.verify.inequalities.means import by_means
from vsderive.verify.inequalities.moduli import in_real_terms
from vsderive.verify.inequalities.monotonicity import by_monotonicity, by_splitting
from vsderive.verify.inequalities.multipliers import by_multipliers
from vsderive.verify.inequalities.powers import (
    by_exponentiating,
    by_logarithms,
    by_logarithms_of_products,
    by_raising,
    by_splitting_logarithms,
    by_substitution,
)
from vsderive.verify.inequalities.series import by_series
from vsderive.verify.inequalities.signs import by_factors, by_terms, evident
from vsderive.verify.inequalities.squares import by_squares
from vsderive.verify.inequalities.stirling import by_recurrence, by_stirling
from vsderive.verify.inequalities.sturm import by_sturm
from vsderive.verify.inequalities.subdivision import by_enclosure, by_subdivision
from vsderive.verify.inequalities.termwise import by_completing, by_integrands, by_linearity, by_tangents
from vsderive.verify.inequalities.unknowns import by_cases, by_equations, by_naming

EFFORT = 500  # subgoals

# Cheap enough for the many side conditions of other proofs.
_QUICK: list[Method] = [evident, by_naming, by_sturm, by_factors, by_shifting, by_squares]
_ALGEBRAIC: list[Method] = [evident, by_sturm, by_factors, by_squares, by_means, by_ordering]

METHODS: list[Method] = [
    by_enclosure,
    evident,
    by_equations,
    by_naming,
    by_sturm,
    by_means,
    by_factors,
    by_squares,
    by_ordering,
    by_shifting,
    by_cases,
    by_splitting_logarithms,
    by_exponentiating,
    by_raising,
    by_integrands,
    by_tangents,
    by_holder,
    by_jensen,
    by_inner_products,
    by_eigenvalues,
    by_linearity,
    by_multipliers,
    by_recurrence,
    by_known_bounds,
    by_stirling,
    by_subdivision,
    by_logarithms_of_products,
    by_monotonicity,
    by_series,
    by_convexity,
    by_logarithms,
    by_substitution,
    by_terms,
    by_induction,
    by_completing,
    by_integral_test,
    by_splitting,
]


def prove_sign(expression: sp.Expr, strict: bool, context: Context) -> Proof | None:
    """A proof that the expression is >= 0, or > 0 if strict, at every allowed point where it is defined."""
    goal = Goal(expression if is_opaque(expression) else in_real_terms(expression), strict, context)
    # Calculus only wastes time on a polynomial that algebra can settle.
    if expression.is_rational_function() and (proof := Search.deepening(goal, _ALGEBRAIC, depths=(3,), effort=30)):
        return proof
    return Search.deepening(goal, METHODS, depths=(0, 1, 2, 3, 4, 6, 9), effort=EFFORT)


@lru_cache(maxsize=8192)
def has_sign(expression: sp.Expr, strict: bool, context: Context) -> bool:
    goal = Goal(expression, strict, context)
    if not expression.is_Add and evident(goal):
        return True
    return Search.deepening(goal, _QUICK, depths=(1,), effort=12) is not None
