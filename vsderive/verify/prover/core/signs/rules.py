"""Signs from the form of an expression, and from linear combinations of the facts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.functions import record_of
from vsderive.language import OPERATORS
from vsderive.verify.prover.core.expressions import UNDEFINED, jets_in, outermost
from vsderive.verify.prover.core.numbers import certain_sign
from vsderive.verify.prover.core.signs.definiteness import matrix_signs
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
_KEEP_SIGN = (sp.atan, sp.asin, sp.sinh, sp.tanh, sp.asinh, sp.atanh, sp.erf, sp.erfi, sp.erfinv, sp.sign)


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
        signs = self._structural_signs(expression)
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

    def _operator_signs(self, e: sp.Expr) -> Signs:
        body, symbol, low, high = outermost(e)
        # Facts about integrals or sums would ask for this one's sign in turn.
        context, discrete = self.context.keeping(lambda fact: not fact.has(*OPERATORS)), not isinstance(e, sp.Integral)
        length = POSITIVE if low == -sp.oo or high == sp.oo else context.signs(high - low + int(discrete))
        if not length <= NONNEGATIVE:
            return ANY
        variable, inner = context.variable(low, high, discrete)
        signs = inner.signs(body.xreplace({symbol: variable}))
        if isinstance(e, sp.Product):
            return signs | POSITIVE if signs <= NONNEGATIVE and not e.has(sp.oo) else ANY
        if 0 in signs and not signs >= NONZERO and {low, high} <= {-sp.oo, 0, sp.oo} and low != high and not discrete:
            signs &= self._signs_under_a_kernel(body, symbol, inner, variable)
        return ANY if signs >= NONZERO else signs | (length & ZERO)

    def _signs_under_a_kernel(self, body: sp.Expr, symbol: sp.Symbol, inner: Context, t: sp.Symbol) -> Signs:
        """A kernel is not 0 all along either half line, so a moment or a square of one sign has a strict sign."""
        calls = [call for call, jet in jets_in(body).items() if call.args == (symbol,) and inner.kernel_order(jet)]
        if len(calls) != 1 or body.has(sp.Derivative, sp.Subs, *OPERATORS):
            return ANY
        value = sp.Dummy(**{"positive" if calls[0].is_nonnegative else "nonzero": True})
        return inner.assuming(sp.Ne(t, 0, evaluate=False)).signs(body.xreplace({calls[0]: value, symbol: t}))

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

    def _structural_signs(self, e: sp.Expr) -> Signs:
        if e.is_Add:
            parts = [self.signs(term) for term in e.args]
            union = frozenset().union(*parts)
            return ANY if union >= NONZERO else union - (ZERO if any(0 not in part for part in parts) else frozenset())
        if e.is_Mul:
            signs = POSITIVE
            for factor in e.args:
                signs = _times(signs, self.signs(factor))
            return signs
        if e.is_Pow:
            return self._power_signs(e.base, e.exp)
        if isinstance(e, sp.Integral | sp.Sum | sp.Product):
            return self._operator_signs(e)
        if isinstance(e, sp.Trace | sp.Determinant):
            return matrix_signs(e, self.context)
        if e.is_Symbol or isinstance(e, AppliedUndef):
            return _assumed_signs(e)
        return self._function_signs(e)

    def _power_signs(self, base: sp.Expr, exponent: sp.Expr) -> Signs:
        signs = self.signs(base)
        if isinstance(base, sp.gamma | sp.factorial) and signs != POSITIVE and not exponent.is_nonnegative:
            # The methods write binomials with 1/gamma, which is 0 at a pole.
            return NONZERO if base.args[0].is_integer is False else ANY
        if exponent.is_even:
            signs = frozenset(abs(sign) for sign in signs)
        elif -1 in signs and not exponent.is_odd:
            signs = (signs | POSITIVE) if exponent.is_integer else signs | NONZERO
        if 0 in signs and not self.is_positive(exponent):
            return signs - ZERO if self.is_positive(-exponent) and signs != ZERO else signs | POSITIVE
        return signs

    def _function_signs(self, e: sp.Expr) -> Signs:
        if (record := record_of(e)) and record.sign == "positive":
            return POSITIVE
        if isinstance(e, _KEEP_SIGN):
            return self.signs(e.args[0])
        if isinstance(e, sp.Abs):
            return frozenset(abs(sign) for sign in self.signs(e.args[0]))
        if isinstance(e, sp.floor):
            signs = self.signs(e.args[0])
            return signs | ZERO if 1 in signs else signs
        if isinstance(e, sp.log):
            return self.signs(e.args[0] - 1)
        if isinstance(e, sp.gamma | sp.factorial | sp.beta):
            shift = int(isinstance(e, sp.factorial))
            if all(self.is_positive(argument + shift) for argument in e.args):
                return POSITIVE
            return ANY if isinstance(e, sp.beta) else NONZERO
        if isinstance(e, sp.binomial) and self.is_positive(e.args[0] + 1):
            inside = self.is_positive(e.args[1] + 1) and self.is_positive(e.args[0] - e.args[1] + 1)
            return POSITIVE if inside else ANY
        if isinstance(e, sp.sin | sp.cos):
            return self._sine_signs(e.args[0] + (sp.pi / 2 if isinstance(e, sp.cos) else 0))
        if isinstance(e, sp.tan | sp.cot):
            return _times(self.signs(sp.sin(e.args[0])), self.signs(sp.cos(e.args[0])))
        if isinstance(e, sp.Max | sp.Min):
            pick = max if isinstance(e, sp.Max) else min
            parts = [self.signs(argument) or ANY for argument in e.args]
            return frozenset(range(pick(map(min, parts)), pick(map(max, parts)) + 1))
        return _assumed_signs(e)

    def _sine_signs(self, angle: sp.Expr) -> Signs:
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
        signs = _assumed_signs(monomial) if monomial.is_Symbol else self._structural_signs(monomial)
        rows = [as_row(side * monomial, 0 not in signs) for side in (1, -1) if -side not in signs]
        if isinstance(monomial, sp.sin | sp.cos | sp.erf | sp.tanh):
            rows += [as_row(1 + side * monomial, isinstance(monomial, sp.erf | sp.tanh)) for side in (1, -1)]
        elif isinstance(monomial, sp.exp) or (monomial.is_Pow and self._has_monotone_power(*monomial.args)):
            base, exponent = monomial.as_base_exp()
            above = _times(self.signs(base - 1), self.signs(exponent))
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


def _times(first: Signs, second: Signs) -> Signs:
    return frozenset(a * b for a in first for b in second)


def _assumed_signs(e: sp.Expr) -> Signs:
    answers = {-1: e.is_nonnegative, 0: e.is_positive or e.is_negative, 1: e.is_nonpositive}
    return frozenset(sign for sign, excluded in answers.items() if not excluded)
