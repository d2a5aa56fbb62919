"""The names in derived results, and the jets that stand for functions while the algebra runs."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Symbol

Index = tuple[int, ...]

n, h, h0, p, R, rho = sp.symbols("n h h0 p R rho", positive=True)
x, u, Y = sp.symbols("x u Y", real=True)
i, j = sp.symbols("i j", integer=True, nonnegative=True)
K = sp.Function("K")

POSITIVE_FUNCTIONS = frozenset({"f", "f0", "f1", "sigma2", "moment4", "w", "V"})


def per_axis(name: str, dim: int, **assumptions: bool) -> tuple[Symbol, ...]:
    """`name` in one dimension, and name_0, name_1, ... in several."""
    names = [name] if dim == 1 else [f"{name}_{axis}" for axis in range(dim)]
    return tuple(Symbol(each, **assumptions) for each in names)


def point(dim: int) -> tuple[Symbol, ...]:
    return per_axis("x", dim, real=True)


def offsets(dim: int) -> tuple[Symbol, ...]:
    return per_axis("U", dim, real=True)


def widths(bandwidth: Symbol, dim: int) -> tuple[Symbol, ...]:
    return per_axis(bandwidth.name, dim, positive=True)


def box(dim: int) -> list[tuple[Symbol, Symbol, Symbol]]:
    """The limits of an integral over the domain."""
    return list(zip(point(dim), per_axis("x_lo", dim, real=True), per_axis("x_hi", dim, real=True), strict=True))


def indices(dim: int, total: int) -> Iterator[Index]:
    """The multi-indices of one total degree."""
    if dim == 1:
        yield (total,)
        return
    for first in range(total, -1, -1):
        for rest in indices(dim - 1, total - first):
            yield (first, *rest)


def unit(dim: int, axis: int, size: int = 1) -> Index:
    return tuple(size * (each == axis) for each in range(dim))


def added(*terms: Index) -> Index:
    return tuple(map(sum, zip(*terms, strict=True)))


def monomial(variables: tuple[Expr, ...], powers: Index) -> Expr:
    return sp.Mul(*(variable**power for variable, power in zip(variables, powers, strict=True)))


def jet(function: str, index: Index) -> Symbol:
    """A plain symbol for one partial derivative of a function at the point.

    No user's name has brackets, and the tilde makes it print after the constants.
    """
    name = f"~{function}[{','.join(map(str, index))}]"
    return Symbol(name, positive=True) if function in POSITIVE_FUNCTIONS and not any(index) else Symbol(name)


def jets_in(expr: Expr) -> dict[Symbol, tuple[str, Index]]:
    found = {}
    for symbol in sorted(expr.free_symbols, key=lambda each: each.name):
        function, bracket, index = symbol.name[1:].partition("[")
        if bracket:
            found[symbol] = function, tuple(map(int, index[:-1].split(",")))
    return found


def differentiate(expr: Expr, axis: int) -> Expr:
    """The partial derivative of an expression in jets."""
    return sp.Add(
        *(
            expr.diff(symbol) * jet(function, added(index, unit(len(index), axis)))
            for symbol, (function, index) in jets_in(expr).items()
        )
    )


def as_function(function: str, index: Index) -> Expr:
    """What a jet stands for."""
    where = point(len(index))
    value = sp.Function(function)(*where)
    return value.diff(*zip(where, index, strict=True)) if any(index) else value


def substitute(expr: Expr, values: dict[str, object]) -> Expr:
    """Put expressions in place of functions and symbols, by name, and take the derivatives. Integrals stay.

    A function's value is written in x, or in x_0, x_1, ...
    """
    given = {name: sp.sympify(value, strict=True) for name, value in values.items()}
    own = {symbol.name: symbol for symbol in expr.atoms(Symbol)}
    given = {
        name: value.xreplace({each: own.get(each.name, each) for each in value.free_symbols})
        for name, value in given.items()
    }
    calls = {call: given[call.name] for call in expr.atoms(sp.core.function.AppliedUndef) if call.name in given}
    slopes = {
        slope: calls[slope.expr].diff(*slope.variable_count)
        for slope in expr.atoms(sp.Derivative)
        if slope.expr in calls
    }
    return expr.xreplace(calls | slopes).subs({own[name]: value for name, value in given.items() if name in own})
