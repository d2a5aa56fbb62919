"""A document as pytest items: each claim, and each table, is checked as a document of its own."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from vsderive.documents.audit import audit_documents, nothing_to_check
from vsderive.documents.document import Document
from vsderive.documents.paths import read_document
from vsderive.documents.text_report import as_text
from vsderive.errors import InputError


class DocumentFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            document = read_document(self.path)
        except InputError as error:
            raise self.CollectError(str(error)) from error
        empty = Document(document.path)
        parts = [(entry.label or "file", replace(empty, entries=(entry,))) for entry in document.entries]
        for table in document.studies.tables:
            parts.append((table.label, replace(empty, studies=replace(empty.studies, tables=(table,)))))
        if not parts:
            raise self.CollectError(nothing_to_check(document))
        for label, part in parts:
            yield ClaimItem.from_parent(self, name=label, part=part)


class ClaimItem(pytest.Item):
    def __init__(self, *, part: Document, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.part = part

    def runtest(self) -> None:
        audit = audit_documents([self.part])
        if audit.exit_status:
            pytest.fail("\n".join([as_text(audit), *audit.errors]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        line = self.part.entries[0].place.line if self.part.entries else None
        return self.path, (line or 1) - 1, self.name
