import re

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from vsderive.language import FormulaError, Scope, parse, read_chain, read_claim, read_expression, read_value

DECLARE = {
    "x, y, a, b, c, u, t, xbar, beta": "real",
    "h, h0, R, mu_2, lambda, pi_1, T_VS, h_star, MSE, s": "positive",
    "n, p, k": "positive integer",
    "m, K, g, alpha, fhat_h": "real function",
    "f, sigma, f_X": "positive function",
    "Y, Z": "real sequence",
    "X": "matrix n x p",
    "A, H": "positive definite p x p",
    "v": "vector p",
}
SCOPE = Scope(DECLARE)

READINGS = [
    (r"\frac{a}{b} + \dfrac12 - \tfrac{1}{2}x + {a \over c}", "a/b + 1/2 - x/2 + a/c"),
    (r"\sqrt{h}\sqrt[3]{s}\sqrt2", "sqrt(2*h)*s**(1/3)"),
    (r"\left(a+b\right)\bigl[2c\bigr]\Big\{3x\Big\}", "(a + b)*2*c*3*x"),
    (r"2ab\,c \cdot x \times y", "2*a*b*c*x*y"),
    (r"n(h+1)", "n*(h + 1)"),
    (r"f(h+1)", "f(h + 1)"),
    (r"n^2(h+1)^2", "n**2*(h + 1)**2"),
    (r"\sigma^2(x) / f(x)", "sigma(x)**2/f(x)"),
    (r"\sigma^{-2}(x) f_{X}^{6}(x) f^2_X(y)", "f_X(x)**6*f_X(y)**2/sigma(x)**2"),
    (r"f''(x) + f^{\prime\prime}(x) + f'(x)^2 + f'^2(x)", "2*diff(f(x), x, 2) + 2*diff(f(x), x)**2"),
    (r"m^{(2)}(x) + m^{(k)}(x) + m^{(4)}(0)", "m''(x) + diff(m(x), (x, k)) + Subs(diff(m(x), x, 4), x, 0)"),
    (r"K'\left(\frac{x-t}{h}\right)", "h*diff(K((x - t)/h), x)"),
    (r"f{\left(x \right)} \sin{\left(x \right)} \sin{x}", "f(x)*sin(x)**2"),
    (r"\frac{\partial^2 m(x,y)}{\partial x \partial y}", "diff(m(x, y), x, y)"),
    (r"\frac{\partial m}{\partial y}(x,y) + \partial_x^2 m(x, y)", "diff(m(x, y), y) + diff(m(x, y), x, 2)"),
    (r"\frac{d}{dx} x \sin x + \frac{\mathrm{d}^2 f}{\mathrm{d}x^2}", "sin(x) + x*cos(x) + f''(x)"),
    (r"\left.\frac{d}{dx} x^3\right|_{x=2} + \frac{d}{dx} x^2 \Big|_{x=1}", "14"),
    (r"\Big[x^2\Big]_{x=a}^{b}", "b**2 - a**2"),
    (r"\int_0^1 x^k \, dx", "Integral(x**k, (x, 0, 1))"),
    (r"\int_0^1 \int_0^x t \mathrm{dt} \, \mbox{d$x$}", "Integral(Integral(t, (t, 0, x)), (x, 0, 1))"),
    (r"\int_0^1 x + 1 \,\mathrm{d}x + 2", "Integral(x + 1, (x, 0, 1)) + 2"),
    (r"\int_0^1 \frac{dx}{1+x^2} + 1", "Integral(1/(1 + x**2), (x, 0, 1)) + 1"),
    (r"\int_0^1\int_0^x xy\,dy\,dx", "Integral(x*y, (y, 0, x), (x, 0, 1))"),
    (r"\int K^2(t)dt \int_{\mathbb{R}} g(u) du", "Integral(K(t)**2, (t, -oo, oo))*Integral(g(u), (u, -oo, oo))"),
    (r"\int\limits_{-\infty}^\infty e^{-u^2/2}du", "Integral(exp(-u**2/2), (u, -oo, oo))"),
    (r"\sum_{i=1}^n Y_i (x - Z_{i+1})^2 + 1", "Sum(Y(i)*(x - Z(i + 1))**2, (i, 1, n)) + 1"),
    (r"\sum_{j \ge 0} 2^{-j} \prod_{1 \le i \le n} i", "Sum(2**-j*Product(i, (i, 1, n)), (j, 0, oo))"),
    (r"\lim_{x \to 0} \frac{\sin x}{x}", "Limit(sin(x)/x, x, 0, '+-')"),
    (r"\lim_{x \to 0^-} |x|/x + \lim_{h\to 0} h\log h", "Limit(Abs(x)/x, x, 0, '-') + Limit(h*log(h), h, 0, '+')"),
    (r"\lim_{n\to\infty}(1+x/n)^n", "Limit((1 + x/n)**n, n, oo)"),
    (
        r"\begin{cases} \frac{15}{16} (1 - u^2)^2, & \text{if } |u| \le 1\\ 0, & \text{otherwise} \end{cases}",
        "Piecewise((15/16*(1 - u**2)**2, Abs(u) <= 1), (0, True))",
    ),
    (
        r"\left\{\begin{array}{ll} 1 & 0 < x \le 1 \text{ or } y > 2 \\[2pt] 2 & x \in [1, 2) \end{array}\right.",
        "Piecewise((1, (0 < x <= 1) | (y > 2)), (2, 1 <= x < 2))",
    ),
    (r"\mathbb{1}\{x > 0\} + I(|u| \le 1) + 1_{\{x>0\}}", "2*Indicator(x > 0) + Indicator(Abs(u) <= 1)"),
    (r"\hat f_h(x) - \widehat{f_h}(y) + \bar x + \overline{x}^2", "fhat_h(x) - fhat_h(y) + xbar + xbar**2"),
    (r"\mu_2^2(K) R(K) \mu^2_{2} \pi_1 \pi", "mu_2**4*R*pi_1*pi"),
    (r"h_0 h^* T_{\mathrm{VS}} T_{VS} \mathrm{MSE} + MSE", "h0*h_star*T_VS**2*MSE + MSE"),
    (r"\operatorname{tr}(X^\top X) + \det A + |H| + \mathrm{tr}[A']", "tr(X.T*X) + det(A) + det(H) + tr(A.T)"),
    (r"(\mathbf{X}^T\mathbf{X} + \lambda I)^{-1} - I_p", "(X.T*X + lambda*Identity(p))**-1 - Identity(p)"),
    (r"v^{\mathsf{T}} A v + \|v\|_2^2", "Trace(v.T*A*v) + Trace(v.T*v)"),
    (r"\begin{vmatrix} a & b \\ c & x \end{vmatrix}", "a*x - b*c"),
    (r"\binom{n}{k} {n \choose 2} n! (2k-1)!!", "binomial(n, k)*binomial(n, 2)*factorial(n)*factorial2(2*k - 1)"),
    (r"||x| - |y|| + \left|a\right| \lvert b \rvert", "Abs(Abs(x) - Abs(y)) + Abs(a)*Abs(b)"),
    (r"\lfloor x \rfloor + \lceil y \rceil + (1-x)_+^2", "floor(x) + ceiling(y) + Max(1 - x, 0)**2"),
    (r"\sin 2x \cos^2 x + \tan^{-1} x + \log_2 n + \ln\ln n", "sin(2*x)*cos(x)**2 + atan(x) + log(n, 2) + log(log(n))"),
    (r"\exp\left\{-x\right\} + \max\{a, b\} + \Gamma(h) + \Phi(x)", "exp(-x) + Max(a, b) + gamma(h) + pnorm(x)"),
    (r"0.1 + 1{,}000 + 2\,000 + 3 \times 10^{-2} + n 2^n", "3000.13 + n*2**n"),
    (r"n^{-\frac{1}{p+4}} h^\frac12", "n**(-1/(p + 4))*sqrt(h)"),
    (r"\underbrace{h^4}_{\text{squared bias}} + \boxed{x} \label{eq:1} .", "h**4 + x"),
    (r"σ²(x) − λ", "sigma(x)**2 - lambda"),
    (r"$-x^2$ % a remark", "-(x**2)"),
    (r"{f'}^2(x) + {\sigma}^2(x) + {\rm tr}(A^{-T})", "f'(x)**2 + sigma(x)**2 + Trace(A.T**-1)"),
    (
        r"\int_0^1 x^{2}{\rm d}x + \int_0^1 y\mathop{}\!{\mathrm d}y",
        "Integral(x**2, (x, 0, 1)) + Integral(y, (y, 0, 1))",
    ),
    (r"\sum_{j=1, j \neq k}^n Y_j", "Sum(Piecewise((Y[j], j != k), (0, True)), (j, 1, n))"),
    (r"\int_0^\infty dx\, e^{-x} + 1", "Integral(exp(-x), (x, 0, oo)) + 1"),
    (r"\int_0^1 x \, dg(x)", "Integral(x*g'(x), (x, 0, 1))"),
    (r"\int_{|u|\le 1} u du + \int_{u=0}^{2} u du", "Integral(u, (u, -1, 1)) + Integral(u, (u, 0, 2))"),
    (r"\int_{\mathbb{R}_+} g(u) du + \int_{u<a} g(u) du", "Integral(g(u), (u, 0, oo)) + Integral(g(u), (u, -oo, a))"),
    (r"f^{''}(x) + f^{(iv)}(x)", "diff(f(x), x, 2) + diff(f(x), x, 4)"),
    (r"\{h m(x)f(x)\}'' + (x^3)^\prime", "diff(h*m(x)*f(x), x, 2) + 3*x**2"),
    (r"\partial^2 g(x,y)/\partial x\partial y + df(x)/dx", "diff(g(x, y), x, y) + f'(x)"),
    (r"\left[x^2\right]_0^a + y^3 \Big|_1^2", "a**2 + 7"),
    (r"[xe^{-x}]_{0}^{\infty}", "Limit(x*exp(-x), x, oo)"),
    (r"\sum_{i,j=1}^n Y_i Z_j", "Sum(Y[i]*Z[j], (j, 1, n), (i, 1, n))"),
    (r"\sum_{1 \le i < j \le n} Y_i Z_j", "Sum(Y[i]*Z[j], (i, 1, j - 1), (j, 1, n))"),
    (r"\sum_{i=1}^n\sum_{j\ne i} Z_j", "Sum(Piecewise((Z[j], j != i), (0, True)), (j, 1, n), (i, 1, n))"),
    (r"\sum_{\substack{j=1 \\ j\ne k}}^n Z_j", "Sum(Piecewise((Z[j], j != k), (0, True)), (j, 1, n))"),
    (r"(\log n/n)^2", "log(n)**2/n**2"),
    (r"(1-u^2)^2_+ + x^+ - y^-", "Max(1 - u**2, 0)**2 + Max(x, 0) - Max(-y, 0)"),
    (r"1_{[-1,1)}(u) + 1(x \le t)", "Indicator(-1 <= u < 1) + Indicator(x <= t)"),
    (r"I(x > 0, y > 0)", "Indicator((x > 0) & (y > 0))"),
    (r"(a \wedge b)(a \vee c)", "Min(a, b)*Max(a, c)"),
    (r"\begin{cases} 1 & x>0,\ y>0 \\ 2 & \text{o.w.} \end{cases}", "Piecewise((1, (x > 0) & (y > 0)), (2, True))"),
    (r"g(x; a) + g(y \mid b) + g(u | c) + f(|x|)", "g(x, a) + g(y, b) + g(u, c) + f(Abs(x))"),
    (r"\|X\|_F^2 + \langle v, v \rangle", "Trace(X.T*X) + Trace(v.T*v)"),
    (r"\[ 5\% + 2e-1 \eqno(3) \]", "0.05 + 2*E - 1"),
    (r"\prod_{i=1}^n \frac{Y_i}{h} + \prod_{i=1}^n (Y_i h)", "Product(Y[i]/h, (i, 1, n)) + Product(Y[i]*h, (i, 1, n))"),
    (r"3.141\,59", "3.14159"),
    (r"R(f'') R(K) + \mu_4(K)", "Integral(f''(u)**2, (u, -oo, oo))*R + Integral(u**4*K(u), (u, -oo, oo))"),
    (r"\beta(x + 1)", "beta*(x + 1)"),
    (
        r"\frac{\sum_{i=1}^{n}Y_{i}K(\frac{x - Z_i}{h})}{\sum_{i=1}^{n}K(\frac{x - Z_{i}}{h})}",
        "Sum(Y[i]*K((x - Z[i])/h), (i, 1, n))/Sum(K((x - Z[i])/h), (i, 1, n))",
    ),
]


