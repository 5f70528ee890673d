"""Precision and recall for regression as array operations, with the conventions of `formulas`."""

import numpy as np

from tailwise.metrics.curve import ROUNDING
from tailwise.metrics.formulas import ratio
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array


def utility_scores(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> tuple[Array, Array]:
    """Precision and recall in the utility form (Ribeiro 2011)."""
    phi, phi_predicted = relevance(y), relevance(predictions)
    error = np.abs(predictions - y)
    benefit_limit, cost_limit = _limits(y, predictions, relevance)
    benefit = phi * (1 - _used(error, benefit_limit))
    cost = (phi + phi_predicted) / 2 * _used(error, cost_limit)
    gain, cut = 1 + benefit - cost, relevance.threshold - ROUNDING
    return (
        _earned(gain, 1 + phi_predicted, weight * (phi_predicted >= cut)),
        _earned(gain, 1 + phi, weight * (phi >= cut)),
    )


def tolerance_scores(
    y: Array, prediction: Array, weight: Array, relevance: Relevance, tolerance: float, decay: float | None
) -> tuple[Array, Array]:
    """Precision and recall in the tolerance form (Torgo and Ribeiro 2009)."""
    error = np.abs(prediction - y)
    hit = (error <= tolerance).astype(float)
    if decay is not None:
        hit *= 1 - np.exp(-decay * (1 - _used(error, np.asarray(tolerance))) ** 2)
    precision, recall = (
        _earned(hit * relevance(values), relevance(values), weight * relevance.is_rare(values))
        for values in (prediction, y)
    )
    return precision, recall


def f_score(precision: Array, recall: Array, beta: float = 1.0) -> Array:
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)


def precision(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
    return utility_scores(y, predictions, weight, relevance)[0]


def recall(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
    return utility_scores(y, predictions, weight, relevance)[1]


def f1(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
    return f_score(*utility_scores(y, predictions, weight, relevance))


def _earned(gain: Array, possible: Array, weight: Array) -> Array:
    return ratio((gain * weight).sum(axis=-1), (possible * weight).sum(axis=-1))


def _used(error: Array, limit: Array) -> Array:
    """The share of its limit that each error uses up. A limit of 0 is always used up."""
    return np.where(limit > 0, ratio(np.minimum(error, limit), limit), 1.0)


def _limits(y: Array, predictions: Array, relevance: Relevance) -> tuple[Array, Array]:
    """The errors at which a prediction has lost all its benefit, and has reached its full cost."""
    shape = _landmarks(relevance)
    if shape is None:
        return np.asarray(relevance.tolerance_), np.asarray(relevance.tolerance_)
    low_peak, valley, high_peak = shape
    is_high = y >= valley
    own_peak = np.where(is_high | np.isinf(low_peak), high_peak, low_peak)
    widest = 2 * np.abs(own_peak - valley)
    to_valley = np.minimum(widest, np.abs(y - valley))
    to_other_peak = np.minimum(widest, np.abs(y - np.where(is_high, low_peak, high_peak)))
    inwards = np.where(is_high, predictions < y, predictions > y)
    return np.where(inwards, to_valley, widest), np.where(inwards, to_other_peak, widest)


def _landmarks(relevance: Relevance) -> tuple[float, float, float] | None:
    """The low peak of phi (-inf if none), its valley and its high peak; None without a high rare region."""
    low, high = relevance.rare_bounds_
    if high is None:
        return None
    knots, values, _ = relevance.control_points_.T
    high_peak = knots[np.argmax(np.where(knots >= high, values, -1))]
    low_peak = -np.inf if low is None else knots[::-1][np.argmax(np.where(knots <= low, values, -1)[::-1])]
    between = (knots >= low_peak) & (knots <= high_peak)
    floor = knots[between & (values == values[between].min())]
    return low_peak, (floor[0] + floor[-1]) / 2, high_peak
