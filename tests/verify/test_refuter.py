from fractions import Fraction

import pytest
import sympy as sp

from tests.verify.claims import each, result_of


@each("""
    Sum((-1)**k, (k, 0, oo)) == 1/2
    Sum(x**k/k, (k, 1, oo)) == -log(1 - x) | x: (-2, 1)
    A**(1/2)*B*A**(1/2) == A*B | A, B: positive definite p x p
    Integral(K(u)*(1 + u)**2, (u, -1, 1)) == 2 | K: real function | Integral(K(u)*(1 + 2*u), (u, -1, 1)) == 1
    Integral(Sum(K(x - X(i)), (i, 1, n)), (x, -oo, oo)) == 1 | K: density; X: real sequence; n: positive integer
    Integral(exp(-(x-1000)**2*10**6), (x,-oo,oo)) == 0
    Integral(sin(x)/x, (x,-oo,oo)) == pi/2
    Integral(cos(t*x)/(1+x**2), (x,-oo,oo)) == pi*exp(-t) | t: real
    Integral(x/(1+x**2), (x,-oo,oo)) == 0
    Integral(1/x**2, (x,-1,1)) == -2
    Integral(x**k, (x,0,1)) == 1/(k+1) | k: real
    Integral(Integral(Min(x,y), (y,0,1)), (x,0,1)) == 1/2
    Integral(Integral(exp(-x**2-y**2), (y,-oo,oo)), (x,-oo,oo)) == 2*pi
    Integral(f(x)**2, (x,0,1)) <= 1 | f: density on (0, 1)
    Integral(x*f(x), (x,-oo,oo)) == 0 | f: density on (-oo, oo)
    Integral(f((x-t)/h), (x,-oo,oo)) == Integral(f(u), (u,-oo,oo)) | f: real function; t: real; h: positive
    Sum((-1)**k/(2*k+1), (k,0,oo)) == pi/2
    Sum(cos(k*x)/k**2, (k,1,oo)) == pi**2/6 - pi*x + x**2/4 | x: [0, 2*pi]
    Sum(harmonic(k)/k**2, (k,1,oo)) == zeta(3)
    Sum(q**k, (k,0,oo)) == 1/(1-q) | q: real
    Sum(1/k, (k,1,oo)) < 100
    Product(4*k**2/(4*k**2-1), (k,1,oo)) == pi
    Limit(q**n, n, oo) == 0 | q: [0,1]
    Limit(q**n, n, oo) == 0 | q: (-1,2)
    Limit(Sum(1/(n+k),(k,1,n)), n, oo) == 1/2
    Limit(factorial(n)**(1/n)/n, n, oo) == E
    Limit(log(n+1)/log(n**2), n, oo) == 1
    Limit(Integral(f(x+h*u)*3/4*(1-u**2),(u,-1,1)), h, 0) == 2*f(x) | f: real function; x: real
    Limit(x**x, x, 0) == 0
    exp(h) == 1 + h + O(h**3) | h: real
    h**2*log(h) == O(h**2) | h: positive
    f(x+h) == f(x) + h*diff(f(x),x) + h**2*diff(f(x),x,2) + O(h**3) | f: real function; x, h: real
    sin(h) == h + o(h**3) | h: real
    (1+1/n)**n == E + O(1/n**2) | n: positive integer
    sqrt(x)**2 == x | x: real
    exp(log(x)) == x | x: real
    log(x*y) == log(x)+log(y) | x, y: nonzero
    sin(x) < 1 | x: real
    x*log(x) > -1/E | x: positive
    x**2 - 2*sqrt(2)*x + 2 > 0 | x: real
    a**2+b**2 > 2*a*b | a, b: positive
    B*h**4 + V/h > 5/4*(4*B)**(1/5)*V**(4/5) | B, V, h: positive
    (x-1000)**2 >= 1e-9 | x: real
    x**4 - 3*x**2 + x + 3.51 >= 0 | x: real
    log(x) <= x**0.3 | x: positive
    log(x) >= x**0.01 | x: [10, oo)
    n**10 > 1.01**n | n: integer [2, oo)
    2**n >= n**2 | n: positive integer
    (x-3.7)**2+(y+12.3)**2 >= 0.001 | x, y: real
    exp(x) >= x**2.72 | x: positive
    erf(100) == 1
    exp(pi*sqrt(163)) == 262537412640768744
    Piecewise((1, Abs(x-7)<1e-6),(0,True)) == 0 | x: real
    sign(x)**2 == 1 | x: real
    sqrt(1e6 - x)**2 == 1e6 - x | x: positive
    atan(x)+atan(y) == atan((x+y)/(1-x*y)) | x, y: positive
    a*b <= 1/5 | a, b: nonnegative | a+b == 1
    x+y <= 1.4 | x, y: real | x**2+y**2 == 1
    (Abs(x)-x)/(Abs(x)-x) == 1 | x: real
    Determinant(A+B) >= 2*Determinant(A) | A, B: positive definite p x p
    X*(X.T*X)**-1*X.T == Identity(n) | X: matrix n x p
    Sum(x(i),(i,1,n))**2 <= Sum(x(i)**2,(i,1,n)) | x: real function; n: positive integer
    Limit(sin(x), x, oo) == 0
    Limit(sin(1/x), x, 0) == 0
    Limit(x**n, n, oo) == 0 | x: [-1, 1)
    h*sin(1/h) == o(h) | h: positive
    Limit(log(log(n))/log(n)*n**a, n, oo) == oo | a: nonnegative
    x + y <= 1.99 | x, y: positive | x**3 + y**3 == 2
    x + y <= 1 | x, y: positive | exp(x) + exp(y) == 4
    p*log(p/q) + (1 - p)*log((1 - p)/(1 - q)) >= 2.01*(p - q)**2 | p, q: (0, 1)
""")
def test_a_false_claim_is_refuted(line):
    result = result_of(line)
    assert result.verdict == "refuted", result.reason
    assert result.witness is not None


