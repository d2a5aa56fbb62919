"""The evaluator, through the refuter alone: no proof can hide a wrong number here."""

import mpmath
import sympy as sp
from flint import arb, ctx
from hypothesis import given
from hypothesis import strategies as st

from tests.verify.claims import each, refuter_of
from vsderive.evaluation.program import Setting, compiled
from vsderive.verify.refuter.comparison import State

x = sp.Symbol("x", real=True)


def value_of(expression):
    with ctx.workprec(128):
        return compiled(expression)(Setting(), {})


@each("""
    A**(-1/2)*A*A**(-1/2) == Identity(p) | A: positive definite p x p
    Integral(1 - (1 - exp(-x))**n, (x, 0, oo)) == Sum(1/k, (k, 1, n)) | n: positive integer
    erf(x) < 1 | x: real
    Integral(exp(-(x-1000)**2*10**6), (x,-oo,oo)) == sqrt(pi)/1000
    Integral(exp(-x**2) + exp(-(x-10**6)**2), (x,-oo,oo)) == 2*sqrt(pi)
    Integral(1/(1+x**2) + exp(-(x-10**9)**2), (x,0,oo)) == pi/2 + sqrt(pi)*(1+erf(10**9))/2
    Integral(1/(1+(x-10**5)**2), (x,-oo,oo)) == pi
    Integral(sin(x)/x, (x,0,oo)) == pi/2
    Integral(exp(-a*x)*sin(b*x), (x,0,oo)) == b/(a**2+b**2) | a: positive; b: real
    Integral(x*exp(-x**a), (x,0,oo)) == gamma(2/a)/a | a: positive
    Integral(log(x)**2, (x,0,1)) == 2
    Integral(log(sin(x)), (x,0,pi/2)) == -pi*log(2)/2
    Integral(1/sqrt(1-x**2), (x,-1,1)) == pi
    Integral(Abs(sin(x)), (x,0,2*pi)) == 4
    Integral(x/(exp(x)-1), (x,0,oo)) == pi**2/6
    Integral(x**2*exp(-x)/(1+exp(-x))**2, (x,-oo,oo)) == pi**2/3
    Integral(1/cosh(x), (x,-oo,oo)) == pi
    Integral(exp(I*t*x)*exp(-x**2/2), (x,-oo,oo)) == sqrt(2*pi)*exp(-t**2/2) | t: real
    Integral((1+x**2/v)**(-(v+1)/2), (x,-oo,oo)) == sqrt(v*pi)*gamma(v/2)/gamma((v+1)/2) | v: positive
    Integral(Integral(x*y, (y,0,x)), (x,0,1)) == 1/8
    Integral(Piecewise((1-Abs(u), Abs(u)<1),(0,True))*u**2, (u,-oo,oo)) == 1/6
    Integral(exp(-Abs(x-m)/b)/(2*b)*x**2, (x,-oo,oo)) == m**2+2*b**2 | m: real; b: positive
    Integral(f(x), (x,a,b)) == 1 | a, b: real; f: density on (a, b) | a<b
    Sum(1/k**2, (k,1,oo)) == pi**2/6
    Sum((-1)**(k+1)/k, (k,1,oo)) == log(2)
    Sum(1/k - log(1+1/k), (k,1,oo)) == EulerGamma
    Sum(exp(-l)*l**k/factorial(k), (k,0,oo)) == 1 | l: positive
    Sum((-1)**k*x**(2*k)/factorial(2*k), (k,0,oo)) == cos(x) | x: real
    Sum(x**k/k, (k,1,oo)) == -log(1-x) | x: [-1, 1)
    Product(1-1/k**2, (k,2,oo)) == 1/2
    Limit(log(n)/n**a, n, oo) == 0 | a: positive
    Limit(n**k*q**n, n, oo) == 0 | k: positive; q: (0, 1)
    Limit(x*sin(1/x), x, 0) == 0
    Limit(factorial(n)/(sqrt(2*pi*n)*(n/E)**n), n, oo) == 1
    exp(h) == 1 + h + O(h**2) | h: real
    h**2*sin(1/h) == O(h**2) | h: positive
    Integral(Piecewise((exp(-(x-1000)**2), x**3>1),(0,True)), (x,0,oo)) > 1
    Sum(Piecewise((1, Eq(k,77)),(2**(-k),True)), (k,1,oo)) == 2 - 2**(-77)
""")
def test_a_true_value_is_reached(line):
    refuter = refuter_of(line)
    assert refuter.quick() is None
    assert refuter.counts[State.HOLDS]


