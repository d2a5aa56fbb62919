"""What the public classes share: scikit-learn's contract, and the reading of arrays and frames."""

from collections.abc import Mapping
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, check_X_y, validate_data

from vsderive.errors import InputError
from vsderive.estimators.data import Sample, make_sample
from vsderive.estimators.data.categories import Categories, find_categories
from vsderive.estimators.inputs import as_numbers, check_finite

Result = TypeVar("Result")


class Estimator(BaseEstimator, Generic[Result]):
    """A subclass is a dataclass of its parameters. Its `fit` starts with `_sample`, and ends by setting `_result`."""

    _result: Result
    _takes_categories = False

    def __sklearn_is_fitted__(self) -> bool:
        return "_result" in vars(self)

    @property
    def _fitted(self) -> Result:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self._result

    def _sample(
        self, X: Any, y: Any, target: Literal["numbers", "labels"] | None, sample_weight: Any, groups: Any = None
    ) -> Sample:
        """Check the arguments of `fit`, and record `n_features_in_` and `feature_names_in_`."""
        self.__dict__.pop("_result", None)
        name, names = getattr(y, "name", None), getattr(X, "columns", None)
        self._time_units: dict[int, np.dtype] = {}
        found = {axis: find_categories(column, name) for axis, name, column in _named(X) if self._takes_categories}
        self._categories = {axis: each for axis, each in found.items() if each is not None}
        X = _coded(X, self._categories)
        if _is_plain(X, 2) and (target is None or (_is_plain(y, 1, whole=target == "labels") and len(y) == len(X))):
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            self._time_units = {axis: column.dtype for axis, column in _columns(X).items() if column.dtype.kind in "mM"}
            X, y = self._validated(X, _unmasked(y, target), target, reset=True)
        self._columns = _default_names(X.shape[1]) if names is None else tuple(map(str, names))
        return make_sample(
            np.ascontiguousarray(X),
            None if target is None else as_numbers(y, "y") if target == "numbers" else y,
            self._columns,
            "y" if name in (None, "") else str(name),
            sample_weight=sample_weight,
            weights=getattr(self, "weights", None),
            groups=groups,
            errors=getattr(self, "errors", None),
            categories=self._categories,
        )

    def _queries(self, X: Any) -> np.ndarray:
        """The points at which a fitted estimator is asked, as floats of shape (m, p)."""
        self._fitted  # noqa: B018
        if self._categories:
            X = _coded(self._as_frame(X), self._categories)
        if not (_is_plain(X, 2) and X.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_")):
            X, _ = self._validated(X, None, None, reset=False)
        check_finite(X, "X", self._columns)
        return np.ascontiguousarray(X)

    def _labelled(self, points: np.ndarray) -> np.ndarray:
        """With each category in place of its number."""
        rows = points.astype(object) if self._categories else points
        for axis, each in self._categories.items():
            rows[:, axis] = each.named(points[:, axis].round().clip(0, len(each.labels) - 1))
        return rows

    def _as_frame(self, X: Any) -> Any:
        """With the columns that the fit had. Rows may also come as lists."""
        import pandas as pd

        if not hasattr(X, "columns"):
            if (rows := np.asarray(X, dtype=object)).ndim != 2 or rows.shape[1] != self.n_features_in_:
                raise InputError(f"X must have rows of {', '.join(self._columns)}; got shape {rows.shape}")
            return pd.DataFrame(rows, columns=getattr(self, "feature_names_in_", None))
        if (names := tuple(map(str, X.columns))) != self._columns:
            raise InputError(f"X must have the columns {', '.join(self._columns)}; got {', '.join(names)}")
        return X

    def _validated(self, X: Any, y: Any, target: str | None, reset: bool) -> tuple[np.ndarray, Any]:
        options: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False, "estimator": self}
        try:
            numbers = _without_times(X, self._time_units)
            if target is None:
                numbers = check_array(numbers, input_name="X", **options)
            else:
                numbers, y = check_X_y(numbers, y, y_numeric=target == "numbers", **options)
            validate_data(self, X if hasattr(X, "columns") else numbers, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from error
        return numbers, y


def _named(X: Any) -> list[tuple[int, str, Any]]:
    """The place, the name and the values of each column of a frame."""
    names = enumerate(getattr(X, "columns", ()))
    return [(axis, str(name), X.iloc[:, axis] if hasattr(X, "iloc") else X[:, axis]) for axis, name in names]


def _coded(X: Any, categories: Mapping[int, Categories]) -> Any:
    """A frame with the number of each category in its place."""
    if not categories:
        return X
    import pandas as pd

    columns = {
        axis: categories[axis].codes(column, name) if axis in categories else _typed(column)
        for axis, name, column in _named(X)
    }
    return pd.DataFrame(columns).set_axis(list(X.columns), axis=1)


def _is_plain(array: Any, ndim: int, whole: bool = False) -> bool:
    """scikit-learn's checks take longer than a small fit, so arrays that need no conversion pass them by."""
    if type(array) is not np.ndarray or array.ndim != ndim or not array.size:
        return False
    return array.dtype.kind in "biu" if whole else array.dtype == np.float64


def _default_names(dim: int) -> tuple[str, ...]:
    return ("x",) if dim == 1 else tuple(f"x{axis}" for axis in range(dim))


def _unmasked(y: Any, target: str | None) -> Any:
    if target == "labels" and np.ma.is_masked(y):
        raise InputError(f"y holds missing labels, first in row {np.ma.getmaskarray(y).argmax()}")
    timed = getattr(getattr(y, "dtype", None), "kind", "f") in "mM"
    return as_numbers(y if np.ma.isMaskedArray(y) else np.asarray(y), "y") if np.ma.is_masked(y) or timed else y


def _columns(X: Any) -> dict[int, np.ndarray]:
    """Each column of a table, its times in UTC; nothing if it has only plain numbers, or is no table."""
    if hasattr(X, "columns"):
        if not any(word in str(kind).lower() for kind in X.dtypes for word in ("date", "time", "duration", "object")):
            return {}
        columns = [X.iloc[:, axis] if hasattr(X, "iloc") else X[:, axis] for axis in range(X.shape[1])]
    else:
        table = X if isinstance(X, np.ndarray) else np.asarray(X if isinstance(X, list | tuple) else ())
        columns = list(table.T) if table.ndim == 2 and table.dtype.kind in "mMO" else []
    return {axis: _typed(column) for axis, column in enumerate(columns)}


def _typed(column: Any) -> np.ndarray:
    values = column if isinstance(column, np.ndarray) else column.to_numpy()
    if values.dtype != object:
        return values
    import pandas as pd

    kind = pd.api.types.infer_dtype(values)
    if kind in ("datetime", "datetime64", "date"):
        return pd.to_datetime(values, utc=True).tz_localize(None).to_numpy()
    return pd.to_timedelta(values).to_numpy() if kind in ("timedelta", "timedelta64") else values


def _without_times(X: Any, units: Mapping[int, np.dtype]) -> Any:
    """Times as counts of the units that the fit had, from 1970. What is missing becomes NaN."""
    columns = _columns(X)
    if not any(column.dtype.kind in "mM" for column in columns.values()):
        return as_numbers(X, "X") if np.ma.isMaskedArray(X) else X
    numbers = []
    for axis, column in columns.items():
        numbers.append(as_numbers(column, "X"))
        if column.dtype.kind in "mM":
            if axis not in units or units[axis].kind != column.dtype.kind:
                raise InputError(
                    f"column {axis} of X holds {column.dtype}, but the fit had another kind of value there"
                )
            numbers[-1] = numbers[-1] * (_seconds(column.dtype) / _seconds(units[axis]))
    return np.column_stack(numbers)


def _seconds(kind: np.dtype) -> float:
    """In one tick. Months and years have their mean lengths."""
    unit, count = np.datetime_data(kind)
    tick = np.timedelta64(count, unit)  # type: ignore[call-overload]
    return float((tick.astype("m8[s]") if unit in "YM" else tick) / np.timedelta64(1, "s"))
