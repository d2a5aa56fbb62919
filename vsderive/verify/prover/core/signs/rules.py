"""Signs from linear combinations of the facts, and from comparisons that leave a sum simpler."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.core.expressions import UNDEFINED
from vsderive.verify.prover.core.numbers import certain_sign
from vsderive.verify.prover.core.signs.forms import assumed_signs, product_signs, signs_by_form
from vsderive.verify.prover.core.signs.linear import (
    Row,
    as_row,
    connected,
    consequences,
    contradict,
    enclosing_rows,
    is_linear,
    without_logs,
)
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

if TYPE_CHECKING:
    from vsderive.verify.prover.core.context import Context

_LARGEST = 60  # operations in a sum that is still worth factoring
_MOST_SYMBOLIC_POWERS = 4
_factored = lru_cache(maxsize=1024)(sp.factor)


class SignRules:
    """The signs in one context. With `searches`, a sum that the rules leave open goes to the context's search."""

    def __init__(self, context: Context, searches: bool) -> None:
        self.context, self._searches = context, searches
        self._known: dict[object, Signs] = {}
        self._open: set[object] = set()  # a query that leads back to one of these gets no answer

    def is_positive(self, expression: sp.Expr) -> bool:
        return self.signs(expression) <= POSITIVE

    def is_nonnegative(self, expression: sp.Expr) -> bool:
        return self.signs(expression) <= NONNEGATIVE

    def is_empty(self) -> bool:
        """Whether the facts contradict one another."""
        return (
            contradict(self._with_monomial_signs(self._rows))
            or any(self.signs(quantity) <= (NONPOSITIVE if strict else NEGATIVE) for quantity, strict in self._stated)
            or any(self.signs(quantity) <= ZERO for quantity in self._nonzero)
        )

    def end(self, symbol: sp.Symbol, side: int) -> sp.Expr:
        """The tightest stated bound on the variable, from below (side -1) or above (side 1)."""
        bounds = self.context.bounds(symbol)
        best = bounds.high if side > 0 else bounds.low
        for quantity, _ in self._inequalities:
            slope = sp.diff(quantity, symbol) if quantity.is_polynomial(symbol) else sp.S.Zero
            if slope.is_number and slope * side < 0:
                candidate = -quantity.subs(symbol, 0) / slope
                best = candidate if best.is_infinite or self.is_nonnegative(side * (best - candidate)) else best
        return best

    def signs(self, expression: sp.Expr) -> Signs:
        if expression.is_Number:
            return ANY if expression is sp.nan else frozenset({int(sp.sign(expression))})
        return self._once(expression, lambda: self._find_signs(expression))

    def _once(self, key: object, query: Callable[[], Signs]) -> Signs:
        if key not in self._known and key not in self._open:
            try:
                self._open.add(key)
                self._known[key] = query()
            finally:
                self._open.discard(key)
        return self._known.get(key, ANY)

    def _find_signs(self, expression: sp.Expr) -> Signs:
        if expression.has(sp.I, *UNDEFINED):
            return ANY
        if expression.is_number and not expression.has(*OPERATORS):
            return frozenset({sign}) if (sign := certain_sign(expression)) else ANY
        if (expression, True) in self._stated:
            return POSITIVE
        if expression.has(*OPERATORS) and (expression, False) in self._stated and expression.is_Add:
            return POSITIVE if expression in self._nonzero else NONNEGATIVE
        signs = signs_by_form(self, expression)
        if expression in self._nonzero:
            signs -= ZERO
        if len(signs) > 1:
            signs = self._linear_signs(expression, signs)
        if len(signs) > 1 and expression.is_Add and not is_linear(expression):
            signs &= self._nonlinear_signs(expression)
        return signs

    def _nonlinear_signs(self, e: sp.Expr) -> Signs:
        if e.has(*OPERATORS, sp.MatrixExpr) or e.count_ops() > _LARGEST:
            return ANY
        unknown = e.atoms(AppliedUndef)
        if e.has(sp.Derivative) and not any(fact.has(*unknown) for fact in self.context.facts):
            return ANY
        for plain in (without_logs(e), *self._comparisons(e)):
            if plain != e and len(signs := self.signs(plain)) < 3:
                return signs
        is_slow = sum(not power.exp.is_Rational for power in e.atoms(sp.Pow)) > _MOST_SYMBOLIC_POWERS
        if not is_slow and (factored := _factored(e)) != e and len(signs := self.signs(factored)) < 3:
            return signs
        is_informed = not unknown or any(fact.has(*unknown) for fact in self.context.facts)
        return self.context.searched_signs(e) if self._searches and is_informed else ANY

    def _comparisons(self, e: sp.Expr) -> Iterator[sp.Expr]:
        """Expressions with the sign of a sum: a root squared, a power taken off two terms, or two waves made one."""
        rooted = [term for term in e.args if any(_is_square_root(factor) for factor in sp.Mul.make_args(term))]
        for side in (1, -1) if len(rooted) == 1 else ():
            if self.is_nonnegative(side * rooted[0]) and self.is_nonnegative(side * (rooted[0] - e)):
                yield side * sp.expand(rooted[0] ** 2 - (rooted[0] - e) ** 2)
        if len(e.args) != 2:
            return
        (a, first), (b, second) = sorted((term.as_coeff_Mul() for term in e.args), key=lambda pair: -pair[0])
        if {first.func, second.func} == {sp.sin, sp.cos} and first.args == second.args:
            sine, cosine = (a, b) if isinstance(first, sp.sin) else (b, a)
            yield sine * sp.sin(first.args[0] + sp.atan(cosine / sine), evaluate=False)
        elif (a, b) == (1, -1) and self.is_nonnegative(first) and self.is_nonnegative(second):
            for base, power in (term.args for term in (first, second) if term.is_Pow):
                if self.is_nonnegative(base) and self.is_positive(power):
                    roots = [base if term == base**power else term ** (1 / power) for term in (first, second)]
                    yield roots[0] - roots[1]

    def sine_signs(self, angle: sp.Expr) -> Signs:
        for turn in (0, -2, -1, 1, 2, 3):
            after, before = (self._quick_signs(gap) for gap in (angle - turn * sp.pi, (turn + 1) * sp.pi - angle))
            if after >= NONZERO and turn == -2:
                break
            if after | before <= NONNEGATIVE:
                return frozenset({(-1) ** (turn % 2)}) | ((after | before) & ZERO)
        return ANY

    def _quick_signs(self, e: sp.Expr) -> Signs:
        scaled = sp.expand_mul(e / sp.pi)
        e = e if scaled.has(sp.pi) else scaled
        e = consequences(e)[-1] if not e.has(sp.Abs) else e
        if e.is_number or not e.is_Add:
            return self.signs(e)
        return self._once(("angle", e), lambda: self._linear_signs(e, ANY))  # a fact may hold this very sine

    def _linear_signs(self, expression: sp.Expr, signs: Signs) -> Signs:
        if expression.has(sp.oo, -sp.oo) and not expression.has(*OPERATORS):
            return signs
        unknowns = set(as_row(expression, False).unknowns)
        rows = connected(unknowns, self._rows)
        if not rows and not expression.is_Add:
            return signs
        rows = self._with_monomial_signs(rows, as_row(expression, False).unknowns)
        for direction in (1, -1):
            if contradict([as_row(direction * expression, False), *rows]):
                signs -= {direction, 0}
            elif direction in signs and contradict([as_row(direction * expression, True), *rows]):
                signs -= {direction}
        return signs

    def _with_monomial_signs(self, rows: list[Row], more: Iterable[sp.Expr] = ()) -> list[Row]:
        monomials = dict.fromkeys([*more, *(monomial for row in rows for monomial in row.unknowns)])
        return rows + [row for monomial in monomials for row in self._monomial_rows(monomial)]

    def _has_monotone_power(self, base: sp.Expr, exponent: sp.Expr) -> bool:
        return self.is_positive(base) or (self.is_nonnegative(base) and self.is_positive(exponent))

    def _monomial_rows(self, monomial: sp.Expr) -> list[Row]:
        if monomial.is_number and not monomial.has(*OPERATORS):
            return enclosing_rows(monomial)
        signs = assumed_signs(monomial) if monomial.is_Symbol else signs_by_form(self, monomial)
        rows = [as_row(side * monomial, 0 not in signs) for side in (1, -1) if -side not in signs]
        if isinstance(monomial, sp.sin | sp.cos | sp.erf | sp.tanh):
            rows += [as_row(1 + side * monomial, isinstance(monomial, sp.erf | sp.tanh)) for side in (1, -1)]
        elif isinstance(monomial, sp.exp) or (monomial.is_Pow and self._has_monotone_power(*monomial.args)):
            base, exponent = monomial.as_base_exp()
            above = product_signs(self.signs(base - 1), self.signs(exponent))
            rows += [as_row(side * (monomial - 1), 0 not in above) for side in (1, -1) if -side not in above]
        elif isinstance(monomial, sp.Abs):
            rows += [as_row(monomial + side * monomial.args[0], False) for side in (1, -1)]
            sides = [side for side in (1, -1) if self.is_nonnegative(side * monomial.args[0])]
            rows += [as_row(side * monomial.args[0] - monomial, False) for side in sides]
        elif isinstance(monomial, sp.floor):
            rows += [as_row(monomial.args[0] - monomial, False), as_row(monomial + 1 - monomial.args[0], True)]
        return rows

    @cached_property
    def _stated(self) -> list[tuple[sp.Expr, bool]]:
        """Each stated inequality, as a quantity that is >= 0, and whether strictly so."""
        stated = []
        for fact in self.context.facts:
            if isinstance(fact, sp.Eq):
                stated += [(fact.lhs - fact.rhs, False), (fact.rhs - fact.lhs, False)]
            elif isinstance(fact, sp.Gt | sp.Ge | sp.Lt | sp.Le):
                stated.append((fact.gts - fact.lts, isinstance(fact, sp.Gt | sp.Lt)))
            elif fact is sp.false:
                stated.append((sp.S.NegativeOne, False))
        finite = [pair for pair in stated if not pair[0].is_infinite and not pair[0].has(*UNDEFINED)]
        return list(dict.fromkeys((form, strict) for quantity, strict in finite for form in consequences(quantity)))

    @cached_property
    def _inequalities(self) -> list[tuple[sp.Expr, bool]]:
        bounds = [bound for symbol, _ in self.context.ranges for bound in self.context.conditions_on(symbol)]
        ranged = [(bound.gts - bound.lts, isinstance(bound, sp.Gt | sp.Lt)) for bound in bounds]
        return [(form, strict) for quantity, strict in ranged for form in consequences(quantity)] + self._stated

    @cached_property
    def _rows(self) -> list[Row]:
        return [as_row(quantity, strict or quantity in self._nonzero) for quantity, strict in self._inequalities]

    @cached_property
    def _nonzero(self) -> set[sp.Expr]:
        gaps = [fact.lhs - fact.rhs for fact in self.context.facts if isinstance(fact, sp.Ne)]
        return {side * factor for gap in gaps for factor in (gap, *sp.Mul.make_args(gap)) for side in (1, -1)}


def _is_square_root(e: sp.Expr) -> bool:
    return bool(e.is_Pow and e.exp == sp.S.Half and not e.is_number)
