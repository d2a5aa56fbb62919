"""The built-in estimators, each as a function of kernel averages, and the reading of a user's own."""

import re
from math import comb, factorial, prod
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError, suggestion
from vsderive.theory.averages import MAX_DERIVATIVE, Definition, Solution, avg, define
from vsderive.theory.formulas import read_formula
from vsderive.theory.kernels import whole_number
from vsderive.theory.symbols import Index, Y, h, indices, monomial, offsets, point, unit, widths

MAX_DIM = 10
MAX_DEGREE = 7
MAX_COEFFICIENTS = 21
MAX_BANDWIDTHS = 4
BUILT_IN = ("nadaraya-watson", "local-linear", "local-polynomial", "density", "binary")

_TAKEN = re.compile(r"[nmfpijuwKRV]|f[01]|h0|rho|sigma2|(mu|nu|eta|R|alpha|x)(_\w+)?|(moment|mean)\d+|[YU]\w*|\w+_\d+")


def nadaraya_watson() -> Expr:
    return avg(Y) / avg(1)


def binary(a: Symbol, c: Symbol) -> Expr:
    """Jung and Kang (2022), equation (5): one bandwidth for each class."""
    return avg(Y, a) / (avg(Y, a) + avg(1 - Y, c))


def density(derivative: Index) -> Expr:
    x = point(len(derivative))
    return avg(1, at=x).diff(*zip(x, derivative, strict=True))


def local_polynomial(degree: int, derivative: Index) -> Expr:
    """A coefficient of the weighted least-squares polynomial in U, rescaled to a derivative in x."""
    dim = len(derivative)
    powers = [index for total in range(degree + 1) for index in indices(dim, total)]
    basis = [monomial(offsets(dim), index) for index in powers]
    rows = sp.Tuple(*(sp.Tuple(*(avg(left * right) for right in basis)) for left in basis))
    coefficient = Solution(sp.Integer(powers.index(derivative)), rows, sp.Tuple(*(avg(Y * each) for each in basis)))
    return prod(map(factorial, derivative)) * coefficient / monomial(widths(h, dim), derivative)


def built_in_name(estimator: str) -> str | None:
    name = re.sub(r"[\s_–]", "-", estimator.strip().lower())
    return name if name in BUILT_IN else None


def definition_of(estimator: str, dim: int, degree: Any = None, derivative: Any = None) -> Definition:
    """A built-in estimator by its name, or the estimator that a text defines."""
    if not isinstance(estimator, str):
        raise InputError(f"an estimator is a name or a definition such as 'avg(Y)/avg(1)', not {estimator!r}")
    dim, name = whole_number(dim, "dim", 1, MAX_DIM), built_in_name(estimator)
    if degree is not None and name != "local-polynomial":
        raise InputError("degree goes with local-polynomial")
    orders = _orders(derivative, dim)
    if name == "density":
        return define(density(orders), dim)
    if name in ("local-linear", "local-polynomial"):
        default = 1 if name == "local-linear" else sum(orders) + 1
        return define(local_polynomial(_degree(default if degree is None else degree, orders), orders), dim)
    if any(orders):
        raise InputError("derivative goes with density and local-polynomial; elsewhere write diff(..., x)")
    if name == "binary":
        return define(binary(*sp.symbols("a c", positive=True)), dim)
    return define(nadaraya_watson() if name else _read(estimator, dim), dim)


def _orders(derivative: Any, dim: int) -> Index:
    if not isinstance(derivative, tuple | list):
        return unit(dim, 0, whole_number(0 if derivative is None else derivative, "derivative", 0, MAX_DERIVATIVE))
    if len(derivative) != dim:
        raise InputError(f"derivative must give one order for each of the {dim} axes, not {derivative!r}")
    return tuple(whole_number(each, "derivative", 0, MAX_DERIVATIVE) for each in derivative)


def _degree(degree: Any, orders: Index) -> int:
    degree = whole_number(degree, "degree", 0, MAX_DEGREE)
    if sum(orders) > degree:
        raise InputError(f"a polynomial of degree {degree} has no derivative of order {sum(orders)}")
    if (size := comb(len(orders) + degree, degree)) > MAX_COEFFICIENTS:
        raise InputError(f"this polynomial has {size} coefficients; the limit is {MAX_COEFFICIENTS}")
    return degree


def _read(text: str, dim: int) -> Expr:
    from vsderive.language import Scope

    if "avg" not in text:
        raise InputError(
            f"unknown estimator {text[:80]!r}: it is no name, and no definition such as 'avg(Y)/avg(1)'. "
            + suggestion(text, BUILT_IN)
        )
    if dim > 1 and re.search(r"\b[Ux]\b", text):
        raise InputError(f"in {dim} dimensions, write U_0, U_1, ... and x_0, x_1, ... for U and x")
    bandwidths = _bandwidths(text)
    own = [Y, *offsets(dim), *point(dim), *bandwidths, *(each for name in bandwidths for each in widths(name, dim))]

    def average(*arguments: Expr) -> Expr:
        if len(arguments) not in (1, 2):
            raise InputError("avg takes a function of Y and U, and perhaps a bandwidth: avg(Y) or avg(Y, a)")
        return avg(arguments[0], (*arguments, h)[1], tuple(scope.variables[each.name].symbol for each in point(dim)))

    scope = Scope(declare={each.name: "positive" if each.is_positive else "real" for each in own})
    expr = read_formula(text, "definition", own, scope.with_builtins({"avg": average}))
    return expr.replace(sp.Derivative, sp.diff)


def _bandwidths(text: str) -> list[Symbol]:
    """h, and the names in the second argument of any avg."""
    names, calls = {"h"}, list[list[Any]]()
    for name, opening, mark in re.findall(r"(?<![\w.])([^\W\d]\w*)\s*(\()?|([(),])", text):
        if opening or mark == "(":
            calls.append([name, False])
        elif mark == ")":
            del calls[-1:]
        elif mark == "," and calls:
            calls[-1][1] = True
        elif name not in ("", "pi") and ["avg", True] in calls:
            names.add(name)
    if taken := sorted(filter(_TAKEN.fullmatch, names)):
        raise InputError(f"{taken[0]} cannot name a bandwidth, as results use that name; take a, b, c or h2")
    if len(names - {"h"}) > MAX_BANDWIDTHS:
        raise InputError(f"a definition may name at most {MAX_BANDWIDTHS} bandwidths besides h")
    return [Symbol(name, positive=True) for name in sorted(names)]
