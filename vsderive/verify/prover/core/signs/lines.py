"""One variable's interval, for the methods that move along it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Self

import sympy as sp

from vsderive.verify.prover.core.bounds import Bounds
from vsderive.verify.prover.core.expressions import is_opaque, slope_in, stand_in
from vsderive.verify.prover.core.goal import Goal
from vsderive.verify.prover.core.signs.sets import NONNEGATIVE, NONPOSITIVE

if TYPE_CHECKING:
    from vsderive.verify.prover.core.context import Context


@dataclass(frozen=True)
class Line:
    """A goal seen along one real variable, whose interval is all that the goal's context says about it."""

    goal: Goal
    variable: sp.Symbol
    bounds: Bounds

    @classmethod
    def through(cls, goal: Goal, symbol: sp.Symbol) -> Self:
        """Context that do not give an end are dropped, and an integer becomes a real: both only widen the goal."""
        bounds, rest = _isolated(goal.context, symbol)
        return cls(goal.within(rest), symbol, bounds).part(bounds)

    def part(self, bounds: Bounds) -> Self:
        context, old = self.goal.context, self.variable
        sign = "real"
        for end, is_open, wanted, names in (
            (bounds.low, bounds.low_open, NONNEGATIVE, ("nonnegative", "positive")),
            (bounds.high, bounds.high_open, NONPOSITIVE, ("nonpositive", "negative")),
        ):
            if not end.is_infinite and (signs := context.evident_signs(end)) <= wanted:
                sign = names[is_open or 0 not in signs]
        new = old if old.assumptions0 == sp.Dummy(**{sign: True}).assumptions0 else stand_in(old, "line", sign)
        ranges = (*(pair for pair in context.ranges if pair[0] != old), (new, bounds))
        goal = Goal.sign(self.goal.gap.xreplace({old: new}), self.goal.strict, replace(context, ranges=ranges))
        return type(self)(goal, new, bounds)

    def about(self, expression: sp.Expr, strict: bool | None = None) -> Self:
        return replace(self, goal=self.goal.about(expression, strict))

    @property
    def interior(self) -> Self:
        return self.part(replace(self.bounds, low_open=True, high_open=True))

    @property
    def others(self) -> Context:
        """The context of the other variables."""
        context = self.goal.context
        return replace(context, ranges=tuple(pair for pair in context.ranges if pair[0] != self.variable))

    def is_open(self, side: int) -> bool:
        end, is_open = (
            (self.bounds.low, self.bounds.low_open) if side < 0 else (self.bounds.high, self.bounds.high_open)
        )
        return is_open or bool(end.is_infinite)


@lru_cache(maxsize=4096)
def _isolated(context: Context, symbol: sp.Symbol) -> tuple[Bounds, Context]:
    conditions = [fact for fact in context.facts if fact.has(symbol)]
    rest = replace(context.keeping(lambda fact: not fact.has(symbol)), ranges=())
    for other, bounds in context.ranges:
        if other != symbol and (bounds.low.has(symbol) or bounds.high.has(symbol)):
            conditions += context.conditions_on(other)
            rest = rest.assuming(*(c for c in context.conditions_on(other) if not c.has(symbol)))
        elif other != symbol:
            rest = rest.with_bounds(other, bounds)
    ends: dict[int, list[tuple[sp.Expr, bool]]] = {1: [], -1: []}
    for condition in (*context.conditions_on(symbol), *conditions):
        if (found := _as_end(condition, symbol, rest)) is not None:
            ends[found[0]].append(found[1:])
    if len(ends[1]) * len(ends[-1]) <= 4:
        pairs = ((sp.Gt if a or b else sp.Ge)(high, low, evaluate=False) for low, a in ends[1] for high, b in ends[-1])
        rest = rest.assuming(*(pair for pair in pairs if pair.free_symbols))
    (low, low_open), (high, high_open) = (_tightest(ends[side], side, rest) for side in (1, -1))
    excluded = [fact.lhs - fact.rhs for fact in conditions if isinstance(fact, sp.Ne)]
    low_open, high_open = (
        is_open or (not end.is_infinite and any(gap.xreplace({symbol: end}) == 0 for gap in excluded))
        for end, is_open in ((low, low_open), (high, high_open))
    )
    return Bounds(low, high, low_open, high_open), rest


def _as_end(condition: sp.Basic, symbol: sp.Symbol, rest: Context) -> tuple[int, sp.Expr, bool] | None:
    if not isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le) or is_opaque(condition):
        return None
    gap = condition.gts - condition.lts
    if (slope := slope_in(gap, symbol)) is None:
        return None
    signs = rest.evident_signs(slope)
    if len(signs) != 1 or 0 in signs:
        return None
    return min(signs), -gap.xreplace({symbol: sp.S.Zero}) / slope, isinstance(condition, sp.Gt | sp.Lt)


def _tightest(ends: list[tuple[sp.Expr, bool]], side: int, rest: Context) -> tuple[sp.Expr, bool]:
    best, is_open = ends[0] if ends else (-side * sp.oo, True)
    for end, end_is_open in ends[1:]:
        if end == best:
            is_open |= end_is_open
        elif not rest.evident_signs(side * (best - end)) <= NONNEGATIVE:
            best, is_open = end, end_is_open
    return best, is_open
