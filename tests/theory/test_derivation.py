import pickle
import re
import subprocess
import sys

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from vsderive.errors import InputError
from vsderive.language import Scope
from vsderive.theory import derive, substitute
from vsderive.theory.engine.coefficients import Field
from vsderive.theory.engine.series import Series
from vsderive.theory.request import MAX_ORDERS

VARIETY = [
    ("nadaraya-watson", {}),
    ("nadaraya-watson", {"dim": 2}),
    ("nadaraya-watson", {"dim": "p"}),
    ("binary", {}),
    ("(4*avg(1) - avg(1, 2*h))/3", {"dim": "p"}),
    ("avg(Y, a)/avg(1, b)", {"kernel": "gaussian"}),
    ("local-linear", {"boundary": True}),
    ("density", {"dim": 2, "bandwidth": "full"}),
    ("exp(diff(avg(log(Y))/avg(1), x))", {}),
]


@pytest.mark.parametrize(("text", "options"), VARIETY)
def test_every_result_is_plain_sympy_in_declared_names(text, options):
    d = derive(text, **options)
    Scope(declare=d.declarations, assume=d.assume)
    for name, result in d.results.items():
        names = {each.name for each in result.atoms(sp.Symbol, sp.core.function.AppliedUndef)}
        assert names <= set(d.declarations), name
        assert not result.has(sp.Order, sp.Dummy, sp.Float)


@pytest.mark.parametrize(("text", "options"), VARIETY)
def test_every_result_is_explained_with_its_assumptions(text, options):
    d = derive(text, **options)
    # The results of one group share their steps, so a few of each stand for the rest.
    for name in filter(d.results.__contains__, list(d.results.recipes)[len(text) % 3 :: 3]):
        explanation = d.explain(name)
        assert "Assumptions" in explanation
        assert "~" not in explanation
    latex = d.summary("latex")
    assert latex.isascii()
    assert latex.count("{") == latex.count("}")
    assert len(re.findall(r"\\left\b", latex)) == len(re.findall(r"\\right\b", latex))


def test_an_explanation_is_short_and_states_the_remainder():
    explanation = derive("nadaraya-watson").explain("h_vs")
    assert "α(x) = f(x)*m''(x) + 2*f'(x)*m'(x)" in explanation
    assert "O(h^4 + 1/(n*h))" in explanation
    assert max(map(len, explanation.splitlines())) <= 110
    assert r"\alpha(x)" in explanation.latex
    assert "$$" in explanation._repr_markdown_()


@pytest.mark.parametrize("name", ["variance", "a_fixed"])
def test_the_steps_name_the_covariances_and_the_integrals(name):
    explanation = derive("binary").explain(name)
    assert "Cov(avg(Y, a), avg(Y, a)) ≈ R*f(x)*m(x)/(n*a)" in explanation
    assert bool(re.search(r"pair_equation = .* - B_00\*V_1", explanation)) == (name == "a_fixed")


@pytest.mark.parametrize(
    ("text", "noise", "needed"),
    [
        ("avg(Y)/avg(1)", 1, 1),
        ("diff(avg(1), x)**2", 3, 3),
        # The square's expectation gains Var avg(U), which is of the order 1/(n h) though the slope is O(h).
        ("avg(U)**2", 1, 3),
        ("avg(1) + h*diff(avg(1), x)**2", 2, 3),
    ],
)
def test_the_remainder_and_the_assumptions_cover_the_quadratic_terms(text, noise, needed):
    d, (n, h) = derive(text), sp.symbols("n h", positive=True)
    assert d.remainder.coeff(n, -1) == h**-noise
    assert f"n*h^{needed} grows".replace("^1", "") in " ".join(d.assumptions)


def test_two_bandwidths_that_are_set_equal_give_the_results_for_one():
    assert derive("avg(Y, a)/avg(1, b)").h_vs == derive("nadaraya-watson").h_vs
    assert not derive("binary", boundary=True).h_var.has(sp.Integral)


