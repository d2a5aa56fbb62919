import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd
from vsderive.errors import InputError
from vsderive.estimators.regressor import RULES

pyplot.switch_backend("agg")
FAMILIES = ("binomial", "poisson", "gamma")
POINTS = np.linspace(0.05, 0.95, 7)[:, None]


def mean(family, X):
    t = np.sin(5 * X[:, 0]) + X[:, 1:].sum(axis=1)
    return expit(2 * t) if family == "binomial" else np.exp(1 + t)


def draw(family, n, dim=1, seed=0):
    random = np.random.default_rng(seed)
    m = mean(family, X := random.uniform(0, 1, (n, dim)))
    y = {"binomial": random.random(n) < m, "poisson": random.poisson(m), "gamma": random.gamma(3, m / 3)}[family]
    return X, y.astype(float)


def direct(family, X, y, point, weights):
    """Fisher scoring on every row, as in a textbook on generalised linear models."""
    design = np.column_stack([np.ones(len(X)), X - point])
    link = expit if family == "binomial" else np.exp
    beta = np.r_[0.0 if family == "binomial" else np.log(np.average(y, weights=weights)), np.zeros(X.shape[1])]
    for _ in range(60):
        m = link(design @ beta)
        information = {"binomial": m * (1 - m), "poisson": m, "gamma": np.ones(len(m))}[family]
        score = (y - m) / (m if family == "gamma" else 1)
        beta += np.linalg.solve(design.T * (weights * information) @ design, design.T @ (weights * score))
    return link(beta[0]), beta[1]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("n", "dim", "kernel"), [(1400, 1, "gaussian"), (500, 2, "gaussian"), (500, 1, "epanechnikov")]
)
def test_a_given_bandwidth_gives_the_direct_solution(family, n, dim, kernel):
    (X, y), h = draw(family, n, dim), 0.15 if kernel == "gaussian" else 0.3
    points, counts = X[:500], 1 + np.arange(n) % 3
    fit = vd.KernelRegressor(h, kernel, family=family).fit(X, y, counts)
    values, slopes = fit.predict(points), fit.predict(points[:3], derivative=[1] + [0] * (dim - 1))
    for point, value, slope in zip(points, values, slopes, strict=False):
        U = (X - point) / h
        weights = (np.exp(-(U**2) / 2) if kernel == "gaussian" else np.maximum(1 - U**2, 0)).prod(axis=1)
        m, beta = direct(family, X, y, point, counts * weights)
        assert_allclose([value, slope], [m, beta * m * (1 - m if family == "binomial" else 1)], rtol=1e-9)


@pytest.mark.parametrize(
    ("family", "rule"), [*(("poisson", rule) for rule in RULES), ("binomial", "vs"), ("gamma", "cv")]
)
def test_each_rule_finds_the_curve(family, rule):
    fit = vd.KernelRegressor(rule, family=family).fit(*draw(family, 400))
    assert np.abs(fit.predict(POINTS) - mean(family, POINTS)).mean() < 0.2 * mean(family, POINTS).mean()
    assert fit.summary().title.lower() == f"local linear {family} regression of y on x"


def test_a_large_sample_is_cross_validated_on_all_its_rows():
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (60_000, 1))
    fit = vd.KernelRegressor(family="poisson").fit(x, random.poisson(np.exp(0.1 * np.sin(60 * x[:, 0]))))
    assert np.abs(np.log(fit.predict(x[:300])) - 0.1 * np.sin(60 * x[:300, 0])).mean() < 0.03


@pytest.mark.parametrize(("family", "dispersion"), [("poisson", 1), ("poisson", 4), ("gamma", 1 / 3)])
def test_errors_match_the_scatter_between_samples(family, dispersion):
    random, X = np.random.default_rng(1), np.linspace(0, 1, 600)[:, None]
    m, values, errors = mean(family, X), [], []
    for _ in range(12):
        if family == "gamma":
            y = random.gamma(1 / dispersion, m * dispersion)
        else:
            y = random.poisson(m if dispersion == 1 else random.gamma(m / (dispersion - 1), dispersion - 1))
        fit = vd.KernelRegressor(0.03, family=family).fit(X, y)
        value, error = fit.predict(X[20::40], return_std=True)
        values.append(value), errors.append(error)
    assert np.mean(np.var(values, axis=0, ddof=1) / np.mean(np.square(errors), axis=0)) == pytest.approx(1, abs=0.25)
    assert fit.summary()["dispersion"] == pytest.approx(dispersion, rel=0.3)


def test_proportions_with_their_trials_give_the_errors_of_the_single_outcomes():
    random, X = np.random.default_rng(2), np.linspace(0, 1, 300)[:, None]
    trials = random.integers(5, 30, len(X))
    rows = np.repeat(np.arange(len(X)), trials)
    outcomes = 1.0 * (random.random(len(rows)) < mean("binomial", X)[rows])
    model = vd.KernelRegressor(0.05, family="binomial", errors="independent")
    single = model.fit(X[rows], outcomes).predict(POINTS, return_std=True)
    pooled = model.fit(X, np.bincount(rows, outcomes) / trials, trials).predict(POINTS, return_std=True)
    assert_allclose(pooled[0], single[0], rtol=1e-9)
    assert_allclose(pooled[1], single[1], rtol=0.25)


