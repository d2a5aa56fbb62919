import gc
from weakref import ref

import pytest

from vsderive.documents.manuscript_report import finding_lines
from vsderive.manuscripts.library import Library
from vsderive.manuscripts.reading import read_manuscript
from vsderive.manuscripts.sources import read_source


@pytest.mark.parametrize(
    "text",
    [
        r"$$ \log \frac{p(y|\theta) \, q(\theta)}{Z} = \log p(y|\theta) + \log q(\theta) - \log Z $$",
        r"$$ \sum_{i=1}^m (u_i - c)^2 = \sum_{i=1}^m u_i^2 - 2c \sum_{i=1}^m u_i + m c^2 $$",
        r"$$ \sum_{s \in S} w(s) (a + g(s)) = a \sum_{s \in S} w(s) + \sum_{s \in S} w(s) g(s) $$",
        r"$$ (z - A w)^\top (z - A w) = z^\top z - 2 w^\top A^\top z + w^\top A^\top A w $$",
        r"$$ \frac{d}{dt} \left( t \log t \right) = 1 + \log t $$",
        r"$$ \int_0^\infty t^2 e^{-rt} \, dt = \frac{2}{r^3} \quad \text{for } r > 0 $$",
        r"$$ p(t \mid y) \propto p(y \mid t) \, p(t) $$",
        r"$$ p(m \mid y) \propto e^{-(y - m)^2/2} e^{-m^2/2} \propto e^{-(m - y/2)^2} $$",
        r"$$ A^\top (z - A w) = 0 $$ so $$ c + v^\top A^\top (z - A w) + (z - A w)^\top A v = c $$",
        r"$$ g(t) = \begin{cases} 2t & t > 0 \\ 0 & t \le 0 \end{cases} $$ $$ g(u) \log g(u) = 2u \log(2u) $$",
        r"$$ \frac{p(a|b) \, p(b)}{p(a)} = p(b|a) $$",
        r"Let $\bar u = \frac{1}{m} \sum_{i=1}^m u_i$. Then $$ \sum_{j=1}^m (u_j - \bar u) = 0 $$",
        r"$$ (s + 1)^2 - 1 = s t, $$ where $t = s + 2$.",
        r"Let $|r| < 1$. $$ c \sum_{j=0}^\infty r^{2j} = \frac{c}{1 - r^2} $$",
        r"Write $T_k = \sum_{i=1}^m u_i^k$. $$ \sum_{i=1}^m u_i (u_i - c) = T_2 - c T_1 $$",
        r"$$ g(t) = t^2 + c $$ and so $$ g(a + 1) - g(a) = 2a + 1 $$",
        r"$$ 3 r - 1 = q r^0 + 2 $$ gives $$ r + 1 = \frac{q + 6}{3} $$",
        r"$$ \mathcal{N}(u; 0, s^2) = \frac{1}{\sqrt{2 \pi s^2}} e^{-u^2/(2s^2)} $$",
        "<!-- vsderive: assume $\\theta \\ge 0$ -->\n$$ \\sqrt{\\theta^2} + 1 = \\theta + 1 $$",
        "<!-- vsderive: define $\\hat\\mu = \\frac{a}{2}$ -->\n$$ 4 \\hat\\mu^2 = a^2 $$",
    ],
)
def test_a_true_step_is_proved_with_the_context_of_the_text(findings, text):
    assert findings(text)[-1].verdict == "proved"


