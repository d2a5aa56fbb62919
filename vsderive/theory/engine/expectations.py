"""The expectation of one kernel average, and the covariance of two, by Taylor's theorem under the integral."""

from collections.abc import Callable
from functools import cache
from math import comb, factorial, prod

import sympy as sp
from sympy import Expr, Symbol

from vsderive.errors import InputError
from vsderive.theory.averages import Average
from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.moments import Moments
from vsderive.theory.engine.responses import Response
from vsderive.theory.engine.series import MAX_ORDER, Series, add, single_term
from vsderive.theory.engine.totals import primitive, total
from vsderive.theory.kinks import Spike, Step, stepped
from vsderive.theory.nodes import Kern, Smoothed
from vsderive.theory.symbols import (
    SIDES,
    Index,
    added,
    columns_in,
    indices,
    monomial,
    multiplied_out,
    observation,
    offsets,
    u,
    widths,
)

MAX_TAYLOR_TERMS = 300

Shapes = tuple[Expr, ...]


@cache
def highest_order(dim: int) -> int:
    return max(order for order in range(MAX_ORDER + 1) if comb(dim + order, dim) <= MAX_TAYLOR_TERMS)


def bandwidth_matrix(dim: int) -> sp.ImmutableMatrix:
    def entry(row: int, column: int) -> Symbol:
        name = f"h_{min(row, column)}{max(row, column)}"
        return Symbol(name, positive=True) if row == column else Symbol(name, real=True)

    return sp.ImmutableMatrix(dim, dim, entry)


def taylor_weight(index: Index) -> Expr:
    return sp.Rational(1, prod(map(factorial, index)))


