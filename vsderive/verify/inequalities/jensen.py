"""Jensen's inequality for integrals and sums. It gives the inequality of the means for any number of terms."""

from __future__ import annotations

from itertools import permutations

import sympy as sp

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque
from vsderive.verify.inequalities.intervals import is_continuous, stand_in
from vsderive.verify.inequalities.termwise import Family, families


def by_jensen(goal: Goal, search: Search) -> Proof | None:
    """The mean of a convex function of g exceeds that function of the mean of g, by some slack >= 0."""
    if search.depth <= 0:
        return None
    goal = goal.about(goal.expression.replace(_is_positive_product, _as_exponential))
    for family in families(goal):
        for outer, inner in permutations(list(family.bodies)[:4], 2):
            for weight, total in family.weights().items():
                if (
                    goal.context.is_positive(total)
                    and (value := _with_slack(outer, inner, weight, total, family, search)) is not None
                ):
                    expression = sp.expand(goal.expression.xreplace({outer: value}), multinomial=False)
                    if search.shows(goal.about(expression)):
                        return Proof("Jensen's inequality")
    return None


def _is_positive_product(node: sp.Basic) -> bool:
    return (
        isinstance(node, sp.Product)
        and len(node.limits) == 1
        and not node.has(sp.oo)
        and bool(node.function.is_positive)
    )


def _as_exponential(node: sp.Product) -> sp.Expr:
    return sp.exp(sp.Sum(sp.log(node.function), *node.limits))


def _with_slack(
    outer: sp.Expr, inner: sp.Expr, weight: sp.Expr, total: sp.Expr, family: Family, search: Search
) -> sp.Expr | None:
    argument = family.bodies[inner] / weight
    sign = "positive" if family.context.is_positive(argument) else "real"
    y = stand_in(inner, "argument", sign)
    function = (family.bodies[outer] / weight).subs(argument, y)
    if function.has(*family.variables) or not function.has(y) or is_opaque(function):
        return None
    if function.subs(y, argument) != family.bodies[outer] / weight:
        return None
    if isinstance(function, sp.Abs) and function.args[0] == y:
        return sp.Abs(inner) + stand_in(outer, "slack", "nonnegative")
    if not is_continuous(function, family.context, analytic_in=y):
        return None
    for direction in (1, -1):
        if search.shows(Goal(direction * function.diff(y, 2), False, family.context)):
            slack = direction * stand_in(outer, "slack", "nonnegative")
            return total * (function.xreplace({y: inner / total}) + slack)
    return None
