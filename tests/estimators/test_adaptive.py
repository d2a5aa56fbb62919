from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import vsderive as vd

ENGEL = Path(__file__).parents[2] / "derivations" / "engel.csv"


@pytest.mark.parametrize("rule", ["adaptive", "vs", "vs-exact"])
def test_food_expenditure_rises_steadily_with_income(rule):
    data = pd.read_csv(ENGEL)
    fit = vd.KernelRegressor(rule, degree=0).fit(data[["income"]].to_numpy(), data["foodexp"])
    assert (np.diff(fit.predict(np.linspace(400, 2500, 500)[:, None])) > 0).all()


def test_the_density_of_incomes_has_no_bumps_in_its_tail(vsderive):
    printed = vsderive("density", ENGEL, "--x=income", "--bandwidth=adaptive", "--grid=300").out
    income, density, _ = np.loadtxt(printed.splitlines()[1:], delimiter=",").T
    assert (np.diff(density[(income > 1000) & (income < 4000)]) < 0).all()


def test_a_curve_on_a_logarithmic_scale_is_found_better():
    random, errors = np.random.default_rng(0), []
    for _ in range(4):
        X = random.lognormal(size=(400, 1))
        mean = np.sin(2 * np.log(X[:, 0]))
        y = random.normal(mean, 0.3)
        errors.append([np.var(vd.KernelRegressor(rule).fit(X, y).predict(X) - mean) for rule in ("cv", "adaptive")])
    assert np.sum(errors, axis=0) @ [-0.8, 1] < 0


@pytest.mark.parametrize("law", [stats.lognorm(1.5), stats.t(2), stats.lomax(2)], ids=["log", "both", "bounded"])
def test_a_long_tailed_density_is_closer_and_is_a_density(law):
    X, points = law.rvs((500, 1), random_state=0), law.ppf(np.linspace(0.01, 0.99, 99))[:, None]
    plain, fit = (vd.KernelDensity(rule).fit(X) for rule in ("sj", "adaptive"))
    misses = [np.abs(each.score_samples(points) - law.logpdf(points[:, 0])).mean() for each in (plain, fit)]
    assert misses[1] < 0.8 * misses[0]
    x = 0.01 * np.sinh(np.linspace(-15, 15, 30_001))
    below = integrate.cumulative_trapezoid(fit.pdf(x[:, None]), x, initial=0)
    assert below[-1] == pytest.approx(1, abs=1e-3)
    assert stats.kstest(fit.sample(3000, 0)[:, 0], lambda at: np.interp(at, x, below)).pvalue > 0.01
    value, error = fit.pdf(points, return_std=True)
    assert 0.5 < np.sqrt(np.mean(((value - law.pdf(points[:, 0])) / error) ** 2)) < 1.7
    assert fit.bandwidth_at(points[[98]]) > 5 * fit.bandwidth_


def test_with_no_long_tail_nothing_changes():
    X = np.random.default_rng(0).normal(size=(300, 2))
    assert_allclose(vd.KernelDensity("adaptive").fit(X).pdf(X), vd.KernelDensity().fit(X).pdf(X), rtol=1e-4)


@parametrize_with_checks([vd.KernelDensity("adaptive")])
def test_scikit_learn_contract(estimator, check):
    check(estimator)
