"""A sequence of steps, written out as text, LaTeX or Markdown."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from sympy import Expr

from vsderive.errors import InputError
from vsderive.theory.writing.latex import LatexNotation
from vsderive.theory.writing.notation import one_root
from vsderive.theory.writing.text import TextNotation

FORMATS = ("text", "latex", "markdown")


@dataclass(frozen=True)
class Step:
    """A sentence, in which each {} takes one of `terms`, and the equations that follow it."""

    sentence: str
    terms: Sequence[Expr] = ()
    equations: Sequence[tuple[Expr, Expr]] = ()
    is_exact: bool = True
    """False if the equations hold only to the leading order."""

    def relation(self, format: str) -> str:
        return "=" if self.is_exact else "≈" if format == "text" else r"\sim"


@dataclass(frozen=True)
class Outline:
    steps: Sequence[Step]
    assumptions: Sequence[Step]
    general: bool
    means: Mapping[str, Expr] = field(default_factory=dict)

    def printer(self, format: str) -> TextNotation | LatexNotation:
        return (TextNotation if format == "text" else LatexNotation)(self.general, self.means)

    def sentence(self, step: Step, format: str) -> str:
        if format == "text":
            return step.sentence.format(*map(self.printer(format).doprint, step.terms))
        return step.sentence.format(*(f"${self.printer(format).doprint(term)}$" for term in step.terms))

    def equation(self, step: Step, left: Expr, right: Expr, format: str) -> str:
        printer = self.printer(format)
        line = f"{printer.doprint(left)} {step.relation(format)} {printer.doprint(one_root(right))}"
        return {"text": f"    {line}", "latex": rf"\[ {line} \]", "markdown": f"\n$${line}$$"}[format]

    def written(self, format: str) -> str:
        def wrapped(text: str, indent: str = "") -> str:
            return textwrap.fill(text, 110, subsequent_indent=indent) if format == "text" else text

        blocks = [
            "\n".join(
                [wrapped(self.sentence(step, format)), *(self.equation(step, *each, format) for each in step.equations)]
            )
            for step in self.steps
        ]
        items = [self.sentence(step, format) for step in self.assumptions]
        if format == "latex":
            items = [r"\begin{itemize}", *(rf"\item {item}" for item in items), r"\end{itemize}"]
        else:
            items = [""] * (format == "markdown") + [wrapped(f"- {item}", "  ") for item in items]
        return "\n\n".join([*blocks, *["\n".join(["Assumptions:", *items])] * bool(self.assumptions)])


class Explanation(str):
    """A string in the format that was asked for. It knows the other formats, and a notebook typesets it."""

    outline: Outline
    written_as: str

    def __new__(cls, outline: Outline, format: str) -> Self:
        if format not in FORMATS:
            raise InputError(f"format must be {' or '.join(map(repr, FORMATS))}, not {format!r}")
        self = super().__new__(cls, outline.written(format))
        self.outline, self.written_as = outline, format
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Explanation, (self.outline, self.written_as)

    def __repr__(self) -> str:
        return str(self)

    @property
    def text(self) -> str:
        return self.outline.written("text")

    @property
    def latex(self) -> str:
        return self.outline.written("latex")

    @property
    def assumptions(self) -> tuple[str, ...]:
        return tuple(self.outline.sentence(step, "text") for step in self.outline.assumptions)

    def _repr_markdown_(self) -> str:
        return self.outline.written("markdown")

    def _repr_latex_(self) -> str:
        return self.latex
