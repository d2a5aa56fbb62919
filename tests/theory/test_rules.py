"""Optimal bandwidths against numerical minimisation, and the general dimension against each separate one."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.optimize import minimize, minimize_scalar

from vsderive.errors import InputError
from vsderive.theory import derive, substitute
from vsderive.theory.symbols import box, point

NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


def scenario(dim):
    x = point(dim)
    m = sum((k + 1) * sp.exp(each) for k, each in enumerate(x)) / 40
    f = sp.prod((1 + each) * sp.Rational(2, 3) for each in x) if dim > 1 else sp.exp(x[0]) / (sp.E - 1)
    numbers = {
        "n": 100,
        "mu_2": 0.2,
        "mu_4": 0.09,
        "mu_6": 0.05,
        "R": 0.6,
        "R_1": 1.5,
        "nu_2": 0.1,
        "eta_0": 0.3,
        "eta_1": 0.1,
        "eta_2": 0.4,
    }
    ends = {end.name: k for limit in box(dim) for k, end in enumerate(limit[1:])}
    return {"m": m, "f": f, "sigma2": 1 + x[0] ** 2, "f1": f * m, "f0": f * (1 - m), "w": 2 - x[0]} | numbers | ends


def number(expr, dim=1, at=0.3, **extra):
    expr = substitute(expr, scenario(dim) | extra)
    grid = np.meshgrid(*[(NODES + 1) / 2] * dim)
    weights = np.prod(np.meshgrid(*[WEIGHTS / 2] * dim), axis=0)
    sums = {each: np.sum(weights * sp.lambdify(point(dim), each.function)(*grid)) for each in expr.atoms(sp.Integral)}
    return float(sp.S(expr.xreplace(sums)).xreplace(dict.fromkeys(point(dim), at)))


def least(function):
    found = minimize_scalar(lambda t: function(np.exp(t)), bounds=(-5, 5), options={"xatol": 1e-6})
    return approx(np.exp(found.x), rel=1e-4), approx(found.fun)


def in_bandwidths(expr, derivation, dim=1):
    """An AMISE as a function of the bandwidths: it is linear in the integrals once the bias is multiplied out."""
    widths = derivation.structure.bandwidths
    expr = expr.replace(
        sp.Integral,
        lambda g, *limits: sum(
            sp.prod(w**k for w, k in zip(widths, powers, strict=True)) * number(sp.Integral(part, *limits), dim)
            for powers, part in sp.Poly(g, *widths).terms()
        ),
    )
    return sp.lambdify(widths, substitute(expr, scenario(dim)).subs(dict.fromkeys(point(dim), 0.3)))


ESTIMATORS = [
    ("nadaraya-watson", {}),
    ("nadaraya-watson", {"weight": "w"}),
    ("local-polynomial", {"degree": 2, "derivative": 1}),
    ("density", {"derivative": 1}),
    ("binary", {}),
    ("(4*avg(1) - avg(1, 2*h))/3", {"kernel": "epanechnikov"}),
]


@pytest.mark.parametrize(("text", "options"), ESTIMATORS)
def test_fixed_and_pointwise_bandwidths_minimise_their_risks(text, options):
    d = derive(text, **options)
    count = len(d.structure.bandwidths)
    amise, amse = in_bandwidths(d.amise, d), in_bandwidths(d.amse, d)
    assert (number(d.h_fixed), number(d.amise_fixed)) == least(lambda h: amise(*[h] * count))
    assert (number(d.h_var), number(d.amse_var)) == least(lambda h: amse(*[h] * count))
    assert number(d.amise_var) == approx(number(sp.Integral(d.weight * d.amse_var, *box(1))))


@pytest.mark.parametrize(("text", "options"), ESTIMATORS)
def test_the_stabilising_bandwidth_is_the_best_with_a_flat_variance(text, options):
    d = derive(text, **options)
    widths = d.structure.bandwidths
    for at in (0.2, 0.9):
        flat = number(d.variance, at=at, **{width.name: number(d.h_vs, at=at) for width in widths})
        assert flat == approx(number(d.variance_vs))
    shaped = sp.Integral(d.weight * d.amse.xreplace(dict.fromkeys(widths, d.h_vs_form)), *box(1))
    risks = [number(shaped, h0=factor * number(d.h0)) for factor in (0.99, 1, 1.01)]
    assert risks[0] > risks[1] < risks[2]
    assert risks[1] == approx(number(d.amise_vs))


def test_the_best_diagonal_bandwidth_has_a_closed_form_with_two_columns():
    d = derive("nadaraya-watson", 2)
    amise = in_bandwidths(d.amise, d, 2)
    found = minimize(lambda t: amise(*np.exp(t)), [0, 0], method="Nelder-Mead", tol=1e-9)
    assert [number(each, 2) for each in d.h_diagonal] == approx(np.exp(found.x), rel=1e-5)
    assert number(d.amise_diagonal, 2) == approx(found.fun)


def test_the_best_binary_pair_solves_the_pair_equation():
    d = derive("binary")
    amise = in_bandwidths(d.amise, d)
    found = minimize(lambda t: amise(*np.exp(t)), [0, 0], method="Nelder-Mead", tol=1e-9)
    a, c = np.exp(found.x)
    assert number(d.pair_equation, rho=0.9999 * c / a) < 0 < number(d.pair_equation, rho=1.0001 * c / a)
    assert [number(each, rho=c / a) for each in (d.a_fixed, d.c_fixed, d.amise_pair)] == approx([a, c, found.fun])


def test_the_best_pair_when_the_covariance_depends_on_their_ratio():
    d = derive("avg(Y, a)/avg(1, b)", kernel="gaussian")
    rho = 0.7
    a, b = number(d.a_fixed, rho=rho), number(d.b_fixed, rho=rho)
    risks = [number(d.amise, a=factor * a, b=factor * b) for factor in (0.99, 1, 1.01)]
    assert risks[0] > risks[1] == approx(number(d.amise_pair, rho=rho)) and risks[1] < risks[2]
    best = minimize_scalar(lambda rho: number(d.amise_pair, rho=rho), bounds=(0.2, 3)).x
    assert number(d.pair_equation, rho=0.999 * best) < 0 < number(d.pair_equation, rho=1.001 * best)


def test_eta_star_gives_the_starred_bandwidth_and_risk():
    d = derive("nadaraya-watson", 2)
    eta = sp.Symbol("eta_0", real=True)
    assert number(d.eta_star_0 + d.eta_star_1, 2) == approx(1)
    assert number(d.amise_vs.xreplace({eta: d.eta_star_0}), 2) == approx(number(d.amise_vs_star, 2))
    assert number(d.h_vs_1.xreplace({eta: d.eta_star_0}), 2) == approx(number(d.h_vs_star_1, 2))
    assert number(d.amise_vs_star, 2) < min(number(d.amise_vs, 2, eta_0=each) for each in (0.25, 0.5, 0.75))


def generic(expr):
    """A number for each integral, by its integrand's value, and for each function and symbol, by its name."""

    def by_name(term):
        return sp.Float(0.1 + int.from_bytes(str(term).encode()) % 1009 / 1200)

    expr = expr.replace(sp.Integral, lambda g, *limits: 1.7 * g)
    return float(
        expr.xreplace(
            {each: by_name(each) for each in expr.atoms(sp.Derivative, sp.core.function.AppliedUndef, sp.Symbol)}
        )
    )


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("nadaraya-watson", {}),
        ("local-linear", {"kernel": "gaussian"}),
        ("density", {"kernel": "biweight", "multivariate": "spherical"}),
        ("density", {"order": 4}),
        ("binary", {}),
        ("log(avg(1))", {"weight": "w"}),
        ("(4*avg(1) - avg(1, 2*h))/3", {"kernel": "epanechnikov"}),
    ],
)
def test_the_general_dimension_equals_each_separate_derivation(text, options):
    general = derive(text, "p", **options)
    names = ["bias", "variance", "amise", "h_fixed", "amise_fixed", "h_var", "amise_var", "h_vs", "amise_vs"]
    names += filter(general.results.__contains__, ["eta_star", "amise_vs_star"])
    for dim in (1, 2) if "2*h" in text else (1, 3):
        assert_same_results(general.at_dim(dim), derive(text, dim, **options).results, names)


