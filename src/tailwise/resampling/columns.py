"""From the caller's arrays and frames to a matrix of floats, and back."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.sparse import issparse

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError

_NUMBERS = ("floating", "integer", "mixed-integer-float")


def as_table(X: Any) -> Any:
    """Return a pandas frame or a two-dimensional array, with at least one column."""
    if issparse(X):
        raise InputError("Resamplers do not take sparse matrices. Pass X.toarray().")
    if not isinstance(X, pd.DataFrame | np.ndarray):
        if hasattr(X, "to_pandas"):
            raise InputError(f"X must be an array or a pandas frame; got {type(X)}. Pass X.to_pandas().")
        # NumPy would turn the numbers of a mixed list into text.
        cells = np.asarray(X, dtype=object)
        X = np.asarray(X) if types.infer_dtype(cells.ravel(), skipna=False) in _NUMBERS else cells
    if X.ndim == 2 and not X.shape[1]:
        raise InputError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if X.ndim != 2:
        raise InputError(f"X must have rows and columns; got shape {X.shape}. For one column, reshape(-1, 1).")
    if isinstance(X, np.ndarray) and X.dtype.kind == "c":
        raise InputError("Complex data not supported. Give the real and imaginary parts a column each.")
    return X


def named_columns(X: Any, categorical: Any) -> Array:
    """Turn a list of column names or positions, or a mask, into a mask."""
    mask = np.zeros(X.shape[1], dtype=bool)
    if categorical is None:
        return mask
    wanted = list(categorical) if types.is_list_like(categorical) else [categorical]
    if len(wanted) == len(mask) and all(types.is_bool(entry) for entry in wanted):
        return np.array(wanted, dtype=bool)
    for entry in wanted:
        if isinstance(X, pd.DataFrame) and not types.is_bool(entry) and entry in X.columns:
            mask |= X.columns.isin([entry])
        elif types.is_integer(entry) and 0 <= entry < len(mask):
            mask[entry] = True
        else:
            raise InputError(
                f"categorical lists {entry!r}, which is not a column of X. Give names, positions from 0 to "
                f"{len(mask) - 1}, or one True or False for each column."
            )
    return mask


def take(values: Any, rows: Array) -> Any:
    """Select rows by position, in the caller's container, with a fresh index."""
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.iloc[rows].reset_index(drop=True)
    return np.asarray(values)[rows]


def encode(X: Any, categorical: Array) -> tuple[Array, Array]:
    """Return floats, with categories as codes and missing cells as NaN, and the mask of the categories."""
    if _is_plain(X):
        return X, categorical
    matrix, mask = np.empty(X.shape, order="F"), categorical.copy()
    for position, (name, column) in enumerate(_as_frame(X).items()):
        mask[position] |= not _is_quantity(column)
        if mask[position]:
            try:
                codes = column.factorize()[0]
            except TypeError:
                raise InputError(f"Column {name!r} holds lists or the like. Encode it or remove it.") from None
            matrix[:, position] = np.where(codes < 0, np.nan, codes)
        elif column.dtype.kind in "mM":
            matrix[:, position] = (column - column.min()) / np.timedelta64(1, column.dt.unit)
        else:
            matrix[:, position] = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return matrix, mask


def extend(X: Any, kept: Array, new: Array, matrix: Array, categorical: Array) -> Any:
    """Return the kept rows of X followed by the new rows, which are encoded as `matrix` is."""
    if _is_plain(X):
        return np.concatenate([X[kept], _narrowed(new, X.dtype)])
    columns = {}
    for position, (_, column) in enumerate(_as_frame(X).items()):
        if categorical[position]:
            codes, first_rows = np.unique(matrix[:, position], return_index=True)
            columns[position] = take(column, np.r_[kept, first_rows[np.searchsorted(codes, new[:, position])]])
        else:
            columns[position] = _extend_quantity(column, kept, new[:, position])
    frame = pd.concat(columns, axis=1)
    return frame.set_axis(X.columns, axis=1) if isinstance(X, pd.DataFrame) else frame.to_numpy(dtype=X.dtype)


def extend_target(y: Any, kept: Array, new: Array) -> Any:
    """Return the kept targets followed by the new ones, in the caller's container."""
    if isinstance(y, pd.DataFrame):
        return _extend_quantity(y.iloc[:, 0], kept, new).to_frame(y.columns[0])
    if isinstance(y, pd.Series):
        return _extend_quantity(y, kept, new)
    y = np.asarray(y)
    return np.concatenate([y[kept], _narrowed(new, y.dtype).reshape(-1, *y.shape[1:])])


def _is_plain(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "fiu"


def _as_frame(X: Any) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, dtype=object if X.dtype == object else None)


def _is_quantity(column: pd.Series) -> bool:
    """Whether values between two of the column's make sense. Integers too big for a float are labels."""
    if column.isna().all():
        return False
    if column.dtype.kind in "mM":
        return not isinstance(column.dtype, pd.ArrowDtype)
    if column.dtype.kind in "iu":
        return bool(column.min() >= -(2**53) and column.max() <= 2**53)
    return column.dtype.kind == "f" or (column.dtype == object and types.infer_dtype(column) in _NUMBERS)


def _extend_quantity(column: pd.Series, kept: Array, new: Array) -> pd.Series:
    old, dtype = take(column, kept), column.dtype
    if dtype.kind in "mM":
        added = column.min() + pd.Series(np.rint(new).astype(f"timedelta64[{column.dt.unit}]"))
    else:
        storage = np.dtype(object) if dtype == np.dtype(object) else getattr(dtype, "numpy_dtype", dtype)
        known = new[~np.isnan(new)]
        if not isinstance(storage, np.dtype) or _narrowed(known, storage).dtype != storage:
            dtype = "Float64" if hasattr(dtype, "numpy_dtype") else "float64"
        added = pd.Series(new)
    return pd.concat([old.astype(dtype), added.astype(dtype)], ignore_index=True).rename(column.name)


def _narrowed(values: Array, dtype: np.dtype) -> Array:
    """Cast to the original type, unless it is a type of whole numbers that cannot hold the values."""
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype)
    return cast if dtype.kind in "fO" or np.array_equal(cast, values) else values
