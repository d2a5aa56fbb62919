"""The places where a checker is tempted into a wrong verdict, one test for each kind."""

import pytest

from tests.verify.claims import PATIENCE, each, is_not_proved, parts, proof_of, refuter_of, result_of
from vsderive.errors import InputError
from vsderive.language import FormulaError, Scope, read_claim
from vsderive.verify import Minimum, Relation, Steps, verdicts
from vsderive.verify.answers import decide
from vsderive.verify.prover import Proof
from vsderive.verify.refuter import confirmation
from vsderive.verify.refuter.comparison import Means, Outcome, State


def briefly(line):
    return decide(Relation(*parts(line), brief=True), 20)


@each("""
    Sum(a[i]*Sum(Indicator(Ne(i, j))*a[j], (j, 1, n)), (i, 1, n)) == 0 | a: real sequence; n: positive integer
    Sum(Sum(Piecewise((1/(i - j), Ne(i, j)), (0, True)), (j, 1, 3))**2, (i, 1, 3)) == 0
    Abs(asin(n/5)) > 0 | n: integer in [-5, 5]
    acot(-x) == -acot(x) | x: real
    hermite(n, 0) == 0 | n: nonnegative integer
    Mod(3*Mod(n, 4), 7) == Mod(3*Mod(n, 4)**2, 7) | n: integer
    Abs(Product(0, (k, 2, n))) == 0 | n: positive integer
    bernoulli(1) == -1/2
""")
def test_the_claim_is_what_was_written_and_not_what_sympy_makes_of_it(line):
    assert briefly(line).verdict == "refuted"


@each("""
    Sum(1/k**(1 + 1/k), (k, 1, oo)) < oo
    Integral(f(x)**2, (x, -oo, oo)) < oo | f: real function
    oo - Sum(1/k, (k, 1, oo)) > 0
    Sum((-1)**k, (k, 1, oo)) == -1/2
    Limit(cos(log(x)), x, oo)**2 >= 0
    Integral(1/x**2, (x, 0, 1)) + 1 > Integral(1/x**2, (x, 0, 1))
    Integral(f(x), (x, 0, Abs(a - b))) > 0 | f: positive function; a, b: real
    Sum(2, (k, 1, n)) == 2*Abs(n) | n: integer
""")
def test_what_does_not_exist_or_is_empty_is_refuted(line):
    assert briefly(line).verdict == "refuted"


@each("""
    (cosh(x)**2 - sinh(x)**2 - 1)/(cosh(x)**2 - sinh(x)**2 - 1) == 1 | x: real
    (v*v.T)**-1*v*v.T == Identity(p) | v: vector p; p: integer >= 2
    Indicator(x > 0)/Indicator(x > 0) == 1 | x: real
    Limit(floor(x)/floor(x), x, 0) == 1
    Integral(K(t)/t, (t, -oo, oo)) == 0 | K: kernel
    Integral(K(t)*tan(t), (t, -2, 2)) == 0 | K: kernel
    Integral(K(t)/(t + t*K(t)), (t, -1, 1)) == 0 | K: kernel
    Integral(f(x)/x, (x, -1, 1))**2 >= 0 | f: positive function
    n**4 == 9 | n: integer | n**2 == 3
    x > 0 | x: real | cosh(x) < x
    Limit(Sum(1, (k, 1, floor(x))) - x, x, oo) == 0
    0*diff(Sum(cos(13**k*x)/2**k, (k, 1, oo)), x) == 0 | x: real
    0*Sum((-1)**k, (k, 1, oo)) == 0
    im(Sum(exp(I*k), (k, 1, 10**7))) == 0
    Sum(1/Abs(k - 10**6), (k, 1, oo)) == oo
    harmonic(-n) - harmonic(-n - 1) == -1/n | n: positive integer
    (asin(sin(x)) - x)/(asin(sin(x)) - x) == 1 | x: real
    0/(Abs(x)*exp(sin(x)**2 + cos(x)**2 - 1) - x) == 0 | x: real
    diff(sqrt(Max(x, 0)), x)**2 > 0 | x: real
    Max(a, 0)*h + h**2 ~ Max(a, 0)*h | a: real; h: positive | h -> 0
""")
def test_a_claim_that_says_nothing_is_not_proved(line):
    assert briefly(line).verdict != "proved"