@pytest.mark.parametrize(
    ("line", "witness"),
    [
        ("sqrt(x**2) == x | x: real", {"x": -1}),
        ("r + 1/r > 2 | r: positive", {"r": 1}),
        ("sin(x) < 1 | x: [0, 3]", {"x": sp.pi / 2}),
        ("Limit(n*(n**(-a))**5, n, oo) == 0 | a: [0.2, 1]", {"a": Fraction(1, 5)}),
        ("a*b < 1/4 | a, b: positive | a + b == 1", {"a": Fraction(1, 2), "b": Fraction(1, 2)}),
        ("diff(f(x)**2, x) == 2*f(x) | f: real function; x: real", {"x": 1, "f(x)": "1"}),
        ("Determinant(2*A) == 4*Determinant(A) | A: matrix p x p", {"p": 1, "A": [[1]]}),
        ("erf(6) == 1", {}),
    ],
)
def test_the_witness_is_simple(line, witness):
    assert result_of(line).witness == witness


def test_both_sides_are_shown_to_where_they_differ():
    result = result_of("exp(pi*sqrt(163)) == 262537412640768744")
    assert result.lhs_value.startswith("262537412640768743.99999999999925")
    assert result.rhs_value == "262537412640768744"


@pytest.mark.parametrize(
    ("line", "slip"),
    [
        ("Integral(u**2, (u, 0, h)) == h**3/2 | h: positive", "2/3 times"),
        ("diff(cos(x), x) == sin(x) | x: real", "only in sign"),
        ("(n*h)**(-1/2) == 1/(n*sqrt(h)) | n: positive integer; h: positive", "missing power of n"),
        ("Determinant(h*H) == h**2*Determinant(H) | H: positive definite p x p; h: positive", "only for p = 2"),
        ("Abs(x) + x == 2*x | x: real", "only for x >= 0"),
        ("Sum(k, (k, 1, n)) == n*(n - 1)/2 | n: positive integer", "off by one"),
        ("(a + b)**2 == a**2 + a*b + b**2 | a, b: real", "a*b on the right were multiplied by 2"),
        ("log(1 + t) >= t | t: positive", "reversed"),
        ("x**2 > 0 | x: real", "needs >="),
        ("sqrt(2) == 1.41421356", "approximation"),
        ("h*log(h) == O(h) | h: positive", "order h*log(h)"),
        ("sin(h) == h + O(h**4) | h: positive", "order h**3"),
    ],
)
def test_the_likely_slip_is_named(line, slip):
    assert slip in result_of(line).reason


@each("""
    x/x == 1 | x: real
    (x**2 - 1)/(x - 1) == x + 1 | x: real
    Sum(q**k, (k, 0, n)) == (1 - q**(n + 1))/(1 - q) | q: positive; n: positive integer
    diff(Abs(x), x) == sign(x) | x: real
""")
def test_singular_points_are_left_out_and_the_reason_says_so(line):
    result = result_of(line)
    assert result.verdict == "proved"
    assert "Singular points are left out" in result.reason


@each("""
    diff(f(x), x, 2) == f(x) | f: real function; x: real | diff(f(x), x) == f(x)
    Integral(f(t), (t, 0, 1)) >= 0 | f: real function; x: real | f(x) >= 0
    x == x + 1 | x, y: real | x < y; y < x
""")
def test_a_witness_obeys_every_reading_of_the_assumptions(line):
    assert result_of(line).verdict != "refuted"


SQUARE = "(x, a, b), (y, 0, 1)"
AMISE = f"(Integral(s(x, y), {SQUARE})/Integral(diff(m(x, y)*f(x, y), x, 2)**2/f(x, y), {SQUARE}))"
TRIPLE = "Integral(s(x, y, z)/f(x, y, z), (x, 0, 1), (y, 0, 1), (z, a, b))"


@pytest.mark.parametrize("side", [f"{AMISE}**(1/5)", TRIPLE, "Sum(m(i, a)*f(a), (i, 0, p - 1))"])
def test_a_doubled_side_with_integrals_of_functions_is_refuted(side):
    declared = "s, f: positive function; m: real function; a, b: real; p: positive integer | a < b"
    assert result_of(f"{side} == {side} | {declared}").verdict == "proved"
    assert "1/2 times" in result_of(f"{side} == 2*{side} | {declared}").reason
