import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import vsderive as vd
from tests.estimators.regression.direct import deviation, left_out_error, line, sample, smoother_matrix, wave
from vsderive.estimators.selection import Selection


def flatness(fit, X, points):
    variance = smoother_matrix(X, points, fit.bandwidth_at(points), fit.degree_) ** 2 @ deviation(X) ** 2
    return variance.max() / variance.min()


def test_the_bandwidth_is_h0_times_the_variance_over_the_density():
    fit = vd.KernelRegressor("vs").fit(*sample(800))
    points = line(0.2, 0.9)
    assert (fit.degree_, fit.converged_, fit.h0_) == (0, True, fit.rounds_[-1].h0)
    assert_allclose(fit.bandwidth_at(points)[:, 0], fit.h0_ * fit.variance_at(points) / fit.density_at(points))
    assert_allclose(fit.variance_at(points), deviation(points) ** 2, rtol=0.45)
    assert not fit.unreached_at(points).any()


def test_the_density_is_normalised_on_the_region():
    fit = vd.KernelRegressor("vs", region=(0.25, 0.75)).fit(*sample(1000))
    assert fit.density_at(line(0.25, 0.75)).mean() == pytest.approx(2, rel=0.03)


def test_as_published_follows_the_papers_stages():
    X, y = sample(120)
    fit = vd.KernelRegressor("vs", as_published=True).fit(X, y)
    h_f = fit.summary()["density bandwidth"]
    density = np.exp(-(((X - X.T) / h_f) ** 2) / 2).mean(axis=1) / (h_f * np.sqrt(2 * np.pi))

    def best(y, profile):
        def error(t):
            K = np.exp(-(((X - X.T) / (np.exp(t) * profile)) ** 2) / 2) * (1 - np.eye(120)) + 1e-300
            return np.mean((y - K @ y / K.sum(axis=1)) ** 2)

        start = min(np.arange(-5, 2, 0.1), key=error)
        return np.exp(minimize_scalar(error, bounds=(start - 0.1, start + 0.1), method="bounded").x)

    squares = (y - y.mean()) ** 2
    for reported in fit.rounds_[:3]:
        h_v = best(squares, 1.0)
        profile = (smoother_matrix(X, X, h_v) @ squares / density)[:, None]
        h0 = best(y, profile)
        assert_allclose([reported.h0, reported.h_v[0]], [h0, h_v], rtol=5e-3)
        squares = (y - smoother_matrix(X, X, h0 * profile) @ y) ** 2


@pytest.mark.parametrize(
    ("file", "x", "y"),
    [
        ("mcycle", "times", "accel"),
        ("lidar", "range", "logratio"),
        ("faithful", "eruptions", "waiting"),
        ("engel", "income", "foodexp"),
    ],
)
def test_the_iteration_converges_on_real_data(shared, file, x, y):
    data = pd.read_csv(shared / "data" / f"{file}.csv")
    fit = vd.KernelRegressor("vs").fit(data[[x]], data[y])
    assert fit.converged_
    assert fit.score(data[[x]], data[y]) > 0.6


def test_stabilisation_flattens_the_true_variance():
    X, y = sample(3000)
    fixed, paper, exact = (vd.KernelRegressor(rule, degree=0).fit(X, y) for rule in ("cv", "vs", "vs-exact"))
    assert flatness(exact, X, line()) < 1.35 < flatness(paper, X, line()) < flatness(fixed, X, line()) / 2


def test_exact_stabilisation_flattens_two_columns():
    (X, y), (points, _) = sample(1000, 2), sample(100, 2, seed=1)
    fit = vd.KernelRegressor("vs-exact").fit(X, y)
    assert flatness(fit, X, points) < 2
    assert_allclose(fit.predict(points, return_std=True)[1] ** 2, fit.stabilization_.variance, rtol=0.05)


def test_the_report_gives_the_flatness_and_the_price():
    X, y = sample(300)
    fit, fixed = (vd.KernelRegressor(rule, degree=0).fit(X, y) for rule in ("vs-exact", "cv"))
    report = fit.stabilization_
    assert report.flatness < 1.05 < 4 < report.flatness_fixed
    price = left_out_error(X, y, fit.bandwidth_at(X), 0) / left_out_error(X, y, fixed.bandwidth_at(X), 0)
    assert report.price == pytest.approx(price, rel=2e-3)


