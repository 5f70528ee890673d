"""Proper scores of a predictive distribution: CRPS, its threshold-weighted form, and the pinball loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.metrics.checks import as_numbers, as_scored, as_vector, as_weight
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Capped, Distribution, in_parts
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of, real_number

REPORTED = ("crps", "tail_crps", "pinball_0.99")
_LEVEL = 0.99
_INTERVAL = (0.05, 0.95)
_TAIL_SHARE = 0.1
_GROUP_ROWS, _MOST_GROUPS = 100, 10
_LEVELS = (1 - np.cos(np.pi * (np.arange(16) + 0.5) / 16)) / 2
_MASSES = np.diff(1 - np.cos(np.pi * np.arange(17) / 16)) / 2

Bounds = tuple[float, float]


def crps(y_true: Any, values: Any, chances: Any = None, *, sample_weight: Any = None) -> float:
    """The continuous ranked probability score of forecasts that are given as possible values.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The targets.
    values : array-like of shape (n_samples, n_values)
        For each row, draws from its forecast, or its quantiles at evenly spaced levels.
    chances : array-like of shape (n_values,) or (n_samples, n_values), default=None
        The values' weights. By default they are equal.
    sample_weight : array-like of shape (n_samples,), default=None
        A row of weight w counts as w rows.

    Returns
    -------
    float
        In the target's units; lower is better. For a single value it is the mean absolute error.
    """
    return _mean_crps(y_true, values, chances, sample_weight, (-np.inf, np.inf))


def tail_crps(
    y_true: Any, values: Any, chances: Any = None, *, threshold: float, tail: str = "high", sample_weight: Any = None
) -> float:
    """The threshold-weighted CRPS (Gneiting and Ranjan 2011), which judges a forecast only beyond a threshold.

    Parameters
    ----------
    y_true, values, chances, sample_weight
        As for `crps`.
    threshold : float
        Where the tail begins.
    tail : {"high", "low"}, default="high"
        The side of the threshold that counts.

    Returns
    -------
    float
        Lower is better.
    """
    real_number(threshold, "threshold", -np.inf)
    bounds = (threshold, np.inf) if one_of(("high", "low"), tail, "tail") == "high" else (-np.inf, threshold)
    return _mean_crps(y_true, values, chances, sample_weight, bounds)


def pinball_loss(y_true: Any, y_pred: Any, *, level: float = 0.99, sample_weight: Any = None) -> float:
    """The mean pinball loss of quantiles at one level.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Targets, and each row's quantile.
    level : float, default=0.99
        The quantiles' level, between 0 and 1.
    sample_weight : array-like of shape (n_samples,), default=None
        A row of weight w counts as w rows.

    Returns
    -------
    float
        Lower is better.
    """
    real_number(level, "level", 0, 1, above=True)
    y, quantiles, weight = as_scored(y_true, y_pred, sample_weight)
    return float(np.average(_pinball(y, quantiles, level), weights=weight))


def _mean_crps(y_true: Any, values: Any, chances: Any, weight: Any, bounds: Bounds) -> float:
    y, values = as_vector(y_true, "y_true"), as_numbers(values, "values")
    if values.ndim != 2 or len(values) != len(y) or not values.size or not np.isfinite(values).all():
        raise InputError(f"values must hold a row of finite numbers for each of {len(y)} targets; got {values.shape}.")
    chances = np.ones(values.shape) if chances is None else as_numbers(chances, "chances")
    if chances.shape not in (values.shape, values.shape[1:]) or not ((chances >= 0).all() and chances.any(-1).all()):
        raise InputError("chances must give each of the values a weight of 0 or more, and some in each row more.")
    chances = np.broadcast_to(chances / chances.sum(axis=-1, keepdims=True), values.shape)
    return float(np.average(_crps(y, *_in_order(values, chances), bounds), weights=as_weight(weight, len(y))))


def _pinball(y: Array, quantiles: Array, level: float | Array) -> Array:
    return (y - quantiles) * (level - (y < quantiles))


def _in_order(values: Array, chances: Array) -> tuple[Array, Array]:
    if (np.diff(values) >= 0).all():
        return values, chances
    order = np.argsort(values, axis=1, kind="stable")
    return np.take_along_axis(values, order, 1), np.take_along_axis(chances, order, 1)


def _crps(y: Array, values: Array, chances: Array, bounds: Bounds = (-np.inf, np.inf)) -> Array:
    """Twice the pinball loss over all levels, which for sorted values is exact at the middle of each one's step."""
    levels = chances.cumsum(axis=-1) - chances / 2
    return 2 * (chances * _pinball(y.clip(*bounds)[:, None], values.clip(*bounds), levels)).sum(axis=1)


