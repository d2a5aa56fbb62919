import json
import time
from dataclasses import replace

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.verify.claims import PATIENCE, parts, result_of
from vsderive.language import Scope, lift, read_claim
from vsderive.verify import Relation
from vsderive.verify.answers import decide
from vsderive.verify.clock import Clock
from vsderive.verify.prover import Context, Goal, Proof, prove
from vsderive.verify.verdicts import decide_claim


def test_the_development_claims(shared):
    rows = [json.loads(line) for line in (shared / "claims" / "dev.jsonl").read_text().splitlines()]
    verdicts = {row["id"]: decide(Relation(row["claim"], Scope(row["declare"])), PATIENCE).verdict for row in rows}
    assert verdicts == {row["id"]: "proved" if row["truth"] else "refuted" for row in rows}


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("n**-0.2 == n**(-1/5) | n: positive integer", "proved"),
        ("Integral(Abs(sin(x)), (x, 0, 2*pi)) == 4", "proved"),
        ("Integral(Abs(sin(x)), (x, 0, 2*pi)) == 0", "refuted"),
        ("Integral(exp(-10**6*(x - 1000)**2), (x, -oo, oo)) == sqrt(pi)/1000", "proved"),
        ("Integral(exp(-10**6*(x - 1000)**2), (x, -oo, oo)) == 0", "refuted"),
        ("exp(pi*sqrt(163)) == 262537412640768744", "refuted"),
        ("cos(pi/7) - cos(2*pi/7) + cos(3*pi/7) == 1/2", "proved"),
        ("lambda*beta + gamma*E == E*gamma + beta*lambda | lambda, beta, gamma, E: real", "proved"),
        ("I**2 + S*N == -1 + N*S | I, S, N: real", "refuted"),
        ("Piecewise((1/x, x > 0), (0, True)) >= 0 | x: real", "proved"),
        ("Sum(1/(factorial(k)*factorial(n - k)), (k, 0, n)) == 2**n/factorial(n) | n: positive integer", "proved"),
        ("Limit(x**n/factorial(n), n, oo) == 0 | x: real", "proved"),
        ("gamma(n/2 + 1/2) == (n - 1)/2*gamma(n/2 - 1/2) | n: positive integer", "proved"),
        (
            "Integral(exp(-u**2/2)*f(x + h*u), (u, -oo, oo))/sqrt(2*pi) == f(x) + h**2*diff(f(x), x, 2) + O(h**4)"
            "| f: real function; x: real; h: positive",
            "refuted",
        ),
        ("Integral(x**(-x), (x, 0, 1)) == Sum(k**(-k), (k, 1, oo))", "supported"),
        ("Sum(sin(k**2)/k, (k, 1, oo)) == 1", "undecided"),
    ],
)
def test_claims_on_which_other_tools_fail(line, verdict):
    assert result_of(line).verdict == verdict


def test_the_numerical_guard_overrules_a_faulty_proof(monkeypatch):
    monkeypatch.setattr("vsderive.verify.verdicts.attempts", lambda *arguments: [lambda: Proof("a faulty method")])
    assert result_of("Integral(Abs(sin(x)), (x, 0, 2*pi)) == 0").verdict == "refuted"
    assert result_of("Max(x, -50) == x | x: real").verdict == "refuted"


def test_a_method_that_hangs_or_breaks_does_not_starve_the_next(monkeypatch):
    monkeypatch.setattr("vsderive.verify.verdicts.TOLERATED", (Exception,))

    def hang():
        while True:
            pass

    monkeypatch.setattr(
        "vsderive.verify.verdicts.attempts", lambda *arguments: [hang, lambda: 1 / 0, lambda: Proof("the third")]
    )
    assert decide(Relation(*parts("sin(x)**2 + cos(x)**2 == 1 | x: real")), 6).method == "the third"


def test_a_share_counts_cpu_time_and_the_limit_counts_the_wall_clock():
    def wait(seconds):
        for _ in range(seconds * 50):
            time.sleep(0.02)
        return "done"

    assert Clock(PATIENCE).run(lambda: wait(1), 0.3) == "done"
    with pytest.raises(TimeoutError):
        Clock(0.2).share(5).run(lambda: wait(20), 5)


