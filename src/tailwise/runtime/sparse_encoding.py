"""From the schema's matrix to a sparse one, which has room for every level and every n-gram."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array
from .encoding import Encoding
from .graph import Node
from .sparse import SparseRows, as_csr, side_by_side
from .storage import stored


@stored
@dataclass(frozen=True, eq=False)
class SparseEncoding(Node):
    """What `dense` gives; then the `numbers`, which are mostly zero, with a gap as zero; then indicators.

    A code in one of the columns `coded` sets the indicator that lies that far past its column's one of `starts`.
    """

    dense: Encoding
    numbers: Array
    scale: Array
    low: Array
    high: Array
    coded: Array
    starts: Array
    indicators: int

    @cached_property
    def sources(self) -> Array:
        """For each output, a column of the schema's matrix that it comes from."""
        owners = self.coded[np.searchsorted(self.starts, np.arange(self.indicators), side="right") - 1]
        return np.concatenate([self.dense.sources, self.numbers, owners])

    def compute(self, *values: Array) -> Any:
        from scipy.sparse import csr_array

        (X,) = values
        numbers = X.csr[:, self.numbers] if isinstance(X, SparseRows) else as_csr(X[:, self.numbers])
        at = numbers.indices
        numbers.data = np.nan_to_num(numbers.data.clip(self.low[at], self.high[at])) / self.scale[at]
        codes = X[:, self.coded]
        rows, columns = np.nonzero(codes >= 0)
        cells = rows, self.starts[columns] + codes[rows, columns].astype(np.intp)
        indicators = csr_array((np.ones(len(rows)), cells), (len(X), self.indicators))
        return side_by_side([self.dense.compute(X), numbers, indicators]).astype(np.float32)
