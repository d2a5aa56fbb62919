"""Interpolated maps and totals against the same functions taken at every point."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sums.awkward import DESIGNS, EPANECHNIKOV, GAUSSIAN, draw, queries_for
from vsderive.sums import KernelSums, Term

LINEAR = [Term(), Term(None, 1), Term(None, 2), Term(0), Term(0, 1)]
N = 9000
cases = given(st.sampled_from(list(DESIGNS)), st.sampled_from([0.003, 0.02, 0.2, 30.0]), st.integers(0, 2**32))


def local_linear(sums):
    s0, s1, s2, t0, t1 = sums.values
    determinant = s0 * s2 - s1 * s1
    sound = determinant > 1e-4 * s0 * np.maximum(s2, s0)
    return np.where(sound, (s2 * t0 - s1 * t1) / np.where(sound, determinant, 1), t0 / s0)


def residual(sums):
    return sums.own[0] - local_linear(sums)


def squared_residual(sums):
    return residual(sums) ** 2


def log_density(sums):
    return np.log(sums.values[0]) + sums.log_scale


def wavy(h):
    return lambda points: h * np.maximum(1.5 + np.sin(7 * (points - np.floor(points))), 1)


@cases
def test_map(design, h, seed):
    rng, X, y = draw(design, N, 1, seed)
    engine, queries = KernelSums(X, [y], GAUSSIAN), np.r_[X, queries_for(rng, X, h, 2000)]
    for width in (h, wavy(h)):
        mapped = engine.map(local_linear, queries, width, LINEAR, scale=1)
        np.testing.assert_allclose(mapped, local_linear(engine.at(queries, width, LINEAR)), rtol=1e-9, atol=1e-9)


@cases
def test_leave_one_out_squared_error(design, h, seed):
    rng, X, y = draw(design, N, 1, seed)
    weights, where = rng.integers(1, 4, N).astype(float), rng.random(N) < 0.8
    engine = KernelSums(X, [y], GAUSSIAN, weights)
    total = engine.total(squared_residual, LINEAR, quadratic=True, where=where, scale=1)
    widths = [h, wavy(2 * h)]
    expected = [residual(engine.at_data(width, LINEAR)) for width in widths]
    np.testing.assert_allclose(total.many(widths), np.square(expected) @ (weights * where), rtol=1e-9)


@cases
def test_likelihood(design, h, seed):
    engine = KernelSums(draw(design, N, 1, seed)[1], [], GAUSSIAN)
    expected = log_density(engine.at_data(h, [Term()])).sum()
    assert engine.total(log_density, [Term()], scale=1)(h) == pytest.approx(expected, rel=1e-10)


def test_panels_spare_most_of_the_points():
    _, X, y = draw("smooth", 100_000, 1, 0)
    engine, seen = KernelSums(X, [y], GAUSSIAN), []

    def counted(function):
        return lambda sums: (seen.append(len(sums.points)), function(sums))[1]

    engine.map(counted(local_linear), X, 0.02, LINEAR, scale=1)
    engine.total(counted(squared_residual), LINEAR, quadratic=True, scale=1)(0.02)
    assert sum(seen) < 6000


def test_flags_come_back_exactly_and_undefined_values_stay_put():
    _, X, y = draw("smooth", N, 1, 0)

    def function(sums):
        x = sums.points[:, 0]
        return np.array([np.where(x < 0.3, 1.0, 3.0), np.where(x > 0.9, np.nan, 0.0)])

    flags, undefined = KernelSums(X, [y], GAUSSIAN).map(function, X, 0.05, LINEAR)
    assert np.array_equal(flags, np.where(X[:, 0] < 0.3, 1, 3))
    assert np.array_equal(np.isnan(undefined), X[:, 0] > 0.9)


def test_criterion_of_noiseless_data_does_not_cancel():
    _, X, _ = draw("smooth", N, 1, 0)
    engine = KernelSums(X, [X[:, 0] + 1e-6 * X[:, 0] ** 2], GAUSSIAN)
    expected = squared_residual(engine.at_data(0.05, LINEAR)).sum()
    assert engine.total(squared_residual, LINEAR, quadratic=True, scale=0.1)(0.05) == pytest.approx(expected, 1e-6, 0)


def test_search_grade_criterion_errs_by_far_less_than_one_observation_adds():
    _, X, y = draw("smooth", 50_000, 1, 0)
    total = KernelSums(X, [y], EPANECHNIKOV).total(squared_residual, LINEAR, quadratic=True, scale=1)
    widths = [0.02, 0.05, 0.2]
    np.testing.assert_allclose(total.many(widths, exact=False), total.many(widths), rtol=0, atol=0.2 * 0.3**2)


@pytest.mark.parametrize(("shape", "h", "allowed"), [(GAUSSIAN, 0.05, 1e-3), (EPANECHNIKOV, 0.1, 5.0)])
def test_search_grade_criterion_in_two_columns(shape, h, allowed):
    """The criterion's own sampling noise is over ten times the variance of y's noise, 0.09."""
    _, X, y = draw("smooth", N, 2, 0)

    def loss(sums):
        return (sums.own[0] - sums.values[1] / sums.values[0]) ** 2

    total = KernelSums(X, [y], shape).total(loss, [Term(), Term(0)], quadratic=True)
    assert total(h, exact=False) == pytest.approx(total(h), abs=allowed * 0.09)


@settings(max_examples=8)
@cases
def test_a_large_sample_is_summarised_without_loss(design, h, seed):
    rng, X, y = draw(design, 80_000, 1, seed)
    engine, where = KernelSums(X, [y], GAUSSIAN), rng.random(len(X)) * (X[:, 0] != X[0, 0])
    expected = squared_residual(engine.at_data(h, LINEAR)) @ where
    total = engine.total(squared_residual, LINEAR, quadratic=True, where=where, scale=1)
    assert total(h) == pytest.approx(expected, rel=1e-9)
