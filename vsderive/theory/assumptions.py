"""The conditions under which a derivation holds, and the meaning of its names."""

from collections.abc import Iterator

import sympy as sp
from sympy import Symbol

from vsderive.theory.derivation import Derivation
from vsderive.theory.explanation import Step
from vsderive.theory.notation import label
from vsderive.theory.responses import BinaryResponse
from vsderive.theory.symbols import K, Y, h, jet, jets_in, n, u, x


def pointwise_assumptions(derivation: Derivation) -> Iterator[Step]:
    rules, expansion = derivation.rules, derivation.rules.expansion
    f, m, sigma2, f1, f0 = (jet(name, (0,) * expansion.dim) for name in ("f", "m", "sigma2", "f1", "f0"))
    yield Step("The {} observations are independent, from a design density {} that is positive at the point.", [n, f])
    if isinstance(expansion.response, BinaryResponse):
        yield Step("{} is 1 with probability {}, and otherwise 0; {} and {} are the class densities.", [Y, m, f1, f0])
    elif expansion.definition.uses_response:
        yield Step("Given the point, {} has mean {}, variance {}, and any central moments that appear.", [Y, m, sigma2])
    for g, name in expansion.response.means.items():
        yield Step("{} is the conditional mean of {}.", [jet(name, (0,) * expansion.dim), g])
    orders = [
        sum(index)
        for _, index in jets_in(sp.Tuple(rules.bias, rules.leading_bias).xreplace(rules.abbreviations)).values()
    ]
    yield Step(f"These functions have {max([0, *orders]) + 2} bounded derivatives near the point.")
    yield from _kernel(derivation)
    if expansion.at_boundary:
        place = label("x_lo", r"x_{\mathrm{lo}}") + expansion.moments.boundary * rules.widths[0]
        yield Step(
            "The point is {} on the first axis; the kernel's integrals start at {}, whatever the bandwidth.",
            [place, -expansion.moments.boundary],
        )
    else:
        yield Step("The point is inside the domain, further from its boundary than the kernel reaches.")
    yield Step(
        "The bandwidths shrink at one rate {}, and {} grows without bound.",
        [h, n * h**rules.sample_power],
    )
    if not expansion.definition.is_linear:
        yield Step(
            "The definition is smooth at the limits of the averages; the moments are those of its linearisation."
        )


def _kernel(derivation: Derivation) -> Iterator[Step]:
    kernel, request = derivation.request.kernel, derivation.request
    if kernel:
        yield Step("The kernel is {} for {} up to {}.", [kernel.formula, abs(u), kernel.support[1]])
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
            "The kernel {} is symmetric, integrates to 1 and has order 2. {} is the integral of {}; "
            "{} and {} are those of {} and {}, over all the axes.",
            terms,
        )
        if any(any(average.derivative) for _, average in derivation.rules.expansion.definition.averages):
            yield Step(
                "{} is the integral of the square of the kernel's derivative of order {}.", [Symbol("R_d"), Symbol("d")]
            )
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
