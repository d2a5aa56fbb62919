"""A condition or a note in LaTeX is used or refused, and never ignored."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vsderive as vd
from vsderive.language import FormulaError, Scope, read_chain

DECLARE = {"x, y, a, b, c": "real", "h": "positive", "n, i": "integer", "f, g": "real function", "Y": "real sequence"}
SCOPE = Scope(DECLARE)


def readings(latex):
    return [claim.reading for claim in read_chain(latex, SCOPE, latex=True)]


@pytest.mark.parametrize(
    ("latex", "steps"),
    [
        (r"a = x \quad \text{(x nonnegative)}", ["a == x for x >= 0"]),
        (r"a = n \text{ for even } n", ["a == n for Mod(n, 2) == 0"]),
        (r"a = n \quad (n \text{ is odd})", ["a == n for Mod(n, 2) == 1"]),
        (r"a = n \tag{$n$ even}", ["a == n for Mod(n, 2) == 0"]),
        (r"a = b \stackrel{x \ge 0}{=} x = c", ["a == b", "b == x for x >= 0", "x == c for x >= 0"]),
        (r"a =_{x > 0} b", ["a == b for x > 0"]),
        (r"x^2 \underset{x \to \infty}{=} O(x)", ["x**2 == O(x, (x, oo))"]),
        (r"a = O(x^2) \quad (x \to 0^+)", ["a == O(x**2, (x, 0)) for x > 0"]),
        (r"a = b \hspace{1cm} x > 0", ["a == b for x > 0"]),
        (r"a = b \ \ \ x > 0", ["a == b for x > 0"]),
        (r"a &= b \quad \text{for } x > 0 \\ &= c", ["a == b for x > 0", "b == c for x > 0"]),
        (r"a &= b && \text{(since $x > 0$)} \\ &= c \quad (3)", ["a == b for x > 0", "b == c for x > 0"]),
        (r"a = b \quad \text{if $x > 0$ and $y > 0$}", ["a == b for x > 0, y > 0"]),
        (r"a = b \text{ for } x < 0 \text{ or } x > 1", ["a == b for (x < 0) or (x > 1)"]),
        (r"a = b, \quad n = 1, 2, \ldots", ["a == b for 1 <= n"]),
        (r"a = b \quad \forall x \in [0, \infty)", ["a == b for 0 <= x"]),
        (
            r"-a \overset{\text{def}}{=} b \overset{(a)}{\le} c \overset{\text{Jensen}}{<} x",
            ["-a == b", "b <= c", "c < x"],
        ),
        (r"a = b \quad \text{by } \eqref{eq:x}", ["a == b"]),
        (r"a &= b && \text{(by symmetry)} \\ &= x && \text{(collecting terms)}", ["a == b", "b == x"]),
        (r"a \overset{(a)}{=} b \overset{\text{ind}}{=} x \tag{bias}", ["a == b", "b == x"]),
        (r"a = \underbrace{b}_{\text{leading term}} + \underbrace{x}_{=: T}", ["a == b + x"]),
        (r"a = b \quad \text{(by Taylor's theorem)} \tag{2.1}", ["a == b"]),
        (r"a = \underset{x \to 0}{\lim} f(x)", ["a == Limit(f(x), x, 0, '+-')"]),
    ],
)
def test_a_condition_is_used_and_a_reason_passed_over(latex, steps):
    assert readings(latex) == steps


@pytest.mark.parametrize(
    ("latex", "message"),
    [
        (r"x + x^2 \Big|_0^1 = 2", "how far back"),
        (r"1 - x \Big|_0^1 = 0", "how far back"),
        (r"x f'(x) \big|_{x=0} = 0", "how far back"),
        (r"a = b \tag{n prime}", "could be a condition"),
        (r"a = b \quad \text{(to leading order)}", "could be a condition"),
        (r"a = b \quad \text{(by positivity of $x$)}", "could be a condition"),
        (r"a = b \quad \text{for some } x > 0", "could be a condition"),
        (r"a = b \footnote{Up to a constant.}", "could be a condition"),
        (r"a &= b \\ \intertext{and so, when $h$ is small,} &< x", "could be a condition"),
        (r"a \overset{c}{=} b", "could be a condition"),
        (r"a \overset{.}{=} b", "could be a condition"),
        (r"a = {}^n b", "expected"),
        (r"a \overset{d}{=} b", "cannot be checked"),
        (r"a = \underbrace{b}_{> 0}", "condition or a claim"),
        (r"a = \overset{\circ}{x}", "condition or a claim"),
        (r"\sin x = x \quad (x \to 0)", "nothing here is asymptotic"),
        (r"\sum_{i=1}^n Y_i = 0, \quad i \ne 1", "bound in the equation"),
        (r"\lim_{x \to 0} |x|/x = 1, \quad x > 0", "bound in the equation"),
        (r"a &= b & c &= y \\ &= h & &= x", "which equation"),
        (r"{\bf x} = x", "two styles"),
        (r"\mathcal{Y}_1 = Y_1", "two styles"),
        (r"\operatorname{a}(x + y) = 0", "written as a function"),
        (r"q(x + y) = 0", "real function"),
        (r"a = b \pmod 2", "pmod"),
        (r"a = b \quad \text{(on the unit interval)}", "could be a condition"),
        (r"a = b \quad \text{(eventually)}", "could be a condition"),
        (r"a = b \quad \text{(leading term)}", "could be a condition"),
        (r"x y > 0 \quad \text{for } x \text{ and } y \text{ positive}", "each name"),
        (r"x y > 0 \quad \text{for positive } x \text{ and } y", "each name"),
        (r"x y > 0 \quad \text{for } x \text{ or } y \text{ positive}", "each name"),
        (r"\sum_{i > n} 1/i = 0", "both its limits"),
        (r"\sum_{i=1}^{n-1} \sum_{j > i} 1 = 0", "how far"),
        (r"\sum_{i=2}^{n} \sum_{j < i} 1 = 0", "how far"),
        (r"Y_n + Y_{n-1} + \dots + Y_i = 0", "dots"),
        (r"1 + \frac{1}{4} + \dots + \frac{1}{100} < 2", "dots"),
    ],
)
def test_what_could_be_a_condition_is_refused(latex, message):
    with pytest.raises(FormulaError, match=message):
        readings(latex)


def test_the_verdict_follows_the_condition():
    assert vd.check(latex=r"|x| = x \quad \text{(x nonnegative)}", declare=DECLARE).verdict == "proved"
    assert vd.check(latex=r"|x| = x \quad \text{(x negative)}", declare=DECLARE).verdict == "refuted"


PLACES = [
    r"a \overset{#}{=} b",
    r"a \underset{#}{\le} b",
    r"a \xlongequal{#} b",
    r"a = b \quad #",
    r"a = b \quad (#)",
    r"a = b, \; #",
    r"a &= b && # \\ &= c",
    r"a &= b \\ # &= c",
    r"a = b \tag{$#$}",
    r"a = b \eqno(#)",
    r"a = \underbrace{b}_{#}",
    r"a = \overbrace{b}^{#} + c",
    r"a = \overset{#}{b}",
    r"a &= b \\ \intertext{$#$} &= c",
    r"a = b \qquad \text{[$#$]}",
    r"a = b \qquad [#]",
]
CONDITIONS = [
    r"x > 0",
    r"x \ne 1",
    r"x \in [0, 1]",
    r"\text{x positive}",
    r"x \text{ small}",
    r"\text{if } x = 1",
    r"\text{for large $x$}",
]


@settings(max_examples=150, derandomize=True)
@given(st.sampled_from(PLACES), st.sampled_from(CONDITIONS))
def test_a_condition_in_any_place_shows_in_the_reading_or_is_refused(place, condition):
    try:
        steps = readings(place.replace("#", condition))
    except FormulaError:
        return
    assert any("x" in step for step in steps)


@pytest.mark.parametrize(
    "latex",
    [
        r"x^2 = 1 \quad \text{only if } x = 1",
        r"|x| = x \quad \text{if } x > 0 \text{ and if } x > -1",
        r"a \le 0 \quad \text{if } a \le c \text{ for all } c > 0",
        r"b^2 \le 4c \quad \text{if } y^2 + by + c \ge 0 \text{ for all } y",
    ],
)
def test_a_converse_a_second_case_or_an_inner_quantifier_is_refused(latex):
    with pytest.raises(FormulaError):
        readings(latex)


def test_a_bar_takes_a_logarithm_at_zero_as_a_limit():
    assert "Limit" in readings(r"\left[ h \log h \right]_0^1 = 0")[0]


def test_an_integrator_with_a_jump_is_refused():
    scope = SCOPE.extended(define={"F(x)": "Indicator(x >= 1)"})
    with pytest.raises(FormulaError, match="may jump"):
        read_chain(r"\int_0^2 x \, dF(x) = 1", scope, latex=True)


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"\sum_{i=1}^{2n} \sum_{j \le i} 1 = n(2n+1)", "proved"),
        (r"\sum_{i=0}^n \sum_{j < i} 1 = \frac{n(n+1)}{2}", "proved"),
        (r"v_n + \dots + v_1 = \sum_{i=1}^n v_i", "proved"),
        (r"\sum_{m \le k \le n} 1 = n - m + 1", "refuted"),
        (r"\int_{[a, b]} 1 \, dt \ge 0", "proved"),
        (r"\begin{align} |a| &\ge 0 \\ |a| &\le 1 \end{align}", "refuted"),
        (r"\begin{align} \sqrt{a^2} &= a \\ a &\ge 0 \end{align}", "proved"),
    ],
)
def test_a_set_has_no_direction_and_a_row_is_a_claim(latex, verdict):
    declare = {"m, n": "positive integer", "v": "real sequence", "a, b": "real"}
    assert vd.check_steps(latex=latex, declare=declare).verdict == verdict


@pytest.mark.parametrize(
    "latex",
    [
        r"\mathbb{E}\left(\sum_{i=1}^n X_i\right)^2 = 0",
        r"\mathbb{E}\left(\frac{X_1 - k}{n}\right)^2 = 0",
        r"\mathbb{E}(X_1 X_2)^2 = 1",
        r"\mathbb{E}(\sin X_1)^2 = 0",
        r"\mathbb{E}(X_1 - k) X_2 = 0",
        r"\mathbb{E}(X_1 - k)^2 (X_2 - k)^2 = 0",
        r"\mathbb{E}(X_1)^2 - (\mathbb{E} X_1)^2 = 1",
        r"\mathbb{E} X_1 \mathbb{E}[X_2 \mid X_1] = 0",
        r"\mathrm{Var} X_1 n = n",
        r"\mathbb{E}[X_1 X_2]^2 = 1",
        r"\mathbb{E}(k X_1)(n X_2) = 0",
        r"\mathbb{E}(X_1 - k)^2 = \mathbb{E}[(X_1 - k)^2]",
        r"\mathrm{Var}(X_1 - k)^2 = 2",
        r"\mathbb{E}[X_1 - k] \cdot X_2 = 0",
        r"\mathbb{E}[\frac{1}{n} \sum_{i=1}^n X_i]^2 = 0",
    ],
)
def test_an_expectation_with_two_readings_is_refused(latex):
    with pytest.raises(FormulaError, match="whether this is inside"):
        vd.parse(latex=latex, declare={"X": "iid Normal(0, 1)", "k, n": "positive integer"})


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"\mathbb{E}[X_j \mid X_1, \dots, X_n] = X_j", "proved"),
        (r"\sum_{i=1}^n \mathbb{E}[X_i \mid X_1, X_2, \dots, X_n] = \sum_{i=1}^n X_i", "proved"),
        (r"\mathbb{E}[X_{n+1} \mid X_1, \dots, X_n] = 0", "undecided"),
        (r"\mathbb{E}[X_k \mid X_1, \dots, X_n] = X_k", "undecided"),
        (r"\mathbb{E}[X \mid X_1, \dots, X_n] = X", "undecided"),
        (r"\mathbb{E}[Z X_1 \mid X_1, \dots, X_n] = X_1 \mathbb{E}[Z \mid X_1, \dots, X_k]", "undecided"),
        (r"\sum_{i=0}^n \mathbb{E}[X_i \mid X_1, \dots, X_n] = \sum_{i=0}^n X_i", "undecided"),
    ],
)
def test_the_first_rows_stand_for_a_sample_only_if_no_other_row_matters(latex, verdict):
    declare = {"X": "iid Normal(0, 1)", "Z": "random", "k, n": "positive integer", "j": "integer in [1, n]"}
    assert vd.check(latex=latex, declare=declare).verdict == verdict


def test_the_bare_name_of_a_sample_is_one_more_observation():
    declare = {"X": "iid random"}
    assert vd.parse(latex=r"\mathbb{E}[X^2 + X_1]", declare=declare) == vd.parse("E(X**2 + X[1])", declare=declare)
