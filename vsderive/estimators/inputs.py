"""Checks on what users hand to an estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vsderive.errors import InputError, suggestion
from vsderive.generated import KERNELS
from vsderive.records import CompiledKernel

GAUSSIAN = KERNELS["gaussian"]


def check_choice(value: Any, choices: Any, what: str) -> str:
    """`value`, if it is one of the names in `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(f"unknown {what} {value!r}. {suggestion(str(value), choices)}")


def check_kernel(kernel: Any) -> CompiledKernel:
    """The compiled form of a kernel's name, or of a kernel from `vd.kernel`."""
    if isinstance(kernel, CompiledKernel):
        return kernel
    if hasattr(kernel, "compiled"):
        return kernel.compiled()
    return KERNELS[check_choice(kernel, KERNELS, "kernel")]


def check_bandwidth(bandwidth: Any, count: int, each: str = "column") -> np.ndarray:
    """A number, or one for each column (or class), as `count` positive floats."""
    h = as_numbers(bandwidth, "bandwidth")
    if h.ndim > 1 or h.size not in (1, count):
        raise InputError(f"bandwidth must be one number, or one for each {each} ({count}); got shape {h.shape}")
    if not (np.isfinite(h) & (h > 0)).all():
        raise InputError(f"bandwidth must be positive and finite; got {bandwidth!r}")
    return np.full(count, h)


def call_bandwidth(function: Callable[[np.ndarray], ArrayLike], X: np.ndarray) -> np.ndarray:
    """What a user's bandwidth function gives at X, as positive floats of the shape of X."""
    h = as_numbers(function(X), "the bandwidth function's result")
    if h.shape == (len(X),):
        h = h[:, None]
    if h.shape not in ((), (X.shape[1],), (len(X), 1), X.shape):
        raise InputError(f"the bandwidth function must return shape ({len(X)},) or {X.shape}; got {h.shape}")
    h = np.broadcast_to(h, X.shape)
    bad = np.flatnonzero(~(np.isfinite(h) & (h > 0)).all(axis=1))
    if len(bad):
        place, value = X[bad[0]].tolist(), h[bad[0]].tolist()
        raise InputError(f"the bandwidth function gave {value} at x = {place}; it must be positive and finite")
    return h.copy()


def check_level(level: Any) -> float:
    if not isinstance(level, float | np.floating) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95; got {level!r}")
    return float(level)


def as_numbers(values: Any, what: str) -> np.ndarray:
    """A masked entry, or a time that is missing, becomes NaN."""
    try:
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numeric: {error}") from None
    if isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        numbers = np.where(np.isnat(values), np.nan, numbers)
    return np.where(np.ma.getmaskarray(values), np.nan, numbers) if isinstance(values, np.ma.MaskedArray) else numbers


def check_finite(table: np.ndarray, what: str, columns: tuple[str, ...] | None = None) -> None:
    if np.isfinite(table).all():
        return
    row, column = np.argwhere(~np.isfinite(table))[0]
    place = f"row {row}" + (f" of column {columns[column]!r}" if columns else "")
    raise InputError(f"{what} contains {'NaN' if np.isnan(table[row, column]) else 'infinity'}, first in {place}")
