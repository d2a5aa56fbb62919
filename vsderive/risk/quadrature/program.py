"""Expressions as one list of steps, in which shared parts occur once, to run on points or on whole boxes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp

from vsderive.errors import InputError
from vsderive.risk.quadrature.arithmetic import FUNCTIONS, Floats, Intervals, Wide
from vsderive.risk.quadrature.computed import Computed
from vsderive.risk.quadrature.region import Region
from vsderive.risk.quadrature.squares import completed_square

Names = Mapping[sp.Symbol, sp.Expr]

_CHUNK = 16_384  # points at a time, so that the steps' results stay in the processor's cache
_REWRITES = {
    sp.tan: lambda a: sp.sin(a) / sp.cos(a),
    sp.cot: lambda a: sp.cos(a) / sp.sin(a),
    sp.sec: lambda a: 1 / sp.cos(a),
    sp.csc: lambda a: 1 / sp.sin(a),
    sp.sinh: lambda a: (sp.exp(a) - sp.exp(-a)) / 2,
    sp.cosh: lambda a: (sp.exp(a) + sp.exp(-a)) / 2,
    sp.sech: lambda a: 2 / (sp.exp(a) + sp.exp(-a)),
}


@lru_cache(maxsize=4096)
def _evaluated(number: sp.Expr) -> complex:
    return complex(number.evalf(20))


def product(*factors: sp.Expr | float) -> sp.Expr:
    """The product as it stands. To simplify it would take sympy longer than its integral takes."""
    return sp.Mul(*(factor for factor in factors if factor != 1), evaluate=False)


class Program:
    """`expressions` of the region's variables and of `names`, which stand for further expressions.

    Names spare sympy the work of rebuilding a large formula. Results have shape (len(expressions), ...).
    """

    def __init__(self, expressions: Sequence[sp.Expr], region: Region, names: Names | None = None) -> None:
        self.region = region
        self._names = names or {}
        self._steps: list[tuple[str, tuple[int, ...], tuple[Any, ...]]] = []
        self._slots: dict[sp.Basic, int] = {x: axis for axis, x in enumerate(region.variables)}
        self._outputs = [self._slot(self._shifted(sp.S(expression))) for expression in expressions]
        del self._names, self._slots  # a program is sent to workers with each task

    def __call__(self, u: np.ndarray) -> np.ndarray:
        """The values at working coordinates of shape (p, m)."""
        values = np.empty((len(self._outputs), u.shape[1]))
        for start in range(0, u.shape[1], _CHUNK):
            part = slice(start, start + _CHUNK)
            for row, value in zip(values, self._values(self.region.columns(u[:, part])), strict=True):
                row[part] = value
        return values

    def at(self, points: np.ndarray) -> np.ndarray:
        """The values at points of shape (m, p)."""
        return self(self.region.to_u(points))

    def enclose(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bounds on the values over boxes with corners of shape (p, m); infinite where none is known."""
        bounds = np.empty((2, len(self._outputs), low.shape[1]))
        with np.errstate(all="ignore"):
            columns = list(zip(self.region.columns(low), self.region.columns(high), strict=True))
            for row, (lower, upper) in enumerate(self._run(Intervals, columns)):
                bounds[0, row], bounds[1, row] = lower, upper
        return np.fmax(bounds[0], -np.inf), np.fmin(bounds[1], np.inf)

    def _values(self, columns: list[np.ndarray]) -> list[Any]:
        try:
            with np.errstate(all="ignore", over="raise", under="raise"):
                return self._run(Floats, columns)
        except FloatingPointError:
            with np.errstate(all="ignore"):
                return [Wide.to_float(value) for value in self._run(Wide, [Wide.constant(x) for x in columns])]

    def _run(self, arithmetic: type, columns: list[Any]) -> list[Any]:
        slots = list(columns)
        for operation, operands, settings in self._steps:
            slots.append(getattr(arithmetic, operation)(*[slots[i] for i in operands], *settings))
        return [slots[i] for i in self._outputs]

    def _shifted(self, expression: sp.Expr) -> sp.Expr:
        return expression.xreplace(self.region.shift) if self.region.shift else expression

    def _step(self, operation: str, *operands: int, settings: tuple[Any, ...] = ()) -> int:
        self._steps.append((operation, operands, settings))
        return self.region.dim + len(self._steps) - 1

    def _chain(self, operation: str, nodes: Sequence[sp.Basic]) -> int:
        return reduce(lambda a, b: self._step(operation, a, b), map(self._slot, nodes))

    def _slot(self, node: sp.Basic) -> int:
        if node not in self._slots:
            self._slots[node] = self._number(node) if isinstance(node, sp.Expr) else self._truth(node)
        return self._slots[node]

    def _number(self, node: sp.Expr) -> int:
        if node in self._names:
            return self._slot(self._shifted(self._names[node]))
        if node.is_number:
            return self._constant(node)
        if node.is_Add or node.is_Mul:
            slot = self._chain("add" if node.is_Add else "multiply", node.args)
            if node.is_Add and (squares := completed_square(node, self.region.variables)) is not None:
                return self._step("both", slot, self._chain("add", sp.Add.make_args(squares)))
            return slot
        if node.is_Pow and node.exp.is_number:
            return self._step("power", self._slot(node.base), settings=(float(node.exp),))
        if node.is_Pow:
            return self._step("exp", self._slot(node.exp * sp.log(node.base)))
        if isinstance(node, sp.Piecewise):
            slot = self._slot(sp.nan)
            for value, condition in reversed(node.args):
                branch = self._slot(value)
                slot = branch if condition == sp.true else self._step("where", self._slot(condition), branch, slot)
            return slot
        return self._function(node)

    def _constant(self, node: sp.Expr) -> int:
        value = complex(node.p / node.q if node.is_Rational and abs(node.p) < 1e300 else _evaluated(node))
        if not 1e-300 < abs(value) < 1e300 and node.is_finite and node.evalf() != 0:
            raise InputError(f"the constant {node.evalf(3)} is outside the range of floating point; rescale")
        return self._step("constant", settings=(np.nan if value.imag else value.real,))

    def _function(self, node: sp.Expr) -> int:
        name = node.func.__name__
        if isinstance(node, Computed):
            return self._step("computed", *map(self._slot, node.args), settings=(node.numeric,))
        if node.func in _REWRITES:
            return self._slot(_REWRITES[node.func](node.args[0]))
        if node.func in (sp.exp, sp.log, sp.Abs):
            return self._step(name.lower(), self._slot(node.args[0]))
        if isinstance(node, sp.Max) and len(node.args) == 2:
            a, b = node.args
            return self._step("where", self._step("positive", self._slot(a - b)), self._slot(a), self._slot(b))
        if isinstance(node, sp.erfc):
            return self._erfc(node.args[0])
        if name in FUNCTIONS:
            return self._step("function", self._slot(node.args[0]), settings=(name,))
        raise InputError(f"{node} cannot be evaluated in a scenario: {name} is not among the elementary functions")

    def _erfc(self, argument: sp.Expr) -> int:
        """With the Gaussian factor of its tail apart, where it cannot underflow unseen."""
        a = self._slot(argument)
        plain = self._step("function", a, settings=("erfc",))
        scaled = self._step("function", self._step("abs", a), settings=("erfcx",))
        tail = self._step("multiply", scaled, self._slot(sp.exp(-(argument**2))))
        return self._step("both", self._step("where", self._step("positive", a), tail, plain), plain)

    def _truth(self, node: sp.Basic) -> int:
        if node in (sp.true, sp.false) or isinstance(node, sp.Eq | sp.Ne):  # an equality holds on no volume
            return self._slot(sp.S(int(node == sp.true or isinstance(node, sp.Ne))))
        if isinstance(node, sp.StrictGreaterThan | sp.StrictLessThan):
            return self._step("positive", self._slot(node.gts - node.lts))
        if isinstance(node, sp.GreaterThan | sp.LessThan):
            return self._negation(self._step("positive", self._slot(node.lts - node.gts)))
        if isinstance(node, sp.Not):
            return self._negation(self._slot(node.args[0]))
        if isinstance(node, sp.And):
            return self._chain("multiply", node.args)
        if isinstance(node, sp.Or):
            return reduce(lambda a, b: self._step("where", a, a, b), map(self._slot, node.args))
        return self._slot(sp.to_nnf(node))

    def _negation(self, truth: int) -> int:
        return self._step("where", truth, self._slot(sp.S.Zero), self._slot(sp.S.One))
