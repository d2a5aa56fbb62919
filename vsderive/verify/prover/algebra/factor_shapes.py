"""Take a product apart into the factors that the rules for integrals and sums know."""

from __future__ import annotations

from dataclasses import dataclass, field

import sympy as sp

from vsderive.verify.prover.core import Context, NoProof


@dataclass
class Shape:
    """constant * t**power * exp(exponent) * waves * (each base to its exponent)."""

    constant: sp.Expr = sp.S.One
    power: sp.Expr = sp.S.Zero
    exponent: sp.Expr = sp.S.Zero
    waves: sp.Expr = sp.S.One
    bases: dict[sp.Expr, sp.Expr] = field(default_factory=dict)

    @classmethod
    def of(cls, term: sp.Expr, t: sp.Symbol, context: Context) -> Shape:
        shape = cls()
        for factor in sp.Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            if not factor.has(t):
                shape.constant *= factor
            elif exponent.has(t):
                if base.has(t) or not context.is_positive(base):
                    raise NoProof
                shape.exponent += exponent * sp.log(base)
            elif base == t:
                shape.power += exponent
            elif isinstance(base, sp.sin | sp.cos) and exponent.is_Integer and exponent > 0:
                shape.waves *= factor
            else:
                if exponent.is_integer and context.is_nonnegative(-base):
                    base, shape.constant = -base, shape.constant * (-1) ** exponent
                shape.bases[base] = shape.bases.get(base, 0) + exponent
        return shape


def coefficients(expression: sp.Expr, t: sp.Symbol, degree: int) -> list[sp.Expr]:
    """Those of 1, t, ..., t**degree, for a polynomial of at most that degree."""
    if not expression.is_polynomial(t) or len(found := sp.Poly(expression, t).all_coeffs()) > degree + 1:
        raise NoProof
    return [sp.factor(each) for each in reversed(found)] + [sp.S.Zero] * (degree + 1 - len(found))


def binomial_parts(expression: sp.Expr, t: sp.Symbol) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """a, b and p in a + b * t**p."""
    terms = power_terms(expression, t)
    constant = terms.pop(sp.S.Zero, sp.S.Zero)
    if len(terms) != 1:
        raise NoProof
    power, coefficient = terms.popitem()
    return constant, coefficient, power


def power_terms(expression: sp.Expr, t: sp.Symbol) -> dict[sp.Expr, sp.Expr]:
    """The coefficient of each power of t, in a sum of any real powers."""
    terms: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(sp.expand_multinomial(expression))):
        coefficient, part = sp.factor_terms(term).as_independent(t, as_Add=False)
        pairs = [factor.as_base_exp() for factor in sp.Mul.make_args(part) if factor != 1]
        if any(base != t or exponent.has(t) for base, exponent in pairs):
            raise NoProof
        power = sp.Add(*(exponent for _, exponent in pairs))
        terms[power] = terms.get(power, 0) + coefficient
    return {power: sp.factor(coefficient) for power, coefficient in terms.items()}


def harmonics(waves: sp.Expr, t: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """A product of sines and cosines of multiples of t, as the sum of a cos(w t) + b sin(w t): each w, a and b."""
    amplitudes = {sp.S.Zero: sp.S.One}
    for factor in sp.Mul.make_args(waves) if waves != 1 else ():
        wave, times = factor.as_base_exp()
        phase, frequency = coefficients(wave.args[0], t, 1)
        if phase != 0:
            raise NoProof
        halves = {1: sp.S.Half, -1: sp.S.Half} if isinstance(wave, sp.cos) else {1: -sp.I / 2, -1: sp.I / 2}
        for _ in range(times):
            previous, amplitudes = amplitudes, {}
            for old, amplitude in previous.items():
                for side, half in halves.items():
                    new = sp.expand(old + side * frequency)
                    amplitudes[new] = amplitudes.get(new, 0) + amplitude * half
    # Opposite frequencies have conjugate amplitudes, so one of each pair is kept, and doubled.
    kept = {w: a * (2 if w else 1) for w, a in amplitudes.items() if a != 0 and not w.could_extract_minus_sign()}
    return [(w, sp.re(amplitude), -sp.im(amplitude)) for w, amplitude in kept.items()]


def partial_fractions(fraction: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, ...]:
    try:
        return sp.Add.make_args(sp.apart(fraction, x))
    except sp.CoercionFailed as error:  # sympy writes Abs(t)**2 as t**2, which is then outside its own ring
        raise NoProof from error
