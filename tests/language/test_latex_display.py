"""Displays with no declarations."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vsderive.language.latex.display import read_display
from vsderive.language.latex.roles import roles_from_use
from vsderive.language.tree import spell


def read(latex, *context):
    return read_display(latex, roles_from_use([latex, *context]))


def shown(side):
    return spell(side.node) if side.node else "?"


def outline(latex):
    """Each chain on a line, with its opener and its conditions."""
    lines = []
    for chain in read(latex).chains:
        links = "".join(f" {sign.value} {shown(side)}" for sign, side in zip(chain.signs, chain.sides[1:], strict=True))
        conditions = "".join(f" | {shown(side)}" for side in chain.conditions)
        lines.append(f"{chain.opener} {shown(chain.sides[0])}{links}{conditions}".strip())
    return lines


OUTLINES = [
    (r"a &= b \\ &\le c \\ x &= y", ["a == b <= c", "x == y"]),
    (r"\boxed{a = b \underbrace{- c + c}_{\text{zero}} \color{red}{+ x}}", ["a == b - c + c + x"]),
    (r"a \to b \quad \text{in probability}", ["a ->p b"]),
    (r"&= b \\ &= c", ["? == b == c"]),
    (r"a = b \quad \Rightarrow \quad c = x", ["a == b", "implies c == x"]),
    (r"a = b \quad \text{where} \quad b = 2c", ["a == b", "where b == 2*c"]),
    (r"H_0: \; a = 0 \\ H_1: \; a > 0", ["H_0: a == 0", "H_1: a > 0"]),
    (r"y_i = a, \quad i = 1, \ldots, n", ["y[i] == a | i in Range(1, n)"]),
    (r"a = b, \; c = x, \quad x > 0", ["a == b | x > 0", "c == x | x > 0"]),
    (r"X_1, \dots, X_n \overset{iid}{\sim} N(0, 1)", ["(X[1], ..., X[n]) ~ Normal(0, 1)"]),
    (r"a &= b + (c \\ &= x \\ &= y", ["a == ? == x == y"]),
    (r"a &= \left( b \right. \\ &\quad \left. + c \right) x", ["a == (b + c)*x"]),
    (r"a &= b \\ (\text{Taylor}) \quad &= c", ["a == b == c"]),
    (r"a &= b \quad \text{for } x > 0 \\ &= c", ["a == b == c | x > 0"]),
    (r"\int g(z) & z \, dz \\ = & \, 1", ["Integral(g(z)*z, (z)) == 1"]),
]


@pytest.mark.parametrize(("latex", "lines"), OUTLINES)
def test_a_display_is_cut_into_chains(latex, lines):
    assert outline(latex) == lines


READINGS = [
    (r"p(y|\theta, m) \, p(\theta)", "p(_|_,_)(y, theta, m)*p(theta)"),
    (r"\mathrm{LME}_i(m) + \mathrm{KL}[P \,||\, Q]", "LME_{_}(_)(i, m) + KL(_||_)(P, Q)"),
    (r"p(1 - p) + n(n - 1)", "p*(1 - p) + n*(n - 1)"),
    (r"f_X(x) f_X(x - 1)", "f_X(x)*f_X(x - 1)"),
    (r"y_{ij} - \bar{y}_{i \bullet} + \mathrm{SS}_\mathrm{res}", "y[i, j] - ybar[i, .] + SS_res"),
    (r"X_{(1)} - X_1", "X_ordered[1] - X[1]"),
    (r"\mathbf{x} - x + \mathcal{X}", "xbold - x + Xcal"),
    (r"(y - X\beta)^T (y - X\beta)", "Transpose(y - X*beta)*(y - X*beta)"),
    (r"(X'X)^{-1} X'y", "(Transpose(X)*X)**(-1)*Transpose(X)*y"),
    (r"\sum_{x \in \mathcal{X}} x \, p(x)", "Sum(x*p(x), (x, Xcal))"),
    (r"\prod_{i=1}^n x_i \cdot b", "Product(x[i], (i, 1, n))*b"),
    (r"\sum_{i=1}^n x_i + y_i + c", "Sum(x[i] + y[i], (i, 1, n)) + c"),
    (r"\frac{dy}{dx}", "d(_)/d(_)(y, x)"),
    (r"F^{-1}(u)", "F_inverse(u)"),
    (r"\mathcal{N}(y; \mu, \sigma^2) \mathcal{MN}(M, U, V)", "pdf(Normal(mu, sigma**2), y)*MNcal(M, U, V)"),
    (r"\mathbb{V}\mathrm{ar}[X] + \E[X]", "Var(X) + E(X)"),
    (r"\arg\min_{h > 0} g(h)", "ArgMin(g(h), (h, h > 0))"),
    (r"E X Y - E X E Y + Var X", "E(X*Y) - E(X)*E(Y) + Var(X)"),
    (r"\Sigma_{i=1}^n x_i - \sum x_j x_j'", "Sum(x[i], (i, 1, n)) - Sum(x[j]*Transpose(x[j]), (j))"),
    (r"n(n-1) \cdots (n-k+1)", "n*Product(n - j, (j, 1, k - 1))"),
    (r"p\left( \left. y \right| m \right) \sqrt \frac{a}{b}", "p(_|_)(y, m)*sqrt(a/b)"),
    (r"\Sigma^{-1} (Y - B)^T", "Sigma**(-1)*Transpose(Y - B)"),
    (r"P(A \cap B^c)", "P(A & (~B))"),
    (r"\operatorname{plim} a b", "plim(a*b)"),
    (r"\int_0^1 t \, d(t^2)", "Integral(t*diff(t**2, t), (t, 0, 1))"),
    (r"\nabla_w J(w_t)", "d(_)/d(_)(J(w[t]), w)"),
    (r"\log 2\pi\sigma^2", "log(2*pi*sigma**2)"),
]


@pytest.mark.parametrize(("latex", "text"), READINGS)
def test_the_usual_reading_is_taken(latex, text):
    assert outline(latex) == [text]


@pytest.mark.parametrize("latex", [r"a \pm b x", r"\int g(a x) \, d(a x)", r"\bigcup_i x_i a", r"x + a x^2 + \dots"])
def test_an_unknown_term_keeps_its_names(latex):
    ((side,),) = (chain.sides for chain in read(latex).chains)
    assert side.node.kind == "unknown"
    assert {"a", "x"} <= {use.value for use in side.node.free_names()}


def test_a_toss_up_is_recorded():
    plain, guessed = read(r"\frac{1}{2 s} = 1/2s").chains[0].sides
    assert (plain.guesses, plain.doubtful, guessed.doubtful) == ((), False, True)
    assert "denominator" in guessed.guesses[0]


def test_a_sign_has_its_place_its_notes_and_its_conditions():
    latex = r"a &:= b \overset{\eqref{eq:1}}{=} c \\ &\stackrel{x > 0}{\le} x && \text{(\eqref{eq:2}, for large $n$)}"
    first, second, third = read(latex).chains[0].signs
    assert (first.defines, second.defines, second.cites, third.cites) == (True, False, ("eq:1",), ("eq:2",))
    assert latex.startswith(r"\le", third.offset)
    assert [shown(side) for side in third.conditions] == ["x > 0", "?"]


def test_spans_are_in_the_authors_notation():
    latex = r"y = \frac{\mathbf{a}}{2} \left( x_i^2 - \hat{\mu} \right) + 1"
    side = read(latex).chains[0].sides[1]
    spans = {latex[slice(*side.spans[node])] for node in side.node.walk() if node in side.spans}
    assert {r"\mathbf{a}", "2", "x_i", "x_i^2", r"\hat{\mu}", r"\left( x_i^2 - \hat{\mu} \right)", "1"} <= spans


def test_roles_come_from_use():
    roles = roles_from_use([r"g(x) = a(x + 1)", r"a b = K(\frac{x}{h})", r"X^\top X", r"\hat\beta = \beta^T"])
    assert [roles[name] for name in ("g", "K", "a", "X", "beta")] == [
        "function",
        "function",
        "value",
        "matrix",
        "matrix",
    ]


@pytest.mark.parametrize(
    ("latex", "place"),
    [
        (r"a = (b + c", "("),
        (r"a = b + c) x", ")"),
        (r"a = (b + c]", "("),
        (r"a &= \left( b \right. \\ &= c", "("),
        (r"a &= b + \\ &= c", "+"),
        (r"a = b \cdot", r"\cdot"),
        (r"a = \int_0^1 g(x)", r"\int"),
        (r"a = \sum_y g(y) \, \mathrm{d}y", r"\mathrm{d}"),
        (r"a = \begin{pmatrix} b) & c \end{pmatrix}", ")"),
        (r"a = x_{i]^2", "{"),
    ],
)
def test_malformed_mathematics_is_a_fault(latex, place):
    (fault,) = read(latex).faults
    assert latex.startswith(place, fault.offset)


SOUND = [
    r"x \in (0, 1] \cup [2, 3)",
    r"x \in ]0, 1[",
    r"a &= \Big[ b \\ &\quad + c \Big] \\ &= x",
    r"a &= b + \\ &\quad c",
    r"g = \left\{ \begin{array}{ll} 1 & x > 0 \\ 0 & \text{else} \end{array} \right.",
    r"\left. \begin{aligned} a &= b \\ c &= x \end{aligned} \right\} \Rightarrow y = 0",
    r"\lim_{x \to 0+} F(x-) = n_{i+}",
    r"x \to 0+",
    r"\int K^2 = \int g \, d\mu",
    r"1) \quad a = b",
    r"a = g(\cdot) \unknown{b}",
]


@pytest.mark.parametrize("latex", SOUND)
def test_a_custom_is_no_fault(latex):
    assert read(latex).faults == ()


FORMULAS = [latex for latex, _ in (*OUTLINES, *READINGS)] + SOUND
PIECES = sorted({piece for latex in FORMULAS for piece in re.findall(r"\\[a-zA-Z]+(?:\{[a-z]+\})?|\\.|.", latex)})


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(FORMULAS), st.data())
def test_any_text_gives_a_display_with_its_places_inside_it(latex, data):
    start = data.draw(st.integers(0, len(latex)))
    pieces = data.draw(st.lists(st.sampled_from(PIECES), max_size=3))
    damaged = latex[:start] + "".join(pieces) + latex[start + data.draw(st.integers(0, 5)) :]
    for chain in read(damaged).chains:
        assert len(chain.sides) == len(chain.signs) + 1
        assert all(0 <= side.start <= side.end <= len(damaged) for side in chain.sides)
