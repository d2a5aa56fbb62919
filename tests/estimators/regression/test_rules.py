import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, minimize_scalar

import vsderive as vd
from tests.estimators.regression.direct import left_out_error, line, sample, smoother_matrix, wave
from vsderive.estimators.regressor import RULES


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("dim", "kernel", "degree"),
    [(1, "gaussian", None), (1, "epanechnikov", 2), (2, "biweight", None), (3, "gaussian", None)],
)
def test_predictions_are_the_direct_sums_at_the_reported_bandwidths(rule, dim, kernel, degree):
    (X, y), (points, _) = sample(250, dim), sample(40, dim, seed=1)
    fit = vd.KernelRegressor(rule, kernel, degree).fit(X, y)
    expected = smoother_matrix(X, points, fit.bandwidth_at(points), fit.degree_, kernel) @ y
    assert_allclose(fit.predict(points), expected, atol=1e-9)
    assert np.mean((expected - wave(points)) ** 2) < 0.25 * np.var(wave(points))


@pytest.mark.parametrize("rule", ["cv", "vs", "vs-exact"])
def test_predictions_at_many_points_stay_exact_through_a_long_tail(rule):
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, (6000, 1))
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.standard_normal(6000)
    fit, points = vd.KernelRegressor(rule).fit(X, y), line(-8, 8, 20_000)
    expected = smoother_matrix(X, points[::199], fit.bandwidth_at(points[::199]), fit.degree_) @ y
    assert_allclose(fit.predict(points)[::199], expected, atol=1e-9)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dim", [1, 2])
def test_weights_are_frequencies(rule, dim):
    X, y = sample(150, dim)
    counts = np.random.default_rng(1).choice([0, 1, 1, 1, 2, 3], len(y))
    weighted = vd.KernelRegressor(rule).fit(X, y, sample_weight=counts)
    repeated = vd.KernelRegressor(rule).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(weighted.predict(X, return_std=True), repeated.predict(X, return_std=True), atol=1e-4)


def test_copies_of_rows_do_not_collapse_the_bandwidth():
    X, y = sample(400)
    rows = np.random.default_rng(0).integers(0, 400, 400)
    plain, resampled = vd.KernelRegressor().fit(X, y), vd.KernelRegressor().fit(X[rows], y[rows])
    assert resampled.bandwidth_[0] == pytest.approx(plain.bandwidth_[0], rel=0.5)


def test_counts_of_a_binary_response_leave_out_one_observation():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (300, 1)) / 30
    y = 1.0 * (rng.random(300) < 0.5 + 0.4 * wave(X))
    rows, counts = np.unique(np.c_[X, y], axis=0, return_counts=True)
    fit = vd.KernelRegressor(degree=0).fit(rows[:, :1], rows[:, 1], counts)
    assert fit.cv_error_ == pytest.approx(left_out_error(X, y, fit.bandwidth_, 0), rel=1e-9)


def test_fractional_weights_do_not_collapse_or_inflate_the_bandwidth():
    X, y = sample(300)
    plain = vd.KernelRegressor().fit(X, y).bandwidth_
    for weight in (1 / 300, 2.5):
        assert_allclose(vd.KernelRegressor().fit(X, y, np.full(300, weight)).bandwidth_, plain, rtol=1e-3)


@pytest.mark.parametrize("degree", [0, 1])
def test_cv_minimises_the_leave_one_out_error(degree):
    X, y = sample(200)
    best = minimize_scalar(lambda t: left_out_error(X, y, np.exp(t), degree), bounds=(-4, -2), method="bounded")
    assert vd.KernelRegressor(degree=degree).fit(X, y).bandwidth_[0] == pytest.approx(np.exp(best.x), rel=1e-3)


def test_cv_minimises_over_one_bandwidth_for_each_column():
    X, y = sample(150, 2)
    fit = vd.KernelRegressor(degree=0).fit(X, y)
    best = minimize(lambda t: left_out_error(X, y, np.exp(t), 0), np.log([0.07, 0.2]), tol=1e-4)
    assert left_out_error(X, y, fit.bandwidth_, 0) < best.fun * 1.002


def test_every_window_of_a_chosen_bandwidth_holds_three_effective_points():
    rng = np.random.default_rng(0)
    X = rng.exponential(0.25, (300, 1))
    fit = vd.KernelRegressor().fit(X, wave(X) + 0.1 * rng.standard_normal(300))
    points = line(0, X.max(), 200)
    h = fit.bandwidth_at(points)
    assert (1 / (smoother_matrix(X, points, h) ** 2).sum(axis=1)).min() >= 3 - 1e-9
    assert h.max() > 2 * fit.bandwidth_[0] == 2 * h[20, 0]


