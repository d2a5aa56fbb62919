import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import pytest
import sympy as sp
from pytest import approx

from vsderive.errors import InputError
from vsderive.theory import Kernel, derive
from vsderive.theory.integration import Constant, to_float
from vsderive.theory.symbols import u

# μ₂, R, the efficiency, and Fan and Gijbels' C(0,1), C(0,3), C(1,2), C(2,3).
TABLE = {
    "gaussian": (1, 1 / (2 * sp.sqrt(sp.pi)), [0.9512, 0.77639, 1.16018, 0.88438, 1.00627]),
    "uniform": ("1/3", "1/2", [0.92952, 1.35096, 2.81289, 1.96346, 2.60439]),
    "triangular": ("1/6", "2/3", [0.9859, 1.88818, 3.41795, 2.35773, 2.97493]),
    "epanechnikov": ("1/5", "3/5", [1, 1.71877, 3.24313, 2.27458, 2.89255]),
    "biweight": ("1/7", "5/7", [0.9939, 2.03617, 3.63335, 2.5859, 3.20799]),
    "triweight": ("1/9", "350/429", [0.98668, 2.31217, 3.98665, 2.86881, 3.50332]),
    "tricube": ("35/243", "175/247", []),
}
OWN = [
    ("pi/4*cos(pi*u/2)", (-1, 1)),
    ("(1 + cos(pi*u/2))/4", (-2, 2)),
    ("2/pi*sqrt(1 - u**2)", (-1, 1)),
    ("exp(-Abs(u))/2", None),
    ("1/(exp(u) + 2 + exp(-u))", None),
    ("exp(-u**2)/sqrt(pi)", None),
    ("8/(3*pi*(1 + u**2)**3)", None),
    ("Max(0, 1 - Abs(u))", None),
    ("Piecewise((1/2, Abs(u) < 1))", None),
    ("Min(1, 2 - Abs(u))/3", (-2, 2)),
    ("Piecewise((0.75, Abs(u) < 0.5), (0.25, (u > -1) & (u < 1)), (0, True))", None),
    ("exp(-Abs(u)/sqrt(2))*sin(Abs(u)/sqrt(2) + pi/4)/2", None),
]


@pytest.mark.parametrize("name", TABLE)
def test_published_constants(name):
    kernel, (mu_2, roughness, others) = Kernel.of(name), TABLE[name]
    assert (kernel.moment(0), kernel.moment(1), kernel.moment(2)) == (1, 0, sp.S(mu_2))
    assert kernel.roughness == sp.S(roughness)
    derived = [kernel.efficiency, *(kernel.plugin_constant(*each) for each in [(0, 1), (0, 3), (1, 2), (2, 3)])]
    assert [float(each) for each in derived[: len(others)]] == approx(others, abs=6e-6)


@pytest.mark.parametrize(("text", "support"), OWN)
def test_a_users_kernel_against_quadrature(text, support):
    kernel = Kernel.of(text, support)
    function = sp.lambdify(u, sp.sympify(text, {"u": u}), "mpmath")
    end = mpmath.inf if kernel.support[1] is sp.oo else float(kernel.support[1])
    ends = [each for each in (0, 0.5, 1, 2, 5, 10, 20, 40, 80) if each < end] + [end]
    derived = kernel.moment(2), kernel.roughness, kernel.square_moment(2)
    expected = [2 * mpmath.quad(lambda t, j=j, k=k: t**j * function(t) ** k, ends) for j, k in [(2, 1), (0, 2), (2, 2)]]
    assert list(map(to_float, derived)) == approx(list(map(float, expected)), abs=1e-11)


