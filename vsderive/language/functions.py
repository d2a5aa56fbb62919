"""The built-in constants and functions of numbers, each with its real domain."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy as sp

from vsderive.errors import InputError
from vsderive.language.requirements import Need

Condition = tuple[sp.Expr, Need] | tuple[sp.Expr, Need, sp.Basic]

CONSTANTS = {
    "pi": sp.pi,
    "E": sp.E,
    "I": sp.I,
    "oo": sp.oo,
    "inf": sp.oo,
    "EulerGamma": sp.EulerGamma,
    "Catalan": sp.Catalan,
    "GoldenRatio": sp.GoldenRatio,
    "True": sp.true,
    "False": sp.false,
}


@dataclass(frozen=True)
class Builtin:
    apply: Callable[..., sp.Expr]
    arity: tuple[int, int] = (1, 1)
    domain: Callable[..., list[Condition]] = lambda *arguments: []


def power_domain(base: sp.Expr, exponent: sp.Expr) -> list[Condition]:
    conditions: list[Condition] = []
    if not exponent.is_integer and not base.is_nonnegative:
        fractional = sp.true if exponent.is_integer is False else sp.Ne(exponent, sp.floor(exponent))
        conditions.append((base, "nonnegative", fractional))
    if not exponent.is_nonnegative and base.is_zero is not False and not exponent.has(sp.I):
        conditions.append((base, "nonzero", exponent < 0))
    return conditions


def _positive(*values: sp.Expr) -> list[Condition]:
    return [condition for value in values for condition in ((value, "nonnegative"), (value, "nonzero"))]


def _no_pole(*values: sp.Expr) -> list[Condition]:
    """Gamma's poles are the zeros of sin(pi z) with z <= 0."""
    return [(sp.sin(sp.pi * z), "nonzero", z <= 0) for z in values if not z.is_positive and not z.has(sp.I)]


def _real_root(value: sp.Expr, index: sp.Expr) -> sp.Expr:
    if index.is_odd and not value.is_nonnegative:
        return sp.sign(value) * sp.Abs(value) ** (1 / index)
    return value ** (1 / index)


def _root_domain(value: sp.Expr, index: sp.Expr) -> list[Condition]:
    return [(index, "nonzero"), *power_domain(sp.Abs(value) if index.is_odd else value, 1 / index)]


def _falling(product: type) -> Callable[[sp.Expr, sp.Expr], sp.Expr]:
    def apply(start: sp.Expr, count: sp.Expr) -> sp.Expr:
        if not start.is_Rational and count.is_Integer and abs(count) > 100:
            raise InputError("the number of factors here is past the limit of 100")
        return product(start, count)

    return apply


def _smooth(*names: str, arity: tuple[int, int] = (1, 1)) -> dict[str, Builtin]:
    return {name: Builtin(getattr(sp, name), arity) for name in names}


def _on(domain: Callable[..., list[Condition]], *names: str, arity: tuple[int, int] = (1, 1)) -> dict[str, Builtin]:
    return {name: Builtin(getattr(sp, name), arity, domain) for name in names}


