"""Fit the sparse encoding, on training rows only."""

from dataclasses import dataclass

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.runtime.arrays import Array
from tailwise.runtime.sparse import SparseRows, as_csr, ends, filled_cells
from tailwise.runtime.sparse_encoding import SparseEncoding

SPARSE = "sparse"
_MOST_FILLED = 0.3  # of a column that is not centred
_SAME_UNIT = 4.0  # times the median size, within which columns keep their ratios, as counts and tf-idf should


@dataclass(frozen=True)
class SparseEncoded:
    encoding: SparseEncoding
    Z: Array


def fit_sparse_encoding(
    X: Array, cardinalities: Array, y: Array, classes: int, weight: Array | None, units: Array, seed: int
) -> SparseEncoded:
    """Well-filled numbers and categories of few levels are encoded as for any linear model."""
    counts = filled_cells(X)
    thin, many = (cardinalities == 0) & (counts <= _MOST_FILLED * len(X)), cardinalities > VIEWS["dense"].few
    dense = fit_encoding(VIEWS["dense"], X, np.where(thin | many, -1, cardinalities), y, classes, weight, units, seed)

    numbers = np.flatnonzero(thin & (counts > 0))
    cells = SparseRows(X.csr[:, numbers] if isinstance(X, SparseRows) else as_csr(X[:, numbers]))
    sizes = cells.tally(np.nan_to_num(abs(cells.csr.data))) / counts[numbers]
    usual = np.median(sizes) if len(sizes) else 1.0
    scale = np.where((usual / _SAME_UNIT < sizes) & (sizes < usual * _SAME_UNIT), usual, sizes)
    # A few cells say little of a column's range, so the reach past it is that of a few usual ones at least.
    low, high = ends(cells)
    reach = np.maximum((high - low) / 2, _SAME_UNIT * scale)

    slots = cardinalities < -1
    coded = np.flatnonzero(many | slots)
    opens = np.where(slots[coded], ~np.r_[False, slots][coded], True)  # the slots of one text share its indicators
    widths = np.where(opens, abs(cardinalities[coded]) + 1, 0)
    starts = np.maximum.accumulate(np.where(opens, np.cumsum(widths) - widths, 0))
    parts = numbers, scale, low - reach, high + reach, coded, starts, int(widths.sum())
    encoding = SparseEncoding((), dense.encoding, *parts)
    return SparseEncoded(encoding, encoding.compute(X))
