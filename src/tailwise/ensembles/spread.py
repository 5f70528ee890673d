"""Learn the distribution of the target around a prediction, from out-of-fold residuals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.components.learners.boosting import lightgbm
from tailwise.components.training import Training
from tailwise.ensembles.columns import OutOfFold
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Encoding
from tailwise.runtime.graph import Node
from tailwise.runtime.layers import Fitted
from tailwise.runtime.members import Curve, Member, in_chunks
from tailwise.runtime.spread import Beside, Rows, Spread

_TAIL = np.array([0, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075])
LEVELS = np.r_[_TAIL, np.linspace(0.1, 0.9, 17), 1 - _TAIL[::-1]]

_FLOOR_SHARE = 0.05  # the least target is modelled apart where this share of the rows has it
_FEW_VALUES = 30
_WINDOW_ROWS = (50, 250)
_MOST_WINDOWS = 14
_SCALE_ROWS = (400, 10_000)
_SCALE_WIDTH = 300
_LEAST_SIZE = 0.02  # of the mean error; it keeps the scale above zero


def _windows(mean: Array) -> list[Array]:
    """Overlapping runs of rows in the order of their predictions, narrower towards both ends."""
    order = np.argsort(mean, kind="stable")
    rows = int(np.clip(len(order) // 5, *_WINDOW_ROWS))
    count = int(np.clip(len(order) // rows, 1, _MOST_WINDOWS))
    bounds = len(order) * (1 - np.cos(np.pi * np.linspace(0, 1, count + 2))) / 2
    spare = max(0, len(order) - rows)
    starts, stops = np.minimum(bounds[:-2], spare), np.maximum(bounds[2:], rows)
    return [order[int(start) : round(stop)] for start, stop in zip(starts, stops, strict=True)]


def _by_window(mean: Array, weight: Array, summary: Callable[[Array], Array]) -> tuple[Array, Array]:
    windows = _windows(mean)
    knots, first = np.unique([np.average(mean[rows], weights=weight[rows]) for rows in windows], return_index=True)
    return knots, np.array([summary(windows[at]) for at in first])


def _quantiles_and_means(z: Array, weight: Array) -> Array:
    order = np.argsort(z, kind="stable")
    z, mass = z[order], weight[order] / weight.sum()
    reached = np.cumsum(mass)
    # The k-th of n residuals is exceeded by a new one with chance 1 - k / (n + 1).
    quantiles = np.interp(LEVELS, (reached - mass / 2 + 0.5 / len(z)) * len(z) / (len(z) + 1), z)
    means = np.diff(np.interp(LEVELS, np.r_[0, reached], np.r_[0, np.cumsum(mass * z)])) / np.diff(LEVELS)
    return np.r_[quantiles, means]


def off_floor(y: Array) -> Array:
    at_floor = y == y.min()
    return ~at_floor if _FLOOR_SHARE <= at_floor.mean() < 1 and at_floor.sum() > 2 else np.ones(len(y), bool)


def fit_spread(place: Array, y: Array, weight: Array) -> Spread:
    """`place` holds each row's out-of-sample mean and scale, and every weight is above zero."""
    mean, rest = place[:, 0], off_floor(y)
    floor_knots, chances = _by_window(mean, weight, lambda rows: np.average(~rest[rows], weights=weight[rows]))
    z, own = ((y - mean) / place[:, 1])[rest], weight[rest]
    knots, table = _by_window(mean[rest], own, lambda rows: _quantiles_and_means(z[rows], own[rows]))
    values = np.unique(y[rest])
    grid = values if len(values) <= min(_FEW_VALUES, rest.sum() / 10) else None
    low = float(values[0]) if not rest.all() else 0.0 if y.min() >= 0 else -np.inf
    quantiles, means = np.split(table, [len(LEVELS)], axis=1)
    return Spread(knots, LEVELS, quantiles, means, float(y.min()), floor_knots, chances, low, grid)


@dataclass(frozen=True)
class Scale:
    """Predicts the size of a row's error from its prediction and its features."""

    encoding: Encoding | None
    member: Member
    unit: float

    def place(self, mean: Node) -> Node:
        """The node whose two outputs are the mean and the scale."""
        source = mean if self.encoding is None else self.encoding.reading(Beside([mean, Rows(())]))
        return Beside([mean, Fitted([source], self.member, scale=self.unit)])

    def predict(self, mean: Array, X: Array) -> Array:
        both = np.column_stack([mean, X])
        return self.unit * self.member.predict(both if self.encoding is None else self.encoding.compute(both))[:, 0]


def _scale_by_mean(y: Array, mean: Array, unit: float) -> Scale:
    """For few rows or many columns: the prediction alone tells the size of the error."""
    if not len(y):
        return Scale(None, Curve(np.zeros(1), np.ones(1)), unit)
    sizes = np.abs(y - mean) / unit + _LEAST_SIZE
    return Scale(None, Curve(*_by_window(mean, np.ones(len(y)), lambda rows: sizes[rows].mean())), unit)


def _fit_scale(problem: Problem, rows: Array, mean: Array, unit: float) -> Scale:
    if len(rows) < _SCALE_ROWS[0] / 2:
        return _scale_by_mean(problem.y[rows], mean, unit)
    seed = problem.seed_for("scale")
    drawn = np.sort(np.random.default_rng(seed).permutation(len(rows))[: _SCALE_ROWS[1]])
    rows, mean = rows[drawn], mean[drawn]
    sizes = np.round(np.abs(problem.y[rows] - mean) / unit + _LEAST_SIZE, 6)
    weight = None if problem.weight is None else problem.weight[rows]
    X, kinds, units = np.column_stack([mean, problem.X[rows]]), np.r_[0, problem.cardinalities], problem.units(rows)
    encoded = fit_encoding(VIEWS["boosted"], X, kinds, sizes, 0, weight, units, seed)
    training = Training(encoded.Z, sizes, 0, weight, units, encoded.categorical, encoded.codes, seed)
    settings = {"objective": "gamma", "num_leaves": 8, "min_data_in_leaf": 40, "max_bin": 63, "feature_fraction": 0.8}
    return Scale(encoded.encoding, lightgbm(training, rate=0.1, rounds=80, **settings).member, unit)


def fit_scale(problem: Problem, rows: OutOfFold, mean: Array) -> tuple[Scale, Array]:
    """The scale for new rows, and each out-of-fold row's mean and scale, the latter from the other folds."""
    usable = off_floor(rows.y) & (rows.weights > 0)
    unit = float(np.abs(rows.y - mean).mean()) or 1.0
    if usable.sum() < _SCALE_ROWS[0] or problem.X.shape[1] > _SCALE_WIDTH:
        simple = _scale_by_mean(rows.y[usable], mean[usable], unit)
        return simple, np.column_stack([mean, simple.predict(mean, np.empty((len(mean), 0)))])
    half, scales = rows.blocks % 2 == 0, np.empty(len(mean))
    for side in (half, ~half):
        other = _fit_scale(problem, rows.rows[usable & ~side], mean[usable & ~side], unit)
        for chunk in in_chunks(np.flatnonzero(side), problem.X.shape[1]):
            scales[chunk] = other.predict(mean[chunk], problem.X[rows.rows[chunk]])
    return _fit_scale(problem, rows.rows[usable], mean[usable], unit), np.column_stack([mean, scales])
