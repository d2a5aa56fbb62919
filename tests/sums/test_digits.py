"""Places where plain floating point loses digits, against rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.sums.awkward import GAUSSIAN, SHAPES
from vsderive.sums import KernelSums, Term


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("n", [50, 3000])
@pytest.mark.usefixtures("each_route")
def test_a_window_whose_observations_are_all_at_its_edge(columns, n):
    X = np.random.default_rng(0).random((n, columns))
    query, h = 1e4, 1e4 + 0.5
    kernels = [math.prod((1 - (abs(Fraction(x) - Fraction(query)) / Fraction(h)) ** 3) ** 3 for x in row) for row in X]
    sums = KernelSums(X, [], SHAPES["tricube"]).at(np.full((100, columns), query), h, [Term()])
    np.testing.assert_allclose(sums.values[0], math.fsum(kernels), rtol=1e-11)


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("n", [400, 3000])
@pytest.mark.parametrize("distance", [40.0, 1e5, 1e9])
@pytest.mark.usefixtures("each_route")
def test_gaussian_weights_far_from_the_data(columns, n, distance):
    rng = np.random.default_rng(0)
    X, y = rng.random((n, columns)), rng.normal(size=n)
    X[:, 0] *= 10 / distance
    query = [distance, *[0.5] * (columns - 1)]
    squares = [sum((Fraction(x) - Fraction(at)) ** 2 for x, at in zip(row, query, strict=True)) for row in X]
    least = min(squares)
    weights = np.exp([float(least - square) / 2 for square in squares])
    mass, total = KernelSums(X, [y], GAUSSIAN).at([query], 1.0, [Term(), Term(0)]).values[:, 0]
    assert total / mass == pytest.approx(weights @ y / weights.sum(), abs=1e-11)


def test_rounding_errors_do_not_pile_up_over_ties():
    n = 400_000
    sums = KernelSums(np.full((n, 3), 0.3), [], SHAPES["epanechnikov"]).at([[0.0, 0.3, 0.3]], 1.0, [Term()])
    assert sums.values[0, 0] == pytest.approx(float(n * Fraction(27, 64) * (1 - Fraction(0.3) ** 2)), rel=2e-15, abs=0)


@pytest.mark.parametrize("x", [0.0, -0.7, 1e9])
def test_a_cubic_edge_is_interpolated_on_short_panels_only_where_that_is_exact(x):
    rng = np.random.default_rng(0)
    X, y = x + rng.standard_t(3, 110_000) / 4, rng.normal(size=110_000)
    y[:5] = 300
    engine, terms = KernelSums(X, [y], SHAPES["tricube"]), [Term(), Term(0)]
    mapped = engine.map(lambda sums: sums.values[1] / sums.values[0], X, 0.2, terms, scale=1)
    mass, total = engine.at(X, 0.2, terms).values
    np.testing.assert_allclose(mapped, total / mass, rtol=0, atol=2e-10)


def test_a_lopsided_window_has_the_digits_that_a_quadratic_needs_to_extrapolate():
    levels = np.random.default_rng(0).poisson(3, 60_000)
    query, h = -1.0, 2.25
    places = [((Fraction(level, 8) + 1) / Fraction(h), int(count)) for level, count in enumerate(np.bincount(levels))]
    expected = [float(sum(count * max(1 - u**3, 0) ** 3 * u**power for u, count in places)) for power in range(5)]
    engine = KernelSums(levels / 8, [], SHAPES["tricube"])
    sums = engine.at([query], h, [Term(None, power) for power in range(5)])
    np.testing.assert_allclose(sums.values[:, 0], expected, rtol=2e-15)
