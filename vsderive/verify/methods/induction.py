"""Induction on an integer variable."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

import sympy as sp

from vsderive.verify.context import Context
from vsderive.verify.methods.facts import Facts, NoProof, outermost
from vsderive.verify.methods.regularity import is_defined
from vsderive.verify.methods.telescoping import next_sum

Prover = Callable[[sp.Expr, Facts], object]


def by_induction(gap: sp.Expr, facts: Facts, prove: Prover) -> sp.Symbol | None:
    """The variable on which induction shows that the gap is zero, if there is one."""
    ends = [end for each in gap.atoms(sp.Sum, sp.Product) for limit in each.limits for end in limit[1:]]
    in_ends = sp.Tuple(*ends).free_symbols
    for n in sorted(gap.free_symbols, key=lambda symbol: (symbol not in in_ends, str(symbol))):
        for start in _starts(n, facts) if n.is_integer else ():
            if any(_inducts(form, n, start, facts, prove) for form in dict.fromkeys([gap, _cleared(gap, n)])):
                return n
    return None


def _cleared(gap: sp.Expr, n: sp.Symbol) -> sp.Expr:
    """Without the divisors that hold n and a wave, since those may vanish at some n along the way."""
    terms = sp.Add.make_args(gap)
    divisors = {factor for term in terms for factor in sp.Mul.make_args(sp.denom(term))}
    scale = sp.Mul(*(each for each in divisors if each.has(n) and each.has(sp.sin, sp.cos)))
    return sp.Add(*(term * scale for term in terms))


def _starts(n: sp.Symbol, facts: Facts) -> list[sp.Expr]:
    low = facts.end(n, -1)
    if not low.is_integer:
        return []
    return [low + 1 if facts.positive(n - low) else low]


def _inducts(gap: sp.Expr, n: sp.Symbol, start: sp.Expr, facts: Facts, prove: Prover) -> bool:
    others = Facts(without(facts.context, n), facts.questions)
    m, later = others.variable(start, sp.oo, integer=True)
    hypothesis = gap.subs(n, m)
    # A singular value of n would break the chain.
    if not _defined_throughout(hypothesis, later) or not prove(gap.subs(n, start), others):
        return False
    goal = gap.subs(n, m + 1)
    for total in hypothesis.atoms(sp.Sum):
        if total.free_symbols <= hypothesis.free_symbols and not total.has(sp.oo):
            with suppress(NoProof):
                goal = goal.xreplace({total.subs(m, m + 1): next_sum(total, m, later)})
    return bool(prove(goal, later.assuming(sp.Eq(hypothesis, 0, evaluate=False))))


def _defined_throughout(e: sp.Expr, facts: Facts) -> bool:
    for operator in e.atoms(sp.Sum, sp.Product):
        if operator.free_symbols <= e.free_symbols:
            body, symbol, low, high = outermost(operator)
            k, inner = facts.variable(low, high, integer=True)
            if not _defined_throughout(body.subs(symbol, k), inner):
                return False
    return is_defined(e, facts)


def without(context: Context, n: sp.Symbol) -> Context:
    """Forget what involves n, since induction passes through values that those facts may exclude."""
    ranges = []
    for symbol, bounds in context.ranges:
        if symbol != n:
            low, high = (far if end.has(n) else end for end, far in ((bounds.low, -sp.oo), (bounds.high, sp.oo)))
            ranges.append((symbol, type(bounds)(low, high, bounds.low_open, bounds.high_open, bounds.integer)))
    return Context(context.scope, tuple(ranges), tuple(fact for fact in context.facts if not fact.has(n)))
