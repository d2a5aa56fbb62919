"""The steps that lead to each result."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError, suggestion
from vsderive.theory.assumptions import integrated_assumptions, pointwise_assumptions
from vsderive.theory.derivation import DIAGONAL, FIXED, NORMAL, POINTWISE, RATES, STABILISED, VARIABLE, Derivation
from vsderive.theory.explanation import Explanation, Outline, Step
from vsderive.theory.layouts import factored_sum
from vsderive.theory.notation import ELLIPSIS, Label, label
from vsderive.theory.pairs import pair_names
from vsderive.theory.rules import Rules
from vsderive.theory.series import Series
from vsderive.theory.symbols import h, h0, jet, n, rho

MAX_AVERAGES_SHOWN = 6
SUMMARY = ("h_fixed", "amise_fixed", "h_var", "amise_var", "h_vs", "amise_vs", "eta_star")

_STEMS = {"amse": r"\mathrm{AMSE}", "amise": r"\mathrm{AMISE}", "eta": r"\eta", "alpha": r"\alpha", "h0": r"h_{\circ}"}
_BIG_O, _SMALL_O, _EXPECTED, _SLOPE, _COV = map(sp.Function, ("O", "o", "E", "slope", "Cov"))


def _label(name: str) -> Label:
    stem, *index = name.split("_")
    if stem not in (*_STEMS, "h", "a", "c", "variance"):
        return label(name, r"\mathrm{" + name.replace("_", r"\ ") + "}")
    star = "^*" * ("star" in index)
    lowered = ",".join(part for part in index if part != "star")
    written = _STEMS.get(stem, stem if len(stem) == 1 else rf"\mathrm{{{stem}}}")
    return label(name, written + star + rf"_{{\mathrm{{{lowered}}}}}" * bool(lowered))


def result_equations(derivation: Derivation, *names: str) -> list[tuple[Expr, Expr]]:
    """Those of the results that exist. A column is given entry by entry."""
    equations = []
    for name in filter(derivation.results.__contains__, names):
        value = derivation.results.short(name)
        entries = (
            {f"{name}_{k}": each for k, each in enumerate(value)} if isinstance(value, sp.MatrixBase) else {name: value}
        )
        equations += [(_label(each), entry) for each, entry in entries.items()]
    return equations


def _definition(derivation: Derivation) -> Step:
    sentence = "The estimator is a function of kernel averages, and tends to its limit."
    if derivation.request.general:
        sentence += " It is expanded along one axis, and the terms of the axes are added."
    return Step(
        sentence, equations=[(_label("estimator"), derivation.definition), *result_equations(derivation, "limit")]
    )


def _expectations(derivation: Derivation) -> Step:
    expansion, equations = derivation.rules.expansion, []
    order = derivation.rules.order or expansion.bias_order
    for symbol, average in expansion.definition.averages[:MAX_AVERAGES_SHOWN]:
        series = expansion.series(symbol)
        terms = [term for k in range(order + sum(average.derivative) + 1) for term in expansion.terms(series[k])]
        parts = derivation.rules.monomials(terms)
        equations.append((_EXPECTED(average.as_avg()), sp.Add(*parts, ELLIPSIS, evaluate=False)))
    rest = " The others follow the same pattern." * (len(expansion.definition.averages) > MAX_AVERAGES_SHOWN)
    return Step(
        "Taylor's theorem under the integral gives the expectation of each average." + rest, equations=equations
    )


def _bias(derivation: Derivation, sentence: str) -> Step:
    rules = derivation.rules
    if "remainder" in derivation.results:
        remainder = _BIG_O(rules.remainder)
    else:
        remainder = _SMALL_O(h ** (rules.order or rules.r)) + _BIG_O(rules.noise)
    equations = [*result_equations(derivation, "bias"), *rules.abbreviations.items()]
    return Step(
        sentence + " The remainder is {}; its last part is the effect of the averages' noise.", [remainder], equations
    )


def _first_term(rules: Rules, series: Series, power: int) -> Expr:
    return factored_sum(rules.monomials(rules.expansion.terms(series[power])))


def _slopes(derivation: Derivation) -> Iterator[Step]:
    """The slopes of the lowest order in h, and the covariances of their averages."""
    rules, expansion = derivation.rules, derivation.rules.expansion
    slopes = {average: expansion.slope(symbol) for symbol, average in expansion.definition.averages}
    powers = {average: slope.first_power(highest=rules.r) for average, slope in slopes.items()}
    lowest = min((power for power in powers.values() if power is not None), default=0)
    averages = [average for average, power in powers.items() if power == lowest]
    sentence = "The delta method needs the estimator's slope in each average. To the leading order:"
    yield _some(sentence, [(_SLOPE(each.as_avg()), _first_term(rules, slopes[each], lowest)) for each in averages])
    equations = []
    for first, second in combinations_with_replacement(averages, 2):
        if terms := expansion.terms(expansion.covariance(first, second)[-expansion.dim]):
            parts = [term.coefficient * rules.axes.volume(rules.widths, term.powers) for term in terms]
            volume = expansion.matrix.det() if expansion.matrix else 1
            equations.append((_COV(first.as_avg(), second.as_avg()), factored_sum(parts) / (n * volume)))
    yield _some("The change of variable in the integrals gives the covariances. To the leading order:", equations)


def _some(sentence: str, equations: list[tuple[Expr, Expr]]) -> Step:
    """A step that shows the first few of its equations, and says so."""
    if len(equations) > MAX_AVERAGES_SHOWN:
        sentence = f"{sentence[:-1]}, the first {MAX_AVERAGES_SHOWN} of {len(equations)} are:"
    return Step(sentence, equations=equations[:MAX_AVERAGES_SHOWN])


def _variance(derivation: Derivation, sentence: str) -> Step:
    remainder = _SMALL_O(1 / (n * h**derivation.rules.s))
    return Step(sentence + " The remainder is {}.", [remainder], result_equations(derivation, "variance"))


def _pointwise(derivation: Derivation, name: str) -> Iterator[Step]:
    yield _definition(derivation)
    if name not in ("limit", "variance"):
        yield _expectations(derivation)
        yield _bias(derivation, "Put these into the definition, expand, and subtract the limit.")
    if name not in ("limit", "bias", "leading_bias", "remainder", "alpha"):
        yield from _slopes(derivation)
        yield _variance(derivation, "Sum slope times slope times covariance over all pairs of averages.")
    if name == "amse" or name not in POINTWISE:
        yield Step("Add the square of the leading bias.", equations=result_equations(derivation, "amse"))


def _rates(derivation: Derivation) -> Step:
    terms = [derivation.rules.bandwidth_rate, derivation.rules.risk_rate]
    return Step("The bandwidth shrinks like {} and the risk like {}; the remainders are of smaller order.", terms)


def _stabilised(derivation: Derivation, name: str) -> Iterator[Step]:
    rules = derivation.rules
    factor = jet("V", (0,) * rules.axes.count)
    several = " The exponents add up to 1." * (rules.separable and derivation.dim != 1)
    yield Step(
        "The variance depends on the point only through {}, so this bandwidth makes it flat for any {}." + several,
        [factor, h0],
        [(factor, rules.variance_factor), *result_equations(derivation, "h_vs_form")],
    )
    equations = [(_label("amise"), rules.vs_objective)]
    yield Step("Put it into the squared bias and the variance, and integrate.", equations=equations)
    yield Step(
        "Set the derivative by {} to zero.", [h0], result_equations(derivation, "h0", "h_vs", "variance_vs", "amise_vs")
    )
    if "star" in name and derivation.dim != 1:
        yield Step(
            "The exponents affect only the bias, and leave the product of its terms fixed. Where the terms share a "
            "sign, their sum is least when all are equal, by the inequality of the means. The bandwidths, unlike the "
            "exponents, are regular at {} = 1.",
            [factor],
            result_equations(derivation, "eta_star", "h_vs_star", "amise_vs_star"),
        )
        yield Step(
            "Terms of opposite signs can cancel the leading bias: by the same formula with two axes, and in many "
            "ways with more. Where a term is zero and the rest share a sign, the infimum is not attained."
        )
    elif "star" in name:
        yield Step("With one axis there is no choice of exponent.", equations=result_equations(derivation, name))


def _pair(derivation: Derivation, *names: str) -> Iterator[Step]:
    equations = result_equations(derivation, *dict.fromkeys(["amise_pair", "pair_equation", *names]))
    if integrals := derivation.rules.named_integrals:
        yield Step("With two bandwidths, the AMISE is made of these integrals.", equations=list(integrals.items()))
    yield Step(
        "Let {} be the second bandwidth over the first, and balance their size. "
        "The best {} is the positive root of the pair equation with the least AMISE.",
        [rho, rho],
        equations,
    )


def _optimum(derivation: Derivation, name: str) -> Iterator[Step]:
    if name in VARIABLE or name in RATES:
        sentence = (
            "Give every bandwidth the value {}, and set the derivative of the AMSE to zero, where the bias is not zero."
        )
        yield Step(sentence, [h], result_equations(derivation, *VARIABLE))
    elif name in STABILISED:
        yield from _stabilised(derivation, name)
    else:
        yield Step("Integrate with the weight {}.", [derivation.rules.weight], result_equations(derivation, "amise"))
        if name in FIXED[1:]:
            yield Step(
                "Give every bandwidth the value {}, and set the derivative to zero.",
                [h],
                result_equations(derivation, *FIXED[1:]),
            )
        elif name in NORMAL:
            yield Step(
                "Take a normal density with unit variances and correlation {}.",
                [rho],
                result_equations(derivation, NORMAL[0]),
            )
            sentence = (
                "Minimise over diagonal and over all matrices. The ratio, to the power 3/2, compares sample sizes."
            )
            yield Step(sentence, equations=result_equations(derivation, *NORMAL[1:]))
        elif name != "amise":
            yield from _pair(derivation, name)
    if name != "amise":
        yield _rates(derivation)


def explain(derivation: Derivation, name: str, format: str) -> Explanation:
    known = derivation.results.recipes
    try:
        derivation.results.short(str(name))
    except KeyError:
        raise InputError(f"there is no result called {name!r}. {suggestion(str(name), known)}") from None
    name = name if name in known else name.rpartition("_")[0]
    steps, assumptions = list(_pointwise(derivation, name)), list(pointwise_assumptions(derivation))
    if name in ("leading_bias", "alpha"):
        steps.append(Step("The part that was asked for is this.", equations=result_equations(derivation, name)))
    if name not in POINTWISE:
        steps += _optimum(derivation, name)
        assumptions += [] if derivation.rules.expansion.at_boundary else integrated_assumptions(derivation)
    return Explanation(Outline(steps, assumptions, derivation.request.general), format)


def summary(derivation: Derivation, format: str) -> Explanation:
    steps = [
        _definition(derivation),
        _bias(derivation, "The bias is the estimator at the expected averages, less the limit."),
        _variance(derivation, "The variance follows by the delta method."),
        Step("The risks add the squared leading bias to it.", equations=result_equations(derivation, "amse", "amise")),
    ]
    if equations := result_equations(
        derivation, *(name for name in SUMMARY if name != "eta_star" or derivation.dim != 1)
    ):
        steps.append(Step("These bandwidths minimise them.", equations=equations))
        if "amise_pair" in derivation.results:
            steps += _pair(derivation, *pair_names(derivation.rules), *DIAGONAL)
        steps.append(_rates(derivation))
    assumptions = list(pointwise_assumptions(derivation))
    assumptions += integrated_assumptions(derivation) if "amise" in derivation.results else []
    return Explanation(Outline(steps, assumptions, derivation.request.general), format)
