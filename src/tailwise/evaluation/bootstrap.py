"""How much a score owes to the rows that it was measured on."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import stdtrit

from tailwise.runtime.arrays import Array

_DRAWS_FOR_QUANTILES = 100


def bootstrap(
    score: Callable[[Array], Any], rows: int, draws: int, seed: int = 0, groups: Array | None = None
) -> Array:
    """`score` of all the rows' positions, and then of those in each bootstrap sample. Groups are drawn whole.

    To pair models, return all their scores from one call, so that each is measured on the same samples.
    """
    units = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    count, rng = int(units.max()) + 1, np.random.default_rng(seed)
    times = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(draws))
    with warnings.catch_warnings(action="ignore"):  # a sample may lack the rare rows, and its score is then NaN
        samples = (np.repeat(np.arange(rows), drawn[units]) for drawn in times)
        return np.array([score(np.arange(rows)), *map(score, samples)], dtype=float)


def interval(values: Array) -> dict[str, float]:
    """The value and 95 % interval of one score from `bootstrap`. Few samples give the ends of a t distribution."""
    value, finite = values[0] if np.isfinite(values[0]) else np.nan, values[1:][np.isfinite(values[1:])]
    if len(finite) < 2:
        low = high = np.nan
    elif len(values) > _DRAWS_FOR_QUANTILES:
        low, high = np.quantile(finite, [0.025, 0.975])
    else:
        low, high = value + np.array([-1, 1]) * stdtrit(len(finite) - 1, 0.975) * finite.std(ddof=1)
    return {"value": float(value), "low": float(low), "high": float(high)}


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
