"""What a manuscript is made of."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from vsderive.language import Macro
from vsderive.language.latex.macros import expand_macros

Role = Literal["heading", "theorem", "proof", "definition", "aside", "other"]


@dataclass(frozen=True)
class Place:
    path: Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else str(self.path)


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True, eq=False)
class Formula:
    """`text` has the author's macros written out, and `lines` holds the file's line for each of its own."""

    path: Path
    lines: tuple[int, ...]
    text: str
    inline: bool
    macros: Mapping[str, Macro] = field(default_factory=dict)  # those that it uses
    error: str = ""

    @property
    def place(self) -> Place:
        return self.place_of(0)

    def with_macros(self, part: str) -> str:
        """A part of the text on one line, with the author's macros put back as far as they have no arguments."""
        part = f" {' '.join(part.split())} "
        bodies = {
            command: " ".join(macro.body.split()) for command, macro in self.macros.items() if not macro.arguments
        }
        for command in sorted(bodies, key=lambda command: -len(bodies[command])):
            if "\\" in bodies[command]:
                part = re.sub(rf" ?{re.escape(bodies[command])}(?: (?![A-Za-z]))?(?![A-Za-z])", lambda _: command, part)  # noqa: B023
        return part.strip()

    def without_macros(self, part: str) -> str:
        return expand_macros(part, {command: macro for command, macro in self.macros.items() if not macro.arguments})

    def place_of(self, offset: int) -> Place:
        return Place(self.path, self.lines[min(self.text.count("\n", 0, offset), len(self.lines) - 1)])


@dataclass(frozen=True)
class Mark:
    """As in `% vsderive: declare x: real`. `within` is the formula that it is in, or ends a line with."""

    place: Place
    word: str
    argument: str
    macros: Mapping[str, Macro] = field(default_factory=dict)  # those that its argument uses
    within: Formula | None = None


@dataclass(frozen=True)
class Boundary:
    """A heading, or where an environment opens or closes. A heading of `level` 1 is a chapter's."""

    role: Role
    title: str = ""
    opens: bool = True
    level: int = 0


@dataclass(frozen=True)
class Problem:
    """A part that could not be read. One that `hides_equations` is an error even in a manuscript with no marks."""

    place: Place
    message: str
    hides_equations: bool = True


Piece = Prose | Formula | Mark | Boundary | Problem


@dataclass(frozen=True)
class Source:
    """`included` has the resolved path of every other file that was read."""

    path: Path
    title: str
    pieces: tuple[Piece, ...]
    included: frozenset[Path]
