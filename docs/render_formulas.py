"""Write docs/formulas.md from the derived expressions: python docs/render_formulas.py"""

import re
from pathlib import Path

import sympy as sp

from vsderive.theory import Derivation, Kernel, derive
from vsderive.theory.kernels import PROFILES
from vsderive.theory.published import CONDITIONAL_DISTRIBUTIONS, DENSITIES, REGRESSIONS, Published
from vsderive.theory.writing.assumptions import glossary
from vsderive.theory.writing.equations import abbreviations, outline, result_equations
from vsderive.theory.writing.explanation import Step
from vsderive.theory.writing.notation import one_root

PAGE = Path(__file__).with_name("formulas.md")

INTRODUCTION = """\
<!-- Written by docs/render_formulas.py. Do not edit. -->

# Formula reference

Every formula here is rendered from what `vd.derive` returns. [Deriving](deriving.md) explains the names, and
`explain()` gives the steps and assumptions of each result. Integrals run over the domain, and $h_\\circ$ is `h0`.
A paper is cited for its estimator; the formulas are derived here, and may be written differently there.
"""
RULES = "h_fixed amise_fixed h_var amise_var h_vs amise_vs"
SECTIONS = [
    ("Nadaraya–Watson", "nadaraya-watson", {}, f"bias variance amise {RULES}"),
    ("Nadaraya–Watson in p dimensions", "nadaraya-watson", {"dim": "p"}, f"bias variance {RULES} eta_star h_vs_star"),
    ("Nadaraya–Watson in two dimensions", "nadaraya-watson", {"dim": 2}, "bias variance eta_star pair_equation"),
    ("Nadaraya–Watson at the boundary", "nadaraya-watson", {"boundary": True}, "bias variance"),
    ("Local linear", "local-linear", {}, f"bias variance {RULES}"),
    ("Local linear at the boundary", "local-linear", {"boundary": True}, "bias variance"),
    ("Local quadratic", "local-polynomial", {"degree": 2}, "bias variance"),
    ("The slope from a local quadratic", "local-polynomial", {"degree": 2, "derivative": 1}, "bias variance h_fixed"),
    ("Local cubic", "local-polynomial", {"degree": 3}, "bias variance"),
    ("Density", "density", {}, f"bias variance {RULES}"),
    ("The slope of the density", "density", {"derivative": 1}, "bias variance h_fixed"),
    ("Density with a full matrix", "density", {"dim": 2, "bandwidth": "full"}, "bias variance full_to_diagonal"),
    ("Binary regression", "binary", {}, "bias variance h_fixed h_var h_vs pair_equation"),
    ("Conditional variance", "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2", {}, "bias variance h_fixed"),
]
PUBLISHED = {
    "Published estimators of densities": DENSITIES,
    "Published estimators of regressions": REGRESSIONS,
    "Published estimators of conditional distributions": CONDITIONAL_DISTRIBUTIONS,
}


def formulas(derivation: Derivation, names: str) -> list[str]:
    """The results, then the short names in them, and then what the other names mean."""
    equations = result_equations(derivation, *names.split())
    equations += [
        *abbreviations(derivation, *(value for _, value in equations)),
        *derivation.rules.named_integrals.items(),
    ]
    page = outline(derivation, [Step("", equations=equations)], integrated=False)
    printer = page.printer("latex")
    blocks = [
        f"```math\n{printer.doprint(left)} = {printer.doprint(one_root(right))}\n```\n" for left, right in equations
    ]
    notes = [
        page.sentence(step, "latex") for step in glossary(derivation, sp.Tuple(*(value for _, value in equations)))
    ]
    return blocks + [re.sub(r"\$(.+?)\$", r"$`\1`$", " ".join(notes)) + "\n"] * bool(notes)


def section(title: str, estimator: str, options: dict[str, object], names: str) -> str:
    call = ", ".join([repr(estimator), *(f"{name}={value!r}" for name, value in options.items())]).replace("'", '"')
    return "\n".join([f"### {title}\n", f"`vd.derive({call})`\n", *formulas(derive(estimator, **options), names)])


def published_section(name: str, entry: Published) -> str:
    settings = {"parameters": dict(entry.parameters)} if entry.parameters else {}
    options = ", ".join(f"{key}={value!r}" for key, value in (settings | dict(entry.options)).items()).replace("'", '"')
    definition = f'`vd.derive("{name}")` is `{entry.text}`' + f", with `{options}`" * bool(options) + "."
    results = formulas(derive(name), "limit bias variance")
    return "\n".join([f"### {entry.title}\n", f"{entry.source}. " * bool(entry.source) + f"{definition}\n", *results])


def kernel_table() -> str:
    rows = ["| Kernel | K(u) | μ₂ | R | Efficiency | δ | C(0,1) | C(0,3) | C(1,2) | C(2,3) |", "| --- " * 10 + "|"]
    for kernel in map(Kernel.of, PROFILES):
        exact = [sp.latex(each) for each in (kernel.formula, kernel.moment(2), kernel.roughness)]
        constants = [kernel.plugin_constant(*each) for each in ((0, 1), (0, 3), (1, 2), (2, 3))]
        cells = [f"$`{each}`$".replace("|", r"\vert ") for each in exact]
        cells += [f"{float(each):.5f}" for each in (kernel.efficiency, kernel.canonical_factor, *constants)]
        rows.append(f"| {kernel.name} | {' | '.join(cells)} |")
    note = (
        "All but the Gaussian are zero outside [−1, 1]. δ is the canonical factor, and C(ν, p) is the constant of the\n"
        "optimal bandwidth for derivative ν from a local polynomial of degree p.\n"
    )
    return "\n".join(["## Kernels\n", note, *rows, ""])


def page() -> str:
    parts = [INTRODUCTION, kernel_table(), "## Built-in estimators\n", *(section(*each) for each in SECTIONS)]
    for heading, entries in PUBLISHED.items():
        parts += [f"## {heading}\n", *(published_section(*each) for each in entries.items())]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
