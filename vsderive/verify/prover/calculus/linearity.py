"""Integrals, sums and products with no closed form, written in terms of a few canonical ones.

A body is split into terms. Those may diverge one by one, but that does no harm while they are only added up again:
the integral extends to a linear map on all functions. A change of variable needs convergence, so it is made in a
single term only on a compact range. That the claim's own integrals exist is shown apart.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language import OPERATORS
from vsderive.verify.prover.algebra.assumed_equations import stated_zeros
from vsderive.verify.prover.algebra.branches import resolve_kinks
from vsderive.verify.prover.algebra.breakpoints import has_unknown
from vsderive.verify.prover.algebra.continuity import is_continuous, is_smooth, support
from vsderive.verify.prover.algebra.normal_form import separated, tidy
from vsderive.verify.prover.calculus.by_parts import by_chain_rule, integrate_by_parts, with_primitive
from vsderive.verify.prover.calculus.change_of_variable import standard_argument, with_expanded_arguments
from vsderive.verify.prover.calculus.exchange import in_standard_order, with_sums_outside
from vsderive.verify.prover.calculus.kernels import (
    WHOLE_LINE,
    by_kernel_rules,
    is_under_a_kernel,
    kernel_arguments,
    vanishes_far_out,
)
from vsderive.verify.prover.core import NONNEGATIVE, NONZERO, POSITIVE, Context, NoProof, doubt, outermost
from vsderive.verify.prover.core.expressions import Evaluate, jets_in
from vsderive.verify.prover.integrals.antiderivatives import Interval
from vsderive.verify.prover.limits.leading_terms import is_integrable_near

_LONGEST_STEP = 6


@cache
def _canonical_variable(height: int, discrete: bool) -> sp.Dummy:
    return sp.Dummy(f"v{height}", **{"integer" if discrete else "real": True})


def _height(e: sp.Basic) -> int:
    own = len(e.limits) if isinstance(e, sp.Integral | sp.Sum | sp.Product) else 0
    return own + max(map(_height, e.args), default=0)


class Linearity:
    """One instance serves all the expressions of a claim, so that they come out in the same terms."""

    def __init__(self, evaluate: Evaluate) -> None:
        self._evaluate = evaluate
        self.signs: list[sp.Basic] = []
        self._ends: dict[tuple[type, sp.Expr], list[sp.Expr]] = {}
        self._parts: dict[tuple, list[sp.Expr]] = {}

    def __call__(self, e: sp.Basic, context: Context, top: bool = True) -> sp.Basic:
        if not e.has(*OPERATORS):
            return e
        if isinstance(e, sp.Limit | sp.Derivative | sp.Subs):
            raise NoProof
        if not isinstance(e, OPERATORS):
            return e.func(*(self(argument, context, top) for argument in e.args))
        e = in_standard_order(e, context)
        body, symbol, low, high = outermost(e)
        low, high = self(low, context, top), self(high, context, top)
        if isinstance(e, sp.Integral):
            value = self._integral(body, symbol, low, high, context)
        else:
            value = (self._sum if isinstance(e, sp.Sum) else self._product)(body, symbol, low, high, context)
        if top and value != 0 and not (signs := context.signs(e)) >= NONZERO:
            self.signs.append((sp.Ge if 0 in signs else sp.Gt)(-value if -1 in signs else value, 0, evaluate=False))
        return value

    def _integral(self, body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context) -> sp.Expr:
        if low == high or body == 0:
            return sp.S.Zero
        if not context.at_most(low, high) and context.at_most(high, low):
            return -self._integral(body, symbol, high, low, context)
        if (change := standard_argument(body, symbol, context)) is not None:
            slope, offset = change
            ends = [
                end * context.sign(slope) if end.is_infinite else tidy(slope * end + offset, context)
                for end in (low, high)
            ]
            new = sp.Dummy("u", real=True)  # the old variable may carry a sign that the new range lacks
            moved = body.subs(symbol, (new - offset) / slope)
            return self._integral_terms(with_expanded_arguments(moved, new), new, ends[0], ends[1], context) / slope
        return self._integral_terms(body, symbol, low, high, context)

    def _integral_terms(
        self, body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context
    ) -> sp.Expr:
        ordered = context.at_most(low, high)
        if not ordered and context.at_most(high, low):
            return -self._integral_terms(body, symbol, high, low, context)
        if not ordered:
            doubt(high - low, weak=True)
        if low == -high and symbol in kernel_arguments(body, symbol, context):
            body = (body + body.subs(symbol, -symbol)) / 2  # a kernel is even, so odd terms go
        interval = Interval(*((low, high) if ordered else (-sp.oo, sp.oo)), context)
        t, total = interval.t, sp.S.Zero
        inside = resolve_kinks(self(body.subs(symbol, t), interval.inner, top=False), interval.inner)
        x, closed = context.closed_variable(*interval.ends)
        compact = not (low.is_infinite or high.is_infinite) and is_continuous(inside.subs(t, x), x, closed)
        if not (_holds_function_of(inside, t) or compact or (ordered and interval.converges(inside))):
            raise NoProof
        if compact and inside.has(sp.Derivative) and is_smooth(inside.subs(t, x), x, closed):
            boundary, inside = integrate_by_parts(inside, t, interval.inner)
            total = boundary.subs(t, high) - boundary.subs(t, low)
        elif (low, high) == WHOLE_LINE and inside.has(sp.Derivative):
            boundary, rest = integrate_by_parts(inside, t, interval.inner)
            inside = rest if boundary != 0 and vanishes_far_out(sp.expand_mul(boundary), t, context) else inside
        terms = separated(inside, t, interval.inner)
        for part, coefficient in terms.items():
            is_tame = compact and (len(terms) == 1 or is_continuous(part.subs(t, x), x, closed))
            if (found := with_primitive(part, t, context)) and (is_tame or found[1] == 0):
                rise = found[0].subs(t, high) - found[0].subs(t, low) + sp.Integral(found[1], (t, low, high))
                value = self(rise, context, top=False)
            elif is_tame and (changed := by_chain_rule(part, t, low, high)) is not None:
                value = self(self._evaluate(changed, context), context, top=False)
            elif (simpler := by_kernel_rules(part, t, (low, high), context)) is not None:
                value = self(simpler, context, top=False)
            elif part.has(sp.Sum) and (moved := with_sums_outside(part, t, low, high, context)) is not None:
                value = self(moved, context, top=False)
            elif (
                (is_tame or is_under_a_kernel(part, t, context))
                and len(terms) > 1
                and standard_argument(part, t, context)
            ):
                value = self._integral(part, t, low, high, context)
            else:
                value = self._term(sp.Integral, part, t, low, high, context, interval.inner)
            total += coefficient * value
        return total

    def _sum(self, body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context) -> sp.Expr:
        k, inner = _index(low, high, context)
        inside = resolve_kinks(self(self._evaluate(body.subs(symbol, k), inner), inner, top=False), inner)
        finite = not (low.is_infinite or high.is_infinite)
        if not (
            finite
            or _holds_function_of(inside, k)
            or (low != -sp.oo and is_integrable_near(inside, k, high, -1, context))
        ):
            raise NoProof
        terms, total = separated(inside, k, inner), sp.S.Zero
        for part, coefficient in terms.items():
            change = standard_argument(part, k, context) if finite or len(terms) == 1 else None
            if change and change[0] in (1, -1) and change[1].is_integer:
                slope, offset = change
                ends = [slope * end + offset for end in (low, high)][::slope]
                new = sp.Dummy("k", integer=True)
                total += coefficient * self._sum(part.subs(k, slope * (new - offset)), new, ends[0], ends[1], context)
            else:
                total += coefficient * self._term(sp.Sum, part, k, low, high, context, inner)
        return total

    def _product(self, body: sp.Expr, symbol: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context) -> sp.Expr:
        if low.is_infinite or high.is_infinite:
            raise NoProof
        k, inner = _index(low, high, context)
        value = sp.S.One
        for factor in sp.Mul.make_args(tidy(self(body.subs(symbol, k), inner, top=False), inner)):
            base, power = factor.as_base_exp()
            if not factor.has(k):
                value *= factor ** (high - low + 1)
            elif inner.is_positive(base):
                value *= sp.exp(self._sum(power * sp.log(base), k, low, high, context))
            elif not base.has(k) and (power.is_integer or context.has(base, POSITIVE)):
                context.require(base, NONZERO)
                value *= base ** self._sum(power, k, low, high, context)
            else:
                base, power = (base, power) if power.is_integer and not power.has(k) else (factor, 1)
                value *= self._peeled(sp.Product, base, k, low, high) ** power
        return value

    def _term(
        self, kind: type, part: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
    ) -> sp.Expr:
        whole = kind(part, (t, low, high))
        if (
            isinstance(part, AppliedUndef)
            and part.args == (t,)
            and kind is sp.Integral
            and (ends := support(part.func, context))
        ):
            return self._density(part, t, (low, high), ends)
        if not has_unknown(part, t) and not (value := self._evaluate(whole, context)).has(*OPERATORS):
            return value
        factor, part = self._known_multiple(part, t, (kind, low, high), inner)
        return factor * (
            self._between(kind, part, t, low, high)
            if kind is sp.Integral
            else self._sum_between(part, t, low, high, context)
        )

    def _known_multiple(self, part: sp.Expr, t: sp.Symbol, key: tuple, inner: Context) -> tuple[sp.Expr, sp.Expr]:
        """The part as a constant times an earlier one, since normal forms are unique only within one computation."""
        if not part.has(sp.Add, sp.gamma, sp.exp, sp.cos) and all(
            power.exp.is_Rational for power in part.atoms(sp.Pow)
        ):
            return sp.S.One, part
        v = _canonical_variable(_height(part), t.is_integer is True)
        known = self._parts.setdefault((*key, v, frozenset(jet[:2] for jet in jets_in(part).values())), [])
        for other in [] if part.xreplace({t: v}) in known else known:
            with suppress(NoProof):
                if not (factor := tidy(part / other.xreplace({v: t}), inner)).has(t):
                    return factor, other.xreplace({v: t})
        known.append(part.xreplace({t: v}))
        return sp.S.One, part

    def _density(self, part: sp.Expr, t: sp.Symbol, ends: tuple, support: tuple) -> sp.Expr:
        def below(end: sp.Expr) -> sp.Expr:
            return sp.S.One if end == support[1] else _atom(sp.Integral, part, t, support[0], end)

        return below(ends[1]) - below(ends[0])

    def _between(self, kind: type, part: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        start = self._ends.setdefault((kind, _atom(kind, part, t, 0, 1)), [low])[0]
        return _atom(kind, part, t, start, high) - _atom(kind, part, t, start, low)

    def _near_end(self, kind: type, part: sp.Expr, k: sp.Symbol, end: sp.Expr) -> tuple[sp.Expr, sp.Expr, int]:
        """The first end ever seen with this body, one seen that is a few steps from `end`, and the steps."""
        known = self._ends.setdefault((kind, _atom(kind, part, k, 0, 1)), [])
        for other in known:
            steps = sp.S.Zero if other == end else sp.expand(end - other)
            if steps.is_Integer and abs(steps) <= _LONGEST_STEP:
                return known[0], other, int(steps)
        known.append(end)
        return known[0], end, 0

    def _sum_between(self, part: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context) -> sp.Expr:
        def before(end: sp.Expr) -> sp.Expr:
            start, near, steps = self._near_end(sp.Sum, part, k, end)
            passed = [part.subs(k, near + step) for step in range(min(steps, 0), max(steps, 0))]
            passed = [self(self._evaluate(term, context), context, top=False) for term in passed]
            return (_atom(sp.Sum, part, k, start, near - 1) if near != start else 0) + sp.sign(steps) * sp.Add(*passed)

        return -before(low) + before(high + 1)

    def _peeled(self, kind: type, part: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
        """A product whose factors may vanish, so that it can be lengthened but not divided."""
        known = self._ends.setdefault((kind, _atom(kind, part, k, low, low + 1)), [])
        for other in known:
            if (steps := sp.expand(high - other)).is_Integer and 0 <= steps <= _LONGEST_STEP:
                return _atom(kind, part, k, low, other) * sp.Mul(*(part.subs(k, other + 1 + j) for j in range(steps)))
        known.append(high)
        return _atom(kind, part, k, low, high)


def in_assumed_terms(e: sp.Expr, context: Context, evaluate: Evaluate) -> sp.Expr:
    """In canonical integrals and sums, with the values that the facts give them, such as a kernel's moments."""
    if not e.has(*OPERATORS):
        return e
    linearity = Linearity(evaluate)
    e = linearity(e, context)
    for zero in stated_zeros(context):
        number, unknown = linearity(zero, context).as_independent(*OPERATORS, as_Add=True)
        factor, operator = unknown.as_coeff_Mul()
        e = e.xreplace({operator: -number / factor}) if isinstance(operator, OPERATORS) else e
    return e


def _atom(kind: type, part: sp.Expr, t: sp.Symbol, low: sp.Expr, high: sp.Expr) -> sp.Expr:
    v = _canonical_variable(_height(part), kind is not sp.Integral)
    return sp.S.Zero if kind is sp.Integral and low == high else kind(part.xreplace({t: v}), (v, low, high))


def _holds_function_of(body: sp.Expr, t: sp.Symbol) -> bool:
    return body.has(AppliedUndef) and has_unknown(body, t)


def _index(low: sp.Expr, high: sp.Expr, context: Context) -> tuple[sp.Dummy, Context]:
    if not all(end.is_integer or end.is_infinite for end in (low, high)):
        raise NoProof
    if not (low.is_infinite or high.is_infinite):
        context.require(high - low + 1, NONNEGATIVE)
    # Sums at one depth share an index, so that inner sums meet again in the table of ends.
    k = _canonical_variable(-1 - sum(symbol.name.startswith("v-") for symbol, _ in context.ranges), True)
    return k, context.with_variable(k, low, high, integer=True)
