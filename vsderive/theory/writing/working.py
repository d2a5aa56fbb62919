"""The working of a derivation: the series of its parts, and its linearisation."""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory import kinks
from vsderive.theory.derivation import Derivation
from vsderive.theory.engine.series import Series, add, single_term
from vsderive.theory.layouts import factored_sum
from vsderive.theory.nodes import At, Peak, Root, estimates_in
from vsderive.theory.results.grouping import grouped
from vsderive.theory.results.root_n import Functional
from vsderive.theory.results.rules import Rules
from vsderive.theory.symbols import jet, jets_in, n, observation, offsets, point, u, widths
from vsderive.theory.writing.explanation import Step
from vsderive.theory.writing.notation import ELLIPSIS, label
from vsderive.theory.writing.shown import as_avg, shown

MAX_AVERAGES_SHOWN = 6
_FEW_AVERAGES = 3
INFLUENCE = label("φ", r"\varphi")
_EXPECTED, _SLOPE, _COV = map(sp.Function, ("E", "slope", "Cov"))


def expansion_of(derivation: Derivation, part: Expr, last: int) -> Expr:
    """The terms of a part of the definition, through a power of t."""
    expansion = derivation.rules.expansion
    series = expansion.roots.at_place(expansion.series(part))
    terms = [term for k in range(series.start, last + 1) for term in expansion.terms(series[k])]
    return sp.Add(*derivation.rules.monomials(terms), ELLIPSIS, evaluate=False)


def expectations(derivation: Derivation) -> Iterator[Step]:
    rules, expansion = derivation.rules, derivation.rules.expansion
    if expansion.grain > 1 or rules.definition.source.has(Peak):
        yield Step(
            "Near the point, the density in the definition is a Gaussian kernel times a series in the bandwidth, by "
            "Laplace's method. Expand what it multiplies by Taylor's theorem, and integrate term by term."
        )
        return
    if expansion.averages:
        equations = [
            (_EXPECTED(as_avg(average)), expansion_of(derivation, symbol, rules.last_power + sum(average.derivative)))
            for symbol, average in expansion.definition.averages[:MAX_AVERAGES_SHOWN]
        ]
        rest = " The others follow the same pattern." * (len(expansion.averages) > MAX_AVERAGES_SHOWN)
        sentence = "Taylor's theorem under the integral gives the expectation of each average."
        yield Step(sentence + rest, equations=equations)
    nodes = estimates_in(expansion.function)
    for system in dict.fromkeys(each.args[1:] for each in nodes if isinstance(each, Root)):
        roots = [(each, Root(sp.Integer(k), *system)) for k, each in enumerate(system[1])]
        yield Step(
            "At the true distribution each equation is smooth in the unknowns. Expand it about their limits, and solve "
            "order by order: each order is a linear system, with the limit of the Jacobian as its matrix.",
            equations=[(_at_truth(name), expansion_of(derivation, root, rules.last_power)) for name, root in roots],
        )
    if any(not isinstance(each, Root) for each in nodes):
        yield Step(
            "In each other average, write every function of the place and every inner estimate as its series about "
            "the point, take the conditional mean, and integrate term by term."
        )


def _at_truth(unknown: Symbol) -> Symbol:
    return Symbol(f"{unknown.name.strip('_')}_h", real=True)


def influence_function(derivation: Derivation) -> Expr:
    """Its leading term, as a function of one observation."""
    rules, terms = derivation.rules, []
    field = rules.expansion.field
    variables, star = offsets(rules.axes.count), rules.tidy.equivalent_kernel
    for average, size in rules.influence.leading.terms.items():
        ratios = [
            own / width
            for own, width in zip(
                widths(rules.expansion.definition.bandwidths[0], len(variables)), average.widths, strict=True
            )
        ]
        weights = [
            kinks.stepped(each).xreplace({u: ratio * at})
            for each, ratio, at in zip(average.weights, ratios, variables, strict=True)
        ]
        response = average.response.xreplace(dict(zip(point(len(variables)), observation(len(variables)), strict=True)))
        response = response.xreplace(
            {each: jet(name + "@", index) for each, (name, index) in jets_in(response).items()}
        )
        terms.append(size * field(response * sp.Mul(*weights) / sp.Mul(*average.widths)))
    whole = field.sum(terms)
    if star is not None and Symbol("R_star", positive=True) in rules.tidy.constants:
        rest = (whole * field(star.xreplace({u: variables[0]})).inverse()).to_expr()
        if not rest.has(*variables):
            return label("K*(U)", "K^*(U)") * shown(rest)
    right, function = kinks.Step(variables[0]), whole.to_expr()
    sides = {right: 1, sp.Piecewise((1, variables[0] < 0), (0, True)): 0} if function.has(right) else {sp.S.One: 0}
    parts = {side: field.sum([field(function.xreplace({right: on}))]).to_expr() for side, on in sides.items()}
    return shown(sp.Add(*(side * grouped(part, len(variables)) for side, part in parts.items())))


