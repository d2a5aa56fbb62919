"""Sums, integrals and derivatives that stand around an expectation."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import Remainder
from vsderive.language.expectation import Expectation, MatrixExpectation
from vsderive.verify.prover.algebra import continuity
from vsderive.verify.prover.core import Context, expressions, outer_operators
from vsderive.verify.prover.probability import counting
from vsderive.verify.prover.probability.counting import Range
from vsderive.verify.prover.probability.indicators import is_smooth
from vsderive.verify.prover.probability.sources import outermost

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra

MOST_WRITTEN_OUT = 6
DIFFERENTIATION = "An expectation may be differentiated under its sign."


def with_new_variables(operator: sp.Expr) -> tuple[sp.Expr, list[Range]]:
    """The body and the ranges, the innermost first, in variables that occur nowhere else."""
    body, ranges = operator.function, list[Range]()
    for old, low, high in operator.limits:
        new = sp.Dummy(old.name, **old.assumptions0)
        body = body.xreplace({old: new})
        ranges = [(index, a.xreplace({old: new}), b.xreplace({old: new})) for index, a, b in ranges]
        ranges.append((new, low, high))
    return body, ranges


@contextmanager
def inside(algebra: Algebra, ranges: list[Range]) -> Iterator[None]:
    with ExitStack() as stack:
        for variable, low, high in reversed(ranges):
            if variable.is_integer or low is -sp.oo or high is sp.oo or (high - low).is_nonnegative:
                stack.enter_context(algebra.between(variable, low, high))
        yield


def around_expectations(algebra: Algebra, expression: sp.Basic) -> sp.Basic:
    """The normal form of something that is not an expectation, but holds some."""
    is_plain_sum = isinstance(expression, sp.Sum) and not expression.has(Remainder)  # which may differ in each term
    if is_plain_sum and len(expression.limits) == 1:
        index, low, high = expression.limits[0]
        if (high - low).is_Integer and 0 <= high - low < MOST_WRITTEN_OUT:
            return sp.Add(
                *(algebra.normal(expression.function.xreplace({index: low + k})) for k in range(high - low + 1))
            )
    if isinstance(expression, sp.Sum | sp.Integral | sp.Product):
        body, ranges = with_new_variables(expression)
        ranges = [(index, algebra.normal(low), algebra.normal(high)) for index, low, high in ranges]
        with inside(algebra, ranges):
            body = algebra.normal(body)
        if is_plain_sum and not any((high - low).is_infinite for _, low, high in ranges):
            return counting.summed(counting.guarded(body), ranges, algebra.known, algebra.model)
        return counting.renamed(expression.func(body, *ranges))
    if isinstance(expression, sp.Derivative):
        return _derivative(algebra, algebra.normal(expression.expr), expression.variable_count)
    if isinstance(expression, sp.Subs):
        inner = algebra.normal(expression.expr)
        if not inner.has(sp.Derivative):
            return algebra.normal(inner.xreplace(dict(zip(expression.variables, expression.point, strict=True))))
    return expression.func(*map(algebra.normal, expression.args))


def _derivative(algebra: Algebra, expression: sp.Expr, orders: sp.Tuple) -> sp.Expr:
    variables = [variable for variable, _ in orders]
    moving = [node for node in set(outermost(expression)) if node.has(*variables)]
    is_plain = all(order.is_Integer and _is_smooth_inside(expression, x, algebra.context) for x, order in orders)
    if not is_plain or algebra.model.sources_of(variables) or any(_moves_its_condition(n, variables) for n in moving):
        return sp.Derivative(expression, *orders)
    if moving or any(each.has(*variables) for each in outer_operators(expression) if each.has(sp.oo)):
        algebra.assume(DIFFERENTIATION)
    stand_ins = {node: sp.Function(f"moment {place}")(*set(variables)) for place, node in enumerate(moving)}
    nodes = {function: node for node, function in stand_ins.items()}
    derivative = sp.diff(expression.xreplace(stand_ins), *orders)
    inner = {
        part: Expectation(sp.diff(nodes[part.expr].body, *part.variable_count), nodes[part.expr].given)
        for part in derivative.atoms(sp.Derivative)
        if part.expr in nodes
    }
    result = derivative.xreplace(inner | nodes)
    return result if result.has(sp.Derivative) else algebra.normal(result)


def _is_smooth_inside(e: sp.Basic, x: sp.Symbol, context: Context, is_averaged: bool = False) -> bool:
    """Under a mean or an integral, a kink or a pole that moves with x is crossed, and may leave a mass behind."""
    if not e.has(x):
        return True
    if isinstance(e, Expectation):
        return _is_smooth_inside(e.body, x, context, is_averaged=True)
    if isinstance(e, sp.Integral | sp.Sum):
        body, symbol, low, high = expressions.outermost(e)
        is_integral, is_endless = isinstance(e, sp.Integral), (high - low).is_infinite
        ends = continuity.hull(low, high, context)
        # Only the tails of unknown functions can be assumed light. Any other integral is for the calculus to judge.
        if (is_endless and not e.has(AppliedUndef)) or (is_integral and not is_endless):
            return False
        variable, inner = context.closed_variable(*ends) if is_integral else context.variable(*ends, integer=True)
        parts = (body.xreplace({symbol: variable}), low, high)
        return is_smooth(e) and all(_is_smooth_inside(part, x, inner, is_averaged or is_integral) for part in parts)
    if e.is_Add or e.is_Mul or not is_averaged:
        return is_smooth(e) and all(_is_smooth_inside(part, x, context, is_averaged) for part in e.args)
    means = {node: sp.Dummy(real=True) for node in (*outermost(e), *outer_operators(e))}
    is_fixed = not any(node.has(x) for node in means)
    return is_fixed and is_smooth(e) and continuity.is_smooth(e.xreplace(means), x, context)


def _moves_its_condition(node: sp.Basic, variables: list[sp.Symbol]) -> bool:
    return isinstance(node, MatrixExpectation) or node.given.has(*variables)
