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
from scipy.special import expit
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd
from tests.estimators import direct_density as direct
from tests.estimators.direct_density import column
from vsderive.estimators.classification import RULES

matplotlib.use("agg")


def truth(X):
    return expit(2 * np.sin(2 * X[:, 0]) - 0.5)


def sample(n, dim=1, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, dim))
    return X, (random.random(n) < truth(X)).astype(int)


def brier(X, y, h):
    """Of equation (5), leaving one out. h holds the bandwidths of failures and successes."""
    sums = [(direct.kernel_matrix(X, X, h[k]) * (1 - np.eye(len(X)))) @ (y == k) for k in (0, 1)]
    return np.mean((y - sums[1] / sum(sums)) ** 2)


@parametrize_with_checks([vd.KernelClassifier(), vd.KernelClassifier(kernel="biweight", as_published=True)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@given(
    st.sampled_from(list(direct.KERNELS)), st.integers(1, 3), st.integers(2, 4), st.sampled_from(["sample", "equal", 0])
)
def test_probabilities_follow_bayes_rule(kernel, dim, classes, priors):
    random = np.random.default_rng(dim)
    X, y = random.normal(size=(150, dim)), random.integers(classes, size=150)
    h, queries = random.uniform(0.8, 1.5, (classes, dim)), random.uniform(-1, 1, (30, dim))
    shares = {"sample": np.bincount(y), "equal": np.ones(classes), 0: np.arange(1, classes + 1)}[priors]
    fit = vd.KernelClassifier(h, kernel=kernel, priors=priors or shares).fit(X, y)
    densities = np.column_stack([direct.pdf(X[y == k], queries, h[k], kernel) for k in range(classes)])
    assert fit.class_densities(queries) == approx(densities, abs=1e-10)
    assert fit.predict_proba(queries) == approx(densities * shares / (densities @ shares)[:, None], abs=1e-9)


def test_one_bandwidth_gives_nadaraya_watson():
    X, y = sample(100)
    K = direct.kernel_matrix(X, X, 0.3)
    assert vd.KernelClassifier(0.3).fit(X, y).predict_proba(X)[:, 1] == approx(K @ y / K.sum(axis=1))


def test_a_flat_list_follows_the_classes_unless_per_class_is_off():
    X, y = sample(40, dim=2)
    assert vd.KernelClassifier([1, 2]).fit(X, y).bandwidth_at(X)[0].tolist() == [[1, 1], [2, 2]]
    assert vd.KernelClassifier([1, 2], per_class=False).fit(X, y).bandwidth_at(X)[0].tolist() == [1, 2]


@pytest.mark.parametrize(("rule", "density_rule"), [("plugin", "sj"), ("mlcv", "mlcv")])
def test_density_rules_run_on_each_class_or_on_all_rows(rule, density_rule):
    X, y = sample(200)
    own = [vd.KernelDensity(density_rule).fit(rows).bandwidth_[0] for rows in (X[y == 0], X[y == 1], X)]
    assert vd.KernelClassifier(rule).fit(X, y).bandwidth_[:, 0] == approx(own[:2])
    assert vd.KernelClassifier(rule, per_class=False).fit(X, y).bandwidth_[:, 0] == approx(own[2])


def test_as_published_cv_minimises_the_brier_score():
    X, y = sample(200)
    fit = vd.KernelClassifier("cv", as_published=True).fit(X, y)
    assert fit.bandwidth_[0, 0] == approx(direct.best_bandwidth(lambda h: brier(X, y, [h, h]), 0.05, 3), rel=1e-3)
    assert fit.cv_error_ == approx(brier(X, y, fit.bandwidth_[:, 0]))


def test_cv_smooths_away_a_column_that_does_not_matter():
    h = vd.KernelClassifier("cv", per_class=False).fit(*sample(400, dim=2)).bandwidth_[0]
    assert h[1] > 3 * h[0]


def test_cv_reports_that_it_found_no_signal():
    fit = vd.KernelClassifier("cv").fit(column(np.arange(60)), np.arange(60) % 2)
    assert "upper edge" in fit.notes_[0]


def test_many_classes_share_a_cross_validated_bandwidth():
    y = np.arange(300) % 30
    X = column(y + 0.2 * np.random.default_rng(0).normal(size=300))
    fit = vd.KernelClassifier("cv").fit(X, y)
    assert np.ptp(fit.bandwidth_) == 0
    assert fit.score(X, y) > 0.95


def test_cv_is_not_fooled_by_duplicated_rows():
    X, y = sample(150)
    once, thrice = (vd.KernelClassifier("cv", per_class=False).fit(X, y, np.full(150, w)) for w in (1, 3))
    assert thrice.bandwidth_ == approx(once.bandwidth_, rel=0.3)


def test_cv_scores_only_the_region():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 600)
    y = random.random(600) < np.where(x < 0, 0.5 + x / 2, 0.5 + np.sin(25 * x) / 2)
    calm, wavy = (vd.KernelClassifier("cv", False, region=ends).fit(column(x), y) for ends in [(-1, -0.2), (0, 1)])
    assert calm.bandwidth_[0] > 2 * wavy.bandwidth_[0]


def test_vs_evens_out_the_true_variance():
    X, y = sample(2000)
    queries, noise = column(np.linspace(-1.8, 1.8, 40)), truth(X) * (1 - truth(X))
    ratios = []
    for rule in ("cv", "vs"):
        fit = vd.KernelClassifier(rule, as_published=True).fit(X, y)
        K = direct.kernel_matrix(X, queries, fit.bandwidth_at(queries))
        assert fit.predict_proba(queries)[:, 1] == approx(K @ y / K.sum(axis=1), abs=1e-9)
        variance = K**2 @ noise / K.sum(axis=1) ** 2
        ratios.append(variance.max() / variance.min())
    assert ratios[1] < min(2.5, ratios[0] / 3)
    assert fit.h0_ > 0


def rare(X):
    return expit(X[:, 0] - 4)


@pytest.mark.parametrize(
    ("rule", "per_class", "draw", "probability", "low"),
    [
        ("plugin", True, "normal", truth, -2),
        ("plugin", True, "exponential", rare, 0),
    ],
)
def test_intervals_cover_the_true_probability(rule, per_class, draw, probability, low):
    queries, covered = column(np.linspace(low, 2, 21)), []
    for seed in range(60):
        random = np.random.default_rng(seed)
        X = getattr(random, draw)(size=(500, 1))
        fit = vd.KernelClassifier(rule, per_class).fit(X, random.random(500) < probability(X))
        lower, upper = fit.predict_interval(queries)
        covered.append((lower[:, 1] <= probability(queries)) & (probability(queries) <= upper[:, 1]))
    assert 0.93 < np.mean(covered) < 0.985
    assert np.mean(covered, axis=0).min() >= 0.88


def test_cv_finds_bands_far_narrower_than_the_spread():
    random = np.random.default_rng(0)
    X = random.random((6000, 1))
    y = random.random(6000) < 0.5 + 0.4 * np.sin(900 * X[:, 0])
    assert vd.KernelClassifier("cv", as_published=True).fit(X, y).cv_error_ < 0.2


def test_the_largest_floats_as_priors_and_queries():
    fit = vd.KernelClassifier("plugin", kernel="biweight", priors=[1e308, 1e308]).fit(*sample(50))
    assert fit.predict_proba([[1e308]])[0] == approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("priors", ["sample", [0.1, 0.9]])
def test_standard_errors_match_the_spread_over_samples(priors):
    queries, estimator = column([-0.7, 0, 0.7]), vd.KernelClassifier([0.05, 0.12], priors=priors)
    fits = np.array([estimator.fit(*sample(2000, seed=seed)).predict_proba(queries, True) for seed in range(200)])
    assert fits[:, 1].mean(axis=0) == approx(fits[:, 0].std(axis=0), rel=0.25)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_gaps_and_far_queries_get_an_answer_and_a_wide_interval(kernel):
    X, y = column(np.r_[np.linspace(0, 1, 50), np.linspace(10, 11, 50)]), np.repeat(["left", "right"], 50)
    fit, queries = vd.KernelClassifier(0.05, kernel=kernel).fit(X, y), column([-3, 3, 8, 14])
    assert fit.predict(queries).tolist() == ["left", "left", "right", "right"]
    assert fit.predict_proba([[1e12]]).sum() == approx(1)
    low, high = fit.predict_interval(queries)
    assert (high - low).min() > 0.5


def test_far_from_all_data_a_compact_kernel_gives_the_priors():
    fit = vd.KernelClassifier([0.2, 0.9], kernel="biweight").fit(*sample(100))
    assert fit.predict_proba([[1e6]])[0] == approx(fit.priors_, abs=0.01)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_the_fit_does_not_depend_on_the_units(rule, factor, shift):
    X, y = sample(150)
    expected = vd.KernelClassifier(rule).fit(X, y).predict_proba(X)
    moved = factor * X + shift
    assert vd.KernelClassifier(rule).fit(moved, y).predict_proba(moved) == approx(expected, abs=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_a_far_outlier_barely_changes_the_fit(rule):
    X, y = sample(1000)
    queries = column(np.linspace(-2, 2, 30))
    expected = vd.KernelClassifier(rule).fit(X, y).predict_proba(queries)
    fit = vd.KernelClassifier(rule).fit(np.vstack([X, [[1000]]]), np.append(y, 1))
    assert fit.predict_proba(queries) == approx(expected, abs=0.02)


@pytest.mark.parametrize("rule", RULES)
def test_heaped_durations_give_a_smooth_falling_curve(shared, rule):
    data = pd.read_csv(shared / "data" / "german_credit.csv")
    fit = vd.KernelClassifier(rule, kernel="biweight").fit(column(data.duration), data.good)
    good = fit.predict_proba(column(np.arange(6, 49, 0.5)))[:, 1]
    assert np.abs(np.diff(good)).max() < 0.03
    assert good[0] > 0.75 > 0.65 > good[-1]


@pytest.mark.parametrize("rule", RULES)
def test_a_constant_column_is_ignored(rule):
    X, y = sample(80)
    padded = np.column_stack([np.full(80, 7.0), X])
    fit = vd.KernelClassifier(rule).fit(padded, y)
    assert fit.predict_proba(padded + np.array([50, 0])) == approx(vd.KernelClassifier(rule).fit(X, y).predict_proba(X))
    assert "'x0' is constant" in fit.notes_[0]


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("rule", RULES)
def test_tiny_and_constant_classes_get_a_bandwidth(rule, kernel):
    X, y = column([0, 1, 2, 3, 4, 10, 10, 10, 20]), list("aaaaabbbc")
    fit = vd.KernelClassifier(rule, kernel=kernel).fit(X, y)
    assert fit.predict([[2], [10]]).tolist() == ["a", "b"]
    assert np.isfinite(fit.predict_interval(X)).all()


@pytest.mark.parametrize("rule", RULES)
def test_three_species_from_four_columns(rule):
    assert cross_val_score(vd.KernelClassifier(rule), *load_iris(return_X_y=True), cv=2).mean() > 0.9


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], [0.5, 1.5]])
@pytest.mark.parametrize("library", [pd, pl])
def test_any_labels_in_any_frame(labels, library):
    X, y = sample(60)
    frame = library.DataFrame({"x": X[:, 0], "y": np.array(labels)[y]})
    fit = vd.KernelClassifier().fit(frame[["x"]], frame["y"])
    assert fit.predict(frame[["x"]]).tolist() == [labels[k] for k in vd.KernelClassifier().fit(X, y).predict(X)]


