import json
import pickle

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import logsumexp
from scipy.stats import kstest, multivariate_normal, norm
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd
from tests.estimators import direct_density as direct
from tests.estimators.direct_density import column

matplotlib.use("agg")


def normal(n, dim=1, seed=0):
    return np.random.default_rng(seed).normal(size=(n, dim))


@parametrize_with_checks([vd.KernelDensity(), vd.KernelDensity("mlcv", kernel="biweight")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@given(st.sampled_from(list(direct.KERNELS)), st.integers(1, 3), st.integers(1, 300), st.floats(0.05, 5))
def test_pdf_is_the_direct_sum(kernel, dim, n, width):
    X, queries, h = normal(n, dim, seed=n), 2 * normal(40, dim, seed=1000), width * np.arange(1, dim + 1)
    fit, expected = vd.KernelDensity(h, kernel).fit(X), direct.pdf(X, queries, h, kernel)
    assert fit.pdf(queries) == approx(expected, abs=1e-10 / h.prod())
    assert np.exp(fit.score_samples(queries)) == approx(expected, abs=1e-10 / h.prod())


def test_a_matrix_is_the_square_root_of_the_gaussian_covariance():
    X, queries, H = normal(50, 2), normal(20, 2, seed=1), np.array([[0.5, 0.0], [0.3, 0.2]])
    fit = vd.KernelDensity(H).fit(X)
    assert fit.pdf(queries) == approx(multivariate_normal([0, 0], H @ H.T).pdf(queries[:, None] - X).mean(axis=1))
    assert fit.bandwidth_matrix_at(queries)[3] == approx(H)
    assert fit.bandwidth_at(queries)[3] == approx(np.sqrt(np.diag(H @ H.T)))


def test_a_function_gives_the_bandwidth_at_each_query():
    X, queries = normal(80), normal(20, seed=1)
    fit = vd.KernelDensity(lambda X: 0.2 + X**2).fit(X)
    assert fit.pdf(queries) == approx(direct.pdf(X, queries, 0.2 + queries**2))
    with pytest.raises(vd.InputError, match="cannot be sampled"):
        fit.sample()


def test_the_log_density_is_exact_far_from_the_data():
    X, queries = normal(200), column([15, -60, 1e4])
    expected = logsumexp(norm.logpdf(queries, X[:, 0], 0.2), axis=1) - np.log(200)
    assert vd.KernelDensity(0.2).fit(X).score_samples(queries) == approx(expected, rel=1e-10)
    assert (vd.KernelDensity(0.2, "biweight").fit(X).score_samples(queries) == -np.inf).all()


def test_time_stamps_give_the_same_fit():
    X, queries = normal(300), normal(30, seed=1)
    assert vd.KernelDensity().fit(X + 1.7e9).pdf(queries + 1.7e9) == approx(
        vd.KernelDensity().fit(X).pdf(queries), 1e-4
    )


def test_a_far_outlier_leaves_the_fit_and_the_grid_on_the_data():
    X, queries = np.random.default_rng(0).random((1000, 1)), column(np.linspace(0, 1, 50))
    fit = vd.KernelDensity().fit(np.vstack([X, [[1000]]]))
    assert fit.pdf(queries) == approx(vd.KernelDensity().fit(X).pdf(queries), rel=0.01)
    assert fit.grid().max() < 2


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize(("bounds", "h"), [((0, 1), 0.1), ((0, 1), 3.0), ((0, None), 0.3), ((-np.inf, 1), 0.3)])
def test_a_bounded_density_keeps_all_its_mass_inside(kernel, bounds, h):
    fit = vd.KernelDensity(h, kernel, bounds=bounds).fit(np.random.default_rng(0).beta(1, 2, (100, 1)))
    x = fit.grid(4001)
    density = fit.pdf(x)
    assert np.trapezoid(density, x[:, 0]) == approx(1, abs=1e-5)
    assert np.exp(fit.score_samples(x)) == approx(density)
    outside = [[-0.01 if bounds[0] == 0 else 1.01]]
    assert (fit.pdf(outside)[0], fit.score_samples(outside)[0]) == (0, -np.inf)


def test_reflection_adds_the_mirror_image():
    X, queries = np.abs(normal(60, 2)), np.abs(normal(20, 2, seed=1))
    expected = direct.pdf(X, queries, 0.4) + direct.pdf(X * [1, -1], queries, 0.4)
    assert vd.KernelDensity(0.4, bounds=[None, (0, None)]).fit(X).pdf(queries) == approx(expected)


def test_a_full_matrix_within_bounds_integrates_to_one():
    X = np.random.default_rng(0).dirichlet([1, 1, 1], 150)[:, :2]
    fit = vd.KernelDensity("dpi", full=True, bounds=(0, 1)).fit(X)
    middles = (np.arange(40) + 0.5) / 40
    assert fit.pdf(np.dstack(np.meshgrid(middles, middles)).reshape(-1, 2)).mean() == approx(1, abs=1e-3)


@pytest.mark.parametrize("bounds", [None, (0, None)])
def test_standard_errors_match_the_spread_over_samples(bounds):
    queries, random = column([0, 0.1, 0.3, 1.5]), np.random.default_rng(0)
    estimator = vd.KernelDensity(0.2, bounds=bounds)
    fits = np.array([estimator.fit(random.exponential(size=(300, 1))).pdf(queries, True) for _ in range(500)])
    assert fits[:, 1].mean(axis=0) == approx(fits[:, 0].std(axis=0), rel=0.12)


@pytest.mark.parametrize("bounds", [None, (-0.5, 1.2)])
@pytest.mark.parametrize("kernel", direct.KERNELS)
def test_draws_follow_the_density(kernel, bounds):
    fit = vd.KernelDensity(0.8, kernel, bounds=bounds).fit([[0.0], [1.0]], sample_weight=[3, 1])
    x = fit.grid(5000)
    below = np.cumsum(fit.pdf(x))
    draws = fit.sample(20_000, random_state=0)
    assert kstest(draws[:, 0], lambda t: np.interp(t, x[:, 0], below / below[-1])).pvalue > 0.001
    assert (draws == fit.sample(20_000, random_state=0)).all()


def test_draws_have_the_covariance_of_the_matrix():
    H = np.array([[1.0, 0.0], [2.0, 0.5]])
    draws = vd.KernelDensity(H).fit([[0.0, 0.0]]).sample(50_000, np.random.default_rng(0))
    assert np.cov(draws.T) == approx(H @ H.T, rel=0.03)


@pytest.mark.parametrize("rule", ["sj", "lscv", "mlcv"])
def test_a_users_kernel_fits_as_the_built_in_one_does(rule):
    X, own = normal(100), vd.kernel("3/8*(1 - u**2/4)", support=(-2, 2))
    expected = vd.KernelDensity(rule, "epanechnikov").fit(X)
    assert vd.KernelDensity(rule, own).fit(X).pdf(X) == approx(expected.pdf(X), rel=1e-3)


def test_a_kernel_of_higher_order_works_only_where_that_makes_sense():
    X, kernel = normal(100), vd.kernel("15/32*(3 - 10*u**2 + 7*u**4)", support=(-1, 1))
    fit = vd.KernelDensity("lscv", kernel).fit(X)
    x = fit.grid()
    assert np.trapezoid(fit.pdf(x), x[:, 0]) == approx(1, abs=1e-3)
    assert fit.pdf(x).min() < 0
    for refused in (fit.sample, lambda: vd.KernelDensity("sj", kernel).fit(X)):
        with pytest.raises(vd.InputError, match="needs a kernel"):
            refused()


@pytest.mark.parametrize("h", [2, [2], np.float32(2), np.array([2]), [[2]]])
@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, np.asarray, np.float32, pd.DataFrame, lambda X: pl.DataFrame({"x": X[:, 0]})]
)
def test_every_form_of_input_gives_the_same_fit(convert, h):
    X = np.array([[1], [4], [5], [9]])
    assert vd.KernelDensity(h).fit(convert(X)).pdf(convert(X)) == approx(direct.pdf(X, X, 2))


