"""Each text has a slot. With the right entry it raises no doubt, and with the wrong one a doubt at that line."""

import pytest

from vsderive.manuscripts.proofreading import proofread
from vsderive.manuscripts.reading import read_manuscript
from vsderive.manuscripts.sources import read_source
from vsderive.manuscripts.wording import Wording

IDLE = r"""$$ s = \sum_{i=1}^p \sum_{j=1}^q u_{ij} $$
$$ t = \log \sum_{i=1}^p \sum_{j=1}^q e^{u_{ij}} $$
$$ v = 3 \sum_{i=1}^p \sum_{j=1}^q \sqrt{<?>} $$"""
ARGUMENTS = r"""$$ \mathrm{Loss}(a, b) = (a - b)^2 $$
$$ 0 \le \mathrm{Loss}(b, a) $$
$$ c = 2 + \mathrm{Loss}(<?>) $$"""
SIZES = r"""Let $D$ be a matrix, and let $w$ and $u$ be vectors.
$$ r = u - D w $$
$$ r^T r = (u - D w)^T (u - D w) $$
$$ G = D^T D $$
$$ G w = <?> u $$
$$ g = G w + D^T D w $$
$$ q = w^T G w $$"""
SLOPE = r"""The derivative of $L(a, b)$ with respect to $b$ is
$$ \frac{\partial L}{\partial b} = a - b $$
We set this derivative to zero:
$$ \frac{\partial L}{\partial <?>} = 0 $$"""
TWIN = r"""Let $u$ and $c$ be given.
$$ m = \log(c \bar{u}) = \log c + \log <?> $$
$$ \bar{u} > 0 $$"""