@each("""
    x > 1 | x: real; y: (1, x)
    x > 0 | x: real | log(x) < 5
    a < b | a, b: real; f: density on (a, b)
    w[50] <= c | w: real sequence; i: positive integer; c: real | w[i] <= c
    Sum(w[i], (i, 1, n)) >= n | w: real sequence; n: positive integer; i: integer in [1, n] | w[i] >= 1
    f(1) >= f(0) | f: real function; x: real | f'(x) >= 0
    Trace(A) > 0 | A: matrix p x p; i: integer in [0, p - 1] | A[i, i] > 0
    Integral(sqrt(1 - u**2)*Indicator(Abs(u) <= 1), (u, -oo, oo)) == pi/2
    1/Integral(f(x), (x, 0, oo)) > 0 | f: positive function
    Limit(Max(log(n), 10**60), n, oo) == oo
    Limit(n**3*(1 - n**(-0.995))**n, n, oo) == 0
    Subs(diff(sinc(x), x), x, 0) == 0
    Subs(diff(Integral(x**3*exp(-x**2/t)/t**2, (t, 0, 1)), x), x, 0) == 1
    diff(Integral(1/sqrt(x - t), (t, 0, x)), x) == 1/sqrt(x) | x: positive
    Product(Indicator(k < 20), (k, 1, oo)) == 0
    Subs(diff(x*y, x), y, x) == x | x, y: real
    Integral(K(t)*f(h*t), (t, -oo, oo)) == f(0)/2 + O(h) | K: kernel; f: density on (0, oo); h: positive
    Limit(f(t), t, oo) == 0 | f: density on (0, 1)
    Integral(f((1 - t)/3)/3, (t, -oo, oo)) == 1 | f: density on (-1, 1)
    Integral(f(t), (t, 0, 1 + 10**(-12))) == 1 | f: density on (0, 1)
    Integral(f(t - 10**(-12)), (t, 0, oo)) == 1 | f: density on (0, oo)
    Sum(1/factorial(k - 1)**2, (k, 0, oo)) == besseli(0, 2)
    Sum(2 + (-1)**k, (k, 1, oo)) == oo
    Product(Abs(k - 100), (k, 1, oo)) == 0
    (1 + 1/n)**n == (1 + O(1/n))**n | n: positive integer
    Max(x, 0)*h**2 == O(Max(x, 0)*h, (h, 0)) | x: real; h: positive
    sqrt(n - 3)*Indicator(n > 3) >= 0 | n: positive integer
    Sum(Sum(Indicator(Ne(k, l))/(k - l), (l, 1, 3)), (k, 1, 3)) == 0
    Integral(sqrt(x), (t, 0, 0)) == 0 | x: real
    Limit(1/(1 - x), x, 1, "+-") == oo | x: real | x < 1
    Sum(x**k/factorial(k - 1), (k, 0, oo)) == x*exp(x) | x: real
""")
def test_a_true_claim_has_no_witness(line):
    assert briefly(line).verdict not in ("refuted", "suspect")


def test_a_witness_that_is_not_shown_to_meet_the_assumptions_makes_a_claim_only_suspect():
    assert briefly("x == 2 | x, y: real | exp(y) + y**2 < 1/10").verdict == "suspect"


