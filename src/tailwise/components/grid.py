"""The fine grid: one cut of a fold's targets into many small bins, which every layer then groups."""

import numpy as np
from scipy.special import ndtri

from tailwise.runtime.arrays import Array

_EVEN_BINS = 36
_ROWS_OF_AN_EVEN_BIN = 12
_TAIL_BINS = 6
_WIDTHS = 13
_FEWEST_ROWS = 3  # beyond the outermost cut
_MOST_VALUES = 48  # that get a bin each


def fine_cuts(y: Array) -> tuple[int, ...]:
    """At most about 60 positions among the sorted targets. Ties stay whole, and bins shrink towards the ends."""
    rows, steps = len(y), np.flatnonzero(np.diff(y)) + 1
    if len(steps) < min(_MOST_VALUES, max(2, rows // 5)):
        return tuple(steps.tolist())
    even = int(np.clip(rows // _ROWS_OF_AN_EVEN_BIN, 4, _EVEN_BINS))
    tail = np.geomspace(_FEWEST_ROWS, max(_FEWEST_ROWS, rows / even), _TAIL_BINS + 1)[:-1]
    by_width = np.searchsorted(np.round((y - y[0]) / (y[-1] - y[0]), 12), np.arange(1, _WIDTHS) / _WIDTHS)
    leans_high = y[-1] - y[rows // 2] >= y[rows // 2] - y[0]
    ends = np.r_[rows - tail, tail[::2]] if leans_high else np.r_[tail, rows - tail[::2]]
    wanted = np.round(np.r_[np.arange(1, even) * rows / even, ends, by_width])
    cuts = steps[np.searchsorted(steps, wanted.clip(_FEWEST_ROWS, rows - _FEWEST_ROWS)).clip(max=len(steps) - 1)]
    runs = np.r_[0, steps, rows]
    atoms = np.flatnonzero(np.diff(runs) > max(1, rows / even))
    return tuple(np.setdiff1d(np.r_[cuts, runs[atoms], runs[atoms + 1]], [0, rows]).tolist())


def normal_scores(bins: Array, count: int, weight: Array) -> tuple[Array, Array]:
    """Where each bin's middle lies on a standard normal scale, and the edges between the bins."""
    mass = np.bincount(bins, weight / weight.mean(), count) + 1e-3
    below = np.cumsum(mass) / mass.sum()
    return ndtri(below - mass / mass.sum() / 2), ndtri(below[:-1])
