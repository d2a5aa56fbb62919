"""Notation that a statistician reads in one way, and a careless parser in another."""

import pytest

from tests.verify.claims import PATIENCE
from vsderive.language import FormulaError, Scope, read_chain
from vsderive.language.latex.display import read_display
from vsderive.language.tree import spell
from vsderive.verify import Relation
from vsderive.verify.answers import decide

PLAIN = Scope(
    {"X, Y, T": "random", "W": "positive random", "mu, c, x_0, theta": "real", "k": "positive integer", "g": "function"}
)
CENTRED = PLAIN.extended(assume=["E(X) == mu"])
REGRESSION = PLAIN.extended(assume=["E(Y, given=X) == g(X)"])
NORMAL = Scope({"X": "Normal(mu, s**2)", "mu, c": "real", "s": "positive"})
SAMPLE = Scope({"X, Y": "iid random", "Z": "random sequence", "n": "integer >= 2", "i": "integer in [1, n]"})
SAMPLE = SAMPLE.extended(define={"S": "Sum(X[j], (j, 1, n))"})
LIMIT = SAMPLE.extended({"mu": "real", "s": "positive"}, ["n -> oo", "E(X[1]) == mu", "Var(X[1]) == s**2"])
DESIGN = Scope({"A": "matrix n x p", "b": "vector p", "u": "random vector n", "x": "sequence", "Z": "iid Normal(0, 1)"})
SIGNED = Scope({"X": "iid Normal(m, 1)", "m, m_0": "real", "n, k": "positive integer"})
SIGNED = SIGNED.extended(define={"S": "Sum(X[j], (j, 1, n))"})
TWO_LAWS = PLAIN.extended(assume=["E(W, given=c) == c**2", "E(W, given=theta) == 2"])


def result_of(latex, scope):
    return decide(Relation(latex, scope, latex=True), PATIENCE)


@pytest.mark.parametrize(
    ("latex", "scope", "verdict"),
    [
        (r"E(XY) \le E^{\frac{1}{2}}(X^2) \, E^{\frac12}(Y^2)", PLAIN, "proved"),
        (r"E^{-1}(W) E(2W) = 2", PLAIN, "proved"),
        (r"E^{\frac12}(W^2) \ge W^2 E(1)", PLAIN, "refuted"),
        (r"E X_1 \cdots X_n = (E X_1)^n", SAMPLE, "proved"),
        (r"E[X_2 \mid X_1^2] = E X_2", SAMPLE, "proved"),
        (r"\operatorname{Cov}(Z_0, Z_{-1}) = \operatorname{Cov}(Z_{-1}, Z_0)", SAMPLE, "proved"),
        (r"E[X + X_1 \mid X_0] = X + E X_1", SAMPLE, "proved"),
        (r"\E{X^2} - \var{X} = (\E{X})^2", PLAIN, "proved"),
        (r"E[X_1 - E X \mid X] = X_1 - E X", SAMPLE, "proved"),
        (r"E[X^2 \mid \mu, s^2] = \mu^2 + s^2", NORMAL, "proved"),
        (r"E[A b + u \mid A] = A b + E[u]", DESIGN, "proved"),
        (r"E[x_1 + Z_1 \mid x_1] = x_1", DESIGN, "proved"),
        (r"\sum_{j=1}^3 E[x_j + Z_j \mid x_j] = x_1 + x_2 + x_3", DESIGN, "proved"),
        (r"\operatorname{Var}(S \mid n) = n", SIGNED, "proved"),
        (r"E[S + X_n + X_{n-1} \mid X] = S + X_n + X_{n-1}", SAMPLE, "proved"),
        (r"E[2Y + 1 \mid \theta] = 2 E[Y \mid \theta] + 1", PLAIN, "proved"),
        (r"E[2Y + 1 \mid \theta] = 2 E[Y \mid \theta] - 1", PLAIN, "refuted"),
        (r"P(|X - \mu| \le 2s) \approx 95\%", NORMAL, "proved"),
        (r"P(|X - \mu| \le 2s) \approx 95.0\%", NORMAL, "refuted"),
        (r"P(X \le \mu) \approx 50\%", NORMAL, "proved"),
        (r"P(X \le \mu + s) \approx 80\%", NORMAL, "suspect"),
        (r"P(X \le \mu + s) \approx 80.0\%", NORMAL, "refuted"),
        (r"P(X \le \mu + s) \approx 100\%", NORMAL, "refuted"),
        (r"E(X_1 - E X_1)^2 T = T \operatorname{Var} X_1", SAMPLE.extended({"T": "positive integer"}), "proved"),
        (r"E(u - E u)^T (u - E u) = E[u^T u] - (E u)^T (E u)", DESIGN, "proved"),
        (r"S/n \approx 0", LIMIT, "refuted"),
        (r"S/n - \mu \approx 0", LIMIT, "proved"),
        (r"0 \approx \mu - S/n", LIMIT, "proved"),
        (r"\operatorname{Var}(S/n) + 1/n^2 \propto 1/n", LIMIT, "suspect"),
        (r"P(S \le n E X_1) \approx 0.5", SAMPLE, "suspect"),
        (r"(S/n)^2 \approx \mu^2 + 2\mu (S/n - \mu)", LIMIT, "proved"),
    ],
)
def test_the_reading_is_the_one_that_is_meant(latex, scope, verdict):
    assert result_of(latex, scope).verdict == verdict


