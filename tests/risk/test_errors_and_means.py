"""Errors that are not normal, functions of Y, and the published estimators, against their papers' formulas."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import vsderive as vd
from vsderive.errors import InputError

UNIT = {"x": (0, 1)}
ROUGHNESS = 1 / (2 * math.sqrt(math.pi))
LAWS = {
    "normal": stats.norm(),
    "StudentT(5)": stats.t(5),
    "Laplace": stats.laplace(),
    "Logistic(0, 2)": stats.logistic(),
    "Uniform(-1, 1)": stats.uniform(),
    "Exponential": stats.expon(),
    "Gamma(3, 2)": stats.gamma(3),
    "ChiSquared(5)": stats.chi2(5),
    "LogNormal(0, 1/4)": stats.lognorm(0.5),
    "Beta(2, 5)": stats.beta(2, 5),
}


def amise(curvature, noise, low=0, high=1):
    """For the Gaussian kernel, a bias of h² curvature / 2, a variance of R noise / (n h), and the weight 1."""
    squared, total = quad(lambda x: curvature(x) ** 2, low, high)[0], quad(noise, low, high)[0]
    return 1.25 * squared**0.2 * (ROUGHNESS * total) ** 0.8


def second_derivative(function, step=1e-2):
    weights = np.array([2, -27, 270, -490, 270, -27, 2]) / 180 / step**2
    return lambda x: weights @ [function(x + k * step) for k in range(-3, 4)]


@pytest.mark.parametrize("errors", LAWS)
def test_samples_quantiles_and_fourth_moments(errors):
    law, scenario = LAWS[errors], vd.Scenario("x**2", "exp(2*x)", domain=UNIT, errors=errors)
    X, y = scenario.sample(4000, seed=0)
    assert stats.kstest((y - X[:, 0] ** 2) * np.exp(-X[:, 0]) * law.std() + law.mean(), law.cdf).pvalue > 1e-3
    offset, density = (law.ppf(0.8) - law.mean()) / law.std(), law.pdf(law.ppf(0.8)) * law.std()
    expected = amise(lambda x: 2 + offset * math.exp(x), lambda x: 0.16 * math.exp(2 * x) / density**2)
    risk = scenario.amise(estimator="quantile", parameters={"tau": 0.8})
    assert abs(risk.constant - expected) <= risk.error < 1e-7 * expected
    expected = amise(lambda x: 4 * math.exp(2 * x), lambda x: (law.stats("k") + 2) * math.exp(4 * x))
    assert scenario.amise(estimator="residual-variance").constant == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("errors", "text", "g"),
    [
        ("normal", "sin(Y)", np.sin),
        ("normal", "exp(Y)", np.exp),
        ("Laplace", "atan(Y)", np.arctan),
        ("StudentT(7)", "Abs(Y - 4)", lambda y: abs(y - 4)),
        ("Gamma(4)", "log(Y)", np.log),
        ("Logistic", "Indicator(Y <= 4)", lambda y: 1.0 * (y <= 4)),
    ],
)
def test_any_function_of_y(errors, text, g):
    law = {"StudentT(7)": stats.t(7), "Gamma(4)": stats.gamma(4), "Logistic": stats.logistic()}.get(errors) or LAWS[
        errors
    ]
    nodes, weights = np.polynomial.legendre.leggauss(60)

    def mean(x, power=1):
        scale = (1 + x / 2) / law.std()
        shift = 3 + x * x - law.mean() * scale
        cuts = np.unique(np.clip([-400, -30, -8, 0, (4 - shift) / scale, 8, 30, 400], *law.support()))
        cuts = cuts[abs(cuts) < 100] if errors == "normal" else cuts
        z = cuts[:-1, None] + np.diff(cuts)[:, None] * (nodes + 1) / 2
        return np.diff(cuts) / 2 @ (g(shift + scale * z) ** power * law.pdf(z)) @ weights

    risk = vd.Scenario("3 + x**2", "(1 + x/2)**2", domain=UNIT, errors=errors).amise(estimator=f"fit({text}, 1)")
    assert risk.constant == pytest.approx(amise(second_derivative(mean), lambda x: mean(x, 2) - mean(x) ** 2), rel=1e-6)


def test_the_rule_var_takes_a_computed_mean():
    """E sin Y = exp(-σ²/2) sin m, and E sin² Y = (1 - exp(-2σ²) cos 2m) / 2."""
    risk = vd.Scenario("5*x", 1, domain=UNIT).amise("var", estimator="fit(sin(Y), 1)")

    def least(x):
        mean = math.exp(-0.5) * math.sin(5 * x)
        return 1.25 * abs(25 * mean) ** 0.4 * (ROUGHNESS * ((1 - math.exp(-2) * math.cos(10 * x)) / 2 - mean**2)) ** 0.8

    assert risk.constant == pytest.approx(quad(least, 0, 1, points=[math.pi / 5])[0], rel=1e-7)


def test_the_median_and_huber_under_errors_with_no_variance():
    cauchy = vd.Scenario("x**2", 4, domain=UNIT, errors="Cauchy")
    median = cauchy.amise(estimator="quantile", parameters={"tau": 0.5}, target="m")
    assert median.constant == pytest.approx(amise(lambda x: 2, lambda x: math.pi**2), rel=1e-8)
    law = stats.cauchy(scale=2)
    inside = 2 * law.cdf(1.5) - 1
    noise = (quad(lambda r: r * r * law.pdf(r), -1.5, 1.5)[0] + 1.5**2 * (1 - inside)) / inside**2
    robust = cauchy.amise(estimator="robust", parameters={"k": 1.5})
    assert robust.constant == pytest.approx(amise(lambda x: 2, lambda x: noise), rel=1e-8)
    with pytest.raises(InputError, match="moment of order 2"):
        cauchy.amise()


def test_local_likelihood():
    counts = vd.Scenario("exp(x**2)", domain=UNIT, response="poisson")
    log_mean = counts.amise(estimator="argmin(avg(exp(a + b*U) - Y*(a + b*U)), (a, b))[0]")
    assert log_mean.constant == pytest.approx(amise(lambda x: 2, lambda x: math.exp(-x * x)), rel=1e-9)
    X, y = counts.sample(20_000, seed=0)
    assert y.dtype.kind == "i" and np.var(y - np.exp(X[:, 0] ** 2)) == pytest.approx(y.mean(), rel=0.05)
    coins = vd.Scenario("1/(1 + exp(-x**2))", domain=UNIT, response="binary")
    expected = amise(lambda x: 2, lambda x: 2 + 2 * math.cosh(x * x))
    assert coins.amise(estimator="local-logistic").constant == pytest.approx(expected, rel=1e-9)


def test_the_default_classifier_is_set_beside_the_theory_of_local_logistic_regression():
    def spread(x):
        return 1 / (2 + 2 * math.cosh(4 * x * x))

    run = vd.Scenario("1/(1 + exp(-4*x**2))", domain=UNIT, response="binary").simulate(
        vd.KernelClassifier(), 200, 2, level=None
    )
    assert run.mise.theory == pytest.approx(amise(lambda x: 8 * spread(x), spread) * 200**-0.8, rel=1e-8)


def test_a_hazard_a_known_function_and_a_gamma_kernel():
    rayleigh = vd.Scenario(
        density="x**2*exp(-x**3)", domain={"x": (0, "oo")}, weight="Piecewise((1, x < 1), (0, True))"
    )
    expected = amise(lambda x: 6, lambda x: 3 * x * x * math.exp(x**3))
    assert rayleigh.amise(estimator="hazard").constant == pytest.approx(expected, rel=1e-8)
    normal, pdf = vd.Scenario(density="exp(-x**2/2)", domain={"x": ("-oo", "oo")}), NormalDist().pdf
    started = normal.amise(estimator="parametric-start", parameters={"f0": "exp(-x**2/4)"})
    assert started.constant == pytest.approx(amise(lambda x: pdf(x) * (x * x / 4 - 0.5), pdf, -12, 12), rel=1e-8)
    # Chen (2000): a bias of h (f' + x f''/2), and a variance of f / (2 n √(π h x)).
    bias = quad(lambda x: ((x / 2 - 1) * math.exp(-x)) ** 2, 0, 50)[0]
    gamma = vd.Scenario(density="exp(-x)", domain={"x": (0, "oo")}).amise(estimator="gamma-kernel")
    assert (gamma.constant, str(gamma.rate)) == (pytest.approx(1.25 * (4 * bias) ** 0.2 * 0.5**0.8, rel=1e-8), "4/5")


def test_the_error_at_one_point_and_at_a_discontinuity():
    """Imbens and Kalyanaraman's (2012) bandwidth for the triangular kernel, whose constant is 480**(1/5)."""
    cutoff = vd.Scenario("Piecewise((1 + 3*x**2, x > 0), (x**2, True))", "2 + sign(x)", domain={"x": (-1, 1)}, at=0)
    risk = cutoff.amise(estimator="sharp-discontinuity", kernel="triangular", target=1)
    assert risk.h0 == pytest.approx((480 * (3 + 1) / (0.5 * (6 - 2) ** 2)) ** 0.2, rel=1e-8)
    with pytest.raises(InputError, match="m jumps at x = 0"):
        cutoff.amise(degree=1)
    smooth = vd.Scenario("x**3", 1, domain=UNIT, at=0.5)
    assert smooth.amise(degree=1).constant == pytest.approx(amise(lambda x: 3, lambda x: 1))
    run = smooth.simulate(vd.KernelRegressor(), n=2000, repeats=100, rule="fixed", level=None)
    assert run.mise.ratio == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"errors": "Studnet(3)"}, {}, "must name a distribution"),
        ({"errors": "Gamma"}, {}, r"write Gamma\(shape, rate\)"),
        ({"errors": "t(-1)"}, {}, "must be positive"),
        ({"errors": "t(x)"}, {}, "with numbers"),
        ({"errors": "t(4)"}, {"estimator": "direct-variance"}, "moment of order 4"),
        ({"errors": "t(9)"}, {"estimator": "fit(exp(Y), 1)"}, "does not exist"),
        ({}, {"estimator": "fit(log(Y), 1)"}, "does not exist"),
        ({"m": "9 + x**2"}, {"estimator": "fit(1/Y, 1)"}, "does not exist"),
        ({"errors": "Uniform"}, {"estimator": "fit(Indicator(Y < 2), 1)"}, "has a kink"),
        ({}, {"estimator": "quantile"}, "no value for tau"),
        ({}, {"estimator": "varying-coefficient"}, "no further columns"),
        ({}, {"estimator": "local-logistic"}, "needs a binary scenario"),
        ({}, {"estimator": "mode"}, "one special place"),
        ({"at": 1}, {}, "inside the domain"),
        ({"variance": None, "response": "poisson", "errors": "Laplace"}, {}, "errors goes with m and variance"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(InputError, match=message):
        vd.Scenario(**{"m": "x**2", "variance": 1, "domain": UNIT} | changes).amise(**options)


def test_a_mode_at_a_corner_of_the_errors_density_has_no_amise():
    laplace = vd.Scenario("sin(3*x)", 0.1, domain={"x": (0, 1)}, errors="Laplace")
    with pytest.raises(InputError, match="corner"):
        laplace.amise(estimator="modal")