@pytest.mark.parametrize(
    ("text", "support", "reason"),
    [
        ("1 - u**2", (-1, 1), "integrates to 4/3"),
        ("0.7499*(1 - u**2)", (-1, 1), "not to 1"),
        ("3/4*(1 - u**2)", None, "give support"),
        ("2/pi*sqrt(1 - u**2)", None, "give support"),
        ("exp(u**2)", None, "diverges"),
        ("1/(pi*(1 + u**2))", None, "lacks a moment"),
        ("1/2 + u/4", (-1, 1), "not symmetric"),
        ("1", (0, 1), "symmetric"),
        ("1/(pi*sqrt(1 - u**2))", (-1, 1), "unbounded"),
        ("1/(u**2 - 1/9)**2", (-1, 1), "pole"),
        ("0", (-1, 1), "zero"),
        ("u**5000", (-1, 1), "limit"),
        ("gausian", None, "Did you mean 'gaussian'"),
        ("gaussian", (-1, 1), "support goes with a formula"),
        ("1/2", 1, "pair"),
        ("__import__('os')", None, ""),
    ],
)
def test_what_is_no_kernel_is_refused_with_the_reason(text, support, reason):
    with pytest.raises(InputError, match=reason or None):
        Kernel.of(text, support)


def test_a_missing_moment_is_refused_only_when_it_is_needed():
    student = Kernel.of("2/(pi*(1 + u**2)**2)")
    assert "o(h^2)" in derive("density", kernel=student).explain("bias")
    with pytest.raises(InputError, match="lacks a moment"):
        derive("density", kernel=student, order=4)


@pytest.mark.parametrize(("name", "expected"), [("uniform", 0), ("triangular", 1), ("biweight", 2), ("tricube", 3)])
def test_a_derivative_needs_a_smooth_enough_kernel(name, expected):
    assert derive("density", kernel=name, derivative=expected).structure.variance_order == 2 * expected + 1
    with pytest.raises(InputError, match="not smooth enough"):
        derive("density", kernel=name, derivative=expected + 1)


def test_kernels_of_higher_order():
    normal = Kernel.of("gaussian")
    assert sp.simplify(normal.with_order(4).formula / normal.formula) == (3 - u**2) / 2
    sixth = Kernel.of("epanechnikov").with_order(6)
    assert [sixth.moment(j) for j in (0, 2, 4)] == [1, 0, 0]
    assert derive("nadaraya-watson", kernel=sixth).structure.bias_order == sixth.order == 6


@pytest.mark.parametrize(("degree", "derivative"), [(1, 0), (2, 1), (3, 0), (3, 2)])
def test_an_equivalent_kernel_reproduces_polynomials(degree, derivative):
    equivalent = sp.Poly(Kernel.of("epanechnikov").equivalent(degree, derivative), u)
    antiderivatives = [(equivalent * u**j).integrate() for j in range(degree + 1)]
    assert [each(1) - each(-1) for each in antiderivatives] == [(j == derivative and 1) or 0 for j in range(degree + 1)]


@pytest.mark.parametrize("name", ["gaussian", "triangular"])
def test_a_canonical_kernel_balances_roughness_and_moment(name):
    canonical = Kernel.of(name).canonical()
    assert float(canonical.moment(0)) == approx(1)
    assert float(canonical.roughness) == approx(float(canonical.moment(2)) ** 2)


def test_partial_moments():
    kernel = Kernel.of("epanechnikov")
    assert [kernel.partial_moment(1, c) for c in (0, 1, 3)] == [sp.Rational(3, 16), 0, 0]
    assert float(Kernel.of("gaussian").partial_moment(0, 1.96)) == approx(0.9750021)


def test_a_constant_with_no_closed_form_evaluates_to_any_precision():
    logistic = Kernel.of("1/(exp(u) + 2 + exp(-u))")
    assert abs(logistic.moment(2).evalf(45) - sp.pi**2 / 3).evalf(45) < 1e-40
    assert logistic(0) == sp.Rational(1, 4)


def test_a_kernel_pickles():
    assert pickle.loads(pickle.dumps(Kernel.of("tricube"))).moment(2) == sp.Rational(35, 243)


def test_constants_can_be_evaluated_from_several_threads():
    """1/(1 + u**4) has no entry among the closed forms, and its integral is π/√8."""
    integrals = [Constant(k / (1 + u**4), (u, 0, sp.oo)) for k in range(1, 7)]
    with ThreadPoolExecutor(3) as pool:
        values = list(pool.map(to_float, integrals))
    assert values == approx([k * math.pi / 8**0.5 for k in range(1, 7)], rel=1e-14)
    assert mpmath.mp.dps == 15
