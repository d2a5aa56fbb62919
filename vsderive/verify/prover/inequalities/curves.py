"""The gap as a function of one variable: its values at the ends, its slope, and where it is smooth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_continuous_at, is_defined, is_smooth
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.core import Goal, Line, NoProof, Search, is_opaque, stand_in
from vsderive.verify.prover.core.expressions import slope_in

_INVERSE_FUNCTIONS = (sp.log, sp.atan, sp.asin, sp.acos, sp.atanh, sp.asinh, sp.erf, sp.erfc)
_LARGEST = 150


class Curve(Line):
    def surrounds(self, point: sp.Expr) -> bool:
        """Whether the point is defined, and within the interval, whatever the other variables are."""
        low, high, others = self.bounds.low, self.bounds.high, self.others
        if point in (low, high) or point.has(sp.I) or not is_defined(point, others):
            return False
        return others.at_most(low, point) and others.at_most(point, high)

    def is_smooth(self) -> bool:
        """Whether the expression is analytic inside the interval, whatever the other variables are."""
        inside = self.interior
        return is_smooth(inside.goal.gap, inside.variable, inside.goal.context)

    def at(self, point: sp.Expr, side: str = "+") -> Goal:
        """The goal about the value, or else the one-sided limit, at a point."""
        expression, others = self.goal.gap, self.others
        if point.is_infinite or not is_continuous_at(expression, self.variable, point, others):
            step = stand_in(self.variable, "limit", "positive")
            path = sp.sign(point) / step if point.is_infinite else point + (step if side == "+" else -step)
            value = closed_form(sp.Limit(expression.xreplace({self.variable: path}), step, 0, "+"), others)
            if value.has(sp.Limit) or not (value.is_infinite or is_defined(value, others)):
                raise NoProof
        else:
            value = expression.xreplace({self.variable: point})
        if value.has(sp.oo, -sp.oo) and not value.is_Number:
            raise NoProof
        is_zero = not value.is_Atom and simplified(value, others) == 0
        return Goal.sign(sp.S.Zero if is_zero else value, self.goal.strict, others)

    def end(self, side: int) -> Goal:
        """The goal at the lower (-1) or the upper (1) end."""
        return self.at(self.bounds.low, "+") if side < 0 else self.at(self.bounds.high, "-")

    def halves(self, point: sp.Expr, is_open: bool = False) -> tuple[Curve, Curve]:
        left, right = (
            replace(self.bounds, high=point, high_open=is_open),
            replace(self.bounds, low=point, low_open=is_open),
        )
        return self.part(left), self.part(right)

    def slope(self, direction: int = 1, strict: bool = False) -> Goal:
        inside = self.interior
        return inside.goal.about(direction * inside.goal.gap.diff(inside.variable), strict)


def smooth_lines(goal: Goal, ask: Search) -> Iterator[Curve]:
    """The goal along each variable in which it is analytic; first with a logarithm freed of its factor."""
    if ask.depth <= 0 or is_opaque(goal.gap) or sp.count_ops(goal.gap) > _LARGEST:
        return
    for symbol in sorted(goal.symbols, key=lambda symbol: bool(symbol.is_integer))[:5]:
        if symbol.is_integer and any(call.has(symbol) for call in goal.gap.atoms(sp.gamma, sp.factorial)):
            continue  # induction does better
        line = Curve.through(goal, symbol)
        yield from (form for form in (*_freed(line), line) if form.is_smooth())


def _freed(line: Curve) -> Iterator[Curve]:
    expression, x = line.goal.gap, line.variable
    calls = [call for call in sp.ordered(expression.atoms(*_INVERSE_FUNCTIONS)) if call.has(x)]
    if calls:
        name = sp.Dummy()
        named = expression.xreplace({calls[0]: name})
        factor = slope_in(named, name) or sp.S.Zero
        for sign in (1, -1) if factor.has(x) else ():
            if line.goal.context.is_positive(sign * factor):
                yield line.about(sign * (calls[0] + named.xreplace({name: sp.S.Zero}) / factor))
