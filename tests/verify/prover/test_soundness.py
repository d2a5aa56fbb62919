"""Random expressions: whatever the methods return must agree with direct numerical evaluation."""

import mpmath
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from vsderive.verify.prover import Context, closed_form, simplified, split_cases
from vsderive.verify.prover.algebra.cases import Case, _on_question
from vsderive.verify.prover.core import NEGATIVE
from vsderive.verify.prover.core.notes import Question

x, y = sp.symbols("x y", real=True)
h = sp.Symbol("h", positive=True)
n = sp.Symbol("n", integer=True, nonnegative=True)
k, t = sp.Symbol("k", integer=True), sp.Symbol("t", real=True)
quick = settings(max_examples=20, derandomize=True, deadline=None, database=None)
small = st.integers(-3, 3)
fractions = st.builds(sp.Rational, st.integers(-9, 9), st.sampled_from([1, 2, 3]))

UNARY = [
    sp.Abs,
    sp.sin,
    sp.atan,
    sp.erfc,
    lambda e: sp.cos(e / 2),
    lambda e: sp.exp(sp.sin(e) / 3),
    lambda e: (e**2) ** sp.Rational(1, 3),
    lambda e: sp.log(1 + e**2),
    lambda e: sp.sqrt(h + sp.Abs(e)),
    lambda e: h ** sp.atan(e),
    lambda e: sp.gamma(2 * h + 1) / sp.gamma(h) * e,
]
BINARY = [sp.Add, sp.Mul, lambda a, b: a - 2 * b, lambda a, b: a / (1 + b**2)]
expressions = st.recursive(
    st.sampled_from([x, y, h, x - 1, x * y, (-1) ** n, sp.pi / 3]),
    lambda inner: (
        st.builds(lambda f, e: f(e), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: f(a, b), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=4,
)


def assert_close(first, second):
    assert abs(complex(sp.N(first, 30)) - complex(sp.N(second, 30))) < 1e-9 * (1 + abs(complex(sp.N(second))))


@quick
@given(expressions, fractions, fractions, st.integers(0, 3))
def test_normal_form_keeps_the_value(expression, a, b, count):
    point = {x: a + sp.Rational(1, 7), y: b + sp.Rational(1, 11), h: sp.Rational(5, 7), n: count}
    assert_close(simplified(expression, Context()).subs(point), expression.subs(point))


@quick
@given(small, small, st.integers(0, 2), st.sampled_from(range(6)), st.integers(0, 1))
def test_closed_form_of_a_sum_holds_from_the_empty_sum_on(a, b, power, kind, low):
    factor = [
        sp.binomial(n, k) * sp.Rational(b, 2) ** k,
        sp.binomial(n, k) * (-1) ** k / (k + 1 + abs(b)),
        sp.binomial(n, k) * sp.binomial(n + abs(b), k),
        sp.Rational(b or 5, 2) ** k,
        1 / ((k + 1) * (k + 2 + abs(b))),
        sp.Abs(k - n + b),
    ][kind]
    term = (k + a) ** power * factor
    value = closed_form(sp.Sum(term, (k, low, n)), Context())
    for count in range(4):
        assert_close(value.subs(n, count).doit(), sum(term.subs({k: j, n: count}) for j in range(low, count + 1)))


@quick
@given(small, st.integers(0, 2), st.sampled_from(range(6)), small, st.integers(1, 4))
def test_closed_form_of_an_integral_agrees_with_quadrature(a, power, kind, low, length):
    factor = [
        sp.Abs(t - a),
        sp.exp(a * t - t**2),
        1 / (t**2 + a * t + 5),
        sp.exp(-t) * sp.sin(a * t + 1),
        sp.Max(t**2, a),
        1 / sp.sqrt(t**2 + a * t + 5),
    ][kind]
    integrand = t**power * factor
    value = closed_form(sp.Integral(integrand, (t, low, low + length)), Context())
    kinks = [side * abs(a) ** 0.5 for side in (1, -1)]
    points = sorted({*range(low, low + length + 1), *(each for each in kinks if low < each < low + length)})
    assert not value.has(sp.Integral)
    assert_close(value, mpmath.quad(sp.lambdify(t, integrand, "mpmath"), points))


@quick
@given(fractions, fractions, st.sampled_from([sp.Abs(x - y), sp.sign(x) * y, sp.Max(x, y, 1), sp.Heaviside(x * y)]))
def test_cases_cover_every_point(a, b, expression):
    point = {x: a, y: b}
    cases = split_cases(expression, Context())
    values = [part.subs(point) for part, known in cases if all(fact.subs(point) for fact in known.facts)]
    assert expression.subs(point) in values


def test_sign_of_a_constant_survives_cancellation():
    # log(erf(30)) is about -erfc(30), which is below -1e-393.
    number = sp.log(sp.erf(30)) + sp.Rational(1, 10**500)
    assert Context().signs(number) == NEGATIVE


def test_split_of_a_nonpositive_quantity_keeps_its_zero():
    cases = _on_question(Case(x, Context().assuming(x <= 0)), [Question(x, weak=True)])
    assert sp.S.Zero in [case.expression for case in cases]


def test_no_split_on_a_quantity_that_may_have_no_value():
    assert _on_question(Case(x + y, Context()), [Question(sp.sqrt(x) - y, weak=False)]) is None


def test_fact_may_tie_a_sine_to_its_angle():
    context = Context().assuming(x - sp.sin(x) >= 0)
    assert not context.is_empty()
    assert context.is_nonnegative(x + 1)
