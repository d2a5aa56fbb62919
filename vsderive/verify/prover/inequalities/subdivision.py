"""Arb enclosures: of a constant, and of a function over the pieces of a box."""

from __future__ import annotations

import sympy as sp
from flint import arb, ctx, fmpq

from vsderive.evaluation import Setting, compiled
from vsderive.functions import breaks
from vsderive.functions.balls import Imprecise, NoValue, Value, ball, between
from vsderive.verify.prover.core import Goal, Line, NoProof, Proof, Search, is_opaque

_MOST_BOXES = 3000


def by_enclosure(goal: Goal, ask: Search) -> Proof | None:
    if goal.gap.free_symbols or goal.gap.has(sp.Limit, sp.oo, -sp.oo, sp.core.function.AppliedUndef):
        return None
    for precision in (128, 320) if goal.gap.has(sp.Integral) else (128, 1024, 16_000):
        setting = Setting(work_left=3_000_000)
        try:
            with ctx.workprec(precision):
                value = compiled(goal.gap)(setting, {})
        except Imprecise:
            continue
        except NoValue:
            return None
        if not setting.is_rigorous or type(value) not in (fmpq, arb) or value < 0:
            return None
        if value > 0 or (value == 0 and not goal.strict):
            return Proof("interval arithmetic", "A rigorous enclosure of the gap has the right sign.")
    return None


def by_subdivision(goal: Goal, ask: Search) -> Proof | None:
    """It works only where the gap stays clear of zero; the other methods deal with points of equality."""
    if not 1 <= len(goal.symbols) <= 3 or is_opaque(goal.gap) or any(s.is_integer for s in goal.symbols):
        return None
    with ctx.workprec(80):
        boxes = [[_side(goal, symbol) for symbol in goal.symbols]]
        enclose = _Enclosure(goal)
        for _ in range(_MOST_BOXES if ask.depth > 0 else 40):
            box = boxes.pop()
            if not enclose.is_positive(box):
                axis = max(range(len(box)), key=lambda a: box[a][1] - box[a][0])
                low, high = box[axis]
                if high - low < 2.0**-36:
                    return None
                middle = ((low + high) / 2).mid()
                boxes += [[*box[:axis], half, *box[axis + 1 :]] for half in ((low, middle), (middle, high))]
            if not boxes:
                return Proof("interval subdivision", "A rigorous enclosure of the gap is positive on every piece.")
    return None


def _side(goal: Goal, symbol: sp.Symbol) -> tuple[arb, arb]:
    own, tightest = goal.context.bounds(symbol), Line.through(goal, symbol).bounds
    ends = [b if b.is_number else a for a, b in ((own.low, tightest.low), (own.high, tightest.high))]
    if not all(end.is_number and end.is_finite for end in ends):
        raise NoProof
    try:
        low, high = (ball(compiled(end)(Setting(), {})) for end in ends)
    except NoValue:
        raise NoProof from None
    return low.lower(), high.upper()


class _Enclosure:
    def __init__(self, goal: Goal) -> None:
        self.symbols, self.function = goal.symbols, compiled(goal.gap)
        is_smooth = all(each.kind == "edge" for each in breaks(goal.gap))
        self.slopes = [compiled(goal.gap.diff(symbol)) for symbol in self.symbols] if is_smooth else []

    def is_positive(self, box: list[tuple[arb, arb]]) -> bool:
        wide: dict[sp.Basic, Value] = {s: between(*side) for s, side in zip(self.symbols, box, strict=True)}
        centre = {symbol: value.mid() for symbol, value in wide.items()}
        try:
            if self.function(Setting(), wide) > 0:
                return True
            # The mean value form: its excess shrinks with the square of the width.
            value = self.function(Setting(), centre)
            if value < 0:
                raise NoProof
            changes = [
                slope(Setting(), wide) * (wide[s] - centre[s])
                for s, slope in zip(self.symbols, self.slopes, strict=False)
            ]
            return bool(changes) and sum(changes, value) > 0
        except Imprecise:
            return False
        except NoValue:
            raise NoProof from None
