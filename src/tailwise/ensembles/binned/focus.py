"""The focus dial: beside the best overall prediction, the best one for the rare cases, and the spread."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tailwise.ensembles.binned.spread import Placing, fit_placing, fit_spread
from tailwise.ensembles.columns import Column, Ensemble, OutOfFold
from tailwise.metrics.relevance import Relevance
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.graph import Node
from tailwise.runtime.layers import Fitted, Product
from tailwise.runtime.members import Constant, in_chunks
from tailwise.runtime.model import Dial
from tailwise.runtime.spread import Output, Spread, Tilt

INTERVAL = (0.05, 0.95)
_MOST_CORRECTION = 2.0  # of the total, either way


class Estimates(NamedTuple):
    """A model's answers for some rows. `place` is what its `Spread` reads, and `rare` and `pull` are its `Dial`'s."""

    mean: Array
    place: Array | None = None
    rare: Array | None = None
    pull: Array | None = None


@dataclass(frozen=True, eq=False)
class Calibrated:
    """An ensemble's prediction with the distribution around it.

    `columns` are what a blend for the rare cases can draw on: the mean, its tilt towards them, and the best
    constant, which is hard to beat where the signal is weak. Their values are cross-fitted, as are `coverage`,
    and each row's `place` and `pulls`. `factor` takes the ensemble's total to the actual one.
    """

    mean: Ensemble
    factor: float
    placing: Placing
    spread: Spread
    tilt: Tilt | None
    constant: float
    columns: dict[str, Column]
    coverage: float
    place: Array
    pulls: Array

    def dial(self, nodes: Mapping[str, Node], rare: Ensemble | None, default: float) -> tuple[Node, Dial]:
        """The graph at focus 0, and the dial on it, from the fitted columns' `nodes`."""
        mean = self.mean.root(nodes)
        mean = mean if self.factor == 1 else Product([mean, _constant(self.factor)])
        place = self.placing.node(mean)
        if rare is None or self.tilt is None:
            return mean, Dial(place, self.spread, None, None, 0.0)
        tilt = replace(self.tilt, inputs=[place])
        derived = {"mean": mean, "tilted": Output([tilt], 0), "constant": _constant(self.constant)}
        return mean, Dial(place, self.spread, rare.root({**nodes, **derived}), Output([tilt], 1), default)


def _constant(value: float) -> Node:
    return Fitted((), Constant(np.array([value])))


def _curve(relevance: Relevance, y: Array, weight: Array) -> tuple[Array, Array]:
    """Relevance over its mean, at enough points for straight lines between them."""
    points = relevance.control_points_[:, 0]
    at = np.interp(np.linspace(0, len(points) - 1, 64 * min(len(points) - 1, 8) + 1), np.arange(len(points)), points)
    return at, relevance(at) / np.average(relevance(y), weights=weight)


def calibrate(problem: Problem, rows: OutOfFold, mean: Ensemble, relevance: Relevance, totals: bool) -> Calibrated:
    """With `totals`, predictions are scaled so that they add up to the targets out of fold."""
    y, weight = rows.y, rows.weights if rows.weights.any() else np.ones(len(rows.y))
    factor = 1.0
    if totals and (predicted := weight @ mean.answers.mean) > 0:
        factor = float(np.clip(weight @ y / predicted, 1 / _MOST_CORRECTION, _MOST_CORRECTION))
    placing, place = fit_placing(problem, rows, factor * mean.answers.mean)
    emphasis = weight * relevance(y)
    curve = _curve(relevance, y, weight) if emphasis.any() else None

    def fit(chosen: Array) -> tuple[Spread, Tilt | None, float]:
        chosen = chosen & (weight > 0) if (chosen & (weight > 0)).any() else weight > 0
        spread = fit_spread(place[chosen], y[chosen], weight[chosen])
        leaning = emphasis[chosen] if emphasis[chosen].any() else None
        return spread, None if curve is None else Tilt((), spread, *curve), float(np.average(y[chosen], 0, leaning))

    tilted, (pulls, constants, covered) = place[:, 0].copy(), np.ones((3, len(y)))
    for block in np.unique(rows.blocks):
        inside = rows.blocks == block
        spread, tilt, constants[inside] = fit(~inside)
        for chunk in in_chunks(np.flatnonzero(inside), len(spread.levels)):
            low, high = (spread.quantile(place[chunk], level) for level in INTERVAL)
            covered[chunk] = (low <= y[chunk]) & (y[chunk] <= high)
            if tilt is not None:
                tilted[chunk], pulls[chunk] = tilt.compute(place[chunk]).T
    derived = {"mean": place[:, 0], "tilted": tilted, "constant": constants}
    columns = {name: Column(None, (), values[:, None]) for name, values in derived.items()}
    coverage = float(np.average(covered, 0, weight))
    return Calibrated(mean, factor, placing, *fit(np.ones(len(y), bool)), columns, coverage, place, pulls)
