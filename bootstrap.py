"""Set up .venv on first use, then run a task in it. Needs only Python 3.11 or later.

python3 bootstrap.py check    check derivations/, and print the verdicts and tables
python3 bootstrap.py test     run the tests
python3 bootstrap.py lint     run ruff, mypy and the import rules
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if sys.platform == "win32" else "bin")

# For each task: what to install, and the commands to run. Further arguments go to the last command.
TASKS = {
    "check": (".", ["vsderive check derivations"]),
    "test": (".[test]", ["pytest -q -n auto --maxprocesses 8 --dist worksteal"]),
    "lint": (".[lint]", ["ruff check", "ruff format --check", "lint-imports --no-logo", "mypy"]),
}


def run(program: str, *arguments: str) -> None:
    status = subprocess.call([str(SCRIPTS / program), *arguments], cwd=ROOT)
    if status:
        sys.exit(status)


def install(requirement: str) -> None:
    """Install `requirement` unless it was installed from the present pyproject.toml."""
    project = (ROOT / "pyproject.toml").read_bytes()
    receipt = ENVIRONMENT / f"installed{requirement}toml"
    if receipt.exists() and receipt.read_bytes() == project:
        return
    print(f"Installing vsderive and what it needs into {ENVIRONMENT}", file=sys.stderr)
    if not any(SCRIPTS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--editable", requirement)
    receipt.write_bytes(project)


def main(task: str = "", *arguments: str) -> None:
    if task not in TASKS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    requirement, commands = TASKS[task]
    install(requirement)
    for command in commands[:-1]:
        run(*command.split())
    run(*commands[-1].split(), *arguments)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
