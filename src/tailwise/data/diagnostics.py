"""Signs of trouble that stop nothing: columns that give the target away, subtotals and one outsize target."""

import re

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.cells import fold
from tailwise.runtime.inputs.columns import Category
from tailwise.utils.notes import Notes

_SAMPLE_ROWS = 3000
_SAMPLE_CELLS = 2_000_000
_SHORTLIST = 40
_FEWEST_ROWS = 20
_NEARLY_ALL = 0.99
_CURE = "Leave a column out with --drop if it is not known before the target is."
_LEAST_ROWS = 100  # among fewer, any long tail has a row that outweighs the rest
_TOTAL = re.compile(r"(?:sub-? ?|grand )totals?:?")


def note_subtotals(dataset: Dataset, notes: Notes) -> None:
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


def note_leaks(dataset: Dataset, notes: Notes) -> None:
    """Warn of a column that predicts the target almost perfectly, or of columns that add up to it."""
    rows = _sample(dataset)
    X, y = dataset.X[rows, :], dataset.y[rows].astype(np.float64)
    if len(rows) < _FEWEST_ROWS or not np.ptp(y):
        return
    levels, names = dataset.schema.cardinalities, dataset.schema.sources
    found = False
    for at in _shortlist(X, y, levels):
        if dataset.classes is not None:
            how = _gives_class(X[:, at], dataset.y[rows], ordered=not levels[at])
        else:
            how = _gives_mean(X[:, at], y) if levels[at] else _gives_number(X[:, at], y)
        if how:
            notes.about(names[at], f"Possible leak: {how}: {{}}. {_CURE}")
            found = True
    if not found and dataset.classes is None:
        for at in _terms_of_sum(X, y, levels):
            notes.about(names[at], f"Possible leak: the target is a sum or difference of {{}}. {_CURE}")


def _sample(dataset: Dataset) -> Array:
    """Rows at random, and of each class alike, so that a rare class is seen."""
    size = int(np.clip(_SAMPLE_CELLS // dataset.X.shape[1], 200, _SAMPLE_ROWS))
    if len(dataset) <= size:
        return np.arange(len(dataset))
    rng = np.random.default_rng(0)
    if dataset.classes is None or len(dataset.classes) > 20:
        return rng.choice(len(dataset), size, replace=False)
    members = [np.flatnonzero(dataset.y == code) for code in range(len(dataset.classes))]
    return np.concatenate([rng.choice(m, min(len(m), size // len(members)), replace=False) for m in members])


def _shortlist(X: Array, y: Array, levels: Array) -> Array:
    """The columns that are worth a closer look."""
    if X.shape[1] <= 5 * _SHORTLIST:
        return np.arange(X.shape[1])
    centred = np.nan_to_num(X)
    centred /= np.maximum(np.abs(centred).max(axis=0), 1e-300)
    centred -= centred.mean(axis=0)
    ranks = pd.Series(y).rank().to_numpy()
    strength = np.abs((ranks - ranks.mean()) @ centred) / (np.linalg.norm(centred, axis=0) + 1e-300)
    return np.union1d(np.argsort(-strength)[:_SHORTLIST], np.flatnonzero(levels > 2)[: 5 * _SHORTLIST])


def _gives_number(x: Array, y: Array) -> str | None:
    known = ~np.isnan(x)
    if _marks_zeros(np.nan_to_num(x) != 0, y):
        return "the target is zero exactly where this is zero or empty"
    x, y = x[known], y[known]
    if len(x) < max(_FEWEST_ROWS, len(known) / 4) or not np.ptp(x) or not np.ptp(y):
        return None
    agreement = abs(np.corrcoef(pd.Series(x).rank(), pd.Series(y).rank())[0, 1])
    if agreement >= _NEARLY_ALL:
        return "the target follows this almost exactly"
    same = y[(x == y) & (y != 0)]
    if agreement > 0.8 and np.mean(x <= y) >= _NEARLY_ALL and len(np.unique(same)) >= max(15, 0.05 * len(y)):
        return "this looks like a part of the target, often equal and never larger"
    return None


def _marks_zeros(flags: Array, y: Array) -> bool:
    return bool(10 <= np.count_nonzero(y) <= len(y) - 10 and (flags == (y != 0)).all())


def _gives_mean(x: Array, y: Array) -> str | None:
    """Each row is predicted by the others of its level, so that many small levels prove nothing."""
    x = np.nan_to_num(x, nan=-1)
    if _marks_zeros(x != x[np.argmin(np.abs(y))], y):
        return "the target is zero at one level of this, and nowhere else"
    codes = x.astype(np.intp) + 1
    y = (y - y.mean()) / np.ptp(y)
    others = np.bincount(codes)[codes] - 1
    guess = (np.bincount(codes, y)[codes] - y) / np.maximum(others, 1)
    if np.mean((y - guess) ** 2) <= (1 - _NEARLY_ALL) * np.var(y):
        return "the level of this almost fixes the target"
    return None


def _gives_class(x: Array, y: Array, *, ordered: bool) -> str | None:
    """Each row is given the class of its neighbour in `x`. Every class must come out right."""
    shuffled = np.random.default_rng(0).permutation(len(x))
    x, y = np.nan_to_num(x[shuffled], nan=-np.inf), y[shuffled]
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    right = (y[1:] == y[:-1]) & (ordered | (x[1:] == x[:-1]))
    # The first row of each value, or on a scale of each class, has no neighbour to go by.
    sizes = np.bincount(y)
    excused: Array = np.ones(len(sizes))
    if len(np.unique(x)) <= len(x) / 10:
        excused = np.bincount(y[np.r_[True, x[1:] != x[:-1]]], minlength=len(sizes))
    wrong = sizes - np.bincount(y[1:][right], minlength=len(sizes)) - excused
    if np.sort(sizes)[-2] >= 5 and (wrong <= (1 - _NEARLY_ALL) * sizes).all():
        return "this alone tells the classes apart"
    return None


def _terms_of_sum(X: Array, y: Array, levels: Array) -> Array:
    """The columns that give the target exactly when each is added or subtracted."""
    columns = np.flatnonzero((levels == 0) & ~np.isnan(X).any(axis=0))
    if not 2 <= len(columns) <= min(100, len(y) / 3):
        return columns[:0]
    terms = X[:500, columns]
    with np.errstate(all="ignore"):
        signs = np.linalg.lstsq(terms, y[:500])[0].round().clip(-1, 1)
        exact = np.abs(X[:, columns] @ signs - y).max() <= 1e-4 * np.ptp(y)
    return columns[signs != 0] if exact else columns[:0]
