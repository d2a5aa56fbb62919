import csv
import math
import pickle
from functools import cache

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.optimize import minimize

import vsderive as vd
from tests.risk import references

UNIT, LINE = {"x": (0, 1)}, {"x": (-math.inf, math.inf)}
SQUARE = dict.fromkeys("xy", (0, 1))
ROUGHNESS = 1 / (2 * math.sqrt(math.pi))
CASES = {"1": "-3*x0**2 - 3*x1**2", "2": "-3*x0**2 + 2*x0*x1 - 3*x1**2", "3": "sin(2*pi*x0) + x1"}


@cache
def case(number, sigma):
    density = f"exp(-(x0**2 + x1**2)/(2*{sigma}**2))"
    return vd.Scenario(CASES[number], 0.25, density, {"x0": (-0.5, 0.5), "x1": (-0.5, 0.5)})


@pytest.fixture(scope="module")
def example():
    return vd.Scenario(m="(x - 2)**-2", variance="0.1*(x + 1)", density="2 - x", domain=UNIT)


def midpoints(scenario, count):
    region = scenario.population.region
    ticks = [
        low + (high - low) * (np.arange(count) + 0.5) / count for low, high in zip(region.low, region.high, strict=True)
    ]
    return np.stack(np.meshgrid(*ticks), axis=-1).reshape(-1, scenario.dim)


