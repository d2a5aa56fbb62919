"""The names in derived results, and the jets that stand for functions while the algebra runs."""

import re
from collections.abc import Iterable, Iterator
from types import new_class
from typing import Self, cast

import sympy as sp
from sympy import Expr, Symbol

Index = tuple[int, ...]

n, h, h0, p, R, rho = sp.symbols("n h h0 p R rho", positive=True)
x, u, Y = sp.symbols("x u Y", real=True)
i, j = sp.symbols("i j", integer=True, nonnegative=True)
K, W = sp.Function("K"), sp.Function("W")

SIDES = {"right": "_r", "left": "_l"}
"""The endings of the names of functions that may jump at the point."""
_POSITIVE = re.compile(r"f[01]|w|V|(f|sigma2|moment4|g\d*|v\d*)(_(?!y+\b|y+_)\w+)?")


class Opaque(sp.Function):
    """A real function of which only the derivative is known."""

    is_real = True

    @classmethod
    def subclass(cls, name: str, **attributes: Expr) -> "type[Self]":
        """sympy tells functions apart by their class, so each one that is made up at run time needs its own."""
        return cast("type[Self]", new_class(name, (cls,), exec_body=lambda body: body.update(attributes)))


def is_positive_function(name: str) -> bool:
    return bool(_POSITIVE.fullmatch(name))


def is_kernel_constant(symbol: Symbol) -> bool:
    return bool(re.fullmatch(r"(mu|nu)_\d\d?c?|R", symbol.name))


def is_column(symbol: Expr) -> bool:
    """Whether it is the response Y, or a further column such as Z or Z2."""
    return bool(type(symbol) is Symbol and re.fullmatch(r"Y|Z\d*", symbol.name))


def columns_in(expr: Expr) -> set[Symbol]:
    return set(filter(is_column, expr.free_symbols))


def is_observed(symbol: Symbol) -> bool:
    """Whether it changes from one observation to the next."""
    return is_column(symbol) or bool(type(symbol) is Symbol and re.fullmatch(r"[XU](_\d)?", symbol.name))


def per_axis(name: str, dim: int, **assumptions: bool) -> tuple[Symbol, ...]:
    """`name` in one dimension, and name_0, name_1, ... in several."""
    names = [name] if dim == 1 else [f"{name}_{axis}" for axis in range(dim)]
    return tuple(Symbol(each, **assumptions) for each in names)


def point(dim: int) -> tuple[Symbol, ...]:
    return per_axis("x", dim, real=True)


def offsets(dim: int) -> tuple[Symbol, ...]:
    return per_axis("U", dim, real=True)


def observation(dim: int) -> tuple[Symbol, ...]:
    return per_axis("X", dim, real=True)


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


def multiplied_out(expr: Expr, variables: Iterable[Symbol]) -> dict[Expr, Expr]:
    """The expression as Σ weight × product, where only the products hold the variables.

    Unlike sympy's `expand`, it leaves denominators, arguments and whatever is free of the variables as they are.
    """
    variables = set(variables)
    if variables.isdisjoint(expr.free_symbols):
        return {sp.S.One: expr} if expr != 0 else {}
    if expr.is_Add:
        pairs = [pair for term in expr.args for pair in multiplied_out(term, variables).items()]
    elif expr.is_Mul or (expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and expr.exp > 1):
        halves = expr.as_two_terms() if expr.is_Mul else (expr.base, expr.base ** (expr.exp - 1))
        left, right = (multiplied_out(half, variables).items() for half in halves)
        pairs = [(a * b, own * other) for a, own in left for b, other in right]
    elif isinstance(expr, sp.exp):
        constant, rest = expr.exp.as_independent(*variables, as_Add=True)
        pairs = [(sp.exp(rest), sp.exp(constant))]
    else:
        pairs = [(expr, sp.S.One)]
    terms: dict[Expr, Expr] = {}
    for product, weight in pairs:
        terms[product] = terms.get(product, sp.S.Zero) + weight
    return {product: weight for product, weight in terms.items() if weight != 0}


def jet(function: str, index: Index) -> Symbol:
    """A plain symbol for one partial derivative of a function at the point.

    No user's name has brackets, and the tilde makes it print after the constants.
    """
    name = f"~{function}[{','.join(map(str, index))}]"
    if is_positive_function(function) and not any(index):
        return Symbol(name, positive=True)
    return Symbol(name, real=True) if function.startswith("theta") else Symbol(name)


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

    A function's value is written in x, or in x_0, x_1, ... That of m also serves for m_r and m_l, if they have none.
    """
    given = {name: sp.sympify(value, strict=True) for name, value in values.items()}
    own = {symbol.name: symbol for symbol in expr.atoms(Symbol)}
    given = {
        name: value.xreplace({each: own.get(each.name, each) for each in value.free_symbols})
        for name, value in given.items()
    }
    functions = {name + ending: value for name, value in given.items() for ending in SIDES.values()} | given
    calls = {call: functions[call.name] for call in expr.atoms(sp.core.function.AppliedUndef) if call.name in functions}
    slopes = {
        slope: slope.expr.xreplace(calls).doit(integrals=False).diff(*slope.variable_count)
        for slope in expr.atoms(sp.Derivative)
        if slope.expr.has(*calls)
    }
    return expr.xreplace(calls | slopes).subs({own[name]: value for name, value in given.items() if name in own})
