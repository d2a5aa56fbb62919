import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad

from vsderive.codegen import kernel
from vsderive.errors import InputError
from vsderive.generated import KERNELS
from vsderive.numerical import best_bandwidths, equivalent_weights, self_convolution


@pytest.mark.parametrize("p", range(1, 7))
@pytest.mark.parametrize("spread", [0, 10])
def test_the_best_diagonal_bandwidth_is_a_minimum_in_any_units(p, spread):
    random = np.random.default_rng(p)
    alpha = random.normal(size=(12, p)) * np.exp(spread * random.normal(size=p))
    gram = alpha.T @ alpha
    h, risk = best_bandwidths(gram, 2 * np.eye(p), [3.0], np.ones((1, p)), n=100)
    rivals = h * np.exp(random.normal(size=(2000, p)) * np.geomspace(1e-4, 3, 2000)[:, None])
    risks = [np.sum((each**2 @ alpha.T) ** 2, axis=-1) + 0.03 / each.prod(-1) for each in (h, rivals)]
    assert risks[0] == approx(risk, rel=1e-10)
    assert risks[1].min() >= risk * (1 - 1e-12)


@pytest.mark.parametrize("correlation", [-0.9, 0, 0.5, -0.99])
def test_the_best_pair_against_a_grid(correlation):
    gram = np.array([[1, 3 * correlation], [3 * correlation, 9]])
    a, c = np.meshgrid(*[np.geomspace(0.2, 5, 600)] * 2)
    risks = a**4 + 6 * correlation * a**2 * c**2 + 9 * c**4 + 1 / a + 5 / c
    risk = best_bandwidths(gram, 2 * np.eye(2), [1, 5], np.eye(2))[1]
    assert 0.99 * risks.min() < risk <= risks.min()


@pytest.mark.parametrize("gram", [[[1, 0], [0, 0]], [[1, -2], [-2, 4]], [[0, 0], [0, 0]]])
def test_no_minimum_is_reported(gram):
    with pytest.raises(InputError, match="no fixed bandwidths are best"):
        best_bandwidths(gram, 2 * np.eye(2), [1.0], [[1, 1]])


def test_equivalent_weights_solve_each_system_and_flag_the_singular():
    design = np.random.default_rng(0).normal(size=(3, 9, 4))
    design[2, :, 3] = 0
    sums = design.swapaxes(1, 2) @ design
    weights, conditioning = equivalent_weights(sums, 1)
    assert weights[:2] == approx(np.linalg.inv(sums[:2])[:, 1])
    assert (conditioning > 0).tolist() == [True, True, False]
    assert equivalent_weights(sums[0], 1)[0] == approx(weights[0])


@pytest.mark.parametrize("name", [*KERNELS, "fourth order", "cosine"])
def test_self_convolution_against_quadrature(name):
    own = {"fourth order": lambda: kernel("gaussian", order=4), "cosine": lambda: kernel("pi/4*cos(pi*u/2)", (-1, 1))}
    shape = (own[name]().compiled() if name in own else KERNELS[name]).shape
    convolved, width = self_convolution(shape)
    for u in (0.0, -0.37, 1.2, 2.5):
        expected = quad(lambda t, u=u: shape(t) * shape(u - t), -9, 9, points=[-1, 0, 1, u - 1, u, u + 1])[0]
        assert convolved(u / width) / width == approx(expected, abs=1e-12)
