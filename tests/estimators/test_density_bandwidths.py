import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize
from scipy.stats import iqr, multivariate_normal

import vsderive as vd
from tests.estimators import direct_density as direct
from tests.estimators.direct_density import column
from vsderive.estimators.rules.density.rule import RULES


def bandwidth(rule, x, sample_weight=None, **options):
    return vd.KernelDensity(rule, **options).fit(column(x), sample_weight=sample_weight).bandwidth_[0]


def bimodal(n, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=n) + 3 * (random.random(n) < 0.4)


# From R's bw.SJ and KernSmooth's dpik, on very fine grids.
IN_R = [
    ("faithful", "eruptions", 0.139684, 0.165534),
    ("faithful", "waiting", 2.496878, 2.635604),
    ("precip", "precip", 3.942026, 4.038592),
    ("mcycle", "times", 3.641593, 4.247443),
    ("galaxies", "velocity", 638.2616, 816.3526),
]


@pytest.mark.parametrize(("file", "name", "sj", "dpi"), IN_R)
def test_plug_ins_agree_with_r(shared, file, name, sj, dpi):
    x = pd.read_csv(shared / "data" / f"{file}.csv")[name]
    assert bandwidth("sj", x) == approx(sj, rel=1e-3)
    assert bandwidth("dpi", x) == approx(dpi, rel=1e-3)


def test_sheather_jones_solves_the_published_equation():
    x = bimodal(300)
    assert bandwidth("sj", x) == approx(direct.sheather_jones(x), rel=1e-3)


@pytest.mark.parametrize("x", [bimodal(200), np.random.default_rng(0).lognormal(size=200)])
def test_silverman_is_the_rule_of_thumb(x):
    assert bandwidth("silverman", x) == approx(0.9 * min(x.std(ddof=1), iqr(x) / 1.349) * 200**-0.2, rel=1e-4)


@pytest.mark.parametrize("rule", ["silverman", "sj", "dpi"])
@pytest.mark.parametrize(
    ("kernel", "constant"), [("uniform", 1.35096), ("epanechnikov", 1.71877), ("biweight", 2.03617)]
)
def test_other_kernels_smooth_as_the_gaussian_does(rule, kernel, constant):
    x = bimodal(100)
    assert bandwidth(rule, x, kernel=kernel) / bandwidth(rule, x) == approx(constant / 0.77639, rel=1e-4)


@pytest.mark.parametrize("kernel", direct.KERNELS)
@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
def test_cross_validation_finds_the_least_criterion(rule, kernel):
    X = column(bimodal(60, seed=2))

    def criterion(h):
        return getattr(direct, rule)(X, h, kernel)

    found, best = bandwidth(rule, X, kernel=kernel), direct.best_bandwidth(criterion, 0.15, 4, steps=25)
    assert criterion(found) <= criterion(best) + (1e-2 if kernel == "uniform" else 2e-5)


def test_likelihood_with_two_columns_finds_the_least_criterion():
    X = np.column_stack([bimodal(120), 10 * np.random.default_rng(5).normal(size=120)])
    best = minimize(lambda t: direct.mlcv(X, np.exp(t), "gaussian"), [0.0, 1.5], method="Nelder-Mead")
    assert vd.KernelDensity("mlcv").fit(X).bandwidth_ == approx(np.exp(best.x), rel=0.02)


@pytest.mark.parametrize("rule", ["silverman", "sj", "dpi"])
@pytest.mark.parametrize("dim", [2, 3, 7])
def test_plug_ins_approach_the_optimum_for_normal_columns(rule, dim):
    scales = np.arange(1.0, dim + 1) ** 3
    X = np.random.default_rng(1).normal(size=(800, dim)) * scales
    optimum = scales * (4 / ((dim + 2) * 800)) ** (1 / (dim + 4))
    assert vd.KernelDensity(rule).fit(X).bandwidth_ == approx(optimum, rel=0.2 if dim < 7 else 0.35)


