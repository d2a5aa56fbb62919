"""Where the numerical methods cannot reach, a sound closed form can still show that a claim is false."""

from __future__ import annotations

from dataclasses import replace

from vsderive.verify.context import Context
from vsderive.verify.methods import closed_form
from vsderive.verify.refuter import Refuter
from vsderive.verify.refuter.comparison import Comparison, Outcome, State


def in_general(refuter: Refuter) -> tuple[Refuter, Outcome] | None:
    """A refuter of the claim in closed form, and the point at which that fails."""
    claim, context = refuter.claim, refuter.space.context
    lhs, rhs = (closed_form(side, context) for side in (claim.lhs, claim.rhs))
    if (lhs, rhs) == (claim.lhs, claim.rhs):
        return None
    closed = Refuter(replace(claim, lhs=lhs, rhs=rhs), context)
    found = closed.quick()
    if not found or found.state is not State.FAILS:
        return None
    # The closed form is not trusted against a direct evaluation.
    held = (outcome.point for outcome in refuter.outcomes.values() if outcome.state is State.HOLDS)
    return None if any(closed.examine(point).refutes for point in held) else (closed, found)


def at_simple_points(refuter: Refuter) -> Outcome | None:
    """A closed form may exist only once the parameters are numbers."""
    claim, space = refuter.claim, refuter.space
    if not space.symbols or space.functions or space.matrices or claim.remainder is not None:
        return None
    for point in sorted(space.points(12, "special"), key=lambda point: len(str(point.key)))[:6]:
        if refuter.examine(point).state is State.UNKNOWN:
            lhs, rhs = (closed_form(space.exactly(side, point), Context()) for side in (claim.lhs, claim.rhs))
            outcome = Comparison(replace(claim, lhs=lhs, rhs=rhs), space.context).at(point)
            if outcome.state is State.FAILS:
                return outcome
    return None
