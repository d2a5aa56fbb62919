"""The prover's front door. None means "not shown", never "shown false"."""

from collections.abc import Callable, Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify import methods
from vsderive.verify.inequalities import prove_sign
from vsderive.verify.methods import closed_form, simplified, split_cases
from vsderive.verify.prover.core import Bounds, Context, Goal, Proof

__all__ = [
    "Bounds",
    "Context",
    "Goal",
    "Proof",
    "attempts",
    "closed_form",
    "diverges",
    "exists",
    "prove",
    "simplified",
    "split_cases",
]


def attempts(goal: Goal) -> Iterator[Callable[[], Proof | None]]:
    """The ways to try, cheapest first, so that the caller can give each a share of its time."""
    lhs, relation, rhs, context = goal.lhs, goal.relation, goal.rhs, goal.context
    if relation in ("<", "<=", ">", ">="):
        gap, is_strict = lhs - rhs if ">" in relation else rhs - lhs, "=" not in relation
        yield lambda: prove_sign(gap, is_strict, context)
        if gap.has(*OPERATORS, sp.Derivative):
            yield lambda: prove_sign(closed_form(gap, context), is_strict, context)
    if relation in ("==", "<=", ">="):
        yield from methods.attempts(lhs, rhs, context)


def prove(goal: Goal) -> Proof | None:
    return next(filter(None, (attempt() for attempt in attempts(goal))), None)


def exists(expression: sp.Expr, context: Context) -> Proof | None:
    """A proof that each sum, integral, product and limit of known functions in the expression has a finite value."""
    value = closed_form(expression, context)
    if value.has(sp.zoo, sp.nan) or value.is_infinite:
        return None
    if all(operator.has(AppliedUndef) for operator in value.atoms(*OPERATORS)):
        return Proof("closed forms", "Each has a finite value.")
    return None


def diverges(operator: sp.Expr, context: Context) -> Proof | None:
    """A proof that the sum, integral, product or limit has no finite value at any allowed point."""
    return prove(Goal(operator, "==", sp.oo, context)) or prove(Goal(operator, "==", -sp.oo, context))
