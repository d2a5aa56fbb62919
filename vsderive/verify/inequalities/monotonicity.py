"""A function is least at an end, or at a turning point, if its derivative has the right signs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import sympy as sp

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque, is_plausible, sampled
from vsderive.verify.inequalities.intervals import Line
from vsderive.verify.inequalities.signs import factors_of
from vsderive.verify.methods.facts import NoProof
from vsderive.verify.roots import roots_of

_INVERSE_FUNCTIONS = (sp.log, sp.atan, sp.asin, sp.acos, sp.atanh, sp.asinh, sp.erf, sp.erfc)
_LARGEST = 150


def smooth_lines(goal: Goal, search: Search) -> Iterator[Line]:
    """The goal along each variable in which it is analytic; first with a logarithm freed of its factor."""
    if search.depth <= 0 or is_opaque(goal.expression) or sp.count_ops(goal.expression) > _LARGEST:
        return
    for symbol in sorted(goal.symbols, key=lambda symbol: bool(symbol.is_integer))[:5]:
        if symbol.is_integer and any(call.has(symbol) for call in goal.expression.atoms(sp.gamma, sp.factorial)):
            continue  # induction does better
        line = Line.through(goal, symbol)
        yield from (form for form in (*_freed(line), line) if form.is_smooth())


def _freed(line: Line) -> Iterator[Line]:
    expression, x = line.goal.expression, line.variable
    calls = [call for call in sp.ordered(expression.atoms(*_INVERSE_FUNCTIONS)) if call.has(x)]
    if calls:
        name = sp.Dummy()
        named = expression.xreplace({calls[0]: name})
        factor = named.diff(name)
        for sign in (1, -1) if factor.has(x) and not factor.has(name) else ():
            if line.goal.context.is_positive(sign * factor):
                yield line.about(sign * (calls[0] + named.xreplace({name: sp.S.Zero}) / factor))


def slope(line: Line, direction: int = 1, strict: bool = False) -> Goal:
    inside = line.interior
    return inside.goal.about(direction * inside.goal.expression.diff(inside.variable), strict)


def by_monotonicity(goal: Goal, search: Search) -> Proof | None:
    for line in smooth_lines(goal, search):
        for side in (-1, 1):
            if _rises_from(line, side, search):
                change = "rises from its lower" if side < 0 else "falls towards its upper"
                return Proof("monotonicity", f"In {line.variable.name}, the gap {change} end, where it holds.")
        for point in islice(filter(line.surrounds, turning_points(line)), 3):
            left, right = line.halves(point)
            is_plausible_turn = is_plausible(slope(left, -1)) and is_plausible(slope(right))
            if is_plausible_turn and _rises_from(left, 1, search) and _rises_from(right, -1, search):
                return Proof(
                    "monotonicity", f"In {line.variable.name}, the gap falls to one least value and then rises."
                )
    return None


def _rises_from(line: Line, side: int, search: Search) -> bool:
    rising = slope(line, -side)
    if not is_plausible(rising):
        return False
    try:
        start = line.end(side)
    except NoProof:
        return False
    if search.shows_all(start, rising):
        return True
    if not (line.goal.strict and line.is_open(side)):
        return False
    # An analytic function of one variable that is monotone and not constant is strictly monotone.
    is_moving = (
        len(rising.symbols) <= 1
        and rising.symbols == line.interior.goal.symbols
        and any(v > 0 for v in sampled(rising))
    )
    return search.shows_all(start.about(start.expression, False), rising.about(rising.expression, not is_moving))


def turning_points(line: Line) -> Iterator[sp.Expr]:
    """Guesses at where the derivative vanishes. They need not be right: the signs on each side are proved."""
    x, found = line.variable, set()
    derivative = line.goal.expression.diff(x)
    others = [symbol for symbol in line.goal.symbols if symbol != x]
    for guess in (sp.S.Zero, sp.S.One, *others, *(-other for other in others if not other.is_nonnegative)):
        there = derivative.xreplace({x: guess})
        values = [] if there.has(sp.nan, sp.zoo) else sampled(Goal(there, False, line.others))
        if values and not any(value > 0 or value < 0 for value in values):
            found.add(guess)
            yield guess
    for factor in factors_of(derivative):
        yield from (root for root in roots_of(factor.base if factor.is_Pow else factor, x) if root not in found)


def by_splitting(goal: Goal, search: Search) -> Proof | None:
    """Cut a variable's interval at an excluded point, at a pole, or where the behaviour near the origin ends."""
    if search.depth <= 1 or is_opaque(goal.expression) or len(goal.symbols) > 2 or goal.expression.has(sp.Piecewise):
        return None
    for symbol in goal.symbols:
        line = Line.through(goal, symbol)
        gaps = [fact.lhs - fact.rhs for fact in goal.context.facts if isinstance(fact, sp.Ne)]
        gaps += [power.base for power in sp.ordered(goal.expression.atoms(sp.Pow)) if power.exp.is_negative]
        holes = [root for gap in gaps for root in roots_of(gap, symbol) if gap.xreplace({symbol: root}) == 0]
        cuts = [(hole, True) for hole in dict.fromkeys(holes)]
        if len(goal.symbols) == 1 and not goal.expression.is_rational_function(symbol):
            cuts += [(sp.S(point), False) for point in (0, 1, 3, -1)]
        for point, is_open in islice((cut for cut in cuts if line.surrounds(cut[0])), 2):
            if search.shows_all(*(half.goal for half in line.halves(point, is_open))):
                return Proof("monotonicity", f"The two sides of {symbol.name} = {point} were shown separately.")
    return None
