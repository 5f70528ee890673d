"""The binned ensemble of Orhobor et al.: layers of 1 to `max_bins` bins under convex weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from tailwise.components.balancers import BALANCERS
from tailwise.components.discretizers import as_discretizer
from tailwise.components.learners import as_learner
from tailwise.components.lookup import flag, look_up, one_of, whole_number
from tailwise.data.dataset import Dataset
from tailwise.ensembles.columns import Column, Ensemble, Grown, OutOfFold, build_columns, stack
from tailwise.ensembles.layers import GATES, BinnedDesign, Cutter, Layer
from tailwise.ensembles.weighting import WEIGHTINGS, Loss, cross_fit, least_squares
from tailwise.metrics.objectives import regression_objective, regression_scores
from tailwise.metrics.relevance import Relevance
from tailwise.parts.part import Resampler
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.resampling.table import RESAMPLERS
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import Node
from tailwise.runtime.model import Model, RegressionModel

_LEAST_GAIN = 1e-3  # a layer pays if it takes this share off the error


class Regression:
    """The regression task on one problem. `relevance` is unfitted; `notes` are for the user."""

    def __init__(self, problem: Problem, metric: Any, relevance: Relevance) -> None:
        self.rows = OutOfFold.of(problem)
        searched = problem.y[problem.searched]
        self.relevance = clone(relevance).fit(searched)
        self.objective = regression_objective("r2" if metric is None else metric, self.relevance)
        self.notes = []
        if self.objective.needs_rare and not self._has_rare_rows():
            self.notes.append(
                f"The target has no rare region, so {self.objective.name} would be the same for every model "
                "and r2 is optimised instead. Set the region by hand with --relevance-points."
            )
            self.objective = regression_objective("r2", self.relevance)
        self.objective.check(problem.y, problem.weight)
        self._loss = Loss(self.objective, self.rows.y, self.rows.weight, problem.seed_for("weights"))
        self._cutter = Cutter(relevance)

    def _has_rare_rows(self) -> bool:
        """SERA needs only some relevance; the other rare-case metrics need rows above the threshold."""
        return self.relevance.has_rare_ if self.objective.name == "sera" else self.relevance.rare_share_ > 0

    def design(self, choices: Mapping[str, Any]) -> BinnedDesign:
        return binned_design(choices, self._cutter.relevance)

    def grow(self, runner: Runner, design: BinnedDesign) -> Steps[Grown]:
        """Add layers in order, until `max_bins`, or the first that some fold cannot be cut for."""
        columns: dict[str, Column] = {}
        curve: list[float] = []
        least, idle = np.inf, 0
        for count in range(1, design.max_bins + 1):
            try:
                built = yield from build_columns(runner, [Layer(design, count, self._cutter)])
            except StopGrowing:
                if not columns:
                    raise
                return Grown(columns, curve, "out of time")
            if built is None:
                return Grown(columns, curve, "the target makes no more bins")
            columns[f"layer_{count}"] = built[0]
            blended = cross_fit(least_squares, stack(columns)[:, :, 0], self._loss, self.rows.blocks)
            curve.append(self.objective.score(self.rows.y, blended, self.rows.weight))
            error = self._error(blended)
            least, idle = (error, 0) if error < least - _LEAST_GAIN * abs(error) else (least, idle + 1)
            if idle == design.patience and count < design.max_bins:
                return Grown(columns, curve, "more layers ceased to pay")
        return Grown(columns, curve)

    def _error(self, predictions: Array) -> float:
        if not self._loss.is_squared:
            return float(self._loss(predictions)[0])
        return float(self._loss.row_weights() @ (predictions - self.rows.y) ** 2)

    def weigh(self, columns: dict[str, Column], design: BinnedDesign | None) -> Ensemble:
        """Weights for a design's layers or, with no design, a sparse blend of any columns."""
        weighting = WEIGHTINGS["greedy" if design is None else design.weighting]
        values = stack(columns)[:, :, 0]
        blended = cross_fit(weighting, values, self._loss, self.rows.blocks)
        weights = weighting(values, self._loss)
        fitted = self.objective.score(self.rows.y, weights.apply(values[:, :, None])[:, 0], self.rows.weight)
        facts: dict[str, Any] = {f"fitted_{self.objective.name}": fitted}
        if design is not None:
            facts |= {"effective_bins": len(columns), "best_layer": int(self._loss(values).argmin()) + 1}
        scores = self._scores(self.rows.y, blended, self.rows.weight)
        return Ensemble(columns, weights, scores, facts=facts)

    def plain(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """The single learners among `columns`, by the learner's name."""
        layers = ((column.recipe, column) for column in columns.values())
        return {
            layer.design.regressor.name: column
            for layer, column in layers
            if isinstance(layer, Layer) and layer.count == 1 and layer.design.resampler is None
        }

    def meta_features(self, ensemble: Ensemble) -> tuple[dict[str, Array], dict[str, float]]:
        """The columns as flat arrays by name, and the weight of each."""
        return {name: column.values[:, 0] for name, column in ensemble.columns.items()}, ensemble.named_weights

    def model(self, dataset: Dataset, ensemble: Ensemble, root: Node) -> Model:
        about = {"task": dataset.task, "target": dataset.target, "relevance": self.relevance.to_dict()}
        return RegressionModel(dataset.schema, root, about)

    def test(self, model: Model, rows: Dataset) -> dict[str, float]:
        return self._scores(rows.y, model.outputs(rows.X)[:, 0], rows.weight)

    def _scores(self, y: Array, predictions: Array, weight: Array | None) -> dict[str, float]:
        own = {self.objective.name: self.objective.score(y, predictions, weight)}
        return regression_scores(y, predictions, self.relevance, weight) | own


def binned_design(choices: Mapping[str, Any], relevance: Relevance) -> BinnedDesign:
    """Check the user's choices, and turn names into components."""
    return BinnedDesign(
        regressor=as_learner(choices["regressor"], classifies=False),
        classifier=as_learner(choices["classifier"], classifies=True),
        discretizer=as_discretizer(choices["discretizer"]),
        max_bins=whole_number(choices["max_bins"], "max_bins", 1),
        balancing=one_of(BALANCERS, choices["balancing"] or "none", "balancing"),
        correction=flag(choices["correction"], "correction"),
        gate=one_of(GATES, choices["gate"], "gate"),
        weighting=one_of(WEIGHTINGS, choices["weighting"], "weighting"),
        resampler=as_resampler(choices["resampler"], relevance),
        clip=flag(choices["clip"], "clip"),
        min_bin_rows=whole_number(choices["min_bin_rows"], "min_bin_rows", 1, optional=True),
        patience=whole_number(choices["patience"], "patience", 1, optional=True),
    )


def as_resampler(choice: Any, relevance: Relevance, name: str | None = None) -> Resampler | None:
    if choice is None or isinstance(choice, Resampler):
        return choice
    if isinstance(choice, str):
        kind = look_up({"none": None, **RESAMPLERS}, choice, "resampler")
        return None if kind is None else Resampler(choice, kind(relevance=relevance))
    if not hasattr(choice, "resample_arrays"):
        raise InputError(f"A resampler is a name or an object from tailwise.resampling; got {choice!r}.")
    return Resampler(name or type(choice).__name__, choice)