@pytest.mark.parametrize("latex", [r"E^k(W) \le E(W^k)", r"E^{\theta}[X] = E[X]", r"E \cdot X = E X", "E - X = E(X)"])
def test_a_capital_e_is_not_eulers_number_in_print(latex):
    with pytest.raises(FormulaError, match="not plainly an expectation"):
        result_of(latex, PLAIN)


@pytest.mark.parametrize(
    ("latex", "scope", "reason"),
    [
        (r"E[S \mid X_{-i}] = E S", SAMPLE, "every row but one"),
        (r"E[Z_1 \mid Z_{-2}] = Z_1", SAMPLE, "every row but one"),
        (r"E X_{-i} = E X_1", SAMPLE, "every row but one"),
        (r"E[Y_2 \mid X_1^n] = E Y_2", SAMPLE, "a run of rows"),
        (r"E[X_2 \mid X_1^3] = X_2", SAMPLE, "a run of rows"),
        (r"E[X_2 \mid X^n] = X_2", SAMPLE, "a run of rows"),
        (r"E[X + S \mid X] = X + S", SAMPLE, "one more observation"),
        (r"E[Y - Y_1 \mid X] = E[Y \mid X] - E Y", SAMPLE, "one more observation"),
        (r"E[Y \mid x_0] = g(x_0)", REGRESSION, "given=X == x_0"),
        (r"E[Y - g(c) \mid c] = 0", REGRESSION, "is not random"),
        (r"E[Y \mid 0] = g(0)", REGRESSION, "is not random"),
        (r"E[Y \mid c] = E[Y \mid \theta]", PLAIN, "is not random"),
        (r"c^2 = 2", TWO_LAWS, "differs from what is given elsewhere"),
        (r"E[Y \mid c]/c \to 0", PLAIN.extended(assume=["c -> oo"]), "is not random"),
        (r"E[S - n m_0 \mid m_0] = 0", SIGNED, "For a value of a parameter, assume it"),
        (r"E[X - c \mid c] = \mu - c", Scope({"X": "random", "mu, c": "real"}, ["E(X) == mu"]), "is not random"),
        (r"E[X_{n+2} S \mid X] = X_{n+2} S", SIGNED, "a new observation"),
        (r"E[X_{2n} - S \mid X] = m - S", SIGNED, "a new observation"),
        (r"E[\sum_{j=n+1}^{n+k} X_j \mid X] = k m", SIGNED, "a new observation"),
        (r"E[X_1 \mid X_{-(n-1)}] = X_1", SAMPLE, "every row but one"),
        (r"E[X_1 \mid X_{-i-1}] = X_1", SAMPLE, "every row but one"),
        (r"E[X \mid \mu = 1] = \mu", NORMAL, "is not random"),
        (r"E[X \mid \mu + c] = \mu", NORMAL, "is not random"),
        (r"P(X > 1 \mid X > 0 \text{ and } \mu = 0) \le 1", NORMAL, "is not random"),
    ],
)
def test_an_unclear_row_or_given_has_no_verdict(latex, scope, reason):
    result = result_of(latex, scope)
    assert result.verdict == "undecided" and reason in result.reason