@pytest.fixture
def doubts(tmp_path):
    def find(text, name="notes.md"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        found = proofread(Wording(read_manuscript(read_source(tmp_path / name))))
        return [(each.formula.place_of(at).line, message) for each, faults in found.items() for at, message in faults]

    return find


@pytest.mark.parametrize(
    ("text", "right", "wrong", "message"),
    [
        (IDLE, "u_{ij}", "u_i", "this sum has u_i, where the others have u_{ij}"),
        (ARGUMENTS, "a, 0", "a", r"as in \mathrm{Loss}(a, b) at line 1"),
        (r"$$ m = c_1 u_1 + \dots + c_r <?> $$", "u_r", "u_1", "starts with c_1 u_1, but ends with c_r u_1"),
        (r"Given $v$, $$ w = (u_1, \dots, <?>) $$", "u_r", "v_r", "starts with u_1, but ends with v_r"),
        (SLOPE, "b", "a", "announces a derivative in b"),
        (r"$$ m = \frac{a}{b} <?> 1 $$", "+", r"\cdot +", "nothing stands between"),
        (SIZES, "D^T", "D", "the sizes in D u do not fit"),
        (TWIN, r"\bar{u}", r"\tilde{u}", r"\tilde{u} only here, and \bar{u} beside it"),
        ("The variance of $T$ is\n$$ \\mathrm{<?>}(T) = 2 $$", "Var", "E", "announces the variance"),
        ("Let $U = 2T$. Then the mean of $T$ is\n$$ \\mathrm{E}(<?>) = 2 $$", "T", "U", "announces the mean of T"),
        ("Let $T$ follow a beta distribution:\n$$ T \\sim \\mathrm{<?>}(a, b) $$", "Beta", "Gam", "beta distribution"),
        (
            "The derivative of $L(a, b)$ with respect to $b$ is\n$$ \\frac{\\partial L}{\\partial <?>} = 1 $$",
            "b",
            "a",
            "in b",
        ),
    ],
)
def test_only_the_wrong_entry_is_doubted(doubts, text, right, wrong, message):
    assert doubts(text.replace("<?>", right)) == []
    found = doubts(text.replace("<?>", wrong))
    assert {line for line, _ in found} == {text[: text.index("<?>")].count("\n") + 1}
    assert any(message in each for _, each in found), found


@pytest.mark.parametrize(
    "text",
    [
        r"$$ s_1 = \frac1{n_1} \sum_{i=1}^{n_1} (u_i - a)^2 $$ $$ s_2 = \frac{1}{n_2} \sum_{i=1}^{n_2} (v_i - a)^2 $$",
        r"$$ \ell = a - c \sqrt{b / n} $$ $$ u = a + c \sqrt{b / n} $$",
        r"$$ M = \begin{pmatrix} a_1 b_1 & a_1 b_2 \\ a_2 b_1 & a_2 b_2 \end{pmatrix} $$",
        r"The roots are $$ t = \frac{-b + \sqrt{b^2 - c}}{2 a} $$ and $$ t = \frac{-b - \sqrt{b^2 - c}}{2 a} $$",
        r"**Proof.** $$ t = \frac{-b + \sqrt{b^2 - c}}{2 a} $$ or $$ t = \frac{-b - \sqrt{b^2 - c}}{2 a} $$",
        r"$$ R = \|y - X b\|^2 + c \sum_j |b_j|^2 $$ The lasso has $$ R = \|y - X b\|^2 + c \sum_j |b_j| $$",
        r"$$ Y_1 = r_1 Z_1 + w_1 $$ $$ Y_2 = r_2 Z_1 + w_2 $$",
        r"$$ S = \sum_{i=1}^n w_i $$ $$ m = \prod_{i=1}^n w_i $$ $$ S_k = \sum_{i=1}^k w_i $$",
        r"The variance of $T$ is $$ \mathrm{E}(T^2) = 1 $$",
        r"Let $s = t^2$. $$ g(t) = 1 + s^2 $$ $$ \log(y) = a + b x $$",
        r"$$ T \sim \mathrm{Gamma}(a) $$ $$ U \sim \mathrm{Unif}(S) $$ $$ \mathcal{N}(r, S, L_2) \le 1 $$",
        r"$$ k(u) = \exp(a \|u\|^2 + b) = \exp(b) \exp(a \|u\|^2) $$ $$ k(u) = \tanh(a \|u\|^2 + b) = w $$",
        r"$$ m = 0 = c_0 < c_1 < \dots < c_{r-1} < c_r = 1 $$",
        r"$$ w (G(s) - G(-s)) \le G(b) - G(-s) \le 2 w (G(s) - G(-s)) $$",
        r"$$ G(t) = \int_0^t \left( \frac{2}{2 + s} \right)^3 ds = 1 - \left( \frac{2}{2 + t} \right)^2 $$",
        r"$$ d_i = \int g_i(t) \, dt $$ $$ m = \sum_{i=1}^{i_0} d_i $$",
        r"$$ W_{iz} = \sum_{j=1}^{J_i} w_{ij} $$",
        r"$$ b \sim \mathrm{Normal}(\begin{pmatrix} 1 \\ 0 \end{pmatrix}, I) $$",
        r"$$ g(t) = 1 - u^a, \quad u = t / (1 + t) $$",
        r"Given $A$, $x$ and $s$: $$ \operatorname{tr}(A) = \operatorname{E}(x^t A x) $$",
        r"Given $n$, $s$, $v$ and $q$: $$ (n - 1) s^2 / v = q / v \sim \chi^2_{n-1} $$",
        r"Given $a_j$, $n_j$, $s_j$ and $v_j$: $$ Z = \frac{a_2 - a_1}{\sqrt{v_2^2 / n_2 + v_1^2 / n_1}}"
        r" \approx \frac{a_2 - a_1}{\sqrt{s_2^2 / n_2 + s_1^2 / n_1}} $$",
        r"$$ U(0) = V(0) = W(0) = 1 $$",
        r"$$ p \sim Beta(a, b) $$",
        r"Given $S$: $$ R = L L' + D^2 $$ $$ R = L L' + S $$",
        r"$$ m = \sum_{i=1}^n w_i u_i \otimes u_i^T + \sum_{i=1}^n w_i $$",
        r"$$ c_k = \frac{\sum_{i=1}^n u_{ik} v_i}{\sum u_{ik}^2} $$",
        r"$$ a = \sum_{k=1}^K w_k t_k $$ $$ b = \sum_{k=1}^K t_k^2 $$ $$ c = \prod_{d=1}^D g(t_{kd}) $$",
        r"$$ a = \sum_{k=1}^K w_k $$ $$ b = \prod_{k=1}^K w_k $$ $$ c = \sum_{m=1}^M w_m $$",
        r"$$ P(X_1 = x_1, \ldots, X_d = x_d | Y = 1) \le 1 $$",
        r"$$ s \sim gamma\left(a, b\right) $$",
        r"$$ N(X_i) = \{j : |X_j - X_i| \le 1\} $$",
        r"$$ $$ $$ = $$ $$ \frac $$ $$ \sum_{i=1}^ $$ $$ x_ = \hat $$ $$ ) = ( $$",
    ],
)
def test_meant_variants_are_not_doubted(doubts, text):
    assert [message for _, message in doubts(text) if "nothing follows" not in message] == []


def test_a_doubt_is_an_alarm_where_nothing_is_proved(findings):
    (alarm,) = [each for each in findings(IDLE.replace("<?>", "u_i")) if each.verdict == "suspect"]
    assert alarm.at.line == 3
