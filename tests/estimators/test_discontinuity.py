import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd


def design(n=500, seed=0, jump=0.5):
    random = np.random.default_rng(seed)
    x = 2 * random.beta(2, 3, n) - 1
    return x[:, None], np.sin(2 * x) - 2 * x**2 * (x > 0) + jump * (x >= 0) + random.normal(0, 0.3, n), random


def regression(X, y, h, degree=1, **options):
    """One weighted regression with a polynomial for each side, whose second coefficient is the jump."""
    x, near = X[:, 0], np.abs(X[:, 0]) < h
    columns = np.column_stack([x**power * side for power in range(degree + 1) for side in (1, x >= 0)])
    return sm.WLS(y[near], columns[near], 1 - np.abs(x[near]) / h).fit(**options)


def test_a_given_bandwidth_gives_the_weighted_regression_and_its_sandwich():
    X, y, _ = design()
    found = vd.Discontinuity(3.0, 0.4, errors="independent").fit(X + 3, y + 1e6)
    line, quadratic = (regression(X, y, 0.4, degree, cov_type="HC2") for degree in (1, 2))
    assert (found.jump_, found.se_) == approx((line.params[1], line.bse[1]), rel=1e-7)
    assert np.mean(found.interval_) == approx(quadratic.params[1], rel=1e-7)
    assert np.ptp(found.interval_) == approx(2 * 1.96 * quadratic.bse[1], rel=0.05)
    assert np.diff(found.predict([[3 - 1e-12], [3]])) == approx(found.jump_, rel=1e-6)


def test_a_fuzzy_design_is_the_instrumental_variables_estimate():
    X, y, random = design(jump=0)
    treated = random.random(len(y)) < 0.2 + 0.6 * (X[:, 0] >= 0)
    y = y + 2 * treated
    found = vd.Discontinuity(bandwidth=0.5, errors="independent").fit(X, y, treatment=treated)
    first = regression(X, treated * 1.0, 0.5).params[1]
    assert found.jump_ == approx(regression(X, y, 0.5).params[1] / first, rel=1e-9)
    assert found.se_ == approx(regression(X, y - found.jump_ * treated, 0.5, cov_type="HC2").bse[1] / first, rel=1e-9)


def test_groups_that_span_the_cutoff_give_the_clustered_sandwich():
    X, y, random = design(3000)
    groups = random.integers(0, 60, len(y))
    y = y + random.normal(size=60)[groups]
    clustered = regression(X, y, 0.4, cov_type="cluster", cov_kwds={"groups": groups[np.abs(X[:, 0]) < 0.4]})
    assert vd.Discontinuity(bandwidth=0.4).fit(X, y, groups=groups).se_ == approx(clustered.bse[1], rel=0.02)


def test_frequencies_are_repeated_rows():
    X, y, random = design()
    counts = random.integers(0, 3, len(y))
    treated = random.random(len(y)) < 0.1 + 0.8 * (X[:, 0] >= 0)
    model = vd.Discontinuity(bandwidth=0.4, errors="independent")
    weighted = clone(model).fit(X, y, sample_weight=counts, treatment=treated)
    repeated = model.fit(X.repeat(counts, 0), y.repeat(counts), treatment=treated.repeat(counts))
    assert (weighted.jump_, weighted.se_) == approx((repeated.jump_, repeated.se_), rel=1e-9)


def test_the_bandwidth_is_that_of_imbens_and_kalyanaraman():
    """For the triangular kernel it is 3.4375 ((σ₊² + σ₋²) / (n f (m₊'' − m₋'')²))^(1/5)."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, 100_000)
    y = np.where(x < 0, 10, -20) * x**2 + random.normal(0, 0.3, len(x))
    best = 3.4375 * (2 * 0.3**2 / (len(x) * 0.5 * 60**2)) ** 0.2
    assert vd.Discontinuity().fit(x[:, None], y).bandwidth_ == approx(best, rel=0.03)


@pytest.mark.parametrize("copies", [1, 3])
def test_intervals_cover_also_where_rows_come_in_copies(copies):
    covered = []
    for seed in range(80):
        X, y, _ = design(200, seed)
        low, high = vd.Discontinuity().fit(X.repeat(copies, 0), y.repeat(copies)).interval_
        covered.append(low < 0.5 < high)
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"cutoff": 2}, {}, "no row is at or above the cutoff 2: column 'score'"),
        ({"bandwidth": 0.001}, {}, "too few rows.*'score'"),
        ({"cutoff": np.nan}, {}, "finite"),
        ({}, {"treatment": np.ones(500)}, "does not jump"),
        ({}, {"treatment": np.ones(7)}, "one value a row"),
    ],
)
def test_what_cannot_be_estimated_is_an_error(settings, arguments, message):
    X, y, _ = design()
    with pytest.raises(vd.InputError, match=message):
        vd.Discontinuity(**settings).fit(pd.DataFrame({"score": X[:, 0]}), y, **arguments)


@pytest.mark.parametrize("levels", [3, 6, 20])
def test_a_running_variable_with_few_values_and_no_noise(levels):
    x = np.arange(-levels, levels).repeat(4).astype(float)
    found = pickle.loads(pickle.dumps(vd.Discontinuity().fit(x[:, None], 2 * x + 3 * (x >= 0))))
    assert (found.jump_, *found.interval_) == approx((3, 3, 3))


def test_the_command_takes_a_date_as_its_cutoff(vsderive, tmp_path):
    days = pd.date_range("2024-01-01", periods=90)
    y = np.random.default_rng(0).normal(0, 0.1, 90) + 2 * (days >= "2024-02-10")
    pd.DataFrame({"day": days, "y": y}).to_csv(tmp_path / "data.csv", index=False)
    options = "--x day --y y --cutoff 2024-02-10 --json --plot"
    result = vsderive("discontinuity", tmp_path / "data.csv", *options.split(), tmp_path / "jump.png")
    assert json.loads(result.out)["summary"]["facts"]["jump"] == approx(2, abs=0.25)


class OnAnyTable(vd.Discontinuity):
    """The checks bring many columns, and few rows. So the first column runs, with each row on both sides of 0."""

    def _sample(self, *arguments):
        sample = super()._sample(*arguments)
        sample = sample.take(np.arange(len(sample.X)).repeat(6 if len(sample.X) > 1 else 1))
        x = np.exp(np.tanh(sample.X[:, 0])) * np.resize([-3, -2, -1, 1, 2, 3], len(sample.X))
        return replace(sample, X=x[:, None], columns=("x",))

    def _queries(self, X):
        return np.exp(np.tanh(super()._queries(X)[:, :1]))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


@parametrize_with_checks([OnAnyTable(errors="independent")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
