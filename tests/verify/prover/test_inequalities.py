import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from tests.verify.claims import each, is_not_proved, proof_of
from vsderive.verify.prover import Context, Goal, prove, strategy
from vsderive.verify.prover.core import search
from vsderive.verify.prover.inequalities.series import by_power_series
from vsderive.verify.prover.inequalities.stirling import _with_remainder


@pytest.fixture
def unpruned(monkeypatch):
    """Sample points only prune the search. Without them, each method must stand on its own argument."""
    monkeypatch.setattr(search, "sampled", lambda gap, context: [])
    monkeypatch.setattr(strategy, "EFFORT", 40)


@each("""
    (k - 2)*(k - 3) >= 0 | k: integer
    (a*h**2 + b*g**2)**2 + 1/(h*g) >= 3*(a*b)**(1/3) | a, b, g, h: positive
    Sum(1/k**2, (k, n + 1, oo)) < 1/n | n: positive integer
    Sum(k**p, (k, 1, n)) >= n**(p + 1)/(p + 1) | n: positive integer; p: positive
    factorial(n) >= sqrt(2*pi*n)*(n/E)**n | n: positive integer
    harmonic(n) > log(n) + EulerGamma | n: positive integer
    Integral(f(x)*log(f(x)/g(x)), (x, 0, 1)) >= 0 | f, g: density on (0, 1)
    (x.T*y)**2 <= (x.T*A*x)*(y.T*A**-1*y) | x, y: vector p; A: positive definite p x p
    Sum((x(i) - Sum(x(j), (j, 1, n))/n)**2, (i, 1, n)) <= Sum(x(i)**2, (i, 1, n)) | x: sequence; n: positive integer
    1/(1 - x) >= 1 + x | x: real | Abs(x) < 1
    factorial(n) <= n**n | n: positive integer
    exp(x) >= 1 + x | x: real
    exp(x) >= 1 + x + x**2/2 + x**3/6 | x: real
    sin(x) < x | x: positive
    cos(x) >= 1 - x**2/2 | x: real
    sin(x) >= 2*x/pi | x: [0, pi/2]
    tan(x) > x | x: (0, pi/2)
    log(x) <= x - 1 | x: positive
    log(1+x) >= 2*x/(2+x) | x: nonnegative
    x*log(x) >= -1/E | x: positive
    (1+x)**n >= 1 + n*x | x: [-1, oo); n: positive integer
    a*b <= a**p/p + b**q/q | a, b: positive; p, q: (1, oo) | 1/p + 1/q == 1
    a**t*b**(1-t) <= t*a + (1-t)*b | a, b: positive; t: [0, 1]
    (a+b+c)/3 >= (a*b*c)**(1/3) | a, b, c: positive
    a**4+b**4+c**4+d**4 >= 4*a*b*c*d | a, b, c, d: real
    a/(b+c) + b/(a+c) + c/(a+b) >= 3/2 | a, b, c: positive
    (a+b+c)*(1/a+1/b+1/c) >= 9 | a, b, c: positive
    sqrt((a+x)**2+(b+y)**2) <= sqrt(a**2+b**2)+sqrt(x**2+y**2) | a, b, x, y: real
    Abs(a+b+c) <= Abs(a)+Abs(b)+Abs(c) | a, b, c: real
    sqrt(a+b) <= sqrt(a)+sqrt(b) | a, b: nonnegative
    (a+b)**2 <= (1+e)*a**2 + (1+1/e)*b**2 | a, b: real; e: positive
    p*log(p/q) + (1-p)*log((1-p)/(1-q)) >= 2*(p-q)**2 | p, q: (0, 1)
    log(1-p+p*exp(t)) - p*t <= t**2/8 | p: (0, 1); t: real
    erfc(x) <= exp(-x**2) | x: nonnegative
    erfc(x/sqrt(2))/2 >= x/(1+x**2)*exp(-x**2/2)/sqrt(2*pi) | x: positive
    exp(t*x+(1-t)*y) <= t*exp(x)+(1-t)*exp(y) | x, y: real; t: [0,1]
    factorial(n) >= 2**(n-1) | n: positive integer
    2**n >= n**2 | n: integer [4, oo)
    binomial(2*n, n) <= 4**n | n: positive integer
    Sum(1/k**2, (k,1,n)) <= 2 - 1/n | n: positive integer
    Sum(1/k**2, (k,1,n)) < 2 | n: positive integer
    Sum(1/k, (k,1,n)) > log(n+1) | n: positive integer
    Sum(x(i), (i,1,n))**2 <= n*Sum(x(i)**2, (i,1,n)) | x: real function; n: positive integer
    Product(x(i), (i,1,n))**(1/n) <= Sum(x(i), (i,1,n))/n | x: positive function; n: positive integer
    Integral(f(x)*g(x), (x,0,1))**2 <= Integral(f(x)**2, (x,0,1))*Integral(g(x)**2, (x,0,1)) | f, g: real function
    Integral(x*f(x), (x,a,b))**2 <= Integral(x**2*f(x), (x,a,b)) | a, b: real; f: density on (a, b) | a < b
    exp(Integral(g(x), (x,0,1))) <= Integral(exp(g(x)), (x,0,1)) | g: real function
    Abs(Integral(g(x), (x,0,1))) <= Integral(Abs(g(x)), (x,0,1)) | g: real function
    B*h**4 + V/(n*h**p) >= (p+4)/4*(4*B/p)**(p/(p+4))*(V/n)**(4/(p+4)) | B, V, h: positive; n, p: positive integer
    tanh(x) <= x | x: nonnegative
    exp(x) <= 1 + x + x**2 | x: [-1, 1.79]
    exp(x) > x**2 | x: nonnegative
    x**4*y**2 + x**2*y**4 + 1 >= 3*x**2*y**2 | x, y: real
    Trace(A.T*A) >= 0 | A: matrix n x p
    Trace(A*B) > 0 | A, B: positive definite p x p
    x.T*A**-1*x >= 0 | A: positive definite p x p; x: vector p
    x - 1 < floor(x) | x: real
    a*b <= 1/4 | a, b: nonnegative | a + b == 1
    exp(pi) > pi**E
    Integral(exp(-x**2), (x,0,1)) < 3/4
    a/b < (a+c)/(b+c) | a, b, c: positive | a < b
    1/(1+exp(-x))*(1-1/(1+exp(-x))) <= 1/4 | x: real
    x + y <= sqrt(2) | x, y: real | x**2 + y**2 <= 1
    3*x + 4*y <= 5 | x, y: real | x**2 + y**2 <= 1
    x + y <= 2 | x, y: positive | x**3 + y**3 == 2
    Trace(A)*Trace(A**-1) >= p**2 | A: positive definite p x p
    Determinant(A)**(1/p) <= Trace(A)/p | A: positive definite p x p
    Trace(B**-1*A) - p + log(Determinant(B)/Determinant(A)) >= 0 | A, B: positive definite p x p
    Trace(X*(X.T*X + c*Identity(p))**-1*X.T) <= p | X: matrix n x p; c: positive
    Sum(x(i)**2, (i, 1, n)) <= Sum(Abs(x(i)), (i, 1, n))**2 | x: sequence; n: positive integer
    Sum(x**k/factorial(k), (k, 0, n)) <= exp(x) | x: nonnegative; n: positive integer
    gamma(x)*gamma(x + 2) >= gamma(x + 1)**2 | x: positive
    polygamma(1, x) > 1/x | x: positive
    gamma((x + y)/2)**2 <= gamma(x)*gamma(y) | x, y: positive
    1 - cos(x) >= 2*x**2/pi**2 | x: [0, pi]
    Integral(Abs(f(x) - g(x)), (x, 0, 1)) <= 2 | f, g: density on (0, 1)
    log(x) <= x**a/(a*E) | x, a: positive
""")
def test_a_textbook_inequality_is_proved(line):
    assert proof_of(line) is not None


