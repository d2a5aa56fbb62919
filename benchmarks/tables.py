"""Time the 96 entries of Nishida and Kanazawa's Table 4, beside scipy's dblquad on the same integrands.

    python benchmarks/tables.py [reference.csv]

The optional file has the columns case, sigma_x, rule, eta_0 and computed.
"""

import csv
import sys
import time
import warnings
from collections.abc import Callable
from itertools import product

import sympy as sp
from scipy.integrate import IntegrationWarning, dblquad

import vsderive as vd
from vsderive.risk import Risk

CASES = {"1": "-3*x0**2 - 3*x1**2", "2": "-3*x0**2 + 2*x0*x1 - 3*x1**2", "3": "sin(2*pi*x0) + x1"}
RULES = [("fixed", ""), ("var", ""), ("vs", "optimal"), *(("vs", str(k / 4)) for k in range(-4, 9))]
Key = tuple[str, str, str, str]


def ours() -> dict[Key, Risk]:
    """From the text of the scenarios to the AMISE."""
    results = {}
    for (case, m), sigma in product(CASES.items(), ("0.5", "1.0")):
        density = f"exp(-(x0**2 + x1**2) / (2*{sigma}**2))"
        scenario = vd.Scenario(m, 0.25, density, {"x0": (-0.5, 0.5), "x1": (-0.5, 0.5)})
        for rule, eta in RULES:
            results[case, sigma, rule, eta] = scenario.amise(
                rule, eta="optimal" if eta in ("", "optimal") else float(eta)
            )
    return results


def scalar_functions(risk: Risk) -> dict[sp.Symbol, Callable[[float, float], float]]:
    """Our integrands as plain Python, with common subexpressions taken out: the fastest form that dblquad takes."""
    model, functions = risk.model, {}
    for symbol, integrand in risk.solution.integrands.items():
        integrand = model.weight * integrand
        used = [name for name in model.names if integrand.has(name)]
        shared, formulas = sp.cse([model.names[name].xreplace(model.names) for name in used], sp.numbered_symbols("t"))
        plain = {name: sp.Symbol(f"term{k}", real=True) for k, name in enumerate(used)}
        steps = [*shared, *zip(plain.values(), formulas, strict=True)], integrand.xreplace(plain)
        functions[symbol] = sp.lambdify(model.region.variables, steps[1], "math", cse=lambda _, steps=steps: steps)
    return functions


def timed(work: Callable[[], object]) -> tuple[object, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def main() -> None:
    warnings.simplefilter("ignore", IntegrationWarning)
    risks, whole = timed(ours)
    _, again = timed(
        lambda: [r.model.integrate({s.name: g for s, g in r.solution.integrands.items()}) for r in risks.values()]
    )
    functions, compiling = timed(lambda: {key: scalar_functions(risk) for key, risk in risks.items()})
    integrals, integrating = timed(
        lambda: {
            key: {s: dblquad(g, -0.5, 0.5, -0.5, 0.5)[0] for s, g in each.items()} for key, each in functions.items()
        }
    )
    values = {
        "vsderive": {key: risk.constant for key, risk in risks.items()},
        "dblquad": {key: float(risk.solution.formula.subs(integrals[key])) for key, risk in risks.items()},
    }
    if sys.argv[1:]:
        with open(sys.argv[1], newline="") as file:
            rows = list(csv.DictReader(file))
        truth = {(row["case"], row["sigma_x"], row["rule"], row["eta_0"]): float(row["computed"]) for row in rows}
    else:
        truth = values["vsderive"]
    gap = {name: max(abs(found[key] / truth[key] - 1) for key in truth) for name, found in values.items()}
    print(f"| 96 entries | CPU seconds | largest relative gap to {'the reference' if sys.argv[1:] else 'vsderive'} |")
    print("| --- | ---: | ---: |")
    print(f"| vsderive, from the text: derive, differentiate, integrate | {whole:.2f} | {gap['vsderive']:.0e} |")
    print(f"| vsderive, compile and integrate | {again:.2f} | |")
    print(f"| dblquad, compile and integrate | {compiling + integrating:.2f} | {gap['dblquad']:.0e} |")
    print(f"| dblquad, integrate only | {integrating:.2f} | |")


if __name__ == "__main__":
    main()
