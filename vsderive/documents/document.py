"""What a derivation file or a marked paper holds, once it has been read."""

from dataclasses import dataclass, field
from pathlib import Path

from vsderive.documents.studies import Studies, read_studies
from vsderive.verify import Question

MOST_MEGABYTES = 5

# A stronger verdict meets a weaker expectation, so that a file stays green when the prover improves.
VERDICTS_MEETING = {
    "proved": {"proved"},
    "refuted": {"refuted"},
    "supported": {"supported", "proved"},
    "undecided": {"undecided", "supported", "proved"},
}


@dataclass(frozen=True)
class Place:
    path: Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)


@dataclass(frozen=True)
class Statement:
    """One claim, ready to be decided. `written` is the author's own text."""

    label: str
    place: Place
    written: str
    question: Question
    expected: str = "proved"
    note: str = ""
    # True where `written` is a verbatim stretch of the file, so that an offset in it gives a line.
    verbatim: bool = False

    def place_of(self, offset: int | None) -> Place:
        if not (self.verbatim and offset and self.place.line):
            return self.place
        return Place(self.place.path, self.place.line + self.written.count("\n", 0, offset))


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