class Expectations:
    """Series in a common scale t of the bandwidths. `first` is the bandwidth in which the boundary is measured."""

    def __init__(self, moments: Moments, law: Response, first: Symbol, full: bool, jumps: bool, fixed: bool) -> None:
        self.moments, self.law, self.field, self.dim = moments, law, law.field, law.dim
        self.matrix = bandwidth_matrix(self.dim) if full else None
        self.jumps, self.fixed_design, self._first = jumps, fixed, first
        self.sides: tuple[str | None, ...] = tuple(SIDES) if jumps else (None,)
        self.forget()

    def forget(self) -> None:
        self.of, self.covariance = cache(self._of), cache(self._covariance)
        self.weighted = cache(self._weighted)

    def cut(self, average: Average) -> Expr:
        boundary = self.moments.boundary
        return boundary if boundary is sp.oo else boundary * self._first / average.widths[0]

    def moment(self, average: Average, index: Index, shape: Shapes | None = None) -> Expr:
        """∫ u^index times the average's weight."""
        powers = added(average.power, index)
        return self.moments.single(powers, average.derivative, self.cut(average), shape or average.shape)

    def _of(self, average: Average) -> Series:
        return self._integrated(
            average,
            average.shape,
            average.weights,
            lambda side: self.weighted(average.response, side),
            lambda index, shape: self.moment(average, index, shape),
        )

    def _covariance(self, first: Average, second: Average) -> Series:
        """n times the mean of the product. A fixed design takes off the product of the means given X."""
        if first.width_key() < second.width_key():
            first, second = second, first
        ratios = tuple(own / other for own, other in zip(first.widths, second.widths, strict=True))

        def joined(own: Shapes, other: Shapes) -> Shapes:
            return tuple(a * b.xreplace({u: ratio * u}) for a, b, ratio in zip(own, other, ratios, strict=True))

        def moment(index: Index, shape: Shapes) -> Expr:
            powers = added(first.power, second.power, index)
            value = self.moments.pair(powers, first.derivative, second.derivative, ratios, self.cut(first), shape)
            return value * monomial(ratios, second.power)

        def weighted(side: str | None) -> Series:
            joint = self.weighted(first.response * second.response, side)
            if not self.fixed_design:
                return joint
            means = self.weighted(first.response, side) * self.weighted(second.response, side)
            return joint - means * self.weighted(sp.S.One, side).reciprocal()

        volume = second.scale ** (self.dim * self.moments.copies)
        volume *= 1 if self.matrix else sp.Mul(*widths(second.bandwidth, self.dim))
        shape, weights = joined(first.shape, second.shape), joined(first.weights, second.weights)
        return self._integrated(first, shape, weights, weighted, moment) * single_term(
            self.field(1 / volume), -self.dim
        )

    def _integrated(
        self,
        average: Average,
        shape: Shapes,
        weights: Shapes,
        weighted: Callable[[str | None], Series],
        moment: Callable[[Index, Shapes], Expr],
    ) -> Series:
        """∫ weights(u) (f E[g | X])(x + H u) du, given the moments of the weights."""
        tails = self.tails(weights) if any(each.has(Kern) for each in shape) else None
        if tails and not sp.Tuple(*weights).has(u):
            return self._far(average, tails, weighted(None))
        if any(
            each.has(*observation(self.dim)) and not columns_in(each) for each in stepped(average.response).atoms(Step)
        ):
            raise InputError(
                "an average has a step in X at a fixed place; put it at the point, as in Indicator(X >= x)"
            )
        parts = [self._far(average, tails, weighted(None))] if tails else []
        for side in self.sides:
            half = {"right": Step(u), "left": Step(-u), None: 1}[side]
            parts.append(self._near(average, weighted(side), (shape[0] * half, *shape[1:]), moment))
        return parts[0] if len(parts) == 1 else add(parts)

    def tails(self, weights: Shapes) -> tuple[Expr, Expr] | None:
        """The weight far to the left and far to the right, unless it dies out."""
        ends = [self.moments.line.tails(each) for each in weights]
        if all(pair == (0, 0) for pair in ends):
            return None
        is_local = self.dim > 1 or self.jumps or self.moments.boundary is not sp.oo
        if is_local and sp.Tuple(*weights).has(u):
            raise InputError(
                "a mean(...) that reaches from the point to far away needs one dimension, no jump and no boundary"
            )
        return sp.Mul(*(left for left, _ in ends)), sp.Mul(*(right for _, right in ends))

    def _far(self, average: Average, tails: tuple[Expr, Expr], weighted: Series) -> Series:
        field, (left, right) = self.field, tails

        def term(value: Coefficient) -> Coefficient:
            whole = [field(right) * total(self.law, value)] if right != 0 else []
            return field.sum([*whole, *([field(left - right) * primitive(self.law, value)] if left != right else [])])

        return weighted.map(term) * single_term(field(1 / sp.Mul(*average.widths)), -self.dim)

    def _near(
        self, average: Average, weighted: Series, shape: Shapes, moment: Callable[[Index, Shapes], Expr]
    ) -> Series:
        field = self.field

        def taylor(value: Coefficient, order: int) -> list[Coefficient]:
            if order > highest_order(self.dim):
                limit = highest_order(self.dim)
                raise InputError(f"this needs terms past h**{limit}, the limit in {self.dim} dimensions")
            terms = []
            for index in indices(self.dim, order):
                pairs = [(weight, moment(power, shape)) for power, weight in self._offset(average, index)]
                if size := field.sum(field(weight) * field(each) for weight, each in pairs if each != 0):
                    terms.append(field(taylor_weight(index)) * size * self.law.partial(value, index))
            return terms

        def term(power: int) -> Coefficient:
            orders = [k for k in range(weighted.start, power + 1) if weighted[k]]
            return field.sum(each for k in orders for each in taylor(weighted[k], power - k))

        return Series(field, weighted.start, term)

    def _offset(self, average: Average, index: Index) -> list[tuple[Index, Expr]]:
        """(H u)^index as a polynomial in u."""
        if self.matrix is None:
            return [(index, monomial(average.widths, index))]
        variables = offsets(self.dim)
        return sp.Poly(monomial(tuple(average.scale * self.matrix * sp.Matrix(variables)), index), *variables).terms()

    def _weighted(self, g: Expr, side: str | None) -> Series:
        """f(x) E[g | X = x]. It is a series if g holds a kernel in the response."""
        if not g.has(Smoothed):
            return single_term(self.law.weighted(g, side))
        terms = multiplied_out(stepped(g), columns_in(g)).items()
        return add([self._smoothed(term, number, side) for term, number in terms])

    def _smoothed(self, term: Expr, number: Expr, side: str | None) -> Series:
        """The kernels about one centre are a series of spikes there, whose sizes are the moments of their product."""
        if not term.has(Smoothed):
            return self.weighted(number * term, side)
        _, residual, width = min(term.atoms(Smoothed), key=sp.default_sort_key).args
        weight, rest, start = sp.S.One, number, 1
        for factor in sp.Mul.make_args(term):
            base, count = factor.as_base_exp()
            slope = sp.cancel(base.args[-2 if isinstance(base, Smoothed) else 0] / residual) if base.args else sp.nan
            if isinstance(base, Smoothed) and slope.is_number and count.is_Integer and count > 0:
                order, _, own = base.args
                weight *= (Kern(order, slope * width / own * u) / own ** (order + 1)) ** count
                start -= int((order + 1) * count)
            elif isinstance(base, Step) and slope.is_number:
                weight *= Step(slope * u)
            elif any(each.args[1] == residual for each in factor.atoms(Smoothed)):
                raise InputError("a kernel in the response may enter an average only as a factor")
            else:
                rest *= factor
        line, field = self.moments.line, self.field
        left, right = line.tails(weight)
        far = self.weighted(rest * (left + (right - left) * Step(residual)), side)

        @cache
        def spike(k: int) -> Series:
            size = (-1) ** k * width ** (k + 1) * line.integral(weight, k) / factorial(k)
            return self.weighted(rest * Spike(k, residual), side) * single_term(field(size)) if size != 0 else none

        none = single_term(field.zero)
        lowest = start + self.weighted(rest, side).start if rest.has(Smoothed) else start
        near = Series(
            field, lowest, lambda power: field.sum(spike(k)[power - start - k] for k in range(power - lowest + 1))
        )
        return add([near, far])
