import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import vsderive as vd
from tests.estimators.regression.direct import left_out_error, line, sample, smoother_matrix, wave
from vsderive.estimators.regressor import RULES, DegreeWarning


def test_cv_finds_the_global_minimum_beyond_a_local_one():
    rng = np.random.default_rng(0)
    X = rng.random((600, 1))
    y = 2 * wave(X) + 0.5 * np.sin(150 * X[:, 0]) + 0.3 * rng.standard_normal(600)
    errors = [left_out_error(X, y, h, 0) for h in (0.003, 0.02, 0.03)]
    fit = vd.KernelRegressor(degree=0).fit(X, y)
    assert fit.bandwidth_[0] < 0.006
    assert fit.cv_error_ < 1.03 * min(errors)


def test_a_chance_minimum_through_single_points_is_passed_over_and_reported():
    fits = [(X, y, vd.KernelRegressor().fit(X, y)) for X, y in (sample(60, seed=seed) for seed in range(60))]
    passed_over = [(X, y, fit) for X, y, fit in fits if any("single points" in note for note in fit.notes_)]
    assert 0 < len(passed_over) < 8
    for X, y, fit in passed_over:
        assert fit.bandwidth_[0] > 0.03
        assert fit.score(line(), wave(line())) > 0.8
        assert fit.cv_error_ < 1.05 * left_out_error(X, y, fit.bandwidth_, 1)


def test_a_best_bandwidth_at_the_edge_is_reported():
    X, noise = line(points=100), 0.1 * (-1.0) ** np.arange(100)
    fit = vd.KernelRegressor().fit(X, X[:, 0] + noise)
    assert "upper edge" in fit.notes_[0]
    assert "upper edge" in str(fit.summary())
    assert vd.KernelRegressor().fit(*sample(200)).notes_ == ()


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_ties_leave_a_smooth_curve(rule, kernel):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 8, (2000, 1))
    fit = vd.KernelRegressor(rule, kernel).fit(X, np.sin(X[:, 0]) + 0.1 * rng.standard_normal(2000))
    points = line(0, 7, 141)
    curve = fit.predict(points)
    assert abs(np.diff(curve)).max() < 0.05 * 2.5
    assert abs(curve - np.sin(points[:, 0]))[20:-20].max() < 0.25


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1e3, 1.7e9)])
@pytest.mark.parametrize("dim", [1, 2])
def test_units_and_offsets_do_not_matter(rule, scale, shift, dim):
    X, y = sample(200, dim)
    scales = np.array([scale, 1.0][:dim])
    plain, moved = (
        vd.KernelRegressor(rule).fit(X, y),
        vd.KernelRegressor(rule).fit(X * scales + shift, y * scale + shift),
    )
    assert_allclose(
        moved.bandwidth_at(X * scales + shift) / scales, plain.bandwidth_at(X), rtol=3e-3 if shift else 1e-5
    )
    value, error = moved.predict(X * scales + shift, return_std=True)
    assert_allclose([(value - shift) / scale, error / scale], plain.predict(X, True), atol=1e-3 if shift else 1e-6)


@pytest.mark.parametrize("bandwidth", [0.04, *RULES])
def test_a_far_query_gets_the_level_of_the_nearest_data(bandwidth):
    X, y = sample(300)
    fit = vd.KernelRegressor(bandwidth, degree=0).fit(X, y + 10)
    points = np.array([[3.0], [-1e4]])
    assert_allclose(fit.predict(points), smoother_matrix(X, points, fit.bandwidth_at(points)) @ (y + 10), atol=1e-6)


@pytest.mark.parametrize("bandwidth", [0.04, "cv"])
def test_far_from_the_data_the_degree_drops(bandwidth):
    X, y = sample(300)
    with pytest.warns(DegreeWarning):
        assert y.min() <= vd.KernelRegressor(bandwidth).fit(X, y).predict([[3.0]])[0] <= y.max()


def test_an_empty_window_widens_and_the_standard_error_shows_it():
    X, y = sample(1000)
    kept = abs(X[:, 0] - 0.25) > 0.1
    fit = vd.KernelRegressor(0.05, "epanechnikov").fit(X[kept], y[kept])
    (_, gap), (usual_error, gap_error) = fit.predict([[0.4], [0.25]], return_std=True)
    assert fit.bandwidth_at([[0.4]])[0, 0] == 0.05 < 0.1 < fit.bandwidth_at([[0.25]])[0, 0]
    assert gap == pytest.approx(0.8, abs=0.5)
    assert gap_error > 2 * usual_error


@pytest.mark.parametrize("rule", RULES)
def test_one_far_outlier_barely_changes_the_fit(rule):
    X, y = sample(1000)
    clean, spoilt = vd.KernelRegressor(rule).fit(X, y), vd.KernelRegressor(rule).fit(np.r_[X, [[1000]]], np.r_[y, 5])
    assert_allclose(spoilt.predict(line(), return_std=True), clean.predict(line(), return_std=True), atol=0.02)


@pytest.mark.filterwarnings("ignore::vsderive.estimators.regressor.DegreeWarning")
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "x", [[0, 1], [1, 2, 3], [1, 2, 3, 4, 5], [0] * 30 + list(range(1, 11)), [0] * 50 + [1], [7] * 9]
)
def test_few_or_mostly_equal_values_give_a_usable_fit(rule, x):
    X, y = np.array(x)[:, None], np.sqrt(x) + 0.1 * np.cos(np.arange(len(x)) * 2.0)
    fit = vd.KernelRegressor(rule).fit(X, y)
    assert np.isfinite([*fit.predict(X, return_std=True), *fit.predict_interval(X), fit.bandwidth_at(X)[:, 0]]).all()
    assert np.mean((fit.predict(X) - y) ** 2) <= np.var(y) * (1 + 1e-9)
    assert "observations" in str(fit.summary())


