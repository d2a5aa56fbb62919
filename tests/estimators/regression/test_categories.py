import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import vsderive as vd
from tests.estimators.regression.test_families import direct
from vsderive.errors import InputError

pyplot.switch_backend("agg")
SHIFTS, GRADES = {"east": 0.0, "north": 1.5, "west": -0.5}, ["low", "fair", "good", "top"]


def draw(n, seed=0):
    """The grade has no effect."""
    random = np.random.default_rng(seed)
    grade = pd.Categorical(random.choice(GRADES, n), GRADES, ordered=True)
    X = pd.DataFrame({"area": random.choice(list(SHIFTS), n), "x": random.uniform(0, 1, n), "grade": grade})
    return X, mean(X) + 0.3 * random.standard_normal(n)


def mean(X):
    return np.sin(5 * X["x"].to_numpy()) + X["area"].map(SHIFTS).to_numpy()


def weights_at(X, row, bandwidth, kernel="gaussian"):
    u, steps = (X["x"] - X["x"][row]) / bandwidth[1], np.abs(X["grade"].cat.codes - X["grade"].cat.codes[row])
    along_x = np.exp(-(u**2) / 2) if kernel == "gaussian" else np.maximum(1 - u**2, 0)
    return (along_x * bandwidth[0] ** (X["area"] != X["area"][row]) * bandwidth[2] ** steps).to_numpy()


def line_at(X, y, row, weights):
    return np.polyfit(X["x"] - X["x"][row], y, 1, w=np.sqrt(weights))[1]


@pytest.mark.parametrize("n", [120, 400])  # by pairs, and by cells
@pytest.mark.parametrize(("kernel", "bandwidth"), [("gaussian", [0.1, 0.2, 0.6]), ("epanechnikov", [0.0, 0.4, 1.0])])
def test_given_weights_give_the_direct_solution(n, kernel, bandwidth):
    X, y = draw(n)
    fit = vd.KernelRegressor(bandwidth, kernel).fit(X, y)
    weights = [weights_at(X, row, bandwidth, kernel) for row in range(n)]
    assert_allclose(fit.predict(X), [line_at(X, y, row, weights[row]) for row in range(n)], atol=1e-9)
    left_out = [line_at(X, y, row, weights[row] * (np.arange(n) != row)) for row in range(n)]
    assert fit.cv_error_ == pytest.approx(np.mean((y - left_out) ** 2), rel=1e-9)
    assert_allclose(fit.bandwidth_, bandwidth)


def test_a_family_takes_categories():
    X, y = draw(200)
    counts, bandwidth = np.random.default_rng(0).poisson(np.exp(y)), [0.1, 0.2, 0.6]
    values, x = vd.KernelRegressor(bandwidth, family="poisson").fit(X, counts).predict(X[:4]), X[["x"]].to_numpy()
    expected = [direct("poisson", x, counts, x[row], weights_at(X, row, bandwidth))[0] for row in range(4)]
    assert_allclose(values, expected, rtol=1e-9)
    assert vd.KernelRegressor(family="poisson").fit(X, counts).bandwidth_[0] < 0.2


def test_an_irrelevant_column_is_smoothed_away():
    X, y = draw(300)
    fit = pickle.loads(pickle.dumps(vd.KernelRegressor().fit(X, y)))
    assert fit.bandwidth_[0] < 0.05 and fit.bandwidth_[2] > 0.8
    assert np.abs(fit.predict(X) - mean(X)).mean() < 0.1
    for simultaneous in (False, True):
        low, high = fit.predict_interval(X[:60], simultaneous=simultaneous)
        assert np.mean((low < mean(X[:60])) & (mean(X[:60]) < high)) > 0.85 and np.median(high - low) < 0.8
    assert fit.predict([["north", 0.3, "top"]]) == pytest.approx(np.sin(1.5) + 1.5, abs=0.25)


@pytest.mark.parametrize("rule", ["plugin", "vs-exact"])
def test_each_rule_keeps_relevant_categories_apart(rule):
    X, y = draw(150)
    fit = vd.KernelRegressor(rule).fit(X[["area", "x"]], y)
    assert np.abs(fit.predict(X[["area", "x"]]) - mean(X)).mean() < 0.16
    assert "area" in fit.summary().title


