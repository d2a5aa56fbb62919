"""The derived bias against the estimator's value at the exact expected averages."""

from functools import cache
from math import log2
from types import SimpleNamespace

import mpmath
import pytest
import sympy as sp
from mpmath.calculus.quadrature import GaussLegendre
from pytest import approx

from tests.theory.estimators import CASES, POINT, SCALE, F, M, biweight, value, x
from vsderive.theory import derive, substitute

LIB = SimpleNamespace(log=mpmath.log, solve=lambda rows, vector: mpmath.lu_solve(mpmath.matrix(rows), vector))
STEPS = sp.Rational(1, 2000), sp.Rational(1, 4000)
WEIGHTED = [sp.lambdify(x, F * mean, "mpmath") for mean in (1, M, M**2 + SCALE**2)]


@pytest.fixture(autouse=True)
def high_precision():
    with mpmath.workdps(60):
        yield


@cache
def nodes():
    return GaussLegendre(mpmath.mp).calc_nodes(3, 220)


def exact(case, h, cut=2):
    h, cut = mpmath.mpf(h.p) / h.q, mpmath.mpmathify(cut)

    def avg(y=0, u=0, scale=1, slope=0):
        low = -min(1, cut / scale)
        places = [(low + (1 - low) * (1 + t) / 2, weight * (1 - low) / 2) for t, weight in nodes()]
        return sum(w * biweight(t, slope) * t**u * WEIGHTED[y](mpmath.mpf(2) / 5 + scale * h * t) for t, w in places)

    return case.estimate(avg, h, LIB)


def observed_order(case, derivation, cut=2, **numbers):
    derived = derivation.limit + derivation.bias
    gaps = [exact(case, h, cut) - value(derived, **({"h": h, "a": h, "c": 2 * h} | numbers)) for h in STEPS]
    return log2(gaps[0] / gaps[1])


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("extra", [0, 2])
def test_bias_remainder_shrinks_at_the_next_order(name, extra):
    case = CASES[name]
    derivation = derive(case.text, kernel="biweight", **case.options)
    order = derivation.structure.bias_order + extra
    if extra:
        derivation = derive(case.text, kernel="biweight", order=order, **case.options)
    assert value(derivation.limit) == approx(case.limit.subs(x, POINT).evalf(), rel=1e-12)
    assert observed_order(case, derivation) == approx(order + 2, abs=0.05)
    assert (
        sp.degree(derivation.remainder.subs(sp.Symbol("n", positive=True), sp.oo), derivation.structure.bandwidths[0])
        == order + 2
    )


@pytest.mark.parametrize(("name", "order"), [("nadaraya-watson", 6), ("degree 5, derivative 0", 6), ("jackknife", 4)])
def test_a_general_kernels_moments_can_be_filled_in_afterwards(name, order):
    case = CASES[name]
    moments = {f"mu_{j}": sp.integrate(x**j * biweight(x), (x, -1, 1)) for j in range(2, 12, 2)}
    derivation = derive(case.text, order=order, **case.options)
    assert observed_order(case, derivation, **moments) == approx(order + 2, abs=0.05)


@pytest.mark.parametrize("name", ["nadaraya-watson", "local-linear", "degree 2, derivative 1", "density", "jackknife"])
@pytest.mark.parametrize("boundary", [True, 0.25])
def test_at_the_boundary_every_power_counts(name, boundary):
    case = CASES[name]
    derivation = derive(case.text, kernel="biweight", boundary=boundary, order=2, **case.options)
    assert observed_order(case, derivation, cut=0.25, c=sp.Rational(1, 4)) == approx(3, abs=0.05)


@pytest.mark.parametrize("options", [{}, {"bandwidth": "full"}, {"multivariate": "spherical"}])
def test_two_columns(options):
    x0, x1 = sp.symbols("x_0 x_1", real=True)
    f, m = 2 + x0 * x1 + x1**2, x0**3 * x1 + x1**4 + x0**2 * x1**2
    a, b, t, radius, angle = sp.symbols("a b t radius angle", real=True)
    entries = {"h_0": t, "h_1": 2 * t, "h_00": t, "h_11": 2 * t, "h_01": t / 2 if "bandwidth" in options else 0}
    moved = {x0: 1 + t * a + entries["h_01"] * b, x1: 1 + entries["h_01"] * a + 2 * t * b}

    def monomial_integral(j, k):
        if j % 2 or k % 2:
            return 0
        if "multivariate" not in options:
            return sp.prod((sp.Rational(2, e + 1) - sp.Rational(2, e + 3)) for e in (j, k))
        around = sp.integrate(sp.cos(angle) ** j * sp.sin(angle) ** k, (angle, 0, 2 * sp.pi)) / sp.pi
        return around * sp.integrate(radius ** (j + k + 1) * (1 - radius**2), (radius, 0, 1))

    def expected(g):
        return sum(w * monomial_integral(*powers) for powers, w in sp.Poly(g.subs(moved), a, b).terms())

    derivation = derive("nadaraya-watson", 2, kernel="epanechnikov", order=4, **options)
    derived = substitute(derivation.limit + derivation.bias, {"f": f, "m": m, "x_0": 1, "x_1": 1} | entries)
    gaps = [(expected(f * m) / expected(f) - derived).subs(t, h) for h in STEPS]
    assert log2(gaps[0] / gaps[1]) == approx(6, abs=0.05)


@pytest.mark.parametrize(
    ("text", "shape"),
    [("Indicator(U > 0)", lambda u: u > 0), ("exp(U)", mpmath.exp), ("1 + U*Abs(U)", lambda u: 1 + u * abs(u))],
)
def test_any_function_of_u(text, shape):
    derivation = derive(f"avg(Y*({text}), 2*h)/avg({text})", kernel="biweight", order=2)

    def integral(g):
        return mpmath.quad(g, [-1, 0, 1])

    def avg(y, h):
        return integral(lambda u: biweight(u) * shape(u) * WEIGHTED[y](mpmath.mpf(2) / 5 + h * u))

    derived = derivation.limit + derivation.bias
    gaps = [avg(1, mpmath.mpf(2) / h.q) / avg(0, mpmath.mpf(1) / h.q) - value(derived, h=h) for h in STEPS]
    assert log2(gaps[0] / gaps[1]) == approx(3, abs=0.05)

    # n h f Var is the integral of E[(Y L(u/2)/2 - m L(u))² | x], where L is the shaped kernel over its mass.
    m, sigma2, mass = value(M), value(SCALE**2), integral(lambda u: biweight(u) * shape(u))

    def square(u):
        wide, narrow = (biweight(v) * shape(v) * (abs(v) < 1) / mass for v in (u / 2, u))
        return float(sigma2) * (wide / 2) ** 2 + float(m) ** 2 * (wide / 2 - narrow) ** 2

    expected = mpmath.fp.quad(lambda u: float(square(u)), [-2, -1, 0, 1, 2]) / float(value(F))
    assert float(value(derivation.variance, n=1, h=1)) == approx(expected)


def test_an_order_below_the_leading_term_keeps_nothing():
    jackknife = derive(CASES["jackknife"].text, order=2)
    assert jackknife.bias == 0
    assert jackknife.structure.bias_order == 4


def test_a_function_of_y_that_is_no_polynomial_gets_a_named_mean():
    indicator = derive("avg(Piecewise((1, Y < 1), (0, True)))/avg(1)")
    probability = {"mean1": M, "m": M, "sigma2": M * (1 - M), "f": F}
    for name in ("bias", "variance"):
        gap = indicator.results[name] - derive("nadaraya-watson").results[name]
        assert sp.expand(substitute(gap, probability)) == 0
