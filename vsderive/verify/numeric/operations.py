"""The numerical operation for each kind of sympy node."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache, reduce

import sympy as sp
from flint import acb, fmpq
from sympy.core.function import AppliedUndef

from vsderive.verify.numeric import matrices
from vsderive.verify.numeric.balls import (
    CannotEvaluate,
    Imprecise,
    Infinite,
    Singular,
    Undefined,
    Value,
    as_integer,
    between,
    power,
    sign,
    whole_power,
)
from vsderive.verify.numeric.functions import CONSTANTS, FUNCTIONS, OF_COMPLEX
from vsderive.verify.numeric.integrals import integral
from vsderive.verify.numeric.limits import differenced, limit
from vsderive.verify.numeric.program import SETTING, Operation, Setting, Values, compiled
from vsderive.verify.numeric.series import product, summation

_SIGNS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


def operation_for(node: sp.Basic) -> Operation:
    if node.is_Atom:
        return _constant(node)
    if (operation := matrices.operation_for(node)) is not None:
        return operation
    if isinstance(node, sp.Tuple):
        return Operation(lambda *values: values, node.args)
    if node.is_Add or node.is_Mul:
        combine = operator.add if node.is_Add else operator.mul
        return Operation(combine if len(node.args) == 2 else lambda *values: reduce(combine, values), node.args)
    if node.is_Pow:
        if node.exp.is_Integer:
            exponent = int(node.exp)
            return Operation(lambda base: whole_power(base, exponent), [node.base])
        return Operation(power, node.args)
    if isinstance(node, AppliedUndef):
        return _call(node, (0,) * len(node.args))
    if isinstance(node, sp.Derivative):
        return _derivative(node)
    if type(node) in _COMPOUND:
        return _with_own_programs(node, _COMPOUND[type(node)])
    if type(node) in OF_COMPLEX and node.has(sp.I):
        return Operation(OF_COMPLEX[type(node)], node.args)
    if type(node) in FUNCTIONS:
        return Operation(FUNCTIONS[type(node)], node.args)
    return _failing(CannotEvaluate, f"{type(node).__name__} has no numerical method")


def _failing(kind: type[Exception], message: str) -> Operation:
    def fail() -> Value:
        raise kind(message)

    return Operation(fail)


def _constant(node: sp.Basic) -> Operation:
    if node.is_Rational or node.is_Float:
        value = fmpq(*map(int, sp.Rational(node).as_numer_denom()))
        return Operation(lambda: value)
    if node in (sp.oo, -sp.oo):
        return Operation(lambda: Infinite(1 if node == sp.oo else -1))
    if node in CONSTANTS:
        return Operation(CONSTANTS[node])
    if node in (sp.zoo, sp.nan):
        return _failing(Singular, "a division by zero")
    return _failing(CannotEvaluate, f"{node} has no numerical value")


def _with_own_programs(node: sp.Basic, evaluate: Callable[[sp.Basic, Setting, Values], Value]) -> Operation:
    symbols = sorted(node.free_symbols, key=sp.default_sort_key)
    return Operation(
        lambda setting, *values: evaluate(node, setting, dict(zip(symbols, values, strict=True))), [SETTING, *symbols]
    )


def _call(call: AppliedUndef, orders: tuple[int, ...]) -> Operation:
    key = (call.func.__name__, len(orders))

    def evaluate(setting: Setting, *arguments: Value) -> Value:
        if key not in setting.functions:
            raise CannotEvaluate(f"{key[0]} has no value")
        setting.spend(8)
        return setting.functions[key].evaluate(orders, arguments)

    return Operation(evaluate, [SETTING, *call.args])


def _derivative(node: sp.Derivative) -> Operation:
    inner, counts = node.expr, node.variable_count
    if not all(count.is_Integer for _, count in counts):
        return _with_own_programs(node, _derivative_of_symbolic_order)
    if isinstance(inner, AppliedUndef) and all(
        [argument for argument in inner.args if argument.has(variable)] == [variable] for variable, _ in counts
    ):
        return _call(inner, tuple(sum(int(n) for v, n in counts if v == argument) for argument in inner.args))
    if inner.has(sp.Integral, sp.Sum, sp.Product, sp.Limit, sp.floor, sp.ceiling, sp.frac, sp.Mod):
        return _with_own_programs(node, differenced)
    done = _differentiated(inner, tuple(counts))
    if done.has(node):
        return _failing(CannotEvaluate, "the derivative has no formula")
    return Operation(lambda value: value, [done])


@lru_cache(maxsize=512)
def _differentiated(expression: sp.Expr, counts: tuple[tuple[sp.Symbol, int], ...]) -> sp.Expr:
    for variable, count in counts:
        for _ in range(count):
            expression = expression.diff(variable)
    return expression


def _derivative_of_symbolic_order(node: sp.Derivative, setting: Setting, values: Values) -> Value:
    counts = tuple((variable, as_integer(compiled(n)(setting, values))) for variable, n in node.variable_count)
    if any(count is None or not 0 <= count <= 8 for _, count in counts):
        raise CannotEvaluate("the order of the derivative is not a small whole number")
    return compiled(_differentiated(node.expr, counts))(setting, values)


def _substitution(node: sp.Subs, setting: Setting, values: Values) -> Value:
    points = [compiled(point)(setting, values) for point in node.point]
    return compiled(node.expr)(setting, {**values, **dict(zip(node.variables, points, strict=True))})


def _piecewise(node: sp.Piecewise, setting: Setting, values: Values) -> Value:
    """Only the branch taken is evaluated. Across a break, a real enclosure covers each branch that may be taken."""
    possible = []
    for branch, condition in node.args:
        taken = truth(condition, setting, values)
        if taken is None and any(type(value) is acb for value in values.values()):
            raise Imprecise("across a break")
        if taken is not False:
            try:
                possible.append(compiled(branch)(setting, values))
            except (Singular, Undefined) as error:
                raise error if taken and not possible else Imprecise("across a break") from None
        if taken:
            return reduce(between, possible)
    raise Imprecise("across a break") if possible else Singular("no case applies")


def truth(condition: sp.Basic, setting: Setting, values: Values) -> bool | None:
    """Whether a condition holds, or None if the balls are too wide to tell."""
    if condition is sp.true or condition is sp.false:
        return bool(condition)
    if condition.is_Relational:
        left, right = (compiled(side)(setting, values) for side in condition.args)
        try:
            gap = left + -1 * right
            return (gap.sign if isinstance(gap, Infinite) else sign(gap)) in _SIGNS[condition.rel_op]
        except Imprecise:
            return None
    if isinstance(condition, sp.And | sp.Or):
        decisive = isinstance(condition, sp.Or)
        answers = [truth(part, setting, values) for part in condition.args]
        return decisive if decisive in answers else None if None in answers else not decisive
    if isinstance(condition, sp.logic.boolalg.BooleanFunction) and condition.to_nnf() != condition:
        return truth(condition.to_nnf(), setting, values)
    raise CannotEvaluate("the condition has no numerical method")


_COMPOUND: dict[type, Callable[[sp.Basic, Setting, Values], Value]] = {
    sp.Integral: integral,
    sp.Sum: summation,
    sp.Product: product,
    sp.Limit: limit,
    sp.Subs: _substitution,
    sp.Piecewise: _piecewise,
}
