"""Poles, heavy tails, cancellation and kinks in several dimensions, each against a closed form or scalar quadrature."""

import math
from itertools import product

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy import special, stats

import vsderive as vd
from tests.risk import references
from vsderive.risk.quadrature import Region, differentiated, integrate

LINE = {"x": (-math.inf, math.inf)}
x = sp.Symbol("x", real=True)
R = sp.Rational


@pytest.mark.parametrize(
    ("integrand", "ends", "truth", "bound"),
    [
        (x ** R(-9, 10), (0, 1), 10, 1e-10),
        ((1 - x) ** R(-19, 20), (0, 1), 20, 1e-9),
        (x ** R(-99, 100), (0, 1), 100, 1e-6),
        ((x - x**2) ** R(-9, 10), (0, 1), special.beta(0.1, 0.1), 1e-9),
        (sp.cos(x) ** R(-9, 10), (0, sp.pi / 2), special.beta(0.05, 0.5) / 2, 1e-9),
        ((x - 10**9) ** R(-9, 10), (10**9, 10**9 + 1), 10, 1e-10),
        (x ** R(-9, 10) * sp.exp(-x), (0, sp.oo), math.gamma(0.1), 1e-10),
        (-sp.log(x) * x ** R(-9, 10), (0, 1), 100, 1e-10),
        ((1 + x) ** R(-11, 10), (0, sp.oo), 10, 1e-9),
        ((1 + x**2) ** R(-11, 20), (-sp.oo, sp.oo), special.beta(0.05, 0.5), 1e-9),
        (
            (1 - x) ** R(-1, 2) + 10**9 / (1 + (10**11 * (x - 1) + 1000) ** 2),
            (0, 1),
            2 + math.atan(1000) / 100 + math.pi / 200,
            1e-3,
        ),
        (sp.sin(x) / x, (0, 1), special.sici(1)[0], 1e-10),
        (sp.Piecewise((1, x < R(1, 5)), (10**6, x < R(2000001, 10**7)), (1, True)), (0, 1), 1.0999999, 1e-4),
    ],
)
def test_an_integral_that_floats_do_not_reach(integrand, ends, truth, bound):
    [found] = integrate({"it": integrand}, Region({x: tuple(map(sp.S, ends))}))
    assert abs(found.value - truth) <= found.error < bound * truth


@pytest.mark.parametrize(
    ("link", "m", "slope", "curvature"),
    [
        ("(1 + erf(x/sqrt(2)))/2", special.ndtr, stats.norm.pdf, lambda t: -t * stats.norm.pdf(t)),
        *(
            (link, special.expit, stats.logistic.pdf, lambda t: -np.tanh(t / 2) * stats.logistic.pdf(t))
            for link in ("exp(x)/(1 + exp(x))", "(1 + tanh(x/2))/2")
        ),
    ],
)
def test_links_that_round_to_zero_or_one(link, m, slope, curvature):
    t = np.linspace(-40, 40, 4001)
    bias = np.trapezoid(stats.norm.pdf(t) * (curvature(t) - 2 * t * slope(t)) ** 2, t)
    variance = np.trapezoid(m(t) * m(-t), t) / (2 * math.sqrt(math.pi))
    found = vd.Scenario(link, density="exp(-x**2/2)", response="binary", domain=LINE).amise()
    assert abs(found.constant - 1.25 * bias**0.2 * variance**0.8) <= found.error < 1e-9


@pytest.mark.parametrize("p", [3, 4])
def test_a_bias_that_changes_sign_across_a_slanted_plane(p):
    """Δm = Σ cᵢxᵢ - 1 on the unit cube, where a power of its size has a p-fold antiderivative."""
    names, slopes, power = "xyzw"[:p], np.array([1, 0.7, 0.45, 0.3])[:p], 2 * p / (p + 4)
    corners = np.array(list(product([0, 1], repeat=p)))
    s = corners @ slopes - 1
    total = (-1.0) ** (p - corners.sum(axis=1)) @ (np.sign(s) ** p * abs(s) ** (power + p))
    truth = references.amise(p, "var", lambda g: total / special.poch(power + 1, p) / slopes.prod())
    m = " + ".join(f"{c}*{name}**3/6" for c, name in zip(slopes, names, strict=True)) + " - x**2/2"
    found = vd.Scenario(m, 1, 1, dict.fromkeys(names, (0, 1))).amise("var")
    assert abs(found.constant - truth) <= found.error < 1e-4 * truth


@pytest.mark.parametrize(
    ("variance", "density", "high", "bound"),
    [
        ("1 + x**0.1", 1, 1, 1e-7),
        ("1 + Abs(2*x**2 - 1)**0.25", 1, 1, 1e-2),
        ("exp(-x)*(2 - 1/(1 + log(1 + x)))", "exp(-x)", math.inf, 0.1),
    ],
)
def test_the_variance_range_at_a_cusp_or_a_slow_limit(variance, density, high, bound):
    """In each, σ²/f runs from 1 to 2."""
    found = vd.Scenario("exp(-x)", variance, density, {"x": (0, high)}).amise(degree=1)
    for name, end in (("variance_min", 1), ("variance_max", 2)):
        [each] = found.bounded(name)
        assert abs(each.value - end / (2 * math.sqrt(math.pi) * found.h0)) <= each.error < bound