def test_where_the_noise_is_too_low_the_fit_stays_smooth_and_is_flagged():
    rng = np.random.default_rng(0)
    X = rng.random((600, 1))
    y = wave(X) + np.where(X[:, 0] < 0.4, 0.002, 0.5) * rng.standard_normal(600)
    fit = vd.KernelRegressor("vs-exact").fit(X, y)
    assert fit.unreached_at([[0.15], [0.8]]).tolist() == [True, False]
    assert 0.2 < fit.stabilization_.unreached < 0.5
    quiet = line(0.05, 0.35)
    assert 6 < np.median(1 / (smoother_matrix(X, quiet, fit.bandwidth_at(quiet)) ** 2).sum(axis=1)) < 12


def test_a_huge_sample_is_stabilised_and_predicted_as_a_small_one_is(monkeypatch):
    (X, y), points = sample(3000), line(points=2500)
    expected = vd.KernelRegressor("vs-exact").fit(X, y).predict(points, return_std=True)
    monkeypatch.setattr("vsderive.estimators.fit.HUGE_SAMPLE", 2000)
    assert_allclose(vd.KernelRegressor("vs-exact").fit(X, y).predict(points, return_std=True), expected, atol=2e-3)


def test_a_huge_sample_gets_a_flat_variance_from_the_noise_at_each_query(monkeypatch):
    monkeypatch.setattr("vsderive.estimators.rules.exact.HUGE_SAMPLE", 2000)
    variance = vd.KernelRegressor("vs-exact").fit(*sample(30_000)).predict(line(0.1, 0.9), return_std=True)[1] ** 2
    assert variance.max() / variance.min() < 1.05


@pytest.mark.parametrize("eta", [(0.5, 0.5), (0.25, 0.75)])
def test_a_constant_eta_is_the_exponent_of_each_axis(eta):
    X, y = sample(600, 2)
    fit = vd.KernelRegressor("vs", eta=eta).fit(X, y)
    points = X[~fit.unreached_at(X)]
    ratio, h = fit.variance_at(points) / fit.density_at(points), fit.bandwidth_at(points)
    assert_allclose(np.polyfit(np.log(ratio), np.log(h), 1)[0], eta, atol=1e-6)
    assert_allclose(h.prod(axis=1), fit.h0_**2 * ratio)


def test_the_estimated_eta_keeps_the_volume_and_beats_equal_shares():
    (X, y), (points, _) = sample(1500, 2), sample(500, 2, seed=1)
    best, equal = (vd.KernelRegressor("vs", eta=eta).fit(X, y) for eta in ("optimal", "equal"))
    assert np.var(best.predict(points) - wave(points)) < 0.9 * np.var(equal.predict(points) - wave(points))
    points = points[~best.unreached_at(points)]
    assert_allclose(
        best.bandwidth_at(points).prod(axis=1), best.h0_**2 * best.variance_at(points) / best.density_at(points)
    )


def test_the_bandwidth_meets_its_ceiling_without_a_kink():
    points = line(0.1, 20, 2000)
    h = Selection(np.ones(1), lambda points: points, bend=np.ones(1))(points)[:, 0]
    assert_allclose(h[points[:, 0] < 1], points[points < 1])
    assert 1.9 < h.max() < 2
    assert np.abs(np.diff(h, 2)).max() < 0.03 * np.diff(h).max()


@pytest.mark.parametrize(("file", "x", "y"), [("engel", "income", "foodexp"), ("faithful", "eruptions", "waiting")])
def test_the_bandwidth_has_no_ripples_on_real_data(shared, file, x, y):
    data = pd.read_csv(shared / "data" / f"{file}.csv")
    fit = vd.KernelRegressor("vs").fit(data[[x]].to_numpy(), data[y])
    steps = np.diff(np.log(fit.bandwidth_at(fit.grid(200))[:, 0]))
    assert np.count_nonzero(np.diff(np.sign(steps[abs(steps) > 1e-3]))) <= 3


@pytest.mark.parametrize(("n", "most"), [(2000, 30), (400_000, 1.6)])
def test_a_long_tail_costs_no_more_flatness_than_thin_windows_force(n, most):
    random = np.random.default_rng(n)
    x = random.exponential(size=n)
    noise = 0.2 + 0.4 * x
    fit = vd.KernelRegressor("vs-exact", degree=1).fit(x[:, None], np.sin(2 * x) + noise * random.normal(size=n))
    points = np.quantile(x, np.linspace(0.05, 0.95, 12))[:, None]
    variance = smoother_matrix(x[:, None], points, fit.bandwidth_at(points), 1) ** 2 @ noise**2
    assert variance.max() / variance.min() < most
