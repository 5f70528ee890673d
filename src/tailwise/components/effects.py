"""Shrunk effects of several categories, fitted together as crossed random intercepts are."""

from collections.abc import Sequence

import numpy as np

from tailwise.runtime.arrays import Array

_SWEEPS = 6
_DOUBT = 10.0  # rows that speak for the noise being all of the variance, where hardly any level repeats
_PRIOR_ROWS = (0.05, 1000.0)


def shrunk_effects(codes: Sequence[Array], sizes: Sequence[int], target: Array, weight: Array) -> list[Array]:
    """A table for each column of `codes`, by backfitting. A level without weight has no effect."""
    weight = weight / (weight[weight > 0].mean() if weight.any() else 1.0)
    tables, left = [np.zeros(size) for size in sizes], target - weight @ target / max(weight.sum(), 1.0)
    masses = [np.bincount(own, weight, size) for own, size in zip(codes, sizes, strict=True)]
    for _ in range(_SWEEPS):
        for own, table, mass in zip(codes, tables, masses, strict=True):
            left = left + table[own]
            sums = np.bincount(own, weight * left, len(table))
            table[:] = sums / (mass + _prior_rows(sums, mass, weight @ left**2))
            left = left - table[own]
    return tables


def _prior_rows(sums: Array, mass: Array, squares: float) -> float:
    """Bühlmann's k: the variance within the levels over that between them, by moments."""
    seen, rows = mass > 0, max(mass.sum(), 1.0)
    explained = (sums[seen] ** 2 / mass[seen]).sum()
    within = (squares - explained + _DOUBT * squares / rows) / (max(rows - seen.sum(), 0) + _DOUBT)
    between = (explained - seen.sum() * within) / rows
    return float(np.clip(within / between, *_PRIOR_ROWS)) if between > 0 else _PRIOR_ROWS[1]
