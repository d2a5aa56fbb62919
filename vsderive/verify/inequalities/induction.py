"""Induction on an integer, and checking each value of one that has only a few."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.context import Context, Proof
from vsderive.verify.inequalities.goal import Goal, Search, is_plausible
from vsderive.verify.inequalities.intervals import Line, is_continuous

_MOST_CASES = 40
_STARTS = (0, 1, 2, 4, 8, 16)


def by_induction(goal: Goal, search: Search) -> Proof | None:
    for n in (symbol for symbol in goal.symbols if symbol.is_integer and search.depth > 0):
        line = Line.through(goal, n)
        if not line.bounds.low.is_number or line.bounds.low.is_infinite:
            continue
        first = sp.floor(line.bounds.low) + 1 if line.bounds.low_open else sp.ceiling(line.bounds.low)
        if line.bounds.high.is_Rational and line.bounds.high - first <= _MOST_CASES:
            values = range(
                first, sp.ceiling(line.bounds.high) if line.bounds.high_open else sp.floor(line.bounds.high) + 1
            )
            if _each(goal, n, values, search):
                return Proof("case analysis", f"It holds for each value of {n.name}.")
        elif _inducts(goal.within(line.others), n, int(first), search.without(by_induction)):
            return Proof("induction", f"It holds for the first values of {n.name}, and each carries over to the next.")
    return None


def _each(goal: Goal, n: sp.Symbol, values: range, search: Search) -> bool:
    for value in map(sp.Integer, values):
        expression = goal.expression.xreplace({n: value}).replace(_is_short, lambda node: node.doit(deep=False))
        if not search.shows(Goal(expression, goal.strict, goal.context.substituted({n: value}))):
            return False
    return True


def _is_short(node: sp.Basic) -> bool:
    return isinstance(node, sp.Sum | sp.Product) and all((high - low).is_Integer for _, low, high in node.limits)


def _inducts(goal: Goal, n: sp.Symbol, first: int, search: Search) -> bool:
    if -_MOST_CASES < first < 1:
        # From 1 on, gamma(n + 1) can be written as n*gamma(n).
        return _each(goal, n, range(first, 1), search) and _inducts(goal, n, 1, search)
    whole = goal.context.with_variable(n, first, sp.oo, integer=True)
    now = sp.expand_func(goal.expression.rewrite([sp.binomial, sp.factorial], sp.gamma))
    if not _is_defined(now, whole):
        return False
    later = _next(now, n, whole)
    for ratio in _ratios(now, n, whole):
        step = sp.Add(*(sp.expand_mul(term) for term in sp.Add.make_args(later))) - sp.expand_mul(ratio * now)
        step = sp.powsimp(step, combine="exp")
        if any(node.has(n) for node in step.atoms(sp.Sum, sp.Product)) and ratio == 1 and not step.has(AppliedUndef):
            continue
        for skipped in _STARTS:
            context = goal.context.with_variable(n, first + skipped, sp.oo, integer=True)
            is_rising = goal.strict and not context.is_positive(ratio)
            subgoal = Goal(step, is_rising, context)
            if search.shows(subgoal):
                if _each(goal, n, range(first, first + skipped + 1), search):
                    return True
                break
            if is_plausible(subgoal):
                break
    return False


def _is_defined(expression: sp.Expr, context: Context) -> bool:
    """A step proved where it is defined carries nothing across a value of n at which the goal is not."""
    hidden = {}
    for node in expression.atoms(sp.Sum, sp.Product):
        (index, low, high), *others = node.limits
        if others or node.has(sp.oo):
            return False
        if not _is_defined(node.function, context.with_variable(index, low, high, integer=True)):
            return False
        hidden[node] = sp.Dummy(**{"positive" if context.is_positive(node) else "real": True})
    hidden |= {
        call: sp.Dummy(**{"positive" if call.is_positive else "real": True})
        for call in expression.atoms(AppliedUndef, sp.harmonic)
    }
    for power in expression.atoms(sp.Pow):
        if power.exp.is_integer and context.is_nonnegative(power.exp) and not context.is_positive(power.base):
            hidden[power] = sp.Dummy(real=True) * power.base.xreplace(hidden)
    return is_continuous(expression.xreplace(hidden), context)


def _next(expression: sp.Expr, n: sp.Symbol, context: Context) -> sp.Expr:
    """The expression at n + 1, in terms of the sums, products and gamma functions that it has at n."""
    peeled = {}
    for node in expression.atoms(sp.Sum, sp.Product):
        index, low, high = node.limits[0]
        if (
            (high - n).is_Integer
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
    yield from (ratio for ratio in usable if context.is_nonnegative(ratio) and _is_defined(ratio, context))
