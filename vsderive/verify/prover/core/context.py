"""What a proof may take for granted, and the signs that follow from it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import sympy as sp

from vsderive.verify.prover.core.bounds import Bounds
from vsderive.verify.prover.core.expressions import Jet, NoProof
from vsderive.verify.prover.core.goal import Goal
from vsderive.verify.prover.core.notes import doubt
from vsderive.verify.prover.core.search import Search
from vsderive.verify.prover.core.signs.coefficients import by_shifting
from vsderive.verify.prover.core.signs.factors import by_factors, evident
from vsderive.verify.prover.core.signs.naming import by_naming
from vsderive.verify.prover.core.signs.rules import SignRules
from vsderive.verify.prover.core.signs.sets import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Signs,
)
from vsderive.verify.prover.core.signs.squares import by_squares
from vsderive.verify.prover.core.signs.sturm import by_sturm

if TYPE_CHECKING:
    from vsderive.language import DeclaredFunction, Scope

_CHEAP_METHODS = (evident, by_naming, by_sturm, by_factors, by_shifting, by_squares)


@dataclass(frozen=True)
class Context:
    """The allowed values: each variable within its bounds, and every fact true. Every symbol stands for a real number.

    A query answers True only with a proof that holds at every allowed point where the expression is defined.
    False means "not shown", never "shown false".
    """

    scope: Scope | None = None
    ranges: tuple[tuple[sp.Symbol, Bounds], ...] = ()
    facts: tuple[sp.Basic, ...] = ()
    matrices: tuple[tuple[sp.MatrixSymbol, str], ...] = ()  # the kinds of those that the scope does not declare

    @classmethod
    def of(cls, scope: Scope) -> Context:
        ranges = tuple(
            (v.symbol, Bounds(v.low, v.high, v.low_open, v.high_open, v.integer)) for v in scope.variables.values()
        )
        return cls(scope, ranges).assuming(*scope.assumptions)

    def bounds(self, symbol: sp.Symbol) -> Bounds:
        return self._bounds.get(symbol) or Bounds.implied_by(symbol)

    @cached_property
    def _bounds(self) -> dict[sp.Symbol, Bounds]:
        return dict(self.ranges)

    @cached_property
    def _hash(self) -> int:
        return hash((self.scope, self.ranges, self.facts, self.matrices))

    def __hash__(self) -> int:
        return self._hash

    def with_variable(
        self,
        symbol: sp.Symbol,
        low: sp.Expr | int = -sp.oo,
        high: sp.Expr | int = sp.oo,
        integer: bool = False,
        *,
        open: bool = False,
    ) -> Context:
        """Add a variable with low <= symbol <= high, strictly if `open`.

        The new context says that the range holds a point, so it must not be asked whether the range does.
        """
        return self.with_bounds(symbol, Bounds(sp.S(low), sp.S(high), open, open, integer))

    def with_bounds(self, symbol: sp.Symbol, bounds: Bounds) -> Context:
        """Give `symbol` these bounds in place of any that it had."""
        return replace(self, ranges=(*(pair for pair in self.ranges if pair[0] != symbol), (symbol, bounds)))

    def variable(self, low: sp.Expr | int, high: sp.Expr | int, integer: bool = False) -> tuple[sp.Dummy, Context]:
        """A new variable: a real strictly between the ends, or an integer from one to the other."""
        assumptions = {"integer" if integer else "real": True}
        if self.is_nonnegative(low):
            assumptions["nonnegative" if integer and not self.is_positive(low) else "positive"] = True
        symbol = sp.Dummy("k" if integer else "t", **assumptions)
        return symbol, self.with_variable(symbol, low, high, integer, open=not integer)

    def closed_variable(self, low: sp.Expr | int, high: sp.Expr | int) -> tuple[sp.Dummy, Context]:
        """A new real variable that may also take the values of its ends."""
        symbol = sp.Dummy("t", real=True)
        return symbol, self.with_variable(symbol, low, high)

    def with_matrix(self, matrix: sp.MatrixSymbol, kind: str) -> Context:
        return replace(self, matrices=(*self.matrices, (matrix, kind)))

    def kind_of(self, matrix: sp.Expr) -> str:
        declared = {m.symbol: m.kind for m in self.scope.matrices.values()} if self.scope else {}
        return (declared | dict(self.matrices)).get(matrix, "general")

    def declaration(self, function: type) -> DeclaredFunction | None:
        return self.scope.functions.get(function.__name__) if self.scope else None

    def kernel_order(self, jet: Jet | None) -> int:
        """The order of the kernel of which this is a value or a derivative, or 0 if it is no kernel's."""
        declared = self.declaration(jet[0]) if jet and len(jet[2]) == 1 else None
        return declared.kernel_order if declared else 0

    def keeping(self, is_kept: Callable[[sp.Basic], bool]) -> Context:
        """With only these of the facts."""
        return replace(self, facts=tuple(filter(is_kept, self.facts)))

    def forgetting(self, *symbols: sp.Symbol) -> Context:
        """Without any bound or fact that mentions one of these."""
        context = replace(self.keeping(lambda fact: not fact.has(*symbols)), ranges=())
        for symbol, b in self.ranges:
            if symbol not in symbols:
                low, high = (far if end.has(*symbols) else end for end, far in ((b.low, -sp.oo), (b.high, sp.oo)))
                context = context.with_bounds(symbol, replace(b, low=low, high=high))
        return context

    def assuming(self, *conditions: sp.Basic) -> Context:
        """Add relations, or And, Or and Not of them."""
        new = [part for condition in conditions for part in _conjuncts(condition) if part not in self.facts]
        return replace(self, facts=(*self.facts, *new))

    def substituted(self, values: Mapping[sp.Basic, sp.Expr]) -> Context:
        """The context after a substitution in the claim. The replaced symbols' bounds become facts."""
        context = replace(self, ranges=(), facts=())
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

    def conditions_around(self, symbols: Iterable[sp.Symbol]) -> list[sp.Basic]:
        """The bounds and facts that bear on these variables, directly or through others."""
        reached = set(symbols)
        others = sp.ordered(reached.union(*(fact.free_symbols for fact in self.facts)))
        everyone = dict.fromkeys([*(symbol for symbol, _ in self.ranges), *(s for s in others if s.is_Symbol)])
        conditions = [*self.facts, *(each for symbol in everyone for each in self.conditions_on(symbol))]
        while True:
            found = [each for each in conditions if each.free_symbols & reached]
            if (more := reached.union(*(each.free_symbols for each in found))) == reached:
                return found
            reached = more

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
            return self.signs(condition.lhs - condition.rhs) <= ZERO
        if isinstance(condition, sp.Gt | sp.Ge | sp.Lt | sp.Le):
            return self.signs(condition.gts - condition.lts) <= (NONNEGATIVE if "=" in condition.rel_op else POSITIVE)
        return False

    def signs(self, expression: sp.Expr | int) -> Signs:
        """A set that holds the sign at every allowed point where the expression is defined."""
        return self._rules.signs(sp.S(expression))

    def evident_signs(self, expression: sp.Expr) -> Signs:
        """The same by the rules alone, for the methods that `signs` itself calls on."""
        return _rules_of(self, False).signs(expression)

    def searched_signs(self, expression: sp.Expr) -> Signs:
        def shows(side: int, strict: bool) -> bool:
            goal = Goal.sign(side * expression, strict, self)
            return Search.deepening(goal, _CHEAP_METHODS, depths=(1,), effort=12, elsewhere=lambda _: None) is not None

        side = next((side for side in (1, -1) if shows(side, False)), 0)
        return frozenset({side} if shows(side, True) else {side, 0}) if side else ANY

    @cached_property
    def _rules(self) -> SignRules:
        return _rules_of(self, True)

    def is_positive(self, expression: sp.Expr | int) -> bool:
        return self.signs(expression) <= POSITIVE

    def is_nonnegative(self, expression: sp.Expr | int) -> bool:
        return self.signs(expression) <= NONNEGATIVE

    def is_negative(self, expression: sp.Expr) -> bool:
        return self.signs(expression) <= NEGATIVE

    def is_nonpositive(self, expression: sp.Expr) -> bool:
        return self.signs(expression) <= NONPOSITIVE

    def is_nonzero(self, expression: sp.Expr) -> bool:
        return self.signs(expression) <= NONZERO

    def at_most(self, first: sp.Expr, second: sp.Expr) -> bool:
        """Whether first <= second, where either may be infinite."""
        if {first, second} & {sp.oo, -sp.oo, sp.zoo}:
            return first == -sp.oo or second == sp.oo
        return self.is_nonnegative(second - first)

    def has(self, expression: sp.Expr, wanted: Signs) -> bool:
        """Whether the sign is among those wanted. If it only may be, the doubt is noted."""
        signs = self.signs(expression)
        if signs & wanted and not signs <= wanted:
            doubt(expression)
        return signs <= wanted

    def require(self, expression: sp.Expr, wanted: Signs) -> None:
        if not self.has(expression, wanted):
            raise NoProof

    def sign(self, expression: sp.Expr) -> int:
        """The one sign that the expression has throughout, or else NoProof."""
        if len(signs := self.signs(expression)) != 1:
            doubt(expression)
            raise NoProof
        return min(signs)

    def side(self, expression: sp.Expr) -> int:
        """1 if the expression is >= 0 throughout, -1 if it is <= 0, else 0, and the doubt is noted."""
        if (signs := self.signs(expression)) >= NONZERO:
            doubt(expression, weak=True)
            return 0
        return -1 if -1 in signs else 1

    def end(self, symbol: sp.Symbol, side: int) -> sp.Expr:
        """The tightest stated bound on the variable, from below (side -1) or above (side 1)."""
        return _rules_of(self, False).end(symbol, side)

    def is_empty(self) -> bool:
        """Whether the facts are shown to contradict one another, so that a case need not be proved."""
        return self._rules.is_empty()


_rules_of = lru_cache(maxsize=1024)(SignRules)  # equal contexts share their answers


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
