"""What can be asked of the checker. A question is plain text and a scope, so it can travel to a worker process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from vsderive.language import Scope

Rounding = Literal["rounded", "truncated", "either"]


@dataclass(frozen=True)
class Relation:
    """One equation or inequality. If `brief`, one pass is made at refuting it and one at proving it."""

    text: str
    scope: Scope
    latex: bool = False
    brief: bool = False


@dataclass(frozen=True)
class Steps:
    """A chain such as "a = b <= c", or its lines. A line that is a bare expression equals the one before it."""

    text: str | Sequence[str]
    scope: Scope
    latex: bool = False


@dataclass(frozen=True)
class Minimum:
    """Over all allowed values of the variables in `at`, the objective is least at the given ones."""

    objective: str
    at: Mapping[str, str]
    scope: Scope
    latex: bool = False


@dataclass(frozen=True)
class Printed:
    """A constant, cut to the digits of `printed`, gives those digits."""

    value: str
    printed: str
    rounding: Rounding
    scope: Scope
    latex: bool = False


Question = Relation | Steps | Minimum | Printed


def wall_limit(question: Question, time_limit: float) -> float:
    """Brief questions come by the hundred, with little time each, so they may wait longer for a busy processor."""
    return 5 * time_limit if isinstance(question, Relation) and question.brief else time_limit
