"""What a definition may say, what it is refused for, and the results that only some kinds have."""

import pickle
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import norm

from tests.theory.cases import PUBLISHED_CASES
from tests.theory.harness import Case
from tests.theory.worlds import HUMPED, numerical, panels, x
from vsderive.errors import InputError
from vsderive.theory import derive, substitute

JUMP = 'fit(Y, 1, side="right") - fit(Y, 1, side="left")'


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("fit(Y, 1)", "local-linear"),
        ("argmin(avg((Y - a - b*U)**2), (a, b))[0]", "local-linear"),
        ("solve([avg(Y - a - b*(X - x)), avg((X - x)*(Y - a - b*(X - x)))], (a, b))[0]", "local-linear"),
        ("ratio(g) = avg(g)/avg(1); t = mean(Y); t + ratio(Y - t)", "nadaraya-watson"),
        ("mean(K(X - x, h))", "density"),
        ("diff(mean(W(-U)), x)", "density"),
        ("argmin(avg(Abs(Y - a)), a)", "solve(avg(Indicator(Y < a) - 1/2), a)"),
        ("at(fit(Y, 1), x + h) - h*at(fit(Y, 1, derivative=1), x + h)", "fit(Y, 1, centre=x + h)"),
    ],
)
def test_two_ways_to_write_one_estimator_give_the_same_results(text, same):
    first, second = derive(text), derive(same)
    for name in ("limit", "bias", "variance"):
        assert sp.cancel(first.in_full[name] - second.in_full[name]) == 0


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("solve(avg(exp(a)), a)", {}, "no root"),
        ("quantile", {"parameters": {"tau": 2}}, "no root"),
        ("solve(avg(1) - a**2, a)", {}, "two roots"),
        ("solve(avg((Y - a)*(a - 1)), a)", {}, "several roots"),
        ("solve(avg(Y - a*h), a)", {}, "grows as the bandwidth shrinks"),
        ("argmin(avg((Y - a - b)**2), (a, b))[0]", {}, "Jacobian is singular"),
        ("argmin(-avg((Y - a)**2), a)", {}, "no minimum"),
        ("argmin(avg(Indicator(Abs(Y - a) > 1)), a)", {}, "not of a standard order"),
        ("argmin(avg((Y - a - b*U)**2), (a, b))", {}, r"as in \[0\]"),
        ("solve([avg(Y - a)], (a, b))[0]", {}, "one equation for each unknown"),
        ("argmin(-at(avg(1), t), t) - solve(mean(W(t - X, h)) - 1/2, t)", {}, "only one place"),
        ("avg(Y*Indicator(X > 0.5))/avg(1)", {}, "step in X at a fixed place"),
        ("avg(at(avg(1), X))", {"boundary": True}, "not smooth at a boundary"),
        ("at(avg(1), 2*x)", {}, "must tend to the point"),
        ("avg(1) + at(avg(1), 2*x_lo - x)", {}, "boundary=True"),
        ("mean(K(X**2 - x**2, h))", {}, "must rise or fall"),
        ("avg(1)*mean(U)", {}, "does not settle"),
        ("avg(1, c*h)", {"parameters": {"c": "real"}}, "not known to be positive"),
        ("avg(tau*Y)", {}, "parameters="),
        ("avg(1)", {"parameters": {"n": "real"}}, "cannot be a parameter"),
        ("quantile", {"parameters": {"tua": 0.5}}, "which has tau"),
        ('fit(Y, 1, side="up")', {}, '"left" or "right"'),
        ('fit(Y, 1, sid="left")', {}, "unexpected keyword"),
        ("a = a + avg(1); a", {}, "defined by itself"),
        ("a = 9; avg(a**a**a**a)", {}, "limit"),
        (
            "a = avg(1); " + "".join(f"{b} = {a}*{a} + {a}; " for a, b in zip("abcdekl", "bcdeklq", strict=True)) + "q",
            {},
            "limit",
        ),
    ],
)
def test_a_bad_definition_is_refused_with_the_cause(text, options, reason):
    with pytest.raises(InputError, match=reason):
        derive(text, **options)


def test_no_bandwidth_is_given_where_the_linearisation_fails():
    """At h = n**(-1/5) the squared difference has a mean of the order 1/(n h**3), which is that of the bias."""
    with pytest.raises(InputError, match="too noisy"):
        derive("avg(1) + (avg(1) - avg(1, 2*h))**2/h**2", kernel="uniform").h_fixed  # noqa: B018