@pytest.mark.parametrize("bandwidth", ["cv", 0.02])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_separated_classes_and_stretches_of_zeros_give_sound_answers(family, bandwidth):
    X = np.linspace(0, 1, 200)[:, None]
    y = (X[:, 0] > 0.5) * (1 if family == "binomial" else np.random.default_rng(0).poisson(8, 200))
    fit = vd.KernelRegressor(bandwidth, family=family).fit(X, y)
    points = np.array([[0.1], [0.3], [0.8], [0.5], [-3.0], [50.0]])
    (value, error), (low, high) = fit.predict(points, return_std=True), fit.predict_interval(points)
    assert np.isfinite([value, error, low, high]).all() and (low >= 0).all()
    assert (value[:2] < 0.02).all() and (high[:2] > 0.005).all() and (high[:2] < 3).all()
    assert value[2] == pytest.approx(y[100:].mean(), rel=0.25)


@pytest.mark.parametrize(("family", "value"), [("binomial", 1), ("binomial", 0), ("poisson", 0), ("gamma", 2.5)])
def test_a_constant_response_is_its_own_fit(family, value):
    fit = vd.KernelRegressor(family=family).fit(np.linspace(0, 1, 40)[:, None], np.full(40, value))
    assert_allclose(fit.predict(POINTS), value, atol=1e-9)
    low, high = fit.predict_interval(POINTS)
    assert (low <= value + 1e-9).all() and (value - 1e-9 <= high).all() and (high < value + 1.1).all()


@pytest.mark.parametrize(("family", "unit"), [("poisson", 1e-7), ("gamma", 1e-20), ("gamma", 1e20)])
def test_the_units_of_y_do_not_matter(family, unit):
    X, y = draw(family, 200)
    plain, scaled = (vd.KernelRegressor(family=family).fit(X, y * each) for each in (1, unit))
    assert_allclose(scaled.predict(POINTS) / unit, plain.predict(POINTS), rtol=1e-3)
    assert_allclose(np.divide(scaled.predict_interval(POINTS), unit), plain.predict_interval(POINTS), rtol=0.02)


@pytest.mark.parametrize(
    ("options", "bad", "message"),
    [
        ({"family": "binomial"}, 2, "binomial family needs values from 0 to 1, but 'visits' holds 2"),
        ({"family": "poisson"}, -1, "Poisson family needs values of 0 or more, but 'visits' holds -1"),
        ({"family": "gamma"}, 0, "gamma family needs values above 0, but 'visits' holds 0"),
        ({"family": "poison"}, 1, "unknown family 'poison'.*poisson"),
        ({"family": "gamma", "quantile": 0.5}, 1, "quantile does not go with family"),
    ],
)
def test_what_a_family_cannot_take_is_refused(options, bad, message):
    with pytest.raises(InputError, match=message):
        vd.KernelRegressor(**options).fit(POINTS, pd.Series([1, 0.5, 1, bad, 1, 1, 1], name="visits"))


def test_a_scenario_simulates_a_family():
    scenario = vd.Scenario(m="exp(2 + x)", variance="0.1", density="1", domain={"x": (0, 1)})
    fits = [vd.KernelRegressor(0.3, family=family) for family in ("poisson", "gaussian")]
    with_link, without = (scenario.simulate(fit, n=100, repeats=3, seed=0).mise.value for fit in fits)
    assert with_link < without / 3  # the curve is a line on the scale of the link, so that fit has no bias


def test_the_command_gives_what_python_gives(vsderive, tmp_path):
    X, y = draw("poisson", 150)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv(path := tmp_path / "counts.csv", index=False)
    result = vsderive("fit", path, "--x=x", "--y=y", "--family=Poisson", "--json", "--plot", tmp_path / "fit.png")
    table, fit = json.loads(result.out)["predictions"], vd.KernelRegressor(family="poisson").fit(X, y)
    assert_allclose(table["low"], fit.predict_interval(np.c_[table["x"]])[0], rtol=1e-4)
    assert_allclose(table["fit"], pickle.loads(pickle.dumps(fit)).predict(np.c_[table["x"]]), rtol=1e-4)


class Proportions(vd.KernelRegressor):
    """scikit-learn has no tag for a response that must lie between 0 and 1, so its own are scaled to fit."""

    def fit(self, X, y, sample_weight=None, groups=None):
        self._top = 2.0 ** np.ceil(np.log2(max(self._sample(X, y, "numbers", None).y.max(), 1)))
        return super().fit(X, np.asarray(y, float) / self._top, sample_weight, groups)

    def predict(self, X):
        return super().predict(X) * self._top


def test_a_narrow_window_has_an_interval_though_its_quadratic_soars_far_away():
    x, random = np.linspace(0, 1, 200)[:, None], np.random.default_rng(3)
    drift = lfilter([1], [1, -0.8], 0.6 * random.normal(size=300))[100:]
    y = random.poisson(np.exp(1.375 + np.sin(2 * np.pi * x[:, 0]) + drift / 2))
    fit = vd.KernelRegressor(family="poisson", errors="independent").fit(x, y)
    (low, high), value = fit.predict_interval(x[::5]), fit.predict(x[::5])
    assert fit.bandwidth_ < 0.01 and ((low < value) & (value < high) & (high < 2 * y.max())).all()


@parametrize_with_checks(
    [vd.KernelRegressor(family="poisson"), vd.KernelRegressor(2.0, family="gamma"), Proportions(2.0, family="binomial")]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)