def assert_same_results(general, separate, names):
    for name in names:
        ours, theirs = (list(sp.Matrix([results[name]])) for results in (general, separate))
        assert list(map(generic, ours)) == approx(list(map(generic, theirs)), rel=1e-10), name


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("nadaraya-watson", {"order": 6}),
        ("density", {"derivative": 1}),
        ("local-linear", {"derivative": 1}),
        ("local-polynomial", {"degree": 2}),
        ("avg(Y, a)/avg(1, b)", {}),
        ("diff(avg(1), x)", {}),
    ],
)
def test_terms_that_mix_axes_have_no_general_dimension(text, options):
    with pytest.raises(InputError, match="give dim as a number"):
        derive(text, "p", **options)


def test_what_a_diagonal_matrix_costs_at_a_correlated_normal_density():
    """Wand and Jones (1993), as quoted in Table 1 of Nishida and Kanazawa."""
    d = derive("density", 2, kernel="gaussian", bandwidth="full")
    ratios = [float(substitute(d.full_to_diagonal, {"rho": rho})) for rho in (0.3, 0.6, 0.9)]
    assert ratios == approx([0.9332, 0.7365, 0.3677], abs=5e-5)
    numbers = {"rho": 0.6, "n": 100}
    amise = substitute(d.amise_normal, numbers)
    risk = sp.lambdify(sorted(amise.free_symbols, key=str), amise)
    found = minimize(lambda h: risk(*h), [0.5, 0, 0.5], method="Nelder-Mead", tol=1e-10)
    assert found.fun == approx(float(substitute(d.amise_normal_full, numbers)))
    # The AMISE of the standard normal density is textbook: R/(n h²) + h⁴/(8π).
    assert substitute(d.amise_normal, {"rho": 0, "n": 1, "h_00": 1, "h_11": 1, "h_01": 0}) == 3 / (8 * sp.pi)
