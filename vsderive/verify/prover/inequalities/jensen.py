"""Jensen's inequality for integrals and sums. It gives the inequality of the means for any number of terms."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations, product

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_smooth
from vsderive.verify.prover.core import Goal, Proof, Search, is_opaque, stand_in
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.inequalities.termwise import Family, families


def by_jensen(goal: Goal, ask: Search) -> Proof | None:
    """The mean of a convex function of g exceeds that function of the mean of g, by some slack >= 0."""
    goal = goal.about(goal.gap.replace(_is_positive_product, _as_exponential))
    for family in families(goal) if ask.depth > 0 else ():
        weights = [pair for pair in family.weights().items() if goal.context.is_positive(pair[1])]
        for (outer, inner), (weight, total) in product(permutations(list(family.bodies)[:4], 2), weights):
            for value, convex in _with_slack(outer, inner, weight, total, family):
                rest = goal.about(sp.expand(goal.gap.xreplace({outer: value}), multinomial=False))
                if proof := ask.by("Jensen's inequality", f"{written(outer)} equals {written(value)}.", *convex, rest):
                    return proof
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
    outer: sp.Expr, inner: sp.Expr, weight: sp.Expr, total: sp.Expr, family: Family
) -> Iterator[tuple[sp.Expr, list[Goal]]]:
    """Values of the outer total, each with the convexity that it needs."""
    argument, slack = family.bodies[inner] / weight, stand_in(outer, "slack", "nonnegative")
    y = stand_in(inner, "argument", "positive" if family.context.is_positive(argument) else "real")
    function = (family.bodies[outer] / weight).subs(argument, y)
    if sp.Mul(*map(sp.Abs, sp.Mul.make_args(argument))) == family.bodies[outer] / weight:  # |a| |b| is |a b|
        yield sp.Abs(inner) + slack, []
    if function.has(*family.variables) or not function.has(y) or is_opaque(function):
        return
    if function.subs(y, argument) != family.bodies[outer] / weight:
        return
    if function == sp.Abs(y):
        yield sp.Abs(inner) + slack, []
    elif is_smooth(function, y, family.context):
        for side in (1, -1):
            convex = Goal.sign(side * function.diff(y, 2), False, family.context)
            yield total * (function.xreplace({y: inner / total}) + side * slack), [convex]
