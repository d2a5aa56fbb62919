"""Find the marks and the formulas in a LaTeX source, by their offsets."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from vsderive.errors import InputError
from vsderive.language import Macro

ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math|dmath|IEEEeqnarray"
# One scan from left to right, so that \%, \\[2pt] and a % in verbatim text are taken for what they are.
COMMENT = re.compile(
    r"\\begin\{(verbatim\*?|lstlisting|minted|comment)\}.*?(?:\\end\{\1\}|\Z)|\\verb\*?(\S)[^\n]*?\2"
    r"|^[ \t]*\\iffalse\b(?:(?!\\if[a-z@]|\\else\b).)*?\\fi\b|(?P<escape>\\.)|(?P<comment>%[^\n]*)",
    re.S | re.M,
)
COMMAND = r"\\(?:[A-Za-z]+|.)"
OPENING = re.compile(
    rf"\\begin\s*\{{((?:(?=(alignat|IEEE))|)(?:{ENVIRONMENTS})\*?)\}}(?(2)\s*\{{[^{{}}]*\}})|\$\$?|{COMMAND}"
)
CLOSINGS = {"$$": "$$", "$": "$", r"\[": r"\]", r"\(": r"\)"}
ANY_CLOSING = re.compile(rf"\\end\s*\{{[^{{}}]*\}}|\$\$|{COMMAND}", re.S)
INLINE_CLOSING = re.compile(r"\$|\\.", re.S)
PARAGRAPH = re.compile(r"\n[ \t]*\n")
CHECKS = ("check", "expect")
MARK = re.compile(r"%+\s*vsderive\b\s*(?::|(?=(?:check|expect|declare|define|assume|use)\b))\s*(\w*)\s*(.*)", re.I)
INCLUSION = re.compile(r"\\(input|include|subfile|usepackage)\s*(?:\[[^\]]*\]\s*)?\{([^{}]+)\}")
RELATION = re.compile(r"[=<>≤≥]|\\[lg]e(?:q|qslant)?\b|\\equiv\b")


@dataclass(frozen=True)
class Mark:
    """A comment such as `% vsderive: declare x: real`, or an `\\input`, whose argument is a file name."""

    offset: int
    word: str
    argument: str


@dataclass(frozen=True)
class Formula:
    """The body lies between `start` and `end`. A formula that is never closed has no end."""

    start: int
    end: int | None
    inline: bool


@dataclass(frozen=True)
class LatexSource:
    text: str
    macros: Mapping[str, Macro] = field(default_factory=dict)  # looked at when the first formula is asked for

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
        return [
            Mark(match.start(), "input", name.strip().removesuffix(".tex") + (".sty" if match[1][0] == "u" else ".tex"))
            for match in INCLUSION.finditer(self.code)
            for name in match[2].split(",")
        ]

    @cached_property
    def formulas(self) -> list[Formula]:
        # The preamble's macros may hold halves of environments.
        position, formulas = max(0, self.code.find(r"\begin{document}")), []
        while found := OPENING.search(self.code, position):
            position, opening = found.end(), OPENING.fullmatch(self._meaning(found[0]))
            closing = opening and (rf"\end{{{opening[1]}}}" if opening[1] else CLOSINGS.get(opening[0]))
            if not closing:
                continue
            parts = (ANY_CLOSING if closing != "$" else INLINE_CLOSING).finditer(self.code, position)
            end = next((part for part in parts if self._meaning(part[0]).replace(" ", "") == closing), None)
            formulas.append(Formula(position, end.start() if end else None, closing in ("$", r"\)")))
            position = end.end() if end else len(self.code)
        return formulas

    def _meaning(self, command: str) -> str:
        r"""What a short form such as \be stands for."""
        return self.macros[command].body.strip() if command in self.macros else command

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
        return self._formula_after(offset, self.formulas[index:])

    def _formula_after(self, offset: int, formulas: list[Formula]) -> Formula | None:
        """Symbols named in the sentence that leads up to a formula are passed over."""
        stop = next(
            (mark.offset for mark in self.marks if mark.offset > offset and mark.word in CHECKS), len(self.code)
        )
        within = list(takewhile(lambda formula: formula.start < stop, formulas))
        stated = [f for f in within if not f.inline or RELATION.search(self.code[f.start : f.end])] or within
        display = next((formula for formula in stated if not formula.inline), None)
        if display and stated[0].inline and not PARAGRAPH.search(self.text, stated[0].start, display.start):
            raise InputError(
                "this mark could be for the formula in the text or for the display after it; "
                "put it just before the display, or at the end of the line that the formula ends"
            )
        return stated[0] if stated else None
