"""The elementary functions, and those with kinks and jumps."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import combinations
from typing import Any

import sympy as sp

from vsderive.functions import enclosures as on_balls
from vsderive.functions.balls import HALF, ZERO
from vsderive.functions.enclosures import everywhere, inside
from vsderive.functions.record import Algebra, Break, Condition, Formula, Function


def positive(*values: sp.Expr) -> list[Condition]:
    return [Condition(value, "positive") for value in values]


def nonnegative(*values: sp.Expr) -> list[Condition]:
    return [Condition(value, "nonnegative") for value in values]


def nonzero(*values: sp.Expr) -> list[Condition]:
    return [Condition(value, "nonzero") for value in values]


def edges(*places: int) -> Callable[..., list[Break]]:
    """The breaks of a function whose domain ends where its last argument has these values."""
    return lambda f, *arguments: [Break(arguments[-1] - place if place else arguments[-1], "edge") for place in places]


def power_domain(base: sp.Expr, exponent: sp.Expr) -> list[Condition]:
    conditions = []
    if not exponent.is_integer and not base.is_nonnegative:
        fractional = sp.true if exponent.is_integer is False else sp.Ne(exponent, sp.floor(exponent))
        conditions.append(Condition(base, "nonnegative", fractional))
    if not exponent.is_nonnegative and base.is_zero is not False and not exponent.has(sp.I):
        conditions.append(Condition(base, "nonzero", exponent < 0))
    return conditions


def entire(name: str, at_zero: int | None, derivative: Formula, **facts: Any) -> Function:
    return Function(name, everywhere(name.lower(), at_zero), derivative=derivative, **facts)


def alias(name: str, formula: Formula, **facts: Any) -> Function:
    """A name for a formula, which sympy too is given written out."""
    return Function(name, formula=formula, symbolic=formula, **facts)


def _quotient(name: str, top: str | None, bottom: str) -> Function:
    def formula(f: Algebra, x: Any) -> Any:
        return (getattr(f, top)(x) if top else 1) / getattr(f, bottom)(x)

    def divisor(f: Algebra, x: Any) -> Any:
        return x if bottom == "sinh" else getattr(f, bottom)(x)

    return Function(
        name,
        formula=formula,
        domain=lambda x: nonzero(divisor(sp, x)),
        breaks=lambda f, x: [Break(divisor(f, x), "edge")],
    )


def _is_rational_and_may_be(value: int) -> Callable[[sp.Expr], bool]:
    """sympy takes an inverse circular function of any rational to be irrational, and so not 0."""
    return lambda x: bool(x.is_rational and not x.is_Rational and (x - value).is_zero is not False)


def _real_root(f: Algebra, value: sp.Expr, index: sp.Expr) -> sp.Expr:
    if index.is_odd and not value.is_nonnegative:
        return sp.sign(value) * sp.Abs(value) ** (1 / index)
    return value ** (1 / index)


def _modulo(f: Algebra, x: sp.Expr, modulus: sp.Expr) -> sp.Expr:
    """sympy gets a remainder of a remainder wrong, so an inner one is written with floor."""
    plain = (part.replace(sp.Mod, lambda a, b: a - b * sp.floor(a / b)) for part in (x, modulus))
    return sp.Mod(*plain)


def _ties(kind: Any) -> Callable[..., list[Break]]:
    return lambda f, *values: [Break(first - second, kind) for first, second in combinations(values, 2)]


def _steps(f: Algebra, x: Any) -> list[Break]:
    return [Break(x, "jump", whole=True)]


def _flat(f: Algebra, *arguments: Any) -> int:
    return 0


_UNIT: dict[str, Any] = {"domain": lambda x: nonnegative(1 - x, 1 + x), "breaks": edges(1, -1)}
_OUTSIDE_UNIT: dict[str, Any] = {"domain": lambda x: nonnegative(x**2 - 1), "breaks": edges(1, -1)}

RECORDS = [
    entire("exp", 1, lambda f, x: f.exp(x), sign="positive"),
    Function(
        "log",
        on_balls.log,
        derivative=lambda f, x: 1 / x,
        domain=positive,
        breaks=edges(0),
    ),
    alias("sqrt", lambda f, x: x**f.half, domain=nonnegative, sign="nonnegative"),
    alias("cbrt", lambda f, x: f.root(x, 6 * f.half)),
    Function(
        "root",
        on_balls.root,
        arity=(2, 2),
        domain=lambda x, k: [*nonzero(k), *power_domain(sp.Abs(x) if k.is_odd else x, 1 / k)],
        breaks=lambda f, x, k: [Break(x, "edge")],
        symbolic=_real_root,
        convention="An odd root of a negative number is the real one.",
    ),
    alias("log2", lambda f, x: f.log(x) / f.log(4 * f.half), domain=positive),
    alias("log10", lambda f, x: f.log(x) / f.log(20 * f.half), domain=positive),
    alias("log1p", lambda f, x: f.log(1 + x), domain=lambda x: positive(1 + x)),
    alias("expm1", lambda f, x: f.exp(x) - 1),
    alias("logit", lambda f, p: f.log(p / (1 - p)), domain=lambda p: positive(p, 1 - p)),
    alias("expit", lambda f, x: 1 / (1 + f.exp(-x)), sign="positive"),
    entire("sin", 0, lambda f, x: f.cos(x)),
    entire("cos", 1, lambda f, x: -f.sin(x)),
    entire("sinc", 1, lambda f, x: (f.cos(x) - f.sinc(x)) / x, convention="sinc(x) is sin(x)/x, and 1 at 0."),
    _quotient("tan", "sin", "cos"),
    _quotient("cot", "cos", "sin"),
    _quotient("sec", None, "cos"),
    _quotient("csc", None, "sin"),
    entire("sinh", 0, lambda f, x: f.cosh(x), formula=lambda f, x: (f.exp(x) - f.exp(-x)) / 2),
    entire("cosh", 1, lambda f, x: f.sinh(x), formula=lambda f, x: (f.exp(x) + f.exp(-x)) / 2, sign="positive"),
    entire("tanh", 0, lambda f, x: f.sech(x) ** 2, formula=lambda f, x: f.sinh(x) / f.cosh(x), array="numpy.tanh"),
    entire("sech", 1, lambda f, x: -f.sech(x) * f.tanh(x), formula=lambda f, x: 1 / f.cosh(x), sign="positive"),
    _quotient("coth", "cosh", "sinh"),
    _quotient("csch", None, "sinh"),
    Function(
        "asin",
        inside("asin", -1, 1, closed=True),
        array="numpy.arcsin",
        derivative=lambda f, x: 1 / f.sqrt(1 - x**2),
        misleads=_is_rational_and_may_be(0),
        **_UNIT,
    ),
    Function(
        "acos",
        inside("acos", -1, 1, closed=True),
        array="numpy.arccos",
        derivative=lambda f, x: -1 / f.sqrt(1 - x**2),
        sign="nonnegative",
        misleads=_is_rational_and_may_be(1),
        **_UNIT,
    ),
    Function(
        "atan",
        on_balls.atan,
        array="numpy.arctan",
        derivative=lambda f, x: 1 / (1 + x**2),
        misleads=_is_rational_and_may_be(0),
    ),
    Function(
        "acot",
        on_balls.acot,
        derivative=lambda f, x: -1 / (1 + x**2),
        breaks=lambda f, x: [Break(x, "jump")],
        misleads=lambda x: not x.is_number and not (x.is_nonnegative or x.is_negative),
        convention="acot(x) is atan(1/x), so it is negative for negative x; acot(0) is pi/2.",
    ),
    Function("asec", formula=lambda f, x: f.acos(1 / x), **_OUTSIDE_UNIT),
    Function("acsc", formula=lambda f, x: f.asin(1 / x), **_OUTSIDE_UNIT),
    Function(
        "atan2",
        on_balls.atan2,
        arity=(2, 2),
        domain=lambda y, x: nonzero(x**2 + y**2),
        breaks=lambda f, y, x: [Break(y, "jump")],
        misleads=lambda y, x: _is_rational_and_may_be(0)(y),
        convention="atan2(y, x) lies in (-pi, pi].",
    ),
    Function(
        "asinh",
        on_balls.off_imaginary_cuts("asinh"),
        array="numpy.arcsinh",
        derivative=lambda f, x: 1 / f.sqrt(1 + x**2),
    ),
    Function(
        "acosh",
        inside("acosh", 1, None, closed=True),
        array="numpy.arccosh",
        derivative=lambda f, x: 1 / f.sqrt(x**2 - 1),
        sign="nonnegative",
        domain=lambda x: nonnegative(x - 1),
        breaks=edges(1),
    ),
    Function(
        "atanh",
        inside("atanh", -1, 1, closed=False),
        array="numpy.arctanh",
        derivative=lambda f, x: 1 / (1 - x**2),
        domain=lambda x: positive(1 - x, 1 + x),
        breaks=edges(1, -1),
    ),
    Function("acoth", formula=lambda f, x: f.atanh(1 / x), domain=lambda x: positive(x**2 - 1), breaks=edges(1, -1)),
    Function(
        "Abs",
        on_balls.absolute,
        derivative=lambda f, x: f.sign(x),
        sign="nonnegative",
        breaks=lambda f, x: [Break(x, "kink")],
    ),
    Function("sign", on_balls.signum, array="numpy.sign", derivative=_flat, breaks=lambda f, x: [Break(x, "jump")]),
    Function(
        "Heaviside",
        lambda x, at_zero=HALF: at_zero if x == 0 else on_balls.step(x, at_zero),
        derivative=_flat,
        arity=(1, 2),
        breaks=lambda f, x, *at_zero: [Break(x, "jump")],
        convention="Heaviside(0) is 1/2, unless a second argument gives that value.",
    ),
    Function("KroneckerDelta", on_balls.delta, arity=(2, 2), sign="nonnegative", breaks=_ties("jump")),
    Function("Max", lambda *values: reduce(on_balls.larger, values), arity=(1, 12), breaks=_ties("kink")),
    Function("Min", formula=lambda f, *values: -f.Max(*(-x for x in values)), arity=(1, 12), breaks=_ties("kink")),
    Function("floor", on_balls.floor, array="numpy.floor", derivative=_flat, breaks=_steps),
    Function("ceiling", formula=lambda f, x: -f.floor(-x), breaks=_steps),
    Function("frac", formula=lambda f, x: x - f.floor(x), sign="nonnegative", breaks=_steps),
    Function(
        "Mod",
        formula=lambda f, x, modulus: x - modulus * f.floor(x / modulus),
        arity=(2, 2),
        domain=lambda x, modulus: nonzero(modulus),
        breaks=lambda f, x, modulus: _steps(f, x / modulus),
        symbolic=_modulo,
        convention="Mod(x, m) is x - m*floor(x/m), so it has the sign of m.",
    ),
    # These are the values at a real argument. One that holds the imaginary unit is dealt with apart.
    Function("re", lambda x: x, derivative=lambda f, x: 1),
    Function("im", lambda x: ZERO, derivative=_flat),
    Function("conjugate", lambda x: x, derivative=lambda f, x: 1),
]
