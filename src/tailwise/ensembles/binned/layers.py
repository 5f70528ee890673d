"""The recipe of one layer: bins, an expert for each, and the gate between them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tailwise.components.balancers import BALANCERS
from tailwise.components.discretizers import Targets
from tailwise.components.learners import REGRESSORS
from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.columns import Column, Plan, out_of_fold
from tailwise.metrics.classes import confusion
from tailwise.parts.part import Part
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import Clipped, Corrected, Federation, Mixture

_GUIDE = REGRESSORS["extra_trees"].variant("extra_trees", trees=20, leaf=5)
_REACH = 0.5  # how far an outer bin's expert may go past the observed targets, as a share of its bin's range
_SKIP_TOLERANCE = 1e-3  # in standard deviations of the target: how far skipping one expert may move a layer


@dataclass(eq=False)
class Cutter:
    """Finds each fold's cuts from that fold's training rows alone, and remembers them."""

    lenient_refit: bool = True  # the folds made this many bins, so a refit may make them of any size
    _known: dict[Any, tuple[int, ...] | None] = field(default_factory=dict)

    def cuts(self, runner: Runner, design: BinnedDesign, fold: int, count: int) -> Steps[tuple[int, ...] | None]:
        y = runner.problem.sorted_targets(fold)
        if count == 1 or y[0] == y[-1]:
            return () if count == 1 else None
        key = (design.discretizer.name, design.min_bin_rows, fold, count)
        if key not in self._known:
            targets = Targets(y)
            if design.discretizer.asks:
                targets = Targets(y, runner.problem.fitted_relevance(fold).rare_bounds_)
            if design.discretizer.needs_guide:
                guide = Part("guide", fold, _GUIDE)
                yield [guide]
                targets = replace(targets, guide=runner[guide].predictions)
            min_rows = design.min_bin_rows or int(np.clip(len(y) // 20, 1, 10))
            cuts = design.discretizer.cut(targets, count, min_rows)
            if cuts is None and fold < 0 and self.lenient_refit:
                cuts = design.discretizer.cut(targets, count, 1)
            self._known[key] = cuts
        return self._known[key]


@dataclass(frozen=True)
class Layer:
    design: BinnedDesign
    count: int
    cutter: Cutter

    @property
    def label(self) -> str:
        design = self.design
        words = [design.regressor.name]
        words += [f"in {self.count} {design.discretizer.name} bins, {design.classifier.name} gate"] * (self.count > 1)
        words += [f"with {design.resampler.name}"] if design.resampler else []
        return " ".join(words + [f"at focus {design.focus:g}"] * (design.focus > 0))

    def plan(self, runner: Runner, fold: int) -> Steps[Plan | None]:
        cuts = yield from self.cutter.cuts(runner, self.design, fold, self.count)
        if cuts is None:
            return None
        y = runner.problem.sorted_targets(fold)
        experts = [self._expert(fold, y, cuts, bin_) for bin_ in range(self.count)]
        if not cuts:
            return experts[0]
        # A clipped expert is never further from its bin's mean than the width that it is clipped to.
        widths = np.array([at.high - at.low if isinstance(at, Clipped) else np.inf for at in experts])
        span = y[-1] - y[0]
        tolerance = _SKIP_TOLERANCE * span * ((y - y[0]) / span).std()
        means = np.array([part.mean() for part in np.split(y, cuts)])
        inputs, edges = [self._gate(fold, len(y), cuts), *experts], runner.problem.edges(fold, cuts).tolist()
        return Mixture(inputs, tolerance / np.maximum(widths, tolerance), means, edges)

    def _expert(self, fold: int, y: Array, cuts: tuple[int, ...], bin_: int) -> Plan:
        design = self.design
        own, only = _own_cuts(cuts, bin_)
        part = Part("expert", fold, design.regressor, own, only, resampler=design.resampler, focus=design.focus)
        if not design.clip or (not cuts and design.regressor.view == "raw"):
            return part
        start, stop = (0, *cuts, len(y))[bin_ : bin_ + 2]
        low, high = float(y[start]), float(y[stop - 1])
        reach = _REACH * (high - low)
        if start == 0:
            low = max(low - reach, 0.0) if low >= 0 else low - reach
        return Clipped([part], low, high + reach if stop == len(y) else high)

    def _gate(self, fold: int, rows: int, cuts: tuple[int, ...]) -> Plan:
        design = self.design
        counts = np.diff([0, *cuts, rows])

        def classifier(own: tuple[int, ...], only: int | None, counts: Array) -> Plan:
            part = Part(
                "gate",
                fold,
                design.classifier,
                own,
                only,
                design.balancing,
                resampler=design.resampler,
                focus=design.focus,
            )
            if not design.correction or design.balancing == "none":
                return part
            return Corrected([part], BALANCERS[design.balancing].correction(counts, None))

        if design.gate == "multiclass":
            return classifier(cuts, None, counts)
        sides = [np.array([rows - count, count]) for count in counts]
        return Federation([classifier(*_own_cuts(cuts, bin_), side) for bin_, side in enumerate(sides)])


def is_binned(column: Column) -> bool:
    return isinstance(column.recipe, Layer) and column.recipe.count > 1


def mean_edges(column: Column) -> list[float]:
    """Of a binned column, over its folds."""
    return np.mean([layer.edges for layer in column.plans if isinstance(layer, Mixture)], axis=0).tolist()


def gate_confusion(runner: Runner, column: Column) -> Array:
    """True bins x likeliest bins, over the out-of-fold rows of a binned column."""
    problem, matrices = runner.problem, []
    for fold, layer in enumerate(column.plans):
        assert isinstance(layer, Mixture)
        gate = out_of_fold(runner, layer.inputs[0])
        true = np.searchsorted(layer.edges, problem.y[problem.valid(fold)])
        matrices.append(confusion(true, gate.argmax(axis=1), gate.shape[1]))
    return np.sum(matrices, axis=0)


def _own_cuts(cuts: tuple[int, ...], bin_: int) -> tuple[tuple[int, ...], int | None]:
    """The cuts that bound one bin, and its place between them: all that a part for that bin depends on."""
    return cuts[max(0, bin_ - 1) : bin_ + 1], min(bin_, 1) if cuts else None
