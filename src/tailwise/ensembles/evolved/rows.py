"""A bounded, weighted sample of rows that stands in for all of them while a vote is tuned."""

import numpy as np

from tailwise.metrics.checks import as_weight
from tailwise.runtime.arrays import Array

EASY_ROW_INTEREST = 0.05
EVEN_SHARE = 0.25  # Spread evenly over the classes, so that a tiny one is kept whole.


def row_weights(weight: Array | None, n_rows: int) -> Array:
    """Sample weights whose mean over the rows that count is 1, so that their sum is a number of rows."""
    weight = as_weight(weight, n_rows)
    return weight / weight[weight > 0].mean()


def interest(y: Array, error: Array, weight: Array) -> Array:
    """How much each row can tell: more if it is heavy, of a small class, or its `error` in [0, 1] is high."""
    raw = weight * (np.sqrt(np.maximum(error, 0)) + EASY_ROW_INTEREST)
    of_class = np.bincount(y, raw)
    class_shares = np.sqrt(of_class) / np.sqrt(of_class).sum() + EVEN_SHARE / np.count_nonzero(of_class)
    return raw * (class_shares / np.where(of_class > 0, of_class, 1.0))[y]


def sample_rows(y: Array, interest: Array, weight: Array, limit: int) -> tuple[Array, Array]:
    """About `limit` rows, sorted by class, and the weights with which they stand for all.

    A row's chance is in proportion to its interest, up to certainty, and its weight is divided by that
    chance. Rows are taken at even steps through their order of class and interest, which needs no seed.
    """
    rows = np.flatnonzero(weight)
    if len(rows) <= limit:
        rows = rows[np.argsort(y[rows], kind="stable")]
        return rows, weight[rows]
    rows = rows[np.argsort(interest[rows], kind="stable")]
    # With the k most interesting rows certain, scales[k] shares the other places among the rest.
    ascending = interest[rows]
    scales = np.arange(limit, 0, -1) / np.cumsum(ascending)[::-1][:limit]
    scale = scales[np.argmax(scales * ascending[::-1][:limit] <= 1)]
    rows = rows[np.argsort(y[rows].astype(np.min_scalar_type(y.max())), kind="stable")]
    chance = np.minimum(scale * interest[rows], 1.0)
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return rows[taken], weight[rows[taken]] / chance[taken]
