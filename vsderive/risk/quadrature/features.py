"""What sampling alone can miss, read from the formulas: narrow peaks, and the surfaces of kinks, jumps and roots."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

import numpy as np
import sympy as sp

from vsderive.functions import own_breaks
from vsderive.risk.quadrature.program import Names, Program
from vsderive.risk.quadrature.region import Region
from vsderive.risk.quadrature.slopes import differentiated

_STEEP = (sp.exp, sp.tanh, sp.erf, sp.erfc, sp.sinh, sp.cosh, sp.sech)
_QUOTIENTS = (sp.tan, sp.sec, sp.cot, sp.csc)
_UNDERFLOW = 700.0  # exp of this is the limit of floating point


def _nodes(expressions: Iterable[sp.Basic], names: Names) -> Iterator[sp.Basic]:
    """Each distinct subexpression once, in a fixed order, looking through names."""
    seen, pending = set(), list(expressions)
    while pending:
        node = pending.pop()
        if node not in seen and not node.is_Number:
            seen.add(node)
            yield node
            pending.extend([names[node]] if node in names else node.args)


def _factors(expression: sp.Expr, names: Names) -> Iterator[sp.Expr]:
    """The factors of an expression that can vanish."""
    if expression in names:
        yield from _factors(names[expression], names)
    elif expression.is_Mul:
        for factor in expression.args:
            yield from _factors(factor, names)
    elif expression.is_Pow or isinstance(expression, sp.Abs):
        yield from _factors(expression.args[0], names)
    elif isinstance(expression, sp.Max) and 0 in expression.args:
        yield from _factors(sp.Add(*expression.args), names)
    elif not (expression.is_number or isinstance(expression, sp.exp)):
        yield expression


def middle_lines(low: np.ndarray, high: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each axis, the ends of the line along it through the middle of each box."""
    for axis in range(len(low)):
        start, end = (low + high) / 2, (low + high) / 2
        start[axis], end[axis] = low[axis], high[axis]
        yield start, end


