import math
import os

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm
from sklearn.base import BaseEstimator

import vsderive as vd

LINE, WIDER = {"x": (-math.inf, math.inf)}, {"x": (-0.6, 1.6)}


@pytest.fixture(scope="module")
def wave():
    return vd.Scenario("sin(2*pi*x)", "0.1*(1 + x/2)", "exp(-x)", {"x": (0, 1)})


class Mean(BaseEstimator):
    """Fails when the first response is above `limit`."""

    def __init__(self, limit=math.inf):
        self.limit = limit

    def fit(self, X, y):
        if y[0] > self.limit:
            raise RuntimeError("too high")
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_the_figures_of_the_sample_mean():
    """For m = x on (0, 1), the mean has squared bias 1/12 and variance (σ² + 1/12)/n."""
    run = vd.Scenario("x", 1, 1, {"x": (0, 1)}).simulate(Mean(), n=10, repeats=1000)
    for figure, truth in ((run.squared_bias, 1 / 12), (run.variance, 13 / 120), (run.mise, 23 / 120)):
        assert abs(figure.value - truth) < 3 * figure.se + 1e-4
    assert run.variance.se == approx(13 / 120 * math.sqrt(2 / 1000), rel=0.2)


def test_the_exact_mise_of_a_normal_density_estimate():
    """Marron and Wand (1992), Theorem 2.1."""
    n, h = 200, 0.4
    exact = norm.pdf(0, 0, 2**0.5 * h) / n + (1 - 1 / n) * norm.pdf(0, 0, (2 + 2 * h * h) ** 0.5)
    exact += norm.pdf(0, 0, 2**0.5) - 2 * norm.pdf(0, 0, (2 + h * h) ** 0.5)
    run = vd.Scenario(density="exp(-x**2/2)", domain=LINE).simulate(vd.KernelDensity(bandwidth=h), n, 400, level=None)
    assert abs(run.mise.value - exact) < 3 * run.mise.se


@pytest.mark.parametrize("rule", ["fixed", "vs"])
def test_the_mise_approaches_the_amise(wave, rule):
    small, large = wave.simulate(vd.KernelRegressor(degree=0), [60, 4000], 120, rule=rule, drawn_on=WIDER, level=None)
    assert small.mise.ratio > 1.15
    assert large.mise.value == approx(large.mise.theory, abs=3 * large.mise.se)
    assert large.mise.se < 0.04 * large.mise.theory


@pytest.mark.parametrize(
    "estimator", [vd.KernelDensity(bandwidth=0.2), vd.estimator("avg(Y)", bandwidth=0.2)], ids=["density", "m f"]
)
def test_a_wider_domain_does_not_thin_the_density(estimator):
    scenario = vd.Scenario("2", 1, "exp(-x**2/2)", {"x": (-1, 1)})
    run = scenario.simulate(estimator, n=500, repeats=60, drawn_on={"x": (-4, 4)})
    assert run.mise.ratio == approx(0.85, abs=0.3)
    assert run.coverage.value > 0.85


@pytest.mark.parametrize(
    ("m", "domain", "spread"),
    [
        ("exp(-((x - 0.5003)/0.0005)**2)", {"x": (0, 1)}, 0.0005 * (math.pi / 2) ** 0.5 - 0.0005**2 * math.pi),
        ("Piecewise((1, x > 0.999), (0, True))", {"x": (0, 1)}, 0.001 * 0.999),
        ("sin(128*pi*x)**2", {"x": (0, 1)}, 1 / 8),
        ("exp(-((x - 0.503)/0.002)**2)", {"x": (0, 1), "y": (0, 1)}, 0.002 * (math.pi / 2) ** 0.5 - 0.002**2 * math.pi),
    ],
)
def test_the_score_sees_narrow_features(m, domain, spread):
    """The MISE of the sample mean is the variance of m, but for a share of 1/n."""
    run = vd.Scenario(m, 1e-9, 1, domain).simulate(Mean(), n=5000, repeats=3)
    assert run.mise.value == approx(spread, rel=0.02)


