"""Learn one thing about a row: first as a curve over its prediction, and then from its features if they help."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.boosting import lightgbm
from tailwise.components.training import Training
from tailwise.ensembles.predictive.sample import Sample
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Estimate, linked, to_logit

_WINDOW_ROWS = (50, 250)
_MOST_WINDOWS = 14
_ROWS_TO_TRUST_A_WINDOW = 30
_LEAST_ROWS = 300  # for the features to be read
_LEAST_ON_A_SIDE = 30
_MOST_COLUMNS = 300
_STRENGTHS = np.linspace(0, 1.2, 7)
_BOOSTER: dict[str, Any] = {"rate": 0.12, "num_iterations": 50, "num_leaves": 8, "max_bin": 63, "feature_fraction": 0.8}
_LINKS = {"regression": "identity", "gamma": "log", "poisson": "log", "binary": "logit"}


def windows(position: Array) -> tuple[Array, list[Array]]:
    """The middles and the rows of overlapping runs along `position`, which are narrower towards both ends."""
    order = np.argsort(position, kind="stable")
    rows = int(np.clip(len(order) // 5, *_WINDOW_ROWS))
    count = int(np.clip(len(order) // rows, 1, _MOST_WINDOWS))
    bounds = len(order) * (1 - np.cos(np.pi * np.linspace(0, 1, count + 2))) / 2
    starts, stops = np.minimum(bounds[:-2], max(0, len(order) - rows)), np.maximum(bounds[2:], rows)
    runs = [order[int(start) : round(stop)] for start, stop in zip(starts, stops, strict=True)]
    knots, first = np.unique([position[run].mean() for run in runs], return_index=True)
    return knots, [runs[at] for at in first]


def _curve(position: Array, target: Array, weight: Array, link: str, slope: float) -> Estimate:
    knots, runs = windows(position)
    moved = target * np.exp(-slope * (position - knots[0])) if link == "log" else target - slope * position
    means = np.array([np.average(moved[run], weights=weight[run]) for run in runs])
    whole, rows = np.average(moved, weights=weight), np.array([len(run) for run in runs])
    # Where most targets are 0, one row that is not stands for all the doubt.
    doubt = 1 / max(np.mean(target != 0), 1 / len(target)) if link != "identity" else 1.0
    doubt = doubt if link == "logit" or target.min() == 0 else _ROWS_TO_TRUST_A_WINDOW / 3
    means += (whole - means) * (doubt / (2 * rows + doubt))
    values = np.log(means) - slope * knots[0] if link == "log" else to_logit(means) if link == "logit" else means
    return Estimate(link, slope, knots, values)


def _slope(position: Array, target: Array, weight: Array, link: str) -> float:
    """Of the line that a curve follows past its ends. It is shrunk where the positions hardly differ."""
    centred, values = position - np.average(position, 0, weight), np.log(target) if link == "log" else target
    weight = weight / weight.mean()
    return float(np.clip((weight * centred) @ values / (weight @ centred**2 + 10 * values.var() + 1e-12), 0, 1.2))


def _loss(objective: str, target: Array, values: Array) -> Array:
    if objective == "regression":
        return np.square(target - values)
    if objective == "binary":
        return np.logaddexp(0, values) - target * values
    return target * np.exp(-values) + values if objective == "gamma" else np.exp(values) - target * values


def fit_estimate(
    sample: Sample, position: Array, target: Array, objective: str, slope: float | None = 0.0
) -> tuple[Estimate, Array]:
    """The estimate of the mean of `target`, and its value for each row from a booster that did not see the row.

    `objective` is LightGBM's. A `slope` of None is fitted.
    """
    link, weight = _LINKS[objective], sample.weight
    slope = _slope(position, target, weight, link) if slope is None else slope
    estimate = _curve(position, target, weight, link, slope)
    curve, sides = estimate.of(position, sample.X), (sample.half, ~sample.half)
    kinds = [target > 0] if objective == "poisson" else [target > 0, target == 0] if objective == "binary" else [True]
    fewest = min(np.count_nonzero(side & kind) for side in sides for kind in kinds)
    if len(sample) < _LEAST_ROWS or fewest < _LEAST_ON_A_SIDE or not 0 < sample.X.shape[1] <= _MOST_COLUMNS:
        return estimate, curve

    classes, left = 2 * (link == "logit"), target / np.exp(curve) if link == "log" else target - curve
    # Rounding hides the last bits, in which a rescaled target differs.
    left = target.astype(int) if classes else np.round(left, 6).clip(1e-6 if objective == "gamma" else -np.inf)
    own = weight * np.exp(curve) if objective == "poisson" else weight
    own, kinds_of_columns = np.round(own / own.mean(), 6), np.r_[0, sample.cardinalities]
    X = np.column_stack([position, sample.X])
    encoded = fit_encoding(VIEWS["boosted"], X, kinds_of_columns, left, classes, own, sample.units, sample.seed)
    training = Training(encoded.Z, left, classes, own, sample.units, encoded.categorical, encoded.codes, sample.seed)
    leaf = int(np.clip(10 * len(sample) / fewest, 25, 200))
    learned, members = np.empty(len(sample)), []
    for side in sides:
        trained = lightgbm(training.take(~side), objective=objective, min_data_in_leaf=leaf, **_BOOSTER)
        assert trained.predict is not None
        learned[side] = linked(trained.predict(encoded.Z[side]), link)
        members.append(trained.member)
    added = learned - curve if classes else learned
    strength = float(min(_STRENGTHS, key=lambda at: weight @ _loss(objective, target, curve + at * added)))
    if not strength:
        return estimate, curve
    return replace(estimate, encoding=encoded.encoding, members=members, strength=strength), curve + strength * added
