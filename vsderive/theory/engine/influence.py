"""The influence function of an estimator, as a series of combinations of averages, and the variance that it gives."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.averages import Average
from vsderive.theory.engine.coefficients import Coefficient
from vsderive.theory.engine.combinations import Combination
from vsderive.theory.engine.expansion import Expansion, Term
from vsderive.theory.engine.expectations import highest_order, taylor_weight
from vsderive.theory.engine.integrands import Integrands
from vsderive.theory.engine.series import LinearSystem, Series, add, single_term, taylor_sum
from vsderive.theory.engine.weights import convolution
from vsderive.theory.kinks import own_parts, replaced, without_empty_spikes
from vsderive.theory.nodes import At, Estimate, KernelIntegral, Mean, Root, Sample, Slope, Smoothed
from vsderive.theory.symbols import Index, columns_in, indices, monomial, point, u, unit, x


class Influence:
    """To first order, an estimator less its value at the true distribution is a combination of centred averages."""

    def __init__(self, expansion: Expansion) -> None:
        self.expansion, self.expectations, self.dim = expansion, expansion.expectations, expansion.dim
        self.field, self.combinations, self.law = expansion.field, expansion.combinations, expansion.response
        self.of, self._part = cache(self._of), cache(self._of_part)
        self._none = single_term(self.combinations.zero, highest_order(self.dim))

    def slopes(self, expr: Expr) -> Iterator[tuple[Expr, Expr]]:
        """The outermost parts that the sample moves, each with the derivative by it."""
        averages = self.expansion.averages
        parts = [each for each in dict.fromkeys(own_parts(expr)) if isinstance(each, Estimate) or each in averages]
        markers = {each: each if each.is_Symbol else sp.Dummy(real=True) for each in parts}
        marked, back = replaced(expr, markers), {marker: each for each, marker in markers.items()}
        for each in parts:
            if each.has(Sample, *averages):
                yield each, without_empty_spikes(marked.diff(markers[each])).xreplace(back)

    def _of(self, expr: Expr) -> Series:
        return add(
            [self._none, *(self._part(each) * self.expansion.series(slope) for each, slope in self.slopes(expr))]
        )

    def _of_part(self, part: Expr) -> Series:
        if isinstance(part, Sample):
            return self._sample(part)
        if isinstance(part, Root):
            return self._root(part)
        if isinstance(part, Slope):
            return self._by_point(self.of(part.args[0]), point(self.dim).index(part.args[1]))
        if isinstance(part, At):
            return self._at(part)
        return single_term(self.expansion.centred(self.expansion.averages[part]))

    def _sample(self, node: Expr) -> Series:
        g, integrands = self.expansion.integrand(node)
        sampled = not isinstance(node, KernelIntegral)
        parts = [integrands.series(g) if sampled else self._none]
        for inner, slope in self.slopes(g):
            if isinstance(inner, At) and inner.is_at_observation:
                parts.append(self._nested(integrands, integrands.series(slope), self.of(inner.args[0]), sampled))
            else:
                parts.append(self._part(inner) * self.expansion.integrated(node, integrands, slope))
        return add(parts)

    def _root(self, node: Expr) -> Series:
        """The sandwich: the inverse of the Jacobian, times the influence on the equations at the root."""
        expansion, (index, *system) = self.expansion, node.args
        equations, unknowns = expansion.roots.limit(*system).equations, list(system[1])
        values = [expansion.series(Root(sp.Integer(k), *system)) for k in range(len(unknowns))]
        transposed = LinearSystem(list(zip(*expansion.roots.jacobian(equations, unknowns, values), strict=True)))
        row = transposed.solve([single_term(self.field(-int(k == index))) for k in range(len(unknowns))])
        held = expansion.roots.held_at(sp.Tuple(*equations), unknowns, values)
        return add([self.of(equation) * weight for equation, weight in zip(held, row, strict=True)])

    def _by_point(self, influence: Series, axis: int) -> Series:
        slope = partial(self.law.partial, index=unit(self.dim, axis))
        parts = cache(lambda power: influence[power].by_point(axis, slope))

        def term(power: int) -> Combination:
            return self.combinations.sum([parts(power)[0], parts(power + 1)[1]])

        return Series(self.combinations, influence.start - 1, term)

    def _at(self, node: Expr) -> Series:
        estimate, place = node.args
        by_place = self.of(place) * self.expansion.series(At(Slope(estimate, x), place))
        if not estimate.has(Sample, *self.expansion.averages):
            return by_place
        distance = self.expansion.distance(node)
        if not distance[1].vanishes():
            raise InputError("the place in at(...) must be x + c*h, or nearer to the point than a bandwidth")

        # Each derivative is one power of t larger, and each factor of the distance two powers smaller.
        @cache
        def derivative(index: Index) -> Series:
            if not any(index):
                return self.of(estimate)
            return self._by_point(derivative((index[0] - 1,)), 0) * single_term(self.field.one, 1)

        one = single_term(self.field.one)
        return add([by_place, taylor_sum(derivative, [distance * single_term(self.field.one, -1)], one)])

    def given_place(self, integrands: Integrands, slope: Series, sampled: bool = True) -> Series:
        """Each response replaced by f times its conditional mean, which stays a function of the observation's place."""
        if not sampled:
            return slope

        @cache
        def part(average: Average) -> Series:
            weighted, plain = self.expectations.weighted(average.response, None), replace(average, response=sp.S.One)
            if self.expectations.tails(average.weights) is None:
                return integrands.shifted(weighted, plain)
            if sp.Tuple(*average.weights).has(u):
                raise InputError("at(..., X) cannot stand in a mean(...) that has a step at the point")
            return integrands.at_observation(weighted) * single_term(
                self.combinations.collected([(plain, self.field.one)])
            )

        def term(power: int) -> Combination:
            orders = range(slope.start, power + 1)
            terms = [part(each)[power - k] * weight for k in orders for each, weight in slope[k].terms.items()]
            return self.combinations.sum(terms)

        return Series(self.combinations, slope.start, term)

    def _nested(self, integrands: Integrands, slope: Series, inner: Series, sampled: bool) -> Series:
        """An observation moves the inner estimate at each place near it, and those move the outer average."""
        outer = self.given_place(integrands, slope, sampled)

        def term(power: int) -> Combination:
            parts = []
            for k in range(outer.start, power - inner.start + 1):
                for j in range(inner.start, power - k + 1) if outer[k] else ():
                    pairs = product(outer[k].terms.items(), inner[j].terms.items(), indices(self.dim, power - k - j))
                    for (a, own), (b, other), index in pairs:
                        if self.law.varies(b.scale):
                            raise InputError("an estimate whose bandwidth varies with the place cannot be nested")
                        near = self.expectations.tails(a.weights) is None
                        parts.append(
                            (self._convolved if near else partial(self._spread, integrands))(a, b, other, index) * own
                        )
            return self.combinations.sum(parts)

        return Series(self.combinations, outer.start + inner.start, term)

    def _convolved(self, outer: Average, inner: Average, size: Coefficient, index: Index) -> Combination:
        """One term of ∫ outer(v) size(x + h v) inner(u − v) dv."""
        size = self.law.partial(size, index) * self.field(taylor_weight(index) * monomial(outer.widths, index))
        if not sp.Tuple(*inner.weights).has(u):
            return self.combinations.collected([(inner, size * self.field(self.expectations.moment(outer, index)))])
        part = self.combinations.collected([(replace(outer, response=inner.response), size)])
        for axis in range(self.dim):
            ratio = outer.widths[axis] / inner.widths[axis]
            weight = convolution(
                u ** index[axis] * outer.weights[axis], ratio * inner.weights[axis].xreplace({u: ratio * u})
            )
            part = self.combinations.sum(
                self.combinations.reweighted(a, axis, weight, b) for a, b in part.terms.items()
            )
        return part

    def _spread(
        self, integrands: Integrands, outer: Average, inner: Average, size: Coefficient, index: Index
    ) -> Combination:
        """The same where the outer average is over all the places: then the integral is taken about the observation."""
        size = size * self.field(outer.response)
        if self.expectations.tails(inner.weights) is not None:
            raise InputError("inside a mean(...), at(..., X) cannot hold another mean(...); keep that outside the at")
        moment = self.expectations.moment(inner, index) * taylor_weight(index) * monomial(inner.widths, index)
        if moment == 0:
            return self.combinations.zero
        value = self.law.partial(size, index) * self.field((-1) ** sum(index) * moment)
        like = self.combinations.collected([(replace(outer, response=inner.response), self.field.one)])
        return like * integrands.split(value.to_expr(marked=True), True)

    @cached_property
    def function(self) -> Series:
        return self.of(self.expansion.function)

    @cached_property
    def _first_power(self) -> int:
        if (power := self.function.first_power(highest=highest_order(self.dim) // 2)) is None:
            raise InputError("the variance vanishes to every order within reach")
        return power

    @property
    def leading(self) -> Combination:
        return self.function[self._first_power]

    @cached_property
    def _reach(self) -> int:
        """How many powers of t a covariance can lie below the product of its coefficients."""
        expansion = self.expansion
        parts = sp.Tuple(expansion.function, *(average.response for average in expansion.averages.values()))
        kernels = {each.args[1] for each in parts.atoms(Smoothed)}
        unknowns = [unknown for root in parts.atoms(Root) for unknown in root.args[2]]
        if len(kernels) > 1 and any(expansion.changes(each) or each.has(*unknowns) for each in kernels):
            raise InputError(
                "a kernel in the response whose centre is estimated must be the only one in the definition"
            )
        orders = {}
        for each in sorted(parts.atoms(Smoothed), key=lambda each: each.args[0]):
            orders[frozenset(columns_in(each))] = max(0, 2 * int(each.args[0]) + 1)
        return self.dim * (1 + parts.has(Mean)) + sum(orders.values())

    @cached_property
    def variance(self) -> Series:
        """n times the variance of the influence function."""
        influence, covariance, field = self.function, self.expectations.covariance, self.field
        start = self._first_power

        def term(power: int) -> Coefficient:
            last = power + self._reach - start
            terms = [(k, each, weight) for k in range(start, last + 1) for each, weight in influence[k].terms.items()]
            rows = []
            for place, (k, first, weight) in enumerate(terms):
                pairs = [(j, second, other) for j, second, other in terms[place:] if k + j <= last + start]
                row = [other * covariance(first, second)[power - k - j] for j, second, other in pairs]
                rows.append(weight * field.sum([*row, *row[1:]]))
            return field.sum(rows)

        square = Series(field, 2 * start - self._reach, term)
        if self.expansion.function.has(Mean) and not self.expectations.fixed_design:
            # For averages near the point, the square of the mean is of a smaller order.
            mean = self.expansion.expected(influence.since(start), self.dim)
            square = square - mean * mean
        return self.expansion.roots.at_place(square)

    @cached_property
    def variance_power(self) -> int:
        """The power of t at which the variance starts."""
        if (power := self.variance.first_power(highest=highest_order(self.dim) - self.dim)) is None:
            raise InputError("the variance vanishes to every order within reach")
        if self.expansion.matrix and power != -self.dim:
            raise InputError("with a full bandwidth matrix, the variance must be of the order 1/(n det H)")
        return power

    def variance_terms(self, power: int) -> tuple[Term, ...]:
        """A full matrix's 1/det H is left out."""
        terms = self.expansion.terms(self.variance[power])
        return tuple(Term(each.coefficient, tuple(-power for power in each.powers)) for each in terms)
