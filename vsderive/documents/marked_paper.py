"""Read the marked equations of a paper. docs/papers.md gives the marks."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from vsderive.documents.document import VERDICTS_MEETING, Document, Mistake, Statement
from vsderive.documents.setting import Setting
from vsderive.errors import InputError, suggestion
from vsderive.manuscripts.sources import CHECKS, Formula, Mark, Problem, Source, marked_formula, read_source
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


def statement_of(mark: Mark, formula: Formula, setting: Setting) -> Statement:
    expected, label = "proved", mark.argument
    if mark.word == "expect" or label.lower().startswith("expect"):
        expected, _, label = re.sub(r"(?i)^expect[\s=:]*", "", label).partition(" ")
        if (expected := expected.lower()) not in VERDICTS_MEETING:
            raise InputError(f"cannot expect {expected!r}. {suggestion(expected, VERDICTS_MEETING)}")
    if formula.error:
        raise InputError(formula.error)
    label = label.strip() or next(iter(LABEL.findall(formula.text)), "equation")
    question = Steps(formula.text, setting.scope, True)
    return Statement(label, formula.place, formula.text, question, expected, formula=formula)


def marked_entries(source: Source) -> Iterator[Statement | Mistake]:
    setting = Setting()
    for index, piece in enumerate(source.pieces):
        if isinstance(piece, Problem):
            yield Mistake("", piece.place, piece.message)
        elif isinstance(piece, Mark):
            try:
                if piece.word in CHECKS:
                    yield statement_of(piece, marked_formula(source.pieces, index), setting)
                else:
                    setting = setting_after(piece, setting)
            except InputError as error:
                yield Mistake("", piece.place, str(error))


def has_marks(source: Source) -> bool:
    return any(isinstance(piece, Mark) for piece in source.pieces)


def read_paper(path: Path) -> Document:
    source = read_source(path)
    if not (entries := tuple(marked_entries(source))):
        raise InputError(f"{path}: no equation is marked; put the comment `% vsderive: check` before one")
    return Document(path, entries=entries, included=source.included)
