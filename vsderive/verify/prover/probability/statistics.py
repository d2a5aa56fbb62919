"""Statistics whose laws are known: linear forms in normal variables, and the sum or the scatter of a sample."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from vsderive.language import Scope
from vsderive.language.expectation import EXPECTATIONS, Expectation, Law, WholeSample
from vsderive.language.families import FAMILIES, SUMS
from vsderive.verify.prover.core import Goal, outer_operators
from vsderive.verify.prover.probability.indicators import is_total, without_indicators
from vsderive.verify.prover.probability.integration import integral
from vsderive.verify.prover.probability.sources import Model, Sources, outermost, quantities

if TYPE_CHECKING:
    from vsderive.verify.prover.probability.algebra import Algebra


@cache
def _general_law(text: str, names: tuple[str, ...]) -> Law:
    law = Scope({name: "integer" if name in ("count", "n") else "real" for name in names} | {"z": text}).random["z"].law
    assert law is not None
    return law


def named_law(text: str, **values: sp.Expr) -> Law:
    """Such as named_law("ChiSquared(k)", k=n - 1)."""
    law = _general_law(text, tuple(values))
    return law.xreplace({symbol: values[symbol.name] for symbol in law.parameters.free_symbols})


def are_jointly_normal(model: Model, sources: Sources) -> bool:
    laws, names = [model.record(s).law for s in sources], frozenset(WholeSample(s.name) for s in sources)
    are_normal = all(law and law.family == "Normal" and not model.sources(law.parameters) for law in laws)
    return bool(sources) and are_normal and len(model.blocks(names)) == len(names)


def is_linear(algebra: Algebra, expression: sp.Expr) -> bool:
    model = algebra.model

    def is_term(part: sp.Expr) -> bool:
        if isinstance(part, sp.Sum):
            ends = sp.Tuple(*(end for _, *pair in part.limits for end in pair))
            return not ends.has(sp.oo) and not model.sources(ends) and is_linear(algebra, part.function)
        if isinstance(part, sp.Trace | MatrixElement):
            return is_linear(algebra, part.args[0]) and not model.sources_of(part.args[1:])
        return part == 1 or (model.is_variable(part) and not model.sources_of(part.args))

    if isinstance(expression, sp.MatrixExpr):
        return _degree(model, expression) <= 1
    return all(map(is_term, algebra.terms(expression)))


def _degree(model: Model, expression: sp.Basic) -> float:
    if isinstance(expression, sp.MatrixSymbol) or not model.sources(expression):
        return len(model.sources(expression))
    degrees = [_degree(model, part) for part in expression.args]
    if isinstance(expression, sp.Add | sp.Transpose | sp.Trace):
        return max(degrees)
    return sum(degrees) if isinstance(expression, sp.Mul) else float("inf")


def _linear_forms(algebra: Algebra, expression: sp.Basic) -> Iterator[sp.Expr]:
    """The largest numbers in it that are linear in the random variables."""
    if not algebra.model.sources(expression) or isinstance(expression, sp.Tuple | sp.MatrixExpr):
        return
    if is_linear(algebra, expression):
        yield expression
    elif not isinstance(expression, sp.Sum | sp.Product | sp.Integral):
        for part in expression.args:
            yield from _linear_forms(algebra, part)


def under_a_normal_sum(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """A linear combination of independent normal variables is normal, with its own mean and variance."""
    model = algebra.model
    if given or not are_jointly_normal(model, model.sources(monomial)) or any(map(quantities, outermost(monomial))):
        return None
    if monomial.has(sp.MatrixSymbol) and all(power in (1, 2) for power in _powers_of_forms(algebra, monomial)):
        return None  # these are the moments that are asked for below
    if not (forms := {form: algebra.terms(form) for form in _linear_forms(algebra, monomial)}):
        return None
    first = {part: weight for part, weight in next(iter(forms.values())).items() if part != 1}
    total, (lead, *_) = sp.Add(*(part * weight for part, weight in first.items())), first
    value, changes = sp.Dummy(real=True), {}
    if len(forms) > 1 and not algebra.context.is_nonzero(without_indicators(first[lead])):
        return None
    for form, parts in forms.items():
        ratio = sp.cancel(parts.get(lead, 0) / first[lead])
        if any(sp.cancel(parts.get(part, 0) - ratio * first.get(part, 0)) != 0 for part in {*parts, *first} - {1}):
            return None
        changes[form] = parts.get(sp.S.One, 0) + ratio * value
    kept = {node: node for node in outermost(monomial)}
    if model.sources(monomial.xreplace(kept | changes)):
        return None
    mean = algebra.expect(total)
    spread = algebra.expect(total**2) - mean**2
    spread = sp.expand(spread) if spread.has(sp.MatrixExpr) else sp.factor(spread)
    if spread.has(Expectation):
        return None
    # A variance that may be 0 must not be divided by, so its root gets a name that says no more than that.
    place, root = sp.Dummy("t", real=True), sp.Dummy("s", nonnegative=True)
    scale = sp.sqrt(spread) if algebra.context.is_positive(without_indicators(spread)) else root
    changes = {form: sp.expand_mul(new.xreplace({value: mean + scale * place})) for form, new in changes.items()}
    found = integral(algebra, monomial.xreplace(kept | changes), place, named_law("Normal(0, 1)"))
    return found.xreplace({root: sp.sqrt(spread)})


def _powers_of_forms(algebra: Algebra, monomial: sp.Expr) -> Iterator[sp.Expr | None]:
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(monomial)):
        yield power if isinstance(base, sp.Trace | MatrixElement) or algebra.model.is_variable(base) else None


def given_a_normal_sum(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """Less its regression on what is given, a normal variable is independent of that."""
    model, sources = algebra.model, algebra.model.sources(monomial)
    if len(given) != 1 or monomial.has(*EXPECTATIONS) or not all(map(model.is_variable, sources)):
        return None
    (total,), level = given, sp.Dummy("l", real=True)
    if (
        total.is_Matrix
        or not are_jointly_normal(model, sources | model.sources(total))
        or not is_linear(algebra, total)
    ):
        return None
    centred = total - algebra.expect(total)
    spread = sp.factor(algebra.expect(centred**2))
    if not algebra.context.is_positive(without_indicators(spread)):
        return None
    forms = set(_linear_forms(algebra, monomial)) if monomial.has(sp.MatrixSymbol) else sources
    if model.sources(monomial.xreplace(dict.fromkeys(forms, level))):
        return None
    slopes = {form: sp.factor(algebra.expect(form * centred) / spread) for form in forms}
    moved = monomial.xreplace({form: form + slope * (level - total) for form, slope in slopes.items()})
    value = algebra.expect(moved)
    return None if value.has(Expectation) else value.xreplace({level: total})


def scatter(sample: type, low: sp.Expr, high: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """The mean of these rows, and their sum of squares about it."""
    i, count = sp.Dummy("i", integer=True), high - low + 1
    average = sp.Sum(sample(i), (i, low, high)) / count
    return average, sp.Sum(sample(i) ** 2, (i, low, high)) - count * average**2


def under_a_sample_sum(algebra: Algebra, monomial: sp.Expr, given: Sources) -> sp.Expr | None:
    """For a function of the sum of a sample, or of a normal sample's sum of squares about its mean (Cochran)."""
    model, context = algebra.model, algebra.context
    names, totals = {s.name for s in model.sources(monomial)}, set(filter(model.sources, outer_operators(monomial)))
    if given or len(names) != 1 or monomial.has(Expectation) or len({total.limits[0][1:] for total in totals}) != 1:
        return None
    record, (low, high) = model.random[names.pop()], next(iter(totals)).limits[0][1:]
    law, count = record.law, high - low + 1
    if not (law and record.rows and count.is_integer and context.is_positive(count)) or model.sources_of([low, high]):
        return None
    if not all(isinstance(total, sp.Sum) and len(total.limits) == 1 for total in totals):
        return None
    if law.family in SUMS and all(total.function == record.head(*total.variables) for total in totals):
        values = dict(zip(FAMILIES[law.family].parameters, law.parameters, strict=True))
        law, scale = named_law(SUMS[law.family], count=count, **values), sp.S.One
        # Each row has an equal share of the sum.
        rows = [factor for factor in sp.Mul.make_args(monomial) if model.is_row(factor) and is_total(monomial)]
        if len(rows) == 1 and context.at_most(low, rows[0].args[0]) and context.at_most(rows[0].args[0], high):
            monomial = monomial / rows[0] * next(iter(totals)) / count
    elif law.family == "Normal" and context.is_positive(count - 1) and not any(is_linear(algebra, t) for t in totals):
        if not all(algebra.ask(Goal(total, "==", scatter(record.head, low, high)[1], context)) for total in totals):
            return None
        law, scale = named_law("ChiSquared(k)", k=count - 1), law.parameters[1]
    else:
        return None
    place = sp.Dummy("t", **law.variable.assumptions0)
    body = monomial.xreplace(dict.fromkeys(totals, scale * place))
    return None if model.sources(body) else integral(algebra, body, place, law)
