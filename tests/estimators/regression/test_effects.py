import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import vsderive as vd
from vsderive.errors import InputError

pyplot.switch_backend("agg")
TABLE, FREEDOM, P_VALUE = "Average marginal effects", "effective degrees of freedom", "p-value of the linear model"


def draw(n, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(0, 1, (n, 2))
    return X, 1 + 2 * X[:, 0] - X[:, 1] + (0.2 + 0.5 * X[:, 0]) * random.standard_normal(n)


def test_degrees_of_freedom_and_r_squared_are_those_of_the_smoother_matrix():
    X, y = draw(80)
    smoother = np.array(
        [
            np.linalg.pinv(
                (root := np.exp(-(((X - x) / 0.3) ** 2).sum(axis=1) / 4))[:, None] * np.c_[y * 0 + 1, X - x]
            )[0]
            * root
            for x in X
        ]
    )
    found, residuals = vd.KernelRegressor(0.3).fit(X, y).effects(), y - smoother @ y
    expected = (
        np.trace(smoother),
        *(1 - np.mean(r**2) / y.var() for r in (residuals, residuals / (1 - smoother.diagonal()))),
    )
    assert_allclose([found[FREEDOM], found["R²"], found["R² on rows left out"]], expected, rtol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_wide_bandwidth_gives_the_linear_model(family):
    X, y = draw(300)
    y = np.random.default_rng(1).poisson(np.exp(y)) if family == "poisson" else y
    design, beta = np.c_[np.ones(300), X], np.array([2.0, 0, 0])
    for _ in range(30):
        t = design @ beta
        mean, slope = (np.exp(t), np.exp(t)) if family == "poisson" else (t, np.ones(300))
        bread = np.linalg.inv(design.T * slope @ design)
        beta = beta + bread @ design.T @ (y - mean)
    effects = slope[:, None] * beta[1:]
    gradient = np.eye(3)[1:] * slope.mean() + (family == "poisson") * effects.T @ design / 300
    influence = (y - mean)[:, None] * design @ bread @ gradient.T + (effects - effects.mean(axis=0)) / 300
    found = vd.KernelRegressor(1e4, family=family).fit(X, y).effects()
    assert found[FREEDOM] == pytest.approx(3, abs=1e-6)
    assert_allclose(found.tables[TABLE]["effect"], effects.mean(axis=0), rtol=0.01)
    assert_allclose(found.tables[TABLE]["se"], np.sqrt((influence**2).sum(axis=0)), rtol=0.03)


def test_a_category_that_is_smoothed_away_keeps_the_error_of_a_difference_of_means():
    random = np.random.default_rng(2)
    X, y = pd.DataFrame({"arm": random.choice(["a", "b"], 3000)}), pd.Series(random.standard_normal(3000))
    table, groups = vd.KernelRegressor(1.0).fit(X, y).effects().tables[TABLE], y.groupby(X["arm"])
    assert table["column"] == ["arm: b − a"]
    assert table["effect"][0] == pytest.approx(groups.mean().diff()["b"], abs=1e-9)
    assert table["se"][0] == pytest.approx(np.hypot(*groups.sem()), rel=0.06)


def test_copies_of_a_row_count_as_frequencies_but_not_within_a_group():
    X, y = draw(100)
    model, rows = vd.KernelRegressor(5.0, errors="independent"), np.repeat(np.arange(100), 4)
    once, counted = (model.fit(X, y, weights).effects().tables[TABLE]["se"] for weights in (None, np.full(100, 4)))
    grouped = vd.KernelRegressor(5.0).fit(X[rows], y[rows], groups=rows).effects().tables[TABLE]["se"]
    assert_allclose([2 * np.array(counted), grouped], [once, once], rtol=0.05)


def test_the_linear_model_is_rejected_only_when_it_is_wrong():
    def p_value(seed, bend):
        X, y = draw(100, seed)
        return vd.KernelRegressor(0.5).fit(X, y + bend * (X[:, 1] - 0.5) ** 2).effects()[P_VALUE]

    assert 0.3 < np.mean([p_value(seed, 0) for seed in range(12)]) < 0.7
    assert p_value(0, 5) < 0.01


def test_the_panels_hold_the_other_columns_at_their_medians():
    X, y = draw(101)
    fit = vd.KernelRegressor(0.4).fit(X, y)
    for ax in (None, pyplot.subplots()[1], pyplot.figure().add_axes((0.1, 0.1, 0.8, 0.8))):
        x, curve = fit.plot_effects(ax).figure.axes[1].lines[0].get_data()
        assert_allclose(curve, fit.predict(np.c_[np.full(len(x), np.median(X[:, 0])), x]))
    pyplot.close("all")


def test_a_constant_response_has_no_effects_and_a_quantile_is_refused():
    X, y = draw(30)
    found = vd.KernelRegressor(0.4).fit(X, np.ones(30)).effects()
    assert_allclose(found.tables[TABLE]["effect"], 0, atol=1e-9)
    assert np.isnan(found[P_VALUE])
    with pytest.raises(InputError, match="not for a quantile"):
        vd.KernelRegressor(0.4, quantile=0.5).fit(X, y).effects()


def test_the_command_adds_the_effects_to_its_summary(vsderive, tmp_path):
    X, y = draw(60)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(path := tmp_path / "data.csv", index=False)
    result = vsderive("fit", path, "--x=a", "--x=b", "--y=y", "--bandwidth=0.4", "--effects", "--json", "--at=data")
    expected = vd.KernelRegressor(0.4).fit(X, y).effects().tables[TABLE]
    assert_allclose(json.loads(result.out)["summary"]["tables"][TABLE]["se"], expected["se"], rtol=1e-6)
