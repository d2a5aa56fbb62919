"""A term as a sympy expression, for the prover.

sympy rewrites as it builds, and not always rightly. So it is given no function at arguments where the function's
record says that it misleads, no doubtful constant whose sign it would guess, and no cases under two binders, which its
constructors would lift out of the inner one. What it is not given is `Opaque` to it, which can only cost a proof.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.errors import InputError
from vsderive.functions import CONSTANTS, FUNCTIONS, SYMPY
from vsderive.language import limits
from vsderive.language.doubtful import OPERATORS, applied, is_doubtful
from vsderive.language.terms import MINUS_ONE, ONE, TERMS, TRUE, ZERO, Term, times, total, variable

Lowering = Callable[[Term], Any]
_LOWERINGS: dict[str, Lowering] = {}
_NAMED = {"oo": sp.oo, "True": sp.true, "False": sp.false} | {name: pair[0] for name, pair in CONSTANTS.items()}
ORDERS = ("==", "!=", "<", "<=", ">", ">=")
OVER_RANGES = {"integral": sp.Integral, "sum": sp.Sum, "product": sp.Product}
CONNECTIVES = {"and": sp.And, "or": sp.Or, "not": sp.Not}


def lowers(*kinds: str) -> Callable[[Lowering], Lowering]:
    """Register the lowering of terms of these kinds."""

    def register(lowering: Lowering) -> Lowering:
        _LOWERINGS.update(dict.fromkeys(kinds, lowering))
        return lowering

    return register


def lower(term: Term) -> Any:
    if "sympy" not in term.memo:
        term.memo["sympy"] = _LOWERINGS[term.kind](term)
    return term.memo["sympy"]


def is_matrix(term: Term) -> bool:
    return isinstance(lower(term), sp.MatrixExpr)


class Label(sp.AtomicExpr):
    """The term, written in `slot(0)`, `slot(1)`, ..., that an `Opaque` stands for."""

    is_commutative, is_number = True, False

    def __new__(cls, term: Term) -> Label:
        label = super().__new__(cls)
        label.term = term
        return label

    def __getnewargs__(self) -> tuple[Term]:
        return (self.term,)

    def _hashable_content(self) -> tuple[str, int]:
        return str(self.term), id(self.term)

    def _sympystr(self, printer: Any) -> str:
        return str(self.term)


class Opaque(sp.Function):
    """Opaque(label, *arguments): a function of which sympy knows only that it is real. It need not be continuous."""

    is_real = True

    def _sympystr(self, printer: Any) -> str:
        names = {slot(k): variable(sp.Symbol(f"({printer.doprint(part)})")) for k, part in enumerate(self.args[1:])}
        return str(self.args[0].term.replaced(names))


def slot(index: int) -> Term:
    return variable(sp.Dummy(f"slot{index}", dummy_index=-1 - index, real=True))


def opaque(term: Term, arguments: tuple[Term, ...] | None = None) -> sp.Expr:
    """The term as an unknown function of some of its parts; by default, of its variables."""
    if arguments is None:
        arguments = tuple(map(variable, sorted(term.free, key=sp.default_sort_key)))
    pattern = term.replaced({part: slot(index) for index, part in enumerate(arguments)})
    return Opaque(Label(pattern), *map(lower, arguments))


class MatrixSum(sp.MatrixExpr):
    """MatrixSum(matrix, index, low, high). sympy's own Sum is never a matrix."""

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0].shape

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return (self.args[0].free_symbols - {self.args[1]}) | sp.Tuple(*self.args[2:]).free_symbols

    def _entry(self, row: sp.Expr, column: sp.Expr, **options: Any) -> sp.Expr:
        return MatrixElement(self, row, column)


class Statement(sp.logic.boolalg.Boolean):
    """Statement(relation, left, right), for a relation that sympy lacks, such as "->p"."""


@lowers("number")
def _number(term: Term) -> sp.Expr:
    return sp.Rational(term.value.numerator, term.value.denominator)


@lowers("constant")
def _constant(term: Term) -> sp.Basic:
    return _NAMED[term.value]


@lowers("variable", "foreign")
def _as_it_is(term: Term) -> sp.Basic:
    if not term.args:
        return term.value
    arguments = tuple(map(lower, term.args))
    limits.check_application(term.value, arguments)
    return term.value(*arguments)


@lowers("ready", "beside")
def _ready(term: Term) -> sp.Basic:
    return lower(term.args[0])


@lowers("add")
def _add(term: Term) -> sp.Expr:
    terms = list(map(lower, term.args))
    return reduce(add, terms) if any(map(is_matrix, term.args)) else sp.Add(*terms)


@lowers("mul")
def _multiply(term: Term) -> sp.Expr:
    factors = list(map(lower, term.args))
    if sum(limits.digits(factor) for factor in factors if factor.is_Rational) > 10 * limits.DIGITS:
        raise InputError(limits.past_limit("the number of digits here", limits.DIGITS))
    return reduce(mul, factors) if any(map(is_matrix, term.args)) else sp.Mul(*factors)


@lowers("pow")
def _power(term: Term) -> sp.Expr:
    base, exponent = map(lower, term.args)
    if term.args[1] is MINUS_ONE:
        return 1 / base
    limits.check_power(base, exponent)
    return _unless_spoilt(applied(pow, base, exponent), term)


def as_real(expression: sp.Expr) -> sp.Expr:
    """Drop the real and imaginary parts that sympy adds when it cannot see that a value is real."""
    if expression.has(sp.I) or not expression.has(sp.re, sp.im, sp.conjugate):
        return expression
    return expression.replace(sp.im, lambda z: sp.S.Zero).replace(sp.re, sp.Id).replace(sp.conjugate, sp.Id)


