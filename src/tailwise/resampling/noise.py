"""New rows from a seed and Gaussian noise."""

import numpy as np

from tailwise.runtime.arrays import Array


def perturb(
    X: Array, y: Array, categorical: Array, seeds: Array, scale: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Copy each seed, adding noise of `scale` standard deviations to its numbers and its target.

    Categories are drawn by their frequency among the rows. A missing cell stays missing.
    """
    new = X[seeds].astype(np.float64)
    numbers = np.column_stack([X[:, ~categorical], y])
    noise = rng.standard_normal((len(seeds), numbers.shape[1]))
    noise *= scale[:, None]
    noise *= _deviations(numbers)
    new[:, ~categorical] += noise[:, :-1]
    for column in np.flatnonzero(categorical):
        known, filled = X[~np.isnan(X[:, column]), column], ~np.isnan(new[:, column])
        new[filled, column] = rng.choice(known, np.count_nonzero(filled))
    return new, y[seeds] + noise[:, -1]


def _deviations(numbers: Array) -> Array:
    """Each column's sample standard deviation over its known cells; exactly 0 unless two of them differ."""
    varies = np.fmax.reduce(numbers, axis=0) > np.fmin.reduce(numbers, axis=0)
    deviations = np.zeros(numbers.shape[1])
    deviations[varies] = np.nanstd(numbers[:, varies], axis=0, ddof=1)
    return deviations