@pytest.mark.parametrize(
    ("chain", "step"),
    [
        ("cos(h) == 1 + O(h**2) == 1", 2),
        ("cos(h) == 1 + O(h) == 1 + o(h)", 2),
        ("cos(h) == 1 + o(h) == 1 + O(h)", None),
    ],
)
def test_a_remainder_runs_one_way_along_a_chain(chain, step):
    result = decide(Steps(chain, Scope({"h": "positive"})), PATIENCE)
    assert (result.verdict, result.step) == ("refuted" if step else "proved", step)


SAMPLE = "n: positive integer; h: positive"
SMOOTHING = f"{SAMPLE}; K: kernel; f: density; x: real | h -> 0; n*h -> oo"


@each(f"""
    h == O(1/n) | {SAMPLE} | h == n**(-1/3)
    1/h == O(sqrt(n)) | {SAMPLE} | n*h <= 1
    log(n)/(n*h) -> 0 | {SAMPLE} | h -> 0; n*h -> oo
    Integral(K((x - t)/h)*f(t), (t, -oo, oo))/h == f(x) + O(1/(n*h)) | {SMOOTHING}
    Integral(K((x - t)/h)**2*f(t), (t, -oo, oo))/(n*h**2) == f(x)/(n*h) + o(1/(n*h)) | {SMOOTHING}
""")
def test_the_witness_against_an_order_is_a_path_that_meets_the_assumptions(line):
    result = briefly(line)
    assert (result.verdict, result.witness["n"]) == ("refuted", "t")
    assert "t" in result.witness["h"]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("1/(1 - h) <= 2 | h: positive | h -> 0", "suspect"),
        ("1/(1 + h) <= 1/2 | h: positive | h -> 0", "refuted"),
        ("a**2 == 0 | a: real; h: positive | h -> 0; a + h -> 0", "suspect"),
        ("a > 0 | a: real; n: positive integer | n -> oo; n**(-a) -> 0", "suspect"),
        ("sin(h) == h | h: positive | h -> 0", "refuted"),
        ("c >= 0 | c: real; n: positive integer; h: positive | n -> oo; n*h -> c", "suspect"),
        ("Limit(w[k], k, oo) == 0 | w: real sequence; n: positive integer | n -> oo; w[n] -> 0", "suspect"),
    ],
)
def test_a_witness_must_stand_near_the_assumed_limits(line, verdict):
    assert briefly(line).verdict == verdict


def test_an_assumption_that_may_be_meant_for_every_vector_leaves_a_doubt():
    assert briefly("Trace(A) >= 0 | A: matrix p x p; u: vector p | u.T*A*u >= 0").verdict == "suspect"


@each("""
    Integral(K(t)*f(x + h*t), (t, -oo, oo)) == f(x) + O(h**2) | K: kernel
    f(x + h) + f(x - h) == 2*f(x) + O(h**2) |
    Limit(f(x - h), h, 0) == f(x) |
""")
def test_a_density_may_jump_at_the_ends_of_its_support(line):
    assert proof_of(f"{line}; f: density on (0, 1); h: positive; x: (0, 1)")
    assert is_not_proved(f"{line}; f: density on (0, 1); h: positive; x: [0, 1]")


