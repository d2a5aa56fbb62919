"""A function is least at an end, or at a turning point, if its derivative has the right signs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import islice

import sympy as sp

from vsderive.verify.prover.core import Goal, NoProof, Proof, Search, is_opaque
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.core.numbers import sampled
from vsderive.verify.prover.core.search import is_plausible
from vsderive.verify.prover.core.signs.factors import factors_of
from vsderive.verify.prover.inequalities.curves import Curve, smooth_lines
from vsderive.verify.roots import roots_of


def by_monotonicity(goal: Goal, ask: Search) -> Proof | None:
    for line in smooth_lines(goal, ask):
        if proof := _rises_from(line, -1, ask) or _rises_from(line, 1, ask):
            return proof
        for point in islice(filter(line.surrounds, turning_points(line)), 3):
            left, right = line.halves(point)
            falls = is_plausible(left.slope(-1)) and is_plausible(right.slope()) and _rises_from(left, 1, ask)
            if falls and (rises := _rises_from(right, -1, ask)):
                detail = f"The gap falls until {line.variable.name} = {written(point)}, and then rises."
                return Proof("monotonicity", detail, (*falls.steps, *rises.steps))
    return None


def _rises_from(line: Curve, side: int, ask: Search) -> Proof | None:
    rising, change = line.slope(-side), "rises from its lower" if side < 0 else "falls towards its upper"
    step = partial(ask.by, "monotonicity", f"In {line.variable.name}, the gap {change} end, where it holds.")
    if not is_plausible(rising):
        return None
    try:
        start = line.end(side)
    except NoProof:
        return None
    if (proof := step(start, rising)) or not (line.goal.strict and line.is_open(side)):
        return proof
    # An analytic function of one variable that is monotone and not constant is strictly monotone.
    is_alone = len(rising.symbols) <= 1 and rising.symbols == line.interior.goal.symbols
    is_moving = is_alone and any(value > 0 for value in sampled(rising.gap, rising.context))
    return step(start.about(start.gap, False), rising.about(rising.gap, not is_moving))


def turning_points(line: Curve) -> Iterator[sp.Expr]:
    """Guesses at where the derivative vanishes. They need not be right: the signs on each side are proved."""
    x, found = line.variable, set()
    derivative = line.goal.gap.diff(x)
    others = [symbol for symbol in line.goal.symbols if symbol != x]
    if is_opaque(derivative):
        return
    for guess in (sp.S.Zero, sp.S.One, *others, *(-other for other in others if not other.is_nonnegative)):
        there = derivative.xreplace({x: guess})
        values = [] if there.has(sp.nan, sp.zoo) else sampled(there, line.others)
        if values and not any(value > 0 or value < 0 for value in values):
            found.add(guess)
            yield guess
    for factor in factors_of(derivative):
        yield from (root for root in roots_of(factor.base if factor.is_Pow else factor, x) if root not in found)


def by_splitting(goal: Goal, ask: Search) -> Proof | None:
    """Cut a variable's interval at an excluded point, at a pole, or where the behaviour near the origin ends."""
    if ask.depth <= 1 or is_opaque(goal.gap) or len(goal.symbols) > 2 or goal.gap.has(sp.Piecewise):
        return None
    for symbol in goal.symbols:
        line = Curve.through(goal, symbol)
        gaps = [fact.lhs - fact.rhs for fact in goal.context.facts if isinstance(fact, sp.Ne)]
        gaps += [power.base for power in sp.ordered(goal.gap.atoms(sp.Pow)) if power.exp.is_negative]
        holes = [root for gap in gaps for root in roots_of(gap, symbol) if gap.xreplace({symbol: root}) == 0]
        cuts = [(hole, True) for hole in dict.fromkeys(holes)]
        if len(goal.symbols) == 1 and not goal.gap.is_rational_function(symbol):
            cuts += [(sp.S(point), False) for point in (0, 1, 3, -1)]
        for point, is_open in islice((cut for cut in cuts if line.surrounds(cut[0])), 2):
            halves = (half.goal for half in line.halves(point, is_open))
            if proof := ask.by("splitting the range", f"It holds on each side of {symbol.name} = {point}.", *halves):
                return proof
    return None
