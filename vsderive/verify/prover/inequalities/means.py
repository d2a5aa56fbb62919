"""The weighted inequality of arithmetic and geometric means, of which Young's inequality is a case."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import exp

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.core import NONNEGATIVE, POSITIVE, Context, Goal, Proof, Search, is_opaque

Exponents = tuple[sp.Expr, ...]


def by_means(goal: Goal, ask: Search) -> Proof | None:
    """Nonnegative terms outweigh one other, if its exponents are a weighted mean of theirs."""
    if ask.depth <= 0 or is_opaque(goal.gap) or not goal.gap.is_Add:
        return None
    context = goal.context
    for terms in _forms(goal):
        bases = [symbol for symbol in goal.symbols if all(_exponent(term, symbol) is not None for term in terms)]
        gains: dict[Exponents, sp.Expr] = {}
        losses: dict[Exponents, sp.Expr] = {}
        for term in terms if bases else ():
            exponents = tuple(sp.cancel(_exponent(term, base)) for base in bases)
            coefficient = term.as_independent(*bases, as_Add=False)[0]
            if goal.context.evident_signs(term) <= NONNEGATIVE:
                gains[exponents] = gains.get(exponents, 0) + _size(coefficient, goal)
            else:
                losses[exponents] = losses.get(exponents, 0) + _size(coefficient, goal)
        if len(losses) != 1 or not 2 <= len(gains) <= 8 or (goal.strict and not all(map(context.is_nonzero, bases))):
            continue
        for surplus in _surpluses(gains, *losses.popitem(), context):
            detail = "A weighted geometric mean of the positive terms covers the rest."
            if proof := ask.by("the AM-GM inequality", detail, goal.about(surplus)):
                return proof
    return None


def _forms(goal: Goal) -> Iterator[list[sp.Expr]]:
    """The terms, with each power of a product split wherever its factors are not negative."""

    def split(power: sp.Expr) -> sp.Expr:
        factors = sp.Mul.make_args(power.base)
        signed = [f for f in factors if goal.context.evident_signs(f) <= NONNEGATIVE and f.free_symbols]
        return sp.Mul(*(f**power.exp for f in signed)) * sp.Mul(*(f for f in factors if f not in signed)) ** power.exp

    expression = goal.gap.replace(lambda node: node.is_Pow and node.base.is_Mul, split)
    yield list(sp.Add.make_args(expression))
    if (expanded := sp.expand(expression, power_exp=False)) != expression:
        yield list(sp.Add.make_args(expanded))


def _size(coefficient: sp.Expr, goal: Goal) -> sp.Expr:
    for sign in (1, -1):
        if goal.context.is_nonnegative(sign * coefficient):
            return sign * coefficient
    return sp.Abs(coefficient)


def _exponent(term: sp.Expr, symbol: sp.Symbol) -> sp.Expr | None:
    """The power of |symbol| in the size of the term, if the term holds the symbol in no other way."""
    if not term.has(symbol):
        return sp.S.Zero
    if term in (symbol, sp.Abs(symbol)):
        return sp.S.One
    if term.is_Mul:
        parts = [_exponent(factor, symbol) for factor in term.args]
        return None if None in parts else sp.Add(*parts)
    if term.is_Pow and term.base.free_symbols == {symbol} and not term.exp.has(symbol) and not term.base.is_Mul:
        inner = _exponent(term.base, symbol)
        return None if inner is None else inner * term.exp
    return None


def weights_for(points: Sequence[Exponents], target: Exponents) -> list[sp.Expr] | None:
    """The only weights, adding up to 1, that average the points to the target."""
    unknowns = sp.symbols(f"w:{len(points)}", cls=sp.Dummy)
    rows = [[*(point[axis] for point in points), target[axis]] for axis in range(len(target))]
    solutions = sp.linsolve(sp.Matrix([*rows, [1] * (len(points) + 1)]), unknowns)
    weights = [sp.factor(weight) for solution in solutions for weight in solution]
    if not weights or any(weight.has(*unknowns) for weight in weights):
        return None
    # With symbols in the exponents, the solver answers for the generic case only.
    is_exact = all(sp.cancel(sum(w * c for w, c in zip(weights, row, strict=False)) - row[-1]) == 0 for row in rows)
    return weights if is_exact else None


def _weightings(gains: dict[Exponents, sp.Expr], target: Exponents) -> Iterator[dict[Exponents, sp.Expr]]:
    total = sum(gains.values())
    if all(
        sp.cancel(sum(c * p[axis] for p, c in gains.items()) - total * target[axis]) == 0 for axis in range(len(target))
    ):
        yield {point: sp.cancel(coefficient / total) for point, coefficient in gains.items()}
    if (best := _best_weights(gains, target)) is not None:
        yield best
    subsets = (subset for size in range(len(gains), 1, -1) for subset in combinations(gains, size))
    for subset in islice(subsets, 30):
        if (weights := weights_for(subset, target)) is not None:
            yield {point: weight for point, weight in zip(subset, weights, strict=True) if weight != 0}


def _best_weights(gains: dict[Exponents, sp.Expr], target: Exponents) -> dict[Exponents, sp.Expr] | None:
    """Of many weightings, the sharp one is each term's share at the minimum: found in floats, checked exactly."""
    rows = [[a - b for a, b in zip(point, target, strict=True)] for point in gains]
    if len(gains) < 3 or not all(e.is_Rational and abs(e) < 50 for row in rows for e in row):
        return None
    if not all(c.is_number and 1e-30 < c < 1e30 for c in gains.values()):
        return None
    terms, axes = [float(c) for c in gains.values()], [list(map(float, axis)) for axis in zip(*rows, strict=True)]
    for axis in [axis for axis in axes if min(axis) < 0 < max(axis)] * 300:
        slope, curvature = (sum(term * e**power for term, e in zip(terms, axis, strict=True)) for power in (1, 2))
        step = max(-0.1, min(0.1, -slope / (curvature + 1e-300)))
        terms = [term * exp(step * e) for term, e in zip(terms, axis, strict=True)]
        terms = [term / sum(terms) for term in terms]
    weights = [sp.Rational(term).limit_denominator(500) for term in terms]
    sums = [sum(w * e for w, e in zip(weights, axis, strict=True)) for axis in zip(*rows, strict=True)]
    return dict(zip(gains, weights, strict=True)) if sum(weights) == 1 and all(weights) and not any(sums) else None


def _surpluses(
    gains: dict[Exponents, sp.Expr], target: Exponents, loss: sp.Expr, context: Context
) -> Iterator[sp.Expr]:
    """For each weighting, by how much the coefficient of the geometric mean exceeds the loss."""
    for weights in _weightings(gains, target):
        pairs = [(sp.cancel(gains[point] / weight), weight) for point, weight in weights.items()]
        is_allowed = (
            context.signs(weight) <= (NONNEGATIVE if ratio.is_positive and ratio.is_number else POSITIVE)
            for ratio, weight in pairs
        )
        if all(is_allowed) and all(is_defined(weight, context) for weight in weights.values()):
            surplus = sp.Mul(*(ratio**weight for ratio, weight in pairs)) - loss
            yield sp.S.Zero if simplified(surplus, context) == 0 else surplus