@pytest.mark.parametrize(
    ("line", "method"),
    [
        ("x**4 - 3*x**2 + x + 4 > 0 | x: real", "Sturm sequence"),
        ("x**2 + y**2 + z**2 >= x*y + y*z + z*x | x, y, z: real", "sum of squares"),
        ("B*h**4 + V/h >= 5/4*(4*B)**(1/5)*V**(4/5) | B, V, h: positive", "the AM-GM inequality"),
        ("exp(x) + sin(5*x) > 0.1 | x: [0, 2]", "interval subdivision"),
        ("exp(x) - 1 - x <= x**2/2*exp(x) | x: nonnegative", "monotonicity"),
    ],
)
def test_the_proof_names_its_method(line, method):
    assert method in [step.method for step in proof_of(line).walk()]


@pytest.mark.parametrize("is_fine", [False, True])
@pytest.mark.parametrize("x", [sp.Rational(1, 10), sp.Rational(7, 3), sp.Integer(40)])
def test_stirlings_remainder_lies_within_its_bounds(x, is_fine):
    y = sp.Symbol("y", positive=True)
    for call in (sp.gamma(y), sp.factorial(y), sp.loggamma(y), sp.harmonic(y), *(sp.polygamma(m, y) for m in range(6))):
        gaps = [(_with_remainder(call, fraction, is_fine) - call).subs(y, x).evalf(40) for fraction in (0, 1)]
        assert gaps[0] * gaps[1] < 0


