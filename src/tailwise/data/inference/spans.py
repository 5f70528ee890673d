"""The range of each column's training values, which new rows are checked against."""

from dataclasses import replace

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Date, Feature, Number
from tailwise.runtime.inputs.dates import DAY
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.sparse import ends, filled_cells

_SAMPLED_CELLS = 2_000_000
_FEWEST_FOR_A_RANGE = 10  # values besides 0. Five new ones pass them all by chance once in 3,003 times.


def with_spans(schema: Schema, X: Array) -> Schema:
    """`X` is the schema's matrix of the training rows, with no codes for missing."""
    if not X.size:
        return schema
    lows, highs = (end.tolist() for end in ends(X))
    sizes = abs(X[:: max(1, len(X) // 1000, X.size // _SAMPLED_CELLS), :])
    sizes = np.sort(np.where(sizes > 0, sizes, np.nan), axis=0)
    usual = np.nan_to_num(sizes[(sizes > 0).sum(axis=0) // 2, np.arange(X.shape[1])]).tolist()
    shown = filled_cells(X).tolist()

    def spanned(column: Feature, at: int) -> Feature:
        low, high = lows[at], highs[at]
        if isinstance(column, Date) and column.parts[0] == "days" and low <= high:
            return replace(column, span=(low * DAY, high * DAY))
        if not isinstance(column, Number) or not low <= high:
            return column
        least = max(low, -high, 0.0)
        if column.unit == "%" and not least:
            least = float(abs(X[abs(X[:, at]) > 0, at]).min(initial=max(-low, high)))
        return replace(column, span=(low, high, least, usual[at]), rare=shown[at] < _FEWEST_FOR_A_RANGE)

    return schema.with_columns(list(map(spanned, schema.columns, schema.starts.tolist())))
