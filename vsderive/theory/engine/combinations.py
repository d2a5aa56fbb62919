"""Linear combinations of kernel averages: what stands inside an average at one order, and an influence function."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from operator import mul
from typing import Any

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.averages import Average, power_and_shape
from vsderive.theory.engine.coefficients import Coefficient, Field
from vsderive.theory.kinks import stepped
from vsderive.theory.nodes import Kern
from vsderive.theory.symbols import added, monomial, multiplied_out, offsets, u


class Combinations:
    """To combinations what a `Field` is to coefficients."""

    def __init__(self, field: Field) -> None:
        self.scalar = field
        self.zero = Combination(self, {})

    def collected(self, terms: Iterable[tuple[Average, Coefficient]]) -> "Combination":
        groups = defaultdict(list)
        for average, weight in terms:
            groups[average].append(weight)
        sums = {average: self.scalar.sum(weights) for average, weights in groups.items()}
        return Combination(self, {average: weight for average, weight in sums.items() if weight})

    def sum(self, parts: Iterable["Combination"]) -> "Combination":
        return self.collected(term for part in parts for term in part.terms.items())

    def reweighted(self, average: Average, axis: int, weight: Expr, size: Coefficient) -> "Combination":
        """The average with another function of u on one axis, times a size."""

        def changed(values: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
            return *values[:axis], value, *values[axis + 1 :]

        terms = []
        for term, number in multiplied_out(weight, [u]).items():
            power, rest = power_and_shape(term, u)
            order = int(rest.args[0]) if isinstance(rest, Kern) and rest.args[1] == u and rest.args[0] > 0 else 0
            other = replace(
                average,
                power=changed(average.power, power),
                derivative=changed(average.derivative, order),
                shape=changed(average.shape, rest / Kern(order, u)),
            )
            terms.append((other, size * self.scalar(number)))
        return self.collected(terms)


@dataclass(frozen=True, eq=False)
class Combination:
    field: Combinations
    terms: dict[Average, Coefficient]

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __neg__(self) -> "Combination":
        return Combination(self.field, {average: -weight for average, weight in self.terms.items()})

    def __mul__(self, other: "Combination | Coefficient") -> "Combination":
        """Two combinations multiply inside one average."""
        if isinstance(other, Coefficient):
            return Combination(self.field, {average: own * other for average, own in self.terms.items() if other})
        return self.field.collected(
            (
                replace(
                    a,
                    response=a.response * b.response,
                    power=added(a.power, b.power),
                    shape=tuple(map(mul, a.shape, b.shape)),
                ),
                own * weight,
            )
            for a, own in self.terms.items()
            for b, weight in other.terms.items()
        )

    def vanishes(self) -> bool:
        return all(weight.vanishes() for weight in self.terms.values())

    def to_expr(self) -> Expr:
        """The function of the observation and of U that is averaged."""
        return sp.Add(*(weight.to_expr(marked=True) * averaged(average) for average, weight in self.terms.items()))

    def by_point(self, axis: int, slope_of: Callable[[Coefficient], Coefficient]) -> "tuple[Combination, Combination]":
        """The derivative by the point: that of the coefficients, and t times that of the weights."""
        moved = []
        for average, weight in self.terms.items():
            if average.scale.free_symbols and slope_of(self.field.scalar(average.scale)):
                raise InputError("an estimate whose bandwidth varies with the place cannot be moved or differentiated")
            size = weight * self.field.scalar(-1 / average.widths[axis])
            moved.append(self.field.reweighted(average, axis, stepped(average.weights[axis]).diff(u), size))
        own = self.field.collected((average, slope_of(weight)) for average, weight in self.terms.items())
        return own, self.field.sum(moved)


def averaged(average: Average) -> Expr:
    """The g of avg(g). A derivative of the kernel is a factor K'(U)/K(U)."""
    variables = offsets(len(average.power))
    axes = zip(variables, average.shape, average.derivative, strict=True)
    shapes = [(shape * Kern(order, u) / Kern(0, u)).xreplace({u: each}) for each, shape, order in axes]
    return sp.Mul(average.response, monomial(variables, average.power), *shapes)