@pytest.mark.parametrize(("latex", "text"), READINGS)
def test_latex_means_what_the_text_means(latex, text):
    value = read_value(latex, SCOPE, latex=True)
    assert value.expression == read_expression(text, SCOPE)
    assert read_expression(value.reading, SCOPE) == value.expression


@pytest.mark.parametrize("text", [text for _, text in READINGS])
def test_a_typeset_formula_reads_back(text):
    value = read_value(text, SCOPE)
    assert read_expression(value.latex, SCOPE, latex=True) == value.expression


def test_a_claim_is_typeset_before_it_is_simplified():
    assert (
        read_claim("sqrt(u**2) <= T_VS*f''(u)", SCOPE).latex == r"\sqrt{u^{2}} \le T_{\mathrm{VS}} \, f''\left(u\right)"
    )


@pytest.mark.parametrize(
    ("latex", "place", "message"),
    [
        (r"a + b \weird c", r"\weird", "not a command"),
        (r"1/nh", "h", "denominator"),
        (r"\log n h", "h", "inside log"),
        (r"\log n / h", "/", "inside log"),
        (r"\log(h)^2", "^", "inside log"),
        (r"f^{-1}(x)", "f", "inverse function"),
        (r"x^{(2)}", "x", "power, a derivative"),
        (r"x^10", "0", "first digit"),
        (r"x^2^3", "^3", "second superscript"),
        (r"2\frac{1}{2}", r"\frac", "mixed number"),
        (r"2 3", "3", "two numbers"),
        (r"x = 0,5", ",", "within a number"),
        (r"a{b+c}", "{", "braces"),
        (r"|2|x|-1|", "|-", "bars"),
        (r"f'' + 1", "f", "needs an argument"),
        (r"K_h(x)", "K", "K_h is not declared"),
        (r"\int x\,dx = x^2/2", "x =", "antiderivative"),
        (r"\int_0^1 x = 1", "=", "differential"),
        (r"\sum_i Y_i", r"\sum", "both its limits"),
        (r"\sum_{i=1}^n x_i", "x", "cannot take this subscript"),
        (r"\lim_{n\to\infty} 1/n + n^{-2}", "n^", "inside the sum or limit"),
        (r"\prod_{i=1}^n Y_i \cdot h", "h", "inside the product"),
        (r"\frac{d}{dx}(x^2) y", "y", "reaches this far"),
        (r"\frac{d^2}{dx} x", "2", "orders"),
        (r"\mathbf{x} + x", "x$", "two styles"),
        (r"x^2 > 0 \quad \text{almost always}", r"\text", "words"),
        (r"a = b, \quad nh > 1", ">", "a condition or a claim"),
        (r"a = b, \quad 0 < a, b < 1", "b < 1", "on one variable each"),
        (r"\int_0^1\int_0^1 x\,dy\,dx\, g(x)", "x)", "inside the integral"),
        (r"\int x \, dF(x)", "F", "not a function"),
        (r"\int_{t=0}^1 x \, dx", "t=", "over x"),
        (r"e^-x", "-", "only the sign"),
        (r"2\,3", "3", "two numbers"),
        (r"\frac{dy}{dx}", "y", "depends on no other"),
        (r"\cos(n+1)x", "x", "inside cos"),
        (r"\log(x; a)", ";", "expected"),
        (r"\prod_{i=1}^n (1 - Y_i) h", "h", "inside the product"),
        (r"\prod_{i=1}^n \frac{Y_i}{2} \prod_{j=1}^k Z_j", r"\prod_{j", "inside the product"),
        (r"a = b, \quad k = 1", "= 1", "a condition or a claim"),
        (r"\log h/h^*", "/", "inside log"),
        (r"Y_{(1)}", "(", "order statistic"),
        (r"1e-3", "e", "power of ten"),
        (r"(xy)'", "'", "which variable"),
        (r"2a \wedge b", r"\wedge", "how far"),
        (r"\log h/(1 - h)", "/", "inside log"),
        (r"2\(a + b\)^2", r"\(", "expected"),
        (r"x = a \quad b", "b", "no equation"),
        (r"\frac{a}{b", "{b", "never closed"),
        (r"(a + b]", "]", "expected"),
        (r"x'", "x", "transpose"),
        (r"O_x(h)", "O", "subscript"),
    ],
)
def test_what_is_ambiguous_or_unknown_is_an_error_at_its_place(latex, place, message):
    with pytest.raises(FormulaError, match=message) as caught:
        parse(latex=latex, declare=DECLARE)
    assert (latex + "$").startswith(place, caught.value.position)