def test_a_prior_of_zero_rules_a_class_out():
    X, y = sample(60)
    fit = vd.KernelClassifier(0.1, kernel="uniform", priors=[0, 1]).fit(X, y)
    assert (fit.predict(X) == 1).all()
    assert np.isfinite(fit.predict_interval(X)).all()


def test_grid_search_over_a_pipeline_and_pickling():
    X, y = sample(200)
    pipeline = make_pipeline(StandardScaler(), vd.KernelClassifier())
    search = GridSearchCV(pipeline, {"kernelclassifier__bandwidth": ["vs", 50]}, cv=2).fit(X, y)
    assert search.best_params_ == {"kernelclassifier__bandwidth": "vs"}
    assert pickle.loads(pickle.dumps(search)).predict_proba(X) == approx(search.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"bandwidth": "plug-in"}, [0, 1, 0, 1], "plugin"),
        ({"bandwidth": [1, 2, 3]}, [0, 1, 0, 1], "one for each class"),
        ({"bandwidth": [1, 0]}, [0, 1, 0, 1], "positive"),
        ({"bandwidth": 1e308}, [0, 1, 0, 1], "out of range"),
        ({"bandwidth": [1, 1e-320]}, [0, 1, 0, 1], "out of range"),
        ({"priors": [1, -1]}, [0, 1, 0, 1], "none negative"),
        ({"priors": "uniform"}, [0, 1, 0, 1], "equal"),
        ({}, ["a"] * 4, "only one class, 'a'"),
        ({}, ["a", None, "b", "b"], "missing labels"),
        ({}, [0.1, 0.2, 0.3, 0.4], "continuous"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises(vd.InputError, match=message):
        vd.KernelClassifier(**options).fit(column([1, 2, 3, 4]), y)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize("classes", [2, 3])
def test_summary_and_plots_show_the_fit(dim, classes):
    X, y = sample(60, dim)[0], pd.Series(np.arange(60) % classes, name="$y_{$")
    fit = vd.KernelClassifier().fit(X, y)
    table = json.loads(json.dumps(fit.summary().to_dict()))["tables"]["Classes"]
    assert table["bandwidth"] == fit.bandwidth_.tolist()
    plots = [fit.plot()]
    if dim == 1:
        x, drawn = plots[0].lines[0].get_data()
        assert drawn == approx(fit.predict_proba(column(x))[:, 1 if classes == 2 else 0])
        plots.append(fit.plot_densities())
    for ax in plots:
        ax.figure.canvas.draw()
        matplotlib.pyplot.close(ax.figure)
