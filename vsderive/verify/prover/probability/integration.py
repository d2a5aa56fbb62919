"""Under a law, an expectation is an integral or a sum."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef

from vsderive.language.expectation import EXPECTATIONS, Expectation, Law, WholeSample, expectation
from vsderive.verify.prover.algebra.normal_form import simplified
from vsderive.verify.prover.calculus.closed_forms import closed_form
from vsderive.verify.prover.core import Goal, NoProof
from vsderive.verify.prover.probability import counting
from vsderive.verify.prover.probability.existence import MOMENTS_EXIST, require_a_finite_size, require_a_mean
from vsderive.verify.prover.probability.indicators import (
    Indicator,
    Nonzero,
    Zero,
    with_indicators,
    without_indicators,
)
from vsderive.verify.prover.probability.sources import Model, Sources, outermost

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra

MOST_OUTCOMES = 12


def is_continuous(algebra: Algebra, source: sp.Basic) -> bool:
    law = algebra.model.record(source).law
    return law is not None and not law.variable.is_integer


def pinned_place(algebra: Algebra, condition: sp.Basic) -> tuple[sp.Basic, sp.Expr] | None:
    """X and x, for a condition X = x where X has a density. That is no event, but a value of E(... | X)."""
    for variable, place in (condition.args, condition.args[::-1]) if isinstance(condition, sp.Eq) else ():
        if algebra.model.is_variable(variable) and not algebra.model.sources(place):
            return (variable, place) if is_continuous(algebra, variable) else None
    return None


def at_place(algebra: Algebra, expression: sp.Expr, variable: sp.Basic, place: sp.Expr) -> sp.Expr:
    """A function of a random variable, at one of its values."""
    changes = {variable: place}
    for node in outermost(expression):
        changes[node] = node
        if variable in node.given:
            given = {*node.given} - {variable} | {sp.Eq(variable, place, evaluate=False)}
            pinned = expectation(at_place(algebra, node.body, variable, place), given)
            changes[node] = algebra.rules.get(pinned, pinned)
        elif {variable, WholeSample(variable.name)} & algebra.model.sources(node):
            raise NoProof("a conditional expectation depends on the variable through something else")
    return expression.xreplace(changes)


def _with_laws(algebra: Algebra, monomial: sp.Expr, given: Sources) -> Iterator[tuple[sp.Basic, Law, Sources]]:
    """Each variable with a law that is not given, and all else that the expectation involves."""
    model = algebra.model
    everything = model.sources_of([monomial, *given])
    for variable in sp.ordered(model.sources(monomial) - model.sources_of(given)):
        law = model.record(variable).law
        is_plain = model.is_variable(variable) and WholeSample(variable.name) not in everything
        if law is not None and is_plain and not isinstance(variable, sp.MatrixSymbol):
            yield variable, law, everything - {variable}


def under_a_law(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Integrate out a variable that is independent of the rest. A law with random parameters holds given those."""
    for variable, law, others in _with_laws(algebra, monomial, given):
        place = sp.Dummy("t", **law.variable.assumptions0)
        if parents := algebra.model.sources(law.parameters):
            if others <= parents:
                inner = integral(algebra, at_place(algebra, monomial, variable, place), place, law)
                if not algebra.model.is_known(law.parameters, given):
                    require_a_finite_size(algebra, monomial, given)
                if not inner.has(sp.Integral, sp.Sum):
                    return algebra.expect(inner, given)
                if not algebra.model.is_known(law.parameters, given):
                    require_a_mean(algebra, monomial)
                return Expectation(inner, given)
        elif algebra.model.are_independent(frozenset([variable]), others):
            if others - algebra.model.sources_of(given):
                require_a_finite_size(algebra, monomial, given)
            with algebra.between(place, law.low, law.high):
                inner = algebra.expect(at_place(algebra, monomial, variable, place), given)
            return integral(algebra, inner, place, law)
    return None


