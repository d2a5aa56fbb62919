"""The calculus behind every optimal bandwidth, done once on general symbols."""

from functools import cache
from typing import NamedTuple

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.symbols import h, n

B, V = sp.symbols("B V", positive=True)


def root_of_two_terms(equation: Expr, variable: Symbol) -> Expr:
    """The positive root of a x**j - b x**k."""
    first, second = sp.Add.make_args(sp.expand_mul(equation))
    first, second = (sp.powsimp(term).as_coeff_exponent(variable) for term in (first, second))
    (low, j), (high, k) = sorted((first, second), key=lambda term: term[0].could_extract_minus_sign(), reverse=True)
    return (-low / high) ** (1 / (k - j))


def minimiser(objective: Expr, variable: Symbol) -> Expr:
    """Where a rising power plus a falling power is least. It is convex in log(variable), so one root settles it."""
    return root_of_two_terms(variable * objective.diff(variable), variable)


class Balance(NamedTuple):
    """B h^(2r) + V/(n h^s) at its minimum."""

    bandwidth: Expr
    squared_bias: Expr
    variance: Expr
    risk: Expr


@cache
def _general() -> tuple[Symbol, Symbol, Balance]:
    r, s = sp.symbols("r s", positive=True)
    parts = B * h ** (2 * r), V / (n * h**s)
    best = minimiser(sp.Add(*parts), h)

    def at_best(part: Expr) -> Expr:
        powers = sp.powsimp(sp.expand_power_base(sp.powdenest(part.subs(h, best))), combine="exp")
        return sp.Mul(*(base ** sp.cancel(power) for base, power in powers.as_powers_dict().items()))

    squared_bias, variance = map(at_best, parts)
    share = sp.cancel(sp.powsimp(parts[0] / parts[1]).subs(h ** (2 * r + s), best ** (2 * r + s)))
    return r, s, Balance(best, squared_bias, variance, sp.together(1 + share) * variance)


def balance(squared_bias: Expr, variance: Expr, r: Expr | int, s: Expr | int) -> Balance:
    """Minimise squared_bias h^(2r) + variance/(n h^s)."""
    general_r, general_s, best = _general()
    values = {general_r: sp.sympify(r, strict=True), general_s: sp.sympify(s, strict=True)}
    bandwidth, *risks = (each.xreplace(values).xreplace({B: squared_bias, V: variance}) for each in best)
    return Balance(bandwidth, *map(_with_powers_apart, risks))


def _with_powers_apart(product: Expr) -> Expr:
    """Under a symbolic power, sympy neither separates positive factors nor cancels 2**(2 a) against (1/4)**a."""
    factors = []
    for factor in sp.Mul.make_args(product):
        for part in sp.Mul.make_args(sp.expand_power_base(factor, deep=False)):
            base, power = part.as_base_exp()
            primes = sp.factorrat(base, limit=100) if base.is_Rational and not power.is_number else {base: 1}
            factors += [sp.Pow(prime, count * power) for prime, count in primes.items()]
    return sp.Mul(*factors)


def axis_ratio(size: Expr, geometric_mean: Expr, r: Expr | int) -> Expr:
    """The tᵢ with Π tᵢ = 1 that minimise Σ sizeᵢ tᵢ^r.

    The product of the terms is fixed, so by the inequality of the means their sum is least when each of them equals
    their geometric mean.
    """
    t, own, mean, power = sp.symbols("t own mean power", positive=True)
    root = root_of_two_terms(own * t**power - mean, t)
    return root.xreplace({own: size, mean: geometric_mean, power: sp.sympify(r, strict=True)})


def eta_star(size: Expr, geometric_mean: Expr, factor: Expr, dim: Expr | int, r: Expr | int) -> Expr:
    """The η for which factor^η = factor^(1/dim) × the best ratio."""
    own, mean, base = sp.symbols("own mean base", positive=True)
    exponent = sp.expand_log(sp.log(base ** (sp.S.One / dim) * axis_ratio(own, mean, r)))
    logs = sp.collect(exponent, sp.log(base), evaluate=False)
    eta = logs[sp.log(base)] + sp.factor_terms(logs[1]) / sp.log(base)
    return eta.xreplace({own: size, mean: geometric_mean, base: factor})
