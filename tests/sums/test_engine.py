"""The interface: values worked by hand, forms of input, pickling, threads and the compiled code's cache."""

import math
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.sums.awkward import DESIGNS, EPANECHNIKOV, GAUSSIAN, SHAPES, draw, polynomial_terms
from vsderive.errors import InputError
from vsderive.shape import BELL
from vsderive.sums import KernelSums, Term
from vsderive.sums.fast import compiling, threads
from vsderive.sums.fast.sample import Design, Sample, sorting_order


@pytest.mark.usefixtures("each_route")
def test_sums_by_hand():
    engine = KernelSums(np.array([0.0, 1, 3]), [np.array([2.0, 4, 8])], EPANECHNIKOV, np.array([1.0, 3, 1]))
    sums = engine.at([0.5], 2.0, [Term(), Term(0, 1), Term(squared=True)])
    kernel = 0.75 * (1 - 0.25**2)
    assert sums.values[:, 0] == pytest.approx([4 * kernel, kernel * 0.25 * (3 * 4 - 2), 4 * kernel**2])


@pytest.mark.usefixtures("each_route")
def test_a_far_query_does_not_underflow():
    sums = KernelSums(np.array([0.0, 1]), [np.array([5.0, 7])], BELL).at([1001.0], 1.0, [Term(), Term(0)])
    assert sums[Term(0)] / sums[Term()] == pytest.approx(7)
    assert np.log(sums[Term()]) + sums.log_scale == pytest.approx(-(1000**2) / 2)


@pytest.mark.parametrize("h", [1e-12, 1e-40, 1e-300])
@pytest.mark.usefixtures("each_route")
def test_a_vanishing_bandwidth_gives_the_nearest_neighbour(h):
    x = np.arange(5000.0) ** 1.5
    sums = KernelSums(x, [x], BELL).at_data(h, [Term(), Term(0)], np.arange(1, 5000, 50))
    np.testing.assert_allclose(sums[Term(0)] / sums[Term()], x[::50], rtol=1e-12)


def test_powers_keep_their_digits_when_a_bandwidth_dwarfs_the_data():
    _, X, _ = draw("smooth", 6000, 2, 0)
    sums = KernelSums(X, [], BELL).at(X, [1e7, 1e3], [Term(None, (2, 0))])
    U = (X - X[:5, None]) / [1e7, 1e3]
    expected = (np.exp(-0.5 * (U**2).sum(axis=2)) * U[..., 0] ** 2).sum(axis=1)
    np.testing.assert_allclose(sums.unscaled()[0, :5], expected, rtol=1e-11)


@pytest.mark.parametrize("columns", [1, 2])
def test_high_powers_keep_their_digits_under_a_wide_kernel(columns):
    _, X, _ = draw("smooth", 6000, columns, 0)
    sums = KernelSums(X, [], BELL).at(X, 3.0, [Term(None, (6, 0)[:columns])])
    U = (X - X[:20, None]) / 3
    expected = (np.exp(-0.5 * (U**2).sum(axis=2)) * U[..., 0] ** 6).sum(axis=1)
    np.testing.assert_allclose(sums.unscaled()[0, :20], expected, rtol=1e-12)


@pytest.mark.usefixtures("each_route")
def test_leaving_out_an_isolated_point_does_not_cancel():
    x = np.r_[np.linspace(-9, -8, 20_000), 0, 0.3]
    sums = KernelSums(x, [], BELL).at_data(0.01, [Term()], [20_001])
    assert np.log(sums[Term()]) + sums.log_scale == pytest.approx(-450)


@pytest.mark.usefixtures("each_route")
def test_leave_one_out_removes_one_copy_or_what_is_asked():
    x, weights = np.array([0.0, 100]), np.array([3.0, 0.5])
    one_copy, whole_row = (KernelSums(x, [], BELL, weights, removed) for removed in (None, weights))
    assert one_copy.at_data(1.0, [Term()]).unscaled()[0] == pytest.approx([2, 0])
    assert whole_row.at_data(1.0, [Term()]).unscaled()[0] == pytest.approx([0, 0])


@pytest.mark.usefixtures("each_route")
def test_again_leaves_out_the_same_observations():
    _, X, y = draw("smooth", 3000, 1, 0)
    engine, terms = KernelSums(X, [y], GAUSSIAN), polynomial_terms(1, 1)
    again = engine.at_data(0.01, terms, np.arange(200)).again(np.array([5, 9]), 0.03)
    np.testing.assert_allclose(again.unscaled(), engine.at_data(0.03, terms, [5, 9]).unscaled(), rtol=1e-12)


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.usefixtures("each_route")
def test_a_window_includes_its_edges_and_an_empty_one_gives_zeros(count):
    engine = KernelSums(np.repeat([0.0, 49, 98], count), [], SHAPES["uniform"])
    assert engine.at([49.0, 200], 49.0, [Term()]).values.tolist() == [[1.5 * count, 0]]


@pytest.mark.parametrize("h", [0.0, -1.0, 1e-310, math.nan, math.inf, [1.0, 2.0, 3.0]])
@pytest.mark.usefixtures("each_route")
def test_bad_bandwidths_are_refused(h):
    with pytest.raises(InputError, match="bandwidths"):
        KernelSums(np.eye(2), [], GAUSSIAN).at(np.eye(2), h, [Term()])


