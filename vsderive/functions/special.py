"""The functions of counting and of probability, and the other special functions."""

from __future__ import annotations

from typing import Any

import sympy as sp
from flint import acb

from vsderive.functions import enclosures as on_balls
from vsderive.functions.balls import ONE, ball, finite
from vsderive.functions.elementary import alias, edges, entire, nonnegative, nonzero, positive, power_domain
from vsderive.functions.enclosures import of_positive, polynomial, real_only
from vsderive.functions.record import Algebra, Break, Condition, Formula, Function

_TWO = (2, 2)


def _no_pole(*values: sp.Expr) -> list[Condition]:
    """Gamma's poles are the zeros of sin(pi z) with z <= 0."""
    return [Condition(sp.sin(sp.pi * z), "nonzero", z <= 0) for z in values if not z.is_positive and not z.has(sp.I)]


def _last_positive(*arguments: sp.Expr) -> list[Condition]:
    return positive(arguments[-1])


def _unknown(*arguments: sp.Expr) -> None:
    return None


def _is_not_whole(degree: sp.Expr, *rest: sp.Expr) -> bool:
    return not (degree.is_integer and degree.is_nonnegative)


def _polynomial(name: str, value: Any, derivative: Formula | None = None, **facts: Any) -> Function:
    """sympy's rules for these hold for degrees from 0, and its values at 0 for a degree that is a number."""
    return Function(
        name,
        value,
        derivative=derivative,
        arity=_TWO,
        smooth=lambda n, x: None if _is_not_whole(n) else [],
        misleads=lambda n, x: _is_not_whole(n) or (x == 0 and not n.is_Integer),
        **facts,
    )


def _bessel(name: str, signs: tuple[int, int], is_first_kind: bool) -> Function:
    def derivative(f: Algebra, order: Any, x: Any) -> Any:
        return (signs[0] * getattr(f, name)(order - 1, x) + signs[1] * getattr(f, name)(order + 1, x)) / 2

    def smooth(order: sp.Expr, x: sp.Expr) -> list[Condition]:
        return [] if is_first_kind and order.is_integer else positive(x)

    return Function(
        name,
        of_positive(lambda order, x: getattr(x, f"bessel_{name[-1]}")(order)),
        derivative=derivative,
        arity=_TWO,
        domain=(lambda order, x: [] if order.is_integer else power_domain(x, order)) if is_first_kind else smooth,
        breaks=edges(0),
        smooth=smooth,
    )


def _binomial_domain(top: sp.Expr, bottom: sp.Expr) -> list[Condition]:
    fractional = sp.Ne(bottom, sp.floor(bottom))
    return [] if bottom.is_integer else [each._replace(where=each.where & fractional) for each in _no_pole(top + 1)]


def _rising_domain(x: sp.Expr, k: sp.Expr) -> list[Condition]:
    """A pole of gamma(x + k) is cancelled by one of gamma(x)."""
    alone = (x > 0) | sp.Ne(k, sp.floor(k))
    return [] if k.is_integer and k.is_nonnegative else [c._replace(where=c.where & alone) for c in _no_pole(x + k)]


def _gaussian(f: Algebra, x: Any) -> Any:
    return 2 / f.sqrt(f.pi) * f.exp(-(x**2))


