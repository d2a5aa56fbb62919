"""Any definition as a graph of generated formulas: for roots, means, nested estimates and the rest."""

from collections.abc import Callable
from functools import cache
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.codegen.numpy_nodes import logaddexp
from sympy.core.function import AppliedUndef

from vsderive import records
from vsderive.codegen.asymptotics import Compiler
from vsderive.errors import InputError
from vsderive.theory.averages import Definition
from vsderive.theory.engine.peaks import bandwidth_of
from vsderive.theory.kinks import Cell, Spike, Step, own_parts, replaced, stepped
from vsderive.theory.nodes import (
    EDGE,
    At,
    Avg,
    Estimate,
    Kern,
    KernelIntegral,
    Known,
    Mean,
    Peak,
    Root,
    Sample,
    Slope,
    Smoothed,
    Solution,
    estimates_in,
)
from vsderive.theory.symbols import Y, columns_in, h, is_observed, observation, offsets, point, widths, x

SMOOTHING, LOWEST = Symbol("smoothing", positive=True), Symbol("x_lo", real=True)
(U,) = offsets(1)


class _Weighted(Sample):
    """_Weighted(g, weight, centre, width) is (1/n) Σ weight × g. A width of 0 says that there is no window."""


class _Integral(Sample):
    """_Integral(g, cut) is ∫ K(U) g dU from -cut."""


class _ScaledBessel(sp.Function):
    """exp(-k) I₀(k), which does not overflow."""

    def _numpycode(self, printer: Any) -> str:
        return f"{printer._module_format('scipy.special.i0e')}({printer.doprint(self.args[0])})"


def compile_program(text: str, definition: Definition, compiler: Compiler) -> records.CompiledProgram:
    source = definition.source
    if definition.parameters:
        name = min(map(str, definition.parameters))
        raise InputError(f'to be fitted, the parameter {name} needs a number, as in parameters={{"{name}": 0.5}}')
    if unknown := [*source.atoms(AppliedUndef), *source.atoms(Known)]:
        name = min(type(each).__name__ for each in unknown)
        raise InputError(
            f"the function {name} is not known; to fit this, give a formula or an estimate for it, as in "
            f'parameters={{"{name}": "exp(-x)"}} or {{"{name}": "at(avg(1), x)"}}'
        )
    source = source.xreplace({each: _kernel_constant(each, definition.dim) for each in definition.kernel_constants})
    is_nested = any(each.is_at_observation for each in source.atoms(At))
    peak = min(source.atoms(Peak), key=sp.default_sort_key, default=None)
    return records.CompiledProgram(
        text,
        tuple(each.name for each in (*definition.bandwidths, *definition.response_bandwidths)),
        tuple(each.name for each in definition.response_bandwidths),
        tuple(each.name for each in definition.columns),
        _Graph(compiler).formula(_Lowering(definition).lowered(source)),
        is_nested,
        None if is_nested else _level_loss(source, definition.dim, compiler),
        compiler("from_width", bandwidth_of(peak, h), [h, x]) if peak is not None else None,
    )


def _level_loss(source: Expr, dim: int, compiler: Compiler) -> records.Function | None:
    """What one row adds to the loss at its own place, if only the estimate and its y decide that."""
    if not isinstance(source, Root) or not isinstance(loss := source.args[3], Avg):
        return None
    centre = dict.fromkeys(offsets(dim), sp.S.Zero) | dict(zip(observation(dim), point(dim), strict=True))
    own, level = loss.args[0].xreplace(centre), source.args[2][source.args[0]]
    is_simple = own.free_symbols == {level, Y} and not own.has(Estimate, Smoothed, Kern)
    return compiler("loss", _printable(own), [level, Y]) if is_simple else None


def _kernel_constant(name: Symbol, dim: int) -> Expr:
    cut = (x - LOWEST) / h
    if name == EDGE:
        return cut
    squared = not name.name.startswith("mu")
    if dim > 1 and (squared or name.name.endswith("c")):
        raise InputError(f"{name} can be fitted only in one dimension")
    power = int(name.name[3:].removesuffix("c") or 0)
    return _Integral(U**power * Kern(0, U) ** int(squared), cut if name.name.endswith("c") else sp.oo)


