r"""An author's own commands: \newcommand, \def, \let, \DeclareMathOperator and \DeclarePairedDelimiter."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from vsderive.language import limits
from vsderive.language.errors import FormulaError

COMMAND = r"\\(?:[A-Za-z]+|.)"
_COMMAND_OR_COMMENT = re.compile(rf"({COMMAND})|%[^\n]*", re.DOTALL)
_UNIT = re.compile(rf"{COMMAND}|.", re.DOTALL)
_SPACE = re.compile(r"\s*")
_DEFINITION = re.compile(
    r"\\(?P<how>(?:re)?newcommand|providecommand|DeclareRobustCommand|DeclareMathOperator|DeclarePairedDelimiter|g?def|let)"
    r"\*?\s*(?:\{\s*(?P<braced>\\(?:[A-Za-z]+|[^\\\s]))\s*\}|(?P<bare>\\(?:[A-Za-z]+|[^\\\s])))\s*=?"
    r"(?:\[\s*(?P<count>[0-9])\s*\]\s*(?:\[(?P<default>[^\]]{0,200})\]\s*)?|(?P<marks>(?:#[1-9])*))"
)


@dataclass(frozen=True)
class Macro:
    """`body` holds #1, #2, ... for the arguments. With a `default`, the first of them is optional."""

    body: str
    arguments: int = 0
    default: str | None = None
    final: bool = False  # the body is not expanded further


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
    r"""The simple macros of a document, by name (such as "\\R"). Those with other forms are passed over."""
    document, macros, position = _without_comments(document), dict[str, Macro](), 0
    while match := _DEFINITION.search(document, position):
        name, how, position = match["braced"] or match["bare"], match["how"], match.end()
        if how.endswith("def") and not document.startswith("{", position):
            continue
        body, position = read_argument(document, position)
        if how == "let":  # it keeps the meaning of that moment, so a later change must not reach it
            macros[name] = macros.get(body, Macro(body, final=True))
            continue
        count = int(match["count"] or len(match["marks"]) // 2)
        if how == "DeclareMathOperator":
            body = rf"\operatorname{{{body}}}"
        elif how == "DeclarePairedDelimiter":
            closer, position = read_argument(document, position)
            body, count = rf"\left{body} #1 \right{closer}", 1
        if how != "providecommand" or name not in macros:
            macros[name] = Macro(body.replace("\n", " "), count, match["default"])
    return macros


def expand_macros(formula: str, macros: Mapping[str, Macro]) -> str:
    """The formula with its macros written out. What follows a macro stays on its line."""
    text, position, expansions = _without_comments(formula), 0, 0
    while match := _COMMAND_OR_COMMENT.search(text, position):
        position = match.end()
        if (macro := macros.get(match[0])) is None:
            continue
        expansions += 1
        body, end = _called(macro, text, position)
        text = text[: match.start()] + body + "\n" * text.count("\n", position, end) + text[end:]
        position = match.start() + len(body) * macro.final
        if expansions > limits.EXPANSIONS or len(text) > limits.LENGTH:
            message = limits.past_limit(f"the expansion of {match[0]}", limits.EXPANSIONS)
            message += f" macros or {limits.LENGTH:,} characters"
            raise FormulaError(message, formula, max(formula.find(match[0]), 0), "Does a macro use itself?")
    return text


def _called(macro: Macro, text: str, position: int) -> tuple[str, int]:
    arguments = []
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
        index = int(mark[1]) - 1
        return f" {arguments[index]} ".replace("\n", " ") if index < len(arguments) else mark[0]

    # The spaces keep a command from running into a letter after it.
    return f" {re.sub('#([1-9])', filled, macro.body)} ", position