@pytest.mark.parametrize(
    "text",
    [
        r"$$ \sqrt{t^2} + 1 = t + 1 $$",
        r"$$ v^\top A B v = v^\top B A v $$",
        r"$$ \operatorname{tr}(A B C) = \operatorname{tr}(B A C) $$",
        r"$$ E[X Y] + 1 = E[X] E[Y] + 1 $$",
        r"$$ E[X^2] + 1 = E[X]^2 + 1 $$",
        r"$$ \sum_{i=1}^m u_i v_i = \sum_{i=1}^m u_i \cdot \sum_{j=1}^m v_j $$",
        r"$$ p(a, b) + 1 = p(a) \, p(b) + 1 $$",
        r"$$ p(u) = u^2 + c $$ and $$ 2 p(\theta) = 2 \theta^2 + 2c $$",
        r"$$ W = U - V \frac{E[UV]}{E[V^2]} $$ and $$ E[UV] = 0 $$ so $$ E[U] \, E[V^2] = 0 $$",
        r"$$ a = b / c $$ and $$ b + 0 = 0 $$ $$ 2 b = 0 $$ $$ b = 0 $$ so $$ c + 1 = 1 $$",
        r"$$ g(h) = c + O(h) $$ and $$ w(h) = c + O(h) $$ so $$ 2 g(h) = 2 w(h) $$",
        r"$$ p(t \mid y) \propto p(y \mid t) $$",
        r"$$ p(m \mid y) \propto e^{-(y - m)^2} \propto e^{-m^2} $$",
        r"If $t = 0$ all is plain. $$ (t + 1)^3 = t^3 + 1 $$",
    ],
)
def test_a_step_that_needs_more_is_not_proved(findings, text):
    assert findings(text)[-1].verdict != "proved"


@pytest.mark.parametrize(
    ("right", "kind", "after"),
    [
        (r"a^2 + 2 a b_1 + b_1^2 + \log c", "sign", "- 2 a b_1"),
        (r"a^2 - 3 a b_1 + b_1^2 + \log c", "number", "2 a b_1"),
        (r"a^3 - 2 a b_1 + b_1^2 + \log c", "exponent", "a^2"),
        (r"a^2 - 2 a b_2 + b_1^2 + \log c", "symbol", "b_1"),
        (r"a^2 - a b_1 + b_1^2 + \log c", "factor", "2"),
        (r"a^2 - (2 a b_1 + b_1^2) + \log c", "sign", "- b_1^2"),
        (r"a^2 - 2 a b_1 + b_1^2 + \log \log c", "function", r"\log c"),
    ],
)
def test_a_slip_is_shown_with_the_edit_that_mends_it(findings, right, kind, after):
    (found,) = findings(rf"$$ (a - b_1)^2 + \log c = {right} $$")
    assert (found.verdict, found.mend.kind) == ("suspect", kind)
    assert after in found.mend.after


@pytest.mark.parametrize("right", ["(a - b) + (c - g)", r"\frac{a}{1} - b + c - g"])
def test_a_factor_is_shown_on_the_whole_of_a_sum(findings, right):
    (found,) = findings(rf"$$ 2 a - 2 b + 2 c - 2 g = {right} $$")
    assert found.mend.after == rf"2 \cdot ({right})"


def test_a_wrong_line_raises_one_alarm_and_each_link_has_its_line(findings):
    text = r"""\begin{align}
  g &= (a + b)^2 \\
    &= a^2 + ab + b^2 \\
    &= a(a + 2b) + b^2 \\
    &= \int^{a} \\
    &= a^2 + b(2a + b) \\
    &= b^2 + 2ab + a^2
\end{align}"""
    verdicts = [(found.place.line, found.verdict) for found in findings(text, "paper.tex")]
    assert verdicts == list(enumerate(["definition", "suspect", *["undecided"] * 3, "proved"], 2))


@pytest.mark.parametrize(
    "text",
    [
        r"$$ c + \int u \, g(u) \, du + a^2 = c + a^2 $$",
        r"$$ a^2 b + \operatorname{Cov}(U, V) = a^2 b $$",
        r"$$ (y - \theta)^2 / s = (y - \hat\theta)^2 / s $$",
        r"$$ \operatorname{Cov}(m(1), m(1)) = a g(t) $$ $$ \operatorname{Cov}(m(1), m(U)) = b g(t) $$",
        r"Let $U \sim \mathrm{Exp}(c)$, so that $$ E(U) = c $$",
        r"Let $U \sim N(m, s)$. Then $$ \mathrm{Var}(U) = s^2 $$",
        r"$$ \sum_{i=1}^m w_i u_i = \sum_{i=1}^m w_i v_i $$",
        r"$$ A^\top A = A A^\top $$",
        r"$$ p(t \mid y) \propto p(y \mid t)^a \, p(t) $$",
        r"$$ G = -2 c + 2 m $$ Some authors therefore write $$ G = -2 c + m $$",
        r"$$ w = 2 a + b $$ In the second case, $$ w = 2 a - b $$",
    ],
)
def test_what_missing_context_could_explain_is_no_alarm(findings, text):
    assert findings(text)[-1].verdict in ("undecided", "definition")


