"""Definitions with roots, means and nested estimates, fitted to data."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog, minimize_scalar
from scipy.stats import gamma, norm

import vsderive as vd
from tests.theory.direct import KERNELS, Direct
from tests.theory.harness import Case
from tests.theory.worlds import panels
from vsderive.errors import InputError

POINTS = np.array([0.3, 0.55])
H = 0.15


def sample(n, seed=0):
    random = np.random.default_rng(seed)
    x = random.beta(1.5, 1.5, n)
    z = 1.0 + (random.random(n) < 0.3 + 0.4 * x)
    return x, 3 + np.sin(4 * x) + z / 2 + (0.2 + x / 4) * random.standard_normal(n), z


def fitted(text, x, y, z, bandwidth=H, weights=None, **options):
    model = vd.estimator(text, bandwidth, **options)
    return model.fit(x[:, None], y, weights, Z=z if "Z" in Case(text).text else None)


@pytest.mark.parametrize(
    ("name", "parameters", "start"),
    [
        *((name, {}, 3) for name in ("residual-variance", "multiplicative-correction", "varying-coefficient")),
        *((name, {}, 3) for name in ("length-biased", "distribution", "gamma-kernel", "circular-density")),
        ("skewed-local-linear", {"lam": 0.3}, 3),
        ("mixed-data", {"z": 1, "c": 2}, 3),
        ("robust", {"k": 0.3}, 4),
        ("fit(K(Y - y, 2*h), 1)", {"y": 4.5}, 3),
        ("argmin(avg(exp(a + b*U) - Y*(a + b*U)), (a, b))[0]", {}, 1),
        ("diff(solve(avg(tanh(Y - a)), a), x)", {}, 4.5),
        ("argmin(-at(avg(1), t), t)", {}, 0.5),
        ("avg(1, h/sqrt(at(avg(1), X)))", {}, 3),
        ("mean(at(diff(avg(1), x, 2), X)**2)", {}, 3),
    ],
)
def test_the_value_and_the_influence_are_those_of_the_text_computed_directly(name, parameters, start):
    x, y, z = sample(60)
    value, error = fitted(name, x, y, z, parameters=parameters).predict(POINTS[:, None], return_std=True)
    X, Y, Z = (each.reshape(1, 1, -1, 1) for each in (x, y, z))
    names = parameters | {"h": H, "mu_2": 1.0}
    direct = Direct(Case(name).text, "gaussian", SimpleNamespace(X=X, Y=Y, Z=Z), names, start)
    even = np.full((1, 1, 60, 1), 1 / 60)
    assert value == approx([direct(even, each).item() for each in POINTS], rel=1e-6)

    # The influence of a row is the slope of the estimate as a little mass moves to that row.
    moves = 1e-4 * (np.eye(60).reshape(60, 1, 60, 1) - even)
    influence = (direct(even + moves, POINTS[0]) - direct(even - moves, POINTS[0])) / 2e-4
    assert error[0] == approx(np.sqrt((influence**2).sum()) / 60, rel=2e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_a_quantile_solves_its_linear_program(kernel):
    x, y, z = sample(150)
    found = fitted("quantile", x, 1000 + y, z, kernel=kernel, parameters={"tau": 0.8}).predict(POINTS[:, None])
    for point, value in zip(POINTS, found, strict=True):
        weights, design = KERNELS[kernel][0]((x - point) / H), np.c_[np.ones(150), x - point]
        bounds = [(None, None)] * 2 + [(0, None)] * 300
        exact = linprog(
            np.r_[0, 0, 0.8 * weights, 0.2 * weights],
            A_eq=np.c_[design, np.eye(150), -np.eye(150)],
            b_eq=y,
            bounds=bounds,
        )
        assert value - 1000 == approx(exact.x[0], abs=1e-6)


def test_the_standard_error_of_a_quantile_is_its_spread_over_samples():
    fits = [fitted("quantile", *sample(500, seed), 0.1, parameters={"tau": 0.7}) for seed in range(25)]
    values, errors = np.array([each.predict(POINTS[:, None], return_std=True) for each in fits]).swapaxes(0, 1)
    assert errors.mean() == approx(values.std(axis=0, ddof=1).mean(), rel=0.3)


def test_integrals_of_the_kernel():
    x, _, _ = sample(80)
    kernel = KERNELS["gaussian"][0]
    gaps = (x - POINTS[:, None]) / H
    twice = (2 * kernel(gaps) - kernel(gaps / 2**0.5) / 2**0.5).mean(axis=1) / H
    assert vd.estimator("twicing", H).fit(x[:, None]).predict(POINTS[:, None]) == approx(twice)

    # Hjort and Jones (1996): with the Gaussian kernel, the log-linear fit has a closed form.
    tilted = kernel(gaps).mean(axis=1) / H * np.exp(-(((gaps * kernel(gaps)).sum(1) / kernel(gaps).sum(1)) ** 2) / 2)
    assert vd.estimator("local-log-linear", H).fit(x[:, None]).predict(POINTS[:, None]) == approx(tilted)

    biweight, u = KERNELS["biweight"][0], (x - x.min()) / H
    halves = [(panels([0, 1], 8)[0] ** j * biweight(panels([0, 1], 8)[0])) @ panels([0, 1], 8)[1] for j in range(3)]
    edge = ((halves[2] - halves[1] * u) * biweight(u)).mean() / (H * (halves[0] * halves[2] - halves[1] ** 2))
    assert vd.estimator("boundary-kernel", H, "biweight").fit(x[:, None]).predict([[x.min()]]) == approx(edge)


def test_weights_count_as_copies_and_a_fit_pickles():
    x, y, z = sample(50)
    counts = np.arange(50) % 3
    weighted = pickle.loads(pickle.dumps(fitted("varying-coefficient", x, y, z, weights=counts)))
    copied = fitted("varying-coefficient", *(each.repeat(counts) for each in (x, y, z)))
    assert np.array(weighted.predict(POINTS[:, None], True)) == approx(np.array(copied.predict(POINTS[:, None], True)))


@pytest.mark.parametrize("rule", ["plugin", "vs"])
def test_a_rule_chooses_about_the_derived_bandwidth(rule):
    random = np.random.default_rng(1)
    x = random.random(300)
    y = np.sin(2 * np.pi * x) + 0.4 * random.standard_normal(300)
    # For this curve, Huber's estimator is best near h = 0.045.
    assert 0.025 < vd.estimator("robust", rule, parameters={"k": 0.5}).fit(x[:, None], y).bandwidth_[0] < 0.08


@pytest.mark.parametrize("rule", ["var", "vs", "vs-exact"])
def test_a_rule_finishes_where_some_windows_have_no_root(rule):
    random, points = np.random.default_rng(1), np.linspace(0.1, 0.9, 20)
    x = random.random(120)
    fit = vd.estimator("weighted-nadaraya-watson", rule, parameters={"y": 0.5})
    found = fit.fit(x[:, None], x + 0.3 * random.standard_normal(120)).predict(points[:, None])
    assert np.abs(found - norm.cdf((0.5 - points) / 0.3)).mean() < 0.08


def test_a_function_of_the_definition_takes_a_formula():
    x, _, _ = sample(40)
    kernel = KERNELS["gaussian"][0]((x - POINTS[:, None]) / H) / H
    fit = vd.estimator("parametric-start", H, parameters={"f0": "exp(-x**2)"}).fit(x[:, None])
    assert fit.predict(POINTS[:, None]) == approx(np.exp(-(POINTS**2)) * (kernel * np.exp(x**2)).mean(axis=1))


def test_cross_validation_of_a_gamma_kernel_minimises_the_least_squares_score():
    x = np.random.default_rng(3).gamma(4, 50, 120)
    grid, lengths = panels(np.linspace(x.min(), x.max(), 40), 5)

    def score(h):
        on_grid, at_rows = (gamma.pdf(x, each[:, None] / h + 1, scale=h) for each in (grid, x))
        return lengths @ on_grid.mean(axis=1) ** 2 - 2 * (at_rows.sum() - at_rows.trace()) / (120 * 119)

    best = minimize_scalar(score, bounds=(1, 50)).x
    assert vd.estimator("gamma-kernel", "cv").fit(x[:, None]).bandwidth_[0] == approx(best, rel=0.03)
    # Chen's (2000) formula gives 5.8 for this density.
    assert 3 < vd.estimator("gamma-kernel").fit(x[:, None]).bandwidth_[0] < 12


def test_a_boundary_correction_gets_the_bandwidth_of_the_estimate_that_it_corrects():
    x = np.random.default_rng(0).normal(size=(200, 1))
    assert vd.estimator("reflection").fit(x).bandwidth_ == approx(1.06 * 200**-0.2, rel=0.3)


def test_cross_validation_scores_a_root_by_its_own_loss():
    x, y, _ = sample(60)

    def score(h):
        weights = KERNELS["gaussian"][0]((x[:, None] - x) / h) * (1 - np.eye(60))
        means = weights @ y / weights.sum(axis=1)
        return (means - y * np.log(means)).sum()

    fit = vd.estimator("argmin(avg(exp(a) - Y*a), a)", "cv").fit(x[:, None], y)
    assert fit.bandwidth_[0] == approx(minimize_scalar(score, bounds=(0.02, 0.3)).x, rel=0.05)


@pytest.mark.parametrize("loss", ["log(cosh(Y - a - b*U))", "huber(0.3, Y - a - b*U)"])
def test_a_robust_fit_does_not_mind_how_wild_a_row_is(loss):
    x, y, _ = sample(40)
    wild, tame = (np.r_[each, y[1:]] for each in (1e5, 50))
    first, second = (fitted(f"argmin(avg({loss}), (a, b))[0]", x, each, None) for each in (wild, tame))
    assert first.predict(POINTS[:, None]) == approx(second.predict(POINTS[:, None]))


@pytest.mark.parametrize(
    ("name", "bandwidth", "reason"),
    [
        ("quantile", H, "tau needs a number"),
        ("square-root-law", H, "f is not known"),
        ("fit(K(Y - 4, b), 1)", H, "bandwidth in the response"),
        ("sharp-discontinuity", "plugin", "a jump at one point"),
        ("distribution", None, "of the order 1/n"),
        ("mode", None, "one number"),
        ("avg(Z*Y)/avg(Z)", H, "needs Z="),
    ],
)
def test_what_cannot_be_fitted_says_why(name, bandwidth, reason):
    x, y, _ = sample(40)
    with pytest.raises(InputError, match=reason):
        vd.estimator(name, bandwidth).fit(x[:, None], y)
