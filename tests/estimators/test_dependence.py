"""Rows that depend on each other, and weights that are not frequencies."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import vsderive as vd
from tests.estimators.regression.direct import line, sample, smoother_matrix, wave


def series(rng, rho, n=200):
    X = line(points=n)
    return X, wave(X) + 0.5 * np.sqrt(1 - rho**2) * lfilter([1], [1, -rho], rng.normal(size=n + 50))[50:], {}


def blurred(rng):
    X, y, _ = series(rng, 0.8, 400)
    return X, y + 0.4 * rng.normal(size=400), {}


def clusters(rng, spread=0.0, own=0.3):
    group = rng.permutation(np.repeat(np.arange(100), 5))
    X = (rng.random(100)[group] + spread * rng.normal(size=500))[:, None]
    return (
        X,
        wave(X) + 0.4 * rng.normal(size=100)[group] + own * rng.normal(size=500),
        {"groups": group} if spread else {},
    )


def survey(rng):
    X, y = sample(300, seed=rng.integers(1000))
    return X, y, {"sample_weight": 1000 * rng.lognormal(size=300)}


@pytest.mark.parametrize(
    ("draw", "least"),
    [
        (lambda rng: series(rng, 0.5), 0.85),
        (lambda rng: series(rng, 0.8), 0.78),
        (blurred, 0.85),
        (clusters, 0.88),
        (lambda rng: clusters(rng, own=0.0), 0.88),
        (lambda rng: clusters(rng, spread=0.05), 0.88),
        (survey, 0.88),
    ],
)
def test_intervals_cover_the_truth(draw, least):
    covered = []
    for seed in range(8):
        X, y, keywords = draw(np.random.default_rng(seed))
        low, high = vd.KernelRegressor().fit(X, y, **keywords).predict_interval(line())
        covered.append((low < wave(line())) & (wave(line()) < high))
    assert np.mean(covered) > least


def test_standard_errors_at_a_given_bandwidth_are_those_of_the_true_covariance():
    X, y, _ = series(np.random.default_rng(0), 0.6, 4000)
    L, lags = smoother_matrix(X, line(0.2, 0.8, 5), 0.03, 1), np.arange(4000)
    true = np.sqrt([0.25 * row @ np.convolve(row, 0.6 ** abs(lags[:81] - 40), "same") for row in L])
    assert_allclose(vd.KernelRegressor(0.03).fit(X, y).predict(line(0.2, 0.8, 5), True)[1], true, rtol=0.15)


def test_copies_in_groups_add_nothing_to_a_densitys_precision():
    X, _ = sample(400)
    once, twice = vd.estimator("density", 0.01).fit(X), vd.estimator("density", 0.01)
    twice.fit(X.repeat(2, axis=0), groups=np.arange(800) // 2)
    assert_allclose(twice.predict(X[:9], True), once.predict(X[:9], True), rtol=0.03)
    assert np.isfinite(once.predict_interval(X[:9])).all()


def test_a_series_is_found_among_shuffled_rows_and_beside_other_columns():
    rng = np.random.default_rng(0)
    X, y, _ = series(rng, 0.7, 400)
    order, other = rng.permutation(400), rng.random((400, 1))
    assert "serially correlated along x" in vd.KernelRegressor().fit(X[order], y[order]).summary()["errors"]
    both = vd.KernelRegressor().fit(np.c_[X, other], y + other[:, 0])
    assert "in the order of the rows" in both.summary()["errors"]
    assert both.bandwidth_[0] > 0.02


SHAPES = {
    "wave": lambda x: np.sin(10 * np.pi * x),
    "step": lambda x: 5.0 * (x > 0.4),
    "doppler": lambda x: 4 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05)),
    "line": lambda x: 100 * x,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("noise", ["normal", "skewed", "tied"])
def test_a_rough_curve_is_not_taken_for_dependence(shape, noise):
    found = np.zeros(2)
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = np.sort(rng.random(600)).round(2 if noise == "tied" else 15)
        y = SHAPES[shape](x) + 0.5 * (rng.exponential(size=600) if noise == "skewed" else rng.normal(size=600))
        fits = (vd.KernelRegressor(0.05).fit(x[rows, None], y[rows]) for rows in (rng.permutation(600), slice(None)))
        found += ["independent" not in fit.summary()["errors"] for fit in fits]
    # Rows in the order of x may be a series in time, and are tested at the level 1/20.
    assert (found <= [2 if shape == "doppler" else 1, 2]).all()


@pytest.mark.parametrize(
    "curve",
    [
        lambda x: x + np.sin(16 * np.pi * x),
        lambda x: 2 * np.floor(3.3 * x),
        lambda x: sum(3 * np.exp(-(((x - place) / 0.025) ** 2)) for place in (0.2, 0.5, 0.7)),
    ],
)
def test_a_season_steps_or_peaks_in_a_series_are_not_taken_for_dependence(curve):
    X, noise = line(points=200), np.random.default_rng(0).normal(0, 0.5, (20, 200))
    said = [vd.KernelRegressor(0.05).fit(X, curve(X[:, 0]) + each).summary()["errors"] for each in noise]
    assert sum("serially" in each for each in said) <= 2


def test_slow_noise_is_found_at_uneven_times():
    found = 0
    for seed in range(10):
        X, y, _ = blurred(rng := np.random.default_rng(seed))
        times = np.sort(rng.random(X.shape), axis=0)
        found += "serially" in vd.KernelRegressor(0.05).fit(times, y - wave(X) + wave(times)).summary()["errors"]
    assert found >= 9


def test_a_slow_rate_is_found_under_the_noise_of_counts():
    found = 0
    for seed in range(20):
        X, latent, _ = series(rng := np.random.default_rng(seed), 0.8)
        found += "serially" in vd.KernelRegressor(0.05).fit(X, rng.poisson(np.exp(1.4 + latent))).summary()["errors"]
    assert found >= 13


def test_what_the_user_says_overrides_what_the_data_show():
    X, y, _ = series(np.random.default_rng(0), 0.8)
    assert vd.KernelRegressor(errors="independent").fit(X, y).bandwidth_[0] < 0.01
    assert "as given" in vd.KernelRegressor(errors="serial").fit(*sample(100)).summary()["errors"]
    assert "20 given groups" in vd.KernelClassifier().fit(X, y > 0, groups=np.arange(200) // 10).summary()["errors"]


@pytest.mark.parametrize("make", [vd.KernelRegressor, lambda: vd.estimator("avg(Y**2)/avg(Y**2 + 1)", 0.1)])
def test_sampling_weights_have_no_scale(make):
    X, y = sample(200)
    weights = np.random.default_rng(0).lognormal(size=200)
    assert_allclose(make().fit(X, y, np.full(200, 1 / 200)).predict(X, True), make().fit(X, y).predict(X, True))
    small, large = (make().fit(X, y, factor * weights).predict(X, True) for factor in (1e-6, 1e3))
    assert_allclose(small, large, atol=1e-5)


def test_sampling_weights_give_the_sandwich():
    X, y = sample(400)
    weights = np.random.default_rng(0).integers(1, 50, 400)
    fit, K = vd.KernelRegressor(0.1, degree=0, weights="sampling").fit(X, y, weights), smoother_matrix(X, line(), 0.1)
    L = K * weights / (K @ weights)[:, None]
    assert_allclose(fit.predict(line(), True), [L @ y, np.sqrt(L**2 @ fit.variance_at(X))], rtol=1e-8)
    assert vd.KernelRegressor(0.1).fit(X, y, weights).summary()["weights"].startswith("frequencies")
    plain, weighted = (vd.KernelDensity().fit(X, sample_weight=w).pdf(line(), True) for w in (None, np.full(400, 0.01)))
    assert_allclose(weighted, plain)


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"errors": "serail"}, None, "Did you mean 'serial'"),
        ({"weights": "survey"}, None, "frequency, sampling"),
        ({}, [1] * 30, "one group"),
        ({}, [1, 2], "one label a row"),
        ({}, ["a", None, "b"] * 10, "missing label, first in row 1"),
        ({"errors": "serial"}, range(30), "give one of them"),
    ],
)
def test_bad_statements_about_the_rows_are_named(options, groups, message):
    with pytest.raises(vd.InputError, match=message):
        vd.KernelRegressor(**options).fit(*sample(30), groups=groups)


@pytest.mark.parametrize(
    ("moving_average", "autoregression"),
    [([1], [1, -0.99]), ([1], [1, -1.5, 0.6]), ([1, 0.6], [1, -0.7]), (np.ones(7), [1, -0.5])],
)
def test_persistent_or_smooth_noise_in_a_long_series_is_not_traced(moving_average, autoregression):
    X, noise = line(points=8000), lfilter(moving_average, autoregression, np.random.default_rng(0).normal(size=9000))
    fit = vd.KernelRegressor().fit(X, wave(X) + 0.5 * noise[1000:] / noise.std())
    low, high = fit.predict_interval(line())
    # To trace the noise would give 0.25.
    assert np.mean((fit.predict(X) - wave(X)) ** 2) < 0.12
    assert np.mean((low < wave(line())) & (wave(line()) < high)) > 0.8


def test_a_daily_cycle_does_not_hide_persistent_noise():
    X, noise = line(points=8000), lfilter([1], [1, -0.97], np.random.default_rng(0).normal(0, 0.1, 8000))
    fit = vd.KernelRegressor().fit(X, wave(X) + np.sin(np.arange(8000) * np.pi / 12) + noise)
    assert fit.summary()["errors"].startswith("serially correlated")


@pytest.mark.parametrize(
    "curve",
    [lambda t: t % 50 / 25, lambda t: np.sign(np.sin(t / 20)), lambda t: np.sin(t * np.pi / 5)],
    ids=["saw", "square", "fast wave"],
)
def test_a_fine_pattern_under_white_noise_is_followed(curve):
    t = np.arange(6000.0)
    fit = vd.KernelRegressor().fit(t[:, None], curve(t) + np.random.default_rng(0).normal(0, 0.1, 6000))
    assert fit.summary()["errors"].startswith("taken as independent")
    assert np.mean((fit.predict(t[:, None]) - curve(t)) ** 2) < 0.03


@pytest.mark.parametrize(("period", "rho"), [(24, 0.9), (100, 0.9), (365, 0.98)])
def test_a_strong_season_is_kept_under_persistent_noise(period, rho):
    t, noise = np.arange(8000.0), lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=8000))
    season = 2 * np.sin(2 * np.pi * t / period)
    fit = vd.KernelRegressor().fit(t[:, None], season + 0.5 * noise / noise.std())
    assert np.mean((fit.predict(t[:, None]) - season) ** 2) < 0.5  # a flat fit has 2


@pytest.mark.parametrize(("gap", "slow", "errors"), [(0, 3, None), (450, 3, None), (0, 12, "serial")])
def test_a_season_is_kept_beside_a_slower_one(gap, slow, errors):
    def curve(t):
        return 2 * np.sin(2 * np.pi * t / 24) + slow * np.sin(2 * np.pi * t / 168)

    t, noise = np.r_[:1200, 1200 + gap : 3000], np.random.default_rng(0).normal(0, 0.7, 3000)
    fit = vd.KernelRegressor(errors=errors).fit(t[:, None], curve(t) + lfilter([1], [1, -0.7], noise)[t])
    assert np.mean((fit.predict(t[:, None]) - curve(t)) ** 2) < 1  # without the daily wave it is over 2


def test_copies_that_stand_together_in_a_large_sample_add_nothing():
    X, y = sample(40_000)
    once, thrice = vd.KernelRegressor().fit(X, y), vd.KernelRegressor().fit(X.repeat(3, axis=0), y.repeat(3))
    assert_allclose(thrice.predict(line(), True), once.predict(line(), True), rtol=0.1, atol=1e-4)


@pytest.mark.parametrize("shared", [True, False], ids=["one series of days", "several series side by side"])
def test_standard_errors_follow_a_series_that_has_several_rows_a_day(shared):
    rng, days, rho = np.random.default_rng(0), line(points=2500), 0.8
    slow = 0.4 * np.sqrt(1 - rho**2) * lfilter([1], [1, -rho], rng.normal(size=(1 if shared else 4, 2500)))
    y, order = (wave(days) + slow + 0.1 * rng.normal(size=(4, 2500))).T.ravel(), rng.permutation(10_000)
    fit = vd.KernelRegressor(0.03).fit(days.repeat(4, axis=0)[order], y[order])
    L, correlations = smoother_matrix(days, line(0.2, 0.8, 5), 0.03, 1), rho ** abs(np.arange(-40, 41))
    true = [0.16 / len(slow) * row @ np.convolve(row, correlations, "same") + 0.01 / 4 * row @ row for row in L]
    assert_allclose(fit.predict(line(0.2, 0.8, 5), True)[1], np.sqrt(true), rtol=0.25)


def test_a_rough_curve_at_rounded_x_is_no_series():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = np.round(80 * rng.random(2000)) / 20
        fit = vd.KernelRegressor(0.1).fit(x[:, None], abs(x - 1) + (x > 2) + 0.2 * rng.normal(size=2000))
        assert "serially" not in fit.summary()["errors"]


def test_a_staircase_is_no_series_but_noise_that_grows_with_the_curve_is():
    rng, steps = np.random.default_rng(0), np.repeat(np.arange(15.0), 60)
    stairs = vd.KernelRegressor().fit((steps + 0.1 * rng.normal(size=900))[:, None], steps)
    X, noise = line(points=1000), lfilter([1], [1, -0.8], rng.normal(0, 0.1, 1000))
    growth = vd.KernelRegressor().fit(X, np.exp(9 * X[:, 0] + noise))
    assert ["serially" in fit.summary()["errors"] for fit in (stairs, growth)] == [False, True]
