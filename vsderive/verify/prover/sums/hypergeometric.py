"""Sums whose terms have a rational ratio: the binomial theorem, the exponential series, Vandermonde and the like."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.functions.combinatorial.numbers import stirling

from vsderive.verify.prover.algebra.continuity import is_defined
from vsderive.verify.prover.algebra.factor_shapes import coefficients
from vsderive.verify.prover.algebra.normal_form import tidy
from vsderive.verify.prover.core import NONNEGATIVE, NONZERO, POSITIVE, Context, NoProof

_MOST_END_TERMS, _HIGHEST_DEGREE = 8, 200


def polynomial_and_rest(term: sp.Expr, k: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    polynomial = sp.Mul(*(factor for factor in sp.Mul.make_args(term) if factor.is_polynomial(k)))
    return polynomial, term / polynomial


def term_ratio(term: sp.Expr, k: sp.Symbol, context: Context) -> sp.Expr:
    """term(k + 1)/term(k), which must be rational in k."""
    ratio = tidy(term.subs(k, k + 1) / term, context)
    # sympy factors exp(c) as a polynomial of degree c, in a call that cannot be interrupted.
    degrees = [abs(each.exp.as_coeff_Mul(rational=True)[0].p) for each in ratio.atoms(sp.exp)]
    if not ratio.is_rational_function(k) or max(degrees, default=0) > _HIGHEST_DEGREE:
        raise NoProof
    return ratio


def linear_factors(expression: sp.Expr, k: sp.Symbol, context: Context) -> tuple[sp.Expr, list[sp.Expr], list[sp.Expr]]:
    """z, the a and the b in z * product(k + a)/product(k + b), for a factored expression."""
    scale, offsets = sp.S.One, {1: list[sp.Expr](), -1: list[sp.Expr]()}
    for factor in sp.Mul.make_args(expression):
        base, power = factor.as_base_exp()
        if not factor.has(k):
            scale *= factor
            continue
        level, slope = coefficients(base, k, 1)
        context.require(slope, NONZERO)
        scale *= slope**power
        offsets[int(sp.sign(power))] += [sp.expand(level / slope)] * abs(int(power))
    return scale, offsets[1], offsets[-1]


def rising(x: sp.Expr, count: sp.Expr, context: Context) -> sp.Expr:
    """x (x + 1) ... (x + count - 1), in gamma functions that have no poles on top."""
    if count.is_Integer:
        return sp.Mul(*(x + step for step in range(count)))
    if context.is_positive(1 - x) and not context.is_positive(x):
        return (-1) ** count * sp.gamma(1 - x) / sp.gamma(1 - x - count)
    return sp.gamma(x + count) / sp.gamma(x) if context.is_positive(x + count) else sp.rf(x, count)


@dataclass(frozen=True)
class _Series:
    """The sum over j >= 0 of z**j/j! * product((a)_j)/product((b)_j). With `last`, one a is -last."""

    above: tuple[sp.Expr, ...]
    below: tuple[sp.Expr, ...]
    z: sp.Expr
    last: sp.Expr | None

    def term(self, j: int) -> sp.Expr:
        tops, bottoms = ([x + step for x in side for step in range(j)] for side in (self.above, self.below))
        return self.z**j / sp.factorial(j) * sp.Mul(*tops) / sp.Mul(*bottoms)

    def moment(self, order: int, context: Context) -> sp.Expr:
        """The sum with the weight j (j - 1) ... (j - order + 1)."""
        above, below = (tuple(x + order for x in side) for side in (self.above, self.below))
        shifted = _Series(above, below, self.z, None if self.last is None else self.last - order)
        return self.term(order) * sp.factorial(order) * shifted.value(context)

    def value(self, context: Context) -> sp.Expr:
        shape = len(self.above), len(self.below)
        if shape == (0, 0):
            return sp.exp(self.z)
        if shape == (2, 1) and self.z == 1:
            return self._gauss(context)
        if self.last is None and shape[0] > shape[1]:
            self._require_convergence(context)
        if shape == (1, 0):
            return (1 - self.z) ** -self.above[0]
        if self.last is not None or not all(x.is_Rational for x in self.above + self.below):
            raise NoProof
        return self._looked_up(context)

    def _require_convergence(self, context: Context) -> None:
        if len(self.above) > len(self.below) + 1:
            raise NoProof
        if self.z in (1, -1) and context.is_positive(sum(self.below) - sum(self.above) + int(self.z == -1)):
            return
        context.require(1 - self.z, POSITIVE)
        context.require(1 + self.z, POSITIVE)

    def _gauss(self, context: Context) -> sp.Expr:
        (a, b), (c,) = self.above, self.below
        if self.last is None:
            context.require(c - a - b, POSITIVE)
            return sp.gamma(c) * sp.gamma(c - a - b) / (sp.gamma(c - a) * sp.gamma(c - b))
        context.require(self.last, NONNEGATIVE)
        other = a + b + self.last
        return rising(c - other, self.last, context) / rising(c, self.last, context)

    def _looked_up(self, context: Context) -> sp.Expr:
        """sympy's table, for numerical parameters. Its answer must at least have the right first terms."""
        side, size = context.sign(self.z), sp.Dummy("z", positive=True)
        value = sp.hyperexpand(sp.hyper(self.above, self.below, side * size))
        value = value.replace(sp.exp_polar, sp.exp).replace(sp.polar_lift, lambda inside: inside)
        if value.has(sp.hyper, sp.meijerg, sp.I, sp.Piecewise):
            raise NoProof
        probe = _Series(self.above, self.below, sp.Rational(side, 1000), None)
        gap = (value.subs(size, abs(probe.z)) - sum(map(probe.term, range(12)))).evalf(30)
        if not (gap.is_comparable and abs(gap) < 1e-20):
            raise NoProof
        return value.subs(size, side * self.z)


