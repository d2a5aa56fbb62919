"""Polynomials that have no negative coefficient once each variable is measured from the ends of its range."""

from __future__ import annotations

from itertools import accumulate, permutations, product

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import is_opaque, stand_in
from vsderive.verify.prover.core.goal import Goal
from vsderive.verify.prover.core.search import Search
from vsderive.verify.prover.core.signs.lines import Line

_LARGEST = 12  # the total degree


def by_shifting(goal: Goal, ask: Search) -> Proof | None:
    if is_opaque(goal.gap) or sp.count_ops(goal.gap) > 200:
        return None
    for order in (goal.symbols[::-1], goal.symbols)[: 1 + bool(goal.context.facts)]:
        shifted, edges = goal, list[Goal]()
        for symbol in order:
            if shifted.gap.has(symbol) and shifted.gap.is_polynomial(symbol):
                shifted = _shifted(Line.through(shifted, symbol), edges)
        expanded = shifted.about(sp.expand(shifted.gap))
        is_plain, detail = _has_no_negative_term(expanded), "Each variable is measured from its bounds."
        may_go_on = is_plain or (ask.depth > 1 and shifted.symbols != goal.symbols)
        if may_go_on and (proof := ask.by("positive coefficients", detail, *edges, *[expanded] * (not is_plain))):
            return proof
    return None


def _shifted(line: Line, edges: list[Goal]) -> Goal:
    """The goal in a variable t >= 0. A closed upper end is t = oo, so a strict goal there is added to `edges`."""
    goal, x, low, high = line.goal, line.variable, line.bounds.low, line.bounds.high
    if (low == 0 or low.is_infinite) and high.is_infinite:
        return goal
    t = stand_in(x, "shift", "positive" if line.is_open(1 if low.is_infinite else -1) else "nonnegative")
    if low.is_infinite or high.is_infinite:
        return Goal.sign(goal.gap.xreplace({x: high - t if low.is_infinite else low + t}), goal.strict, line.others)
    if goal.strict and not line.is_open(1):
        edges.append(Goal.sign(goal.gap.xreplace({x: high}), True, line.others))
    coefficients = sp.Poly(goal.gap, x).all_coeffs()
    terms = (c * (low + high * t) ** (len(coefficients) - 1 - k) * (1 + t) ** k for k, c in enumerate(coefficients))
    return Goal.sign(sp.Add(*terms), goal.strict, line.others)


def _like_terms_joined(expression: sp.Expr) -> list[sp.Expr]:
    """Expanding leaves sqrt(2)*t and -t apart. Only roots of rationals are joined, whose signs sympy gets right."""
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(expression):
        factors = sp.Mul.make_args(term)
        surds, others = sp.sift(factors, lambda f: all(part.is_Rational for part in f.as_base_exp()), binary=True)
        rest = sp.Mul(*others)
        coefficients[rest] = coefficients.get(rest, 0) + sp.Mul(*surds)
    return [coefficient * rest for rest, coefficient in coefficients.items()]


def _has_no_negative_term(goal: Goal) -> bool:
    terms = _like_terms_joined(goal.gap)
    return all(term.is_nonnegative for term in terms) and (not goal.strict or any(term.is_positive for term in terms))


def by_ordering(goal: Goal, ask: Search) -> Proof | None:
    """For each order of the variables' sizes, write them as the smallest plus nonnegative steps."""
    symbols = goal.symbols
    if not 2 <= len(symbols) <= 4 or ask.depth <= 0 or not goal.gap.is_polynomial(*symbols):
        return None
    if is_opaque(goal.gap) or sp.Poly(goal.gap, *symbols).total_degree() > _LARGEST:
        return None
    smallest = "positive" if all(symbol.is_positive for symbol in symbols) else "nonnegative"
    steps = [stand_in(s, "step", smallest if index == 0 else "nonnegative") for index, s in enumerate(symbols)]
    sizes = [stand_in(symbol, "size") for symbol in symbols]
    ladder, seen = list(accumulate(steps)), set()
    for signs in product(*((1,) if symbol.is_nonnegative else (1, -1) for symbol in symbols)):
        for order in permutations(range(len(symbols))):
            case = goal.gap.xreplace({s: sign * sizes[k] for s, sign, k in zip(symbols, signs, order, strict=True)})
            if case in seen:
                continue
            seen.add(case)
            climbed = sp.expand(case.xreplace(dict(zip(sizes, ladder, strict=True))))
            if len(seen) > 48 or not _has_no_negative_term(goal.about(climbed)):
                return None
    return Proof(
        "positive coefficients", "For each order of the variables, their differences enter with no minus sign."
    )
