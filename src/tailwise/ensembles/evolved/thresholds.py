"""Tune the rule that turns probabilities into classes.

Both rules are judged on `targets`, rows x classes, which hold the weight that each row gives to each
true class. Both blur their edge, so that no rule wins by passing just beside a single rare row.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from tailwise.metrics.class_objectives import ClassObjective
from tailwise.metrics.classes import tally
from tailwise.runtime.arrays import Array

LOGIT_STEP = 0.05
LOGIT_REACH = 14.0
THRESHOLD_BLUR = 0.3  # in logits
USER_STRIDE = 4  # A user's function costs a call for each cut, so it tries fewer.
FACTOR_MOVES = np.array([1.0, 0.67, 1.5, 0.4, 2.5])


def tune_threshold(probability: Array, targets: Array, objective: ClassObjective) -> float:
    """The best threshold on the positive class's `probability`; the middle one, if several are as good."""
    levels = logit_levels(probability, LOGIT_STEP, LOGIT_REACH)
    n_levels = count_levels(LOGIT_STEP, LOGIT_REACH)
    positives = targets[:, objective.positive]
    counts = np.stack([tally(levels, n_levels, side) for side in (targets.sum(axis=1) - positives, positives)])
    blurred = gaussian_filter1d(counts, THRESHOLD_BLUR / LOGIT_STEP)
    occupied = np.flatnonzero(blurred.any(axis=0))
    cuts = np.arange(occupied[0], occupied[-1] + 2, USER_STRIDE if objective.user else 1)
    losses = objective.split_losses(cut_matrices(*blurred)[cuts])
    best = cuts[np.isclose(losses, losses.min(), rtol=1e-9, atol=0)]
    return float(expit(best[len(best) // 2] * LOGIT_STEP - LOGIT_REACH))


def tune_factors(probabilities: Array, targets: Array, objective: ClassObjective) -> Array:
    """A factor for each class, such that the class with the highest probability x factor does best."""
    by_class = np.ascontiguousarray(probabilities.T, dtype=np.float32)
    sizes = targets.sum(axis=0)
    sizes = np.where(sizes > 0, sizes, sizes.max())
    targets = targets.astype(np.float32)

    def best_of(candidates: Array) -> Array:
        candidates = candidates / candidates.max(axis=1, keepdims=True)
        matrices = blurred_confusion(by_class * candidates[:, :, None].astype(np.float32), targets)
        return candidates[objective.confusion_losses(matrices).argmin()]

    factors = best_of(sizes ** -np.linspace(0, 1, 5)[:, None])
    for moves in (FACTOR_MOVES, np.sqrt(FACTOR_MOVES)):
        for moved in np.eye(objective.n_classes):
            factors = best_of(factors * moves[:, None] ** moved)
    return factors


def count_levels(step: float, reach: float) -> int:
    return round(2 * reach / step)


def logit_levels(probability: Array, step: float, reach: float) -> Array:
    """The level of each probability on a grid of logits from -`reach` to `reach`."""
    odds = np.maximum(probability, 1e-12) / np.maximum(1 - probability, 1e-12)
    return np.clip((np.log(odds) + reach) / step, 0, count_levels(step, reach) - 1).astype(np.intp)


def cut_matrices(others: Array, positives: Array) -> Array:
    """From counts at each level, (..., levels), the 2 x 2 matrix at each cut, (..., levels + 1, 2, 2).

    Cut `i` calls the levels from `i` upward positive.
    """
    # The cells lead in memory, which makes the sums over them fast.
    cells = np.zeros((2, 2, *others.shape[:-1], others.shape[-1] + 1))
    for (below, above), counts in zip(cells, (others, positives), strict=True):
        np.cumsum(counts, axis=-1, out=below[..., 1:])
        np.subtract(below[..., -1:], below, out=above)
    return np.moveaxis(cells, (0, 1), (-2, -1))


def blurred_confusion(scores: Array, targets: Array) -> Array:
    """Confusion matrices from candidates x classes x rows, where close classes share a row between them."""
    shares = scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-30)
    np.maximum(shares, 1e-4, out=shares)  # Smaller shares would underflow, which is slow.
    shares *= shares
    shares *= shares
    shares /= shares.sum(axis=1, keepdims=True)
    return np.swapaxes(shares @ targets, -1, -2).astype(np.float64)
