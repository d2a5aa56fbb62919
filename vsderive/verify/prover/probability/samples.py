"""The expectation of a monomial that holds sums, products or integrals over random terms.

A multiple sum over a sample splits by which of its indices coincide. Within each such pattern the rows are distinct,
and so independent.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp

from vsderive.language.expectation import WholeSample
from vsderive.verify.prover.core import NoProof
from vsderive.verify.prover.probability import counting, operators, statistics
from vsderive.verify.prover.probability.counting import Guarded, Range
from vsderive.verify.prover.probability.existence import require_a_finite_size
from vsderive.verify.prover.probability.monomials import is_copy
from vsderive.verify.prover.probability.sources import Sources

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra

MOST_INDICES = 6
EXCHANGE = "An expectation may be taken inside an integral."


def expect(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr:
    for rule in (_under_a_known_sum, _given_the_count, _inside_an_integral, _over_a_product):
        if (value := rule(algebra, monomial, given)) is not None:
            return value
    parts = []
    for ranges, weight, product in _opened(algebra, monomial, given):
        patterns = _by_pattern(algebra, product, given, counting.guarded(weight), ranges)
        total = counting.summed(patterns, ranges, algebra.known, algebra.model)
        parts.append(algebra.normal(total) if ranges and algebra.roaming else total)  # equal indices give new moments
    return sp.Add(*parts)


def _powers(monomial: sp.Expr, kinds: type | tuple[type, ...]) -> Iterator[sp.Expr]:
    """The factors of these kinds, alone or to a positive whole power."""
    for factor in sp.Mul.make_args(monomial):
        base, exponent = factor.as_base_exp()
        if isinstance(base, kinds) and exponent.is_Integer and exponent > 0:
            yield base


def _ends(operator: sp.Expr) -> list[sp.Expr]:
    return [end for _, *ends in operator.limits for end in ends]


def _is_finite(operator: sp.Expr) -> bool:
    return not any(end.is_infinite for end in _ends(operator))


def _opened(algebra: Algebra, monomial: sp.Expr, given: Sources) -> Iterator[tuple[list[Range], sp.Expr, sp.Expr]]:
    """A product of sums as multiple sums: their ranges, the innermost first, with a weight and a monomial."""
    for total in _powers(monomial, sp.Sum):
        if _is_finite(total) and all(algebra.model.is_known(end, given) for end in _ends(total)):
            body, ranges = operators.with_new_variables(total)
            for inner, weight in algebra.terms(monomial / total * body, given).items():
                for deeper, factor, product in _opened(algebra, inner, given):
                    yield [*deeper, *ranges], weight * factor, product
            return
    yield [], sp.S.One, monomial


def _by_pattern(algebra: Algebra, monomial: sp.Expr, given: Sources, weight: Guarded, ranges: list[Range]) -> Guarded:
    model, weight = algebra.model, list(weight)
    indices = [index for index in model.indices(monomial, *given) if not is_copy(index)]
    if len(indices) > MOST_INDICES or not all(index.is_integer for index in indices):
        raise NoProof("there are too many rows to tell apart")
    known = algebra.known | counting.within(ranges)
    for classes, exactly in counting.coincidences(indices):
        if occurs := counting.times(weight, exactly, known):
            first = {index: members[0] for members in classes for index in members[1:]}
            merged = frozenset(model.with_indices(part, first) for part in given)
            value = algebra.of_distinct_rows(model.with_indices(monomial, first), merged)
            yield from counting.times(occurs, counting.guarded(value), known)


def _under_a_known_sum(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Opening a sum would part it from a function of the same sum. For a high power, it is slow."""
    powers = [factor.as_base_exp()[1] for factor in sp.Mul.make_args(monomial) if any(_powers(factor, sp.Sum))]
    is_polynomial = len(powers) == sum(factor.has(sp.Sum) for factor in sp.Mul.make_args(monomial))
    if not powers or (is_polynomial and sum(powers) <= 2):
        return None
    if len(algebra.model.indices(monomial)):  # a row beside the sum may be one of its terms
        return None
    value = statistics.under_a_normal_sum(algebra, monomial, given)
    return value if value is not None or is_polynomial else statistics.under_a_sample_sum(algebra, monomial, given)


def _given_the_count(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """For a random number of terms that is independent of them, first hold that number fixed (Wald)."""
    model = algebra.model
    ends = [end for part in _powers(monomial, (sp.Sum, sp.Product)) for end in _ends(part)]
    counts = model.sources_of(end for end in ends if not model.is_known(end, given))
    if not counts or given or not all(map(model.is_variable, counts)):
        return None
    if not model.are_independent(counts, model.sources(monomial) - counts, distinct_rows=False):
        return None
    require_a_finite_size(algebra, monomial, given)
    inner = algebra.expect(monomial, counts)
    return None if inner.has(sp.Sum, sp.Product) else algebra.expect(inner)


def _inside_an_integral(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Fubini's theorem. Under a known law nothing can be taken for granted, so there it needs Tonelli's condition."""
    model = algebra.model
    for operator in _powers(monomial, sp.Integral):
        if not all(model.is_known(end, given) for end in _ends(operator)):
            continue
        body, ranges = operators.with_new_variables(operator)
        body *= monomial / operator
        if not body.is_nonnegative:
            if any((law := model.record(source).law) and law.family for source in model.sources(body)):
                continue
            algebra.assume(EXCHANGE)
        with operators.inside(algebra, ranges):
            return operator.func(algebra.expect(body, given), *ranges)
    return None


def _over_a_product(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """A product with one factor for each row, or the exponential of a sum, has the product of their expectations."""
    model = algebra.model
    found = [_as_product(factor) for factor in sp.Mul.make_args(monomial)]
    if not all(found):
        return None
    products = [product for product in found if product]
    if any(a[1][1:] != b[1][1:] for a, b in itertools.pairwise(products)):
        return None
    index, low, high = products[0][1]
    body = sp.Mul(*(factor.xreplace({bounds[0]: index}) for factor, bounds in products))
    is_one_row = all(model.has_independent_rows(s) and s.args == (index,) for s in model.sources(body))
    if not is_one_row or not model.is_known(sp.Tuple(low, high), given) or (high - low).is_infinite:
        return None
    if not algebra.context.is_nonnegative(high - low + 1):  # a product that runs backwards may divide
        return None
    designs = frozenset(
        part for part in given if isinstance(part, WholeSample) and model.record(part).rows != "dependent"
    )
    samples = designs | {WholeSample(row.name) for row in model.sources(body)}
    if not model.are_independent(samples, model.sources_of(given - designs)):
        return None
    each = algebra.expect(body, designs)
    return sp.Product(each, (index, low, high)) if each.has(index) else each ** (high - low + 1)


def _as_product(factor: sp.Expr) -> tuple[sp.Expr, Range] | None:
    base, exponent = factor.as_base_exp()
    if isinstance(base, sp.Product) and len(base.limits) == 1 and exponent.is_Integer:
        body, (bounds,) = operators.with_new_variables(base)
        return body**exponent, bounds
    totals = [part for part in sp.Mul.make_args(exponent) if isinstance(part, sp.Sum)]
    if len(totals) == 1 and len(totals[0].limits) == 1 and base.is_positive:
        body, (bounds,) = operators.with_new_variables(totals[0])
        return base ** (exponent / totals[0] * body), bounds
    return None
