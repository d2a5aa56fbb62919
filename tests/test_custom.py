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
        ("avg(U*Y**2)/avg(Y**2) + avg(Y)", lambda X: 0.3 + 0.1 * X, 1),
        ("x*avg(Y*cos(U))", 0.3, 1),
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


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
@pytest.mark.parametrize("text", ["avg(Y)/avg(1)", LINEAR])
def test_the_standard_error_shows_that_a_window_is_nearly_empty(text, kernel):
    own = vd.estimator(text, 0.1, kernel).fit(*sample(300))
    inside, *outside = own.predict([[0.5], [4.0], [30.0]], return_std=True)[1]
    assert min(outside) > 2 * inside


@pytest.mark.parametrize(
    ("text", "follows"), [(VARIANCE, 0), (f"sqrt({VARIANCE})", 0), ("diff(avg(Y)/avg(1), x)", 0), (LINEAR, 1)]
)
@pytest.mark.parametrize("offset", [1e3, 1.7e9])
def test_an_offset_in_y_costs_no_digits(text, follows, offset):
    (X, y), own = sample(300), vd.estimator(text, 0.1)
    value, error = own.fit(X, y).predict(line(), True)
    assert_allclose(own.fit(X, y + offset).predict(line(), True), (value + follows * offset, error), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "response"),
    [
        ("avg(Y**2)/avg(1)", np.square),
        ("avg(Y + sin(Y))/avg(1)", lambda y: y + np.sin(y)),
        ("avg(Abs(Y - 1000))/avg(1)", lambda y: abs(y - 1000)),
        ("avg(Y + Abs(Y - 1000) + Y - 1000)/avg(1)", lambda y: 2 * y + abs(y - 1000) - 1000),
    ],
)
def test_y_is_not_centred_where_that_would_change_the_estimate(text, response):
    X, y = sample(300)
    expected = smoother_matrix(X, line(), 0.1) @ response(y + 1000)
    assert_allclose(vd.estimator(text, 0.1).fit(X, y + 1000).predict(line()), expected, rtol=1e-9)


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


def test_intervals_cover_where_a_few_rows_decide_the_error():
    grid, covered = np.linspace(0.1, 0.9, 9), []
    truth = np.exp(-(((0.9 - grid) / 0.4) ** 2) / 2) / (0.4 * np.sqrt(2 * np.pi))
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = random.random(400)
        fit = vd.estimator("conditional-density", parameters={"y": 0.9}).fit(x[:, None], random.normal(x, 0.4))
        low, high = fit.predict_interval(grid[:, None])
        covered.append((low <= truth) & (truth <= high))
    assert np.mean(covered) > 0.92


def test_the_standard_error_of_a_mode_is_not_far_below_its_scatter():
    values, errors = [], []
    for seed in range(12):
        random = np.random.default_rng(seed)
        x = random.random(300)
        fit = vd.estimator("modal", {"h": 0.08, "b": 0.12}).fit(x[:, None], random.normal(x, 0.35))
        value, error = fit.predict([[0.25], [0.5], [0.75]], return_std=True)
        values.append(value - [0.25, 0.5, 0.75])
        errors.append(error)
    assert 0.7 < np.mean(errors) / np.std(values) < 1.5