@pytest.mark.parametrize(
    ("divisor", "assume", "is_proved"),
    [
        ("Abs(f(X))", [], False),
        ("(f(X) + f(X)**2)*(1 + f(X))", [], False),
        ("Abs(f(X))", ["f(x) > 0"], True),
        ("f(X)", ["f(x_0) > 0"], False),
        ("f(X)", ["f(t) > 0"], False),
        ("f(X)", ["f(x) > 0", "x == 0"], False),
    ],
)
def test_a_density_cancels_only_if_it_is_positive_throughout(divisor, assume, is_proved):
    scope = Scope({"X": "random with density f", "f, g": "density", "x, x_0": "real", "t": "[0, 1]"}, assume)
    assert (decide(Relation(f"E(g(X)/{divisor}) == 1", scope, brief=True), 5).verdict == "proved") == is_proved


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"\operatorname{Cov}(X, Y) = E(X - \mu)(Y - EY)", "proved"),
        (r"E\{X - \mu\}^2 = \operatorname{Var} X", "proved"),
        (r"E(X + c)^2 = \operatorname{Var} X + (\mu + c)^2", "proved"),
        (r"E(X - \mu) T^2 = \operatorname{Cov}(X, T^2)", "proved"),
        (r"E(X - \mu) e^T = 0", "suspect"),
        (r"E[X - \mu] |W - 1| = \operatorname{Cov}(X, |W - 1|)", "proved"),
        (r"E[\mu - X] [E W - W] = 0", "suspect"),
        (r"E(X - \mu)^2 \sqrt{E W} = \sqrt{E W} \operatorname{Var} X", "proved"),
        (r"E(X - \mu)^2 W = W \operatorname{Var} X", "suspect"),
        (r"E(X - \mu) Y W = W \operatorname{Cov}(X, Y)", "suspect"),
        (r"E(Y - c)^2 - E[Y - c]^2 = \operatorname{Var} Y", "suspect"),
        (r"E(X - \mu)^2 W = W \operatorname{Var} X + 1", "refuted"),
        (r"E(X + c)^2 = (\mu + c)^2", "suspect"),
        (r"E(X + 1) Y = (\mu + 1) Y", "suspect"),
        (r"E(X - c)^2 = (\mu - c)^2", "suspect"),
        (r"E(Y)^2 = \operatorname{Var} Y + E^2(Y)", "suspect"),
        (r"E[g(Y)]^2 \ge \operatorname{Var} g(Y)", "suspect"),
        (r"E(Y) X = \operatorname{Cov}(X, Y) + \mu E(Y)", "suspect"),
        (r"\operatorname{Var}(Y)^2 + (E Y^2)^2 = E Y^4", "suspect"),
        (r"E(X + c)^2 = \operatorname{Var} X + \mu^2", "refuted"),
        (r"\operatorname{Var} X = E(X^2) + E(X)^2", "refuted"),
        (r"E(X^2) = E(X)^2", "refuted"),
        (r"(E X)^2 = \operatorname{Var} X + \mu^2", "refuted"),
    ],
)
def test_what_follows_the_bracket_of_e_is_refuted_only_in_every_reading(latex, verdict):
    assert result_of(latex, CENTRED).verdict == verdict


def test_no_refutation_is_reported_before_the_other_reading_is_tried():
    reports = []
    result = decide(Relation(r"E(X)^2 = \operatorname{Var} X + \mu^2", CENTRED, latex=True), PATIENCE, reports.append)
    assert "E(X**2) == Var(X) + mu**2, which is proved" in result.reason
    assert all(report.verdict != "refuted" for report in reports)


@pytest.mark.parametrize(
    ("latex", "scope"),
    [
        (r"E[X + Y]^2 \ge \operatorname{Var}(X + Y)", PLAIN),
        (r"E(X - \mu) T^2 \le 0", CENTRED),
        (r"E(X - \mu) |W| \ge 0", CENTRED),
        (r"E(X - \mu) \cdot T = 0", CENTRED),
        (r"E(X - \mu) E[Y \mid W] E[T \mid W] \le 0", CENTRED),
        (r"E(W^2 - W + 1)^{1/2} \ge 0", PLAIN),
        (r"\operatorname{Var}(E(Y + c) W) = 0", PLAIN),
        (r"E[X E[Y + c] W] = E[X] E[(Y + c) W]", PLAIN),
        (r"E[Y + c]^2 = E[Y]^2 + 2 c E[Y] + c^2 + \operatorname{Var} Y", PLAIN),
        (r"E(X_1 + 1) \cdots (X_n + 1) = 0", SAMPLE),
    ],
)
def test_the_reach_of_e_is_not_guessed_where_a_claim_could_hold_by_accident(latex, scope):
    with pytest.raises(FormulaError, match="inside the expectation"):
        result_of(latex, scope)


