import pickle

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.base import clone

import vsderive as vd
from tests.estimators.regression.direct import SHAPES, line, sample, smoother_matrix

VARIANCE = "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2"
LINEAR = "(avg(U**2)*avg(Y) - avg(U)*avg(U*Y))/(avg(U**2)*avg(1) - avg(U)**2)"
BINARY = "avg(Y, a)/(avg(Y, a) + avg(1 - Y, c))"


def influence_error(own, X, y, points):
    """The infinitesimal jackknife, by refitting with each weight nudged."""
    base, n = own.fit(X, y).predict(points), len(X)
    slopes = [(clone(own).fit(X, y, 1 + 1e-6 * (np.arange(n) == i)).predict(points) - base) / 1e-6 for i in range(n)]
    return np.linalg.norm(slopes, axis=0)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
@pytest.mark.parametrize("dim", [1, 2])
def test_a_conditional_variance_equals_the_direct_sums(kernel, dim):
    X, y = sample(300, dim)
    L = smoother_matrix(X, X[:20], 0.2, kernel=kernel)
    assert_allclose(vd.estimator(VARIANCE, 0.2, kernel).fit(X, y).predict(X[:20]), L @ y**2 - (L @ y) ** 2, atol=1e-9)


def test_a_local_linear_definition_equals_least_squares():
    X, y = sample(300)
    assert_allclose(
        vd.estimator(LINEAR, 0.1).fit(X, y).predict(line()), smoother_matrix(X, line(), 0.1, 1) @ y, atol=1e-9
    )


def test_a_density_needs_no_response_and_is_zero_far_away():
    X, _ = sample(300)
    points = np.r_[line(), [[9.0]]]
    expected = 0.75 * SHAPES["epanechnikov"]((X.T - points) / 0.1).mean(axis=1) / 0.1
    assert_allclose(vd.estimator("avg(1)", 0.1, "epanechnikov").fit(X).predict(points), expected, atol=1e-9)


@pytest.mark.parametrize("kernel", ["gaussian", "triweight"])
@pytest.mark.parametrize(("dim", "x"), [(1, "x"), (2, "x_0")])
def test_a_derivative_is_the_slope_of_the_estimate(kernel, dim, x):
    X, y = sample(200, dim)
    level, slope = (
        vd.estimator(text, 0.3, kernel).fit(X, y) for text in ("avg(Y)/avg(1)", f"diff(avg(Y)/avg(1), {x})")
    )
    step = 1e-6 * np.eye(dim)[0]
    assert_allclose(slope.predict(X[:9]), (level.predict(X[:9] + step) - level.predict(X[:9] - step)) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("kernel", ["gaussian", "tricube"])
@pytest.mark.parametrize(
    ("text", "bandwidth", "dim"),
    [
        (VARIANCE, 0.3, 1),
        (LINEAR, lambda X: 0.3 + 0.1 * X, 1),
        (BINARY, {"a": 0.3, "c": 0.45}, 1),
        (BINARY, {"a": [0.5, 0.6], "c": [0.7, 0.4]}, 2),
        ("diff(avg(1), x)", 0.3, 1),
    ],
)
def test_standard_errors_equal_the_infinitesimal_jackknife(text, bandwidth, dim, kernel):
    X, y = sample(30, dim)
    y, own = 1.0 * (y > 0.3) if text == BINARY else y, vd.estimator(text, bandwidth, kernel)
    expected = influence_error(own, X, y, X[:5])
    assert_allclose(own.predict(X[:5], return_std=True)[1], expected, rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_a_ratio_stays_defined_far_from_the_data(kernel):
    X, y = sample(100)
    own, points = vd.estimator("avg(Y)/avg(1)", 0.05, kernel).fit(X, y), np.array([[4.0]])
    value, error = own.predict(points, return_std=True)
    assert_allclose(value, smoother_matrix(X, points, own.bandwidth_at(points), kernel=kernel) @ y, atol=1e-9)
    assert np.isfinite(error).all()


def test_it_pickles_summarises_and_plots():
    own = vd.estimator(VARIANCE).fit(*sample(100))
    assert_allclose(pickle.loads(pickle.dumps(own)).predict(line(), True), own.predict(line(), True))
    assert own.summary()["definition"] == VARIANCE
    pyplot.switch_backend("agg")
    ax = own.plot()
    assert_allclose(ax.lines[0].get_ydata(), own.predict(ax.lines[0].get_xdata()[:, None]))
    pyplot.close(ax.figure)


def test_mistakes_are_named():
    X, y = sample(20)
    for call, message in [
        (lambda: vd.estimator("__import__('os')"), "__import__|unexpected|character"),
        (lambda: vd.estimator("avg(Y)", 0.1).fit(X), "has Y in it"),
        (lambda: vd.estimator("avg(log(Y))/avg(1)", 0.1).fit(X, y), "not finite at y = -"),
        (lambda: vd.estimator(BINARY, {"a": 0.1}).fit(X, y), "bandwidths are a, c"),
        (lambda: vd.estimator("diff(avg(1), x)", 0.1, "uniform").fit(X), "not smooth enough"),
    ]:
        with pytest.raises(vd.InputError, match=message):
            call()