@each("""
    Subs(x*y, x, 4) == 4*y | x, y: real | y == x**2
    diff(x*y, x) == y | a, x, y: real; f: real function | y == 2*a; a == f(x)
    Integral(y, (x, 0, 1)) == y | x, y: real | y == x**2
    Sum(h, (n, 1, 3)) == 3*h | h: positive; n: positive integer | 1/n == h
    Limit(Trace(A)/n, n, oo) == 0 | A: matrix n x n
    Subs(Trace(Q.T*Q), n, 3) == n | Q: orthogonal n x n
    diff(f(x), h) == 0 | x: real; h, s: positive; f: density on (0, s) | s == h
""")
def test_a_variable_that_is_tied_to_a_moving_one_is_not_held_fixed(line):
    with pytest.raises(FormulaError, match="would be held fixed"):
        read_claim(*parts(line))


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (f"Limit(1/(n*h), n, oo) == 0 | {SAMPLE} | h == 1/n**2", "undecided"),
        (f"Limit(n*h**2, n, oo) == oo | {SAMPLE} | n -> oo; h -> 0", "undecided"),
        (f"Limit(n*h, n, oo) == oo | {SAMPLE}; s: positive | h == 1/s; s == n**2", "undecided"),
        (f"Limit(n*h, n, oo) == oo | {SAMPLE}; w: positive sequence | h == w[n]", "undecided"),
        (f"Limit(n*h, n, oo) == oo | {SAMPLE}; w: positive sequence | w[n] == h", "undecided"),
        (f"Limit(n*w[1], n, oo) == oo | {SAMPLE}; w: positive sequence | w[1] <= 1/n", "undecided"),
        (f"Limit(w[1]/n, n, oo) == 0 | {SAMPLE}; w: positive sequence | w[n] <= 1/n", "proved"),
        (f"Limit(h*Trace(A), h, 0) == 0 | {SAMPLE}; A: matrix n x n | n*h >= 1", "undecided"),
        ("h*f(0) -> 0 | h: positive; f: density on (0, h) | h -> 0", "undecided"),
        ("Limit(n*h**2, n, oo) == oo | n: positive integer; h: (0, 1/n)", "undecided"),
        ("Limit(k/n, n, oo) == 0 | n: positive integer; k: integer in [1, n]", "proved"),
        ("Limit(k/n, n, oo) == 1 | n: positive integer; k: integer in [1, n]", "refuted"),
        ("Limit((-1)**n, n, oo) == 1 | n, m: positive integer | n == 2*m", "suspect"),
        ("Limit(1/(1 - x), x, 1, '+-') == oo | x: real | Abs(x) < 1", "suspect"),
    ],
)
def test_a_limit_respects_what_is_assumed_of_its_variable(line, verdict):
    assert briefly(line).verdict == verdict


@pytest.mark.parametrize(("end", "is_proved"), [(1, True), (2, False)])
def test_an_integral_does_not_divide_by_a_density_outside_its_support(end, is_proved):
    result = briefly(f"Integral(f(t)/f(t), (t, 0, {end})) == {end} | f: density on (0, 1)")
    assert (result.verdict == "proved") == is_proved


def test_an_equation_may_be_assumed_of_every_vector():
    assert briefly("A == 0 | A: matrix p x p; u: vector p | A*u == 0").verdict != "refuted"


def test_an_equivalence_says_that_it_leaves_out_a_vanishing_factor():
    result = result_of("a*n**2 + n ~ a*n**2 | a: real; n: positive integer | n -> oo")
    assert "a*n**2 is not singular." in result.assumes


def test_an_index_does_not_borrow_a_range_that_ends_at_another_index():
    with pytest.raises(FormulaError, match="how far this index runs"):
        read_claim(r"\sum_{i=1}^3 \sum_{j=1}^i \sum_{k > j} 1 = 8", Scope(), latex=True)


def test_a_minimum_holds_no_tied_variable_fixed():
    with pytest.raises(InputError, match="moves s too"):
        decide(Minimum("h**2 + s", {"h": "2**(-1/3)"}, Scope({"h, s": "positive"}, ["s == 1/h"])), PATIENCE)


def test_an_equation_may_name_the_point_of_a_derivative():
    assert briefly("diff(h + v/h, h) == 0 | h, v: positive | h == sqrt(v)").verdict == "proved"


def test_a_minimum_only_leaves_room_for_a_variable_that_nothing_uses():
    assert decide(Minimum("s + 1", {"s": "1"}, Scope({"s": ">= 1", "t": "(1, s)"})), PATIENCE).verdict == "suspect"
    assert decide(Minimum("s + 1", {"s": "1"}, Scope({"s": ">= 1", "t": "(2, s)"})), PATIENCE).verdict == "refuted"
    scope = Scope({"n": "positive integer", "i": "integer in [1, n]"})
    assert decide(Minimum("(n - 3)**2", {"n": "3"}, scope), PATIENCE).verdict == "proved"


