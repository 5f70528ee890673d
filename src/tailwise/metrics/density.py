"""Relevance from the density of the target: DenseWeight (Steininger et al. 2021)."""

from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tailwise.metrics.checks import as_vector
from tailwise.metrics.curve import interpolate
from tailwise.runtime.arrays import Array
from tailwise.utils.checks import real_number

SMALLEST_WEIGHT = 1e-6
_CELLS_PER_BANDWIDTH = 32
_CELLS_PER_KNOT = 8
_MARGIN = 5 * _CELLS_PER_BANDWIDTH


def density_points(y: Array, tail: str) -> Array:
    """Control points that trace one minus the min-max scaled Gaussian kernel density.

    Rows are spread over a grid and the grid is smoothed, which takes linear time. The grid's step follows
    the bandwidth, so a far outlier does not blur the bulk.
    """
    start, span = y.min(), np.ptp(y)
    step = 1.06 * span * np.std((y - start) / span) * len(y) ** -0.2 / _CELLS_PER_BANDWIDTH
    position = (y - start) / step + _MARGIN
    cell = position.astype(np.intp)
    size = cell.max() + _MARGIN + 2
    mass = np.bincount(cell, 1 - (position - cell), size) + np.bincount(cell + 1, position - cell, size)
    density = gaussian_filter1d(mass, _CELLS_PER_BANDWIDTH, mode="constant", truncate=4.5)

    mode = int(np.argmax(density >= density.max() * (1 - 1e-12)))
    phi = np.maximum(1 - density / density[mode], 0.0)
    cells = np.arange(size)
    slopes = np.where(cells == mode, 0.0, np.gradient(phi, step))
    keep = (cells - mode) % _CELLS_PER_KNOT == 0
    if tail != "both":
        keep &= cells >= mode if tail == "high" else cells <= mode
    points = np.column_stack([start + (cells - _MARGIN) * step, phi, slopes])[keep]
    empty = np.r_[False, points[:, 1] == 1, False]
    return points[~(empty[:-2] & empty[1:-1] & empty[2:])]


def dense_weights(y: Any, alpha: float = 1.0) -> Array:
    """DenseWeight sample weights, which are larger where targets are sparse.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        Training targets.
    alpha : float, default=1.0
        Strength. 0 gives equal weights; 1 or more gives the commonest targets almost none.

    Returns
    -------
    ndarray of shape (n_samples,)
        Positive weights with mean 1. A constant target gets ones.
    """
    real_number(alpha, "alpha", 0)
    y = as_vector(y, "y")
    if y.min() == y.max():
        return np.ones(len(y))
    weights = np.maximum(1 - alpha * (1 - interpolate(density_points(y, "both"), y)), SMALLEST_WEIGHT)
    return weights / weights.mean()
