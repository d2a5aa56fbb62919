import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd

pyplot.switch_backend("agg")


def draw(n, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, n)
    X = pd.DataFrame({"x": x, "z": random.normal(x), "w": random.normal(np.sin(4 * x)), "u": random.random(n) < 0.3})
    return X, (truth(X) * design(X)).sum(axis=1) + (0.2 + 0.4 * x) * random.standard_normal(n)


def truth(X):
    return np.column_stack(np.broadcast_arrays(np.sin(5 * X["x"]), np.cos(3 * X["x"]), 0.5, -1.0))


def design(X):
    return np.column_stack([np.ones(len(X)), X[["z", "w", "u"]].to_numpy(float)])


@pytest.mark.parametrize(("kernel", "h"), [("gaussian", 0.1), ("epanechnikov", 0.3)])
@pytest.mark.parametrize("varying", [0, 1, 3])
def test_a_given_bandwidth_gives_profile_least_squares(kernel, h, varying):
    (X, y), counts, names = draw(120), np.arange(120) % 3 + 1, ["z", "w", "u"]
    fit = vd.SemiparametricRegressor(names[varying:], names[:varying], h, kernel).fit(X, y, sample_weight=counts)
    (Z, W), local = np.hsplit(design(X), [varying + 1]), []
    for u in (X["x"].to_numpy() - X[["x"]].to_numpy()) / h:
        root = np.sqrt(counts * (np.exp(-(u**2) / 2) if kernel == "gaussian" else np.maximum(1 - u**2, 0)))
        local.append((np.linalg.pinv(root[:, None] * np.c_[Z, u[:, None] * Z]) * root)[: varying + 1])
    left = np.sqrt(counts)[:, None] * (np.eye(120) - np.einsum("it,itj->ij", Z, local))
    beta = np.linalg.lstsq(left @ W, left @ y)[0]
    expected = np.c_[np.array(local) @ (y - W @ beta), np.tile(beta, (120, 1))]
    assert_allclose(fit.coef_, beta, atol=1e-9)
    assert_allclose(fit.coefficients_at(X), expected, atol=1e-9)
    assert_allclose(fit.predict(X), (expected * design(X)).sum(axis=1), atol=1e-9)


def test_a_wide_bandwidth_gives_the_linear_model_and_its_robust_errors():
    X, y = draw(300)
    fit, A = vd.SemiparametricRegressor([1, 2, 3], bandwidth=1e4).fit(X, y), np.c_[X["x"], design(X)]
    pull = np.linalg.pinv(A)
    covariance = (pull * (y - A @ pull @ y) ** 2 / (1 - (A @ pull).diagonal())) @ pull.T
    assert_allclose([fit.coef_, fit.se_], [pull[2:] @ y, np.sqrt(covariance.diagonal()[2:])], rtol=1e-3)
    assert_allclose(fit.predict(X, True)[1], np.sqrt((A @ covariance * A).sum(axis=1)), rtol=1e-3)
    rows = np.arange(300).repeat(3)
    assert_allclose(fit.se_.copy(), fit.fit(X.iloc[rows], y[rows], groups=rows).se_, rtol=0.02)


def test_with_no_terms_it_is_the_local_linear_fit():
    X, y = draw(60)
    own, plain = (each(bandwidth=0.1).fit(X[["x"]], y) for each in (vd.SemiparametricRegressor, vd.KernelRegressor))
    assert_allclose(own.predict(X[["x"]]), plain.predict(X[["x"]]), atol=1e-9)


def test_intervals_cover_each_coefficient():
    covered = []
    for seed in range(8):
        X, y = draw(250, seed)
        low, high = vd.SemiparametricRegressor(["w", "u"], "z").fit(X, y).coefficient_interval(X[:40])
        covered.append((low <= truth(X[:40])) & (truth(X[:40]) <= high))
    assert 0.9 < np.mean(covered) < 0.995 and np.median(high - low) < 0.5


@pytest.mark.parametrize("rule", ["cv", "plugin", "var", "vs", "vs-exact"])
def test_each_rule_finds_the_curves(rule):
    X, y = draw(300)
    fit = vd.SemiparametricRegressor(["w", "u"], "z", rule).fit(X, y)
    assert np.abs(fit.coefficients_at(X) - truth(X)).mean(axis=0).max() < 0.12


def test_copies_of_rows_do_not_narrow_the_bandwidth():
    (X, y), rows, fit = draw(150), np.arange(150).repeat(2), vd.SemiparametricRegressor(["z", "w", "u"])
    assert_allclose(fit.fit(X, y).bandwidth_, fit.fit(X.iloc[rows], y[rows]).bandwidth_, rtol=0.05)


def test_a_term_that_is_absent_from_a_window_has_a_wide_interval():
    X, y = draw(300)
    X["u"] &= X["x"] > 0.6
    for bandwidth in ("cv", 0.1):
        fit = vd.SemiparametricRegressor(["z", "w"], "u", bandwidth, "epanechnikov").fit(X, y)
        low, high = fit.coefficient_interval([[0.0, 0, 0, True], [0.8, 0, 0, True]])
        assert np.isfinite(fit.predict(X, return_std=True)).all() and (high - low)[0, 1] > 3 * (high - low)[1, 1]


def test_mistakes_name_the_column():
    X, y = draw(50)
    for message, (frame, linear, varying) in {
        "none is 'v'": (X, "v", None),
        "'w' is named twice": (X, "w", [2]),
        "one must be left to smooth": (X, ["x", "z"], ["w", "u"]),
        "'w' is constant, or follows": (X.assign(w=3 * X["x"] - X["z"]), "w", "z"),
        "'z' is constant": (X.assign(z=0.1), "w", "z"),
    }.items():
        with pytest.raises(vd.InputError, match=message):
            vd.SemiparametricRegressor(linear, varying).fit(frame, y)


def test_the_summary_the_plot_and_the_command(vsderive, tmp_path):
    X, y = draw(80)
    fit = vd.SemiparametricRegressor(["w", "u"], "z", 0.2).fit(X, y)
    assert fit.summary().tables["Constant coefficients"]["term"] == ["w", "u: True − False"]
    x, curve = fit.plot().figure.axes[1].lines[0].get_data()
    assert_allclose(curve, fit.coefficients_at([[each, 0, 0, True] for each in x])[:, 1])
    pyplot.close("all")
    X.assign(y=y).to_csv(path := tmp_path / "data.csv", index=False)
    command = ["fit", path, "--x=x", "--y=y", "--linear=w", "--linear=u", "--varying=z", "--bandwidth=0.2", "--json"]
    table = json.loads(vsderive(*command).out)["predictions"]
    assert_allclose([table["fit"], table["low_z"]], [fit.predict(X), fit.coefficient_interval(X)[0][:, 1]], atol=1e-8)
    assert "--quantile does not go with" in vsderive(*command, "--quantile=0.5").err


@parametrize_with_checks([vd.SemiparametricRegressor(varying=0, bandwidth=2.0)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
