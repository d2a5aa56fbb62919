"""Find the marks and the formulas in a LaTeX source, by their offsets."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property

ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math"
# One scan from left to right, so that \%, \\[2pt] and a % in verbatim text are taken for what they are.
COMMENT = re.compile(
    r"\\begin\{(verbatim\*?|lstlisting|minted|comment)\}.*?(?:\\end\{\1\}|\Z)|\\verb\*?(\S)[^\n]*?\2"
    r"|(?P<escape>\\.)|(?P<comment>%[^\n]*)",
    re.S,
)
OPENING = re.compile(
    rf"\\begin\s*\{{((?:{ENVIRONMENTS})\*?)\}}(?:(?<=alignat\}})\{{\d+\}}|(?<=alignat\*\}})\{{\d+\}})?|\$\$?|\\."
)
CLOSINGS = {"$$": r"\$\$", "$": r"\$", r"\[": r"\\\]", r"\(": r"\\\)"}
MARK = re.compile(r"%+\s*vsderive\b\s*(?::|(?=(?:check|expect|declare|define|assume|use)\b))\s*(\w*)\s*(.*)", re.I)
INCLUSION = re.compile(r"\\(?:input|include)\s*\{([^{}]+)\}")


@dataclass(frozen=True)
class Mark:
    """A comment such as `% vsderive: declare x: real`, or an `\\input`, which has the word "input"."""

    offset: int
    word: str
    argument: str


@dataclass(frozen=True)
class Formula:
    """The body lies between `start` and `end`. A formula that is never closed has no end."""

    start: int
    end: int | None


@dataclass(frozen=True)
class LatexSource:
    text: str

    @cached_property
    def code(self) -> str:
        """The text with its comments and verbatim parts blanked, so that every offset stays."""
        return COMMENT.sub(lambda part: part[0] if part["escape"] else re.sub(r"[^\n]", " ", part[0]), self.text)

    @cached_property
    def marks(self) -> list[Mark]:
        comments = (part for part in COMMENT.finditer(self.text) if part["comment"])
        matches = ((comment.start(), MARK.match(comment[0])) for comment in comments)
        return [Mark(offset, mark[1].lower(), mark[2].strip()) for offset, mark in matches if mark]

    @cached_property
    def inclusions(self) -> list[Mark]:
        return [Mark(match.start(), "input", match[1].strip()) for match in INCLUSION.finditer(self.code)]

    @cached_property
    def formulas(self) -> list[Formula]:
        # The preamble's macros may hold halves of environments.
        position, formulas = max(0, self.code.find(r"\begin{document}")), []
        while opening := OPENING.search(self.code, position):
            position = opening.end()
            closing = rf"\\end\s*\{{{re.escape(opening[1])}\}}" if opening[1] else CLOSINGS.get(opening[0])
            if closing is None:
                continue
            parts = re.compile(rf"({closing})|\\.", re.S).finditer(self.code, position)
            end = next((part for part in parts if part[1]), None)
            formulas.append(Formula(position, end.start() if end else None))
            position = end.end() if end else len(self.code)
        return formulas

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def formula_marked_at(self, offset: int) -> Formula | None:
        """The formula that the mark stands in; else the last that ends on its line; else the next."""
        index = bisect_right(self.formulas, offset, key=lambda formula: formula.start)
        if index:
            last = self.formulas[index - 1]
            if last.end is None or last.end > offset or self.line_at(last.end) == self.line_at(offset):
                return last
        return self.formulas[index] if index < len(self.formulas) else None
