"""Slips that show in the writing alone."""

import pytest

from vsderive.manuscripts.proofreading import proofread
from vsderive.manuscripts.reading import read_manuscript
from vsderive.manuscripts.sources import read_source
from vsderive.manuscripts.wording import Wording


@pytest.fixture
def doubts(tmp_path):
    def find(*displays, lead=""):
        (tmp_path / "notes.md").write_text(lead + "".join(f"\n\n$$\n{each}\n$$\n" for each in displays))
        manuscript = read_manuscript(read_source(tmp_path / "notes.md"))
        return [message for faults in proofread(Wording(manuscript)).values() for _, message in faults]

    return find


@pytest.mark.parametrize(
    ("displays", "message"),
    [
        ([r"g(t) = e^{-theta t}"], "no backslash"),
        ([r"g(t) = a e{-t}"], "has no ^"),
        ([r"m = \sum_{i=1}^p \sum_{j=1}^q w_ij"], "first letter"),
        ([r"g(t) = t^10"], "first character"),
        ([r"m = \frac{\sum_{i=1}^n w_i y_i}{w_i}"], "outside its sum"),
        ([r"m = \sum_{j=1}^n w_i"], "over j"),
        ([r"m(x) = \int K(z) g(x - z) \, dy"], "over y"),
        ([r"m = g(a) \log g(a + 1) + g(a) \log g(a + 1)"], "repeats"),
        ([r"Y \sim \mathcal{N}(0, U, V)"], "has 2 parameters"),
        ([r"m = \sum_{j=1}^r \log r_j"], "number of terms"),
        ([r"A_1 &= a \\ A_2 &= b \\ A_2 &= c"], "a second time"),
        ([r"g(t) = a x^2"], "taken at t"),
        ([r"m = a (b + a) = a b + a w"], "nowhere else"),
        ([r"m = \sum_{i=1}^r w_i", r"w = (w_1, \dots, w_R)"], "counts to r"),
        ([r"m = a + + b"], "nothing stands between"),
        ([r"m = a = = b"], "nothing stands between"),
        ([r"m = \frac{a + b} + c"], "lacks a part"),
        ([r"m = w_i_j"], "one script follows another"),
        ([r"m = (a + b^)"], "nothing follows this ^"),
        ([r"m = \sum_{i=1}{n} w_i"], "has no _ or ^"),
        ([r"m = \sum_{i-1}^n w_i"], "has no ="),
        ([r"m = \sum_{i=1}^r \sum_{j=1}^{n_j} w_{ij}"], "its own limit"),
        ([r"M = A B{-1}"], "has no ^"),
        ([r"m = g(a, , b)"], "entry is missing"),
        ([r"m = \lamda t"], r"meant to be \lambda"),
        ([r"M = \begin{pmatrix} a & b \\ c \end{pmatrix}"], "1 of its 2 entries"),
        ([r"\int \int g(s) w(t) \, \mathrm{d}s \, \mathrm{d}t = \int \int w(t) g(s) \, \mathrm{d}s"], "1 of d"),
        ([r"T \sim \mathrm{Bin}(m)"], "has 2 parameters, and here it is given 1"),
        ([r"g(t) = \mathrm{Beta}(t; a, b, c)"], "has 2 parameters, and here it is given 3"),
    ],
)
def test_a_slip_of_the_pen_is_found(doubts, displays, message):
    assert message in doubts(*displays)[-1]


@pytest.mark.parametrize(
    "display",
    [
        r"w_i = \frac{a_i}{\sum_{i=1}^n a_i}",
        r"m = \sum_{i=1}^n \mathrm{E}(X_i) - n \mathrm{E}(X_i)",
        r"s = \sum_{i=1}^p \sum_{j=1}^q (\bar{y}_i - \bar{y})^2",
        r"m(x) = \int_0^1 g(x) \, dy",
        r"Y \sim \mathrm{beta}(a, b) \label{eq:lambda} \quad \text{(the gamma function)}",
        r"A_1 &= a \\ A_1 &= b \\ A_1 &= c",
        r"y = a x + b",
        r"f(y) = g(x) / 2",
        r"m = a \cdot \cdot \cdot z + g(\cdot) + \bar{w}_{\cdot \cdot} + - b",
        r"m = \frac{a} {b} + \frac12 + \frac{a}b + {w_i}_j + w_i^2 + g^{+}",
        r"M = \begin{pmatrix} a & b \\ & c \end{pmatrix} + \begin{pmatrix} a & \dots & b \\ \vdots \end{pmatrix}",
        r"m = \sum_{i=1}^n {w_i} + \sum_i {a}",
        r"g(t) = \Gamma(t) \mathcal{N}(t \mid a, b) \mathrm{Gam}(t; a, b)",
    ],
)
def test_a_custom_is_not(doubts, display):
    assert doubts(display) == []


def test_a_symbol_that_the_prose_names_is_no_stray(doubts):
    assert doubts(r"m = a (b + a) = a b + a w", lead="Let $w$ be the weight.") == []


def test_a_proved_link_is_not_blamed(findings):
    text = r"$$ 2 g(a) \log g(a + 1) = g(a) \log g(a + 1) + g(a) \log g(a + 1) $$"
    assert [finding.verdict for finding in findings(text)] == ["proved"]
