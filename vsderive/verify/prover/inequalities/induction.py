"""Induction on an integer, and checking each value of one that has only a few."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.prover.algebra.continuity import is_defined, is_defined_termwise
from vsderive.verify.prover.core import Context, Goal, Line, Proof, Search, outer_operators
from vsderive.verify.prover.core.search import is_plausible

_MOST_CASES = 40
_STARTS = (0, 1, 2, 4, 8, 16)


def by_inequality_induction(goal: Goal, ask: Search) -> Proof | None:
    for n in (symbol for symbol in goal.symbols if symbol.is_integer and ask.depth > 0):
        line = Line.through(goal, n)
        if not line.bounds.low.is_number or line.bounds.low.is_infinite:
            continue
        first = sp.floor(line.bounds.low) + 1 if line.bounds.low_open else sp.ceiling(line.bounds.low)
        if line.bounds.high.is_Rational and line.bounds.high - first <= _MOST_CASES:
            values = range(
                first, sp.ceiling(line.bounds.high) if line.bounds.high_open else sp.floor(line.bounds.high) + 1
            )
            proof = ask.by("case analysis", f"It holds for each value of {n.name}.", *_at_each(goal, n, values))
        else:
            proof = _inducts(goal.within(line.others), n, int(first), ask.without(by_inequality_induction))
        if proof:
            return proof
    return None


def _at_each(goal: Goal, n: sp.Symbol, values: range) -> Iterator[Goal]:
    for value in map(sp.Integer, values):
        expression = goal.gap.xreplace({n: value}).replace(_is_short, lambda node: node.doit(deep=False))
        yield Goal.sign(expression, goal.strict, goal.context.substituted({n: value}))


def _is_short(node: sp.Basic) -> bool:
    return isinstance(node, sp.Sum | sp.Product) and all((high - low).is_Integer for _, low, high in node.limits)


def _inducts(goal: Goal, n: sp.Symbol, lowest: int, ask: Search) -> Proof | None:
    first = 1 if -_MOST_CASES < lowest < 1 else lowest  # from 1 on, gamma(n + 1) can be written as n*gamma(n)
    whole = goal.context.with_variable(n, first, sp.oo, integer=True)
    now = sp.expand_func(goal.gap.rewrite([sp.binomial, sp.factorial], sp.gamma))
    if now.has(sp.oo, sp.Integral, sp.Limit) or not is_defined_termwise(now, whole):
        return None
    later = sp.Add(*map(sp.expand_mul, sp.Add.make_args(_next(now, n, whole))))
    for ratio in _ratios(now, n, whole):
        change = sp.powsimp(later - sp.expand_mul(ratio * now), combine="exp")
        is_stuck = any(node.has(n) for node in change.atoms(sp.Sum, sp.Product)) and not change.has(AppliedUndef)
        if ratio == 1 and is_stuck:
            continue
        for start in (first + skipped for skipped in _STARTS):
            context = goal.context.with_variable(n, start, sp.oo, integer=True)
            step = Goal.sign(change, goal.strict and not context.is_positive(ratio), context)
            detail = f"It holds up to {n.name} = {start}, and each value carries over to the next."
            if ask(step) and (proof := ask.by("induction", detail, *_at_each(goal, n, range(lowest, start + 1)), step)):
                return proof
            if is_plausible(step):
                break
    return None


def _next(expression: sp.Expr, n: sp.Symbol, context: Context) -> sp.Expr:
    """The expression at n + 1, in terms of the sums, products and gamma functions that it has at n."""
    peeled = {}
    for node in outer_operators(expression):
        index, low, high = node.limits[-1]
        if (
            (high - n).is_Integer
            and len(node.limits) == 1
            and not node.function.has(n)
            and not low.has(n)
            and context.is_nonnegative(high - low + 1)
        ):
            last = node.function.subs(index, high + 1)
            peeled[node] = node + last if isinstance(node, sp.Sum) else node * last
    return sp.expand_func(expression.xreplace({**peeled, n: n + 1}))


def _ratios(expression: sp.Expr, n: sp.Symbol, context: Context) -> Iterator[sp.Expr]:
    """Multiples of the hypothesis to take away: 1, and each that cancels a term which grows by a factor."""
    found = [sp.S.One]
    for term in sp.Add.make_args(expression):
        growing = [f for f in sp.Mul.make_args(term) if f.has(sp.gamma, sp.Product) or f.as_base_exp()[1].has(n)]
        if any(factor.has(n) for factor in growing):
            part = term if term.has(sp.gamma) else sp.Mul(*growing)
            found.append(sp.powsimp(sp.factor_terms(_next(part, n, context) / part)))
    usable = (ratio for ratio in dict.fromkeys(reversed(found)) if not ratio.has(sp.gamma, sp.Product))
    yield from (ratio for ratio in usable if context.is_nonnegative(ratio) and is_defined(ratio, context))