@pytest.mark.parametrize("bandwidth", [0.3, lambda X: 0.3 + 0.01 * np.tanh(X)])
def test_a_divergent_amise_is_no_theory(bandwidth):
    run = vd.Scenario("x**2", 1, "exp(-x**2/2)", LINE).simulate(vd.KernelRegressor(bandwidth=bandwidth), 100, 2)
    assert run.mise.theory is None and "diverges" in run.notes[0]
    assert run.failed == 0 and run.variance.se is None


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupt_stops_the_study(wave, jobs, tmp_path):
    """It is neither counted as a failed replication nor left running in the workers."""

    class Interrupted(Mean):
        def fit(self, X, y):
            (tmp_path / repr(float(y[0]))).touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wave.simulate(Interrupted(), n=5, repeats=2000, n_jobs=jobs)
    assert 1 <= len(list(tmp_path.iterdir())) < 20


def test_a_killed_worker_is_reported(wave):
    class Killed(Mean):
        def fit(self, X, y):
            os._exit(9)

    with pytest.raises(vd.InputError, match="a worker process was killed"):
        wave.simulate(Killed(), n=5, repeats=4, n_jobs=2)


def test_a_selector_is_set_beside_its_target(wave):
    run = wave.simulate(vd.KernelRegressor(bandwidth="cv"), n=2000, repeats=30)
    assert run.mise.theory == approx(wave.amise(estimator="local-linear").at(2000))
    assert run.bandwidths["h"].ratio == approx(1, abs=0.2)
    assert run.coverage.value == approx(0.95, abs=0.04)


def test_failures_are_counted_and_shown():
    run = vd.Scenario("0", 1, 1, {"x": (0, 1)}).simulate(Mean(limit=0), n=5, repeats=100)
    assert 30 < run.failed < 70 and run.failed + len(run.ise) == 100
    assert f"{run.failed} of 100 replications failed" in run.table().remarks[0]
    assert "RuntimeError: too high" in run.table().remarks[0]


def test_the_seed_alone_fixes_the_results(wave):
    distributed = pytest.importorskip("distributed")

    def run(seed=3, **back_end):
        return wave.simulate(vd.KernelRegressor(bandwidth="cv"), n=200, repeats=6, seed=seed, **back_end)

    alone = run(n_jobs=1)
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        clustered = run(scheduler=cluster.scheduler_address)
    for other in (run(n_jobs=2), clustered):
        assert other == alone and (other.ise == alone.ise).all()
    assert alone.failed == 0 and run(seed=4) != alone


def test_the_grid_search_finds_the_best_pair():
    classes = vd.Scenario(f1="exp(-8*(x - 1)**2)", f0="exp(-x**2/2)", domain=LINE)
    a, c = classes.amise("pair").bandwidth([0], n=2000)[0]
    grid = classes.wise_grid([a / 4, a, c, 4 * c], n=2000, repeats=20)
    assert grid.best_pair == (a, c)
    assert grid.pair.ratio == approx(1, abs=0.35)
    assert grid.pair_each_sample.value <= grid.pair.value < grid.single.value
    assert len(grid.plot().images) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": 3}, "takes an estimator"),
        ({"estimator": vd.KernelClassifier()}, "needs a binary scenario"),
        ({"estimator": vd.KernelRegressor(bandwidth="best")}, "every replication was refused.*best"),
        ({"estimator": vd.estimator("log(avg(1))", bandwidth=0.1), "drawn_on": WIDER}, "drawn_on changes what"),
        ({"repeats": 1}, "repeats"),
        ({"n": 10**9}, "n must be"),
        ({"n_jobs": 0}, "jobs"),
        ({"level": 95}, "level"),
    ],
)
def test_bad_simulations(wave, arguments, message):
    with pytest.raises(vd.InputError, match=message):
        wave.simulate(**{"estimator": vd.KernelRegressor(), "n": 50, "repeats": 3} | arguments)
