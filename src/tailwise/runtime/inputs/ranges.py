"""Refuse a batch in which a whole column seems to be in another unit, as cents are for dollars."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..errors import COMMAND_LINE, InputError
from ..sparse import SparseRows
from .columns import FEWEST_TO_JUDGE, Number
from .schema import Schema

_TIMES = 5  # as large as any training value, or as small
_MANY, _OVERLAP = 50, 0.1  # Of many values with a long tail, this share may fall in the range even in another unit.
_CHUNK_CELLS = 2**16
_IN_PYTHON = "set extrapolate to true: as a parameter of the estimator, or as a param or a column of the request"


class RangeCheck:
    """A column is refused if its values lie outside the training range, and half of them far from it.

    Zero is the same in every unit, so it does not count. The batch may come in blocks. It is answered whole or not at
    all, so the check changes no row's answer.
    """

    def __init__(self, schema: Schema, exempt: Collection[str | None] = ()) -> None:
        self._schema, self._exempt = schema, exempt
        self._known, self._inside, self._far, self._sample = np.zeros((4, len(schema.sources)))

    def passed(self, X: Array) -> Array:
        """`X`, if it passes as a batch of its own."""
        if len(X) >= FEWEST_TO_JUDGE:
            self.add(X)
            self.finish()
        return X

    def add(self, X: Array) -> None:
        """Take in a block of the schema's matrix."""
        if isinstance(X, SparseRows):
            known, inside, far = self._judged(X.csr.data, X.csr.indices)
            self._sample[X.csr.indices[far]] = X.csr.data[far]
            for total, found in ((self._known, known), (self._inside, inside), (self._far, far)):
                total += X.tally(found)
            return
        step = max(1, _CHUNK_CELLS // max(1, X.shape[1]))
        for start in range(0, len(X), step):
            known, inside, far = self._judged(rows := X[start : start + step], slice(None))
            self._known += known.sum(axis=0)
            self._inside += inside.sum(axis=0)
            if far.any():
                first = rows[far.argmax(axis=0), np.arange(X.shape[1])]
                self._sample = np.where(self._far, self._sample, first)
                self._far += far.sum(axis=0)

    def _judged(self, cells: Array, columns: Array | slice) -> tuple[Array, Array, Array]:
        """Which cells count, which of those lie in the range, and which far from it."""
        low, high, near_zero, below, above = (bound[columns] for bound in self._bounds)
        known, small = abs(cells) > 0, (cells * np.sign(near_zero) > 0) & (abs(cells) < abs(near_zero))
        return known, known & (low <= cells) & (cells <= high), known & (small | (cells < below) | (cells > above))

    def finish(self) -> None:
        if finding := self.finding():
            raise InputError(
                f"{finding} If the values are meant, {'give --extrapolate' if COMMAND_LINE.get() else _IN_PYTHON}."
            )

    def far(self) -> dict[str, float]:
        """Each column that is refused, with the share of its values that lie far out."""
        return {
            self._schema.sources[at]: float(self._far[at] / self._known[at]) for at in np.flatnonzero(self._amiss())
        }

    def _amiss(self) -> Array:
        outside = self._inside <= _OVERLAP * self._known * (self._known >= _MANY)
        return outside & (self._known >= FEWEST_TO_JUDGE) & (2 * self._far >= self._known)

    def finding(self) -> str | None:
        """What is amiss with the rows so far."""
        if not (amiss := self._amiss()).any():
            return None
        at = int(amiss.argmax())
        return (
            f"Column {self._schema.sources[at]!r} lies far outside its training range, {self._bounds[0][at]:.6g} to "
            f"{self._bounds[1][at]:.6g}, with values such as {self._sample[at]:.6g}. Check that it has the unit of the "
            "training rows."
        )

    @cached_property
    def _bounds(self) -> tuple[Array, Array, Array, Array, Array]:
        """Each column's range, and the limits of far values: towards 0, below and above. NaN where there is no check.

        Small values are far only from a range that keeps clear of zero. A trend may cross zero, but not leap there.
        """
        spans, exempt = np.full((len(self._schema.sources), 4), np.nan), set(self._exempt)
        for start, column in zip(self._schema.starts, self._schema.columns, strict=False):
            if isinstance(column, Number) and len(set(column.span[:2])) > 1 and not column.rare:
                spans[start] = np.nan if column.name in exempt else column.span
        low, high, least, usual = spans.T
        most = np.maximum(-low, high)
        clear = ((low > 0) | (high < 0)) & (least > most / 200)
        small = np.where(clear, np.maximum(least / _TIMES, np.minimum(least / 2, usual / 20)), np.nan)
        with np.errstate(over="ignore"):
            large, leap = _TIMES * most, _TIMES * (high - low)
            below, above = np.clip(low - leap, -large, 0), np.clip(high + leap, 0, large)
        return low, high, small * np.sign(high), np.where(low > 0, below, -large), np.where(high < 0, above, large)