def test_categories_alone_give_their_means_and_standard_errors():
    X, _ = draw(600)
    y = X["area"].map(SHIFTS) + np.random.default_rng(1).standard_normal(600)
    groups, areas = y.groupby(X["area"]), pd.DataFrame({"area": list(SHIFTS)})
    value, error = vd.KernelRegressor(0).fit(X[["area"]], y).predict(areas, return_std=True)
    assert_allclose(value, groups.mean(), atol=1e-12)
    assert_allclose(error, groups.sem(), rtol=0.15)
    assert_allclose(vd.KernelRegressor().fit(X[["area"]], y).predict(areas), groups.mean(), atol=0.05)


def test_text_categories_and_booleans_are_alike_in_pandas_and_polars():
    X, y = draw(60)
    north, x = (X["area"] == "north").to_numpy(), X["x"].to_numpy()
    words = np.where(north, "yes", "no")
    frames = [pd.DataFrame({"x": x, "north": each}) for each in (north, words, pd.Categorical(words))]
    frames += [pl.DataFrame({"x": x, "north": each}) for each in (north, words, pl.Series(words, dtype=pl.Categorical))]
    first, *others = (vd.KernelRegressor([0.2, 0.1]).fit(frame, y).predict(frame) for frame in frames)
    assert_allclose(others, [first] * 5, atol=1e-12)


def test_a_rule_that_needs_numbers_takes_booleans_as_0_and_1():
    X, y = draw(60)
    X = X[["x"]].assign(north=X["area"] == "north")
    for model, target, method in (
        (vd.KernelRegressor(0.3, quantile=0.5), y, "predict"),
        (vd.KernelClassifier("plugin"), y > 0, "predict_proba"),
    ):
        first, second = (getattr(model.fit(each, target), method)(each) for each in (X, X.astype(float)))
        assert_allclose(first, second)


def test_a_combination_that_no_row_has_borrows_from_the_nearest():
    X, y = draw(200)
    absent = ((X["area"] == "north") & (X["grade"] == "top")).to_numpy()
    for bandwidth in (0.1, "cv"):
        values = vd.KernelRegressor(bandwidth).fit(X[~absent], y[~absent]).predict(X[absent])
        assert (y.min() < values).all() and (values < y.max()).all()
    assert np.abs(values - mean(X[absent])).mean() < 0.2


def test_mistakes_name_the_column():
    X, y = draw(40)
    fit, typo = vd.KernelRegressor(0.2).fit(X, y), X.assign(x=[*map(str, X["x"][1:]), "0.5o"])
    for message, attempt in {
        "'area' has the category 'south', which the fit never saw": lambda: fit.predict(X.assign(area="south")),
        "'area' has a missing category, first in row 0": lambda: fit.predict(X.assign(area=None)),
        "must have the columns area, x, grade": lambda: fit.predict(X[["x", "area", "grade"]]),
        "'area' holds categories, so there is no derivative": lambda: fit.predict(X, derivative=[1, 0, 0]),
        "'grade' holds categories, so its bandwidth is a weight": lambda: vd.KernelRegressor([0, 1, 2]).fit(X, y),
        "quantile needs columns of numbers, and 'area'": lambda: vd.KernelRegressor(quantile=0.5).fit(X, y),
        "'vs', unlike 'cv' and 'vs-exact', needs": lambda: vd.KernelRegressor("vs").fit(X, y),
        "sphere needs columns of numbers, and 'area'": lambda: vd.KernelRegressor(sphere=True).fit(X, y),
        "'x' holds numbers, but also '0.5o'": lambda: vd.KernelRegressor().fit(typo, y),
        "'area' has 40 categories in 40 rows": lambda: fit.fit(X.assign(area=[f"id{k}" for k in range(40)]), y),
    }.items():
        with pytest.raises(InputError, match=message):
            attempt()


def test_the_plot_has_a_curve_for_each_category_or_a_panel_for_each_column():
    X, y = draw(90)
    fit = vd.KernelRegressor(0.2).fit(X[["area", "x"]], y)
    ax = fit.plot()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(SHIFTS)
    x, curve = ax.lines[1].get_data()
    assert_allclose(curve, fit.predict(pd.DataFrame({"area": "north", "x": x})))
    assert fit.predict(fit.grid(5)).shape == (15,)
    panels = vd.KernelRegressor([0, 0.2, 1]).fit(X, y).plot().figure.axes
    assert [panel.get_xlabel() for panel in panels] == list(X)
    assert [text.get_text() for text in panels[2].get_xticklabels()] == GRADES
    pyplot.close("all")