def _quantile(values: Array, weight: Array, levels: Any) -> Any:
    return np.quantile(values, levels, weights=weight, method="inverted_cdf")


def tail_of(y: Array, weight: Array, relevance: Relevance) -> Bounds:
    """What `tail_crps` looks at: the highest tenth of the scored targets, or the lowest if only that end matters."""
    if relevance.tail == "low":
        return -np.inf, _quantile(y, weight, _TAIL_SHARE)
    return _quantile(y, weight, 1 - _TAIL_SHARE), np.inf


def row_scores(y: Array, distribution: Distribution, tail: Bounds, caps: Array | None = None) -> dict[str, Array]:
    """Each row's part in `coverage_90` and in the scores that every fit reports, all up to any `caps`."""
    if caps is not None and np.isfinite(caps).any():
        y, distribution = np.minimum(y, caps), Capped(distribution, np.minimum(caps, 1e150))
    (low, high), atoms = map(distribution.quantile, _INTERVAL), _in_order(*distribution.atoms())
    scores = [_crps(y, *atoms), _crps(y, *atoms, tail), _pinball(y, distribution.quantile(_LEVEL), _LEVEL)]
    return dict(zip(REPORTED, scores, strict=True)) | {"coverage_90": 1.0 * (low <= y) * (y <= high)}


def scores_by_row(
    y: Array, distribution: Distribution, weight: Array | None, relevance: Relevance, caps: Array | None = None
) -> dict[str, Array]:
    """`row_scores`, for any number of rows."""
    tail = tail_of(y, as_weight(weight, len(y)), relevance)
    parts = [
        row_scores(y[at], part, tail, None if caps is None else caps[at]) for at, part in in_parts(distribution, len(y))
    ]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class AroundPoints:
    """Scores a single number as the distribution of its own errors, scaled among rows of like prediction.

    That takes milliseconds, so that every trial of a search can be judged by it.
    """

    name: str

    def __call__(self, y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
        counted = weight > 0
        y, weight = y[counted], weight[counted]
        rows = [self.by_row(y, at[counted], weight, relevance) for at in np.atleast_2d(predictions)]
        return np.array(rows) @ weight / weight.sum()

    def by_row(self, y: Array, prediction: Array, weight: Array, relevance: Relevance) -> Array:
        count = int(np.clip(len(np.unique(prediction)) // _GROUP_ROWS, 1, _MOST_GROUPS))
        groups = np.searchsorted(_quantile(prediction, weight, np.arange(1, count) / count), prediction)
        errors, mass = y - prediction, np.maximum(np.bincount(groups, weight), 1e-300)
        scale = np.maximum(np.bincount(groups, weight * np.abs(errors)) / mass, 1e-300)[groups]
        levels = np.array([_LEVEL]) if self.name.startswith("pinball") else _LEVELS
        values = prediction[:, None] + scale[:, None] * _quantile(errors / scale, weight, levels)
        values = np.maximum(values, y.min()) if y.min() == 0 else values
        if len(levels) == 1:
            return _pinball(y, values[:, 0], levels[0])
        if self.name == "tail_crps":
            return _crps(y, values, _MASSES, tail_of(y, weight, relevance))
        return _crps(y, values, _MASSES)
