"""The steps that lead to each result."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from vsderive.errors import InputError, suggestion
from vsderive.theory.derivation import DIAGONAL, FIXED, NORMAL, POINTWISE, RATES, STABILISED, VARIABLE, Derivation
from vsderive.theory.results.pairs import pair_names
from vsderive.theory.symbols import h, h0, jet, n, rho
from vsderive.theory.writing.equations import (
    abbreviations,
    definition_equations,
    outline,
    result_equations,
    result_label,
)
from vsderive.theory.writing.explanation import Explanation, Step
from vsderive.theory.writing.notation import label
from vsderive.theory.writing.working import expectations, how_the_variance_follows, linearisation

SUMMARY = ("h_fixed", "amise_fixed", "h_var", "amise_var", "h_vs", "amise_vs", "eta_star")

_BIG_O, _SMALL_O = sp.Function("O"), sp.Function("o")


def _definition(derivation: Derivation) -> Step:
    sentence = "The estimator is a function of kernel averages, and tends to its limit."
    if derivation.request.general:
        sentence += " It is expanded along one axis, and the terms of the axes are added."
    estimator, parts = definition_equations(derivation)
    equations = [(result_label("estimator"), estimator), *parts, *result_equations(derivation, "limit")]
    return Step(sentence, equations=equations + abbreviations(derivation, derivation.rules.limit))


def bias_remainder(derivation: Derivation) -> Expr:
    rules = derivation.rules
    if "remainder" in derivation.results:
        return _BIG_O(rules.remainder)
    return _SMALL_O(h ** (rules.order or rules.r)) + _BIG_O(rules.noise)


def _bias(derivation: Derivation, sentence: str) -> Step:
    equations = [*result_equations(derivation, "bias"), *abbreviations(derivation, derivation.rules.bias)]
    sentence += " The remainder is {}; its last part is the effect of the averages' noise."
    return Step(sentence, [bias_remainder(derivation)], equations)


def _variance(derivation: Derivation, sentence: str) -> Step:
    rules = derivation.rules
    equations = [*result_equations(derivation, "variance"), *abbreviations(derivation, rules.variance)]
    return Step(sentence + " The remainder is {}.", [_SMALL_O(rules.variance_remainder)], equations)


def undersmoothing(derivation: Derivation) -> Expr:
    """What must tend to 0 for the rest of the bias to be lost in the noise."""
    rules = derivation.rules
    power = rules.next_order if "remainder" in derivation.results else rules.order or rules.r
    return n * h ** (2 * power + rules.s)


def normal_limit(derivation: Derivation) -> Step:
    sentence = "If {} tends to 0 and the influence function has a bounded third moment near the point, "
    sentence += "then {} tends in distribution to the standard normal."
    latex = r"(\mathrm{estimator} - \mathrm{limit} - \mathrm{bias})/\sqrt{\mathrm{variance}}"
    return Step(sentence, [undersmoothing(derivation), label("(estimator - limit - bias)/sqrt(variance)", latex)])


def normality(derivation: Derivation) -> Explanation:
    steps = [
        _definition(derivation),
        _bias(derivation, "This is its bias."),
        _variance(derivation, "This is its variance."),
    ]
    return Explanation(outline(derivation, [normal_limit(derivation), *steps], False), "text")


def _pointwise(derivation: Derivation, name: str) -> Iterator[Step]:
    yield _definition(derivation)
    if name not in ("limit", "variance"):
        yield from expectations(derivation)
        yield _bias(derivation, "Put these into the definition, expand, and subtract the limit.")
    if name not in ("limit", "bias", "leading_bias", "remainder", "alpha"):
        yield from linearisation(derivation)
        yield _variance(derivation, how_the_variance_follows(derivation))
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
    equations = [(result_label("amise"), rules.vs_objective)]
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
    steps = list(_pointwise(derivation, name))
    if name in ("leading_bias", "alpha"):
        steps.append(Step("The part that was asked for is this.", equations=result_equations(derivation, name)))
    if name not in POINTWISE:
        steps += _optimum(derivation, name)
    return Explanation(outline(derivation, steps, name not in POINTWISE and "amise" in derivation.results), format)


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
    return Explanation(outline(derivation, [*steps, normal_limit(derivation)], "amise" in derivation.results), format)
