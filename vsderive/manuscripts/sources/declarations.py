r"""The commands that change TeX's state or choose by it, apart from \newcommand's family and \if ... \fi."""

import re
from collections.abc import Callable

from vsderive.language import Macro
from vsderive.language.latex.macros import macro_at, read_argument
from vsderive.manuscripts.sources.state import TRUTHS, State

# It takes the state, the text and the position after the command. It gives what to read in place of the command
# and its arguments, and the position after them.
Handler = Callable[[State, str, int], tuple[str, int]]


def _arguments(text: str, position: int, count: int) -> tuple[list[str], int]:
    arguments = []
    for _ in range(count):
        argument, position = read_argument(text, position)
        arguments.append(argument)
    return arguments, position


def environment_names(name: str) -> tuple[str, str]:
    """The macros that open and close an author's own environment."""
    return rf"\begin{{{name.strip()}}}", rf"\end{{{name.strip()}}}"


def _new_environment(state: State, text: str, position: int) -> tuple[str, int]:
    name, position = read_argument(text, position + text.startswith("*", position))
    opening, position = macro_at(text, position)
    closing, position = macro_at(text, position)
    for key, macro in zip(environment_names(name), (opening, closing), strict=True):
        state.define(key, macro)
    return "", position


def _new_environ(state: State, text: str, position: int) -> tuple[str, int]:
    name, position = read_argument(text, position)
    macro, position = macro_at(text, position)
    before, _, after = macro.body.partition(r"\BODY")
    opening, closing = environment_names(name)
    state.define(opening, Macro(before, macro.arguments, macro.default))
    state.define(closing, Macro(after))
    return "", position


def _new_theorem(state: State, text: str, position: int) -> tuple[str, int]:
    name, position = read_argument(text, position + text.startswith("*", position))
    shared = re.compile(r"\s*\[[^\]]*\]").match(text, position)
    title, position = read_argument(text, shared.end() if shared else position)
    state.define(rf"\title{{{name.strip()}}}", Macro(title), everywhere=True)
    return "", position


def _switch(name: str) -> str:
    return r"\if" + name.strip()


def _new_if(state: State, text: str, position: int) -> tuple[str, int]:
    if name := re.compile(r"\s*\\if([A-Za-z@]+)").match(text, position):
        state.macros[_switch(name[1])] = TRUTHS[False]
        for truth in ("true", "false"):
            state.macros[rf"\{name[1]}{truth}"] = Macro(rf"\let{_switch(name[1])}\if{truth}")
    return "", name.end() if name else position


def _setter(truth: bool | None) -> Handler:
    """With no `truth`, the command takes it as a second argument."""

    def set_switch(state: State, text: str, position: int) -> tuple[str, int]:
        (name, *value), position = _arguments(text, position, 2 if truth is None else 1)
        state.define(_switch(name), TRUTHS[value[0].strip().lower() == "true" if value else truth])
        return "", position

    return set_switch


def _chooser(test: Callable[[State, str], str]) -> Handler:
    r"""A command with a test and two branches in braces, which are no groups, as an \if ... \else ... \fi."""

    def choose(state: State, text: str, position: int) -> tuple[str, int]:
        (condition, first, second), position = _arguments(text, position, 3)
        return rf"{test(state, condition.strip())} {first}\else {second}\fi ", position

    return choose


def _by_switch(state: State, name: str) -> str:
    return _switch(name) if _switch(name) in state.macros else r"\ifcase"


def _by_boolean(state: State, condition: str) -> str:
    name = re.fullmatch(r"\\boolean\{(\w+)\}", condition)
    return _by_switch(state, name[1]) if name else r"\ifcase"


HANDLERS: dict[str, Handler] = {
    **dict.fromkeys((r"\newenvironment", r"\renewenvironment"), _new_environment),
    **dict.fromkeys((r"\NewEnviron", r"\RenewEnviron"), _new_environ),
    r"\newtheorem": _new_theorem,
    r"\newif": _new_if,
    **dict.fromkeys((r"\newtoggle", r"\newbool", r"\newboolean", r"\togglefalse", r"\boolfalse"), _setter(False)),
    **dict.fromkeys((r"\toggletrue", r"\booltrue"), _setter(True)),
    **dict.fromkeys((r"\settoggle", r"\setbool", r"\setboolean"), _setter(None)),
    **dict.fromkeys((r"\iftoggle", r"\ifbool"), _chooser(_by_switch)),
    r"\ifthenelse": _chooser(_by_boolean),
    **dict.fromkeys(
        (r"\@ifundefined", r"\@ifpackageloaded", r"\@ifclassloaded", r"\IfFileExists", r"\ifdef", r"\ifundef"),
        _chooser(lambda state, condition: r"\ifcase"),
    ),
    r"\AtBeginDocument": lambda state, text, position: read_argument(text, position),
}
