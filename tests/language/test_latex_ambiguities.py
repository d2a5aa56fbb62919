"""LaTeX that readers take in two ways is refused, and its plain neighbours are not."""

import pytest

from tests.verify.claims import PATIENCE, each
from vsderive.language import FormulaError, Scope, read_chain
from vsderive.verify import Relation, Steps
from vsderive.verify.answers import decide

SCOPE = Scope(
    {
        "a, b, c, x, y, s, t, a_1, h_n, R_nkh": "real",
        "n, j": "positive integer",
        "F": "real function",
        "v": "real sequence",
        "A": "matrix 2 x 2",
        "p": "density on (-oo, oo)",
        "r": "(0, 1)",
    }
)


@each(r"""
    A^{2}_{12} = 0 @ matrix or to its entry
    A_{11}^{-1} = 0 @ matrix or to its entry
    (A A)_{11}^{-1} = 0 @ matrix or to its entry
    x + \sum_{i=1}^n x^i \Big|_{x=1} = n + 1 @ how far back
    \prod_{i=1}^n (x + i) \Big|_{x=0}^{1} = 1 @ how far back
    \int_0^1 \sigma^2 \, d\sigma^2 = 1 @ whole integral
    \sum_{i=1}^n v_{i1} = 0 @ two indices
    \sum_{i=1}^n v_{1i} = 0 @ two indices
    \lim_{n \to \infty} h_n = 0 @ does not change with n
    \lim_{n \to \infty} R_{nkh} / n = 0 @ does not change with n
    \lim_{e \to 0} e = 0 @ Euler
    \int_0^1 x F = 0 @ variable of the integral
    \mathbb{1}\{0 < a, b < 1\} = 1 @ one variable each
    a b \le 1, \quad 1 \ge a, b \ge 0 @ one variable each
    a b \ge 0, \quad 0 \le a_1, b \le 1 @ one variable each
    x = y, \quad a \le x, y \le b @ one variable each
    \begin{cases} 1 & n = 1, n = 2 \\ 0 & \text{otherwise} \end{cases} = 0 @ "and" or "or"
    \mathbb{1}\{x < 0, x > 1\} = 0 @ "and" or "or"
    (a - c)^2 > 0, \quad a \ne b \ne c @ all three differ
    {a + b}^2 = 0 @ do not show
    {2n}! = 0 @ do not show
    \log{n + 1} = 0 @ do not show
    \{x\} < 1 @ fractional part
    \frac{d^{n+1}}{dx^n} F(x) = 0 @ orders
    \frac{d^{2n}}{dx^n} F(x) = 0 @ orders
    \sum_{i=1, j=1}^{n} 1 = n^2 @ second index
    \sum_{1 \le i \le n, i \le j \le n} 1 = n^2 @ second index
    \sin(2n + 1)\frac{\pi}{2} = (-1)^n @ inside sin
    \cos(2n)\pi = 1 @ inside cos
    F(x^-) = F(x) @ one-sided
    1 + \dots + 7 + 9 = 25 @ dots
    2 \cdots (n - 2) n = 1 @ dots
    \lim_{n \to \infty} x \wedge n = x @ how far
    \log n \vee 1 = 1 @ how far
    |x| = x \quad \text{(right tail)} @ could be a condition
    \pi = 3.14 \quad \text{(two decimals)} @ could be a condition
    \frac{d}{dx} (x + O(x^2)) = 1 @ remainder
    \int p(x; t) \, dx = 1 @ no parameter
    \int_0^1 v_1 \, dv_1 = \frac12 @ entry of v
    \int_0^1 [y]_0^2 \, dy = 0 @ expected a variable
    n r^n = O(r^n) @ which variable
    (F(a) x^2)' = 2 x F(a) @ which variable
    a \le 0 \text{ if for all } x > 0, a \le x @ could be a condition
    \log \frac1n \sum_{i=1}^n e^{v_i} = 0 @ inside log
    \ln 2 \, t = 0 @ inside ln
    \log(1 - r)(1 + r) = 0 @ inside log
    1 + 2 + \dots + n - 1 = 0 @ dots
    1 / \sum_{i=1}^n v_i \times 100 = 0 @ denominator
    \frac{d}{dx} F(x) x + F(x) = 0 @ reaches this far
    \int_{r > 1/2} 2 r \, dr = 1 @ range of r
    \sum_{i=2}^n v_i = \sum_i v_i @ both its limits
    \sum_{k=1}^n \sum_{j \ge k} 2^{-j} = 1 @ how far
""")
def test_two_readings_are_refused(line):
    latex, cause = line.split(" @ ")
    with pytest.raises(FormulaError, match=cause):
        read_chain(latex, SCOPE, latex=True)


