"""Nonlinear assumptions, by taking a multiple of each away from the goal."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from random import Random

import sympy as sp
from flint import arb

from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.core import Goal, Proof, Search, is_opaque
from vsderive.verify.prover.core.numbers import value_at

_REACH = 50.0


def by_multipliers(goal: Goal, ask: Search) -> Proof | None:
    """Lagrange's multipliers at the worst point are guessed in floats. What they leave is then proved everywhere."""
    if ask.depth <= 1 or is_opaque(goal.gap):
        return None
    facts = [fact for fact in goal.context.facts if _is_curved(fact) and fact.has(*goal.symbols)]
    rest = goal.context.keeping(lambda fact: fact not in facts)
    gaps = [fact.lhs - fact.rhs if isinstance(fact, sp.Eq) else fact.gts - fact.lts for fact in facts]
    if not 1 <= len(facts) <= 3 or not all(is_defined(gap, goal.context) for gap in gaps):
        return None
    for multipliers in _guesses(goal, facts, gaps):
        signed = [(m, fact) for m, fact in zip(multipliers, facts, strict=True) if not isinstance(fact, sp.Eq)]
        has_slack = any(m > 0 and isinstance(fact, sp.Gt | sp.Lt) for m, fact in signed)
        left = goal.gap - sum(m * gap for m, gap in zip(multipliers, gaps, strict=True))
        if all(m >= 0 for m, _ in signed):
            detail = "Less a multiple of each assumption, it holds everywhere."
            return ask.by("Lagrange multipliers", detail, Goal.sign(left, goal.strict and not has_slack, rest))
    return None


def _is_curved(fact: sp.Basic) -> bool:
    if not isinstance(fact, sp.Eq | sp.Ge | sp.Gt | sp.Le | sp.Lt) or is_opaque(fact) or len(fact.free_symbols) < 2:
        return False
    return any((fact.lhs - fact.rhs).diff(symbol).free_symbols for symbol in fact.free_symbols)


def _guesses(goal: Goal, facts: list[sp.Basic], gaps: list[sp.Expr]) -> Iterator[list[sp.Expr]]:
    # Few claims come this far, and the others should not wait for these to load.
    import numpy as np
    from scipy.optimize import approx_fprime, minimize

    symbols = sorted(sp.Tuple(goal.gap, *gaps).free_symbols, key=sp.default_sort_key)
    objective, *conditions = (_in_floats(expression, symbols) for expression in (goal.gap, *gaps))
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
            yield [_recognised(float(m)) for m in multipliers]


def _recognised(number: float) -> sp.Expr:
    """The root of a simple fraction, if one is close."""
    root = sp.sqrt(sp.Rational(number**2).limit_denominator(500)) * (1 if number > 0 else -1)
    return root if abs(root - number) < 1e-5 else sp.Rational(f"{number:.3f}")


def _ends(goal: Goal, symbol: sp.Symbol) -> tuple[float, float]:
    bounds = goal.context.bounds(symbol)
    low, high = (
        float(end) if end.is_number and end.is_finite else side * _REACH
        for end, side in ((bounds.low, -1), (bounds.high, 1))
    )
    return min(low + 1e-7, high), max(low, high)


def _in_floats(expression: sp.Expr, symbols: list[sp.Symbol]) -> Callable[[Sequence[float]], float]:
    def value(point: Sequence[float]) -> float:
        found = value_at(expression, {s: arb(x) for s, x in zip(symbols, point, strict=True)})
        return float("nan" if found is None else found)

    return value