@pytest.mark.parametrize(
    "display",
    [
        r"a = (b + c",
        r"a = b + ",
        r"a = \int_0^1 g(t)",
        r"\sum_{i=1}^m u_i (u_i - c) = u_i \sum_{i=1}^m (u_i - c)",
        r"c \int g(z) w(z) \, dz = \int c \, g(z) w(z) \, dy",
    ],
)
def test_malformed_mathematics_is_suspect(findings, display):
    assert [found.verdict for found in findings(f"$$ {display} $$")] == ["suspect"]


def test_only_a_link_with_no_guess_is_refuted(findings):
    assert findings(r"$$ \frac{1}{2} + \frac{1}{3} = \frac{2}{5} $$")[0].verdict == "refuted"
    assert findings(r"$$ \frac{1}{2} + \frac{1}{3} = 0.83 $$")[0].verdict not in ("refuted", "suspect")


@pytest.mark.parametrize(
    "display",
    [
        r"\pi (1 - \pi) = \frac14",
        r"3 + 4 \equiv 2",
        r"\sin 30 + 1 = \frac32",
        r"1 + 1 = 0 \quad \text{(modulo two)}",
        r"100/3 = 33",
        r"[1 + 1/2] = 1",
    ],
)
def test_numbers_that_may_be_meant_otherwise_are_not_refuted(findings, display):
    assert findings(f"$$ {display} $$")[0].verdict == "undecided"


THEOREM = r"""\begin{theorem} Let $c = 2a$. Then \[ G(a) = c^2 + 1 \label{claim} \] \end{theorem}
\begin{proof} PROOF \end{proof}
By \eqref{claim}, \[ G(a) - 1 = c^2 \]"""


def test_a_theorem_is_never_used_in_its_own_proof(findings):
    theorem, inside, after = findings(THEOREM.replace("PROOF", r"By \eqref{claim}, \[ 2 G(a) = 2 c^2 + 2 \]"), "a.tex")
    assert (inside.verdict, after.verdict) == ("undecided", "proved")
    assert inside.link in theorem.rests_on[0].links


def test_a_theorem_is_checked_against_its_proof(findings):
    assert findings(THEOREM.replace("PROOF", r"\[ G(a) = 4 a^2 + 1 \]"), "a.tex")[0].verdict == "proved"


def test_what_a_proof_defines_ends_with_it(findings):
    text = r"\begin{proof} Let $c = 2a + 1$. \end{proof} \[ c - 1 = 2a \]"
    assert findings(text, "a.tex")[0].verdict == "undecided"


def test_a_link_that_rests_on_an_unproved_display_says_so(findings):
    _, found = findings("$$ E[U] = a + b $$\n\n$$ 2 E[U] - a = a + 2b $$")
    assert (found.verdict, [fact.place.line for fact in found.rests_on]) == ("proved", [1])


def test_a_display_with_a_macro_in_doubt_is_unread(findings):
    text = r"\def\k{1} \ifdim\textwidth>3in \def\k{2}\fi \[ \k + \k = 2 \k \]"
    assert [found.verdict for found in findings(text, "a.tex")] == ["unread"]


def test_what_a_theorem_says_is_given_by_is_its_conclusion_and_no_hypothesis(findings):
    text = r"""\begin{theorem} Given a model \[ y = a + t, \] the estimate is given by \[ b = 2 y + c. \] \end{theorem}
\begin{proof} \[ b - c = 2 y \] \end{proof}"""
    assert findings(text, "a.tex")[-1].verdict == "undecided"


