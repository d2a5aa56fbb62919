"""What a derivation file or a marked paper holds, once it has been read."""

from dataclasses import dataclass, field
from pathlib import Path

from vsderive.documents.studies import Studies, read_studies
from vsderive.manuscripts.reading import Manuscript
from vsderive.manuscripts.sources import Formula, Place
from vsderive.verify import Question

# A stronger verdict meets a weaker expectation, so that a file stays green when the prover improves.
VERDICTS_MEETING = {
    "proved": {"proved"},
    "refuted": {"refuted"},
    "suspect": {"suspect", "refuted"},
    "supported": {"supported", "proved"},
    "undecided": {"undecided", "supported", "proved"},
}


@dataclass(frozen=True)
class Statement:
    """One claim, ready to be decided. `written` is the author's own text."""

    label: str
    place: Place
    written: str
    question: Question
    expected: str = "proved"
    note: str = ""
    formula: Formula | None = None  # in a paper

    def place_of(self, offset: int | None) -> Place:
        return self.formula.place_of(offset) if self.formula and offset else self.place


@dataclass(frozen=True)
class Mistake:
    """Bad input at one place. The rest of the document is still checked."""

    label: str
    place: Place
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.label}: {self.message}" if self.label else f"{self.place}: {self.message}"


@dataclass(frozen=True)
class Remark:
    """Text that the checker does not judge, such as a step that rests on an outside argument."""

    label: str
    text: str


@dataclass(frozen=True)
class Document:
    path: Path
    title: str = ""
    note: str = ""
    entries: tuple[Statement | Mistake, ...] = ()
    remarks: tuple[Remark, ...] = ()
    studies: Studies = field(default_factory=lambda: read_studies({}))
    included: frozenset[Path] = frozenset()  # the resolved paths of the other files that were read
    manuscript: Manuscript | None = None  # if its unmarked equations are to be checked
    warnings: tuple[Mistake, ...] = ()