@pytest.mark.parametrize("rule", RULES)
def test_a_full_matrix_follows_correlated_columns(rule):
    truth = multivariate_normal([0, 0], [[1, 9.5], [9.5, 100]])
    X, fresh = truth.rvs(400, random_state=0), truth.rvs(1000, random_state=1)
    full, diagonal = vd.KernelDensity(rule, full=True).fit(X), vd.KernelDensity(rule).fit(X)
    covariance = full.bandwidth_matrix_ @ full.bandwidth_matrix_.T
    assert covariance[0, 1] / np.prod(full.bandwidth_) == approx(0.95, abs=0.04)
    errors = [np.mean((fit.pdf(fresh) - truth.pdf(fresh)) ** 2) for fit in (full, diagonal)]
    assert errors[0] < errors[1]


def test_a_full_plug_in_follows_the_clusters_and_not_their_overall_slope():
    random = np.random.default_rng(0)
    X = random.multivariate_normal([0, 0], [[1, -0.8], [-0.8, 1]], 600) + 5 * (random.random((600, 1)) < 0.5)
    H = vd.KernelDensity("dpi", full=True).fit(X).bandwidth_matrix_
    assert np.corrcoef(X.T)[0, 1] > 0.7
    assert (H @ H.T)[0, 1] < 0


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e9, 0), (1, 1.7e9), (1e-100, 0), (-1, 0)])
def test_the_bandwidth_follows_the_units(rule, factor, shift):
    x = bimodal(150)
    assert bandwidth(rule, factor * x + shift) == approx(abs(factor) * bandwidth(rule, x), rel=2e-4, abs=0)


@pytest.mark.parametrize("kernel", ["gaussian", "biweight"])
@pytest.mark.parametrize("rule", RULES)
def test_a_far_outlier_barely_moves_the_bandwidth(rule, kernel):
    x = np.random.default_rng(0).random(1000)
    assert bandwidth(rule, np.append(x, 1000), kernel=kernel) == approx(bandwidth(rule, x, kernel=kernel), rel=0.02)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("step", [0.25, 1.0])
def test_rounded_values_give_one_smooth_hill(rule, step):
    x = step * np.round(np.random.default_rng(0).normal(size=20_000) / step)
    fit = vd.KernelDensity(rule).fit(column(x))
    assert direct.modes(fit.pdf(column(np.linspace(-2.5, 2.5, 500)))) == 1
    assert fit.bandwidth_[0] <= 1.05 * step


@pytest.mark.parametrize("rule", RULES)
def test_heaped_durations_do_not_collapse_the_bandwidth(shared, rule):
    x = pd.read_csv(shared / "data" / "german_credit.csv").duration.to_numpy(dtype=float)
    fit = vd.KernelDensity(rule).fit(column(x))
    assert 2 < fit.bandwidth_[0] < 6
    assert direct.modes(fit.pdf(column(np.linspace(4, 60, 500)))) <= 5
    assert fit.notes_


def test_ties_are_what_makes_the_plain_rules_collapse(shared):
    x = pd.read_csv(shared / "data" / "german_credit.csv").duration.to_numpy(dtype=float)[:400]
    untied = x + np.random.default_rng(0).uniform(-3, 3, len(x))
    assert direct.sheather_jones(x) < 1 < direct.sheather_jones(untied)
    assert direct.mlcv(column(x), 0.2, "gaussian") < direct.mlcv(column(x), 2, "gaussian")
    assert bandwidth("sj", untied) == approx(direct.sheather_jones(untied), rel=1e-3)


def test_least_squares_on_old_faithful_keeps_its_interior_minimum(shared):
    X = column(pd.read_csv(shared / "data" / "faithful.csv").eruptions)
    interior = direct.best_bandwidth(lambda h: direct.lscv(X, h, "gaussian"), 0.05, 0.3, steps=8)
    assert bandwidth("lscv", X) == approx(interior, rel=1e-3)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("copies", [2, 20])