def test_too_many_readings_leave_a_failure_suspect():
    result = result_of(" + ".join(f"E(X)^{power}" for power in range(2, 8)) + " = -9", PLAIN)
    assert result.verdict == "suspect" and "too many ways" in result.reason


def test_each_step_of_a_chain_has_only_its_own_readings():
    steps = read_chain(" = ".join(f"E(X)^{power}" for power in range(2, 9)), PLAIN, latex=True)
    assert [len(step.others) for step in steps] == [3] * 6


def test_looking_past_each_mean_does_not_double_the_work():
    assert read_chain("E(X + 1)" * 25 + " = c", PLAIN, latex=True)


@pytest.mark.parametrize(
    ("latex", "text", "is_doubtful"),
    [
        (r"E(X - m)^2 T", "E((X - m)**2)*T", True),
        (r"E(X - m)^2 |Y|", "E((X - m)**2)*bars(Y)", True),
        (r"E(X - m)^2 [E Y - Y]", "E((X - m)**2)*(E(Y) - Y)", True),
        (r"E(X - m)^2 \, t \, E[Y]", "E((X - m)**2)*t*E(Y)", False),
    ],
)
def test_a_manuscript_is_doubted_where_a_random_factor_follows_a_mean(latex, text, is_doubtful):
    side = read_display(latex).chains[0].sides[0]
    assert (spell(side.node), side.doubtful) == (text, is_doubtful)


def test_a_proof_says_that_a_given_was_taken_as_fixed():
    result = result_of("E[Y] = g(c)", Scope({"Y": "random", "c": "real", "g": "function"}, ["E(Y, given=c) == g(c)"]))
    assert "c is fixed, so every expectation is given it." in result.assumes


@pytest.mark.parametrize("event", ["(X > 1) | (X > 0)", "(X > 1 | X > 0)", "((X > 1) & (Y > 0)) | (Y > 0)"])
def test_a_bar_between_events_is_refused(event):
    with pytest.raises(FormulaError, match="a bar inside P"):
        decide(Relation(f"P({event}) <= 1", PLAIN), PATIENCE)


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"\operatorname{Var}(S/n) \sim 1/n", "suspect"),
        (r"\operatorname{Var}(S/n) \sim 1/n + 1/n^2", "suspect"),
        (r"\operatorname{Var}(S) \log n \sim n \log n", "suspect"),
        (r"S - n \mu \sim s \sqrt{n}", "suspect"),
        (r"\operatorname{Var}(S/n) \approx 1/n", "suspect"),
        (r"1/n \sim \operatorname{Var}(S/n)", "suspect"),
        (r"\operatorname{Var}(S/n) \approx 2/n", "refuted"),
        (r"E[S/n] \approx 1", "refuted"),
        (r"E[S/n] \approx e^\mu", "refuted"),
        (r"\operatorname{Var}(S/n) \sim 2 s^2/n", "refuted"),
        (r"\operatorname{Var}(S/n) \sim 2/n", "refuted"),
    ],
)
def test_a_tilde_may_give_only_an_order(latex, verdict):
    assert result_of(latex, LIMIT).verdict == verdict


@pytest.mark.parametrize(
    ("latex", "assume"),
    [
        (r"\frac{d}{dc} \operatorname{Var}(Y \mid c) = 0", []),
        (r"\int_{-2}^2 c^3 E[Y \mid c] \, dc = 0", []),
        (r"\lim_{c \to \infty} E[Y - c \mid c]/c = -1", []),
        (r"\sum_{j=1}^2 (-1)^j E[Y \mid g(j)] = 0", []),
        (r"\frac{d}{dc} E[Y] = 0", ["E(Y, given=c) == g(c)"]),
    ],
)
def test_a_fixed_given_cannot_vary(latex, assume):
    with pytest.raises(FormulaError, match="cannot vary around an expectation"):
        result_of(latex, PLAIN.extended(assume=assume))


def test_a_positive_density_needs_no_range():
    scope = Scope({"X": "random with density f", "f": "positive density", "g": "density"})
    assert decide(Relation("E(g(X)/f(X)) == 1", scope), PATIENCE).verdict == "proved"


