"""Every fast path against the plain definition, on awkward data."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sums.awkward import DESIGNS, SHAPES, assert_exact, draw, polynomial_terms, queries_for
from vsderive.sums import KernelSums

designs, seeds = st.sampled_from(list(DESIGNS)), st.integers(0, 2**32)
bandwidths = st.sampled_from([1e-3, 0.01, 0.05, 0.125, 1.0, 300.0])


def check_sums(columns, shape, design, n, h, degree, seed, count):
    rng, X, y = draw(design, n, columns, seed)
    weights = np.r_[1, rng.choice([0, 0.5, 1, 3, 1e4], n - 1)] if rng.random() < 0.4 else None
    engine, terms = KernelSums(X, [y], shape, weights), polynomial_terms(columns, degree, rng.random() < 0.4)
    queries, rows = queries_for(rng, X, h, count), rng.integers(n, size=count)
    if rng.random() < 0.4:
        h = h * np.exp(rng.choice([0.01, 0.5]) * rng.normal(size=(count, columns)))
    some = slice(None, None, count // 8)
    assert_exact(engine.at(queries, h, terms), X, y, weights, shape, h, index=some)
    assert_exact(engine.at_data(h, terms, rows), X, y, weights, shape, h, rows, some)


@pytest.mark.parametrize("kernel", SHAPES)
@settings(max_examples=25)
@given(designs, st.sampled_from([1, 2, 30, 700, 12000]), bandwidths, st.integers(0, 3), seeds)
def test_one_column(kernel, design, n, h, degree, seed):
    check_sums(1, SHAPES[kernel], design, n, h, degree, seed, 400)


@pytest.mark.parametrize("kernel", SHAPES)
@settings(max_examples=10)
@given(designs, st.sampled_from([2, 300, 6000]), bandwidths, st.integers(0, 1), seeds)
def test_two_columns(kernel, design, n, h, degree, seed):
    check_sums(2, SHAPES[kernel], design, n, h, degree, seed, 2000)


@settings(max_examples=12)
@given(st.sampled_from(["gaussian", "fourth order"]), designs, bandwidths, st.integers(0, 1), seeds)
def test_lattices_in_three_columns(kernel, design, h, degree, seed):
    with mock.patch.dict("vsderive.sums.fast.patches._COSTS", {(3, False): (0, -1e9)}):
        check_sums(3, SHAPES[kernel], design, 1000, h, degree, seed, 800)


@settings(max_examples=15)
@given(st.integers(3, 5), st.sampled_from(["gaussian", "triangular"]), designs, bandwidths, seeds)
def test_more_columns(columns, kernel, design, h, seed):
    check_sums(columns, SHAPES[kernel], design, 500, 4 * h, 1, seed, 16)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_units_do_not_matter(columns, kernel, unit):
    _, X, y = draw("smooth", 9000, columns, 0)
    plain, scaled = (
        KernelSums(X * size, [y], SHAPES[kernel]).at_data(0.1 * size, polynomial_terms(columns, 1)).unscaled()
        for size in (1, unit)
    )
    np.testing.assert_allclose(scaled, plain, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("kernel", [name for name, shape in SHAPES.items() if shape.compact])
@settings(max_examples=10)
@given(designs, st.sampled_from([0.05, 0.125, 1.0]), st.integers(0, 3), seeds)
def test_neighbouring_queries_that_move_together(kernel, design, h, degree, seed):
    rng, X, y = draw(design, 12000, 1, seed)
    weights = np.r_[1, rng.choice([0, 0.5, 1, 1e6], len(X) - 1, p=[0.1, 0.4, 0.499, 0.001])]
    sums = KernelSums(X, [y], SHAPES[kernel], weights).at(X, h, polynomial_terms(1, degree))
    assert_exact(sums, X, y, weights, SHAPES[kernel], h, index=slice(None, None, 600))


@settings(max_examples=12)
@given(designs, seeds)
def test_boxes_from_several_chunks_are_merged(design, seed):
    with mock.patch("vsderive.sums.fast.threads._CHUNK_NANOSECONDS", 1e3):
        rng, X, y = draw(design, 150_000, 1, seed)
        sums = KernelSums(X, [y], SHAPES["gaussian"]).at(queries_for(rng, X, 0.3, 6), 0.3, polynomial_terms(1, 0))
    assert_exact(sums, X, y, None, SHAPES["gaussian"], 0.3)
