"""New rows between neighbours: the step that SMOTE, SmoteR and SMOGN share."""

import numpy as np

from tailwise.resampling.neighbours import Neighbourhood
from tailwise.runtime.arrays import Array

NEIGHBOURS = 5


def spread_seeds(rows: int, count: int, rng: np.random.Generator) -> Array:
    """Choose `count` seeds: every row equally often, and the remainder without replacement."""
    each, remainder = divmod(count, rows)
    return np.r_[np.repeat(np.arange(rows), each), rng.choice(rows, remainder, replace=False)]


def blend(space: Neighbourhood, seeds: Array, partners: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Make a row between each seed and its partner, and say how far along it lies, from 0 to 1.

    Numbers move by one random share a row, and each category comes from either parent. Where a parent's
    cell is missing, the seed's cell stays as it is.
    """
    is_category = space.categorical
    new = space.rows[seeds]
    step = rng.random(len(seeds))

    numbers = space.rows[:, ~is_category]
    start = numbers[seeds]
    gaps = numbers[partners] - start
    gaps[np.isnan(gaps)] = 0.0
    new[:, ~is_category] = start + step[:, None] * gaps
    gaps /= space.span
    apart = np.einsum("ij,ij->i", gaps, gaps)

    categories = space.rows[:, is_category]
    own, other = categories[seeds], categories[partners]
    differs = (own != other) & ~np.isnan(own) & ~np.isnan(other)
    taken = differs & (rng.random(own.shape) < 0.5)
    new[:, is_category] = np.where(taken, other, own)

    to_seed = np.sqrt(step**2 * apart + taken.sum(axis=1))
    total = to_seed + np.sqrt((1 - step) ** 2 * apart + (differs & ~taken).sum(axis=1))
    return new, np.divide(to_seed, total, out=np.full(len(seeds), 0.5), where=total > 0)


def smote_classes(X: Array, labels: Array, extra: Array, categorical: Array, seed: int) -> tuple[Array, Array, Array]:
    """SMOTE (Chawla et al. 2002), which adds `extra[label]` rows to each class that has any. A lone row is copied.

    The arrays are as for `Resampler.resample_arrays`, and the original rows come first.
    """
    rng = np.random.default_rng(seed)
    blocks, origins = [X], [np.arange(len(X))]
    for label, count in enumerate(extra):
        members = np.flatnonzero(labels == label)
        if count > 0 and members.size:
            space = Neighbourhood(X[members], np.asarray(categorical, dtype=bool))
            seeds = spread_seeds(len(members), int(count), rng)
            new, _ = blend(space, seeds, space.pick_neighbours(seeds, NEIGHBOURS, rng), rng)
            blocks.append(new.astype(np.result_type(X.dtype, np.float32)))
            origins.append(members[seeds])
    origin = np.concatenate(origins)
    return np.vstack(blocks), labels[origin], origin
