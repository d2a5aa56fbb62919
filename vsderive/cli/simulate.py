"""`vsderive simulate`: run the simulations of a derivation file."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from vsderive.cli.table import File, Format, Only, chosen, show


def command(
    file: File,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Processes to use; -1 for every core. [default: 1]")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    repeats: Annotated[int | None, typer.Option(metavar="R", help="Replications, in place of the file's.")] = None,
    format: Format = "text",
    only: Only = None,
) -> None:
    """Simulate the estimators of a derivation file, beside the theory.

    Exits with 1 if a replication failed.
    """
    from vsderive.documents.toml_file import read_studies_file
    from vsderive.risk.solution import located
    from vsderive.risk.table import read_format

    format, failures = read_format(format), 0
    for number, study in enumerate(chosen(read_studies_file(file).simulations, only, file, "simulation")):
        with located(str(file)):
            table = (study if repeats is None else replace(study, repeats=repeats)).run(
                jobs, scheduler, sys.stderr.isatty()
            )
        show(table, format, number == 0)
        failures += table.failures
    if failures:
        raise typer.Exit(1)
