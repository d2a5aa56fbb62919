import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd
from tests.estimators.regression.direct import line, sample
from vsderive.estimators.regressor import RULES

pyplot.switch_backend("agg")


@pytest.mark.filterwarnings("ignore::vsderive.estimators.regressor.DegreeWarning")
@parametrize_with_checks([vd.KernelRegressor(), vd.KernelRegressor(1.0, degree=0)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_a_grid_search_over_a_pipeline_finds_the_moderate_bandwidth():
    pipeline = make_pipeline(StandardScaler(), vd.KernelRegressor(degree=0))
    search = GridSearchCV(pipeline, {"kernelregressor__bandwidth": [0.001, 0.15, 5]}, cv=3).fit(*sample(200))
    assert search.best_params_ == {"kernelregressor__bandwidth": 0.15}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_name_the_summary_and_the_plot(frame):
    X, y = sample(100)
    data = frame({"$cost_": X[:, 0], "<b>$y^$": y})
    fit = vd.KernelRegressor().fit(data[["$cost_"]], data["<b>$y^$"])
    assert_allclose(fit.predict(data[["$cost_"]]), vd.KernelRegressor().fit(X, y).predict(X))
    assert fit.summary().title == "Local linear regression of <b>$y^$ on $cost_"
    assert "<b>" not in fit.summary()._repr_html_()
    ax = fit.plot()
    ax.figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$cost_", "<b>$y^$")
    pyplot.close(ax.figure)


@pytest.mark.parametrize("rule", RULES)
def test_a_fit_pickles_and_its_summary_is_json(rule):
    fit = vd.KernelRegressor(rule).fit(*sample(100))
    expected = fit.predict(line(), return_std=True)
    assert_allclose(pickle.loads(pickle.dumps(fit)).predict(line(), return_std=True), expected, atol=1e-12)
    assert json.loads(json.dumps(fit.summary().to_dict()))["facts"]["rule"] == rule


def test_the_plot_shows_the_predictions_and_a_varying_bandwidth():
    fit = vd.KernelRegressor("vs").fit(*sample(100))
    curve, bandwidth, _ = fit.plot().figure.axes
    assert_allclose(curve.lines[0].get_ydata(), fit.predict(fit.grid()))
    assert_allclose(bandwidth.lines[-1].get_ydata(), fit.bandwidth_at(fit.grid())[:, 0])
    pyplot.close(curve.figure)


@pytest.mark.parametrize(("dim", "label"), [(2, "x0"), (3, "x0")])
def test_several_columns_plot(dim, label):
    ax = vd.KernelRegressor(0.2).fit(*sample(100, dim)).plot()
    assert ax.get_xlabel() == label
    pyplot.close(ax.figure)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": "vs_exact"}, "Did you mean 'vs-exact'"),
        ({"bandwidth": -1}, "positive"),
        ({"bandwidth": None}, "positive"),
        ({"bandwidth": [1, 2]}, "one for each column"),
        ({"bandwidth": lambda X: 0 * X}, "bandwidth function gave"),
        ({"kernel": "gausian"}, "Did you mean 'gaussian'"),
        ({"degree": 4}, "degree must be"),
        ({"degree": 1.5}, "degree must be"),
        ({"region": (5, 6)}, "region holds 0"),
        ({"region": (1, 0)}, "low < high"),
        ({"bandwidth": "vs", "eta": [0.5]}, "sum to 1"),
        ({"as_published": True}, "only to bandwidth='vs'"),
        ({"bandwidth": 0.1, "sphere": True}, "needs a rule"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(vd.InputError, match=message):
        vd.KernelRegressor(**options).fit(*sample(30))


def test_bad_data_and_questions_are_named():
    X, y = sample(30)
    fit = vd.KernelRegressor(0.2).fit(X, y)
    for call, message in [
        (lambda: fit.predict([[0.5], [np.nan]]), "NaN, first in row 1"),
        (lambda: fit.predict(X, derivative=2), "needs at least that degree"),
        (lambda: fit.predict(X, derivative=5), "up to order 3"),
        (lambda: fit.predict_interval(X, 95), "such as 0.95"),
        (lambda: fit.density_at(X), "bandwidth='vs'"),
        (lambda: vd.KernelRegressor().fit(X, y, -np.ones(30)), "negative"),
        (lambda: vd.KernelRegressor().fit(X[:, 0], y), "2D array"),
        (lambda: vd.KernelRegressor(degree=3).fit(*sample(2000, 20)), "1771 coefficients"),
    ]:
        with pytest.raises(vd.InputError, match=message):
            call()
    assert not hasattr(fit, "h0_")


def test_fitting_loads_neither_algebra_nor_plotting():
    code = (
        "import sys, vsderive as vd; vd.KernelRegressor('vs').fit([[0], [1], [2], [4]], [1, 0, 2, 1]).predict([[3]]);"
        "print(sorted({'sympy', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
