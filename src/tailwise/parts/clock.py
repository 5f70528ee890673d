"""Tell whether folds run forward in time, whoever made them."""

import numpy as np

from tailwise.data.splits import Fold
from tailwise.runtime.arrays import Array


def find_clock(folds: list[Fold], times: Array | None, rows: int) -> Array | None:
    """A time for each row, by which no fold trains on what follows its validation rows; None if there is none.

    Without `times`, as under a user's splitter, that may be a row's position, or else how many folds go without it.
    """

    def is_forward(clock: Array) -> bool:
        return all(clock[train].max() <= clock[valid].min() for train, valid in folds)

    if times is not None:
        return times if folds and is_forward(times) else None
    if len(folds) < 2:
        return None
    if is_forward(positions := np.arange(rows)):
        return positions
    absences = len(folds) - np.bincount(np.concatenate([train for train, _ in folds]), minlength=rows)
    grows = len({absences[valid].min() for _, valid in folds}) == len(folds)
    return absences if grows and is_forward(absences) else None
