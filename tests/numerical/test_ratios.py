"""η* against a general-purpose minimiser."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import minimize

from vsderive.numerical import optimal_ratios
from vsderive.theory import derive, substitute

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning:vsderive")
CENTRED = {"type": "eq", "fun": np.sum}


@np.errstate(all="ignore")
def best_of(objective, constraints, p, random):
    runs = [minimize(objective, random.normal(size=p), constraints=constraints, tol=1e-12) for _ in range(5)]
    return min(run.fun for run in runs if run.success)


@pytest.mark.parametrize("p", range(2, 7))
def test_with_shared_signs_nothing_beats_eta_star(p):
    random, formula = np.random.default_rng(p), derive("nadaraya-watson", p).eta_star
    for alpha in np.exp(random.normal(size=(3, p))) * random.choice([-1, 1]):
        found = best_of(lambda t, alpha=alpha: np.log(abs(alpha @ np.exp(2 * t))), [CENTRED], p, random)
        # With f = 1, αᵢ is m's second derivative along axis i.
        m = sum(each * sp.Symbol(f"x_{axis}") ** 2 / 2 for axis, each in enumerate(alpha))
        eta = np.array(substitute(formula, {"f": 1, "sigma2": 3, "m": m}), float).ravel()
        assert eta.sum() == approx(1)
        assert 3.0 ** (eta - 1 / p) == approx(optimal_ratios(alpha))
        assert abs(alpha @ optimal_ratios(alpha) ** 2) == approx(np.exp(found))


@pytest.mark.parametrize("p", range(2, 7))
def test_with_mixed_signs_the_bias_is_zero_nearest_to_equal_bandwidths(p):
    random = np.random.default_rng(p)
    alphas = np.exp(2 * random.normal(size=(4, p))) * np.c_[np.ones(4), -np.ones(4), random.choice([-1, 1], (4, p - 2))]
    for alpha, ratios in zip(
        [*alphas, tied := np.r_[300, -np.ones(p - 1)]], optimal_ratios([*alphas, tied]), strict=True
    ):

        def imbalance(t, alpha=alpha):
            return np.log(np.maximum(alpha, 0) @ np.exp(2 * t)) - np.log(np.maximum(-alpha, 0) @ np.exp(2 * t))

        t = np.log(ratios)
        assert (imbalance(t), t.sum()) == approx((0, 0), abs=1e-7)
        assert t @ t <= best_of(lambda t: t @ t, [CENTRED, {"type": "eq", "fun": imbalance}], p, random) + 1e-7


sizes = st.sampled_from([0.0, 1.0]) | st.floats(1e-3, 1e3)
alphas = st.lists(st.builds(lambda size, sign: size * sign, sizes, st.sampled_from([1, 1, -1])), min_size=1, max_size=6)


@given(alphas, st.floats(1, 20), st.sampled_from([1e-200, -1, 1e200]))
def test_within_a_bound_no_other_ratios_have_less_bias(alpha, bound, units):
    alpha = np.array(alpha)
    ratios = optimal_ratios(alpha, bound)
    assert ratios.prod() == approx(1)
    assert ratios.max() / ratios.min() <= bound * (1 + 1e-9)
    rivals = bound ** np.clip(np.random.default_rng(0).uniform(-0.5, 1.5, (3000, len(alpha))), 0, 1)
    rivals /= rivals.prod(1, keepdims=True) ** (1 / len(alpha))
    bias = abs(alpha @ ratios**2)
    assert bias <= np.abs(rivals**2 @ alpha).min() + 1e-7 * abs(alpha).sum()
    assert abs(alpha @ optimal_ratios(alpha * units, bound) ** 2) == approx(bias, abs=1e-7 * abs(alpha).sum())


def test_degenerate_cases():
    ratios = optimal_ratios([[[0, 0, 0], [0, 1, 4]], [[0, 1, -16], [np.nan, 1, 1]]])
    np.testing.assert_allclose(ratios, [[[1, 1, 1], [np.inf, 0, 0]], [[1, 2, 0.5], [np.nan] * 3]])
    assert optimal_ratios([0, 1], max_ratio=4) == approx([2, 0.5])
    assert optimal_ratios([1, -2, 1]) == approx([1, 1, 1])
    assert optimal_ratios(np.empty((0, 3))).shape == (0, 3)
