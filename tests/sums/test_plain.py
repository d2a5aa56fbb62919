"""The plain sums agree with the fast ones through the whole interface, and need no compiler."""

import math
import os
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sums.awkward import DESIGNS, GAUSSIAN, SHAPES, draw, polynomial_terms
from vsderive.sums import KernelSums, Term, compiler

SCRIPT = """
import sys, numpy as np
from vsderive.shape import BELL
from vsderive.sums import KernelSums, Term, compiler
compiler.allowance.seconds = 0.05
for n, repeats in {jobs}:
    total = KernelSums(np.arange(float(n)), [], BELL).total(lambda sums: sums.unscaled()[0], [Term()])
    assert all(abs(total(0.1) / (2 * (n - 1) * np.exp(-50)) - 1) < 1e-9 for _ in range(repeats))
    print("numba" in sys.modules)
"""


def run(jobs, **environment):
    command = [sys.executable, "-c", SCRIPT.format(jobs=jobs)]
    return subprocess.run(command, env=os.environ | environment, text=True, capture_output=True)


def test_the_compiler_is_loaded_once_the_plain_sums_have_cost_as_much():
    assert run([(235, 20), (235, 200)]).stdout.split() == ["False", "True"]


def test_with_numba_disabled_a_small_job_runs_and_a_large_one_says_why_not():
    result = run([(235, 1), (5000, 1)], NUMBA_DISABLE_JIT="1")
    assert result.stdout.split() == ["False"]
    assert "InputError: this job needs the compiled kernel sums, but NUMBA_DISABLE_JIT is set" in result.stderr


@settings(max_examples=30)
@given(st.sampled_from(list(SHAPES)), st.sampled_from(["smooth", "ties", "gap"]), st.integers(1, 3), st.integers(0, 99))
def test_both_routes_give_the_same(kernel, design, columns, seed):
    rng, X, y = draw(design, 150, columns, seed)
    weights, where = np.r_[1, rng.choice([0, 0.5, 1, 3], 149)], rng.choice([0, 1, 2.5], 150)
    engine, terms = KernelSums(X, [y], SHAPES[kernel], weights), polynomial_terms(columns, 1, squared=True)
    by_row = rng.uniform(0.2, 0.4, (150, columns))

    def results():
        total = engine.total(lambda sums: sums.unscaled() * (1 + sums.own[0]), terms, where=where)
        return [
            total.many([0.3, by_row]),
            engine.map(lambda sums: sums.unscaled() + sums.h[:, 0], X + 0.1, lambda at: 0.2 + at**2, terms),
            engine.at_data(by_row, terms, leave_out=False).unscaled(),
            engine.neighbour_distance(X + 0.1, 1 + seed, 2.0),
        ]

    with mock.patch.object(compiler, "allowance", compiler.Allowance(150, math.inf)):
        plain = results()
    for own, fast in zip(plain, results(), strict=True):
        np.testing.assert_allclose(own, fast, rtol=1e-9, atol=1e-12 * np.abs(own).max())


@pytest.mark.usefixtures("each_route")
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("n", [300, 30_000])
def test_nodes_stand_in_for_the_sample(design, n):
    rng, X, y = draw(design, n, 1, 0)
    weights = np.r_[1, rng.integers(0, 3, n - 1)]
    x, masses, [weighted] = KernelSums(X, [y], GAUSSIAN, weights).nodes(0.05)

    def smooth(at):
        return 1 / (1 + ((at - X[0, 0]) / 0.1) ** 2)

    assert (np.diff(x) >= 0).all()
    assert masses @ smooth(x) == pytest.approx(weights @ smooth(X[:, 0]), rel=1e-11)
    assert weighted @ smooth(x) == pytest.approx((weights * y) @ smooth(X[:, 0]), abs=1e-11 * n)


def test_the_nodes_of_a_large_sample_are_few():
    _, X, _ = draw("smooth", 30_000, 1, 0)
    assert len(KernelSums(X, [], GAUSSIAN).nodes(0.125)[0]) == 8 * 24


@pytest.mark.usefixtures("each_route")
def test_a_missing_channel_is_an_error():
    with pytest.raises(IndexError):
        KernelSums(np.arange(3.0), [], GAUSSIAN).at([1.0], 1.0, [Term(0)])
