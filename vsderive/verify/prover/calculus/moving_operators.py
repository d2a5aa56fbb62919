"""Integrals and sums that move with a limit, as Taylor polynomials with bounded remainders."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sympy as sp

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.continuity import is_smooth
from vsderive.verify.prover.algebra.normal_form import tidy
from vsderive.verify.prover.calculus.linearity import in_assumed_terms
from vsderive.verify.prover.calculus.taylor import taylor_under_integral
from vsderive.verify.prover.core import Context, NoProof, Proof, outer_operators, outermost
from vsderive.verify.prover.core.expressions import Evaluate, written
from vsderive.verify.prover.core.notes import Remembered, notes
from vsderive.verify.prover.limits.expansions import Bounded

_ORDERS = (2, 4, 6, 9)


def expansions(e: sp.Expr, step: sp.Expr, context: Context, evaluate: Evaluate) -> Iterator[sp.Expr]:
    """Ever finer forms of `e` in which no operator moves, as `step` falls to 0. It is a variable, or 1 over one."""
    operators = set(outer_operators(e))
    for order in _ORDERS if any(each.has(*step.free_symbols) for each in operators) else _ORDERS[:1]:
        yield e.xreplace({each: expanded(each, [step], order, context, evaluate) for each in operators})


@Remembered
def canonical(operator: sp.Expr, context: Context, evaluate: Evaluate) -> sp.Expr:
    """In closed form, or else in the few integrals and sums that other expressions are written in too."""
    value = evaluate(operator, context)
    with suppress(NoProof):
        return in_assumed_terms(value, context, evaluate)
    return value


def expanded(e: sp.Expr, steps: Sequence[sp.Expr], order: int, context: Context, evaluate: Evaluate) -> sp.Expr:
    """The operator with an error of this order in the steps. At order 0, an integrand may be replaced by its size."""
    steps = [step for step in steps if e.has(*step.free_symbols)]
    if not steps:
        return canonical(e, context, evaluate)
    if isinstance(e, sp.Sum) and len(steps) == 1:
        value = _riemann_sum(e, steps[0], order, context)
    else:
        value = taylor_under_integral(e, steps, order, context)
    value = value.xreplace({each: canonical(each, context, evaluate) for each in outer_operators(value)})
    if any(each.has(*sp.Tuple(*steps).free_symbols) for each in outer_operators(value)):
        raise NoProof
    shown = value.replace(Bounded, lambda *_: sp.Symbol("O(1)"))
    notes().lemmas.append(Proof("Taylor's theorem", statement=f"{written(e)} == {written(shown)}"))
    return value


def _riemann_sum(e: sp.Expr, step: sp.Expr, order: int, context: Context) -> sp.Expr:
    """The Euler-Maclaurin formula, for terms that are smooth in k/n and 1/n."""
    (body, k, low, high), n = outermost(e), 1 / step
    first, last = sp.expand(low).coeff(n), sp.expand(high).coeff(n)
    if not (n.is_integer and first.is_Integer and last.is_Integer and first < last and 0 < order <= 6):
        raise NoProof
    if low - first * n not in (0, 1) or high - last * n not in (0, -1) or body.has(*OPERATORS):
        raise NoProof
    (u, inner), h = context.closed_variable(first, last), sp.Dummy("h", positive=True)
    factor, g = tidy(body.subs(k, u * n).subs(n, 1 / h), inner).as_independent(u, as_Add=False)
    zero, at_zero = inner.closed_variable(0, 0)
    if not all(is_smooth(g.subs(h, zero), x, at_zero) for x in (u, zero)):
        raise NoProof
    g = g.subs(h, step)
    total = n * taylor_under_integral(sp.Integral(g, (u, first, last)), [step], order + 1, context)
    for end, side, included in ((first, -1, low == first * n), (last, 1, high == last * n)):
        total += g.subs(u, end) * (sp.S.Half if included else -sp.S.Half)
        for j in range(2, order + 1, 2):
            total += side * sp.bernoulli(j) / sp.factorial(j) * g.diff(u, j - 1).subs(u, end) / n ** (j - 1)
    return factor.subs(h, step) * (total + Bounded(sp.Dummy(), n) * step**order)
