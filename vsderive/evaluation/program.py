"""A term as a list of numerical steps, each distinct part once. An arithmetic says what each step does."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from vsderive.evaluation.formulas import plain
from vsderive.functions.balls import CannotEvaluate, Diverges, Infinite, LeftOut, Singular, Undefined, Value
from vsderive.language import lift
from vsderive.language.terms import Term, variable

Values = Mapping[Any, Value]  # by the symbol of each variable
Step = tuple[int, Callable[..., Value], tuple[int, ...]]
SETTING = Term("setting")
DIVERGES = "it diverges for these functions, and is claimed only for those that make it converge"


class Exhausted(CannotEvaluate):
    """The evaluation has used all the work allowed to it."""


@dataclass
class Setting:
    """What an evaluation needs besides numbers. Work is counted in steps, not seconds, so every run ends alike."""

    functions: Mapping[Any, Any] = field(default_factory=dict)  # by name and number of arguments
    work_left: int = 1_000_000
    may_estimate: bool = True
    is_rigorous: bool = True  # False once a tail, a limit or a derivative has been estimated
    grants_convergence: bool = True  # of integrals and series of declared functions
    backwards: str | None = None  # what a sum with reversed limits is: "empty" or "negated"
    known: Callable[[Term, Setting, Values], Value | None] | None = None  # proved values of integrals and the like
    experiment: Any = None  # the distribution of the random names; see `moments`
    paid: set[object] = field(default_factory=set)  # the integrals whose work has been counted

    def spend(self, work: int) -> None:
        self.work_left -= work
        if self.work_left < 0:
            raise Exhausted("it needs too much work")

    def estimate(self, what: str) -> None:
        """To be called before any step whose error is not bounded."""
        if not self.may_estimate:
            raise CannotEvaluate(f"{what} could only be estimated")
        self.is_rigorous = False


class Operation(NamedTuple):
    """How to compute a term from the values of `inputs`. With no function, it is its one input, or else `constant`.

    The input SETTING stands for what the program is run with: a `Setting`, or a class of array operations.
    """

    function: Callable[..., Value] | None
    inputs: Sequence[Term] = ()
    constant: Value = None


Arithmetic = Callable[[Term], Operation]


class Program:
    """Call it with the values of the free variables. On balls, the precision is flint's current one."""

    def __init__(self, terms: Sequence[Term], arithmetic: Arithmetic, names: Mapping[Any, Term] | None = None) -> None:
        """`names` are variables that stand for further terms."""
        self._names = names or {}
        self.steps: list[Step] = []
        self._slots: dict[Term, int] = {SETTING: 0}
        self._start: list[Value] = [None]
        self._variables: dict[Any, int] = {}
        self.results = [self._slot(term, arithmetic) for term in terms]

    def __getstate__(self) -> dict[str, Any]:
        """A program is sent to workers with each task, and needs its terms only to name one in a message."""
        return vars(self) | {"_names": {}, "_slots": {}}

    def _slot(self, term: Term, arithmetic: Arithmetic) -> int:
        if term.kind == "variable" and term.value in self._names:
            return self._slot(self._names[term.value], arithmetic)
        if term not in self._slots:
            function, parts, constant = Operation(None) if term.kind == "variable" else arithmetic(term)
            inputs = tuple([self._slot(part, arithmetic) for part in parts])
            if function is None and inputs:
                return self._slots.setdefault(term, inputs[0])
            self._slots[term] = slot = len(self._start)
            self._start.append(constant)
            if term.kind == "variable":
                self._variables[term.value] = slot
            elif function is not None:
                self.steps.append((slot, function, inputs))
        return self._slots[term]

    def __call__(self, setting: Setting, values: Values) -> Value:
        """The value of the first term."""
        setting.spend(len(self.steps) + 1)
        return self.run(self.steps, self._load(setting, values))[self.results[0]]

    def all(self, setting: Any, values: Values) -> list[Value]:
        registers = self.run(self.steps, self._load(setting, values))
        return [registers[slot] for slot in self.results]

    def _load(self, setting: Any, values: Values) -> list[Value]:
        registers = self._start.copy()
        registers[0] = setting
        for symbol, slot in self._variables.items():
            registers[slot] = values.get(symbol)
        return registers

    def bind(self, setting: Setting, values: Values, symbols: Sequence[Any]) -> Callable[..., Value]:
        """A function of `symbols` alone. Whatever does not depend on them is computed here, once."""
        inputs = [self._variables.get(symbol, -1) for symbol in symbols]
        varying, fixed, steps = set(inputs), [], []
        for step in self.steps:
            if varying.isdisjoint(step[2]):
                fixed.append(step)
            else:
                varying.add(step[0])
                steps.append(step)
        setting.spend(len(fixed))
        start, result = self.run(fixed, [*self._load(setting, values), None]), self.results[0]

        def function(*arguments: Value) -> Value:
            setting.spend(len(steps) + 1)
            registers = start.copy()
            for slot, argument in zip(inputs, arguments, strict=True):
                registers[slot] = argument
            return self.run(steps, registers)[result]

        return function

    def run(self, steps: list[Step], registers: list[Value]) -> list[Value]:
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
        except (Singular, Undefined, Diverges) as error:
            error.culprit = error.culprit or next(term for term, place in self._slots.items() if place == slot)
            raise
        return registers


_ON_BALLS: dict[str, Arithmetic] = {}


def evaluates(*kinds: str) -> Callable[[Arithmetic], Arithmetic]:
    """Register the operation, on exact rationals and balls, for terms of these kinds."""

    def register(handler: Arithmetic) -> Arithmetic:
        _ON_BALLS.update(dict.fromkeys(kinds, handler))
        return handler

    return register


def on_balls(term: Term) -> Operation:
    return _ON_BALLS[term.kind](term) if term.kind in _ON_BALLS else failing(f"{term} has no numerical method")


def failing(reason: str) -> Operation:
    def fail() -> Value:
        raise CannotEvaluate(reason)

    return Operation(fail)


def whole(term: Term, evaluate: Callable[[Term, Setting, Values], Value]) -> Operation:
    """The operation of a term that runs its parts itself, such as a sum or a formula by cases."""
    symbols = sorted(term.free, key=lambda symbol: symbol.name)
    return Operation(
        lambda setting, *values: evaluate(term, setting, dict(zip(symbols, values, strict=True))),
        [SETTING, *map(variable, symbols)],
    )


def limiting(term: Term, evaluate: Callable[[Term, Setting, Values], Value]) -> Operation:
    """The same for a limiting process, whose value the setting may know by proof."""

    def known_or_evaluated(term: Term, setting: Setting, values: Values) -> Value:
        value = setting.known(term, setting, values) if setting.known else None
        value = evaluate(term, setting, values) if value is None else value
        if type(value) is Infinite and setting.grants_convergence and term.kind != "limit" and term.has("declared"):
            raise LeftOut(DIVERGES)
        return value

    return whole(term, known_or_evaluated)


@lru_cache(maxsize=8192, typed=True)
def compiled(formula: Any) -> Program:
    """The program, on exact rationals and balls, of a term or of one of sympy's expressions."""
    return Program([plain(formula if isinstance(formula, Term) else lift(formula))], on_balls)
