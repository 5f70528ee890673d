"""Signs of trouble that stop nothing, subtotals and one outsize target; and the hashes by which rows are compared."""

import re

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.cells import fold
from tailwise.runtime.inputs.columns import Category
from tailwise.utils.notes import Notes

_LEAST_ROWS = 100  # among fewer, any long tail has a row that outweighs the rest
_TOTAL = re.compile(r"(?:sub-? ?|grand )totals?:?")


def note_subtotals(dataset: Dataset, notes: Notes) -> None:
    """Warn of sums among the rows."""
    for column in dataset.schema.columns:
        if isinstance(column, Category) and any(_TOTAL.fullmatch(fold(level)) for level in column.levels[:1000]):
            notes.about(column.name, "Some rows are marked as subtotals in {}. Remove them if they are sums.")


def note_outsize_target(dataset: Dataset, notes: Notes) -> None:
    """Warn of one row that holds most of the target's variance."""
    y, weight = dataset.y, np.ones(len(dataset)) if dataset.weight is None else dataset.weight
    if dataset.classes is not None or np.count_nonzero(weight) < _LEAST_ROWS or not np.ptp(y[weight > 0]):
        return
    scaled = y / np.abs(y).max()
    squares = weight * (scaled - np.average(scaled, weights=weight)) ** 2
    if squares[at := squares.argmax()] > (total := squares.sum()) / 2:
        notes.add(
            f"Row {dataset.rows[at] + 1} has the target {y[at]:,.10g}, which alone is {squares[at] / total:.0%} of its "
            "variance, so R², RMSE and SERA mostly measure that row. It is kept; --metric mae depends less on it."
        )


def row_hashes(dataset: Dataset, target: bool = True) -> Array:
    """A hash of each row's features and `target`. Integer sums are exact, so equal rows always agree."""
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(dataset), dtype=np.uint64)
    for part in (dataset.X, dataset.y.astype(np.float64)[:, None]) if target else (dataset.X,):
        words = np.ascontiguousarray(part).view(np.uint32)
        hashes += np.einsum("ij,j->i", words, rng.integers(2**64, size=words.shape[1], dtype=np.uint64))
    return hashes