class _Lowering:
    """Each average is written in X and x with its kernel as a factor, and each derivative by the point is taken."""

    def __init__(self, definition: Definition) -> None:
        self.dim, self._names = definition.dim, definition.bandwidths

    def lowered(self, expr: Expr) -> Expr:
        if not expr.args:
            return expr
        arguments = [self.lowered(each) for each in expr.args]
        rules: dict[type, Callable[..., Expr]] = {
            Avg: self._average,
            Mean: lambda g: _Weighted(g, sp.S.One, sp.S.Zero, sp.S.Zero),
            KernelIntegral: self._integral,
            Slope: self._slope,
            Smoothed: lambda order, residual, width: Kern(order, residual / width) / width ** (order + 1),
            Peak: _density,
        }
        return rules.get(type(expr), expr.func)(*arguments)

    def _steps(self, bandwidth: Expr) -> list[Expr]:
        name = next(each for each in self._names if each in bandwidth.free_symbols)
        return [bandwidth / name * width for width in widths(name, self.dim)]

    def _average(self, g: Expr, bandwidth: Expr, *place: Expr) -> Expr:
        steps = self._steps(bandwidth)
        scaled = [
            (column - centre) / step for column, centre, step in zip(observation(self.dim), place, steps, strict=True)
        ]
        kernel = sp.Mul(*(Kern(0, each) / step for each, step in zip(scaled, steps, strict=True)))
        varies = any(map(is_observed, bandwidth.free_symbols))
        g = replaced(g, dict(zip(offsets(self.dim), scaled, strict=True)))
        return _Weighted(g, kernel, place[0], sp.S.Zero if varies else steps[0])

    def _integral(self, g: Expr, bandwidth: Expr, *place: Expr) -> Expr:
        if self.dim > 1:
            raise InputError("kint can be fitted only in one dimension")
        where = place[0] + bandwidth * U
        moved = {
            each: At(each.args[0], where) for each in estimates_in(g) if isinstance(each, At) and each.is_at_observation
        }
        return _Integral(replaced(g, moved | {observation(1)[0]: where}), sp.oo)

    def _slope(self, expr: Expr, variable: Symbol) -> Expr:
        markers = {each: sp.Dummy(real=True) for each in estimates_in(expr)}
        marked = replaced(expr, markers)
        terms = [marked.diff(marker) * self._slope_of_estimate(each, variable) for each, marker in markers.items()]
        slope = sp.Add(marked.diff(variable), *terms)
        return replaced(slope, {marker: each for each, marker in markers.items()})

    def _slope_of_estimate(self, node: Expr, variable: Symbol) -> Expr:
        if variable not in node.free_symbols:
            return sp.S.Zero
        if isinstance(node, At):
            return At(self._slope(node.args[0], x), node.args[1]) * self._slope(node.args[1], variable)
        if isinstance(node, Root):
            index, equations, unknowns, _ = node.args
            rows = sp.Tuple(*(sp.Tuple(*map(each.diff, unknowns)) for each in equations))
            solved = {each: Root(sp.Integer(k), *node.args[1:]) for k, each in enumerate(unknowns)}
            vector = sp.Tuple(*(-self._slope(each, variable) for each in equations))
            return Solution(index, rows, vector).xreplace(solved)
        if isinstance(node, _Integral):
            if node.args[1] is not sp.oo:
                raise InputError("an estimate at the boundary cannot be differentiated")
            return node.of(self._slope(node.args[0], variable))
        g, weight, *window = node.args
        return node.of(self._slope(stepped(g), variable)) + _Weighted(g, self._slope(weight, variable), *window)


def _density(logarithm: Expr) -> Expr:
    scaled = logarithm.replace(sp.besseli, lambda _, k: _ScaledBessel(k) * sp.exp(k))
    return sp.exp(sp.expand_log(scaled, force=True) if scaled != logarithm else logarithm, evaluate=False)


