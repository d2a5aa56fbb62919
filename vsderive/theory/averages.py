"""The terms that estimators are defined in, and the reduction of a definition to its distinct kernel averages."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from math import comb, perm, prod
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.formulas import degree_bound
from vsderive.theory.symbols import Index, Y, h, monomial, offsets, point, u, widths, x

MAX_DERIVATIVE = 8
MAX_POWER = 16
MAX_AVERAGES = 150

_AVG = sp.Function("avg", real=True)


def avg(g: Expr | int, bandwidth: Expr = h, at: tuple[Symbol, ...] = (x,)) -> Expr:
    """(1/n) Σ K_h(Xᵢ − x) g, where g may use Y and U = (Xᵢ − x)/h."""
    return _AVG(g, bandwidth, *at)


class Solution(Expr):
    """Solution(k, rows, vector) is entry k of the solution of a linear system."""

    is_commutative = True

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        index, rows, vector = self.args
        moved = [
            entry.diff(symbol)
            - sp.Add(
                *(
                    weight.diff(symbol) * Solution(sp.Integer(k), rows, vector)
                    for k, weight in enumerate(row)
                    if weight.has(symbol)
                )
            )
            for row, entry in zip(rows, vector, strict=True)
        ]
        return Solution(index, rows, sp.Tuple(*moved))

    def _sympystr(self, printer: Any) -> str:
        index, rows, vector = self.args
        return f"solve({printer.doprint([list(row) for row in rows])}, {printer.doprint(list(vector))})[{index}]"

    def _latex(self, printer: Any) -> str:
        index, rows, vector = self.args
        matrix, column = printer.doprint(sp.Matrix(list(rows))), printer.doprint(sp.Matrix(vector))
        return rf"e_{{{index}}}^\top {matrix}^{{-1}} {column}"


@dataclass(frozen=True)
class Average:
    """(1/n) Σ response(Yᵢ) Π U^power shape(U) K^(derivative)(U)/h over the axes, with h = scale × bandwidth."""

    bandwidth: Symbol
    scale: Expr
    response: Expr
    power: Index
    derivative: Index
    shape: tuple[Expr, ...]
    """For each axis, a function of u that is no polynomial, or else 1."""

    def sort_key(self) -> tuple[Any, ...]:
        graded = sum(self.power), tuple(-each for each in self.power)
        functions = sp.default_sort_key((self.response, *self.shape))
        return self.derivative, functions, self.bandwidth.name, float(self.scale), graded

    def as_avg(self) -> Expr:
        """As it is shown. A derivative of the kernel is written as a factor K'(U)/K(U)."""
        variables, kernel = offsets(len(self.power)), sp.Function("K")
        slopes = [
            kernel(each).diff(each, order) / kernel(each)
            for each, order in zip(variables, self.derivative, strict=True)
        ]
        shapes = [shape.xreplace({u: each}) for shape, each in zip(self.shape, variables, strict=True)]
        g = sp.Mul(self.response, monomial(variables, self.power), *shapes, *slopes)
        return shown(avg(g, self.scale * self.bandwidth))


@dataclass(frozen=True)
class Definition:
    """An estimator as a function of symbols, each of which stands for one kernel average."""

    source: Expr
    dim: int
    function: Expr
    averages: tuple[tuple[Symbol, Average], ...]
    bandwidths: tuple[Symbol, ...]

    @property
    def uses_response(self) -> bool:
        return any(average.response.has(Y) for _, average in self.averages)

    @property
    def widths(self) -> tuple[Symbol, ...]:
        return tuple(width for bandwidth in self.bandwidths for width in widths(bandwidth, self.dim))

    @property
    def is_shaped(self) -> bool:
        """Whether an average is no polynomial in U."""
        return any(each != 1 for _, average in self.averages for each in average.shape)

    @property
    def polynomial_degree(self) -> int:
        """That of a local polynomial, and otherwise 0."""
        return max(sum(average.power) for _, average in self.averages) // 2 * self.function.has(Solution)

    @property
    def is_linear(self) -> bool:
        symbols = [symbol for symbol, _ in self.averages]
        return not any(self.function.diff(symbol).has(*symbols) for symbol in symbols)


def shown(source: Expr) -> Expr:
    """A definition as its author wrote it, without the default bandwidth and the point."""
    plain = sp.Function("avg")
    calls = {call: plain(*call.args[: 1 if call.args[1] == h else 2]) for call in source.atoms(_AVG)}
    slopes = {
        each: sp.Derivative(calls[each.expr], *each.variable_count)
        for each in source.atoms(sp.Derivative)
        if each.expr in calls
    }
    return source.xreplace(calls | slopes)


