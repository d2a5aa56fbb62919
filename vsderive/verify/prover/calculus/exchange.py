"""One standard order for nested integrals and sums, where the order may be exchanged."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.prover.algebra.continuity import support
from vsderive.verify.prover.calculus.kernels import damping_jets, is_under_a_kernel
from vsderive.verify.prover.core import NONZERO, Context, assume, outermost
from vsderive.verify.prover.core.expressions import jets_in, slope_in, written


class _Level(NamedTuple):
    kind: type
    variable: sp.Symbol
    low: sp.Expr
    high: sp.Expr

    @property
    def is_finite(self) -> bool:
        return not (self.low.is_infinite or self.high.is_infinite)

    @property
    def is_finite_sum(self) -> bool:
        return self.kind is sp.Sum and self.is_finite


def in_standard_order(e: sp.Expr, context: Context) -> sp.Expr:
    """Over a box, the variables go in the order of the arguments they fill. In a triangle, the inner start is fixed."""
    inside, *outer = outermost(e)
    factor, nested = inside.as_independent(sp.Integral, sp.Sum, as_Add=False)
    if isinstance(e, sp.Product) or not isinstance(nested, sp.Integral | sp.Sum):
        return e
    levels = [_Level(e.func, *outer), *(_Level(nested.func, *limit) for limit in reversed(nested.limits))]
    body, variables = factor * nested.function, [level.variable for level in levels]
    if sum(not level.is_finite_sum for level in levels) > 1 and not _is_absolutely_convergent(e, body, levels, context):
        return e
    if any(end.has(*variables) for level in levels for end in level[2:]):
        return (_turned(body, levels[0], levels[1], context) or e) if len(levels) == 2 else e
    first_seen = sorted(
        (function.__name__, place, variables.index(variable))
        for function, _, point in jets_in(body).values()
        for place, argument in enumerate(point)
        for variable in argument.free_symbols.intersection(variables)
    )
    order = [levels[index] for index in dict.fromkeys([*(entry[-1] for entry in first_seen), *range(len(levels))])]
    if any(map(context.kernel_order, jets_in(body).values())):
        # The variable that the fewest functions share is the easiest to integrate out.
        order.sort(key=lambda level: -sum(call.has(level.variable) for call in jets_in(body)))
    sums_outside = all(level.is_finite or _has_integrable_terms(body, level.variable, context) for level in levels)
    order.sort(key=lambda level: level.is_finite_sum != sums_outside)
    for level in reversed(order):
        body = level.kind(body, level[1:])
    return body


def with_sums_outside(part: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context) -> sp.Expr | None:
    """The integral of a product of finite sums, such as a squared density estimate, as a sum of integrals."""
    term, ranges = sp.S.One, []
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(part)):
        is_moving = isinstance(base, sp.Sum) and base.has(t) and not sp.Tuple(*base.limits).has(t, sp.oo, -sp.oo)
        if not (is_moving and power in (1, 2)):
            term *= base**power
            continue
        for _ in range(power):
            body, k, *ends = outermost(base)
            ranges.append((sp.Dummy("k", integer=True), *ends))
            term *= body.xreplace({k: ranges[-1][0]})
    if not ranges or not is_under_a_kernel(term, t, context):
        return None
    return sp.Sum(sp.Integral(term, (t, low, high)), *ranges)


def _turned(body: sp.Expr, outer: _Level, inner: _Level, context: Context) -> sp.Expr | None:
    """The triangle y >= x + c, summed first over x."""
    x, y, gap = outer.variable, inner.variable, sp.expand(inner.low - outer.variable)
    if outer.kind != inner.kind or not gap.is_Integer or inner.high.has(x) or not (outer.is_finite and inner.is_finite):
        return None
    overshoot = sp.expand(outer.high + gap - inner.high)
    if overshoot not in ((0, 1) if outer.kind is sp.Sum else (0,)):
        return None
    if not context.is_nonnegative(inner.high - outer.low - gap + int(outer.kind is sp.Sum)):
        return None
    return outer.kind(body, (x, outer.low, y - gap), (y, outer.low + gap, inner.high))


def _has_integrable_terms(body: sp.Expr, variable: sp.Symbol, context: Context) -> bool:
    """A finite sum may have an integral while its terms have none. A density or kernel has; known terms are checked."""
    part = body.as_independent(variable, as_Add=False)[1]
    is_density = isinstance(part, AppliedUndef) and support(part.func, context) and slope_in(part.args[0], variable)
    if is_density or is_under_a_kernel(part, variable, context):
        return True
    return not any(call.has(variable) for call in body.atoms(AppliedUndef))


def _is_absolutely_convergent(e: sp.Expr, body: sp.Expr, levels: list[_Level], context: Context) -> bool:
    """The body has one sign, or it is bounded on a finite range. Under a kernel, it is taken to be."""
    variables = [level.variable for level in levels]
    divisors = [power.base for power in body.atoms(sp.Pow) if not power.exp.is_nonnegative and power.has(*variables)]
    tame = all(isinstance(call, AppliedUndef | sp.exp | sp.sin | sp.cos | sp.Abs) for call in body.atoms(sp.Function))
    away_from_zero = all(isinstance(divisor, AppliedUndef) and divisor.is_positive for divisor in divisors)
    if (tame and away_from_zero and all(level.is_finite for level in levels)) or not context.signs(e) >= NONZERO:
        return True
    is_damped = all(level.is_finite or damping_jets(body, level.variable, context) for level in levels)
    if is_damped and any(is_under_a_kernel(body, variable, context) for variable in variables):
        assume(f"{written(e)} converges absolutely.")
        return True
    return False
