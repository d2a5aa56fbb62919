import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import vsderive as vd


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x = random.uniform(0, 3, 80)
    label = np.where(x + random.normal(0, 0.3, 80) > 1.5, "=high()", "low")
    days = pd.date_range("2024-01-01", periods=80).strftime("%Y-%m-%d")
    columns = {"y": np.sin(x) + random.normal(0, 0.1, 80), "z": random.normal(size=80), "w": random.integers(1, 4, 80)}
    return pd.DataFrame({"x": x, **columns, "label": label, "day": days})


@pytest.fixture
def path(frame, tmp_path):
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def gaussian(points, x, h):
    return np.exp(-0.5 * (np.subtract.outer(np.asarray(points), np.asarray(x)) / np.reshape(h, (-1, 1))) ** 2)


def predictions(result):
    assert result.status == 0, result.err
    return pd.DataFrame(json.loads(result.out)["predictions"])


def test_fit_is_the_weighted_direct_sum(vsderive, path, frame):
    options = "--x X --y 2 --bandwidth 0.3 --degree 0 --weights w --grid 7 --json"
    table = predictions(vsderive("fit", path, *options.split()))
    weights = gaussian(table["x"], frame["x"], 0.3) * frame["w"].to_numpy()
    assert table["x"].tolist() == approx(np.linspace(frame["x"].min(), frame["x"].max(), 7))
    assert table["fit"].tolist() == approx(weights @ frame["y"] / weights.sum(axis=1), abs=1e-9)


@pytest.mark.parametrize(("name", "x", "y"), [("mcycle", "times", "accel"), ("lidar", "range", "logratio")])
def test_vs_converges_and_equals_the_direct_sum_at_its_bandwidths(vsderive, shared, name, x, y):
    source = shared / "data" / f"{name}.csv"
    result, data = vsderive("fit", source, "--x", x, "--y", y, "--bandwidth", "vs", "--json"), pd.read_csv(source)
    table = predictions(result)
    weights = gaussian(table[x], data[x], table["bandwidth"].to_numpy())
    assert json.loads(result.out)["summary"]["facts"]["converged"]
    assert table["fit"].tolist() == approx(weights @ data[y] / weights.sum(axis=1), abs=1e-9)


def test_density_at_the_rows_of_another_file(vsderive, path, frame, tmp_path):
    (tmp_path / "new.txt").write_text("0.5\nNA\n2\n")
    result = vsderive("density", path, "--x", "x", "--bandwidth", "0.4", "--at", tmp_path / "new.txt")
    table = pd.read_csv(io.StringIO(result.out))
    expected = gaussian([0.5, 2], frame["x"], 0.4).mean(axis=1) / (0.4 * np.sqrt(2 * np.pi))
    assert table["density"].tolist() == approx(expected, rel=1e-9)
    assert table["row"].tolist() == [1, 3]


def test_classify_keeps_labels_as_text(vsderive, path, frame, tmp_path):
    options = "--x x --y label --bandwidth 0.3 --at data --out"
    assert vsderive("classify", path, *options.split(), tmp_path / "out.csv").status == 0
    table, weights = pd.read_csv(tmp_path / "out.csv"), gaussian(frame["x"], frame["x"], 0.3)
    assert set(table["class"]) == {"'=high()", "low"}
    assert table["p_low"].tolist() == approx(weights @ (frame["label"] == "low") / weights.sum(axis=1), abs=1e-9)


def test_accuracy_stands_beside_the_majority_class(vsderive, path):
    arguments = "classify", path, "--x", "x", "--y", "label", "--train", 50, "--repeats", 5
    accuracy = json.loads(vsderive(*arguments, "--json").out)["accuracy"]
    assert accuracy["kernel"]["mean"] > 0.8 > 0.65 > accuracy["majority class"]["mean"]
    assert "majority class" in vsderive(*arguments).out


def test_dates_come_back_as_dates(vsderive, path, frame, tmp_path):
    options = "--x day --y y --region 2024-01-10, --json --plot"
    table = predictions(vsderive("fit", path, *options.split(), tmp_path / "fit.svg"))
    assert table["day"].tolist() == frame["day"].tolist()
    assert "Feb" in (tmp_path / "fit.svg").read_text()


@pytest.mark.parametrize("command", ["fit --y y", "classify --y label", "density"])
def test_two_columns(vsderive, path, tmp_path, command):
    options = "--x x --x z --grid 4 --json --plot"
    table = predictions(vsderive(*command.split(), path, *options.split(), tmp_path / "plot.png"))
    assert len(table.drop_duplicates(["x", "z"])) == 16
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out {path}", "is an input"),
        ("--out {path}.xlsx", "ends in .csv"),
        ("--plot {path}.doc", "ends in .png"),
        ("--bandwidth wide", "wide"),
        ("--bandwidth -1", "positive"),
        ("--level 95", "level"),
        ("--weights z", "negative weight"),
        ("--region 1", "LOW,HIGH"),
        ("--grid 99999999", "limit"),
        ("--at nowhere.csv --out {path}.csv", "nowhere.csv: cannot be read"),
        ("--x y", "twice"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(vsderive, path, options, message):
    before = path.read_bytes()
    result = vsderive("fit", path, "--x", "x", "--y", "y", *(word.format(path=path) for word in options.split()))
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_standard_input(vsderive, path):
    options = ["--x", "x", "--json"]
    command = [sys.executable, "-m", "vsderive", "density", "-", *options]
    piped = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True)
    assert json.loads(piped.stdout) == json.loads(vsderive("density", path, *options).out)


def test_a_bandwidth_that_overflows_the_grid_is_named(vsderive, tmp_path):
    (tmp_path / "three.csv").write_text("x\n1\n2\n4\n")
    result = vsderive("density", tmp_path / "three.csv", "--x", "x", "--bandwidth", "1e308", "--grid", "3")
    assert result.status == 2
    assert "bandwidth" in result.err


@pytest.mark.parametrize(
    ("options", "settings", "arguments"),
    [
        ("--groups w", {}, {"groups": "w"}),
        ("--errors Serial", {"errors": "serial"}, {}),
        ("--weights w --weight-kind sampling", {"weights": "sampling"}, {"sample_weight": "w"}),
    ],
)
def test_groups_errors_and_weights_reach_the_fit(vsderive, path, frame, options, settings, arguments):
    table = predictions(vsderive("fit", path, "--x", "x", "--y", "y", "--json", *options.split()))
    columns = {name: frame[column] for name, column in arguments.items()}
    errors = vd.KernelRegressor(**settings).fit(frame[["x"]], frame["y"], **columns).predict(table[["x"]], True)[1]
    plain = vd.KernelRegressor().fit(frame[["x"]], frame["y"]).predict(table[["x"]], True)[1]
    assert table["se"].tolist() == approx(errors, rel=1e-6)
    assert table["se"].tolist() != approx(plain, rel=1e-3)