def test_support_is_reported_before_any_proof_is_tried(monkeypatch):
    reports, seen = [], []
    monkeypatch.setattr(
        "vsderive.verify.verdicts.attempts", lambda *arguments: [lambda: seen.append(reports[-1].verdict)]
    )
    decide(Relation(*parts("sin(x)**2 + cos(x)**2 == 1 | x: real")), PATIENCE, reports.append)
    assert seen == ["supported"]


@pytest.mark.parametrize("claim", ["x == x", "x == x + 1"])
def test_contradictory_assumptions_decide_nothing(claim):
    result = result_of(f"{claim} | x, y: real | x < y; y < x")
    assert result.verdict == "undecided"
    assert "contradict" in result.reason


def test_a_complex_solution_of_an_assumed_equation_is_no_witness():
    assert result_of("exp(x) == 3 | x: real | (exp(x) - 1)**2 == 4").verdict != "refuted"


TRUE_CLAIMS = [
    "sin(2*x) == 2*sin(x)*cos(x) | x: real",
    "(4*x**2*y)**(1/2) == 2*Abs(x)*sqrt(y) | x: real; y: positive",
    "gamma(y + 2) == y*(y + 1)*gamma(y) | y: positive",
    "Max(x, 2) + Min(x, 2) == x + 2 | x: real",
    "Sum(k**2, (k, 1, n)) == n*(n + 1)*(2*n + 1)/6 | n: positive integer",
    "Integral(t**2*exp(-y*t), (t, 0, 2)) == (2 - (4*y**2 + 4*y + 2)*exp(-2*y))/y**3 | y: positive",
    "exp(x) >= 1 + x | x: real",
    "log(1 + y) >= 2*y/(2 + y) | y: positive",
    "x**2 + 4*y**2 >= 4*x*y | x: real; y: positive",
    "y**4 + 4/y >= 5 | y: positive",
    "2**n >= n + 1 | n: positive integer",
    "sqrt(y + 1) <= 1 + y/2 | y: positive",
]
MUTATIONS = [lambda e: -e, lambda e: 2 * e, lambda e: e + 1, lambda e: e * sp.Rational(1001, 1000), lambda e: e**2]
GRID = {"x": [-3, -1, -0.01, 0, 0.01, 0.7, 2, 5], "y": [0.001, 0.35, 1, 2.5, 9], "n": [1, 2, 3, 7]}


def breaks_on_the_grid(claim):
    """By mpmath alone, with no part of the checker."""
    symbols = sorted((claim.lhs - claim.rhs).free_symbols, key=str)
    sides = sp.lambdify(symbols, [claim.lhs, claim.rhs], "mpmath")
    for point in sp.utilities.iterables.cartes(*(GRID[symbol.name] for symbol in symbols)):
        try:
            with mpmath.workdps(30):
                lhs, rhs = sides(*(v if s.is_integer else mpmath.mpf(v) for s, v in zip(symbols, point, strict=True)))
        except (ZeroDivisionError, ValueError, TypeError):
            continue
        gap = mpmath.mpmathify(lhs - rhs) / (1 + abs(lhs))
        if not gap.imag and {"==": abs(gap), ">=": -gap.real, "<=": gap.real}[claim.relation] > 1e-9:
            return True
    return False


@settings(max_examples=25)
@given(st.sampled_from(TRUE_CLAIMS), st.sampled_from(MUTATIONS), st.data())
def test_no_mutant_that_differs_is_proved(line, mutate, data):
    claim = read_claim(*parts(line))
    side = data.draw(st.sampled_from(["lhs", "rhs"]))
    expression = getattr(claim, side)
    nodes = [
        e
        for e in sp.preorder_traversal(expression)
        if isinstance(e, sp.Expr) and e.free_symbols <= expression.free_symbols
    ]
    node = data.draw(st.sampled_from(nodes))
    mutant = replace(claim, **{"left" if side == "lhs" else "right": lift(expression.xreplace({node: mutate(node)}))})
    if not breaks_on_the_grid(mutant):
        return
    if not any(
        end.is_integer is not True or end.is_negative for s in mutant.lhs.atoms(sp.Sum) for end in s.limits[0][1:]
    ):
        assert decide_claim(mutant, Clock(PATIENCE)).verdict == "refuted"
    # The proof methods must not need the refuter to stop them.
    context, gap = Context.of(claim.scope), mutant.lhs - mutant.rhs
    if claim.relation == "==":
        assert prove(Goal(mutant.lhs, "==", mutant.rhs, context)) is None
    else:
        assert prove(Goal.sign(gap if claim.relation == ">=" else -gap, False, context)) is None