def test_declarations_decide_between_a_call_and_a_product():
    x = sp.Symbol("x", real=True)
    product = parse(latex=r"\sigma^2(x)", declare={"sigma": "real", "x": "real"})
    call = parse(latex=r"\sigma^2(x)", declare={"sigma": "real function", "x": "real"})
    assert product == sp.Symbol("sigma", real=True) ** 2 * x
    assert call == sp.Function("sigma", real=True)(x) ** 2


def test_a_declared_d_is_a_factor_except_as_a_differential():
    scope = Scope({"d": "positive integer", "x": "real"})
    expected = read_expression("Integral(d*x**(d - 1), (x, 0, 1)) + d/(d + 4)", scope)
    assert read_expression(r"\int_0^1 d x^{d-1} dx + \frac{d}{d+4}", scope, latex=True) == expected


def test_an_integral_without_limits_covers_the_declared_interval():
    claim = read_claim(r"\int f(x) dx = 1", Scope({"x": "(0, 1)", "f": "density on (0, 1)"}), latex=True)
    assert claim.reading == "Integral(f(x), (x, 0, 1)) == 1"


@pytest.mark.parametrize(
    ("body", "steps"),
    [
        (r"a &= b \\ &\le c + {} \nonumber \\ &\quad x \\", ["a == b", "b <= c + x"]),
        (r"a &= b \\ &\quad - c \\ &\quad \times x = y.", ["a == b - c*x", "b - c*x == y"]),
        (r"a &= b \\ -c &= x", ["a == b", "-c == x"]),
        (r"a &= b, & c &= x, \quad y > 0", ["a == b for y > 0", "c == x for y > 0"]),
        (
            r"|x| &= x, & x &\ge 0 \\ |x| &= -x & \text{if } x &< 0",
            ["Abs(x) == x for x >= 0", "Abs(x) == -x for x < 0"],
        ),
        (r"a \le b \quad \text{for all } a, b > 1", ["a <= b for a > 1, b > 1"]),
        (r"a \le b \text{ for } x = 1 \text{ and } y^2 < 1", ["a <= b for x == 1, y**2 < 1"]),
        (r"a \le b \quad \forall a \in \mathbb{R}", ["a <= b"]),
        (r"a &= b \\ x &\le |x|", ["a == b", "x <= Abs(x)"]),
        (r"\begin{array}{rcl} a &=& b \\ &<& c \end{array}", ["a == b", "b < c"]),
        (r"\lefteqn{a + b} \\ &= c \\ \intertext{and so, by (3),} &< x", ["a + b == c", "c < x"]),
        (r"a &=& b = \\ &=& c", ["a == b", "b == c"]),
        (r"\begin{split} a &\overset{(1)}{=} b && \text{(by parts)} \\ &< c \end{split} \tag{3}", ["a == b", "b < c"]),
        (r"a + b \\ + c = x", ["a + b + c == x"]),
        (r"a = \left( b \right. \\ \left. + c \right)", ["a == b + c"]),
        (r"\log(1+h) = o(1) \quad (h \to 0).", ["log(1 + h) == o(1, (h, 0))"]),
        (r"x/n = O(x/n) \text{ as } n \to \infty", ["x/n == O(x/n, (n, oo))"]),
    ],
)
def test_rows_make_chains(body, steps):
    assert [claim.reading for claim in read_chain(body, SCOPE, latex=True)] == steps


