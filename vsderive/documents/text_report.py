"""An audit as lines for a terminal, and as JSON-ready data."""

from collections.abc import Iterator
from dataclasses import asdict
from textwrap import fill, indent
from typing import Any

from vsderive.documents.audit import Audit, CheckedDocument, Outcome
from vsderive.documents.manuscript_report import MARGIN, annotation, finding_data, review_lines
from vsderive.verify import Result
from vsderive.verify.proof import Proof


def verdict_line(place: object, label: str, verdict: str, expected: str, as_expected: bool) -> str:
    if not as_expected:
        return f"{place}: {label}: {verdict.upper()}, but expected {expected}"
    return f"{place}: {label}: {verdict}{', as expected' if verdict in ('refuted', 'suspect') else ''}"


def proofs_of(result: Result) -> list[Proof]:
    """The proof of a claim, or that of each step of a chain."""
    return [each.proof for each in result.steps or [result] if each.proof]


def outcome_lines(outcome: Outcome, verbose: bool) -> Iterator[str]:
    statement, result = outcome.statement, outcome.result
    line = verdict_line(outcome.place, statement.label, result.verdict, statement.expected, outcome.as_expected)
    yield f"{line} ({result.method})" if result.verdict == "proved" else line
    explained = verbose or result.verdict != "proved" or not outcome.as_expected
    if verbose or statement.question.latex or not outcome.as_expected:
        yield indent(f"read as: {result.reading}", MARGIN)
    if explained:
        yield indent(f"{'counterexample' if result.witness else 'reason'}: {result.reason}", MARGIN)
    if verbose:
        yield from (paragraph(f"assumes: {sentence}") for sentence in result.assumes)
        yield from (indent(f"proof:\n{indent(str(proof), '  ')}", MARGIN) for proof in proofs_of(result))
    if explained and statement.note:
        yield paragraph(f"note: {statement.note}")


def paragraph(text: str) -> str:
    return fill(" ".join(text.split()), 110, initial_indent=MARGIN, subsequent_indent=MARGIN)


def document_lines(checked: CheckedDocument, verbose: bool) -> Iterator[str]:
    document = checked.document
    if checked.review:
        yield from review_lines(checked.review, verbose)
        if not checked.outcomes:
            return
    heading = document.title or str(document.path)
    yield from (heading, "=" * len(heading))
    for outcome in checked.outcomes:
        yield from outcome_lines(outcome, verbose)
    for remark in document.remarks:
        yield from (f"{document.path}: {remark.label}: remark, not checked", paragraph(remark.text))
    for table in checked.tables:
        yield from ("", table.render("text").rstrip())
        for found in table.findings:
            yield verdict_line(document.path, found.label, found.verdict, found.expected, found.as_expected)
            yield paragraph(found.reason)
    for simulation in document.studies.simulations:
        yield f"{document.path}: {simulation.label}: simulation, not run; use `vsderive simulate`"
    yield ""


def as_text(audit: Audit, verbose: bool = False) -> str:
    return "\n".join([*(line for each in audit.documents for line in document_lines(each, verbose)), audit.summary])


def annotations(audit: Audit) -> Iterator[str]:
    for checked in audit.documents:
        for outcome in checked.outcomes:
            if not outcome.as_expected:
                title = f"vsderive: {outcome.statement.label} is {outcome.result.verdict}"
                yield annotation("error", outcome.place, title, outcome.result.reason)
        for finding in checked.review.alarms if checked.review else ():
            yield annotation("error", finding.at or finding.place, f"vsderive: {finding.verdict}", finding.reason)
        yield from (annotation("error", each.place, "vsderive: bad input", each.message) for each in checked.mistakes)


def outcome_data(outcome: Outcome) -> dict[str, Any]:
    statement = outcome.statement
    return {
        "label": statement.label,
        "file": str(outcome.place.path),
        "line": outcome.place.line,
        "written": statement.written,
        "expected": statement.expected,
        "as_expected": outcome.as_expected,
        **outcome.result.to_dict(),
    }


def document_data(checked: CheckedDocument) -> dict[str, Any]:
    document = checked.document
    return {
        "path": str(document.path),
        "title": document.title,
        "claims": [
            *map(outcome_data, checked.outcomes),
            *map(finding_data, checked.review.findings if checked.review else ()),
        ],
        "remarks": [asdict(remark) for remark in document.remarks],
        "tables": [
            {
                "title": table.title,
                "columns": table.columns,
                "rows": table.rows,
                "remarks": table.remarks,
                "findings": [{**asdict(found), "as_expected": found.as_expected} for found in table.findings],
            }
            for table in checked.tables
        ],
        "simulations": [simulation.label for simulation in document.studies.simulations],
    }


def as_data(audit: Audit) -> dict[str, Any]:
    return {
        "exit_status": audit.exit_status,
        "verdicts": audit.verdicts,
        "unexpected": audit.unexpected,
        "errors": audit.errors,
        "files": [document_data(checked) for checked in audit.documents],
    }