NORMAL_EQUATIONS = r"""$$ S(b) = (y - X b)^\top (y - X b) $$ $$ \frac{dS(b)}{db} = -2 X^\top y + 2 X^\top X b $$
Setting this to zero, \begin{align} \frac{dS(\hat b)}{db} &= 0 \\ 0 &= -2 X^\top y + 2 X^\top X \hat b \\
\hat b &= (X^\top X)^{-1} X^\top y \end{align}"""


def test_a_derivative_is_set_to_zero_and_solved(findings):
    verdicts = [found.verdict for found in findings(NORMAL_EQUATIONS)]
    assert verdicts == ["definition", "proved", "definition", "proved", "proved"]


@pytest.mark.parametrize(
    ("text", "after"),
    [
        (r"Let $U \sim \mathrm{Gam}(a, b)$. Then $$ E[U^2] = \frac{a (a + 1)}{b^3} $$", "b^2"),
        (r"$$ L(t) = t^3 + c t $$ so $$ \frac{dL}{dt} = 2 t^2 + c $$", "3"),
        (r"\newcommand{\w}{\omega} \[ (\w + 1)^2 = \w^2 - 2 \w + 1 \]", r"+ 2\w"),
        (
            r"Let $X_1, \dots, X_n$ be i.i.d. with distribution function $F$. Then"
            r"$$ \operatorname{Var}(\mathbb{1}\{X_i \le t\}) = F(t) (1 + F(t)) $$",
            "- F(t)",
        ),
    ],
)
def test_a_slip_that_needs_the_context_is_shown(findings, text, after):
    found = findings(text, "a.tex")[-1]
    assert found.verdict == "suspect"
    assert after in found.mend.after


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (r"For i.i.d. data, $$ \sum_{i=1}^n E[Y_i] = \sum_{i=1}^n E[Y_j] $$", "Nothing gives the index j"),
        (r"$$ \mathrm{Var}(T_j) \le 1 \quad \text{for all } i = 1, \dots, n $$", "meant to be i"),
        (r"$$ g(c) = \sum_{t \in T} w(t) \, v(t, c) \, \mathrm{d}t $$", "differential"),
        (r"Let $A$ be an $n \times n$ matrix. $$ D(A) = \operatorname{tr}(A) - k $$", "does not say what k is"),
        (r"$$ E[G(t)] = c + \int g(v) \, w(t - s) \, ds $$", "v stands nowhere else"),
        (r"$$ \mathrm{wSSE}(a) = a^2 $$ $$ \mathrm{wSSE}(2a) = 4 \, \mathrm{SSE}(a) $$", "wSSE"),
    ],
)
def test_a_symbol_out_of_place_is_suspect(findings, text, reason):
    found = findings(text)[-1]
    assert found.verdict == "suspect"
    assert reason in found.reason


@pytest.mark.parametrize(
    ("text", "after"),
    [
        (r"$$ (z - A w)^\top (z - A w) = z^\top z - 2 w^\top A z + w^\top A^\top A w $$", r"A^\top"),
        (r"$$ (A B w)^\top z = w^\top A^\top B^\top z $$", r"B^\top A^\top"),
        (r"$$ e^{-a t} e^{-c t} = e^{-(a + c t)} $$", "(a + c) t"),
        (r"$$ \log \prod_{i=1}^m u_i^c = c \prod_{i=1}^m \log u_i $$", r"\sum"),
        (r"$$ c (\log u - \log v) = c \frac{\log u}{\log v} $$", r"\log \frac{u}{v}"),
        (r"$$ \log (c \, |u + v|) = \log c + |u + v| $$", r"\log |u + v|"),
        (r"$$ (r_1 - r_2) (c + 1) = (r_2 - r_1) c + r_1 - r_2 $$", "(r_2 - r_1)"),
        (r"$$ a (a + 2c) + b (a + 2c) + c = c + a^2 + 2 a g + a b + 2 b g $$", "2 a c + a b + 2 b c"),
        (r"$$ \frac{u + v}{3 s^2} - c = \frac{u}{3 s^2} + v - c $$", "3 s^2"),
        (r"$$ (a + 2b)^3 = a^3 + 6 a^2 b + 8 b^3 $$", "+ 12 a b^{2}"),
        (r"$$ \frac{a}{3 s} \cdot \frac{a + s}{s} = a^2 + a s + a - a $$", r"\frac{1}{3 s^{2}}"),
        (r"Let $r > 0$. $$ \int_0^\infty r e^{-r t} \, dt = 2 $$", "1"),
        (r"$$ g(t \mid y) \propto t^k (1-t)^m \, t^{a-1} / c \propto t^{k+a} (1-t)^m $$", "- 1"),
        (
            r"Let $b = (X^\top W X)^{-1} X^\top W y$. $$ y - X b = (I - X (X^\top W X)^{-1} X^\top) y $$",
            r"X^\top W",
        ),
        (r"Let $a_i = b_i + u_i$. Thus $$ a_i = b_i $$", "+ u_i"),
        (r"$$ (c u - c v)^2 = (c (u - v)) $$", "^2"),
        (r"Let $G = \frac{v_1}{v_2} + c$. Thus $$ G = \frac{v_1}{v_1} + c $$", "v_2"),
    ],
)
def test_the_slips_that_authors_make_are_mended(findings, text, after):
    found = findings(text)[-1]
    assert found.verdict == "suspect"
    assert after in found.mend.after


