"""The notation of statistics gives the tree that the text syntax would."""

import pytest

from vsderive.language import FormulaError, Scope
from vsderive.language.latex.equations import parse_latex
from vsderive.language.text import parse_text
from vsderive.language.tree import spell
from vsderive.language.typesetting import typeset

SCOPE = Scope(
    {
        "x, y, t, mu, U, V": "real",
        "h, s": "positive",
        "n": "positive integer",
        "f, g": "real function",
        "K": "kernel",
        "X, Y": "real sequence",
        "A": "matrix 3 x 3",
        "v, beta, xbold": "vector 3",
    }
)
LINE = "(u, -oo, oo)"


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"\mathbb{E}[U \mid V] + \mathrm{E}(U \vert V = 1, t)", "E(U, given=V) + E(U, given=(V == 1, t))"),
        (r"E\left[|U| \,\middle|\, V\right] + \mathbb{E}|U|^3", "E(bars(U), given=V) + E(bars(U)**3)"),
        (r"Var(U) + \mathbb{V}\mathrm{ar}[U] + \operatorname{Cov}(U, V)", "Var(U) + Var(U) + Cov(U, V)"),
        (r"\Pr(|U| > t) + P(U > 0, V > 0)", "P(bars(U) > t) + P((U > 0) & (V > 0))"),
        (r"\mathbb{P}(\{U > 0\} \cup \{V > 0\})", "P((U > 0) or (V > 0))"),
        (r"E(Y_1 | X_1, \dots, X_n)", "E(Y(1), given=X)"),
        (r"E(U - \mu)^2 + E(U)^2 + E^2[U] + \langle U \rangle", "E((U - mu)**2) + E(U)**2 + E(U)**2 + E(U)"),
        (r"E[(U - V)^2] - E[U - V]^2", "E((U - V)**2) - E(U - V)**2"),
        (r"\mathbb{E} U V - \mathbb{E} U \, \mathbb{E} V", "E(U*V) - E(U)*E(V)"),
        (r"\mathrm{Corr}(U, V)", "Cov(U, V)/sqrt(Var(U))/sqrt(Var(V))"),
        (r"U \sim \mathcal{N}(0, s^2)", "U ~ Normal(0, s**2)"),
        (r"U \sim \chi^2_n", "U ~ ChiSquared(n)"),
        (r"U \sim \Gamma(s, h)", "U ~ Gamma(s, h)"),
        (r"\mathrm{Gam}(x; s, h) \propto \Gamma(s)", "pdf(Gamma(s, h), x) propto gamma(s)"),
        (r"\sqrt{n} U \xrightarrow{d} N(0, 1)", "sqrt(n)*U ->d Normal(0, 1)"),
        (r"U \overset{\mathbb{P}}{\longrightarrow} 0", "U ->p 0"),
        (r"U \to_p 0", "U ->p 0"),
        (r"U \approx O_p(h) + o_{\mathbb{P}}(1)", "U ~= O_p(h) + o_p(1)"),
        (r"K_h(x) + K_h^2(y)", "K(x/h)/h + (K(y/h)/h)**2"),
        (r"R(K^{(2)}) \mu_2^2(K)", f"Integral(K''(u)**2, {LINE})*Integral(u**2*K(u), {LINE})**2"),
        (r"\|f - g\|_2^2 + \int K^2", f"Integral((f(u) - g(u))**2, {LINE}) + Integral(K(u)**2, {LINE})"),
        (r"(K_h * f)(x)", f"Integral(K((x - u)/h)/h*f(u), {LINE})"),
        (r"X_1 + X_2 + \dots + X_n - t", "Sum(X(k), (k, 1, n)) - t"),
        (r"1 + x + x^2 + \cdots + x^n", "Sum(x**k, (k, 0, n))"),
        (r"X_1 Y_1 + \ldots + X_{n-1} Y_{n-1}", "Sum(X(k)*Y(k), (k, 1, n - 1))"),
        (r"X_1 X_2 \cdots X_n", "Product(X(k), (k, 1, n))"),
        (r"\sum_i X^{(i)}", "Sum(X(i), (i, 1, n))"),
        (r"\sum_{i=1}^n X_i - \sum_i Y_i", "Sum(X(i), (i, 1, n)) - Sum(Y(i), (i, 1, n))"),
        (r"\left( n \choose 2 \right) x^{1 \over 2}", "binomial(n, 2)*x**(1/2)"),
        (r"\mathbf{x}^\mathrm{T} {\bf x} - x", "Transpose(xbold)*xbold - x"),
        (r"A_{12} + (A v)_2", "A[0, 1] + (A*v)[1]"),
        (r"A_{1 \cdot} A_{\bullet 2}", "row(A, 0)*col(A, 1)"),
        (r"\nabla_\beta \beta' A \beta", "diff(Transpose(beta)*A*beta, beta)"),
    ],
)
def test_notation(latex, text):
    assert spell(parse_latex(latex, SCOPE)) == text


def test_a_joint_limit_is_assumed():
    tree = parse_latex(r"U = O(h^2) + o((nh)^{-1}) \quad \text{as } h \to 0, nh \to \infty", SCOPE)
    assert (tree.kind, [spell(limit) for limit in tree.children[1:]]) == ("given", ["h -> 0", "n*h -> oo"])


@pytest.mark.parametrize(
    ("latex", "message"),
    [
        (r"E[U + V]^2", "inside the expectation"),
        (r"E U / V", "inside E"),
        (r"E_\mu[U]", "subscript"),
        (r"1 + 3 + \dots + n", "dots"),
        (r"2 + 4 + \dots + 2n", "dots"),
        (r"1 + x^2 + \dots + x^n", "dots"),
        (r"1 - x + x^2 - \dots + x^n", "dots"),
        (r"X_1 + X_2 + \dots", "dots"),
        (r"X_1 Y_2 + \dots + X_n Y_n", "dots"),
        (r"\sum_k X_k", "both its limits"),
        (r"X_1 + X^{(1)}", "below in one place"),
        (r"A_1", "a row, a column"),
        (r"\|f\|", "which norm"),
        (r"f_h(x)", "not declared"),
    ],
)
def test_what_is_not_plain_is_refused(latex, message):
    with pytest.raises(FormulaError, match=message):
        parse_latex(latex, SCOPE)


@pytest.mark.parametrize(
    "text",
    [
        "E(U, given=(V, t)) ~= Var(U, given=V == 1) + P(U > t) + O_p(h)",
        "U ->d Normal(0, s**2)",
        "pdf(Gamma(s, h), x) propto Transpose(xbold)*xbold",
    ],
)
def test_what_is_typeset_reads_back(text):
    assert spell(parse_latex(typeset(parse_text(text), {}, SCOPE.names.__contains__), SCOPE)) == text


def test_a_name_may_be_declared_in_latex():
    scope = Scope({r"\hat{\boldsymbol\beta}_0, \mathbf{x}, h^*": "real"})
    assert scope.names == {"betaboldhat_0", "xbold", "h_star"}


def test_a_one_with_an_event_below_it_is_an_indicator():
    scope = Scope({"A": "event", "n": "positive integer"})
    assert spell(parse_latex(r"\mathbb{1}_A + 1_n", scope)) == "Indicator(A) + OneMatrix(n, 1)"
