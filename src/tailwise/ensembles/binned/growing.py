"""The columns of the binned ensemble of Orhobor et al.: layers of 1 to `max_bins` bins."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tailwise.ensembles.binned.design import BinnedDesign, binned_design
from tailwise.ensembles.binned.layers import Cutter, Layer
from tailwise.ensembles.binned.weighting import Loss, cross_fit, least_squares
from tailwise.ensembles.columns import Column, Grown, OutOfFold, amounts, build_columns, stack
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing
from tailwise.runtime.arrays import Array

_LEAST_GAIN = 1e-3  # a layer pays if it takes this share off the error


@dataclass(frozen=True, eq=False)
class LayerBuilder:
    problem: Problem
    rows: OutOfFold
    loss: Loss
    _cutter: Cutter = field(default_factory=Cutter)

    def design(self, choices: Mapping[str, Any]) -> BinnedDesign:
        design = binned_design(choices, self.problem.relevance)
        # Weights that follow the amount would keep it from being in proportion to the exposure.
        exposed = self.problem.exposure is not None and design.weighting == "dynamic"
        return replace(design, weighting="convex") if exposed else design

    def grow(self, runner: Runner, design: BinnedDesign) -> Steps[Grown]:
        """Add layers in order, until `max_bins`, or the first that some fold cannot be cut for."""
        columns: dict[str, Column] = {}
        rows, loss = self.rows, self.loss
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
            blended = cross_fit(least_squares, stack(columns)[:, :, 0], loss, rows.blocks, rows.pasts)
            curve.append(loss.objective.score(rows.y, blended, rows.weight, rows.exposure))
            error = self._error(blended)
            least, idle = (error, 0) if error < least - _LEAST_GAIN * abs(error) else (least, idle + 1)
            if idle == design.patience and count < design.max_bins:
                return Grown(columns, curve, "more layers ceased to pay")
        return Grown(columns, curve)

    def column(self, runner: Runner, design: BinnedDesign, name: str) -> Steps[Column]:
        built = yield from build_columns(runner, [Layer(design, int(name.removeprefix("layer_")), self._cutter)])
        assert built is not None
        return built[0]

    def first_folds(self, runner: Runner, design: BinnedDesign, count: int) -> np.ndarray:
        """The regressor's predictions on `count` folds, whose parts are fitted."""
        plans = [runner.drive(Layer(design, 1, self._cutter).plan(runner, fold)) for fold in range(count)]
        return np.concatenate([amounts(runner, fold, plan)[:, 0] for fold, plan in enumerate(plans) if plan])

    def single_learners(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """Those fitted with relevance weights count where the model's blend may use them."""
        weighted = self.loss.objective.needs_rare and self.loss.objective.name != "sera"
        layers = ((column.recipe, column) for column in columns.values())
        return {
            f"weighted {layer.design.regressor.name}" if layer.design.focus else layer.design.regressor.name: column
            for layer, column in layers
            if isinstance(layer, Layer) and layer.count == 1 and not layer.design.resampler
            if weighted or not layer.design.focus
        }

    def _error(self, predictions: Array) -> float:
        if not self.loss.is_squared:
            return float(self.loss(predictions)[0])
        return float(self.loss.row_weights() @ (predictions - self.rows.y) ** 2)
