"""Rules that trade one integral for others: changes of variable, symmetry and integration by parts."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.verify.prover.algebra.continuity import is_smooth
from vsderive.verify.prover.algebra.factor_shapes import coefficients
from vsderive.verify.prover.algebra.normal_form import tidy
from vsderive.verify.prover.core import NONZERO, NoProof
from vsderive.verify.prover.integrals.antiderivatives import Interval, standard_antiderivative
from vsderive.verify.prover.limits.leading_terms import finite_limit, limit

Solver = Callable[[sp.Expr, Interval], sp.Expr]
_SIMPLER_WHEN_DIFFERENTIATED = (sp.log, sp.erf, sp.atan, sp.asin, sp.uppergamma)


def _changed(term: sp.Expr, interval: Interval, ends: tuple, inverse: Callable, solve: Solver) -> sp.Expr:
    """Put t = inverse(u), a smooth monotone map from the new range onto the old."""
    new = Interval(sp.S(ends[0]), sp.S(ends[1]), interval.outer)
    t = inverse(new.t)
    slope = t.diff(new.t)
    return solve(term.subs(interval.t, t) * slope * new.inner.sign(slope), new)


def by_rescaling(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """Move the range to (0, 1) or (0, oo)."""
    low, high = interval.ends
    if low == 0 and high in (1, sp.oo):
        raise NoProof
    if interval.is_finite:
        interval.require_length()
        start, end = (high, low) if high == 0 else (low, high)
        return _changed(term, interval, (0, 1), lambda u: start + (end - start) * u, solve)
    if not low.is_infinite:
        return _changed(term, interval, (0, sp.oo), lambda u: low + u, solve)
    if not high.is_infinite:
        return _changed(term, interval, (0, sp.oo), lambda u: high - u, solve)
    raise NoProof


def by_halves(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """Fold a symmetric range at its centre. Each half must converge by itself."""
    t, centre, reach = interval.t, sp.S.Zero, interval.high
    if interval.ends == (-sp.oo, sp.oo):
        for power in sp.ordered(term.atoms(sp.Pow)):
            with suppress(NoProof):
                _, slope, curvature = coefficients(power.base, t, 2)
                centre = -slope / (2 * curvature) if interval.outer.is_nonzero(curvature) else centre
    elif interval.low != -reach:
        raise NoProof
    right = _changed(term, interval, (0, reach), lambda u: centre + u, solve)
    return right + _changed(term, interval, (0, reach), lambda u: centre - u, solve)


def by_exponential(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """Put u = exp(c t), as for the logistic and Gumbel densities."""
    t, context = interval.t, interval.outer
    growths = [each.args[0] for each in sp.ordered(term.atoms(sp.exp)) if each.has(t)]
    rates = [growth / t for growth in growths if not (growth / t).has(t)]
    if not rates or term.subs({sp.exp(rate * t): 1 for rate in rates}) == term:
        raise NoProof
    rate = rates[0] * context.sign(rates[0]) * (-1 if interval.high == sp.oo and interval.low != -sp.oo else 1)
    if not (side := context.sign(rate)):
        raise NoProof
    ends = [sp.exp(side * end if end.is_infinite else rate * end) for end in interval.ends][::side]
    return _changed(term, interval, tuple(ends), lambda u: sp.log(u) / rate, solve)


def by_logarithm(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """Put u = log(t), as for the lognormal density."""
    if not term.has(sp.log(interval.t)) and not any(power.exp.has(interval.t) for power in term.atoms(sp.Pow)):
        raise NoProof
    if not (interval.low == 0 or interval.outer.is_positive(interval.low)):
        raise NoProof
    return _changed(term, interval, tuple(-sp.oo if end == 0 else sp.log(end) for end in interval.ends), sp.exp, solve)


def by_quadrants(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """For a function of sin(t) and cos(t) over whole quadrants: put u = tan(t), sin(t) or tan(t/2) in each."""
    t = interval.t
    first, last = (2 * end / sp.pi for end in interval.ends)
    if not (first.is_Integer and last.is_Integer and last - first <= 8):
        raise NoProof
    if term.subs({sp.sin(t): sp.Dummy(), sp.cos(t): sp.Dummy()}).has(t):
        raise NoProof
    if sp.denom(term).has(sp.Add) and term.subs(t, t + sp.pi) == term:
        quadrants = (term.subs(t, t + quadrant * sp.pi / 2) for quadrant in range(first, last))
        return sp.Add(*(_changed(part, interval, (0, sp.oo), sp.atan, solve) for part in quadrants))
    if first % 2 == last % 2 == 0 and sp.denom(term).has(sp.Add):
        halves = (term.subs(t, t + turn * sp.pi) for turn in range(first // 2, last // 2))
        return sp.Add(*(_changed(half, interval, (0, sp.oo), lambda u: 2 * sp.atan(u), solve) for half in halves))
    total = sp.S.Zero
    for quadrant in range(first, last):
        part = term.subs(t, t + quadrant * sp.pi / 2)
        try:
            total += _changed(part, interval, (0, 1), sp.asin, solve)
        except NoProof:
            total += _changed(part, interval, (0, 1), lambda u: 2 * sp.atan(u), solve)
    return total


def by_half_angle(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """For a rational function of sin(t) and cos(t), within (-pi, pi): put u = tan(t/2)."""
    t, marks = interval.t, sp.symbols("s c", cls=sp.Dummy)
    marked = term.subs(dict(zip((sp.sin(t), sp.cos(t)), marks, strict=True)))
    if not interval.is_finite or marked.has(t) or not marked.is_rational_function(*marks):
        raise NoProof
    if not (interval.outer.is_positive(interval.low + sp.pi) and interval.outer.is_positive(sp.pi - interval.high)):
        raise NoProof
    ends = tuple(sp.tan(end / 2) for end in interval.ends)
    return _changed(term, interval, ends, lambda u: 2 * sp.atan(u), solve)


def by_inner_function(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """g(v(t)) v'(t) for a monotone v."""
    t, u = interval.t, sp.Dummy("u", real=True)
    for inner in _inner_functions(term, t):
        with suppress(NoProof):
            slope = tidy(inner.diff(t), interval.inner)
            signs = interval.inner.signs(slope)
            outer = tidy(term / slope, interval.inner).subs(inner, u)
            if outer.has(t) or len(signs) != 1 or not signs <= NONZERO or not is_smooth(inner, t, interval.inner):
                continue
            interval.require_length()
            (side,) = signs
            ends = [limit(inner, t, end, way, interval.outer) for end, way in zip(interval.ends, (1, -1), strict=True)]
            low, high = ends[::side]
            new = Interval(low, high, interval.outer)
            return side * solve(outer.subs(u, new.t), new)
    raise NoProof


