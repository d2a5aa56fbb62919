"""The bandwidth rules with one free constant, or one at each x. The formulas come from `theory`."""

from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError, suggestion
from vsderive.risk.matrices import best_diagonal, best_matrix
from vsderive.risk.model import Model, Terms
from vsderive.risk.optimal_eta import Stretch
from vsderive.risk.quadrature import Estimate, NoIntegral, product
from vsderive.risk.solution import NoAnswer, Solution, vanishing
from vsderive.theory.balance import minimiser
from vsderive.theory.symbols import h

RULES = ("fixed", "diagonal", "pair", "full", "var", "vs")
_B, _V = sp.Dummy("B", positive=True), sp.Dummy("V", positive=True)
_LOCAL = sp.Dummy("local", positive=True)

Eta = tuple[sp.Expr, ...] | None  # None is η*


def read_rule(rule: Any) -> str:
    if not isinstance(rule, str) or rule.strip().lower() not in RULES:
        raise InputError(f"unknown rule {rule!r}. {suggestion(str(rule), RULES)}")
    return rule.strip().lower()


def read_eta(eta: Any, dim: int) -> Eta:
    """All p exponents, from all of them or all but the last."""
    if isinstance(eta, str) and eta in ("optimal", "equal"):
        return None if eta == "optimal" and dim > 1 else (sp.Rational(1, dim),) * dim
    given = list(eta) if isinstance(eta, list | tuple | np.ndarray) else [eta]
    if not all(isinstance(each, Real) and not isinstance(each, bool) and abs(float(each)) <= 100 for each in given):
        raise InputError(f"eta must be 'optimal', 'equal', or numbers between -100 and 100, not {eta!r}")
    if len(given) not in (dim - 1, dim):
        raise InputError(f"eta needs one number for each of the {dim} axes (the last may be left out), not {eta!r}")
    if len(given) == dim and abs(sum(given) - 1) > 1e-9:
        raise InputError(f"eta must sum to 1, and {eta!r} sums to {float(sum(given)):.10g}")
    shares = [sp.Rational(repr(float(each))) for each in given[: dim - 1]]
    return (*shares, 1 - sp.Add(*shares))


def solve(model: Model, rule: str, eta: Eta) -> Solution:
    key = (rule, eta if rule == "vs" else None)
    if key not in model.solutions:
        try:
            model.solutions[key] = _solve(model, rule, eta)
        except InputError as error:  # finding that there is no answer can be the slowest case
            model.solutions[key] = error
    if isinstance(model.solutions[key], InputError):
        raise model.solutions[key].with_traceback(None)
    return model.solutions[key]


def _solve(model: Model, rule: str, eta: Eta) -> Solution:
    if rule == "pair" and len(model.bandwidths) == model.dim:
        raise InputError("the rule 'pair' is for an estimator with two bandwidths, such as the binary one")
    if rule == "pair" and model.coupled:
        raise NoAnswer("the rule 'pair' needs bandwidths that smooth separate parts of the data, as two classes are")
    if rule == "pair":
        return best_diagonal(model, rule, model.bias, model.variance)
    if rule == "diagonal" and model.dim > 1:
        return best_diagonal(model, rule, model.on_axes(model.bias), model.on_axes(model.variance))
    if rule == "full" and model.dim > 1:
        return best_matrix(model)
    if rule == "var":
        return _local(model)
    if rule == "vs":
        return _stabilized(model, eta)
    return _scaled(model, rule, (sp.S.One,) * model.dim, model.total(model.bias), model.total(model.variance))


@cache
def _balance(r: float, s: float) -> tuple[sp.Expr, ...]:
    """The best h against B h^2r + V / h^s, and the two terms at it."""
    parts = _B * h ** sp.Rational(2 * r), _V / h ** sp.Rational(s)
    best = minimiser(sp.Add(*parts), h)
    return best, *(part.xreplace({h: best}) for part in parts)


@cache
def _monomials(r: float, s: float) -> list[tuple[float, float, float]]:
    """Each of `_balance` as a factor and the powers of B and V."""
    found = []
    for each in _balance(r, s):
        powers = each.as_powers_dict()
        found.append((float(each.xreplace({_B: 1, _V: 1})), float(powers[_B]), float(powers[_V])))
    return found


