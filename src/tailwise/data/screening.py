"""The columns of a sparse table that are worth making dense."""

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.sparse import SparseRows

_DENSE_CELLS = 6_000_000
_KEPT = (50, 400)


def kept_dense(rows: int) -> int:
    return int(np.clip(_DENSE_CELLS // max(rows, 1), *_KEPT))


def strongest(X: SparseRows, Y: Array, count: int, among: Array | None = None) -> Array:
    """The positions, in order, of the columns that correlate most with any column of `Y`."""
    cells = X.csr.copy()
    cells.data = np.nan_to_num(cells.data)
    Y = (Y - Y.mean(axis=0)) / np.maximum(Y.std(axis=0), 1e-300)
    spread = np.sqrt(np.maximum(X.tally(cells.data**2) - X.tally(cells.data) ** 2 / len(X), 1e-300))
    # One row's luck is all that a column of very few cells can show.
    filled = X.tally(cells.data != 0)
    strength = np.abs(cells.T @ Y).max(axis=1) / spread * np.sqrt(filled / (filled + 5))
    among = np.arange(X.shape[1]) if among is None else among
    return np.sort(among[np.argsort(-strength[among], kind="stable")[:count]])


def screened(X: Array, cardinalities: Array, Y: Array) -> Array:
    """Of a sparse table, the cardinalities with -1 for the thinly filled numbers that go least with `Y`."""
    if not isinstance(X, SparseRows):
        return cardinalities
    thin = np.flatnonzero((cardinalities == 0) & (X.tally(X.csr.data != 0) <= 0.3 * len(X)))
    kinds = cardinalities.copy()
    kinds[thin] = -1
    kinds[strongest(X, Y, kept_dense(len(X)), thin)] = 0
    return kinds
