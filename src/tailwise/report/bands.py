"""Actual against expected, as means over bands of rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.runtime.arrays import Array


def weights_of(rows: Dataset) -> Array:
    return np.ones(len(rows)) if rows.weight is None or not rows.weight.any() else rows.weight


def by_band(rows: Dataset, actual: Array, expected: Array, codes: Array, labels: Sequence[str]) -> pd.DataFrame:
    """Means for a unit of any exposure, indexed by the code. `noise` is two standard errors of their difference."""
    weight, count = weights_of(rows), len(labels)
    units = np.bincount(codes, weight * (1 if rows.exposures is None else rows.exposures), count)
    errors, bands = weight * (actual - expected), codes
    if rows.groups is not None:  # a group's rows err together
        cells, cell = np.unique(np.unique(rows.groups, return_inverse=True)[1] * count + codes, return_inverse=True)
        errors, bands = np.bincount(cell, errors), cells % count
    # A band that happens to lack rare events misses by little, yet its mean is no surer for that.
    shares = np.bincount(codes, weight**2 * (np.abs(expected) if actual.min() >= 0 else 1), count)
    variance = np.maximum(np.bincount(bands, errors**2, count), errors @ errors * shares / (shares.sum() or 1))
    sums = {
        "actual": np.bincount(codes, weight * actual, count),
        "expected": np.bincount(codes, weight * expected, count),
    }
    means = {name: at / np.where(units > 0, units, 1) for name, at in (sums | {"noise": 2 * np.sqrt(variance)}).items()}
    return pd.DataFrame({"band": labels, "rows": np.bincount(codes, minlength=count)} | means)[units > 0]
