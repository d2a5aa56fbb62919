"""Read the marked equations of a paper. docs/papers.md gives the marks."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from vsderive.documents.document import VERDICTS_MEETING, Document, Mistake, Statement
from vsderive.documents.setting import Setting
from vsderive.errors import InputError, suggestion
from vsderive.language import expand_macros
from vsderive.language.latex.equations import parse_latex
from vsderive.language.tree import spell
from vsderive.manuscripts.overrides import declarations_of, is_latex, names_and_text, plain_name
from vsderive.manuscripts.reading import read_manuscript
from vsderive.manuscripts.sources import CHECKS, Formula, Mark, Problem, Source, marked_formula, read_source
from vsderive.verify import Steps

SETTING_WORDS = ("declare", "define", "assume", "use")
WORDS = (*CHECKS, *SETTING_WORDS)
LABEL = re.compile(r"\\(?:label|tag\*?)\s*\{([^{}]*\w[^{}]*)\}")


def as_text(mark: Mark, formula: str, setting: Setting) -> str:
    """A formula of a mark in the text syntax. It may be written in the paper's own LaTeX."""
    if not is_latex(mark.argument):
        return formula
    return spell(parse_latex(expand_macros(formula.replace("$", " "), mark.macros), setting.scope))


def setting_after(mark: Mark, setting: Setting) -> Setting:
    if mark.word == "declare":
        return setting.extended(declarations_of(mark), {}, ())
    if mark.word == "define":
        name, formula = names_and_text(mark, "V = sigma2(x)/f(x)")
        parameters = dict.fromkeys(re.findall(r"\w+", plain_name(name).partition("(")[2]), "real")
        formula = as_text(mark, formula, setting.extended(parameters, {}, ()) if is_latex(mark.argument) else setting)
        return setting.extended({}, {plain_name(name): formula}, ())
    if mark.word == "assume":
        return setting.extended({}, {}, (as_text(mark, mark.argument, setting),))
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


def read_paper(path: Path, everything: bool = False) -> Document:
    """With no marked equation, or with `everything`, the unmarked ones are checked too."""
    source = read_source(path)
    is_marked = any(isinstance(piece, Mark) and piece.word not in SETTING_WORDS for piece in source.pieces)
    document = Document(path, entries=tuple(marked_entries(source)) if is_marked else (), included=source.included)
    if is_marked and not everything:
        return document
    manuscript = read_manuscript(source)
    if not is_marked:
        problems = [*(piece for piece in source.pieces if isinstance(piece, Problem)), *manuscript.problems]
        mistakes = {
            kind: tuple(Mistake("", p.place, p.message) for p in problems if p.hides_equations == kind)
            for kind in (True, False)
        }
        document = replace(document, entries=mistakes[True], warnings=mistakes[False])
    return replace(document, title=source.title, manuscript=manuscript)