def test_a_constant_that_is_zero_is_no_leading_coefficient():
    """∫u² cos(u) φ(u) du = 0."""
    assert derive("avg(cos(U))", kernel="gaussian").structure.bias_order == 4


@pytest.mark.parametrize("dim", [1, 3, 6])
def test_the_highest_order_that_is_allowed_is_reached(dim):
    bias = derive("nadaraya-watson", dim, order=MAX_ORDERS[dim]).bias
    assert f"mu_{MAX_ORDERS[dim] // 2 * 2}" in {each.name for each in bias.atoms(sp.Symbol)}


def test_a_power_of_a_partial_derivative_is_bracketed():
    explanation = derive("avg(Y**2)/avg(1) - (avg(Y)/avg(1))**2", 2).explain("bias")
    assert "(∂₀m(x))^2" in explanation
    assert r"\left(\partial_{0} m(x)\right)^{2}" in explanation.latex


def test_a_built_in_is_only_its_definition():
    assert dict(derive("avg(Y)/avg(1)").results) == dict(derive("Nadaraya-Watson").results)
    written_out = derive("(avg(U**2)*avg(Y) - avg(U)*avg(U*Y))/(avg(1)*avg(U**2) - avg(U)**2)", order=4)
    assert sp.expand(written_out.bias - derive("local-linear", order=4).bias) == 0


def test_binary_with_equal_bandwidths_is_nadaraya_watson():
    x, h = sp.Symbol("x"), sp.Symbol("h", positive=True)
    f, m = 2 + x**3, x**2 / 2
    values = {"f": f, "m": m, "f1": 3 * f * m, "f0": 5 * f * (1 - m), "sigma2": m * (1 - m), "a": h, "c": h}
    assert sp.cancel(substitute(derive("binary").amse - derive("nadaraya-watson").amse, values)) == 0


def test_averages_beside_derivatives_that_would_cancel_are_found():
    limit = derive("(diff(avg(1), x_0) - diff(avg(1), x_1))*avg(Y)", 2).limit
    x_0, x_1 = sp.symbols("x_0 x_1")
    assert substitute(limit, {"f": 3 * x_0 + x_1, "m": 5, "x_0": 1, "x_1": 1}) == 2 * 4 * 5


def test_a_power_with_many_digits():
    bias = substitute(
        derive("avg(1)**0.123456789", kernel="gaussian").bias, {"f": 1 + sp.Symbol("x") ** 2, "x": 0, "h": 1}
    )
    assert bias == sp.Rational("0.123456789")


def test_rates():
    n, slope = sp.Symbol("n", positive=True), derive("density", 2, derivative=1)
    assert (slope.bandwidth_rate, slope.risk_rate) == (n ** sp.Rational(-1, 8), n ** sp.Rational(-1, 2))


def test_a_derivation_pickles():
    d = derive("density", kernel="biweight", derivative=1)
    assert pickle.loads(pickle.dumps(d)).h_fixed == d.h_fixed
    assert pickle.loads(pickle.dumps(d.explain("bias"))).latex == d.explain("bias", "latex")


