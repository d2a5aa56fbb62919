"""A proof, as a tree of steps that a reader can follow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Proof:
    """One step: `method` shows `statement`, given the proofs in `steps`. It holds only text, so it pickles.

    `detail` says what the method did, and `assumes` what this step took for granted, both as sentences for the user.
    """

    method: str
    detail: str = ""
    steps: tuple[Proof, ...] = ()
    statement: str = ""
    assumes: tuple[str, ...] = ()

    def walk(self) -> Iterator[Proof]:
        """This step and all those below it."""
        yield self
        for step in self.steps:
            yield from step.walk()

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"steps": [step.to_dict() for step in self.steps], "assumes": list(self.assumes)}

    def __str__(self) -> str:
        heading = f"{self.statement}: by {self.method}" if self.statement else f"By {self.method}"
        below = (f"  {line}" for step in self.steps for line in str(step).splitlines())
        return "\n".join([f"{heading}. {self.detail}".rstrip(), *below])
