"""Refuse a batch in which a whole column seems to be in another unit, as cents are for dollars."""

from collections.abc import Collection

import numpy as np

from ..arrays import Array
from ..errors import COMMAND_LINE, InputError
from .columns import FEWEST_TO_JUDGE, Number
from .schema import Schema

_TIMES = 5  # as large as any training value, or as small
_GLANCE = 8  # rows, which clear nearly every column
_IN_PYTHON = "set extrapolate to true: as a parameter of the estimator, or as a param or a column of the request"


class RangeCheck:
    """A column is refused if none of its values lies in the training range, and half of them lie far from it.

    Zero is the same in every unit, so it does not count. The batch may come in blocks. It is answered whole or not at
    all, so the check changes no row's answer.
    """

    def __init__(self, schema: Schema, exempt: Collection[str | None] = ()) -> None:
        self._schema, self._exempt = schema, set(exempt)
        self._tallies: dict[int, list[float]] | None = None  # of the columns not yet cleared: values, far ones, any one

    def passed(self, X: Array) -> Array:
        """`X`, if it passes as a batch of its own."""
        if len(X) >= FEWEST_TO_JUDGE:
            self.add(X)
            self.finish()
        return X

    def add(self, X: Array) -> None:
        """Take in a block of the schema's matrix."""
        columns, starts = self._schema.columns, self._schema.starts
        if self._tallies is None:
            self._tallies = {
                at: [0, 0, 0]
                for at, column in enumerate(columns)
                if isinstance(column, Number) and column.span and column.name not in self._exempt
            }
        places = np.array(list(self._tallies), dtype=np.intp)
        spans = np.array([getattr(columns[at], "span", ()) for at in self._tallies]).reshape(-1, 4)
        first = X[:_GLANCE, starts[places]]
        cleared = (spans[:, 0] == spans[:, 1]) | ((spans[:, 0] <= first) & (first <= spans[:, 1]) & (first != 0)).any(0)
        tallies = {}
        for at, span in zip(places[~cleared].tolist(), spans[~cleared].tolist(), strict=True):
            values = X[abs(X[:, starts[at]]) > 0, starts[at]]
            if not ((span[0] <= values) & (values <= span[1])).any():
                far, (known, were_far, sample) = values[_are_far(abs(values), *span)], self._tallies[at]
                tallies[at] = [known + len(values), were_far + len(far), far[0] if len(far) else sample]
        self._tallies = tallies

    def finish(self) -> None:
        if finding := self.finding():
            raise InputError(
                f"{finding} If the values are meant, {'give --extrapolate' if COMMAND_LINE.get() else _IN_PYTHON}."
            )

    def finding(self) -> str | None:
        """What is amiss with the rows so far."""
        for at, (known, far, sample) in (self._tallies or {}).items():
            column = self._schema.columns[at]
            if isinstance(column, Number) and known >= FEWEST_TO_JUDGE and 2 * far >= known:
                return (
                    f"Column {column.name!r} lies far outside its training range, {column.span[0]:.6g} to "
                    f"{column.span[1]:.6g}, with values such as {sample:.6g}. Check that it has the unit of the "
                    "training rows."
                )
        return None


def _are_far(sizes: Array, low: float, high: float, least: float, usual: float) -> Array:
    """Small values are far only from a range that keeps clear of zero."""
    most = max(-low, high)
    clear = low * high > 0 and 200 * least > most
    return (sizes > _TIMES * most) | (clear & (sizes < max(least / _TIMES, min(least / 2, usual / 20))))