def test_table_4(shared):
    with open(shared / "reference" / "table4.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 96
    for row in rows:
        eta = "optimal" if row["eta_0"] in ("", "optimal") else (float(row["eta_0"]), 1 - float(row["eta_0"]))
        found = case(row["case"], row["sigma_x"]).amise(row["rule"], eta=eta)
        assert found.constant == approx(float(row["computed"]), rel=1e-6), row


@pytest.mark.parametrize("seed", range(50))
def test_the_true_error_never_passes_the_bound(seed):
    arguments, options, truth = (references.line if seed < 40 else references.square)(seed)
    found = vd.Scenario(**arguments).amise(**options)
    assert abs(found.constant - truth) <= found.error < 1e-7 * truth


def test_the_first_row_of_table_2(example):
    vs, fixed = (example.amise(rule, kernel="epanechnikov") for rule in ("vs", "fixed"))
    assert vs.variance_range == approx((0.09816212421,) * 2, rel=1e-9)
    assert fixed.variance_range == approx((0.03243184245, 0.1297273698), rel=1e-8)
    assert vs.ratio == approx(1.513360278, rel=1e-9)
    assert vs.at(32) == approx(vs.constant / 16)
    assert 4 * vs.squared_bias == approx(vs.integrated_variance) == 0.8 * vs.constant


@pytest.mark.parametrize("p", [1, 2, 3, 4])
def test_a_bowl_in_each_dimension(p):
    """With a uniform design and m = Σ cᵢxᵢ², the best bandwidths give each axis the geometric mean of the cᵢ."""
    names, slopes = "xyzw"[:p], np.arange(1, p + 1)
    bowl = vd.Scenario(
        " + ".join(f"{c}*{x}**2" for c, x in zip(slopes, names, strict=True)), 2, 1, dict.fromkeys(names, (0, 1))
    )
    for rules, bias in ((("fixed", "var"), slopes.sum()), (("diagonal", "full", "vs"), p * slopes.prod() ** (1 / p))):
        truth = references.amise(p, "fixed", lambda g, bias=bias: g(1, 2, 2 * bias))
        for rule in rules:
            assert abs(bowl.amise(rule).constant - truth) <= bowl.amise(rule).error < 1e-9


@pytest.mark.parametrize(
    "options", [{"rule": rule} for rule in ("fixed", "diagonal", "var", "vs")] + [{"rule": "vs", "eta": (0.25, 0.75)}]
)
def test_the_bandwidths_attain_the_amise(options):
    X = midpoints(case("3", 0.5), 400)
    found = case("3", 0.5).amise(**options)
    h, (x, y) = found.bandwidth(X, n=500), X.T
    f = np.exp(-2 * (x**2 + y**2)) / (math.pi / 2 * math.erf(0.5**0.5) ** 2)
    alphas = -16 * np.pi * x * np.cos(2 * np.pi * x) - 4 * np.pi**2 * np.sin(2 * np.pi * x), -8 * y
    bias, variance = (
        (h[:, 0] ** 2 * alphas[0] + h[:, 1] ** 2 * alphas[1]) / 2,
        ROUGHNESS**2 / 4 / (500 * f * h.prod(axis=1)),
    )
    assert np.mean(f * (bias**2 + variance)) == approx(found.at(500), rel=1e-3)
    np.testing.assert_allclose(found.pointwise(X, 500), [bias, variance], rtol=1e-6, atol=1e-9)


def test_eta_star_in_three_dimensions_against_a_separable_integral():
    """The curvatures x, y and 1 share a sign on a quarter of the box, where the least bias is 3 (xy)^(1/3)."""
    found = vd.Scenario("x**3/6 + y**3/6 + z**2/2", 1, 1, {"x": (-1, 1), "y": (-1, 1), "z": (0, "1/4")}).amise("vs")
    truth = references.amise(3, "vs", lambda g: 9 * (3 / 5) ** 2 / 4)
    assert abs(found.constant - truth) <= found.error < 1e-4


@pytest.mark.parametrize(("centre", "scale"), [(0, 1), (1000, 1e-3), (0, 1e9), (0, 1e-9)])
def test_a_normal_density_anywhere(centre, scale):
    found = vd.Scenario(density=f"exp(-((x - {centre})/{scale})**2/2)", domain=LINE).amise()
    assert found.h0 == approx((4 / 3) ** 0.2 * scale, rel=1e-8)


@pytest.mark.parametrize(
    ("m", "squared_curvature"),
    [
        ("sqrt((x - 0.3)**2 + 1e-16)", 3 * math.pi / 8 * 1e8),
        ("1e-12*atan(1e8*(x - 0.3))", math.pi / 4),
        ("1e-12*log((x - 0.3)**2 + 1e-16)", math.pi),
        ("1e-12*tanh(1e8*(x - 0.3))", 16 / 15),
    ],
)
def test_a_narrow_bend_in_m(m, squared_curvature):
    found = vd.Scenario(f"{m} + y**2/2", 1, 1, SQUARE).amise()
    cross = 4 * m.startswith("sqrt")
    truth = references.amise(2, "fixed", lambda g: g(1, 1, (squared_curvature + cross + 1) ** 0.5))
    assert abs(found.constant - truth) <= found.error < 1e-5 * truth


def test_table_1():
    plane = dict.fromkeys("xy", LINE["x"])
    normal = vd.Scenario(density="exp(-(x**2 - 1.2*x*y + y**2)/1.28)", domain=plane)
    assert (normal.amise("full").constant / normal.amise("diagonal").constant) ** 1.5 == approx((1.28 / 2.36) ** 0.5)
    [matrix] = normal.amise("full").bandwidth([[0, 0]], n=64)
    assert matrix @ matrix == approx(np.array([[1, 0.6], [0.6, 1]]) / 4, rel=1e-6)


def test_the_best_pair_for_two_classes():
    x = np.linspace(-12, 12, 4001)
    g1, g0 = 0.7 * np.exp(-2 * (x - 1) ** 2) * (2 / np.pi) ** 0.5, 0.3 * np.exp(-(x**2) / 2) / (2 * np.pi) ** 0.5
    d, m = g1 + g0, g1 / (g1 + g0)

    def wise(logs):
        a, c = np.exp(logs)
        bias = m * (1 - m) * (a**2 * (16 * (x - 1) ** 2 - 4) - c**2 * (x**2 - 1)) / 2
        return np.trapezoid(d * bias**2 + ROUGHNESS * m * (1 - m) * ((1 - m) / a + m / c), x)

    best = minimize(wise, [0, 0], method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-14})
    found = vd.Scenario(f1="exp(-2*(x - 1)**2)", f0="exp(-x**2/2)", prior=0.7, domain=LINE).amise("pair")
    assert found.constant == approx(best.fun, rel=1e-9)
    assert found.bandwidth([0])[0] == approx(np.exp(best.x), rel=1e-6)


