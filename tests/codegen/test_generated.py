"""The committed numpy code: that it is current, and that it gives the published formulas."""

import os
import subprocess
import sys
from math import pi, sqrt

import numpy as np
import pytest
from pytest import approx

from vsderive.generated import KERNELS, combiners, estimators, plugin, pointwise

STALE = """
from vsderive.codegen.regenerate import FOLDER, sources
files = {path.name: path.read_text(encoding="utf-8") for path in FOLDER.glob("*.py")}
print(sorted({name for name, _ in sources().items() ^ files.items()}))
"""


def test_regenerating_changes_nothing():
    # A fresh process has a fresh hash seed and an empty sympy cache.
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    run = subprocess.run([sys.executable, "-c", STALE], capture_output=True, text=True, env=environment)
    assert run.stdout == "[]\n", f"run python -m vsderive.codegen.regenerate\n{run.stderr}"


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernels_shape_has_its_constants(name):
    kernel = KERNELS[name]
    nodes, weights = np.polynomial.legendre.leggauss(80)
    radius = min(kernel.support[1], 12)
    u, weights = np.r_[nodes - 1, nodes + 1] * radius / 2, np.r_[weights, weights] * radius / 2
    assert [weights @ (u**j * kernel(u)) for j in range(11)] == approx(kernel.moments, abs=1e-9)
    assert [weights @ (u**j * kernel(u) ** 2) for j in range(11)] == approx(kernel.square_moments, abs=1e-9)
    assert kernel.shape.derivative()(0.3) == approx((kernel(0.30001) - kernel(0.29999)) / 2e-5, abs=1e-8)
    assert kernel([1e200, -np.inf]).tolist() == [0, 0]


@pytest.mark.parametrize("degree", range(5))
def test_local_polynomials_are_weighted_least_squares(degree):
    random = np.random.default_rng(degree)
    u, y, weights = random.normal(size=30), random.normal(size=30), random.random(30)
    s = [weights @ u**j for j in range(2 * degree + 1)]
    t = [weights @ (u**j * y) for j in range(degree + 1)]
    expected = np.polynomial.polynomial.polyfit(u, y, degree, w=np.sqrt(weights))
    for j in range(degree + 1):
        *equivalent, conditioning = combiners.EQUIVALENT_WEIGHTS[degree, j](*s)
        assert np.dot(equivalent, t) == approx(expected[j])
        assert 0 < conditioning <= 1


@pytest.mark.filterwarnings("error")
def test_a_singular_window_is_flagged_silently():
    assert not combiners.EQUIVALENT_WEIGHTS[0, 0](0)[-1] > 0
    assert not combiners.EQUIVALENT_WEIGHTS[1, 0](1, 2, 4)[-1] > 0


def test_the_built_in_records_hold_the_textbook_formulas():
    assert estimators.BINARY.combine(1, 3) == 0.25
    logistic = estimators.LOGISTIC[1]
    assert logistic.equations(np.log(3), 2, 1) == approx((1 - 2 * 0.75, 2 * 0.75 * 0.25))
    assert logistic.inverse(logistic.value(0.3)) == approx(0.3)
    # At degree 2 the Gaussian kernel's bias is -(m⁗ + 4f′m‴/f) h⁴/8.
    bias = estimators.LEAST_SQUARES[2].asymptotics.bias[0]
    known = {("f", 0): 2, ("f", 1): 3, ("m", 3): 5, ("m", 4): 7}
    assert bias.coefficient(*(known[each.name, each.orders[0]] for each in bias.pilots)) == -(7 + 4 * 3 * 5 / 2) / 8


def test_the_balance_is_a_minimum():
    given = 2.0, 3.0, 50, 4, 3
    h = pointwise.optimal_bandwidth(*given) * np.array([0.999, 1, 1.001])
    parts = 2 * h**8, 3 / (50 * h**3)
    assert np.argmin(sum(parts)) == 1


def test_density_pilots_are_those_of_sheather_and_jones():
    roughness = KERNELS["gaussian"].roughness
    assert plugin.normal_functional([4, 6, 8], 2) * sqrt(pi) == approx([3 / 8 / 2**5, -15 / 16 / 2**7, 105 / 32 / 2**9])
    assert plugin.functional_bandwidth(4, -2, 100) == approx((6 / sqrt(2 * pi) / 200) ** (1 / 7))
    assert plugin.functional_bandwidth(6, 2, 100) == approx((30 / sqrt(2 * pi) / 200) ** (1 / 9))
    assert plugin.sheather_jones_pilot(3, 2, -5) == approx(1.357 * 0.4 ** (1 / 7) * 3 ** (5 / 7), rel=3e-4)
    for p in (1, 2, 5):
        silverman = 3 * (4 / (p + 2) / 100) ** (1 / (p + 4))
        assert plugin.normal_reference_bandwidth(3, 100, p, 1, roughness**p) == approx(silverman)


def test_regression_pilots_are_those_of_ruppert_sheather_and_wand():
    constants = np.array([3 / 8, 15 / 16]) / sqrt(pi)
    assert plugin.curvature_pilot(2, [-3, 3], 100) == approx((constants * 2 / 300) ** (1 / 7))
    third = 4 * (1 / 2 + 2 * sqrt(2) - 4 * sqrt(3) / 3) / sqrt(2 * pi)
    assert plugin.variance_pilot(2, 5, 3, 100) == approx((third * 4 * 5 / 300**2) ** (1 / 9))
    assert plugin.local_polynomial_bandwidth(1.5, 2, 3, 100, 3) == approx(1.5 * (2 / 300) ** (1 / 9))
