"""Targets that the other rows cannot explain: one far past their tail, or a recovery among amounts."""

from dataclasses import replace

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.screening import screened
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.sparse import SparseRows
from tailwise.utils.notes import Notes, count

_FEWEST_ROWS = 50
_ROWS_FOR_EACH = 250  # more outliers than one in so many rows are a tail of their own
_MOST = 5
_TAIL_ROWS = (15, 100)
_LIGHTEST_TAIL = 0.2
_FALSE_ALARMS = 1e-3
_LEAST_LEAP = 8
_FORESEEN = 5  # a prediction within this factor explains a target
_MOST_TRAITS = 200
_LINEAR_SHAPE = (5000, 200)
_RECOVERIES = 0.02  # of the total


def without_outliers(dataset: Dataset, notes: Notes) -> Dataset:
    counted = np.arange(len(dataset)) if dataset.weight is None else np.flatnonzero(dataset.weight > 0)
    if dataset.classes is not None or len(counted) < _FEWEST_ROWS:
        return dataset
    y, exposures = dataset.y[counted], dataset.exposures
    found = np.concatenate([_past_the_tail(sign * y) for sign in (1, -1)])
    if exposures is not None and len(found):
        rates = y / np.where(exposures[counted] > 0, exposures[counted], 1)
        found = np.intersect1d(found, np.concatenate([_past_the_tail(sign * rates) for sign in (1, -1)]))
    if not len(found) or _alike(dataset.without_ngrams.X, counted[found]):
        return dataset
    rest = np.delete(counted, found)
    found = np.sort(counted[found][~_foreseen(dataset, rest, counted[found])])
    if not len(found):
        return dataset
    cited = ", ".join(f"{dataset.y[at]:,.10g} in row {dataset.rows[at] + 1}" for at in found)
    notes.add(
        f"Set aside {count(len(found), 'row')} whose target neither the features nor the tail of the other targets "
        f"({dataset.y[rest].min():,.6g} to {dataset.y[rest].max():,.6g}) can explain: {cited}. If such outcomes are "
        "real, give --keep-outliers."
    )
    return dataset.take(np.delete(np.arange(len(dataset)), found))


