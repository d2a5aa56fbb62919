"""The prover's word on the value of an integral, a series or a limit at one point, in place of an estimate."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from flint import fmpq

from vsderive.errors import InputError
from vsderive.evaluation import Setting, Values, compiled
from vsderive.functions.balls import Diverges, Infinite, NoValue, Value
from vsderive.language import OPERATORS, Term, lift, lower
from vsderive.language.doubtful import hides_a_sign
from vsderive.language.terms import variable
from vsderive.verify.prover import Context, Goal, closed_form, diverges, prove
from vsderive.verify.sampling.points import Point, as_sympy
from vsderive.verify.sampling.space import Space

_UNEVALUATED = (*OPERATORS, sp.Derivative)


def lowered(term: Term | None) -> sp.Basic | None:
    """None if it is past the limits of the language, or holds a constant whose sign sympy would guess."""
    with suppress(InputError, TypeError, ValueError):
        expression = None if term is None else lower(term)
        return None if expression is None or hides_a_sign(expression) else expression
    return None


def is_proved(condition: Term | None, context: Context) -> bool:
    """Whether a condition is proved throughout the context."""
    if condition is not None and condition.kind in ("and", "or"):
        return (all if condition.kind == "and" else any)(is_proved(part, context) for part in condition.args)
    if (whole := lowered(condition)) is None or condition is None:
        return False
    if condition.kind != "compare" or condition.value == "!=" or whole is sp.true:
        return context.holds(whole)
    return prove(Goal(lower(condition.args[0]), condition.value, lower(condition.args[1]), context)) is not None


class Oracle:
    """For `Setting.known`. `closed_forms` keeps what has been proved, from point to point."""

    def __init__(self, space: Space, point: Point, closed_forms: dict[Term, Term | None]) -> None:
        self.space, self.point, self._closed_forms = space, point, closed_forms

    def __call__(self, term: Term, setting: Setting, values: Values) -> Value | None:
        if term.has("tiny"):  # a ball, for which the prover has no symbol
            return None
        if term.kind in ("sum", "product") and not any(lower(end).is_infinite for end in term.args[2:]):
            return None
        if term.value == "differentiated":  # what is in doubt there is Leibniz's rule, and not the integral
            return None
        inner = {symbol: value for symbol, value in values.items() if symbol not in self._own}
        if any(type(value) is not fmpq for value in inner.values()):
            return None
        unaided = replace(setting, known=None)
        if not inner and not term.has("declared") and (general := self.closed(term, self.space.context)) is not term:
            with suppress(NoValue):
                return compiled(general)(unaided, values)
        here = term.replaced({variable(symbol): lift(as_sympy(value)) for symbol, value in inner.items()})
        if (concrete := self.space.concretely(here, self.point)) is None:
            return None
        if (value := self.closed(concrete, Context())) is not concrete:
            with suppress(NoValue):
                return compiled(value)(unaided, {})
        return self._infinite(concrete)

    @property
    def _own(self) -> Iterable[sp.Basic]:
        return (*self.space.symbols, *self.space.assumptions.solved, *self.space.matrices)

    def closed(self, term: Term, context: Context) -> Term:
        """The term with what has a closed form put in that form. The context must depend on the term alone."""
        if term not in self._closed_forms:
            after = None if (before := lowered(term)) is None else closed_form(before, context)
            is_no_better = after is None or after.has(sp.nan, sp.zoo) or (after == before and after.has(*_UNEVALUATED))
            self._closed_forms[term] = None if is_no_better else lift(after)
        return self._closed_forms[term] or term

    def _infinite(self, term: Term) -> Value | None:
        if not isinstance(operator := lowered(term), OPERATORS):
            return None
        for sign in (1, -1):
            if prove(Goal(operator, "==", sign * sp.oo, Context())):
                return Infinite(sign)
        if diverges(operator, Context()):
            raise Diverges(f"{term} has no finite value")
        return None
