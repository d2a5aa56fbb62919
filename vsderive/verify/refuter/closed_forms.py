"""Where the numerical methods cannot reach, a sound closed form can still show that a claim is false."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import sympy as sp

from vsderive.language import OPERATORS, lift
from vsderive.verify.prover import closed_form
from vsderive.verify.refuter import Refuter
from vsderive.verify.refuter.comparison import Comparison, Outcome, State
from vsderive.verify.refuter.points import Point
from vsderive.verify.refuter.space import Space


def in_general(refuter: Refuter) -> tuple[Refuter, Outcome] | None:
    """A refuter of the claim in closed form, and the point at which that fails."""
    claim, context = refuter.claim, refuter.space.context
    lhs, rhs = (closed_form(side, context) for side in (claim.lhs, claim.rhs))
    if _operators(lhs, rhs) >= _operators(claim.lhs, claim.rhs):
        return None
    closed = Refuter(replace(claim, left=lift(lhs), right=lift(rhs)), context)
    found = closed.quick()
    if not found or found.state is not State.FAILS:
        return None
    # The closed form is not trusted against a direct evaluation.
    held = (outcome.point for outcome in refuter.outcomes.values() if outcome.state is State.HOLDS)
    return None if any(closed.examine(point).refutes for point in held) else (closed, found)


def _operators(*sides: sp.Expr) -> int:
    return sum(len(getattr(node, "limits", [node])) for node in sp.Tuple(*sides).atoms(*OPERATORS))


def at_simple_points(refuter: Refuter) -> Outcome | None:
    """A closed form may exist only once the parameters are numbers, and the functions formulas."""
    claim, space = refuter.claim, refuter.space
    if space.is_single_point or space.matrices or not space.has_exact_functions:
        return None
    moving = claim.remainder.args[1] if claim.remainder is not None else None
    direct = Comparison(claim, space.context)  # which may still overrule a closed form
    for point in _simple_points(space):
        known = refuter.outcomes.get(point.key)
        if (known and known.state is not State.UNKNOWN) or direct.value(sp.S.One, point) is None:
            continue
        fixed = replace(point, numbers={symbol: n for symbol, n in point.numbers.items() if symbol != moving})
        sides = (space.exactly(space.concretely(side, point), fixed) for side in (claim.lhs, claim.rhs))
        lhs, rhs = (closed_form(side, space.context) for side in sides)
        if not sp.Tuple(lhs, rhs).has(*OPERATORS):
            outcome = Comparison(replace(claim, left=lift(lhs), right=lift(rhs)), space.context).at(point)
            if outcome.state is State.FAILS and direct.at(point).state in (State.UNKNOWN, State.FAILS):
                return outcome
    return None


def _plainness(point: Point) -> tuple[int, str]:
    text = str(list(point.numbers.values()))
    return len(text), text


def _simple_points(space: Space) -> Iterator[Point]:
    points = sorted(space.points(12, "special"), key=_plainness)
    if not space.functions:
        yield from points[:6]
        return
    choices = zip(*(space.simple_choices(key) for key in space.functions), strict=False)
    for point, shapes in product(points[:2], choices):
        yield replace(point, functions=dict(zip(space.functions, shapes, strict=True)))
