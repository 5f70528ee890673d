"""The columns of the binned ensemble of Orhobor et al.: layers of 1 to `max_bins` bins."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tailwise.ensembles.binned.design import BinnedDesign, binned_design
from tailwise.ensembles.binned.layers import Cutter, Layer
from tailwise.ensembles.binned.shared import FineBins, SharedLayer, first_stage, shared_gate
from tailwise.ensembles.binned.weighting import Loss, cross_fit, least_squares
from tailwise.ensembles.columns import Column, Grown, OutOfFold, amounts, build_columns, stack
from tailwise.ensembles.monotone import check_layers
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Runner, Steps, StopGrowing

_LEAST_GAIN = 1e-3  # a layer pays if it takes this share off the error


@dataclass(frozen=True, eq=False)
class LayerBuilder:
    problem: Problem
    rows: OutOfFold
    loss: Loss
    _cutter: Cutter = field(default_factory=Cutter)
    _fine: dict[Any, FineBins] = field(default_factory=dict)
    _columns: dict[Any, Column | None] = field(default_factory=dict)
    _blended: dict[tuple[Column, ...], tuple[float, float]] = field(default_factory=dict)

    def design(self, choices: Mapping[str, Any]) -> BinnedDesign:
        design = binned_design(choices, self.problem.relevance)
        # Weights that follow the amount would keep it from being in proportion to the exposure.
        exposed = self.problem.exposure is not None and design.weighting == "dynamic"
        return replace(design, weighting="convex") if exposed else design

    def grow(self, runner: Runner, design: BinnedDesign) -> Steps[Grown]:
        """Add layers in order, until `max_bins`, or the first that some fold cannot be cut for."""
        columns: dict[str, Column] = {}
        curve: list[float] = []
        if self.problem.signs is not None:
            check_layers(design)
        least, idle = np.inf, 0
        if design.is_shared and design.max_bins > 1:
            folds = len(self.problem.folds)
            gates = [shared_gate(design, fold, folds) for fold in range(folds) if runner.problem.grid(fold)]
            yield [*first_stage(design, folds), *gates]
        for count in range(1, design.max_bins + 1):
            try:
                built = yield from self._layer(runner, design, count)
            except StopGrowing:
                if not columns:
                    raise
                return Grown(columns, curve, "out of time")
            if built is None:
                return Grown(columns, curve, "the target makes no more bins")
            columns[f"layer_{count}"] = built
            score, error = self._blend(columns)
            curve.append(score)
            least, idle = (error, 0) if error < least - _LEAST_GAIN * abs(error) else (least, idle + 1)
            if idle == design.patience and count < design.max_bins and not design.is_shared:
                return Grown(columns, curve, "more layers ceased to pay")
        return Grown(columns, curve)

    def column(self, runner: Runner, design: BinnedDesign, name: str) -> Steps[Column]:
        built = yield from self._layer(runner, design, int(name.removeprefix("layer_")))
        assert built is not None
        return built

    def first_folds(self, runner: Runner, design: BinnedDesign, count: int) -> np.ndarray:
        """The regressor's predictions on `count` folds, whose parts are fitted."""
        plans = [runner.drive(Layer(design, 1, self._cutter).plan(runner, fold)) for fold in range(count)]
        return np.concatenate([amounts(runner, fold, plan)[:, 0] for fold, plan in enumerate(plans) if plan])

    def single_learners(self, columns: Mapping[str, Column]) -> dict[str, Column]:
        """Those fitted with relevance weights count where the model's blend may use them."""
        weighted = self.loss.objective.needs_rare and self.loss.objective.name != "sera"
        layers = ((column.recipe, column) for column in columns.values())
        return {
            f"weighted {layer.design.regressor.label}" if layer.design.focus else layer.design.regressor.label: column
            for layer, column in layers
            if isinstance(layer, Layer) and layer.count == 1 and not layer.design.resampler
            if weighted or not layer.design.focus
        }

    def _layer(self, runner: Runner, design: BinnedDesign, count: int) -> Steps[Column | None]:
        """Designs that agree in all that one layer reads share its column."""
        key: tuple[Any, ...] = (design.regressor, design.resampler, design.focus, design.clip, count)
        if count > 1:
            key += (design.classifier, design.discretizer.name, design.min_bin_rows)
            key += (design.balancing, design.correction, design.gate)
        if key not in self._columns:
            layer = Layer(design, count, self._cutter)
            if design.is_shared and count > 1:
                layer = SharedLayer(design, count, self._cutter, self._fine)
            built = yield from build_columns(runner, [layer])
            self._columns.setdefault(key, None if built is None else built[0])
        elif (known := self._columns[key]) is not None and not design.is_shared:
            yield known.parts  # what a design asks for must not depend on which others came first
        return self._columns[key]

    def _blend(self, columns: dict[str, Column]) -> tuple[float, float]:
        """The score and the loss of their cross-fitted least-squares blend."""
        if (key := tuple(columns.values())) not in self._blended:
            rows, loss = self.rows, self.loss
            blended = cross_fit(least_squares, stack(columns)[:, :, 0], loss, rows.blocks, rows.pasts)
            error = loss.row_weights() @ (blended - rows.y) ** 2 if loss.is_squared else loss(blended)[0]
            self._blended[key] = loss.objective.score(rows.y, blended, rows.weight, rows.exposure), float(error)
        return self._blended[key]
