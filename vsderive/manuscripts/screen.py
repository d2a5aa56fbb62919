"""A quick look at whether two sides agree, in floats, with made-up values for everything unknown.

It decides only which substitutions and edits are worth the checker's time, and never gives a verdict. So it can be
rough where the checker's evaluation may not be: an integral is a fixed rule, E is a mean over four outcomes, every
matrix is 3 by 3, and an unknown function is one smooth function picked by its name.

A value is an array whose last three axes are the outcome, the row and the column. Each bound variable adds an
axis in front.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from zlib import crc32

import numpy as np

from vsderive.manuscripts.names import Names, is_given_variable
from vsderive.manuscripts.samples import DIMENSION, OUTCOMES, nodes_between, numbers, smooth_function
from vsderive.manuscripts.trees import INFINITY, REMAINDERS, Tree, name, negative

Value = np.ndarray
_MOST_VALUES = 200_000
_SERIES_TERMS = 40
_STEP = 2e-3  # of a finite difference
_ROUGH = ("Integral", "diff", "Minimum", "Maximum")


class Unknown(Exception):
    """The screen has no value for this."""


def _lifted(function: Callable[[float], float]) -> Callable[[Value], Value]:
    def safe(value: float) -> float:
        try:
            return function(value)
        except (ValueError, OverflowError):
            return math.nan

    return np.vectorize(safe, otypes=[float])


_gamma, _erf = _lifted(math.gamma), _lifted(math.erf)
# Logarithms and roots are of absolute values, so that no made-up value lies outside a domain.
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{word: getattr(np, word) for word in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign", "floor")},
    "atan": np.arctan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "ceiling": np.ceil,
    "Abs": np.abs,
    "Max": np.maximum,
    "Min": np.minimum,
    "gamma": _gamma,
    "erf": _erf,
    "log": lambda x, base=math.e: np.log(np.abs(x)) / np.log(base),
    "sqrt": lambda x: np.sqrt(np.abs(x)),
    "root": lambda x, index: np.abs(x) ** (1 / index),
    "factorial": lambda x: _gamma(x + 1),
    "binomial": lambda n, k: _gamma(n + 1) / _gamma(k + 1) / _gamma(n - k + 1),
    "beta": lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b),
    "dnorm": lambda x: np.exp(-x * x / 2) / math.sqrt(2 * math.pi),
    "pnorm": lambda x: (1 + _erf(x / math.sqrt(2))) / 2,
    "erfc": lambda x: 1 - _erf(x),
    "logit": lambda p: np.log(np.abs(p / (1 - p))),
}
_COMPARISONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_COMPARISONS |= {"==": np.equal, "!=": np.not_equal}
KNOWN_FUNCTIONS = frozenset(_FUNCTIONS)


@cache
def _scalar(value: float) -> Value:
    return np.full((1, 1, 1), float(value))


def _is_scalar(value: Value) -> bool:
    return value.shape[-2:] == (1, 1)


def _times(left: Value, right: Value) -> Value:
    return left * right if _is_scalar(left) or _is_scalar(right) else left @ right


@dataclass
class Frame:
    """The values of the variables that are bound at one place, and what has been computed there."""

    bound: dict[str, Value] = field(default_factory=dict)
    depth: int = 0
    values: dict[Tree, Value] = field(default_factory=dict)
    inner: dict[object, tuple[Frame, Value]] = field(default_factory=dict)


class World:
    """One choice of values. With `small`, what tends to 0 is that small, and what tends to ∞ is `large`."""

    def __init__(self, names: Names, seed: int = 0, small: float = 0, large: float = 0, remainder: float = 0) -> None:
        self.names, self.seed, self.small, self.large, self.remainder = names, seed, small, large, remainder
        self.top = Frame()
        self._results: dict[Tree, Value | None] = {}

    def __call__(self, tree: Tree) -> Value | None:
        if tree not in self._results:
            self._results[tree] = None
            # Shapes may not fit, or a matrix may be singular.
            with np.errstate(all="ignore"), suppress(Unknown, ValueError, TypeError, IndexError):
                value = self.value(tree, self.top)
                if math.isfinite(value.item() if value.size == 1 else value.sum()):
                    self._results[tree] = value
        return self._results[tree]

    def agree(self, left: Tree, right: Tree) -> bool | None:
        """None where a side has no value."""
        if (first := self(left)) is None or (second := self(right)) is None:
            return None
        if first.shape[-2:] != second.shape[-2:]:
            return None if first.any() and second.any() else not (first.any() or second.any())
        if first.size == 1 == second.size and not math.isclose(first.item(), second.item(), rel_tol=1e-3, abs_tol=1e-5):
            return False  # most edits end here
        is_rough = any(side.has(*_ROUGH) or ("prime", "") in side.heads for side in (left, right))
        scale = max(np.abs(first).max(), np.abs(second).max())
        floor = (1e-6 if is_rough else 1e-11) * (min(np.abs(first).max(), np.abs(second).max()) < 1e-300)
        return bool(np.abs(first - second).max() <= (2e-4 if is_rough else 1e-9) * scale + floor)

    def numbers(self, key: object, *shape: int) -> Value:
        return numbers(crc32(f"{self.seed}{key}".encode()), shape)

    def value(self, tree: Tree, frame: Frame) -> Value:
        if frame.bound and frame.bound.keys().isdisjoint(tree.free):
            frame = self.top
        if (value := frame.values.get(tree)) is None:
            handler = _HANDLERS.get(tree.value if tree.kind == "builtin" else f"<{tree.kind}>", World.unknown)
            if tree.kind == "builtin" and tree.value in _FUNCTIONS:
                handler = World.function
            value = frame.values[tree] = handler(self, tree, frame)
        return value

    def parts(self, tree: Tree, frame: Frame) -> list[Value]:
        return [self.value(child, frame) for child in tree.children]

    def function(self, tree: Tree, frame: Frame) -> Value:
        parts = self.parts(tree, frame)
        return _FUNCTIONS[tree.value](*parts) if all(map(_is_scalar, parts)) else self.unknown(tree, frame)

    def name(self, tree: Tree, frame: Frame) -> Value:
        names, word = self.names, tree.value
        if word in frame.bound:
            return frame.bound[word]
        if self.small and word in names.limits:
            return _scalar(self.small if names.limits[word] == "0" else self.large)
        if word in names.counts and names.shape(tree) == "scalar":
            draw = int(self.numbers(word).item() * 997)
            count = 1 + draw % 2 if word in names.usage.starts else 7 if word in ("n", "N") else 3 + draw % 3
            return _scalar(DIMENSION if word in names.dimensions else count)
        return self.unknown(tree, frame)

    def unknown(self, tree: Tree, frame: Frame) -> Value:
        names, shape = self.names, self.names.shape(tree)
        if tree.kind == "index" and len(tree.children) == 1 and tree.value in names.listed:
            places = self.value(tree.children[0], frame).astype(int) - 1
            return self.value(name(tree.value), frame)[0, :, 0][places]
        sizes = {"scalar": (1, 1), "vector": (DIMENSION, 1), "row": (1, DIMENSION)}.get(shape, (DIMENSION, DIMENSION))
        outcomes = OUTCOMES if names.is_random(tree) else 1
        key = (tree.kind, tree.value)
        parts = self.parts(tree, frame)
        if tree.kind == "call" and len(parts) == 1 and names.has(tree.value, "kernel") and names.is_on_line:
            return _FUNCTIONS["dnorm"](parts[0] / 1.3) / 1.3
        if tree.kind == "call" and len(parts) == 1 and _is_scalar(parts[0]) and tree.value in names.densities:
            centre = self.numbers(key).item()
            return (_FUNCTIONS["dnorm"](parts[0] - centre) + _FUNCTIONS["dnorm"](parts[0] / 1.5 + centre) / 1.5) / 2
        value = smooth_function(lambda part, *size: self.numbers((key, part), *size), parts, (outcomes, *sizes))
        if tree.kind == "call" and shape == "scalar":  # it falls off, so that its integrals exist
            value = (
                value / (1 + sum((part**2).sum((-2, -1), keepdims=True) for part in parts) / (4 + 4 * len(parts))) ** 3
            )
        if shape == "matrix":
            value = value - 0.55 + 0.8 * np.eye(DIMENSION)
            value = (value + value.swapaxes(-1, -2)) / 2 if names.is_symmetric(tree) else value
        return value

    def sum(self, tree: Tree, frame: Frame) -> Value:
        parts = self.parts(tree, frame)
        if len({part.shape[-2:] for part in parts}) > 1:
            parts = [part if part.any() else _scalar(0) for part in parts]
            if len({part.shape[-2:] for part in parts if part.any()}) > 1:
                raise Unknown
        result = parts[0] if tree.value[0] == "+" else -parts[0]
        for sign, part in zip(tree.value[1:], parts[1:], strict=True):
            result = result + part if sign == "+" else result - part
        # What is left of a cancellation is rounding, and must not pass for a small value.
        if result.size == 1:
            return _scalar(0.0) if abs(result.item()) < 1e-13 * abs(parts[0].item()) and result.ndim == 3 else result
        return np.where(np.abs(result) < 1e-13 * np.abs(parts[0]), 0.0, result)

    def product(self, tree: Tree, frame: Frame) -> Value:
        result, *others = self.parts(tree, frame)
        for sign, part in zip(tree.value[1:], others, strict=True):
            if sign == "/" and not _is_scalar(part):
                raise Unknown
            result = (
                _times(result, part)
                if sign == "*"
                else result / (part if part.size == 1 and part.item() else np.where(part == 0, np.nan, part))
            )
        return result

    def power(self, tree: Tree, frame: Frame) -> Value:
        base, exponent = self.parts(tree, frame)
        if not _is_scalar(exponent):
            raise Unknown
        if _is_scalar(base):
            return np.where(exponent == np.round(exponent), base, np.abs(base)) ** exponent
        if exponent.size == 1 and exponent.item().is_integer() and abs(exponent.item()) < 9:
            count = int(exponent.item())
            return np.linalg.matrix_power(base if count >= 0 else self.inverse(base), abs(count))
        if exponent.size == 1 and np.array_equal(base, base.swapaxes(-1, -2)):
            values, vectors = np.linalg.eigh(base)
            return (vectors * np.abs(values[..., None, :]) ** exponent.item()) @ vectors.swapaxes(-1, -2)
        return self.unknown(tree, frame)

    def inverse(self, matrix: Value) -> Value:
        return np.linalg.inv(matrix)

    def entry(self, tree: Tree, frame: Frame) -> Value:
        whole, *places = self.parts(tree, frame)
        if whole.shape != (1, DIMENSION, 1) or len(places) != 1 or (places[0] % 1).any():
            return self.unknown(tree, frame)
        return whole[0, :, 0][places[0].astype(int) - 1]

    def matrix(self, tree: Tree, frame: Frame) -> Value:
        rows = [self.parts(row, frame) for row in tree.children[0].children]
        front = np.broadcast_shapes(*(cell.shape[:-2] for row in rows for cell in row))
        return np.block([[np.broadcast_to(cell, front + cell.shape[-2:]) for cell in row] for row in rows])

    def bars(self, tree: Tree, frame: Frame) -> Value:
        inside = self.value(tree.children[0], frame)
        if tree.value == "norm" or inside.shape[-1] != inside.shape[-2]:
            return np.sqrt((inside**2).sum((-2, -1), keepdims=True))
        return np.abs(inside) if _is_scalar(inside) and tree.value == "bars" else np.linalg.det(inside)[..., None, None]

    def moment(self, tree: Tree, frame: Frame) -> Value:
        weights = self.numbers([child for child in tree.children if child.kind == "keyword"], OUTCOMES, 1, 1)
        is_conditional = is_given_variable(tree)

        def mean(value: Value) -> Value:
            if is_conditional:  # the condition tells which pair of outcomes it is, so the mean stays random
                return (value * weights + np.flip(value * weights, -3)) / (weights + weights[::-1])
            return (value * weights).sum(-3, keepdims=True) / weights.sum()

        parts = [self.value(child, frame) for child in tree.children if child.kind != "keyword"]
        if tree.value == "E":
            return mean(parts[0])
        first, second = parts[0] - mean(parts[0]), parts[-1] - mean(parts[-1])
        return mean(_times(first, second.swapaxes(-1, -2)))

    def binder(self, tree: Tree, frame: Frame) -> Value:
        body, bounds = tree.children
        if not tree.bound:
            return self.unknown(tree, frame)
        key = (tree.value, bounds)
        if key not in frame.inner:
            points, weights = self.points(tree.value, bounds, frame)
            if points.size * math.prod(len(value) for value in frame.bound.values()) > _MOST_VALUES * points[0].size:
                raise Unknown
            frame.inner[key] = Frame(frame.bound | {tree.bound: points}, frame.depth + 1), weights
        inner, weights = frame.inner[key]
        values = self.value(body, inner)
        if tree.value == "Product":
            return np.where(weights > 0, values, 1.0).prod(0)
        if tree.is_a("Minimum", "Maximum"):
            return (np.fmin if tree.value == "Minimum" else np.fmax).reduce(values + 0 * weights, 0)
        terms = values * weights
        is_tail = (weights == 0) | (tree.value == "Integral" and np.isfinite(terms).mean() > 0.3)
        return np.where(is_tail & ~np.isfinite(terms), 0.0, terms).sum(0)

    def points(self, operator: str, bounds: Tree, frame: Frame) -> tuple[Value, Value]:
        """Where the body of a sum or an integral is evaluated, and the weight of each place."""
        front, ends = (-1, *[1] * (frame.depth + 3)), bounds.children[1:]
        if operator in ("Minimum", "Maximum"):
            return (points := np.geomspace(1e-2, 30, 3000).reshape(front)), np.ones_like(points)
        if operator == "Integral":
            low, high = ends if len(ends) == 2 else (negative(INFINITY), INFINITY)
            return nodes_between(self.value(low, frame), self.value(high, frame), front)
        if len(ends) != 2:
            points = self.numbers(ends, 3).reshape(front) if ends else np.arange(1.0, 4).reshape(front)
            return points, np.ones_like(points)
        start, stop = (self.value(end, frame) for end in ends)
        start = np.maximum(start, -_SERIES_TERMS)
        count = np.minimum(np.floor(stop - start + 1e-9) + 1, _SERIES_TERMS)
        steps = np.arange(max(count.max(), 1.0)).reshape(front)
        return start + steps, (steps < count).astype(float)

    def index(self, tree: Tree, frame: Frame) -> Value:
        value = self.unknown(tree, frame)
        return 2 + np.floor(value * 97) % 3 if tree.value in self.names.counts else value

    def derivative(self, tree: Tree, frame: Frame) -> Value:
        if tree.kind == "prime":
            call, order = tree.children
            body, at = call.replaced_at((len(call.children) - 1,), name("'")), call.children[-1]
        else:
            at, order = tree.children[1].children
            body = tree.children[0].replaced(at, name("'"))
        place, count = self.value(at, frame), self.value(order, frame).item()
        if count == 1 and place.shape[-2:] == (DIMENSION, 1):
            steps = _STEP * np.eye(DIMENSION)[:, :, None]
            changes = [self.at(body, place + step, frame) - self.at(body, place - step, frame) for step in steps]
            if all(map(_is_scalar, changes)):
                return np.concatenate(changes, -2) / (2 * _STEP)
        if count not in (1, 2) or not _is_scalar(place):
            return self.unknown(tree, frame)
        before, here, after = (self.at(body, place + step, frame) for step in (-_STEP, 0, _STEP))
        return (after - before) / (2 * _STEP) if count == 1 else (after - 2 * here + before) / _STEP**2

    def at(self, body: Tree, place: Value, frame: Frame) -> Value:
        return self.value(body, Frame(frame.bound | {"'": place}, frame.depth))

    def substitution(self, tree: Tree, frame: Frame) -> Value:
        body, variable, place = tree.children
        return self.value(body, Frame(frame.bound | {variable.value: self.value(place, frame)}, frame.depth))

    def limit(self, tree: Tree, frame: Frame) -> Value:
        body, bounds = tree.children
        place = np.clip(self.value(bounds.children[1], frame) + 1e-11, -150, 150)
        return self.value(body, Frame(frame.bound | {bounds.children[0].value: place}, frame.depth))

    def cases(self, tree: Tree, frame: Frame) -> Value:
        result = _scalar(0.0)
        for case in reversed(tree.children):
            result = np.where(self.holds(case.children[1], frame), self.value(case.children[0], frame), result)
        return result

    def holds(self, tree: Tree, frame: Frame) -> Value:
        if tree.kind == "compare" and tree.value in _COMPARISONS:
            return _COMPARISONS[tree.value](*self.parts(tree, frame))
        if tree.kind == "and":
            return math.prod((self.holds(child, frame) for child in tree.children), start=_scalar(1.0))
        return self.value(tree, frame) > 0.6


class ThinWorld(World):
    """Where X is square, X(XᵀX)⁻¹Xᵀ is I and every residual is 0. Here such an X lacks its last column.

    Then (XᵀX)⁻¹XᵀX is not I, so this world is only a second opinion.
    """

    def unknown(self, tree: Tree, frame: Frame) -> Value:
        value = super().unknown(tree, frame)
        is_tall = tree.is_symbol and tree.value in self.names.usage.tall and value.shape[-1] == DIMENSION
        return value * (np.arange(DIMENSION) < DIMENSION - 1) if is_tall else value

    def inverse(self, matrix: Value) -> Value:
        return np.linalg.pinv(matrix, 1e-11)


_CONSTANTS = {"pi": math.pi, "E": math.e, "oo": math.inf, "True": 1.0, "False": 0.0}
_HANDLERS: dict[str, Callable[[World, Tree, Frame], Value]] = {
    "<number>": lambda world, tree, frame: _scalar(float(tree.value)),
    "<constant>": lambda world, tree, frame: _scalar(_CONSTANTS.get(tree.value, math.nan)),
    "<name>": World.name,
    "<index>": World.index,
    "<sum>": World.sum,
    "<product>": World.product,
    "<power>": World.power,
    "<prime>": World.derivative,
    "diff": World.derivative,
    "Subs": World.substitution,
    "Limit": World.limit,
    "Matrix": World.matrix,
    "entry": World.entry,
    "Ones": lambda world, tree, frame: np.ones((1, DIMENSION, 1)),
    "Piecewise": World.cases,
    "Indicator": lambda world, tree, frame: 1.0 * world.holds(tree.children[0], frame),
    "Identity": lambda world, tree, frame: np.eye(DIMENSION)[None],
    "Transpose": lambda world, tree, frame: world.value(tree.children[0], frame).swapaxes(-1, -2),
    "Trace": lambda world, tree, frame: world.value(tree.children[0], frame).trace(0, -2, -1)[..., None, None],
    "P": lambda world, tree, frame: world.unknown(tree, frame).mean(-3, keepdims=True),
    **dict.fromkeys(("bars", "Determinant", "norm"), World.bars),
    **dict.fromkeys(("E", "Var", "Cov"), World.moment),
    **dict.fromkeys(("Sum", "Product", "Integral", "Minimum", "Maximum"), World.binder),
    **dict.fromkeys(
        REMAINDERS, lambda world, tree, frame: world.remainder * np.abs(world.value(tree.children[0], frame))
    ),
}