def test_duplicated_rows_do_not_narrow_the_bandwidth(rule, copies):
    x = bimodal(200)
    assert bandwidth(rule, np.repeat(x, copies)) == approx(bandwidth(rule, x), rel=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_values_that_differ_by_rounding_error_are_tied(rule):
    tenths = np.round(10 * bimodal(2000))
    mixed = np.where(np.arange(2000) % 2, tenths / 10, tenths * 0.1)
    assert bandwidth(rule, mixed) == approx(bandwidth(rule, tenths) / 10, rel=1e-3)


@pytest.mark.parametrize("rule", RULES)
def test_a_mass_at_one_value_leaves_the_bandwidth_to_the_rest(rule):
    x = bimodal(400)
    assert bandwidth(rule, np.append(x, np.zeros(600))) == approx(bandwidth(rule, x), rel=0.3)


@pytest.mark.parametrize("kernel", ["gaussian", "uniform"])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("x", [[0, 1], [1, 2, 3, 4, 5], [0] * 7 + [1, 2, 3], [0] * 99 + [1], [1, 1, 1, 2, 2, 3]])
def test_tiny_and_mostly_equal_samples_get_a_usable_bandwidth(rule, kernel, x):
    assert 0.05 * np.ptp(x) < bandwidth(rule, x, kernel=kernel) < 3 * np.ptp(x)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("full", [False, True])
def test_a_rounded_column_beside_a_continuous_one_stays_smooth(rule, full):
    X = np.random.default_rng(0).normal(size=(500, 2))
    X[:, 0] = np.round(X[:, 0])
    assert 0.55 < vd.KernelDensity(rule, full=full).fit(X).bandwidth_[0] < 1


def test_a_best_value_at_the_edge_is_reported():
    fit = vd.KernelDensity("mlcv", bounds=(0, 1)).fit(column((np.arange(50) + 0.5) / 50))
    assert "upper end" in fit.notes_[0]


@pytest.mark.parametrize("rule", ["sj", "dpi", "lscv", "mlcv"])
def test_a_known_bound_is_not_mistaken_for_a_cliff(rule):
    x = np.abs(np.random.default_rng(3).normal(size=1500))
    assert bandwidth(rule, x, bounds=(0, None)) > 1.5 * bandwidth(rule, x)


def test_a_region_confines_the_rule():
    x = bimodal(400)
    spike = 20 + 0.01 * np.random.default_rng(1).normal(size=400)
    assert bandwidth("sj", np.append(x, spike), region=(-5, 8)) == approx(bandwidth("sj", x), rel=0.01)


@given(
    st.sampled_from(RULES),
    st.lists(st.tuples(st.integers(-40, 40), st.integers(1, 6)), min_size=2, max_size=40, unique_by=lambda row: row[0]),
)
def test_weights_are_frequencies(rule, rows):
    x, weights = np.array(rows).T
    assert bandwidth(rule, x, weights) == approx(bandwidth(rule, np.repeat(x, weights)[::-1]), rel=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_weights_that_sum_to_one_do_not_count_as_one_observation(rule):
    x = bimodal(150)
    assert bandwidth(rule, x, np.full(150, 1 / 150)) == approx(bandwidth(rule, x), rel=1e-3)


@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
def test_cross_validation_resolves_clusters_that_lie_far_apart(rule):
    x = bimodal(150)
    assert bandwidth(rule, np.append(x, x + 1e4)) == approx(bandwidth(rule, x), rel=0.01)


@pytest.mark.parametrize("rule", ["sj", "dpi"])
@pytest.mark.parametrize("x", [bimodal(2000), np.random.default_rng(0).standard_cauchy(20_000)])
def test_functionals_from_the_spectrum_equal_those_by_pairs(rule, x):
    # A bound this far off changes no sum, but it rules out the grid.
    assert bandwidth(rule, x) == approx(bandwidth(rule, x, bounds=(x.min() - 1000, None)), rel=1e-8)


def test_large_samples_tell_fine_rounding_from_repeats():
    x = bimodal(30_000)
    expected = bandwidth("sj", x)
    assert bandwidth("sj", x.round(3)) == approx(expected, rel=1e-3)
    assert bandwidth("sj", np.repeat(x, 3)) == approx(expected, rel=1e-3)
    assert bandwidth("sj", np.append(x, np.full(5000, 4.0))) == approx(expected, rel=1e-2)


def comb(n, dim, seed=0):
    random = np.random.default_rng(seed)
    return random.integers(12, size=(n, dim)) + 0.03 * random.normal(size=(n, dim))


@pytest.mark.parametrize("kernel", ["gaussian", "uniform", "biweight"])
@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
@pytest.mark.parametrize("n", [120, 3000])
def test_cross_validation_finds_clusters_far_narrower_than_the_plug_in(rule, kernel, n):
    assert vd.KernelDensity(rule, kernel).fit(comb(n, 1)).bandwidth_[0] < 0.12


def test_two_columns_reach_the_deepest_valley():
    X, grid = comb(120, 2), np.geomspace(0.02, 8, 12)
    found = direct.mlcv(X, vd.KernelDensity("mlcv").fit(X).bandwidth_, "gaussian")
    assert found <= min(direct.mlcv(X, [a, b], "gaussian") for a in grid for b in grid)


@pytest.mark.parametrize("kernel", ["uniform", "triangular", "epanechnikov"])
@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
def test_a_kernels_edge_does_not_lock_on_to_rounded_values(rule, kernel):
    X = np.random.default_rng(0).normal(size=(300, 1)).round(1)
    crossed, plugged = (vd.KernelDensity(name, kernel).fit(X).bandwidth_[0] for name in (rule, "dpi"))
    assert crossed > 0.6 * plugged


@pytest.mark.parametrize("weight", [None, 0.5])
@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
def test_leaving_a_point_out_leaves_out_its_mirror_image(rule, weight):
    X = np.random.default_rng(3).exponential(size=(40, 1))

    def criterion(h):
        K = direct.kernel_matrix(X, X, h) + direct.kernel_matrix(-X, X, h)
        others = (K.sum(axis=1) - K.diagonal()) / (len(X) - 1)
        square = (direct.kernel_matrix(X, X, h * 2**0.5) + direct.kernel_matrix(-X, X, h * 2**0.5)).mean()
        return -np.log(others).mean() if rule == "mlcv" else square - 2 * others.mean()

    fit = vd.KernelDensity(rule, bounds=(0, None)).fit(X, sample_weight=weight)
    assert fit.bandwidth_[0] == approx(direct.best_bandwidth(criterion, 0.15, 1.5), rel=2e-3)


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("rule", ["lscv", "mlcv"])
def test_mirror_images_do_not_collapse_the_other_columns(rule, full):
    X = np.random.default_rng(0).random((100, 3))
    assert vd.KernelDensity(rule, full=full, bounds=[(0, 1), None, None]).fit(X).bandwidth_.min() > 0.03


@pytest.mark.parametrize("rule", ["dpi", "lscv", "mlcv"])
def test_rounding_a_huge_column_leaves_the_bandwidth_as_it_is(rule, monkeypatch):
    X = np.random.default_rng(0).standard_t(4, size=(20_000, 1))
    expected = vd.KernelDensity(rule).fit(X)
    monkeypatch.setattr("vsderive.estimators.data.distinct.HUGE_SAMPLE", 1000)
    fit = vd.KernelDensity(rule).fit(X)
    assert fit.bandwidth_ == approx(expected.bandwidth_, rel=1e-3)
    assert fit.notes_ == expected.notes_
    assert fit.pdf(X[:5]) == approx(direct.pdf(X, X[:5], fit.bandwidth_), abs=1e-12)
