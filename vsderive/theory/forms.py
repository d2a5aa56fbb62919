"""What avg, fit, at, solve and the other words of a definition mean."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import BoundArguments, signature
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import MAX_DERIVATIVE
from vsderive.theory.definitions import MAX_COEFFICIENTS, derivative_orders, local_polynomial
from vsderive.theory.kernels import whole_number
from vsderive.theory.kinks import own_parts, replaced
from vsderive.theory.nodes import (
    At,
    Avg,
    Estimate,
    Kern,
    KernelIntegral,
    Mean,
    Peak,
    Root,
    Smoothed,
    estimates_in,
    known,
    moved,
)
from vsderive.theory.symbols import columns_in, h, is_observed, observation, offsets, point, widths, x

FORMS: dict[str, Callable[..., Any]] = {}
"""Each takes the dimension, and then the arguments as they are written."""
_LISTS = {"on", "derivative", "place", "by"}


def _form(function: Callable[..., Any]) -> Callable[..., Any]:
    FORMS[function.__name__.lstrip("_")] = function
    return function


@dataclass(frozen=True)
class Call:
    name: str
    dim: int

    @property
    def _usage(self) -> str:
        return f"{self.name}({', '.join(list(signature(FORMS[self.name]).parameters)[1:])})"

    def bound(self, arguments: list[Any], options: dict[str, Any]) -> BoundArguments:
        try:
            return signature(FORMS[self.name]).bind(self.dim, *arguments, **options)
        except TypeError as error:
            raise InputError(f"{self.name} is written {self._usage}, but here: {error}") from None

    def __call__(self, arguments: list[Any], options: dict[str, Any]) -> Any:
        for name, value in self.bound(arguments, options).arguments.items():
            if isinstance(value, list) and name not in _LISTS:
                raise InputError(f"{name} in {self._usage} must be one value; choose one, as in [0] for the first")
        return FORMS[self.name](self.dim, *arguments, **options)


@_form
def _avg(dim: int, g: Expr, bandwidth: Expr = h) -> Expr:
    return Avg(g, bandwidth, *point(dim))


@_form
def _kint(dim: int, g: Expr, bandwidth: Expr = h) -> Expr:
    if columns := columns_in(g):
        raise InputError(f"kint integrates over U and sees no observation, so it cannot use {min(map(str, columns))}")
    return KernelIntegral(g, bandwidth, *point(dim))


@_form
def _mean(dim: int, g: Expr) -> Expr:
    axes = zip(offsets(dim), observation(dim), point(dim), widths(h, dim), strict=True)
    return Mean(replaced(g, {offset: (column - place) / width for offset, column, place, width in axes}))


@_form
def _fit(
    dim: int,
    g: Expr,
    degree: Expr,
    bandwidth: Expr = h,
    *,
    derivative: Any = None,
    side: Any = None,
    on: Any = sp.S.One,
    centre: Expr = x,
    weight: Expr = sp.S.One,
) -> Any:
    offset = offsets(dim)[0]
    if side is not None:
        if side not in ("left", "right"):
            raise InputError('side must be "left" or "right"')
        weight *= sp.Piecewise((1, offset >= 0 if side == "right" else offset < 0), (0, True))
    if centre != x and (dim > 1 or not _is_shift(centre - x)):
        raise InputError("centre must be x plus a multiple of a bandwidth, in one dimension")
    columns = on if isinstance(on, list) else [on]
    values = local_polynomial(degree, derivative_orders(derivative, dim), g, bandwidth, weight, columns, centre)
    return values[0] if len(values) == 1 else values


def _is_shift(distance: Expr) -> bool:
    """Whether it is a constant times a bandwidth."""
    distance = sp.expand_mul(distance)
    if distance.has(Estimate, x) or any(map(is_observed, distance.free_symbols)):
        return False
    return any(name.is_positive and not sp.expand_mul(distance / name).has(name) for name in distance.free_symbols)


@_form
def _at(dim: int, estimate: Expr, place: Any) -> Expr:
    places = tuple(place) if isinstance(place, list) else (place,)
    if observed := sorted(map(str, filter(is_observed, estimate.free_symbols))):
        raise InputError(f"at(...) moves an estimate, so {observed[0]} must stand inside an avg(...) there")
    if places == point(dim):
        return estimate
    if dim == 1 and len(places) == 1 and _is_shift(place - x):
        return moved(estimate, sp.expand_mul(place - x))
    if places != observation(dim) and (len(places) != 1 or dim > 1 or any(map(is_observed, place.free_symbols))):
        raise InputError("the place in at(...) must be X or, in one dimension, x + c*h, an unknown or an estimate")
    return At(estimate, *places)


@_form
def _diff(dim: int, estimate: Expr, *by: Any) -> Expr:
    items = [each for part in by for each in (part if isinstance(part, list) else [part])]
    for item, before in zip(items, [None, *items], strict=False):
        if item.is_Symbol and not item.is_positive:
            estimate = estimate.diff(item)
        elif before is not None and before.is_Symbol and item.is_Integer:
            for _ in range(whole_number(item, "the order of a derivative", 1, MAX_DERIVATIVE) - 1):
                estimate = estimate.diff(before)
        else:
            raise InputError("an average can be differentiated only by the point, as in diff(avg(1), x, 2)")
    if not items:
        raise InputError("diff needs a variable, as in diff(avg(1), x)")
    return estimate


FORMS["Derivative"] = _diff


def _kernel(order: int, argument: Expr, bandwidth: Expr | None) -> Expr:
    if not columns_in(argument):
        return (
            Kern(order, argument) if bandwidth is None else Kern(order, argument / bandwidth) / bandwidth ** (order + 1)
        )
    if bandwidth is None:
        raise InputError("a kernel in the response takes its bandwidth apart, as in K(Y - y, b)")
    if not bandwidth.is_positive:
        raise InputError(f"the bandwidth {bandwidth} must be a name, or a positive number times one, such as 2*b")
    return Smoothed(order, argument, bandwidth)


@_form
def _K(dim: int, argument: Expr, bandwidth: Expr | None = None) -> Expr:
    return _kernel(0, argument, bandwidth)


@_form
def _W(dim: int, argument: Expr, bandwidth: Expr | None = None) -> Expr:
    return sp.S.Half + _kernel(-1, argument, bandwidth)


@_form
def _check(dim: int, tau: Expr, residual: Expr) -> Expr:
    return residual * (tau - sp.Piecewise((1, residual < 0), (0, True)))


@_form
def _huber(dim: int, c: Expr, residual: Expr) -> Expr:
    return residual**2 / 2 - (sp.Max(residual - c, 0) ** 2 + sp.Max(-residual - c, 0) ** 2) / 2


def _peak(formula: Expr, value: Expr) -> Expr:
    if value != observation(1)[0]:
        raise InputError("a density that serves as a kernel is taken at X, in one dimension")
    return Peak(formula)


@_form
def _gamma_pdf(dim: int, value: Expr, shape: Expr, scale: Expr) -> Expr:
    return _peak((shape - 1) * sp.log(value) - value / scale - shape * sp.log(scale) - sp.loggamma(shape), value)


@_form
def _beta_pdf(dim: int, value: Expr, a: Expr, b: Expr) -> Expr:
    constant = sp.loggamma(a + b) - sp.loggamma(a) - sp.loggamma(b)
    return _peak((a - 1) * sp.log(value) + (b - 1) * sp.log(1 - value) + constant, value)


@_form
def _vonmises_pdf(dim: int, value: Expr, centre: Expr, concentration: Expr) -> Expr:
    return _peak(concentration * sp.cos(value - centre) - sp.log(2 * sp.pi * sp.besseli(0, concentration)), value)


@_form
def _lognormal_pdf(dim: int, value: Expr, centre: Expr, spread: Expr) -> Expr:
    constant = sp.log(2 * sp.pi * spread**2) / 2
    return _peak(-((sp.log(value) - centre) ** 2) / (2 * spread**2) - sp.log(value) - constant, value)


def applied(name: str, arguments: list[Expr], dim: int, order: int = 0) -> Expr:
    """A declared function, or one of the true ones such as f, or a derivative of it."""
    order = whole_number(order, "the order of a derivative", 0, MAX_DERIVATIVE)
    if len(arguments) == 1 and columns_in(arguments[0]) and name not in ("f", "m", "sigma2"):
        return known(name)(order, arguments[0])
    if len(arguments) != dim or (order and dim > 1):
        raise InputError(f"{name} is a function of the place, so it takes {dim} argument{'s' * (dim > 1)}")
    return _at(dim, sp.Function(name)(*point(dim)).diff(point(dim)[0], order), arguments if dim > 1 else arguments[0])


def root(formula: Any, unknowns: list[Symbol], minimised: bool) -> Any:
    """The unknowns that solve the equations, or that minimise the loss."""
    formulas = [_with_places(each, unknowns) for each in (formula if isinstance(formula, list) else [formula])]
    if len(unknowns) > MAX_COEFFICIENTS:
        raise InputError(f"there are {len(unknowns)} unknowns; the limit is {MAX_COEFFICIENTS}")
    equations = sp.Tuple(*([formulas[0].diff(unknown) for unknown in unknowns] if minimised else formulas))
    if len(equations) != len(unknowns):
        raise InputError(f"solve needs one equation for each unknown, not {len(equations)} for {len(unknowns)}")
    if absent := [unknown for unknown in unknowns if unknown not in sp.Tuple(*formulas).free_symbols]:
        raise InputError(f"nothing here depends on the unknown {absent[0].name}")
    # Equal roots get equal names for their unknowns, and a root inside another gets different ones.
    taken = {symbol.name for symbol in equations.atoms(Symbol) if type(symbol) is Symbol}
    names = {}
    for unknown in unknowns:
        spellings = (unknown.name + "_" * k for k in range(len(taken) + 1))
        name = next(each for each in spellings if each not in taken)
        names[unknown] = Symbol(name, real=True)
    system = sp.Tuple(equations, sp.Tuple(*unknowns), formulas[0] if minimised else 0).xreplace(names)
    values = [Root(sp.Integer(k), *system) for k in range(len(unknowns))]
    return values[0] if len(values) == 1 else values


def _with_places(formula: Expr, unknowns: list[Symbol]) -> Expr:
    """mean(K(X - t, h)) is an estimate at the place t."""
    places = {}
    for each in estimates_in(formula):
        if isinstance(each, Mean) and x not in each.free_symbols:
            kernels = [part for part in own_parts(each.args[0]) if isinstance(part, Kern)]
            held = {unknown for part in kernels for unknown in unknowns if unknown in part.free_symbols}
            if len(held) == 1:
                places[each] = At(Mean(each.args[0].xreplace(dict.fromkeys(held, x))), *held)
    return replaced(formula, places)
