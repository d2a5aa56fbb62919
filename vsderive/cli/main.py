"""The `vsderive` command: its subcommands and exit statuses."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from vsderive import __version__
from vsderive.errors import InputError

COMMANDS = ("derive", "check", "table", "simulate", "fit", "classify", "density", "discontinuity", "examples")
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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            # A file or a pipe gets UTF-8 whatever the locale. A console keeps its own encoding, which may lack σ.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with _exit_when_terminated():
            try:
                application(arguments)(arguments, prog_name="vsderive")
            finally:
                sys.stdout.flush()  # here, where a full disk can still be reported
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        # Python flushes standard output again as it exits, and would fail again with what is left there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            print(f"error: {error.filename or 'cannot go on'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(BAD_INPUT)


@contextmanager
def _exit_when_terminated() -> Iterator[None]:
    """Turn SIGTERM into an ordinary exit, which stops the workers and removes half-written files."""
    previous = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
