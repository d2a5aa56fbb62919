"""The expectation of one connected monomial: a simpler one, an assumed value, an integral, or else a moment.

Moments are the unknowns of the algebra, so each must have one form only.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language import OPERATORS
from vsderive.language.expectation import Expectation, WholeSample
from vsderive.verify.prover.probability import counting, integration, statistics, vectors
from vsderive.verify.prover.probability.existence import require_a_finite_size, require_a_mean
from vsderive.verify.prover.probability.indicators import Indicator, Zero, indicator, is_total
from vsderive.verify.prover.probability.sources import Model, Sources, is_condition, outermost, quantities

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra

_COPY = 10**6 + 1
MOST_PERMUTED = 4


def is_copy(index: sp.Expr) -> bool:
    """Whether it marks an independent copy of a row, which a conditional expectation averages out."""
    return isinstance(index, sp.Dummy) and index.dummy_index == _COPY


def _are_alike(model: Model, monomial: sp.Expr, given: Sources) -> bool:
    """Whether other rows could stand in for these."""
    mentioned = model.mentioned(monomial).union(*map(model.mentioned, given))
    rows = frozenset(source for source in mentioned if model.record(source).rows == "iid")
    whole = frozenset(WholeSample(row.name) for row in rows)
    others = mentioned - rows
    return (
        all(map(model.is_row, rows))
        and not any(map(model.has_independent_rows, others))
        and (model.are_independent(whole, others))
    )


def on_first_rows(model: Model, monomial: sp.Expr, given: Sources) -> sp.Expr:
    """Rows that are alike and are not given, numbered from 1. Beside given rows they are marked as copies instead."""
    fixed = model.indices(*given)
    free = [index for index in model.indices(monomial) if index not in fixed]
    if not free or not _are_alike(model, monomial, given):
        return monomial
    numbers = range(1, len(free) + len(fixed) + 1)
    labels = [sp.Dummy(f"copy{k}", dummy_index=_COPY, integer=True) if given else sp.Integer(k) for k in numbers]
    labels = [label for label in labels if label not in fixed][: len(free)]
    orders = itertools.permutations(labels) if len(free) <= MOST_PERMUTED else [tuple(labels)]
    options = {model.with_indices(monomial, dict(zip(free, order, strict=True))) for order in orders}
    return next(sp.ordered({_even(model, option) for option in options}))


def _even(model: Model, monomial: sp.Expr) -> sp.Expr:
    """A kernel is symmetric, so K(X[1] - X[2]) and K(X[2] - X[1]) get one form."""
    calls = (call for call in monomial.atoms(AppliedUndef) if call.name in model.kernels and len(call.args) == 1)
    pairs = {call: sp.expand_mul(call.args[0]) for call in calls if len(model.sources(call)) > 1}
    return monomial.xreplace({call: call.func(next(sp.ordered([u, -u]))) for call, u in pairs.items()})


def expect(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr:
    for rule in _RULES:
        if (value := rule(algebra, monomial, given)) is not None:
            return value
    return moment(algebra, monomial, given)


def moment(algebra: Algebra, monomial: sp.Expr, given: Sources) -> Expectation:
    require_a_mean(algebra, monomial)
    return _moment(monomial, given)


def _moment(monomial: sp.Expr, given: Sources) -> Expectation:
    def is_operator(part: sp.Basic) -> bool:
        return isinstance(part, sp.Sum | sp.Product | sp.Integral)

    exponentials, others = sp.sift(sp.Mul.make_args(monomial), lambda f: isinstance(f, sp.exp), binary=True)
    joined = sp.Mul(*others, sp.exp(sp.Add(*(factor.exp for factor in exponentials))))
    return Expectation(joined.replace(is_operator, counting.renamed), given)


def _where_equal(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Beside the indicator of X = c, X is c."""
    for factor in sp.Mul.make_args(monomial):
        for variable in algebra.model.sources(factor) if isinstance(factor, Zero) else ():
            coefficients = algebra.terms(factor.args[0], given)
            if set(coefficients) - {1} == {variable} and coefficients[variable].is_Number:
                place = -coefficients.get(sp.S.One, sp.S.Zero) / coefficients[variable]
                rest = sp.Mul(*(other for other in sp.Mul.make_args(monomial) if other != factor))
                if (value := _at(rest, variable, place)) not in (None, rest):
                    return algebra.expect(factor * value, given)
    return None


