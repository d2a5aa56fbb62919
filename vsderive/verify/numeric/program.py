"""A sympy expression as a list of numerical steps, each distinct subexpression once."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import sympy as sp

from vsderive.verify.numeric.balls import CannotEvaluate, Value

Values = Mapping[sp.Basic, Value]
Step = tuple[int, Callable[..., Value], tuple[int, ...]]


class Exhausted(CannotEvaluate):
    """The evaluation has used all the work allowed to it."""


@dataclass
class Setting:
    """What an evaluation needs besides numbers. Work is counted in steps, not seconds, so every run ends alike."""

    functions: Mapping[Any, Any] = field(default_factory=dict)
    work_left: int = 1_000_000
    is_rigorous: bool = True  # False once a tail or a limit has been estimated

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise Exhausted("it needs too much work")


@dataclass(frozen=True)
class Operation:
    """How to compute a node from the values of `inputs`. The input SETTING stands for the evaluation's Setting."""

    function: Callable[..., Value]
    inputs: Sequence[sp.Basic] = ()


SETTING = sp.Dummy("setting")


class Program:
    """Call it with the values of the expression's free symbols. The precision is flint's current one."""

    def __init__(self, expression: sp.Basic) -> None:
        self.slots: dict[sp.Basic, int] = {SETTING: 0}
        self.symbols: list[tuple[sp.Basic, int]] = []
        self.steps: list[Step] = []
        self.result = self._slot(expression)

    def _slot(self, node: sp.Basic) -> int:
        # Operations hold programs of their own, for integrands and branches.
        from vsderive.verify.numeric.operations import operation_for

        if node in self.slots:
            return self.slots[node]
        if isinstance(node, sp.Symbol | sp.MatrixSymbol):
            self.symbols.append((node, len(self.slots)))
        else:
            operation = operation_for(node)
            inputs = tuple(self._slot(part) for part in operation.inputs)
            self.steps.append((len(self.slots), operation.function, inputs))
        return self.slots.setdefault(node, len(self.slots))

    def __call__(self, setting: Setting, values: Values) -> Value:
        return _run(self.steps, self._load(setting, values))[self.result]

    def _load(self, setting: Setting, values: Values) -> list[Value]:
        registers: list[Value] = [setting] + [None] * (len(self.slots) - 1)
        for symbol, slot in self.symbols:
            registers[slot] = values.get(symbol)
        return registers

    def bind(self, setting: Setting, values: Values, variables: Sequence[sp.Basic]) -> Bound:
        """A function of `variables` alone. Whatever does not depend on them is computed here, once."""
        inputs = [self.slots.get(variable, len(self.slots)) for variable in variables]
        varying, fixed, steps = set(inputs), [], []
        for step in self.steps:
            if varying.isdisjoint(step[2]):
                fixed.append(step)
            else:
                varying.add(step[0])
                steps.append(step)
        registers = _run(fixed, [*self._load(setting, {**values, **dict.fromkeys(variables)}), None])
        return Bound(registers, inputs, steps, self.result)


@dataclass
class Bound:
    registers: list[Value]
    inputs: list[int]
    steps: list[Step]
    result: int

    def __call__(self, *arguments: Value) -> Value:
        return self.trace(*arguments)[self.result]

    def trace(self, *arguments: Value) -> list[Value]:
        """The value of every subexpression."""
        registers = self.registers.copy()
        for slot, argument in zip(self.inputs, arguments, strict=True):
            registers[slot] = argument
        return _run(self.steps, registers)


def _run(steps: list[Step], registers: list[Value]) -> list[Value]:
    registers[0].spend(len(steps) + 1)
    try:
        for slot, function, inputs in steps:
            if len(inputs) == 2:
                registers[slot] = function(registers[inputs[0]], registers[inputs[1]])
            elif len(inputs) == 1:
                registers[slot] = function(registers[inputs[0]])
            else:
                registers[slot] = function(*[registers[index] for index in inputs])
    except (TypeError, AttributeError, ValueError, OverflowError) as error:
        # flint's way to refuse an operand, such as an infinity or a matrix of the wrong shape.
        raise CannotEvaluate("an operation does not apply to its operands") from error
    return registers


@lru_cache(maxsize=8192)
def compiled(expression: sp.Basic) -> Program:
    return Program(expression)
