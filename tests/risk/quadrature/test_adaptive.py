import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sympy import (
    Abs,
    E,
    Max,
    Piecewise,
    Rational,
    S,
    asinh,
    cos,
    erf,
    exp,
    floor,
    log,
    nsimplify,
    oo,
    pi,
    sin,
    sqrt,
    symbols,
    tanh,
)

from vsderive.risk.quadrature import NoIntegral, Program, Region, extreme_value, integrate

x, y, z, w = VARIABLES = symbols("x y z w", real=True)
UNIT, LINE, AROUND = [(0, 1)], [(-oo, oo)], [(-1, 1)]
third = Rational(1, 3)


def region(limits):
    return Region({name: (S(low), S(high)) for name, (low, high) in zip(VARIABLES, limits, strict=False)})


KNOWN = {
    "root": (Abs(x - third) ** Rational(2, 5), UNIT, (third**1.4 + (2 * third) ** 1.4) / 1.4, 1e-10),
    "pole at 0": (x ** Rational(-4, 5), UNIT, 5, 1e-6),
    "pole at 1": (1 / sqrt(1 - x), UNIT, 2, 1e-4),
    "far peak": (exp(-((x - 1000) ** 2) * 10**6), LINE, sqrt(pi) / 1000, 1e-8),
    "peak on a floor": (1 + exp(-((x - third) ** 2) * 10**14), UNIT, 1 + sqrt(pi) / 10**7, 1e-10),
    "rational peak": (1 + 1 / (1 + 10**16 * (x - third) ** 2), UNIT, 1 + pi / 10**8, 1e-10),
    "step": (2 - tanh(10**7 * (x - third)) ** 2, UNIT, 1 + Rational(2, 10**7), 1e-10),
    "heavy tails": (1 / (1 + x**2), LINE, pi, 1e-10),
    "tiny unit": (exp(-(x**2) * 10**18), LINE, sqrt(pi) / 10**9, 1e-10),
    "huge unit": (exp(-(x**2) / 10**18), LINE, sqrt(pi) * 10**9, 1e-10),
    "time stamps": ((x - 10**9) ** 2, [(10**9, 10**9 + 1)], third, 1e-10),
    "ratio of tails": (1 / (1 + exp(-(x**2)) / exp(-((x - 1) ** 2))) / (1 + exp(2 * x - 1)), LINE, S.Half, 1e-10),
    "staircase": (floor(10 * x), UNIT, 4.5, 1e-10),
    "many kinks": (Abs(sin(200 * pi * x)), UNIT, 2 / pi, 1e-10),
    "small disc": (Piecewise((2, (x - third) ** 2 + y**2 < 1e-6), (1, True)), AROUND * 2, 4 + pi / 10**6, 1e-7),
    "root on a line": (Abs(x - y) ** (2 * third), UNIT * 2, Rational(9, 20), 1e-7),
    "kink on a circle": (Abs(x**2 + y**2 - 1) * exp(-(x**2) - y**2), LINE * 2, 2 * pi / E, 1e-7),
    "kinks that cross": (Abs(x - y) * Abs(x + y - 1), UNIT * 2, Rational(1, 12), 1e-7),
    "corner pole": (1 / sqrt(x**2 + y**2), UNIT * 2, 2 * asinh(1), 1e-7),
    "ridge": (1 + exp(-(10**6) * (x - y) ** 2), UNIT * 2, 1 + sqrt(pi) / 1000 - 1e-6, 1e-7),
    "correlation": (exp(-(x**2) + 9 * x * y / 5 - y**2), LINE * 2, pi / sqrt(Rational(19, 100)), 1e-7),
    "ball": (Piecewise((1, x**2 + y**2 + z**2 < 1), (0, True)), AROUND * 3, 4 * pi / 3, 1e-4),
    "smooth in four": (exp(-(x**2) - y**2 - z**2 - w**2), AROUND * 4, (sqrt(pi) * erf(1)) ** 4, 1e-6),
    "kink in four": (Abs(x + y + z + w), AROUND * 4, Rational(224, 15), 1e-6),
}


@pytest.mark.parametrize(("integrand", "limits", "truth", "tightness"), KNOWN.values(), ids=KNOWN)
def test_the_bound_holds_and_is_tight(integrand, limits, truth, tightness):
    [found] = integrate({"it": integrand}, region(limits))
    assert abs(found.value - float(truth)) <= found.error <= tightness * float(truth)