def given_its_place(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """E(g) is the integral of E(g | X = t), which helps only where the claim speaks of those."""
    model = algebra.model
    for variable in algebra.pinned if not given else ():
        if model.is_row(variable) and len(indices := model.indices(monomial)) == 1:
            variable = variable.func(*indices)
        law, sources = model.record(variable).law, model.sources(monomial)
        if law is None or model.sources(law.parameters) or model.are_independent(frozenset([variable]), sources):
            continue
        require_a_finite_size(algebra, monomial, given)
        place = sp.Dummy("t", **law.variable.assumptions0)
        inner = at_place(algebra, algebra.expect(monomial, frozenset([variable])), variable, place)
        return integral(algebra, inner, place, law)
    return None


def integral(algebra: Algebra, body: sp.Expr, place: sp.Symbol, law: Law) -> sp.Expr:
    """The mean of the body over `place`. Under a named law it is shown to exist."""
    density = with_indicators(law.density).xreplace({law.variable: place})
    if place.is_integer and (law.high - law.low).is_Integer and law.high - law.low < MOST_OUTCOMES:
        outcomes = [law.low + step for step in range(law.high - law.low + 1)]
        total = sp.Add(*((body * density).xreplace({place: outcome}) for outcome in outcomes))
        if total.has(sp.nan, sp.zoo):
            raise NoProof("the quantity has no value at some outcome")
        return total
    if not place.is_integer:
        points = [step for step in body.atoms(Zero, Nonzero) if step.args[0].diff(place).is_nonzero]
        body = body.xreplace({step: sp.Integer(isinstance(step, Nonzero)) for step in points if _is_line(step, place)})
    parts = algebra.terms_in(body, place)
    operator = sp.Sum if place.is_integer else sp.Integral

    def mean(part: sp.Expr) -> sp.Expr:
        if not law.family and _may_cancel(density, part):
            _require_a_positive_density(algebra, law, density)
        if law.family and (size := _envelope(part, place)) != part:
            _worked_out(algebra, operator(size * density, (place, law.low, law.high)))
        return sp.S.One if part == 1 else _worked_out(algebra, operator(part * density, (place, law.low, law.high)))

    return sp.Add(*(weight * mean(part) for part, weight in parts.items()))


def _may_cancel(density: sp.Expr, part: sp.Expr) -> bool:
    """Whether a divisor holds the density, and may be 0 where that is."""
    divisors = (power.base for power in part.atoms(sp.Pow) if not power.exp.is_positive)
    calls = {call: sp.S.Zero for call in part.atoms(density.func) if call.has(*density.args)}
    return any(
        each.has(*calls) and (each.has(sp.Derivative) or not each.xreplace(calls).is_nonzero) for each in divisors
    )


def _is_any_point(algebra: Algebra, place: sp.Expr, law: Law) -> bool:
    """As the x of f(x) > 0 is, unless a label, a range or a relation singles it out."""
    if not (place.is_Symbol and place.name.isalpha()) or place.is_integer or algebra.model.sources(place):
        return False
    context = algebra.context
    bounds, own = context.bounds(place), (fact for fact in context.facts if fact.has(place))
    ends = ((bounds.low, law.low), (bounds.high, law.high))
    is_free = all(any(call.has(place) for call in fact.atoms(AppliedUndef)) for fact in own)
    return is_free and all(end.is_infinite or end == wanted for end, wanted in ends)


def _require_a_positive_density(algebra: Algebra, law: Law, density: sp.Expr) -> None:
    """Where it is 0 no outcome lies, but an integral from which it has cancelled would count that part too."""
    calls = (fact.gts for fact in algebra.context.facts if isinstance(fact, sp.Gt | sp.Lt) and fact.lts == 0)
    places = (call.args[0] for call in calls if call.func == density.func)
    if not (declared := algebra.context.declaration(density.func)) or not declared.positive:
        if not any(_is_any_point(algebra, place, law) for place in places):
            raise NoProof("the density may be 0 on an interval")
        algebra.assume(f"{density.func} is positive throughout its range.")


def _envelope(monomial: sp.Expr, place: sp.Symbol) -> sp.Expr:
    """A mean must converge absolutely. This bounds a monomial that may keep changing its sign, and is any other."""
    steady, waves = sp.sift(sp.Mul.make_args(monomial), lambda factor: not _may_oscillate(factor, place), binary=True)
    sizes = []
    for base, exponent in (wave.as_base_exp() for wave in waves):
        if place not in base.free_symbols and not _may_oscillate(exponent, place):
            sizes.append(sp.Abs(base) ** sp.re(exponent))
        elif not (isinstance(base, (sp.sin, sp.cos, Indicator)) and exponent.is_positive and not base.has(sp.I)):
            sizes.append(sp.Abs(base**exponent))
    return sp.Mul(*steady, *sizes)


def _may_oscillate(expression: sp.Expr, place: sp.Symbol) -> bool:
    moving = [part for part in expression.atoms(sp.Function, sp.Pow) if place in part.free_symbols]
    alternates = any(part.is_Pow and place in part.exp.free_symbols and not part.base.is_nonnegative for part in moving)
    return alternates or expression.has(sp.I) or not all(part.is_Pow or isinstance(part, _STEADY) for part in moving)


_STEADY = (Indicator, AppliedUndef, sp.exp, sp.log, sp.Abs, sp.sign, sp.erf, sp.erfc, sp.gamma, sp.factorial)


def _is_line(step: sp.Expr, place: sp.Symbol) -> bool:
    return bool(step.args[0].is_polynomial(place)) and not step.args[0].diff(place).has(place)


def _worked_out(algebra: Algebra, operator: sp.Expr) -> sp.Expr:
    operator = counting.renamed(operator)
    nodes = set(outermost(operator))
    if any(node.has(*operator.variables) for node in nodes):
        algebra.assume(MOMENTS_EXIST)
        return operator
    if any(part.has(*operator.variables) for part in operator.atoms(AppliedUndef)):
        return operator
    unknowns = {node: sp.Dummy("m", real=True) for node in nodes}
    context = algebra.context
    for node in (node for node in nodes if isinstance(node.body, Indicator)):
        context = context.with_variable(unknowns[node], 0, 1)
    value = closed_form(without_indicators(operator.xreplace(unknowns)), context)
    is_open = value.has(sp.Integral, sp.Sum, sp.oo, -sp.oo, sp.zoo, sp.nan)
    if is_open and not algebra.ask(Goal.exists(value, context)):
        raise NoProof("an expectation is not shown to exist")
    return with_indicators(value).xreplace({unknown: node for node, unknown in unknowns.items()})


def is_plain_parameter(model: Model, source: sp.Basic, law: Law) -> bool:
    """Whether it is one number, for which a value can be put wherever the law shows it."""
    return model.is_variable(source) and not source.is_Matrix and not law.parameters.has(*EXPECTATIONS)


def by_bayes(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Given a variable whose law has a random parameter, the likelihood weighs each value of that parameter."""
    model, sources = algebra.model, algebra.model.sources(monomial)
    if len(given) != 1 or not all(map(model.is_variable, given)) or len(sources - given) != 1:
        return None
    (seen,), (parameter,) = given, sources - given
    law, prior = model.record(seen).law, model.record(parameter).law
    if not law or not prior or model.sources(law.parameters) != {parameter} or monomial.has(Expectation):
        return None
    if model.sources_of([prior.parameters, law.low, law.high]) or not is_plain_parameter(model, parameter, law):
        return None
    place = sp.Dummy("t", **prior.variable.assumptions0)
    likelihood = law.density.xreplace({law.variable: seen, parameter: place})
    top = integral(algebra, monomial.xreplace({parameter: place}) * likelihood, place, prior)
    value = top / integral(algebra, likelihood, place, prior)
    return None if value.has(sp.Integral, sp.Sum, Indicator) else simplified(value, algebra.context)
