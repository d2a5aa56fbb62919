"""What goes into vsderive/generated. No formula is typed here: each is asked of the theory."""

import sympy as sp
from sympy import Symbol

from vsderive.codegen.elimination import Elimination
from vsderive.codegen.printing import Formula
from vsderive.theory import derive, pilots
from vsderive.theory.balance import B, V, axis_ratio, balance
from vsderive.theory.definitions import definition_of
from vsderive.theory.layouts import eta_axis
from vsderive.theory.nodes import Solution
from vsderive.theory.symbols import R, as_function, h, h0, i, n, p

DEGREES = range(5)

mu_2, r, s, scale, noise, sigma2, length = sp.symbols("mu_2 r s scale noise sigma2 length", positive=True)


def _equivalent_weights(degree: int) -> list[Formula]:
    """They take the sums s_j of K U^j."""
    definition = definition_of("local-polynomial", 1, degree)
    sums = {symbol: Symbol(f"s_{each.power[0]}") for symbol, each in definition.averages if each.response == 1}
    (solution,) = definition.function.xreplace(sums).atoms(Solution)
    rows = solution.args[1]
    formulas = []
    for j in range(degree + 1):
        solver = Elimination()
        weights, pivots = solver.solve(rows, [sp.Integer(k == j) for k in range(degree + 1)])
        # The first pivot gets a name too, so that its ratio is nan, not 1, when the window is empty.
        first = Symbol("pivot", real=True)
        ratios = (pivot / rows[k][k] for k, pivot in enumerate([first, *pivots[1:]]))
        solver.steps.append((first, pivots[0]))
        doc = f"S⁻¹ e_{j}, and then the least ratio of a pivot of S to its diagonal entry."
        results = [*weights, sp.Min(*ratios)]
        formulas.append(Formula(f"equivalent_weights_{degree}_{j}", doc, list(sums.values()), results, solver.steps))
    return formulas


def combiners() -> tuple[list[Formula], str]:
    b, k = sp.symbols("b k")
    formulas = [
        Formula(
            "derivative_from_coefficient", "m^(k) from the coefficient of U^k.", [b, k, h], b * sp.gamma(k + 1) / h**k
        ),
        *(formula for degree in DEGREES for formula in _equivalent_weights(degree)),
    ]
    entries = "".join(f"    ({d}, {j}): equivalent_weights_{d}_{j},\n" for d in DEGREES for j in range(d + 1))
    return formulas, f"EQUIVALENT_WEIGHTS: dict[tuple[int, int], Any] = {{\n{entries}}}\n"


def pointwise() -> list[Formula]:
    alpha, mean, eta = sp.symbols("alpha geometric_mean eta", real=True)
    general, factor = derive("nadaraya-watson", "p"), derive("nadaraya-watson").structure.variance_factor
    f_value, sigma2_value = (as_function(name, (0,)) for name in ("f", "sigma2"))
    (sigma2_for_factor,) = sp.solve(factor - V, sigma2_value)
    return [
        Formula(
            "optimal_bandwidth",
            "The h that minimises B h^(2r) + V/(n h^s).",
            [B, V, n, r, s],
            balance(B, V, r, s).bandwidth,
        ),
        Formula(
            "h_vs",
            "The variance-stabilising bandwidth on one axis, from the factor V(x) of the variance.",
            [h0, V, eta],
            general.h_vs_form.xreplace({eta_axis(i): eta, sigma2_value: sigma2_for_factor}).subs(f_value, 1),
        ),
        Formula(
            "axis_ratio",
            "hᵢ over the geometric mean of the bandwidths, at η*.",
            [alpha, mean, r],
            axis_ratio(abs(alpha), mean, r),
        ),
    ]


def plugin() -> list[Formula]:
    psi_next, psi_4, psi_6, theta, theta_22, theta_24, degree = sp.symbols(
        "psi_next psi_4 psi_6 theta theta_22 theta_24 degree", real=True
    )
    constant = Symbol("C", positive=True)
    one_axis = {"p": 1}
    scaled = pilots.local_polynomial_bandwidth(theta, noise, 0, degree) / pilots.local_polynomial_bandwidth(
        sp.S.One, n, 0, degree
    )
    return [
        Formula(
            "normal_functional",
            "ψ_r = ∫ f Δ^(r/2) f for a round normal density.",
            [r, scale, p],
            pilots.normal_functional(r, scale),
            defaults=one_axis,
        ),
        Formula(
            "functional_bandwidth",
            "The Gaussian pilot for ψ_r, given ψ_(r+2).",
            [r, psi_next, n, p],
            pilots.functional_bandwidth(r, psi_next),
            defaults=one_axis,
        ),
        Formula(
            "sheather_jones_pilot",
            "The pilot for ψ₄ that goes with a Gaussian bandwidth h.",
            [h, psi_4, psi_6, p],
            pilots.sheather_jones_pilot(psi_4, psi_6),
            defaults=one_axis,
        ),
        Formula(
            "density_bandwidth",
            "The bandwidth that minimises the AMISE of a density.",
            [psi_4, n, mu_2, R, p],
            pilots.density_bandwidth(psi_4, p),
            defaults=one_axis,
        ),
        Formula(
            "normal_reference_bandwidth",
            "The same at a normal density.",
            [scale, n, p, mu_2, R],
            pilots.density_bandwidth(pilots.normal_functional(sp.Integer(4), scale), p),
        ),
        Formula(
            "curvature_pilot",
            "The Gaussian bandwidth of the local cubic that estimates θ₂₂.",
            [noise, theta_24, n],
            pilots.curvature_pilot(noise, theta_24),
        ),
        Formula(
            "variance_pilot",
            "The Gaussian bandwidth of the local linear fit that estimates σ².",
            [sigma2, length, theta_22, n],
            pilots.variance_pilot(sigma2, length, theta_22),
        ),
        Formula(
            "local_polynomial_bandwidth",
            "The best fixed bandwidth, from C(ν, p), ∫σ² and ∫ m^(p+1)² f.",
            [constant, noise, theta, n, degree],
            constant * scaled,
        ),
    ]
