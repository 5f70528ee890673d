"""Learn the distribution of the target around a prediction, from out-of-fold residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
from tailwise.runtime.learners.members import Curve, Member, in_chunks
from tailwise.runtime.spread import Beside, Output, Rows, Spread

_TAIL = np.array([0, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075])
LEVELS = np.r_[_TAIL, np.linspace(0.1, 0.9, 17), 1 - _TAIL[::-1]]

_FLOOR_SHARE = 0.05  # the least target is modelled apart where this share of the rows has it
_FLOOR_ROWS = 100  # on each side of the floor in each half of the rows, for its chance to be learned from the features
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


def fit_spread(mean: Array, scale: Array, y: Array, weight: Array, moves: Array | float = 0.0) -> Spread:
    """`mean` and `scale` are out of sample, and every weight is above zero. `moves` are added to the residuals."""
    rest = off_floor(y)
    floor_knots, chances = _by_window(mean, weight, lambda rows: np.average(~rest[rows], weights=weight[rows]))
    z, own = ((y - mean + moves) / scale)[rest], weight[rest]
    knots, table = _by_window(mean[rest], own, lambda rows: _quantiles_and_means(z[rows], own[rows]))
    values = np.unique(y[rest])
    grid = values if len(values) <= min(_FEW_VALUES, rest.sum() / 10) else None
    low = float(values[0]) if not rest.all() else 0.0 if y.min() >= 0 else -np.inf
    quantiles, means = np.split(table, [len(LEVELS)], axis=1)
    return Spread(knots, LEVELS, quantiles, means, float(y.min()), floor_knots, chances, low, grid)


@dataclass(frozen=True)
class _Predictor:
    """Predicts one thing about a row from its prediction and, given an `encoding`, its features."""

    encoding: Encoding | None
    member: Member
    unit: float = 1.0

    def node(self, mean: Node) -> Node:
        source = mean if self.encoding is None else self.encoding.reading(Beside([mean, Rows(())]))
        return Output([Fitted([source], self.member, scale=self.unit)], 0)

    def predict(self, problem: Problem, rows: Array, mean: Array) -> Array:
        if self.encoding is None:
            return self.unit * self.member.predict(mean[:, None])[:, 0]
        chunks = in_chunks(np.arange(len(rows)), problem.X.shape[1])
        encoded = (self.encoding.compute(np.column_stack([mean[at], problem.X[rows[at]]])) for at in chunks)
        return self.unit * np.concatenate([self.member.predict(Z)[:, 0] for Z in encoded])


@dataclass(frozen=True)
class ScaleModel:
    """Predicts the size of a row's error and, where there are rows enough, its chance of the least value."""

    predictors: list[_Predictor]

    def node(self, mean: Node) -> Node:
        """Its outputs are what `Spread.given` takes."""
        return Beside([mean, *(predictor.node(mean) for predictor in self.predictors)])

    def predict(self, problem: Problem, rows: Array, mean: Array) -> Array:
        return np.column_stack([mean, *(predictor.predict(problem, rows, mean) for predictor in self.predictors)])


def _scale_by_mean(y: Array, mean: Array, unit: float) -> _Predictor:
    """For few rows or many columns: the prediction alone tells the size of the error."""
    if not len(y):
        return _Predictor(None, Curve(np.zeros(1), np.ones(1)), unit)
    sizes = np.abs(y - mean) / unit + _LEAST_SIZE
    return _Predictor(None, Curve(*_by_window(mean, np.ones(len(y)), lambda rows: sizes[rows].mean())), unit)


def _boosted(
    problem: Problem, rows: Array, mean: Array, y: Array, weight: Array | None, **settings: Any
) -> tuple[Encoding, Member]:
    """`y` holds whole numbers for two classes, and otherwise sizes."""
    seed, classes = problem.seed_for("scale"), 2 * (y.dtype.kind == "i")
    X, kinds, units = np.column_stack([mean, problem.X[rows]]), np.r_[0, problem.cardinalities], problem.units(rows)
    encoded = fit_encoding(VIEWS["boosted"], X, kinds, y, classes, weight, units, seed)
    training = Training(encoded.Z, y, classes, weight, units, encoded.categorical, encoded.codes, seed)
    small: dict[str, Any] = {"num_leaves": 8, "min_data_in_leaf": 40, "max_bin": 63, "feature_fraction": 0.8}
    return encoded.encoding, lightgbm(training, rate=0.1, rounds=80, **small | settings).member


def _drawn(problem: Problem, count: int) -> Array:
    return np.sort(np.random.default_rng(problem.seed_for("scale")).permutation(count)[: _SCALE_ROWS[1]])


def _fit_scale(problem: Problem, rows: Array, mean: Array, unit: float) -> _Predictor:
    if len(rows) < _SCALE_ROWS[0] / 2:
        return _scale_by_mean(problem.y[rows], mean, unit)
    drawn = _drawn(problem, len(rows))
    rows, mean = rows[drawn], mean[drawn]
    sizes = np.round(np.abs(problem.y[rows] - mean) / unit + _LEAST_SIZE, 6)
    weight = None if problem.weight is None else problem.weight[rows]
    return _Predictor(*_boosted(problem, rows, mean, sizes, weight, objective="gamma"), unit)


def _fit_floor(problem: Problem, rows: Array, mean: Array, above: Array) -> _Predictor:
    """Each side is sampled by itself, and weighted back, so that a large table keeps its few rows above the floor."""
    sides = [np.flatnonzero(above == side) for side in (False, True)]
    samples = [side[_drawn(problem, len(side))] for side in sides]
    drawn = np.concatenate(samples)
    weight = np.concatenate([np.full(len(at), len(side) / len(at)) for side, at in zip(sides, samples, strict=True)])
    weight *= 1 if problem.weight is None else problem.weight[rows[drawn]]
    labels = above[drawn].astype(int)
    return _Predictor(
        *_boosted(problem, rows[drawn], mean[drawn], labels, weight / weight.mean(), min_data_in_leaf=100)
    )


def fit_scale_model(problem: Problem, rows: OutOfFold, mean: Array) -> tuple[ScaleModel, Array]:
    """The scale model for new rows, and for each out-of-fold row the outputs of one that did not see it."""
    above, counted = off_floor(rows.y), rows.weights > 0
    unit = float(np.abs(rows.y - mean).mean()) or 1.0
    if (above & counted).sum() < _SCALE_ROWS[0] or problem.X.shape[1] > _SCALE_WIDTH:
        simple = ScaleModel([_scale_by_mean(rows.y[above & counted], mean[above & counted], unit)])
        return simple, simple.predict(problem, rows.rows, mean)
    half = rows.blocks % 2 == 0
    floored = np.bincount((2 * half + above)[counted], minlength=4).min() >= _FLOOR_ROWS

    def fit(chosen: Array) -> ScaleModel:
        scale = _fit_scale(problem, rows.rows[chosen & above], mean[chosen & above], unit)
        return ScaleModel(
            [scale, _fit_floor(problem, rows.rows[chosen], mean[chosen], above[chosen])] if floored else [scale]
        )

    place = np.empty((len(mean), 2 + floored))
    for side in (half, ~half):
        place[side] = fit(counted & ~side).predict(problem, rows.rows[side], mean[side])
    return fit(counted), place
