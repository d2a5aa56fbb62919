"""The exact MISE, against Marron and Wand's (1992) closed form for normal mixtures and against direct quadrature."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats

import vsderive as vd
from vsderive.errors import InputError

LINE = {"x": ("-oo", "oo")}
FOURTH_ORDER = "(3 - u**2)/2*exp(-u**2/2)/sqrt(2*pi)"
MIXTURES = {  # weights, means and deviations
    "normal": [(1, 0, 1)],
    "bimodal": [(1 / 2, -1, 2 / 3), (1 / 2, 1, 2 / 3)],
    "kurtotic": [(2 / 3, 0, 1), (1 / 3, 0, 0.1)],
    "claw": [(1 / 2, 0, 1), *((1 / 10, k / 2 - 1, 0.1) for k in range(5))],
    "far spike": [(0.999, 0, 1), (0.001, 6, 0.001)],
}


@cache
def scenario(name):
    terms = (f"{w!r}*exp(-(x - {mean!r})**2/(2*{sd!r}**2))/{sd!r}" for w, mean, sd in MIXTURES[name])
    return vd.Scenario(density=" + ".join(terms), domain=LINE)


def closed_form(name, h, n, r=1):
    """For the Gaussian-based kernel of order 2r, the sum over s < r of (-1/2)**s φ^(2s) / s!."""
    w, mean, sd = np.transpose(MIXTURES[name])

    def mixed(s, q):
        scale = np.sqrt(sd[:, None] ** 2 + sd**2 + q * h * h)
        z = (mean[:, None] - mean) / scale
        return h ** (2 * s) * w @ (special.eval_hermitenorm(2 * s, z) * stats.norm.pdf(z) / scale ** (2 * s + 1)) @ w

    factors = [(-0.5) ** s / math.factorial(s) for s in range(r)]
    pairs = [(s + t, a * b) for s, a in enumerate(factors) for t, b in enumerate(factors)]
    roughness = sum(c * special.eval_hermitenorm(2 * s, 0) / 2**s for s, c in pairs) / math.sqrt(4 * math.pi)
    smoothed = sum(c * mixed(s, 2) for s, c in pairs)
    return (
        roughness / (n * h)
        + (1 - 1 / n) * smoothed
        - 2 * sum(c * mixed(s, 1) for s, c in enumerate(factors))
        + mixed(0, 0)
    )


def least(name, n, r=1):
    grid = np.geomspace(0.02, 5, 30)
    k = np.argmin([closed_form(name, h, n, r) for h in grid])
    return optimize.minimize_scalar(lambda h: closed_form(name, h, n, r), bracket=tuple(grid[k - 1 : k + 2]))


@pytest.mark.parametrize("name", MIXTURES)
@pytest.mark.parametrize(("h", "n", "r"), [(0.3, 100, 1), (0.02, 10**6, 1), (2.0, 1, 1), (0.1, 10**4, 2)])
def test_normal_mixtures(name, h, n, r):
    found, expected = (
        scenario(name).mise(h, n, kernel=FOURTH_ORDER if r == 2 else "gaussian"),
        closed_form(name, h, n, r),
    )
    assert found == pytest.approx(expected, rel=1e-9)
    assert abs(found - expected) <= found.error + 1e-15 < 1e-7 * expected


@pytest.mark.parametrize("n", [50, 60])
def test_the_best_bandwidth_is_in_the_deeper_of_two_valleys(n):
    found, expected = scenario("claw").mise("optimal", n), least("claw", n)
    assert (found, found.h[0]) == (pytest.approx(expected.fun, rel=1e-9), pytest.approx(expected.x, rel=1e-4))


@pytest.mark.parametrize(("lasting", "low", "high"), [(False, 1, 11), (True, 71, 90)])
def test_the_n_at_which_a_fourth_order_kernel_wins(lasting, low, high):
    """By the closed form it leads from n = 2 to about 12, and again from about 80."""
    name = "bimodal"
    n = scenario(name).break_even({"kernel": FOURTH_ORDER}, lasting=lasting)
    assert low < n <= high
    assert [least(name, size, 2).fun < least(name, size).fun for size in (n - 1, n)] == [False, True]


def test_a_correlated_normal_density():
    covariance, h, n = np.array([[1, 0.6], [0.6, 1]]), np.array([0.3, 0.5]), 200
    plane = vd.Scenario(density="exp(-(x**2 - 1.2*x*y + y**2)/1.28)", domain=LINE | {"y": ("-oo", "oo")})
    a, b, c = (stats.multivariate_normal(cov=2 * covariance + q * np.diag(h**2)).pdf([0, 0]) for q in (2, 1, 0))
    assert plane.mise(h, n) == pytest.approx(1 / (4 * math.pi * n * h.prod()) + (1 - 1 / n) * a - 2 * b + c, rel=1e-8)


def test_a_jump_a_boundary_a_response_and_two_bandwidths():
    """A jackknifed estimate of m f, with a compact kernel."""
    h, n = 0.1, 50
    step = vd.Scenario("x + sign(x - 0.4)", "1 + x", domain={"x": (0, 1)}, weight=1)

    def m(t):
        return t + np.sign(t - 0.4)

    def kernel(d):
        return sum(c * 0.75 * max(1 - (d / width) ** 2, 0) / width for c, width in ((4 / 3, h), (-1 / 3, 2 * h)))

    def error(x):
        cuts = np.unique(np.clip([x - 2 * h, x - h, x + h, x + 2 * h, 0.4], 0, 1))
        first, second = (
            sum(integrate.fixed_quad(np.vectorize(g), a, b, n=6)[0] for a, b in pairwise(cuts))
            for g in (lambda t: kernel(t - x) * m(t), lambda t: kernel(t - x) ** 2 * (m(t) ** 2 + 1 + t))
        )
        return (first - m(x)) ** 2 + (second - first**2) / n

    expected = sum(integrate.fixed_quad(np.vectorize(error), k / 10, k / 10 + 0.1, n=8)[0] for k in range(10))
    found = step.mise(h, n, "epanechnikov", estimator="(4*avg(Y) - avg(Y, 2*h))/3")
    assert found == pytest.approx(expected, rel=1e-8)


def test_a_derivative_and_heavy_tails_approach_the_amise():
    cauchy = vd.Scenario(density="1/(1 + x**2)", domain=LINE)
    risk = cauchy.amise(derivative=1)
    assert cauchy.mise(risk.bounded("h", 1e14)[0].value, 1e14, derivative=1) == pytest.approx(risk.at(1e14), rel=2e-3)


def test_a_table_and_a_simulation_show_it():
    normal, estimators = scenario("normal"), {"second": "density", "fourth": {"kernel": FOURTH_ORDER}}
    frame = normal.table(estimators=estimators, n=100).to_frame()
    assert list(frame["exact MISE"]) == pytest.approx(
        [closed_form("normal", h, 100, r) for r, h in enumerate(frame["h"], 1)]
    )
    run = normal.simulate(vd.KernelDensity(0.4), n=100, repeats=2, level=None)
    assert run.exact == pytest.approx(closed_form("normal", 0.4, 100)) and "beside the exact" in repr(run)


@pytest.mark.parametrize(
    ("h", "n", "options", "message"),
    [
        (0.3, 10, {"estimator": "avg(1)**2/avg(1, 2*h)"}, "no linear combination"),
        (-1, 10, {}, "h must be"),
        ([1, 2], 10, {}, "h must be"),
        ("best", 10, {}, "h must be"),
        (1, 0, {}, "n must be"),
    ],
)
def test_refusals(h, n, options, message):
    with pytest.raises(InputError, match=message):
        scenario("normal").mise(h, n, **options)
