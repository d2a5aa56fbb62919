"""Each function's record, against mpmath, against difference quotients, and against what sympy makes of it."""

from contextlib import suppress
from itertools import product

import pytest
import sympy as sp
from flint import acb, ctx, fmpq

from vsderive.errors import InputError
from vsderive.evaluation import Setting, compiled
from vsderive.functions import FUNCTIONS, SYMPY
from vsderive.functions.balls import NoValue, ball
from vsderive.language import Term, lift, lower
from vsderive.language.terms import ONE, TERMS, number, variable

each_function = pytest.mark.parametrize("name", FUNCTIONS)
x, n, m = (variable(symbol) for symbol in (sp.Symbol("x", real=True), *sp.symbols("n m", integer=True)))
k = variable(sp.Symbol("k", integer=True, nonnegative=True))
GRID = {
    x.value: [fmpq(*pair) for pair in ((-5, 2), (-1, 1), (-1, 3), (0, 1), (1, 2), (1, 1), (3, 1))],
    n.value: [fmpq(whole) for whole in range(-3, 4)],
    m.value: [fmpq(whole) for whole in range(-3, 4)],
    k.value: [fmpq(whole) for whole in range(4)],
}


def value(formula, values=None):
    with suppress(NoValue), ctx.workprec(128):
        return ball(compiled(formula)(Setting(), values or {}))
    return None


def arities(name):
    least, most = FUNCTIONS[name].arity if name in FUNCTIONS else (2, 2)
    return range(least, min(most, 2) + 1)


@each_function
def test_its_value_agrees_with_mpmath(name):
    fraction, whole = sp.Rational(3, 7), sp.Integer(4)
    compared = 0
    for arguments in [(fraction,), (-fraction,), (1 / fraction,), (whole,), (whole, fraction), (1 / fraction, whole)]:
        if len(arguments) in arities(name):
            found = value(Term("function", name, tuple(map(lift, arguments))))
            with suppress(TypeError, ValueError):
                expected = sp.N(getattr(SYMPY, name)(*arguments).rewrite(sp.erfcinv, sp.erfinv), 30)
                if found is not None and expected.is_Number:
                    assert float(found) == pytest.approx(float(expected), rel=1e-13)
                    compared += 1
    assert compared


@pytest.mark.parametrize("name", [name for name, record in FUNCTIONS.items() if record.derivative or record.formula])
def test_its_derivative_agrees_with_a_difference_quotient(name):
    call, step = Term("function", name, (*[number(3)] * (FUNCTIONS[name].arity[0] - 1), x)), fmpq(1, 10**12)
    compared = 0
    for at in (fmpq(3, 7), fmpq(-3, 7), fmpq(11, 7)):
        before, after = (value(call, {x.value: at + side * step}) for side in (-1, 1))
        slope = value(Term("derivative", None, (call, x, x, ONE)), {x.value: at})
        if None not in (before, after, slope):
            assert float(slope) == pytest.approx(float((after - before) / (2 * step)), abs=1e-9)
            compared += 1
    assert compared


FACTS = {
    "is_zero": lambda found: found.contains(0),
    "is_nonzero": lambda found: not found.is_zero(),
    "is_positive": lambda found: not found <= 0,
    "is_negative": lambda found: not found >= 0,
    "is_nonnegative": lambda found: not found < 0,
    "is_nonpositive": lambda found: not found > 0,
    "is_integer": lambda found: found.contains_integer(),
    "is_noninteger": lambda found: not found.is_integer(),
    "is_even": lambda found: (found / 2).contains_integer(),
    "is_odd": lambda found: ((found + 1) / 2).contains_integer(),
}
ALONE = [x, -x, n, -n, k, -k, k + 1, 2 * n + 1, n / 2, TERMS.pi * n, TERMS.pi * n / 2 + x, 2 * TERMS.Mod(n, 3), x**2]
FIRST, SECOND = [x, n, k, -k, 2 * k + 1, number(-2), number(0), ONE, 2 * TERMS.Mod(n, 3)], [-x, m, n, k, k + 1, n + 1]
SECOND += [number(whole) for whole in (-1, 0, 1, 2)]


@pytest.mark.parametrize("name", [*FUNCTIONS, "pow"])
def test_sympy_neither_changes_its_value_nor_assumes_anything_false(name):
    for arguments in (each for count in arities(name) for each in (zip(ALONE), product(FIRST, SECOND))[count - 1]):
        call = Term("pow", None, arguments) if name == "pow" else Term("function", name, arguments)
        try:
            read = lower(call)
        except (InputError, ValueError, TypeError, ZeroDivisionError):  # the builder reports these as having no value
            continue
        facts = [fact for fact in FACTS if getattr(read, fact)]
        if not facts and lift(read) is call:
            continue
        symbols = sorted(call.free, key=str)
        for numbers in product(*map(GRID.get, symbols)):
            values = dict(zip(symbols, numbers, strict=True))
            if (own := value(call, values)) is not None and type(own) is not acb:
                other = value(read, values)
                assert not read.has(sp.zoo, sp.nan), f"{call} is read as {read}"
                assert other is None or (own - other).contains(0), f"{call} is read as {read}, at {values}"
                assert [fact for fact in facts if not FACTS[fact](own)] == [], f"{call} at {values}"