def _integrals(model: Model, rule: str, bias: sp.Expr, variance: sp.Expr) -> list[Estimate]:
    labels = [f"the integrated {part} of the rule {rule!r}" for part in ("squared bias", "variance")]
    b, v = model.integrate(dict(zip(labels, (sp.Pow(bias, 2, evaluate=False), variance), strict=True)))
    if b.value <= b.error:
        raise vanishing(rule)
    if not (b.value > 1e-250 and v.value > 1e-250):
        raise NoAnswer(f"the integrals of the rule {rule!r} are too small for floating point; change the units")
    return [b, v]


def _scaled(model: Model, rule: str, shape: tuple[sp.Expr, ...], bias: sp.Expr, variance: sp.Expr) -> Solution:
    """The best multiple of bandwidths `shape`, at which the bias and the variance are as given."""
    try:
        unit, (b, v) = 1.0, _integrals(model, rule, bias, variance)
    except (NoAnswer, NoIntegral) as error:
        # The squared bias of "vs" goes as the tenth power of the unit of y, and can leave the range of floats.
        unit = abs(float(model.program([bias])(model.region.inner)[0, 0]))
        if not (1e-290 < unit < 1e-100 or 1e100 < unit < 1e290):
            raise
        try:
            b, v = _integrals(model, rule, product(1 / unit, bias), variance)
        except (NoAnswer, NoIntegral):
            raise error from None
    estimates = []
    for factor, of_b, of_v in _monomials(model.r, model.s):
        value = factor * b.value**of_b * unit ** (2 * of_b) * v.value**of_v
        slack = 1.1 * (abs(of_b) * b.relative_error + abs(of_v) * v.relative_error) + model.slack
        estimates.append(Estimate(value, value * slack))
    h0, squared_bias, spread = estimates
    return Solution(
        squared_bias.plus(spread),
        squared_bias,
        spread,
        constants=(h0,),
        widths=tuple(product(h0.value, each) for each in shape),
        bias=product(h0.value**model.r, bias),
        variance=product(h0.value**-model.s, variance),
        formula=sp.Add(*_balance(model.r, model.s)[1:]),
        integrands={_B: sp.Pow(bias, 2, evaluate=False), _V: variance},
    )


def _local(model: Model) -> Solution:
    bias, variance = model.total(model.bias), model.total(model.variance)
    size = sp.Dummy(positive=True)
    width, squared_bias, spread = (
        each.xreplace({_B: size**2, _V: variance}).xreplace({size: sp.Abs(bias)}) for each in _balance(model.r, model.s)
    )
    [total] = model.integrate({"the AMISE of the rule 'var'": squared_bias + spread})
    if total.value <= total.error:
        raise vanishing("var")
    total = Estimate(total.value, total.error + model.slack * total.value)
    _, (first, *_), (second, *_) = _monomials(model.r, model.s)
    return Solution(
        total,
        total.times(first / (first + second)),
        total.times(second / (first + second)),
        constants=(),
        widths=(width,) * model.dim,
        bias=product(sp.sign(bias, evaluate=False), sp.Pow(squared_bias, sp.S.Half, evaluate=False)),
        variance=spread,
        formula=_LOCAL,
        integrands={_LOCAL: squared_bias + spread},
    )


def _stabilized(model: Model, eta: Eta) -> Solution:
    factor, bias, variance = model.variance_factor, model.on_axes(model.bias), model.on_axes(model.variance)
    if len(variance) != 1:
        raise NoAnswer("this estimator's variance is no single power of the bandwidths, so no power of V flattens it")
    coefficient, powers = variance[0]
    if eta is None:
        return _best_eta(model, bias, coefficient / factor, powers)
    exponents = [share / sp.Rational(power) for share, power in zip(eta, powers, strict=True)]
    terms = (b * factor ** sp.Add(*(e * sp.Rational(k) for e, k in zip(exponents, ks, strict=True))) for b, ks in bias)
    return _scaled(model, "vs", tuple(factor**e for e in exponents), sp.Add(*terms), coefficient / factor)


def _best_eta(model: Model, bias: Terms, variance: sp.Expr, powers: np.ndarray) -> Solution:
    stretch, curvatures = Stretch.of(bias, powers, model.r)
    shape = model.variance_factor ** (1 / sp.Rational(model.s))
    try:
        solution = _scaled(model, "vs", (shape,) * model.dim, shape**model.r * stretch.least_bias(curvatures), variance)
    except NoAnswer as error:
        if not any(curvatures) or "vanishes" not in str(error):
            raise
        raise NoAnswer(
            f"{error}: the axes' biases have opposite signs, or one is zero, so η* cancels them and h0 is undefined. "
            "A constant eta may still have an AMISE"
        ) from None
    return replace(solution, curvatures=curvatures, stretch=stretch)
