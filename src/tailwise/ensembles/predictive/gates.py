"""The search's shared gates, as sources of quantiles."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tailwise.ensembles.binned.design import BinnedDesign
from tailwise.ensembles.binned.shared import SharedLayer, gate_plan, shared_gate
from tailwise.ensembles.columns import Column, Plan, leaves, out_of_fold
from tailwise.parts.runner import Runner, Steps
from tailwise.runtime.body import GateQuantiles

_MOST_GATES = 4
_MOST_ROWS = 300_000  # over all the gates


@dataclass(frozen=True)
class GateRecipe:
    design: BinnedDesign
    floor: float | None

    @property
    def label(self) -> str:
        return f"{self.design.classifier.name} gate"

    def plan(self, runner: Runner, fold: int) -> Steps[Plan | None]:
        yield from ()
        y, cuts = runner.problem.sorted_targets(fold), np.array(runner.problem.grid(fold), int)
        if not len(cuts):
            return None
        lows, highs = y[np.r_[0, cuts]], y[np.r_[cuts, len(y)] - 1]
        gate = gate_plan(self.design, fold, len(runner.problem.folds))
        return GateQuantiles([gate], lows, highs, int(highs[0] == self.floor))


def gate_columns(runner: Runner, columns: Mapping[str, Column], floor: float | None) -> dict[str, Column]:
    """Those behind the first of the `columns`, which the search has fitted already. Gates of rates are of no use."""
    problem, found = runner.problem, dict[object, tuple[GateRecipe, list[Plan]]]()
    unread = problem.exposure is not None or problem.signs is not None
    most = 0 if unread else int(np.clip(_MOST_ROWS // len(problem.searched), 1, _MOST_GATES))
    for column in columns.values():
        if isinstance(layer := column.recipe, SharedLayer) and len(found) < most and not layer.design.focus:
            recipe, folds = GateRecipe(layer.design, floor), len(problem.folds)
            if (gate := shared_gate(layer.design, 0, folds)) not in found:
                plans = [plan for fold in range(folds) if (plan := runner.drive(recipe.plan(runner, fold)))]
                if all(runner.has(part) for plan in plans for part in leaves(plan)):
                    found[gate] = recipe, plans
    return {
        f"gate_{number}": Column(recipe, plans, np.concatenate([out_of_fold(runner, plan) for plan in plans]))
        for number, (recipe, plans) in enumerate(found.values())
    }