def by_hypergeometric_series(
    term: sp.Expr, k: sp.Symbol, low: sp.Expr, high: sp.Expr, context: Context, inner: Context
) -> sp.Expr:
    """Match an infinite sum, or one that ends where its terms do, to a hypergeometric series."""
    polynomial, rest = polynomial_and_rest(term, k)
    z, above, below = linear_factors(term_ratio(rest, k, inner), k, context)
    offsets = [offset for b in below if (offset := sp.expand(b + low - 1)).is_Integer]
    if offsets and -_MOST_END_TERMS <= min(offsets) < 0:
        if high != sp.oo:
            context.require(high - low, NONNEGATIVE)
        return term.subs(k, low) + by_hypergeometric_series(term, k, low + 1, high, context, inner)
    skipped = int(min(offsets)) if offsets else 0
    if not 0 <= skipped <= _MOST_END_TERMS:
        raise NoProof
    start = low - skipped
    free = _continuous_parameters(term, k) - low.free_symbols - high.free_symbols if high != sp.oo else set()
    for divisor in [
        sp.denom(z),
        *(k + b for b in below),
        *(low - 1 - step + a for a in above for step in range(skipped)),
    ]:
        if not divisor.free_symbols & free and divisor.is_integer is not False:
            (inner.assuming(k < high) if high != sp.oo and divisor.has(k) else inner).require(divisor, NONZERO)
    extra, last = _ending(above, high, start, context)
    tops, bottoms = [a + start for a in above], [b + start for b in below]
    if 1 in bottoms:
        bottoms.remove(1)
    else:
        tops.append(sp.S.One)
    series, j = _Series(tuple(tops), tuple(bottoms), z, last), sp.Dummy("j")
    weight = sp.Poly(polynomial.subs(k, j + start), j)
    total = _weighted(series, weight, context) - sum(
        weight.eval(index) * series.term(index) for index in range(skipped)
    )
    value = rest.subs(k, low) * total / series.term(skipped) - sum(term.subs(k, index) for index in extra)
    if skipped:
        context.require(z, NONZERO)
    if extra and not (is_defined(sp.Add(*(rest.subs(k, index) for index in extra)), context)):
        raise NoProof
    for divisor in (index - 1 + b for index in extra for b in below):
        context.require(divisor, NONZERO)
    return tidy(value, context) if free and not is_defined(value, context) else value


def _weighted(series: _Series, weight: sp.Poly, context: Context) -> sp.Expr:
    """The sum with a polynomial weight, written in falling factorials."""
    total = sp.S.Zero
    for order in range(weight.degree() + 1):
        coefficient = sum(number * stirling(power, order) for (power,), number in weight.terms())
        total += coefficient * series.moment(order, context) if coefficient != 0 else 0
    return total


def _ending(
    above: list[sp.Expr], high: sp.Expr, start: sp.Expr, context: Context
) -> tuple[list[sp.Expr], sp.Expr | None]:
    """The indices past `high` at which the series still has terms, and its last index if it ends."""
    for a in above:
        beyond = sp.S.Zero if high == sp.oo else sp.expand(-a - high)
        if beyond.is_Integer and beyond <= _MOST_END_TERMS and a.is_integer and context.is_nonnegative(-a - start):
            return [high + 1 + step for step in range(beyond)], -a - start
    for a in above:
        if high != sp.oo and a.is_integer and context.is_nonnegative(high + a) and context.is_nonnegative(-a - start):
            return [], -a - start
    if high != sp.oo:
        raise NoProof
    return [], None


def _continuous_parameters(term: sp.Expr, k: sp.Symbol) -> set[sp.Symbol]:
    """Those that a finite sum is a polynomial in, so that its generic value holds wherever that is defined."""
    tops = term.replace(lambda e: isinstance(e, sp.binomial) and e.args[1].is_integer, lambda e: e.args[0] * sp.Dummy())
    bottoms = sp.Tuple(*(each.args[1] for each in term.atoms(sp.binomial))).free_symbols
    return {symbol for symbol in tops.free_symbols & term.free_symbols - bottoms - {k} if tops.is_polynomial(symbol)}
