import json
import pickle
from fractions import Fraction

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from vsderive.functions import FUNCTIONS
from vsderive.language import FormulaError, Scope, parse, read_chain, read_claim, read_expression
from vsderive.language import read_value as read
from vsderive.language.builder import FORMS

DECLARE = {
    "x, y": "real",
    "h, sigma, mu_2": "positive",
    "q": "(0, 1)",
    "n": "positive integer",
    "k": "integer",
    "f": "positive function",
    "m, fhat": "real function",
    "a": "real sequence",
    "X": "matrix n x p",
    "A": "positive definite p x p",
    "v": "vector p",
}
SCOPE = Scope(DECLARE)
x, y, h, sigma, mu_2, n, k, p = (
    SCOPE.variables[name].symbol for name in (["x", "y", "h", "sigma", "mu_2", "n", "k", "p"])
)
f, m, fhat, a = (SCOPE.functions[name].function for name in ("f", "m", "fhat", "a"))
X, A, v = (SCOPE.matrices[name].symbol for name in "XAv")
i, t = sp.Symbol("i", integer=True, positive=True), sp.Symbol("t", real=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x**2 + 2**-n - 2**3**2", -(x**2) + 2**-n - 512),
        ("n**-0.2 + 1e-3 + 1_000 + .5", n ** sp.Rational(-1, 5) + sp.Rational(1000501, 1000)),
        ("x^2 − σ² · μ₂ × h⁻¹ + √h + ½", x**2 - sigma**2 * mu_2 / h + sp.sqrt(h) + sp.S.Half),
        ("f²(x) + f^2(x) + f̂(x) + m''(x)", 2 * f(x) ** 2 + fhat(x) + m(x).diff(x, 2)),
        ("|x - y| + n! + Rational(1, 3) + S(1)/3", abs(x - y) + sp.factorial(n) + sp.Rational(2, 3)),
        ("[x + y]*{h}", (x + y) * h),
        ("Piecewise((1, x > 0 & y < 1), (2, Or(x < 0, Eq(y, 2))), (0, True))", None),
        ("Derivative(m(x, y), x, 2, y) + m(x, y).diff((y, 2))", m(x, y).diff(x, 2, y) + m(x, y).diff(y, 2)),
        ("Subs(diff(x**3*y, x), (x, y), (y, 2))", 6 * y**2),
        ("Sum(a_i*a[i + 1]*a(1), (i, 1, n))", sp.Sum(a(i) * a(i + 1) * a(1), (i, 1, n))),
        ("diff(sin(pi*n), n)", sp.pi * (-1) ** n),
        ("Integral(t, (t, 0, 1))", sp.Integral(t, (t, 0, 1))),
        ("Trace(X*A.inv()*Xᵀ) + v.T@A@v", sp.Trace(X * A**-1 * X.T) + sp.Trace(v.T * A * v)),
        ("det(Matrix([[x, 1], [1, y]])) + cbrt(-8)", x * y - 3),
    ],
)
def test_reads_what_statisticians_write(text, expected):
    if expected is None:
        expected = sp.Piecewise((1, (x > 0) & (y < 1)), (2, (x < 0) | sp.Eq(y, 2)), (0, True))
    assert read_expression(text, SCOPE) == expected


@pytest.mark.parametrize("name", ["lambda", "beta", "gamma", "E", "S", "N", "I", "O", "pi"])
def test_declared_names_beat_builtins(name):
    assert parse(f"2*{name}", declare={name: "positive"}) == 2 * sp.Symbol(name, positive=True)


def test_relations_stay_unevaluated():
    assert parse("h ≥ 0", declare=DECLARE) == sp.Ge(h, 0, evaluate=False)
    assert [(c.lhs, c.relation, c.rhs) for c in read_chain("x = y ≤ h", SCOPE)] == [(x, "==", y), (y, "<=", h)]


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("sigmma + 1", "sigmma", "Did you mean sigma"),
        ("1 + nh", "nh", r"Did you mean n\*h"),
        ("sqr(x)", "sqr", "Did you mean sqrt"),
        ("2x", "x", "operator is missing"),
        ("n(h + 1)", "n", "not a function"),
        ("f + 1", "f", "needs an argument"),
        ("m(x) + m(x, y)", "m(x, y)", "takes 1 argument"),
        ("(x + 1", "(", "never closed"),
        ("A*X", "X", "p x p by a matrix of shape n x p"),
        ("A + 1", "1", "cannot add"),
        ("Trace(X)", "X", "square"),
        ("X == X.T", "==", "cannot compare"),
        ("A >= 0", ">=", "no order"),
        ("Sum(v[i], (i, 1, p))", "[", "outside the matrix"),
        ("diff(f(x), x, n)", "n)", "an order or a second variable"),
        ("Subs(diff(Abs(x), x), x, 0)", "diff", "at a kink"),
        ("Integral(x, x)", "x)", "both its limits"),
        ("Sum(i, (i, 1, h))", "h", "integer"),
        ("Sum(i, (i, 5, 1))", "(i, 5", "reversed"),
        ("x == O(h/n)", "O", "which variable"),
        ('__import__("os")', "_", "no meaning"),
        ("().__class__", "_", "no meaning"),
        ("x.evalf()", "evalf", "no method"),
    ],
)
def test_a_mistake_is_shown_at_its_place(text, place, message):
    with pytest.raises(FormulaError, match=message) as caught:
        parse(text, declare=DECLARE)
    error = pickle.loads(pickle.dumps(caught.value))
    shown, caret = str(error).splitlines()[1:3]
    assert shown.startswith(place, caret.index("^"))


