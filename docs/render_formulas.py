"""Write docs/formulas.md from the derived expressions: python docs/render_formulas.py"""

from pathlib import Path

import sympy as sp

from vsderive.theory import Kernel, derive
from vsderive.theory.kernels import PROFILES
from vsderive.theory.notation import LatexNotation, one_root
from vsderive.theory.steps import result_equations

PAGE = Path(__file__).with_name("formulas.md")

INTRODUCTION = """\
<!-- Written by docs/render_formulas.py. Do not edit. -->

# Formula reference

Every formula here is rendered from what `vd.derive` returns. [Deriving](deriving.md) explains the names, and
`explain()` gives the steps and assumptions of each result. Integrals run over the domain, and $h_\\circ$ is `h0`.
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


def section(title: str, estimator: str, options: dict[str, object], names: str) -> str:
    derivation = derive(estimator, **options)
    printer = LatexNotation(derivation.dim == "p")
    first, *rest = result_equations(derivation, *names.split())
    call = ", ".join([repr(estimator), *(f"{name}={value!r}" for name, value in options.items())]).replace("'", '"')
    rules = derivation.rules
    equations = [first, *rules.abbreviations.items(), *rest, *rules.named_integrals.items()]
    blocks = [
        f"```math\n{printer.doprint(left)} = {printer.doprint(one_root(right))}\n```\n" for left, right in equations
    ]
    return "\n".join([f"## {title}\n", f"`vd.derive({call})`\n", *blocks])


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
    return "\n".join([INTRODUCTION, kernel_table(), *(section(*each) for each in SECTIONS)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
