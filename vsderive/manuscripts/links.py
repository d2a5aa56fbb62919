"""The displays of a manuscript once they are read, and what is found about each link."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from vsderive.manuscripts.names import Usage
from vsderive.manuscripts.outline import Block, Stretch
from vsderive.manuscripts.phrases import Context
from vsderive.manuscripts.sources import Formula, Place
from vsderive.manuscripts.trees import PI, REMAINDERS, Tree
from vsderive.verify.proof import Proof

Verdict = Literal["proved", "refuted", "suspect", "supported", "undecided", "definition", "unread"]
ALARMS = ("refuted", "suspect")
SAME_ORDER = r"\asymp"
ASYMPTOTIC = ("~=", SAME_ORDER, "->", "->p", "->d")


@dataclass(eq=False)
class Link:
    """`left relation right`, whose sign is at `offset` in its formula, and which spans from `start` to `end`."""

    left: Tree | None
    relation: str
    right: Tree | None
    offset: int
    start: int
    end: int
    previous: Link | None = None  # the link that it continues
    following: Link | None = None
    defines: bool = False
    cites: tuple[str, ...] = ()
    conditions: tuple[Tree | None, ...] = ()  # None for one in words
    opener: str = ""
    explained: bool = False  # its sign has a note or a reference
    problem: str = ""  # why a side could not be read
    guesses: tuple[str, ...] = ()
    is_doubtful: bool = False  # it could be read in another way
    is_set_to_zero: bool = False  # it is written 0 = ..., and its left side is the derivative in the row above
    introduces: Tree | None = None  # a new name for what is left over, as in A = B + R_n

    @property
    def is_asymptotic(self) -> bool:
        has_remainder = any(side and side.has(*REMAINDERS) for side in (self.left, self.right))
        return has_remainder or self.relation in ASYMPTOTIC

    @property
    def pi_may_be_probability(self) -> bool:
        """It is surely 3.14... only under a root or a power, or where it is compared with a number above 1."""
        sides = [side for side in (self.left, self.right) if side]
        raised = (part for side in sides for part in side.walk() if part.kind == "power" or part.is_a("sqrt"))
        is_large = PI in sides and any(side.kind == "number" and float(side.value) > 1 for side in sides)
        return any(PI in side.walk() for side in sides) and not (is_large or any(PI in each.walk() for each in raised))

    @property
    def first(self) -> Link:
        link = self
        while link.previous:
            link = link.previous
        return link


@dataclass(eq=False)
class Display:
    """`order` is the number of its stretch. `lead` is the sentence that leads up to it."""

    formula: Formula
    order: int
    stretch: Stretch
    links: list[Link]
    faults: list[tuple[int, str]]
    read: Callable[[str], Tree | None]  # how another side would be read in its place
    labels: tuple[str, ...] = ()
    lead: str = ""
    is_conclusion: bool = False  # of a theorem
    is_supposed: bool = False  # its lead asks the reader to assume it
    explains: Display | None = None  # the display that it follows with "where"
    context: Context = field(default_factory=Context)
    usage: Usage = field(default_factory=Usage)

    @property
    def block(self) -> Block:
        return self.stretch.block


@dataclass(eq=False)
class Fact:
    """A relation that the text states. It holds if its `links` do, and is known from the stretch `order` on."""

    left: Tree
    right: Tree
    place: Place
    order: float
    block: Block
    links: tuple[Link, ...] = ()
    display: Display | None = None
    usage: Usage = field(default_factory=Usage)
    is_local: bool = False  # it belongs to one case, so only the displays next to it may use it
    until: float = math.inf  # the stretch in which the text turns to another case
    relation: str = "=="
    is_universal: bool = False  # the text says that it holds for all values

    @property
    def cases(self) -> list[Tree]:
        """Its conditions that compare one name with another, as "if x < a" does."""
        conditions = self.links[0].conditions if self.links else ()
        return [each for each in conditions if each and each.value not in ("in", "->") and len(each.free) > 1]

    def __str__(self) -> str:
        sign = {"==": "=", "~=": "≈", "<=": "≤", ">=": "≥"}.get(self.relation, self.relation)
        left = self.display.formula.with_macros(self.left.written) if self.display else self.left.written
        return f"{' '.join(left.split())[:40]} {sign} … at line {self.place.line}"


@dataclass(frozen=True)
class Mend:
    """The small edit that makes a link provable, in the author's notation."""

    kind: str
    before: str
    after: str
    side: Literal["left", "right"]
    step: int | None = None  # the line of the link that it mends, if the edit is in an equation which that link uses


@dataclass(frozen=True)
class Finding:
    """`place` is that of the relation sign. `rests_on` names the unproved equations among those that it `uses`."""

    display: Display
    link: Link | None  # None for malformed mathematics that lies in no link
    place: Place
    verdict: Verdict
    reason: str
    mend: Mend | None = None
    at: Place | None = None  # where the slip itself stands
    uses: tuple[Fact, ...] = ()
    rests_on: tuple[Fact, ...] = ()
    assumes: tuple[str, ...] = ()
    readings: tuple[str, ...] = ()
    proofs: tuple[Proof, ...] = ()
    instead: tuple[Finding, ...] = ()  # alarms on the equations that it uses, each of which would explain its failure

    @property
    def written(self) -> str:
        text = self.display.formula.text
        return text[self.link.start : self.link.end].strip() if self.link else text
