"""How far a figure may stray by chance, where rows have weights and come in groups."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtri, ndtr, rel_entr

from tailwise.runtime.arrays import Array

# The chance of a false alarm that each family of checks may have. Together they have one in twenty.
FALSE_ALARMS = {"inputs": 0.01, "predictions": 0.005, "total": 0.01, "error": 0.005, "median": 0.01, "tails": 0.01}
_ROWS_A_PERIOD = 30
_PERIODS = (12, 100)


@dataclass(frozen=True)
class Check:
    """One figure of a batch beside what was `expected`. It is an `alarm` if the gap is both sure and large."""

    column: str
    kind: str
    found: float
    expected: float
    detail: str
    alarm: bool


def sums_by(codes: Array) -> sparse.csr_array:
    """The matrix that adds up the rows of each code."""
    units = np.unique(codes, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(units), np.float32), (units, np.arange(len(units)))))


def group_size(groups: Array | None, weight: Array | None = None) -> float:
    """That of the typical row's group."""
    if groups is None:
        return 1.0
    weight = np.ones(len(groups)) if weight is None else weight
    return float(np.square(np.bincount(groups, weight)).sum() / (np.square(weight).sum() or 1.0))


def independent(weight: Array) -> float:
    """After Kish: how many rows of equal weight tell as much as these."""
    return float(weight.sum() ** 2 / (np.square(weight).sum() or 1.0))


def correlation(terms: Array, by_group: sparse.csr_array, size: float) -> Array:
    """An upper bound on the intraclass correlation of each column of centred `terms`; 1 where nothing tells it."""
    groups, squares = max(len(terms) / size, 2.0), np.square(terms).sum(axis=0)
    if size < 1.05:
        return np.ones(terms.shape[1])
    effect = np.square(by_group @ terms).sum(axis=0) / np.where(squares > 0, squares, 1)
    return np.where(squares > 0, (effect * groups / chdtri(groups - 1, 0.9) - 1) / (size - 1), 1).clip(0, 1)


def design_effect(size: float, correlations: Array | float) -> Array:
    """After Kish: how many rows in groups of this size tell as much as one independent row."""
    return np.asarray(1 + (size - 1) * correlations)


def periods(times: Array, count: int | None = None) -> Array:
    """Each row's period, among some of about equal size. Equal times stay together."""
    count = count or int(np.clip(len(times) // _ROWS_A_PERIOD, *_PERIODS))
    return np.searchsorted(np.quantile(times, np.arange(1, count) / count, method="lower"), times)


def share_chance(share: Array, rows: Array, expected: Array, expected_rows: Array) -> Array:
    """The one-sided p-value of the gap between two shares, by a G-test with Yates's correction."""
    with np.errstate(invalid="ignore", divide="ignore"):
        pooled = (share * rows + expected * expected_rows) / (rows + expected_rows)
        kept = (1 - 0.5 / (abs(share - pooled) * rows)).clip(0)
        deviance = 0.0
        for own, size in ((share, rows), (expected, expected_rows)):
            own = pooled + kept * (own - pooled)
            deviance += 2 * size * (rel_entr(own, pooled) + rel_entr(1 - own, 1 - pooled))
    return ndtr(-np.sqrt(np.nan_to_num(deviance, posinf=0).clip(0)))


def share_gap(share: Array, expected: Array) -> Array:
    """Cohen's h, by which 0.2 is as much as 60 % against 50 %, or 17 % against 10 %."""
    return 2 * abs(np.arcsin(np.sqrt(np.clip(share, 0, 1))) - np.arcsin(np.sqrt(np.clip(expected, 0, 1))))
