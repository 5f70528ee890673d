"""Typical rows, made up from each column's quantiles. No training row is kept: every column is sorted by itself."""

import numpy as np

from .arrays import Array
from .inputs.columns import Date
from .inputs.schema import Schema
from .sparse import ends

_QUANTILES = (8, 64)
_CELLS = 4096
_MOST_SORTED_CELLS = 1_000_000


def _blocks(schema: Schema) -> list[slice]:
    """The features that belong together: a date's parts, and any other by itself."""
    return [
        block
        for column, start, stop in zip(schema.columns, schema.starts, schema.starts[1:], strict=False)
        for block in (
            [slice(start, stop)] if isinstance(column, Date) else [slice(at, at + 1) for at in range(start, stop)]
        )
    ]


def _middles(rows: int, count: int) -> Array:
    return ((np.arange(count) + 0.5) * rows / count).astype(np.intp)


def quantile_table(schema: Schema, X: Array) -> Array:
    """Each feature's least value, the middles of equal shares of its values with gaps last, and its greatest."""
    sample = X[np.random.default_rng(0).permutation(len(X))[: max(1000, _MOST_SORTED_CELLS // X.shape[1])]]
    at = _middles(len(sample), int(np.clip(_CELLS // X.shape[1], *_QUANTILES)))
    step = max(1, _MOST_SORTED_CELLS // len(sample))
    table = np.hstack([np.sort(sample[:, start : start + step], axis=0)[at] for start in range(0, X.shape[1], step)])
    for block in _blocks(schema):
        if block.stop - block.start > 1:
            table[:, block] = sample[np.argsort(sample[:, block.start], kind="stable")[at], block]
    low, high = ends(X)
    return np.vstack([low, table, high])


def typical_rows(schema: Schema, table: Array, count: int | None = None) -> Array:
    """A Latin hypercube: each column has one value from each of `count` equal shares, in an order of its own."""
    rows = table[1:-1][_middles(len(table) - 2, count or len(table) - 2)]
    rng = np.random.RandomState(0)  # unlike a Generator's, its numbers are the same in every version of NumPy
    for block in _blocks(schema):
        rows[:, block] = rows[rng.permutation(len(rows)), block]
    return rows
