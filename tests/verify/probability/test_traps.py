"""Each claim in traps.txt invites a wrong verdict."""

from pathlib import Path

import pytest

import vsderive as vd
from tests.verify.claims import PATIENCE, parts, proof_of, result_of
from tests.verify.probability import textbook
from vsderive.language import FormulaError, Scope, read_claim
from vsderive.language.families import FAMILIES, SUMS
from vsderive.verify import Relation
from vsderive.verify.answers import decide
from vsderive.verify.clock import Clock
from vsderive.verify.prover import Context, Goal, prove


def traps(section):
    text = Path(__file__).with_name("traps.txt").read_text(encoding="utf-8").partition(f"[{section}]")[2]
    lines = [line for line in text.partition("\n\n")[0].splitlines() if line and not line.startswith("#")]
    cases = [case[:3] for case in textbook.cases(f"{line} |".replace(" |", " // |", 1) for line in lines)]
    return pytest.mark.parametrize(("text", "declare", "assume"), cases, ids=[line[:60] for line in lines])


@traps("not proved")
def test_what_is_ill_defined_is_not_proved(text, declare, assume):
    assert decide(Relation(text, Scope(declare, assume), brief=True), 1).verdict != "proved"


@traps("not refuted")
def test_what_holds_in_one_reading_is_not_refuted(text, declare, assume):
    assert decide(Relation(text, Scope(declare, assume)), 1).verdict != "refuted"


@traps("no proof")
def test_a_trap_is_not_proved(text, declare, assume):
    claim = read_claim(text, Scope(declare, assume))
    goal = Goal(claim.lhs, claim.relation, claim.rhs, Context.of(claim.scope))
    try:
        assert Clock(PATIENCE).run(lambda: prove(goal), 0.2) is None
    except TimeoutError:
        return  # a faulty rule would have answered sooner


@pytest.mark.parametrize(
    "line",
    [
        "diff(E(X), r) == 0 | X: Poisson(r); r: positive",
        "diff(E(Y), r) == 0 | X: Poisson(r); Y: Poisson(X); r: positive",
        "Subs(E(X), r, 2) == r | X: Poisson(r); r: positive",
        "Limit(E(X), n, oo) == 0 | X: Binomial(n, 1/2); n: positive integer",
        "diff(E(X), mu) == 0 | X: random; mu: real | E(X) == mu",
        "diff(E(X), mu) == 0 | X: random; mu: real | E(X - mu) == 0",
        "Subs(E(X), mu, 0) == mu | X: random; mu: real | E(X) == mu",
        "Subs(E(X), t, 1) == r | X: Poisson(r); r, t: positive | r == 2*t",
        "Limit(E(Y), a, 0) == E(X) | X, Y: random; a: real | Y == a + X",
    ],
)
def test_a_parameter_cannot_vary_around_an_expectation_that_hides_it(line):
    with pytest.raises(FormulaError, match="is a parameter of a law"):
        read_claim(*parts(line))


def test_a_minimum_varies_no_hidden_parameter_and_lies_at_a_fixed_point():
    with pytest.raises(vd.InputError, match="is a parameter of a law"):
        vd.check_minimum("Var(X)", at={"q": "1/2"}, declare={"X": "Bernoulli(q)", "q": "(0, 1)"})
    with pytest.raises(vd.InputError, match="X is random"):
        vd.check_minimum("E((X - a)**2)", at={"a": "X"}, declare={"X": "random", "a": "real"})


@pytest.mark.parametrize(
    "text",
    ["E(F(X)) == 1/2", "Subs(P(X <= x), x, X) == X", "Sum(P(X < k), (k, N, N)) == 0", "Integral(E(X), (X, 0, 1)) == 0"],
)
def test_an_expectation_captures_no_random_value(text):
    scope = Scope({"X": "Uniform(0, 1)", "N": "Bernoulli(1/2)", "x": "real"})
    scope = scope.extended(define={"F(x)": "P(W <= x)", "W": "2*X"})
    with pytest.raises(FormulaError, match="is random"):
        read_claim(text, scope)


@traps("proved")
def test_a_model_is_found(text, declare, assume):
    assert decide(Relation(text, Scope(declare, assume)), PATIENCE).verdict == "proved"


@pytest.mark.parametrize(
    "latex",
    [
        r"P(A \cup B \cap C) \le P(C)",
        r"E[XYZ] = 0 \text{ if } X \perp Y \perp Z",
        r"P(X > 1 \wedge Y > 1) = 0",
        r"E[X] = 0 \text{ if } X \overset{a}{\sim} N(0, 1)",
        r"E[XY] = 0 \text{ if } X, Y \sim N(0, 1) \text{ i.i.d.}",
        r"X \overset{\text{CLT}}{\sim} N(0, 1)",
        r"X \overset{(d)}{=} Y",
        r"\|X\|_2 = 1",
        r"E|XY| \le \|X\| \|Y\|",
        r"\max X \ge Y",
        r"\min(X) = X",
        r"E(X)^+ = 1",
        r"E[X - 1]^2 = E[(X - Y)^2]",
        r"X \sim U\{0, 1\}",
        r"X \sim N_{[0, 1]}(0, 1)",
    ],
)
def test_notation_with_two_readings_is_refused(latex):
    with pytest.raises(FormulaError):
        vd.parse(latex=latex, declare={"A, B, C": "event", "X, Y, Z": "random"})


@pytest.mark.parametrize(("sign", "verdict"), [(r"\overset{iid}{\sim}", "proved"), (r"\sim", "refuted")])
def test_iid_over_a_list_of_names_makes_them_independent(sign, verdict):
    latex = rf"E[XY] = 1 \text{{ where }} X, Y {sign} N(1, 4)"
    assert vd.check(latex=latex, declare={"X, Y": "random"}).verdict == verdict


def test_a_law_with_no_mean_is_not_refuted_for_that():
    assert result_of("Y ~ StudentT(1) | X: Gamma(1/2, 1/2); Y: Normal(0, 1/X)").verdict == "proved"


@pytest.mark.parametrize("family", SUMS)
def test_the_law_of_a_sum_follows_from_the_densities(family):
    names = "count, n: positive integer; a, r, k: positive; p: (0, 1)"
    law = f"{family}({', '.join(FAMILIES[family].parameters)})"
    proof = proof_of(f"Sum(X[i], (i, 1, count)) ~ {SUMS[family]} | X: iid {law}; {names}")
    assert proof.method == "moment generating function"


def test_a_verdict_owes_nothing_to_an_earlier_claim_with_the_same_names():
    claim = "E(g'(z + X)) == g(z + 1) - g(z) | X: Uniform(0, 1); g: real function; z: "
    assert {result_of(claim + kind).verdict for kind in ("real", "positive", "negative", "real")} == {"proved"}