def test_the_mean_squared_error_of_a_fit_as_a_statistic():
    """For a constant m, it is a quadratic form in the errors, whose mean and variance are traces."""
    n, h = 1500, 0.01
    places = np.random.default_rng(0).random(n)
    weights = norm.pdf(((places[:, None] - places + 0.5) % 1 - 0.5) / h)
    weights /= weights.sum(axis=1, keepdims=True)
    form = weights.T @ weights / n
    derivation = derive("mean((at(fit(Y, 0), X) - m(X))**2)", kernel="gaussian")
    values = {"m": 0, "f": 1, "sigma2": 1, "x_lo": 0, "x_hi": 1, "n": n, "h": h}
    found = [float(substitute(each, values).doit()) for each in (derivation.bias, derivation.variance)]
    assert found == approx([form.trace(), 2 * (form**2).sum()], rel=0.05)


def test_each_sum_of_integrals_has_one_name():
    """Robinson's (1988) slope tends to ∫ f Cov(Y, Z) over ∫ f Var(Z)."""
    derivation = derive("r = Y - at(fit(Y, 1), X); s = Z - at(fit(Z, 1), X); mean(r*s)/mean(s**2)")
    assert str(derivation.limit) == "I_2/I_1" and len(str(derivation.bias)) < 300
    values = {"f": 1, "m": x, "mean_Z": 2 * x, "mean_YZ": 5 * x**2, "mean_ZZ": 1 + 4 * x**2, "x_lo": 0, "x_hi": 1}
    assert substitute(derivation.in_full["limit"], values).doit() == 1


def test_a_one_sided_definition_says_what_it_takes_to_be_smooth():
    def limit(text, **options):
        derivation = derive(text, kernel="uniform", **options)
        return substitute(derivation.limit, {"m_r": 5, "m_l": 2, "m": 1, "f_r": 7, "f_l": 3}), " ".join(
            derivation.assumptions
        )

    size, words = limit(JUMP)
    assert (size, "may jump" in words, "f(x) itself is smooth" in words) == (3, True, True)
    size, words = limit(JUMP, jump=False)
    assert (size, "do not jump" in words) == (0, True)
    assert limit("2*avg(sign(U))")[0] == 4
    assert limit("avg(Y)/avg(1)", jump="density")[0] == sp.Rational(5 * 7 + 2 * 3, 10)


def test_the_second_term_of_a_distribution_functions_variance():
    """For normal data, the mean of W((x - X)/h)² is a bivariate normal probability; here it is integrated."""
    derivation, h, point = derive("distribution", kernel="gaussian"), 0.002, 0.4
    X, lengths = panels(np.r_[np.linspace(-8, 0.38, 30), np.linspace(0.381, 0.42, 40)], 10)
    first, second = (lengths * norm.pdf(X) @ norm.cdf((point - X) / h) ** k for k in (1, 2))
    values = {"F": norm.cdf(point), "f": norm.pdf(point), "h": h, "n": 1}
    usual = norm.cdf(point) * norm.sf(point)
    assert second - first**2 - usual == approx(float(substitute(derivation.variance, values)) - usual, rel=0.002)

    values = {"F": sp.Rational(2, 3), "f": 1 + x, "x": 1, "n": 1000}
    risk = numerical(substitute(derivation.amse, values), sp.Symbol("h", positive=True))
    best = minimize_scalar(risk, bounds=(0.01, 1), options={"xatol": 1e-9})
    assert [float(substitute(each, values)) for each in (derivation.h_var, derivation.amse_var)] == approx(
        [best.x, best.fun], 1e-5
    )


@pytest.mark.parametrize("text", ["mean(at(diff(avg(1), x, 2), X))", "mean(at(diff(avg(1), x), X)**2)"])
def test_what_pairs_of_observations_add_to_a_functional(text):
    case = Case(text, "gaussian", 0.1, density=(HUMPED[0], -4.5, 5.5), n=1500)
    case._direct = lambda nodes, responses: Case._direct(case, 3, responses)
    estimates = case.simulated(500)
    assert estimates.mean() - case.derived("limit") == approx(case.derived("bias"), rel=0.03)
    assert estimates.var() == approx(case.derived("variance"), rel=0.25)


