"""One variable's interval, for the methods that move along it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import sympy as sp

from vsderive.verify.context import Bounds, Context
from vsderive.verify.inequalities.goal import Goal, is_opaque
from vsderive.verify.inequalities.signs import evident_signs
from vsderive.verify.methods import closed_form, simplified
from vsderive.verify.methods.facts import NONNEGATIVE, NONPOSITIVE, UNDEFINED, NoProof

_ENTIRE = (
    sp.exp,
    sp.sin,
    sp.cos,
    sp.sinh,
    sp.cosh,
    sp.tanh,
    sp.sech,
    sp.atan,
    sp.asinh,
    sp.erf,
    sp.erfc,
    sp.erfi,
    sp.Si,
)
_POSITIVE_ARGUMENT = (sp.log, sp.gamma, sp.loggamma, sp.polygamma, sp.LambertW)


@lru_cache(maxsize=4096)
def stand_in(original: sp.Basic, role: str, sign: str = "real", integer: bool = False) -> sp.Dummy:
    """A symbol that replaces `original`. It is the same each time, so that the search knows a goal that it has seen."""
    return sp.Dummy(getattr(original, "name", "u"), **{sign: True}, **({"integer": True} if integer else {}))


@dataclass(frozen=True)
class Line:
    """A goal seen along one real variable, whose interval is all that the goal's context says about it."""

    goal: Goal
    variable: sp.Symbol
    bounds: Bounds

    @classmethod
    def through(cls, goal: Goal, symbol: sp.Symbol) -> Line:
        """Facts that do not give an end are dropped, and an integer becomes a real: both only widen the goal."""
        bounds, rest = _isolated(goal.context, symbol)
        return cls(goal.within(rest), symbol, bounds).part(bounds)

    def part(self, bounds: Bounds) -> Line:
        context, old = self.goal.context, self.variable
        sign = "real"
        for end, is_open, wanted, names in (
            (bounds.low, bounds.low_open, NONNEGATIVE, ("nonnegative", "positive")),
            (bounds.high, bounds.high_open, NONPOSITIVE, ("nonpositive", "negative")),
        ):
            if not end.is_infinite and (signs := evident_signs(end, context)) <= wanted:
                sign = names[is_open or 0 not in signs]
        new = old if old.assumptions0 == sp.Dummy(**{sign: True}).assumptions0 else stand_in(old, "line", sign)
        ranges = (*(pair for pair in context.ranges if pair[0] != old), (new, bounds))
        goal = Goal(self.goal.expression.xreplace({old: new}), self.goal.strict, replace(context, ranges=ranges))
        return Line(goal, new, bounds)

    def about(self, expression: sp.Expr, strict: bool | None = None) -> Line:
        return replace(self, goal=self.goal.about(expression, strict))

    @property
    def interior(self) -> Line:
        return self.part(replace(self.bounds, low_open=True, high_open=True))

    @property
    def others(self) -> Context:
        """The context of the other variables."""
        context = self.goal.context
        return replace(context, ranges=tuple(pair for pair in context.ranges if pair[0] != self.variable))

    def halves(self, point: sp.Expr, is_open: bool = False) -> tuple[Line, Line]:
        left, right = (
            replace(self.bounds, high=point, high_open=is_open),
            replace(self.bounds, low=point, low_open=is_open),
        )
        return self.part(left), self.part(right)

    def surrounds(self, point: sp.Expr) -> bool:
        """Whether the point is defined, and within the interval, whatever the other variables are."""
        low, high, others = self.bounds.low, self.bounds.high, self.others
        if point in (low, high) or point.has(sp.I, *UNDEFINED) or not is_continuous(point, others):
            return False
        return (low == -sp.oo or others.is_nonnegative(point - low)) and (
            high == sp.oo or others.is_nonnegative(high - point)
        )

    def is_smooth(self) -> bool:
        """Whether the expression is analytic inside the interval, whatever the other variables are."""
        inside = self.interior
        return is_continuous(inside.goal.expression, inside.goal.context, analytic_in=inside.variable)

    def at(self, point: sp.Expr, side: str = "+") -> Goal:
        """The goal about the value, or else the one-sided limit, at a point."""
        expression, others = self.goal.expression, self.others
        if point.is_infinite or not is_continuous(expression, others, at={self.variable: point}):
            step = stand_in(self.variable, "limit", "positive")
            path = sp.sign(point) / step if point.is_infinite else point + (step if side == "+" else -step)
            value = closed_form(sp.Limit(expression.xreplace({self.variable: path}), step, 0, "+"), others)
            if value.has(sp.Limit) or not (value.is_infinite or is_continuous(value, others)):
                raise NoProof
        else:
            value = expression.xreplace({self.variable: point})
        if value.has(sp.oo, -sp.oo) and not value.is_Number:
            raise NoProof
        is_zero = not value.is_Atom and simplified(value, others) == 0
        return Goal(sp.S.Zero if is_zero else value, self.goal.strict, others)

    def end(self, side: int) -> Goal:
        """The goal at the lower (-1) or the upper (1) end."""
        return self.at(self.bounds.low, "+") if side < 0 else self.at(self.bounds.high, "-")

    def is_open(self, side: int) -> bool:
        end, is_open = (
            (self.bounds.low, self.bounds.low_open) if side < 0 else (self.bounds.high, self.bounds.high_open)
        )
        return is_open or bool(end.is_infinite)


