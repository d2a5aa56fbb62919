import csv
import io
import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import vsderive as vd
from vsderive.risk.sweep import tabulate
from vsderive.risk.table import Cell, Table


@pytest.fixture(scope="module")
def scenario():
    return vd.Scenario("(x - 2)**-2", "0.1*(a + b*x)", "2 - x", {"x": (0, 1)}, parameters={"a": 3, "b": -1})


@given(st.floats(1e-30, 1e30), st.floats(-14, -1.5))
def test_the_last_digit_shown_is_off_by_at_most_one(value, log_error):
    error = value * 10**log_error
    shown = Decimal(Cell.bounded(value, error, 15).text)
    assert abs(shown - Decimal(value)) + Decimal(error) <= Decimal("1.0001").scaleb(shown.as_tuple().exponent)


def test_a_sweep_over_parameters(scenario):
    table = scenario.table({"b": [-1, -2]}, {"r": "amise_vs / amise_fixed", "again": "ratio_vs"}, digits=7)
    assert table.rows == (("-1", "1.098139", "1.098139"), ("-2", "0.8904745", "0.8904745"))
    assert table.to_frame()["r"].tolist() == approx([1.098138563, 0.8904745232], rel=1e-9)


def test_the_usual_rules_at_a_sample_size(scenario):
    frame = scenario.table(n=32, kernel="epanechnikov").to_frame().set_index("rule")
    assert list(frame.index) == ["fixed", "var", "vs"]
    assert frame.loc["vs", "least variance"] == approx(0.1071859249 / 16)


def test_more_digits_than_a_float_has():
    [[text]] = (
        vd.Scenario("x**2/2", 1, 1, {"x": (0, 1)}).table(columns="amise", rule="vs", kernel="uniform", digits=30).rows
    )
    assert abs(Decimal(text) - Decimal(5) / 4 / Decimal(144) ** Decimal("0.2")) < 1e-27


def test_a_cell_without_a_number_says_why():
    normal = vd.Scenario("x**2", 1, "exp(-x**2/2)", {"x": (-math.inf, math.inf)})
    table = normal.table(columns=["amise"])
    assert [row[1] for row in table.rows][::2] == ["[1]", "[2]"]
    assert "rule 'vs' diverges" in table.remarks[1]
    assert table.to_frame()["AMISE"].isna().tolist() == [True, False, True]
    assert table.render("csv").splitlines()[1] == "fixed,"
    with pytest.raises(vd.InputError, match="diverges"):
        normal.table(rule="vs")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sweep": {"kernal": ["uniform"]}}, "Did you mean 'kernel'"),
        ({"sweep": {"a": 1}}, "list of values"),
        ({"sweep": {"a": [3, 0]}}, "a = 0.*variance must be positive"),
        ({"sweep": {"a": range(200), "b": range(200)}}, "at most 20,000 cells"),
        ({"columns": ["amize"]}, "amize"),
    ],
)
def test_bad_tables(scenario, arguments, message):
    with pytest.raises(vd.InputError, match=message):
        scenario.table(**arguments)


def test_labels_stay_text():
    label = "=1+1 | <b> & \\input{x} η_0\n"
    table = Table("100% $sure$", ("@name", "value"), ((Cell(label), Cell.bounded(-1.5e-7, 1e-10)),))
    assert list(csv.reader(io.StringIO(table.render("csv")))) == [
        ["'@name", "value"],
        [f"'{label.strip()}", "-1.50e-07"],
    ]
    assert r"=1+1 \| \<b\> \& \\input{x} η\_0" in table.render("markdown")
    latex = table.render("latex")
    assert r"\caption{100\% \$sure\$}" in latex and r"\toprule" in latex
    assert r"\& \textbackslash{}input\{x\} $\eta$\_0 & $-1.50\times10^{-7}$" in latex


def test_titled_rows_meet_the_usual_rules():
    scenario = {"m": "x**2", "variance": 1, "domain": {"x": (0, 1)}}
    table = tabulate({"": scenario}, {}, rows=[{"title": "noisy", "variance": 2}])
    assert [row[:2] for row in table.rows] == [("noisy", rule) for rule in ("fixed", "var", "vs")]


def test_a_zero_shows_its_bound():
    assert Cell.bounded(0, 1e-9).text == "0 ± 2e-09"
