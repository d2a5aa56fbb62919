"""The way back: a sympy expression as a term, so that the one evaluator serves the prover and the tables too."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.functions import CONSTANTS, record_of
from vsderive.language.lowering import CONNECTIVES, OVER_RANGES, Opaque, Statement, slot
from vsderive.language.terms import FALSE, INFINITY, MINUS_ONE, TRUE, ZERO, Term, number, variable

Lifting = Callable[[Any], Term | None]
_LIFTINGS: dict[type, Lifting] = {}
_ATOMS = {pair[0]: Term("constant", name) for name, pair in CONSTANTS.items()}
_ATOMS |= {sp.oo: INFINITY, -sp.oo: -INFINITY, sp.true: TRUE, sp.false: FALSE}
_KINDS = {sp.Add: "add", sp.Mul: "mul", sp.Pow: "pow", sp.MatAdd: "add", sp.MatMul: "mul"}
_KINDS |= {kind: name for name, kind in (CONNECTIVES | OVER_RANGES).items()}


def lifts(*classes: type) -> Callable[[Lifting], Lifting]:
    """Register the way back for these classes. It may give None, and the node is then foreign."""

    def register(lifting: Lifting) -> Lifting:
        _LIFTINGS.update(dict.fromkeys(classes, lifting))
        return lifting

    return register


@lru_cache(maxsize=32_768, typed=True)
def lift(expression: sp.Basic) -> Term:
    if not expression.args and expression in _ATOMS:
        return _ATOMS[expression]
    lifting = next((_LIFTINGS[kind] for kind in type(expression).__mro__ if kind in _LIFTINGS), None)
    if lifting is not None and (term := lifting(expression)) is not None:
        return term
    return applied_to(expression.func, _parts(expression)) if expression.args else Term("foreign", expression)


def applied_to(head: Any, parts: tuple[Term, ...]) -> Term:
    """What one of sympy's classes makes of these parts."""
    if head in _KINDS and _KINDS[head] not in OVER_RANGES:
        return Term(_KINDS[head], None, parts)
    if issubclass(head, sp.Rel):
        return Term("compare", head.rel_op, parts)
    if issubclass(head, AppliedUndef):
        return Term("declared", (head, (0,) * len(parts)), parts)
    if head is sp.Piecewise:
        return Term("cases", None, tuple(part for pair in parts for part in pair.args))
    record = record_of(head)
    if record is not None and len(parts) <= record.arity[1]:
        return Term("function", record.name, parts)
    return Term("foreign", head, parts)


def _parts(expression: sp.Basic) -> tuple[Term, ...]:
    return tuple(map(lift, expression.args))


@lifts(sp.Rational)
def _rational(value: sp.Rational) -> Term:
    return number(Fraction(int(value.p), int(value.q)))


@lifts(sp.Symbol, sp.MatrixSymbol)
def _symbol(symbol: sp.Basic) -> Term:
    return variable(symbol)


@lifts(*OVER_RANGES.values())
def _over_ranges(node: Any) -> Term | None:
    if any(len(bounds) != 3 for bounds in node.limits):
        return None
    term = lift(node.function)
    for bounds in node.limits:
        term = Term(_KINDS[node.func], None, (term, *map(lift, bounds)))
    return term


@lifts(sp.Limit)
def _limit(node: sp.Limit) -> Term:
    return Term("limit", str(node.args[3]), tuple(map(lift, node.args[:3])))


@lifts(sp.Derivative)
def _derivative(node: sp.Derivative) -> Term | None:
    if not all(symbol.is_Symbol for symbol, _ in node.variable_count):
        return None
    term = lift(node.expr)
    for symbol, order in node.variable_count:
        by = variable(symbol)
        if term.kind == "declared" and order.is_Integer and [p for p in term.args if symbol in p.free] == [by]:
            function, orders = term.value
            raised = tuple(k + int(order) * (part is by) for k, part in zip(orders, term.args, strict=True))
            term = Term("declared", (function, raised), term.args)
        else:
            term = Term("derivative", None, (term, by, by, lift(order)))
    return term


@lifts(sp.Subs)
def _substitution(node: sp.Subs) -> Term:
    return lift(node.expr).replaced(dict(zip(map(lift, node.variables), map(lift, node.point), strict=True)))


@lifts(Opaque)
def _opaque(node: Opaque) -> Term:
    label, *arguments = node.args
    return label.term.replaced({slot(index): lift(argument) for index, argument in enumerate(arguments)})


@lifts(Statement)
def _statement(node: Statement) -> Term:
    return Term("compare", node.args[0].name, tuple(map(lift, node.args[1:])))


@lifts(sp.ITE, sp.Implies, sp.Xor)
def _other_connective(node: sp.Basic) -> Term:
    return lift(node.to_nnf())


@lifts(type(sp.zoo), type(sp.nan))
def _undefined(node: sp.Basic) -> Term:
    return ZERO**MINUS_ONE if node is sp.zoo else ZERO / ZERO