def test_one_remainder_in_several_places_may_cancel():
    scope = Scope({"h": "positive"}).extended(define={"g(t)": "exp(t) - 1 - t"})
    assert decide(Steps("g(O(h)) == O(h**2)", scope), PATIENCE).verdict == "proved"


def test_sympy_rounds_no_constant_by_floating_point():
    assert proof_of("Sum(floor(erf(k)), (k, 20, 21)) == 0")
    assert not proof_of("Sum(floor(erf(k)), (k, 400, 401)) == 2")
    with pytest.raises(FormulaError, match="too near a whole number"):
        Scope({"n": "integer in (erf(40), 5]"})


def test_a_minimum_is_at_a_real_point():
    scope = Scope({"a, x, y": "real"})
    assert decide(Minimum("y**2", {"x": "sqrt(a)"}, scope), PATIENCE).verdict == "refuted"


def test_a_minimum_obeys_the_ranges_of_other_variables():
    scope = Scope({"s": "positive", "t": "(0, s)"})
    assert decide(Minimum("s**2", {"s": "t/3"}, scope), PATIENCE).verdict == "refuted"


def test_a_definition_does_not_see_the_parameters_of_another():
    scope = Scope({"c": "real"}).extended(define={"inner(t)": "c + t", "twice": "2*c", "outer(c)": "inner(c) + twice"})
    assert decide(Relation("outer(1) == 3*c + 1", scope), PATIENCE).verdict == "proved"


@pytest.mark.parametrize(("text", "latex"), [("median(x) == x", False), (r"\operatorname{sup}(2x) = x", True)])
def test_no_error_advises_a_declaration_that_would_be_misread(text, latex):
    with pytest.raises(FormulaError) as caught:
        read_claim(text, Scope({"x": "real"}), latex)
    assert '= "real' not in str(caught.value)


@pytest.mark.parametrize(("digits", "verdict"), [("3.14", "proved"), ("3.15", "refuted"), ("31.4*10**-1", "proved")])
def test_approximately_equal_to_a_decimal_means_rounded(digits, verdict):
    assert result_of(f"pi ~= {digits}").verdict == verdict


def test_what_is_taken_for_granted_is_listed():
    assumes = " ".join(
        result_of(
            "Integral(2*f(x), (x, 0, oo))/a == 2/a*Integral(f(x), (x, 0, oo)) | f: real function; a: real"
        ).assumes
    )
    assert all(words in assumes for words in ("f is smooth", "Integral(f(x), (x, 0, oo))", "a is not"))


def test_a_misreading_is_caught_where_the_whole_cannot_be_evaluated(monkeypatch):
    claim = read_claim("Integral(sin(x**2)*Max(x, 17), (x, 0, oo)) == 1", Scope())
    (kink,) = (part for part in claim.left.parts("function") if part.value == "Max")
    for part in claim.left.walk():
        monkeypatch.delitem(part.memo, "sympy")
    kink.memo["sympy"] = kink.args[0].value
    monkeypatch.setattr(verdicts, "attempts", lambda goal: [lambda: Proof("a method that was misled")])
    result = verdicts.decide_claim(claim, verdicts.Clock(PATIENCE), brief=True)
    assert "sympy changes the value" in result.reason