@pytest.mark.parametrize(
    "text",
    [
        r"Given $m$, $$ g(c) = \int w(c, t) \, p(t) \, dt = w(c, m) $$",
        r"$$ c + (u - v)^2 + (u - v) t + t (u - v) = c + (u - v)^2 + \operatorname{Cov}(U, V) $$",
        r"$$ g(t) \propto t^2 + c \propto t^2 $$",
        r"$$ E[(U - m)^2] = E[(U - E[U])^2] $$",
    ],
)
def test_an_edit_that_would_mend_anything_is_no_alarm(findings, text):
    assert not {found.verdict for found in findings(text)} & {"suspect", "refuted"}


@pytest.mark.parametrize("turn", ["Otherwise,", r"$$ g = 0 . $$ 2) If $t > 0$, then"])
def test_the_values_of_one_case_end_with_it(findings, turn):
    text = rf"1) If $a = 1$ all is plain. {turn} $$ (t + 1)^2 - t^2 = 2 a t + a $$"
    assert findings(text)[-1].verdict != "proved"


def test_only_a_weight_that_is_named_as_a_covariance_is_taken_to_be_symmetric(findings):
    text = r"$$ (u - v)^\top M (u - v) = u^\top M u - 2 u^\top M v + v^\top M v $$"
    assert findings(text)[-1].verdict != "proved"
    found = findings(text.replace("M", r"\Lambda"))[-1]
    assert found.verdict == "proved"
    assert any("symmetric" in guess for guess in found.assumes)


VARIANTS = r"$$ g(t) = \frac{c \, w^c (1 - w)}{t} \label{first} $$ LEAD $$ g(t) = \frac{w^c (1 - w)}{t} $$"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (VARIANTS.replace("LEAD", "The density of the second family is"), "undecided"),
        (VARIANTS.replace("LEAD", "\n\n### The second family\n\nThus"), "undecided"),
        (VARIANTS.replace("LEAD", "Simplifying, we get"), "suspect"),
        (VARIANTS.replace("LEAD", r"By \eqref{first},"), "suspect"),
        ("**Proof:** " + VARIANTS.replace("LEAD", "We get"), "suspect"),
    ],
)
def test_a_second_formula_for_a_name_is_a_step_only_where_the_text_says_so(findings, text, verdict):
    assert findings(text)[-1].verdict == verdict


def test_a_display_uses_its_own_definition_and_no_earlier_one(findings):
    text = r"$$ w = t + 1 $$ In the other family, $$ (w - 1)^2 + c = t^2 + c, $$ where $$ w = t + 2 $$"
    assert findings(text)[1].verdict != "proved"


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (r"$$ \sqrt{2} \, s / m \approx 1.41 \, s / m $$", "proved"),
        (r"$$ \sqrt{2} \, s / m \approx 1.14 \, s / m $$", "suspect"),
        (r"$$ s \log 3 \approx 1.58 \, s $$", "undecided"),
        (r"$$ g = (a - b)^2 + 2ab \geq 2ab $$", "proved"),
        (r"$$ g = (a - b)^2 + 2ab \leq 2ab $$", "suspect"),
    ],
)
def test_rounded_constants_and_the_direction_of_a_bound(findings, text, verdict):
    assert findings(text)[-1].verdict == verdict


