"""How much a score owes to the rows that it was measured on."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array


def resampled(score: Callable[[Array], Any], rows: int, draws: int, seed: int, groups: Array | None = None) -> Array:
    """`score` of the positions in each bootstrap sample. Groups are drawn whole.

    To compare models, return all their scores from one call, so that each is measured on the same samples.
    """
    units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    count, rng = int(units.max()) + 1, np.random.default_rng(seed)
    times = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(draws))
    with warnings.catch_warnings(action="ignore"):  # a sample may lack the rare rows, and its score is then NaN
        return np.array([score(np.repeat(np.arange(rows), drawn[units])) for drawn in times], dtype=float)
