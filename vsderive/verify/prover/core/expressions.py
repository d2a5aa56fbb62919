"""Reading the parts of an expression."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.printing.str import StrPrinter

from vsderive.language import OPERATORS, Remainder
from vsderive.language.lowering import Opaque

Jet = tuple[type, tuple[int, ...], tuple[sp.Expr, ...]]
Evaluate = Callable[[sp.Expr, Any], sp.Expr]  # closed forms in a context, handed to the rules that they call
UNDEFINED = (sp.nan, sp.zoo, sp.AccumBounds)
MATRICES = (sp.MatrixExpr, sp.MatrixBase)
_OPAQUE = (*OPERATORS, AppliedUndef, Opaque, sp.Derivative, sp.Subs, sp.Trace, sp.Determinant, MatrixElement)
_WITH_ENDS = (*OPERATORS, Remainder, sp.Rel)
_LONGEST_TEXT = 240


class NoProof(Exception):
    """The method in hand does not apply, or one of its conditions could not be shown."""


def is_opaque(expression: sp.Basic) -> bool:
    """Whether it holds something that algebra and calculus must treat as an unknown."""
    return expression.has(*_OPAQUE, *MATRICES)


def opaque_parts(expression: sp.Basic) -> list[sp.Expr]:
    if isinstance(expression, _OPAQUE):
        return [expression]
    return list(dict.fromkeys(part for argument in expression.args for part in opaque_parts(argument)))


def slope_in(e: sp.Expr, x: sp.Symbol) -> sp.Expr | None:
    """None unless it is linear in x. A constant derivative does not show that, since a step has the derivative 0."""
    return slope if e.is_polynomial(x) and not (slope := e.diff(x)).has(x) else None


def has_infinity(e: sp.Basic) -> bool:
    """Whether infinity stands in it as a number, and not just as the end of a range."""
    return e in (sp.oo, -sp.oo) if e.is_Atom else not isinstance(e, _WITH_ENDS) and any(map(has_infinity, e.args))


def outermost(operator: sp.Expr) -> tuple[sp.Expr, sp.Symbol, sp.Expr, sp.Expr]:
    """The body, variable and ends of the outermost level of an integral, sum or product."""
    *inner, outer = operator.limits
    if len(outer) != 3:
        raise NoProof
    return (operator.func(operator.function, *inner) if inner else operator.function), *outer


def outer_operators(e: sp.Basic) -> list[sp.Expr]:
    return [e] if isinstance(e, OPERATORS) else [part for argument in e.args for part in outer_operators(argument)]


def as_jet(e: sp.Basic) -> Jet | None:
    """For a derivative of a declared function: the function, the order in each argument, and the point."""
    if isinstance(e, AppliedUndef):
        return e.func, (0,) * len(e.args), e.args
    if isinstance(e, sp.Subs) and (jet := as_jet(e.expr)):
        values = dict(zip(e.variables, e.point, strict=True))
        return jet[0], jet[1], tuple(argument.subs(values, simultaneous=True) for argument in jet[2])
    if isinstance(e, sp.Derivative) and (jet := as_jet(e.expr)):
        orders = list(jet[1])
        for variable, count in e.variable_count:
            places = [place for place, argument in enumerate(jet[2]) if argument.has(variable)]
            if len(places) != 1 or jet[2][places[0]] != variable or not count.is_Integer:
                return None
            orders[places[0]] += int(count)
        return jet[0], tuple(orders), jet[2]
    return None


def from_jet(function: type, orders: tuple[int, ...], point: tuple[sp.Expr, ...]) -> sp.Expr:
    if not any(orders):
        return function(*point)
    slots, values = list(point), {}
    for place, argument in enumerate(point):
        if orders[place] and not (argument.is_Symbol and sum(other.has(argument) for other in point) == 1):
            slots[place] = sp.Dummy("xi", real=True)
            values[slots[place]] = argument
    derivative = sp.Derivative(function(*slots), *(pair for pair in zip(slots, orders, strict=True) if pair[1]))
    return sp.Subs(derivative, tuple(values), tuple(values.values())) if values else derivative


def jets_in(expression: sp.Basic) -> dict[sp.Expr, Jet]:
    """The declared functions and their derivatives that occur."""
    found, walk = {}, sp.preorder_traversal(expression)
    for part in walk:
        if jet := as_jet(part):
            found[part] = jet
            walk.skip()
    return found


@lru_cache(maxsize=4096)
def stand_in(original: sp.Basic, role: str, sign: str = "real", integer: bool = False) -> sp.Dummy:
    """A symbol that replaces `original`. It is the same each time, so that the search knows a goal that it has seen."""
    name = written(original) if role in ("line", "unknown") else f"{role}_{getattr(original, 'name', '')}".rstrip("_")
    return sp.Dummy(name, **{sign: True}, **({"integer": True} if integer else {}))


class _Printer(StrPrinter):
    def _print_Dummy(self, symbol: sp.Dummy) -> str:
        return symbol.name

    def _print_Derivative(self, e: sp.Expr) -> str:
        if (jet := as_jet(e)) and len(jet[1]) == 1:
            return jet[0].__name__ + "'" * jet[1][0] + f"({self._print(jet[2][0])})"
        return f"{type(e).__name__}({self.stringify(e.args, ', ')})"

    _print_Subs = _print_Derivative


@lru_cache(maxsize=1024)
def written(expression: sp.Basic) -> str:
    """As a proof shows it. Sorting the terms would cost more than many proofs do."""
    text = _Printer({"order": "none"}).doprint(expression)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} ..."