def _inner_functions(term: sp.Expr, t: sp.Symbol) -> Iterator[sp.Expr]:
    roots = [t**power.exp for power in term.atoms(sp.Pow) if power.base == t and not power.exp.is_Integer]
    for candidate in sp.ordered({*term.atoms(sp.Function), *roots, t**2}):
        if candidate.has(t) and not isinstance(candidate, AppliedUndef) and term.subs(candidate, sp.Dummy()) != term:
            yield candidate


def by_parts(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    t = interval.t
    factors = sp.Mul.make_args(term)
    u = sp.Mul(*(f for f in factors if any(each.has(t) for each in f.atoms(*_SIMPLER_WHEN_DIFFERENTIATED))))
    if u == 1 or not is_smooth(u, t, interval.inner):
        raise NoProof
    v = standard_antiderivative(term / u, t, interval.inner)
    for end, side in ((None, 0), (interval.low, 1), (interval.high, -1)):
        with suppress(NoProof):
            anchored = v if end is None else v - finite_limit(v, t, end, side, interval.outer)
            return interval.rise(u * anchored) - solve(u.diff(t) * anchored, interval)
    raise NoProof


def by_repeated_parts(term: sp.Expr, interval: Interval, solve: Solver) -> sp.Expr:
    """Raise a negative power of t to -1 or above, as in (sin(t)/t)**4."""
    t, total = interval.t, sp.S.Zero
    power = sp.S(term.as_powers_dict()[t])
    u = term / t**power
    if not ((power + 1).is_negative and term.has(sp.sin, sp.cos, sp.exp) and is_smooth(u, t, interval.inner)):
        raise NoProof
    while (power + 1).is_negative:
        power += 1
        total += interval.rise(u * t**power / power)
        u = -u.diff(t) / power
    return total + solve(u * t**power, interval)


TRANSFORMATIONS = (
    by_halves,
    by_quadrants,
    by_half_angle,
    by_rescaling,
    by_inner_function,
    by_exponential,
    by_logarithm,
    by_repeated_parts,
    by_parts,
)
