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


def test_fitting_loads_no_algebra():
    loaded = modules_loaded_by("fit", DERIVATIONS / "engel.csv", "--x", "income", "--y", "foodexp", "--bandwidth", "vs")
    assert loaded & {"sympy", "numpy"} == {"numpy"}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_argument_is_bad_input(command, vsderive):
    assert (vsderive(command, "--help").status, vsderive(command).status) == (0, 2)


def test_examples_are_copied_but_never_over_a_users_edits(tmp_path, vsderive):
    assert [vsderive("examples", tmp_path / "work").status for _ in range(2)] == [0, 0]
    assert (tmp_path / "work" / "engel.csv").read_bytes() == (DERIVATIONS / "engel.csv").read_bytes()
    (tmp_path / "work" / "tutorial.toml").write_text("mine")
    assert vsderive("examples", tmp_path / "work").status == 2
    assert (tmp_path / "work" / "tutorial.toml").read_text() == "mine"
