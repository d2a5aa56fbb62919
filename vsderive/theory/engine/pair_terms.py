"""What pairs of observations add to a mean of estimates at the observations, such as a density functional.

To second order such a mean is (1/n²) Σᵢ Σⱼ H(i, j). The terms with i = j bias it, and the others add to its variance.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.averages import Average
from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.expansion import Term
from vsderive.theory.engine.influence import Influence
from vsderive.theory.engine.totals import total
from vsderive.theory.engine.weights import Convolved, convolution, mirrored, products
from vsderive.theory.nodes import At, Estimate, Mean
from vsderive.theory.symbols import u

_LAST_POWER = 2


class Pair(NamedTuple):
    """size × first(i) × second(j) × weight((Xⱼ − Xᵢ)/h)/h, where the size is of the order t**power."""

    power: int
    size: Coefficient
    first: Expr
    second: Expr
    weight: Expr


class PairTerms:
    def __init__(self, influence: Influence) -> None:
        self.influence, self.expansion = influence, influence.expansion
        self.field, self.law, self.line = influence.field, influence.law, influence.expansion.moments.line
        self._width = self.expansion.widths[0]

    @cached_property
    def leading(self) -> list[Pair]:
        pairs = []
        for node, slope in self.influence.slopes(self.expansion.function):
            if isinstance(node, Mean) and not self.expansion.integrand(node)[1].near:
                outer = self.expansion.series(slope)
                if (power := outer.first_power(highest=_LAST_POWER)) is not None:
                    pairs += [
                        each._replace(power=each.power + power, size=each.size * outer[power])
                        for each in self._of(node)
                    ]
        lowest = min((each.power for each in pairs), default=0)
        return [each for each in pairs if each.power == lowest]

    def _by_averages(self, g: Expr) -> dict[Average, Expr]:
        """The derivative of a function of the observation by each average at that observation."""
        slopes: dict[Average, Expr] = {}
        for inner, outer in self.influence.slopes(g):
            if isinstance(inner, At) and inner.is_at_observation:
                if inner.args[0].has(Estimate) or self.expansion.dim > 1:
                    raise InputError("in a mean(...), at(..., X) needs one dimension, and a function of plain averages")
                for symbol, slope in self.influence.slopes(inner.args[0]):
                    average = self.expansion.averages[symbol]
                    slopes[average] = slopes.get(average, sp.S.Zero) + outer * At(slope, *inner.args[1:])
        return slopes

    def _weight(self, average: Average) -> Expr:
        ratio = self._width / average.widths[0]
        return ratio * average.weights[0].xreplace({u: ratio * u - average.shift})

    def _of(self, node: Expr) -> Iterator[Pair]:
        g, integrands = self.expansion.integrand(node)

        def leading(slope: Expr) -> Iterator[tuple[int, Coefficient, Expr]]:
            series = integrands.series(slope)
            if (power := series.first_power(highest=_LAST_POWER)) is not None:
                for average, size in series[power].terms.items():
                    if average.weights[0].has(u):
                        raise InputError("at(..., X) cannot stand in a mean(...) that also has a step at the point")
                    yield power - 1, size * self.field(1 / average.widths[0]), average.response

        for a, slope in self._by_averages(g).items():
            for power, size, response in leading(slope):
                yield Pair(power, size, response, a.response, self._weight(a))
            for b, curvature in self._by_averages(slope).items():
                weight = convolution(mirrored(self._weight(a)), self._weight(b))
                for power, size, response in leading(curvature / 2):
                    yield Pair(power, size, a.response * self._weighted(response).to_expr(True), b.response, weight)

    def _weighted(self, g: Expr) -> Coefficient:
        series = self.expansion.expectations.weighted(g, None)
        if series.start < 0:
            raise InputError("in a mean(...), at(..., X) cannot hold a kernel in the response")
        return series[0]

    def _at_zero(self, weight: Expr) -> Expr:
        values = {each: self.line.integral(each.left * mirrored(each.right)) for each in weight.atoms(Convolved)}
        return self.line.values(
            sp.Add(*(number * term for term, number in products(weight))).xreplace(values).subs(u, 0)
        )

    def _terms(self, integrands: list[Coefficient]) -> list[Term]:
        """Of the integral of their sum, over the bandwidth."""
        terms = self.expansion.terms(total(self.law, self.field.sum(integrands)) * self.field(1 / self._width))
        return [Term(each.coefficient, tuple(-power for power in each.powers)) for each in terms]

    @cached_property
    def diagonal(self) -> list[Term]:
        """The bias is Σ coefficient/(n Π h^powers)."""
        at_zero = [each.size * self.field(self._at_zero(each.weight)) for each in self.leading]
        pairs = zip(at_zero, self.leading, strict=True)
        return self._terms([size * self._weighted(each.first * each.second) for size, each in pairs])

    @cached_property
    def variance(self) -> list[Term]:
        """The variance is Σ coefficient/(n² Π h^powers), from the means of H(i, j)² and of H(i, j) H(j, i)."""
        integrands = []
        for a, b in product(self.leading, repeat=2):
            for first, second, weight in ((b.first, b.second, b.weight), (b.second, b.first, mirrored(b.weight))):
                if overlap := self.field(self.line.integral(a.weight * weight)):
                    both = self._weighted(a.first * first) * self._weighted(a.second * second)
                    integrands.append(a.size * b.size * overlap * both)
        return self._terms(integrands)
