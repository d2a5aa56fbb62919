"""The reduction of a definition to its distinct kernel averages."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import comb, perm, prod
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.theory.formulas import degree_bound
from vsderive.theory.kinks import Ranges
from vsderive.theory.nodes import (
    EDGE,
    Avg,
    Estimate,
    Kern,
    Mean,
    Root,
    Sample,
    Slope,
    Smoothed,
    Solution,
    in_offsets,
    is_one_sided,
)
from vsderive.theory.symbols import (
    Index,
    Y,
    h,
    is_column,
    is_kernel_constant,
    is_observed,
    monomial,
    multiplied_out,
    observation,
    offsets,
    point,
    u,
    widths,
)

MAX_DERIVATIVE = 8
MAX_POWER = 16
MAX_AVERAGES = 150


@dataclass(frozen=True)
class Average:
    """(1/n) Σ response Π U^power shape(U) K^(derivative)(U)/h over the axes, with h = scale × bandwidth."""

    bandwidth: Symbol
    scale: Expr
    response: Expr
    """A function of the observation: Y, further columns and X."""
    power: Index
    derivative: Index
    shape: tuple[Expr, ...]
    """For each axis, a function of u that is no polynomial, or else 1."""
    shift: Expr = sp.S.Zero
    """The average is taken at x + shift × h, and U is measured from there."""

    def sort_key(self) -> tuple[Any, ...]:
        graded = sum(self.power), tuple(-each for each in self.power)
        functions = sp.default_sort_key((self.response, *self.shape, self.shift))
        return self.derivative, functions, self.width_key(), graded

    def width_key(self) -> tuple[str, float, str]:
        return self.bandwidth.name, float(self.scale) if self.scale.is_number else 0.0, str(self.scale)

    @property
    def widths(self) -> tuple[Expr, ...]:
        return tuple(self.scale * width for width in widths(self.bandwidth, len(self.power)))

    @property
    def weights(self) -> tuple[Expr, ...]:
        """For each axis, the whole function of u, with the kernel."""
        axes = zip(self.power, self.shape, self.derivative, strict=True)
        return tuple(u**power * shape * Kern(order, u) for power, shape, order in axes)


@dataclass(frozen=True)
class Definition:
    """An estimator as a function of symbols, each of which stands for one kernel average.

    What is no such average stays in the function as a node: a root, a mean, or an average that holds estimates.
    """

    source: Expr
    dim: int
    function: Expr
    averages: tuple[tuple[Symbol, Average], ...]
    bandwidths: tuple[Symbol, ...]
    """Those in X."""
    response_bandwidths: tuple[Symbol, ...] = ()
    parameters: Ranges = field(default_factory=dict, hash=False)
    original: "Definition | None" = None
    """The definition as it was written, if this is a rewriting of it."""

    @property
    def columns(self) -> tuple[Symbol, ...]:
        """Y, and the further columns that it uses."""
        return tuple(sorted(filter(is_column, self.source.atoms(Symbol)), key=str))

    @property
    def widths(self) -> tuple[Symbol, ...]:
        in_x = (width for bandwidth in self.bandwidths for width in widths(bandwidth, self.dim))
        return *in_x, *self.response_bandwidths

    @property
    def is_plain(self) -> bool:
        """Whether it is a function of `averages` alone."""
        return not self.function.has(Estimate, AppliedUndef)

    @property
    def is_shaped(self) -> bool:
        """Whether an average is no polynomial in U."""
        return any(each != 1 for _, average in self.averages for each in average.shape)

    @property
    def is_one_sided(self) -> bool:
        return any(is_one_sided(_localised(each)) for each in self.source.atoms(Avg))

    @property
    def polynomial_degree(self) -> int:
        """That of a local polynomial, and otherwise 0."""
        return max((sum(average.power) for _, average in self.averages), default=0) // 2 * self.function.has(Solution)

    @property
    def is_linear(self) -> bool:
        symbols = [symbol for symbol, _ in self.averages]
        return self.is_plain and not any(self.function.diff(symbol).has(*symbols) for symbol in symbols)

    @property
    def kernel_constants(self) -> set[Symbol]:
        """The names, such as mu_2, whose values the kernel decides."""
        return {symbol for symbol in self.source.atoms(Symbol) if is_kernel_constant(symbol) or symbol == EDGE}

    def with_values(self, values: dict[Expr, Expr]) -> "Definition":
        return self.rewritten(self.source.xreplace(values)) if values else self

    def rewritten(self, source: Expr) -> "Definition":
        return replace(define(source, self.dim, self.parameters), original=self.original or self)


def define(source: Expr, dim: int, parameters: Ranges | None = None) -> Definition:
    """Expand each avg, and each derivative of one, into averages of one power of U and one function of Y."""
    parameters = parameters or {}
    names = {symbol for symbol in source.atoms(Symbol) - set(parameters) if _is_bandwidth(symbol, dim)}
    constants = {symbol for symbol in source.atoms(Symbol) if not _is_bandwidth(symbol, 1)} - {*point(dim)}
    constants = (constants | set(parameters)) - {each for root in source.atoms(Root) for each in root.args[2]}
    parts = dict(_plain_parts(source, dim, constants))
    distinct = sorted({average for terms in parts.values() for _, average in terms}, key=Average.sort_key)
    if len(distinct) > MAX_AVERAGES:
        raise InputError(f"the definition needs {len(distinct)} kernel averages; the limit is {MAX_AVERAGES}")
    symbols = {average: Symbol(f"avg:{k:03}", real=True) for k, average in enumerate(distinct)}
    function = source.xreplace(
        {each: sp.Add(*(weight * symbols[average] for weight, average in terms)) for each, terms in parts.items()}
    )
    present = function.atoms(Symbol)
    used = [(symbol, average) for average, symbol in symbols.items() if symbol in present]
    in_y = {symbol for each in source.atoms(Smoothed) for symbol in each.args[2].free_symbols} & names
    in_x = {average.bandwidth for _, average in used}
    in_x |= {
        symbol for each in function.atoms(Sample) for part in each.args[1:] for symbol in part.free_symbols
    } & names
    in_x |= {symbol for each in function.atoms(Mean) for symbol in each.free_symbols} & names - in_y
    if not (used or function.has(Avg, Mean)) or not in_x:
        raise InputError("the definition does not depend on any kernel average; write one as avg(Y)/avg(1)")
    if dim > 1 and in_y & in_x:
        raise InputError("with several axes, a kernel in the response needs a bandwidth of its own, as in K(Y - y, b)")
    ordered = [tuple(sorted(each, key=lambda name: (name != h, name.name))) for each in (in_x, in_y - in_x)]
    definition = Definition(source, dim, function, tuple(used), ordered[0], ordered[1], parameters)
    free = function.free_symbols - {*symbols.values(), *definition.widths} - in_x
    if stray := {symbol for symbol in free if is_observed(symbol) or symbol in names}:
        allowed = ", ".join(map(str, (*point(dim), *definition.widths, *parameters)))
        raise InputError(f"{min(map(str, stray))} stands outside avg(...), where a definition may use only {allowed}")
    return definition


def _is_bandwidth(symbol: Symbol, dim: int) -> bool:
    on_one_axis = dim > 1 and symbol.name[-2:-1] == "_"
    return bool(symbol.is_positive and not is_kernel_constant(symbol) and not on_one_axis)


def _localised(call: Expr) -> Expr:
    g, bandwidth, *place = call.args
    scale, name = _scale_and_name(bandwidth, set())
    steps = (bandwidth,) if len(place) == 1 else [scale * width for width in widths(name or h, len(place))]
    axes = zip(observation(len(place)), place, steps, offsets(len(place)), strict=True)
    return in_offsets(g, {column: centre + step * offset for column, centre, step, offset in axes})


def _scale_and_name(bandwidth: Expr, constants: set[Symbol]) -> tuple[Expr, Symbol | None]:
    names = [each for each in sp.Mul.make_args(bandwidth) if each.is_Symbol and _is_bandwidth(each, 1)]
    name = min(set(names) - constants, key=lambda each: (each != h, each.name), default=None)
    return bandwidth / (name or 1), name


def _plain_parts(expr: Expr, dim: int, constants: set[Symbol]) -> Iterator[tuple[Expr, list[tuple[Expr, Average]]]]:
    call, orders = expr, [0] * dim
    while isinstance(call, Slope):
        orders[point(dim).index(call.args[1])] += 1
        call = call.args[0]
    if isinstance(call, Avg) and (terms := _reduce(call, tuple(orders), constants)) is not None:
        yield expr, terms
    else:
        for argument in expr.args:
            yield from _plain_parts(argument, dim, constants)


def _reduce(call: Expr, derivative: Index, constants: set[Symbol]) -> list[tuple[Expr, Average]] | None:
    """None, unless what is averaged is a fixed function of the observation and of U."""
    dim, g = len(derivative), _localised(call)
    scale, bandwidth = _scale_and_name(call.args[1], constants)
    if bandwidth is None or scale.is_nonpositive or bandwidth in scale.free_symbols - _inside_estimates(scale):
        raise InputError(f"the bandwidth {call.args[1]} must be a name, or a positive number times one, such as 2*h")
    if sum(derivative) > MAX_DERIVATIVE:
        raise InputError(f"an average can be differentiated only by the point, and at most {MAX_DERIVATIVE} times")
    if degree_bound(g) > MAX_POWER:
        raise InputError(f"an average has a power above the limit of {MAX_POWER}")
    if sp.Tuple(g, scale).has(Estimate, AppliedUndef) or not scale.is_positive or scale.free_symbols - constants:
        return None
    if (separated := _separate(g, dim, constants)) is None:
        return None
    chain = monomial(tuple(-1 / (scale * width) for width in widths(bandwidth, dim)), derivative)
    shift = sp.expand_mul((call.args[2] - point(dim)[0]) / call.args[1])
    terms = []
    for weight, response, power, shape in separated:
        if any(derivative) and set(shape) != {sp.S.One}:
            raise InputError(f"avg({call.args[0]}) must be a polynomial in U to be differentiated")
        # Leibniz's rule for U^j K(U): k of the derivatives fall on the power.
        for moved in product(*(range(min(j, d) + 1) for j, d in zip(power, derivative, strict=True))):
            axes = list(zip(power, derivative, moved, strict=True))
            count = prod(comb(d, k) * perm(j, k) for j, d, k in axes)
            left = tuple(j - k for j, _, k in axes), tuple(d - k for _, d, k in axes)
            terms.append((weight * chain * count, Average(bandwidth, scale, response, *left, shape, shift)))
    return terms


def _inside_estimates(expr: Expr) -> set[Symbol]:
    return {symbol for each in expr.atoms(Estimate) for symbol in each.free_symbols}


def power_and_shape(own: Expr, variable: Symbol) -> tuple[int, Expr]:
    """A product of functions of one variable, as a power of u and the rest."""
    pairs = [each.as_base_exp() for each in sp.Mul.make_args(own)]
    power = sum(int(count) for base, count in pairs if base == variable and count.is_Integer and count > 0)
    return power, (own / variable**power).xreplace({variable: u})


def _separate(g: Expr, dim: int, constants: set[Symbol]) -> list[tuple[Expr, Expr, Index, tuple[Expr, ...]]] | None:
    """g as Σ weight × response × U^power × shape(U), where only the weights may hold bandwidths."""
    variables = offsets(dim)
    observed = set(filter(is_observed, g.free_symbols))
    smoothing = {each: each.args[1] for each in g.atoms(Smoothed)}
    others = g.xreplace(smoothing).free_symbols - observed - constants
    if not all(symbol.is_positive for symbol in others):
        return None
    terms: dict[tuple[Expr, Index, tuple[Expr, ...]], Expr] = defaultdict(int)
    for term, weight in multiplied_out(g, observed if others else variables).items():
        if others & term.xreplace(smoothing).free_symbols:
            return None
        axes = []
        for variable in variables:
            term, own = term.as_independent(variable, as_Add=False)
            if own.free_symbols & observed - {variable}:
                raise InputError(f"avg({g}) must be a sum of products of functions of Y and of each U alone")
            axes.append(power_and_shape(own, variable))
        outer, inner = (weight, term) if others else (sp.S.One, sp.expand_mul(weight * term) if term != 1 else weight)
        terms[outer, tuple(power for power, _ in axes), tuple(shape for _, shape in axes)] += inner
    found = []
    for (outer, power, shape), value in terms.items():
        number, response = sp.S(value).as_independent(*observed, Y, as_Add=False)
        found += [(outer * number, response, power, shape)] * (value != 0)
    return found