def test_no_assumption_is_blamed_where_there_is_none():
    assert "meets the assumptions" not in decide(Relation("E(X, given=sin(X)) == c", NORMAL), 2).reason


def test_a_rounded_number_is_refuted_by_its_distance():
    result = result_of(r"P(X \le \mu) \approx 0.75", NORMAL)
    assert result.verdict == "refuted" and "differ by 1/4, and the digits shown allow 1/200" in result.reason


def test_a_constant_remainder_is_not_compared_as_a_number():
    assert decide(Relation("Max(O(1), 1) == O(1)", LIMIT), PATIENCE).verdict == "proved"


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"P(X \le \mu + 1.645 s) = 0.95", "suspect"),  # 0.950015
        (r"0.6827 = P(|X - \mu| < s)", "suspect"),  # 0.682689
        (r"P(X > \mu + 2s) \approx 2.5\%", "suspect"),  # 0.02275
        (r"P(X > \mu + 2.33 s) = 0.01", "suspect"),  # 0.00990
        (r"E|X - \mu| = 0.8 s", "suspect"),  # 0.7979 s
        (r"\Phi(1.96) = 0.975", "suspect"),  # 0.975002
        (r"\phi(0) = 0.399", "suspect"),  # 0.398942
        (r"P(|X - \mu| < s) = 0.6826", "suspect"),  # 0.682689, and 0.8413 - 0.1587 from a table
        (r"P(|X - \mu| < 2s) \approx 95.44\%", "suspect"),  # 0.954500
        (r"P(X > \mu + 2s) = 1 - 0.9772", "suspect"),  # 0.022750
        (r"P(X > \mu + 2s) = 1 - 0.98", "suspect"),
        (r"P(\mu + 3.1 s < X < \mu + 3.2 s) = 0.9993 - 0.9990", "suspect"),  # 0.000280
        (r"P(X > \mu + 5s) = 3 \times 10^{-7}", "suspect"),  # 2.87e-7
        (r"P(X > \mu + 5s) = 6 \times 10^{-7}", "refuted"),
        (r"P(X > \mu + 2s) = 1 - 0.9545", "refuted"),
        (r"P(|X - \mu| < s) \approx 0.6825", "refuted"),
        (r"P(X > \mu + 5s) \approx 5.73 \times 10^{-7}", "refuted"),  # twice the truth
        (r"P(X \le \mu + 1.645 s) = 0.9", "refuted"),
        (r"P(X \le \mu + 1.96 s) = 0.95", "refuted"),
        (r"P(|X - \mu| < s) = 0.6872", "refuted"),
        (r"P(X > \mu + 2s) \approx 5\%", "refuted"),
        (r"E|X - \mu| = 0.7 s", "refuted"),
        (r"1/3 = 0.33", "refuted"),
    ],
)
def test_a_decimal_in_a_claim_about_chance_may_be_rounded(latex, verdict):
    assert result_of(latex, NORMAL).verdict == verdict


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"\operatorname{Cov}(X_k, S) = 1", "suspect"),  # true for k <= n
        (r"\operatorname{Cov}(X_2, S) = 1", "suspect"),  # true for n >= 2
        (r"\operatorname{Cov}(X, S) = 1", "suspect"),
        (r"S - X_k \sim N((n-1) m, n-1)", "suspect"),
        (r"X_k^2 \le \sum_{j=1}^n X_j^2", "suspect"),
        (r"X_k^2 \ge \sum_{j=1}^n X_j^2 \text{ for } k \le n", "refuted"),
        (r"E[\sum_{j=1, j \ne k}^n X_j] = (n-1) m", "suspect"),
        (r"E[\sum_{j=1, j \ne k}^n X_j] = n m \text{ for } k \le n", "refuted"),
        (r"\operatorname{Cov}(X_k, S) = 1 \text{ for } k \le n", "proved"),
        (r"\operatorname{Cov}(X_k, S) = 2 \text{ for } k \le n", "refuted"),
        (r"E[\sum_{j=1}^{k-1} X_j + \sum_{j=k+1}^n X_j] = (n-1) m", "suspect"),
        (r"E[\sum_{j=1}^n 1\{j < k\} X_j] = (k-1) m", "suspect"),
        (r"E[Z_k^2] \le E[\sum_{j=1}^n Z_j^2]", "suspect"),
        (r"E[Z_k^2] \ge E[\sum_{j=1}^n Z_j^2] \text{ for } k \le n", "refuted"),
        (r"\operatorname{Cov}(X_{n+1}, S) = 1", "refuted"),
        (r"\operatorname{Var}(S) = \operatorname{Var}(X)", "refuted"),
    ],
)
def test_a_row_beside_a_sum_may_be_meant_as_one_of_its_terms(latex, verdict):
    assert result_of(latex, SIGNED.extended({"Z": "random sequence"})).verdict == verdict