class Peaks:
    """Measures, by interval arithmetic, how many widths of a peak or a step could hide in a box."""

    def __init__(self, expressions: Sequence[sp.Expr], region: Region) -> None:
        exponents, bases = [], []
        for node in _nodes(expressions, {}):
            if isinstance(node, _STEEP):
                exponents.append(node.args[0] ** (2 if isinstance(node, sp.erf | sp.erfc) else 1))
            elif node.is_Pow and (not node.exp.is_number or node.exp > 8):
                exponents.append(node.exp * sp.log(sp.Abs(node.base, evaluate=False), evaluate=False))
            # The rest have a rational peak, in themselves or in a derivative.
            elif node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
                bases += [(base, max(1.0, -float(node.exp) / 2)) for base in _factors(node.base, {})]
            elif isinstance(node, sp.log):
                bases += [(base, 1.0) for base in _factors(node.args[0], {})]
            elif isinstance(node, _QUOTIENTS):
                bases += [(each.at, 1.0) for each in own_breaks(node)]
            elif isinstance(node, sp.atan | sp.asinh):
                bases.append((1 + sp.Pow(node.args[0], 2, evaluate=False), 1.0))
        self.bases = [base for base, _ in bases]
        self._exponents = len(exponents)
        self._powers = np.array([power for _, power in bases]).reshape(-1, 1)
        self._program = Program(exponents + [base for base, _ in bases], region)
        self._empty = not exponents and not bases
        top = self._program.enclose(region.low[:, None], region.high[:, None])[1][: self._exponents]
        self._top = np.where((np.abs(top) > 100) & (np.abs(top) < 1e13), top, 0.0)

    def span(self, low: np.ndarray, high: np.ndarray, limit: float = _UNDERFLOW, rational: bool = True) -> np.ndarray:
        """The span of each box, in units near the width of the narrowest feature in it."""
        if self._empty:
            return np.zeros(low.shape[1])
        bounds = np.array(self._program.enclose(low, high))
        exponents, bases = bounds[:, : self._exponents], bounds[:, self._exponents :]
        # exp(u) does what it does near u = 0, or near the largest u if that is far from 0.
        exponents = np.concatenate([exponents, exponents - self._top], axis=1).clip(-limit, limit)
        roots = np.sign(exponents) * np.sqrt(np.abs(exponents))
        with np.errstate(divide="ignore"):
            logs = np.log(np.abs(bases)).clip(-limit / 10, limit / 10)
        # A true pole needs no help: its flanks show at any distance.
        decay = np.where((bases[0] > 0) | (bases[1] < 0), np.abs(logs[1] - logs[0]) * self._powers / 2, 0)
        return np.concatenate([roots[1] - roots[0], decay * rational]).max(axis=0)

    def reach(self) -> Region | None:
        """The region less the far ends where exponents are too large to subtract, if those have no feature."""
        region = self._program.region
        ends = np.array([region.low, region.high])
        for axis, upper in np.argwhere(region.unbounded):
            line = np.repeat(np.clip(0, region.low, region.high)[:, None], 1000, axis=1)
            line[axis] = np.linspace(region.low[axis], region.high[axis], 1000)[:: 1 if upper else -1]
            exact = np.flatnonzero((np.abs(self._program(line)[: self._exponents]) < 1e13).all(axis=0))
            if not len(exact):
                return None
            beyond = np.sort(line[:, [exact[-1], -1]], axis=1)
            if self.span(beyond[:, :1], beyond[:, 1:], rational=False) > 0:
                return None
            ends[upper, axis] = line[axis, exact[-1]]
        shorter = (ends != [region.low, region.high]).any() and (ends[1] - ends[0] > 6)[region.stretched].all()
        return region.cut(*ends) if shorter else None

    def steepest_axis(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The axis along which each box spans most, the other axes being held at their middles."""
        spans = np.array([self.span(*line, limit=1e300) for line in middle_lines(low, high)])
        return np.argmax(spans + 1e-9 * (high - low) / (high - low).max(axis=0), axis=0)


class Switches:
    """The functions at whose zeros the expressions stop being smooth."""

    def __init__(self, expressions: Sequence[sp.Expr], region: Region, names: Names) -> None:
        jumps: dict[sp.Expr, bool] = {}
        for node in _nodes(expressions, names):
            for argument, jump in _breaks(node):
                for factor in _factors(argument, names):
                    jumps[factor] = jumps.get(factor, False) or jump
        lower, upper = Program(list(jumps), region, names).enclose(region.low[:, None], region.high[:, None])
        kept = [switch for switch, a, b in zip(jumps, lower[:, 0], upper[:, 0], strict=True) if a <= 0 <= b]
        self.formulas = [switch.xreplace(names) for switch in kept]
        self.jumps = np.array([jumps[switch] for switch in kept], dtype=bool)
        self.depends = np.array([[s.has(x) for x in region.variables] for s in self.formulas], bool)
        self.program = Program(self.formulas, region)
        self._slopes = Program([differentiated(s, x) for s in self.formulas for x in region.variables], region)

    def survey(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each box the best order of integration, outermost axis first; and for each switch and box,
        whether it may vanish there, and whether it may also turn back along the axis on which its zeros are sought."""
        dim, count = low.shape
        orders = np.array(list(permutations(range(dim))))
        if not self.formulas:
            return np.repeat(orders[:1], count, axis=0), np.zeros((0, count), bool), np.zeros((0, count), bool)
        lower, upper = self.program.enclose(low, high)
        present = (lower <= 0) & (upper >= 0)
        lower, upper = (bound.reshape(-1, dim, count) for bound in self._slopes.enclose(low, high))
        monotone = (lower >= 0) | (upper <= 0)
        change = np.abs(lower.clip(-1e150, 1e150) + upper.clip(-1e150, 1e150)) * (high - low)
        merit = monotone + 0.1 * change / (change.max(axis=1, keepdims=True) + 1e-300)
        innermost = np.array([[order[uses[order]][-1] for uses in self.depends] for order in orders])
        each = np.arange(len(self.formulas))
        best = np.argmax((merit[each, innermost] * present).sum(axis=1), axis=0)
        return orders[best], present, present & ~monotone[each[:, None], innermost[best].T, np.arange(count)]


def _breaks(node: sp.Basic) -> list[tuple[sp.Expr, bool]]:
    """What must vanish for this node not to be smooth, and whether it can jump there."""
    if (node.is_Pow and node.exp.is_Integer) or isinstance(node, _QUOTIENTS):  # a pole shows at any distance
        return []
    found = own_breaks(node)
    return [(sp.sin(sp.pi * at) if whole else at, kind == "jump") for at, kind, whole in found]
