import os
import subprocess
import sys
from pathlib import Path

import pytest

from vsderive.cli.main import COMMANDS

DERIVATIONS = Path(__file__).resolve().parents[2] / "derivations"
HEAVY = {"numpy", "sympy", "scipy", "numba", "sklearn", "matplotlib", "pandas"}


def modules_loaded_by(*arguments):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from vsderive.cli.main import main; main()"
    )
    run = subprocess.run([sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return set(run.stderr.split())


def test_help_loads_nothing_heavy():
    assert modules_loaded_by("--help") & HEAVY == set()


def test_checking_loads_no_compiler():
    loaded = modules_loaded_by("check", DERIVATIONS / "tutorial.toml")
    assert loaded & {"sympy", "numba", "sklearn"} == {"sympy"}


@pytest.mark.parametrize(
    "command", ["fit --y foodexp", "fit --y foodexp --bandwidth vs", "classify --y high", "density"]
)
def test_a_small_job_loads_only_numpy_and_pandas(command, tmp_path):
    header, *rows = (DERIVATIONS / "engel.csv").read_text().split()
    labelled = [f"{header},high", *(f"{row},{float(row.split(',')[1]) > 600}" for row in rows)]
    (tmp_path / "engel.csv").write_text("\n".join(labelled))
    loaded = modules_loaded_by(*command.split(), tmp_path / "engel.csv", "--x", "income", "--json")
    assert loaded & HEAVY == {"numpy", "pandas"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_argument_is_bad_input(command, vsderive):
    assert (vsderive(command, "--help").status, vsderive(command).status) == (0, 2)


def test_examples_are_copied_but_never_over_a_users_edits(tmp_path, vsderive):
    assert [vsderive("examples", tmp_path / "work").status for _ in range(2)] == [0, 0]
    assert (tmp_path / "work" / "engel.csv").read_bytes() == (DERIVATIONS / "engel.csv").read_bytes()
    (tmp_path / "work" / "tutorial.toml").write_text("mine")
    assert vsderive("examples", tmp_path / "work").status == 2
    assert (tmp_path / "work" / "tutorial.toml").read_text() == "mine"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no device that is always full")
def test_a_full_standard_output_is_a_message():
    with open("/dev/full", "w") as full:
        run = subprocess.run([sys.executable, "-m", "vsderive", "--version"], stdout=full, stderr=subprocess.PIPE)
    assert (run.returncode, run.stderr.count(b"\n")) == (2, 1)
    assert b"No space left" in run.stderr


def test_redirected_output_is_utf_8_under_a_windows_code_page():
    command = [sys.executable, "-m", "vsderive", "σ"]
    run = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "'σ'" in run.stderr.decode("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without telling it")
def test_a_terminated_command_leaves_no_partial_file(tmp_path):
    program = (
        "import signal; from vsderive.cli import main; from vsderive.cli.data import job;"
        "job._write_table = lambda *arguments: signal.raise_signal(signal.SIGTERM); main.main()"
    )
    arguments = ["density", DERIVATIONS / "engel.csv", "--x", "income", "--out", tmp_path / "out.csv"]
    assert subprocess.run([sys.executable, "-c", program, *arguments]).returncode == 143
    assert list(tmp_path.iterdir()) == []
