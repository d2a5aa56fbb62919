"""The distribution of a regression's errors, by name. Each is shifted to mean 0 and scaled to variance 1."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError, suggestion
from vsderive.risk.solution import NoAnswer

z = sp.Symbol("z", real=True)


@dataclass(frozen=True)
class _Family:
    """`shapes` picks, from the arguments as they are written, those that are left after shifting and scaling."""

    scipy_name: str
    arguments: str
    shapes: Callable[..., tuple[sp.Expr, ...]]
    density: Callable[..., sp.Expr]
    moment: Callable[..., sp.Expr]
    """E z**k, given k and the shapes; nan if there is none."""
    support: tuple[sp.Expr, sp.Expr] = (-sp.oo, sp.oo)


def _even(moment: Callable[..., sp.Expr]) -> Callable[..., sp.Expr]:
    return lambda k, *shapes: moment(k, *shapes) * (1 - k % 2)


def _student_moment(k: int, nu: sp.Expr) -> sp.Expr:
    return sp.nan if k >= nu else sp.Mul(*(nu * (j - 1) / (nu - j) for j in range(2, k + 1, 2))) * (1 - k % 2)


def _student_density(nu: sp.Expr) -> sp.Expr:
    return (
        sp.exp(sp.loggamma((nu + 1) / 2) - sp.loggamma(nu / 2), evaluate=False)
        / sp.sqrt(nu * sp.pi)
        * (1 + z**2 / nu) ** (-(nu + 1) / 2)
    )


def _gamma(arguments: str, shapes: Callable[..., tuple[sp.Expr, ...]]) -> _Family:
    def density(a: sp.Expr) -> sp.Expr:
        return z ** (a - 1) * sp.exp(-z) / sp.gamma(a)

    return _Family("gamma", arguments, shapes, density, lambda k, a: sp.rf(a, k), (sp.S.Zero, sp.oo))


def _none(*_: sp.Expr) -> tuple[sp.Expr, ...]:
    return ()


_STUDENT = _Family("t", "nu", lambda nu: (nu,), _student_density, _student_moment)
_FAMILIES = {
    "Normal": _Family(
        "norm",
        "mu=, s2=",
        _none,
        lambda: sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi),
        _even(lambda k: sp.factorial2(k - 1)),
    ),
    "StudentT": _STUDENT,
    "t": _STUDENT,
    "Cauchy": _Family("t", "location=, scale=", lambda *_: (sp.S.One,), _student_density, _student_moment),
    "Laplace": _Family(
        "laplace", "mu=, b=", _none, lambda: sp.exp(sp.Piecewise((z, z < 0), (-z, True))) / 2, _even(sp.factorial)
    ),
    "Logistic": _Family(
        "logistic",
        "mu=, s=",
        _none,
        lambda: sp.sech(z / 2) ** 2 / 4,
        _even(lambda k: abs((2**k - 2) * sp.bernoulli(k)) * sp.pi**k),
    ),
    "Uniform": _Family(
        "uniform", "a=, b=", _none, lambda: sp.S.One, lambda k: sp.Rational(1, k + 1), (sp.S.Zero, sp.S.One)
    ),
    "Exponential": _gamma("rate=", lambda *_: (sp.S.One,)),
    "Gamma": _gamma("shape, rate=", lambda a, *_: (a,)),
    "ChiSquared": _gamma("k", lambda k: (k / 2,)),
    "LogNormal": _Family(
        "lognorm",
        "mu, s2",
        lambda _, s2: (sp.sqrt(s2),),
        lambda s: sp.exp(-(sp.log(z) ** 2) / (2 * s**2)) / (z * s * sp.sqrt(2 * sp.pi)),
        lambda k, s: sp.exp(k**2 * s**2 / 2),
        (sp.S.Zero, sp.oo),
    ),
    "Beta": _Family(
        "beta",
        "a, b",
        lambda a, b: (a, b),
        lambda a, b: z ** (a - 1) * (1 - z) ** (b - 1) * sp.gamma(a + b) / (sp.gamma(a) * sp.gamma(b)),
        lambda k, a, b: sp.rf(a, k) / sp.rf(a + b, k),
        (sp.S.Zero, sp.S.One),
    ),
}
_BY_KEY = {name.lower(): name for name in _FAMILIES} | {"gaussian": "Normal", "student": "t", "chi2": "ChiSquared"}
_LARGEST_SHAPE = 150


@dataclass(frozen=True)
class Noise:
    """The error e = (z - centre) / scale, where z has the family's standard form.

    A Student's t with no variance is neither shifted nor scaled.
    """

    name: str = "Normal"
    shapes: tuple[sp.Expr, ...] = ()

    def __str__(self) -> str:
        return self.name

    @property
    def _family(self) -> _Family:
        return _FAMILIES[self.name]

    @cached_property
    def _centre_and_scale(self) -> tuple[sp.Expr, sp.Expr]:
        mean, square = (self._family.moment(k, *self.shapes) for k in (1, 2))
        return (sp.S.Zero, sp.S.One) if square is sp.nan else (mean, sp.sqrt(square - mean**2))

    def has_moment(self, order: int) -> bool:
        return self._family.moment(order, *self.shapes) is not sp.nan

    def moment(self, order: int) -> sp.Expr:
        if not self.has_moment(order):
            raise NoAnswer(f"this estimator needs the errors' moment of order {order}, and theirs is not finite")
        centre, scale = self._centre_and_scale
        raw = [self._family.moment(k, *self.shapes) if k else 1 for k in range(order + 1)]
        central = sum(sp.binomial(order, k) * raw[k] * (-centre) ** (order - k) for k in range(order + 1))
        return sp.expand(central / scale**order) if order != 2 or not centre else sp.S.One

    def density(self, e: sp.Expr) -> sp.Expr:
        (centre, scale), (low, high) = self._centre_and_scale, self._family.support
        inside = sp.And(*[z > low] * bool(low.is_finite), *[z < high] * bool(high.is_finite))
        return sp.Piecewise((scale * self._family.density(*self.shapes), inside), (0, True)).subs(z, centre + scale * e)

    @property
    def distribution(self) -> Any:
        """As a frozen distribution of scipy."""
        return _frozen(self)

    def draw(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return generator.standard_normal(count) if self == Noise() else self.distribution.rvs(count, generator)


@cache
def _frozen(noise: Noise) -> Any:
    from scipy import stats

    if noise._family.scipy_name == "t" and noise.shapes == (1,):
        return stats.cauchy()  # scipy's t loses digits near 0 with one degree of freedom
    centre, scale = map(float, noise._centre_and_scale)
    return getattr(stats, noise._family.scipy_name)(*map(float, noise.shapes), loc=-centre / scale, scale=1 / scale)


def read_noise(text: Any, number: Callable[[str], sp.Expr]) -> Noise:
    """A name with its arguments, such as "Gamma(2)". `number` reads an argument."""
    match = re.fullmatch(r"\s*([^\W\d][\w -]*?)\s*(?:\((.*)\))?\s*", text) if isinstance(text, str) else None
    if not match or not (name := _BY_KEY.get(re.sub(r"[_ -]", "", match[1].lower()))):
        known = suggestion(match[1] if match else str(text), _FAMILIES)
        raise InputError(f"errors must name a distribution, such as 'StudentT(5)', not {text!r}. {known}")
    family = _FAMILIES[name]
    values = [number(part) for part in match[2].split(",")] if (match[2] or "").strip() else []
    names = family.arguments.split(", ")
    if not sum("=" not in each for each in names) <= len(values) <= len(names) or not all(v.is_number for v in values):
        raise InputError(f"errors: write {name}({family.arguments.replace('=', '')}), with numbers, not {text!r}")
    shapes = family.shapes(*values)
    if not all(shape.is_positive and shape <= _LARGEST_SHAPE for shape in shapes):
        raise InputError(f"errors: a parameter of the shape must be positive and at most {_LARGEST_SHAPE}, in {text!r}")
    return Noise(name, shapes)
