import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linprog
from scipy.stats import expon
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd
from vsderive.estimators.solvers import simplex


def check_loss(residuals, level):
    return residuals * (level - (residuals < 0))


def linear_programme(terms, y, weights, level):
    """The coefficients, as the multipliers of the dual problem."""
    bounds = np.column_stack([weights * (level - 1), weights * level])
    tolerances = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    return -linprog(-y, A_eq=terms, b_eq=np.zeros(len(terms)), bounds=bounds, options=tolerances).eqlin.marginals


def skewed(n, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, n)
    return x[:, None], np.sin(4 * x) + (0.2 + 0.4 * x) * random.exponential(size=n)


def true_quantile(x, level):
    return np.sin(4 * x) + (0.2 + 0.4 * x) * expon.ppf(level)


@pytest.mark.parametrize(
    ("n", "degree", "kernel", "level"),
    [(200, 0, "gaussian", 0.3), (200, 1, "epanechnikov", 0.9), (200, 2, "gaussian", 0.5), (4000, 1, "gaussian", 0.95)],
)
def test_a_given_bandwidth_gives_the_linear_programme(n, degree, kernel, level):
    (X, y), points = skewed(n), np.array([0.7, 0.0, 0.31, 0.3])
    counts = np.random.default_rng(1).integers(1, 3, n)
    model = vd.KernelRegressor(0.2, kernel, degree, quantile=level).fit(X, y, sample_weight=counts)
    expected = []
    for offsets in X[:, 0] - points[:, None]:
        u = offsets / 0.2
        weights = counts * (np.exp(-(u**2) / 2) if kernel == "gaussian" else np.maximum(1 - u**2, 0))
        expected.append(linear_programme(np.vander(offsets, degree + 1, increasing=True).T, y, weights, level))
    assert model.predict(points[:, None]) == approx(np.array(expected)[:, 0], abs=1e-9)
    if degree:
        assert model.predict(points[:, None], derivative=1) == approx(np.array(expected)[:, 1], abs=1e-8)


def test_a_curve_stays_exact_when_rows_that_were_left_out_change_sides(monkeypatch):
    monkeypatch.setattr(simplex, "_NEAR_ROWS", 1.0)
    (X, y), grid = skewed(4000), np.linspace(0, 1, 40)
    curve = vd.KernelRegressor(0.1, quantile=0.9).fit(X, y).predict(grid[:, None])
    for point, value in zip(grid[4::11], curve[4::11], strict=True):
        offsets = X[:, 0] - point
        terms, weights = np.vander(offsets, 2, increasing=True).T, np.exp(-((offsets / 0.1) ** 2) / 2)
        assert value == approx(linear_programme(terms, y, weights, 0.9)[0], abs=1e-9)


def test_two_columns_and_tied_values():
    random = np.random.default_rng(0)
    X = random.integers(0, 8, (400, 2)).astype(float)
    y, point = random.poisson(1 + X[:, 0] + X[:, 1] / 2).astype(float), np.array([3.2, 4.5])
    weights = np.exp(-(((X - point) / [1.5, 2]) ** 2).sum(axis=1) / 2)
    expected = linear_programme(np.vstack([np.ones(400), (X - point).T]), y, weights, 0.8)[0]
    assert vd.KernelRegressor([1.5, 2], quantile=0.8).fit(X, y).predict([point]) == approx(expected, abs=1e-9)


@given(st.integers(0, 10**6), st.sampled_from([5, 60, 2500]), st.floats(0.01, 0.99), st.integers(1, 3))
def test_no_step_from_the_solution_lowers_the_loss(seed, n, level, size):
    random = np.random.default_rng(seed)
    terms = np.vander(random.normal(size=n), size, increasing=True).T
    y, weights = random.standard_cauchy(n), random.exponential(size=n) ** 3
    problem = simplex.Problem(n, lambda rows: terms[:, rows], y, weights.__getitem__)
    best = simplex.solve(problem, level, 10 * random.normal(size=size)).coefficients
    others = best + random.normal(size=(200, size)) * 10.0 ** random.integers(-5, 0, (200, 1))
    least = check_loss(y - best @ terms, level) @ weights
    assert (check_loss(y - others @ terms, level) @ weights).min() >= least * (1 - 1e-10)


@pytest.mark.parametrize("rule", ["cv", "plugin", "var", "vs", "vs-exact"])
def test_each_rule_finds_the_curve(rule):
    (X, y), x = skewed(600), np.linspace(0.1, 0.9, 9)
    model = vd.KernelRegressor(rule, quantile=0.75).fit(X, y)
    assert np.abs(model.predict(x[:, None]) - true_quantile(x, 0.75)).mean() < 0.1
    assert "0.75 quantile" in model.summary().title


def test_standard_errors_are_the_asymptotic_ones():
    """Their square is R(K) τ(1 − τ) / (n h f(x) f(q | x)²)."""
    (X, y), x = skewed(6000), np.array([0.25, 0.5, 0.75])
    expected = np.sqrt(0.7 * 0.3 / (2 * np.sqrt(np.pi) * 6000 * 0.05)) * (0.2 + 0.4 * x) / 0.3
    assert vd.KernelRegressor(0.05, quantile=0.7).fit(X, y).predict(x[:, None], True)[1] == approx(expected, rel=0.25)


def test_several_curves_do_not_cross():
    (X, y), points = skewed(60), np.linspace(-0.2, 1.2, 40)[:, None]
    apart = np.column_stack([vd.KernelRegressor(0.05, quantile=q).fit(X, y).predict(points) for q in (0.4, 0.5, 0.6)])
    assert (np.diff(apart) < 0).any()
    together = vd.KernelRegressor(0.05, quantile=[0.6, 0.4, 0.5]).fit(X, y).predict(points)
    assert together[:, [1, 2, 0]] == approx(np.sort(apart))


def test_prediction_intervals_hold_new_observations_on_both_sides_and_at_both_ends():
    X, y = skewed(5000, seed=1)
    low, high = vd.KernelRegressor().fit(*skewed(500)).prediction_interval(X[:1500], 0.9)
    x, y = X[:1500, 0], y[:1500]
    assert np.mean((low <= y) & (y <= high)) == approx(0.9, abs=0.03)
    assert max(np.mean((y > high)[part]) for part in (x < 0.3, x > 0.7)) < 0.1


@pytest.mark.parametrize("quantile", [0.0, 1.0, 90, "median", []])
def test_a_level_outside_the_unit_interval_is_refused(quantile):
    with pytest.raises(vd.InputError, match="quantile"):
        vd.KernelRegressor(quantile=quantile).fit(*skewed(20))


@parametrize_with_checks([vd.KernelRegressor(2.0, quantile=0.5)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(12))
def test_many_rows_on_one_polynomial_do_not_send_the_walk_in_circles(seed):
    """Counts put them there, and so does a wide window, whose solution hardly changes from one point to the next."""
    random, grid = np.random.default_rng(seed), np.linspace(0, 1, 30)
    x, level, degree, h = random.random(2500), (0.1, 0.5, 0.9)[seed % 3], seed // 4, (0.1, 8.0)[seed % 2]
    y = random.poisson(0.7, 2500) if seed % 4 < 2 else random.normal(size=2500)
    curve = vd.KernelRegressor(h, degree=degree, quantile=level).fit(x[:, None], y).predict(grid[:, None])
    terms, weights = np.vander(x - grid[20], degree + 1, increasing=True).T, np.exp(-(((x - grid[20]) / h) ** 2) / 2)
    assert curve[20] == approx(linear_programme(terms, y, weights, level)[0], abs=1e-8)
