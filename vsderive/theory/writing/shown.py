"""The engine's own nodes as plain sympy, for people and for other programs."""

import sympy as sp
from sympy import Expr, Symbol

from vsderive.theory.averages import Average
from vsderive.theory.engine.combinations import averaged
from vsderive.theory.engine.responses import Below
from vsderive.theory.engine.weights import written
from vsderive.theory.kinks import Cell, Spike
from vsderive.theory.nodes import (
    EDGE,
    At,
    Avg,
    Kern,
    KernelIntegral,
    Known,
    Mean,
    Peak,
    Root,
    Slope,
    Smoothed,
    Solution,
)
from vsderive.theory.symbols import h, point
from vsderive.theory.writing.notation import label

AT, ARGMIN, SOLVE, ENTRY, MEAN = map(sp.Function, ("at", "argmin", "solve", "entry", "mean"))
_LETTERS = "ABCDGHJLMNPQS"


def _average(name: str, g: Expr, bandwidth: Expr, *place: Expr) -> Expr:
    call = sp.Function(name)(g, *[bandwidth] * (bandwidth != h))
    return call if place == point(len(place)) else AT(call, *place)


def _known(part: Known) -> Expr:
    place = Symbol("s", real=True)
    return sp.Function(type(part).__name__)(place).diff(place, part.args[0]).subs(place, part.args[1])


def _root(index: Expr, equations: Expr, unknowns: Expr, loss: Expr) -> Expr:
    whole = SOLVE(*equations, *unknowns) if loss == 0 else ARGMIN(loss, *unknowns)
    return whole if len(unknowns) == 1 else ENTRY(whole, index)


_PLAIN = {
    Avg: lambda *arguments: _average("avg", *arguments),
    KernelIntegral: lambda *arguments: _average("kint", *arguments),
    Mean: MEAN,
    At: AT,
    Slope: sp.Derivative,
    Root: _root,
    Peak: lambda logarithm: sp.exp(logarithm, evaluate=False),
    Smoothed: lambda order, residual, width: Kern(order, residual / width) / width ** (order + 1),
    Spike: lambda order, level: sp.DiracDelta(level, order) if order else sp.DiracDelta(level),
    Below: lambda column, value: sp.Heaviside(value - column),
    Cell: lambda column, value: sp.Piecewise((1, sp.Eq(column, value)), (0, True)),
}


def shown(expr: Expr) -> Expr:
    """As its author would write it, without the default bandwidth and the point."""

    def plain(part: Expr) -> Expr:
        if not part.args:
            return Symbol("c", nonnegative=True) if part == EDGE else part
        arguments = [plain(each) for each in part.args]
        if isinstance(part, Known):
            return _known(part.func(*arguments))
        return _PLAIN.get(type(part), part.func)(*arguments)

    return written(plain(expr))


def as_avg(average: Average) -> Expr:
    place = point(len(average.power))
    moved = (place[0] + average.shift * average.widths[0], *place[1:])
    return shown(Avg(averaged(average), average.scale * average.bandwidth, *moved))


def least_squares(solution: Solution) -> Expr | None:
    """The loss that a local polynomial's coefficients minimise, in beta_0, beta_1, ..."""
    _, rows, vector = solution.args
    if not all(isinstance(each, Avg) for each in (*rows[0], vector[0])):
        return None
    weight = rows[0][0].args[0]
    switches = {each: sp.S.One for each in sp.Mul.make_args(weight) if isinstance(each, sp.Piecewise)}
    response, *basis = (each.args[0].xreplace(switches) / weight.xreplace(switches) for each in (vector[0], *rows[0]))
    fitted = sp.Add(*(Symbol(f"beta_{k}", real=True) * each for k, each in enumerate(basis)))
    return vector[0].of(weight * sp.Pow(response - fitted, 2, evaluate=False))


def with_named_parts(source: Expr) -> tuple[Expr, list[tuple[Expr, Expr]]]:
    """The definition with a name for each local polynomial and each root, and what those names stand for."""
    equations: dict[Expr, Expr] = {}

    def named(part: Expr) -> Expr:
        if isinstance(part, Solution):
            if (loss := least_squares(part)) is None:
                return part
            size = len(part.args[2])
            part = Root(part.args[0], sp.Tuple(), sp.Tuple(*sp.symbols(f"beta_:{size}", real=True)), loss)
        whole = shown(_root(*part.args))
        whole = whole.args[0] if whole.func == ENTRY else whole
        letter = _LETTERS[len(equations) % len(_LETTERS)] + "'" * (len(equations) // len(_LETTERS))
        equations.setdefault(whole, label(letter, rf"\hat {letter}"))
        letter = equations[whole].name.partition("|")[0]
        index = f"_{part.args[0]}" * (len(part.args[2]) > 1)
        return label(letter + index, rf"\hat {letter}{index}")

    def rebuilt(part: Expr) -> Expr:
        if not part.has(Solution, Root):
            return part
        inner = part.func(*map(rebuilt, part.args))
        return named(inner) if isinstance(inner, Solution | Root) else inner

    main = shown(rebuilt(source))
    return main, [(name, whole) for whole, name in equations.items()]
