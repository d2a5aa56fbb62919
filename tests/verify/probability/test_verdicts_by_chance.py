"""Witnesses, reasons and assumptions; and false claims that the algebra must reject without the guard's help."""

import re
from fractions import Fraction

import vsderive as vd
from tests.verify.claims import PATIENCE, each, parts, result_of
from vsderive.language import read_claim
from vsderive.verify import Relation
from vsderive.verify.answers import decide
from vsderive.verify.prover import Context, Goal
from vsderive.verify.prover.core.search import attempt
from vsderive.verify.prover.probability.moments import by_moments
from vsderive.verify.prover.strategy import prove


def test_a_witness_can_be_redone_by_hand_and_names_the_missing_independence():
    result = result_of("E(X*Y) == E(X)*E(Y) | X, Y: random")
    text = result.witness["(X, Y)"]
    pairs = [tuple(map(Fraction, pair)) for pair in re.findall(r"\((\S+), (\S+?)\)", text)]
    assert len(pairs) == 2 and "equally likely" in text
    x, y, xy = (sum(values) / 2 for values in zip(*((a, b, a * b) for a, b in pairs), strict=True))
    assert (Fraction(result.lhs_value), Fraction(result.rhs_value)) == (xy, x * y)
    assert 'add "independent(X, Y)"' in result.reason


def test_what_is_taken_for_granted_is_listed():
    assert "The moments that the claim needs exist." in result_of("Var(X) >= 0 | X: random").assumes
    assert result_of("Var(X) == 1 | X: Normal(0, 1)").assumes == ()
    conditional = result_of("P(A, given=B)*P(B) == P(A & B) | A, B: event")
    assert "An event that is conditioned on has positive probability." in conditional.assumes


@each("""
    E(X) - E(X) == 0 | X: Cauchy(0, 1)
    Var(X) >= 0 | X: StudentT(2)
    E(X/X) == 1 | X: Bernoulli(1/2)
    E(X**2/X) == r | X: Poisson(r); r: positive
    E(X[1]/Sum(X[i], (i, 1, n))) == 1/n | X: iid integer random in [0, 1]; n: positive integer
    E((-1)**X*2**X/X) == -log(2) | X: Geometric(1/2)
    E(X*sin(X)) > -5 | X: Cauchy(0, 1)
    E(X, given=X > X + 1) == 0 | X: random
    E(Y, given=X + Y == 0)*0 == 0 | X, Y: Normal(0, 1) | independent(X, Y)
    sqrt(E(X)) > 0 | X: nonnegative random
    E(1/X, given=Ne(X, 0))*P(X == 0) <= 0 | X: nonnegative random
    Limit(P(X <= t), t, 0, "-") == P(X <= 0) | X: random
""")
def test_a_mean_that_does_not_exist_or_jumps_proves_nothing(line):
    assert decide(Relation(*parts(line), brief=True), 1).verdict != "proved"


@each("""
    a*X ~ Uniform(0, a) | X: Uniform(0, 1); a: real
    E(X*Y/(X*Y)) == 1 | X: Normal(0, 1); Y: Bernoulli(1/2)
    E(gamma(X)/gamma(X)) == 1 | X: Poisson(1)
    X*Y/Y ~ Normal(0, 1) | X: Normal(0, 1); Y: Poisson(1)
    log(X)/n ->p 0 | X: Poisson(1); n: positive integer | n -> oo
    E(Y) == 1 | X: Exponential(1); Y: Bernoulli(X)
    E(Y) == a | X: iid Normal(0, 1); Y: Poisson(a + X[1]); a: real
    P(Y == 0) == 0 | X: Bernoulli(1/2); Y: Normal(0, X)
""")
def test_a_law_that_is_none_or_a_pole_with_positive_probability_proves_nothing(line):
    result = decide(Relation(*parts(line), brief=True), PATIENCE)
    assert result.verdict != "proved" and "It is proved wherever it is defined, but" in result.reason


@each("""
    x propto a*x | x, a: real
    x**2 propto x*(sin(x)**2 + cos(x)**2 - 1) | x: real
""")
def test_nothing_is_proportional_to_what_may_be_zero_throughout(line):
    assert result_of(line).verdict != "proved"


@each("""
    E(X) <= 1 | X: nonnegative random; t: positive | P(X > t) <= exp(-t)
    E(Y, given=X == x) >= 0 | X: Exponential(1); Y: Poisson(X); x: real
    Trace(V) >= 0 | u: Normal(0, V); V: symmetric p x p; p: positive integer
    E(m(X)) >= 0 | X: random with density f; Y: random in [0, 1]; f: density; m: function | E(Y, given=X) == m(X)
""")
def test_a_witness_obeys_what_the_assumptions_imply(line):
    assert decide(Relation(*parts(line), brief=True), PATIENCE).verdict != "refuted"


@each("""
    E(X*Y*Z) == E(X)*E(Y)*E(Z) | X, Y, Z: random | independent(X, Y); independent(Y, Z); independent(X, Z)
    E(X*Y, given=Z) == E(X, given=Z)*E(Y, given=Z) | X, Y, Z: random | independent(X, Y)
    E(X*Y, given=X + Y) == E(X, given=X + Y)*E(Y) | X, Y: random | independent(X, Y)
    E(Z*X[1]) == E(Z*X[2]) | X: iid random; Z: random
    E(X[1]) == E(X[2]) | X: independent random sequence
    E(X[k]*X[1]) == E(X[1])**2 | X: iid random; k: positive integer
    E(Y[1], given=X) == E(Y[2], given=X) | X, Y: iid random
    E(X[1]*Abs(Sum(X[i], (i, 1, 2)))) == E(X[3]*Abs(Sum(X[i], (i, 1, 2)))) | X: iid random
    E(X[1], given=Sum(i*X[i], (i, 1, 2))) == Sum(i*X[i], (i, 1, 2))/2 | X: iid random
    E(Sum(X[i], (i, 1, N))) == E(N)*E(X[1]) | X: iid random; N: positive integer random
    P(X + Y <= 1) == pnorm(1/sqrt(2)) | X, Y: Normal(0, 1)
    E(Y*Z) == E(X*Z) | X, Z: random; Y: Normal(X, 1)
    E(Y[1], given=X) == X[1] | X: random sequence; Y: iid random | E(Y[1], given=X[1]) == X[1]
    Sum(P(X > i), (i, 1, 2)) == 2*Indicator(X > 1) | X: random
""")
def test_the_algebra_uses_no_independence_or_symmetry_that_it_was_not_given(line):
    claim = read_claim(*parts(line))
    assert attempt(by_moments, Goal(claim.lhs, claim.relation, claim.rhs, Context.of(claim.scope)), prove) is None


def test_a_reflected_variable_does_not_keep_its_sign():
    """With X = x - hu, the left side is √h times the integral of √|u| K(u) f(x - hu)."""
    declare = {"X": "iid with density f", "f": "density on (-oo, oo)", "K": "kernel", "x": "real", "h": "positive"}
    result = vd.check("E(K((x - X)/h)*sqrt(Abs(X - x)))/h == O(h)", declare=declare, assume=["h -> 0"])
    assert result.verdict != "proved"


@each("""
    dn == O_p(1) | dn: random; n: positive integer | n -> oo
    T_nkh == O_p(1) | T_nkh: random; n: positive integer | n -> oo
""")
def test_a_random_name_that_shows_n_is_not_held_fixed(line):
    assert result_of(line).verdict == "undecided"