@pytest.mark.parametrize(("divisor", "is_true"), [(6, True), (7, False)])
def test_series_are_compared_term_by_term(divisor, is_true):
    x = sp.Symbol("x", positive=True)
    goal = Goal.sign(x * sp.exp(x**2 / divisor) - sp.sinh(x), False, Context())
    methods = [by_power_series, *strategy.INEQUALITY_METHODS]
    proof = search.Search.deepening(goal, methods, [2], 200, prove)
    assert (proof is not None and proof.method == "series comparison") == is_true


@each("""
    exp(x) > 1 + x | x: real
    1/x >= 1 | x: [-1, 1]
    tan(x) >= x | x: [0, 3]
    x - 1/(x - 1) >= 0 | x: [0, 3]
    x*(1 - x) > 0 | x: (0, 1]
    x**2 + y**2 > 2*x*y | x, y: positive
    x**4 - 3*x**2 + x + 3.51 >= 0 | x: real
    a*x**2 + b*x + c >= 0 | a, b, c, x: real | b**2 <= 4*a*c
    (a + b + c)/3 >= 1.001*(a*b*c)**(1/3) | a, b, c: positive
    a**t*b**(1 - t) <= t*a + (1 - t)*b | a, b: positive; t: [0, 2]
    x**3 + y**3 + z**3 >= 3*x*y*z | x, y, z: real
    sqrt(x**2 + 1) <= -x - 1 + 2*Abs(x) | x: real
    sqrt(x + 1) >= x | x: nonnegative
    (1 + x)**r >= 1 + r*x | x, r: positive
    2**n >= n**2 | n: positive integer
    1/(n - 3) <= 0 | n: positive integer
    Integral(f(x), (x, a, b)) >= 0 | f: positive function; a, b: real
    Integral(f(x), (x, 0, 2))**2 <= Integral(f(x)**2, (x, 0, 2)) | f: real function
    Integral(f(x), (x, 0, 1))**3 <= Integral(f(x)**3, (x, 0, 1)) | f: real function
    Trace(A*B*C) >= 0 | A, B, C: positive definite p x p
    Integral(f(x)**2, (x, 0, 2)) >= 1 | f: density on (0, 2)
    Trace(A*B)**2 <= Trace(A*A)*Trace(B*B) | A, B: matrix p x p
    Sum(1/k**2, (k, n, oo)) < 1/n | n: positive integer
    polygamma(0, x) > log(x) - 1/(2*x) | x: positive
    (k - 2)*(k - 4) >= 0 | k: integer
    k**3 + 1000 > 0 | k: integer
    Trace(A*A) >= 0 | A: matrix p x p
    Determinant(X.T*X) > 0 | X: matrix n x p
    x + y < sqrt(2) | x, y: real | x**2 + y**2 <= 1
    x + y <= sqrt(2) | x, y: real | x**2 + y**2 >= 1
    sin(x)*exp(x) - x*(pi - x)*2 >= 0 | x: [0, pi]
    Integral(Abs(f(x) - g(x)), (x, 0, 1)) <= 1 | f, g: density on (0, 1)
    Trace(A*B) >= p | A, B: positive definite p x p
    Trace(A) >= Trace(B**-1*A) | A, B: positive definite p x p
    Determinant(A + B) >= Determinant(A) + 1 | A, B: positive definite p x p
    Trace(A**2) <= Trace(A)**2 | A: symmetric p x p
    Integral(f(x)**2, (x, 0, 1)) <= Integral(Abs(f(x)), (x, 0, 1))**2 | f: real function
    Sum(Abs(x(i)), (i, 1, n))**2 <= Sum(x(i)**2, (i, 1, n)) | x: sequence; n: positive integer
    Sum(x**k/factorial(k), (k, 0, n)) < exp(x) | x: nonnegative; n: positive integer
""")
def test_no_method_proves_a_false_inequality(line, unpruned):
    assert is_not_proved(line)


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=5), st.integers(-2, 1), st.integers(1, 3), st.booleans())
def test_sign_queries_agree_with_the_exact_minimum_of_a_polynomial(coefficients, low, width, is_squared):
    x = sp.Symbol("x", real=True)
    polynomial = sp.Poly(coefficients, x) ** (1 + is_squared)
    turns = [] if polynomial.degree() < 2 else polynomial.diff().real_roots()
    values = [polynomial.as_expr().subs(x, p) for p in (low, low + width, *turns) if low <= p <= low + width]
    least = min(value.evalf(30, chop=True) for value in values)
    context = Context().with_variable(x, low, low + width)
    assert context.is_nonnegative(polynomial.as_expr()) == bool(least >= 0)
    assert context.is_positive(polynomial.as_expr()) == bool(least > 0)
