"""Textbook identities and near misses, given straight to the prover, with no refuter or numerical guard before it.

A line of the claim files is `claim | declarations | assumptions`. They are model-written and model-labelled.
"""

from pathlib import Path

import pytest

from tests.verify.claims import is_not_proved, proof_of

SHORTHAND = {
    "FH": "(Sum(K((x - X[i])/h), (i, 1, n))/(n*h))",
    "GH": "(Sum(K((x - X[i])/h)*Y[i], (i, 1, n))/(n*h))",
    "MU": "Integral(t**2*K(t), (t, -oo, oo))",
    "RK": "Integral(K(t)**2, (t, -oo, oo))",
    "XB": "(Sum(X[j], (j, 1, n))/n)",
}


def cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@pytest.mark.parametrize("line", cases("identities.txt"))
def test_identity_is_proved(line):
    assert proof_of(line) is not None


@pytest.mark.parametrize("line", cases("near_misses.txt"))
def test_near_miss_is_not_proved(line):
    assert is_not_proved(line)


@pytest.mark.parametrize("line", cases("kernels.txt") + cases("orders.txt"))
def test_just_the_true_claims_are_proved(line):
    for name, formula in SHORTHAND.items():
        line = line.replace(name, formula)
    assert is_not_proved(line[2:]) if line.startswith("!") else proof_of(line)


@pytest.mark.parametrize(
    ("weight", "claimed"),
    [
        ("g(X[i])", "g(0)*f(0) + o_p(1)"),  # g is 0 to the left of 0, so the limit is half of that
        ("m(g(X[i]))", "m(g(0))*f(0) + o_p(1)"),
        ("(m(i*X[i]**3) - m(0))", "O_p(h**3)"),  # for m(t) = t**2, the order is n**2*h**6
        ("(m(X[i]**3) - m(0))/X[i]**5", "O_p(1/h**2)"),  # for m(t) = t, the row nearest to 0 gives n/h
        ("(m(1/(1 - X[i])) - m(1))", "O_p(h)"),  # n may grow so fast that a row near 1 outweighs the kernel's tail
    ],
)
def test_no_expansion_of_a_kernel_sum_across_a_jump_a_pole_or_the_rows(weight, claimed):
    """With the whole search, since such a proof would come too late for `is_not_proved`."""
    functions = "f: density; g: density on (0, 1); K: kernel; m: real function"
    setting = f"X: iid with density f; {functions}; h: positive; n: positive integer | h -> 0; n*h -> oo"
    assert proof_of(f"Sum(K(X[i]/h)*{weight}, (i, 1, n))/(n*h) == {claimed} | {setting}") is None


_DENSITY = "X: iid with density f; f: positive density; K: kernel; n: positive integer | n -> oo"
_NORMAL = "X: iid Normal(0, 1); M: Poisson(1); K: kernel; n: positive integer | n -> oo; independent(X, M)"
_DRIFTING = "X: iid Normal(n, 1); n, m: positive integer | n -> oo"
_STEP = "m: real function; h: positive | h -> 0"
_MATRICES = "A: matrix p x p; v: random vector p; n, p: positive integer | n -> oo"
_GROWING = "Integral(exp(v)*cos(m(v))/(1 + v**2), (v, 0, u))"  # for m = 0, it is as large as exp(u)/u**2


@pytest.mark.parametrize(
    "line",
    [
        # Chebyshev's inequality needs a mean and a variance.
        f"Sum(K(X[i])/X[i]**2, (i, 1, n))/n == O_p(1) | {_DENSITY}",
        f"Sum(K(X[i])/Abs(X[i])**(3/4), (i, 1, n))/n == E(K(X)/Abs(X)**(3/4)) + O_p(1/sqrt(n)) | {_NORMAL}",
        # The limit is a mixture of normal laws.
        f"Sum(X[i], (i, 1, n*(1 + M)))/sqrt(n) ->d Normal(0, 2) | {_NORMAL}",
        # The remainder may have the sign of each term.
        f"Sum(O(h)*(-1)**i/i, (i, 1, oo)) == O(h) | {_STEP}",
        f"Integral(O(h)*Sum(sin(k/u)/u, (k, 1, 2)), (u, 0, 1)) == O(h) | {_STEP}",
        # The error is of order h.
        f"Integral(exp(-u)*cos(h*u)*{_GROWING}, (u, 0, oo)) == Integral(exp(-u)*{_GROWING}, (u, 0, oo)) + O(h**2)"
        f" | {_STEP}",
        # These move with n, although they do not show it.
        f"Integral(O(1), (u, 0, X[1]**2)) == O_p(1) | {_DRIFTING}",
        f"X[Sum(k, (k, 1, m))] == O_p(1) | {_DRIFTING}",
        f"trace(A) == O(1) | {_MATRICES}; p == n",
        f"v.T*v == O_p(1) | {_MATRICES}; p > n",
        "Y == O_p(1) | v: random vector n; Y: random; n: positive integer | n -> oo; Y == v.T*v",
        "Y == O_p(1) | A: matrix n x n; Y: Normal(trace(A), 1); n: positive integer | n -> oo",
    ],
)
def test_what_diverges_or_moves_is_not_taken_for_a_constant(line):
    assert proof_of(line) is None


@pytest.mark.parametrize(
    "line",
    [
        f"Sum(K(X[i])*X[i], (i, 1, n))/n == E(K(X)*X) + O_p(1/sqrt(n)) | {_DENSITY}",
        f"Sum(O(h)*(-1)**i/i**2, (i, 1, oo)) == O(h) | {_STEP}",
        f"Integral(O(h)*Integral(m(u + v), (v, 0, 1)), (u, 0, 1)) == O(h) | {_STEP}",
        f"trace(A) == O(1) | {_MATRICES}",
    ],
)
def test_what_converges_and_stays_fixed_is_a_constant(line):
    assert proof_of(line)


def test_a_rate_by_chebyshev_says_that_it_needs_a_second_moment():
    proof = proof_of(f"Sum(X[i], (i, 1, n))/n == E(X) + O_p(1/sqrt(n)) | {_DENSITY}")
    assert any("**2*f(" in each and each.endswith("exists.") for step in proof.walk() for each in step.assumes)


def test_an_expansion_under_a_kernel_says_what_it_needs():
    line = "Integral(K(u)*f(x + h*u), (u, -oo, oo)) == f(x) + O(h**2) | K: kernel; f: real function; x, h: real"
    assert any(each.startswith("f and its derivatives") for step in proof_of(line).walk() for each in step.assumes)


@pytest.mark.parametrize(
    ("line", "method"),
    [
        ("(x**2)**(1/4) == sqrt(Abs(x)) | x: real", "normal form"),
        ("Max(a, b) + Min(a, b) == a + b | a, b: real", "case split"),
        ("Integral(x*exp(-x), (x, 0, oo)) == 1", "closed forms of integrals"),
        ("exp(h) == 1 + h + O(h**2) | h: real", "series"),
        ("Trace(A*B) == Trace(B*A) | A, B: matrix p x p", "matrix algebra"),
    ],
)
def test_proof_names_its_method(line, method):
    assert proof_of(line).method == method
