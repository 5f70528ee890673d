"""Convex weights over the layers of one design, and a sparse blend over those of many."""

from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.binned.focus import Calibrated, RegressionOutput, calibrate
from tailwise.ensembles.binned.layers import Layer, is_binned
from tailwise.ensembles.binned.weighting import (
    WEIGHTINGS,
    Loss,
    Weighting,
    best_layer,
    cross_fit,
    greedy,
    greedy_among_rivals,
    least_squares,
    rivals,
)
from tailwise.ensembles.columns import Column, Ensemble, OutOfFold, stack
from tailwise.metrics.objectives import regression_objective, regression_scores
from tailwise.metrics.relevance import Relevance
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import Weights

_OF_THE_MEAN = ("r2", "rmse", "mse", "sera", "poisson", "gamma", "tweedie", "gini")  # under these, totals are kept
_TILT_SHARE = 0.25  # few rows decide the weights at focus 1, whereas the tilt rests on all of them


class LayerBlender:
    def __init__(self, problem: Problem, rows: OutOfFold, loss: Loss, relevance: Relevance) -> None:
        self.rows, self.objective, self.relevance = rows, loss.objective, relevance
        self.gives_means = self.objective.of_distribution or self.objective.name.partition("_")[0] in _OF_THE_MEAN
        self.keeps_totals = problem.y.min() >= 0 and self.gives_means
        self._problem, self._loss = problem, loss
        self._calibrated: dict[tuple[str, ...], Calibrated] = {}

    def weigh(self, columns: dict[str, Column], design: BinnedDesign) -> Ensemble:
        ensemble = self._weighed(columns, WEIGHTINGS[design.weighting], self._loss)
        best = int(self._loss(stack(columns)[:, :, 0]).argmin()) + 1
        rows = self.rows
        alone = [self.objective.score(rows.y, at.values[:, 0], rows.weight, rows.exposure) for at in columns.values()]
        facts = {"effective_bins": len(columns), "best_layer": best, "layer_scores": alone}
        return replace(ensemble, facts=ensemble.facts | facts)

    def alone(self, column: Column) -> Ensemble:
        return self._weighed({"plain": column}, best_layer, self._loss)

    def blend(self, columns: dict[str, Column]) -> Ensemble:
        if self.objective.name != "sera":
            return self._sparse(columns if self.objective.needs_rare else _even(columns), self._loss)
        return self.rare_blend(self.calibrated_mean(columns), columns)

    def rescore(self, answers: RegressionOutput, at: Array) -> float:
        rows = self.rows
        return self.objective.score(rows.y[at], answers.mean[at], rows.weight_at(at), rows.exposure_at(at))

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]:
        return {name: column.values[:, 0] for name, column in ensemble.columns.items()}, ensemble.named_weights

    def scores(self, y: Array, predictions: Array, weight: Array | None, exposure: Array | None) -> dict[str, float]:
        own = {self.objective.name: self.objective.score(y, predictions, weight, exposure)}
        return regression_scores(y, predictions, self.relevance, weight, exposure) | own

    def calibrated_mean(self, columns: dict[str, Column]) -> Calibrated:
        """Under SERA the search is for focus 1, and the answer at focus 0 is a blend of its own."""
        if (names := tuple(columns)) not in self._calibrated:
            mean = self._sparse(_even(columns), self._loss_of("r2"))
            self._calibrated[names] = self.calibrate(mean)
        return self._calibrated[names]

    def calibrate(self, mean: Ensemble, gates: dict[str, Column] | None = None) -> Calibrated:
        return calibrate(self._problem, self.rows, mean, gates or {}, self.relevance, self.gives_means)

    def rare_blend(self, calibrated: Calibrated, columns: dict[str, Column]) -> Ensemble:
        focused = {name: column for name, column in columns.items() if _is_focused(column)}
        columns = calibrated.columns | focused
        tilted = np.array([name == "tilted" for name in columns])

        def leaning_on_the_tilt(values: Array, loss: Loss) -> Weights:
            return Weights((1 - _TILT_SHARE) * least_squares(values, loss).values + _TILT_SHARE * tilted)

        rare = self._weighed(columns, leaning_on_the_tilt, self._loss_of("sera"))
        return replace(rare, beneath=calibrated.mean.needs)

    def _weighed(
        self, columns: dict[str, Column], weighting: Weighting, loss: Loss, blended: Array | None = None
    ) -> Ensemble:
        values, rows = stack(columns)[:, :, 0], self.rows
        weights = weighting(values, loss)
        blended = cross_fit(weighting, values, loss, rows.blocks, rows.pasts) if blended is None else blended
        fitted = self.objective.score(rows.y, weights.apply(values[:, :, None])[:, 0], rows.weight, rows.exposure)
        facts = {f"fitted_{self.objective.name}": fitted}
        scores = self.scores(rows.y, blended, rows.weight, rows.exposure)
        return Ensemble(columns, weights, scores, RegressionOutput(blended), facts=facts)

    def _sparse(self, columns: dict[str, Column], loss: Loss) -> Ensemble:
        values, families = stack(columns)[:, :, 0], _families(columns)
        blended = None
        if (pasts := self.rows.pasts) is not None:  # the shortlist, too, must come from the past
            blended = cross_fit(partial(greedy_among_rivals, families=families), values, loss, self.rows.blocks, pasts)
        admitted = dict(compress(columns.items(), rivals(values, loss, families)))
        ensemble = self._weighed(admitted, greedy, loss, blended)
        counts = [at.recipe.count for at in ensemble.used.values() if isinstance(at.recipe, Layer)]
        return replace(ensemble, facts=ensemble.facts | {"effective_bins": max(counts)})

    def _loss_of(self, metric: str) -> Loss:
        return replace(self._loss, objective=regression_objective(metric, self.relevance))


def _families(columns: dict[str, Column]) -> Array:
    """The layers of one shared gate are so alike that they make a family. Any other layer is one by itself."""
    numbers: dict[str, int] = {}

    def family(name: str, layer: Any) -> int:
        return numbers.setdefault(layer.design.classifier.name if layer.design.is_shared else name, len(numbers))

    return np.array([family(name, at.recipe) if is_binned(at) else -1 for name, at in columns.items()])


def _is_focused(column: Column) -> bool:
    return isinstance(column.recipe, Layer) and column.recipe.design.focus > 0


def _even(columns: dict[str, Column]) -> dict[str, Column]:
    """The columns that were fitted to all rows alike, if any. The others would inflate a blend's total."""
    return {name: column for name, column in columns.items() if not _is_focused(column)} or columns