def define(source: Expr, dim: int) -> Definition:
    """Expand each avg, and each derivative of one, into averages of one power of U and one function of Y."""
    slopes = {each for each in source.atoms(sp.Derivative) if isinstance(each.expr, _AVG)}
    plain = source.xreplace({each: sp.Dummy() for each in slopes}).atoms(_AVG)
    parts = {each: _reduce(each, dim) for each in slopes | plain}
    distinct = sorted({average for terms in parts.values() for _, average in terms}, key=Average.sort_key)
    if len(distinct) > MAX_AVERAGES:
        raise InputError(f"the definition needs {len(distinct)} kernel averages; the limit is {MAX_AVERAGES}")
    symbols = {average: Symbol(f"avg:{k:03}", real=True) for k, average in enumerate(distinct)}
    function = source.xreplace(
        {each: sp.Add(*(weight * symbols[average] for weight, average in terms)) for each, terms in parts.items()}
    )
    used = [(symbol, average) for average, symbol in symbols.items() if symbol in function.free_symbols]
    if not used:
        raise InputError("the definition does not depend on any kernel average; write one as avg(Y)/avg(1)")
    bandwidths = sorted({average.bandwidth for _, average in used}, key=lambda each: (each != h, each.name))
    definition = Definition(source, dim, function, tuple(used), tuple(bandwidths))
    if stray := function.free_symbols - {*symbols.values(), *definition.widths, *point(dim)}:
        allowed = ", ".join(map(str, (*point(dim), *definition.widths)))
        raise InputError(f"{min(map(str, stray))} stands outside avg(...), where a definition may use only {allowed}")
    return definition


def _reduce(term: Expr, dim: int) -> list[tuple[Expr, Average]]:
    call, orders = (term.expr, dict(term.variable_count)) if isinstance(term, sp.Derivative) else (term, {})
    scale, bandwidth = call.args[1].as_independent(Symbol, as_Add=False)
    if not (bandwidth.is_Symbol and bandwidth.is_positive and scale.is_positive):
        raise InputError(f"the bandwidth {call.args[1]} must be a name, or a positive number times one, such as 2*h")
    derivative = tuple(int(orders.pop(variable, 0)) for variable in point(dim))
    if orders or sum(derivative) > MAX_DERIVATIVE:
        raise InputError(f"an average can be differentiated only by the point, and at most {MAX_DERIVATIVE} times")
    chain = monomial(tuple(-1 / (scale * width) for width in widths(bandwidth, dim)), derivative)
    terms = []
    for (power, shape), (weight, response) in _separate(call.args[0], dim).items():
        if any(derivative) and set(shape) != {sp.S.One}:
            raise InputError(f"avg({call.args[0]}) must be a polynomial in U to be differentiated")
        # Leibniz's rule for U^j K(U): k of the derivatives fall on the power.
        for moved in product(*(range(min(j, d) + 1) for j, d in zip(power, derivative, strict=True))):
            axes = list(zip(power, derivative, moved, strict=True))
            count = prod(comb(d, k) * perm(j, k) for j, d, k in axes)
            left = tuple(j - k for j, _, k in axes), tuple(d - k for _, d, k in axes)
            terms.append((weight * chain * count, Average(bandwidth, scale, response, *left, shape)))
    return terms


def _is_power_of(factor: Expr, variable: Symbol) -> bool:
    base, power = factor.as_base_exp()
    return bool(base == variable and power.is_Integer and power > 0)


def _separate(g: Expr, dim: int) -> dict[tuple[Index, tuple[Expr, ...]], tuple[Expr, Expr]]:
    """g as Σ U^power × shape(U) × number × a function of Y."""
    variables = offsets(dim)
    if g.has(_AVG):
        raise InputError("an avg cannot stand inside another avg; multiply out, as in avg(Y**2) - avg(Y)**2/avg(1)")
    if stray := g.free_symbols - {Y, *variables}:
        raise InputError(
            f"avg({g}) uses {min(map(str, stray))}; it may use only Y and {', '.join(map(str, variables))}"
        )
    if degree_bound(g) > MAX_POWER:
        raise InputError(f"avg({g}) has a power above the limit of {MAX_POWER}")
    terms: dict[tuple[Index, tuple[Expr, ...]], Expr] = defaultdict(int)
    for term in sp.Add.make_args(sp.expand(g)) if g.has(*variables) else [g]:
        powers, shapes = [], []
        for variable in variables:
            term, own = term.as_independent(variable, as_Add=False)
            if own.free_symbols - {variable}:
                raise InputError(f"avg({g}) must be a sum of products of functions of Y and of each U alone")
            power = sp.Mul(*(each for each in sp.Mul.make_args(own) if _is_power_of(each, variable)))
            powers.append(int(sp.degree(power, variable)))
            shapes.append((own / power).xreplace({variable: u}))
        terms[tuple(powers), tuple(shapes)] += term
    return {key: value.as_independent(Y, as_Add=False) for key, value in terms.items() if value != 0}
