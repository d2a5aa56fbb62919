"""Reading random variables, and the named distributions."""

import numpy as np
import pytest
import sympy as sp
from scipy import stats

from vsderive.language import FormulaError, Scope, parse, read_claim
from vsderive.language.families import FAMILIES

PEERS = {
    "Normal(1, 4)": stats.norm(1, 2),
    "LogNormal(1, 4)": stats.lognorm(2, scale=np.e),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "Exponential(2)": stats.expon(scale=1 / 2),
    "Gamma(3, 2)": stats.gamma(3, scale=1 / 2),
    "InverseGamma(3, 2)": stats.invgamma(3, scale=2),
    "ChiSquared(5)": stats.chi2(5),
    "Beta(2, 5)": stats.beta(2, 5),
    "StudentT(5)": stats.t(5),
    "FisherF(3, 7)": stats.f(3, 7),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "Logistic(1, 2)": stats.logistic(1, 2),
    "Weibull(3, 2)": stats.weibull_min(3, scale=2),
    "Pareto(2, 3)": stats.pareto(3, scale=2),
    "Bernoulli(1/5)": stats.bernoulli(0.2),
    "Binomial(4, 1/5)": stats.binom(4, 0.2),
    "Poisson(3)": stats.poisson(3),
    "Geometric(1/5)": stats.geom(0.2),
    "NegativeBinomial(3, 1/5)": stats.nbinom(3, 0.2),
    "DiscreteUniform(1, 3)": stats.randint(1, 4),
}


def test_each_family_has_a_peer():
    assert {law.split("(")[0] for law in PEERS} == set(FAMILIES)


@pytest.mark.parametrize("law", PEERS)
def test_a_density_and_its_support_are_scipys(law):
    peer, record = PEERS[law], Scope({"X": law}).random["X"]
    assert (float(record.low), float(record.high)) == peer.support()
    places = [-2, 0.5, 1, 3, 5] if record.integer else [-2, 0.25, 0.75, 2.5, 5]
    ours = [float(parse(f"pdf({law}, {place})")) for place in places]
    assert ours == pytest.approx((peer.pmf if record.integer else peer.pdf)(places))


def test_the_density_of_a_normal_vector():
    density = parse("pdf(Normal(Matrix([[1], [0]]), Matrix([[2, 1], [1, 3]])), Matrix([[2], [1]]))")
    assert float(density.doit()) == pytest.approx(stats.multivariate_normal([1, 0], [[2, 1], [1, 3]]).pdf([2, 1]))


def test_a_familys_formula_ignores_the_users_names():
    declare = {"gamma, x, a, r, pi": "positive"}
    assert parse("pdf(Gamma(2, a), r)", declare=declare) == parse("a**2*r*exp(-a*r)", declare=declare)
    assert parse("pdf(Cauchy(0, 1), 0)", declare=declare) == 1 / sp.pi


def test_a_law_brings_the_conditions_on_its_parameters():
    scope = Scope({"X": "random", "v": "real"}, ["X ~ Normal(0, v)"])
    assert [str(fact) for fact in scope.assumptions] == ["v > 0"]


def test_a_bare_e_is_eulers_number_and_a_bare_sample_is_one_more_row():
    claim = read_claim("E(X) == E", Scope({"X": "iid random"}))
    assert (claim.reading, claim.rhs) == ("E(X[0]) == E", sp.E)


@pytest.mark.parametrize(
    ("claim", "declare", "assume", "message"),
    [
        ("Var(a*X) == a*Var(X)", {"X, a": "real"}, [], "nothing is declared to be random"),
        ("P(X) <= 1", {"X": "random"}, [], "expected a condition"),
        ("E(X, Y) == 0", {"X, Y": "random"}, [], "E takes one quantity"),
        ("P(A | B) == 0", {"A, B": "event"}, [], "a bar inside P"),
        ("P(X > 2 | X > 1) == 0", {"X": "random"}, [], "a bar inside P"),
        ("E(X[2]) == 2", {"X": "iid random", "i": "positive integer"}, ["X[i] ~ Poisson(i)"], "share one law"),
        ("E(X[2]) == 2", {"X": "iid Normal(w[i], 1)", "w": "real sequence", "i": "integer"}, [], "share one law"),
        ("E(X[1/2]) == 0", {"X": "iid random"}, [], "one index, which is an integer"),
        ("Cov(X, v) == 0", {"X": "random", "v": "random vector p"}, [], "a number with a vector"),
        ("Normal(0, 1) - Normal(0, 1) == 0", {}, [], "stands alone"),
        ("E(X) == 0", {"X": "Normal(0, -1)"}, [], "needs v > 0"),
        ("E(X) == 0", {"X": "Binomial(n, 1/2)", "n": "positive"}, [], "must end at integers"),
        ("E(X) == 0", {"X": "random with density f", "f": "real function"}, [], "not declared as a density"),
        ("E(X[1]) == 0", {"X": "iid Normal(Z, 1)", "Z": "random"}, [], "fixed parameters"),
        ("E(X[1]) == 0", {"X": "random sequence Normal(0, 1)"}, [], "needs independent terms"),
        ("E(X) == 0", {"X": "random function"}, [], "cannot be declared as this"),
        ("E(X) == 0", {"X": "random", "a": "real"}, ["independent(X, a)"], "declared random"),
        ("E(X) == 0", {"X, Y": "random"}, ["~independent(X, Y)"], "can only be assumed"),
        ("E(X[1]) == 0", {"X": "iid random", "Z": "random"}, ["independent(X[1], Z)"], "of whole names"),
        ("E(X) == 0", {"X": "positive random"}, ["X ~ Normal(0, 1)"], "declared with a range"),
    ],
)
def test_a_mistake_is_named(claim, declare, assume, message):
    with pytest.raises(FormulaError, match=message):
        read_claim(claim, Scope(declare, assume))
