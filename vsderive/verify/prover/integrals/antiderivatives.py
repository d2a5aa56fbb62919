"""Definite integrals from antiderivatives, which are checked for their derivative, continuity and limits."""

from __future__ import annotations

import sympy as sp
from sympy.integrals.manualintegrate import manualintegrate
from sympy.integrals.rationaltools import ratint

from vsderive.verify.prover.algebra.branches import decide
from vsderive.verify.prover.algebra.continuity import is_continuous, is_defined, is_locally_bounded
from vsderive.verify.prover.algebra.factor_shapes import Shape, coefficients, harmonics, partial_fractions
from vsderive.verify.prover.algebra.normal_form import is_zero
from vsderive.verify.prover.core import NONZERO, POSITIVE, Context, NoProof, doubt
from vsderive.verify.prover.limits.leading_terms import finite_limit, is_integrable_near


class Interval:
    """The range of an integral, low <= high, with a variable t strictly inside it and the facts that hold there."""

    def __init__(self, low: sp.Expr, high: sp.Expr, outer: Context) -> None:
        self.low, self.high, self.outer = low, high, outer
        self.t, self.inner = outer.variable(low, high)

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        return self.low, self.high

    @property
    def is_finite(self) -> bool:
        return not (self.low.is_infinite or self.high.is_infinite)

    def require_length(self) -> None:
        if self.is_finite:
            self.outer.require(self.high - self.low, POSITIVE)

    def end_values(self, function: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The limits at both ends, of a function that must be continuous in between."""
        if self.is_finite:
            x, closed = self.outer.closed_variable(self.low, self.high)
            if is_continuous(function.subs(self.t, x), x, closed):
                return function.subs(self.t, self.low), function.subs(self.t, self.high)
        self.require_length()
        if not is_continuous(function, self.t, self.inner):
            raise NoProof
        return finite_limit(function, self.t, self.low, 1, self.outer), finite_limit(
            function, self.t, self.high, -1, self.outer
        )

    def converges(self, term: sp.Expr) -> bool:
        """Whether the integral is shown to converge absolutely."""
        ends = zip(self.ends, (1, -1), strict=True)
        is_tame = is_locally_bounded(term, self.t, self.inner)
        return is_tame and all(is_integrable_near(term, self.t, end, side, self.outer) for end, side in ends)

    def rise(self, function: sp.Expr) -> sp.Expr:
        start, end = self.end_values(function)
        return end - start


def by_antiderivative(term: sp.Expr, interval: Interval) -> sp.Expr:
    return interval.rise(standard_antiderivative(term, interval.t, interval.inner))


def by_partial_fractions(term: sp.Expr, interval: Interval) -> sp.Expr:
    if not term.is_rational_function(interval.t) or sp.degree(sp.denom(term), interval.t) > 8:
        raise NoProof
    t, context = interval.t, interval.inner
    if not is_continuous(term, t, context):
        raise NoProof
    parts = partial_fractions(term, t)
    if all(sp.degree(factor.as_base_exp()[0], t) <= 2 for part in parts for factor in sp.Mul.make_args(sp.denom(part))):
        return _by_proposal(sp.Add(*(_simple_fraction(part, t, context) for part in parts)), term, interval)
    if term.free_symbols != {t}:
        raise NoProof
    return _by_proposal(ratint(term, t), term, interval)


def _simple_fraction(part: sp.Expr, t: sp.Symbol, context: Context) -> sp.Expr:
    """The antiderivative of a partial fraction with a linear or quadratic base."""
    constant, bottom = sp.denom(part).as_independent(t, as_Add=False)
    base, power = bottom.as_base_exp()
    if sp.degree(base, t) < 2:
        return standard_antiderivative(part, t, context)
    (level, slope), (c, b, a) = coefficients(sp.numer(part) / constant, t, 1), coefficients(base, t, 2)
    context.require(a, NONZERO)
    gap = sp.factor(4 * a * c - b**2)
    side, rise = context.sign(gap), 2 * a * t + b
    root = sp.sqrt(side * gap)
    plain = 2 * sp.atan(rise / root) / root if side > 0 else sp.log(((rise - root) / (rise + root)) ** 2) / (2 * root)
    for n in range(1, power):
        plain = (rise / base**n + 2 * a * (2 * n - 1) * plain) / (n * gap)
    return slope / (2 * a) * _power_antiderivative(base, -power, context) + (level - slope * b / (2 * a)) * plain


def by_checked_antiderivative(term: sp.Expr, interval: Interval) -> sp.Expr:
    """sympy's search is slow to give up, so it gets only small integrands on a finite range."""
    t, context = interval.t, interval.inner
    if not interval.is_finite or term.count_ops() > 16 or any(not p.exp.is_number for p in term.atoms(sp.Pow)):
        raise NoProof
    if not is_continuous(term, t, context):
        raise NoProof
    try:
        found = manualintegrate(term, t)
    except (sp.PolynomialError, NotImplementedError, TypeError, ValueError) as error:
        raise NoProof from error
    return _by_proposal(found.replace(sp.Piecewise, lambda *pieces: _likely_branch(pieces, context)), term, interval)


def _likely_branch(pieces: tuple[sp.Tuple, ...], context: Context) -> sp.Expr:
    return next((value for value, condition in pieces if decide(condition, context) is not False), sp.nan)


def _by_proposal(found: sp.Expr, term: sp.Expr, interval: Interval) -> sp.Expr:
    """Nothing about the proposed antiderivative is taken on trust."""
    t, context = interval.t, interval.inner
    found = found.replace(sp.log, lambda inside: sp.log(-inside if context.is_nonnegative(-inside) else inside))
    if found.has(sp.Integral, sp.RootSum, sp.I) or not is_zero(found.diff(t) - term, context):
        raise NoProof
    return interval.rise(found)


def by_square_root(term: sp.Expr, interval: Interval) -> sp.Expr:
    """P/sqrt(Q), with Q quadratic, has the antiderivative S sqrt(Q) plus a multiple of that of 1/sqrt(Q)."""
    t, context = interval.t, interval.inner
    roots = [base for base, power in term.as_powers_dict().items() if power.is_Rational and power.q == 2]
    if not roots or not all(base.is_polynomial(t) and context.is_positive(base) for base in roots):
        raise NoProof
    quadratic, root = sp.Mul(*roots), sp.Mul(*map(sp.sqrt, roots))
    c, b, a = coefficients(quadratic, t, 2)
    rest, series = sp.cancel(term * root), sp.S.Zero
    if a == 0 or not rest.is_polynomial(t):
        raise NoProof
    side = context.sign(a)
    for degree in range(sp.degree(rest, t), 0, -1):
        step = sp.Poly(rest, t).nth(degree) * t ** (degree - 1) / (a * degree)
        series, rest = series + step, sp.expand(rest - step.diff(t) * quadratic - step * (a * t + b / 2))
    slope, gap = 2 * a * t + b, sp.factor(b**2 - 4 * a * c)
    if side < 0:
        context.require(gap, POSITIVE)
        plain = -sp.asin(slope / sp.sqrt(gap)) / sp.sqrt(-a)
    else:
        branch = 1 if context.is_positive(-gap) else context.sign(slope)
        plain = branch * sp.log(2 * sp.sqrt(a) * root + branch * slope) / sp.sqrt(a)
    found = series * root + rest * plain
    if not is_zero(found.diff(t) - term, context):
        raise NoProof
    if side < 0 and interval.is_finite:
        # Q >= 0 up to the ends, so the arcsine is continuous there too.
        interval.require_length()
        return found.subs(t, interval.high) - found.subs(t, interval.low)
    return interval.rise(found)


def standard_antiderivative(term: sp.Expr, t: sp.Symbol, context: Context) -> sp.Expr:
    """For powers of a linear function, and for polynomials times exponentials, waves or a Gaussian."""
    if term.is_polynomial(t):
        return sp.Add(*(number * t ** (power + 1) / (power + 1) for (power,), number in sp.Poly(term, t).terms()))
    shape = Shape.of(term, t, context)
    whole_power = shape.power.is_Integer and shape.power >= 0
    if shape.exponent == 0 and shape.waves == 1:
        if not shape.bases:
            return shape.constant * _power_antiderivative(t, shape.power, context)
        if len(shape.bases) == 1 and whole_power:
            return shape.constant * _shifted_power(*shape.bases.popitem(), int(shape.power), t, context)
    level, slope, curvature = coefficients(shape.exponent, t, 2)
    if not shape.bases and shape.power == -1 and curvature == 0:
        return shape.constant * sp.exp(level) * _over_variable(slope, shape.waves, t, context)
    if shape.bases or not whole_power:
        raise NoProof
    if curvature == 0:
        parts = [_damped_wave(int(shape.power), slope, *harmonic, t, context) for harmonic in harmonics(shape.waves, t)]
        return shape.constant * sp.exp(level) * sp.Add(*parts)
    if shape.waves != 1:
        raise NoProof
    return shape.constant * sp.exp(level) * _gaussian(int(shape.power), -curvature, slope, t, context)


def _over_variable(slope: sp.Expr, waves: sp.Expr, t: sp.Symbol, context: Context) -> sp.Expr:
    """The antiderivative of exp(slope t)/t, or of waves over t."""
    if waves == 1:
        return sp.Ei(slope * t)
    parts = harmonics(waves, t)
    if slope != 0 or any(w == 0 for w, _, _ in parts):
        raise NoProof
    return sp.Add(*(b * sp.Si(w * t) + (a * sp.Ci(context.sign(w * t) * w * t) if a != 0 else 0) for w, a, b in parts))


def _power_antiderivative(base: sp.Expr, power: sp.Expr, context: Context) -> sp.Expr:
    if sp.expand(power + 1) == 0:
        return sp.log(context.sign(base) * base)
    context.require(power + 1, NONZERO)
    return base ** (power + 1) / (power + 1)


def _shifted_power(base: sp.Expr, exponent: sp.Expr, power: int, t: sp.Symbol, context: Context) -> sp.Expr:
    level, slope = coefficients(base, t, 1)
    context.require(slope, NONZERO)
    parts = (
        sp.binomial(power, j) * (-level) ** (power - j) * _power_antiderivative(base, exponent + j, context)
        for j in range(power + 1)
    )
    return sp.Add(*parts) / slope ** (power + 1)


def _damped_wave(
    power: int, slope: sp.Expr, frequency: sp.Expr, a: sp.Expr, b: sp.Expr, t: sp.Symbol, context: Context
) -> sp.Expr:
    """The antiderivative of t**power * exp(slope t) * (a cos(frequency t) + b sin(frequency t))."""
    if slope == 0 and frequency == 0:
        return a * t ** (power + 1) / (power + 1)
    size = slope**2 + frequency**2
    if not is_defined(1 / size, context):
        doubt(slope if slope != 0 else frequency)
        raise NoProof
    total = sp.S.Zero
    for j in range(power + 1):
        a, b = (a * slope - b * frequency) / size, (a * frequency + b * slope) / size
        total += (
            (-1) ** j * sp.ff(power, j) * t ** (power - j) * (a * sp.cos(frequency * t) + b * sp.sin(frequency * t))
        )
    return total * sp.exp(slope * t)


def _gaussian(power: int, a: sp.Expr, b: sp.Expr, t: sp.Symbol, context: Context) -> sp.Expr:
    """The antiderivative of t**power * exp(b t - a t**2)."""
    context.require(a, NONZERO)
    side = context.sign(a)
    older, root, error_function = sp.S.Zero, sp.sqrt(side * a), sp.erf if side > 0 else sp.erfi
    newer = sp.sqrt(sp.pi) / (2 * root) * sp.exp(b**2 / (4 * a)) * error_function(root * (t - b / (2 * a)))
    for j in range(power):
        older, newer = newer, (b * newer + j * older - t**j * sp.exp(b * t - a * t**2)) / (2 * a)
    return newer