@each("""
    Sum((-1)**k/log(k)**a, (k, 2, oo)) > 0 | a: positive
    Sum(sin(pi*k + 1/k**2), (k, 1, oo)) < 0
    Integral(sin(x)**2/x**2, (x,-oo,oo)) == pi
    Integral(sin(x**2), (x,0,oo)) == sqrt(pi/8)
    Integral(1/(x*log(x)**2), (x,E,oo)) == 1
    Integral(x**(-1.001), (x,1,oo)) == 1000
    Sum(sin(k)/k, (k,1,oo)) == (pi-1)/2
    Sum(cos(k*x)/k**2, (k,1,oo)) == pi**2/6 - pi*x/2 + x**2/4 | x: [0, 2*pi]
    Sum(harmonic(k)/k**2, (k,1,oo)) == 2*zeta(3)
    Sum(exp(-1000)*1000**k/factorial(k), (k,0,oo)) == 1
    Sum(2**(-k) + exp(-(k-10**6)**2), (k,1,oo)) > 2
    Sum((1+(-1)**k)/k**2, (k,1,oo)) == pi**2/12
    Limit(log(n)**100/n**0.001, n, oo) == 0
    Limit(1/log(log(n)), n, oo) == 0
    Sum(1/(k**2*(1+k**2/10**12)), (k,1,oo)) == pi**2/6 - (pi*10**6*coth(pi*10**6)-1)/(2*10**12)
    Sum(Mod(k,2)/k**2, (k,2,oo)) == pi**2/8 - 1
    Sum(binomial(a,k), (k,0,oo)) == 2**a | a: (-1, 3)
    Limit(log(log(n))/(1000 + log(log(n))), n, oo) == 1
    Limit(Max(log(log(log(n))), 10), n, oo) == oo
    Limit(log(log(n))/log(n)**(1/1000), n, oo) == 0
    Limit(log(log(n)) - log(n)**a, n, oo) == -oo | a: positive
    Limit(Sum(exp(-5*(log(k) - 10)**2), (k, 1, n)), n, oo) > 1
    Limit(Sum(Max(log(k), 5), (k, 1, n))/n, n, oo) == oo
    Sum(k**(-log(log(log(k)))/10), (k, 16, oo)) < oo
    Limit(sin(n)/log(log(n)), n, oo) == 0
    Limit(sin(pi*n), n, oo) == 0
    Limit(Max(log(n), 10**60), n, oo) == oo
    Limit(log(n)**a/(1 + log(n)**a), n, oo) == 1 | a: positive
    Limit(log(n)/(10**4 + log(n)), n, oo) == 1
    Limit(log(n)**(1001/1000) - 1000*log(n), n, oo) == oo
    Limit(exp(log(n)**(1001/1000))/n**1000, n, oo) == oo
    Limit(cos(n)**2 + sin(n)**2*n/(n + 1), n, oo) == 1
""")
def test_what_is_out_of_reach_is_never_refuted(line):
    assert refuter_of(line).quick() is None


@given(st.integers(-(10**7), 10**7), st.integers(-4, 3))
def test_no_peak_is_missed(centre, scale):
    width = sp.Integer(10) ** scale
    peak = sp.exp(-(((x - centre) / width) ** 2)) / width
    with ctx.workprec(128):
        assert value_of(sp.Integral(peak + sp.exp(-(x**2)), (x, -sp.oo, sp.oo))).overlaps(2 * arb.pi().sqrt())


@given(st.integers(1, 9), st.integers(-5, 5), st.integers(1, 4))
def test_the_enclosure_of_an_integral_holds_its_value(frequency, shift, end):
    integrand = sp.sin(frequency * x) / (1 + (x - shift) ** 2) + sp.sqrt(x + 1)
    found = value_of(sp.Integral(integrand, (x, 0, end)))
    with mpmath.workdps(30), ctx.workprec(128):
        expected = mpmath.quad(sp.lambdify(x, integrand, "mpmath"), mpmath.linspace(0, end, 9))
        assert found.rad() < 1e-10
        assert found.overlaps(arb(str(expected), 1e-25))
