"""Samples of a fold's rows that keep the rare ones."""

import numpy as np

from tailwise.runtime.arrays import Array

_TAILS = (0.001, 0.01, 0.05, 0.95, 0.99, 0.999)
_EVENNESS = {True: 0.5, False: 0.7}  # by whether there are classes: a stratum's places grow as its size to this power


def strata_of(y: Array, has_classes: bool) -> Array:
    """Classes, or bands of a number that are finer towards both ends. A tie at an edge, such as 0, is a band."""
    if has_classes:
        return y
    edges = np.unique(np.quantile(y, _TAILS, method="nearest"))
    return np.searchsorted(edges, y, side="left") + np.searchsorted(edges, y, side="right")


def chances(strata: Array, most: int, has_classes: bool) -> Array:
    """Each row's chance to be among about `most`. A stratum that is smaller than its places is kept whole."""
    sizes = np.bincount(strata).astype(float)
    claims, low, high = sizes ** _EVENNESS[has_classes], 0.0, float(len(strata))
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if np.minimum(sizes, middle * claims).sum() < most else (low, middle)
    return np.minimum(1, high * claims / np.maximum(sizes, 1))[strata]


def sample(y: Array, weight: Array | None, has_classes: bool, most: int, seed: int) -> tuple[Array, Array]:
    """Positions, and the weights with which they stand for all rows. With one seed, a larger sample holds a smaller."""
    strata = strata_of(y, has_classes)
    drawn = np.flatnonzero(np.random.default_rng(seed).random(len(y)) < chances(strata, most, has_classes))
    drawn = np.union1d(drawn, np.unique(strata, return_index=True)[1])
    own = np.ones(len(drawn)) if weight is None else weight[drawn]
    own = own * np.bincount(strata, weight)[strata[drawn]] / np.bincount(strata[drawn], own)[strata[drawn]]
    return drawn, own / own.mean()
