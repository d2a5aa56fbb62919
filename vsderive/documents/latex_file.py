"""Read the marked equations of a LaTeX paper. docs/papers.md gives the marks."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from vsderive.documents.document import MOST_MEGABYTES, VERDICTS_MEETING, Document, Mistake, Place, Statement
from vsderive.documents.latex_source import CHECKS, LatexSource, Mark
from vsderive.documents.setting import Setting
from vsderive.errors import InputError, suggestion
from vsderive.language import Macro, expand_macros, read_macros
from vsderive.text_files import read_text
from vsderive.verify import Steps

WORDS = (*CHECKS, "declare", "define", "assume", "use")
LABEL = re.compile(r"\\(?:label|tag\*?)\s*\{([^{}]*\w[^{}]*)\}")
# The two parts of `x, y: real` or `g(t) = t**2`.
NAMES_AND_TEXT = re.compile(r"([^:=]+?)\s*(?::=|[:=])\s*(.+)")


def names_and_text(mark: Mark, example: str) -> tuple[str, str]:
    parts = NAMES_AND_TEXT.fullmatch(mark.argument)
    if not parts:
        raise InputError(f"write this as in `% vsderive: {mark.word} {example}`")
    return parts[1], parts[2].strip("\"'")


def plain_name(name: str) -> str:
    r"""`\mu_{2}` as mu_2, and `\hat f` as fhat, which is how formulas are read."""
    return re.sub(r"[\\{}$\s]", "", re.sub(r"\\(hat|bar|tilde)\s*\{?\s*\\?([A-Za-z]+)", r"\2\1", name))


def setting_after(mark: Mark, setting: Setting) -> Setting:
    if mark.word == "declare":
        names, kind = names_and_text(mark, "x, y: real")
        return setting.extended({plain_name(name): kind for name in names.split(",")}, {}, ())
    if mark.word == "define":
        name, formula = names_and_text(mark, "V = sigma2(x)/f(x)")
        return setting.extended({}, {plain_name(name): formula}, ())
    if mark.word == "assume":
        return setting.extended({}, {}, (mark.argument,))
    if mark.word == "use":
        try:
            return setting.using(tomllib.loads(mark.argument))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError('write this as in `% vsderive: use nw = { estimator = "nadaraya-watson" }`') from error
    raise InputError(f"unknown mark {mark.word!r}. {suggestion(mark.word, WORDS)}")


@dataclass
class PaperReader:
    """Reads from top to bottom, through `\\input`, with the names and macros met so far."""

    folder: Path
    setting: Setting = field(default_factory=Setting)
    macros: dict[str, Macro] = field(default_factory=dict)
    visited: set[Path] = field(default_factory=set)

    def entries(self, path: Path) -> Iterator[Statement | Mistake]:
        self.visited.add(path.resolve())
        source = LatexSource(read_text(path, MOST_MEGABYTES), self.macros)
        read_to = 0
        for mark in sorted([*source.marks, *source.inclusions], key=lambda mark: mark.offset):
            try:
                self.macros |= read_macros(source.code[read_to : mark.offset])
                read_to = mark.offset
                if mark in source.inclusions:
                    yield from self.included(mark.argument)
                elif mark.word in CHECKS:
                    yield self.statement(mark, source, path)
                else:
                    self.setting = setting_after(mark, self.setting)
            except InputError as error:
                yield Mistake("", Place(path, source.line_at(mark.offset)), str(error))
        with suppress(InputError):  # a package may define things in ways that only TeX can read
            self.macros |= read_macros(source.code[read_to:])

    def included(self, name: str) -> Iterator[Statement | Mistake]:
        path = self.folder / name
        # A file that is not here may be one of TeX's own, or a figure.
        if path.is_file() and path.resolve() not in self.visited:
            yield from self.entries(path)

    def statement(self, mark: Mark, source: LatexSource, path: Path) -> Statement:
        expected, label = "proved", mark.argument
        if mark.word == "expect" or label.lower().startswith("expect"):
            expected, _, label = re.sub(r"(?i)^expect[\s=:]*", "", label).partition(" ")
            if (expected := expected.lower()) not in VERDICTS_MEETING:
                raise InputError(f"cannot expect {expected!r}. {suggestion(expected, VERDICTS_MEETING)}")
        formula = source.formula_marked_at(mark.offset)
        if formula is None or formula.end is None:
            raise InputError("no formula follows this mark" if formula is None else "the formula is never closed")
        body = source.code[formula.start : formula.end]
        text = expand_macros(body.strip(), self.macros)
        place = Place(path, source.line_at(formula.end - len(body.lstrip())))
        label = label.strip() or next(iter(LABEL.findall(body)), "equation")
        return Statement(label, place, text, Steps(text, self.setting.scope, True), expected, verbatim=True)


def has_marks(path: Path) -> bool:
    return bool(LatexSource(read_text(path, MOST_MEGABYTES)).marks)


def read_latex_file(path: Path) -> Document:
    entries = tuple(PaperReader(path.parent).entries(path))
    if not entries:
        raise InputError(f"{path}: no equation is marked; put the comment `% vsderive: check` before one")
    return Document(path, entries=entries)
