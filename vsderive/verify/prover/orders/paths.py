"""From the limits of a goal, and the assumptions that tie other variables to them, to regimes."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from itertools import product

import sympy as sp

from vsderive.language import Remainder
from vsderive.language.expectation import EXPECTATIONS, is_mean_square
from vsderive.verify.prover.algebra.continuity import nonzero_divisors
from vsderive.verify.prover.core import Context, Goal, NoProof, is_opaque, noting
from vsderive.verify.prover.core.expressions import MATRICES, jets_in, written
from vsderive.verify.prover.orders.estimates import Estimates
from vsderive.verify.prover.orders.regime import Regime
from vsderive.verify.prover.probability.assumed import model_of, without_moments
from vsderive.verify.prover.probability.moments import is_random

Limits = list[tuple[sp.Expr, sp.Expr]]


def regimes(goal: Goal) -> list[tuple[Goal, Regime]]:
    """The goal in positive variables, once for each side from which a variable may come."""
    limits = limits_of(goal)
    if not limits or len(dict(limits)) < len(limits) or is_random(sp.Tuple(*dict(limits)), goal.context):
        raise NoProof
    constants = _coefficients(goal.context, movers_of(sp.Tuple(*(expression for expression, _ in limits))))
    goal, limits = _with_equations_solved(goal, limits)
    sides, context = sp.Tuple(goal.lhs, goal.rhs), goal.context
    named = movers_of(sp.Tuple(*(expression for expression, _ in limits))) - constants
    conditions = context.keeping(_may_tie).conditions_around(named)
    points = sp.Tuple(*(point for _, point in limits)).free_symbols | constants
    tied = sp.Tuple(*conditions).free_symbols - named - points
    supports = [f.density_on for f in context.scope.functions.values() if f.density_on] if context.scope else []
    if any(is_opaque(each) and each.has(*named) for each in conditions) or sp.Tuple(*supports).has(*named, *tied):
        raise NoProof  # a declared function or a moment moves with the limit
    used = sp.Tuple(sides, *context.conditions_around(sides.free_symbols), *model_of(context).parameters)
    if any(each.has(*named, *tied) for each in used.atoms(*MATRICES)) or points & named:
        raise NoProof  # a matrix whose size moves is a new one each time
    random = {symbol for symbol in tied if is_random(symbol, context)}
    in_laws = model_of(context).parameters
    moving = list(sp.ordered(named | (tied - random) & (sides.free_symbols | in_laws)))
    if any((is_opaque(each) or each.has(*EXPECTATIONS)) and each.has(*tied - random) for each in conditions):
        raise NoProof  # a function or a moment is tied to the limit through another variable
    # A remainder that names its variable holds the others fixed, so its constant may depend on them.
    if len(moving) > 1 and any(len(each.args) > 2 for each in goal.lhs.atoms(Remainder)):
        raise NoProof
    conditions = [each for each in conditions if each.is_Relational and each.free_symbols <= {*moving, *points}]
    found = []
    for choice in product(*(_ways(symbol, limits, context) for symbol in moving)):
        values = {old: new for old, (new, _) in zip(moving, choice, strict=True) if new != old}
        if in_laws & values.keys():
            raise NoProof  # a law would keep the old variable
        moved = _substituted(goal, values)
        divisors = nonzero_divisors(sp.Tuple(moved.lhs, *getattr(moved.rhs, "parameters", [moved.rhs])))
        known = moved.context.assuming(*(each for each in divisors if not is_random(each, context)))
        regime = Regime([base for _, base in choice], random, without_moments(known))
        tendings = [(expression.xreplace(values), point) for expression, point in limits]
        if _add_rows(Estimates(regime), tendings, conditions, values):
            found.append((moved, regime))
    return found


def _may_tie(fact: sp.Basic) -> bool:
    """That a quantity or a variance is not 0 makes nothing move."""
    return not isinstance(fact, sp.Ne) and not (isinstance(fact, sp.Gt) and fact.rhs == 0 and is_mean_square(fact.lhs))


def limits_of(goal: Goal) -> Limits:
    sides, scope = sp.Tuple(goal.lhs, goal.rhs), goal.context.scope
    own = [each.args[1:3] for each in sp.ordered(sides.atoms(Remainder)) if len(each.args) > 2]
    limits = list(dict.fromkeys([*(scope.limits if scope else ()), *own]))
    if not limits and goal.relation in ("->p", "->d"):  # the sample grows
        sizes = sp.Tuple(*(each.limits[-1][2] for each in sides.atoms(sp.Sum))).free_symbols & sides.free_symbols
        limits = [(size, sp.oo) for size in sizes if len(sizes) == 1]
    return limits


def movers_of(e: sp.Basic) -> set[sp.Symbol]:
    """The variables of a limit, other than exponents such as the d in n*h**d."""
    if e.is_Symbol:
        return {e}
    return movers_of(e.base) or movers_of(e.exp) if e.is_Pow else set().union(*map(movers_of, e.args))


def _coefficients(context: Context, named: set[sp.Symbol]) -> set[sp.Symbol]:
    """The c and the a in h == c*n**(-a). The equation defines h, so they stay fixed unless something else ties them."""
    equations = [fact for fact in context.facts if isinstance(fact, sp.Eq) and fact.lhs.is_Symbol]
    equations = [each for each in equations if each.rhs.has(*named)]
    moving = named | {each.lhs for each in equations}
    others = context.keeping(lambda fact: fact not in equations).conditions_around(moving)
    return sp.Tuple(*equations).free_symbols - moving - sp.Tuple(*others).free_symbols


def _substituted(goal: Goal, values: Mapping[sp.Basic, sp.Expr]) -> Goal:
    if not values:
        return goal
    sides = sp.Tuple(goal.lhs, goal.rhs)
    lhs, rhs = sides.subs(values) if sides.has(sp.Derivative) else sides.xreplace(values)
    return Goal(lhs, goal.relation, rhs, goal.context.substituted(values))


def _with_equations_solved(goal: Goal, limits: Limits) -> tuple[Goal, Limits]:
    """Write out such as h == n**(-1/5)."""
    named = movers_of(sp.Tuple(*(expression for expression, _ in limits)))
    model = model_of(goal.context)
    # Under a kernel, Taylor's theorem needs the bandwidth as a variable of its own.
    has_kernel = any(map(goal.context.kernel_order, jets_in(sp.Tuple(goal.lhs, goal.rhs)).values()))
    for fact in () if has_kernel else goal.context.facts:
        for symbol, value in (fact.args, fact.args[::-1]) if isinstance(fact, sp.Eq) and fact.has(*named) else ():
            is_plain = symbol.is_Symbol and not symbol.is_integer and symbol not in model.parameters
            # Of two random names with no law, either may be the one that moves.
            is_plain = is_plain and all(each.law or each.rows for each in map(model.record, model.sources(value)))
            if is_plain and value.free_symbols and not value.has(symbol, *EXPECTATIONS):
                solved = _substituted(goal.within(goal.context.keeping(fact.__ne__)), {symbol: value})
                return _with_equations_solved(solved, [(e.xreplace({symbol: value}), point) for e, point in limits])
    return goal, limits


def _ways(symbol: sp.Symbol, limits: Limits, context: Context) -> list[tuple[sp.Expr, sp.Symbol]]:
    """The variable in terms of a positive one, and that one."""
    point = dict(limits).get(symbol)
    if symbol.is_positive and point in (None, 0, sp.oo):
        return [(symbol, symbol)]
    base = sp.Dummy(symbol.name, positive=True, **({"integer": True} if symbol.is_integer else {}))
    if point is None:
        if not context.is_positive(symbol):
            raise NoProof
        return [(base, base)]
    if point.is_infinite:
        return [(sp.sign(point) * base, base)]
    base = base if point == 0 else sp.Dummy(f"|{written(symbol - point)}|", positive=True)
    return [(point + side * base, base) for side in (1, -1) if not context.is_nonpositive(side * (symbol - point))]


def _add_rows(estimates: Estimates, limits: Limits, conditions: list[sp.Basic], values: Mapping) -> bool:
    """False if no path meets them all. One that is not understood only leaves more paths to cover."""
    regime = estimates.regime
    for expression, point in sorted(limits, key=lambda pair: (pair[0].has(sp.log), sp.count_ops(pair[0]))):
        with suppress(NoProof), noting():
            if point.is_finite and (expression - point).is_Add and point != 0:  # such as n*h**5 -> c
                constant, monomial = estimates.leading(estimates(expression))
                regime.add(monomial, False)
                if regime.context.is_positive(point / constant):
                    regime.pin(monomial, point / constant, is_exact=False)
                continue
            gap = estimates(expression if point.is_infinite else expression - point)
            for monomial in [1 / estimates.leading(gap)[1]] if point.is_infinite else estimates.floors(gap):
                regime.add(monomial, True)
    for condition in conditions:
        smaller, larger = (side.xreplace(values) for side in _in_order(condition))
        with suppress(NoProof), noting():
            if estimates.sign(estimates(larger - smaller)) < 0:
                return False
        with suppress(NoProof), noting():
            if regime.context.is_positive(smaller) and estimates.varies(smaller / larger):
                constant, monomial = estimates.leading(estimates(smaller / larger))
                regime.add(monomial, False)
                if isinstance(condition, sp.Eq) and regime.context.is_positive(constant):
                    regime.pin(monomial, 1 / constant, is_exact=smaller / larger == constant * monomial)
    return regime.is_possible


def _in_order(condition: sp.Basic) -> tuple[sp.Expr, sp.Expr]:
    return condition.args if isinstance(condition, sp.Eq) else (condition.lts, condition.gts)