def _is_by_slopes(derivation: Derivation) -> bool:
    """A few averages are shown with their covariances. Those of many would fill pages."""
    rules = derivation.rules
    few = len(rules.definition.averages) <= _FEW_AVERAGES
    return rules.definition.is_plain and (few or rules.general or rules.expansion.matrix is not None)


def linearisation(derivation: Derivation) -> Iterator[Step]:
    rules = derivation.rules
    if _is_by_slopes(derivation):
        yield from _slopes(derivation)
    elif rules.definition.source.has(Peak):
        yield Step("To the leading order the kernel is Gaussian, so the delta method for kernel averages applies.")
    else:
        sentence = "Linearise the estimator at the true distribution"
        sentence += ", with the inverse of the Jacobian for each root" * rules.definition.function.has(Root)
        nested = any(
            each.is_at_observation and each.has(*rules.expansion.averages)
            for each in rules.expansion.function.atoms(At)
        )
        sentence += ", counting each observation's part in the inner estimates" * nested
        yield Step(
            sentence + ". To the leading order its error is the centred mean of {} over the observations.",
            [INFLUENCE],
            [(INFLUENCE, influence_function(derivation))],
        )


def _first_term(rules: Rules, series: Series, power: int) -> Expr:
    return factored_sum(rules.monomials(rules.expansion.terms(series[power])))


def _slopes(derivation: Derivation) -> Iterator[Step]:
    """The slopes of the lowest order in h, and the covariances of their averages."""
    rules, expansion = derivation.rules, derivation.rules.expansion
    slopes = {
        average: expansion.series(expansion.function.diff(symbol)) for symbol, average in expansion.averages.items()
    }
    powers = {average: slope.first_power(highest=rules.r) for average, slope in slopes.items()}
    lowest = min((power for power in powers.values() if power is not None), default=0)
    averages = [average for average, power in powers.items() if power == lowest]
    sentence = "The delta method needs the estimator's slope in each average. To the leading order:"
    yield _some(sentence, [(_SLOPE(as_avg(each)), _first_term(rules, slopes[each], lowest)) for each in averages])
    equations = []
    for first, second in combinations_with_replacement(averages, 2):
        centred = product(*(expansion.centred(each).terms.items() for each in (first, second)))
        covariance = add([expansion.expectations.covariance(a, b) * single_term(p * q) for (a, p), (b, q) in centred])
        power = covariance.first_power(highest=-expansion.dim)
        if terms := () if power is None else expansion.terms(covariance[power]):
            parts = [term.coefficient * rules.axes.volume(rules.widths, term.powers) for term in terms]
            volume = expansion.matrix.det() if expansion.matrix else 1
            equations.append((_COV(as_avg(first), as_avg(second)), factored_sum(parts) / (n * volume)))
    yield _some("The change of variable in the integrals gives the covariances. To the leading order:", equations)


def _some(sentence: str, equations: list[tuple[Expr, Expr]]) -> Step:
    """A step that shows the first few of its equations, and says so."""
    if len(equations) > MAX_AVERAGES_SHOWN:
        sentence = f"{sentence[:-1]}, the first {MAX_AVERAGES_SHOWN} of {len(equations)} are:"
    return Step(sentence, equations=equations[:MAX_AVERAGES_SHOWN], is_exact=False)


def how_the_variance_follows(derivation: Derivation) -> str:
    if _is_by_slopes(derivation):
        return "Sum slope times slope times covariance over all pairs of averages."
    if isinstance(derivation.rules, Functional):
        return (
            "Add to its variance that of the second-order term, a degenerate U-statistic whose diagonal is in the bias."
        )
    return "Take the variance of that mean, with a change of variable in the integral."
