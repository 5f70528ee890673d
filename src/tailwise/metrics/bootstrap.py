"""How much a score owes to the rows that it was measured on."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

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


def fold_interval(scores: Array, test_over_train: float) -> tuple[float, float, float]:
    """The mean of the scores of repeated folds, and the ends of its 95 % interval.

    The folds share training rows, so their scores agree more than new data would. The corrected resampled t of
    Nadeau and Bengio allows for that, and does not shrink to nothing with more repeats.
    """
    scores = scores[np.isfinite(scores)]
    if len(scores) < 2:
        return float(scores[0]) if len(scores) else np.nan, np.nan, np.nan
    reach = stdtrit(len(scores) - 1, 0.975) * np.sqrt(scores.var(ddof=1) * (1 / len(scores) + test_over_train))
    return float(scores.mean()), float(scores.mean() - reach), float(scores.mean() + reach)
