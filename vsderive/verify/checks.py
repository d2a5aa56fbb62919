"""The checker's functions for one question at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from vsderive.errors import InputError
from vsderive.verify.pool import decide_all, start_workers
from vsderive.verify.questions import Minimum, Printed, Question, Relation, Rounding, Steps
from vsderive.verify.result import Result

if TYPE_CHECKING:
    from vsderive.language import Scope

Names = Mapping[str, str] | None
Text = TypeVar("Text")


def check(
    claim: str | None = None,
    declare: Names = None,
    assume: Iterable[str] = (),
    *,
    latex: str | None = None,
    define: Names = None,
    time_limit: float = 10,
) -> Result:
    """Prove or refute one relation, for every value that `declare` and `assume` allow.

    >>> check("sqrt(x**2) == x", declare={"x": "real"}).witness
    {'x': -1}
    """
    text = _one_of(claim, latex)
    return _answer(lambda scope: Relation(text, scope, claim is None), declare, assume, define, time_limit)


def check_steps(
    steps: str | Sequence[str] | None = None,
    declare: Names = None,
    assume: Iterable[str] = (),
    *,
    latex: str | Sequence[str] | None = None,
    define: Names = None,
    time_limit: float = 10,
) -> Result:
    """Check a chain such as "a = b <= c", or a list of its lines. `step` is the first link that breaks."""
    text = _one_of(steps, latex, (str, list, tuple))
    return _answer(lambda scope: Steps(text, scope, steps is None), declare, assume, define, time_limit)


def check_minimum(
    objective: str | None = None,
    at: Names = None,
    declare: Names = None,
    assume: Iterable[str] = (),
    *,
    latex: str | None = None,
    define: Names = None,
    time_limit: float = 10,
) -> Result:
    """Check that the objective has its global minimum over the variables in `at` at the values given there."""
    text = _one_of(objective, latex)
    return _answer(lambda scope: Minimum(text, at or {}, scope, objective is None), declare, assume, define, time_limit)


def check_printed(
    value: str | None = None,
    printed: str = "",
    rounding: Rounding = "rounded",
    *,
    declare: Names = None,
    assume: Iterable[str] = (),
    latex: str | None = None,
    define: Names = None,
    time_limit: float = 10,
) -> Result:
    """Check that a constant, "rounded", "truncated" or "either", gives the digits in `printed`."""
    text = _one_of(value, latex)
    return _answer(
        lambda scope: Printed(text, printed, rounding, scope, value is None), declare, assume, define, time_limit
    )


def _one_of(text: Text | None, latex: Text | None, kinds: tuple[type, ...] = (str,)) -> Text:
    given = latex if text is None else text
    if given is None or (text is not None and latex is not None):
        raise InputError("give the formula either as text or as latex=")
    if not isinstance(given, kinds):
        raise InputError(f'give the formula as text, such as "x**2 >= 0", not as {type(given).__name__}')
    return given


def _answer(
    ask: Callable[[Scope], Question], declare: Names, assume: Iterable[str], define: Names, time_limit: float
) -> Result:
    start_workers(1)
    # Imported now, so that this process and the worker load sympy at the same time.
    from vsderive.language import Scope

    (answer,) = decide_all([ask(Scope().extended(declare, assume, define))], time_limit, jobs=1)
    if isinstance(answer, InputError):
        raise answer
    return answer