@each("""
    sqrt(n)*Indicator(n >= m) >= 0 | n: integer; m: positive integer
    sqrt(x)*Heaviside(x) >= 0 | x: real
    sqrt(x)*(1 - Indicator(x < 0)) >= 0 | x: real
    sqrt(x)*(Indicator(x > 1) + Indicator(x > 2))/2 >= 0 | x: real
    Sum(Indicator(a[i] > 0)*log(a[i])**2, (i, 1, n)) >= 0 | a: real sequence; n: positive integer
    Limit(im(exp(I*x))/x, x, 0) == 1
    im(exp(I*h)) == h + O(h**3) | h: positive | h -> 0
    diff(Heaviside(0, x), x) == 1 | x: real
    sqrt(-x) == I*sqrt(x) | x: positive
    Limit(h, n, oo) == 0 | h: positive; n: positive integer; w: positive sequence | h <= w[n]; w[n] <= 1/n
""")
def test_a_switch_a_complex_part_or_a_moving_bound_refutes_nothing_true(line):
    assert briefly(line).verdict != "refuted"


def test_complex_numbers_have_no_order():
    assert briefly("I + 1 > I").verdict == "refuted"


@each("""
    diff(p*q, p) == q | p, q: real | p + q == 1
    diff(x*y, x) == y | x, y: positive | x*y == 1
""")
def test_a_variable_that_an_equation_ties_is_not_held_fixed(line):
    with pytest.raises(FormulaError, match="held fixed"):
        read_claim(*parts(line))


@each("""
    Piecewise((1, Eq(Mod(n, 2), 0)), (-1, Eq(Mod(n, 2), 1))) == (-1)**n | n: integer
    Piecewise((0, x < 0), (x, 0 <= x <= 1), (1, x > 1)) == Min(Max(x, 0), 1) | x: real
""")
def test_cases_that_cover_everything_need_no_last_one_for_the_rest(line):
    assert result_of(line).verdict == "proved"
    assert briefly(line.replace("integer", "real").replace("x > 1", "x > 2")).verdict == "refuted"


@pytest.mark.parametrize("declared", ["h, c: positive", "c, h: positive"])
@pytest.mark.parametrize(
    ("claim", "assumed", "verdicts"),
    [
        ("h**4 + 1/(n*h) == O(n**(-4/5))", "h == c*n**(-1/5)", {"proved"}),
        ("h**4 + 1/(n*h) == O(n**(-4/5))", "h -> 0; h == c*n**(-1/5)", {"proved"}),
        ("h == o(n**(-1/5))", "h == c*n**(-1/5)", {"refuted"}),
        ("h == O(1/n)", "h <= c/n", {"proved", "supported"}),
        ("h == o(1/n)", "h <= c/n", {"refuted"}),
        ("h == O(1/n)", "n*h == c", {"supported", "suspect"}),
    ],
)
def test_the_constant_of_an_assumption_stays_fixed_in_a_limit(declared, claim, assumed, verdicts):
    assert briefly(f"{claim} | n: positive integer; {declared} | n -> oo; {assumed}").verdict in verdicts


@each("""
    a + h ~ a + 2*h | h: positive; a: nonnegative | h -> 0
    cos(x)*h + h**2 ~ cos(x)*h + 2*h**2 | h: positive; x: real | h -> 0
""")
def test_a_known_coefficient_may_vanish(line):
    assert briefly(line).verdict != "proved"


@pytest.mark.parametrize("claim", ["L'(mu) == 0", "L(0) == L(1)", "U(mu) == 0"])
def test_a_parameter_that_only_another_definition_holds_is_refused(claim):
    define = {"L(mu)": "squares", "U(mu)": "diff(squares, mu)", "squares": "(z - mu)**2"}
    with pytest.raises(FormulaError, match="does not see the parameter mu"):
        read_claim(claim, Scope().extended({"z, mu": "real"}, (), define))


def test_a_power_of_ten_has_one_digit_and_no_fewer():
    assert [briefly(f"{value} ~= 1000").verdict for value in (600, 960, 1400, 1600)] == [
        "refuted",
        "proved",
        "proved",
        "refuted",
    ]


def test_a_constant_remainder_is_about_the_only_count():
    assert result_of("log(n + 1) == log(n) + O(1) | n: positive integer").verdict == "proved"


