"""Comparisons, their connectives, and formulas by cases."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy as sp

from vsderive.language import matrices
from vsderive.language.doubtful import OPERATORS, applied, is_doubtful
from vsderive.language.tree import Node

if TYPE_CHECKING:
    from vsderive.language.builder import Builder

COMPARISONS = {"Eq": "==", "Ne": "!=", "Le": "<=", "Lt": "<", "Ge": ">=", "Gt": ">"}


def condition(builder: "Builder", node: Node) -> sp.Basic:
    result = builder.build(node)
    if isinstance(result, sp.Expr):
        raise node.error("expected a condition, such as x > 0")
    return result


def compare(builder: "Builder", node: Node) -> sp.Basic:
    relation = COMPARISONS.get(node.value, node.value)
    left, right = matrices.alike(builder, node.children)
    left, right = matrices.comparable(left, right, relation, node)
    # To settle a comparison sympy evaluates it in floating point, which it cannot be trusted to do for these.
    unsafe = matrices.is_matrix(left) or (left - right).has(*OPERATORS) or is_doubtful(left - right)
    return sp.Rel(left, right, relation, evaluate=not unsafe)


def connect(builder: "Builder", node: Node, connective: Callable[..., sp.Basic]) -> sp.Basic:
    return connective(*(condition(builder, part) for part in node.children))


def _piecewise(builder: "Builder", node: Node) -> sp.Expr:
    branches, untaken = [], sp.true
    for branch in node.children:
        if branch.kind not in ("tuple", "list") or len(branch.children) != 2:
            raise branch.error("a branch is a pair", "Write Piecewise((value, condition), (value, True)).")
        with builder.inside(where=builder.place.where & untaken):
            applies = condition(builder, branch.children[1])
        with builder.inside(where=builder.place.where & untaken & applies):
            branches.append((builder.scalar(branch.children[0]), applies))
        untaken &= ~applies
    builder.require(node, sp.S.Zero, "nonzero", untaken)  # where no branch applies, there is no value
    return applied(sp.Piecewise, *(sp.Tuple(*branch) for branch in branches))


def _indicator(builder: "Builder", node: Node) -> sp.Expr:
    return applied(lambda holds: sp.Piecewise((1, holds), (0, True)), condition(builder, node.children[0]))


FORMS: dict[str, Any] = {
    "Piecewise": (_piecewise, 1, 20),
    "Indicator": (_indicator, 1, 1),
    "And": (partial(connect, connective=sp.And), 1, 20),
    "Or": (partial(connect, connective=sp.Or), 1, 20),
    "Not": (partial(connect, connective=sp.Not), 1, 1),
    **dict.fromkeys(COMPARISONS, (compare, 2, 2)),
}
