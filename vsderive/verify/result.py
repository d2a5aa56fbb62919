"""What the checker says about a claim."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from vsderive.verify.proof import Proof

Verdict = Literal["proved", "refuted", "suspect", "supported", "undecided"]


@dataclass(frozen=True)
class Result:
    """A verdict, and how it was reached.

    `witness` maps each name to its value at a counterexample: an int, a Fraction or an exact sympy constant; a
    formula for a function, under a key such as "f(x)"; a list of rows for a matrix. It needs a failing point.
    For a chain, `steps` has the result of each link, and `step` counts from 1 to the link that the verdict is about.
    `proof` is the tree of steps behind "proved", and `assumes` lists, as sentences, what the verdict took for granted.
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
    proof: Proof | None = None
    assumes: tuple[str, ...] = ()

    @property
    def witness_text(self) -> str:
        return ", ".join(f"{name} = {_text(value)}" for name, value in (self.witness or {}).items())

    def doubted(self, doubt: str) -> Result:
        """With a doubt about what was meant, a refutation is only a suspicion."""
        if not doubt or self.verdict != "refuted":
            return self
        return replace(self, verdict="suspect", reason=f"{self.reason} {doubt}")

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON can hold them. A number that is no integer is exact text, such as "1/2"."""
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        witness = None if self.witness is None else {name: _json(value) for name, value in self.witness.items()}
        return record | {
            "witness": witness,
            "steps": [step.to_dict() for step in self.steps],
            "proof": self.proof and self.proof.to_dict(),
            "assumes": list(self.assumes),
        }

    def __str__(self) -> str:
        return f"{self.verdict}: {self.reading}\n  {self.reason}"


def worst(results: Iterable[Result]) -> Result:
    """The first of the results whose verdict is furthest from proved."""
    order = ("refuted", "suspect", "undecided", "supported", "proved")
    return min(results, key=lambda result: order.index(result.verdict))


def _text(value: Any) -> str:
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)


def _json(value: Any) -> Any:
    if isinstance(value, list):
        return [_json(entry) for entry in value]
    return value if isinstance(value, int) else str(value)