def test_pi_may_be_a_probability(findings):
    found = findings(r"$$ H_0: \pi = 0.2 \qquad H_1: \pi > 0.2 $$ $$ \pi / 2 = 0.1 $$ $$ \pi > 3 $$")
    assert [finding.verdict for finding in found] == ["definition", "definition", "undecided", "proved"]


@pytest.mark.parametrize("differential", [r"\mbox{dt}", r"\text{ d$t$}", r"\mathrm{dt}", r"\text{d}t"])
def test_a_differential_may_be_wholly_upright(findings, differential):
    (finding,) = findings(rf"$$ \int_0^1 \exp(t) {differential} = \exp(1) - 1 $$")
    assert finding.verdict == "proved"


@pytest.mark.parametrize(
    "text",
    [
        r"\[ m = a - b \label{plain} \] An extension of \eqref{plain} is \[ m = a - b + c \]",
        r"Let $g(u, v) = v - u^2$. Then \[ \Delta g(u, v) = \Delta v - 2 u \Delta u \]",
        r"With $R > 0$, the recursion is \[ R^{n+1} = \phi R^n \]",
        r"\[ w' = w \] \[ w(0) = 1/2 + 0 i \]",
        r"\[ s = \sum_{i=1}^n d_i \sum_{t_j > t_i} (u_i - u_j) = 2 \sum_{i=1}^n d_i u_i \]",
        r"In component $j$, \[ y_i = u_i b_j + e_i \] and \[ s = \sum_{i=1}^n e_i + \sum_{j=1}^m b_j \]",
        r"\[ m_j = \max(f_{min} - g_j, 0) = \max(0, f_{min} - g_j) \]",
        r"\[ T(a) = \int_0^\infty s \, \mbox{\boldmath $\Phi$}(s a) \, ds \]",
        r"\[ p(y \mid q) = {n \choose y} q^y \label{l} \] So by \eqref{l}, \[ p(y \mid q) \propto q^y \]",
        r"\[ u_1 - v_1 = u_2 - v_2 = c \]",
        r"For a matrix $L_i$, \[ M = (L_i^\top)^{-1} I_i L_i^{-1} + B^\top = (L_i^\top)^{-1} L_i^{-1} + B^\top \]",
        r"\begin{proof} \[ p(z|y) = \int p(z|t) p(t|y) dt \] So \[ p(z|y) = \int p(z|t, y) p(t|y) dt \] \end{proof}",
        r"Given $n$, $r$ and $O$, \[ \frac{dO}{dt} = - r \cdot \frac{O}{O + ks} \]",
        r"\[ S = \int \int g(u, v) f(u, v) \, du \, dv = \int \int g(u, v) \, dF(u, v) \]",
        r"\[ g = \left( \begin{array}[1]{c} a \\ b \end{array} \right) \]",
    ],
)
def test_customs_of_real_papers_raise_no_alarm(findings, text):
    assert [each.reason for each in findings(text, "paper.tex") if each.verdict in ("suspect", "refuted")] == []


def test_a_theorem_that_its_proof_contradicts_in_one_sign(findings):
    text = r"""**Theorem.** The risk of the rule $\delta$ is
$$ \mathrm{Risk}(\delta) = \psi(a) \log (1 + b^2) + \frac{a}{b + 1} $$
**Proof.** By the lemma,
$$ \mathrm{Risk}(\delta) = \psi(a) \log (1 + b^2) - \frac{a}{b + 1} $$"""
    assert [each.place.line for each in findings(text) if each.verdict == "suspect"] == [2]


