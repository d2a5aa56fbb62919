"""What the assumptions say of random variables: the values of moments, and one variable in terms of others."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language.expectation import EXPECTATIONS, Expectation, MatrixExpectation
from vsderive.verify.prover.core import Ask, Context, NoProof
from vsderive.verify.prover.probability import integration
from vsderive.verify.prover.probability.algebra import Algebra
from vsderive.verify.prover.probability.indicators import with_indicators
from vsderive.verify.prover.probability.monomials import rule_key
from vsderive.verify.prover.probability.sources import Model, outermost, quantities


def model_of(context: Context) -> Model:
    if (scope := context.scope) is None:
        return Model({}, (), set())
    return Model(scope.random, scope.independence, set(filter(scope.is_kernel, scope.functions)))


def _has_moment_bounds(context: Context) -> list[sp.Symbol]:
    return [symbol for symbol, bounds in context.ranges if sp.Tuple(bounds.low, bounds.high).has(*EXPECTATIONS)]


def moment_facts(context: Context) -> list[sp.Basic]:
    bounds = [each for symbol in _has_moment_bounds(context) for each in context.conditions_on(symbol)]
    return [fact for fact in (*context.facts, *bounds) if fact.has(*EXPECTATIONS)]


def without_moments(context: Context) -> Context:
    """The context as the other methods may see it."""
    for symbol in _has_moment_bounds(context):
        bounds = context.bounds(symbol)
        low, high = (
            far if end.has(*EXPECTATIONS) else end for end, far in ((bounds.low, -sp.oo), (bounds.high, sp.oo))
        )
        context = context.with_bounds(symbol, replace(bounds, low=low, high=high))
    return context.keeping(lambda fact: not fact.has(*EXPECTATIONS))


def givens_in(expression: sp.Basic) -> frozenset[sp.Basic]:
    return frozenset(part for node in expression.atoms(*EXPECTATIONS) for part in node.given)


class Setting:
    """The algebra under a context's assumptions. `facts` are those on moments that did not become rules.

    `givens` and `free` are the conditions and the free variables of the goal.
    """

    def __init__(self, context: Context, ask: Ask, givens: frozenset[sp.Basic], free: frozenset[sp.Basic]) -> None:
        model, stated = model_of(context), moment_facts(context)
        self.algebra = algebra = Algebra(model, without_moments(context), ask)
        givens |= givens_in(sp.Tuple(*stated))
        places = (integration.pinned_place(algebra, part) for part in givens)
        algebra.pinned = list(sp.ordered({place[0] for place in places if place}))
        self._definitions = dict(_definitions(model, algebra.context, {s.name for s in model.sources_of(givens)}))
        self.written = [self.prepared(fact) for fact in stated]
        others = [fact for fact in sorted(self.written, key=_simplest_first) if not _becomes_a_rule(algebra, fact)]
        self.facts = []
        for fact in others:
            with suppress(NoProof):  # an assumption that is left out can only cost a proof
                self.facts.append(self._normal_fact(fact))
        rows = (row for node in algebra.rules for row in model.sources(node.body) if model.is_row(row))
        indices = {row.args[0] for row in rows if model.record(row).rows != "iid" and row.args[0].is_Symbol}
        tied = sp.Tuple(*(end for _, bounds in context.ranges for end in (bounds.low, bounds.high))).free_symbols
        tied |= model.parameters | sp.Tuple(*(context.scope.limits if context.scope else ())).free_symbols
        for fact in self.written:  # an index is free to move only if each assumption on it is about its row
            tied |= fact.free_symbols - {row.args[0] for row in fact.atoms(AppliedUndef) if model.is_row(row)}
        algebra.roaming = {index for index in indices - free - tied if not model.sources(index)}
        algebra.forget()

    def prepared(self, expression: sp.Basic) -> sp.Basic:
        for head, value in self._definitions.items():
            expression = (
                expression.replace(head, value) if isinstance(head, type) else expression.xreplace({head: value})
            )
        return with_indicators(expression)

    def normal(self, expression: sp.Basic) -> sp.Basic:
        return self.algebra.normal(self.prepared(expression))

    def _normal_fact(self, fact: sp.Basic) -> sp.Basic:
        if fact.is_Relational:
            return fact.func(*map(self.algebra.normal, fact.args), evaluate=False)
        return self.algebra.normal(fact)


def _definitions(model: Model, context: Context, given: set[str]) -> Iterator[tuple[object, object]]:
    """Each assumption such as Y == a + b*X + e, where nothing else is known of Y. One row speaks for all."""
    taken = given.union(*(group for statement in model.independence for group in statement))
    for fact in context.facts:
        for variable, value in (fact.args, fact.args[::-1]) if isinstance(fact, sp.Eq) else ():
            sources = model.sources(value)
            if not model.is_variable(variable) or variable.name in taken or model.record(variable).law:
                continue
            if variable.name in {source.name for source in sources}:
                continue
            if not model.is_row(variable):
                yield variable, value
            elif all(
                model.is_row(s) and s.args == variable.args and model.record(s).rows == "iid"
                for s in {variable, *sources}
            ):
                yield (
                    variable.func,
                    lambda index, old=variable.args[0], value=value: model.with_indices(value, {old: index}),
                )
            else:
                continue
            taken.add(variable.name)
            break


def _simplest_first(fact: sp.Basic) -> tuple[int, int]:
    """Conditional moments come first, since they may decide the others."""
    nodes = fact.atoms(*EXPECTATIONS)
    return -max((len(node.given) for node in nodes), default=0), sum(sp.count_ops(node.body) + 1 for node in nodes)


def _becomes_a_rule(algebra: Algebra, fact: sp.Basic) -> bool:
    """Solve an equation for its highest moment."""
    if not isinstance(fact, sp.Eq):
        return False
    try:
        gap = algebra.normal(fact.lhs) - algebra.normal(fact.rhs)
    except NoProof:
        return False
    solutions = _for_a_matrix(gap) if isinstance(gap, sp.MatrixExpr) else _for_a_number(algebra, gap)
    for node, value in solutions:
        if algebra.model.is_known(value, quantities(node)) and not value.has(node):
            key, change = rule_key(algebra.model, node) if isinstance(node, Expectation) else (node, {})
            algebra.add_rule(key, algebra.model.with_indices(value, change))
            return True
    return False


def _highest_first(expression: sp.Basic) -> list[sp.Basic]:
    def height(node: sp.Basic) -> tuple:
        degree = sum(abs(k) if k.is_Rational else 1 for _, k in (f.as_base_exp() for f in sp.Mul.make_args(node.body)))
        return len(node.given), sp.count_ops(node.body) + degree, sp.default_sort_key(node)

    return sorted(set(outermost(expression)), key=height, reverse=True)


def _for_a_number(algebra: Algebra, gap: sp.Expr) -> Iterator[tuple[sp.Basic, sp.Expr]]:
    top = sp.together(gap).as_numer_denom()[0] if gap.has(sp.Pow) and not gap.has(sp.Sum, sp.Integral) else gap
    for node in _highest_first(top):
        unknown = sp.Dummy(real=True)
        if isinstance(node, MatrixExpectation) or any(part.has(node) for part in top.atoms(sp.Sum, sp.Integral)):
            continue
        parts = algebra.terms_in(top.xreplace({other: other for other in outermost(top)} | {node: unknown}), unknown)
        slope = parts.get(unknown, sp.S.Zero)
        if set(parts) - {1} == {unknown} and not slope.has(Expectation) and algebra.context.is_nonzero(slope):
            yield node, sp.expand_mul(-parts.get(sp.S.One, 0) / slope, deep=False)


def _for_a_matrix(gap: sp.MatrixExpr) -> Iterator[tuple[sp.Basic, sp.Expr]]:
    gap = gap.doit().expand().doit()
    for node in _highest_first(gap):
        for term in gap.args if isinstance(gap, sp.MatAdd) else [gap]:
            scale, matrix = term.as_coeff_mmul()
            if scale.is_Number and matrix.doit() in (node, node.T):
                value = ((term - gap) / scale).doit().expand().doit()
                yield node, value if matrix.doit() == node else value.T
