"""Comparisons, their connectives, and formulas by cases."""

from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.language import matrices
from vsderive.language.lowering import lower
from vsderive.language.requirements import Requirement, requirements
from vsderive.language.terms import ONE, TRUE, ZERO, Term, compared, times
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder

COMPARISONS = {"Eq": "==", "Ne": "!=", "Le": "<=", "Lt": "<", "Ge": ">=", "Gt": ">"}


def condition(builder: "Builder", node: Node) -> Term:
    term = builder.build(node)
    if isinstance(lower(term), sp.Expr):
        raise node.error("expected a condition, such as x > 0")
    return term


def compare(builder: "Builder", node: Node) -> Term:
    relation = COMPARISONS.get(node.value, node.value)
    left, right = matrices.alike(builder, node.children)
    left, right = matrices.comparable(left, right, relation, node)
    return compared(left, relation, right)


def connect(builder: "Builder", node: Node, connective: str) -> Term:
    return Term(connective, None, tuple(condition(builder, part) for part in node.children))


def _piecewise(builder: "Builder", node: Node) -> Term:
    parts = []
    for branch in node.children:
        if branch.kind not in ("tuple", "list") or len(branch.children) != 2:
            raise branch.error("a branch is a pair", "Write Piecewise((value, condition), (value, True)).")
        parts += [builder.scalar(branch.children[0]), condition(builder, branch.children[1])]
    return Term("cases", node.children[0].value if len(parts) > 2 else None, tuple(parts))


def _indicator(builder: "Builder", node: Node) -> Term:
    return Term("cases", None, (ONE, condition(builder, node.children[0]), ZERO, TRUE))


def product(factors: list[Term]) -> Term:
    """Where an indicator is 0, the other factors need have no value, as in sqrt(1 - u**2)*Indicator(u**2 < 1)."""
    for place, factor in enumerate(factors):
        if factor.kind == "cases" and (factor.args[0], *factor.args[2:]) == (ONE, ZERO, TRUE):
            others, holds = times(*factors[:place], *factors[place + 1 :]), factor.args[1]
            if any(_may_guard(holds, need) for need in requirements(others)):
                return Term("cases", None, (product([*factors[:place], *factors[place + 1 :]]), holds, ZERO, TRUE))
    return times(*factors)


def _may_guard(condition: Term, need: Requirement) -> bool:
    """Other products stay as they are, since the prover does more with a factor than with cases."""
    shared = need.source.free & condition.free
    is_about_it = not set(need.source.parts("declared")).isdisjoint(condition.parts("declared"))
    if need.need == "nonnegative" and (is_about_it or any(not symbol.is_integer for symbol in shared)):
        return True
    is_known = not need.source.has("declared", "moment", "matrix")
    return need.need in ("nonnegative", "nonzero") and is_known and bool(shared) and shared == condition.free


FORMS: dict[str, Any] = {
    "Piecewise": (_piecewise, 1, 20),
    "Indicator": (_indicator, 1, 1),
    "And": (partial(connect, connective="and"), 1, 20),
    "Or": (partial(connect, connective="or"), 1, 20),
    "Not": (partial(connect, connective="not"), 1, 1),
    **dict.fromkeys(COMPARISONS, (compare, 2, 2)),
}