RECORDS = [
    entire("erf", 0, _gaussian, array="scipy.special.erf"),
    entire("erfc", 1, lambda f, x: -_gaussian(f, x), array="scipy.special.erfc", sign="positive"),
    entire("erfi", 0, lambda f, x: 2 / f.sqrt(f.pi) * f.exp(x**2)),
    Function(
        "erfinv",
        real_only("erfinv"),
        derivative=lambda f, x: 1 / _gaussian(f, f.erfinv(x)),
        domain=lambda x: positive(1 - x, 1 + x),
        breaks=edges(1, -1),
    ),
    Function(
        "erfcinv",
        real_only("erfcinv"),
        derivative=lambda f, x: -1 / _gaussian(f, f.erfcinv(x)),
        domain=lambda x: positive(x, 2 - x),
        breaks=edges(0, 2),
    ),
    alias("dnorm", lambda f, x: f.exp(-(x**2) / 2) / f.sqrt(2 * f.pi), sign="positive"),
    Function(
        "pnorm",
        formula=lambda f, x: f.erfc(-x * f.sqrt(f.half)) / 2,
        sign="positive",
        symbolic=lambda f, x: (1 + f.erf(x / sp.sqrt(2))) / 2,
    ),
    alias("qnorm", lambda f, p: f.sqrt(4 * f.half) * f.erfinv(2 * p - 1), domain=lambda p: positive(p, 1 - p)),
    Function(
        "gamma",
        on_balls.gamma,
        derivative=lambda f, x: f.gamma(x) * f.digamma(x),
        domain=_no_pole,
        breaks=edges(0),
        smooth=lambda x: [] if x.is_integer is False else positive(x),
    ),
    Function(
        "loggamma", of_positive(acb.lgamma), derivative=lambda f, x: f.digamma(x), domain=positive, breaks=edges(0)
    ),
    alias("digamma", lambda f, x: f.polygamma(0 * f.half, x), domain=_no_pole),
    alias("trigamma", lambda f, x: f.polygamma(2 * f.half, x), domain=_no_pole),
    Function(
        "polygamma",
        of_positive(lambda order, x: x.polygamma(order)),
        derivative=lambda f, order, x: f.polygamma(order + 1, x),
        arity=_TWO,
        domain=lambda order, x: _no_pole(x),
        breaks=edges(0),
        smooth=lambda order, x: [] if x.is_integer is False else positive(x),
        misleads=_is_not_whole,
    ),
    Function(
        "beta",
        lambda a, b: finite(on_balls.gamma(a) * on_balls.gamma(b) * ball(a + b).rgamma()),
        formula=lambda f, a, b: f.gamma(a) * f.gamma(b) / f.gamma(a + b),
        arity=_TWO,
        domain=_no_pole,
        smooth=positive,
    ),
    Function(
        "lowergamma",
        of_positive(lambda s, x: x.gamma_lower(s)),
        derivative=lambda f, s, x: x ** (s - 1) * f.exp(-x),
        arity=_TWO,
        domain=lambda s, x: [*_no_pole(s), *power_domain(x, s)],
        breaks=edges(0),
        smooth=positive,
    ),
    Function(
        "uppergamma",
        of_positive(lambda s, x: x.gamma_upper(s)),
        derivative=lambda f, s, x: -(x ** (s - 1)) * f.exp(-x),
        arity=_TWO,
        domain=lambda s, x: power_domain(x, s),
        breaks=edges(0),
        smooth=_last_positive,
    ),
    Function(
        "factorial",
        formula=lambda f, n: f.gamma(n + 1),
        domain=lambda n: _no_pole(n + 1),
        smooth=lambda n: positive(n + 1),
    ),
    Function("factorial2", on_balls.double_factorial, domain=lambda n: nonnegative(n + 1), smooth=_unknown),
    Function(
        "binomial",
        on_balls.binomial,
        formula=lambda f, n, k: f.gamma(n + 1) / (f.gamma(k + 1) * f.gamma(n - k + 1)),
        arity=_TWO,
        domain=_binomial_domain,
        smooth=lambda n, k: positive(n + 1),
        misleads=lambda n, k: bool(n.is_integer and not n.is_nonnegative and not k.is_integer),
        convention="For a whole k, binomial(n, k) is n(n - 1)...(n - k + 1)/k! whatever n is, and 0 if k < 0.",
    ),
    Function(
        "rf",
        on_balls.rising,
        formula=lambda f, x, k: f.gamma(x + k) / f.gamma(x),
        arity=_TWO,
        domain=_rising_domain,
        smooth=lambda x, k: positive(x, x + k),
    ),
    Function(
        "ff",
        formula=lambda f, x, k: f.rf(x - k + 1, k),
        arity=_TWO,
        domain=lambda x, k: _rising_domain(x - k + 1, k),
        smooth=lambda x, k: positive(x + 1, x - k + 1),
    ),
    Function(
        "catalan",
        formula=lambda f, n: f.binomial(2 * n, n) / (n + 1),
        domain=lambda n: [*nonzero(n + 1), *_binomial_domain(2 * n, n)],
        smooth=nonnegative,
    ),
    Function("fibonacci", on_balls.fibonacci, smooth=_unknown),
    Function(
        "harmonic",
        on_balls.harmonic,
        arity=(1, 2),
        domain=lambda n, *order: _no_pole(n + 1),
        smooth=lambda n, *order: positive(n + 1),
    ),
    Function(
        "bernoulli",
        lambda n, x=ONE: polynomial("bernoulli_poly")(n, x),
        arity=(1, 2),
        smooth=_unknown,
        convention="bernoulli(1) is +1/2: the numbers are the Bernoulli polynomials at 1.",
    ),
    Function(
        "zeta",
        on_balls.zeta,
        arity=(1, 2),
        domain=lambda s, *shift: [*nonzero(s - 1), *positive(*shift)],
        breaks=lambda f, s, *shift: [Break(s - 1, "edge"), *(Break(each, "edge") for each in shift)],
    ),
    Function(
        "polylog",
        on_balls.polylog,
        derivative=lambda f, order, x: f.polylog(order - 1, x) / x,
        arity=_TWO,
        domain=lambda order, x: [*nonnegative(1 - x), Condition(1 - x, "nonzero", order <= 1)],
        breaks=edges(1),
        misleads=lambda order, x: x == 1 and not (order - 1).is_positive,
    ),
    Function(
        "LambertW",
        on_balls.lambert,
        derivative=lambda f, x: 1 / (x + f.exp(f.LambertW(x))),
        domain=lambda x: nonnegative(x + 1 / sp.E),
        breaks=lambda f, x: [Break(x + 1 / f.E, "edge")],
        convention="LambertW is the principal branch.",
    ),
    entire("Si", 0, lambda f, x: f.sinc(x)),
    Function("Ci", of_positive(acb.ci), derivative=lambda f, x: f.cos(x) / x, domain=positive, breaks=edges(0)),
    Function(
        "Ei", on_balls.exponential_integral, derivative=lambda f, x: f.exp(x) / x, domain=nonzero, breaks=edges(0)
    ),
    Function(
        "expint",
        of_positive(lambda s, x: x.expint(s)),
        derivative=lambda f, s, x: -f.expint(s - 1, x),
        arity=_TWO,
        domain=_last_positive,
        breaks=edges(0),
    ),
    _bessel("besselj", (1, -1), is_first_kind=True),
    _bessel("besseli", (1, 1), is_first_kind=True),
    _bessel("bessely", (1, -1), is_first_kind=False),
    _bessel("besselk", (-1, -1), is_first_kind=False),
    _polynomial("hermite", polynomial("hermite_h"), lambda f, n, x: 2 * x * f.hermite(n, x) - f.hermite(n + 1, x)),
    _polynomial("hermite_prob", None, formula=lambda f, n, x: f.hermite(n, x * f.sqrt(f.half)) * f.sqrt(f.half) ** n),
    _polynomial(
        "legendre",
        polynomial("legendre_p"),
        lambda f, n, x: (n + 1) * (f.legendre(n + 1, x) - x * f.legendre(n, x)) / (x**2 - 1),
    ),
    _polynomial(
        "laguerre",
        polynomial("laguerre_l"),
        lambda f, n, x: (n + 1) * f.laguerre(n + 1, x) / x - (n + 1 - x) * f.laguerre(n, x) / x,
    ),
    _polynomial("chebyshevt", polynomial("chebyshev_t"), lambda f, n, x: n * f.chebyshevu(n - 1, x)),
    _polynomial(
        "chebyshevu",
        polynomial("chebyshev_u"),
        lambda f, n, x: ((n + 1) * f.chebyshevt(n + 1, x) - x * f.chebyshevu(n, x)) / (x**2 - 1),
    ),
]
