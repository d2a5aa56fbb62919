import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import vsderive as vd
from tests.estimators.regression.direct import SHAPES, left_out_error, line, sample, smoother_matrix
from vsderive.estimators.regressor import DegreeWarning


@pytest.mark.parametrize("kernel", SHAPES)
@pytest.mark.parametrize("degree", range(4))
def test_one_column_equals_weighted_least_squares(kernel, degree):
    X, y = sample(300)
    fit = vd.KernelRegressor(0.13, kernel, degree).fit(X, y)
    for order in range(degree + 1):
        expected = smoother_matrix(X, line(), 0.13, degree, kernel, (order,)) @ y
        assert_allclose(fit.predict(line(), derivative=order), expected, rtol=0, atol=1e-9 * abs(expected).max())


@pytest.mark.parametrize(
    ("dim", "degree", "derivative"), [(2, 0, None), (2, 2, (1, 1)), (2, 3, (0, 2)), (3, 1, (1, 0, 0))]
)
@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_several_columns_equal_weighted_least_squares(dim, degree, derivative, kernel):
    (X, y), (points, _) = sample(600, dim), sample(20, dim, seed=1)
    h = [0.35, 0.5, 0.45][:dim]
    fit = vd.KernelRegressor(h, kernel, degree).fit(X, y)
    assert_allclose(fit.predict(points), smoother_matrix(X, points, h, degree, kernel) @ y, atol=1e-9)
    expected = smoother_matrix(X, points, h, degree, kernel, derivative) @ y
    assert_allclose(fit.predict(points, derivative=derivative or 0), expected, atol=1e-8)


def test_many_queries_are_as_exact_as_few():
    X, y = sample(30_000)
    fit = vd.KernelRegressor(0.02).fit(X, y)
    assert_allclose(fit.predict(X)[:30], smoother_matrix(X, X[:30], 0.02, 1) @ y, atol=1e-9)


def test_a_function_gives_the_bandwidth_at_each_query():
    X, y = sample(300)
    fit = vd.KernelRegressor(lambda X: 0.03 + 0.1 * X[:, 0]).fit(X, y)
    assert_allclose(fit.bandwidth_at(line()), 0.03 + 0.1 * line())
    assert_allclose(fit.predict(line()), smoother_matrix(X, line(), 0.03 + 0.1 * line(), 1) @ y, atol=1e-9)


def test_a_users_kernel_equals_the_built_in_of_the_same_shape():
    X, y = sample(200)
    own = vd.KernelRegressor("cv", vd.kernel("15/16*(1 - u**2)**2", support=(-1, 1))).fit(X, y)
    assert_allclose(own.predict(line()), vd.KernelRegressor("cv", "biweight").fit(X, y).predict(line()), atol=1e-7)


def test_a_fourth_order_kernel_fits_at_degree_zero():
    X, y = sample(400)
    fit = vd.KernelRegressor(0.1, vd.kernel("(3 - u**2)/2*exp(-u**2/2)/sqrt(2*pi)")).fit(X, y)
    U = (X.T - line()) / 0.1
    K = (3 - U**2) * np.exp(-(U**2) / 2)
    assert_allclose(fit.predict(line()), K @ y / K.sum(axis=1), atol=1e-9)
    low, high = fit.predict_interval(line())
    assert (high - low < 1).all()


@given(st.integers(0, 3), st.lists(st.floats(-5, 5), min_size=4, max_size=4), st.floats(0.05, 50))
def test_a_polynomial_of_the_fits_degree_is_reproduced(degree, coefficients, h):
    X, _ = sample(100)
    truth = np.polynomial.Polynomial(coefficients[: degree + 1])
    fit = vd.KernelRegressor(h, degree=degree).fit(X, truth(X[:, 0]))
    assert_allclose(fit.predict(line()), truth(line()[:, 0]), atol=1e-8)


def test_the_leave_one_out_error_is_that_of_refitting():
    X, y = sample(150)
    assert vd.KernelRegressor(0.05).fit(X, y).cv_error_ == pytest.approx(left_out_error(X, y, 0.05, 1), rel=1e-9)


def test_a_window_with_one_recorded_value_lowers_the_degree_and_says_so():
    X, y = np.repeat([0.0, 1, 2, 3, 4], 4)[:, None], np.arange(20.0)
    fit = vd.KernelRegressor(0.8, "epanechnikov").fit(X, y)
    with pytest.warns(DegreeWarning, match="1 of 2 points"):
        assert_allclose(fit.predict([[1.1], [1.5]]), [5.5, 7.5])
    assert fit.degree_at([[1.1], [1.5]]).tolist() == [0, 1]
    with pytest.warns(DegreeWarning):
        assert np.isinf(fit.predict([[1.1], [1.5]], return_std=True, derivative=1)[1]).tolist() == [True, False]


@pytest.mark.filterwarnings("ignore::vsderive.estimators.regressor.DegreeWarning")
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov", "tricube"])
def test_a_cubic_between_clusters_is_exact_at_the_degree_it_reports(kernel):
    rng = np.random.default_rng(0)
    X = rng.choice([0.1, 0.5, 0.9], (3000, 1)) + 0.02 * rng.standard_normal((3000, 1))
    y = np.sin(6 * X[:, 0]) + 0.3 * rng.standard_normal(3000)
    fit, points = vd.KernelRegressor(0.02, kernel, 3).fit(X, y), line(-0.3, 1.3, 101)
    rows = zip(points, fit.bandwidth_at(points), fit.degree_at(points), strict=True)
    expected = [smoother_matrix(X, x[None], h, degree, kernel)[0] @ y for x, h, degree in rows]
    assert_allclose(fit.predict(points), expected, rtol=0, atol=1e-9)


@pytest.mark.filterwarnings("ignore::vsderive.estimators.regressor.DegreeWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_plane_far_from_sparse_data_is_exact_at_the_degree_it_reports(seed):
    rng = np.random.default_rng(seed)
    X, y, points = rng.lognormal(0, 1.5, (30, 2)), rng.standard_normal(30), rng.uniform(-5, 20, (300, 2))
    fit = vd.KernelRegressor(0.6).fit(X, y)
    rows = zip(points, fit.degree_at(points), strict=True)
    expected = [smoother_matrix(X, x[None], 0.6, degree)[0] @ y for x, degree in rows]
    assert_allclose(fit.predict(points), expected, rtol=0, atol=3e-9)


@pytest.mark.parametrize("kernel", ["epanechnikov", "triweight"])
@pytest.mark.parametrize("dim", [1, 2])
def test_a_cubic_keeps_its_degree_at_the_corners(kernel, dim):
    fit = vd.KernelRegressor(0.4, kernel, 3).fit(*sample(3000, dim))
    assert fit.degree_at([[0.0] * dim, [1.0] * dim]).tolist() == [3, 3]


def test_changing_the_data_after_the_fit_changes_nothing():
    X, y = sample(100)
    expected, fit = smoother_matrix(X, line(), 0.1, 1) @ y, vd.KernelRegressor(0.1).fit(X, y)
    X[:], y[:] = 0, 0
    assert_allclose(fit.predict(line()), expected, atol=1e-9)
