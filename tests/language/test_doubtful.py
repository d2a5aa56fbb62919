"""Constants on which sympy's floating point takes the wrong side."""

import pytest

import vsderive as vd

NEGATIVE = "(log(erf(30)) + 10**-500)"  # the logarithm is -2.6e-393
FAR_BELOW = "(log(erf(300)) + exp(-100000))"  # about -exp(-90000), past any precision tried
PEAK = "Integral(exp(-10000*(t - 1000)**2), (t, -oo, oo))"  # sqrt(pi)/100 = 0.0177


@pytest.mark.parametrize("c", [NEGATIVE, FAR_BELOW])
@pytest.mark.parametrize(
    "claim",
    [
        "sign(c) == 1",
        "Abs(c) == c",
        "Abs(c) <= c",
        "sqrt(c**2) == c",
        "sqrt(c)**2 == c",
        "Max(c, 0) <= c",
        "floor(c) >= 0",
    ],
)
def test_what_holds_only_for_a_positive_constant_is_not_proved(claim, c):
    assert vd.check(claim, define={"c": c}, time_limit=1).verdict != "proved"


@pytest.mark.parametrize(
    ("left", "right", "wrong"),
    [
        ("floor(erf(30))", "0", "1"),
        ("floor(tanh(1000))", "0", "1"),
        ("sign(acos(tanh(500)) - 10**-600)", "1", "-1"),
        ("sign(besselj(0, 2.404825557695772768621631879327))", "-1", "1"),
        (f"floor(100*{PEAK})", "1", "0"),
        (f"Max({PEAK}, 1/100)", "sqrt(pi)/100", "1/100"),
        (f"Piecewise((1, {PEAK} > 1/100), (0, True))", "1", "0"),
        (f"sqrt(({PEAK} - 1/100)**2)", "(sqrt(pi) - 1)/100", "(1 - sqrt(pi))/100"),
    ],
)
def test_reading_settles_nothing_by_floating_point(left, right, wrong):
    assert vd.check(f"{left} == {right}", time_limit=3).verdict in ("proved", "supported")
    assert vd.check(f"{left} == {wrong}").verdict == "refuted"
