"""Decide the claims of documents and compute their tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from vsderive.documents.document import VERDICTS_MEETING, Document, Mistake, Statement
from vsderive.errors import InputError
from vsderive.manuscripts.links import ALARMS
from vsderive.manuscripts.review import Progress, Review, links_of, review
from vsderive.manuscripts.sources import Formula, Place
from vsderive.verify import Desk, Result

if TYPE_CHECKING:
    from vsderive.risk.table import Table


@dataclass(frozen=True)
class Outcome:
    statement: Statement
    result: Result

    @property
    def as_expected(self) -> bool:
        return self.result.verdict in VERDICTS_MEETING[self.statement.expected]

    @property
    def place(self) -> Place:
        """Where the claim is, or the step of it that breaks."""
        return self.statement.place_of(self.result.offset)


@dataclass(frozen=True)
class CheckedDocument:
    document: Document
    outcomes: tuple[Outcome, ...]
    tables: tuple["Table", ...]
    mistakes: tuple[Mistake, ...]
    review: Review | None = None

    def judgements(self) -> Iterator[tuple[str, bool]]:
        """The verdict of each claim and each column of printed numbers, and whether it was expected."""
        yield from ((outcome.result.verdict, outcome.as_expected) for outcome in self.outcomes)
        yield from ((finding.verdict, finding.as_expected) for table in self.tables for finding in table.findings)
        if self.review:
            yield from ((finding.verdict, finding.verdict not in ALARMS) for finding in self.review.findings)


@dataclass(frozen=True)
class Audit:
    documents: tuple[CheckedDocument, ...]
    file_errors: tuple[str, ...] = ()

    @property
    def verdicts(self) -> dict[str, int]:
        counts = Counter(verdict for checked in self.documents for verdict, _ in checked.judgements())
        return {verdict: counts[verdict] for verdict in (*VERDICTS_MEETING, *sorted(counts))}

    @property
    def unexpected(self) -> int:
        return sum(not as_expected for checked in self.documents for _, as_expected in checked.judgements())

    @property
    def errors(self) -> list[str]:
        return [*self.file_errors, *(str(mistake) for checked in self.documents for mistake in checked.mistakes)]

    @property
    def exit_status(self) -> int:
        return 2 if self.errors else 1 if self.unexpected else 0

    @property
    def summary(self) -> str:
        counts = ", ".join(
            f"{count} {verdict}{'s' * (verdict == 'definition' and count > 1)}"
            for verdict, count in self.verdicts.items()
            if count
        )
        if self.documents and all(checked.review and not checked.outcomes for checked in self.documents) and counts:
            links = sum(self.verdicts.values())
            return f"{links} link{'s' * (links != 1)}: {counts}."
        problems = [f"{self.unexpected} not as expected"] * bool(self.unexpected)
        problems += [f"{len(self.errors)} with bad input"] * bool(self.errors)
        return f"{counts or 'No verdicts'}: {', '.join(problems) or 'all as expected'}."


def judged(statement: Statement, answer: Result | InputError) -> Outcome | Mistake:
    if isinstance(answer, InputError):
        return Mistake(statement.label, statement.place_of(getattr(answer, "position", None)), str(answer))
    return Outcome(statement, answer)


def computed_tables(document: Document) -> Iterator["Table | Mistake"]:
    for table in document.studies.tables:
        try:
            yield table.run()
        except InputError as error:
            yield Mistake(table.label, Place(document.path), str(error))


def nothing_to_check(document: Document) -> str:
    if document.manuscript:
        return f"{document.path}: there is no displayed equation to check"
    message = f"{document.path}: there is no claim and no printed number to check"
    if document.studies.tables or document.studies.simulations:
        return f"{message}; `vsderive table` and `vsderive simulate` run its tables and simulations"
    return message


def submit(document: Document, desk: Desk) -> None:
    for entry in document.entries:
        if isinstance(entry, Statement):
            desk.ask(entry.question)


def assemble(document: Document, computed: list["Table | Mistake"], desk: Desk) -> CheckedDocument:
    entries = document.entries
    parts = [judged(entry, desk.answer(entry.question)) if isinstance(entry, Statement) else entry for entry in entries]
    return CheckedDocument(
        document,
        outcomes=tuple(part for part in parts if isinstance(part, Outcome)),
        tables=tuple(table for table in computed if not isinstance(table, Mistake)),
        mistakes=tuple(part for part in (*parts, *computed) if isinstance(part, Mistake)),
    )


def marked_formulas(document: Document) -> set[Formula]:
    return {entry.formula for entry in document.entries if isinstance(entry, Statement) and entry.formula}


def count_links(documents: Sequence[Document]) -> int:
    """The unmarked links that an audit of these has to go through."""
    return sum(len(links_of(each.manuscript, marked_formulas(each))) for each in documents if each.manuscript)


def audit_documents(
    documents: Sequence[Document], advance: Progress = lambda links: None, desk: Desk | None = None, **limits: Any
) -> Audit:
    """`limits` are the time limit and the number of jobs. The workers decide claims while the tables are computed."""
    with desk or Desk(**limits) as desk:
        for document in documents:
            submit(document, desk)
        tables = [list(computed_tables(document)) for document in documents]
        marked = [assemble(document, own, desk) for document, own in zip(documents, tables, strict=True)]
    checked = []
    for document, each in zip(documents, marked, strict=True):
        manuscript = document.manuscript
        reviewed = review(manuscript, marked_formulas(document), advance, **limits) if manuscript else None
        checked.append(replace(each, review=reviewed))
    return Audit(tuple(checked))


def audit_files(documents: Sequence[Document], errors: Sequence[str], **limits: Any) -> Audit:
    """A file that could not be read, or that has nothing to check, is an error but does not stop the others."""
    checked = audit_documents(documents, **limits).documents
    empty = [nothing_to_check(each.document) for each in checked if not (each.mistakes or list(each.judgements()))]
    return Audit(checked, (*errors, *empty))
