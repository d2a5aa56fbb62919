"""`vsderive check`: decide the claims of derivation files and marked papers."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from vsderive.errors import InputError
from vsderive.output import check_destination, replacing


def check_report(path: Path, inputs: list[Path]) -> None:
    """A report replaces only a page. After `--report *.toml`, its name is that of the user's first file."""
    from vsderive.manuscripts.sources import SUFFIXES

    check_destination(path, inputs)
    suffix = path.resolve().suffix.lower()
    is_refused = suffix in (".toml", *SUFFIXES)
    if suffix not in (".html", ".htm") and path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            is_refused |= file.read(100).strip()[:14].lower() not in (b"", b"<!doctype html")
    if is_refused:
        raise InputError(f"the report would replace {path}, which is no web page; name it as in --report report.html")


@contextmanager
def progress_bar(links: int) -> Iterator[Callable[[int], None]]:
    if not links or not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    text, bar, *_ = Progress.get_default_columns()
    with Progress(text, bar, MofNCompleteColumn(), console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Checking links", total=links)
        yield lambda count: progress.advance(task, count)


def _prepare_sympy() -> None:
    """As the workers do."""
    os.environ.setdefault("SYMPY_CACHE_SIZE", "20000")
    gc.set_threshold(50_000)  # sympy makes many objects and few cycles
    atexit.register(gc.freeze)  # or Python would go through them all as it exits
    from vsderive.quick_sympy import quicken_sympy

    quicken_sympy()


def command(
    paths: Annotated[list[Path], typer.Argument(help="Manuscripts, derivation files (.toml), or folders.")],
    everything: Annotated[
        bool, typer.Option("--all", help="Also check the unmarked equations of a marked paper.")
    ] = False,
    report: Annotated[Path | None, typer.Option(help="Also write one self-contained HTML page.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
    github: Annotated[bool, typer.Option("--github", help="Also print annotations for GitHub Actions.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show each reading, reason and proof.")] = False,
    time_limit: Annotated[float, typer.Option(min=0.01, help="Seconds allowed for each claim.")] = 10,
    jobs: Annotated[int | None, typer.Option(min=1, help="Claims to decide at once.  [default: every core]")] = None,
) -> None:
    """Check the equations of a manuscript (.tex, .md, .Rmd, .qmd, .Rnw, .ipynb), or a derivation file."""
    from vsderive.verify import Desk, start_workers

    start_workers(jobs)  # they load sympy while this process reads and derives

    _prepare_sympy()

    from vsderive.documents.audit import audit_files, count_links, submit
    from vsderive.documents.paths import find_documents, read_documents
    from vsderive.documents.text_report import annotations, as_data, as_text

    files = find_documents(paths, everything)
    desk = Desk(time_limit, jobs)
    documents, errors = read_documents(files, everything, on_read=lambda document: submit(document, desk))
    if report:
        check_report(report, [*files, *(path for document in documents for path in document.included)])
    with progress_bar(count_links(documents)) as advance:
        audit = audit_files(documents, errors, advance=advance, desk=desk, time_limit=time_limit, jobs=jobs)
    print(json.dumps(as_data(audit), indent=2) if as_json else as_text(audit, verbose), flush=True)
    for line in annotations(audit) if github else ():
        print(line, file=sys.stderr if as_json else sys.stdout)
    for warning in (warning for document in documents for warning in document.warnings):
        print(f"warning: {warning}", file=sys.stderr)
    for error in audit.errors:
        print(f"error: {error}", file=sys.stderr)
    if report:
        from vsderive.documents.html_report import as_html

        with replacing(report) as draft:
            draft.write_text(as_html(audit), encoding="utf-8")
    raise typer.Exit(audit.exit_status)