@pytest.mark.parametrize(
    "text",
    [
        r"$$ E[E(U|Z) \, E(V|Z)] + c = E[E(U|Z)] \, E[E(V|Z)] + c $$",
        r"$$ S(g) = \int g(t)^2 \, dt $$ so $$ S(w) + 1 = \int g(t)^2 \, dt + 1 $$",
        r"$$ S(g) = \sum_t g(t)^2 $$ so $$ 2 S(u + v) = S(u) + S(v) $$",
        r"If $a = 1$, then $$ g(t) = t^0 = 1 $$ In the other cases, $$ g'(t) + c = 2 g'(t) + c $$",
    ],
)
def test_nothing_is_proved_by_taking_what_varies_for_fixed(findings, text):
    assert findings(text)[-1].verdict != "proved"


def test_a_definition_holds_for_a_function_of_any_name(findings):
    text = r"$$ S(g) = \int g(t)^2 \, dt $$ so $$ S(w) + 1 = \int w(t)^2 \, dt + 1 $$"
    assert findings(text)[-1].verdict == "proved"


@pytest.mark.parametrize(
    ("text", "after"),
    [
        (r"$$ c \log u - c \log v = c \log 3 \cdot \frac{u}{v} $$", r"\log \frac{u}{v}"),
        (r"$$ c \, ln(u) - c \, ln(v) = c \, ln 3 \cdot \frac{u}{v} $$", r"ln \frac{u}{v}"),
        (r"$$ (c + 1) \, g^{-1}(t) = c \, g^{-2}(t) + g^{-1}(t) $$", "g^{-1}(t)"),
        (r"$$ (c + 1) \, g_U(t) = c \, w_U(t) + g_U(t) $$", "g_U(t)"),
        (r"$$ c + \sum_{i=1}^m (u_i - t) + m t = c + \sum_{i=1}^m u_i + m t + m t $$", "- m t"),
        (r"$$ L = \log p(y|m) $$ so $$ \exp(L) + c = p(m|m) + c $$", "p(y|m)"),
        (
            r"**Proof.** $$ w = u + 2 v + s^2 $$ If $v = 0$, then $$ w = u + 2 s^2 $$",
            "s^2",
        ),
        (
            r"Let $r = \exp(a t - e^t)$ and $s = r^2$. Then $$ c \, s + \sin t = \sin t + c \exp(a t)^2 $$",
            "a t - e^t",
        ),
    ],
)
def test_the_text_around_a_step_shows_its_slip(findings, text, after):
    found = findings(text)[-1]
    assert found.verdict == "suspect"
    assert after in " ".join(found.mend.after.split())


@pytest.mark.parametrize(("case", "is_proved"), [("x < a", False), (r"a \le x < b", False), (r"a \le x \le b", True)])
def test_a_formula_for_one_case_is_not_used_outside_it(findings, case, is_proved):
    text = rf"$$ G(x) = x^2 + c, \; \text{{if}} \; {case} $$" + "\n\nand so\n\n$$ 2 G(b) - c = 2 b^2 + c $$"
    assert (findings(text)[-1].verdict == "proved") == is_proved


def test_what_was_rewritten_for_a_link_is_not_kept_for_the_rest_of_the_text(tmp_path):
    (tmp_path / "notes.md").write_text("$$ w = u + 2 v $$ so $$ 3 w + 1 = 3 u + 6 v + 1 $$")
    manuscript = read_manuscript(read_source(tmp_path / "notes.md"))
    library, display = Library(manuscript.facts), manuscript.displays[-1]
    (link,) = display.links
    rewritten = [ref(rule.apply(link.left)) for _, rule in library.rulebook(display, link)(("name", "w"))]
    gc.collect()
    assert rewritten and all(each() is None for each in rewritten)


def test_a_zero_of_one_case_does_not_clear_a_whole_sum(findings):
    text = r"""**Proof.** $$ s = \sum_{k=0}^\infty g(k) \, P(N = k) $$
        Since $P(N = k) = 0$ when $k > m$, $$ s = \sum_{k=0}^m w(k) \, P(N = k) $$"""
    assert findings(text)[-1].verdict != "proved"


RESTATED = r"$$ w = \frac{a - b}{c + a b} + t $$ A long remark. LEAD $$ w = FORMULA $$"


