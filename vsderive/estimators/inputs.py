"""Checks on what users hand to an estimator, and the descriptions of a sample that every selector needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from vsderive.errors import InputError, suggestion
from vsderive.generated import KERNELS
from vsderive.records import CompiledKernel

GAUSSIAN = KERNELS["gaussian"]
HUGE_SAMPLE = 2_000_000
"""Beyond this many rows memory comes first: the data are not copied, and a rule may work on a part of them."""
_NORMAL_IQR = 1.349


@dataclass(frozen=True)
class Sample:
    """Checked training data, without the rows of weight zero. `weights` is None where every row counts once."""

    X: np.ndarray
    y: Any
    weights: np.ndarray | None
    columns: tuple[str, ...]
    target: str

    @property
    def count(self) -> float:
        """The number of observations: weights are frequencies."""
        return len(self.X) if self.weights is None else float(self.weights.sum())


def check_sample(
    estimator: Any, X: Any, y: Any = None, sample_weight: Any = None, *, target: Literal["numbers", "labels"] | None
) -> Sample:
    """Check the arguments of `fit`, and record `n_features_in_` and `feature_names_in_` on the estimator."""
    name, frame_columns = getattr(y, "name", None), getattr(X, "columns", None)
    if _is_plain(X, 2) and (target is None or (target == "numbers" and _is_plain(y, 1) and len(y) == len(X))):
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    elif target is None:
        X = _validated(estimator, X)
    else:
        X, y = _validated(estimator, X, y=y, y_numeric=target == "numbers")
    columns = tuple(map(str, frame_columns)) if frame_columns is not None else _default_names(X.shape[1])
    X = np.ascontiguousarray(X)
    _check_finite(X, "X", columns)
    if target == "numbers":
        y = as_numbers(y, "y")
        _check_finite(y[:, None], "y", None)
    weights = _check_weights(sample_weight, len(X))
    if weights is not None and not weights.all():
        kept = weights > 0
        X, y, weights = X[kept], y[kept] if target else None, weights[kept]
    if weights is not None and (weights == 1).all():
        weights = None
    return Sample(X, y if target else None, weights, columns, "y" if name in (None, "") else str(name))


def check_queries(estimator: Any, X: Any) -> np.ndarray:
    """The points at which a fitted estimator is asked, as floats of shape (m, p)."""
    require_fitted(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    if not (_is_plain(X, 2) and names is None and X.shape[1] == estimator.n_features_in_):
        X = _validated(estimator, X, reset=False)
    _check_finite(X, "X", _default_names(X.shape[1]) if names is None else tuple(names))
    return np.ascontiguousarray(X)


def require_fitted(estimator: Any) -> None:
    if not hasattr(estimator, "n_features_in_") or not getattr(estimator, "__sklearn_is_fitted__", lambda: True)():
        raise NotFittedError(f"this {type(estimator).__name__} is not fitted yet; call fit first")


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


def check_region(region: Any, dim: int) -> tuple[np.ndarray, np.ndarray] | None:
    """`(low, high)`, each a number or one for each column, as two arrays of length `dim`."""
    if region is None:
        return None
    try:
        low, high = (np.broadcast_to(np.asarray(end, dtype=float), dim) for end in region)
    except (TypeError, ValueError):
        raise InputError(f"region must be (low, high), each a number or one for each column; got {region!r}") from None
    if not (low < high).all():
        raise InputError(f"region must have low < high; got {low.tolist()} and {high.tolist()}")
    return low, high


def rows_within(X: np.ndarray, region: tuple[np.ndarray, np.ndarray], least: int = 2) -> np.ndarray:
    """A mask of the rows in a checked region, which must hold at least `least` of them."""
    inside = np.asarray(((region[0] <= X) & (region[1] >= X)).all(axis=1))
    if inside.sum() < least:
        raise InputError(f"the region holds {inside.sum()} of the {len(X)} rows; at least {least} are needed")
    return inside


def quantiles(x: np.ndarray, levels: ArrayLike, weights: np.ndarray | None = None) -> np.ndarray:
    """Quantiles of one column: the least values below which these shares of the observations lie."""
    levels = np.asarray(levels, dtype=float) * (1 - 1e-12)
    if weights is None:
        return np.sort(x)[(levels * len(x)).astype(int)]
    order = np.argsort(x)
    reached = np.cumsum(weights[order])
    return x[order[np.searchsorted(reached, levels * reached[-1], side="right")]]


def spread(x: np.ndarray, weights: np.ndarray | None = None) -> float:
    """A standard deviation that neither outliers nor ties upset. It is 0 only for a constant column."""
    low, middle, high = quantiles(x, [0.25, 0.5, 0.75], weights)
    centred = x - middle
    size = np.abs(centred).max()
    if size == 0:
        return 0.0
    centred = centred / size
    deviation = size * np.sqrt(np.average((centred - np.average(centred, weights=weights)) ** 2, weights=weights))
    return float(min(deviation, (high - low) / _NORMAL_IQR) if high > low else deviation)


def _is_plain(array: Any, ndim: int) -> bool:
    """scikit-learn's checks take longer than a small fit, so arrays that need no conversion pass them by."""
    return type(array) is np.ndarray and array.dtype == np.float64 and array.ndim == ndim and array.size > 0


def _default_names(dim: int) -> tuple[str, ...]:
    return ("x",) if dim == 1 else tuple(f"x{axis}" for axis in range(dim))


def _validated(estimator: Any, X: Any, **options: Any) -> Any:
    try:
        return validate_data(estimator, X, dtype=np.float64, ensure_all_finite=False, **options)
    except ValueError as error:
        raise InputError(str(error)) from error


def as_numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numeric: {error}") from None


def _check_finite(table: np.ndarray, what: str, columns: tuple[str, ...] | None) -> None:
    if np.isfinite(table).all():
        return
    row, column = np.argwhere(~np.isfinite(table))[0]
    place = f"row {row}" + (f" of column {columns[column]!r}" if columns else "")
    raise InputError(f"{what} contains {'NaN' if np.isnan(table[row, column]) else 'infinity'}, first in {place}")


def _check_weights(sample_weight: Any, rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
        weights = check_array(given, dtype=np.float64, ensure_2d=False, copy=True, input_name="sample_weight")
    except ValueError as error:
        raise InputError(str(error)) from error
    if weights.shape != (rows,):
        raise InputError(f"sample_weight must have shape ({rows},), one weight a row; got {weights.shape}")
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative in row {weights.argmin()}; weights are frequencies")
    if not weights.any():
        raise InputError("every sample_weight is zero; at least one weight must be non-zero")
    return weights