def test_a_local_plane_with_a_full_matrix():
    """A sample of 10¹² is drawn as its counts at the points of a product rule, with noise of ±0.3."""
    derivation, H = (
        derive("fit(Y, 1)", 2, kernel="biweight", bandwidth="full"),
        np.array([[0.01, 0.004], [0.004, 0.02]]),
    )
    a, b = sp.symbols("x_0 x_1")
    values = {"f": 1 + a * b, "m": sp.exp(a) * sp.sin(2 * b), "sigma2": 0.09, "x_0": 0.3, "x_1": 0.5, "n": 1e12}
    values |= {"h_00": H[0, 0], "h_01": H[0, 1], "h_11": H[1, 1]}
    nodes, lengths = panels([-1, 1], 7)
    U = np.array(np.meshgrid(nodes, nodes, [-0.3, 0.3], indexing="ij")).reshape(3, -1)
    X = H @ U[:2] + [[0.3], [0.5]]
    shares = np.outer(lengths, lengths).repeat(2) / 2 * np.linalg.det(H) * (1 + X[0] * X[1])
    design, Y = np.vstack([np.ones(len(shares)), U[:2]]), np.exp(X[0]) * np.sin(2 * X[1]) + U[2]

    def estimate(weights):
        weighted = design * weights * ((1 - U[:2] ** 2) ** 2).prod(axis=0)
        return np.linalg.solve(weighted @ design.T, weighted @ Y)[0]

    limit, bias, variance = (
        float(substitute(derivation.results[name], values)) for name in ("limit", "bias", "variance")
    )
    assert estimate(shares) - limit == approx(bias, rel=0.002)
    counts = np.random.default_rng(0).multinomial(10**12, [*shares, 0], 2000)[:, :-1]
    assert np.var([estimate(each) for each in counts]) == approx(variance, rel=0.1)


def test_the_best_constant():
    mixture = derive("(1 - w)*avg(1) + w*avg(1, 2*h)", kernel="gaussian", parameters={"w": "real"})
    assert mixture.best("w", of="bias") == sp.Rational(-1, 3)
    u, lengths = panels(np.linspace(-16, 16, 33), 10)
    roughest = minimize_scalar(lambda w: lengths @ ((1 - w) * norm.pdf(u) + w * norm.pdf(u, scale=2)) ** 2)
    assert float(mixture.best("w", of="variance")) == approx(roughest.x, rel=1e-5)

    values = {"f_z": 2, "f_o": 1, "m_z": x**2, "m_o": -1, "x": 1, "mu_2": 1}
    cells = derive("mixed-data")
    assert substitute(cells.bias, values | {"c": substitute(cells.best("c"), values)}) == 0
    with pytest.raises(InputError, match="all the way to 0"):
        derive("avg(1) + c*(avg(1) - avg(1, 2*h))", kernel="uniform", parameters={"c": "positive"}).best(
            "c", "variance"
        )


def test_a_weight_that_makes_the_variance_the_same_at_two_points():
    base = PUBLISHED_CASES["skewed-local-linear"]
    equation, level = base.derivation.stabilising("lam"), base.derived("variance") * base.n * base.h
    for point in (0.4, 0.52):
        case = replace(base, point=point)
        case.derivation = base.derivation
        size = substitute(equation.lhs, {k: v for k, v in case._functions.items() if k != "lam"}).subs(x, point)
        weight = brentq(lambda value, size=size: float(substitute(size, {"lam": value})) - level, 0.04, 500)
        case = replace(case, values={"lam": weight})
        case.derivation = base.derivation
        assert case.simulated(1000).var() * case.n * case.h == approx(level, rel=0.15)


def test_the_equivalent_kernel_of_a_local_quadratic():
    u, K = sp.Symbol("u", real=True), sp.Function("K")
    assert sp.expand(derive("fit(Y, 2)", kernel="gaussian").equivalent_kernel) == sp.expand((3 - u**2) / 2 * K(u))


def test_no_number_is_raised_to_a_high_power():
    summary = derive("twicing", kernel="epanechnikov").summary()
    assert max(len(word) for word in "".join(c if c.isdigit() else " " for c in summary).split()) <= 5
    assert "standard normal" in pickle.loads(pickle.dumps(derive("quantile").normality))


def test_the_theorem_compiles_and_raises_no_alarm(vsderive, tmp_path):
    paper = tmp_path / "theorem.tex"
    paper.write_text(vsderive("derive", "quantile", "--format", "latex").out, encoding="ascii")
    assert vsderive("check", str(paper)).status == 0
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", paper.name], cwd=tmp_path, check=True)
