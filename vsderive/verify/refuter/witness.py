"""A failing point, made as simple as it can be, and written out for the user."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from math import floor, log10
from typing import Any

import sympy as sp
from flint import acb, arb, ctx, fmpq
from sympy.core.function import AppliedUndef

from vsderive.evaluation.matrices import is_matrix
from vsderive.evaluation.program import Setting, compiled
from vsderive.functions.balls import Infinite, NoValue, Value, ball, log2, upper
from vsderive.language import Term, lower
from vsderive.language.terms import number, variable
from vsderive.verify.probability.space import ChanceSpace
from vsderive.verify.refuter import Refuter
from vsderive.verify.refuter.comparison import Outcome, State
from vsderive.verify.sampling.points import Number, Point, as_sympy, is_moderate, rational
from vsderive.verify.sampling.space import Space

_SIMPLEST = [
    fmpq(*pair)
    for pair in ((1, 1), (-1, 1), (2, 1), (0, 1), (-2, 1), (1, 2), (-1, 2), (3, 1), (-3, 1), (4, 1), (3, 2), (5, 1))
]
_MOST_WORK = 500_000


def shrink(refuter: Refuter, found: Outcome) -> Outcome:
    """Replace one value at a time by a simpler one, as long as the claim still fails in the same way."""
    space, allowance = refuter.space, 12 * found.work if found.path else max(_MOST_WORK, 80 * found.work)
    allowance = max(allowance, _MOST_WORK // 10)
    limit = refuter.comparison.work + allowance
    state = refuter.examine(found.point).state
    if state is State.UNKNOWN or space.is_single_point:  # only the prover could evaluate it, or nothing can vary
        return found
    precision = None if state is found.state else 2048

    def simplest(points: Iterator[Point]) -> Outcome:
        start = refuter.comparison.work
        for point in points:
            if point.key == found.point.key or refuter.comparison.work > min(
                limit, start + allowance // (3 if found.path else 6)
            ):
                break
            outcome = refuter.comparison.at(point, precision) if precision else refuter.examine(point)
            if outcome.state is found.state:
                return outcome
        return found

    found = _simpler_start(refuter, found) if precision is None else found
    refuter.comparison.work_at_a_point = min(refuter.comparison.work_at_a_point, 3 * found.work + 20_000)
    for _ in range(3):
        before = found.point
        for symbol in (s for s in space.symbols if not (found.path and variable(s) in found.path.places)):
            candidates = _simpler(found.point.numbers[symbol], space.is_integer(symbol))
            found = simplest(found.point.with_number(symbol, number) for number in candidates)
        for key in space.functions:
            found = simplest(found.point.with_function(key, choice) for choice in space.simple_choices(key))
        for symbol in space.matrices:
            found = simplest(found.point.with_matrix(symbol, -seed) for seed in (1, *range(3, 24)))
        if found.point.key == before.key:
            break
    return found


def _simpler_start(refuter: Refuter, found: Outcome) -> Outcome:
    """Assumptions tie values together, so some can only be made simple all at once."""
    space, limit = refuter.space, refuter.comparison.work + _MOST_WORK // 2
    is_tied = (
        space.assumptions.solved
        or space.assumptions.facts
        or any(e.value.free_symbols for ends in space.assumptions.ends.values() for e in ends)
    )
    if is_tied or any(part.value in ("floor", "ceiling") for part in refuter.claim.left.parts("function")):
        for point in sorted(space.points(30, "special"), key=lambda point: len(str(point.key))):
            simple = replace(found.point, numbers=point.numbers)
            if refuter.comparison.work > limit:
                break
            if (outcome := refuter.examine(simple)).state is found.state:
                return outcome
    return found


def _simpler(number: Number, is_integer: bool) -> Iterator[fmpq]:
    yield from (simple for simple in _SIMPLEST if simple.q == 1 or not is_integer)
    if not (is_moderate(number) if isinstance(number, fmpq) else 1e-300 < abs(number) < 1e300):
        return
    value = float(number)
    if is_integer:
        yield from (fmpq(k if value > 0 else -k) for k in range(6, min(abs(int(value)), 40)))
    else:
        yield from (fmpq(1, k if value > 0 else -k) for k in (3, 4, 10))
        yield from (rational(value, denominator) for denominator in (1, 2, 4, 10))
    for digits in range(15):
        unit = fmpq(10) ** (floor(log10(abs(value))) - digits)
        if unit >= 1 or not is_integer:
            below = (rational(value) / unit).floor()
            yield from (unit * below, unit * (below + 1))


def describe(refuter: Refuter, found: Outcome) -> dict[str, Any]:
    """The witness by name: ints, Fractions and exact constants; functions as formulas; matrices as lists of rows."""
    space, point = refuter.space, found.point
    with ctx.workprec(refuter.comparison.precision):
        setting = Setting()
        values = space.realise(point, setting)
    witness: dict[str, Any] = {symbol.name: _plain(number) for symbol, number in point.numbers.items()}
    for symbol in space.assumptions.solved:
        exact = space.exactly(symbol, point)
        witness[symbol.name] = (
            _plain(exact) if exact.is_number and not exact.has(AppliedUndef) else float(values[symbol])
        )
    for symbol, place in found.path.places.items() if found.path else ():
        witness[symbol.value.name] = _on_path(place, found, space)
    for name, arity in space.functions:
        arguments = _argument_names(space.assumptions.everything, name, arity)
        witness[f"{name}({', '.join(map(str, arguments))})"] = str(setting.functions[name, arity].formula(arguments))
    for symbol in space.matrices:
        witness[symbol.name] = [
            [_plain(entry) for entry in row] for row in space.matrix(point, symbol, values).tolist()
        ]
    if isinstance(space, ChanceSpace):
        witness |= {name: _plain(part) if type(part) is fmpq else part for name, part in space.described(point).items()}
    return witness


def _plain(number: Number) -> int | Fraction | sp.Expr:
    exact = as_sympy(number)
    return int(exact) if exact.is_Integer else Fraction(int(exact.p), int(exact.q)) if exact.is_Rational else exact


def _on_path(place: Term, found: Outcome, space: Space) -> Any:
    """A variable that moves alone is shown near its limit. Several are shown as formulas in t."""
    assert found.path is not None
    formula = space.exactly(lower(place), found.point)
    if len(found.path.places) == 1:
        return _plain(formula.subs(found.path.t.value, 1000))
    return str(formula.subs(found.path.t.value, sp.Symbol("t", positive=True)))


def _argument_names(everything: Term, name: str, arity: int) -> list[sp.Symbol]:
    for call in everything.parts("declared"):
        names = dict.fromkeys(part.value.name for part in call.args if part.kind == "variable")
        if call.value[0].__name__ == name and len(names) == arity and "_t" not in names:
            return list(map(sp.Symbol, names))
    return [sp.Symbol("t")] if arity == 1 else list(sp.symbols(f"t1:{arity + 1}"))


def sides(refuter: Refuter, found: Outcome) -> tuple[str, str]:
    """Both sides at the witness, with enough digits to show where they differ."""
    if found.state is State.FAILS and found.lhs is not None:
        digits = 7
        if all(type(side) in (fmpq, arb) for side in (found.lhs, found.rhs)):
            with ctx.workprec(30_000):
                gap = ball(found.lhs - found.rhs)
                if not gap.contains(0):
                    digits = int(min(60, max(7, (log2(upper(found.lhs)) - log2(upper(gap))) * 0.30103 + 3)))
        return written(found.lhs, digits), written(found.rhs, digits)
    asymptotics, texts = refuter.comparison.asymptotics, []
    for side in (
        [each.main for each in asymptotics.sides] if found.path and asymptotics else refuter.comparison.sides.args
    ):
        if found.path:
            side = found.path.along(side).replaced({found.path.t: number(1000)})
        try:
            with ctx.workprec(refuter.comparison.precision):
                setting = Setting(work_left=200_000)
                value = compiled(side)(setting, refuter.space.realise(found.point, setting))
            texts.append("not real" if type(value) is acb else written(value, 12 if found.path else 7))
        except NoValue:
            texts.append("undefined")
    return texts[0], texts[1]


def written(value: Value, digits: int = 7) -> str:
    if isinstance(value, Infinite):
        return "oo" if value.sign > 0 else "-oo"
    if is_matrix(value):
        return "[" + ", ".join(f"[{', '.join(written(entry, 5) for entry in row)}]" for row in value.tolist()) + "]"
    if type(value) is acb:
        return f"{written(value.real, digits)} + {written(value.imag, digits)}*I"
    if type(value) is fmpq and value.height_bits() < (60 if value.q == 1 else 11):
        return str(value)
    with ctx.workprec(4 * digits + 64):
        value = ball(value)
        if value.contains(0):
            return "0"
        mantissa, *exponent = value.str(digits, radius=False).split("e")
    return "e".join([mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa, *exponent])


def limit_in_words(refuter: Refuter, found: Outcome) -> str:
    asymptotics, path = refuter.comparison.asymptotics, found.path
    assert asymptotics is not None and path is not None
    if len(path.places) > 1 or len(asymptotics.paths.tendings) > 1:
        return "as t tends to oo"
    ((quantity, point),) = asymptotics.paths.tendings
    is_below = not lower(point).is_infinite and lower(path.along(quantity) - point).is_negative
    return f"as {quantity} tends to {point}{' from below' * bool(is_below)}"