def test_a_condition_after_an_equation_is_assumed_for_it_alone():
    x = SCOPE.variables["x"].symbol
    first, second = read_chain(r"\sqrt{x^2} = x, \quad x \ge 0 \\ a = b", SCOPE, latex=True)
    assert (first.scope.assumptions, second.scope.assumptions) == ((x >= 0,), ())
    assert parse(latex=r"x^3 > 0 \quad (x > 0)", declare=DECLARE) == sp.Implies(x > 0, x**3 > 0)


def test_sigma_squared_is_the_declared_sigma2():
    declare = {"sigma2": "positive function", "x": "real"}
    assert parse(latex=r"\sigma^2(x)", declare=declare) == parse("sigma2(x)", declare=declare)


@pytest.mark.parametrize(("name", "variance"), [("sigma", "sigma**2"), ("sigma2", "sigma2")])
def test_a_derivative_by_the_variance(name, variance):
    declare = {name: "POSITIVE"}
    found = parse(latex=r"\frac{\partial}{\partial \sigma^2} \log \sigma^2", declare=declare)
    assert found == parse(f"1/{variance}", declare=declare)


def test_each_step_knows_its_line():
    body = "a &= b \\\\\n  &= c \\\\\n\n  &\\le x"
    assert [body.count("\n", 0, claim.offset) for claim in read_chain(body, SCOPE, latex=True)] == [0, 1, 3]


def test_every_formula_of_the_papers_is_read_or_refused_with_a_place(shared):
    formulas = [f for paper in (shared / "papers").iterdir() for f in re.findall(r"\$+([^$]+)\$+", paper.read_text())]
    read = 0
    for formula in formulas:
        try:
            parse(latex=formula, declare=DECLARE)
            read += 1
        except FormulaError as error:
            assert 0 <= error.position <= len(formula)
    assert 0 < read < len(formulas)


PIECES = sorted({piece for latex, _ in READINGS for piece in re.findall(r"\\[a-zA-Z]+(?:\{[a-z]+\})?|\\.|.", latex)})


@settings(max_examples=400)
@given(st.sampled_from([latex for latex, _ in READINGS]), st.data())
def test_a_damaged_formula_gives_a_reading_or_our_own_error(latex, data):
    start = data.draw(st.integers(0, len(latex)))
    pieces = data.draw(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=3))
    damaged = latex[:start] + "".join(pieces) + latex[start + data.draw(st.integers(0, 5)) :]
    try:
        assert read_value(damaged, SCOPE, latex=True).reading
    except FormulaError as error:
        assert str(error)