def test_deriving_a_built_in_loads_neither_the_parser_nor_numpy():
    code = (
        "import sys, vsderive; vsderive.derive('binary').h_vs; print({'numpy', 'vsderive.language'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("nadaraya-watson", {"dim": 500}, "from 1 to 10"),
        ("nadaraya-watson", {"dim": 0}, "dim"),
        ("nadaraya-watson", {"dim": 1.5}, "dim"),
        ("nadaraya-watson", {"dim": "q"}, "dim"),
        ("nadaraya-watson", {"order": 10**9}, "order"),
        ("nadaraya-watson", {"dim": 10, "order": 8}, "order in 10 dimensions"),
        ("nadaraya-watson", {"degree": 2}, "degree goes with"),
        ("nadaraya-watson", {"boundary": -1}, "boundary"),
        ("nadaraya-watson", {"weight": "-1"}, "positive"),
        ("nadaraya-watson", {"bandwidth": "ful"}, "'diagonal' or 'full'"),
        ("local-polynomial", {"degree": 500}, "degree"),
        ("local-polynomial", {"degree": 7, "dim": 9}, "coefficients"),
        ("local-polynomial", {"degree": 1, "derivative": 2}, "no derivative of order 2"),
        ("local-polynomial", {"degree": 6, "boundary": True}, "too large"),
        ("density", {"derivative": 500}, "derivative"),
        ("densty", {}, "Did you mean 'density'"),
        (None, {}, "an estimator is"),
        ("avg(1)/avg(1)", {}, "does not depend"),
        ("avg(I*Y)", {}, "real and finite"),
        ("avg(1)/0", {}, "real and finite"),
        ("density", {"weight": "Sum(x, (j, 1, 2))"}, "without integrals"),
        ("avg(1)/h", {}, "no limit"),
        ("avg(Y) + Y", {}, "outside avg"),
        ("diff(avg(Abs(U)), x)", {"kernel": "biweight"}, "polynomial in U"),
        ("avg(exp(U*Y))", {"kernel": "biweight"}, "sum of products"),
        ("avg(1/U)", {"kernel": "biweight"}, "not real and finite"),
        ("avg(Piecewise((1, U > 0)))", {"kernel": "biweight"}, None),
        ("avg(exp(U**2))", {"kernel": "gaussian"}, "diverges"),
        ("nadaraya-watson", {"dim": 2, "order": 12}, "from 1 to 10"),
        ("local-polynomial", {"degree": 5, "boundary": 0.5, "kernel": "gaussian"}, "degree above 4"),
        ("avg(Y**500)", {}, "limit"),
        ("avg(1)**500", {}, "limit"),
        ("avg(1, h**2)", {}, "must be a name"),
        ("avg(1, n)", {}, "cannot name a bandwidth"),
        ("avg(U)", {"dim": 2}, "U_0"),
        ("avg(1/Y)", {"response": "binary"}, "not a real number"),
        ("Abs(avg(U))", {}, "smooth"),
        ("floor(avg(Y))", {}, "smooth"),
        ("avg(Y - q(x))", {}, "A definition may use"),
        ("log(avg(U))", {}, "not smooth"),
        ("sqrt(avg(U))", {}, "not smooth"),
        ("sin(avg(1))**2 + cos(avg(1))**2", {}, "no term"),
        ("avg(1) + __import__('os')", {}, None),
    ],
)
def test_bad_input_is_refused_with_the_reason(text, options, reason):
    with pytest.raises(InputError, match=reason):
        derive(text, **options)


def test_a_result_that_does_not_exist_says_why():
    edge = derive("nadaraya-watson", boundary=True)
    assert "h_fixed" not in edge.results
    assert not {"h_var", "h_vs_form", "eta_star"} & set(derive("avg(U)**2").results)
    with pytest.raises(InputError, match="one point"):
        edge.results["h_fixed"]
    with pytest.raises(InputError, match="Did you mean 'h_vs'"):
        edge.explain("hvs")
    assert not hasattr(edge, "nonsense")


a, b = sp.symbols("a b")
polynomials = st.lists(st.integers(-3, 3), min_size=4, max_size=4).map(
    lambda w: w[0] + w[1] * a + w[2] * b + w[3] * a * b
)


@given(polynomials, polynomials.filter(bool), polynomials.filter(bool))
def test_coefficients_agree_with_sympy(first, second, third):
    field = Field()
    total = field.sum([field(first) * field(second).inverse(), -field(second) * field(third).inverse()])
    assert sp.cancel(total.to_expr() - first / second + second / third) == 0
    assert total.vanishes() == (sp.expand(first * third - second**2) == 0)


@given(st.lists(polynomials, min_size=3, max_size=3).filter(any), st.integers(-2, 2))
def test_a_series_times_its_reciprocal_is_one(terms, start):
    field = Field()
    series = Series(field, start, lambda k: field(terms[(k - start) % 3]))
    product = series * series.reciprocal()
    assert [product[k].to_expr() for k in range(-1, 3)] == [0, 1, 0, 0]