def _at(expression: sp.Expr, variable: sp.Basic, place: sp.Expr) -> sp.Expr | None:
    """The expression for one outcome of a variable, which leaves the expectations inside it as they are."""
    value = expression.xreplace({node: node for node in outermost(expression)} | {variable: place})
    return None if value.has(sp.nan, sp.zoo) else value


def _two_valued(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Any function of a variable that is 0 or 1 is linear in it. So is the exponential of an indicator."""
    for variable in sp.ordered(filter(algebra.model.is_variable, algebra.model.sources(monomial) - given)):
        if algebra.model.record(variable).is_two_valued:
            zero, one = (_at(monomial, variable, sp.Integer(place)) for place in (0, 1))
            if zero is not None and one is not None and zero != one and monomial != variable * one:
                return algebra.expect(variable * one + (1 - variable) * zero, given)
    for factor in (
        each for each in sp.Mul.make_args(monomial) if isinstance(each, sp.exp) and not each.has(*OPERATORS)
    ):
        for step in sp.ordered(step for step in factor.atoms(Indicator) if not algebra.model.is_known(step, given)):
            zero, one = (_at(factor, step, sp.Integer(place)) for place in (0, 1))
            if zero is not None and one is not None and zero != one:
                return algebra.expect(monomial / factor * (step * one + (1 - step) * zero), given)
    return None


def _complement(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Of P(X > t) and P(X <= t), only one is kept."""
    factors = sp.Mul.make_args(monomial)
    for factor in factors:
        if isinstance(factor, Indicator) and not factor.is_preferred and is_total(monomial):
            rest = sp.Mul(*(other for other in factors if other != factor))
            return algebra.expect(rest * (1 - factor.complement), given)
    return None


def _conditional_nodes(monomial: sp.Expr) -> list[sp.Basic]:
    return [node for node in outermost(monomial) if quantities(node) and not any(map(is_condition, node.given))]


def _tower(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """E(g(X) E(Y | X)) is E(g(X) Y)."""
    nodes = _conditional_nodes(monomial)
    for node in set(nodes) & set(sp.Mul.make_args(monomial)):
        finer = quantities(node)
        is_alone = sum(quantities(other) == finer for other in nodes) == 1
        if is_alone and all(algebra.model.is_known(part, finer) for part in [monomial / node, *given]):
            return algebra.expect(monomial / node * node.body, given)
    return None


def _given_more(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """The other way, where the monomial has a conditional expectation already, or one of those is assumed."""

    def is_coarser(option: Sources) -> bool:
        return all(algebra.model.is_known(part, given) for part in option)

    present = {quantities(node) | given for node in _conditional_nodes(monomial)}
    for finer in present:
        if (
            not is_coarser(finer)
            and not algebra.model.is_known(monomial, finer)
            and all(finer <= other for other in present)
        ):
            require_a_finite_size(algebra, monomial, given)
            return algebra.expect(algebra.expect(monomial, finer), given)
    for finer in _assumed_givens(algebra, monomial):
        if not is_coarser(finer) and not algebra.model.is_known(monomial, finer | given):
            inner = algebra.expect(monomial, finer | given)
            if set(_conditional_nodes(inner)) <= set(_conditional_nodes(monomial)):
                require_a_finite_size(algebra, monomial, given)
                return algebra.expect(inner, given)
    return None


def _assumed_givens(algebra: Algebra, monomial: sp.Expr) -> Iterator[Sources]:
    model = algebra.model
    for finer in dict.fromkeys(filter(None, map(quantities, algebra.rules))):
        rows = model.indices(*finer)
        if len(rows) == 1 and (indices := model.indices(monomial)):
            yield frozenset(model.with_indices(part, {rows[0]: index}) for part in finer for index in indices)
        else:
            yield finer


def rule_key(model: Model, node: Expectation) -> tuple[Expectation, dict[sp.Expr, sp.Expr]]:
    """A conditional moment of any row as that of the first, with the change of indices."""
    given = quantities(node)
    rows = model.indices(*given)
    if len(rows) != 1 or len(given) != len(node.given) or not _are_alike(model, node.body, given):
        return node, {}
    change = {rows[0]: sp.S.One}
    return Expectation(model.with_indices(node.body, change), (model.with_indices(g, change) for g in given)), change


def _assumed(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    if not algebra.rules:
        return None
    key, change = rule_key(algebra.model, _moment(monomial, given))
    if key not in algebra.rules:
        return _assumed_of_any_row(algebra, _moment(monomial, given))
    value = algebra.model.with_indices(algebra.rules[key], {new: old for old, new in change.items()})
    return algebra.normal(value)


def _assumed_of_any_row(algebra: Algebra, node: Expectation) -> sp.Expr | None:
    """A rule on X[k], with k another index, wherever that meets the conditions on k."""
    model = algebra.model
    indices = {row.args[0] for row in model.mentioned(node.body) if model.is_row(row)}
    for rule, value in algebra.rules.items():
        own = list(sp.ordered(rule.free_symbols & algebra.roaming))
        for choice in itertools.product(sp.ordered(indices), repeat=len(own)) if own else ():
            change = dict(zip(own, choice, strict=True))
            if rule.xreplace(change) == node and not value.xreplace(change).has(node):
                conditions = [each for symbol in own for each in algebra.context.conditions_on(symbol)]
                conditions += [fact for fact in algebra.context.facts if fact.has(*own) and not model.sources(fact)]
                conditions += [sp.Ne(*pair) for pair in _meant_apart(model, rule, value)]
                if (applies := sp.Mul(*(indicator(each.xreplace(change)) for each in conditions))) != 0:
                    algebra.assume(f"What is assumed of one {', '.join(map(str, own))} holds for each.")
                    return applies * algebra.normal(value.xreplace(change)) + (1 - applies) * node
    return None


def _meant_apart(model: Model, rule: Expectation, value: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The i and j of Cov(X[i], X[j]) == c. A value such as r**Abs(i - j) or V[i, j] covers i = j too."""
    links = [part.free_symbols for part in value.atoms(sp.Function, sp.Min, sp.Max, MatrixElement)]
    for first, second in itertools.combinations(filter(model.is_row, model.mentioned(rule.body)), 2):
        if first.func == second.func and not any((first * second).free_symbols <= link for link in links):
            yield first.args[0], second.args[0]


def _by_symmetry(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Among alike rows, each term has an equal share of a sum that is given or divided by."""
    model, factors = algebra.model, sp.Mul.make_args(monomial)
    single = [factor for factor in factors if not factor.has(sp.Sum)]
    indices, whole = model.indices(*single), sp.Tuple(*given, *(set(factors) - set(single)))
    sums = list(sp.ordered(whole.atoms(sp.Sum)))
    if len(indices) != 1 or len({total.limits[0][1:] for total in sums}) != 1 or whole.has(Expectation):
        return None
    if not all(model.record(source).rows == "iid" for source in model.sources_of([monomial, *given])):
        return None
    (_, low, high), is_each = sums[0].limits[0], [_has_one_term_a_row(model, total) for total in sums]
    is_inside = algebra.context.is_nonnegative(indices[0] - low) and algebra.context.is_nonnegative(high - indices[0])
    if not all(is_each) or not is_inside or model.sources(whole.xreplace(dict.fromkeys(sums, sp.Dummy()))):
        return None
    for total in sums:
        if model.with_indices(total.function, {total.variables[0]: indices[0]}) == sp.Mul(*single):
            if not (monomial * total == sp.Mul(*single) and total.function.is_positive):  # that lies in (0, 1]
                require_a_mean(algebra, monomial)
            share = total * monomial / sp.Mul(*single)
            return share / (high - low + 1) if model.is_known(share, given) else None
    return None


def _has_one_term_a_row(model: Model, total: sp.Sum) -> bool:
    """Whether it is a sum of one function over the rows, in which the index has no other part."""
    if len(total.limits) != 1 or model.sources_of(total.limits[0][1:]) or total.has(sp.oo):
        return False
    rows = model.sources(total.function)
    is_own = all(model.is_row(row) and row.args[0] == total.variables[0] for row in rows)
    return is_own and not total.function.xreplace(dict.fromkeys(rows, sp.Dummy())).has(*total.variables)


_RULES = (
    _where_equal,
    _two_valued,
    _tower,
    integration.under_a_law,
    statistics.under_a_normal_sum,
    statistics.under_a_sample_sum,
    _complement,
    _assumed,
    _given_more,
    integration.given_its_place,
    integration.by_bayes,
    statistics.given_a_normal_sum,
    _by_symmetry,
    vectors.of_scalar,
)
