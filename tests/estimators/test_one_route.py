"""Every estimator is fitted from generated code, and every rule serves every definition."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit

import vsderive as vd
from tests.estimators.regression.direct import deviation, line, sample, wave
from vsderive.estimators.data import Data, Sample
from vsderive.estimators.fit import Fit
from vsderive.estimators.fitting import RULES
from vsderive.estimators.selection import Selection
from vsderive.generated import estimators

VARIANCE = "avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2"
BUILT_INS = {
    "Nadaraya-Watson": lambda X, y: vd.KernelRegressor(0.2, degree=0).fit(X, y).predict(X, True),
    "local linear": lambda X, y: vd.KernelRegressor(0.2).fit(X, y).predict(X, True),
    "local cubic": lambda X, y: vd.KernelRegressor(0.4, degree=3).fit(X, y).predict(X, True),
    "logistic": lambda X, y: vd.KernelClassifier().fit(X, y > 0.5).predict_proba(X, True),
    "binary": lambda X, y: vd.KernelClassifier(as_published=True).fit(X, y > 0.5).predict_proba(X, True),
    "density": lambda X, y: vd.KernelDensity(0.2).fit(X).pdf(X, True),
}


def spoil(monkeypatch, record, change):
    old = getattr(estimators, record)
    for each in old if isinstance(old, tuple) else [old]:
        for name, value in vars(change(each)).items():
            monkeypatch.setitem(vars(each), name, value)


def doubled(function):
    return lambda *arguments: 2 * np.asarray(function(*arguments))


def squared(function):
    return lambda *arguments: np.square(function(*arguments))


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(
    ("name", "record", "value", "influence"),
    [
        ("Nadaraya-Watson", "LEAST_SQUARES", "value", "slope"),
        ("local linear", "LEAST_SQUARES", "response", "slope"),
        ("local cubic", "LEAST_SQUARES", "value", "slope"),
        ("logistic", "LOGISTIC", "value", "equations"),
        ("binary", "BINARY", "combine", "gradient"),
        ("density", "DENSITY", "combine", "gradient"),
    ],
)
def test_a_wrong_generated_formula_changes_the_fit(name, record, value, influence, dim, monkeypatch):
    X, y = sample(80, dim)
    right = BUILT_INS[name](X, y)
    for part, (field, wrong) in enumerate([(value, squared), (influence, doubled)]):
        spoil(monkeypatch, record, lambda old: replace(old, **{field: wrong(getattr(old, field))}))  # noqa: B023
        assert np.abs(BUILT_INS[name](X, y)[part] - right[part]).max() > 0.01
        monkeypatch.undo()


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(("rule", "part"), [("var", "bias"), ("vs", "variance_factor")])
def test_a_wrong_derived_term_changes_the_bandwidth(rule, part, dim, monkeypatch):
    def change(model):
        old = getattr(model.asymptotics, part)
        terms = [replace(each, coefficient=squared(each.coefficient)) for each in (old if part == "bias" else [old])]
        return replace(model, asymptotics=replace(model.asymptotics, **{part: terms if part == "bias" else terms[0]}))

    X, y = sample(150, dim)
    right = vd.KernelRegressor(rule).fit(X, y).bandwidth_at(X)
    spoil(monkeypatch, "LEAST_SQUARES", change)
    assert np.abs(vd.KernelRegressor(rule).fit(X, y).bandwidth_at(X) / right - 1).max() > 0.05


@pytest.mark.parametrize(("bandwidth", "dim"), [(None, 1), (None, 2), (0.1, 1), *((rule, 1) for rule in RULES[1:])])
def test_the_local_linear_definition_is_the_regressor(bandwidth, dim):
    X, y = sample(150, dim)
    own, built_in = vd.estimator("local-linear", bandwidth), vd.KernelRegressor(bandwidth or "cv", degree=1)
    assert_allclose(own.fit(X, y).predict(X, True), built_in.fit(X, y).predict(X, True), atol=1e-8)
    assert_allclose(own.predict_interval(X), built_in.predict_interval(X), atol=1e-8)


def test_cramers_rule_has_the_regressors_standard_errors():
    X, y = sample(150)
    own = vd.estimator("(avg(U**2)*avg(Y) - avg(U)*avg(U*Y))/(avg(U**2)*avg(1) - avg(U)**2)", 0.1).fit(X, y)
    assert_allclose(own.predict(X, True), vd.KernelRegressor(0.1).fit(X, y).predict(X, True), rtol=1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
def test_three_ways_to_nadaraya_watson_give_one_answer_even_in_a_gap(kernel):
    X, y = sample(300)
    X, y, points = X[abs(X[:, 0] - 0.5) > 0.1], 1.0 * (y > 0.2)[abs(X[:, 0] - 0.5) > 0.1], line()
    expected = vd.KernelRegressor(0.05, kernel, 0).fit(X, y).predict(points, True)
    assert_allclose(vd.estimator("avg(Y)/avg(1)", 0.05, kernel).fit(X, y).predict(points, True), expected, atol=1e-9)
    classified = vd.KernelClassifier(0.05, kernel=kernel).fit(X, y).predict_proba(points, True)
    assert_allclose(np.array(classified)[..., 1], expected, atol=1e-9)


def test_an_empty_window_of_a_local_mean_reaches_twice_as_far_as_the_nearest_row():
    fit = vd.KernelRegressor(0.1, "uniform", 0).fit([[0.0], [0.5], [2.0], [9.0]], [1.0, 3.0, 10.0, 20.0])
    assert_allclose(fit.bandwidth_at([[1.05], [7.0]]), [[1.1], [4.0]])
    assert_allclose(fit.predict([[1.05], [7.0]]), [14 / 3, 20])


@pytest.mark.parametrize(("dim", "degree", "n"), [(1, 1, 3000), (1, 2, 200), (2, 1, 200)])
def test_newtons_method_maximises_the_local_likelihood(dim, degree, n):
    X, y = sample(n, dim)
    y, h = 1.0 * (y + np.cos(np.arange(n)) > 0.5), np.full(dim, 0.25)
    fit = Fit(estimators.LOGISTIC[degree], Data(Sample(X, y)), cautious=False).at(Selection(h))
    for x, found in zip(X[:3], fit.estimate(X[:3]).value, strict=True):
        U = (X - x) / h
        K, P = np.exp(-(U**2).sum(axis=1) / 2), np.column_stack([np.ones(n), *(U**k for k in range(1, degree + 1))])
        b = minimize(lambda b: K @ (np.logaddexp(0, P @ b) - y * (P @ b)), np.zeros(P.shape[1])).x  # noqa: B023
        b += np.linalg.solve((P.T * K * expit(P @ b) * expit(-P @ b)) @ P, P.T @ (K * (y - expit(P @ b))))
        assert found == pytest.approx(expit(b[0]), abs=1e-9)


def slope(X):
    return 2 * np.pi * np.cos(2 * np.pi * X[:, 0])


@pytest.mark.parametrize("rule", RULES[1:])
@pytest.mark.parametrize(
    ("text", "truth"), [(VARIANCE, lambda X: deviation(X) ** 2), ("diff(avg(Y)/avg(1), x)", slope)]
)
def test_the_derived_rules_serve_a_definition_with_no_loss(text, truth, rule):
    X, y = sample(2000)
    fit, points = vd.estimator(text, rule).fit(X, y), line(0.15, 0.85)
    assert np.mean((fit.predict(points) - truth(points)) ** 2) < 0.15 * np.mean(truth(points) ** 2)
    low, high = fit.predict_interval(points)
    assert np.mean((low < truth(points)) & (truth(points) < high)) > 0.8
    assert fit.summary()["rule"] == rule


def test_stabilising_a_conditional_variance_flattens_its_standard_error():
    X, y = sample(3000)
    fixed, paper, exact = (
        np.ptp(np.log(vd.estimator(VARIANCE, rule).fit(X, y - wave(X)).predict(line(0.15, 0.85), True)[1]))
        for rule in ("plugin", "vs", "vs-exact")
    )
    assert exact < 0.15
    assert paper < fixed


def test_a_densitys_rules_approach_the_optimal_bandwidth():
    X = np.random.default_rng(0).normal(size=(3000, 1))
    optimal = (4 / 3 / 3000) ** 0.2
    assert vd.estimator("avg(1)", "plugin").fit(X).bandwidth_[0] == pytest.approx(optimal, rel=0.2)
    assert vd.estimator("avg(1)", "cv").fit(X).bandwidth_ == pytest.approx(vd.KernelDensity("lscv").fit(X).bandwidth_)


def test_cross_validation_needs_a_loss():
    X, y = sample(300)
    jackknife = vd.estimator("(4*avg(Y)/avg(1) - avg(Y, 2*h)/avg(1, 2*h))/3", "cv").fit(X, y)
    assert np.mean((jackknife.predict(line(0.1, 0.9)) - wave(line(0.1, 0.9))) ** 2) < 0.02
    with pytest.raises(vd.InputError, match="use 'plugin'"):
        vd.estimator(VARIANCE, "cv").fit(X, y)


def test_a_definition_widens_a_window_in_which_it_has_no_value_or_says_so():
    X, y = sample(40)
    thin = vd.estimator(f"log({VARIANCE})", 0.004, "epanechnikov").fit(X, y)
    assert np.isfinite(thin.predict(line(), True)).all()
    with pytest.warns(RuntimeWarning, match="no finite value"):
        vd.estimator("log(avg(Y)/avg(1))", 0.05).fit(X, y).predict([[0.75]])