@pytest.mark.parametrize("rule", RULES)
def test_distant_clusters_are_each_fitted(rule):
    X, y = sample(400)
    apart = X + 1000 * (np.arange(400) % 2)[:, None]
    assert vd.KernelRegressor(rule).fit(apart, y).score(apart, wave(X)) > 0.9


@pytest.mark.parametrize("rule", RULES)
def test_a_constant_response_is_fitted_with_no_error(rule):
    fit = vd.KernelRegressor(rule).fit(sample(50)[0], np.full(50, 3.0))
    assert_allclose(fit.predict(line(), return_std=True), [np.full(41, 3.0), np.zeros(41)], atol=1e-12)


@pytest.mark.parametrize("bandwidth", [0.1, "cv", "vs"])
def test_a_constant_column_is_ignored(bandwidth):
    X, y = sample(200)
    fit = vd.KernelRegressor(bandwidth, "biweight").fit(np.c_[X, np.full(200, 5.0)], y)
    alone = vd.KernelRegressor(bandwidth, "biweight").fit(X, y)
    assert_allclose(fit.predict(np.c_[line(), line()]), alone.predict(line()), atol=0.02)
    assert "'x1' is constant" in fit.notes_[0]


def test_two_equal_columns_fit_like_one():
    X, y = sample(200)
    fit = vd.KernelRegressor(0.05 * 2**0.5).fit(np.c_[X, X], y)
    assert_allclose(fit.predict(np.c_[line(), line()]), smoother_matrix(X, line(), 0.05, 1) @ y, atol=1e-9)
    assert vd.KernelRegressor().fit(np.c_[X, X], y).score(np.c_[X, X], wave(X)) > 0.97
    with pytest.raises(vd.InputError, match="'b' is a linear function"):
        vd.KernelRegressor(sphere=True).fit(pd.DataFrame({"a": X[:, 0], "b": 2 * X[:, 0]}), y)


@pytest.mark.parametrize("convert", [np.ndarray.tolist, np.int32, np.float32, pd.DataFrame])
@pytest.mark.parametrize("bandwidth", [3, [3.0], np.float32(3), np.array([3])])
def test_any_numeric_container_works(convert, bandwidth):
    X, y = np.arange(30)[:, None], np.arange(30) ** 2 % 7
    fit = vd.KernelRegressor(bandwidth).fit(convert(X), y.tolist())
    assert_allclose(fit.predict(convert(X)), smoother_matrix(X, X, 3.0, 1) @ y, atol=1e-9)


def test_a_bandwidth_is_the_gaussians_deviation_and_a_compact_kernels_radius():
    X, y = [[0.0], [2.0]], [0.0, 1.0]
    assert vd.KernelRegressor(2, degree=0).fit(X, y).predict([[0]])[0] == pytest.approx(1 / (1 + np.exp(0.5)))
    assert [vd.KernelRegressor(h, "uniform", 0).fit(X, y).predict([[0]])[0] for h in (1.99, 2.01)] == [0, 0.5]


def test_leave_one_out_at_a_lone_point_does_not_cancel():
    X, y = np.r_[line(points=30), [[1.3]]], np.cos(np.arange(31.0))
    assert vd.KernelRegressor(0.02, degree=0).fit(X, y).cv_error_ == pytest.approx(
        left_out_error(X, y, 0.02, 0), rel=1e-9
    )


@pytest.mark.filterwarnings("ignore::vsderive.estimators.regressor.DegreeWarning")
@given(
    st.lists(st.sampled_from([0.0, 1.0, 1e3]) | st.floats(-10, 10).map(lambda x: round(x, 6)), min_size=2, max_size=40),
    st.sampled_from(RULES),
    st.sampled_from(["gaussian", "uniform", "triweight"]),
    st.integers(0, 3),
)
def test_any_sample_gives_finite_results(x, rule, kernel, degree):
    fit = vd.KernelRegressor(rule, kernel, degree).fit(np.array(x)[:, None], np.cos(np.arange(len(x))))
    assert np.isfinite([*fit.predict(line(-20, 20), True), *fit.predict_interval(line(-20, 20))]).all()


@pytest.mark.parametrize("rule", ["plugin", "vs"])
def test_a_far_outlier_leaves_the_pilots_of_two_columns_alone(rule):
    X, y = sample(150, 2)
    clean, spoilt = (vd.KernelRegressor(rule).fit(*data) for data in ((X, y), (np.r_[X, [[1e3, 1e3]]], np.r_[y, 0])))
    assert_allclose(spoilt.predict(X), clean.predict(X), atol=0.02)


@pytest.mark.parametrize("rule", ["plugin", "var", "vs", "vs-exact"])
def test_extreme_units_give_the_same_fit_or_are_refused(rule):
    rng = np.random.default_rng(0)
    X = rng.random((150, 1))
    y = np.sin(5 * X[:, 0]) + rng.normal(0, 0.3, 150)
    plain = vd.KernelRegressor(rule).fit(X, y).predict(X)
    scaled = vd.KernelRegressor(rule).fit(X * 1e-25, y * 1e25).predict(X * 1e-25)
    np.testing.assert_allclose(scaled / 1e25, plain, atol=1e-3)
    with pytest.raises(vd.InputError, match=r"y has a spread of .* rescale"):
        vd.KernelRegressor(rule).fit(X, y * 1e100)
