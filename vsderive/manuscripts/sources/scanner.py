"""Read a manuscript as TeX would, far enough to find its formulas, its marks and its parts."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from vsderive.errors import InputError
from vsderive.language import FormulaError, Macro, expand_macros
from vsderive.language.latex.macros import called, definition_at, read_argument
from vsderive.manuscripts.sources import inclusions
from vsderive.manuscripts.sources.declarations import HANDLERS, environment_names
from vsderive.manuscripts.sources.environments import DISPLAY_ARGUMENTS, DISPLAYS, HEADINGS, role_of
from vsderive.manuscripts.sources.formats import MARK_NUMBER, Code, read_code
from vsderive.manuscripts.sources.pieces import Boundary, Formula, Mark, Piece, Place, Problem, Prose, Source
from vsderive.manuscripts.sources.state import State

MOST_FILES = 2_000
MOST_EXPANSIONS = 500  # with no progress in the file's own text
_TOKEN = re.compile(
    rf"{MARK_NUMBER.pattern}|\\(?:begin|end)\s*\{{\s*(?P<environment>[^{{}}\s]*)\s*\}}"
    r"|\\(?:[A-Za-z@]+|.)|\$\$?|[{}]|\n[ \t]*(?=\n)",
    re.S,
)
# A macro with one of these in it can do more than typeset, so the scanner has to look inside it.
_ACTIVE = re.compile(
    r"[$\0]|\\[\[\]()]|\\(?:begin|end|if|else|fi|let|[gex]?def|(?:re)?newcommand|[be]group|ensuremath|toggle|set(?:bool|toggle)"
    rf"|{'|'.join(command[1:] for command in sorted(inclusions.COMMANDS))})"
)
_CLOSINGS = {"$$": "$$", "$": "$", r"\[": r"\]", r"\(": r"\)"}
# In Markdown a lone dollar, or the first of two prices, opens no formula.
_MARKDOWN_INLINE = re.compile(r"(?!\d[^$]*\s\$)(?:[^$\\\n]|\\.|\n(?![ \t]*\n))+\$(?!\d)")


def read_source(path: Path) -> Source:
    reading = _Reading()
    code = read_code(path)
    _Scanner(reading, code, (path.parent,)).run()
    return Source(path, code.title or reading.title, tuple(reading.pieces), frozenset(reading.included))


@dataclass
class _Reading:
    """What the files of one manuscript share."""

    state: State = field(default_factory=State)
    pieces: list[Piece] = field(default_factory=list)
    included: list[Path] = field(default_factory=list)
    open_files: list[Path] = field(default_factory=list)
    title: str = ""
    in_preamble: bool = False


@dataclass
class _OpenFormula:
    closing: str
    row: int
    depth: int = 0  # of braces
    marks: list[Mark] = field(default_factory=list)


class _Scanner:
    """It reads one file. `kept` gathers the text of the prose or the formula that it is in."""

    def __init__(self, reading: _Reading, code: Code, folders: tuple[Path, ...], is_package: bool = False) -> None:
        self.reading, self.state, self.code, self.folders = reading, reading.state, code, folders
        self.is_package = is_package
        self.text, self.position, self.row = code.text, 0, 0
        self.kept: list[str] = []
        self.formula: _OpenFormula | None = None
        self.last_formula: tuple[Formula, int] | None = None  # with the row that it ends on
        self.unread, self.expansions = len(code.text), 0
        self.previous = ""

    @property
    def place(self) -> Place:
        return Place(self.code.path, self.code.line(self.row))

    def run(self) -> None:
        self.reading.open_files.append(self.code.path.resolve())
        while token := _TOKEN.search(self.text, self.position):
            self.advance(token.start(), keep=not self.state.is_skipping)
            try:
                if not self.conditional(token):
                    self.read(token)
            except InputError as error:
                if not self.is_package:  # a package may define things in ways that only TeX can read
                    self.add(Problem(self.place, getattr(error, "message", str(error)), hides_equations=False))
                self.advance(max(token.end(), self.position))
            self.previous = token[0]
        self.advance(len(self.text), keep=not self.state.is_skipping)
        self.close_formula("the formula is never closed")
        self.add()
        self.reading.open_files.pop()

    def advance(self, end: int, keep: bool = False) -> None:
        passed = self.text[self.position : end]
        breaks = passed.count("\n")
        self.kept.append(passed if keep else "\f\n" * breaks)
        self.position, self.row = end, self.row + breaks

    def splice(self, new: str, end: int) -> None:
        """Go on with `new` in place of the text up to `end`."""
        unread = len(self.text) - end
        self.expansions = 0 if unread < self.unread else self.expansions + 1
        self.unread = min(unread, self.unread)
        if self.expansions > MOST_EXPANSIONS:
            self.advance(len(self.text) - self.unread)
            raise InputError("the macro here never finishes expanding. Does it use itself?")
        lost = self.text.count("\n", self.position, end) - new.count("\n")
        self.text, self.position = new + "\f\n" * lost + self.text[end:], 0

    def add(self, *pieces: Piece) -> None:
        if not self.formula:
            if (prose := "".join(self.kept)) and not self.is_package and not self.reading.in_preamble:
                self.reading.pieces.append(Prose(prose))
            self.kept = []
        self.reading.pieces += pieces

    def conditional(self, token: re.Match[str]) -> bool:
        """Whether the token is part of a conditional, or lies in a branch that is not taken."""
        state, command, end = self.state, token[0], token.end()
        if command == r"\fi" and state.branches:
            state.branches.pop()
        elif command == r"\else" and state.branches:
            state.switch_branch()
        elif self.code.is_markdown or command in HANDLERS or not state.is_conditional(command, self.text, end):
            if not state.is_skipping:
                return False
        elif not (state.is_skipping and self.previous == r"\newif"):
            truth, end = state.truth(command, self.text, end, in_math=bool(self.formula))
            state.branches.append(truth if truth is None else truth != (self.previous == r"\unless"))
            if truth is None and self.formula and not state.is_skipping:
                self.kept.append(command + " ")  # no parser reads this, so neither branch is taken for the formula
        self.advance(end)
        return True

    def read(self, token: re.Match[str]) -> None:
        command, end = token[0], token.end()
        if token[1]:
            self.mark(*self.code.marks[int(token[1])])
        elif command in self.state.macros and self.is_active(command):
            return self.splice(*self.expansion(self.state.macros[command], end))
        elif command in HANDLERS:
            new, end = HANDLERS[command](self.state, self.text, end)
            if new:
                return self.splice(new, end)
        elif found := definition_at(self.text, token.start(), self.state.macros):
            is_global = self.code.is_markdown or command in (r"\gdef", r"\xdef") or self.previous == r"\global"
            for name, macro in found[0].items():
                self.state.define(name, macro, is_global, is_renewal=command.lower().startswith(r"\renew"))
            end = found[1]
        elif command in inclusions.COMMANDS:
            return self.include(command, end)
        elif not self.is_package:
            return self.in_formula(token, self.formula) if self.formula else self.in_prose(token)
        elif command in ("{", "}"):
            self.group(command == "{")
        return self.advance(end)

    def is_active(self, command: str) -> bool:
        used = self.state.used_by(command).values()
        return not any(macro.doubt or "@" in macro.body for macro in used) and (
            any(_ACTIVE.search(macro.body) for macro in used)
        )

    def expansion(self, macro: Macro, position: int) -> tuple[str, int]:
        body, end = called(macro, self.text, position)
        # What \let saved must not be taken for the command that has since been redefined.
        if macro.final and macro.body in self.state.macros:
            body = {r"\[": r"\begin{displaymath}", r"\]": r"\end{displaymath}"}.get(macro.body, "")
        return body, end

    def mark(self, word: str, argument: str) -> None:
        mark = Mark(self.place, word, argument, self.state.used_by(argument))
        if self.formula:
            self.formula.marks.append(mark)
        elif self.last_formula and self.last_formula[1] == self.row:
            self.add(replace(mark, within=self.last_formula[0]))
        else:
            self.add(mark)

    def group(self, opens: bool) -> None:
        if opens:
            self.state.groups.append({})
        else:
            self.state.close_group()

    def include(self, command: str, position: int) -> None:
        found, end = inclusions.read_inclusions(command, self.text, position, self.state, self.folders)
        reading, place = self.reading, self.place
        reading.in_preamble |= command == r"\documentclass"
        self.advance(end)
        for file in found:
            if file.missing:
                if not self.is_package:
                    self.add(Problem(place, file.missing, hides_equations=not reading.in_preamble))
                continue
            path = file.path.resolve()
            if path in reading.open_files or (file.is_package and path in reading.included):
                continue
            try:
                if len(reading.included) >= MOST_FILES or len(reading.open_files) > 40:
                    raise InputError(f"a manuscript may include at most {MOST_FILES:,} files, 40 deep")
                reading.included.append(path)
                code = read_code(file.path)
            except InputError as error:
                self.add(Problem(place, str(error)))
                continue
            if self.formula:  # its rows count as the line that includes them
                self.kept.append(MARK_NUMBER.sub("", code.text).replace("\n", " "))
                self.formula.marks += [Mark(place, *mark) for mark in code.marks]
            else:
                self.add()
                _Scanner(reading, code, file.folders, self.is_package or file.is_package).run()

    def in_prose(self, token: re.Match[str]) -> None:
        command, end = token[0], token.end()
        if token["environment"] is not None:
            return self.environment(token["environment"], command.startswith(r"\begin"), end)
        is_price = command == "$" and self.code.is_markdown and not _MARKDOWN_INLINE.match(self.text, end)
        if command in _CLOSINGS and not is_price:
            return self.open_formula(_CLOSINGS[command], end)
        if command == r"\ensuremath":
            body, end = read_argument(self.text, end)
            return self.splice(rf"\({body}\)", end)
        if command in (*HEADINGS, r"\leadword", r"\title"):
            options = re.compile(r"\*?\s*(?:\[[^\]]*\])?").match(self.text, end)
            title, end = read_argument(self.text, options.end() if options else end)
            title = " ".join(MARK_NUMBER.sub("", title).split())
            if command == r"\title":
                self.reading.title = title
            elif command in HEADINGS:
                self.add(Boundary("heading", title, level=HEADINGS[command]))
            else:  # a theorem or proof with no environment, which lasts until the next part
                self.add(Boundary(role_of(title), title.capitalize(), level=-1))
            return self.advance(end)
        if command in ("{", "}", r"\begingroup", r"\endgroup", r"\bgroup", r"\egroup"):
            self.group(command in ("{", r"\begingroup", r"\bgroup"))
        elif command == r"\endinput":
            return self.advance(len(self.text))
        return self.advance(end, keep=True)

    def environment(self, name: str, opens: bool, end: int) -> None:
        if name == "document":
            self.add()
            self.reading.in_preamble = False
            self.state.branches.clear()
            is_over = not opens and not MARK_NUMBER.search(self.text, end)
            return self.advance(len(self.text) if is_over else end)
        if DISPLAYS.fullmatch(name):
            pattern = DISPLAY_ARGUMENTS.get(name.strip("x*"))
            arguments = pattern and pattern.match(self.text, end)
            closing = environment_names(name)[1]
            return self.open_formula(closing, arguments.end() if arguments else end) if opens else self.advance(end)
        title = self.state.macros.get(rf"\title{{{name}}}", Macro(name.rstrip("*").capitalize())).body
        role = role_of(name) if role_of(title) == "other" else role_of(title)
        own = self.state.macros.get(environment_names(name)[not opens])
        if opens or not own:
            self.add(Boundary(role, title, opens))
            self.group(opens)
        if not own:
            return self.advance(end)
        body, end = called(own, self.text, end)
        # The closing code runs inside the group, which a nameless environment then ends.
        return self.splice(("" if "@" in body else body) + r"\end{}" * (not opens), end)

    def open_formula(self, closing: str, end: int) -> None:
        self.advance(end)
        self.add()
        self.formula = _OpenFormula(closing, self.row)
        self.group(True)

    def in_formula(self, token: re.Match[str], formula: _OpenFormula) -> None:
        command, end, name = token[0], token.end(), token["environment"]
        if name is not None:
            command = environment_names(name)[command.startswith(r"\end")]
            if (own := self.state.macros.get(command)) and not DISPLAYS.fullmatch(name):
                body, end = called(own, self.text, end)
                closes = command.startswith(r"\end") and formula.closing in re.sub(r"\s", "", body)
                return self.splice(body + r"\end{}" * closes, end)
        is_inline = formula.closing in ("$", r"\)")
        if command == formula.closing or (formula.closing == "$" and command == "$$"):
            if formula.depth <= 0 or not is_inline or self.code.is_markdown:
                self.close_formula()
                return self.advance(token.start() + 1 if formula.closing == "$" else end)
        elif (
            command in (*HEADINGS, r"\leadword", r"\end{document}")
            or (is_inline and command[0] == "\n")
            or command.replace("begin", "end") == formula.closing
            or (command, formula.closing) == (r"\[", r"\]")
        ):
            return self.close_formula("the formula is never closed")
        formula.depth += (command == "{") - (command == "}")
        return self.advance(end, keep=True)

    def close_formula(self, error: str = "") -> None:
        if not (opened := self.formula):
            return
        written = "".join(self.kept).replace("\f", " ")
        first = opened.row + written.count("\n", 0, len(written) - len(written.lstrip()))
        text = written = written.strip()
        macros = self.state.used_by(written)
        try:
            text = expand_macros(written, macros)
        except FormulaError as problem:
            error = error or problem.message
        lines = tuple(self.code.line(row) for row in range(first, max(first, self.row) + 1))
        formula = Formula(self.code.path, lines, text, opened.closing in ("$", r"\)", r"\end{math}"), macros, error)
        self.formula, self.kept, self.last_formula = None, [], (formula, self.row)
        self.group(False)
        self.add(*(replace(mark, within=formula) for mark in opened.marks), *[formula] * bool(written or error))
