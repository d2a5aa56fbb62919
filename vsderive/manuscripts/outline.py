"""A manuscript's sections, theorems and proofs, cut into stretches of prose that each lead up to one display."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from vsderive.manuscripts.sources import Boundary, Formula, Mark, Piece, Prose
from vsderive.manuscripts.sources.pieces import Role

_MARKUP = re.compile(r"\\(?:emph|text[a-z]{2})\b|</?[a-z]+>|[*`]|(?<!\w)_+|_+(?!\w)")
_PART = re.compile(r"(?:^|[.:,;] |\band )(?:([1-9])|\(?([a-h]))\) ")
REFERENCE = re.compile(r"\\(?:eq|c|C|auto)?ref\s*\{([^{}]*)\}")
LABEL = re.compile(r"\\label\s*\{([^{}]*)\}|\\tag\*?\s*\{([^{}]*)\}")


@dataclass(eq=False)
class Block:
    """A theorem, a proof or the like. `end` is the number of the first stretch after it."""

    role: Role = "other"
    title: str = ""
    parent: Block | None = None
    end: int | None = None
    proof: Block | None = None
    labels: set[str] = field(default_factory=set)

    def within(self) -> list[Block]:
        """This block, and those around it."""
        return [self, *(self.parent.within() if self.parent else [])]


@dataclass(eq=False)
class Stretch:
    """In `text`, the k-th inline formula stands as ⟦k⟧. `opens` is the heading or theorem that starts here."""

    block: Block
    section: int
    opens: Boundary | None = None
    heading: int = 0  # the number of the stretch that the latest heading opened, of whatever level
    part: str = ""  # the 2 or b of the numbered part of a theorem or proof in which it ends
    text: str = ""
    inline: list[Formula] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    display: Formula | None = None


def stretches_of(pieces: tuple[Piece, ...]) -> list[Stretch]:
    outline = _Outline()
    for piece in pieces:
        stretch = outline.stretches[-1]
        if isinstance(piece, Prose):
            stretch.text += _MARKUP.sub("", piece.text.replace("``", "“")).replace("~", " ")
        elif isinstance(piece, Mark):
            stretch.marks.append(piece)
        elif isinstance(piece, Formula) and piece.inline:
            stretch.text += f"⟦{len(stretch.inline)}⟧"
            stretch.inline.append(piece)
        elif isinstance(piece, Formula):
            stretch.display = piece
            outline.start()
        elif isinstance(piece, Boundary):
            outline.cross(piece)
    outline.close_to(outline.top)
    parts: dict[Block, str] = {}
    for stretch in outline.stretches:
        stretch.text = " ".join(stretch.text.split())
        for match in _PART.finditer(stretch.text):
            parts[stretch.block] = match[1] or match[2]
        stretch.part = parts.get(stretch.block, "")
        stretch.block.labels.update(match[1] for match in LABEL.finditer(stretch.text))
    _pair_proofs(outline.stretches)
    return outline.stretches


class _Outline:
    def __init__(self) -> None:
        self.top = self.block = Block()
        self.section = self.heading = 0
        self.stretches = [Stretch(self.top, 0)]
        self.outer: list[Block | None] = []  # for each open environment, the block to return to

    def start(self, opens: Boundary | None = None) -> None:
        self.heading = len(self.stretches) if opens and opens.role == "heading" else self.heading
        self.stretches.append(Stretch(self.block, self.section, opens, self.heading))

    def close_to(self, block: Block) -> None:
        while self.block is not block and self.block.parent:
            self.block.end, self.block = len(self.stretches), self.block.parent

    def cross(self, boundary: Boundary) -> None:
        if not boundary.opens:
            if self.outer and (block := self.outer.pop()):
                self.close_to(block)
                self.start()
            return
        if boundary.level:  # a heading, or a theorem with no environment: either ends the one before it
            self.close_to(self.innermost_environment())
        else:
            self.outer.append(self.block if boundary.role != "other" and len(self.block.within()) < 20 else None)
            if not self.outer[-1]:
                return
        self.section += boundary.level in (1, 2)
        is_proof = boundary.role == "heading" and re.match(r"(?i)proofs?\b", boundary.title)
        if boundary.role != "heading" or is_proof:
            self.block = Block("proof" if is_proof else boundary.role, boundary.title, self.block)
        self.start(boundary)

    def innermost_environment(self) -> Block:
        outer = next((block for block in reversed(self.outer) if block), None)
        return next((block for block in self.block.within() if outer and block.parent is outer), self.top)


def _pair_proofs(stretches: list[Stretch]) -> None:
    """A proof is that of the theorem that its title cites, or else of the last one that has none."""
    labelled: dict[str, Block] = {}
    waiting: list[Block] = []
    for stretch in stretches:
        block = stretch.block
        if stretch.opens and block.role == "theorem":
            waiting.append(block)
            labelled |= dict.fromkeys(block.labels, block)
        elif (
            stretch.opens
            and block.role == "proof"
            and (stretch.opens.role == "proof" or stretch.opens.title == block.title)
        ):
            title = block.title + (stretch.text.partition("]")[0] if stretch.text.startswith("[") else "")
            cited = [labelled[label] for label in REFERENCE.findall(title) if label in labelled]
            is_titled = bool(re.search(r"\d|ref", title))
            for theorem in cited[:1] or ([] if is_titled else waiting[-1:]):
                theorem.proof = theorem.proof or block
                waiting = [each for each in waiting[-20:] if each is not theorem]
