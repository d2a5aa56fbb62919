import pytest
import sympy as sp

from vsderive.language import FormulaError, Scope, read_expression

DEFINE = {f"d{i}": f"sin(d{i - 1}) + cos(d{i - 1})" for i in range(1, 30)} | {"d0": "x", "g(t)": "t*sin(t) + cos(t)"}
SCOPE = Scope({"x": "real", "f": "real function", "A": "matrix p x p"}).extended(define=DEFINE)

TOO_LARGE = [
    "9**9**9**9",
    "(" * 10_000 + "x" + ")" * 10_000,
    "(" * 1_000 + "x" + ")" * 1_000,
    "-" * 5_000 + "x",
    "x" + "!" * 5_000,
    "A" + ".T" * 5_000,
    "1e999999999",
    "9" * 5_000,
    "(2*x)**(10**9)",
    "((9**999)**999)**999",
    "9**4000*" * 500 + "1",
    "12**0.123456789123",
    "exp(10**9*log(9))",
    "exp(exp(exp(exp(10))))",
    "exp(-" * 19 + "2" + ")" * 19,
    "sqrt(9**4000 + 1)",
    "sin(1/exp(-10**7))",
    "f'(" * 30 + "x" + ")" * 30,
    "factorial(10**9)",
    "binomial(10**9, 10**8)",
    "gamma(10**9 + 1/2)",
    "hermite(10**6, x)",
    "diff(f(x), x, 10**9)",
    "diff(exp(f(x)*sin(x))/sqrt(1 + f(x)**2), x, 30)",
    "Subs(x**x**x**x, x, 9)",
    "Subs(diff(x**x**x**x, x), x, 9)",
    "Identity(500)",
    "Matrix([[1, 2], [3, 4]])**(10**9)",
    "d29",
    "g(" * 30 + "x" + ")" * 30,
]
TOO_LARGE_LATEX = [
    "9^{9^{9^9}}",
    "{" * 5_000 + "x" + "}" * 5_000,
    r"\sqrt{" * 2_000 + "x" + "}" * 2_000,
    r"\sin" * 3_000 + " x",
    r"\mathbf{" * 2_000 + "x" + "}" * 2_000,
    r"\int" * 3_000 + " x",
    "x_{" * 3_000 + "x" + "}" * 3_000,
    "f^{(999999)}(x)",
]


@pytest.mark.parametrize("text", TOO_LARGE + TOO_LARGE_LATEX, ids=lambda text: text[:30])
def test_past_a_limit_is_refused(text):
    with pytest.raises(FormulaError, match=r"limit|subscript"):
        read_expression(text, SCOPE, latex=text in TOO_LARGE_LATEX)


def test_what_papers_need_is_well_within_the_limits():
    assert read_expression("factorial(1000)/factorial(999) + (1 + 1/1000)**1000*0", SCOPE) == 1000
    assert read_expression("exp(-10**6)", SCOPE) == sp.exp(-(10**6))
    assert read_expression("diff(1/f(x), x, 10)", SCOPE).has(sp.Derivative)
    assert read_expression("+".join(f"x**{k}" for k in range(1000)), SCOPE).subs(SCOPE.variables["x"].symbol, 1) == 1000
