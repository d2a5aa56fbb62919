import pickle

import numpy as np
import pytest
import sympy as sp
from pytest import approx

from vsderive.codegen import compile_estimator, compile_expression, kernel
from vsderive.errors import InputError
from vsderive.generated import KERNELS

x, y = sp.symbols("x y", real=True)
pytestmark = pytest.mark.filterwarnings("error")


def test_a_constant_has_the_shape_of_the_input():
    assert compile_expression(sp.Rational(1, 4), [x, y])(np.ones((2, 1)), np.ones(3)).tolist() == [[0.25] * 3] * 2


def test_a_branch_that_is_not_taken_does_not_warn():
    function = compile_expression(sp.Piecewise((1 / x, (x > 0) & (y > 0)), (0, True)), [x, y])
    assert pickle.loads(pickle.dumps(function))([0, 2], 1).tolist() == [0, 0.5]


def test_functions_and_derivatives_can_be_arguments():
    m = sp.Function("m")(x)
    assert compile_expression([m.diff(x) / m, sp.erf(x) * sp.sqrt(10**41)], [x, m, m.diff(x)])(0, 2, 3) == (1.5, 0)


@pytest.mark.parametrize("name", ["lambda", "numpy", "step0", "abs", "x=print(1)", "σ"])
def test_no_name_reaches_the_source_unless_it_is_harmless(name):
    symbol = sp.Symbol(name, real=True)
    function = compile_expression(abs(symbol) + sp.exp(symbol + y) * (symbol + y), [symbol, y])
    assert function(-1, 1) == 1
    assert "print" not in function.source


def test_what_cannot_be_compiled_is_refused():
    for expr in (x + y, sp.Function("g")(x), sp.Integral(x * y, (y, 0, 1)), sp.DiracDelta(x)):
        with pytest.raises(InputError):
            compile_expression(expr, [x])


def evaluate(estimator, at, h, X, Y):
    shape = KERNELS["gaussian"].shape
    values = []
    for each in estimator.averages:
        U = (X - at) / (each.scale * h)
        weights = shape.derivative(sum(each.derivative))(U) * U ** sum(each.power) / (each.scale * h)
        values.append(np.mean(weights * (1 if each.response is None else estimator.responses[each.response](Y))))
    return np.array(values), estimator.combine(*values, h, at) if estimator.placed else estimator.combine(*values)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    return random.random(50), random.normal(size=50)


def test_a_derivative_of_averages_is_the_slope_of_the_estimate(data):
    text = "avg(Y*U**2 + exp(Y), 2*h)/avg(1)"
    plain, slope = compile_estimator(text), compile_estimator(f"diff({text}, x, 2)")
    left, middle, right = (evaluate(plain, at, 0.2, *data)[1] for at in (0.4999, 0.5, 0.5001))
    assert evaluate(slope, 0.5, 0.2, *data)[1] == approx((left - 2 * middle + right) / 1e-8, rel=1e-5)


def test_a_compiled_local_polynomial_and_its_gradient(data):
    X, Y = data
    estimator = pickle.loads(pickle.dumps(compile_estimator("local-polynomial", degree=3, derivative=2)))
    values, estimate = evaluate(estimator, 0.5, 0.2, X, Y)
    fit = np.polynomial.polynomial.polyfit(X - 0.5, Y, 3, w=np.exp(-(((X - 0.5) / 0.2) ** 2) / 4))
    assert estimate == approx(2 * fit[2])
    steps = 1e-6 * np.eye(len(values))
    slopes = [
        (estimator.combine(*values + step, 0.2, 0) - estimator.combine(*values - step, 0.2, 0)) / 2e-6 for step in steps
    ]
    assert estimator.gradient(*values, 0.2, 0) == approx(slopes, rel=1e-5)


@pytest.mark.parametrize(
    ("text", "support", "function"),
    [
        ("pi/4*cos(pi*u/2)", (-1, 1), lambda u: np.pi / 4 * np.cos(np.pi * u / 2) * (abs(u) < 1)),
        ("2/pi*sqrt(1 - u**2)", (-1, 1), lambda u: 2 / np.pi * np.sqrt(np.maximum(1 - u**2, 0))),
        ("exp(-Abs(u))/2", None, lambda u: np.exp(-abs(u)) / 2),
        ("Min(1, 2 - Abs(u))/3", (-2, 2), lambda u: np.clip(2 - abs(u), 0, 1) / 3),
        ("(3 - u**2)*exp(-u**2/2)/sqrt(8*pi)", None, lambda u: (3 - u**2) * np.exp(-(u**2) / 2) / np.sqrt(8 * np.pi)),
    ],
)
def test_a_users_kernel_is_compiled_to_rounding_error(text, support, function):
    compiled = pickle.loads(pickle.dumps(kernel(text, support).compiled()))
    u = np.random.default_rng(0).normal(size=3000) * np.repeat([0.5, 2, 20], 1000)
    assert np.abs(compiled(u) - function(u)).max() < 3e-14
    assert len(compiled.shape.coefficients) < 120


def test_a_formula_compiles_to_the_built_in_kernel_that_it_spells():
    own, built_in = kernel("15/16*(1 - u**2)**2", (-1, 1)).compiled(), KERNELS["biweight"]
    assert (own.shape, own.moments, own.plugin_constants) == (
        built_in.shape,
        built_in.moments,
        built_in.plugin_constants,
    )
