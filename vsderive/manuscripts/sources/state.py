"""TeX's state while it reads: macros, which end with their group, and conditionals."""

import operator
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from vsderive.language import Macro
from vsderive.language.latex.macros import COMMAND

_COMMAND = re.compile(COMMAND)
_TEX_CONDITIONALS = "if ifx ifcat ifnum ifdim ifodd ifcase ifdefined ifcsname ifmmode ifvmode ifhmode ifinner ifvoid"
_TEX_CONDITIONALS += (
    " ifhbox ifvbox ifeof iftrue iffalse ifpdf ifxetex ifluatex ifPDFTeX ifXeTeX ifLuaTeX ifCLASSOPTION"
)
_OPERAND = r"\s*(\\[A-Za-z@]+)"
_NUMBERS = re.compile(r"\s*(\d{1,9}|\\[A-Za-z]+)\s*([<=>])\s*(\d{1,9}|\\[A-Za-z]+)")
_ORDERS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}
_UNSURE = "it is redefined under a condition that only TeX can decide"
TRUTHS = {True: Macro(r"\iftrue", final=True), False: Macro(r"\iffalse", final=True), None: Macro(r"\ifcase")}


@dataclass
class State:
    r"""A switch is kept as TeX keeps it, as a macro \ifdraft that means \iftrue or \iffalse."""

    macros: dict[str, Macro] = field(default_factory=dict)
    # For each open group, what its definitions hid.
    groups: list[dict[str, Macro | None]] = field(default_factory=list)
    # For each open conditional, whether the present branch is taken. None is "only TeX knows": both are read.
    branches: list[bool | None] = field(default_factory=list)

    @property
    def is_skipping(self) -> bool:
        return False in self.branches

    def define(self, name: str, macro: Macro, everywhere: bool = False, is_renewal: bool = False) -> None:
        before = self.macros.get(name)
        if None in self.branches and before != macro and (before or is_renewal):
            macro = TRUTHS[None] if macro in TRUTHS.values() else replace(macro, doubt=_UNSURE)
        if everywhere:
            for group in self.groups:
                group.pop(name, None)
        elif self.groups:
            self.groups[-1].setdefault(name, before)
        self.macros[name] = macro

    def close_group(self) -> None:
        for name, hidden in (self.groups.pop() if self.groups else {}).items():
            if hidden is None:
                del self.macros[name]
            else:
                self.macros[name] = hidden

    def used_by(self, text: str) -> Mapping[str, Macro]:
        """The macros in `text`, and those in them."""
        used: dict[str, Macro] = {}
        pending = [text]
        while pending:
            for name in _COMMAND.findall(pending.pop()):
                if name in self.macros and name not in used:
                    used[name] = self.macros[name]
                    pending.append(used[name].body + (used[name].default or ""))
        return used

    def is_conditional(self, command: str, text: str, position: int) -> bool:
        r"""Whether a \fi will close this command. A package's own switch is known by its name alone."""
        if command in self.macros:
            return self.macros[command] in TRUTHS.values()
        takes_braces = text[position : position + 9].lstrip().startswith("{")
        is_switch = command.startswith(r"\if") and command != r"\iff" and not takes_braces
        return is_switch or command[1:] in _TEX_CONDITIONALS.split()

    def truth(self, command: str, text: str, position: int, in_math: bool) -> tuple[bool | None, int]:
        """Whether the conditional holds, and the position after its test."""
        meaning = self.macros[command].body if command in self.macros else command
        if meaning in (r"\iftrue", r"\iffalse", r"\ifmmode"):
            return (in_math if meaning == r"\ifmmode" else meaning == r"\iftrue"), position
        if meaning == r"\ifdefined" and (name := re.compile(_OPERAND).match(text, position)):
            return name[1] in self.macros or None, name.end()
        if meaning == r"\ifx" and (names := re.compile(_OPERAND * 2).match(text, position)):
            first, second = map(self.macros.get, names.groups())
            is_known = (first and second) or ((first or second) and "undefined" in names[0])
            return (first == second if is_known else None), names.end()
        if meaning == r"\ifnum" and (test := _NUMBERS.match(text, position)):
            numbers = list(self._numbers(test[1], test[3]))
            return (_ORDERS[test[2]](*numbers) if len(numbers) == 2 else None), test.end()
        if meaning == r"\if" and (
            digits := re.compile(r"\s*(\d|\\[A-Za-z]+)\s*(\d|\\[A-Za-z]+)").match(text, position)
        ):
            numbers = [number for number in self._numbers(*digits.groups()) if number < 10]
            return (numbers[0] == numbers[1] if len(numbers) == 2 else None), digits.end()
        return None, position

    def _numbers(self, *operands: str) -> Iterator[int]:
        for operand in operands:
            macro = self.macros.get(operand, Macro(operand))
            if re.fullmatch(r"\d{1,9}", macro.body.strip()) and not macro.doubt:
                yield int(macro.body)

    def switch_branch(self) -> None:
        if self.branches and self.branches[-1] is not None:
            self.branches[-1] = not self.branches[-1]
