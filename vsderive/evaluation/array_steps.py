"""Terms as steps on arrays. One program runs on each kind in `arrays`, which takes the place of the `Setting`."""

from __future__ import annotations

from functools import lru_cache, partial, reduce
from typing import Any

from flint import arb

from vsderive.errors import InputError
from vsderive.evaluation.arrays import WAVES
from vsderive.evaluation.program import SETTING, Operation, Setting, compiled
from vsderive.functions import FUNCTIONS
from vsderive.functions.balls import NoValue, ball, precision
from vsderive.language.terms import ONE, TERMS, TRUE, ZERO, Term

_NAN = ZERO / ZERO


def _apply(name: str, settings: tuple[Any, ...], kind: type, *operands: Any) -> Any:
    return getattr(kind, name)(*operands, *settings)


def step(name: str, *operands: Term, settings: tuple[Any, ...] = ()) -> Operation:
    return Operation(partial(_apply, name, settings), (SETTING, *operands))


def _as_term(name: str, *operands: Term, settings: tuple[Any, ...] = ()) -> Term:
    return Term("step", (name, settings), operands)


def _same_as(term: Term) -> Operation:
    return Operation(None, [term])


def on_arrays(term: Term) -> Operation:
    parts = term.args
    if term.kind == "step":
        return step(term.value[0], *parts, settings=term.value[1])
    if not term.free and not term.has("step", "terms"):
        return step("constant", settings=(_as_float(term),))
    match term.kind:
        case "add" | "terms" | "mul" | "and":
            name = "add" if term.kind in ("add", "terms") else "multiply"
            return _same_as(reduce(partial(_as_term, name), parts))
        case "or":
            return _same_as(reduce(lambda first, second: _as_term("where", first, first, second), parts))
        case "not":
            return step("where", parts[0], ZERO, ONE)
        case "compare":
            return _compared(term)
        case "pow" if not parts[1].free:
            return step("power", parts[0], settings=(_as_float(parts[1]),))
        case "pow":
            return step("exp", parts[1] * TERMS.log(parts[0]))
        case "cases":
            result = _NAN
            for value, condition in zip(parts[-2::-2], parts[::-2], strict=True):
                result = value if condition is TRUE else _as_term("where", condition, value, result)
            return _same_as(result)
        case "function":
            return _function(term)
        case "foreign" if hasattr(term.value, "numeric"):
            return step("computed", *parts, settings=(term.value.numeric,))
    raise _not_elementary(term)


@lru_cache(maxsize=4096)
def _as_float(constant: Term) -> float:
    """NaN if it is not real. A truth is 1 or 0."""
    try:
        with precision(200):
            value = ball(compiled(constant)(Setting(), {}))
    except NoValue:
        return float("nan")
    if type(value) is not arb:
        return float(value) if isinstance(value, bool) else getattr(value, "sign", float("nan")) * float("inf")
    if not (value.contains(0) or 1e-300 < abs(value) < 1e300):
        raise InputError(f"the constant {value.str(3, radius=False)} is outside the range of floating point; rescale")
    return 0.0 if value.contains(0) else float(value)


def _compared(term: Term) -> Operation:
    if term.value in ("==", "!="):  # an equality holds on no volume
        return _same_as(ZERO if term.value == "==" else ONE)
    larger, smaller = term.args if ">" in term.value else term.args[::-1]
    if "=" in term.value:
        return step("where", _as_term("positive", smaller - larger), ZERO, ONE)
    return step("positive", larger - smaller)


def _function(term: Term) -> Operation:
    name, record, x = term.value, FUNCTIONS[term.value], term.args[0]
    if name in ("exp", "log", "Abs"):
        return step(name.lower(), x)
    if name == "Max":
        return _same_as(reduce(lambda a, b: _as_term("where", _as_term("positive", a - b), a, b), term.args))
    if name == "erfc":  # with the Gaussian factor of its tail apart, where it cannot underflow unseen
        direct = _as_term("function", x, settings=(record.array,))
        scaled = _as_term("function", TERMS.Abs(x), settings=("scipy.special.erfcx",))
        return step("both", _as_term("where", _as_term("positive", x), scaled * TERMS.exp(-(x**2)), direct), direct)
    if record.array or f"numpy.{name}" in WAVES:
        return step("function", x, settings=(record.array or f"numpy.{name}",))
    if record.formula:
        return _same_as(record.formula(TERMS, *term.args))
    raise _not_elementary(term)


def _not_elementary(term: Term) -> InputError:
    name = term.value if term.kind == "function" else getattr(term.value, "__name__", term.kind.capitalize())
    return InputError(f"{term} cannot be evaluated in a scenario: {name} is not among the elementary functions")
