"""The conditions under which a derivation holds, and the meaning of its names."""

import re
from collections.abc import Iterator
from itertools import combinations

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory import kinks
from vsderive.theory.derivation import Derivation
from vsderive.theory.engine.integrands import bent_kernels
from vsderive.theory.engine.responses import ROOT, Below, BinaryResponse, ClassDensities, Meaning
from vsderive.theory.kinks import Spike, zero_of
from vsderive.theory.nodes import At, Mean, Peak, Root, estimates_in
from vsderive.theory.symbols import K, W, Y, columns_in, h, jet, jets_in, n, u, x
from vsderive.theory.writing.explanation import Step
from vsderive.theory.writing.notation import label
from vsderive.theory.writing.shown import shown


def pointwise_assumptions(derivation: Derivation) -> Iterator[Step]:
    rules, expansion = derivation.rules, derivation.rules.expansion
    f, m, sigma2, f1, f0 = (jet(name, (0,) * expansion.dim) for name in ("f", "m", "sigma2", "f1", "f0"))
    if expansion.expectations.fixed_design:
        yield Step(
            "The {} places are fixed, and spaced evenly in a design density {} that is positive at the point.", [n, f]
        )
        yield Step("Given the places, the observations are independent.")
    else:
        yield Step(
            "The {} observations are independent, from a design density {} that is positive at the point.", [n, f]
        )
    if isinstance(expansion.response, ClassDensities):
        yield Step("{} is 1 with probability {}, and otherwise 0; {} and {} are the class densities.", [Y, m, f1, f0])
    elif isinstance(expansion.response, BinaryResponse):
        yield Step("{} is 1 with probability {}, and otherwise 0.", [Y, m])
    elif any(
        re.match(r"m$|m_|sigma2|moment", name) for name, _ in jets_in(sp.Tuple(rules.limit, rules.variance)).values()
    ):
        yield Step("Given the point, {} has mean {}, variance {}, and any central moments that appear.", [Y, m, sigma2])
    yield from _smoothness(derivation)
    yield from _kernel(derivation)
    yield from _place(derivation)
    rate = "The bandwidths shrink at one rate {}, and {} grows without bound."
    yield Step(rate, [h, n * h**rules.sample_power])
    for argument in (argument for each in _closed_means(derivation) for argument in bent_kernels(each.args[0])):
        yield Step(
            "Over the domain, {} is monotone near the point, and zero only there.",
            [shown(sp.numer(sp.together(argument)))],
        )
    if expansion.function.has(Root):
        yield Step(
            "The limiting equations have one root, at which their Jacobian is not singular; the estimate tends to it."
        )
    if any(each.has(At) and not expansion.integrand(each)[1].near for each in _closed_means(derivation)):
        yield Step("{} and its derivatives fall to zero at the ends of the domain, so that the ends add nothing.", [f])
    if not expansion.definition.is_linear:
        yield Step(
            "The definition is smooth at the limits of the averages; the moments are those of its linearisation."
        )


def _closed_means(derivation: Derivation) -> list[Expr]:
    return [each for each in estimates_in(derivation.rules.expansion.function) if isinstance(each, Mean)]


def _smoothness(derivation: Derivation) -> Iterator[Step]:
    rules, expansion = derivation.rules, derivation.rules.expansion
    bias = sp.Tuple(rules.bias, *(term.coefficient for term in rules.raw_bias_terms), *rules.totals.values())
    count = max((sum(index) for _, index in jets_in(bias.xreplace(rules.abbreviations)).values()), default=0) + 2
    if expansion.expectations.jumps:
        density = "So may {}." if expansion.response.density_jumps else "{} itself is smooth across the point."
        yield Step(
            f"On each side of the point, the functions that appear have {count} bounded derivatives. "
            "The conditional means may jump there: a sign marks the limit from the right or from the left. " + density,
            [jet("f", (0,) * expansion.dim)],
        )
    elif expansion.definition.is_shaped or expansion.definition.is_one_sided:
        yield Step(f"The functions that appear have {count} bounded derivatives near the point, and do not jump at it.")
    else:
        yield Step(f"The functions that appear have {count} bounded derivatives near the point.")
    if any(each.formula.has(Below, Spike) for each in expansion.response.meanings.values()):
        yield Step(
            "Near each kink and jump in the definition, the conditional density is as smooth as that, and positive."
        )


def _place(derivation: Derivation) -> Iterator[Step]:
    rules, expansion = derivation.rules, derivation.rules.expansion
    for symbol, value in expansion.roots.place_facts.items():
        yield Step("The point {} is the place that is estimated: the one where {} is {}.", [x, symbol, value])
    if expansion.at_boundary:
        place = label("x_lo", r"x_{\mathrm{lo}}") + expansion.moments.boundary * rules.widths[0]
        yield Step(
            "The point is {} on the first axis; the kernel's integrals start at {}, whatever the bandwidth.",
            [place, -expansion.moments.boundary],
        )
    elif expansion.response.varies(rules.definition.source) or expansion.roots.place_facts:
        yield Step("The point is inside the domain, further from its boundary than the kernel reaches.")