@lowers("function")
def _function(term: Term) -> sp.Expr:
    arguments = tuple(map(lower, term.args))
    limits.check_application(getattr(sp, term.value, None), arguments)
    if FUNCTIONS[term.value].misleads(*arguments):
        return opaque(term) if any(part.has(sp.I) for part in arguments) else opaque(term, term.args)
    function, is_complex = getattr(SYMPY, term.value), any(part.has(sp.I) for part in arguments)
    return _unless_spoilt(applied(function if is_complex else lambda *at: as_real(function(*at)), *arguments), term)


def _unless_spoilt(result: sp.Expr, term: Term) -> sp.Expr:
    """sympy writes 0**(-x) with its complex infinity, although that has a value for some x."""
    return opaque(term) if term.free and result.args and result.has(sp.zoo, sp.nan) else result


@lowers("declared")
def _declared(term: Term) -> sp.Expr:
    (function, orders), arguments = term.value, list(map(lower, term.args))
    if not any(orders):
        return function(*arguments)
    points = {}
    for place, argument in enumerate(arguments):
        others = arguments[:place] + arguments[place + 1 :]
        if orders[place] and not (argument.is_Symbol and not any(other.has(argument) for other in others)):
            arguments[place] = sp.Dummy(f"xi_{place + 1}", dummy_index=-100 - place, real=True)
            points[arguments[place]] = argument
    result = sp.Derivative(function(*arguments), *(pair for pair in zip(arguments, orders, strict=True) if pair[1]))
    return sp.Subs(result, tuple(points), tuple(points.values())) if points else result


@lowers(*OVER_RANGES)
def _over_range(term: Term) -> sp.Expr:
    body, *bounds = term.args
    if body.has("cases"):
        body = body.rewritten(lambda part: _without_cases(part) if part.kind in (*OVER_RANGES, "limit") else part)
    if is_matrix(body):
        return MatrixSum(*map(lower, (_without_cases(term) if body.has("cases") else term).args))
    if term.kind == "product" and lower(body).is_zero:  # sympy takes it for 0 even if it has no factors
        return opaque(term)
    return OVER_RANGES[term.kind](lower(body), tuple(map(lower, bounds)))


def _without_cases(binder: Term) -> Term:
    body = binder.args[0].rewritten(lambda part: _as_factors(part) if part.kind == "cases" else part)
    return binder.with_args(body, *binder.args[1:])


def _as_factors(cases: Term) -> Term:
    """Each value times a factor that is 0 or 1. That is the same only if each value is defined everywhere."""
    values, conditions = cases.args[::2], cases.args[1::2]
    if conditions[-1] is not TRUE or not all(map(_is_defined_everywhere, cases.args)):
        return Term("hidden", None, (cases,))
    terms, untaken = [], list[Term]()
    for value, condition in zip(values, conditions, strict=True):
        terms.append(times(*untaken, _indicator(condition), value))
        untaken.append(1 - _indicator(condition))
    return total(*terms)


def _is_defined_everywhere(term: Term) -> bool:
    def is_safe(part: Term) -> bool:
        if part.kind == "pow":
            base, exponent = map(lower, part.args)
            return bool(base.is_positive or (exponent.is_integer and (exponent.is_nonnegative or base.is_nonzero)))
        if part.kind == "function":
            return not FUNCTIONS[part.value].domain(*map(lower, part.args))
        if part.kind == "compare":
            return part.value in ORDERS and not is_matrix(part.args[0])
        is_plain = part.kind in ("number", "constant", "variable", "add", "mul", "declared", "matrix", *CONNECTIVES)
        return is_plain and part.value not in ("oo", "power")

    return all(map(is_safe, term.walk()))


def _indicator(condition: Term) -> Term:
    if condition.kind == "constant":
        return ONE if condition is TRUE else ZERO
    if condition.kind == "compare":
        left, right = condition.args[:: -1 if "<" in condition.value else 1]
        if condition.value in ("==", "!="):
            return (
                TERMS.KroneckerDelta(left, right) if condition.value == "==" else 1 - TERMS.KroneckerDelta(left, right)
            )
        return TERMS.Heaviside(left - right, int("=" in condition.value))
    parts = list(map(_indicator, condition.args))
    if condition.kind == "or":
        return 1 - times(*(1 - part for part in parts))
    return times(*parts) if condition.kind == "and" else 1 - parts[0]


@lowers("hidden")
def _hidden(term: Term) -> sp.Expr:
    return opaque(term.args[0])


@lowers("limit")
def _limit(term: Term) -> sp.Expr:
    return sp.Limit(*map(lower, term.args), term.value)


@lowers("cases")
def _cases(term: Term) -> sp.Expr:
    parts = list(map(lower, term.args))
    return applied(sp.Piecewise, *map(sp.Tuple, parts[::2], parts[1::2]))


@lowers("compare")
def _compare(term: Term) -> sp.Basic:
    left, right = map(lower, term.args)
    if term.value not in ORDERS:
        return Statement(sp.core.symbol.Str(term.value), left, right)
    # To settle a comparison sympy evaluates it in floating point, which it cannot be trusted to do for these.
    is_unsafe = is_matrix(term.args[0]) or left.has(*OPERATORS) or right.has(*OPERATORS) or is_doubtful(left - right)
    return sp.Rel(left, right, term.value, evaluate=not is_unsafe)


@lowers(*CONNECTIVES)
def _connective(term: Term) -> sp.Basic:
    return CONNECTIVES[term.kind](*map(lower, term.args))
