import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from vsderive.special import gamma, normal_cdf, student_point


@pytest.mark.parametrize("freedom", [1, 2, 3.7, 30, 1e3, 1e9, 1e16, np.inf])
def test_students_points_are_scipys(freedom):
    tails = [0.5, 0.49, 0.25, 0.025, 1e-4, 1e-12]
    expected = -special.stdtrit(freedom, tails)
    assert_allclose([student_point(tail, freedom) for tail in tails], expected, rtol=1e-9, atol=1e-12)


def test_the_others_take_arrays_and_numbers():
    x = np.array([[0.5, 3.0], [7.5, np.nan]])
    assert_allclose(gamma(x), special.gamma(x))
    assert_allclose(normal_cdf(-x), special.ndtr(-x))
    assert isinstance(gamma(4), float)
