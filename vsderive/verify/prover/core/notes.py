"""What a method notes as it works, however deep the call: open questions, lemmas, and what it took for granted."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy as sp

from vsderive.verify.proof import Proof
from vsderive.verify.prover.core.expressions import UNDEFINED, NoProof, written


class Question(NamedTuple):
    """A quantity whose sign would help. If `weak`, the cases >= 0 and <= 0 are enough."""

    quantity: sp.Expr
    weak: bool


@dataclass
class Notes:
    questions: list[Question] = field(default_factory=list)
    lemmas: list[Proof] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)

    def extend(self, other: Notes) -> None:
        self.questions += other.questions
        self.lemmas += other.lemmas
        self.assumptions += other.assumptions


_MOST_REMEMBERED = 1024
_current: ContextVar[Notes | None] = ContextVar("notes", default=None)


def notes() -> Notes:
    return _current.get() or Notes()


@contextmanager
def noting(*, shares_questions: bool = False) -> Iterator[Notes]:
    """Fresh notes for the work inside. Its questions may still go to the case split around it."""
    fresh = Notes(notes().questions) if shares_questions else Notes()
    token = _current.set(fresh)
    try:
        yield fresh
    finally:
        _current.reset(token)


class Remembered:
    """A function of an expression and a context whose values are kept, with the notes that it took for them."""

    def __init__(self, function: Callable[..., sp.Expr]) -> None:
        self._function = function
        self.known: dict[tuple, tuple[sp.Expr, Notes]] = {}

    def __call__(self, *arguments: object) -> sp.Expr:
        if arguments not in self.known:
            with noting() as noted:
                value = self._function(*arguments)
            if len(self.known) > _MOST_REMEMBERED:
                self.known.clear()
            self.known[arguments] = value, noted
        value, noted = self.known[arguments]
        notes().extend(noted)
        return value


def doubt(quantity: sp.Expr, weak: bool = False) -> None:
    """Note that a split on the sign of this quantity might let the method through."""
    notes().questions.append(Question(quantity, weak))


def assume(*sentences: str) -> None:
    notes().assumptions.extend(sentences)


def by_first_rule(
    rules: Iterable[Callable[..., sp.Expr]], arguments: tuple, operator: Callable[[], sp.Expr], accepts: Callable
) -> sp.Expr:
    """The first acceptable value that a rule finds for an integral or sum, noted as a lemma under the rule's name."""
    for rule in rules:
        with suppress(NoProof), noting(shares_questions=True) as inner:
            value = rule(*arguments)
            if not value.has(sp.oo, -sp.oo, *UNDEFINED) and accepts(value):
                break
    else:
        raise NoProof
    method = getattr(rule, "func", rule).__name__.strip("_").removeprefix("by_").replace("_", " ")
    notes().lemmas.append(Proof(method, "", tuple(inner.lemmas), f"{written(operator())} == {written(value)}"))
    return value
