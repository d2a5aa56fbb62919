"""All that is known of one built-in function.

A formula in a record takes an `Algebra` and then the function's arguments, as in `lambda f, x: f.cos(x)`. So the
same formula serves sympy's expressions and the checker's own terms.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Algebra = Any  # has each built-in function and constant as an attribute
Formula = Callable[..., Any]
Sign = Literal["positive", "nonnegative", "nonzero"]


class Condition(NamedTuple):
    """`expression` has this sign, wherever `where` holds."""

    expression: Any
    sign: Sign
    where: Any = True


class Break(NamedTuple):
    """A place where a function is not smooth: where `at` is 0, or, if `whole`, any whole number.

    At an edge, the function has a pole or its real domain ends.
    """

    at: Any
    kind: Literal["kink", "jump", "edge"]
    whole: bool = False


def nothing(*arguments: Any) -> Sequence[Any]:
    return ()


@dataclass(frozen=True)
class Function:
    """
    value       on exact rationals and Arb's balls; see `balls`
    formula     the same function in simpler ones, for an arithmetic that has no value of its own for it
    array       the function of numpy or scipy, if the function is monotone
    derivative  by its last argument, away from its breaks
    domain      the conditions, on sympy's expressions, under which it has a real value
    smooth      conditions under which it is smooth in its last argument, if the domain and the breaks do not say
    symbolic    builds it in sympy, if that is not sympy's function of this name
    misleads    whether sympy would rewrite it wrongly, or assume something false of it, at these arguments
    """

    name: str
    value: Callable[..., Any] | None = None
    formula: Formula | None = None
    array: str | None = None
    derivative: Formula | None = None
    arity: tuple[int, int] = (1, 1)
    sign: Sign | None = None
    domain: Callable[..., Sequence[Condition]] = nothing
    breaks: Callable[..., Sequence[Break]] = nothing
    smooth: Callable[..., Sequence[Condition] | None] | None = None
    symbolic: Formula | None = None
    misleads: Callable[..., bool] = lambda *arguments: False
    convention: str = ""
