"""Metrics of order as array operations, with the conventions of `formulas`.

A row of weight w counts as w rows, and tied predictions share their places, so row order never matters.
"""

import numpy as np

from tailwise.metrics.formulas import ratio
from tailwise.runtime.arrays import Array


def spearman(y: Array, predictions: Array, weight: Array) -> Array:
    """Rank correlation, or 0 when either side is constant."""
    truth, ranks = _centred_ranks(y, weight), _centred_ranks(predictions, weight)
    return ratio(ranks @ (weight * truth), np.sqrt((ranks**2 @ weight) * (truth**2 @ weight)))


def gini(y: Array, predictions: Array, weight: Array) -> Array:
    """The Gini index of the predicted order over that of the perfect order."""
    excess = weight * (y - np.average(y, weights=weight))
    return ratio(_centred_ranks(predictions, weight) @ excess, _centred_ranks(y, weight) @ excess)


def top_precision(y: Array, predictions: Array, weight: Array, share: float, sign: int = 1) -> Array:
    """The share of hits among the highest predictions, or among the lowest when `sign` is -1."""
    hits = weight * _hits(sign * y, weight, share)
    return _picked(sign * predictions, weight, share) @ hits / (share * weight.sum())


def top_enrichment(y: Array, predictions: Array, weight: Array, share: float, sign: int = 1) -> Array:
    """Precision in the top over that of a random pick."""
    chance = np.average(_hits(sign * y, weight, share), weights=weight)
    return ratio(top_precision(y, predictions, weight, share, sign), chance)


def rates(amounts: Array, exposure: Array) -> Array:
    """Amounts per unit of exposure, rounded so that one rate times different exposures comes back as a tie."""
    fraction, exponent = np.frexp(amounts / np.where(exposure > 0, exposure, 1.0))
    return np.ldexp(fraction.astype(np.float32).astype(np.float64), exponent)


def _hits(y: Array, weight: Array, share: float) -> Array:
    """The true top with its ties, but never the lowest value: on mostly zeros, every row would be a hit."""
    return (_picked(y, weight, share) > 1e-9) & (y > y[weight > 0].min())


def _picked(values: Array, weight: Array, share: float) -> Array:
    """The part of each row that falls in the top share."""
    start, end = _places(values, weight)
    return np.clip(ratio(end - (1 - share), end - start), 0.0, 1.0)


def _centred_ranks(values: Array, weight: Array) -> Array:
    start, end = _places(values, weight)
    return start + end - 1


def _places(values: Array, weight: Array) -> tuple[Array, Array]:
    """For each row, the share of all weight on lower values, and on lower or equal values."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    through = np.cumsum(weight[order], axis=-1)
    through = through / through[..., -1:]
    rises = ordered[..., 1:] != ordered[..., :-1]
    before, after = np.zeros_like(through), np.ones_like(through)
    before[..., 1:] = np.maximum.accumulate(np.where(rises, through[..., :-1], 0.0), axis=-1)
    backwards = np.where(rises, through[..., :-1], 1.0)[..., ::-1]
    after[..., :-1] = np.minimum.accumulate(backwards, axis=-1)[..., ::-1]
    start, end = np.empty_like(through), np.empty_like(through)
    np.put_along_axis(start, order, before, axis=-1)
    np.put_along_axis(end, order, after, axis=-1)
    return start, end
