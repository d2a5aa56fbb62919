"""What goes into vsderive/generated. No formula is typed here: each is asked of the theory."""

import sympy as sp
from sympy import Expr, Symbol

from vsderive.codegen.elimination import Elimination
from vsderive.codegen.printing import Formula
from vsderive.theory import derive, pilots
from vsderive.theory.averages import Solution
from vsderive.theory.balance import B, V, axis_ratio, balance, eta_star
from vsderive.theory.definitions import definition_of
from vsderive.theory.layouts import eta_axis
from vsderive.theory.symbols import R, Y, as_function, h, h0, i, n, p

DEGREES = range(5)

mu_2, r, s, scale, noise, sigma2, length = sp.symbols("mu_2 r s scale noise sigma2 length", positive=True)


def _combiner(name: str, doc: str, averages: dict[Expr | int, str]) -> list[Formula]:
    """`averages` names the argument that averages each function of Y."""
    definition = definition_of(name, 1)
    names = [Symbol(each) for each in averages.values()]
    function = definition.function.xreplace({old: Symbol(averages[each.response]) for old, each in definition.averages})
    name = name.replace("-", "_")
    return [
        Formula(name, doc, names, function),
        Formula(
            f"{name}_gradient",
            f"The derivative of {name} by each argument.",
            names,
            [sp.factor(function.diff(each)) for each in names],
        ),
    ]


def _local_polynomial(degree: int) -> list[Formula]:
    definition = definition_of("local-polynomial", 1, degree)
    names = {
        symbol: Symbol(f"{'s' if each.response == 1 else 't'}_{each.power[0]}") for symbol, each in definition.averages
    }
    (solution,) = definition.function.xreplace(names).atoms(Solution)
    _, rows, vector = solution.args
    sums = list(names.values())
    solver = Elimination()
    doc = "The coefficients of the local polynomial in U, from the sums s_j of K U^j and t_j of K U^j y."
    formulas = [Formula(f"local_polynomial_{degree}", doc, sums, solver.solve(rows, vector)[0], solver.steps)]
    for j in range(degree + 1):
        solver = Elimination()
        weights, pivots = solver.solve(rows, [sp.Integer(k == j) for k in range(degree + 1)])
        # The first pivot gets a name too, so that its ratio is nan, not 1, when the window is empty.
        first = Symbol("pivot", real=True)
        ratios = (pivot / rows[k][k] for k, pivot in enumerate([first, *pivots[1:]]))
        solver.steps.append((first, pivots[0]))
        doc = f"S⁻¹ e_{j}, and then the least ratio of a pivot of S to its diagonal entry."
        results = [*weights, sp.Min(*ratios)]
        formulas.append(Formula(f"equivalent_weights_{degree}_{j}", doc, sums[: 2 * degree + 1], results, solver.steps))
    return formulas


def combiners() -> tuple[list[Formula], str]:
    b, k = sp.symbols("b k")
    formulas = [
        *_combiner("nadaraya-watson", "The estimate from the sums of K and of K y.", {1: "s_0", Y: "t_0"}),
        *_combiner("density", "The estimate from the average of K_h.", {1: "s_0"}),
        *_combiner("binary", "P(Y = 1 | x) from avg(1 - Y, c) and avg(Y, a).", {1 - Y: "failures", Y: "successes"}),
        Formula(
            "derivative_from_coefficient", "m^(k) from the coefficient of U^k.", [b, k, h], b * sp.factorial(k) / h**k
        ),
        *(formula for degree in DEGREES for formula in _local_polynomial(degree)),
    ]
    fits = "".join(f"    {degree}: local_polynomial_{degree},\n" for degree in DEGREES)
    weights = "".join(f"    ({d}, {j}): equivalent_weights_{d}_{j},\n" for d in DEGREES for j in range(d + 1))
    tables = {"LOCAL_POLYNOMIAL: dict[int, Any]": fits, "EQUIVALENT_WEIGHTS: dict[tuple[int, int], Any]": weights}
    return formulas, "".join(f"{name} = {{\n{entries}}}\n" for name, entries in tables.items())


def _values(names: str) -> list[Expr]:
    """The arguments called f, df, d2m, mu_2, R, ..."""
    slopes = {
        f"{prefix}{name}": as_function(name, (order,))
        for order, prefix in enumerate(("", "d", "d2"))
        for name in ("f", "m", "f0", "f1", "sigma2")
    }
    return [slopes.get(name, Symbol(name, positive=True)) for name in names.split()]


def _leading_terms(estimator: str, bias_arguments: str, variance_arguments: str) -> list[Formula]:
    structure = derive(estimator).structure
    name = estimator.replace("-", "_")

    def results(terms: tuple) -> Expr | list[Expr]:
        ordered = [term.coefficient for term in sorted(terms, key=lambda term: term.powers, reverse=True)]
        return ordered if len(ordered) > 1 else ordered[0]

    return [
        Formula(
            f"{name}_bias",
            "The coefficient of each squared bandwidth in the bias.",
            _values(bias_arguments),
            results(structure.bias),
        ),
        Formula(
            f"{name}_variance",
            "The coefficient of each 1/(n det H) in the variance.",
            _values(variance_arguments),
            results(structure.variance),
        ),
    ]


def pointwise() -> list[Formula]:
    line, general = derive("nadaraya-watson"), derive("nadaraya-watson", "p")
    best = balance(B, V, r, s)
    risk = [B, V, n, r, s]
    b, v, alpha, mean, eta = sp.symbols("b v alpha geometric_mean eta", real=True)
    f_value, sigma2_value = _values("f sigma2")
    return [
        Formula("alpha", "α on one axis, in the bias of Nadaraya-Watson.", _values("f df dm d2m"), line.alpha),
        *_leading_terms("nadaraya-watson", "f df dm d2m mu_2", "f sigma2 R"),
        *_leading_terms("local-linear", "d2m mu_2", "f sigma2 R"),
        *_leading_terms("density", "d2f mu_2", "f R"),
        *_leading_terms("binary", "m f1 d2f1 f0 d2f0 mu_2", "m f R"),
        Formula("optimal_bandwidth", "The h that minimises B h^(2r) + V/(n h^s).", risk, best.bandwidth),
        Formula("optimal_risk", "The minimum of B h^(2r) + V/(n h^s).", risk, best.risk),
        Formula("optimal_parts", "B h^(2r) and V/(n h^s) at the best h.", risk, [best.squared_bias, best.variance]),
        Formula(
            "h_var",
            "The best h at a point with bias b h² and variance v/(n h^p).",
            [b, v, n, p],
            balance(b**2, v, 2, p).bandwidth,
        ),
        Formula(
            "variance_ratio",
            "V(x), the factor of the variance that varies.",
            [sigma2_value, f_value],
            line.structure.variance_factor,
        ),
        Formula(
            "h_vs",
            "The variance-stabilising bandwidth on one axis.",
            [h0, sigma2_value, f_value, eta],
            general.h_vs_form.xreplace({eta_axis(i): eta}),
        ),
        Formula(
            "axis_ratio",
            "hᵢ over the geometric mean of the bandwidths, at η*.",
            [alpha, mean, r],
            axis_ratio(abs(alpha), mean, r),
        ),
        Formula(
            "eta_star",
            "η* on one axis, where the αᵢ share a sign.",
            [alpha, mean, V, p, r],
            eta_star(abs(alpha), mean, V, p, r),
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
