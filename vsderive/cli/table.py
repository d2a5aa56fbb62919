"""`vsderive table`: compute the tables of a derivation file."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Protocol, TypeVar

import typer

from vsderive.errors import InputError, suggestion

if TYPE_CHECKING:
    from vsderive.risk.table import Table

File = Annotated[Path, typer.Argument(help="A derivation file.")]
Format = Annotated[str, typer.Option("--format", metavar="text|csv|markdown|latex", help="How to print the results.")]
Only = Annotated[list[str] | None, typer.Option("--only", metavar="LABEL", help="Run just this one. May be repeated.")]


class _Labelled(Protocol):
    @property
    def label(self) -> str: ...


Study = TypeVar("Study", bound=_Labelled)


def chosen(studies: Sequence[Study], only: list[str] | None, path: Path, section: str) -> list[Study]:
    labels = [study.label for study in studies]
    if not studies:
        raise InputError(f"{path} has no [[{section}]] entry")
    for label in set(only or ()) - set(labels):
        raise InputError(f"{path} has no {section} {label!r}. {suggestion(label, labels)}")
    return [study for study in studies if not only or study.label in only]


def show(table: "Table", format: str, first: bool) -> None:
    print(("" if first else "\n") + table.render(format), flush=True)
    if format == "csv":  # which has no place for them
        for remark in table.remarks:
            print(f"{table.title}: {remark}", file=sys.stderr)


def command(file: File, format: Format = "text", only: Only = None) -> None:
    """Compute the AMISE tables of a derivation file.

    Exits with 1 if a printed number is not as the file expects.
    """
    from vsderive.documents.toml_file import read_studies_file
    from vsderive.risk.solution import located
    from vsderive.risk.table import read_format

    format, surprises = read_format(format), 0
    for number, study in enumerate(chosen(read_studies_file(file).tables, only, file, "table")):
        with located(str(file)):
            table = study.run()
        show(table, format, number == 0)
        for found in table.findings:
            if not found.as_expected:
                print(f"{found.label}: {found.verdict}, expected {found.expected}. {found.reason}", file=sys.stderr)
                surprises += 1
    if surprises:
        raise typer.Exit(1)