@pytest.mark.parametrize("given", ["X, Y > 0", "0 < X, Y"])
def test_a_bound_after_the_bar_may_be_meant_of_each_name(given):
    assert result_of(rf"E[XY \mid {given}] > 0", PLAIN).verdict == "suspect"
    assert decide(Relation(f"E(X*Y, given=({given})) > 0", PLAIN), PATIENCE).verdict == "refuted"


@pytest.mark.parametrize(("law", "verdict"), [("N(n/2, n/4)", "suspect"), ("N(n/2, n/2)", "refuted")])
def test_a_sum_may_be_called_normal_if_its_mean_and_variance_are_right(law, verdict):
    assert result_of(rf"B \sim {law}", Scope({"B": "Binomial(n, 1/2)", "n": "positive integer"})).verdict == verdict


@pytest.mark.parametrize(
    ("latex", "verdict"),
    [
        (r"T_n = O_p(1)", "undecided"),  # false for T_n = n
        (r"\operatorname{Var}(T_n)/n \to 0", "undecided"),
        (r"T_{1n} = O_p(1)", "undecided"),
        (r"T_{nh} = O_p(1)", "undecided"),
        (r"T_{nkh} = O_p(1)", "undecided"),
        (r"T_{\text{min}} = O_p(1)", "proved"),
        (r"T = O_p(1)", "proved"),
        (r"Z_n = O_p(1)", "proved"),
    ],
)
def test_a_random_name_with_a_moving_label_is_not_held_fixed(latex, verdict):
    scope = Scope({"T, T_n, T_1n, T_nh, T_nkh, T_min": "random", "Z_n": "Normal(0, 1)", "n": "positive integer"})
    assert result_of(latex, scope.extended(assume=["n -> oo"])).verdict == verdict


@pytest.mark.parametrize(
    ("claim", "value", "is_proved"),
    [
        ("Var(Z[1]) == 0", "0", False),
        ("Var(Z[1] + Z[2]) == 4*c", "c", False),
        ("Var(Z[1] + Z[2]) == Var(Z[1]) + Var(Z[2]) + 2*c", "c", True),
    ],
)
def test_what_is_assumed_of_two_rows_may_be_meant_only_where_they_differ(claim, value, is_proved):
    scope = Scope({"Z": "random sequence", "i, j": "positive integer", "c": "nonnegative"})
    result = decide(Relation(claim, scope.extended(assume=[f"Cov(Z[i], Z[j]) == {value}"])), PATIENCE)
    assert (result.verdict == "proved") == is_proved


@pytest.mark.parametrize(
    ("claim", "verdicts"),
    [
        ("Var(Sum(Z[k], (k, 1, n))) == n*s**2", {"proved"}),
        ("Var(Sum(Z[k], (k, 1, n))) == n**2*s**2", {"refuted"}),
        ("Cov(Z[i], Z[j])**2 == 0", {"proved", "undecided"}),
    ],
)
def test_an_uncorrelated_sequence_has_a_model(claim, verdicts):
    declare = {"Z": "random sequence", "i, j, n": "positive integer", "s": "positive"}
    scope = Scope(declare, ["Var(Z[i]) == s**2", "Cov(Z[i], Z[j]) == 0"])
    assert decide(Relation(claim, scope), PATIENCE).verdict in verdicts


@pytest.mark.parametrize(
    "latex",
    [
        r"\E{X_1}^2 \ge \E{X_1^2}",
        r"\var{X}^2 = 0",
        r"\E{X_1} Y_1 = 0",
        r"E[X_1 \mid \{X_i\}] = X_1",
        r"E[X_1 \mid Y_1, \{X_i\}] = X_1",
    ],
)
def test_braces_that_may_do_more_than_group_are_refused(latex):
    with pytest.raises(FormulaError, match=r"whether this is inside|one row or all"):
        result_of(latex, SAMPLE)
