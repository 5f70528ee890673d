"""A matrix that is mostly zeros, held without them. SciPy is imported only where there is one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array

FEWEST_CELLS = 20_000_000  # a smaller table is held dense, which every learner can read whole
FEWEST_COLUMNS = 301
MOST_FILLED = 0.1


def stays_sparse(shape: Sequence[int], filled: int) -> bool:
    cells = shape[0] * shape[1]
    return cells > FEWEST_CELLS and shape[1] >= FEWEST_COLUMNS and filled <= MOST_FILLED * cells


class SparseRows:
    """It stands in for a float array. A choice of rows stays sparse, and a choice of rows and columns is dense."""

    ndim = 2

    def __init__(self, csr: Any) -> None:
        self.csr = csr
        self.shape: tuple[int, int] = (int(csr.shape[0]), int(csr.shape[1]))
        self.dtype, self.size = csr.dtype, self.shape[0] * self.shape[1]
        self.nbytes = csr.data.nbytes + csr.indices.nbytes + csr.indptr.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.csr,)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self.csr.toarray(), dtype)

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, tuple):
            return self.csr[[key]].toarray()[0] if isinstance(key, int | np.integer) else SparseRows(self.csr[key])
        rows, columns = (at if isinstance(at, slice | int | np.integer) else np.ravel(at) for at in key)
        if isinstance(columns, int | np.integer):
            return self._by_column[:, [columns]].toarray()[rows, 0]
        return self.csr[rows][:, columns].toarray()

    def __setitem__(self, key: tuple[slice, Any], cells: Array) -> None:
        """Of whole columns."""
        places = np.atleast_1d(np.arange(self.shape[1])[key[1]])
        others = np.delete(np.arange(self.shape[1]), places)
        whole = side_by_side([self.csr[:, others], cells.reshape(len(self), len(places))], np.r_[others, places])
        vars(self).clear()
        vars(self).update(vars(whole))

    def __matmul__(self, other: Array) -> Array:
        return np.asarray(self.csr @ other)

    def astype(self, dtype: Any, copy: bool = True) -> "SparseRows":
        return SparseRows(self.csr.astype(dtype, copy=copy))

    def copy(self) -> "SparseRows":
        return SparseRows(self.csr.copy())

    def take(self, columns: Array, axis: int) -> Array:
        assert axis == 1
        return np.asarray(self.csr[:, columns].toarray())

    def tally(self, values: Array) -> Array:
        """By column, the sum of one value for each stored cell."""
        return np.bincount(self.csr.indices, values, self.shape[1])

    @cached_property
    def _by_column(self) -> Any:
        return self.csr.tocsc()


def as_csr(X: Any) -> Any:
    from scipy.sparse import csr_array

    return X.csr if isinstance(X, SparseRows) else csr_array(X)


def side_by_side(blocks: Sequence[Any], places: Array | None = None) -> Any:
    """Dense or sparse blocks as one `SparseRows`. `places` says where each of their columns goes."""
    from scipy.sparse import hstack

    csr = hstack(list(map(as_csr, blocks)), format="csr")
    csr = csr if places is None else csr[:, np.argsort(places)]
    csr.sort_indices()
    return SparseRows(csr)


def stacked(blocks: Sequence[Array]) -> Any:
    if not any(isinstance(block, SparseRows) for block in blocks):
        return np.vstack(blocks)
    from scipy.sparse import vstack

    return SparseRows(vstack(list(map(as_csr, blocks)), format="csr"))


def compact(X: Array) -> Any:
    """The matrix as `SparseRows`, if it is large and mostly zeros."""
    if isinstance(X, SparseRows) or not (stays_sparse(X.shape, 0) and stays_sparse(X.shape, int(np.count_nonzero(X)))):
        return X
    return SparseRows(as_csr(X))


def of_columns(X: Array, columns: Array) -> Any:
    """Held as `X` is."""
    return SparseRows(X.csr[:, columns]) if isinstance(X, SparseRows) else np.ascontiguousarray(X[:, columns])


def for_library(Z: Array) -> Any:
    """What scikit-learn and LightGBM take, which is a sparse matrix with short indices or an array."""
    if not isinstance(Z, SparseRows):
        return Z
    from scipy.sparse import csr_matrix

    return csr_matrix((Z.csr.data, Z.csr.indices.astype(np.int32, copy=False), Z.csr.indptr.astype(np.int32)), Z.shape)


def ends(X: Array | SparseRows) -> tuple[Array, Array]:
    """Each column's least and greatest value, gaps aside."""
    if not isinstance(X, SparseRows):
        return np.fmin.reduce(X), np.fmax.reduce(X)
    low = np.where(X.tally(np.ones(X.csr.nnz)) < len(X), 0.0, np.nan)
    high = low.copy()
    np.fmin.at(low, X.csr.indices, X.csr.data)
    np.fmax.at(high, X.csr.indices, X.csr.data)
    return low, high


def have_gaps(X: Array) -> Array:
    """For each column."""
    return X.tally(np.isnan(X.csr.data)) > 0 if isinstance(X, SparseRows) else np.isnan(X.min(axis=0))


def filled_cells(X: Array) -> Array:
    """For each column, how many of its cells are neither 0 nor a gap."""
    return X.tally(abs(X.csr.data) > 0) if isinstance(X, SparseRows) else np.sum((X > 0) | (X < 0), axis=0)
