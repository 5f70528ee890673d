"""The recipe of a layer on the fine grid. It fits nothing of its own, and so costs a few milliseconds.

Its gate is a sum over one shared gate's fine bins. Its experts are lines in one regressor's out-of-fold predictions.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import rankdata

from tailwise.components.discretizers import Targets
from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.binned.layers import TREND, Layer, least_rows
from tailwise.ensembles.columns import Plan
from tailwise.parts.kinds import Expert, Extrapolation, SharedGate, focus_weights
from tailwise.parts.part import Part
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.arrays import Array
from tailwise.runtime.layers import Clipped
from tailwise.runtime.shared import Pooled, SharedMixture, Stacked

_ROWS_TO_TRUST_A_SLOPE = 10


def first_stage(design: BinnedDesign, folds: int) -> tuple[Part, ...]:
    return tuple(Expert(fold, design.regressor, focus=design.focus) for fold in range(folds))


def shared_gate(design: BinnedDesign, fold: int, folds: int) -> SharedGate:
    return SharedGate(fold, design.classifier, reads=first_stage(design, folds) if design.is_stacked else ())


def gate_plan(design: BinnedDesign, fold: int, folds: int) -> Plan:
    """It gives the probabilities of the fine bins."""
    gate = shared_gate(design, fold, folds)
    return Stacked([gate, Expert(fold, design.regressor, focus=design.focus)]) if design.is_stacked else gate


@dataclass(frozen=True, eq=False)
class FineBins:
    """One fold's training rows on its grid, with one regressor's predictions of them.

    `sums` are over each fine bin, of the weight times 1 and y; and then, over its rows that have a prediction p, of the
    weight times 1, y, p, py and pp, and of the rows. Both are measured from `origin`, in units of `span`.
    """

    targets: Targets
    mass: Array  # the rows' weight before any focus
    sums: Array
    origin: float
    span: float
    _cuts: dict[Any, tuple[int, ...] | None] = field(default_factory=dict)

    @classmethod
    def of(cls, runner: Runner, design: BinnedDesign, fold: int) -> "FineBins":
        problem = runner.problem
        rows = problem.train(fold)
        rows, grid = rows[np.argsort(problem.y[rows], kind="stable")], np.array(problem.grid(fold), int)
        y, predicted = problem.y[rows], runner.out_of_fold(first_stage(design, len(problem.folds)))[rows]
        relevance, known = problem.fitted_relevance(fold), ~np.isnan(predicted)
        own = np.ones(len(y)) if problem.weight is None else problem.weight[rows]
        origin, span = float(y.mean()), float(np.ptp(y))
        t, p = (y - origin) / span, np.nan_to_num((predicted - origin) / span)
        weight = own * focus_weights(relevance, y, design.focus)
        terms = np.vstack([weight, weight * t, *(weight * known * at for at in (1, t, p, p * t, p * p)), known, own])
        sums = np.add.reduceat(terms, np.r_[0, grid], axis=1)
        return cls(
            Targets(y, relevance.rare_bounds_, rankdata(np.round(p, 9)), grid), sums[-1], sums[:-1], origin, span
        )

    def cuts(self, design: BinnedDesign, count: int, lenient: bool) -> tuple[int, ...] | None:
        if (key := (design.discretizer.name, design.min_bin_rows, count)) not in self._cuts:
            cuts = design.discretizer.cut(self.targets, count, least_rows(design, len(self.targets.y)))
            self._cuts[key] = design.discretizer.cut(self.targets, count, 1) if cuts is None and lenient else cuts
        return self._cuts[key]

    def lines(self, starts: Array) -> tuple[Array, Array, Array]:
        """Each bin's mean target, mean prediction, and the slope of the one on the other."""
        weight, total, seen, t, p, pt, pp, rows = np.add.reduceat(self.sums, starts, axis=1)
        seen = np.where(seen > 0, seen, 1)
        slopes = np.clip((pt - p * t / seen) / np.maximum(pp - p * p / seen, 1e-12 * seen), 0, 1)
        trust = rows / (rows + _ROWS_TO_TRUST_A_SLOPE)
        return self.origin + self.span * total / weight, self.origin + self.span * p / seen, slopes * trust


@dataclass(frozen=True)
class SharedLayer(Layer):
    """`known` holds the fine bins that have been found, for all designs."""

    known: dict[Any, FineBins]

    def plan(self, runner: Runner, fold: int) -> Steps[Plan | None]:
        design, problem = self.design, runner.problem
        if not problem.grid(fold):
            return None
        if not all(map(runner.has, reads := first_stage(design, len(problem.folds)))):
            yield reads
        if (key := (design.regressor, design.focus, fold)) not in self.known:
            self.known[key] = FineBins.of(runner, design, fold)
        fine = self.known[key]
        if (cuts := fine.cuts(design, self.count, lenient=fold < 0)) is None:
            return None
        y, starts = fine.targets.y, np.r_[0, np.searchsorted(problem.grid(fold), cuts) + 1]
        trend, floor = self.reach(problem, fold)
        regressor = self._expert(fold, y, (), 0, trend, floor)
        gate = gate_plan(design, fold, len(problem.folds))
        factors = fine.sums[0] / fine.mass
        if design.balancing == "class_weight":
            factors = factors / np.repeat(np.add.reduceat(fine.mass, starts), np.diff([*starts, len(factors)]))
        inputs = [Pooled([gate], starts, factors), regressor, *([] if trend is None else [Extrapolation(fold, TREND)])]
        lows, highs = np.full(self.count, -np.inf), np.full(self.count, np.inf)
        if design.clip:
            lows[1:], highs[:-1] = y[list(cuts)], y[np.array(cuts) - 1]
            lows[0] = regressor.low if isinstance(regressor, Clipped) else floor
        means, centres, slopes = fine.lines(starts)
        edges = problem.edges(fold, cuts).tolist()
        return SharedMixture(
            inputs, np.zeros(0), means, edges, centres=centres, slopes=slopes, lows=lows, highs=highs, floor=floor
        )