@each(r"""
    (A^\top A)^{-1}_{11} = \left((A^\top A)^{-1}\right)_{11}
    A_{12}^2 = A_{12} A_{12}
    x \sum_{i=1}^n x^i \Big|_{x=1} = n
    \sum_{i=1}^n x^2 \Big|_{x=i} = \sum_{i=1}^n i^2
    v_{2n} = v_{n+n}
    \int_0^1 \phi(1 - \phi) \, d\phi = \frac16
    \lim_{B \to \infty} \frac{B(B + 1)}{B^2} = 1
    \mathbb{1}\{x \le s, y \le t\} = \mathbb{1}\{x \le s\} \mathbb{1}\{y \le t\}
    \mathbb{1}\{x > 0, x < 1\} = \mathbb{1}\{0 < x < 1\}
    x < t, \quad x < y, y < t
    {(a + b)}^2 = a^2 + 2ab + b^2
    \frac{d^{n + 1}}{dx^{1 + n}} e^x = e^x
    \sum_{i=1, i \ne j}^{n} 1 \le n
    1 + \dots + (n - 1) + n = \frac{n(n + 1)}{2}
    (x + 1)^2 = x^2 + 2x + 1 \quad \text{(expanding)}
    \frac{d}{dt} \left[ e^{2t} \right]_{t = 0} = 2
    \frac{d}{dt} \left. e^{2t} \right|_{t = 0} = 2
    \int_0^1 \int_0^2 x y \, dx \, dy = \int_0^1 \left[ \frac{x^2 y}{2} \right]_0^2 dy
    \int_0^2 \mathbb{1}_{\{x < 1\}}(x) \, dx = 1
    (v_n x^2)' = 2 v_n x
    \sqrt[3]{-8} = -2
    |x| = \begin{cases} -x & \text{otherwise} \\ x & x \ge 0 \end{cases}
""")
def test_one_reading_is_read(line):
    assert decide(Relation(line, SCOPE, latex=True), PATIENCE).verdict == "proved"


def test_a_bar_takes_a_limit_at_an_end_that_is_a_name():
    (claim,) = read_chain(r"\left[ (r - x) \log(r - x) \right]_{x=0}^r = -r \log r", SCOPE, latex=True)
    assert claim.reading.startswith("Limit((r - x)*log(r - x), x, r, '-')")


def test_printed_cases_that_overlap_must_agree():
    def verdict(second):
        cases = rf"\begin{{cases}} x & x \ge 0 \\ {second} & x \le 0 \end{{cases}}"
        return decide(Relation(rf"{cases} \ge 0", SCOPE, latex=True), PATIENCE).verdict

    assert verdict("-x") == "proved"
    assert verdict("-1 - x^2") != "proved"
    assert verdict("1") != "proved"


def verdict_of(latex, declare, define=None):
    return decide(Relation(latex, Scope().extended(declare, (), define), latex=True), PATIENCE).verdict


def test_a_variable_that_the_reader_supplies_captures_no_name_in_a_definition():
    counts = {"n, k": "positive integer", "z": "real sequence"}
    assert verdict_of(r"w z_1 + \dots + w z_n = w \sum_{i=1}^n z_i", counts, {"w": "1/k"}) == "proved"
    assert verdict_of(r"\mu_2(k) = u^2 + 1", {"u": "real"}, {"k(t)": "dnorm(t - u)"}) == "proved"


def test_a_sum_with_no_limits_runs_from_one_to_n_only_over_subscripts():
    declare = {"n": "positive integer", "z": "real sequence"}
    assert verdict_of(r"\sum_{i \ne j} z_i z_j = 2 \sum_{i < j} z_i z_j", declare) in ("proved", "supported")
    with pytest.raises(FormulaError, match="both its limits"):
        verdict_of(r"\sum_j \binom{n}{j} = 2^n", declare)


def test_a_declared_d_may_be_a_factor():
    with pytest.raises(FormulaError, match="quotient"):
        verdict_of(r"\frac{d \sigma^2}{dn} = 0", {"d, n": "positive integer", "sigma": "positive"})


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ([r"|x - y| = x - y \quad \text{for } x \ge y", "= x + y"], "refuted"),
        (["(a + b)^2 = (a + b)(a + b) % expand", "= a^2 + b^2"], "refuted"),
        ([r"(a + b)^2 &= a^2 + 2ab \\", r"&\quad + b^2"], "proved"),
        (["(a + b)^2", "a^2 + 2ab", "+ b^2"], "proved"),
    ],
)
def test_the_lines_of_a_chain_are_rows(lines, verdict):
    assert decide(Steps(lines, SCOPE, latex=True), PATIENCE).verdict == verdict