@pytest.mark.parametrize(
    ("integrand", "limits", "message"),
    [
        (1 / x, UNIT, "diverges near x = 0"),
        (1 + 1 / (1 - x) / 10**6, UNIT, "diverges near x = 1"),
        (1 / (x - third), UNIT, "diverges near x = 0.33333"),
        (1 / (x - third) ** 2, UNIT, "diverges near x = 0.33333"),
        (1 / sqrt(1 + x**2), [(0, oo)], "diverges as x → ∞"),
        (exp(-x), LINE, "diverges.* as x → -∞"),
        (1 / (x**2 + y**2), UNIT * 2, "diverges near x = 0, y = 0"),
        (1 + 1 / x / 100, UNIT * 3, "diverges near x = 0"),
        (sqrt(x - third), UNIT, "not a real number near x = 0"),
    ],
)
def test_no_number_where_there_is_no_integral(integrand, limits, message):
    with pytest.raises(NoIntegral, match=message):
        integrate({"it": integrand}, region(limits))


@given(st.integers(1, 999), st.integers(1, 9), st.sampled_from([Rational(2, 5), 1, Rational(-1, 5)]))
def test_a_root_and_a_peak_anywhere(place, narrowness, power):
    at, width = Rational(place, 1000), Rational(1, 10**narrowness)
    [found] = integrate({"it": Abs(x - at) ** power + exp(-(((x - 1 + at) / width) ** 2)) / width}, region(UNIT))
    root = (at ** (power + 1) + (1 - at) ** (power + 1)) / (power + 1)
    assert abs(found.value - float(root + sqrt(pi) / 2 * (erf(at / width) + erf((1 - at) / width)))) <= found.error


@given(st.decimals(-5, 5, places=3).map(float), st.decimals(0, 5, places=3).map(float))
def test_an_enclosure_holds_every_value(start, width):
    formulas = [sin(3 * x) * cos(x), x**3 - 1 / x, x**-2, exp(x) * log(1 + x**2), Max(x, 0) ** third, erf(x) - Abs(x)]
    program = Program([*formulas, Piecewise((x, (x < 1) & (x >= -2)), (-(x**2), True))], region([(-10, 10)]))
    lower, upper = program.enclose(np.array([[start]]), np.array([[start + width]]))
    values = program(np.linspace(start, start + width, 101)[None])
    assert ((lower - 1e-300 <= values) & (values <= upper + 1e-300) | ~np.isfinite(values)).all()


@pytest.mark.parametrize(
    ("expression", "limits", "least", "greatest"),
    [
        (2 + sin(7 * x) * cos(5 * y), UNIT * 2, 1, 3),
        (1 + exp(-(10**14) * (x - third) ** 2), UNIT, 1, 2),
        (Abs(x - third) ** Rational(2, 5), UNIT, 0, (2 / 3) ** 0.4),
        (1 / sqrt(1 - x), UNIT, 1, np.inf),
        (1 / (1 + x**2), LINE, 0, 1),
        (2 + tanh(x), LINE, 1, 3),
        (Piecewise((x + 1, x < third), (x, True)), UNIT, 1 / 3, 4 / 3),
    ],
)
def test_extremes(expression, limits, least, greatest):
    found = [extreme_value(expression, region(limits), {}, upper).value for upper in (False, True)]
    assert found == approx([least, greatest], rel=1e-8)


@pytest.mark.parametrize(
    "bowl",
    [
        (x - 0.3) ** 2 + (y - 0.6) ** 2,
        x**2 - 0.6 * x + 0.09 + (y - 0.6) ** 2 + (x - 0.3) * (y - 0.6),
        (abs(x - 0.25) + abs(y - 0.7)) ** 2,
        x**2 + (y - 1) ** 2,
    ],
    ids=str,
)
def test_a_faint_pole_at_a_point_diverges_and_a_weaker_one_does_not(bowl):
    square, bowl = region([(0, 1), (0, 1)]), nsimplify(bowl)
    with pytest.raises(NoIntegral, match="diverges"):
        integrate({"it": 1 + Rational(1, 10**9) / bowl}, square)
    [found] = integrate({"it": 1 + Rational(1, 10**9) / sqrt(bowl)}, square)
    assert 1 < found.value < 1 + 1e-8