def test_one_bandwidth_for_two_classes_is_nadaraya_watson():
    classes = vd.Scenario(f1="exp(-(x - 1)**2/2)", f0="exp(-x**2/2)", domain=LINE)
    mixture = "exp(-(x - 1)**2/2) + exp(-x**2/2)"
    logistic = vd.Scenario("1/(1 + exp(1/2 - x))", density=mixture, response="binary", domain={"x": (-30, 30)})
    assert classes.amise().constant == approx(logistic.amise(estimator="nadaraya-watson").constant, rel=1e-9)


@pytest.mark.parametrize(
    ("options", "bias", "variance", "r", "s"),
    [
        ({"estimator": "local-linear"}, lambda x: 6 * x**2, lambda x: ROUGHNESS, 2, 1),
        ({"degree": 2, "derivative": 1}, lambda x: 12 * x, lambda x: ROUGHNESS / 2, 2, 3),
        ({"degree": 3}, lambda x: -3, lambda x: ROUGHNESS * 27 / 16, 4, 1),
        ({"estimator": "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2"}, lambda x: 16 * x**6, lambda x: 2 * ROUGHNESS, 2, 1),
        ({"estimator": "2*avg(Y, a)/avg(1, a) - avg(Y, c)/avg(1, c)"}, lambda x: 6 * x**2, lambda x: ROUGHNESS, 2, 1),
        ({"weight": "4*f"}, lambda x: 12 * x**2, lambda x: 4 * ROUGHNESS, 2, 1),
    ],
)
def test_other_estimators(options, bias, variance, r, s):
    """Textbook coefficients for m = x⁴, σ² = 1 and a uniform design."""
    b, v = float(mp.quad(lambda x: bias(x) ** 2, [0, 1])), float(mp.quad(variance, [0, 1]))
    h = (s * v / (2 * r * b)) ** (1 / (2 * r + s))
    found = vd.Scenario("x**4", 1, 1, UNIT).amise(**options)
    assert (found.constant, found.h0) == approx((b * h ** (2 * r) + v / h**s, h), rel=1e-10)
    assert found.rate == sp.Rational(2 * r, 2 * r + s)


@pytest.mark.parametrize("rule", ["fixed", "var", "vs"])
@pytest.mark.parametrize(("t", "unit"), [("(x*1e9)", 1e40), ("(x/1e12)", 1e-40), ("(x - 1.7e9)", 1)])
def test_units_do_not_matter(rule, t, unit):
    ends = {"(x*1e9)": (0, 1e-9), "(x/1e12)": (0, 1e12), "(x - 1.7e9)": (1.7e9, 1.7e9 + 1)}[t]
    plain = vd.Scenario("sin(5*x)", "1 + x", "2 - x", UNIT).amise(rule)
    scaled = vd.Scenario(f"{unit}*sin(5*{t})", f"{unit}**2*(1 + {t})", f"2 - {t}", {"x": ends}).amise(rule)
    assert abs(scaled.constant / unit**2 - plain.constant) <= scaled.error / unit**2 + plain.error < 1e-9