REWRITINGS = ("doit", "simplify", "expand", "factor")  # they change the form of a value, and not the value
_TWO = (2, 2)
FUNCTIONS = {
    **_smooth("exp", "sin", "cos", "atan", "acot", "sinh", "cosh", "tanh", "sech", "asinh", "sinc"),
    **_smooth("Abs", "sign", "floor", "ceiling", "frac", "re", "im", "conjugate"),
    **_smooth("erf", "erfc", "erfi", "Si", "fibonacci", "catalan"),
    **_smooth("Min", "Max", arity=(1, 12)),
    **_smooth("Heaviside", "harmonic", "bernoulli", arity=(1, 2)),
    **_smooth("binomial", "atan2", "KroneckerDelta", arity=_TWO),
    **_smooth("hermite", "hermite_prob", "legendre", "laguerre", "chebyshevt", "chebyshevu", arity=_TWO),
    **_on(lambda x: [(x, "nonnegative")], "sqrt"),
    **_on(lambda x, *base: _positive(x, *base) + [(b - 1, "nonzero") for b in base], "log", arity=(1, 2)),
    **_on(lambda x: [(sp.cos(x), "nonzero")], "tan", "sec"),
    **_on(lambda x: [(sp.sin(x), "nonzero")], "cot", "csc"),
    **_on(lambda x: [(x, "nonzero")], "coth", "csch", "Ei"),
    **_on(lambda x: [(1 - x, "nonnegative"), (1 + x, "nonnegative")], "asin", "acos"),
    **_on(lambda x: [(x**2 - 1, "nonnegative")], "asec", "acsc"),
    **_on(lambda x: [(x - 1, "nonnegative")], "acosh"),
    **_on(lambda x: _positive(1 - x, 1 + x), "atanh", "erfinv"),
    **_on(lambda x: _positive(x**2 - 1), "acoth"),
    **_on(lambda x: _positive(x, 2 - x), "erfcinv"),
    **_on(_positive, "loggamma", "Ci"),
    **_on(_no_pole, "gamma", "digamma", "trigamma"),
    **_on(_no_pole, "beta", arity=_TWO),
    **_on(lambda n: _no_pole(n + 1), "factorial"),
    **_on(lambda n: [(n + 1, "nonnegative")], "factorial2"),
    **_on(lambda order, x: _no_pole(x), "polygamma", arity=_TWO),
    **_on(lambda s, *shift: [(s - 1, "nonzero"), *_positive(*shift)], "zeta", arity=(1, 2)),
    **_on(lambda a, x: [*_no_pole(a), *power_domain(x, a)], "lowergamma", arity=_TWO),
    **_on(lambda a, x: power_domain(x, a), "uppergamma", arity=_TWO),
    **_on(lambda order, x: power_domain(x, sp.Abs(order)), "besseli", "besselj", arity=_TWO),
    **_on(lambda order, x: _positive(x), "besselk", "bessely", "expint", arity=_TWO),
    **_on(lambda order, x: [(1 - x, "nonnegative")], "polylog", arity=_TWO),
    **_on(lambda x: [(x + 1 / sp.E, "nonnegative")], "LambertW"),
    **_on(lambda x, modulus: [(modulus, "nonzero")], "Mod", arity=_TWO),
    "rf": Builtin(_falling(sp.rf), _TWO),
    "ff": Builtin(_falling(sp.ff), _TWO),
    "root": Builtin(_real_root, _TWO, _root_domain),
    "cbrt": Builtin(lambda x: _real_root(x, sp.Integer(3))),
    "Rational": Builtin(lambda p, q=1: p / q, (1, 2), lambda p, *q: [(value, "nonzero") for value in q]),
    **dict.fromkeys(("S", *REWRITINGS), Builtin(lambda x: x)),
    "log2": Builtin(lambda x: sp.log(x, 2), domain=_positive),
    "log10": Builtin(lambda x: sp.log(x, 10), domain=_positive),
    "log1p": Builtin(lambda x: sp.log(1 + x), domain=lambda x: _positive(1 + x)),
    "expm1": Builtin(lambda x: sp.exp(x) - 1),
    "logit": Builtin(lambda p: sp.log(p / (1 - p)), domain=lambda p: _positive(p, 1 - p)),
    "expit": Builtin(lambda x: 1 / (1 + sp.exp(-x))),
    "dnorm": Builtin(lambda x: sp.exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)),
    "pnorm": Builtin(lambda x: (1 + sp.erf(x / sp.sqrt(2))) / 2),
    "qnorm": Builtin(lambda p: sp.sqrt(2) * sp.erfinv(2 * p - 1), domain=lambda p: _positive(p, 1 - p)),
}

SYNONYMS = {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "cot", "sinh", "cosh", "tanh")}
SYNONYMS |= {"ln": "log", "abs": "Abs", "sgn": "sign", "ceil": "ceiling", "min": "Min", "max": "Max", "Integer": "S"}
SYNONYMS |= {"Gamma": "gamma", "lgamma": "loggamma", "choose": "binomial", "real_root": "root", "Pow": "pow"}
SYNONYMS |= {"RisingFactorial": "rf", "FallingFactorial": "ff", "Derivative": "diff", "Order": "O"}
SYNONYMS |= {"integrate": "Integral", "summation": "Sum", "product": "Product", "limit": "Limit"}
SYNONYMS |= {"trace": "Trace", "tr": "Trace", "det": "Determinant", "inv": "Inverse", "transpose": "Transpose"}
SYNONYMS |= {"eye": "Identity", "zeros": "ZeroMatrix", "ones": "OneMatrix", "ImmutableMatrix": "Matrix"}
