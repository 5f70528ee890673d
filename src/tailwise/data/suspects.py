"""Signs of trouble that stop nothing: missing-value codes, duplicate rows, subtotals and one outsize target."""

import re

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.notes import Notes, count
from tailwise.runtime.arrays import Array
from tailwise.runtime.cells import fold
from tailwise.runtime.columns import Category

_SAMPLE_CELLS = 500_000
_NINES = [10.0**digits - 1 for digits in range(2, 10)] + [99.9, 999.9, 9999.9, 99.99, 999.99]
_LOW_CODES = (
    [-code for code in _NINES]
    + [-1.0, -9.0, -32768.0, -888.0, -777.0, -998.0]
    + [-digit * 10.0**power for digit in range(1, 10) for power in (2, 3, 4)]
)
_LEAST_ROWS = 100  # among fewer, any long tail has a row that outweighs the rest
_TOTAL = re.compile(r"(?:sub-? ?|grand )totals?:?")


def note_missing_codes(names: list[str], X: Array, notes: Notes, numeric: Array) -> None:
    """Warn of a value like -200 or 9999 that stands far outside the rest of a `numeric` column."""
    sample = X[:: max(1, X.size // _SAMPLE_CELLS)] if len(X) > 5000 else X
    for ends, codes in ((np.fmin.reduce(sample), _LOW_CODES), (np.fmax.reduce(sample), _NINES)):
        for at in np.flatnonzero(np.isin(ends, codes) & numeric):
            if _stands_apart(sample[:, at], ends[at]):
                code = f"{ends[at]:.10g}"
                notes.about(
                    names[at],
                    f"{code} lies far from the other values of {{}}, and may be a code for missing. "
                    f"If so, give --missing={code}.",
                )


def note_duplicates(dataset: Dataset, notes: Notes) -> None:
    """Warn if rows repeat more than chance explains, unless the folds keep the copies together."""
    if dataset.times is not None:
        return
    enough = max(2, 0.01 * len(dataset))
    # In most tables the target and one feature already tell the rows apart.
    if _repeats(dataset.y.view(np.uint64) * np.uint64(31) + dataset.X[:, 0].view(np.uint64)) < enough:
        return
    hashes = row_hashes(dataset)
    copies = _repeats(hashes)
    units = dataset.fold_ids if dataset.fold_ids is not None else dataset.groups
    if copies and units is not None:
        copies -= _repeats(hashes + units.astype(np.uint64))
    if copies >= enough and copies > 3 * _chance_repeats(dataset):
        notes.add(
            f"Duplicates: {count(copies, 'row')} repeat an earlier row in every feature and the target. "
            "Copies in different folds flatter the scores: remove them, or bind them with --group."
        )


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
            "variance, so R², RMSE and SERA mostly measure that row. Check it; --metric mae depends less on it."
        )


def row_hashes(dataset: Dataset) -> Array:
    """A hash of each row's features and target. Integer sums are exact, so equal rows always agree."""
    rng = np.random.default_rng(0)
    hashes = np.zeros(len(dataset), dtype=np.uint64)
    for part in (dataset.X, dataset.y.astype(np.float64)[:, None]):
        words = np.ascontiguousarray(part).view(np.uint32)
        hashes += np.einsum("ij,j->i", words, rng.integers(2**64, size=words.shape[1], dtype=np.uint64))
    return hashes


def _stands_apart(column: Array, code: float) -> bool:
    rest = column[np.isfinite(column) & (column != code)]
    hits = np.count_nonzero(column == code)
    if len(rest) < 10 or (hits < 2 and abs(code) < 999):
        return False
    low, high = rest.min(), rest.max()
    if code == -1:  # Only a pile at -1, below measurements that are never negative.
        return bool(low >= 0 and high > 10 and hits > max(0.01 * len(column), 3 * np.sum(rest == low)))
    gap = low - code if code < 0 else code - high
    return bool(gap > high - low or (hits > 2 and gap > abs(code) / 4 and (code > 99 or low >= 0 > code)))


def _repeats(hashes: Array) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _chance_repeats(dataset: Dataset) -> float:
    """How many pairs of rows would be equal if the columns were independent."""
    rows = slice(None, None, max(1, len(dataset) // 2000))
    columns = [dataset.y[rows], *dataset.X[rows, :200].T]
    shares = (np.unique(column, return_counts=True)[1] / len(column) for column in columns)
    return float(np.prod([share @ share for share in shares])) * len(dataset) ** 2 / 2
