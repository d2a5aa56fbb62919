import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest

DERIVATIONS = Path(__file__).parents[2] / "derivations"
SCENARIO = """
[scenario.example]
m = "(x - 2)**-2"
variance = "0.1*(a + x)"
density = "2 - x"
domain = { x = [0, 1] }
parameters = { a = 1 }
"""


@pytest.fixture
def written(tmp_path):
    def write(text, scenario=SCENARIO):
        path = tmp_path / "study.toml"
        path.write_text(scenario + text, encoding="utf-8")
        return path

    return write


@pytest.mark.parametrize("name", ["nishida-kanazawa-tables", "nishida-kanazawa-simulation", "jung-kang-wise"])
def test_the_bundled_tables_are_as_expected(vsderive, name):
    result = vsderive("table", DERIVATIONS / f"{name}.toml")
    assert (result.status, result.err) == (0, "") and "[1]" not in result.out


@pytest.mark.parametrize("name", ["nishida-kanazawa-simulation", "jung-kang-wise"])
def test_the_bundled_simulations_run(vsderive, name):
    result = vsderive("simulate", DERIVATIONS / f"{name}.toml", "--repeats", "2", "--format", "csv")
    ratios = [float(row["ratio"]) for row in csv.DictReader(io.StringIO(result.out)) if row["quantity"] == "MISE"]
    assert result.status == 0 and ratios and all(0.1 < ratio < 10 for ratio in ratios)


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ('printed = ["1.5134"]', 0),
        ('printed = ["1.5133"]', 1),
        ('printed = ["1.5133"], rounding = "truncated"', 0),
        ('printed = ["1.5134"], rounding = "truncated"', 1),
        ('printed = ["15.133e-1"], rounding = "either"', 0),
        ('printed = ["1.6"], expect = "refuted"', 0),
        ('printed = ["1.5"], expect = "refuted"', 1),
        ('printed = ["1.51336027800000000000"]', 1),
    ],
)
def test_printed_numbers(vsderive, written, keys, status):
    """The ratio is 1.513360278."""
    assert vsderive("table", written(f'[[table]]\ncolumns = [{{ show = "ratio_vs", {keys} }}]')).status == status


def test_rows_and_columns_override_the_table(vsderive, written):
    text = """[[table]]
    kernel = "epanechnikov"
    rule = "vs"
    a = 5
    rows = [{ title = "rising", a = 1 }, { title = "flat", variance = 0.1 }]
    columns = [{ title = "VS", show = "variance_max" }, { title = "fixed", show = "variance_min", rule = "fixed" }]
    """
    result = vsderive("table", written(text), "--format", "csv")
    assert result.out.split() == [",VS,fixed", "rising,0.0981621,0.0324318", "flat,0.0587374,0.0351714"]


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("table", "", "no [[table]] entry"),
        (
            "table",
            '[[table]]\nlabel = "T"\nkernal = "uniform"',
            "table 'T': unknown key 'kernal'. Did you mean 'kernel'?",
        ),
        ("table", '[[table]]\nscenario = "exampel"', "Did you mean 'example'?"),
        ("table", "[[table]]\nsweep = { a = [1, -2] }", "variance must be positive"),
        ("table", "[[table]]\ncolumns = [{ printed = [1.5] }]", "text in quotes"),
        ("table", '[[table]]\ncolumns = [{ printed = ["1.5"] }]', "1 numbers for 3 rows"),
        ("table", "[[table]]\nkernel = [1]", "kernel"),
        ("table", "[[table]]\nn = 'many'", "n must be"),
        ("simulate", "[[simulation]]\nn = [1.5]", "whole numbers"),
        ("simulate", "[[simulation]]\nn = 50\nparameters = { b = 1 }", "unknown key 'b'"),
        ("simulate", "[[simulation]]\nn = 50\nestimators = [{ per_class = true }]", "takes no 'per_class'"),
        ("simulate", '[[simulation]]\nn = 50\nestimators = [{ rule = "vs", bandwidth = 1 }]', "give one of"),
    ],
)
def test_bad_files(vsderive, written, command, text, message):
    result = vsderive(command, written(text))
    assert result.status == 2 and message in result.err and "study.toml" in result.err


def test_tabulating_loads_no_compiler(written):
    program = "import sys; from vsderive.cli.main import main\ntry: main(sys.argv[1:])\nfinally: print(*sys.modules)"
    path = written("[[table]]\n[[simulation]]\nn = 50")
    done = subprocess.run([sys.executable, "-c", program, "table", path], capture_output=True, check=True)
    assert not {b"numba", b"sklearn", b"matplotlib", b"pandas", b"dask"} & set(done.stdout.split())
