"""Risks in one table share a weight and a target, and are given only where the expansion holds."""

import math

import pytest
from scipy.integrate import quad
from scipy.stats import norm

import vsderive as vd
from vsderive.documents.studies import read_studies
from vsderive.errors import InputError

UNIT, SQUARE = {"x": (0, 1)}, {"x": (0, 1), "y": (0, 1)}
WAVE = {"m": "2 + sin(2*pi*x)", "variance": 0.1, "density": "exp(-x)", "domain": UNIT}
JACKKNIFE = "(4*avg(Y)/avg(1) - avg(Y, 2*h)/avg(1, 2*h))/{}"
SHARPENED = "avg(1)*exp(-(avg(U)/avg(1))**2/2)"


def column(table, heading):
    return [row[table.columns.index(heading)] for row in table.rows]


def test_the_weight_belongs_to_the_scenario():
    """Hjort and Jones' local log-linear density has the bias (f'' - f'²/f) h²/2, which is -f h²/2 for N(0, 1)."""
    normal = vd.Scenario(density="exp(-x**2/2)", domain={"x": ("-oo", "oo")})
    bias, variance = quad(lambda x: norm.pdf(x) ** 2 / 4, -9, 9)[0], 1 / (2 * math.sqrt(math.pi))
    expected = 1.25 * (4 * bias) ** 0.2 * (variance / 1000) ** 0.8
    assert normal.amise(estimator=SHARPENED).at(1000) == pytest.approx(expected, rel=1e-9)
    assert (round(normal.amise().at(1000), 5), round(expected, 5)) == (0.00133, 0.00140)
    run = normal.simulate(vd.estimator(SHARPENED, bandwidth=0.3), n=1000, repeats=20, level=None)
    assert run.mise.theory == pytest.approx(bias * 0.3**4 + variance / 300, rel=1e-9)
    assert run.mise.value == pytest.approx(run.mise.theory, rel=0.4)


def test_a_scenario_can_have_its_own_weight():
    weighted = vd.Scenario(**WAVE, weight="3*f")
    assert weighted.amise().constant == pytest.approx(3 * vd.Scenario(**WAVE).amise().constant)
    own, plain = (
        each.simulate(vd.KernelRegressor(0.1), n=50, repeats=2, level=None) for each in (weighted, vd.Scenario(**WAVE))
    )
    assert own.mise.value == pytest.approx(3 * plain.mise.value)


def test_an_estimator_alone_is_scored_against_its_limit_which_is_printed():
    scenario, mistyped = vd.Scenario(**WAVE), JACKKNIFE.format(4)
    assert scenario.amise(estimator=mistyped).target == "3*m(x)/4"
    assert "3*m(x)/4" in repr(scenario.amise(estimator=mistyped))
    assert "3*m(x)/4" in repr(scenario.table(estimator=mistyped, rule="fixed"))
    assert "3*m(x)/4" in repr(scenario.simulate(vd.estimator(mistyped, bandwidth=0.1), n=50, repeats=2, level=None))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_column_shares_a_target(order):
    estimators = [JACKKNIFE.format(4), JACKKNIFE.format(3), "nadaraya-watson"]
    table = vd.Scenario(**WAVE).table({"estimator": estimators[order]}, "amise", rule="fixed", n=200)
    assert [math.isnan(value) for value in table.to_frame()["AMISE"]][order] == [True, False, False]
    assert "tends to 3*m(x)/4, not to the target m(x)" in table.remarks[-1]


def test_derivatives_that_are_asked_for_keep_their_own_targets():
    table = vd.Scenario(**WAVE).table({"derivative": [0, 1]}, "amise", rule="fixed", degree=2)
    assert table.to_frame()["AMISE"].notna().all()
    assert column(table, "target") == ["m(x)", "Derivative(m(x), x)"]


@pytest.mark.parametrize("target", ["diff(m, x)", "Derivative(m(x), x)", "2*pi*cos(2*pi*x)"])
def test_a_given_target(target):
    scenario = vd.Scenario(**WAVE)
    assert scenario.amise(derivative=1, target=target).constant == scenario.amise(derivative=1).constant
    with pytest.raises(InputError, match="not to the target"):
        scenario.amise(target=target)


def test_a_simulation_scores_all_its_estimators_against_one_target():
    estimators = [{"title": str(k), "definition": JACKKNIFE.format(k), "bandwidth": 0.05} for k in (4, 3)]
    study = {"n": 2000, "repeats": 2, "level": False, "estimators": estimators}
    table = read_studies({"scenario": {"wave": WAVE}, "simulation": [study]}).simulations[0].run()
    mistyped, right = table.to_frame().query("quantity == 'MISE'")["simulated"]
    gap = quad(lambda x: ((2 + math.sin(2 * math.pi * x)) / 4) ** 2 * math.exp(-x), 0, 1)[0] / (1 - math.exp(-1))
    assert mistyped == pytest.approx(gap, rel=0.05)
    assert right < gap / 50