def test_a_search_sees_nearly_the_exact_loss():
    X, y = draw(400)
    for kernel, h in (("gaussian", [0.4, 0.05, 1.0]), ("biweight", [1.0, 0.1, 0.7])):
        loss = vd.KernelRegressor(0.2, kernel).fit(X, y, sample_weight=np.arange(400) % 2 + 1)._result.criterion()
        assert loss(np.array(h)) == pytest.approx(loss(np.array(h), exact=True), rel=5e-3)


def test_a_classifier_with_given_weights_gives_the_weighted_shares():
    X, y = draw(120)
    labels, bandwidth = np.digitize(y, [0, 1]), [0.1, 0.2, 0.6]
    weights = np.array([weights_at(X, row, bandwidth) for row in range(120)])
    fit = vd.KernelClassifier(bandwidth).fit(X, labels)
    assert_allclose(fit.predict_proba(X), weights @ np.eye(3)[labels] / weights.sum(axis=1)[:, None], atol=1e-9)
    assert_allclose([*fit.bandwidth_, *fit.bandwidth_at(X[:1])], [bandwidth] * 4)
    assert_allclose(np.sum([line.get_ydata() for line in fit.plot().lines], axis=0), 1)
    pyplot.close("all")


def test_the_classifier_shifts_each_category_and_pools_their_curves(vsderive, tmp_path):
    X, _ = draw(300)
    X, chance = X[["area", "x"]], 1 / (1 + np.exp(-1.5 * mean(X)))
    labels = np.random.default_rng(1).random(300) < chance
    fit = vd.KernelClassifier().fit(X, labels)
    low, high = fit.predict_interval(X)
    assert np.abs(fit.predict_proba(X)[:, 1] - chance).mean() < 0.07 and fit.bandwidth_[0, 0] > 0.3
    assert np.mean((low[:, 1] < chance) & (chance < high[:, 1])) > 0.85
    assert fit.predict_proba(fit.grid(4), return_std=True)[1].shape == (12, 2)
    for message, attempt in {
        "'area' has the category 'south'": lambda: fit.predict([["south", 0.5]]),
        "density needs columns of numbers, and 'area'": lambda: fit.class_densities(X),
        "'mlcv' needs columns of numbers, and 'area'": lambda: vd.KernelClassifier("mlcv").fit(X, labels),
    }.items():
        with pytest.raises(InputError, match=message):
            attempt()
    X.assign(y=labels).to_csv(path := tmp_path / "data.csv", index=False)
    command = ["classify", path, "--x=area", "--x=x", "--y=y", "--json", "--bandwidth=0.1,0.1"]
    found = json.loads(vsderive(*command, "--grid=2", "--train=200", "--repeats=2").out)
    assert found["predictions"]["area"] == sorted([*SHIFTS] * 2) and found["accuracy"]["kernel"]["mean"] > 0.65


def test_the_command_takes_a_column_of_text(vsderive, tmp_path):
    X, y = draw(80)
    X.assign(y=y).to_csv(path := tmp_path / "data.csv", index=False)
    (points := tmp_path / "points.csv").write_text("x,area\n0.5,west\n0.2,north\n")
    command = ["fit", path, "--x=area", "--x=x", "--y=y", "--json"]
    table = json.loads(vsderive(*command, "--at", points, "--plot", tmp_path / "fit.png").out)["predictions"]
    assert table["area"] == ["west", "north"]
    expected = vd.KernelRegressor().fit(X[["area", "x"]], y).predict([["west", 0.5], ["north", 0.2]])
    assert_allclose(table["fit"], expected, rtol=1e-4)
    assert json.loads(vsderive(*command, "--grid=2").out)["predictions"]["area"] == sorted([*SHIFTS] * 2)
    points.write_text("x,area\n0.5,south\n")
    assert "column 'area' has the category 'south'" in vsderive(*command, "--at", points).err
    X.assign(y=y, x=["0.5o", *X["x"][1:]]).to_csv(path, index=False)
    assert "is not a number" in vsderive(*command).err
