"""Three kinds of array on which a program runs: floats, floats of unlimited range, and intervals."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from vsderive.evaluation.computed import estimated_range

Pair = tuple[Any, Any]

EPSILON = float(np.finfo(float).eps)
WAVES = ("numpy.sin", "numpy.cos")  # every other function that a step names is monotone


@cache
def _function(path: str) -> Callable[[Any], Any]:
    """One of numpy's or scipy's. scipy takes longer to load than most tables take to compute."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


class Floats:
    """Plain arrays. A truth is 1 or 0."""

    constant = staticmethod(np.float64)
    add = staticmethod(np.add)
    multiply = staticmethod(np.multiply)
    exp = staticmethod(np.exp)
    log = staticmethod(np.log)
    abs = staticmethod(np.abs)
    where = staticmethod(np.where)

    @staticmethod
    def both(a: Any, b: Any) -> Any:
        """One value, computed in two ways."""
        return a

    @staticmethod
    def power(a: Any, exponent: float) -> Any:
        if exponent in (3, 4, -2, -3, -4):  # numpy's general power is ten times slower
            square = a * a
            result = square if exponent == -2 else square * (a if abs(exponent) == 3 else square)
            return result if exponent > 0 else 1 / result
        return a**exponent

    @staticmethod
    def function(a: Any, name: str) -> Any:
        return _function(name)(a)

    @staticmethod
    def computed(*arguments: Any) -> Any:
        return arguments[-1](*arguments[:-1])

    @staticmethod
    def positive(a: Any) -> Any:
        return (a > 0) * 1.0


class Wide:
    """Pairs (m, e) for m * 2**e, so that a ratio of two Gaussian tails is a number rather than 0/0."""

    both = staticmethod(Floats.both)

    @staticmethod
    def constant(a: Any, scale: Any = 0.0) -> Pair:
        mantissa, exponent = np.frexp(a)
        return mantissa, np.where(mantissa == 0, -1e300, exponent + scale)

    @staticmethod
    def to_float(a: Pair) -> Any:
        """The nearest float, except that a number too small to hold keeps its sign."""
        return np.ldexp(a[0], np.fmin(np.fmax(a[1], -1020), 1100).astype(np.int32))

    @classmethod
    def add(cls, a: Pair, b: Pair) -> Pair:
        top = np.maximum(a[1], b[1])
        return cls.constant(cls.to_float((a[0], a[1] - top)) + cls.to_float((b[0], b[1] - top)), top)

    @classmethod
    def multiply(cls, a: Pair, b: Pair) -> Pair:
        return cls.constant(a[0] * b[0], a[1] + b[1])

    @classmethod
    def _two_to(cls, exponent: Any, factor: Any = 1.0) -> Pair:
        exponent = np.clip(exponent, -1e290, 1e290)
        whole = np.floor(exponent)
        return cls.constant(factor * np.exp2(exponent - whole), whole)

    @classmethod
    def power(cls, a: Pair, exponent: float) -> Pair:
        if abs(exponent) > 500:
            return cls._two_to((a[1] + np.log2(np.abs(a[0]))) * exponent, np.sign(a[0]) ** exponent)
        return cls._two_to(a[1] * exponent, Floats.power(a[0], exponent))

    @classmethod
    def exp(cls, a: Pair) -> Pair:
        return cls._two_to(cls.to_float(a) / math.log(2))

    @classmethod
    def log(cls, a: Pair) -> Pair:
        return cls.constant(np.log(a[0]) + a[1] * math.log(2))

    @staticmethod
    def abs(a: Pair) -> Pair:
        return np.abs(a[0]), a[1]

    @classmethod
    def function(cls, a: Pair, name: str) -> Pair:
        return cls.constant(_function(name)(cls.to_float(a)))

    @classmethod
    def computed(cls, *arguments: Any) -> Pair:
        return cls.constant(arguments[-1](*map(cls.to_float, arguments[:-1])))

    @classmethod
    def positive(cls, a: Pair) -> Pair:
        return cls.constant(Floats.positive(a[0]))

    @staticmethod
    def where(truth: Pair, a: Pair, b: Pair) -> Pair:
        return np.where(truth[0], a[0], b[0]), np.where(truth[0], a[1], b[1])


def _outward(low: Any, high: Any, ulps: float = 1.0) -> Pair:
    step = ulps * EPSILON
    return np.minimum(low * (1 - step), low * (1 + step)), np.maximum(high * (1 - step), high * (1 + step))


class Intervals:
    """Pairs (low, high) that enclose the values, rounding included and underflow not. NaN stands for unknown."""

    @staticmethod
    @lru_cache(maxsize=4096)
    def constant(a: float) -> Pair:
        return (np.float64(a),) * 2 if (a * 1024).is_integer() and abs(a) < 1e12 else _outward(a, a)

    @staticmethod
    def both(a: Pair, b: Pair) -> Pair:
        return np.fmax(a[0], b[0]), np.fmin(a[1], b[1])

    @staticmethod
    def add(a: Pair, b: Pair) -> Pair:
        return _outward(a[0] + b[0], a[1] + b[1])

    @staticmethod
    def multiply(a: Pair, b: Pair) -> Pair:
        first, second, third, fourth = a[0] * b[0], a[0] * b[1], a[1] * b[0], a[1] * b[1]
        return _outward(
            np.minimum(np.minimum(first, second), np.minimum(third, fourth)),
            np.maximum(np.maximum(first, second), np.maximum(third, fourth)),
        )

    @classmethod
    def power(cls, a: Pair, exponent: float) -> Pair:
        if exponent % 2 == 0:
            a = cls.abs(a)
        elif exponent % 1:
            a = np.maximum(a[0], 0), a[1]
        low, high = a[0] ** exponent, a[1] ** exponent
        if exponent < 0:
            pole = (a[0] < 0) & (a[1] >= 0)
            low, high = np.where(pole, -np.inf, high), np.where(pole, np.inf, low)
        return _outward(low, high, 2)

    @staticmethod
    def exp(a: Pair) -> Pair:
        return _outward(np.exp(a[0]), np.exp(a[1]), 2)

    @staticmethod
    def log(a: Pair) -> Pair:
        return _outward(np.log(np.maximum(a[0], 0)), np.log(a[1]), 2)

    @staticmethod
    def abs(a: Pair) -> Pair:
        return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])

    @staticmethod
    def function(a: Pair, name: str) -> Pair:
        ends = _function(name)(a[0]), _function(name)(a[1])
        low, high = _outward(np.minimum(*ends), np.maximum(*ends), 4)
        if name not in WAVES:
            return low, high
        first, last = ((end - (math.pi / 2 if name == "numpy.sin" else 0)) / math.tau for end in a)
        no_trough, no_crest = np.floor(last - 0.5) < np.ceil(first - 0.5), np.floor(last) < np.ceil(first)
        return np.where(no_trough, low, -1.0), np.where(no_crest, high, 1.0)

    @staticmethod
    def computed(*arguments: Any) -> Pair:
        return estimated_range(arguments[-1], arguments[:-1])

    @staticmethod
    def positive(a: Pair) -> Pair:
        return (a[0] > 0) * 1.0, 1.0 - (a[1] <= 0)

    @staticmethod
    def where(truth: Pair, a: Pair, b: Pair) -> Pair:
        true, false = truth[0] > 0.5, truth[1] < 0.5
        return (
            np.where(true, a[0], np.where(false, b[0], np.minimum(a[0], b[0]))),
            np.where(true, a[1], np.where(false, b[1], np.maximum(a[1], b[1]))),
        )
