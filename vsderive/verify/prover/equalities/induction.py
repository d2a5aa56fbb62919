"""Induction on an integer variable."""

from __future__ import annotations

from contextlib import suppress

import sympy as sp

from vsderive.verify.prover.algebra.continuity import is_defined_termwise
from vsderive.verify.prover.core import Ask, Context, Goal, NoProof, Proof
from vsderive.verify.prover.core.expressions import written
from vsderive.verify.prover.sums.telescoping import next_sum


def by_induction(goal: Goal, ask: Ask) -> Proof | None:
    gap, context = goal.gap, goal.context
    ends = sp.Tuple(*(limit[1:] for each in gap.atoms(sp.Sum, sp.Product) for limit in each.limits)).free_symbols
    for n in sorted(gap.free_symbols, key=lambda n: (n not in ends, str(n))) if gap.has(sp.Sum, sp.Product) else ():
        if not n.is_integer or not (low := context.end(n, -1)).is_integer:
            continue
        # Induction passes through values of n that the facts may exclude.
        start, others = low + int(context.is_positive(n - low)), context.forgetting(n)
        m, later = others.variable(start, sp.oo, integer=True)
        base = is_defined_termwise(gap.subs(n, m), later) and ask(Goal.zero(gap.subs(n, start), others))
        if base and (step := ask(_step(gap.subs(n, m), m, later))):
            detail = f"It holds for {n.name} = {written(start)}, and passes from {n.name} = {m.name} to the next."
            return Proof("induction", detail, (base, step))
    return None


def _step(hypothesis: sp.Expr, m: sp.Symbol, context: Context) -> Goal:
    gap = hypothesis.subs(m, m + 1)
    for total in hypothesis.atoms(sp.Sum):
        if total.free_symbols <= hypothesis.free_symbols and not total.has(sp.oo):
            with suppress(NoProof):
                gap = gap.xreplace({total.subs(m, m + 1): next_sum(total, m, context)})
    return Goal.zero(gap, context.assuming(sp.Eq(hypothesis, 0, evaluate=False)))
