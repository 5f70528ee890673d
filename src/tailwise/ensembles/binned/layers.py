"""The recipe of one layer: bins, an expert for each, and the gate between them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tailwise.components.balancers import BALANCERS
from tailwise.components.discretizers import Targets
from tailwise.components.learners import REGRESSORS
from tailwise.components.training import Cost
from tailwise.components.trends import Trend
from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.columns import Column, Plan, out_of_fold
from tailwise.metrics.classes import confusion
from tailwise.parts.encoded import trend_of
from tailwise.parts.kinds import Expert, Extrapolation, Gate, Guide
from tailwise.parts.problem import Problem
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Beyond
from tailwise.runtime.graph import walk
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.layers import Blend, Clipped, Corrected, Federation, Fitted, Mixture, Weights
from tailwise.runtime.learners.members import Linear
from tailwise.runtime.model import Model

_GUIDE = REGRESSORS["extra_trees"].variant("extra_trees", trees=20, leaf=5)
TREND = replace(REGRESSORS["ridge"], name="trend", view="trend", cost=Cost(0.01, 2e-4, most_rows=10_000))
_REACH = 0.5  # how far an outer bin's expert may go past the observed targets, as a share of its bin's range
_SKIP_TOLERANCE = 1e-3  # in standard deviations of the target: how far skipping one expert may move a layer


def least_rows(design: BinnedDesign, rows: int) -> int:
    return design.min_bin_rows or int(np.clip(rows // 20, 1, 10))


@dataclass(eq=False)
class Cutter:
    """Finds each fold's cuts and trend from that fold's training rows alone, and remembers them."""

    lenient_refit: bool = True  # the folds made this many bins, so a refit may make them of any size
    _known: dict[Any, tuple[int, ...] | None] = field(default_factory=dict)
    _trends: dict[int, Trend] = field(default_factory=dict)

    def trend(self, problem: Problem, fold: int) -> Trend | None:
        """None unless some fold of the validation has one. All folds' plans must be of one shape."""
        folds = range(len(problem.folds)) or [fold]
        return self._trend(problem, fold) if any(self._trend(problem, at) for at in folds) else None

    def _trend(self, problem: Problem, fold: int) -> Trend:
        if fold not in self._trends:
            self._trends[fold] = trend_of(problem, fold)
        return self._trends[fold]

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
                guide = Guide(fold, _GUIDE)
                yield [guide]
                targets = replace(targets, guide=runner[guide].predictions)
            cuts = design.discretizer.cut(targets, count, least_rows(design, len(y)))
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
        words = [design.regressor.label]
        if self.count > 1:
            words.append(f"in {self.count} {design.discretizer.name} bins, {design.classifier.name} gate")
        if design.resampler:
            words.append(f"with {design.resampler.name}")
        if design.focus:
            words.append(f"at focus {design.focus:g}")
        return " ".join(words)

    def plan(self, runner: Runner, fold: int) -> Steps[Plan | None]:
        cuts = yield from self.cutter.cuts(runner, self.design, fold, self.count)
        if cuts is None:
            return None
        y = runner.problem.sorted_targets(fold)
        trend, floor = self.reach(runner.problem, fold)
        own = [self._expert(fold, y, cuts, bin_, trend, floor) for bin_ in range(self.count)]
        experts = own if trend is None else [_continued(at, fold, floor) for at in own]
        if not cuts:
            return experts[0]
        # A clipped expert is never further from its bin's mean than the width that it is clipped to.
        widths = np.array([at.high - at.low if isinstance(at, Clipped) else np.inf for at in own])
        span = y[-1] - y[0]
        tolerance = _SKIP_TOLERANCE * span * ((y - y[0]) / span).std()
        means = np.array([part.mean() for part in np.split(y, cuts)])
        inputs, edges = [self._gate(fold, len(y), cuts), *experts], runner.problem.edges(fold, cuts).tolist()
        return Mixture(inputs, tolerance / np.maximum(widths, tolerance), means, edges)

    def reach(self, problem: Problem, fold: int) -> tuple[Trend | None, float]:
        """Any trend that experts follow beyond the training range, and the least that they may answer."""
        trend = None if self.design.regressor.view == "raw" else self.cutter.trend(problem, fold)
        crosses_zero = trend is not None and trend.linear and problem.exposure is None
        return trend, 0.0 if self.design.clip and problem.sorted_targets(fold)[0] >= 0 and not crosses_zero else -np.inf

    def _expert(self, fold: int, y: Array, cuts: tuple[int, ...], bin_: int, trend: Trend | None, floor: float) -> Plan:
        design = self.design
        own, only = _own_cuts(cuts, bin_)
        part = Expert(fold, design.regressor, own, only, design.resampler, design.focus)
        if not design.clip or (not cuts and design.regressor.view == "raw"):
            return part
        start, stop = (0, *cuts, len(y))[bin_ : bin_ + 2]
        low, high = float(y[start]), float(y[stop - 1])
        reach = _REACH * (high - low)
        # Features that are all at their ends at once take a linear target further than any training row went.
        least, most = y.mean() + np.array(trend.extent) if trend and trend.extent else (low, high)
        if start == 0:
            low = max(min(low, float(least)) - reach, floor)
        return Clipped([part], low, max(high, float(most)) + reach if stop == len(y) else high)

    def _gate(self, fold: int, rows: int, cuts: tuple[int, ...]) -> Plan:
        design = self.design
        counts = np.diff([0, *cuts, rows])

        def classifier(own: tuple[int, ...], only: int | None, counts: Array) -> Plan:
            part = Gate(fold, design.classifier, own, only, design.resampler, design.focus, design.balancing)
            if not design.correction or design.balancing == "none":
                return part
            return Corrected([part], BALANCERS[design.balancing].correction(counts, None))

        if design.gate == "multiclass":
            return classifier(cuts, None, counts)
        sides = [np.array([rows - count, count]) for count in counts]
        return Federation([classifier(*_own_cuts(cuts, bin_), side) for bin_, side in enumerate(sides)])


def _continued(expert: Plan, fold: int, floor: float) -> Plan:
    """The expert stops at the ends of the training range, and the trend goes on from there."""
    return Clipped([Blend([expert, Extrapolation(fold, TREND)], Weights(np.ones(2)))], floor, np.inf)


def trend_notes(model: Model) -> list[str]:
    """Along which columns the model follows a trend beyond the training range, if any."""
    names = [
        model.schema.sources[column]
        for node in walk(model.root)
        if isinstance(node, Fitted) and isinstance(node.member, Linear) and node.inputs
        if isinstance(beyond := node.inputs[0], Beyond)
        for column in beyond.columns[node.member.coefficients[:, 0] != 0]
    ]
    if not names:
        return []
    return [
        f"The target keeps to a straight line in {listed(list(dict.fromkeys(names)))} out to the ends of the "
        "training rows, so predictions follow it some way beyond them."
    ]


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
