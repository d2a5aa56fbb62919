"""Functions with kinks and jumps, as smooth functions times steps. In that form they can be differentiated."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from vsderive.errors import InputError
from vsderive.theory.symbols import Opaque, Y, is_column, is_observed, u

MAX_STEPS = 8
Ranges = dict[Symbol, tuple[Expr, Expr]]


class Step(Opaque):
    """1 where its argument is positive, and 0 where it is negative."""

    @classmethod
    def eval(cls, argument: Expr) -> Expr | None:
        if argument.is_positive or argument.is_negative or argument.is_zero:
            return sp.Integer(not argument.is_negative)
        level = sp.Mul(*(each for each in sp.Mul.make_args(argument) if not each.is_positive))
        level = sp.expand_mul(level, deep=False)
        if level.could_extract_minus_sign():
            return 1 - cls(-level)
        return None if level == argument else cls(level)

    def fdiff(self, argindex: int = 1) -> Expr:
        return Spike(0, self.args[0])

    def _eval_power(self, exponent: Expr) -> Expr | None:
        return self if exponent.is_positive else None


class Spike(Opaque):
    """Spike(k, r) is the k-th derivative of Dirac's delta."""

    @classmethod
    def eval(cls, order: Expr, argument: Expr) -> Expr | None:
        if argument.is_nonzero:
            return sp.S.Zero
        return (-1) ** order * cls(order, -argument) if argument.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 2) -> Expr:
        return Spike(self.args[0] + 1, self.args[1])


class Cell(Opaque):
    """Cell(Z, z) is 1 where a discrete column has that value, and otherwise 0."""


def own_parts(expr: Expr) -> Iterator[Any]:
    """Its parts, innermost first, without looking inside the estimates that it holds."""
    if not getattr(expr, "is_estimate", False):
        for argument in expr.args:
            yield from own_parts(argument)
    yield expr


def replaced(expr: Expr, values: dict[Expr, Expr]) -> Expr:
    """`xreplace` that leaves the inside of an estimate alone: its Y and U are those of another observation."""
    return expr.xreplace({each: each for each in own_parts(expr) if getattr(each, "is_estimate", False)} | values)


def _varies(expr: Expr) -> bool:
    return any(is_observed(symbol) or symbol == u for symbol in expr.free_symbols)


def _is_fixed(expr: Expr) -> bool:
    """A function of the columns alone is never differentiated. It stays as written, and so keeps its value at a tie."""
    cells = any(Y not in each.free_symbols for each in expr.atoms(sp.Eq, sp.Ne))
    estimated = any(getattr(each, "is_estimate", False) for each in own_parts(expr))
    return all(map(is_column, expr.free_symbols)) and not cells and not estimated


def _indicator(condition: Boolean) -> Expr:
    if _is_fixed(condition):
        return sp.Piecewise((1, condition), (0, True))
    if isinstance(condition, sp.Eq | sp.Ne):
        column, value = sorted(condition.args, key=lambda side: not _varies(side))
        if not column.is_Symbol or _varies(value):
            raise InputError(f"{condition} must compare a column with one value, as in Z == 1")
        return Cell(column, value) if isinstance(condition, sp.Eq) else 1 - Cell(column, value)
    if isinstance(condition, Relational):
        return Step(_with_steps(condition.gts - condition.lts))
    if isinstance(condition, sp.ITE):
        return _indicator(condition.to_nnf())
    parts = [_indicator(each) for each in condition.args]
    return sp.Mul(*parts) if isinstance(condition, sp.And) else _none_of(parts, isinstance(condition, sp.Not))


def _none_of(indicators: list[Expr], wanted: bool = True) -> Expr:
    none = sp.Mul(*(1 - each for each in indicators))
    return none if wanted else 1 - none


def _with_steps(expr: Expr) -> Expr:
    if not expr.args or getattr(expr, "is_estimate", False) or not _varies(expr) or _is_fixed(expr):
        return expr
    if isinstance(expr, sp.Piecewise):
        if expr.args[-1].cond is not sp.true:
            raise InputError(f"{expr} has no value where none of its conditions holds; end it with (0, True)")
        cases = [_indicator(case.cond) for case in expr.args]
        return sp.Add(*(_with_steps(case.expr) * cases[k] * _none_of(cases[:k]) for k, case in enumerate(expr.args)))
    first, *rest = arguments = [_with_steps(each) for each in expr.args]
    if isinstance(expr, sp.Max | sp.Min):
        side = 1 if isinstance(expr, sp.Max) else -1
        return reduce(lambda a, b: a + (b - a) * Step(side * (b - a)), rest, first)
    if isinstance(expr, sp.Abs | sp.sign):
        return (2 * Step(first) - 1) * (first if isinstance(expr, sp.Abs) else 1)
    return Step(first) if isinstance(expr, sp.Heaviside) else expr.func(*arguments)


def _by_cases(expr: Expr, depth: int = 0) -> Expr:
    switch = next((each for each in own_parts(expr) if isinstance(each, Step | Cell)), None)
    if switch is None:
        return expr
    if depth == MAX_STEPS:
        raise InputError(f"an average may have at most {MAX_STEPS} kinks, jumps and conditions")
    on, off = (_by_cases(replaced(expr, {switch: value}), depth + 1) for value in (sp.S.One, sp.S.Zero))
    return off + switch * (on - off)


@lru_cache(maxsize=512)
def stepped(expr: Expr) -> Expr:
    """A function of the observation, with each step as a plain factor, and at most once in a term."""
    return _by_cases(_with_steps(expr))


def zero_of(level: Expr, variable: Symbol) -> tuple[Expr, Expr] | None:
    """The slope of a linear function of the variable, and where it is zero."""
    slope = level.diff(variable)
    if slope == 0 or variable in slope.free_symbols:
        return None
    return slope, sp.expand_mul(-replaced(level, {variable: sp.S.Zero}) / slope, deep=False)


def without_empty_spikes(slope: Expr) -> Expr:
    """A derivative without the spikes of size zero, which a kink that is no jump leaves in it."""
    for spike in {each for each in own_parts(slope) if isinstance(each, Spike) and each.args[0] == 0}:
        marker = sp.Dummy()
        size = replaced(slope, {spike: marker}).diff(marker)
        for variable in filter(is_observed, spike.free_symbols):
            line = zero_of(spike.args[1], variable)
            if line and sp.expand(replaced(size, {variable: line[1]})) == 0:
                slope = replaced(slope, {spike: sp.S.Zero})
    return slope


def with_known_signs(expr: Expr, ranges: Ranges) -> Expr:
    """Settle such as Abs(tau - 1) by the declared range of the parameter."""
    settled = {}
    for each in expr.atoms(sp.Abs, Step):
        level = each.args[0]
        for parameter, ends in ranges.items():
            if level.free_symbols == {parameter} and zero_of(level, parameter):
                values = [level.subs(parameter, end) for end in ends]
                for sign in (1, -1):
                    if all((sign * value).is_extended_nonnegative for value in values):
                        settled[each] = Step(sign) if isinstance(each, Step) else sign * level
    return expr.xreplace(settled)