def test_later_changes_to_the_data_do_not_change_the_fit():
    X = normal(50)
    fit, expected = vd.KernelDensity(0.3).fit(X), direct.pdf(X, column([0]), 0.3)
    X += 5
    assert fit.pdf([[0.0]]) == approx(expected)


def test_grid_search_over_a_pipeline_and_pickling():
    pipeline = make_pipeline(StandardScaler(), vd.KernelDensity())
    search = GridSearchCV(pipeline, {"kerneldensity__bandwidth": [0.01, "sj", 5.0]}, cv=3).fit(100 * normal(150))
    assert search.best_params_ == {"kerneldensity__bandwidth": "sj"}
    assert pickle.loads(pickle.dumps(search)).score_samples([[3.0]]) == search.score_samples([[3.0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": "silvermann"}, "silverman"),
        ({"bandwidth": -1}, "positive"),
        ({"bandwidth": [1, 2, 3]}, "each column"),
        ({"bandwidth": [[1, 1], [1, 1]]}, "invertible"),
        ({"bandwidth": np.eye(3)}, "2 by 2"),
        ({"bounds": (0, None)}, "column 'a' holds -"),
        ({"bounds": (9, -9)}, "low < high"),
        ({"bounds": 3}, "bounds must be"),
        ({"full": "no"}, "True or False"),
        ({"full": True}, "column 'b' equals column 'a'"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    x = normal(30)[:, 0]
    with pytest.raises(vd.InputError, match=message):
        vd.KernelDensity(**options).fit(pd.DataFrame({"a": x, "b": x}))


def test_a_constant_column_is_named():
    with pytest.raises(vd.InputError, match="column 'b' is constant"):
        vd.KernelDensity().fit(pd.DataFrame({"a": [1, 2, 4], "b": 7}))


def test_summary_and_plot_show_the_fit():
    frame = pd.DataFrame(normal(80, 2), columns=["$a_{$", "b"])
    fit = vd.KernelDensity(full=True).fit(frame)
    assert json.loads(json.dumps(fit.summary().to_dict()))["facts"]["bandwidth"] == approx(fit.bandwidth_)
    curve = vd.KernelDensity(0.3).fit(frame[["$a_{$"]]).plot()
    x, y = curve.lines[0].get_data()
    assert y == approx(direct.pdf(frame.to_numpy()[:, :1], column(x), 0.3))
    for ax in (curve, fit.plot()):
        ax.figure.canvas.draw()
        assert ax.get_xlabel() == "$a_{$"
        matplotlib.pyplot.close(ax.figure)
    with pytest.raises(vd.InputError, match="one or two columns"):
        vd.KernelDensity().fit(normal(20, 3)).plot()


@pytest.mark.parametrize("h", [1e308, 1e120, 1e-120, 1e-320])
def test_an_absurd_bandwidth_is_refused_by_fit(h):
    X = np.random.default_rng(0).normal(size=(20, 2))
    for bandwidth in (h, [1, h], np.diag([h, 1]), lambda points: np.full(len(points), h)):
        with pytest.raises(vd.InputError, match="out of range"):
            vd.KernelDensity(bandwidth).fit(X)


def test_many_bounded_columns_are_reflected_axis_by_axis():
    random = np.random.default_rng(0)
    X, queries, weights = random.random((30, 7)), random.random((10, 7)), random.integers(1, 4, 30)
    fit = vd.KernelDensity(0.3, bounds=(0, 1)).fit(X, sample_weight=weights)
    # The reflected Gaussian on [0, 1] as a cosine series, which has no mirror images in it.
    k = np.pi * np.arange(1, 40)
    waves = np.exp(-((0.3 * k) ** 2) / 2) * np.cos(k * X[..., None]) * np.cos(k * queries[:, None, :, None])
    expected = np.average((1 + 2 * waves.sum(axis=-1)).prod(axis=-1), weights=weights, axis=1)
    assert fit.pdf(queries) == approx(expected, rel=1e-9)
    assert fit.score_samples(queries) == approx(np.log(expected), abs=1e-9)
    assert vd.KernelDensity(bounds=(0, 1)).fit(X).pdf(queries).min() > 0


def test_a_bandwidth_far_wider_than_the_bounds_is_refused_by_fit():
    with pytest.raises(vd.InputError, match="far wider"):
        vd.KernelDensity(1e4, bounds=(0, 1)).fit([[0.2], [0.5]])


def test_a_rule_names_a_column_that_equals_another():
    X = np.random.default_rng(0).normal(size=(50, 2))
    with pytest.raises(vd.InputError, match="'x2' equals column 'x0'"):
        vd.KernelDensity("lscv").fit(X[:, [0, 1, 0]])


def test_a_full_matrix_names_a_column_that_depends_on_others():
    X = np.random.default_rng(0).normal(size=(50, 2))
    with pytest.raises(vd.InputError, match="'x2' is a linear function"):
        vd.KernelDensity(full=True).fit(np.column_stack([X, X.sum(axis=1)]))
