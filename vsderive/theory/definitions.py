"""The built-in estimators, each as a function of kernel averages, and the reading of a user's own."""

import re
from collections.abc import Mapping, Sequence
from math import comb, factorial, prod
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError, suggestion
from vsderive.theory.averages import MAX_DERIVATIVE, Definition, define
from vsderive.theory.kernels import whole_number
from vsderive.theory.nodes import Solution, avg
from vsderive.theory.published import PUBLISHED, published
from vsderive.theory.symbols import Index, Y, h, indices, monomial, offsets, point, unit, widths, x

MAX_DIM = 10
MAX_DEGREE = 7
MAX_COEFFICIENTS = 21
BUILT_IN = ("nadaraya-watson", "local-linear", "local-polynomial", "density", "binary")


def nadaraya_watson(at: tuple[Symbol, ...]) -> Expr:
    return avg(Y, h, at) / avg(1, h, at)


def binary(at: tuple[Symbol, ...]) -> Expr:
    """Jung and Kang (2022), equation (5): one bandwidth for each class."""
    a, c = sp.symbols("a c", positive=True)
    return avg(Y, a, at) / (avg(Y, a, at) + avg(1 - Y, c, at))


def density(derivative: Index) -> Expr:
    x = point(len(derivative))
    return avg(1, at=x).diff(*zip(x, derivative, strict=True))


def local_polynomial(
    degree: int,
    derivative: Index,
    g: Expr = Y,
    bandwidth: Expr = h,
    weight: Expr = sp.S.One,
    on: Sequence[Expr] = (sp.S.One,),
    centre: Expr = x,
) -> list[Expr]:
    """A coefficient of the weighted least-squares polynomial in U, rescaled to a derivative in x.

    The polynomial multiplies each of the columns `on`, and there is one result for each. The kernel is at `centre`.
    """
    dim = len(derivative)
    powers = [
        index for total in range(checked_degree(degree, derivative, len(on)) + 1) for index in indices(dim, total)
    ]
    variables, place = offsets(dim), point(dim)
    if centre != x:
        variables, place = (variables[0] + sp.expand_mul((centre - x) / bandwidth),), (centre,)
    basis = [column * monomial(variables, index) for index in powers for column in on]
    rows = sp.Tuple(*(sp.Tuple(*(avg(weight * a * b, bandwidth, place) for b in basis)) for a in basis))
    vector = sp.Tuple(*(avg(weight * g * each, bandwidth, place) for each in basis))
    name = min((each for each in bandwidth.free_symbols if each.is_positive), default=h, key=lambda each: each != h)
    scale = monomial(tuple(bandwidth / name * width for width in widths(name, dim)), derivative)
    first = powers.index(derivative) * len(on)
    factor = prod(map(factorial, derivative)) / scale
    return [factor * Solution(sp.Integer(first + k), rows, vector) for k in range(len(on))]


def built_in_name(estimator: str) -> str | None:
    name = re.sub(r"[\s_–]", "-", estimator.strip().lower())
    return name if name in BUILT_IN else None


def definition_of(
    estimator: str, dim: int, degree: Any = None, derivative: Any = None, parameters: Mapping[str, Any] | None = None
) -> Definition:
    """A built-in or published estimator by its name, or the estimator that a text defines."""
    if not isinstance(estimator, str):
        raise InputError(f"an estimator is a name or a definition such as 'avg(Y)/avg(1)', not {estimator!r}")
    dim, name = whole_number(dim, "dim", 1, MAX_DIM), built_in_name(estimator)
    if degree is not None and name != "local-polynomial":
        raise InputError("degree goes with local-polynomial")
    if parameters is not None and not isinstance(parameters, Mapping):
        raise InputError(f'parameters takes a table such as {{"tau": "(0, 1)"}} or {{"tau": 0.9}}, not {parameters!r}')
    if name and parameters:
        raise InputError(f"{name} has no parameters")
    orders = derivative_orders(derivative, dim)
    if name == "density":
        return define(density(orders), dim)
    if name in ("local-linear", "local-polynomial"):
        default = 1 if name == "local-linear" else sum(orders) + 1
        return define(local_polynomial(default if degree is None else degree, orders)[0], dim)
    if any(orders):
        raise InputError("derivative goes with density and local-polynomial; elsewhere write diff(..., x)")
    if name:
        return define((binary if name == "binary" else nadaraya_watson)(point(dim)), dim)
    from vsderive.theory.reading import read_definition

    if entry := published(estimator):
        return read_definition(entry.text, dim, entry.parameters_with(parameters or {}))
    if not re.search(r"\b(avg|fit|mean)\b\s*\(", estimator):
        raise InputError(
            f"unknown estimator {estimator[:80]!r}: it is no name, and no definition such as 'avg(Y)/avg(1)'. "
            + suggestion(estimator, [*BUILT_IN, *PUBLISHED])
        )
    return read_definition(estimator, dim, parameters or {})


def derivative_orders(derivative: Any, dim: int) -> Index:
    if not isinstance(derivative, tuple | list):
        return unit(dim, 0, whole_number(0 if derivative is None else derivative, "derivative", 0, MAX_DERIVATIVE))
    if len(derivative) != dim:
        raise InputError(f"derivative must give one order for each of the {dim} axes, not {derivative!r}")
    return tuple(whole_number(each, "derivative", 0, MAX_DERIVATIVE) for each in derivative)


def checked_degree(degree: Any, orders: Index, columns: int) -> int:
    degree = whole_number(degree, "degree", 0, MAX_DEGREE)
    if sum(orders) > degree:
        raise InputError(f"a polynomial of degree {degree} has no derivative of order {sum(orders)}")
    if (size := columns * comb(len(orders) + degree, degree)) > MAX_COEFFICIENTS:
        raise InputError(f"this polynomial has {size} coefficients; the limit is {MAX_COEFFICIENTS}")
    return degree
