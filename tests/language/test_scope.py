import pickle

import pytest
import sympy as sp

from vsderive.language import FormulaError, Scope, read_expression, read_value

oo = sp.oo


@pytest.mark.parametrize(
    ("declaration", "interval", "fact"),
    [
        ("real", (-oo, oo, True, True), "real"),
        ("Non-negative", (0, oo, False, True), "nonnegative"),
        ("negative real", (-oo, 0, True, True), "negative"),
        ("(0, 1]", (0, 1, True, False), "positive"),
        ("[-1.5, ∞)", (sp.Rational(-3, 2), oo, False, True), "real"),
        ("real in [0, pi/2]", (0, sp.pi / 2, False, False), "nonnegative"),
        ("positive integer", (1, oo, False, True), "integer"),
        ("nonnegative integer", (0, oo, False, True), "integer"),
        ("integer > 2", (3, oo, False, True), "positive"),
        ("integer in [1, 5)", (1, 4, False, False), "integer"),
    ],
)
def test_variables(declaration, interval, fact):
    x = Scope({"x": declaration}).variables["x"]
    assert (x.low, x.high, x.low_open, x.high_open) == interval
    assert x.symbol.assumptions0[fact]


def test_nonzero_is_an_assumption_that_survives_pickling():
    scope = pickle.loads(pickle.dumps(Scope({"z": "nonzero"})))
    assert [fact.subs(scope.variables["z"].symbol, 0) for fact in scope.assumptions] == [False]


def test_an_end_may_be_another_variable():
    scope = Scope({"b": "(a, oo)", "a": "nonnegative"})
    assert list(scope.variables) == ["a", "b"]
    assert scope.variables["b"].low == scope.variables["a"].symbol
    assert scope.variables["b"].symbol.is_positive


def test_functions_and_matrices():
    scope = Scope({"f": "density on (0, 1)", "g": "smooth positive function", "S": "symmetric pxp", "v": "vector 3"})
    assert scope.functions["f"].density_on == (0, 1)
    assert scope.functions["g"].positive
    assert scope.matrices["S"].kind == "symmetric"
    assert scope.matrices["v"].symbol.shape == (3, 1)
    assert scope.variables["p"].integer


def test_assumptions_are_split_into_relations():
    scope = Scope({"a, b": "real"}, ["0 < a < b"])
    a, b = (variable.symbol for variable in scope.variables.values())
    assert {fact.canonical for fact in scope.assumptions} == {(a > 0).canonical, (a < b).canonical}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"declare": {"x": "postive"}}, 'Did you mean "positive"'),
        ({"declare": {"x": "(1, 0)"}}, "empty"),
        ({"declare": {"x": 3}}, "must be text"),
        ({"declare": {"x y": "real"}}, "no name"),
        ({"declare": {"S": "symmetric n x p"}}, "square"),
        ({"declare": {"X": "matrix 500 x 2"}}, "limit"),
        ({"declare": {"a": "(0, b)", "b": "(a, 1)"}}, "circular"),
        ({"declare": {"h": "positive"}, "assume": ["h < 0"]}, "contradicts"),
        ({"declare": {"h": "positive"}, "assume": ["h"]}, "expected a condition"),
        ({"define": {"a": "b + 1", "b": "2*c", "c": "a"}}, "uses . uses . uses"),
        ({"define": {"g(t)": "g(t - 1)"}}, "circular"),
        ({"define": {"g(1)": "2"}}, "cannot be defined"),
        ({"declare": {"a": "real"}, "define": {"a": "1"}}, "both declared and defined"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(FormulaError, match=message):
        Scope().extended(**arguments)


def test_definitions_are_written_out_in_place():
    scope = Scope({"x": "positive"}).extended(define={"slope(t)": "diff(t*cube(t), t)", "cube(t)": "t**3", "r": "|x|"})
    x = scope.variables["x"].symbol
    assert read_expression("slope(2) + slope(x**2) + cube'(2)", scope) == 44 + 4 * x**6
    assert read_expression("Integral(r, (x, -1, 1))", scope).doit() == 1


def test_an_argument_is_not_captured_by_a_definition():
    scope = Scope().extended(define={"g(t)": "Integral(t*u, (u, 0, 1))"})
    assert read_expression("Integral(g(u), (u, 0, 1))", scope).doit() == sp.Rational(1, 4)


def test_a_definition_keeps_its_requirements():
    scope = Scope({"x": "real"}).extended(define={"g(t)": "sqrt(t)**2"})
    assert [item.expression for item in read_value("g(x - 1)", scope).requires] == [scope.variables["x"].symbol - 1]


def test_ready_values_take_the_meanings_of_their_names():
    x, m = sp.Symbol("x"), sp.Function("m")
    scope = Scope({"x": "real", "m": "real function"}).with_values({"nw.bias": m(x).diff(x, 2) * x})
    assert read_expression("nw.bias - x*diff(m(x), x, 2)", scope) == 0
    assert read_expression("Integral(nw.bias, (x, 0, 1))", scope.extended(define={"m(t)": "t**3"})).doit() == 2
    with pytest.raises(FormulaError, match=r"Did you mean nw\.bias"):
        read_expression("nw.bais", scope)
