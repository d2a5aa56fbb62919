"""A reviewed manuscript as lines for a terminal, as JSON-ready data, and as annotations for GitHub Actions."""

from collections.abc import Iterator
from dataclasses import asdict
from textwrap import indent, shorten
from typing import Any

from vsderive.manuscripts.links import ALARMS, Finding
from vsderive.manuscripts.review import Review
from vsderive.manuscripts.sources import Place

MARGIN = " " * 4


def _one_line(text: str) -> str:
    return " ".join(text.split())


def finding_lines(finding: Finding, verbose: bool) -> Iterator[str]:
    place, mend = finding.at or finding.place, finding.mend
    if mend:
        side = " to its left side" * (mend.side == "left")
        step = f"the step at line {mend.step}" if mend.step else "the step"
        yield f"{place}: {finding.verdict}: {step} fails as written, and is proved after this edit{side}"
        yield f"{MARGIN}written: {_one_line(mend.before)}"
        yield f"{MARGIN}edited:  {_one_line(mend.after) or '(left out)'}"
    else:
        yield f"{place}: {finding.verdict}: {finding.reason}"
        yield MARGIN + shorten(finding.written, 200, placeholder=" …")
    for rival in finding.instead:
        if other := rival.mend:
            yield f"{MARGIN}or, at {rival.at}: {_one_line(other.after) or '(nothing)'} for {_one_line(other.before)}"
    for fact in finding.uses:
        yield f"{MARGIN}uses: {fact}{', which is not proved' * (fact in finding.rests_on)}"
    if verbose:
        yield from (f"{MARGIN}assumes: {_one_line(sentence)}" for sentence in finding.assumes)
        yield from (f"{MARGIN}read as: {reading}" for reading in finding.readings)
        yield from (indent(str(proof), MARGIN) for proof in finding.proofs)


def review_lines(review: Review, verbose: bool) -> Iterator[str]:
    for finding in review.findings if verbose else review.alarms:
        yield from finding_lines(finding, verbose)


def finding_data(finding: Finding) -> dict[str, Any]:
    link = finding.link
    return {
        "label": next(iter(finding.display.labels), "equation"),
        "file": str(finding.place.path),
        "line": finding.place.line,
        "written": finding.written,
        "continues": bool(link and link.previous),
        "verdict": finding.verdict,
        "as_expected": finding.verdict not in ALARMS,
        "reason": finding.reason,
        "alarm_line": finding.at and finding.at.line,
        "edit": finding.mend and asdict(finding.mend),
        "uses": [fact.place.line for fact in finding.uses],
        "rests_on": [fact.place.line for fact in finding.rests_on],
        "assumes": list(finding.assumes),
        "reading": "; ".join(finding.readings),
        "proofs": [proof.to_dict() for proof in finding.proofs],
    }


def annotation(level: str, place: Place, title: str, message: str) -> str:
    """A workflow command, which GitHub shows beside that line of a pull request."""

    def escaped(text: object, signs: str) -> str:
        return "".join(f"%{ord(sign):02X}" if sign in f"%\r\n{signs}" else sign for sign in str(text))

    where = f"file={escaped(place.path.as_posix(), ':,')},line={place.line or 1},title={escaped(title, ':,')}"
    return f"::{level} {where}::{escaped(message, '')}"
