"""The focus dial: beside the best overall prediction, the best one for the rare cases, and the spread."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tailwise.ensembles.binned.drift import Bias, drift
from tailwise.ensembles.binned.spread import ScaleModel, fit_scale_model, fit_spread
from tailwise.ensembles.columns import Column, Ensemble, OutOfFold
from tailwise.metrics.relevance import Relevance
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Distribution
from tailwise.runtime.graph import Node
from tailwise.runtime.layers import Fitted, Product
from tailwise.runtime.learners.members import Constant, in_chunks
from tailwise.runtime.model import Dial
from tailwise.runtime.spread import Output, Spread, Tilt

INTERVAL = (0.05, 0.95)
_MOST_CORRECTION = 2.0  # of the total, either way

_Curve = tuple[Array, Array]


class RegressionOutput(NamedTuple):
    """A model's answers for some rows. `rare` and `pull` are its `Dial`'s."""

    mean: Array
    distribution: Distribution | None = None
    rare: Array | None = None
    pull: Array | None = None


@dataclass(frozen=True, eq=False)
class Calibrated:
    """An ensemble's prediction with the distribution around it.

    `columns` are what a blend for the rare cases can draw on: the mean, its tilt towards them, and the best
    constant, which is hard to beat where the signal is weak. Their values are cross-fitted, as are `coverage`,
    `pulls`, and the means and scales of `unseen`. `factor` takes the ensemble's total to the actual one.
    """

    mean: Ensemble
    factor: float
    scale_model: ScaleModel
    spread: Spread
    tilt: Tilt | None
    constant: float
    columns: dict[str, Column]
    coverage: float
    unseen: Distribution
    pulls: Array

    def dial(
        self, nodes: Mapping[str, Node], rare: Ensemble | None, default: float, factor: float
    ) -> tuple[Node, Dial]:
        """The graph at focus 0, times `factor`, and the dial on it, from the fitted columns' `nodes`."""
        mean = self.mean.root(nodes)
        mean = mean if factor == 1 else Product([mean, _constant(factor)])
        place = self.scale_model.node(mean)
        if rare is None or self.tilt is None:
            return mean, Dial(place, self.spread, None, None, 0.0)
        tilt = replace(self.tilt, inputs=[place])
        derived = {"mean": mean, "tilted": Output([tilt], 0), "constant": _constant(self.constant)}
        return mean, Dial(place, self.spread, rare.root({**nodes, **derived}), Output([tilt], 1), default)


def _constant(value: float) -> Node:
    return Fitted((), Constant(np.array([value])))


def _curve(relevance: Relevance, y: Array, weight: Array) -> _Curve:
    """Relevance over its mean, at enough points for straight lines between them."""
    points = relevance.control_points_[:, 0]
    at = np.interp(np.linspace(0, len(points) - 1, 64 * min(len(points) - 1, 8) + 1), np.arange(len(points)), points)
    return at, relevance(at) / np.average(relevance(y), weights=weight)


@dataclass(frozen=True, eq=False)
class _Residuals:
    """The out-of-fold `rows` of a prediction, placed so that a distribution can be learned from them."""

    rows: OutOfFold
    factor: float
    scale_model: ScaleModel
    place: Array
    moves: Array

    @classmethod
    def of(cls, problem: Problem, rows: OutOfFold, mean: Array, totals: bool, bias: Bias | None) -> "_Residuals":
        factor, weight = 1.0, _weights(rows)
        moved = moves = np.zeros(len(mean))
        if rows.clock is not None:
            bias = bias or Bias.shared(rows, mean)
            factor = bias.ratio
            moved, moves = drift(rows, mean, bias)
        elif (predicted := weight @ mean) > 0:
            factor = weight @ rows.y / predicted
        factor = float(np.clip(factor, 1 / _MOST_CORRECTION, _MOST_CORRECTION)) if totals else 1.0
        return cls(rows, factor, *fit_scale_model(problem, rows, factor * mean + moved), moves)

    def fit(self, chosen: Array, relevance: Relevance, curve: _Curve | None) -> tuple[Spread, Tilt | None, float]:
        """From the `chosen` rows: the distribution, its tilt towards the rare cases, and their best constant."""
        weight = _weights(self.rows)
        chosen = chosen & (weight > 0) if (chosen & (weight > 0)).any() else weight > 0
        y, weight = self.rows.y[chosen], weight[chosen]
        spread = fit_spread(self.place[chosen, 0], self.place[chosen, 1], y, weight, self.moves[chosen])
        return spread, None if curve is None else Tilt((), spread, *curve), _best_constant(y, weight, relevance)


def _weights(rows: OutOfFold) -> Array:
    return rows.weights if rows.weights.any() else np.ones(len(rows.y))


def _best_constant(y: Array, weight: Array, relevance: Relevance) -> float:
    emphasis = weight * relevance(y)
    return float(np.average(y, 0, emphasis if emphasis.any() else None))


def calibrate(problem: Problem, rows: OutOfFold, mean: Ensemble, relevance: Relevance, totals: bool) -> Calibrated:
    """With `totals`, predictions are scaled so that they add up to the targets out of fold.

    Forward in time, only the ensemble's bias counts towards that, and each fold is judged by what came before it.
    """
    y, weight, blended, pasts = rows.y, _weights(rows), mean.answers.mean, rows.pasts
    curve = _curve(relevance, y, weight) if (weight * relevance(y)).any() else None
    residuals = _Residuals.of(problem, rows, blended, totals, mean.bias)
    place = residuals.place.copy()
    place[:, 0] = blended * (residuals.factor if pasts is None else 1.0)
    tilted, (pulls, constants, covered) = place[:, 0].copy(), np.ones((3, len(y)))

    def judged() -> Iterator[tuple[Array, Array, tuple[Spread, Tilt | None, float]]]:
        """For each block that has something to learn from: its positions, their places, and what was learned."""
        for block in np.unique(rows.blocks):
            inside = np.flatnonzero(rows.blocks == block)
            if pasts is None:
                yield inside, place[inside], residuals.fit(rows.blocks != block, relevance, curve)
            elif (past := pasts[block]).any():
                known = _Residuals.of(problem, rows.take(past), blended[past], totals, None)
                own = known.scale_model.predict(problem, rows.rows[inside], known.factor * blended[inside])
                yield inside, own, known.fit(np.ones(past.sum(), bool), relevance, curve)
            else:
                trained = problem.train(block)
                counts = np.ones(len(trained)) if problem.weight is None else problem.weight[trained]
                constants[inside] = _best_constant(problem.y[trained], counts, relevance)

    counted = np.zeros(len(y))
    for inside, own, (spread, tilt, constant) in judged():
        place[inside, 0], constants[inside], counted[inside] = own[:, 0], constant, weight[inside]
        for chunk in in_chunks(np.arange(len(inside)), len(spread.levels)):
            at, distribution = inside[chunk], spread.given(own[chunk])
            low, high = map(distribution.quantile, INTERVAL)
            covered[at] = (low <= y[at]) & (y[at] <= high)
            if tilt is not None:
                tilted[at], pulls[at] = tilt.of(distribution).T
    derived = {"mean": place[:, 0], "tilted": tilted, "constant": constants}
    columns = {name: Column(None, (), values[:, None]) for name, values in derived.items()}
    coverage = float(np.average(covered, 0, counted)) if counted.any() else np.nan
    learned = residuals.fit(np.ones(len(y), bool), relevance, curve)
    unseen = learned[0].given(place)
    return Calibrated(mean, residuals.factor, residuals.scale_model, *learned, columns, coverage, unseen, pulls)