@pytest.mark.parametrize(
    ("lead", "formula", "is_suspect"),
    [
        ("The weight is", r"\frac{a + b}{c + a b} + t", True),
        ("The weight is", r"\frac{a - b}{c + 3 a b} + t", True),
        ("The weight is", r"\frac{a - b}{c + a u} + t", True),
        ("\n\n### The inverse family\n\nThe weight is", r"\frac{a + b}{c + a b} + t", False),
        ("In the other case, it is", r"\frac{a + b}{c + a b} + t", False),
        ("The weight is", r"\frac{a - b}{c + a b^2} + t", False),
        ("The weight is", r"\frac{a - b}{c + a b^{1/2}} + t", False),
        ("The weight is", r"\frac{a - b}{c + a t} + t", False),
        ("The weight is", r"\frac{a - b}{c + a b}", False),
        ("The weight is", r"2 \left( \frac{a - b}{c + a b} + t \right)", False),
    ],
)
def test_a_restated_formula_is_suspect_where_no_variant_would_differ_so(findings, lead, formula, is_suspect):
    found = findings(RESTATED.replace("LEAD", lead).replace("FORMULA", formula))[-1]
    assert (found.verdict == "suspect") == is_suspect


WRONG_DEFINITION = "**Proof.** Write\n$$ w = a^2 + 3 b $$\nThen\n"
STEPS = ["$$ t w + w^2 = t (a^2 - 3 b) + (a^2 - 3 b)^2 $$\n", "$$ u w - w^3 = u (a^2 - 3 b) - (a^2 - 3 b)^3 $$\n"]


def test_a_definition_is_blamed_if_one_edit_of_it_mends_two_steps(findings):
    definition, *steps = findings(WRONG_DEFINITION + "".join(STEPS))
    assert (definition.verdict, definition.at.line, definition.mend.after) == ("suspect", 2, "- 3 b")
    assert "The step at line 4 fails" in definition.reason
    assert all(step.verdict == "undecided" and "alarm at line 2" in step.reason for step in steps)


def test_one_step_against_a_definition_keeps_the_alarm_and_shows_both_edits(findings):
    definition, step = findings(WRONG_DEFINITION + "$$ t w + s = t a^2 - 3 t b + s $$")
    assert (definition.verdict, step.verdict, step.mend.after) == ("definition", "suspect", "+ 3 t b")
    assert any(line.endswith("notes.md:2: - 3 b for + 3 b") for line in finding_lines(step, verbose=False))


def test_a_definition_from_which_a_step_is_proved_is_not_blamed(findings):
    definition, _, step = findings(
        WRONG_DEFINITION + "$$ 2 w - c = 2 a^2 + 6 b - c $$\n$$ t w + s = t a^2 - 3 t b + s $$"
    )
    assert (definition.verdict, step.verdict, step.instead) == ("definition", "suspect", ())


def test_one_step_that_may_only_lack_context_does_not_blame_a_definition(findings):
    text = r"**Proof.** $$ w = (a + b)^3 + c $$ Then $$ t \, w + s = t a^2 + 2 t a b + t b^2 + t c + s $$"
    assert [found.verdict for found in findings(text)] == ["definition", "undecided"]


def test_a_lost_term_is_shown_inside_a_bracket(findings):
    found = findings(r"$$ c (u^2 + 2 u v + v^2) + t = c \cdot (u)^2 + t $$")[-1]
    assert "((u) + v)^2" in found.mend.after


@pytest.mark.parametrize(("sign", "is_proved"), [("-", True), ("+", False)])
def test_what_the_proof_of_part_two_assumes_proves_nothing_of_part_one(findings, sign, is_proved):
    text = rf"""**Theorem.** Let $u$ and $v$ be given. Then, 1) the weight is $$ w = \frac{{a t {sign} c v}}{{a + u}} $$
2) and, for balanced data, it is $$ w = \frac{{a t}}{{a + u}} $$

**Proof.** 1) We find $$ w = \frac{{t a - v c}}{{u + a}} $$
2) Balanced data have $$ c = 0 $$ which gives the result."""
    assert (findings(text)[0].verdict == "proved") == is_proved
