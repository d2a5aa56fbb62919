r"""An author's own commands: \newcommand, \def, \let, \DeclareMathOperator and \DeclarePairedDelimiter."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from vsderive.language import limits
from vsderive.language.errors import FormulaError

COMMAND = r"\\(?:[A-Za-z]+|.)"
_COMMAND_OR_COMMENT = re.compile(rf"({COMMAND})|%[^\n]*", re.DOTALL)
_UNIT = re.compile(rf"{COMMAND}|.", re.DOTALL)
_SPACE = re.compile(r"\s*")
_NAME = r"\\(?:[A-Za-z@]+|[^\\\s])"
_DEFINITION = re.compile(
    r"\\(?P<how>(?:re)?new(?:command|robustcmd)|providecommand|DeclareRobustCommand|DeclareMathOperator"
    r"|DeclarePairedDelimiter|(?:New|Renew|Provide|Declare)DocumentCommand|[gex]?def|let)"
    rf"\*?\s*(?:\{{\s*(?P<braced>{_NAME})\s*\}}|(?P<bare>{_NAME}))\s*=?\s*"
)
_COUNT = re.compile(r"(?:\s*\[\s*(?P<count>[0-9])\s*\](?:\s*\[(?P<default>[^\]]{0,200})\])?)?")
_PARAMETERS = re.compile(r"[^{]{0,200}")
_SIGNATURE = re.compile(r"(?:O\{(?P<default>[^{}]*)\})?(?P<required>m*)")
_ENCLOSING = re.compile(rf"#1\s*({COMMAND})\s*")
_LET = re.compile(rf"{_NAME}|\S")


@dataclass(frozen=True)
class Macro:
    """`body` holds #1, #2, ... for the arguments. With a `default`, the first of them is optional."""

    body: str
    arguments: int = 0
    default: str | None = None
    final: bool = False  # the body is not expanded further
    doubt: str = ""  # why its meaning is not known, in which case it cannot be used


def read_argument(text: str, start: int) -> tuple[str, int]:
    """The braced group or single token at `start`, and the position after it."""
    start = _SPACE.match(text, start).end()  # type: ignore[union-attr]
    depth = 0
    for unit in _UNIT.finditer(text, start, start + limits.LENGTH):
        depth += {"{": 1, "}": -1}.get(unit.group(), 0)
        if depth == 0:
            return (unit.group() if unit.start() == start else text[start + 1 : unit.start()]), unit.end()
        if depth < 0:
            break
    raise FormulaError("this { is never closed" if depth > 0 else "an argument is missing here", text, start)


def _without_comments(text: str) -> str:
    return _COMMAND_OR_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)


def read_macros(document: str) -> dict[str, Macro]:
    r"""The macros of a preamble, by name (such as "\\R"), with no regard to groups or conditionals."""
    document, macros, position = _without_comments(document), dict[str, Macro](), 0
    while match := _DEFINITION.search(document, position):
        defined, position = definition_at(document, match.start(), macros) or ({}, match.end())
        macros |= defined
    return macros


def definition_at(text: str, start: int, macros: Mapping[str, Macro]) -> tuple[dict[str, Macro], int] | None:
    """What the definition that starts here defines, and the position after it."""
    if not (match := _DEFINITION.match(text, start)):
        return None
    name, how, position = match["braced"] or match["bare"], match["how"], match.end()
    if how == "let":  # it keeps the meaning of that moment, so a later change must not reach it
        other = _LET.match(text, position)
        return other and ({name: macros.get(other[0], Macro(other[0], final=True))}, other.end())
    if how.endswith("def"):
        defined, position = _primitive(name, text, position)
        if how in ("edef", "xdef"):
            defined = {key: replace(each, body=expand_macros(each.body, macros)) for key, each in defined.items()}
        return defined, position
    if how.endswith("DocumentCommand"):
        macro, position = _with_signature(text, position)
    else:
        macro, position = macro_at(text, position)
    if how == "DeclareMathOperator":
        macro = Macro(rf"\operatorname{{{macro.body}}}")
    elif how == "DeclarePairedDelimiter":
        closer, position = read_argument(text, position)
        macro = Macro(rf"\left{macro.body} #1 \right{closer}", 1)
    return ({} if how.lower().startswith("provide") and name in macros else {name: macro}), position


