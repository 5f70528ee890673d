"""The focus dial: beside the best overall prediction, the best one for the rare cases, and the distribution."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tailwise.ensembles.binned.drift import Bias, drift
from tailwise.ensembles.binned.layers import Layer
from tailwise.ensembles.columns import Column, Ensemble, OutOfFold
from tailwise.ensembles.predictive.learning import Predictive, counted, learn
from tailwise.ensembles.predictive.support import bounds, support_of
from tailwise.metrics.distributional import row_scores, tail_of
from tailwise.metrics.relevance import Relevance
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.body import Placed
from tailwise.runtime.distribution import Distribution, in_parts
from tailwise.runtime.graph import Node
from tailwise.runtime.layers import Fitted, Product
from tailwise.runtime.learners.members import Constant
from tailwise.runtime.model import Dial
from tailwise.runtime.spread import Output, RisingTilt, Rows, Tilt
from tailwise.runtime.support import Bounded

_MOST_CORRECTION = 2.0  # of the total, either way
_LEAST_RELEVANCE = 0.01  # of the mean. Any row can be rare under a Pareto tail, so without it all would be tilted


class RegressionOutput(NamedTuple):
    """A model's answers for some rows. `rare` and `pull` are its `Dial`'s."""

    mean: Array
    distribution: Distribution | None = None
    rare: Array | None = None
    pull: Array | None = None


@dataclass(frozen=True, eq=False)
class Calibrated:
    """An ensemble's prediction with the distribution around it, which reads the `gates`.

    `columns` are what a blend for the rare cases can draw on: the mean, its tilt towards them, and the best
    constant, which is hard to beat where the signal is weak. Their values are cross-fitted, as are the distribution's
    `scores`, the `pulls`, and the bodies of `unseen`. `factor` takes the ensemble's total to the actual one.
    """

    mean: Ensemble
    factor: float
    bounded: Bounded
    predictive: Predictive
    gates: dict[str, Column]
    tilt: Tilt | None
    constant: float
    columns: dict[str, Column]
    scores: dict[str, float]
    unseen: Distribution
    pulls: Array

    def dial(
        self, nodes: Mapping[str, Node], exposure: Node | None, rare: Ensemble | None, default: float, factor: float
    ) -> tuple[Node, Dial]:
        """The graph at focus 0, times `factor`, and the dial on it, from the fitted columns' `nodes`."""
        mean, exposure, spread = self.mean.root(nodes), exposure or _constant(1.0), self.predictive.spread
        mean = replace(self.bounded, inputs=[mean if factor == 1 else Product([mean, _constant(factor)]), exposure])
        place = Placed([Rows(()), mean, exposure, *(nodes[name] for name in self.gates)], self.predictive.body)
        if rare is None or self.tilt is None:
            return mean, Dial(place, spread, None, None, 0.0)
        tilt = replace(self.tilt, inputs=[place])
        derived = {"mean": mean, "tilted": Output([tilt], 0), "constant": _constant(self.constant)}
        return mean, Dial(place, spread, rare.root({**nodes, **derived}), Output([tilt], 1), default)


def _constant(value: float) -> Node:
    return Fitted((), Constant(np.array([value])))


def _curve(relevance: Relevance, y: Array, weight: Array) -> tuple[Array, Array]:
    """Relevance over its mean, at enough points for straight lines between them."""
    points = relevance.control_points_[:, 0]
    at = np.interp(np.linspace(0, len(points) - 1, 64 * min(len(points) - 1, 8) + 1), np.arange(len(points)), points)
    return at, relevance(at) / np.average(relevance(y), weights=weight)


def _best_constant(y: Array, weight: Array, relevance: Relevance) -> float:
    emphasis = weight * relevance(y)
    return float(np.average(y, 0, emphasis if emphasis.any() else None))