def test_a_bias_that_changes_sign_under_heavy_tails():
    """The bivariate Cauchy density is g(r)/2π with g = (1 + r²)^(-3/2), and Δg = (9r² - 6)(1 + r²)^(-7/2)."""

    def ring(angle):
        r = math.tan(angle)
        local = abs((9 * r * r - 6) * (1 + r * r) ** -5 / (2 * math.pi) ** 2) ** (2 / 3)
        return 2 * math.pi * r * (1 + r * r) * local

    total = references.pieces(ring, [0, math.atan((2 / 3) ** 0.5), math.pi / 2])
    found = vd.Scenario(density="(1 + x**2 + y**2)**-1.5", domain=dict.fromkeys("xy", LINE["x"])).amise("var")
    assert abs(found.constant - references.amise(2, "var", lambda g: total)) <= found.error < 1e-6


def test_eta_star_in_four_dimensions_against_a_separable_integral():
    """The curvatures are x, y, z and w, whose least bias is 4 |xyzw|^(1/4) where all four share a sign."""
    found = vd.Scenario("(x**3 + y**3 + z**3 + w**3)/6", 1, 1, dict.fromkeys("xyzw", (-0.25, 0.75))).amise("vs")
    truth = references.amise(4, "vs", lambda g: 16 * (2 / 3) ** 4 * (0.25**6 + 0.75**6))
    assert abs(found.constant - truth) <= found.error < 1e-4 * truth


@pytest.mark.parametrize(
    ("m", "options", "weights"),
    [
        ("sin(3*x)*exp(y) + x**4 - x*y**3", {"degree": 2, "derivative": (1, 0)}, (3, 1)),
        ("x**5 + (y - 0.3)**5 - 3*x**3*y**2", {"degree": 3}, (1, 1)),
        ("x**5 + x**2*y**2", {"degree": 3}, (1, 1)),
    ],
)
def test_eta_star_for_slopes_and_cubics_against_a_search(m, options, weights):
    """Its bandwidths make the variance flat, and no other ratio with that variance has less bias."""
    scenario = vd.Scenario(m, "1 + x", 1, dict.fromkeys("xy", (0, 1)))
    model, X = scenario.model(**options), stats.qmc.Sobol(2, rng=0).random(4096)
    found = scenario.amise("vs", **options)
    h = found.bandwidth(X)
    bias, variance = model.pointwise(X, h, 1)
    assert variance == approx(found.integrated_variance, rel=1e-9)
    assert np.mean(bias**2) == approx(found.squared_bias, rel=0.01)
    for step in np.linspace(-2, 2, 21):
        other, _ = model.pointwise(X, h * np.exp(step * np.array([weights[1], -weights[0]])), 1)
        assert (abs(other) > abs(bias) - 1e-4).all()


@pytest.mark.parametrize(
    "formula", [x**x * sp.atan(x), sp.tanh(x**2) / sp.sqrt(1 + x), sp.erfc(x) * sp.log(x) * sp.tan(x), 2 ** sp.cosh(x)]
)
def test_derivatives_agree_with_sympys(formula):
    found = differentiated(differentiated(formula, x), x)
    assert float(found.subs(x, 0.7)) == approx(float(formula.diff(x, 2).subs(x, 0.7)), rel=1e-12)


@pytest.mark.parametrize(
    ("m", "variance", "density", "domain", "place"),
    [
        ("x**2 + 1e-30/(x - 0.3)", "1", "1", {"x": (0, 1)}, "0.3"),
        ("x**2", "1 + 1e-14/Abs(x - 0.3)", "1", {"x": (0, 1)}, "0.3"),
        ("x**2 + 1e-20*tan(3*x)", "1", "1", {"x": (0, 1)}, "0.523599"),
        ("x**2 + 1e-40/(x**2 - 2*x + 1)", "1", "1", {"x": (0, 3)}, "1"),
        ("1/(x - 20)", "exp(-x**2)", "exp(-x**2/2)", {"x": ("-oo", "oo")}, "20"),
        ("x**2 + y**2 + 1e-30/(x - 0.3)", "1", "1", {"x": (0, 1), "y": (0, 1)}, "0.3"),
    ],
)
def test_a_pole_inside_the_domain_diverges_however_faint(m, variance, density, domain, place):
    with pytest.raises(vd.InputError, match=f"diverges near x = {place}"):
        vd.Scenario(m=m, variance=variance, density=density, domain=domain).amise("fixed")


def test_a_zero_denominator_that_does_no_harm_is_integrated():
    """With a uniform design, the AMISE goes as the 4/5 power of the variance's integral, here 1 and √1.2 + √2.8."""
    plain, spiked = (
        vd.Scenario(m="x**2", variance=variance, domain={"x": (0, 1)}).amise("fixed")
        for variance in ("1", "1/sqrt(Abs(x - 0.3))")
    )
    assert abs(spiked.constant - plain.constant * (1.2**0.5 + 2.8**0.5) ** 0.8) <= spiked.error
