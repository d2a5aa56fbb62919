"""Nonlinear assumptions, by taking a multiple of each away from the goal."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from random import Random

import sympy as sp
from flint import arb

from vsderive.verify.context import Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_opaque
from vsderive.verify.inequalities.intervals import is_continuous
from vsderive.verify.numeric.balls import NoValue
from vsderive.verify.numeric.program import Setting, compiled
from vsderive.verify.refuter.points import recognised

_REACH = 50.0


def by_multipliers(goal: Goal, search: Search) -> Proof | None:
    """Lagrange's multipliers at the worst point are guessed in floats. What they leave is then proved everywhere."""
    if search.depth <= 1 or is_opaque(goal.expression):
        return None
    facts = [fact for fact in goal.context.facts if _is_curved(fact) and fact.has(*goal.symbols)]
    rest = replace(goal.context, facts=tuple(fact for fact in goal.context.facts if fact not in facts))
    gaps = [fact.lhs - fact.rhs if isinstance(fact, sp.Eq) else fact.gts - fact.lts for fact in facts]
    if not 1 <= len(facts) <= 3 or not all(is_continuous(gap, goal.context) for gap in gaps):
        return None
    for multipliers in _guesses(goal, facts, gaps):
        signed = [(m, fact) for m, fact in zip(multipliers, facts, strict=True) if not isinstance(fact, sp.Eq)]
        has_slack = any(m > 0 and isinstance(fact, sp.Gt | sp.Lt) for m, fact in signed)
        left = goal.expression - sum(m * gap for m, gap in zip(multipliers, gaps, strict=True))
        if all(m >= 0 for m, _ in signed) and search.shows(Goal(left, goal.strict and not has_slack, rest)):
            return Proof("Lagrange multipliers", "Less a multiple of each assumption, it holds everywhere.")
    return None


def _is_curved(fact: sp.Basic) -> bool:
    if not isinstance(fact, sp.Eq | sp.Ge | sp.Gt | sp.Le | sp.Lt) or is_opaque(fact) or len(fact.free_symbols) < 2:
        return False
    return any((fact.lhs - fact.rhs).diff(symbol).free_symbols for symbol in fact.free_symbols)


def _guesses(goal: Goal, facts: list[sp.Basic], gaps: list[sp.Expr]) -> Iterator[list[sp.Expr]]:
    # Few claims come this far, and the others should not wait for these to load.
    import numpy as np
    from scipy.optimize import approx_fprime, minimize

    symbols = sorted(sp.Tuple(goal.expression, *gaps).free_symbols, key=sp.default_sort_key)
    objective, *conditions = (_in_floats(expression, symbols) for expression in (goal.expression, *gaps))
    box = [_ends(goal, symbol) for symbol in symbols]
    constraints = [
        {"type": "eq" if isinstance(fact, sp.Eq) else "ineq", "fun": condition}
        for fact, condition in zip(facts, conditions, strict=True)
    ]
    random, found = Random(0), []
    for _ in range(3):
        start = [min(max(random.uniform(0.3, 1.2), low), high) for low, high in box]
        found.append(minimize(objective, start, method="SLSQP", bounds=box, constraints=constraints, tol=1e-13))
    for best in sorted((run for run in found if run.success), key=lambda run: run.fun)[:1]:
        slope, *normals = (approx_fprime(best.x, function, 1e-8) for function in (objective, *conditions))
        if np.isfinite([slope, *normals]).all():
            multipliers = np.linalg.lstsq(np.transpose(normals), slope, rcond=None)[0]
            yield [recognised(float(m), 1e-5) or sp.Rational(f"{m:.3f}") for m in multipliers]


def _ends(goal: Goal, symbol: sp.Symbol) -> tuple[float, float]:
    bounds = goal.context.bounds(symbol)
    low, high = (
        float(end) if end.is_number and end.is_finite else side * _REACH
        for end, side in ((bounds.low, -1), (bounds.high, 1))
    )
    return min(low + 1e-7, high), max(low, high)


def _in_floats(expression: sp.Expr, symbols: list[sp.Symbol]) -> Callable[[Sequence[float]], float]:
    def value(point: Sequence[float]) -> float:
        try:
            return float(compiled(expression)(Setting(), {s: arb(x) for s, x in zip(symbols, point, strict=True)}))
        except (NoValue, TypeError):
            return float("nan")

    return value
