"""The `vsderive` command: its subcommands and exit statuses."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from vsderive import __version__
from vsderive.errors import InputError

COMMANDS = ("derive", "check", "table", "simulate", "fit", "classify", "density", "examples")
BAD_INPUT = 2


def show_version(asked: bool) -> None:
    if asked:
        print(f"vsderive {__version__}")
        raise typer.Exit


def options(
    version: Annotated[bool, typer.Option("--version", callback=show_version, help="Show the version.")] = False,
) -> None:
    """Derive, check, tabulate and fit kernel smoothers from one set of formulas.

    It exits with 1 after an unexpected verdict, with 2 after a mistake in the input, and otherwise with 0.
    """


def application(arguments: list[str]) -> typer.Typer:
    # Plain help, because rendering it with rich would double the start-up time.
    app = typer.Typer(
        callback=options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [word for word in arguments[:1] if word in COMMANDS] or COMMANDS:
        app.command(name)(import_module(f"vsderive.cli.{name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run one command and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show σ
    try:
        application(arguments)(arguments, prog_name="vsderive")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
