"""The bundled audit holds, and would notice a slip."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from vsderive.documents.audit import audit_files
from vsderive.documents.paths import find_documents, read_documents
from vsderive.verify import Relation, decide_all

FILES = find_documents([Path(__file__).resolve().parents[2] / "derivations"])


def doubled(question):
    left, right = question.text.split("=" if question.latex else "==")
    return replace(question, text=f"{left} = 2 \\cdot ({right})" if question.latex else f"{left} == 2*({right})")


def is_finite_nonzero_equality(question):
    text = question.text.replace("==", "=") if isinstance(question, Relation) else ""
    return (
        text.count(" = ") == 1 and text.split(" = ")[1].strip() not in ("0", "oo") and not re.search(r"O\(|_p\(", text)
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_every_verdict_is_as_expected_and_doubling_a_side_is_refuted(path):
    audit = audit_files(*read_documents([path]), time_limit=60)
    (checked,) = audit.documents
    assert audit.errors == []
    assert [outcome.statement.label for outcome in checked.outcomes if not outcome.as_expected] == []
    assert audit.exit_status == 0

    proved = [outcome.statement for outcome in checked.outcomes if outcome.result.verdict == "proved"]
    equalities = [statement for statement in proved if is_finite_nonzero_equality(statement.question)]
    results = decide_all([doubled(statement.question) for statement in equalities], time_limit=60)
    missed = [each.label for each, result in zip(equalities, results, strict=True) if result.verdict != "refuted"]
    assert missed == []