def glossary(derivation: Derivation, used: Expr) -> Iterator[Step]:
    """A sentence for each unusual name."""
    law = derivation.rules.expansion.response
    for name, meaning in derivation.rules.meanings_in(used).items():
        usual = re.fullmatch(r"(m|sigma2|moment\d+)_[rl]", name)
        if usual or meaning.kind == "total":
            continue
        sentence, terms = _meaning(name, meaning)
        if meaning.side:
            sentence += f", on the {meaning.side} of the point"
        if meaning.cell is not sp.true:
            sentence, terms = sentence + ", where {}", [*terms, meaning.cell]
        yield Step("{} is " + sentence + ".", [law.symbol(name), *terms])


def _meaning(name: str, meaning: Meaning) -> tuple[str, list[Expr]]:
    formula = meaning.formula
    if meaning.kind == "primitive":
        return "the integral of {} up to the point", [formula]
    if meaning.kind == "root" and isinstance(spike := formula.as_coeff_Mul()[1], Spike) and spike.args[0] == 1:
        return "the place where the conditional density of {} has its peak", [*columns_in(spike)]
    if meaning.kind == "root":
        return "the {} for which {} has the conditional mean 0", [
            ROOT,
            shown(sp.collect(formula, sorted(formula.atoms(Below), key=str))),
        ]
    if isinstance(formula, Below):
        return "the conditional probability that {}", [sp.Le(*formula.args, evaluate=False)]
    if name.startswith("f_"):
        return "the density times the conditional probability that {}", [formula.args[0].cond]
    if name.startswith("g"):
        order, level = formula.atoms(Spike).pop().args
        column = columns_in(level).pop()
        kind = f"derivative {order} of " * bool(order) + "the conditional density of {} at {}"
        return kind, [column, zero_of(level, column)[1]]  # type: ignore[index]
    return "the conditional mean of {}", [shown(_by_cases(formula))]


def _by_cases(formula: Expr) -> Expr:
    """A function of Y with several kinks, such as Huber's, as one formula for each stretch between them."""
    lines = {step: line for step in formula.atoms(kinks.Step) if (line := zero_of(step.args[0], Y))}
    cuts = list(dict.fromkeys(cut for _, cut in lines.values()))
    if len(cuts) < 2 or not all((a - b).is_positive or (b - a).is_positive for a, b in combinations(cuts, 2)):
        return formula
    cuts = sorted(cuts, key=lambda cut: sum(bool((cut - other).is_positive) for other in cuts))
    cases = []
    for k, condition in enumerate([*(cut >= Y for cut in cuts), True]):
        values = {step: int((cut in cuts[:k]) == slope.is_positive) for step, (slope, cut) in lines.items()}
        cases.append((sp.factor(formula.xreplace(values)), condition))
    return sp.Piecewise(*cases, evaluate=False)


def _kernel(derivation: Derivation) -> Iterator[Step]:
    kernel, request = derivation.request.kernel, derivation.request
    if derivation.rules.definition.source.has(Peak):
        return
    if kernel:
        reach = " for {} up to {}" * bool(kernel.support[1].is_finite)
        yield Step("The kernel is {}" + reach + ".", [kernel.formula, abs(u), kernel.support[1]])
    else:
        j = Symbol("j")
        terms = [
            K(u),
            label("μⱼ", r"\mu_j"),
            u**j * K(u),
            Symbol("R"),
            label("νⱼ", r"\nu_j"),
            K(u) ** 2,
            u**j * K(u) ** 2,
        ]
        yield Step(
            "The kernel {} is bounded and symmetric, integrates to 1, and has order 2 and light tails. "
            "{} is the integral of {}; "
            "{} and {} are those of {} and {}, over all the axes.",
            terms,
        )
        results = sp.Tuple(derivation.bias, derivation.in_full["variance"])
        names = " ".join(each.name for each in results.free_symbols)
        if re.search(r"\bR_\d", names):
            yield Step(
                "{} is the integral of the square of the kernel's derivative of order {}.", [Symbol("R_d"), Symbol("d")]
            )
        if re.search(r"u_\d+r", names):
            yield Step("{} and {} are the integrals over the right half.", [Symbol("mu_jr"), Symbol("nu_jr")])
        if results.has(W):
            yield Step("{} is the integral of the kernel up to {}.", [W(u), u])
    if request.dim != 1:
        kind = "depends on the distance alone" if request.multivariate == "spherical" else "is a product over the axes"
        yield Step(f"In several dimensions the kernel {kind}; {{}} is the whole point.", [x])


def integrated_assumptions(derivation: Derivation) -> Iterator[Step]:
    f = jet("f", (0,) * derivation.rules.expansion.dim)
    yield Step(
        "Integrals run over the domain, on which {} integrates to 1. "
        "The AMISE has the weight {}, and ignores the boundary.",
        [f, derivation.rules.weight],
    )
    yield Step("The integrals are finite, and the leading bias does not vanish everywhere.")
