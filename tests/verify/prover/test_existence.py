"""Convergence, infinity and empty ranges, with no numerical guard. The claims are model-written and model-labelled."""

import pytest

from tests.verify.claims import each, goal_of, is_not_proved, proof_of
from vsderive.verify.prover import diverges, exists


@each("""
    Integral(exp(-x**4), (x, 0, oo)) < oo
    Integral(sin(x)/x**(3/2), (x, 0, oo)) < oo
    Integral(cos(x)/log(2 + x), (x, 0, oo)) < oo
    Integral(floor(x)*exp(sin(x)), (x, 0, 7)) < oo
    Integral(1/sqrt(x + x**5), (x, 0, oo)) < oo
    Integral(x**(a - 1)/(1 + x + x**2), (x, 0, oo)) < oo | a: (0, 2)
    Integral(exp(x*y*sin(x)), (x, 0, 1), (y, 0, 1)) < oo
    Integral(exp(x)/Abs(x - 1)**(1/3), (x, 0, 2)) < oo
    Integral(f(x)/sqrt(x), (x, 0, oo)) > 0 | f: positive function
    Sum(log(k)/k**2, (k, 1, oo)) < oo
    Sum((-1)**k/sqrt(k + log(k)), (k, 2, oo)) > -oo
    Product(1 + 1/k**3, (k, 1, oo)) < oo
    Integral(f(x)/(1 + x**2), (x, a, b)) < oo | f: real function; a, b: real
    Sum(1/(k*log(k)), (k, 2, oo)) == oo
    Integral(log(x)/x, (x, 0, 1)) == -oo
    Integral(1/x + f(x), (x, 0, 1)) >= oo | f: positive function
    Limit(Sum(1/k, (k, 1, n)), n, oo) == oo
    Integral(exp(-x**4), (x, 0, a**2 + 1)) > 0 | a: real
    Sum(k, (k, m, n)) == (n + m)*(n - m + 1)/2 | m, n: integer
    Limit(Sum(Indicator(k/n <= t), (k, 1, n))/n, n, oo) == t | t: [0, 1]
""")
def test_is_proved(line):
    assert proof_of(line) is not None


@each("""
    Integral(x*cos(x**2), (x, 0, oo))**2 >= 0
    Limit(cos(log(x)), x, oo)**2 >= 0
    Limit(f(x)*sin(1/x), x, 0)**2 >= 0 | f: positive function
    Sum(1/sqrt(k), (k, 1, oo)) < Sum(3/sqrt(k), (k, 1, oo))
    Sum(1/k**s, (k, 1, oo)) > 0 | s: positive
    Integral(1/(x - 1)**2, (x, 0, 3)) < oo
    Integral(exp(x)/(x - 1), (x, 0, 2)) < oo
    Integral(1/(x - 1), (x, 0, 2)) == oo
    Integral(f(x)/x, (x, 0, 1)) > 0 | f: positive function
    Integral(f(x)/x, (x, -1, 1))**2 >= 0 | f: positive function
    Integral(f(x)/(x - 2)**2, (x, -oo, oo)) > 0 | f: positive function
    Sum((-1)**k*f(1/k), (k, 1, oo))**2 >= 0 | f: positive function
    Integral(K(u) + u/(1 + u**2), (u, -oo, oo)) == 1 | K: kernel
    Integral(f(x)**2, (x, 0, 1)) < oo | f: density on (0, 1)
    Integral(f(x) + 1, (x, 0, oo)) > 0 | f: positive function
    Integral(Integral(1/y, (y, 0, 1))*x, (x, -1, 1)) == 0
    Integral(1/x, (x, 0, 1)) <= Integral(1/x, (x, 0, 1)) + 1
    Integral(Abs(cos(x))/x, (x, 1, oo)) < oo
    Sum(cos(k*x)/k, (k, 1, oo)) < oo | x: real
    Product(1 + 1/k, (k, 1, oo)) < oo
    Integral(f(x)**2, (x, -oo, oo)) < oo | f: density on (-oo, oo)
    Integral(1/x, (x, 0, 1)) == -oo
    Integral(1/x, (x, 0, a)) == oo | a: nonnegative
    Integral(f(x), (x, 0, a**2)) > 0 | f: positive function; a: real
    Sum(x(k), (k, 1, n)) > 0 | x: positive sequence; n: nonnegative integer
    Sum(2, (i, 1, n)) == 2*Abs(n) | n: integer
""")
def test_is_not_proved(line):
    assert is_not_proved(line)


def test_an_integral_of_a_declared_function_is_granted_in_so_many_words():
    proof = proof_of("Integral(2*f(x), (x, 0, oo)) >= Integral(f(t), (t, 0, oo)) | f: positive function")
    assert "Integral(f(t), (t, 0, oo)) exists." in [sentence for step in proof.walk() for sentence in step.assumes]


def test_a_reversed_sum_names_its_convention():
    (sentence,) = proof_of("Sum(1, (i, 1, n)) == Max(n, 0) | n: integer").assumes
    assert sentence.endswith("is empty.")


@pytest.mark.parametrize(("power", "is_finite"), [("1", False), ("1/2", False), ("2", True)])
def test_existence_and_divergence_exclude_each_other(power, is_finite):
    goal = goal_of(f"Sum(1/(k*log(k)**({power})), (k, 2, oo)) < oo")
    assert (exists(goal.lhs, goal.context) is not None) == is_finite
    assert (diverges(goal.lhs, goal.context) is None) == is_finite


@each("""
    Integral(tan(x), (x, 0, pi)) < oo
    Integral(1/sin(x)**2, (x, 1, 4)) < oo
""")
def test_a_pole_within_the_range_diverges(line):
    goal = goal_of(line)
    assert diverges(goal.lhs, goal.context) is not None
