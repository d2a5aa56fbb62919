import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import vsderive as vd

LINE = (-math.inf, math.inf)


@pytest.mark.parametrize(
    ("density", "ends", "law"),
    [
        ("1 - x", (0, 1), stats.beta(1, 2)),
        ("1/sqrt(x*(1 - x))", (0, 1), stats.arcsine()),
        ("x**2*exp(-x)", (0, math.inf), stats.gamma(3)),
        ("1/(1 + x**2)", LINE, stats.cauchy()),
        ("exp(-(x - 1000)**2*1e6/2)", LINE, stats.norm(1000, 1e-3)),
        ("exp(-Abs(x))", LINE, stats.laplace()),
        ("exp(-x)/(1 + exp(-x))**2", LINE, stats.logistic()),
        ("exp(-x**2/2)*(1 + erf(3*x/sqrt(2)))", LINE, stats.skewnorm(3)),
        ("x**-0.9", (0, 1), stats.beta(0.1, 1)),
    ],
)
def test_the_design_has_its_law(density, ends, law):
    X, y = vd.Scenario(density=density, domain={"x": ends}).sample(20_000, seed=0)
    assert X.shape == (20_000, 1) and y is None
    assert stats.kstest(X[:, 0], law.cdf).pvalue > 0.005


def test_a_correlated_design():
    scenario = vd.Scenario(density="exp(-(x**2 - 1.8*x*y + y**2)/0.38 - z**2/2)", domain=dict.fromkeys("xyz", LINE))
    assert np.cov(scenario.sample(20_000, 0)[0].T) == approx(np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]]), abs=0.04)


def test_the_errors_are_normal_with_the_stated_variance():
    scenario = vd.Scenario("sin(x)", "0.1 + x", domain={"x": (0, 2)})
    X, y = scenario.sample(20_000, seed=1)
    assert stats.kstest((y - np.sin(X[:, 0])) / np.sqrt(0.1 + X[:, 0]), "norm").pvalue > 0.005
    assert (scenario.sample(20_000, seed=1)[1] == y).all()


def test_each_class_has_its_density_and_prior():
    X, y = vd.Scenario(f1="x", f0=1, prior=0.3, domain={"x": (0, 1)}).sample(40_000, seed=0)
    assert (y.mean(), X[y == 1].mean(), X[y == 0].mean()) == approx((0.3, 2 / 3, 1 / 2), abs=0.01)


def test_a_wider_domain_keeps_n_points_inside():
    scenario = vd.Scenario("x**2", "1 + x/4", "exp(-x**2/8)", {"x": (-1, 1)})
    X, _ = scenario.sample(10_000, seed=0, drawn_on={"x": (-3, 3)})
    assert len(X) == round(10_000 * math.erf(3 / 8**0.5) / math.erf(1 / 8**0.5))
    assert np.sum(abs(X) < 1) == approx(10_000, abs=250)
    for ends, message in (((-5, 5), "variance must be positive"), ((0, 3), "must contain")):
        with pytest.raises(vd.InputError, match=message):
            scenario.sample(10, drawn_on={"x": ends})


def test_a_pole_that_floats_cannot_resolve_is_not_sampled():
    with pytest.raises(vd.InputError, match="within rounding error of a pole"):
        vd.Scenario(density="(1 - x)**-0.9", domain={"x": (0, 1)}).sample(10)