def test_a_region_confines_the_selection():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1000, 1))
    y = np.where(X[:, 0] > 0, np.sin(30 * X[:, 0]), X[:, 0] ** 2) + 0.2 * rng.standard_normal(1000)
    for rule in ("cv", "plugin"):
        smooth, rough = (vd.KernelRegressor(rule, region=ends).fit(X, y) for ends in [(-1, -0.4), (0, 1)])
        assert smooth.bandwidth_[0] > 3 * rough.bandwidth_[0]


@pytest.mark.parametrize(
    ("file", "x", "y", "dpill"),
    [
        ("mcycle", "times", "accel", 1.445258),
        ("faithful", "eruptions", "waiting", 0.196970),
        ("lidar", "range", "logratio", 16.2042),
        ("engel", "income", "foodexp", 29.5226),
    ],
)
def test_plugin_agrees_with_r(shared, file, x, y, dpill):
    data = pd.read_csv(shared / "data" / f"{file}.csv")
    assert vd.KernelRegressor("plugin").fit(data[[x]], data[y]).bandwidth_[0] == pytest.approx(
        dpill, rel=0.07 if file == "engel" else 0.03
    )


@pytest.mark.parametrize(("kernel", "constant"), [("gaussian", 0.77639), ("epanechnikov", 1.71877)])
def test_plugin_approaches_the_optimal_bandwidth(kernel, constant):
    X, y = sample(50_000)
    mean_variance, mean_squared_curvature = (0.6**3 - 0.2**3) / 1.2, (2 * np.pi) ** 4 / 2
    optimal = constant * (mean_variance / (mean_squared_curvature * 50_000)) ** 0.2
    assert vd.KernelRegressor("plugin", kernel).fit(X, y).bandwidth_[0] == pytest.approx(optimal, rel=0.06)


@pytest.mark.parametrize("rule", ["plugin", "vs"])
def test_pilots_on_a_part_of_a_huge_sample_give_much_the_same_bandwidth(rule, monkeypatch):
    X, y = sample(30_000)
    whole = vd.KernelRegressor(rule, region=(0.1, 0.9)).fit(X, y)
    monkeypatch.setattr("vsderive.estimators.data.training.HUGE_SAMPLE", 20_000)
    part = vd.KernelRegressor(rule, region=(0.1, 0.9)).fit(X, y)
    assert 0 < abs(part.bandwidth_[0] / whole.bandwidth_[0] - 1) < 0.15
    assert_allclose(
        part.predict(X[:9]), smoother_matrix(X, X[:9], part.bandwidth_at(X[:9]), part.degree_) @ y, atol=1e-9
    )


def test_var_narrows_where_the_curve_bends_and_beats_a_constant_bandwidth():
    rng = np.random.default_rng(0)
    X, points = rng.random((2000, 1)), line(points=300)
    y = (truth := lambda X: 2 * np.exp(-400 * (X[:, 0] - 0.5) ** 2))(X) + 0.3 * rng.standard_normal(2000)
    local, fixed = (vd.KernelRegressor(rule).fit(X, y) for rule in ("var", "cv"))
    flat, peak = local.bandwidth_at([[0.15], [0.5]])[:, 0]
    assert flat > 1.5 * peak
    assert np.var(local.predict(points) - truth(points)) < np.var(fixed.predict(points) - truth(points))


def test_a_sphered_fit_uses_its_matrices_and_differentiates_along_the_users_columns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 2)) @ np.array([[1, 80], [0, 50]])
    y = np.sin(X[:, 0]) + X[:, 1] / 100 + 0.1 * rng.standard_normal(400)
    fit = vd.KernelRegressor(sphere=True).fit(X, y)
    for x, H in zip(X[:5], fit.bandwidth_matrix_at(X[:5]), strict=True):
        root = np.exp(-(np.linalg.solve(H, (X - x).T) ** 2).sum(axis=0) / 4)
        expected = np.linalg.lstsq(root[:, None] * np.column_stack([np.ones(400), X - x]), root * y)[0]
        assert_allclose([fit.predict([x], derivative=d)[0] for d in (0, (1, 0), (0, 1))], expected, atol=1e-9)
        assert abs(H[0, 1]) > 0
        assert_allclose(fit.bandwidth_at([x])[0], np.linalg.norm(H, axis=1))
