"""What a proof method may take for granted, and what it hands back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.proof import Proof as Proof

if TYPE_CHECKING:
    from vsderive.language import Scope


@dataclass(frozen=True)
class Bounds:
    """The values of one variable. The ends may be infinite, or expressions in other variables."""

    low: sp.Expr = -sp.oo
    high: sp.Expr = sp.oo
    low_open: bool = False
    high_open: bool = False
    integer: bool = False

    @classmethod
    def implied_by(cls, symbol: sp.Symbol) -> Bounds:
        """What the symbol's own sympy assumptions say."""
        integer = bool(symbol.is_integer)
        if symbol.is_nonnegative:
            strict = bool(symbol.is_positive)
            return cls(sp.Integer(strict and integer), sp.oo, strict and not integer, False, integer)
        if symbol.is_nonpositive:
            strict = bool(symbol.is_negative)
            return cls(-sp.oo, -sp.Integer(strict and integer), False, strict and not integer, integer)
        return cls(integer=integer)


@dataclass(frozen=True)
class Context:
    """The allowed values: each variable within its bounds, and every fact true. Every symbol stands for a real number.

    A query answers True only with a proof that holds at every allowed point where the expression is defined.
    False means "not shown", never "shown false".
    """

    scope: Scope | None = None
    ranges: tuple[tuple[sp.Symbol, Bounds], ...] = ()
    facts: tuple[sp.Basic, ...] = ()
    _answers: dict[tuple[sp.Expr, bool], bool] = field(default_factory=dict, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, scope: Scope) -> Context:
        ranges = tuple(
            (v.symbol, Bounds(v.low, v.high, v.low_open, v.high_open, v.integer)) for v in scope.variables.values()
        )
        return cls(scope, ranges).assuming(*scope.assumptions)

    def bounds(self, symbol: sp.Symbol) -> Bounds:
        for known, bounds in self.ranges:
            if known == symbol:
                return bounds
        return Bounds.implied_by(symbol)

    def with_variable(
        self,
        symbol: sp.Symbol,
        low: sp.Expr | int = -sp.oo,
        high: sp.Expr | int = sp.oo,
        integer: bool = False,
        *,
        open: bool = False,
    ) -> Context:
        """Add a bound variable with low <= symbol <= high (strictly, if `open`). The caller has shown low <= high."""
        return self.with_bounds(symbol, Bounds(sp.S(low), sp.S(high), open, open, integer))

    def with_bounds(self, symbol: sp.Symbol, bounds: Bounds) -> Context:
        """Give `symbol` these bounds in place of any that it had."""
        return replace(self, ranges=(*(pair for pair in self.ranges if pair[0] != symbol), (symbol, bounds)))

    def assuming(self, *conditions: sp.Basic) -> Context:
        """Add relations, or And, Or and Not of them."""
        new = [part for condition in conditions for part in _conjuncts(condition) if part not in self.facts]
        return replace(self, facts=(*self.facts, *new))

    def substituted(self, values: Mapping[sp.Basic, sp.Expr]) -> Context:
        """The context after a substitution in the claim. The replaced symbols' bounds become facts."""
        context = Context(self.scope)
        conditions = list(self.facts)
        for symbol, bounds in self.ranges:
            if symbol not in values:
                low, high = bounds.low.xreplace(values), bounds.high.xreplace(values)
                context = context.with_bounds(symbol, replace(bounds, low=low, high=high))
        for symbol in values:
            if symbol.is_Symbol:
                conditions += self.conditions_on(symbol)
        return context.assuming(*(_substitute(condition, values) for condition in conditions))

    def conditions_on(self, symbol: sp.Symbol) -> list[sp.Basic]:
        """The symbol's finite bounds, as unevaluated relations."""
        bounds = self.bounds(symbol)
        ends = [
            (sp.Gt if bounds.low_open else sp.Ge, bounds.low),
            (sp.Lt if bounds.high_open else sp.Le, bounds.high),
        ]
        return [relation(symbol, end, evaluate=False) for relation, end in ends if not end.is_infinite]

    def is_positive(self, expression: sp.Expr) -> bool:
        return self._has_sign(expression, strict=True)

    def is_nonnegative(self, expression: sp.Expr) -> bool:
        return self._has_sign(expression, strict=False)

    def is_negative(self, expression: sp.Expr) -> bool:
        return self.is_positive(-expression)

    def is_nonpositive(self, expression: sp.Expr) -> bool:
        return self.is_nonnegative(-expression)

    def is_nonzero(self, expression: sp.Expr) -> bool:
        expression = sp.S(expression)
        for fact in self.facts:
            if isinstance(fact, sp.Ne) and fact.lhs - fact.rhs in (expression, -expression):
                return True
        if expression.is_Mul:
            return all(self.is_nonzero(factor) for factor in expression.args)
        if isinstance(expression, sp.Pow | sp.Abs) and self.is_nonzero(expression.args[0]):
            return True
        return self.is_positive(expression) or self.is_negative(expression)

    def holds(self, condition: sp.Basic) -> bool:
        """Whether a relation, or an And, Or or Not of relations, is shown to be true throughout."""
        if condition is sp.true or condition in self.facts:
            return True
        if isinstance(condition, sp.And | sp.Or):
            return (all if isinstance(condition, sp.And) else any)(self.holds(part) for part in condition.args)
        if isinstance(condition, sp.Not):
            return condition.to_nnf() != condition and self.holds(condition.to_nnf())
        if isinstance(condition, sp.Ne):
            return self.is_nonzero(condition.lhs - condition.rhs)
        if isinstance(condition, sp.Eq):
            gap = condition.lhs - condition.rhs
            return self.is_nonnegative(gap) and self.is_nonpositive(gap)
        if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
            return self._has_sign(condition.gts - condition.lts, strict=isinstance(condition, sp.Gt | sp.Lt))
        return False

    def is_empty(self) -> bool:
        """Whether the facts are shown to contradict one another, so that a case need not be proved."""
        from vsderive.verify.inequalities.signs import is_evidently_empty

        return is_evidently_empty(self)

    def _has_sign(self, expression: sp.Expr, strict: bool) -> bool:
        # The inequality methods take contexts themselves, so the import waits until here.
        from vsderive.verify.inequalities import has_sign

        key = (sp.S(expression), strict)
        if key not in self._answers:
            self._answers[key] = has_sign(key[0], strict, self)
        return self._answers[key]


def _conjuncts(condition: sp.Basic) -> Iterator[sp.Basic]:
    condition = sp.S(condition)
    if isinstance(condition, sp.Not):
        condition = condition.to_nnf()
    if isinstance(condition, sp.And):
        for part in condition.args:
            yield from _conjuncts(part)
    elif condition is not sp.true:
        yield condition
        # |u| < c and u**2 < c bound u on both sides, in the linear form that the methods can use.
        if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
            small, large = condition.lts, condition.gts
            if small.is_Pow and small.exp == 2 and large.is_number and large.is_positive:
                small, large = sp.Abs(small.base, evaluate=False), sp.sqrt(large)
            if isinstance(small, sp.Abs) and small.args[0].is_real:
                relation = sp.Lt if isinstance(condition, sp.Gt | sp.Lt) else sp.Le
                yield from (relation(side * small.args[0], large, evaluate=False) for side in (1, -1))


def _substitute(condition: sp.Basic, values: Mapping[sp.Basic, sp.Expr]) -> sp.Basic:
    if condition.is_Relational:
        return condition.func(condition.lhs.xreplace(values), condition.rhs.xreplace(values), evaluate=False)
    return condition.xreplace(values)
