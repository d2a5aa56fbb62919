"""A concave function, or one that only rises and then falls, is least at an end. Two-point Jensen is a case."""

from __future__ import annotations

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_plausible
from vsderive.verify.inequalities.intervals import Line
from vsderive.verify.inequalities.monotonicity import slope, smooth_lines
from vsderive.verify.inequalities.signs import sign_core
from vsderive.verify.methods.facts import NoProof


def by_convexity(goal: Goal, search: Search) -> Proof | None:
    for line in smooth_lines(goal, search):
        rate = slope(line)
        # The derivative changes sign at most once, from + to -, if it or a factor with its sign decreases.
        for factor in dict.fromkeys((rate.expression, sign_core(rate))):
            signed = line.interior.about(factor)
            if is_plausible(slope(signed, -1)) and signed.is_smooth() and _holds_between_ends(line, signed, search):
                return _proof(line)
        if search.depth > 1 and any(_arches(line, side, search) for side in (-1, 1)):
            return _proof(line)
    return None


def _proof(line: Line) -> Proof:
    return Proof("convexity", f"In {line.variable.name}, the gap is least at an end, and it holds at both.")


def _arches(line: Line, side: int, search: Search) -> bool:
    """The slope away from one end is concave and starts out nonnegative, so it turns negative once at most."""
    inside = line.interior
    rate = inside.about(-side * inside.goal.expression.diff(inside.variable), False)
    bend = rate.goal.about(-rate.goal.expression.diff(inside.variable, 2))
    try:
        return is_plausible(bend) and search.shows_all(line.end(-1), line.end(1), rate.end(side), bend)
    except NoProof:
        return False


def _holds_between_ends(line: Line, signed: Line, search: Search) -> bool:
    try:
        ends = {side: line.end(side) for side in (-1, 1)}
    except NoProof:
        return False
    if search.shows_all(*ends.values(), slope(signed, -1)):
        return True
    weakened = [end.about(end.expression, not line.is_open(side)) for side, end in ends.items()]
    return line.goal.strict and search.shows_all(*weakened, slope(signed, -1, strict=True))