def _past_the_tail(y: Array) -> Array:
    """The few largest, if they leap further from the next than any Pareto tail that fits the rest would.

    This is the trimmed Hill test: under such a tail, the scaled steps between logarithms are alike exponential.
    """
    excess = y - np.median(y)
    top = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 0)]
    most = int(np.clip(len(y) // _ROWS_FOR_EACH, 1, _MOST))
    if len(top) < _TAIL_ROWS[0] + most:
        return top[:0]
    top = top[: int(np.clip(len(top) // 4, *_TAIL_ROWS)) + most]
    leaps = -np.diff(np.log(excess[top]))
    steps = leaps * np.arange(1, len(top))
    for taken in range(most, 0, -1):
        others = len(steps) - taken
        heaviness = max(steps[taken:].mean(), _LIGHTEST_TAIL)
        chance = (1 + steps[taken - 1] / (heaviness * others)) ** -others
        if leaps[taken - 1] > np.log(_LEAST_LEAP) and chance < _FALSE_ALARMS / taken**2:
            unit = excess[top[taken]]
            rest = np.delete(excess, top[:taken]).clip(-unit) / unit
            if np.log(excess[top[0]] / unit) > np.log(rest @ rest / 4) / 2:  # or it would do little harm
                return top[:taken]
    return top[:0]


def _alike(X: Array, rows: Array) -> bool:
    """Whether several rows share a trait that hardly any other has, which then is their cause."""
    if len(rows) < 2:
        return False
    low, high, width = X[rows, :].min(axis=0), X[rows, :].max(axis=0), X.shape[1]
    if isinstance(X, SparseRows):  # a trait that is rare is no zero
        shared = np.flatnonzero((low > 0) | (high < 0))[:_MOST_TRAITS]
        X, low, high = X[:, shared], low[shared], high[shared]
    peers = np.minimum((low <= X).sum(axis=0), (high >= X).sum(axis=0))
    peers = np.where(low == high, (low == X).sum(axis=0), peers)[~np.isnan(low)]
    return bool(len(peers) and width * (peers.min() / len(X)) ** len(rows) < 1e-3)


def _foreseen(dataset: Dataset, rest: Array, rows: Array) -> Array:
    """Which of the `rows` a plane through the rest, or through their logarithms, about reaches."""
    rest = rest[:: -(-len(rest) // _LINEAR_SHAPE[0])]
    X, y = dataset.X[np.r_[rest, rows]], dataset.y[np.r_[rest, rows]]
    X = X[:, screened(X, dataset.schema.cardinalities, y[:, None]) == 0]
    known, centre = slice(len(rest)), np.median(y[: len(rest)])
    X = np.nan_to_num(X)
    spread = np.maximum(X[known].std(axis=0), 1e-300)
    strangeness = np.abs((X[len(rest) :] - X[known].mean(axis=0)) / spread).max(axis=0, initial=0)
    X = X[:, np.argsort(-strangeness, kind="stable")[: min(_LINEAR_SHAPE[1], len(rest) // 5)]]
    guesses = [_least_squares(X, y[known])]
    if (positive := np.flatnonzero(y[known] > 0)).size > _FEWEST_ROWS / 2:
        chosen = np.r_[positive, np.arange(len(rest), len(X))]
        for Z in (X, np.arcsinh(X / np.maximum(np.median(np.abs(X), axis=0) / 100, 1e-9))):
            guesses.append(np.exp(_least_squares(Z[chosen], np.log(y[positive])).clip(max=700)))
    return ((np.array(guesses) - centre) / (y[len(rest) :] - centre) > 1 / _FORESEEN).any(axis=0)


def _least_squares(X: Array, y: Array) -> Array:
    """Least squares on the first rows of `X`, one for each of `y`; and its answers for the others."""
    X = X - X[: len(y)].mean(axis=0)
    X = X / np.maximum(X[: len(y)].std(axis=0), 1e-9)
    return y.mean() + X[len(y) :] @ np.linalg.lstsq(X[: len(y)], y - y.mean(), rcond=1e-6)[0]


def without_recoveries(dataset: Dataset, notes: Notes) -> Dataset:
    """A few negative amounts count as 0, or they would make every model of amounts unfit for the table."""
    y = dataset.y
    if dataset.classes is not None or not (negative := int(np.count_nonzero(y < 0))) or len(y) < 2 * _FEWEST_ROWS:
        return dataset
    positive = y[y > 0]
    if negative > min(max(1, len(y) / 100), len(positive) / 10):
        return dataset
    priced = np.mean(y == 0) >= 0.05 or dataset.exposure is not None
    # Where no pile at 0 marks the end of the range, a lower tail may simply cross it.
    if not priced and (negative > max(1, len(y) / 1000) or positive.mean() < 1.3 * np.median(positive)):
        return dataset
    if -y[y < 0].sum() <= _RECOVERIES * positive.sum():
        return floored(dataset, notes)
    if not priced:
        return dataset
    raise InputError(
        f"The target {dataset.target!r} is negative in only {count(negative, 'row')}, first in row "
        f"{dataset.rows[np.argmax(y < 0)] + 1}, but by {-y[y < 0].sum() / positive.sum():.0%} of its total. Net such "
        "amounts against their claims or remove them; or give --keep-outliers for a model that may answer below 0."
    )


def floored(dataset: Dataset, notes: Notes) -> Dataset:
    y = dataset.y
    notes.add(
        f"Counted the target as 0 in the {count(int((y < 0).sum()), 'row')} where it is negative, first row "
        f"{dataset.rows[np.argmax(y < 0)] + 1}, which adds {-y[y < 0].sum() / y.sum():.2%} to its total. "
        "--keep-outliers keeps them, for a model that may answer below 0."
    )
    return replace(dataset, y=np.maximum(y, 0))