class _Graph:
    """Equal expressions become one part, so that each is computed once."""

    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self.formula, self._part, self._system = cache(self._formula), cache(self._new_part), cache(self._new_system)

    def _formula(self, expr: Expr) -> records.Formula:
        inner = {each: sp.Dummy(real=True) for each in _outermost(expr)}
        marked = _printable(replaced(expr, inner))
        names = sorted(marked.free_symbols - set(inner.values()), key=str)
        moving = [*inner.values(), *filter(_is_unknown, names)]
        arguments = [*moving, *(each for each in names if each not in moving)]
        parts = {marker: self._part(each) for each, marker in inner.items()}
        return records.Formula(
            self._compiler("value", marked, arguments),
            self._compiler("slopes", [_printable(marked.diff(each)) for each in moving], arguments) if moving else None,
            tuple(parts.get(each) or each.name for each in arguments),
            frozenset(each.name for each in expr.free_symbols if _is_unknown(each) or each in (U, SMOOTHING)),
        )

    def _new_part(self, node: Expr) -> records.Part:
        if isinstance(node, Kern):
            return records.KernelValue(int(node.args[0]), self.formula(node.args[1]))
        if isinstance(node, _Weighted):
            g, weight, centre, width = map(self.formula, node.args)
            return records.SampleMean(g, weight, None if node.args[3] == 0 else (centre, width))
        if isinstance(node, _Integral):
            return records.KernelMean(
                self.formula(node.args[0]), None if node.args[1] is sp.oo else self.formula(node.args[1])
            )
        if isinstance(node, At):
            return records.Elsewhere(
                self.formula(node.args[0]), None if node.is_at_observation else self.formula(node.args[1])
            )
        return records.Unknown(self._system(*node.args[1:]), int(node.args[0]))

    def _new_system(self, equations: Expr, written: Expr, loss: Expr) -> records.System:
        # The mark sets the unknowns apart from the other names.
        unknowns = [Symbol(f"?{each.name}", real=True) for each in written]
        equations, loss = (each.xreplace(dict(zip(written, unknowns, strict=True))) for each in (equations, loss))
        means = [each for each in estimates_in(equations) if isinstance(each, _Weighted) and each.has(*unknowns)]
        jumps = [(each, level) for each in means for level in _jumps(each.args[0], unknowns)]
        steps = None
        if jumps:
            equations = replaced(equations, {each: each.of(_smoothed(each.args[0], unknowns)) for each in means})
            mean, level = jumps[0]
            size = _Weighted(abs(level), abs(mean.args[1]), *mean.args[2:]) / _Weighted(
                1, abs(mean.args[1]), *mean.args[2:]
            )
            steps = self.formula(size), self.formula(mean.of(sp.S.One) ** 2 / mean.of(mean.args[1]))
        is_place = len(unknowns) == 1 and any(each.args[1].has(*unknowns) for each in equations.atoms(At))
        return records.System(
            tuple(each.name for each in unknowns),
            tuple(map(self.formula, equations)),
            None if loss == 0 else self.formula(loss),
            None if is_place else tuple(map(self.formula, _least_squares_start(means, unknowns))),
            steps,
        )


def _is_unknown(symbol: Symbol) -> bool:
    return bool(symbol.name.startswith("?"))


def _outermost(expr: Expr) -> list[Expr]:
    """The estimates and the kernels in it that no other holds."""
    if isinstance(expr, Estimate | Kern):
        return [expr]
    return list(dict.fromkeys(each for argument in expr.args for each in _outermost(argument)))


def _steady_logarithm(argument: Expr) -> Expr:
    """log(cosh(r)) and log(1 + exp(r)) in forms that do not overflow."""
    if isinstance(argument, sp.cosh):
        return logaddexp(argument.args[0], -argument.args[0]) - sp.log(2)
    return logaddexp(0, (argument - 1).exp) if isinstance(argument - 1, sp.exp) else sp.log(argument)


def _printable(expr: Expr) -> Expr:
    if expr.has(Spike):
        raise InputError("a jump in an average cannot be differentiated, so this cannot be fitted")
    expr = expr.replace(sp.log, _steady_logarithm)
    expr = expr.replace(Step, lambda level: sp.Piecewise((1, level >= 0), (0, True)))
    expr = expr.replace(Cell, lambda column, value: sp.Piecewise((1, sp.Eq(column, value)), (0, True)))
    return expr.xreplace(dict.fromkeys(expr.atoms(sp.DiracDelta), sp.S.Zero))


def _jumps(g: Expr, unknowns: list[Symbol]) -> list[Expr]:
    """The functions of the unknowns at whose zeros an equation's summand jumps."""
    slopes = sp.Tuple(*(Mean(g).diff(each) for each in unknowns))
    return sorted((each.args[1] for each in slopes.atoms(Spike)), key=sp.default_sort_key)


def _smoothed(g: Expr, unknowns: list[Symbol]) -> Expr:
    """Each step with long tails, so that Newton's method feels it from afar."""
    steps = [each for each in own_parts(stepped(g)) if isinstance(each, Step) and each.has(*unknowns)]
    ramps = {each: (1 + each.args[0] / sp.sqrt(each.args[0] ** 2 + SMOOTHING**2)) / 2 for each in steps}
    return replaced(stepped(g), ramps)


def _least_squares_start(means: list[Expr], unknowns: list[Symbol]) -> list[Expr]:
    """The least squares of a residual such as Y - a - b U, which finds the data where the loss is flat; or else 0."""
    for mean in means:
        for part in own_parts(mean.args[0]):
            if part.is_Add and columns_in(part) and set(unknowns) <= part.free_symbols:
                basis = [part.diff(each) for each in unknowns]
                if not sp.Tuple(*basis).has(*unknowns) and not (part.has(Step) or columns_in(sp.Tuple(*basis)) & {Y}):
                    rest = part.xreplace(dict.fromkeys(unknowns, sp.S.Zero))
                    rows = sp.Tuple(*(sp.Tuple(*(mean.of(a * b) for b in basis)) for a in basis))
                    vector = sp.Tuple(*(mean.of(-rest * each) for each in basis))
                    return [Solution(sp.Integer(k), rows, vector) for k in range(len(unknowns))]
    return [sp.S.Zero] * len(unknowns)
