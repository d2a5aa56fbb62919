"""The derived variance against a seeded simulation."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from pytest import approx

from tests.theory.estimators import CASES, POINT, SCALE, M, biweight, value, x
from vsderive.theory import derive, substitute

N, H, REPEATS = 12_000, 0.02, 2_500
# The standard error of a simulated variance is about sqrt(2/REPEATS) = 3%.
TOLERANCE = 0.1


def _solve(rows, vector):
    return np.linalg.solve(np.moveaxis(np.array(rows), -1, 0), np.array(vector).T[..., None])[..., 0].T


LIB = SimpleNamespace(log=np.log, solve=_solve)


@cache
def samples():
    """Only the observations within two bandwidths of the point matter, so only those are drawn."""
    random = np.random.default_rng(1)
    low, high = np.exp(float(POINT) + np.array([-2, 2]) * H)
    repeat = np.repeat(np.arange(REPEATS), random.binomial(N, (high - low) / (np.e - 1), REPEATS))
    X = np.log(random.uniform(low, high, len(repeat)))
    mean, scale = sp.lambdify(x, [M, SCALE])(X)
    responses = mean + scale * (random.exponential(size=len(X)) - 1), 1.0 * (random.random(len(X)) < mean)
    return repeat, (X - float(POINT)) / H, responses


@cache
def averages(binary, cut=np.inf):
    repeat, offsets, responses = samples()

    @cache
    def avg(y=0, u=0, scale=1, slope=0):
        inside = (np.abs(offsets) < scale) & (offsets > -cut)
        U = offsets[inside] / scale
        terms = biweight(U, slope) * np.sign(U) ** u * np.abs(U) ** u * responses[binary][inside] ** y
        return np.bincount(repeat[inside], terms) / (N * H * scale)

    return avg


@pytest.mark.parametrize("name", CASES)
def test_variance_matches_a_simulation(name):
    case = CASES[name]
    derived = value(derive(case.text, kernel="biweight", **case.options).variance, n=N, h=H, a=H, c=2 * H)
    assert np.var(case.estimate(averages(case.binary), H, LIB)) == approx(float(derived), rel=TOLERANCE)


@pytest.mark.parametrize("name", ["nadaraya-watson", "local-linear", "density", "jackknife"])
def test_variance_at_the_boundary_matches_a_simulation(name):
    case = CASES[name]
    derived = value(derive(case.text, kernel="biweight", boundary=0.25).variance, n=N, h=H)
    assert np.var(case.estimate(averages(False, 0.25), H, LIB)) == approx(float(derived), rel=TOLERANCE)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("local-polynomial", {"dim": 2, "degree": 2}),
        ("density", {"dim": 2, "derivative": (1, 1)}),
        ("avg(U_0**2*U_1**2 + U_1**4*Y)", {"dim": 2, "multivariate": "spherical"}),
        ("diff(avg(Y*U), x)/avg(1) + diff(avg(Y), x, 2)*h/avg(1)", {}),
        ("(4*avg(1) - avg(1, 2*h))/3", {"dim": 2}),
    ],
)
def test_named_constants_are_integrals_over_all_axes(text, options):
    u = sp.Symbol("u", real=True)
    normal = sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi)
    general, named = derive(text, **options).variance, derive(text, kernel="gaussian", **options).variance

    def constant(name):
        stem, *numbers = name.split("_")
        power, slope = [*map(int, [0] * (stem == "R") + numbers), 0][:2]
        if stem == "mu":
            return sp.integrate(u**power * normal, (u, -sp.oo, sp.oo))
        others = (2 * sp.sqrt(sp.pi)) ** (1 - options.get("dim", 1))
        return (
            others
            * sp.Integral(
                u**power * normal.diff(u, slope) ** 2,
                (
                    u,
                    -12,
                    0,
                ),
            ).evalf()
            * 2
        )

    constants = {each: constant(each.name) for each in general.free_symbols if each.name.startswith(("R", "mu", "nu"))}
    general = general.replace(sp.Function("K"), sp.Lambda(u, normal)).subs(constants)
    numbers = {"f": 2, "m": 3, "sigma2": 5, "n": 7, "h": 1, "h_0": 2, "h_1": 3}
    assert float(substitute(general, numbers)) == approx(float(substitute(named, numbers)))


def test_a_spherical_kernel_has_its_textbook_constants():
    # (2/π)(1 - |u|²) on the unit disc: R = 4/(3π), and ∫(∂₀K)² = 4/π.
    numbers = {"f": 1, "n": 1, "h_0": 1, "h_1": 1}
    for derivative, expected in enumerate([4 / (3 * sp.pi), 4 / sp.pi]):
        derivation = derive("density", 2, kernel="epanechnikov", multivariate="spherical", derivative=derivative)
        assert substitute(derivation.variance, numbers) == expected


def test_a_spherical_gaussian_is_the_product_gaussian():
    spherical, product = (
        derive("local-polynomial", 2, degree=2, kernel="gaussian", multivariate=kind)
        for kind in ("spherical", "product")
    )
    assert sp.expand(spherical.variance - product.variance) == 0
    assert sp.expand(spherical.bias - product.bias) == 0
