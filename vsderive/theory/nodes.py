"""The parts that a definition is made of, as sympy expressions that know their own derivatives."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.function import AppliedUndef

from vsderive.errors import InputError
from vsderive.theory.kinks import Step, own_parts, replaced, stepped, without_empty_spikes
from vsderive.theory.symbols import Opaque, h, is_observed, observation, point, x

EDGE = Symbol("c_edge", nonnegative=True)
"""How many bandwidths the point lies inside the lower end of the domain."""


def is_point(symbol: Expr) -> bool:
    return bool(symbol.is_Symbol and (symbol == x or (symbol.name[:2] == "x_" and symbol.name[2:].isdecimal())))


class Kern(Opaque):
    """Kern(d, u) is the d-th derivative of the kernel. Kern(-1, u) is its integral from 0, which is odd."""

    @classmethod
    def eval(cls, order: Expr, argument: Expr) -> Expr | None:
        if argument == 0 and order % 2:
            return sp.S.Zero
        level = sp.expand_mul(argument, deep=False)
        if level.could_extract_minus_sign():
            return (-1) ** order * cls(order, -level)
        return None if level == argument else cls(order, level)

    def fdiff(self, argindex: int = 2) -> Expr:
        return Kern(self.args[0] + 1, self.args[1])


class Smoothed(Opaque):
    """Smoothed(d, r, b) is the d-th derivative of K(r/b)/b, where r holds the response or a further column."""

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        order, residual, bandwidth = self.args
        return Smoothed(order + 1, residual, bandwidth) * residual.diff(symbol)


class Peak(Opaque):
    """Peak(l) is exp(l): a density in X that closes in on the point as h shrinks, as a gamma kernel does."""


class Known(Opaque):
    """Known(d, r) is the d-th derivative of a declared function, applied to something other than a place."""

    def fdiff(self, argindex: int = 2) -> Expr:
        return self.func(self.args[0] + 1, self.args[1])


@cache
def known(name: str) -> type[Known]:
    return Known.subclass(name)


class Estimate(Expr):
    """Something computed from the whole sample. The Y, X and U inside it are its own."""

    is_commutative = is_real = is_estimate = True
    is_number = False

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return Slope(self, symbol) if is_point(symbol) else self._by_unknown(symbol)

    def _by_unknown(self, symbol: Symbol) -> Expr:
        raise NotImplementedError


class Sample(Estimate):
    """An average of its first argument."""

    def __new__(cls, g: Any, *rest: Expr) -> Expr:
        return sp.S.Zero if g == 0 else super().__new__(cls, sp.sympify(g, strict=True), *rest)

    @property
    def free_symbols(self) -> set[Symbol]:
        return {symbol for part in self.args for symbol in part.free_symbols if not is_observed(symbol)}

    def of(self, g: Expr) -> Expr:
        return self.func(g, *self.args[1:])

    def _by_unknown(self, symbol: Symbol) -> Expr:
        if any(symbol in part.free_symbols for part in self.args[1:]):
            raise InputError(f"a bandwidth cannot depend on the unknown {symbol}")
        slope = without_empty_spikes(stepped(self.args[0]).diff(symbol))
        # The slope of log(cosh(r)) reads better as tanh(r), which also does not overflow.
        angles = [each.base.args[0] for each in slope.atoms(sp.Pow) if each.exp == -1 and each.base.func == sp.cosh]
        return self.of(slope.xreplace({sp.sinh(each): sp.tanh(each) * sp.cosh(each) for each in angles}))


class Avg(Sample):
    """Avg(g, h, x) is (1/n) Σ K_h(Xᵢ − x) g, where U = (Xᵢ − x)/h."""


class KernelIntegral(Sample):
    """KernelIntegral(g, h, x) is ∫ K(U) g dU over the domain, where X = x + h U. No observation enters it."""


class Mean(Sample):
    """Mean(g) is (1/n) Σ g."""


class Slope(Estimate):
    """Slope(e, x) is the derivative of an estimate by one coordinate of the point."""

    def _by_unknown(self, symbol: Symbol) -> Expr:
        return Slope(self.args[0].diff(symbol), self.args[1])


class At(Estimate):
    """At(e, place) is an estimate, or a function of the point, at the observation X or at an estimated place."""

    @property
    def free_symbols(self) -> set[Symbol]:
        inner = {symbol for symbol in self.args[0].free_symbols if not is_point(symbol)}
        return inner.union(*(place.free_symbols for place in self.args[1:]))

    @property
    def is_at_observation(self) -> bool:
        return self.args[1:] == observation(len(self.args) - 1)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        inner, *place = self.args
        if not is_point(symbol) and symbol in inner.free_symbols:
            raise InputError(f"at(...) cannot move an estimate that depends on the unknown {symbol}")
        axes = zip(point(len(place)), place, strict=True)
        return sp.Add(*(At(Slope(inner, axis), *place) * each.diff(symbol) for axis, each in axes))


class Root(Estimate):
    """Root(k, equations, unknowns, loss) is unknown k where all the equations are zero. The loss may be 0, for none."""

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.args[1].free_symbols - set(self.args[2])

    def _by_unknown(self, symbol: Symbol) -> Expr:
        index, equations, unknowns, _ = self.args
        solved = {unknown: Root(sp.Integer(k), *self.args[1:]) for k, unknown in enumerate(unknowns)}
        rows = [[each.diff(unknown) for unknown in unknowns] for each in equations]
        vector = [-each.diff(symbol) for each in equations]
        return Solution(index, sp.Tuple(*(sp.Tuple(*row) for row in rows)), sp.Tuple(*vector)).xreplace(solved)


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


def avg(g: Expr | int, bandwidth: Expr = h, at: tuple[Expr, ...] = (x,)) -> Expr:
    return Avg(g, bandwidth, *at)


def estimates_in(expr: Expr) -> list[Expr]:
    """The outermost estimates."""
    return list(dict.fromkeys(each for each in own_parts(expr) if isinstance(each, Estimate)))


def moved(expr: Expr, shift: Expr) -> Expr:
    """An estimate at the place x + shift."""
    if x not in expr.free_symbols:
        return expr
    if isinstance(expr, AppliedUndef | sp.Derivative):
        return At(expr, x + shift)
    if isinstance(expr, At):
        return At(expr.args[0], moved(expr.args[1], shift))
    if isinstance(expr, Slope):
        return Slope(moved(expr.args[0], shift), x)
    return expr.func(*(moved(each, shift) for each in expr.args)) if expr.args else x + shift


def in_offsets(g: Expr, places: dict[Symbol, Expr]) -> Expr:
    """Write each part that depends on X − x alone in terms of U. `places` gives each X as x + h U."""

    def parts(expr: Expr) -> Iterator[tuple[Expr, Expr]]:
        if isinstance(expr, Estimate) or places.keys().isdisjoint(expr.free_symbols):
            return
        if isinstance(expr, Expr) and not estimates_in(expr) and not expr.has(Peak):
            local = sp.expand_mul(expr.xreplace(places))
            if not any(map(is_point, local.free_symbols)):
                yield expr, local
                return
        for argument in expr.args:
            yield from parts(argument)

    return replaced(g, dict(parts(g)))


def is_one_sided(g: Expr) -> bool:
    """Whether a function of U and the observation switches on or off unevenly on the two sides of the point."""
    switches = (sp.Piecewise, sp.sign, sp.Heaviside, sp.Max, sp.Min, Step)
    first = min(
        (symbol for symbol in g.free_symbols if is_observed(symbol) and symbol.name[0] == "U"), default=0, key=str
    )
    for part in own_parts(g):
        if isinstance(part, switches) and first in part.free_symbols:
            form = stepped(part)
            steps = [each for each in own_parts(form) if isinstance(each, Step)]
            if any(each.free_symbols == {first} for each in steps) and _is_uneven(form, first):
                return True
    return False


def _is_uneven(form: Expr, offset: Symbol) -> bool:
    places = [sp.Rational(k, 17) ** 2 for k in range(1, 40, 3)]
    return any(sp.expand(replaced(form, {offset: at}) - replaced(form, {offset: -at})) != 0 for at in places)