@pytest.mark.parametrize(
    ("arguments", "rule", "message"),
    [
        (("x**2", 1, "exp(-x**2/2)", LINE), "vs", "squared bias of the rule 'vs' diverges.* x → -∞"),
        (("x**2", 1, "exp(-x**2/2)", LINE), "fixed", "variance of the rule 'fixed' diverges as x → -∞"),
        (("x**2", 1, "1 - x", UNIT), "fixed", "diverges near x = 1"),
        (("exp(-200*(x - 0.5)**2)", 1, "sin(pi*x)", UNIT), "fixed", "squared bias.* diverges near x = 0"),
        (("exp(-200*(x - 0.3)**2)*(1 + y)", 1, "1 - x", SQUARE), "fixed", "squared bias.* diverges near x = 1"),
        (("x**2", "1/(x*log(1/x))", 1, {"x": (0, 0.5)}), "fixed", "variance.* diverges near x = 0"),
        (("x**2", "exp(-x) + 1e-60", "exp(-x)", {"x": (0, math.inf)}), "fixed", "variance.* diverges as x → ∞"),
        (("tanh(10*x)", 1, "exp(-x**2/2)", LINE), "vs", "squared bias.* diverges"),
        (("sinh(10*x)/cosh(10*x)", 1, "exp(-x**2/2)", LINE), "vs", "squared bias.* diverges"),
        (("x**2", "Piecewise((1e15, Abs(x - 0.7) < 1e-15), (1, True))", 1, UNIT), "fixed", "near x = 0.7"),
        (("x**2", 1, "x - 0.5", UNIT), "fixed", "density must be positive.* -0.5 at x = 0"),
        (("x**2", "(x - 0.3)**2", 1, UNIT), "fixed", "variance must be positive.* 0 at x = 0.3"),
        (("x**2", "1 - 2*exp(-1e10*(x - 0.7)**2)", 1, UNIT), "fixed", "variance must be positive.* at x = 0.7"),
        (("sqrt(x - 0.5)", 1, 1, UNIT), "fixed", "m is not a real number at x"),
        (("x", 1, 1, UNIT), "var", "leading bias vanishes everywhere"),
        (("1/(1 + x)", 1, "1 + x", UNIT), "vs", "leading bias vanishes everywhere"),
        (("sin(x)**2 + cos(x)**2", 1, "1 + x", UNIT), "fixed", "leading bias vanishes everywhere"),
        (("2*x**2 - y**2", 1, 1, SQUARE), "vs", "η. cancels them and h0 is undefined"),
        (("2*x**2 - y**2", 1, 1, SQUARE), "diagonal", "no best bandwidths"),
        (("x**2", 1, 1, {"x": (1, 0)}), "fixed", "must increase"),
        (("x**2", 1, 1, dict.fromkeys("xyzuv", (0, 1))), "fixed", "1 to 4 variables"),
        (("z**2", 1, 1, UNIT), "fixed", "m: .*z"),
        (("__import__('os')", 1, 1, UNIT), "fixed", "m: "),
        (("x**2", None, 1, UNIT), "fixed", "needs m and variance"),
        (("x**2", 1, 1, UNIT), "fxed", "Did you mean 'fixed'"),
    ],
)
def test_a_message_in_place_of_a_number(arguments, rule, message):
    with pytest.raises(vd.InputError, match=message):
        vd.Scenario(*arguments).amise(rule)


@pytest.mark.parametrize("eta", [(0.5, 0.6), (0.2, 0.3, 0.5), "best", (math.nan, 1)])
def test_bad_eta(eta):
    with pytest.raises(vd.InputError, match="eta"):
        case("1", 0.5).amise("vs", eta=eta)


def test_a_closed_form_and_many_digits(example):
    found = example.amise("vs", kernel="epanechnikov")
    with mp.workdps(50):
        t = mp.quad(lambda x: ((x + 1) / 10 / (2 * (2 - x) / 3)) ** 4 * 8 / 3 / (2 - x) ** 7, [0, 1])
        truth = sp.Float(mp.mpf(5) / 4 * ((mp.mpf(3) / 5) ** 4 * t / 25) ** (mp.mpf(1) / 5), 50)
    assert not found.exact().has(sp.Float)
    assert abs(found.exact().evalf(50) - truth) < 1e-45
    assert abs(found.evalf(45) - truth) < 1e-44


def test_many_digits_across_a_root_singularity():
    with mp.workdps(40):
        third, fifth = mp.mpf(1) / 3, mp.mpf(1) / 5
        integral = 6 ** (2 * fifth) * (third ** (7 * fifth) + (2 * third) ** (7 * fifth)) / (7 * fifth)
        truth = sp.Float(integral * 5 / 4 / (2 * mp.sqrt(mp.pi)) ** (4 * fifth), 40)
    assert abs(vd.Scenario("(x - 1/3)**3", 1, 1, UNIT).amise("var").evalf(30) - truth) < 1e-29


def test_a_result_can_be_pickled(example):
    found = example.amise("vs")
    assert pickle.loads(pickle.dumps(found)).bandwidth([0.5], 100) == found.bandwidth([[0.5]], 100)