@dataclass(frozen=True, eq=False)
class _Learned:
    """What some out-of-fold rows say of an ensemble's prediction."""

    factor: float
    bounded: Bounded
    predictive: Predictive

    @classmethod
    def of(
        cls, problem: Problem, rows: OutOfFold, at: Array, mean: Ensemble, gates: list[Array], fold: int, anchored: bool
    ) -> "_Learned":
        """From the positions `at`. The training targets of `fold` say which values are possible."""
        rows, blended, bias = rows.take(at), mean.answers.mean[at], mean.bias if fold == SEARCHED else None
        layers = [column.recipe for column in mean.used.values() if isinstance(column.recipe, Layer)]
        trending = any(np.isinf(layer.reach(problem, fold)[1]) and layer.reach(problem, fold)[0] for layer in layers)
        support, weight, exposure = support_of(problem, fold, trending), counted(rows), rows.exposures
        keeps_totals, factor = anchored and problem.y.min() >= 0, 1.0
        moved = moves = np.zeros(len(blended))
        if rows.clock is not None:
            bias = bias or Bias.shared(rows, blended)
            factor, (moved, moves) = bias.ratio, drift(rows, blended, bias)
        elif (predicted := weight @ blended) > 0:
            factor = weight @ rows.y / predicted
        factor = float(np.clip(factor, 1 / _MOST_CORRECTION, _MOST_CORRECTION)) if keeps_totals else 1.0
        bounded = bounds(support, rows, factor * blended + moved, weight, anchored, trending)
        for _ in range(3 if keeps_totals and rows.clock is None else 0):  # the bounds add a little to the total
            if (predicted := weight @ bounded.of(factor * blended, exposure)) > 0:
                factor = float(np.clip(factor * (weight @ rows.y) / predicted, 1 / _MOST_CORRECTION, _MOST_CORRECTION))
        centres, read = bounded.of(factor * blended + moved, exposure), [gate[at] for gate in gates]
        return cls(factor, bounded, learn(problem, rows, centres, moves, read, support, anchored))

    def place(self, problem: Problem, rows: OutOfFold, blended: Array, gates: list[Array]) -> Array:
        return self.predictive.place(problem, rows, self.bounded.of(self.factor * blended, rows.exposures), gates)


def calibrate(
    problem: Problem, rows: OutOfFold, mean: Ensemble, gates: dict[str, Column], relevance: Relevance, anchored: bool
) -> Calibrated:
    """An `anchored` prediction is an expected value. One of amounts is scaled to add up to the targets out of fold.

    Forward in time, only the ensemble's bias counts towards that, and each fold is judged by what came before it.
    """
    y, weight, blended, pasts = rows.y, counted(rows), mean.answers.mean, rows.pasts
    curve = _curve(relevance, y, weight) if (weight * relevance(y)).any() else None
    offered = [column.values for column in gates.values()]
    whole = _Learned.of(problem, rows, np.arange(len(y)), mean, offered, SEARCHED, anchored)
    spread, place = whole.predictive.spread, whole.place(problem, rows, blended, offered)
    if pasts is not None:
        place[:, 0] = np.clip(blended, spread.low, None) if spread.has_zero_bin else blended
    tilted, (pulls, constants) = place[:, 0].copy(), np.ones((2, len(y)))

    def judged() -> Iterator[tuple[Array, Distribution]]:
        """For each block that has something to learn from, its positions and their distribution."""
        for block in np.unique(rows.blocks):
            inside = np.flatnonzero(rows.blocks == block)
            known = (rows.blocks != block) & (weight > 0) if pasts is None else pasts[block]
            source = rows.rows[known] if known.any() else problem.train(SEARCHED if pasts is None else block)
            counts = np.ones(len(source)) if problem.weight is None else problem.weight[source]
            constants[inside] = _best_constant(problem.y[source], counts, relevance)
            if pasts is None:
                yield inside, spread.given(place[inside])
            elif known.any():
                past = _Learned.of(problem, rows, np.flatnonzero(known), mean, offered, block, anchored)
                own = past.place(problem, rows.take(inside), blended[inside], [gate[inside] for gate in offered])
                place[inside, 0] = tilted[inside] = own[:, 0]
                yield inside, past.predictive.spread.given(own)

    kind = Tilt if problem.signs is None else RisingTilt
    tilt = None if curve is None else kind((), spread, *curve, _LEAST_RELEVANCE)
    sums, total, tail = dict[str, float](), 0.0, tail_of(y, weight, relevance)
    caps = np.full(len(y), np.inf) if problem.censored is None else problem.censored.limits[rows.rows]
    for inside, distribution in judged():
        for part, of_part in in_parts(distribution, len(inside)):
            at = inside[part]
            for name, values in row_scores(y[at], of_part, tail, caps[at]).items():
                sums[name] = sums.get(name, 0.0) + float(weight[at] @ values)
            total += weight[at].sum()
            if tilt is not None:
                tilted[at], pulls[at] = tilt.of(of_part).T
    derived = {"mean": place[:, 0], "tilted": tilted, "constant": constants}
    columns = {name: Column(None, (), values[:, None]) for name, values in derived.items()}
    scores = {name: float(value / total) for name, value in sums.items() if total}
    read = dict(list(gates.items())[at] for at in whole.predictive.gates)
    learned = whole.factor, whole.bounded, whole.predictive, read, tilt, _best_constant(y, weight, relevance)
    return Calibrated(mean, *learned, columns, scores, spread.given(place), pulls)
