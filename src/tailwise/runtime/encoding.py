"""From the schema's matrix to the matrix that a learner reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Array
from .graph import Node
from .sparse import SparseRows
from .storage import stored

_CELLS_IN_CACHE = 50_000
SHARED = -2


@stored
@dataclass(frozen=True, eq=False)
class Levels:
    """One categorical column. Both tables have a row per code, and a last one for a missing cell."""

    column: int
    values: Array  # numbers that stand for the level
    slots: Array  # the level's indicator column, or -1 for none, or `SHARED`
    indicators: int
    shares: Array | None = None  # what a `SHARED` level has in each indicator column

    @property
    def width(self) -> int:
        return int(self.values.shape[1]) + self.indicators


class _Lookup:
    """All the categorical columns' tables, end to end, so that any number of them take a few array operations."""

    def __init__(self, levels: Sequence[Levels]) -> None:
        sizes, counts = np.array([level.values.shape for level in levels]).T
        starts = np.cumsum([0, *(level.width for level in levels)])
        self._columns, self._last = np.array([level.column for level in levels]), sizes - 1.0
        self._first_slot = np.cumsum(sizes) - sizes
        places = zip(levels, starts[:-1] + counts, strict=True)
        self._slots = np.concatenate([np.where(level.slots < 0, level.slots, level.slots + at) for level, at in places])
        self._shares = [
            (end - level.indicators, end, level.shares) for level, end in zip(levels, starts[1:], strict=True)
        ]
        self._source = np.repeat(np.arange(len(levels)), counts)
        within = np.concatenate([np.arange(count) for count in counts])
        self._values = np.concatenate([level.values.T.ravel() for level in levels])
        self._first_value = np.cumsum(sizes[self._source]) - sizes[self._source]
        self._places = starts[self._source] + within

    def write(self, X: Array, out: Array) -> None:
        """`out` holds zeros."""
        codes = np.fmin(X[:, self._columns], self._last).astype(np.intp)  # a missing code becomes the last
        out[:, self._places] = self._values[codes[:, self._source] + self._first_value]
        slots = self._slots[codes + self._first_slot]
        rows, columns = np.nonzero(slots >= 0)
        out[rows, slots[rows, columns]] = 1
        if len(rows) < slots.size and (shared := slots == SHARED).any():
            for at in np.flatnonzero(shared.any(axis=0)):
                start, end, shares = self._shares[at]
                out[shared[:, at], start:end] = shares


@stored
@dataclass(frozen=True, eq=False)
class Encoding(Node):
    """Scaled numbers, then a flag for each column in `flagged` that is missing, then the categories."""

    numbers: Array
    centre: Array
    scale: Array
    low: Array
    high: Array
    fill: Array | None
    flagged: Array
    levels: Sequence[Levels]
    dtype: str
    squash: bool  # whether long tails are drawn in, by the inverse hyperbolic sine

    def reading(self, source: Node) -> "Encoding":
        return replace(self, inputs=[source])

    @cached_property
    def sources(self) -> Array:
        """For each output, the column of the schema's matrix that it comes from."""
        levels = (np.full(level.width, level.column) for level in self.levels)
        return np.concatenate([self.numbers, self.flagged, *levels])

    @cached_property
    def _lookup(self) -> _Lookup:
        return _Lookup(self.levels)

    def compute(self, *values: Array) -> Array:
        (X,) = values
        out = np.zeros((len(X), len(self.sources)), dtype=self.dtype)
        cells = _CELLS_IN_CACHE * (20 if isinstance(X, SparseRows) else 1)  # whose slices are dear
        step = max(1, cells // max(1, len(self.sources)))
        for start in range(0, len(X), step):
            self._write(X[start : start + step], out[start : start + step])
        return out

    def _write(self, X: Array, out: Array) -> None:
        block = X.take(self.numbers, axis=1)
        np.minimum(np.maximum(block, self.low, out=block), self.high, out=block)
        if self.fill is not None:
            np.copyto(block, self.fill, where=np.isnan(block))
        block -= self.centre
        block /= self.scale
        numbers, at = out[:, : len(self.numbers)], len(self.numbers) + len(self.flagged)
        numbers[:] = block
        if self.squash:
            # NumPy's arcsinh takes four times as long.
            np.copysign(np.log(np.abs(numbers) + np.sqrt(numbers * numbers + 1)), numbers, out=numbers)
        if len(self.flagged):
            out[:, len(self.numbers) : at] = np.isnan(X[:, self.flagged])
        if self.levels:
            self._lookup.write(X, out[:, at:])


@stored
@dataclass(frozen=True, eq=False)
class Beyond(Node):
    """How far each of `columns` lies outside `low` to `high`, counted as far as `least` and `most`.

    A gap gives 0, and so does a stray value, which lies over ten times as far out as is counted.
    """

    columns: Array
    low: Array
    high: Array
    least: Array
    most: Array

    def compute(self, *values: Array) -> Array:
        cells = values[0][:, self.columns]
        inside = cells.clip(self.low, self.high)
        beyond = cells.clip(self.least, self.most) - inside
        return np.where(np.abs(cells - inside) <= 10 * np.abs(beyond), beyond, 0.0)
