"""Labelled estimators with a baseline, in Python and in derivation files."""

import math
import tomllib

import numpy as np
import pytest

import vsderive as vd
from vsderive.documents.studies import read_studies
from vsderive.errors import InputError

WAVE = vd.Scenario("sin(2*pi*x)", 0.1, domain={"x": (0, 1)}, parameters={"tau": 0.5})
MEDIAN = (math.pi / 2) ** 0.8  # the AMISE of a local median over that of a local mean, under normal errors
STUDY = """
[scenario.wave]
m = "sin(2*pi*x)"
variance = 0.1
errors = "Laplace"
domain = { x = [0, 1] }

[[table]]
estimators = { mean = "local-linear", median = { estimator = "quantile", parameters = { tau = 0.5 } } }
baseline = "mean"
sweep = { errors = ["Normal", "Laplace"] }
columns = [{ show = "amise / amise_fixed", printed = ["1.0", "1.0", "1.0", "1.0"] }]

[[simulation]]
n = 100
repeats = 3
level = false
baseline = "wide"
estimators = [{ title = "wide", bandwidth = 0.2 }, { title = "own", definition = "fit(Y, 1)", bandwidth = 0.2 }]
"""


def test_amise():
    risks = WAVE.amise(estimator={"mean": "local-linear", "median": "quantile"}, baseline="mean")
    assert risks.ratios() == {"mean": 1, "median": pytest.approx(MEDIAN)}
    assert risks.table().columns == ("estimator", "AMISE", "h", "ratio to mean")
    with pytest.raises(InputError, match=r"twice: this estimator tends to 2\*m\(x\)"):
        WAVE.amise(estimator={"twice": "2*fit(Y, 1)", "once": "fit(Y, 1)"})


def test_a_ratio_between_rates_needs_n():
    estimators = {"linear": {"degree": 1}, "cubic": {"degree": 3}}
    table = WAVE.table(estimators=estimators, baseline="linear")
    assert table.rows[1][-1] == "[1]" and "give n" in table.remarks[-1]
    frame = WAVE.table({"n": [100, 10_000]}, estimator=estimators, baseline="linear").to_frame()
    expected = [WAVE.amise(degree=3).at(n) / WAVE.amise(degree=1).at(n) for n in (100, 10_000)]
    assert list(frame["ratio to linear"]) == pytest.approx([1, expected[0], 1, expected[1]])
    assert WAVE.amise(estimators=estimators).ratios(100)["cubic"] == pytest.approx(expected[0])


def test_any_swept_value_can_be_the_baseline_and_a_parameter_can_be_swept():
    table = WAVE.table({"kernel": ["epanechnikov", "uniform"]}, "h", rule="fixed", baseline="epanechnikov")
    assert table.cells[1][-1].value == pytest.approx((5 * math.sqrt(5) / 6 / math.sqrt(3)) ** 0.8)
    frame = WAVE.table({"tau": [0.1, 0.5, 0.9]}, "amise", estimator="quantile", rule="fixed", baseline=0.5).to_frame()
    assert frame["ratio to 0.5"][0] == pytest.approx(frame["ratio to 0.5"][2]) and frame["ratio to 0.5"][0] > 1.5


def test_a_simulation_pairs_each_estimator_with_the_baseline():
    estimators = {"wide": vd.KernelRegressor(0.06), "narrow": vd.KernelRegressor(0.05), "text": "fit(Y, 1)"}
    runs = WAVE.simulate(estimators, n=200, repeats=12, baseline="wide", level=None)
    narrow, wide = runs["narrow"], runs["wide"]
    assert narrow.relative.value == pytest.approx(narrow.mise.value / wide.mise.value)
    picks = np.random.default_rng(0).integers(12, size=(2000, 12))
    assert narrow.relative.se == pytest.approx(np.std(narrow.ise[picks].sum(1) / wide.ise[picks].sum(1)), rel=0.3)
    assert [row[0] for row in runs.table().rows if row[2] == "MISE over the baseline's"] == ["narrow", "text"]


def test_a_derivation_file():
    studies = read_studies(tomllib.loads(STUDY))
    table = studies.tables[0].run()
    assert list(table.to_frame()["ratio to mean"]) == pytest.approx([1, MEDIAN, 1, 0.5**0.8])
    assert table.columns[-3:] == ("amise / amise_fixed", "printed", "ratio to mean")
    assert [finding.verdict for finding in table.findings] == ["supported"]
    [ratio] = [row for row in studies.simulations[0].run().cells if "baseline" in row[2].text]
    assert (ratio[0].text, ratio[3].value) == ("own", pytest.approx(1))


@pytest.mark.parametrize("method", ["amise", "table"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": {"NW": "nadaraya-watson"}, "baseline": "nw"}, "baseline must be one of the labels"),
        ({"estimators": {}}, "must be labels with estimators"),
        ({"estimators": {"a": {"degre": 1}}}, "no setting 'degre'"),
    ],
)
def test_refusals(method, options, message):
    with pytest.raises(InputError, match=message):
        getattr(WAVE, method)(**options)
