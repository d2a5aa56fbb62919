import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from vsderive.estimators.rules.search import minimize_bandwidth, minimize_bandwidths


@given(st.floats(-6, 1))
def test_the_balance_of_bias_and_variance_is_found(log_best):
    best = np.exp(log_best)
    found = minimize_bandwidth(lambda h: (h / best) ** 4 + 4 * best / h, 1e-3, 10)
    assert found.h[0] == pytest.approx(best, rel=1e-3)
    assert found.edge is None
    assert len(found.values) < 35


def test_the_deeper_of_two_valleys_wins():
    found = minimize_bandwidth(lambda h: min(np.log(h) ** 2, 3 * np.log(h / 0.013) ** 2 - 0.01), 1e-3, 10)
    assert found.h[0] == pytest.approx(0.013, rel=1e-3)


def test_the_scan_goes_on_to_the_limits_and_reports_the_edge():
    assert minimize_bandwidth(lambda h: np.log(h / 50) ** 2, 1, 2, limits=(0.1, 100)).h[0] == pytest.approx(
        50, rel=1e-3
    )
    found = minimize_bandwidth(lambda h: h, 1, 2, limits=(0.1, 100))
    assert (found.edge, found.h[0]) == ("lower", pytest.approx(0.1))


def test_a_flat_or_undefined_criterion_gives_the_widest_bandwidth():
    found = minimize_bandwidth(lambda h: 1.0 if h > 0.1 else np.nan, 0.01, 1)
    assert (found.edge, found.h[0]) == ("upper", pytest.approx(1))


def test_several_bandwidths_descend_together_and_an_idle_one_goes_to_its_edge():
    def risk(h):
        return (h[0] ** 2 + 9 * h[1] ** 2) ** 2 + 1e-4 / (h[0] * h[1]) + 1e-3 / h[2]

    found = minimize_bandwidths(risk, [1e-2] * 3, [10] * 3)
    first = (3e-4 / 8) ** (1 / 6)
    assert_allclose(found.h, [first, first / 3, 10], rtol=0.02)
    assert found.edges == (None, None, "upper")
