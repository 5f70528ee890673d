"""The columns of a sparse source, which stay sparse until one is asked for by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.sparse import SparseRows

THIN = 0.5  # the most of a column that is filled


@dataclass(frozen=True, eq=False)
class SparseColumn:
    """Plain numbers, of which all but the `cells` in `rows` are 0. NumPy's functions see the whole."""

    rows: Array
    cells: Array
    length: int
    dtype = np.dtype(np.float64)

    def __len__(self) -> int:
        return self.length

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        whole = np.zeros(self.length, dtype)
        whole[self.rows] = self.cells
        return whole

    def __getitem__(self, rows: Any) -> Any:
        return np.asarray(self)[rows]

    def astype(self, dtype: Any, copy: bool = True) -> Array:
        return np.asarray(self, dtype)


def columns_of(matrix: Any) -> list[Any]:
    """A well-filled column is an array, and so is judged like that of any other table."""
    csc = matrix.tocsc().astype(np.float64)
    csc.sum_duplicates()
    csc.eliminate_zeros()
    pieces = zip(np.split(csc.indices, csc.indptr[1:-1]), np.split(csc.data, csc.indptr[1:-1]), strict=True)
    columns = (SparseColumn(rows, cells, csc.shape[0]) for rows, cells in pieces)
    return [np.asarray(at) if len(at.rows) > THIN * len(at) else at for at in columns]


def matrix_of(columns: Sequence[SparseColumn]) -> Any:
    """Infinities become gaps."""
    from scipy.sparse import csc_array

    cells, rows = np.concatenate([at.cells for at in columns]), np.concatenate([at.rows for at in columns])
    starts = np.cumsum([0, *(len(at.rows) for at in columns)], dtype=rows.dtype)
    cells[np.isinf(cells)] = np.nan
    return SparseRows(csc_array((cells, rows, starts), (len(columns[0]), len(columns))).tocsr())
