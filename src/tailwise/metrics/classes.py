"""Scores for classes.

Each formula is written once, over counts, and takes any number of leading axes. The same code thus
scores one model, a whole generation, or every threshold at once. A confusion matrix has the true class
in its rows. Ranking scores take the weight of positive and other rows at each score, lowest score first.
"""

import numpy as np

from tailwise.metrics.formulas import ratio
from tailwise.runtime.arrays import Array

LEAST_PROBABILITY = 1e-15


def class_scores(
    y: Array, probabilities: Array, predicted: Array, positive: int, weight: Array | None = None
) -> dict[str, float]:
    """The usual scores of class codes and their rows x classes probabilities.

    F1, precision, recall, ROC AUC and average precision set the `positive` class against the rest.
    A score that is undefined on these rows is left out.
    """
    n_classes = probabilities.shape[1]
    matrix = confusion(y, predicted, n_classes, weight)
    if matrix.sum() == 0:
        return {}
    hits, true, called = (counts[positive] for counts in _margins(matrix))
    n_present = np.count_nonzero(matrix.sum(axis=1))
    scores = {}
    if true + called > 0:
        scores["f1"] = f_beta(matrix, positive)
    if called > 0:
        scores["precision"] = hits / called
    if true > 0:
        ranked = ranked_counts(y == positive, probabilities[:, positive], weight)
        scores["recall"] = hits / true
        if n_present > 1:
            scores["roc_auc"] = roc_auc(*ranked)
        scores["average_precision"] = average_precision(*ranked)
    if n_present > 1:
        scores["mcc"] = mcc(matrix)
    scores["balanced_accuracy"] = balanced_accuracy(matrix)
    scores["log_loss"] = log_loss(y, probabilities, weight)
    if n_classes > 2:
        scores["macro_f1"] = macro_f1(matrix)
    return {name: float(value) for name, value in scores.items()}


def rarest(counts: Array) -> int:
    """Of equally rare classes the last is taken, so that it is 1 rather than 0."""
    return len(counts) - 1 - int(counts[::-1].argmin())


def tally(cells: Array, n_cells: int, weight: Array | None = None) -> Array:
    """The weight in each cell, counted along the last axis: (..., rows) becomes (..., n_cells)."""
    batch = cells.shape[:-1]
    size = int(np.prod(batch)) * n_cells
    flat = (cells + np.arange(0, size, n_cells).reshape(*batch, 1)).ravel()
    if weight is not None:
        weight = np.broadcast_to(weight, cells.shape).ravel()
    return np.bincount(flat, weight, size).astype(np.float64, copy=False).reshape(*batch, n_cells)


def confusion(y: Array, predicted: Array, n_classes: int, weight: Array | None = None) -> Array:
    """Confusion matrices, (..., classes, classes), of predicted codes, (..., rows)."""
    counts = tally(y.astype(np.intp) * n_classes + predicted, n_classes**2, weight)
    return counts.reshape(*counts.shape[:-1], n_classes, n_classes)


def accuracy(matrix: Array) -> Array:
    hits, true, _ = _margins(matrix)
    return ratio(hits.sum(axis=-1), true.sum(axis=-1))


def f_beta(matrix: Array, positive: int, beta: float = 1.0) -> Array:
    """F-beta of one class, where recall counts `beta` times as much as precision."""
    true, called = matrix[..., positive, :].sum(axis=-1), matrix[..., positive].sum(axis=-1)
    return ratio((1 + beta**2) * matrix[..., positive, positive], beta**2 * true + called)


def macro_f1(matrix: Array) -> Array:
    """The mean F1 of the classes that occur or are predicted."""
    return _macro_f1(*_margins(matrix))


def _macro_f1(hits: Array, true: Array, called: Array) -> Array:
    return ratio(ratio(2 * hits, true + called).sum(axis=-1), (true + called > 0).sum(axis=-1))


def balanced_accuracy(matrix: Array) -> Array:
    """The mean recall of the classes that occur."""
    return _balanced_accuracy(*_margins(matrix))


def _balanced_accuracy(hits: Array, true: Array, called: Array) -> Array:
    return ratio(ratio(hits, true).sum(axis=-1), (true > 0).sum(axis=-1))


def mcc(matrix: Array) -> Array:
    """Matthews' correlation coefficient; 0 where either side is constant."""
    return _mcc(*_margins(matrix))


def _mcc(hits: Array, true: Array, called: Array) -> Array:
    total = true.sum(axis=-1)
    covariance = hits.sum(axis=-1) * total - (true * called).sum(axis=-1)
    spreads = [(side * (side.sum(axis=-1, keepdims=True) - side)).sum(axis=-1) for side in (true, called)]
    return ratio(covariance, np.sqrt(np.maximum(spreads[0] * spreads[1], 0)))


OF_MARGINS = {"macro_f1": _macro_f1, "balanced_accuracy": _balanced_accuracy, "mcc": _mcc}


def mean_cost(matrix: Array, costs: Array) -> Array:
    """The mean cost of a row, where `costs[true, predicted]` prices each outcome."""
    return ratio((matrix * costs).sum(axis=(-2, -1)), matrix.sum(axis=(-2, -1)))


def log_loss(y: Array, probabilities: Array, weight: Array | None = None) -> Array:
    """The mean negative log probability of the true class, from (..., rows, classes)."""
    return np.average(row_log_loss(y, probabilities), axis=-1, weights=weight)


def row_log_loss(y: Array, probabilities: Array) -> Array:
    of_truth = probabilities[..., np.arange(len(y)), y].astype(np.float64)
    return -np.log(np.clip(of_truth, LEAST_PROBABILITY, 1))


def ranked_counts(is_positive: Array, scores: Array, weight: Array | None = None) -> tuple[Array, Array]:
    """The weight of positive rows and of other rows at each distinct score, lowest first."""
    levels, level_of_row = np.unique(scores, return_inverse=True)
    counts = tally(level_of_row + len(levels) * is_positive, 2 * len(levels), weight)
    return counts[len(levels) :], counts[: len(levels)]


def roc_auc(positives: Array, others: Array) -> Array:
    """The chance that a positive row outranks another row, a tie counting as half; 0.5 with no such pair."""
    lead = positives * (2 * np.cumsum(others, axis=-1) - others - others.sum(axis=-1, keepdims=True))
    return 0.5 + 0.5 * ratio(lead.sum(axis=-1), positives.sum(axis=-1) * others.sum(axis=-1))


def average_precision(positives: Array, others: Array) -> Array:
    """The mean, over positive rows, of the precision among the rows that score at least as high."""
    positives, others = positives[..., ::-1], others[..., ::-1]
    precision = ratio(np.cumsum(positives, axis=-1), np.cumsum(positives + others, axis=-1))
    return ratio((positives * precision).sum(axis=-1), positives.sum(axis=-1))


def _margins(matrix: Array) -> tuple[Array, Array, Array]:
    """For each class: the rows that are found, that belong to it, and that are given to it."""
    return np.diagonal(matrix, axis1=-2, axis2=-1), matrix.sum(axis=-1), matrix.sum(axis=-2)