@pytest.mark.parametrize(
    ("text", "needs"),
    [
        ("sqrt(x)**2", {(x, "nonnegative", sp.true)}),
        ("0*log(x)", {(x, "nonnegative", sp.true), (x, "nonzero", sp.true)}),
        ("Integral(Integral(t*u, (t, 0, 2)), (u, 0, 1))", set()),
        ("oo - oo", {(0, "nonzero", sp.true)}),
        ("x/x + h/h", {(x, "nonzero", sp.true)}),
        ("Piecewise((sqrt(x), y > 0), (1/x, True))", {(x, "nonnegative", y > 0), (x, "nonzero", y <= 0)}),
        ("diff(Abs(x - 1), x, 2)", {(x - 1, "smooth", sp.true)}),
        ("Sum(1, (i, 1, k))", {(k, "ordered", sp.true)}),
        ("0*Integral(t, (t, 0, oo))", {(sp.Integral(t, (t, 0, sp.oo)), "finite", sp.true)}),
        ("(X.T*X)**-1*(X.T*X)", {(X.T * X, "invertible", sp.true)}),
    ],
)
def test_what_a_formula_needs_survives_simplification(text, needs):
    assert {(item.expression, item.need, item.where) for item in read(text, SCOPE).requires} == needs


@pytest.mark.parametrize(
    ("text", "value"),
    [("Integral(sqrt(h**2), (h, -1, 1))", 1), ("Sum(sqrt(n**2), (n, -1, 1))", 2), ("Limit(sqrt(h**2), h, -1)", 1)],
)
def test_a_bound_variable_does_not_inherit_a_declaration(text, value):
    expression = read_expression(text, SCOPE)
    assert expression.doit() == value
    assert not expression.has(h, n)
    assert expression == read_expression(text, SCOPE)


def test_a_limit_follows_the_declaration_of_its_variable():
    assert str(read_expression("Limit(q, q, 1)", SCOPE).args[3]) == "-"
    assert read_expression("Limit(sin(pi*n), n, oo)", SCOPE).args[0] == 0
    assert read_expression("Limit(sin(pi*x), x, oo)", SCOPE).args[0] != 0


def test_a_derivative_does_not_pass_through_an_integral_where_that_is_false():
    dirichlet = read_expression("diff(Integral(sin(h*t)/t, (t, 0, oo)), h)", SCOPE)
    assert isinstance(dirichlet, sp.Derivative)
    assert read_expression("diff(Integral(f(t), (t, 0, x)), x)", SCOPE) == f(x)


def test_sample_claims_survive_pickling_and_a_second_reading(shared):
    for row in map(json.loads, (shared / "claims" / "dev.jsonl").read_text().splitlines()):
        claim = read_claim(row["claim"], Scope(row["declare"]))
        copy = pickle.loads(pickle.dumps(claim))
        again = read_claim(copy.reading, copy.scope)
        assert (again.lhs, again.rhs, again.requires) == (claim.lhs, claim.rhs, copy.requires)


def arithmetic(parts):
    return st.one_of(
        st.tuples(parts, st.sampled_from("+-*/"), parts).map(" ".join),
        st.tuples(parts, st.sampled_from(["2", "-1"])).map(lambda pair: "({})**{}".format(*pair)),
        parts.map("-{}".format),
        parts.map("({})".format),
    )


@settings(max_examples=200)
@given(st.recursive(st.sampled_from("xyh"), arithmetic, max_leaves=8))
def test_precedence_is_that_of_python(text):
    point = {"x": Fraction(3, 7), "y": Fraction(-5, 11), "h": Fraction(13, 2)}
    try:
        expected = eval(text, {}, point)
    except ZeroDivisionError:
        return
    for spelling in (text, read(text, SCOPE).reading):
        assert read_expression(spelling, SCOPE).subs({x: point["x"], y: point["y"], h: point["h"]}) == expected


def calls(parts):
    names = st.sampled_from([*FUNCTIONS, *FORMS, "f", "m'", ""])
    return st.one_of(
        st.tuples(names, st.lists(parts, min_size=1, max_size=3)).map(lambda c: f"{c[0]}({', '.join(c[1])})"),
        st.tuples(parts, st.sampled_from([*"+-*/^<&", "=="]), parts).map(" ".join),
    )


ATOMS = st.sampled_from([*"xhnkqXAv012", "-1", "999", "0.5", "oo", "pi", "I", "(x, 0, 1)", "(k, 1, n)", "[[1, 2]]"])
FORMULAS = st.recursive(ATOMS, calls, max_leaves=8)


@settings(max_examples=400)
@given(FORMULAS | st.text(max_size=20))
def test_any_text_gives_a_reading_or_our_own_error(text):
    try:
        assert parse(text, declare=DECLARE) is not None
    except FormulaError as error:
        assert str(error)


def test_rewriting_a_value_leaves_it_as_it_is():
    assert parse("simplify(diff(x**2, x).doit())", declare={"x": "real"}) == parse("2*x", declare={"x": "real"})


def test_a_power_after_a_pasted_root_is_ambiguous():
    with pytest.raises(FormulaError, match="under the root"):
        parse("√x²", declare={"x": "real"})
