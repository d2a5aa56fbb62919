"""A finished table: its cells, the digits that they may show, and its formats."""

import csv
import io
import math
import re
import textwrap
import unicodedata
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vsderive.errors import InputError, suggestion
from vsderive.output import inert

if TYPE_CHECKING:
    from pandas import DataFrame

FORMATS = ("text", "csv", "markdown", "latex")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_LATEX = {c: "\\" + c for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "<": "$<$",
    ">": "$>$",
    "−": "$-$",
    "∞": r"$\infty$",
    "→": r"$\to$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "∫": r"$\int$",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


@dataclass(frozen=True)
class Cell:
    """What is shown, and for a number its value and the bound on its error."""

    text: str
    value: float | None = None
    error: float = 0.0

    @classmethod
    def bounded(cls, value: float, error: float, digits: int = 6) -> "Cell":
        """At most `digits` digits, and only so many that the last is off by at most one."""
        if math.isinf(value) or value == error == 0:
            return cls({0: "0", math.inf: "∞", -math.inf: "-∞"}[value], value, error)
        if error >= abs(value):
            return cls(f"0 ± {2 * error:.1g}", value, error)
        magnitude = math.floor(math.log10(abs(value)))
        supported = magnitude + 1 - math.ceil(math.log10(2 * error)) if error else digits
        if supported < 1:
            return cls(f"{value:.2g} ± {error:.2g}", value, error)
        return cls(f"{value:#.{min(digits, supported, 15)}g}".replace(".e", "e").rstrip("."), value, error)

    @classmethod
    def label(cls, setting: Any) -> "Cell":
        if isinstance(setting, dict):
            return cls(", ".join(f"{key} in {cls.label(value).text}" for key, value in setting.items()))
        if isinstance(setting, list | tuple):
            return cls(f"({', '.join(cls.label(item).text for item in setting)})")
        number = isinstance(setting, int | float) and not isinstance(setting, bool)
        return cls(str(setting), setting if number else None)


@dataclass(frozen=True)
class Finding:
    """How some printed numbers compare with the computed ones."""

    label: str
    verdict: str
    expected: str
    reason: str

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expected


@dataclass(frozen=True, repr=False)
class Table:
    title: str
    columns: tuple[str, ...]
    cells: tuple[tuple[Cell, ...], ...]
    note: str = ""
    remarks: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    failures: int = 0  # replications, in the table of a simulation

    @property
    def rows(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(cell.text for cell in row) for row in self.cells)

    def render(self, format: str = "text") -> str:
        """The table as "text", "csv", "markdown" or "latex" (which needs the booktabs package)."""
        grid = [[_one_line(text) for text in row] for row in (self.columns, *self.rows)]
        return getattr(self, f"_{read_format(format)}")(grid)

    def to_frame(self) -> "DataFrame":
        """Numbers as floats with all their digits, and NaN where there is none. Labels stay text."""
        from pandas import DataFrame

        def entry(cell: Cell) -> Any:
            return cell.value if cell.value is not None else cell.text or math.nan

        return DataFrame([list(map(entry, row)) for row in self.cells], columns=list(self.columns))

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")

    def _numeric(self) -> list[bool]:
        columns = zip(*self.cells, strict=True)
        return [all(c.value is not None or _NUMBER.fullmatch(c.text or "0") for c in cells) for cells in columns]

    def _padded(self, grid: list[list[str]]) -> list[list[str]]:
        widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
        layout = list(zip(widths, self._numeric(), strict=True))
        return [
            [
                text.rjust(width) if right else text.ljust(width)
                for text, (width, right) in zip(row, layout, strict=True)
            ]
            for row in grid
        ]

    def _notes(self) -> list[str]:
        return [_one_line(text) for text in (self.note, *self.remarks) if text]

    def _text(self, grid: list[list[str]]) -> str:
        head, *body = self._padded(grid)
        lines = ["  ".join(row).rstrip() for row in (head, ["-" * len(text) for text in head], *body)]
        notes = [textwrap.fill(note, 100) for note in self._notes()]
        return "\n".join(filter(None, [_one_line(self.title), *lines, *notes]))

    def _csv(self, grid: list[list[str]]) -> str:
        def field(text: str, cell: Cell) -> str:
            if cell.value is None or math.isfinite(cell.value):
                return inert(text)
            return "" if math.isnan(cell.value) else str(cell.value)

        stream = io.StringIO()
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(inert, grid[0]))
        writer.writerows(map(field, texts, cells) for texts, cells in zip(grid[1:], self.cells, strict=True))
        return stream.getvalue().rstrip("\n")

    def _markdown(self, grid: list[list[str]]) -> str:
        head, *body = self._padded([list(map(_markdown_text, row)) for row in grid])
        rule = ["-" * (len(text) - 1) + "-:"[right] for text, right in zip(head, self._numeric(), strict=True)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
        title = f"**{_markdown_text(_one_line(self.title))}**" if self.title.strip() else ""
        return "\n\n".join(filter(None, [title, table, *map(_markdown_text, self._notes())]))

    def _latex(self, grid: list[list[str]]) -> str:
        head, *body = (" & ".join(row) + r" \\" for row in self._padded([list(map(_latex_text, r)) for r in grid]))
        caption = [rf"\caption{{{_latex_text(_one_line(self.title))}}}"] if self.title.strip() else []
        begin = rf"\begin{{tabular}}{{{''.join('lr'[right] for right in self._numeric())}}}"
        tabular = [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        notes = [rf"\par\smallskip{{\footnotesize {_latex_text(note)}\par}}" for note in self._notes()]
        return "\n".join([r"\begin{table}", r"\centering", *caption, *tabular, *notes, r"\end{table}"])


def read_format(format: str) -> str:
    if str(format).lower() not in FORMATS:
        raise InputError(f"unknown format {format!r}. {suggestion(str(format), FORMATS)}")
    return format.lower()


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", text)


def _latex_text(text: str) -> str:
    if _NUMBER.fullmatch(text):
        digits, _, exponent = text.lower().partition("e")
        return rf"${digits}\times10^{{{int(exponent)}}}$" if exponent else f"${digits}$" if "-" in digits else digits
    return "".join(map(_latex_character, text))


def _latex_character(character: str) -> str:
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return rf"$\{name if character.islower() else name.title()}$"
    position, _, code = unicodedata.decomposition(character).partition(" ")
    if position in ("<sub>", "<super>") and chr(int(code.split()[0], 16)).isalnum():
        return f"${'_' if position == '<sub>' else '^'}{{{unicodedata.normalize('NFKC', character)}}}$"
    return _LATEX.get(character, character)