def test_rates_are_shown_where_they_differ():
    scenario, sweep = vd.Scenario(**WAVE), {"degree": [1, 3]}
    assert column(scenario.table(sweep, "amise", rule="fixed"), "rate") == ["n^(-4/5)", "n^(-8/9)"]
    assert "rate" not in scenario.table(sweep, "amise", rule="fixed", n=200).columns
    columns = [{"title": f"p = {p}", "degree": p} for p in (1, 3)]
    table = read_studies({"scenario": {"wave": WAVE}, "table": [{"rule": "fixed", "columns": columns}]}).tables[0].run()
    assert (column(table, "rate of p = 1"), column(table, "rate of p = 3")) == (["n^(-4/5)"], ["n^(-8/9)"])


@pytest.mark.parametrize(
    ("estimator", "m"),
    [
        ("log(avg(Y)/avg(1))", "-2 - x**2"),
        ("sqrt(avg(Y)/avg(1))", "x**2 - 2"),
        ("log(avg(Y)/avg(1))", "1 + x**2 - 2*exp(-(10**5*(x - 0.3))**2)"),
        ("asin(avg(Y)/avg(1))", "2 + x**2"),
    ],
)
def test_an_undefined_limit_is_refused(estimator, m):
    with pytest.raises(InputError, match=r"limit.*is not a real number at x ="):
        vd.Scenario(m, 1, domain=UNIT).amise(estimator=estimator)


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"m": "sign(x - 0.5) + x**2"}, {}, r"m jumps at x = 0.5.*n\^\(-1/2\)"),
        ({"m": "Abs(x - 0.3) + x**2"}, {"degree": 1}, r"m has a kink at x = 0.3.*n\^\(-3/4\)"),
        ({"m": "floor(3*x) + x**2"}, {"rule": "var"}, "m jumps at x = 0.[36]"),
        ({"m": "atan(1/(x - 0.3))"}, {}, "m jumps at x = 0.3"),
        ({"m": "Piecewise((1, Abs(x - 0.3) < 1e-6), (x**2, True))"}, {}, "m jumps at x = 0.[23]"),
        ({"m": "Max(x - 0.4, 0)**2 + x**4"}, {"degree": 3}, "derivative of order 2 at x = 0.4"),
        ({"m": "sign(x - 0.5) + x**3"}, {"derivative": 1}, "does not fall to 0"),
        ({"density": "Piecewise((1, x < 0.6), (2, True))"}, {}, "f jumps at x = 0.6"),
        ({"m": "x**2 + sign(0.001 - (x - 0.3)**2 - (y - 0.6)**2)", "domain": SQUARE}, {}, "m jumps"),
        (
            {"m": None, "variance": None, "density": "exp(-Abs(x))", "domain": {"x": ("-oo", "oo")}},
            {},
            "f has a kink at x = 0",
        ),
    ],
)
def test_a_jump_or_a_kink_that_sets_the_rate_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        vd.Scenario(**WAVE | changes).amise(**options)


@pytest.mark.parametrize(
    ("changes", "options", "curvature", "noise"),
    [
        ({"m": "Max(x - 0.5, 0)**2"}, {}, 2, 1),
        ({"m": "x**2", "variance": "2 + sign(x - 0.5)"}, {}, 4, 2),
        ({"m": "x**2", "density": "2 + sign(x - 0.5)"}, {"degree": 1}, 4, 1),
        ({"m": "x**2 + sign(x - 0.75)"}, {"weight": "Piecewise((1, x < 0.5), (0, True))"}, 2, 0.5),
    ],
)
def test_a_harmless_break_keeps_its_amise(changes, options, curvature, noise):
    """`curvature` is the integral of m''² w, and `noise` that of σ² w / f."""
    risk = vd.Scenario(**{"variance": 1, "domain": UNIT} | changes).amise(**options)
    assert risk.constant == pytest.approx(1.25 * curvature**0.2 * (noise / (2 * math.sqrt(math.pi))) ** 0.8, rel=1e-9)


def test_the_pieces_can_be_taken_by_themselves():
    kinked, smooth = (vd.Scenario(m, 1, domain=UNIT) for m in ("Abs(x - 0.3) + x**2", "x**2"))
    assert kinked.amise(piecewise=True).constant == pytest.approx(smooth.amise().constant)
    table = kinked.table(columns=["h", "amise"], rule="fixed")
    assert table.cells[0][0].value == pytest.approx(smooth.amise().h0) and math.isnan(table.cells[0][1].value)
    assert "leaves out a kink" in table.remarks[0]


def test_a_jump_is_simulated_with_no_theory():
    run = vd.Scenario("sign(x - 0.5) + x**2", 0.1, domain=UNIT).simulate(vd.KernelRegressor(0.05), 200, 2, level=None)
    assert run.mise.theory is None
    assert "m jumps at x = 0.5" in run.notes[0]