def macro_at(text: str, position: int) -> tuple[Macro, int]:
    r"""The `[2][default]{body}` of a \newcommand or a \newenvironment."""
    options = _COUNT.match(text, position)
    assert options
    body, position = read_argument(text, options.end())
    return Macro(body.replace("\n", " "), int(options["count"] or 0), options["default"]), position


_UNUSUAL = Macro("", doubt="its definition takes arguments in a way that cannot be read here")


def _primitive(name: str, text: str, position: int) -> tuple[dict[str, Macro], int]:
    parameters = _PARAMETERS.match(text, position)
    assert parameters
    body, position = read_argument(text, parameters.end())
    body = body.replace("\n", " ")
    if re.fullmatch(r"(#[1-9]\s*)*", parameters[0]):
        return {name: Macro(body, parameters[0].count("#"))}, position
    if (closer := _ENCLOSING.fullmatch(parameters[0])) and body.count("#1") == 1:  # as in \def\be#1\ee{...}
        before, after = body.split("#1")
        return {name: Macro(before), closer[1]: Macro(after)}, position
    if parameters[0].strip().isdigit():  # \def\M2{...} must be followed by its 2, and swallows it
        return {name: Macro(body, len(parameters[0].strip()))}, position
    return {name: _UNUSUAL}, position


def _with_signature(text: str, position: int) -> tuple[Macro, int]:
    written, position = read_argument(text, position)
    body, position = read_argument(text, position)
    if not (signature := _SIGNATURE.fullmatch(written.replace(" ", ""))):
        return _UNUSUAL, position
    count = len(signature["required"]) + (signature["default"] is not None)
    return Macro(body.replace("\n", " "), count, signature["default"]), position


def expand_macros(formula: str, macros: Mapping[str, Macro]) -> str:
    """The formula with its macros written out. What follows a macro stays on its line."""
    text, position, expansions = _without_comments(formula), 0, 0
    while match := _COMMAND_OR_COMMENT.search(text, position):
        position = match.end()
        if (macro := macros.get(match[0])) is None:
            continue
        if macro.doubt:
            raise FormulaError(f"{match[0]} cannot be used: {macro.doubt}", text, match.start(), "Write it out.")
        expansions += 1
        body, end = called(macro, text, position)
        text = text[: match.start()] + body + text[end:]
        position = match.start() + len(body) * macro.final
        if expansions > limits.EXPANSIONS or len(text) > limits.LENGTH:
            message = limits.past_limit(f"the expansion of {match[0]}", limits.EXPANSIONS)
            message += f" macros or {limits.LENGTH:,} characters"
            raise FormulaError(message, formula, max(formula.find(match[0]), 0), "Does a macro use itself?")
    return text


def called(macro: Macro, text: str, position: int) -> tuple[str, int]:
    """What a macro and its arguments at `position` stand for, with as many line breaks, and where they end."""
    arguments, start = [], position
    position += bool(macro.arguments) and text.startswith("*", position)  # the starred form only sizes its brackets
    if macro.default is not None:
        optional = re.compile(r"\s*\[([^\]]*)\]").match(text, position)
        arguments, position = ([optional[1]], optional.end()) if optional else ([macro.default], position)
    while len(arguments) < macro.arguments:
        argument, position = read_argument(text, position)
        arguments.append(argument)
    if macro.body.count("#") * max(map(len, arguments), default=0) > 10 * limits.LENGTH:
        raise FormulaError(limits.past_limit("the length of this formula", limits.LENGTH), text, position)

    def filled(mark: re.Match[str]) -> str:
        if mark[1] == "#" or int(mark[1]) > len(arguments):
            return mark[0].replace("##", "#")
        argument = arguments[int(mark[1]) - 1]
        arguments[int(mark[1]) - 1] = argument.replace("\n", " ")  # only its first use keeps its lines
        return f" {argument} "

    body = re.sub("#([1-9#])", filled, macro.body)
    # The spaces keep a command from running into a letter after it.
    return f" {body} " + "\n" * (text.count("\n", start, position) - body.count("\n")), position
