"""What the checker says about a claim."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal

Verdict = Literal["proved", "refuted", "supported", "undecided"]


@dataclass(frozen=True)
class Result:
    """A verdict, and how it was reached.

    `witness` maps each name to its value at a counterexample: an int, a Fraction or an exact sympy constant; a
    formula for a function, under a key such as "f(x)"; a list of rows for a matrix. It is None unless refuted.
    For a chain, `steps` has the result of each link, and `step` counts from 1 to the link that the verdict is about.
    """

    verdict: Verdict
    reason: str
    method: str = ""
    reading: str = ""
    latex: str = ""
    witness: dict[str, Any] | None = None
    lhs_value: str | None = None
    rhs_value: str | None = None
    seconds: float = 0.0
    steps: tuple[Result, ...] = ()
    step: int | None = None
    offset: int = 0

    @property
    def witness_text(self) -> str:
        return ", ".join(f"{name} = {_text(value)}" for name, value in (self.witness or {}).items())

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them. A number that is no integer is exact text, such as "1/2"."""
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        witness = None if self.witness is None else {name: _json(value) for name, value in self.witness.items()}
        return record | {"witness": witness, "steps": [step.to_dict() for step in self.steps]}

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reading}\n  {self.reason}"


def worst(results: Iterable[Result]) -> Result:
    """The first of the results whose verdict is furthest from proved."""
    return min(results, key=lambda result: ("refuted", "undecided", "supported", "proved").index(result.verdict))


def _text(value: Any) -> str:
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)


def _json(value: Any) -> Any:
    if isinstance(value, list):
        return [_json(entry) for entry in value]
    return value if isinstance(value, int) else str(value)
