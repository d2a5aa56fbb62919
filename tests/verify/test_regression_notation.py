"""Rows, sums of matrices, blocks and gradients. Each true line comes with a slip that must be refuted."""

import pytest
from flint import arb_mat, ctx, fmpq, fmpq_mat

from tests.verify.claims import PATIENCE
from vsderive.evaluation import Setting, compiled
from vsderive.language import FormulaError, Scope, read_value
from vsderive.verify import Relation
from vsderive.verify.answers import decide

DECLARE = {
    "X": "matrix n x p",
    "y": "vector n",
    "b, v": "vector p",
    "A": "matrix p x p",
    "S": "positive definite p x p",
    "D": "positive definite n x n",
    "w": "real sequence",
    "k": "integer in [0, n - 1]",
    "c": "positive",
}
SCOPE = Scope(DECLARE).extended(define={"G": "X.T*X", "C": "(D - X*S**-1*X.T)**-1", "r": "row(X, k)"})
ROWS = "(i, 0, n - 1)"

RESULTS = [
    (f"Sum(row(X, i).T*row(X, i), {ROWS})", "X.T*X", "2*X.T*X"),
    ("Sum(row(X, i - 1).T*y[i - 1], (i, 1, n))", "X.T*y", "n*X.T*y"),
    (f"Sum((y[i] - row(X, i)*b)**2, {ROWS})", "(y - X*b).T*(y - X*b)", "y.T*y - b.T*G*b"),
    (f"Sum(row(X, i)*G**-1*row(X, i).T, {ROWS})", "p", "n"),
    (f"Sum((X*G**-1*X.T)[i, i], {ROWS})", "p", "1"),
    (f"Sum(row(X, i), {ROWS})", "OneMatrix(1, n)*X", "OneMatrix(1, n)*X/n"),
    (f"Sum(w[i]*row(X, i), {ROWS})*b", f"Sum(w[i]*(X*b)[i], {ROWS})", f"Sum(w[i]*(X*v)[i], {ROWS})"),
    ("Sum(col(X, j)*b[j], (j, 0, p - 1))", "X*b", "-X*b"),
    ("(X*b)[k]", "Sum(X[k, j]*b[j], (j, 0, p - 1))", "X[k, 0]*b[0]"),
    ("(G - r.T*r)**-1", "G**-1 + G**-1*r.T*r*G**-1/(1 - r*G**-1*r.T)", "G**-1 - G**-1*r.T*r*G**-1/(1 - r*G**-1*r.T)"),
    ("diff((y - X*b).T*(y - X*b), b)", "-2*X.T*(y - X*b)", "-X.T*(y - X*b)"),
    ("diff(b.T*A*b, b)", "(A + A.T)*b", "2*A*b"),
    ("diff(norm(y - X*b)**2 + c*b.T*b, b, 2)", "2*G + 2*c*Identity(p)", "2*G + c*Identity(p)"),
    ("diff(log(1 + exp(v.T*b)), b)", "v*expit(v.T*b)", "v*expit(-v.T*b)"),
    ("diff(Trace(S*A), A)", "S", "S*A"),
    ("Matrix([[X, y]]).T*Matrix([[X, y]])", "Matrix([[G, X.T*y], [y.T*X, y.T*y]])", "Matrix([[G, X.T*y], [y.T*X, n]])"),
    ("Determinant(Matrix([[S, X.T], [X, D]]))", "det(S)*det(D - X*S**-1*X.T)", "det(S)*det(D + X*S**-1*X.T)"),
    (
        "Matrix([[S, X.T], [X, D]])**-1",
        "Matrix([[S**-1 + S**-1*X.T*C*X*S**-1, -S**-1*X.T*C], [-C*X*S**-1, C]])",
        "Matrix([[S**-1, -S**-1*X.T*C], [-C*X*S**-1, C]])",
    ),
]


@pytest.mark.parametrize(("left", "right", "slip"), RESULTS, ids=[row[0] for row in RESULTS])
def test_a_standard_result_is_proved_and_its_slip_refuted(left, right, slip):
    results = [decide(Relation(f"{left} == {side}", SCOPE), PATIENCE) for side in (right, slip)]
    assert [result.verdict for result in results] == ["proved", "refuted"], results[0].reason


@pytest.mark.parametrize(
    "function",
    [
        "exp(b.T*A*b)*norm(b)",
        "Sum(log(1 + exp(row(A, i)*b)) - b[i]**3, (i, 0, 1))",
        "log(det(b*b.T + A.T*A)) + Trace((A + b*b.T)**-1)",
    ],
)
def test_a_gradient_agrees_with_a_difference_quotient(function):
    scope = Scope({"b": "vector 2", "A": "matrix 2 x 2"})
    b, a = (scope.matrices[name].symbol for name in "bA")
    point, step = {b: fmpq_mat([[1], [2]]) / 3, a: fmpq_mat([[2, -1], [1, 3]]) / 5}, fmpq(1, 10**20)

    def value(text, shift=(0, 0)):
        moved = point | {b: point[b] + fmpq_mat(2, 1, shift) * step}
        return compiled(read_value(text, scope).term)(Setting(), moved)

    with ctx.workprec(256):
        gradient = arb_mat(value(f"diff({function}, b)")).entries()
        quotients = [(value(function, shift) - value(function)) / step for shift in ((1, 0), (0, 1))]
        assert all(abs(exact - near) < 1e-15 for exact, near in zip(gradient, quotients, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("diff(X*b, b)", "conventions differ"),
        ("diff(Trace(S), S)", "conventions differ"),
        ("row(X, n)", "outside the matrix"),
        ("Matrix([[X, b]])", "this block is"),
        ("Sum(A**i, (i, 0, oo))", "expected a number"),
    ],
)
def test_what_is_ambiguous_or_does_not_fit_is_refused(text, message):
    with pytest.raises(FormulaError, match=message):
        read_value(text, SCOPE)
