import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import vsderive as vd
from tests.estimators.regression.direct import deviation, line, sample, smoother_matrix, wave


@pytest.mark.parametrize(("h", "degree", "order"), [(0.04, 1, 0), (0.3, 0, 0), (0.1, 2, 1)])
def test_standard_errors_follow_the_noise_even_in_an_oversmoothed_fit(h, degree, order):
    X, y = sample(4000)
    _, error = vd.KernelRegressor(h, degree=degree).fit(X, y).predict(line(), return_std=True, derivative=order)
    true_variance = smoother_matrix(X, line(), h, degree, derivative=(order,)) ** 2 @ deviation(X) ** 2
    assert_allclose(error, np.sqrt(true_variance), rtol=0.1)


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_the_standard_error_is_the_exact_sum_over_the_estimated_noise(dim):
    X, y = sample(1500, dim)
    fit = vd.KernelRegressor(0.5, "epanechnikov").fit(X, y)
    variance = smoother_matrix(X, X[:20], 0.5, 1, "epanechnikov") ** 2 @ fit.variance_at(X)
    assert_allclose(fit.predict(X[:20], return_std=True)[1], np.sqrt(variance), rtol=1e-8)
    assert np.median(abs(np.log(fit.variance_at(X) / deviation(X) ** 2))) < 0.2


def test_intervals_and_bands_cover_the_truth():
    pointwise, whole = [], []
    for seed in range(60):
        fit = vd.KernelRegressor().fit(*sample(300, seed=seed))
        for hits, simultaneous in ((pointwise, False), (whole, True)):
            low, high = fit.predict_interval(line(), 0.9, simultaneous=simultaneous)
            hits.append((low < wave(line())) & (wave(line()) < high))
    assert 0.87 < np.mean(pointwise) < 0.94
    assert 0.8 <= np.all(whole, axis=1).mean() < 1


def test_a_band_over_distant_points_has_sidaks_width():
    fit = vd.KernelRegressor(0.02, "biweight").fit(*sample(5000))
    points = line(0.1, 0.9, 10)
    band, pointwise = (np.ptp(fit.predict_interval(points, simultaneous=wide), axis=0) for wide in (True, False))
    assert_allclose(band / pointwise, norm.ppf((1 + 0.95**0.1) / 2) / norm.ppf(0.975), rtol=0.02)


def test_the_interval_is_centred_on_the_local_quadratic():
    X, y = sample(500)
    low, high = vd.KernelRegressor(0.08, degree=0).fit(X, y).predict_interval(line())
    assert_allclose((low + high) / 2, smoother_matrix(X, line(), 0.08, 2) @ y, atol=1e-9)


def test_the_interval_for_a_slope_covers_it():
    low, high = vd.KernelRegressor(0.08, degree=2).fit(*sample(2000)).predict_interval(line(), derivative=1)
    slope = 2 * np.pi * np.cos(2 * np.pi * line()[:, 0])
    assert np.mean((low < slope) & (slope < high)) > 0.8
    assert np.median(high - low) < 3


def test_the_noise_of_a_large_sample_is_estimated_from_a_part_of_it():
    fit = vd.KernelRegressor(0.02).fit(*sample(100_000))
    assert fit.variance_at(line()) == pytest.approx(deviation(line()) ** 2, rel=0.1)


def test_intervals_in_many_columns_remove_each_columns_curvature():
    rng = np.random.default_rng(0)
    X = rng.random((300, 32))
    truth = 8 * (X[:, 20] - 0.5) ** 2 + X[:, 0] * X[:, 1]
    low, high = vd.KernelRegressor([1, 1] + [2] * 30).fit(X, truth - 5).predict_interval(X[:3])
    assert_allclose((low + high) / 2, truth[:3] - 5, atol=1e-8)