@each("""
    Integral(diff(Heaviside(t), t), (t, -1, 1)) == 0
    Integral(diff(Abs(t), t, 2), (t, -1, 1)) == 2
    Integral(diff(diff(Abs(t), t), t), (t, -1, 1)) == 2
    Integral(diff(Sum(Indicator(x[i] <= t), (i, 1, n)), t), (t, -oo, oo)) == n | x: real sequence; n: positive integer
    Integral(diff(floor(t), t), (t, 0, 2)) == 2
    Integral(f(t)*diff(Indicator(t <= x), x), (t, -oo, oo)) == f(x) | f: density; x: real
""")
def test_the_derivative_of_a_jump_may_be_a_point_mass(line):
    result = briefly(line)
    assert result.verdict == "undecided"
    assert "point mass" in result.reason


@each("""
    Integral(diff(Abs(t), t), (t, -1, 2)) == 1
    Integral(diff((1 - t**2)*Indicator(Abs(t) < 1), t)**2, (t, -oo, oo)) == 8/3
    Integral(diff((1 - t**2)*Indicator(Abs(t) < 1), t, 2), (t, -1, 1)) == -4
    Integral(K(t)*(1 - cos(t))/t, (t, -oo, oo)) == 0 | K: kernel
""")
def test_a_kink_or_a_pole_that_is_harmless_keeps_its_proof(line):
    assert result_of(line).verdict == "proved"


@each("""
    Limit(Integral(exp(cos(2*pi*t)), (t, 0, n))/n, n, oo) == E | n: positive integer; t: real
    Integral(sin(t)**2/(1 + t**2), (t, n*pi, oo)) == o(1/n) | n: positive integer; t: real | n -> oo
    Limit(Integral(K(u + h*u**2) - K(u), (u, -oo, oo)), h, 0) == 0 | K: kernel; h: positive; u: real
    Integral(1 - exp(-h*Integral(g(s)/s**2, (s, u, 1))), (u, 0, 1)) == O(h) | g: positive function; h, s, u: positive
    Integral(K(t)/(K(t) + dnorm(t/5)), (t, -oo, oo)) < oo | K: kernel; t: real
    Integral(Indicator(K(t) <= 0)*exp(-t**2), (t, -oo, oo)) <= 0 | K: kernel; t: real
""")
def test_a_rule_that_holds_at_some_points_is_not_used_between_or_beyond_them(line):
    assert is_not_proved(line)


def test_a_kernel_cannot_make_a_wave_converge():
    assert briefly("Integral(sin(t)*(1 + K(t)), (t, -oo, oo)) == 0 | K: kernel; t: real").verdict != "proved"


def test_a_value_from_the_prover_is_no_numerical_check_of_its_proof(monkeypatch):
    monkeypatch.setattr(confirmation.Comparison, "at", lambda _, point, means: Outcome(point, answers[means]))
    answers = {Means.NOTHING: State.UNKNOWN, Means.PROOFS: State.HOLDS}
    refuter = refuter_of("x == x | x: real")
    estimate = Outcome(next(refuter.space.points(1)), State.FAILS, doubt="That rests on an extrapolation.")
    assert confirmation.confirmed(refuter.comparison, estimate).state is State.UNKNOWN


@each("""
    sinc(pi*(n - m - 17)) == 0 | n, m: positive integer
    Sum(sinc(pi*(k - 3))*cos(k), (k, -oo, oo)) == 0 | k: integer
    y == z | y, z: real; n, m: positive integer | binomial(n, m)*y == binomial(n, m)*z
    y == 0 | y: real; n, k: positive integer | ff(n, k)*y == 0
    t/(binomial(s, n) + t) -> 0 | s, t: positive; n: positive integer | t -> 0
    t == O(binomial(n, m)*t, (t, 0)) | t: positive; n, m: positive integer
""")
def test_a_rewriting_brings_in_no_divisor_and_no_pole_of_its_own(line):
    assert is_not_proved(line)
