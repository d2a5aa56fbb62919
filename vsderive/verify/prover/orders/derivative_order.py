"""Claims about the r-th derivative of a kernel, for every r, as claims about functions that are not differentiated."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS, DeclaredFunction, Remainder
from vsderive.verify.prover.algebra.continuity import support
from vsderive.verify.prover.algebra.factor_shapes import coefficients
from vsderive.verify.prover.calculus.kernels import WHOLE_LINE
from vsderive.verify.prover.core import Ask, Goal, NoProof, Proof, assume, by_subgoals, outermost
from vsderive.verify.prover.core.expressions import from_jet
from vsderive.verify.prover.orders.paths import limits_of, movers_of
from vsderive.verify.prover.probability.moments import in_moments, is_random

Call = tuple[type, sp.Expr, sp.Expr]  # a function, the order of its derivative, and its argument


def high_derivatives(e: sp.Basic) -> dict[sp.Expr, Call]:
    """Those of functions of one variable whose order is no plain number."""
    derivative = e.expr if isinstance(e, sp.Subs) and len(e.variables) == 1 else e
    if isinstance(derivative, sp.Derivative) and isinstance(derivative.expr, AppliedUndef):
        variables, orders = zip(*derivative.variable_count, strict=True)
        if (
            set(variables) == set(derivative.expr.args)
            and len(derivative.expr.args) == 1
            and not sp.Add(*orders).is_Integer
        ):
            at = variables[0].xreplace({e.variables[0]: e.point[0]}) if isinstance(e, sp.Subs) else variables[0]
            return {e: (derivative.expr.func, sp.Add(*orders), at)}
    return {call: found for part in e.args for call, found in high_derivatives(part).items()}


def by_derivative_order(goal: Goal, ask: Ask) -> Proof | None:
    """By parts, r derivatives pass from a kernel to the function beside it. The square of K^(r) is R times a kernel."""
    if (scope := goal.context.scope) is None:
        return None
    sides, assumptions = in_moments(sp.Tuple(goal.lhs, goal.rhs), goal.context, ask)
    scope, names = scope.restated(scope.facts, scope.random, scope.independence), dict[str, type]()
    moving = _moving(goal) | _moving(replace(goal, lhs=sides[0], rhs=sides[1]))

    def renamed(function: type, order: sp.Expr, at: sp.Expr) -> sp.Expr:
        """The derivative of a function that is no kernel, or else the square of the derivative."""
        is_kernel, (steps, general) = scope.is_kernel(function.__name__), order.as_coeff_Add()
        if not general.is_nonnegative or steps < 0 or general.free_symbols & moving or is_random(general, goal.context):
            raise NoProof
        if support(function, goal.context) not in (None, WHOLE_LINE):  # it may jump, but the new function is smooth
            raise NoProof
        name = f"{function.__name__}^({order if is_kernel else general})"
        new = names.setdefault(name, sp.Function(name, **{"nonnegative" if is_kernel else "real": True}))
        scope.functions[name] = DeclaredFunction(new, nonnegative=is_kernel, kernel_order=2 * is_kernel)
        if not is_kernel:
            return from_jet(new, (int(steps),), (at,))
        assume(f"{function.__name__} is differentiable to order {order}, and its derivatives have light tails.")
        return sp.Symbol(f"R({name})", positive=True) * new(at)

    def by_parts(integral: sp.Integral) -> sp.Expr:
        body, t, *ends = outermost(integral)
        factor, part = body.as_independent(t, as_Add=False)
        calls = high_derivatives(part)
        if tuple(ends) != WHOLE_LINE or len(calls) != 1 or factor.has(Remainder):
            return integral
        ((call, (kernel, order, at)),) = calls.items()
        other = part / call
        if not (scope.is_kernel(kernel.__name__) and isinstance(other, AppliedUndef) and len(other.args) == 1):
            return integral
        slopes = [coefficients(argument, t, 1)[1] for argument in (at, other.args[0])]
        if not goal.context.is_nonzero(slopes[0]) or scope.is_kernel(other.name) or order.has(t):
            return integral
        assume(f"{other.name} and its derivatives grow no faster than a power, and those of {kernel} have light tails.")
        moved = kernel(at) * renamed(other.func, order, other.args[0])
        return factor * sp.expand_power_base((-slopes[1] / slopes[0]) ** order) * sp.Integral(moved, (t, *ends))

    sides = sides.replace(lambda e: isinstance(e, sp.Integral), by_parts)
    for call, (function, order, at) in high_derivatives(sides).items():
        old = call**2 if scope.is_kernel(function.__name__) else call
        sides = sides.xreplace({old: renamed(function, order, at)})
    if high_derivatives(sides) or not names:
        return None
    assume(*assumptions)
    plain = Goal(sides[0], goal.relation, sides[1], replace(goal.context, scope=scope))
    return by_subgoals(ask, [plain], "derivatives of any order", "Each is taken as a function in its own right.")


def _moving(goal: Goal) -> set[sp.Basic]:
    """The order must be the same throughout: no index of a sum, and no variable of a limit."""
    operators = sp.Tuple(goal.lhs, goal.rhs).atoms(*OPERATORS)
    bound = {
        symbol for each in operators for symbol in ([each.args[1]] if isinstance(each, sp.Limit) else each.variables)
    }
    movers = movers_of(sp.Tuple(*(quantity for quantity, _ in limits_of(goal))))
    conditions = sp.Tuple(*goal.context.conditions_around(movers)).free_symbols
    return bound | movers | conditions