@pytest.mark.usefixtures("each_route")
def test_no_queries_and_no_scored_rows():
    engine = KernelSums(np.arange(3.0), [], GAUSSIAN)
    assert engine.map(lambda sums: sums.values, np.empty((0, 1)), 1.0, [Term(), Term(None, 1)]).shape == (2, 0)
    assert engine.total(lambda sums: sums.values[0], [Term()], where=np.zeros(3, bool))(1.0) == 0


@given(st.sampled_from(list(DESIGNS)), st.integers(1, 3), st.sampled_from([1, 2, 7, 500]))
def test_neighbour_distance(design, columns, k):
    rng, X, _ = draw(design, 200, columns, k)
    queries, units = X[:20] + rng.normal(size=(20, columns)), rng.uniform(0.5, 2, columns)
    expected = np.sort((np.abs(X - queries[:, None]) / units).max(axis=2), axis=1)[:, min(k, 200) - 1]
    np.testing.assert_allclose(KernelSums(X, [], GAUSSIAN).neighbour_distance(queries, k, units), expected, rtol=1e-6)


@given(st.sampled_from(list(DESIGNS)), st.sampled_from([-1.0, 1e-300, 1.0]), st.sampled_from([0, 1e6]))
def test_sorting_order(design, factor, offset):
    x = draw(design, 5000, 1, 0)[1][:, 0] * factor + offset
    order = sorting_order(x)
    assert np.array_equal(x[order], np.sort(x))
    assert np.array_equal(np.sort(order), np.arange(5000))


@pytest.mark.usefixtures("each_route")
def test_hundreds_of_columns():
    X = np.random.default_rng(0).random((40, 400))
    sums = KernelSums(X, [], BELL).at_data(0.5, [Term()], [0])
    expected = np.logaddexp.reduce(-2 * ((X[1:] - X[0]) ** 2).sum(axis=1))
    assert np.log(sums[Term()]) + sums.log_scale == pytest.approx(expected, rel=1e-12)


def test_a_pickle_holds_the_data_alone():
    _, X, y = draw("smooth", 20_000, 1, 0)
    engine = KernelSums(X, [y], GAUSSIAN)
    before = engine.at_data(0.001, [Term(0)]).unscaled()
    stored = pickle.dumps(engine)
    assert len(stored) < X.nbytes + y.nbytes + 2000
    assert np.array_equal(pickle.loads(stored).at_data(0.001, [Term(0)]).unscaled(), before)


@pytest.mark.parametrize(("n", "columns"), [(600_000, 1), (40_000, 2), (3000, 3)])
@pytest.mark.parametrize("shape", [GAUSSIAN, EPANECHNIKOV])
def test_results_do_not_depend_on_the_number_of_threads(n, columns, shape):
    _, X, y = draw("smooth", n, columns, 0)
    results = []
    for count in (1, 3):
        with mock.patch.object(threads, "thread_count", return_value=count):
            engine, terms = KernelSums(X, [y], shape), polynomial_terms(columns, 1)
            total = engine.total(lambda sums: sums.unscaled()[-1] * sums.own[0], terms, quadratic=True)
            results.append([*engine.at(X[:20_000], 0.1, terms).values.ravel(), total(0.1, exact=False)])
    assert results[0] == results[1]


def test_threads_can_share_an_engine():
    _, X, y = draw("heavy tails", 30_000, 1, 0)
    widths, shared = np.geomspace(0.2, 0.001, 16), KernelSums(X, [y], GAUSSIAN)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda h: shared.at(X[:500], h, [Term()]).unscaled(), widths))
    expected = [KernelSums(X, [y], GAUSSIAN).at(X[:500], h, [Term()]).unscaled() for h in widths]
    np.testing.assert_allclose(results, expected, rtol=1e-11)


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_workers_keep_to_their_share_of_the_cores(backend, monkeypatch):
    for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    counts = joblib.Parallel(2, backend=backend)(joblib.delayed(threads.thread_count)() for _ in range(2))
    assert max(counts) <= max(1, joblib.cpu_count() // 2)


def test_compilation_is_announced_once_and_then_cached(tmp_path):
    script = """
import numpy as np
from vsderive.sums import on_compile
from vsderive.sums.fast.sample import sorting_order
with on_compile(lambda: print("compiling")):
    sorting_order(-np.arange(5000.0))
"""
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    outputs = [subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) for _ in range(2)]
    assert [output.split() for output in outputs] == [["compiling"], []]


def test_an_edit_to_a_helper_in_another_file_is_not_hidden_by_the_cache(tmp_path):
    package = tmp_path / "copy"
    package.mkdir()
    shutil.copy(compiling.__file__, package)
    (package / "loop.py").write_text(
        "from compiling import compiled\nfrom helper import part\n@compiled\ndef whole():\n    return part()\n"
    )
    for value in ("1", "22"):
        (package / "helper.py").write_text(f"from compiling import inner\n@inner\ndef part():\n    return {value}\n")
        command = [sys.executable, "-c", "import loop; print(loop.whole())"]
        assert subprocess.check_output(command, cwd=package, text=True).strip() == value


def test_rows_are_found_in_the_table_without_a_list_of_ranks():
    rng = np.random.default_rng(0)
    sample = Sample(Design(rng.integers(0, 3000, (9000, 1)), rng.integers(0, 3, 9000)), np.empty((0, 9000)))
    with mock.patch("vsderive.sums.fast.sample._RANKS_KEPT", 0):
        assert np.array_equal(sample.places(np.arange(20)), sample.design.rank[:20])
