"""Taylor's theorem under an integral sign. On an infinite range, something in each term must damp the remainder."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.functions import breaks
from vsderive.verify.prover.algebra.continuity import hull, is_locally_bounded, is_smooth, require_supports
from vsderive.verify.prover.algebra.differentiation import by_dependence, taylor_coefficients
from vsderive.verify.prover.algebra.factor_shapes import coefficients
from vsderive.verify.prover.calculus.kernels import damping_jets, is_tame, kernel_arguments
from vsderive.verify.prover.core import (
    UNDEFINED,
    Context,
    NoProof,
    assume,
    outer_operators,
    outermost,
    stand_in,
)
from vsderive.verify.prover.core.expressions import Jet, has_infinity, jets_in, slope_in
from vsderive.verify.prover.limits.expansions import Bounded


def taylor_under_integral(e: sp.Expr, steps: Sequence[sp.Expr], order: int, context: Context) -> sp.Expr:
    small = {stand_in(step, "step", "positive"): step for step in steps}
    there = {x: t if step == x else 1 / t for t, step in small.items() for x in step.free_symbols}
    taylor = _Taylor(list(small), order)
    prepared = taylor.prepared(e.xreplace(there), context.forgetting(*there), ())
    value = prepared.xreplace({each: taylor.polynomial(each) for each in outer_operators(prepared)})
    growth = "have light tails" if taylor.needs_decay else "grow no faster than a power"
    for name in sorted({jet[0].__name__ for jet in jets_in(e).values() if not context.kernel_order(jet)}):
        if prepared.has(sp.oo, -sp.oo):
            assume(f"{name} and its derivatives {growth}, so that Taylor's theorem applies under the integral.")
    return value.xreplace(small)


class _Taylor:
    def __init__(self, steps: list[sp.Symbol], order: int) -> None:
        self._steps, self._order = steps, order
        self.needs_decay = self._is_nested = False

    def polynomial(self, e: sp.Expr) -> sp.Expr:
        if not (steps := [t for t in self._steps if e.has(t)]) and self._order:
            return e
        scale = sp.Dummy("s", real=True)
        terms = taylor_coefficients(e.xreplace({t: scale * t for t in steps}), scale, self._order)
        return sp.Add(*terms, self._error(e, steps))

    def _error(self, source: sp.Expr, steps: list[sp.Symbol]) -> sp.Expr:
        """One integral has one error, wherever it stands."""
        return (
            Bounded(stand_in(source.as_dummy(), f"error {self._order}"), *self._steps) * sp.Add(*steps) ** self._order
        )

    def prepared(self, e: sp.Expr, context: Context, outer: tuple[sp.Symbol, ...]) -> sp.Expr:
        """The same value, in integrals that have fixed ends and are smooth in the steps at 0."""
        if not isinstance(e, sp.Integral):
            moving = [each for each in outer_operators(e) if each.has(*self._steps)]
            if not all(isinstance(each, sp.Integral) for each in moving):
                raise NoProof
            return e.xreplace({each: self.prepared(each, context, outer) for each in moving})
        body, u, low, high, has_far_end = self._on_fixed_range(e, context, outer)
        inner = context.with_variable(u, *hull(low, high, context))
        total = sp.S.Zero
        for factor, terms in self._by_factor(self.prepared(body, inner, (*outer, u)), u).items():
            self._require_smooth(sp.Add(*terms), u, inner)
            require_supports(sp.Add(*terms), self._steps, inner)
            if low.is_infinite or high.is_infinite:
                self._require_damping(terms, u, inner)
                self._is_nested |= bool(outer)
            scale, part = sp.Add(*terms).as_independent(u, *self._steps, as_Add=False)
            integral = sp.Integral(part, (u, low, high))
            total += factor * scale * (integral + (self._error(e, self._steps) if has_far_end else 0))
        return total

    def _on_fixed_range(self, e: sp.Integral, context: Context, outer: tuple) -> tuple:
        """The body, variable and ends after a change of variable, and whether an end was sent off to infinity."""
        body, symbol, low, high = outermost(e)
        u = stand_in(sp.Symbol("u"), f"level {len(outer)}")
        change = self._window(body, symbol, context)
        if change is None and has_infinity(sp.Tuple(low, high)) and symbol in kernel_arguments(body, symbol, context):
            change = sp.S.Zero, sp.S.One  # the change is made already, and may have left an end such as x/h
        if change is not None:
            centre, width = change
            ends = [end if end.is_infinite else sp.expand((end - centre) / width) for end in (low, high)]
            fixed = [self._far_end(end, context, outer) for end in ends]
        elif sp.Tuple(low, high).has(*self._steps):
            centre, width = sp.expand((low + high) / 2), sp.expand((high - low) / 2)
            ends = fixed = [-sp.S.One, sp.S.One]
        else:
            centre, width, ends, fixed = sp.S.Zero, sp.S.One, [low, high], [low, high]
        if has_infinity(sp.Tuple(centre, width)) or sp.Tuple(centre, width).has(*UNDEFINED) or fixed[0] == fixed[1]:
            raise NoProof
        body = (body.subs(symbol, centre + width * u) * width).replace(
            lambda part: part.is_Function and part.has(u) and not isinstance(part, sp.Piecewise),
            lambda part: part.func(*map(sp.expand, part.args)),
        )
        return body, u, *fixed, fixed != ends

    def _window(self, body: sp.Expr, symbol: sp.Symbol, context: Context) -> tuple[sp.Expr, sp.Expr] | None:
        """The centre and the positive width of a kernel, a Gaussian or an exponential that narrows."""
        kernels = kernel_arguments(body, symbol, context)
        others = [a for jet in jets_in(body).values() if _has_moments(jet, context) for a in jet[2] if a.has(symbol)]
        if symbol in kernels + others:
            return None
        for argument in kernels + others:
            if argument.has(*self._steps) and argument.free_symbols <= body.free_symbols:
                level, slope = coefficients(argument, symbol, 1)
                return -level / slope, context.sign(slope) / slope
        exponent = sp.Add(*(factor.args[0] for factor in sp.Mul.make_args(body) if isinstance(factor, sp.exp)))
        if (polynomial := exponent.as_poly(symbol)) and polynomial.degree() == 1 and polynomial.LC().has(*self._steps):
            level, slope = coefficients(exponent, symbol, 1)
            return sp.cancel(-level / slope), context.sign(slope) / slope
        if polynomial and polynomial.degree() == 2 and exponent.has(*self._steps):
            _, slope, curvature = coefficients(exponent, symbol, 2)
            if context.is_negative(curvature) and curvature.has(*self._steps):
                return sp.cancel(-slope / (2 * curvature)), 1 / sp.sqrt(-2 * curvature)
        return None

    def _far_end(self, end: sp.Expr, context: Context, outer: tuple) -> sp.Expr:
        """Beyond an end such as x/h a light tail holds less than any power of h, but not uniformly in x."""
        if not end.has(*self._steps):
            return end
        for reach in (sp.expand(end * t) for t in self._steps):
            if not reach.has(*self._steps, *outer) and (side := context.sign(reach)):
                return side * sp.oo
        raise NoProof

    def _by_factor(self, body: sp.Expr, u: sp.Symbol) -> dict[sp.Expr, list[sp.Expr]]:
        """The terms, in groups that share a factor which moves and has no u in it."""
        groups: dict[sp.Expr, list[sp.Expr]] = {}
        for part, outside in by_dependence(body, u).items():
            for moving, fixed in by_dependence(outside, *self._steps).items():
                groups.setdefault(moving, []).extend([fixed * part] if sp.expand(fixed) != 0 else [])
        return {factor: terms for factor, terms in groups.items() if terms}

    def _require_smooth(self, body: sp.Expr, u: sp.Symbol, inner: Context) -> None:
        operators = [each for each in outer_operators(body) if each.has(u)]
        # Those that move were checked as they were prepared. Any other must have no pole in u.
        for each in (each for each in operators if not each.has(*self._steps)):
            poles = (place.at for place in breaks(sp.Tuple(*each.args)) if place.kind == "edge" and place.at.has(u))
            reaches_a_pole = sp.Tuple(*each.args[1:]).has(u) and not is_locally_bounded(each, u, inner)
            if reaches_a_pole or not all(map(inner.is_nonzero, poles)):
                raise NoProof
        body = body.xreplace({each: sp.Dummy(real=True) for each in operators})
        zeros = {t: stand_in(t, "at zero") for t in self._steps}
        for zero in zeros.values():
            inner = inner.with_variable(zero, 0, 0)
        is_regular = all(is_smooth(body.xreplace(zeros), zero, inner) for zero in zeros.values())
        if not (is_regular and is_locally_bounded(body.xreplace(zeros), u, inner)):
            raise NoProof

    def _require_damping(self, terms: list[sp.Expr], u: sp.Symbol, inner: Context) -> None:
        for term in terms:
            # A pole or a kink that is far out for small steps is still within the range.
            places = [each.at for each in breaks(term) if each.at.has(*self._steps)]
            if not is_tame(term, u, inner) or not all(map(inner.is_nonzero, places)):
                raise NoProof
            self._require_steady_exponentials(term, u, inner)
            for call in sp.ordered(sp.Tuple(*places).atoms(AppliedUndef)):
                assume(f"Under the integral, a divisor with {call.func.__name__} in it falls no faster than a power.")
            # K(u + h*u**2) damps nothing, since its argument comes back to 0 far out.
            moving = {call: jet[2] for call, jet in jets_in(term).items() if call.has(*self._steps)}
            bent = (call for call, at in moving.items() if any(slope_in(each, u) is None for each in at))
            still = term.xreplace({call: sp.Dummy() for call in bent} | dict.fromkeys(self._steps, sp.S.Zero))
            if not (_is_damped(still, u, inner) or self._is_taken_to_decay(still, u, inner)):
                raise NoProof

    def _require_steady_exponentials(self, term: sp.Expr, u: sp.Symbol, inner: Context) -> None:
        """One that moves must do so evenly: as a function of h*u alone, or as a Gaussian that stays one."""
        factors = [each for each in sp.Mul.make_args(term) if isinstance(each, sp.exp)]
        exponent = sp.Add(*(each.args[0] for each in factors)).as_poly(u)
        curvature = exponent.nth(2) if exponent and exponent.degree() == 2 else sp.S.Zero
        is_gaussian = inner.is_negative(curvature.xreplace(dict.fromkeys(self._steps, sp.S.Zero)))
        for each in (each for each in term.atoms(sp.exp) if each.has(u) and each.has(*self._steps)):
            rescaled = (sp.expand(each.args[0].xreplace({u: u / t})) for t in self._steps)
            if not (is_gaussian and each in factors) and all(form.has(*self._steps) for form in rescaled):
                raise NoProof

    def _is_taken_to_decay(self, term: sp.Expr, x: sp.Symbol, context: Context) -> bool:
        """The outer integral of an integrated error, over all x, has no kernel of its own."""
        inside = term.replace(sp.Integral, lambda body, *_: body)
        self.needs_decay = True
        return self._is_nested and all(damping_jets(each, x, context) for each in sp.Add.make_args(inside))


def _has_moments(jet: Jet, context: Context) -> bool:
    """Whether a moment of the function is assumed, as of a kernel that is not declared as one."""
    bodies = (each.function for fact in context.facts if isinstance(fact, sp.Eq) for each in fact.atoms(sp.Integral))
    return any(body.has(jet[0]) and body.is_Mul for body in bodies)


def _is_damped(term: sp.Expr, u: sp.Symbol, context: Context) -> bool:
    for jet in damping_jets(term, u, context):
        if not context.kernel_order(jet) and _has_moments(jet, context):
            assume(f"{jet[0].__name__} has light tails.")
        if context.kernel_order(jet) or _has_moments(jet, context):
            return True
    exponent = sp.Add(*(factor.args[0] for factor in sp.Mul.make_args(term) if isinstance(factor, sp.exp)))
    if not (polynomial := exponent.as_poly(u)) or polynomial.degree() not in (1, 2):
        return False
    return context.is_nonzero(polynomial.LC()) and context.is_nonpositive(polynomial.LC() * u ** polynomial.degree())
