"""From the schema's matrix to the matrix that a learner reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array
from .graph import Node
from .storage import stored


@stored
@dataclass(frozen=True, eq=False)
class Levels:
    """One categorical column. Both tables have a row per level, and a last one for missing or unseen."""

    column: int
    values: Array  # numbers that stand for the level
    slots: Array  # the level's indicator column, or -1
    indicators: int

    @property
    def width(self) -> int:
        return int(self.values.shape[1]) + self.indicators

    def write(self, X: Array, out: Array) -> None:
        codes = np.nan_to_num(X[:, self.column], nan=-1).astype(np.intp)
        count = self.values.shape[1]
        out[:, :count] = self.values[codes]
        out[:, count:] = self.slots[codes][:, None] == np.arange(self.indicators)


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

    def compute(self, *values: Array) -> Array:
        (X,) = values
        at = len(self.numbers) + len(self.flagged)
        out = np.empty((len(X), at + sum(level.width for level in self.levels)), dtype=self.dtype)
        block = X[:, self.numbers]
        np.clip(block, self.low, self.high, out=block)
        if self.fill is not None:
            np.copyto(block, self.fill, where=np.isnan(block))
        block -= self.centre
        block /= self.scale
        out[:, : len(self.numbers)] = block
        if self.squash:
            np.arcsinh(out[:, : len(self.numbers)], out=out[:, : len(self.numbers)])
        out[:, len(self.numbers) : at] = np.isnan(X[:, self.flagged])
        for level in self.levels:
            level.write(X, out[:, at : at + level.width])
            at += level.width
        return out