@lru_cache(maxsize=4096)
def _isolated(context: Context, symbol: sp.Symbol) -> tuple[Bounds, Context]:
    conditions = [fact for fact in context.facts if fact.has(symbol)]
    rest = Context(context.scope, facts=tuple(fact for fact in context.facts if not fact.has(symbol)))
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
    if not gap.is_polynomial(symbol) or (slope := gap.diff(symbol)).has(symbol):
        return None
    signs = evident_signs(slope, rest)
    if len(signs) != 1 or 0 in signs:
        return None
    return min(signs), -gap.xreplace({symbol: sp.S.Zero}) / slope, isinstance(condition, sp.Gt | sp.Lt)


def _tightest(ends: list[tuple[sp.Expr, bool]], side: int, rest: Context) -> tuple[sp.Expr, bool]:
    best, is_open = ends[0] if ends else (-side * sp.oo, True)
    for end, end_is_open in ends[1:]:
        if end == best:
            is_open |= end_is_open
        elif not evident_signs(side * (best - end), rest) <= NONNEGATIVE:
            best, is_open = end, end_is_open
    return best, is_open


def is_continuous(
    expression: sp.Expr,
    context: Context,
    analytic_in: sp.Symbol | None = None,
    at: dict[sp.Symbol, sp.Expr] | None = None,
) -> bool:
    """Whether the expression is defined and continuous at every allowed point, or where `at` puts a variable."""

    def there(part: sp.Expr) -> sp.Expr:
        return part.xreplace(at or {})

    def is_positive(*parts: sp.Expr) -> bool:
        return all(context.is_positive(there(part)) for part in parts)

    def is_fine(node: sp.Basic) -> bool:
        may_touch = analytic_in is None or not node.has(analytic_in)
        if node.is_Atom or node.is_Add or node.is_Mul or isinstance(node, _ENTIRE):
            return True
        if node.is_Pow and node.exp.is_Integer:
            return node.exp > 0 or context.is_nonzero(there(node.base))
        if node.is_Pow:
            is_root = (may_touch or not node.base.has(analytic_in)) and is_positive(node.exp)
            return is_positive(node.base) or (is_root and context.is_nonnegative(there(node.base)))
        if isinstance(node, (*_POSITIVE_ARGUMENT, sp.factorial)):
            return is_positive(node.args[-1] + int(isinstance(node, sp.factorial)))
        if isinstance(node, sp.asin | sp.acos | sp.atanh):
            sides = (1 - node.args[0], 1 + node.args[0])
            is_closed = may_touch and not isinstance(node, sp.atanh)
            return all(context.is_nonnegative(there(side)) for side in sides) if is_closed else is_positive(*sides)
        if isinstance(node, sp.tan | sp.sec | sp.cot | sp.csc):
            return context.is_nonzero(there((sp.cos if isinstance(node, sp.tan | sp.sec) else sp.sin)(node.args[0])))
        return may_touch and isinstance(node, sp.Abs | sp.Max | sp.Min)

    return all(map(is_fine, sp.postorder_traversal(expression)))
