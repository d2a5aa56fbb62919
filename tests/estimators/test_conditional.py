import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd

pyplot.switch_backend("agg")


def draw(n, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.uniform(0, 1, n), "side": random.choice(["left", "right"], n)})
    return X, law(X["x"].to_numpy()).rvs(random_state=random)


def law(x):
    return stats.norm(np.sin(4 * x), 0.3 + 0.2 * x)


@pytest.mark.parametrize("kernel", ["gaussian", "triangular"])
def test_given_bandwidths_give_the_direct_sums(kernel):
    (X, y), (Q, at) = draw(150), draw(20, 1)
    counts, shape = np.arange(150) % 3 + 1, stats.norm() if kernel == "gaussian" else stats.triang(0.5, -1, 2)
    fit = vd.ConditionalDensity([0.2, 0.4, 0.3], kernel).fit(X, y, sample_weight=counts)
    shares = shape.pdf((Q[["x"]].to_numpy() - X["x"].to_numpy()) / 0.2) * counts
    shares *= 0.4 ** (Q[["side"]].to_numpy() != X["side"].to_numpy())
    shares /= shares.sum(axis=1, keepdims=True)
    density, below = shape.pdf((at[:, None] - y) / 0.3) / 0.3, shape.cdf((at[:, None] - y) / 0.3)
    for method, terms in ((fit.pdf, density), (fit.cdf, below)):
        value = (shares * terms).sum(axis=1)
        error = np.sqrt(((shares * (terms - value[:, None])) ** 2 / counts).sum(axis=1))
        assert_allclose([method(Q, at), *method(Q, at, return_std=True)], [value, value, error], atol=1e-10)
    assert_allclose(fit.pdf(Q, at[None]).diagonal(), fit.pdf(Q, at))
    assert_allclose(fit.cdf(Q[:1], at), fit.cdf(Q, at[None])[0])


def test_the_rule_finds_the_greatest_likelihood_of_rows_left_out():
    X, y = draw(200)
    x, others = X["x"].to_numpy(), 1 - np.eye(200)

    def surprise(logs):
        h, b = np.exp(logs)
        near = stats.norm.pdf(x, x[:, None], h) * others
        return -np.log((near * stats.norm.pdf(y, y[:, None], b)).sum(axis=1) / near.sum(axis=1)).mean()

    chosen = vd.ConditionalDensity().fit(x[:, None], y).bandwidth_
    assert surprise(np.log(chosen)) < optimize.minimize(surprise, [-3, -2]).fun + 0.003
    y[0] = 1000
    assert_allclose(vd.ConditionalDensity().fit(x[:, None], y).bandwidth_, chosen, rtol=0.25)
    X, y = draw(100)
    idle, telling = (vd.ConditionalDensity().fit(X, y + step * (X["side"] == "left")) for step in (0, 1))
    assert idle.bandwidth_[1] > 0.9 > 0.05 > telling.bandwidth_[1]


def test_intervals_cover():
    x, covered = np.linspace(0.1, 0.9, 9)[:, None], []
    truth = law(x)
    at = truth.ppf([[0.1, 0.5, 0.9]])
    for seed in range(15):
        X, y = draw(300, seed)
        fit = vd.ConditionalDensity().fit(X[["x"]].to_numpy(), y)
        pairs = (fit.pdf_interval(x, at), truth.pdf(at)), (fit.cdf_interval(x, at), truth.cdf(at))
        covered.append([(low <= value) & (value <= high) for (low, high), value in pairs])
    assert_allclose(np.mean(covered, axis=(0, 2, 3)), 0.955, atol=0.035)


def test_copies_in_a_group_add_no_precision():
    X, y = draw(100)
    once = vd.ConditionalDensity([0.1, 1, 0.2]).fit(X, y)
    rows = np.arange(100).repeat(4)
    grouped = vd.ConditionalDensity([0.1, 1, 0.2]).fit(X.iloc[rows], y[rows], groups=rows)
    assert_allclose(grouped.cdf(X, y, return_std=True), once.cdf(X, y, return_std=True), rtol=0.01)
    assert_allclose(grouped.pdf_interval(X, y)[1], once.pdf_interval(X, y)[1], rtol=0.1)
    for groups in (rows, None):
        assert vd.ConditionalDensity().fit(X.iloc[rows], y[rows], groups=groups).bandwidth_[-1] > 0.1


@pytest.mark.parametrize("bandwidth", ["cv", [0.01, 0, 0.1]])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_far_from_the_data_it_is_still_a_distribution(bandwidth, kernel):
    fit, y = vd.ConditionalDensity(bandwidth, kernel).fit(*draw(60)), np.linspace(-5, 5, 1001)
    assert np.trapezoid(fit.pdf([[9.0, "left"]], y), y) == pytest.approx(1, abs=0.01)
    assert_allclose(fit.cdf([[9.0, "left"]], [-50, 50]), [0, 1], atol=1e-12)
    assert np.isfinite(fit.pdf_interval([[9.0, "left"]], y)).all()


def test_mistakes_are_named():
    X, y = draw(40)
    for message, attempt in {
        "'y' is constant": lambda: vd.ConditionalDensity().fit(X, 0 * y),
        "and then one for y": lambda: vd.ConditionalDensity(0.1).fit(X, y),
        "'side' has the category 'top'": lambda: vd.ConditionalDensity().fit(X, y).pdf([[0.5, "top"]], 0),
        "a row for each of X's 40": lambda: vd.ConditionalDensity().fit(X, y).cdf(X, y[:3]),
    }.items():
        with pytest.raises(vd.InputError, match=message):
            attempt()


def test_the_plot_and_the_command(vsderive, tmp_path):
    X, y = draw(60)
    fit = vd.ConditionalDensity().fit(X, y)
    at, curve = fit.plot(cumulative=True).figure.axes[1].lines[1].get_data()
    assert_allclose(curve, fit.cdf([[np.sort(X["x"])[29], "right"]], at))
    pyplot.close("all")
    X.assign(y=y).to_csv(path := tmp_path / "data.csv", index=False)
    table = json.loads(vsderive("density", path, "--x=x", "--x=side", "--y=y", "--json").out)["predictions"]
    assert_allclose([table["density"], table["cdf_low"]], [fit.pdf(X, y), fit.cdf_interval(X, y)[0]], atol=1e-6)
    assert len(vsderive("density", path, "--x=x", "--y=y", "--grid=3").out.splitlines()) == 10
    assert "'side' holds categories" in vsderive("density", path, "--x=x", "--y=side").err


@parametrize_with_checks([vd.ConditionalDensity()])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
